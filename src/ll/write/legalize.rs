//! Gets rid of the constant expressions that LLVM 22 no longer reads.
//!
//! Each is folded if it can be, and otherwise computed by instructions where it is used.

use std::borrow::Cow;
use std::{io, mem};

use rustc_hash::FxHashMap;

use super::{Draft, Folder};
use crate::ir::{
    Arena, BlockId, Body, ConstId, ConstKind, Entity, InstId, MdValue, Module, Node, Op, Type,
    TypeId, Value,
};
use crate::vocabulary::{BinaryOp, CastOp, Flags};

/// The operation of a constant expression that LLVM 22 does not have.
fn removed_op(kind: &ConstKind<'_>) -> Option<Op> {
    use {BinaryOp::*, CastOp::*};
    let ConstKind::Expr(expr) = kind else { return None };
    match expr.op {
        Op::Cast(Trunc) if expr.flags.is_empty() => None,
        Op::Cast(PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast) => None,
        Op::Binary(Add | Sub | Xor) | Op::Gep { .. } => None,
        Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => None,
        op => Some(op),
    }
}

/// Fails if such an expression stands where there can be no instructions.
pub fn legalize<'m, 'a>(module: &'m Module<'a>) -> io::Result<Cow<'m, Module<'a>>> {
    if module.constants.table.iter().all(|(_, constant)| removed_op(&constant.kind).is_none()) {
        return Ok(Cow::Borrowed(module));
    }
    let mut module = module.clone();
    let folded = fold_all(&mut module);
    // For each constant, a removed operation somewhere in it.
    let mut removed = Arena::<ConstId, Option<Op>>::default();
    for (_, constant) in module.constants.table.iter() {
        let inner = constant.parts().iter().find_map(|&part| removed[part]);
        removed.push(removed_op(&constant.kind).or(inner));
    }

    let mut globals = mem::take(&mut module.globals);
    for global in &mut globals.items {
        let mut stuck = None;
        for constant in global.constants_mut() {
            *constant = folded[*constant];
            stuck = stuck.or(removed[*constant]);
        }
        if let Some(op) = stuck {
            let (op, name) = (op.ll(), &global.name);
            let message = format!("`@{name}` holds a constant `{op}`, which LLVM 22 cannot spell");
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        if let Some(body) = global.function_mut().and_then(|function| function.body.as_mut()) {
            for value in body.values_mut() {
                *value = value.as_const().map_or(*value, |id| Value::Const(folded[id]));
            }
            expand_in(&mut module, &removed, body);
        }
    }
    module.globals = globals;
    fold_in_tuples(&mut module, &folded);
    Ok(Cow::Owned(module))
}

fn fold_all(module: &mut Module<'_>) -> Arena<ConstId, ConstId> {
    let mut folded = Arena::<ConstId, ConstId>::default();
    for id in (0..module.constants.table.len()).map(ConstId::new) {
        let parts: Vec<_> = module.constants[id].parts().iter().map(|&part| folded[part]).collect();
        let (ty, op) = (module.constants[id].ty, removed_op(&module.constants[id].kind));
        let mut folder = Folder { types: &module.types, constants: &mut module.constants };
        let value = op.and_then(|op| folder.fold(op, ty, &parts));
        folded.push(value.unwrap_or_else(|| module.with_parts(id, &parts)));
    }
    folded
}

fn fold_in_tuples(module: &mut Module<'_>, folded: &Arena<ConstId, ConstId>) {
    let fold = |&item: &MdValue| match item {
        MdValue::Const(id) => MdValue::Const(folded[id]),
        _ => item,
    };
    for id in module.metadata.ids() {
        let items = module.metadata.tuple(MdValue::Node(id)).unwrap_or_default();
        if items.iter().any(|item| fold(item) != *item) {
            let items: Vec<_> = items.iter().map(fold).collect();
            module.metadata.replace(id, Node::Tuple(&items));
        }
    }
}

fn expand_in<'a>(
    module: &mut Module<'a>,
    removed: &Arena<ConstId, Option<Op>>,
    body: &mut Body<'a>,
) {
    let is_removed = |value: &Value| value.as_const().is_some_and(|id| removed[id].is_some());
    if !body.operands.iter().any(is_removed) {
        return;
    }
    let mut expander =
        Expander { module, removed, draft: Draft::new(body), done: FxHashMap::default() };
    for block in expander.draft.order.clone() {
        for inst in mem::take(&mut expander.draft.insts[block]) {
            if expander.draft.body.insts[inst].op != Op::Phi {
                expander.expand_operands(block, inst);
            }
            expander.draft.insts[block].push(inst);
        }
    }
    for phi in expander.draft.body.insts.ids() {
        if expander.draft.body.insts[phi].op == Op::Phi {
            expander.expand_inputs(phi);
        }
    }
    expander.draft.finish();
}

