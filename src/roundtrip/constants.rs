//! Gives constants one form on both sides.
//!
//! MLIR has no constant expressions: it writes one as the operations that compute it. So an
//! instruction whose operands are all constants and the expression that says the same are equal.
//! A stock exporter goes further, and computes what it can.

use std::mem;

use rustc_hash::FxHashMap;

use super::Trip;
use super::address::Addresses;
use crate::analysis::Cfg;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, BlockId, Body, ConstExpr, ConstId, ConstKind, Constant, Entity, GlobalId, Inst, InstId,
    MAX_NESTING, Module, Op, Type, TypeId, Value,
};
use crate::ll::write::{Draft, Folder};
use crate::vocabulary::{CastOp, Flags, FloatKind};

/// Instructions can share operands, but an expression's text cannot, so folding stops at this
/// many operations, which is also how deep the input's own expressions may be.
const MAX_OPERATIONS: u32 = MAX_NESTING as u32;

/// What changed when a module's blocks and aliases did.
#[derive(Default)]
pub struct Replacements {
    pub constants: FxHashMap<ConstId, ConstId>,
    pub aliases: FxHashMap<GlobalId, ConstId>,
    pub blocks: FxHashMap<GlobalId, Arena<BlockId, Option<BlockId>>>,
}

struct Normalizer<'n, 'a> {
    module: &'n mut Module<'a>,
    replacements: &'n Replacements,
    /// The flags that the translation says it cannot keep. Only here are they not counted.
    lost_flags: Flags,
    keeps_ranges: bool,
    /// Present if values are computed.
    layout: Option<DataLayout>,
    normal: Arena<ConstId, Option<ConstId>>,
    /// How many operations each expression that this made has.
    sizes: FxHashMap<ConstId, u32>,
}

/// Puts every constant of `module` into its normal form.
pub fn normalize(module: &mut Module<'_>, replacements: &Replacements, trip: &Trip<'_>) {
    let lost = |word: &str| trip.reported.has(word);
    let lost_flags = Flags::WORDS.iter().filter(|row| lost(row.1)).map(|row| row.0).collect();
    let mut normalizer = Normalizer {
        replacements,
        lost_flags,
        keeps_ranges: !lost("inrange"),
        layout: trip.is_foreign.then(|| DataLayout::of(module)),
        normal: Arena::filled(None, module.constants.table.len()),
        sizes: FxHashMap::default(),
        module,
    };
    for id in normalizer.module.globals.ids() {
        let own: Vec<_> = normalizer.module.globals[id].constants_mut().map(|it| *it).collect();
        let own: Vec<_> = own.into_iter().map(|it| normalizer.constant(it)).collect();
        let own = normalizer.unnamed_structors(id, own);
        let global = &mut normalizer.module.globals[id];
        global.constants_mut().zip(own).for_each(|(slot, normal)| *slot = normal);
        if let Some(mut body) = global.function_mut().and_then(|it| it.body.as_mut()).map(mem::take)
        {
            normalizer.body(&mut body);
            normalizer.module.globals[id].function_mut().into_iter().for_each(|function| {
                function.body = Some(mem::take(&mut body));
            });
        }
    }
}

fn is_pure(op: Op) -> bool {
    use Op::*;
    matches!(op, Binary(_) | Cast(_) | ICmp(_) | FCmp(_) | FNeg | Select | Gep { .. })
        || matches!(op, ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue)
}

