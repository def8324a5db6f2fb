//! Writes a counted loop as `scf.for`.
//!
//! The header's other phis become `iter_args`. So does each value that is used behind the loop,
//! starting as poison: a loop that tests last has at least one trip. A header that holds the test is
//! written once more behind the loop, where it stands for the run that found the test false.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Builder, Edge, Values, block_of};
use super::plan::{Nest, Unit};
use crate::analysis::LoopId;
use crate::analysis::counted::{Counted, Step, is_pure};
use crate::analysis::guards::Reading;
use crate::ir::{self, InstId, Run, low_bits};
use crate::mlir::dialect::{Key, Opcode, llvm, raised};
use crate::mlir::op::{Attr, Op, TypeId, ValueId};

/// The operands of an `scf.for`, and where the counter starts, all of one type.
#[derive(Clone, Copy)]
struct Bounds {
    start: ValueId,
    from: ValueId,
    to: ValueId,
    step: ValueId,
    reading: Reading,
}

impl Builder<'_, '_> {
    /// The header's arguments stand for their first values. Returns the edge out of the loop.
    pub fn counted_loop(&mut self, id: LoopId) -> Edge {
        let Some(nest) = &self.plan.nests[id] else { unreachable!("only a raised loop is a unit") };
        let counted = &nest.counted;
        let (shape, counter) = (counted.shape, self.value_of(counted.counter.phi));
        let exiting = self.terminator(shape.exiting);
        self.absorb(shape.exiting);
        self.location = exiting.location;
        self.release(self.value_of(counted.test.compare));
        let bounds = self.bounds(id, counted);

        let behind =
            if shape.tests_first() { self.needed_behind(id, shape.header) } else { Vec::new() };
        let is_needed = behind.iter().any(|op| self.ops.list(op.operands).contains(&counter))
            || shape.tests_first() && self.facts[counter].last_use >= self.position(Unit::Loop(id));
        let ends_at_limit =
            self.is_counter(counted, &bounds) && self.constants.number(bounds.step) == Some(1);
        let is_carried = counted.counter.is_pointer || is_needed && !ends_at_limit;
        // A latch that has a choice passes the next count through a region.
        let has_no_choice =
            !shape.tests_first() || self.terminator(shape.latch).row.code == Opcode::Br;
        if !is_carried && has_no_choice {
            self.release(self.value_of(counted.counter.next));
        }
        let mut phis = self.arguments(shape.header);
        phis.retain(|&mut phi| phi != counter || is_carried);

        let mut escaping = Values::new();
        let results = self.write_for(id, nest, bounds, &phis, &mut escaping);

        if shape.tests_first() {
            self.escape(&phis, &results);
            if is_needed && !is_carried {
                let end = self.further(bounds.from, bounds.to, bounds.reading, false);
                self.escape(&[counter], &[end]);
            }
            for op in behind {
                let copies = self.duplicate(op, &self.all_current(op.operands));
                self.escape(&Values::from_slice(self.ops.list(op.results)), &copies);
            }
        } else {
            self.escape(&escaping, &results);
        }
        let successors = self.ops.successors_of(&exiting);
        self.edge(
            shape.exiting,
            successors[usize::from(successors[1].block == block_of(shape.exit))],
        )
    }

