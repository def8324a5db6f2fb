//! Finds a place where a record's operand is in scope.

use std::cell::OnceCell;
use std::ops::Range;

use super::{Variable, record_of, variable_of};
use crate::analysis::Cfg;
use crate::ir::{Arena, BlockId, Body, Entity, InstId, Module, Op, Value};
use crate::options::DebugPlacement;
use crate::stable_sort::Arrange;
use crate::vocabulary::RecordKind;

/// Where a record goes, and why.
pub enum Position {
    Same,
    Before(InstId, &'static str),
    Nowhere(&'static str),
}

/// Takes a function's records in source order. Each table is built on first need.
pub struct Finder<'f> {
    module: &'f Module<'f>,
    body: &'f Body<'f>,
    cfg: &'f Cfg,
    noted: &'f [InstId],
    mode: DebugPlacement,
    /// The block of the current record, and the first place in it where one can be written.
    block: Option<(BlockId, InstId)>,
    /// For each block, the first in source order that it strictly dominates.
    first_dominated: OnceCell<Arena<BlockId, Option<BlockId>>>,
    /// Each block's place in reverse postorder.
    ranks: OnceCell<Arena<BlockId, u32>>,
    /// The value records, sorted.
    assignments: OnceCell<Vec<(Variable, usize)>>,
    /// For each block, the first place in it where a record can be written.
    starts: OnceCell<Arena<BlockId, InstId>>,
}

impl<'f> Finder<'f> {
    pub fn new(
        module: &'f Module<'f>,
        body: &'f Body<'f>,
        cfg: &'f Cfg,
        noted: &'f [InstId],
        mode: DebugPlacement,
    ) -> Self {
        Self {
            module,
            body,
            cfg,
            noted,
            mode,
            block: None,
            first_dominated: OnceCell::new(),
            ranks: OnceCell::new(),
            assignments: OnceCell::new(),
            starts: OnceCell::new(),
        }
    }

    /// Moves on to `record`, and returns the instruction that it precedes if it stays.
    pub fn enter(&mut self, record: InstId) -> InstId {
        let start = match self.block {
            Some((block, start)) if record.index() < self.range(block).end => start,
            _ => {
                let mut block = self.block.map_or(BlockId::ENTRY, |(block, _)| block);
                while record.index() >= self.range(block).end {
                    block = BlockId::new(block.index() + 1);
                }
                self.block.insert((block, start_of(self.body, block))).1
            }
        };
        record.max(start)
    }

    /// Places the record that was last entered. A declaration holds for its variable's whole
    /// scope, so it can pass other records.
    pub fn find(&self, record: InstId, value: Value, is_declare: bool) -> Position {
        let Some((block, start)) = self.block else { return Position::Same };
        let here = record.max(start);
        let keeps = self.mode == DebugPlacement::Keep || !self.cfg.is_reachable(block);
        let (home, target) = match value {
            Value::Arg(_) if !keeps => (BlockId::ENTRY, InstId::new(0)),
            Value::Inst(definition) => {
                let is_local = self.range(block).contains(&definition.index());
                let home = if is_local { block } else { self.body.block_of(definition) };
                if keeps && if is_local { definition < here } else { self.dominates(home, block) } {
                    return Position::Same;
                }
                if !self.cfg.is_reachable(home) || !self.cfg.is_reachable(block) {
                    return Position::Nowhere("its operand is defined in an unreachable block");
                }
                match self.after(definition, home) {
                    Some(target) => (home, target),
                    None => return Position::Nowhere("its `invoke` dominates no block"),
                }
            }
            _ => return Position::Same,
        };
        if target == here || self.passes_only_records(target, here) {
            return Position::Same;
        }
        if !is_declare && self.overtakes(record, block, home, target) {
            return Position::Nowhere("moving it would overtake a later record of the variable");
        }
        let reason = match self.mode {
            DebugPlacement::Keep => "its operand does not dominate it",
            DebugPlacement::Operand => "records follow their operands",
        };
        Position::Before(target, reason)
    }

    fn range(&self, block: BlockId) -> Range<usize> {
        self.body.blocks[block].insts.range()
    }

