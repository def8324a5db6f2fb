//! Control flow that stays a graph of blocks: that of a function, or of an `scf.execute_region`.

use rustc_hash::FxHashSet;

use super::body::{Builder, Edge, Ending, Values, block_of};
use super::plan::{Segment, Unit, UnitId};
use crate::ir::{self, Run};
use crate::mlir::dialect::{Opcode, raised};
use crate::mlir::op::{BlockId, Op, Successor};

impl Builder<'_, '_> {
    /// Writes a segment as a graph of blocks in a region of its own.
    pub fn unstructured(&mut self, segment: &Segment, ending: Ending) -> Edge {
        let (mark, live, location) = (self.written.len(), self.live.len(), self.location);
        let mut passed = self.fresh_like(&self.arguments(self.plan.first_block(segment.end)));
        let (count, last) = (passed.len(), self.new_block(&passed));
        let end = Some((segment.end, last));
        self.end_block(ending, end);
        let mut blocks = vec![self.close_block(mark, &[])];
        blocks.extend(self.graph(&segment.inner, end));

        let final_unit = segment.inner.last().unwrap_or(&segment.start);
        let escaping = self.escaping(live, self.plan.nodes[*final_unit].position);
        passed.extend(escaping.iter().map(|&value| self.current(value)));
        self.location = location;
        self.give_back(&passed);
        self.ops.fill_block(last, self.written.drain(mark..));
        let (results, region) =
            (self.fresh_like(&passed), self.ops.one_region(blocks.into_iter().chain([last])));
        self.add(&raised::EXECUTE_REGION, &[], &results, region);
        self.escape(&escaping, &results[count..]);
        Edge { to: segment.end, passed: results[..count].into() }
    }

    /// Writes `units` as blocks with branches, and returns those. Edges to `end` go to its block.
    ///
    /// A loop shares a block with what leads only to it, and with what only it leads to.
    pub fn graph(&mut self, units: &[UnitId], end: Option<(UnitId, BlockId)>) -> Vec<BlockId> {
        let mut blocks = Vec::new();
        let mut merged = FxHashSet::default();
        for &first in units {
            if merged.remove(&first) {
                continue;
            }
            let (mark, mut unit) = (self.written.len(), first);
            let mut ending = self.unit(unit);
            while let Some(edge) = self.continuation(unit, &ending, end) {
                if let Ending::Terminator(block) = ending {
                    self.absorb(block);
                }
                self.enter(&edge);
                merged.insert(edge.to);
                unit = edge.to;
                ending = self.unit(unit);
            }
            self.end_block(ending, end);
            let block = block_of(self.plan.first_block(first));
            if let Unit::Loop(_) = self.plan.unit(first) {
                self.ops.blocks[block].arguments = Run::default();
            }
            self.ops.fill_block(block, self.written.drain(mark..));
            blocks.push(block);
        }
        blocks
    }

    fn continuation(
        &self,
        from: UnitId,
        ending: &Ending,
        end: Option<(UnitId, BlockId)>,
    ) -> Option<Edge> {
        let edge = match *ending {
            Ending::Jump(ref edge) => edge.clone(),
            Ending::Terminator(block) => {
                let branch = Some(self.terminator(block)).filter(|op| op.row.code == Opcode::Br)?;
                self.edge(block, self.ops.successors_of(&branch)[0])
            }
        };
        let is_loop = |unit| matches!(self.plan.unit(unit), Unit::Loop(_));
        let is_own =
            self.plan.nodes[edge.to].entries == 1 && end.is_none_or(|end| end.0 != edge.to);
        (is_own && (is_loop(from) || is_loop(edge.to))).then_some(edge)
    }

    fn end_block(&mut self, ending: Ending, end: Option<(UnitId, BlockId)>) {
        match ending {
            Ending::Jump(edge) => {
                let to = self.successor(&edge, end);
                let successors = Run::append(&mut self.ops.successors, [to]);
                let op = Op { successors, location: self.location, ..Op::new(&raised::BR) };
                self.written.push(self.ops.push(op));
            }
            Ending::Terminator(block) => {
                let mut op = self.terminator(block);
                let successors = self.ops.successors_of(&op).to_vec().into_iter();
                let successors = Vec::from_iter(successors.map(|to| self.redirect(block, to, end)));
                op.successors = Run::append(&mut self.ops.successors, successors);
                if op.row.code == Opcode::Switch {
                    self.switch(block, op)
                } else {
                    self.rewrite(op)
                }
            }
        }
    }

    fn redirect(
        &mut self,
        from: ir::BlockId,
        to: Successor,
        end: Option<(UnitId, BlockId)>,
    ) -> Successor {
        if self.source(to.block).is_some() {
            return self.successor(&self.edge(from, to), end);
        }
        // The block on the edge of an invoke has nothing but a branch.
        let branch = self.ops.ops_of(to.block)[0];
        let onward = self.ops.ops[branch].successors.first as usize;
        self.ops.successors[onward] = self.redirect(from, self.ops.successors[onward], end);
        to
    }

    /// A loop takes its first values as operands, so its block has no arguments.
    fn successor(&mut self, edge: &Edge, end: Option<(UnitId, BlockId)>) -> Successor {
        let own = block_of(self.plan.first_block(edge.to));
        let block = match (end.filter(|end| end.0 == edge.to), self.plan.unit(edge.to)) {
            (Some((_, block)), _) => block,
            (None, Unit::Block(_)) => own,
            (None, Unit::Loop(_)) => {
                self.enter(edge);
                return Successor { block: own, operands: Run::default() };
            }
        };
        Successor { block, operands: self.ops.new_list(edge.passed.iter().copied()) }
    }

    /// For a block in which no value has been replaced.
    pub fn copy_block(&mut self, block: BlockId) {
        for op in self.ops.ops_of(block).to_vec() {
            self.raise(
                self.ops.ops[op],
                &Values::from_slice(self.ops.list(self.ops.ops[op].operands)),
            );
        }
        self.ops.fill_block(block, self.written.drain(..));
    }
}
