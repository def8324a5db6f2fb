//! Gets rid of the constant expressions that LLVM 22 no longer reads.
//!
//! Each is folded if it can be, and otherwise computed by instructions where it is used.

use std::borrow::Cow;
use std::{io, mem};

use rustc_hash::FxHashMap;

use crate::ir::draft::Draft;
use crate::ir::fold::{Addresses, Folder};
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, BlockId, Body, ConstExpr, ConstId, ConstKind, Constant, Entity, Inst, InstId, MdValue,
    MetaOperand, Module, NodeMut, Op, Type, TypeId, Value,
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
pub fn remove<'m, 'a>(module: &'m Module<'a>) -> io::Result<Cow<'m, Module<'a>>> {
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
        let mut fold = |id: &mut ConstId| {
            *id = folded[*id];
            stuck = stuck.or(removed[*id]);
        };
        global.constants_mut().for_each(&mut fold);
        if let Some(body) = global.function_mut().and_then(|function| function.body.as_mut()) {
            for operand in &mut body.meta_operands.items {
                if let MetaOperand::Node(MdValue::Const(id)) = operand {
                    fold(id);
                }
            }
            for value in body.values_mut() {
                *value = value.as_const().map_or(*value, |id| Value::Const(folded[id]));
            }
            stuck =
                stuck.or_else(|| pinned_operands(body).find_map(|it| removed[it.as_const()?]));
            expand_in(&mut module, &removed, body);
        }
        if let Some(op) = stuck {
            return Err(unspellable(&format!("`@{}`", global.name), op));
        }
    }
    module.globals = globals;

    let mut stuck = None;
    let mut fold = |value: &mut MdValue| {
        if let MdValue::Const(id) = value {
            *id = folded[*id];
            stuck = stuck.or(removed[*id]);
        }
    };
    module.metadata.edit_nodes(|node, _| match node {
        NodeMut::Tuple(items) => items.iter_mut().for_each(&mut fold),
        NodeMut::Di(fields) => fields.iter_mut().for_each(|field| field.edit(&mut fold)),
        NodeMut::Location(_) => {}
    });
    match stuck {
        Some(op) => Err(unspellable("a metadata node", op)),
        None => Ok(Cow::Owned(module)),
    }
}

fn unspellable(holder: &str, op: Op) -> io::Error {
    let message = format!("{holder} holds a constant `{}`, which LLVM 22 cannot spell", op.ll());
    io::Error::new(io::ErrorKind::InvalidData, message)
}

/// For each constant, the same with the removed operations computed where they can be.
fn fold_all(module: &mut Module<'_>) -> Arena<ConstId, ConstId> {
    let mut layout = DataLayout::of(module);
    let big_endian = layout.big_endian;
    let mut folded = Arena::<ConstId, ConstId>::default();
    // An operation that LLVM 22 has keeps its shape, but a removed one around it needs its value.
    let mut values = Arena::<ConstId, ConstId>::default();
    for id in (0..module.constants.table.len()).map(ConstId::new) {
        let Constant { ty, ref kind } = module.constants[id];
        let is_removed = removed_op(kind).is_some();
        let op = if let ConstKind::Expr(expr) = kind { Some(expr.op) } else { None };
        let [parts, operands] = [&folded, &values].map(|known| -> Vec<_> {
            module.constants[id].parts().iter().map(|&part| known[part]).collect()
        });
        let mut folder =
            Folder { types: &module.types, constants: &mut module.constants, big_endian };
        let value = op.and_then(|op| folder.fold(op, ty, &operands)).or_else(|| {
            // This is how a size is asked for: as an offset from null.
            let op = op.filter(|op| matches!(op, Op::Gep { .. } | Op::Cast(CastOp::PtrToInt)))?;
            let expr = ConstExpr::new(op, &operands);
            Addresses { module, layout: &mut layout }.fold(ty, &expr)
        });
        folded.push(value.filter(|_| is_removed).unwrap_or_else(|| module.with_parts(id, &parts)));
        values.push(value.unwrap_or_else(|| module.with_parts(id, &operands)));
    }
    folded
}

/// The operands that no instruction can compute, since a pad must come first in its block.
fn pinned_operands<'b>(body: &'b Body<'_>) -> impl Iterator<Item = Value> + 'b {
    let is_pad = |inst: &&Inst| matches!(inst.op, Op::LandingPad | Op::CatchPad | Op::CleanupPad);
    let of_pads = body.insts.items.iter().filter(is_pad).flat_map(|pad| body.operands(pad));
    let phis = body.insts.items.iter().filter(|inst| inst.op == Op::Phi);
    let from_switches = phis.flat_map(|phi| body.incoming(phi)).filter(|&(_, from)| {
        matches!(body.insts[body.terminator(from)].op, Op::CatchSwitch { .. })
    });
    of_pads.copied().chain(from_switches.map(|(value, _)| value))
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