impl Normalizer<'_, '_> {
    fn constant(&mut self, id: ConstId) -> ConstId {
        // Those made here are normal already, and a cycle of aliases must end.
        let Some(slot) = self.normal.items.get_mut(id.index()) else { return id };
        if let Some(normal) = *slot {
            return normal;
        }
        *slot = Some(id);
        let ty = self.module.constants[id].ty;
        let mut parts = self.module.constants[id].parts().to_vec();
        parts.iter_mut().for_each(|part| *part = self.constant(*part));
        let replacements = self.replacements;
        let normal = match self.module.constants[id].kind {
            _ if replacements.constants.contains_key(&id) => {
                self.constant(replacements.constants[&id])
            }
            ConstKind::Global(global) if replacements.aliases.contains_key(&global) => {
                self.constant(replacements.aliases[&global])
            }
            ConstKind::BlockAddress(function, block) => {
                let new = replacements.blocks.get(&function).and_then(|blocks| blocks[block]);
                let address = ConstKind::BlockAddress(function, new.unwrap_or(block));
                self.module.constants.intern(ty, address)
            }
            ConstKind::Expr(ref expr) => {
                self.expression(ty, ConstExpr { operands: parts.into(), ..**expr })
            }
            _ => self.module.with_parts(id, &parts),
        };
        self.normal[id] = Some(normal);
        normal
    }

    /// The dialect's lists of constructors and destructors have no names for their entries' type.
    fn unnamed_structors(&mut self, global: GlobalId, mut held: Vec<ConstId>) -> Vec<ConstId> {
        let Module { types, constants, globals, .. } = &mut *self.module;
        let global = &mut globals[global];
        if let Some(b"llvm.global_ctors" | b"llvm.global_dtors") = global.name.text()
            && let Type::Array { len, element } = types[global.value_type]
            && let Some(fields) = types.fields(element).cloned()
            && let [list] = &mut held[..]
            && matches!(constants[*list].kind, ConstKind::Aggregate(_))
        {
            let element = types.intern(Type::Struct(fields));
            global.value_type = types.intern(Type::Array { len, element });
            let mut entries = constants[*list].parts().to_vec();
            for entry in &mut entries {
                *entry = constants.intern(element, constants[*entry].kind.clone());
            }
            *list = constants.aggregate(types, global.value_type, &entries);
        }
        held
    }

    /// The operands are normal.
    fn expression(&mut self, ty: TypeId, mut expr: ConstExpr) -> ConstId {
        expr.flags -= self.lost_flags;
        expr.in_range = expr.in_range.filter(|_| self.keeps_ranges);
        if expr.op == Op::Cast(CastOp::PtrToAddr) {
            expr.op = Op::Cast(CastOp::PtrToInt);
        }
        if let (Op::Gep { .. }, &[base, index]) = (expr.op, &*expr.operands)
            && self.module.constants[index].as_int() == Some(0)
        {
            expr.operands = [base].into();
        }
        let size = self.size(&expr.operands);
        let value = self.value(ty, &expr);
        let id =
            value.unwrap_or_else(|| self.module.constants.intern(ty, ConstKind::Expr(expr.into())));
        if !self.module.constants[id].parts().is_empty() {
            self.sizes.entry(id).or_insert(size + 1);
        }
        id
    }

    fn size(&self, operands: &[ConstId]) -> u32 {
        operands
            .iter()
            .filter_map(|id| self.sizes.get(id))
            .fold(0, |sum, size| sum.saturating_add(*size))
    }

    fn value(&mut self, ty: TypeId, expr: &ConstExpr) -> Option<ConstId> {
        let Module { types, constants, .. } = &mut *self.module;
        let same_type = expr.operands.first().is_some_and(|&first| constants[first].ty == ty);
        if same_type && expr.op == Op::Cast(CastOp::AddrSpaceCast) {
            return Some(expr.operands[0]);
        }
        let builds = matches!(expr.op, Op::InsertValue | Op::InsertElement | Op::ShuffleVector)
            || (expr.op == Op::Cast(CastOp::BitCast)
                && (same_type || constants[expr.operands[0]].parts().is_empty()));
        if (builds || self.layout.is_some())
            && let Some(value) = (Folder { types, constants }).fold(expr.op, ty, &expr.operands)
        {
            return Some(self.in_memory_order(expr, value));
        }
        Addresses { module: self.module, layout: self.layout.as_mut()? }.fold(ty, expr)
    }