    /// Returns the results for `phis`; or, if the loop tests last, for the values that it puts in
    /// `escaping`.
    fn write_for(
        &mut self,
        id: LoopId,
        nest: &Nest,
        bounds: Bounds,
        phis: &[ValueId],
        escaping: &mut Values,
    ) -> Values {
        let (counted, location) = (&nest.counted, self.location);
        let (mark, live, counter) =
            (self.written.len(), self.live.len(), self.value_of(counted.counter.phi));
        let mut operands = Values::from_slice(&[bounds.from, bounds.to, bounds.step]);
        operands.extend(phis.iter().map(|&phi| self.current(phi)));
        let all_phis = self.arguments(counted.shape.header);
        all_phis.iter().for_each(|&phi| self.facts[phi].replacement = None);
        let mut arguments = Values::from_slice(phis);
        arguments.insert(0, self.induction_variable(counted, &bounds, phis.contains(&counter)));

        let mut yields = self.trip(nest);
        let mut own = all_phis.iter();
        yields.retain(|_| own.next().is_some_and(|phi| *phi != counter || phis.contains(phi)));
        *escaping = self.escaping(live, self.position(Unit::Loop(id)) - 1);
        let mut places = Vec::from_iter(0..phis.len());
        if !counted.shape.tests_first() {
            let mut known: FxHashMap<_, _> = yields.iter().copied().zip(places.drain(..)).collect();
            for value in escaping.iter().map(|&value| self.current(value)).collect::<Values>() {
                places.push(*known.entry(value).or_insert_with(|| {
                    operands.push(self.poison_like(value));
                    arguments.extend(self.fresh_like(&[value]));
                    yields.push(value);
                    yields.len() - 1
                }));
            }
        }
        self.give_back(&yields);
        let (block, results) = (self.close_block(mark, &arguments), self.fresh_like(&yields));
        let region = self.ops.one_region([block]);

        if bounds.reading == Reading::Unsigned {
            self.ops.set(Key::UnsignedCmp, Attr::Unit);
        }
        let latch = self.annotated_branch(id).map(|latch| self.terminator(latch));
        if let Some(hints) = latch.and_then(|latch| self.ops.property(&latch, Key::LoopAnnotation))
        {
            self.ops.annotate(Key::LoopAnnotation.name(), hints);
        }
        self.location = location;
        self.add(&raised::FOR, &operands, &results, region);
        places.into_iter().map(|at| results[at]).collect()
    }

    /// The block whose branch holds the loop's hints, unless that is the test of a loop within.
    pub fn annotated_branch(&self, id: LoopId) -> Option<ir::BlockId> {
        let latch = self.plan.nests[id].as_ref()?.counted.shape.latch;
        (self.function.loops.innermost(latch) == Some(id)).then_some(latch)
    }

    /// Writes the body, and returns what it passes to the next trip.
    fn trip(&mut self, nest: &Nest) -> Values {
        let mut edge = None;
        for segment in &nest.segments {
            edge.iter().for_each(|edge| self.enter(edge));
            let ending = self.unit(segment.start);
            edge = Some(match segment.is_structured {
                true => self.structured(segment, ending),
                false => self.unstructured(segment, ending),
            });
        }
        edge.map(|edge| edge.passed).unwrap_or_default()
    }

    /// Whether the loop's own variable is the counter.
    fn is_counter(&self, counted: &Counted, bounds: &Bounds) -> bool {
        !counted.trips.by_distance
            && self.type_of(bounds.from) == self.type_of(self.value_of(counted.counter.phi))
    }

    /// The variable of the `scf.for`. Unless that is the counter, also says how it gives the counter.
    fn induction_variable(
        &mut self,
        counted: &Counted,
        bounds: &Bounds,
        is_carried: bool,
    ) -> ValueId {
        let counter = self.value_of(counted.counter.phi);
        if self.is_counter(counted, bounds) && !is_carried {
            return counter;
        }
        let variable = self.ops.fresh_value(self.type_of(bounds.from));
        if !counted.counter.is_pointer && self.facts[counter].uses > 0 {
            let mut value = variable;
            if counted.trips.by_distance {
                value = self.sum(bounds.start, counted.counter.descends, value);
            }
            if self.type_of(value) != self.type_of(counter) {
                value = self.compute(&raised::TRUNCI, &[value], self.type_of(counter));
            }
            self.facts[counter].replacement = Some(value);
        }
        variable
    }

    fn bounds(&mut self, id: LoopId, counted: &Counted) -> Bounds {
        let Counted { counter, test, trips, .. } = *counted;
        let start = self.current(self.value_of(counter.phi));
        let mut bound = self.invariant(id, self.operand(test.compare, test.bound_at));
        if trips.needs_freeze && self.constants.number(bound).is_none() {
            bound = self.compute(&llvm::FREEZE, &[bound], self.type_of(bound));
        }
        let types = [self.type_of(start), self.type_of(bound), TypeId::I32];
        let ty = types
            .into_iter()
            .find(|&ty| self.bits_of(ty) == Some(trips.bits))
            .unwrap_or(TypeId::I64);
        let [start, bound] = [start, bound].map(|value| self.extend(value, ty, trips.extension));
        let step = match counter.step {
            Step::Constant(step) => self.integer(ty, step.into()),
            Step::Operand(at) => {
                let step = self.invariant(id, self.operand(counter.next, at));
                self.extend(step, ty, trips.extension)
            }
        };
        let mut limit = self.advance(bound, trips.beyond, counter.descends);
        if let Some(least) = trips.at_least {
            let least = self.advance(start, least, counter.descends);
            limit = self.further(limit, least, trips.reading, counter.descends);
        }
        if !trips.by_distance {
            return Bounds { start, from: start, to: limit, step, reading: trips.reading };
        }
        let (high, low) = if counter.descends { (start, limit) } else { (limit, start) };
        let (from, to) = (self.integer(ty, 0), self.sum(high, true, low));
        Bounds { start, from, to, step, reading: Reading::Unsigned }
    }