    fn dominates(&self, home: BlockId, block: BlockId) -> bool {
        home == BlockId::ENTRY
            || self.cfg.is_reachable(home) && self.cfg.dominators().dominates(home, block)
    }

    /// The first place where the result of `definition`, in the block `home`, can be named.
    fn after(&self, definition: InstId, home: BlockId) -> Option<InstId> {
        if !self.body.insts[definition].op.is_terminator() {
            let all = || self.body.blocks.ids().map(|block| start_of(self.body, block)).collect();
            return Some(
                InstId::new(definition.index() + 1).max(self.starts.get_or_init(all)[home]),
            );
        }
        let normal = self.cfg.successors(home).first().copied();
        let dominated =
            normal.filter(|&next| next != home && self.cfg.dominators().dominates(home, next));
        let block = dominated.or_else(|| self.first_dominated()[home])?;
        Some(self.body.terminator(block))
    }

    fn first_dominated(&self) -> &Arena<BlockId, Option<BlockId>> {
        self.first_dominated.get_or_init(|| {
            let mut first: Arena<_, Option<BlockId>> = Arena::filled(None, self.body.blocks.len());
            for &block in self.cfg.reverse_postorder().iter().rev() {
                if let Some(idom) = self.cfg.dominators().idom(block) {
                    first[idom] =
                        [first[idom], first[block], Some(block)].into_iter().flatten().min();
                }
            }
            first
        })
    }

    /// Whether nothing but records stands from `target` to the record `here`.
    fn passes_only_records(&self, target: InstId, here: InstId) -> bool {
        let records_before = |inst| self.noted.partition_point(|&record| record < inst);
        target < here
            && records_before(here) - records_before(target) == here.index() - target.index()
    }

    /// Whether moving `record` from `block` to `target` would undo a later assignment.
    fn overtakes(&self, record: InstId, block: BlockId, home: BlockId, target: InstId) -> bool {
        let inst = &self.body.insts[record];
        let Some((_, content)) = record_of(self.body, inst) else { return false };
        let variable = variable_of(self.module, inst, content);
        let is_assigned_in = |range: Range<usize>| {
            let all = self.assignments();
            let next = all.get(all.partition_point(|&other| other < (variable, range.start)));
            next.is_some_and(|&next| next < (variable, range.end))
        };
        let (later, own) = (record.index() + 1, self.range(block));
        if own.contains(&target.index()) {
            return is_assigned_in(later..target.index());
        }
        let arrival = self.range(self.body.block_of(target)).start..target.index();
        // A move to an earlier block leaves every later record behind it.
        self.ranks()[home] >= self.ranks()[block]
            && (is_assigned_in(later..own.end) || is_assigned_in(arrival))
    }

    fn ranks(&self) -> &Arena<BlockId, u32> {
        self.ranks.get_or_init(|| {
            let mut ranks = Arena::filled(0, self.body.blocks.len());
            (0..).zip(self.cfg.reverse_postorder()).for_each(|(rank, &block)| ranks[block] = rank);
            ranks
        })
    }

    fn assignments(&self) -> &[(Variable, usize)] {
        self.assignments.get_or_init(|| {
            let assignment = |&id: &InstId| {
                let inst = &self.body.insts[id];
                let (_, record) = record_of(self.body, inst)?;
                let assigns = !matches!(record.kind, RecordKind::Declare | RecordKind::Label);
                assigns.then(|| (variable_of(self.module, inst, record), id.index()))
            };
            let mut all = Vec::from_iter(self.noted.iter().filter_map(assignment));
            all.arrange();
            all
        })
    }
}

/// The first place in `block` that is behind its phis and its `landingpad`.
fn start_of(body: &Body<'_>, block: BlockId) -> InstId {
    let mut start = body.blocks[block].insts.range().start;
    for (id, inst) in body.block_insts(block) {
        match inst.op {
            Op::Phi | Op::LandingPad => start = id.index() + 1,
            Op::Record(_) => {}
            _ => break,
        }
    }
    InstId::new(start)
}
