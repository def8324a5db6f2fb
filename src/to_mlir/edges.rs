//! Which blocks are written, and what each edge passes to the block arguments that phis become.

use std::ops::Range;

use crate::ir::{Arena, BlockId, Body, Op, Run, Value};
use crate::stable_sort::Arrange;

#[derive(Default)]
pub struct Edges {
    written: Arena<BlockId, bool>,
    /// A predecessor and a stretch of `values`; sorted for each block.
    arguments: Vec<(BlockId, Run)>,
    /// For each block, its stretch of `arguments`.
    incoming: Arena<BlockId, Run>,
    values: Vec<Value>,
    /// The normal destination and the block of each invoke whose result a phi there takes; sorted.
    /// An operation cannot pass its own result, so such an edge gets a block of its own.
    detours: Vec<(BlockId, BlockId)>,
    /// For each predecessor of the block in hand, its place in `arguments`.
    slots: Arena<BlockId, usize>,
}

impl Edges {
    /// `order` has the blocks that are written.
    pub fn compute(&mut self, body: &Body<'_>, order: &[BlockId]) {
        self.written.items.clear();
        self.written.items.resize(body.blocks.len(), false);
        order.iter().for_each(|&block| self.written[block] = true);

        self.arguments.clear();
        self.values.clear();
        self.detours.clear();
        self.slots.items.clear();
        self.slots.items.resize(body.blocks.len(), usize::MAX);
        self.incoming.items.clear();
        for block in body.blocks.ids() {
            let first = self.arguments.len();
            if self.written[block] && body.phis(block).next().is_some() {
                self.add_phis(body, block);
                self.arguments[first..].arrange_by_key(|&(from, _)| from);
            }
            self.incoming.push(Run::between(first, self.arguments.len()));
        }
        self.detours.arrange();
        self.detours.dedup();
    }

    fn add_phis(&mut self, body: &Body<'_>, block: BlockId) {
        let count = body.phis(block).count();
        let first_slot = self.arguments.len();
        for (position, (_, phi)) in body.phis(block).enumerate() {
            for (value, from) in body.incoming(phi).filter(|&(_, from)| self.written[from]) {
                if !(first_slot..self.arguments.len()).contains(&self.slots[from]) {
                    self.slots[from] = self.arguments.len();
                    let values = Run::append(&mut self.values, std::iter::repeat_n(value, count));
                    self.arguments.push((from, values));
                }
                self.values[self.arguments[self.slots[from]].1.first as usize + position] = value;
                let terminator = body.terminator(from);
                if value == Value::Inst(terminator)
                    && matches!(body.insts[terminator].op, Op::Invoke(_))
                {
                    self.detours.push((block, from));
                }
            }
        }
    }

    #[inline]
    pub fn is_written(&self, block: BlockId) -> bool {
        self.written[block]
    }

    /// Where the values that `from` passes to `to` are; see [`Self::value`].
    #[inline]
    pub fn arguments(&self, from: BlockId, to: BlockId) -> Run {
        let incoming = &self.arguments[self.incoming[to].range()];
        if incoming.is_empty() {
            return Run::default();
        }
        let found = incoming.binary_search_by_key(&from, |&(from, _)| from);
        found.map_or(Run::default(), |index| incoming[index].1)
    }

    pub fn value(&self, index: usize) -> Value {
        self.values[index]
    }

    pub fn detours(&self) -> &[(BlockId, BlockId)] {
        &self.detours
    }

    /// The places in [`Self::detours`] of those that lead to `to`.
    #[inline]
    pub fn detours_into(&self, to: BlockId) -> Range<usize> {
        if self.detours.is_empty() {
            return 0..0;
        }
        let first = self.detours.partition_point(|&(other, _)| other < to);
        first..self.detours.partition_point(|&(other, _)| other <= to)
    }
}