    fn advance(&mut self, value: ValueId, by: u64, descends: bool) -> ValueId {
        if by == 0 {
            return value;
        }
        let by = self.integer(self.type_of(value), by.into());
        self.sum(value, descends, by)
    }

    fn further(&mut self, a: ValueId, b: ValueId, reading: Reading, descends: bool) -> ValueId {
        let row = match (reading, descends) {
            (Reading::Signed, false) => &raised::MAXSI,
            (Reading::Signed, true) => &raised::MINSI,
            (Reading::Unsigned, false) => &raised::MAXUI,
            (Reading::Unsigned, true) => &raised::MINUI,
        };
        self.compute(row, &[a, b], self.type_of(a))
    }

    /// An integer or an address as a `ty`, which is no narrower.
    fn extend(&mut self, value: ValueId, ty: TypeId, reading: Reading) -> ValueId {
        match (self.bits_of(self.type_of(value)), self.constants.number(value), reading) {
            _ if self.type_of(value) == ty => value,
            (None, ..) => self.compute(&llvm::PTRTOINT, &[value], ty),
            (_, Some(number), Reading::Signed) => self.integer(ty, number as u128),
            (Some(bits), Some(number), _) => self.integer(ty, low_bits(number as u64, bits).into()),
            (.., Reading::Signed) => self.compute(&raised::EXTSI, &[value], ty),
            (.., Reading::Unsigned) => self.compute(&raised::EXTUI, &[value], ty),
        }
    }

    fn definition(&self, value: ValueId) -> Option<Op> {
        Some(self.ops.ops[self.facts[value].definition?])
    }

    fn operand(&self, inst: InstId, at: usize) -> ValueId {
        let operands =
            self.definition(self.value_of(inst)).map_or(Run::default(), |op| op.operands);
        self.ops.list(operands)[at]
    }

    /// Computes before a loop what the analysis has found to be the same on each trip.
    fn invariant(&mut self, id: LoopId, value: ValueId) -> ValueId {
        let is_within = |inst| self.function.loops.contains(id, self.function.body.block_of(inst));
        let Some(op) =
            self.definition(value).filter(|_| self.inst_of(value).is_some_and(is_within))
        else {
            return self.current(value);
        };
        let operands = Values::from_slice(self.ops.list(op.operands));
        let operands = Values::from_iter(operands.into_iter().map(|it| self.invariant(id, it)));
        self.duplicate(op, &operands)[0]
    }

    /// Takes a use from `value`, and drops what is then computed for nothing.
    fn release(&mut self, value: ValueId) {
        let (module, body) = (self.function.module, self.function.body);
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            self.facts[value].uses -= 1;
            let is_pure =
                self.inst_of(value).is_some_and(|it| is_pure(module, body, &body.insts[it]));
            if let Some(op) =
                self.definition(value).filter(|_| is_pure && self.facts[value].uses == 0)
            {
                self.facts[value].is_dead = true;
                pending.extend(self.ops.list(op.operands));
            }
        }
    }

    /// The operations of a header that must run again for the code behind its loop, in order.
    fn needed_behind(&self, id: LoopId, header: ir::BlockId) -> Vec<Op> {
        let outside = self.position(Unit::Loop(id));
        let (mut needed, mut wanted) = (Vec::new(), FxHashSet::default());
        for op in self.ops.ops_of(block_of(header)).iter().rev().skip(1).map(|&op| self.ops.ops[op])
        {
            let is_wanted =
                |result| wanted.contains(result) || self.facts[*result].last_use >= outside;
            let is_used = !self.is_dead(&op) && self.ops.list(op.results).iter().all(is_wanted);
            if op.row.code == Opcode::Load || is_used {
                wanted.extend(self.ops.list(op.operands).iter().copied());
                needed.push(op);
            }
        }
        needed.reverse();
        needed
    }
}
