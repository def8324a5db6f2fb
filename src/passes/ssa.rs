//! The SSA updater: given where variables are written and read, finds the value that each read
//! sees, with phis just where a variable is live (Cytron et al., pruned).

use super::Context;
use super::edit::Editor;
use crate::analysis::{Cfg, Dominators};
use crate::ir::{Arena, BlockId, ConstKind, Inst, InstId, Op, TypeId, Value};
use crate::stable_sort::Arrange;

/// The steps that one update may take. The worst case is blocks times variables.
const BUDGET: usize = 1 << 26;
/// What an operand of a phi costs in steps; this bounds memory too.
const OPERAND_COST: usize = 16;

pub struct Variable {
    pub ty: TypeId,
    /// Its phis are named after this.
    pub origin: InstId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Write(Value),
    /// Sees `undef` where nothing was written.
    Read,
    /// A read for a debug record, which must not cause a phi. It sees no value where one is missing.
    Peek,
}

/// The accesses of one block take effect in the order in which they are listed.
#[derive(Clone, Copy)]
pub struct Access {
    pub variable: usize,
    pub block: BlockId,
    pub action: Action,
}

pub struct Phi {
    pub variable: usize,
    pub block: BlockId,
    pub inst: InstId,
}

pub struct Solution {
    /// What each access sees: `None` for a write, and for a peek that finds no value.
    pub values: Vec<Option<Value>>,
    pub phis: Vec<Phi>,
}

/// Adds the phis to `editor`, whose graph is `cfg`. Gives up if that would take too long.
pub fn solve(
    context: &mut Context<'_, '_>,
    editor: &mut Editor<'_>,
    cfg: &Cfg,
    variables: &[Variable],
    accesses: &[Access],
) -> Option<Solution> {
    let tree = cfg.dominators();
    let mut by_block: Arena<BlockId, Vec<usize>> = Arena::filled(Vec::new(), cfg.block_count());
    let mut by_variable = vec![Vec::new(); variables.len()];
    for (index, access) in
        accesses.iter().enumerate().filter(|(_, access)| cfg.is_reachable(access.block))
    {
        by_block[access.block].push(index);
        by_variable[access.variable].push(*access);
    }
    let mut placer = Placer::new(cfg, tree)?;
    let can_peek =
        by_variable.iter().enumerate().map(|(variable, accesses)| placer.place(variable, accesses));
    let can_peek: Vec<bool> = can_peek.collect::<Option<_>>()?;

    let mut renamer = Renamer {
        cfg,
        current: vec![None; variables.len()],
        undefined: variables.iter().map(|it| context.constant(it.ty, ConstKind::Undef)).collect(),
        undo: Vec::new(),
        joins: Arena::filled(Vec::new(), cfg.block_count()),
    };
    let phis = renamer.create_phis(editor, variables, placer.joins);
    let mut values = vec![None; accesses.len()];
    // An entry is a block to visit, with the length of `undo` that its dominator leaves.
    let mut stack = vec![(BlockId::ENTRY, 0)];
    while let Some((block, depth)) = stack.pop() {
        renamer.enter(block, depth);
        for &index in &by_block[block] {
            let Access { variable, action, .. } = accesses[index];
            match action {
                Action::Write(value) => renamer.set(variable, Some(value)),
                Action::Read => values[index] = Some(renamer.read(variable)),
                Action::Peek => {
                    values[index] = renamer.current[variable].filter(|_| can_peek[variable])
                }
            }
        }
        renamer.feed_successors(editor, block);
        stack.extend(tree.children(block).iter().map(|&child| (child, renamer.undo.len())));
    }
    for (value, access) in values.iter_mut().zip(accesses) {
        if access.action == Action::Read {
            value.get_or_insert(renamer.undefined[access.variable]);
        }
    }
    Some(Solution { values, phis })
}

/// For each block, the last variable (plus one) of which something is true there.
#[derive(Clone, Copy, Default)]
struct Marks {
    written: usize,
    live: usize,
    joined: usize,
}

/// Finds the blocks where different values of a variable meet.
struct Placer<'p> {
    cfg: &'p Cfg,
    frontiers: Arena<BlockId, Vec<BlockId>>,
    marks: Arena<BlockId, Marks>,
    /// The variables whose values meet in each block, and whether they are live there.
    joins: Arena<BlockId, Vec<(usize, bool)>>,
    budget: usize,
    /// Work for records alone is counted apart, so that they cannot use up the code's budget.
    peek_budget: usize,
}

impl<'p> Placer<'p> {
    fn new(cfg: &'p Cfg, tree: &Dominators) -> Option<Self> {
        let count = cfg.block_count();
        let mut budget = BUDGET;
        let mut frontiers: Arena<BlockId, Vec<BlockId>> = Arena::filled(Vec::new(), count);
        for &join in cfg.reverse_postorder() {
            for &from in cfg.predecessors(join).iter().filter(|&&from| cfg.is_reachable(from)) {
                let mut runner = Some(from);
                while let Some(block) = runner
                    && runner != tree.idom(join)
                    && frontiers[block].last() != Some(&join)
                {
                    budget = budget.checked_sub(OPERAND_COST)?;
                    frontiers[block].push(join);
                    runner = tree.idom(block);
                }
            }
        }
        let (marks, joins) =
            (Arena::filled(Marks::default(), count), Arena::filled(Vec::new(), count));
        Some(Self { cfg, frontiers, marks, joins, budget, peek_budget: BUDGET / OPERAND_COST })
    }

