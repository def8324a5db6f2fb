//! Writes a segment without cycles as nested `scf.if`s, and copies no block.
//!
//! A block with one way in goes into the arm that leads to it. One with several follows the whole
//! `scf.if` of its dominator. Where control may be on its way to more than one such block, the
//! `scf.if` also says to which, and each is then written under that condition.

use super::body::{Builder, Edge, Ending, Values};
use super::plan::{Segment, UnitId};
use crate::ir::{self, Run};
use crate::mlir::dialect::{Opcode, raised};
use crate::mlir::op::{Location, OpId, TypeId, ValueId};
use crate::stable_sort::Arrange;
use crate::vocabulary::IntPredicate;

/// An edge that control may be on.
#[derive(Clone)]
struct Way {
    edge: Edge,
    /// Whether it is. Not kept for the only way, nor for that to the segment's end, which is last.
    is_taken: Option<ValueId>,
}

/// One side of an `scf.if`, before its results are known.
struct Arm {
    ops: Vec<OpId>,
    ways: Vec<Way>,
    location: Location,
}

impl Builder<'_, '_> {
    /// `ending` is that of the segment's start. Returns the edge to its end.
    pub fn structured(&mut self, segment: &Segment, ending: Ending) -> Edge {
        self.subtree(segment.start, ending, segment.end).swap_remove(0).edge
    }

    /// Writes what `unit` dominates in its segment, and returns the ways out of that.
    fn subtree(&mut self, mut unit: UnitId, mut ending: Ending, end: UnitId) -> Vec<Way> {
        let mut joins = Vec::new();
        loop {
            joins.extend(self.plan.nodes[unit].joins.iter().rev());
            let (choices, otherwise) = self.choices(ending);
            let next = if choices.is_empty() && self.is_arm(&otherwise, end) {
                otherwise
            } else {
                let mut ways = self.choose(&choices, &otherwise, end);
                loop {
                    let Some(join) = joins.pop() else { return ways };
                    let at = ways.iter().position(|way| way.edge.to == join).unwrap_or(0);
                    let Way { edge, is_taken } = ways.remove(at);
                    let Some(is_taken) = is_taken.filter(|_| !ways.is_empty()) else { break edge };
                    ways = self.conditional(is_taken, |it| it.follow(&edge, end), |_| ways, end);
                }
            };
            self.enter(&next);
            (unit, ending) = (next.to, self.unit(next.to));
        }
    }

    fn is_arm(&self, edge: &Edge, end: UnitId) -> bool {
        edge.to != end && self.plan.nodes[edge.to].entries == 1
    }

    fn follow(&mut self, edge: &Edge, end: UnitId) -> Vec<Way> {
        self.enter(edge);
        let ending = self.unit(edge.to);
        self.subtree(edge.to, ending, end)
    }

    /// An edge to each successor: all but one with its condition.
    fn choices(&mut self, ending: Ending) -> (Vec<(ValueId, Edge)>, Edge) {
        let block = match ending {
            Ending::Jump(edge) => return (Vec::new(), edge),
            Ending::Terminator(block) => block,
        };
        self.absorb(block);
        let op = self.terminator(block);
        let mut edges =
            Vec::from_iter(self.ops.successors_of(&op).iter().map(|&to| self.edge(block, to)));
        if op.row.code == Opcode::Switch {
            let otherwise = edges.remove(0);
            return (self.switch_choices(block, edges, otherwise.to), otherwise);
        }
        let otherwise = edges.swap_remove(edges.len() - 1);
        let taken = edges.pop().filter(|edge| edge.to != otherwise.to);
        (Vec::from_iter(taken.map(|edge| (self.all_current(op.operands)[0], edge))), otherwise)
    }

    fn switch_choices(
        &mut self,
        block: ir::BlockId,
        edges: Vec<Edge>,
        default: UnitId,
    ) -> Vec<(ValueId, Edge)> {
        let op = self.terminator(block);
        let value = self.all_current(op.operands)[0];
        let mut choices: Vec<(ValueId, Edge)> = Vec::new();
        for (case, edge) in self.cases(&op).into_iter().zip(edges).filter(|it| it.1.to != default) {
            let case = self.integer(self.type_of(value), case);
            let is_it = self.compare(IntPredicate::Eq, value, case);
            match choices.iter_mut().find(|choice| choice.1.to == edge.to) {
                Some(choice) => {
                    choice.0 = self.compute(&raised::ORI, &[choice.0, is_it], TypeId::I1)
                }
                None => choices.push((is_it, edge)),
            }
        }
        choices
    }

