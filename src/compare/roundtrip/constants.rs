//! Gives constants one form on both sides.
//!
//! MLIR has no constant expressions: it writes one as the operations that compute it. So an
//! instruction whose operands are all constants and the expression that says the same are equal.
//! A stock exporter goes further, and computes what it can.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::account::Reported;
use super::exporter;
use crate::analysis::Cfg;
use crate::ir::draft::Draft;
use crate::ir::fold::{Addresses, Folder, Open};
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, BlockId, Body, ConstExpr, ConstId, ConstKind, Entity, GlobalId, GlobalKind, InlineAsm,
    Inst, InstId, MAX_NESTING, Module, Op, Type, TypeId, Value,
};
use crate::parallel;
use crate::vocabulary::CastOp;

/// Instructions can share operands, but an expression's text cannot, so folding stops at this
/// many operations, which is also how deep the input's own expressions may be.
const MAX_OPERATIONS: u32 = MAX_NESTING as u32;

/// The new id of each block, for the functions that have lost some.
pub type Renumbering = FxHashMap<GlobalId, Arena<BlockId, Option<BlockId>>>;

/// What the instructions of one body have been folded to.
struct Folded {
    stand_ins: Arena<InstId, Option<Value>>,
    /// The ends of chains of insertions that may yet go on, with their sizes.
    chains: IndexMap<InstId, (Open, u32), FxBuildHasher>,
    uses: Arena<InstId, u32>,
}

struct Normalizer<'n, 'a> {
    module: &'n mut Module<'a>,
    blocks: &'n Renumbering,
    /// Present for the input, whose constants lose what is recorded of each.
    reported: Option<&'n Reported>,
    big_endian: bool,
    /// Present if values are computed.
    layout: Option<DataLayout>,
    normal: Arena<ConstId, Option<ConstId>>,
    /// How many operations each expression that this made has.
    sizes: FxHashMap<ConstId, u32>,
}

/// Puts every constant of `module` into its normal form. With `computes`, that is its value.
pub fn normalize(
    module: &mut Module<'_>,
    blocks: &Renumbering,
    reported: Option<&Reported>,
    computes: bool,
) {
    let layout = DataLayout::of(module);
    let mut normalizer = Normalizer {
        blocks,
        reported,
        big_endian: layout.big_endian,
        layout: computes.then_some(layout),
        normal: Arena::filled(None, module.constants.table.len()),
        sizes: FxHashMap::default(),
        module,
    };
    let globals = &normalizer.module.globals.items;
    let has_work = parallel::filter_map(globals.len(), |index| {
        Some(globals[index].body().is_some_and(|body| normalizer.has_work(body)))
    });
    for (id, has_work) in normalizer.module.globals.ids().zip(has_work) {
        let own: Vec<_> = normalizer.module.globals[id].constants_mut().map(|it| *it).collect();
        let own: Vec<_> = own.into_iter().map(|it| normalizer.constant(it)).collect();
        let own = normalizer.plain_structors(id, own);
        let global = &mut normalizer.module.globals[id];
        global.constants_mut().zip(own).for_each(|(slot, normal)| *slot = normal);
        if let Some(mut body) = global.function_mut().and_then(|it| it.body.take_if(|_| has_work)) {
            normalizer.body(&mut body);
            if let Some(function) = normalizer.module.globals[id].function_mut() {
                function.body = Some(body);
            }
        }
    }
}