    /// On a big-endian target, the high half of an `i128` is the first double of a `ppc_fp128`.
    fn in_memory_order(&mut self, expr: &ConstExpr, value: ConstId) -> ConstId {
        let Constant { ty, ref kind } = self.module.constants[value];
        match (&self.module.types[ty], kind) {
            (Type::Float(FloatKind::PpcFp128), &ConstKind::Float([low, high]))
                if expr.op == Op::Cast(CastOp::BitCast)
                    && self.module.constants[expr.operands[0]].ty != ty
                    && DataLayout::of(self.module).big_endian =>
            {
                self.module.constants.intern(ty, ConstKind::Float([high, low]))
            }
            _ => value,
        }
    }

    fn body(&mut self, body: &mut Body<'_>) {
        for value in body.values_mut() {
            if let Value::Const(id) = value {
                *id = self.constant(*id);
            }
        }
        for inst in body.insts.items.iter_mut().filter(|inst| matches!(inst.op, Op::Gep { .. })) {
            // A lone index of zero is the same as none.
            if let [_, Value::Const(index)] = body.operands[inst.operands.range()]
                && self.module.constants[index].as_int() == Some(0)
            {
                inst.operands.len = 1;
            }
            for index in &mut body.operands[inst.operands.range()][1..] {
                *index = index.as_const().map_or(*index, |id| Value::Const(self.scalar_index(id)));
            }
        }
        let is_constant = |value: &Value| value.as_const().is_some();
        let any = body.insts.items.iter().any(|inst| {
            is_pure(inst.op) && body.operands(inst).iter().all(is_constant)
                || self.copied(body, inst).is_some()
        });
        if any {
            self.fold_instructions(body);
        }
    }

    /// An index that is the same in every lane says what a scalar one does.
    fn scalar_index(&mut self, index: ConstId) -> ConstId {
        let Module { types, constants, .. } = &mut *self.module;
        match constants[index].kind {
            ConstKind::Splat(lane) => lane,
            ConstKind::Zero => constants.zero(types, types.scalar(constants[index].ty)),
            _ => index,
        }
    }

    /// The operand of a cast that changes nothing, which a stock exporter does not write.
    fn copied(&self, body: &Body<'_>, inst: &Inst) -> Option<Value> {
        let value =
            *body.operands(inst).first().filter(|_| inst.op == Op::Cast(CastOp::BitCast))?;
        (self.layout.is_some() && self.module.type_of(body, value) == inst.ty).then_some(value)
    }

    fn fold_instructions(&mut self, body: &mut Body<'_>) {
        let mut stand_ins = Arena::<InstId, Option<Value>>::filled(None, body.insts.len());
        let resolve = |stand_ins: &Arena<InstId, Option<Value>>, value: Value| {
            value.as_inst().and_then(|id| stand_ins[id]).unwrap_or(value)
        };
        let cfg = Cfg::new(body);
        let unreachable = body.blocks.ids().filter(|&block| !cfg.is_reachable(block));
        let blocks = cfg.reverse_postorder().iter().copied().chain(unreachable);
        for (id, inst) in blocks.flat_map(|it| body.block_insts(it)).filter(|it| is_pure(it.1.op)) {
            let operands = body.operands(inst).iter().map(|&it| resolve(&stand_ins, it).as_const());
            stand_ins[id] = match operands.collect::<Option<Box<[ConstId]>>>() {
                Some(operands) if self.size(&operands) < MAX_OPERATIONS => {
                    let expr =
                        ConstExpr { op: inst.op, flags: inst.flags, operands, in_range: None };
                    Some(Value::Const(self.expression(inst.ty, expr)))
                }
                _ => self.copied(body, inst).map(|value| resolve(&stand_ins, value)),
            };
        }
        body.values_mut().for_each(|value| *value = resolve(&stand_ins, *value));
        let mut draft = Draft::new(body);
        draft.insts.items.iter_mut().for_each(|insts| insts.retain(|&id| stand_ins[id].is_none()));
        draft.finish();
    }
}
