//! Writes the operations of a body anew, region by region.
//!
//! Each unit is written after those that dominate it, so one table can say what stands for each
//! value of the input: itself, a block's argument, or the result through which it has left a region.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::Raiser;
use super::constants::Constants;
use super::folds::Roundings;
use super::plan::{Plan, Unit, UnitId};
use crate::analysis::counted::Function;
use crate::diag::{Findings, Lost, Site};
use crate::ir::{self, Arena, AttachmentKind, Entity, GlobalId, InstId, Run};
use crate::mlir::dialect::{Key, Opcode, Row, raised};
use crate::mlir::op::{
    Argument, BlockId, Location, Op, OpId, Ops, Successor, Tables, TypeId, ValueId,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::MdKind;

pub type Values = SmallVec<[ValueId; 4]>;

/// What is known of a value of the input.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// `None` while it stands for itself.
    pub replacement: Option<ValueId>,
    pub definition: Option<OpId>,
    pub uses: u32,
    /// The highest position of a unit that uses it.
    pub last_use: u32,
    /// Whether only a loop's test and step needed it.
    pub is_dead: bool,
}

/// An edge, with what it passes.
#[derive(Clone)]
pub struct Edge {
    pub to: UnitId,
    pub passed: Values,
}

/// How a unit ends.
pub enum Ending {
    Jump(Edge),
    /// This block's own terminator, which is yet to be written.
    Terminator(ir::BlockId),
}

pub struct Builder<'b, 'a> {
    pub raiser: &'b Raiser<'b>,
    pub id: GlobalId,
    pub function: &'b Function<'b>,
    pub plan: &'b Plan<'b>,
    pub ops: &'b mut Ops<'a>,
    pub tables: &'b Tables<'a>,
    pub findings: &'b mut Findings,
    pub facts: Arena<ValueId, Facts>,
    pub constants: Constants,
    /// Found at the first `fptrunc`.
    pub roundings: OnceCell<Roundings>,
    /// The operations of the blocks that are being written, the innermost last.
    pub written: Vec<OpId>,
    /// Values of the open regions that a later unit uses.
    pub live: Vec<ValueId>,
    /// For new operations.
    pub location: Location,
    /// A `br` that has vanished, and whose location the next `scf.yield` may still take.
    pub last_jump: Option<ir::BlockId>,
}

pub fn rewrite<'a>(
    raiser: &Raiser<'_>,
    id: GlobalId,
    function: &Function<'_>,
    plan: &Plan<'_>,
    (ops, root): (&mut Ops<'a>, OpId),
    tables: &Tables<'a>,
    findings: &mut Findings,
) {
    let layout = Vec::from_iter(ops.regions_of(&ops.ops[root]).flatten().copied());
    let Some(&entry) = layout.first() else { return };
    let mut builder = Builder {
        raiser,
        id,
        function,
        plan,
        facts: Arena::filled(Facts::default(), ops.values.len()),
        constants: Constants::of(ops, root, entry),
        roundings: OnceCell::new(),
        ops,
        tables,
        findings,
        written: Vec::new(),
        live: Vec::new(),
        location: Location::None,
        last_jump: None,
    };
    layout.iter().for_each(|&block| builder.study(block));
    let mut blocks = builder.graph(&plan.top, None);
    // The blocks that only an address leads to, and those on the edges of invokes.
    for &block in &layout {
        if builder.source(block).is_none_or(|block| !function.cfg.is_reachable(block)) {
            builder.copy_block(block);
            blocks.push(block);
        }
    }
    let Builder { constants, .. } = builder;
    let first = [&constants.made[..], ops.ops_of(entry)].concat();
    ops.fill_block(entry, first);
    blocks.arrange();
    let kept = layout.into_iter().filter(|block| blocks.binary_search(block).is_ok());
    ops.ops[root].regions = ops.one_region(kept);
}

pub fn block_of(block: ir::BlockId) -> BlockId {
    BlockId::new(block.index())
}

impl Builder<'_, '_> {
    pub fn source(&self, block: BlockId) -> Option<ir::BlockId> {
        (block.index() < self.function.body.blocks.len()).then(|| ir::BlockId::new(block.index()))
    }