impl<'a> Normalizer<'_, 'a> {
    fn constant(&mut self, id: ConstId) -> ConstId {
        // Those made here are normal already.
        let Some(&known) = self.normal.items.get(id.index()) else { return id };
        if let Some(normal) = known {
            return normal;
        }
        let ty = self.module.constants[id].ty;
        let mut parts = self.module.constants[id].parts().to_vec();
        parts.iter_mut().for_each(|part| *part = self.constant(*part));
        let normal = match self.module.constants[id].kind {
            ConstKind::BlockAddress(function, block) => {
                let new = self.blocks.get(&function).and_then(|blocks| blocks[block]);
                let address = ConstKind::BlockAddress(function, new.unwrap_or(block));
                self.module.constants.intern(ty, address)
            }
            // Another exporter keeps the guard on assembly that touches memory.
            ConstKind::Asm(ref asm) if self.layout.is_some() && exporter::may_be_guarded(asm) => {
                let guarded = InlineAsm { side_effects: true, ..(**asm).clone() };
                self.module.constants.intern(ty, ConstKind::Asm(guarded.into()))
            }
            ConstKind::Expr(ref expr) => {
                let lost = self.reported.and_then(|it| it.in_constants.get(&id));
                let (flags, loses_range) = lost.copied().unwrap_or_default();
                let (flags, in_range) =
                    (expr.flags - flags, expr.in_range.filter(|_| !loses_range));
                self.expression(
                    ty,
                    ConstExpr { op: expr.op, flags, operands: parts.into(), in_range },
                )
            }
            _ => self.module.with_parts(id, &parts),
        };
        self.normal[id] = Some(normal);
        normal
    }

    /// The dialect's lists of constructors and destructors are not `constant`, which LLVM ignores
    /// there, and have no names for their entries' type.
    fn plain_structors(&mut self, global: GlobalId, mut held: Vec<ConstId>) -> Vec<ConstId> {
        let Module { types, constants, globals, .. } = &mut *self.module;
        let global = &mut globals[global];
        let (Some(b"llvm.global_ctors" | b"llvm.global_dtors"), GlobalKind::Variable(variable)) =
            (global.name.text(), &mut global.kind)
        else {
            return held;
        };
        variable.constant = false;
        if let Type::Array { len, element } = types[global.value_type]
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
        if matches!(expr.op, Op::Gep { .. }) {
            let mut operands = expr.operands.into_vec();
            operands[1..].iter_mut().for_each(|index| *index = self.scalar_index(*index));
            if matches!(operands[..], [_, index] if self.is_zero(index)) {
                operands.pop();
            }
            expr.operands = operands.into();
        }
        let size = self.size(&expr.operands);
        // Export simplifies an expression as a reader does.
        let id = self.value(ty, &expr).unwrap_or_else(|| self.folder().expression(ty, expr));
        self.note_size(id, size);
        id
    }

    fn note_size(&mut self, id: ConstId, of_operands: u32) {
        if !self.module.constants[id].parts().is_empty() {
            self.sizes.entry(id).or_insert(of_operands.saturating_add(1));
        }
    }

    fn folder(&mut self) -> Folder<'_, 'a> {
        let Module { types, constants, .. } = &mut *self.module;
        Folder { types, constants, big_endian: self.big_endian }
    }

    fn size(&self, operands: &[ConstId]) -> u32 {
        operands
            .iter()
            .filter_map(|id| self.sizes.get(id))
            .fold(0, |sum, size| sum.saturating_add(*size))
    }

    fn value(&mut self, ty: TypeId, expr: &ConstExpr) -> Option<ConstId> {
        let constants = &self.module.constants;
        let same_type = expr.operands.first().is_some_and(|&first| constants[first].ty == ty);
        let builds = matches!(expr.op, Op::InsertValue | Op::InsertElement | Op::ShuffleVector)
            || (expr.op == Op::Cast(CastOp::BitCast)
                && (same_type || constants[expr.operands[0]].parts().is_empty()));
        if (builds || self.layout.is_some())
            && let Some(value) = self.folder().fold(expr.op, ty, &expr.operands)
        {
            return Some(value);
        }
        Addresses { module: self.module, layout: self.layout.as_mut()? }.fold(ty, expr)
    }

    /// Whether anything in `body` may not be in its normal form.
    fn has_work(&self, body: &Body<'_>) -> bool {
        let constants = &self.module.constants;
        let is_compound = |value: &Value| {
            value.as_const().map(|id| &constants[id]).is_some_and(|constant| {
                !constant.parts().is_empty()
                    || matches!(constant.kind, ConstKind::BlockAddress(..) | ConstKind::Asm(_))
            })
        };
        let has_odd_index = |inst: &Inst| match *body.operands(inst) {
            [_, Value::Const(index)] if self.is_zero(index) => true,
            _ => self.module.types.vector_shape(inst.ty).is_some(),
        };
        body.operands.iter().any(is_compound)
            || body.insts.items.iter().any(|inst| {
                self.folds(body, inst) || matches!(inst.op, Op::Gep { .. }) && has_odd_index(inst)
            })
    }

    fn folds(&self, body: &Body<'_>, inst: &Inst) -> bool {
        inst.op.is_pure() && body.operands(inst).iter().all(|value| value.as_const().is_some())
            || self.copied(body, inst).is_some()
    }

    fn body(&mut self, body: &mut Body<'_>) {
        for value in body.values_mut() {
            if let Value::Const(id) = value {
                *id = self.constant(*id);
            }
        }
        if body.insts.items.iter().any(|inst| self.folds(body, inst)) {
            self.fold_instructions(body);
        }
        for inst in body.insts.items.iter_mut().filter(|inst| matches!(inst.op, Op::Gep { .. })) {
            for index in &mut body.operands[inst.operands.range()][1..] {
                *index = index.as_const().map_or(*index, |id| Value::Const(self.scalar_index(id)));
            }
            if matches!(body.operands[inst.operands.range()], [_, Value::Const(index)] if self.is_zero(index))
            {
                inst.operands.len = 1;
            }
        }
    }

    /// A lone index of zero is the same as none.
    fn is_zero(&self, index: ConstId) -> bool {
        self.module.constants[index].as_int() == Some(0)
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
        let mut folded = Folded {
            stand_ins: Arena::filled(None, body.insts.len()),
            chains: IndexMap::default(),
            uses: Arena::filled(0, body.insts.len()),
        };
        body.values_mut().filter_map(|it| it.as_inst()).for_each(|id| folded.uses[id] += 1);
        let cfg = Cfg::new(body);
        let unreachable = body.blocks.ids().filter(|&block| !cfg.is_reachable(block));
        let blocks = cfg.reverse_postorder().iter().copied().chain(unreachable);
        for (id, inst) in blocks.flat_map(|it| body.block_insts(it)).filter(|it| it.1.op.is_pure())
        {
            if matches!(inst.op, Op::InsertValue | Op::InsertElement)
                && self.extend_chain(&mut folded, id, body.operands(inst)).is_some()
            {
                continue;
            }
            folded.stand_ins[id] = match self.constants(&mut folded, body.operands(inst)) {
                Some(operands) => {
                    let expr =
                        ConstExpr { op: inst.op, flags: inst.flags, operands, in_range: None };
                    Some(Value::Const(self.expression(inst.ty, expr)))
                }
                None => self.copied(body, inst).map(|value| self.resolve(&mut folded, value)),
            };
        }
        while let Some((&end, _)) = folded.chains.last() {
            self.resolve(&mut folded, Value::Inst(end));
        }
        body.values_mut().for_each(|value| *value = self.resolve(&mut folded, *value));
        let mut draft = Draft::new(body);
        for insts in &mut draft.insts.items {
            insts.retain(|&id| folded.stand_ins[id].is_none());
        }
        draft.finish();
    }

    /// What stands for `value`. A chain that ends in it goes no further.
    fn resolve(&mut self, folded: &mut Folded, value: Value) -> Value {
        let Some(id) = value.as_inst() else { return value };
        if let Some((open, size)) = folded.chains.swap_remove(&id) {
            let whole = self.folder().close(open);
            self.note_size(whole, size);
            folded.stand_ins[id] = Some(Value::Const(whole));
        }
        folded.stand_ins[id].unwrap_or(value)
    }

    /// The constants that `values` are, if they are small enough to be folded further.
    fn constants(&mut self, folded: &mut Folded, values: &[Value]) -> Option<Box<[ConstId]>> {
        let constants = values.iter().map(|&it| self.resolve(folded, it).as_const());
        let constants: Box<[_]> = constants.collect::<Option<_>>()?;
        (self.size(&constants) < MAX_OPERATIONS).then_some(constants)
    }

    /// Folds the insertion `id`, in place if nothing else uses the aggregate that it changes.
    fn extend_chain(&mut self, folded: &mut Folded, id: InstId, operands: &[Value]) -> Option<()> {
        let inserted = self.constants(folded, &operands[1..])?;
        let is_open = |end: &InstId| folded.uses[*end] == 1 && folded.chains.contains_key(end);
        let previous = operands[0].as_inst().filter(is_open);
        let (mut open, size) = match previous {
            Some(end) => folded.chains.swap_remove(&end)?,
            None => {
                let whole = self.constants(folded, &operands[..1])?;
                (Open::Whole(whole[0]), self.size(&whole))
            }
        };
        if self.folder().insert(&mut open, inserted[0], &inserted[1..]).is_none() {
            folded.chains.extend(previous.map(|end| (end, (open, size))));
            return None;
        }
        if let Some(end) = previous {
            // Its one user is folded too, so any value will do.
            folded.stand_ins[end] = Some(Value::Const(inserted[0]));
        }
        folded.chains.insert(id, (open, size.saturating_add(self.size(&inserted))));
        Some(())
    }
}
