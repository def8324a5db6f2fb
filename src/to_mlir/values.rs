//! The value map: the MLIR value of each argument, instruction and constant.
//!
//! A function's arguments are its first values, and its instructions the next, each at its own
//! index. Its blocks keep their indices too.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::types::ty;
use super::writer::Writer;
use crate::ir::{BlockId, ConstId, Entity, InstId, NameId, Run, TypeId, Value};
use crate::mlir::lexical::is_local_name;
use crate::mlir::op::{self, Name, OpId, ValueId};

/// A constant that only the output needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ConstKey {
    Int(TypeId, i64),
    Poison(TypeId),
}

#[derive(Default)]
pub struct ValueMap {
    /// For the block of an invoke, the block added on its normal edge.
    pub detours: FxHashMap<BlockId, op::BlockId>,
    /// The guard that goes right after an instruction's operation.
    pub followers: FxHashMap<InstId, OpId>,
    /// Whether the instruction in hand may use an `alloca` of an integer that does not fill its bytes.
    pub may_use_short_slot: bool,
    /// The slots whose address is stored, or passed to a call that MLIR may inline.
    pub lent_slots: Vec<InstId>,
    /// The uses that keep in memory a slot which MLIR cannot measure or cast; sorted.
    pub pins: Vec<InstId>,
    /// The slots that MLIR must neither split nor promote.
    pub whole_slots: Vec<InstId>,
    pub added_constants: FxHashMap<ConstKey, ValueId>,
    /// By `ConstId`, as far as any has been used.
    constants: Vec<Option<ValueId>>,
    made: Vec<ConstId>,
}

impl ValueMap {
    pub fn clear(&mut self) {
        self.detours.clear();
        self.followers.clear();
        self.added_constants.clear();
        while let Some(id) = self.made.pop() {
            self.constants[id.index()] = None;
        }
    }

    #[inline(always)]
    pub fn constant(&self, id: ConstId) -> Option<ValueId> {
        *self.constants.get(id.index())?
    }

    pub fn set_constant(&mut self, id: ConstId, value: ValueId) {
        if self.constants.len() <= id.index() {
            self.constants.resize(id.index() + 1, None);
        }
        self.constants[id.index()] = Some(value);
        self.made.push(id);
    }
}

#[inline]
pub fn block(id: BlockId) -> op::BlockId {
    op::BlockId::new(id.index())
}

impl Writer<'_> {
    /// Makes the values and blocks of the body, with the input's names and numbers. A name that
    /// MLIR cannot spell becomes a new number.
    pub fn name_body(&mut self) {
        let (body, ops) = (self.body, &mut self.ops);
        let (mut next, first_name) = (0, ops.pool.texts.len());
        ops.pool.texts.items.extend(body.names.items.iter().map(|name| Cow::Borrowed(&**name)));
        // What has no result takes no number. No branch could predict which that is.
        let mut name = |written: Option<NameId>, takes_number: bool| match written {
            Some(name) => Name::Text(op::TextId::new(first_name + name.index())),
            None => {
                next += u32::from(takes_number);
                Name::Number(next.wrapping_sub(1))
            }
        };
        let values = &mut ops.values.items;
        values.extend(
            body.args.iter().map(|arg| op::Value { ty: ty(arg.ty), name: name(arg.name, true) }),
        );
        for (id, block) in body.blocks.iter() {
            let (arguments, inner) = (Run::default(), Run::default());
            ops.blocks.push(op::Block { name: name(block.name, true), arguments, ops: inner });
            // What is not written keeps its number, and has no type.
            let is_written = self.edges.is_written(id);
            values.extend(body.block_insts(id).map(|(_, inst)| op::Value {
                ty: if is_written { ty(inst.ty) } else { op::TypeId::VOID },
                name: name(inst.name, inst.ty != TypeId::VOID),
            }));
        }
        if !body.names.items.iter().all(|name| is_local_name(name)) {
            let (args, results) = values.split_at_mut(body.args.len());
            let results = results.iter_mut().filter(|value| value.ty != op::TypeId::VOID);
            let all = (args.iter_mut().map(|value| &mut value.name))
                .chain(ops.blocks.items.iter_mut().map(|block| &mut block.name))
                .chain(results.map(|value| &mut value.name));
            let is_odd = |text| !is_local_name(&ops.pool.texts[text]);
            for slot in all.filter(|slot| matches!(**slot, Name::Text(text) if is_odd(text))) {
                *slot = name(None, true);
            }
        }
        ops.next_number = next;
        for &(_, from) in self.edges.detours() {
            let name = ops.fresh_name();
            self.values.detours.insert(from, ops.new_block(name));
        }
    }

    /// `None` for an instruction that has no result or is not written.
    #[inline(always)]
    pub fn result(&self, inst: InstId) -> Option<ValueId> {
        let value = ValueId::new(self.body.args.len() + inst.index());
        (self.ops.values[value].ty != op::TypeId::VOID).then_some(value)
    }

    /// Maps an operand, making it first if it is a constant that has not been used yet.
    #[inline(always)]
    pub fn value(&mut self, value: Value) -> ValueId {
        match value {
            // Only code that never runs can use a value of a block that is not written.
            Value::Inst(inst) => self.result(inst).unwrap_or_else(|| self.unwritten_result(inst)),
            Value::Arg(index) => ValueId::at(index),
            Value::Const(constant) => self.constant(constant),
            Value::Block(_) | Value::Meta(_) => {
                self.refuse_operand("a `label` or `metadata` operand")
            }
        }
    }

    #[inline]
    pub fn list(&mut self, values: impl IntoIterator<Item = Value>) -> Run {
        let mut mapped = SmallVec::<[ValueId; 8]>::new();
        values.into_iter().for_each(|value| mapped.push(self.value(value)));
        self.ops.new_list(mapped.iter().copied())
    }

    #[cold]
    fn unwritten_result(&mut self, inst: InstId) -> ValueId {
        self.poison(self.body.insts[inst].ty)
    }

    #[cold]
    pub fn refuse_operand(&mut self, construct: &str) -> ValueId {
        self.refuse(construct);
        self.poison(TypeId::PTR)
    }
}