    pub fn value_of(&self, inst: InstId) -> ValueId {
        ValueId::new(self.function.body.args.len() + inst.index())
    }

    pub fn inst_of(&self, value: ValueId) -> Option<InstId> {
        let body = self.function.body;
        value
            .index()
            .checked_sub(body.args.len())
            .filter(|&at| at < body.insts.len())
            .map(InstId::new)
    }

    pub fn position(&self, unit: Unit) -> u32 {
        self.plan.nodes[self.plan.id(unit)].position
    }

    fn study(&mut self, block: BlockId) {
        let source = self.source(block).filter(|&block| self.function.cfg.is_reachable(block));
        let position = source.map_or(u32::MAX, |block| self.position(Unit::Block(block)));
        let exit = source.and_then(|block| self.plan.exit_of(block));
        let exit = exit.map(|(nest, exit)| (block_of(exit), self.position(Unit::Loop(nest))));
        let ops = &*self.ops;
        for &id in ops.ops_of(block) {
            let op = &ops.ops[id];
            ops.list(op.results).iter().for_each(|&value| self.facts[value].definition = Some(id));
            let passed = ops.successors_of(op).iter().map(|to| {
                (
                    to.operands,
                    exit.filter(|exit| exit.0 == to.block).map_or(position, |exit| exit.1),
                )
            });
            for (values, position) in passed.chain([(op.operands, position)]) {
                for &value in ops.list(values) {
                    let facts = &mut self.facts[value];
                    (facts.uses, facts.last_use) = (facts.uses + 1, facts.last_use.max(position));
                }
            }
        }
    }

    pub fn current(&self, value: ValueId) -> ValueId {
        self.facts[value].replacement.unwrap_or(value)
    }

    pub fn all_current(&self, values: Run) -> Values {
        self.ops.list(values).iter().map(|&value| self.current(value)).collect()
    }

    pub fn type_of(&self, value: ValueId) -> TypeId {
        self.ops.values[value].ty
    }

    pub fn arguments(&self, block: ir::BlockId) -> Values {
        self.ops.arguments_of(block_of(block)).iter().map(|argument| argument.value).collect()
    }

    pub fn terminator(&self, block: ir::BlockId) -> Op {
        let ops = self.ops.blocks[block_of(block)].ops;
        self.ops.ops[self.ops.order[ops.range().end - 1]]
    }

    pub fn edge(&self, from: ir::BlockId, to: Successor) -> Edge {
        let unit = self.plan.target(from, ir::BlockId::new(to.block.index()));
        Edge { to: unit, passed: self.all_current(to.operands) }
    }

    /// Lets what an edge passes stand for the arguments of its block.
    pub fn enter(&mut self, edge: &Edge) {
        for (argument, &value) in
            self.arguments(self.plan.first_block(edge.to)).iter().zip(&edge.passed)
        {
            self.facts[*argument].replacement = Some(value);
        }
    }

    /// Writes all of a unit but its branch.
    pub fn unit(&mut self, id: UnitId) -> Ending {
        self.lose_jump();
        let block = match self.plan.unit(id) {
            Unit::Loop(nest) => return Ending::Jump(self.counted_loop(nest)),
            Unit::Block(block) => block,
        };
        let position = self.plan.nodes[id].position;
        let mut defined = self.arguments(block);
        let all = self.ops.blocks[block_of(block)].ops.range();
        for at in all.start..all.end - 1 {
            let op = self.ops.ops[self.ops.order[at]];
            if !self.is_dead(&op) {
                defined.extend_from_slice(self.ops.list(op.results));
                match self.division_for(&op, block) {
                    Some(division) => self.write_by_division(op, division),
                    None => self.rewrite(op),
                }
                if op.row.code == Opcode::Call && self.plan.scope(block).is_some() {
                    self.keep_slots_out();
                }
            }
        }
        self.live.extend(defined.into_iter().filter(|&it| self.facts[it].last_use > position));

        let terminator = self.terminator(block);
        self.location = terminator.location;
        let Some((_, exit)) = self.plan.exit_of(block) else { return Ending::Terminator(block) };
        let successors = self.ops.successors_of(&terminator);
        Ending::Jump(
            self.edge(block, successors[usize::from(successors[0].block == block_of(exit))]),
        )
    }