struct Expander<'e, 'a> {
    module: &'e mut Module<'a>,
    removed: &'e Arena<ConstId, Option<Op>>,
    draft: Draft<'e, 'a>,
    /// A block computes a constant once.
    done: FxHashMap<(BlockId, ConstId), Value>,
}

impl Expander<'_, '_> {
    fn expand_operands(&mut self, block: BlockId, user: InstId) {
        let inst = self.draft.body.insts[user];
        for slot in inst.operands.range() {
            let Value::Const(id) = self.draft.body.operands[slot] else { continue };
            self.draft.body.operands[slot] = match inst.op {
                // A record must not add code.
                Op::Record(_) if self.removed[id].is_some() => self.poison(id),
                _ => self.expand(block, user, id),
            };
        }
    }

    /// A phi's input is computed at the end of the block that it comes from.
    fn expand_inputs(&mut self, phi: InstId) {
        for slot in self.draft.body.insts[phi].operands.range().step_by(2) {
            if let [Value::Const(id), Value::Block(from)] = self.draft.body.operands[slot..slot + 2]
                && let Some(terminator) = self.draft.insts[from].pop()
            {
                self.draft.body.operands[slot] = self.expand(from, terminator, id);
                self.draft.insts[from].push(terminator);
            }
        }
    }

    fn poison(&mut self, like: ConstId) -> Value {
        let ty = self.module.constants[like].ty;
        Value::Const(self.module.constants.intern(ty, ConstKind::Poison))
    }

    /// Appends to `block` whatever instructions the constant needs.
    fn expand(&mut self, block: BlockId, user: InstId, id: ConstId) -> Value {
        if self.removed[id].is_none() {
            return Value::Const(id);
        }
        if let Some(&value) = self.done.get(&(block, id)) {
            return value;
        }
        let constant = self.module.constants[id].clone();
        let parts = constant.parts().iter().map(|&part| self.expand(block, user, part));
        let parts: Vec<Value> = parts.collect();
        let mut value = self.poison(id);
        let mut append = |op, flags, operands: &[Value]| {
            let inst = self.draft.inst(user, op, constant.ty, operands);
            self.draft.body.insts[inst].flags = flags;
            self.draft.insts[block].push(inst);
            Value::Inst(inst)
        };
        let Module { types, constants, .. } = &mut *self.module;
        if let ConstKind::Expr(expr) = &constant.kind {
            value = append(expr.op, expr.flags, &parts);
        } else {
            let is_vector = matches!(types[constant.ty], Type::Vector { .. });
            let op = if is_vector { Op::InsertElement } else { Op::InsertValue };
            for (index, part) in (0..).zip(parts) {
                let index = Value::Const(constants.int(types, TypeId::I32, index));
                value = append(op, Flags::empty(), &[value, part, index]);
            }
        }
        if let ConstKind::Splat(_) = constant.kind {
            let mask_type = types.shaped_like(constant.ty, TypeId::I32);
            let mask = Value::Const(constants.zero(types, mask_type));
            value = append(Op::ShuffleVector, Flags::empty(), &[value, value, mask]);
        }
        self.done.insert((block, id), value);
        value
    }
}