    fn choose(&mut self, choices: &[(ValueId, Edge)], otherwise: &Edge, end: UnitId) -> Vec<Way> {
        match choices {
            [(condition, edge), rest @ ..] => {
                let then = |it: &mut Self| it.choose(&[], edge, end);
                self.conditional(*condition, then, |it| it.choose(rest, otherwise, end), end)
            }
            [] if self.is_arm(otherwise, end) => self.follow(otherwise, end),
            [] => vec![Way { edge: otherwise.clone(), is_taken: None }],
        }
    }

    fn arm(&mut self, write: impl FnOnce(&mut Self) -> Vec<Way>) -> Arm {
        let (mark, outer) = (self.written.len(), self.location);
        let ways = write(self);
        self.last_jump = None;
        let location = std::mem::replace(&mut self.location, outer);
        Arm { ops: self.written.split_off(mark), ways, location }
    }

    fn conditional(
        &mut self,
        condition: ValueId,
        then: impl FnOnce(&mut Self) -> Vec<Way>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Way>,
        end: UnitId,
    ) -> Vec<Way> {
        self.lose_jump();
        let arms = [self.arm(then), self.arm(otherwise)];
        let mut edges = Vec::from_iter(arms.iter().flat_map(|arm| &arm.ways).map(|way| &way.edge));
        edges.arrange_by_key(|edge| edge.to);
        edges.dedup_by_key(|edge| edge.to);

        let mut results = Results { values: Values::new(), yields: [Values::new(), Values::new()] };
        let mut ways = Vec::new();
        for &&Edge { to, ref passed } in &edges {
            let sides =
                [&arms[0], &arms[1]].map(|arm| arm.ways.iter().find(|way| way.edge.to == to));
            let is_taken = (edges.len() > 1 && to != end).then(|| {
                // Within an arm that has one way, that way is certain.
                let is_certain = |at: usize| sides[at].is_some() && arms[at].ways.len() == 1;
                if is_certain(0) && sides[1].is_none() {
                    return condition;
                }
                let flags = [0, 1].map(|at| match sides[at].and_then(|way| way.is_taken) {
                    Some(flag) if !is_certain(at) => flag,
                    _ => self.integer(TypeId::I1, is_certain(at).into()),
                });
                self.merge(flags, &mut results)
            });
            let passed = (passed.iter().enumerate()).map(|(at, &like)| {
                let values = sides.map(|way| {
                    way.map_or_else(|| self.poison_like(like), |way| way.edge.passed[at])
                });
                self.merge(values, &mut results)
            });
            ways.push(Way { edge: Edge { to, passed: passed.collect() }, is_taken });
        }
        self.write_if(condition, arms, &results);
        ways
    }

    /// The value that is one of two, by the arm that has run.
    fn merge(&mut self, values: [ValueId; 2], results: &mut Results) -> ValueId {
        if values[0] == values[1] {
            return values[0];
        }
        let result = self.ops.fresh_value(self.type_of(values[0]));
        results.values.push(result);
        results.yields.iter_mut().zip(values).for_each(|(yields, value)| yields.push(value));
        result
    }

    fn write_if(&mut self, condition: ValueId, arms: [Arm; 2], results: &Results) {
        let is_needed = |arm: &Arm| !arm.ops.is_empty() || !results.values.is_empty();
        let needed = [is_needed(&arms[0]), is_needed(&arms[1])];
        if needed == [false; 2] {
            return;
        }
        let (location, mut regions) = (self.location, [Run::default(); 2]);
        for (at, arm) in arms.into_iter().enumerate().filter(|&(at, _)| at == 0 || needed[at]) {
            let mark = self.written.len();
            self.written.extend(arm.ops);
            self.location = arm.location;
            self.give_back(&results.yields[at]);
            let block = self.close_block(mark, &[]);
            regions[at] = Run::append(&mut self.ops.layout, [block]);
        }
        self.location = location;
        let regions = Run::append(&mut self.ops.regions, regions);
        self.add(&raised::IF, &[condition], &results.values, regions);
    }
}

/// What an `scf.if` gives, and what each arm yields for that.
struct Results {
    values: Values,
    yields: [Values; 2],
}