    pub fn is_dead(&self, op: &Op) -> bool {
        self.ops.list(op.results).first().is_some_and(|&result| self.facts[result].is_dead)
    }

    /// Writes an operation of the input, on what now stands for its operands.
    pub fn rewrite(&mut self, op: Op) {
        let operands = self.all_current(op.operands);
        self.raise(op, &operands);
    }

    /// Writes an operation of the input once more, with results of its own.
    pub fn duplicate(&mut self, op: Op, operands: &[ValueId]) -> Values {
        let results = self.fresh_like(&Values::from_slice(self.ops.list(op.results)));
        let op = Op { results: self.ops.new_list(results.iter().copied()), ..op };
        self.raise(op, operands);
        results
    }

    pub fn fresh_like(&mut self, values: &[ValueId]) -> Values {
        values.iter().map(|&value| self.ops.fresh_value(self.ops.values[value].ty)).collect()
    }

    /// Writes a new operation, with the properties that have been set.
    pub fn add(
        &mut self,
        row: &'static Row,
        operands: &[ValueId],
        results: &[ValueId],
        regions: Run,
    ) {
        let operands = self.ops.new_list(operands.iter().copied());
        let results = self.ops.new_list(results.iter().copied());
        let op = Op { operands, results, regions, location: self.location, ..Op::new(row) };
        self.written.push(self.ops.push(op));
    }

    pub fn compute(&mut self, row: &'static Row, operands: &[ValueId], ty: TypeId) -> ValueId {
        let result = self.ops.fresh_value(ty);
        self.add(row, operands, &[result], Run::default());
        result
    }

    pub fn give_back(&mut self, values: &[ValueId]) {
        self.last_jump = None;
        self.add(&raised::YIELD, values, &[], Run::default());
    }

    /// Makes a block of what has been written since `mark`.
    pub fn close_block(&mut self, mark: usize, arguments: &[ValueId]) -> BlockId {
        let block = self.new_block(arguments);
        self.ops.fill_block(block, self.written.drain(mark..));
        block
    }

    pub fn new_block(&mut self, arguments: &[ValueId]) -> BlockId {
        let name = self.ops.fresh_name();
        let block = self.ops.new_block(name);
        let arguments = arguments.iter().map(|&value| Argument { value, location: Location::None });
        self.ops.blocks[block].arguments = Run::append(&mut self.ops.arguments, arguments);
        block
    }

    /// Takes the live values since `mark` that are used behind `position`, and drops the others.
    pub fn escaping(&mut self, mark: usize, position: u32) -> Values {
        self.live.drain(mark..).filter(|&value| self.facts[value].last_use > position).collect()
    }

    /// Lets `results` stand for values that have left a region.
    pub fn escape(&mut self, values: &[ValueId], results: &[ValueId]) {
        for (&value, &result) in values.iter().zip(results) {
            self.facts[value].replacement = Some(result);
            self.live.push(value);
        }
    }

    /// Accounts for the terminator of `block`, which a region replaces.
    pub fn absorb(&mut self, block: ir::BlockId) {
        let op = self.terminator(block);
        let is_latch =
            self.plan.scope(block).is_some_and(|nest| self.annotated_branch(nest) == Some(block));
        if self.ops.property(&op, Key::BranchWeights).is_some() {
            self.lose(block, MdKind::Prof);
        }
        if !is_latch && self.ops.property(&op, Key::LoopAnnotation).is_some() {
            self.lose(block, MdKind::Loop);
        }
        self.last_jump = (op.row.code == Opcode::Br).then_some(block);
    }

    pub fn lose(&mut self, block: ir::BlockId, kind: MdKind) {
        let site = Site::Inst(self.id, self.function.body.terminator(block));
        let lost = Lost::Attachment(AttachmentKind::Known(kind));
        self.findings.ledger.lose_at(self.function.module, lost, site);
    }

    /// A jump to the next line has no code, so its location is a mere hint.
    pub fn lose_jump(&mut self) {
        let body = self.function.body;
        let jump = self.last_jump.take().map(|block| &body.insts[body.terminator(block)]);
        if let Some(jump) = jump.filter(|jump| jump.location.is_some()) {
            self.findings.ledger.lose("!dbg", "br", jump.offset);
        }
    }
}