    /// Returns whether all joins were found, which peeks need; `None` if the budget ran out.
    fn place(&mut self, variable: usize, accesses: &[Access]) -> Option<bool> {
        let mark = variable + 1;
        let (mut written, mut live) = (Vec::new(), Vec::new());
        for access in accesses {
            let marks = &mut self.marks[access.block];
            match access.action {
                Action::Write(_) if marks.written != mark => {
                    marks.written = mark;
                    written.push(access.block);
                }
                Action::Read if marks.written != mark && marks.live != mark => {
                    marks.live = mark;
                    live.push(access.block);
                }
                _ => {}
            }
        }
        let needs_phis = !live.is_empty();
        let has_peeks = accesses.iter().any(|access| access.action == Action::Peek);
        while let Some(block) = live.pop() {
            self.budget = self.budget.checked_sub(self.cfg.predecessors(block).len())?;
            for &from in self.cfg.predecessors(block) {
                let marks = &mut self.marks[from];
                if marks.written != mark && std::mem::replace(&mut marks.live, mark) != mark {
                    live.push(from);
                }
            }
        }
        while let Some(block) = written.pop().filter(|_| needs_phis || has_peeks) {
            let cost = self.frontiers[block].len();
            if needs_phis {
                self.budget = self.budget.checked_sub(cost)?;
            } else if let Some(left) = self.peek_budget.checked_sub(cost) {
                self.peek_budget = left;
            } else {
                return Some(false);
            }
            for &join in &self.frontiers[block] {
                let marks = &mut self.marks[join];
                if std::mem::replace(&mut marks.joined, mark) == mark {
                    continue;
                }
                written.extend((marks.written != mark).then_some(join));
                let is_live = marks.live == mark;
                if is_live {
                    self.budget = self
                        .budget
                        .checked_sub(OPERAND_COST * self.cfg.predecessors(join).len())?;
                }
                if is_live || has_peeks {
                    self.joins[join].push((variable, is_live));
                }
            }
        }
        Some(true)
    }
}

/// Holds each variable's value during a walk of the dominator tree.
struct Renamer<'r> {
    cfg: &'r Cfg,
    current: Vec<Option<Value>>,
    undefined: Vec<Value>,
    undo: Vec<(usize, Option<Value>)>,
    /// The variables whose values meet in each block; those that have a phi come first.
    joins: Arena<BlockId, Vec<(usize, Option<InstId>)>>,
}

impl Renamer<'_> {
    fn create_phis(
        &mut self,
        editor: &mut Editor<'_>,
        variables: &[Variable],
        joins: Arena<BlockId, Vec<(usize, bool)>>,
    ) -> Vec<Phi> {
        let mut phis = Vec::new();
        for (block, joins) in joins.iter() {
            let first = phis.len();
            for &(variable, _) in joins.iter().filter(|join| join.1) {
                let Variable { ty, origin } = variables[variable];
                let edges = self.cfg.predecessors(block).iter();
                let operands: Vec<_> = edges
                    .flat_map(|&from| [self.undefined[variable], Value::Block(from)])
                    .collect();
                let inst = editor.create(origin, Op::Phi, ty, &operands);
                let name = editor.derive_name(editor.body.insts[origin].name, "");
                editor.body.insts[inst] = Inst { name, location: None, ..editor.body.insts[inst] };
                self.joins[block].push((variable, Some(inst)));
                phis.push(Phi { variable, block, inst });
            }
            phis[first..].iter().rev().for_each(|phi| editor.prepend(block, phi.inst));
            self.joins[block]
                .extend(joins.iter().filter(|join| !join.1).map(|join| (join.0, None)));
        }
        phis
    }

    fn enter(&mut self, block: BlockId, depth: usize) {
        for (variable, value) in self.undo.drain(depth..).rev() {
            self.current[variable] = value;
        }
        for index in 0..self.joins[block].len() {
            let (variable, phi) = self.joins[block][index];
            self.set(variable, phi.map(Value::Inst));
        }
    }

    fn set(&mut self, variable: usize, value: Option<Value>) {
        self.undo.push((variable, std::mem::replace(&mut self.current[variable], value)));
    }

    fn read(&self, variable: usize) -> Value {
        self.current[variable].unwrap_or(self.undefined[variable])
    }

    fn feed_successors(&self, editor: &mut Editor<'_>, block: BlockId) {
        let mut successors = self.cfg.successors(block).to_vec();
        successors.arrange();
        successors.dedup();
        for successor in successors {
            // Predecessors are sorted, and a phi's operands follow them.
            let edges = self.cfg.predecessors(successor);
            let ours = edges.partition_point(|&from| from < block)
                ..edges.partition_point(|&from| from <= block);
            for (variable, phi) in
                self.joins[successor].iter().map_while(|join| Some((join.0, join.1?)))
            {
                ours.clone()
                    .for_each(|edge| editor.operands_mut(phi)[2 * edge] = self.read(variable));
            }
        }
    }
}
