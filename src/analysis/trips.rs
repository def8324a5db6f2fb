//! Proves that a loop's counter reaches its limit without wrapping.
//!
//! The proof speaks of a counter that rises; one that falls is seen in a mirror. It may lean on
//! `nsw` or `nuw` in two ways. A run that has just wrapped is undefined from its next test on. And
//! in a quiet loop, a run that is going to wrap is undefined from the start, as nothing shows before.

use super::counted::{Counter, Refusal, Step, Test};
use super::guards::{Guards, Range, Reading};
use crate::ir::layout::DataLayout;
use crate::ir::{Body, Module, Op, Value};
use crate::vocabulary::{CastOp, Flags, IntPredicate};

/// The loop runs once for each step from its start up to, but without, a limit.
#[derive(Clone, Copy, Debug)]
pub struct Trips {
    /// The width in which to count. A narrower start, bound or step is extended.
    pub bits: u32,
    pub extension: Reading,
    /// In which the start lies before the limit.
    pub reading: Reading,
    /// How far the limit lies past the bound.
    pub beyond: u64,
    /// The limit must first be moved to lie at least this far past the start.
    pub at_least: Option<u64>,
    /// Whether to count the distance from the start, as an unsigned number, instead of the counter.
    pub by_distance: bool,

    /// Whether the first trip might end the program before a bound that is poison is looked at.
    pub needs_freeze: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Before,
    BeforeOrAt,
    Differs,
}

pub(super) struct Question<'q> {
    pub module: &'q Module<'q>,
    pub body: &'q Body<'q>,
    pub guards: Guards<'q>,
    pub counter: Counter,
    pub test: Test,
    /// If it is not a constant.
    pub step: Option<Value>,
    pub tests_first: bool,
    pub is_quiet: bool,
}

const MAY_WRAP: Refusal = "its counter may wrap";

impl Question<'_> {
    pub fn answer(&self, layout: &mut DataLayout) -> Result<Trips, Refusal> {
        use IntPredicate::*;
        let predicate = self.test.predicate;
        let relation = match if self.counter.descends { predicate.swapped() } else { predicate } {
            Slt | Ult => Relation::Before,
            Sle | Ule => Relation::BeforeOrAt,
            Ne => Relation::Differs,
            Eq | Sgt | Ugt | Sge | Uge => return Err("its counter does not move toward its bound"),
        };
        if self.tests_first && self.test.sees_next {
            return Err("its counter steps before the first trip");
        }
        let step = match self.counter.step {
            Step::Constant(step) => Range::only(step.into()),
            Step::Operand(_) => {
                (self.step.and_then(|step| self.guards.range(step, Reading::Signed)))
                    .filter(|step| step.low > 0 && relation != Relation::Differs && !self.is_late())
                    .ok_or("its step is not known to be positive")?
            }
        };
        let is_either = self.body.insts[self.test.compare].flags.contains(Flags::SAMESIGN);
        let mut readings = [Reading::Signed, Reading::Unsigned].into_iter().filter(|&reading| {
            (is_either || Reading::of(predicate).is_none_or(|own| own == reading))
                && (reading == Reading::Unsigned || !self.counter.is_pointer)
        });
        let found = match self.test.cast {
            Some(cast) => {
                readings.find_map(|reading| self.through_cast(cast, relation, reading, step))
            }
            None => (readings.clone().find_map(|it| self.prove(relation, it, step, false)))
                .or_else(|| readings.find_map(|it| self.prove(relation, it, step, true)))
                .or_else(|| self.modular(relation, layout)),
        };
        found.ok_or(MAY_WRAP)
    }

    /// Whether a trip ends by testing the counter that it began with.
    fn is_late(&self) -> bool {
        !self.tests_first && !self.test.sees_next
    }

    fn has_flag(&self, reading: Reading) -> bool {
        self.counter.no_wrap.contains(if reading == Reading::Signed {
            Flags::NSW
        } else {
            Flags::NUW
        })
    }

    /// Counting the counter itself, in its own type, up to its bound.
    fn plain(&self, reading: Reading) -> Trips {
        Trips {
            bits: self.counter.bits,
            extension: reading,
            reading,
            beyond: 0,
            at_least: None,
            by_distance: self.counter.descends || self.counter.is_pointer,

            needs_freeze: false,
        }
    }

    /// With `widens`, for counting in 64 bits, where no limit is out of reach.
    fn prove(
        &self,
        relation: Relation,
        reading: Reading,
        step: Range,
        widens: bool,
    ) -> Option<Trips> {
        let Counter { start, descends, bits, .. } = self.counter;
        let (bound, has_flag) = (self.test.bound, self.has_flag(reading));
        if widens && (bits > 32 || !has_flag || self.counter.is_pointer) {
            return None;
        }
        let mirrored = |range: Range| if descends { range.negated() } else { range };
        let full = Range::full(bits, reading);
        let range = |value| mirrored(self.guards.range(value, reading).unwrap_or(full));
        let (first, last) = (range(start), range(bound));
        let end = if widens { i64::MAX.into() } else { mirrored(full).high };
        let beyond = i128::from(relation == Relation::BeforeOrAt)
            + if self.is_late() { step.low } else { 0 };

        let stops_at_wrap = has_flag && !self.is_late();
        let ignores_wrap = has_flag && self.is_quiet;
        let (a, b) = if descends { (bound, start) } else { (start, bound) };
        let starts_before = |or_at: bool| {
            first.high < last.low + beyond + i128::from(or_at)
                || self.guards.is_less(a, b, reading, or_at || beyond > 0)
        };
        let has_trips = starts_before(false);
        let mut trips = Trips { beyond: beyond.try_into().ok()?, ..self.plain(reading) };
        // MLIR takes a signed loop for empty if its span does not fit the type.
        trips.by_distance |=
            !widens && reading == Reading::Signed && last.low + beyond - first.high > full.high;
        let mut holds = last.high + beyond <= end || stops_at_wrap && ignores_wrap;
        if relation == Relation::Differs {
            let is_ordered = has_trips || self.tests_first && starts_before(true);
            holds &= ignores_wrap || is_ordered && self.lands_on_bound(first, last, step.low);
        } else {
            holds &= stops_at_wrap || last.high + beyond + step.high - 1 <= end;
            if !has_trips && !self.tests_first {
                holds &= first.high + step.high <= end
                    || stops_at_wrap && (self.is_quiet || first.high < end);
                (trips.at_least, trips.needs_freeze) = (Some(1), !self.is_quiet);
            } else if trips.by_distance && !starts_before(true) {
                trips.at_least = Some(0);
            }
        }
        // More of MLIR understands a signed loop.
        let is_small = first.high.max(last.high + beyond) + step.high
            <= Range::full(bits, Reading::Signed).high;
        if widens || is_small && !trips.by_distance {
            trips.reading = Reading::Signed;
        }
        trips.bits = if widens { 64 } else { bits };
        holds.then_some(trips)
    }

    /// Whether the step divides the distance to the bound.
    fn lands_on_bound(&self, first: Range, last: Range, step: i128) -> bool {
        let is_constant = |range: Range| range.low == range.high;
        is_constant(first) && is_constant(last) && (last.low - first.low) % step == 0
            || [self.counter.start, self.test.bound].iter().all(|&it| self.is_multiple(it, step))
    }

    fn is_multiple(&self, value: Value, of: i128) -> bool {
        of.count_ones() == 1 && self.guards.trailing_zeros(value) >= of.trailing_zeros()
    }

    /// The distance modulo the type is right wherever the bound lies, if the counter lands on it.
    fn modular(&self, relation: Relation, layout: &mut DataLayout) -> Option<Trips> {
        let Counter { start, step: Step::Constant(step), no_wrap, .. } = self.counter else {
            return None;
        };
        let (bound, step) = (self.test.bound, i128::from(step));
        let lands = [start, bound].iter().all(|&it| self.is_multiple(it, step))
            || self.ends_array(step, layout) == Some(true);
        let has_trips = self.guards.differ(start, bound);
        let holds = relation == Relation::Differs && !no_wrap.is_empty() && !self.is_late();

        (holds && lands && (has_trips || self.tests_first))
            .then(|| Trips { by_distance: true, ..self.plain(Reading::Unsigned) })
    }

    /// Whether the bound is a whole number of steps from a pointer's start, or the other way round.
    fn ends_array(&self, step: i128, layout: &mut DataLayout) -> Option<bool> {
        let (start, bound) = (self.counter.start, self.test.bound);
        let (first, end) = if self.counter.descends { (bound, start) } else { (start, bound) };
        let end = &self.body.insts[end.as_inst()?];
        let (Op::Gep { element }, &[base, index]) = (end.op, self.body.operands(end)) else {
            return None;
        };
        let size = layout.layout(&self.module.types, element).filter(|it| !it.scalable)?.size();
        // An offset that wraps is still a multiple of a power of two, and of nothing else.
        let is_exact =
            step.count_ones() == 1 || end.flags.intersects(Flags::INBOUNDS | Flags::NUSW);
        let is_whole = is_exact && i128::from(size) % step == 0 || self.is_multiple(index, step);
        Some(base == first && is_whole)
    }

    /// A counter that goes up by one, and is tested in another width.
    fn through_cast(
        &self,
        cast: CastOp,
        relation: Relation,
        reading: Reading,
        step: Range,
    ) -> Option<Trips> {
        let (start, bound) = (self.counter.start, self.test.bound);
        (step == Range::only(1) && !self.counter.descends && !self.is_late()).then_some(())?;
        let first = self.guards.range(start, Reading::Signed)?;
        let last = self.guards.range(bound, reading)?;
        let bits = self.module.types.int_bits(self.module.type_of(self.body, bound))?;
        match (cast, relation) {
            // The counter stays within the narrow type all the way from its start to the bound.
            (CastOp::Trunc, Relation::Differs) => {
                let extension =
                    if reading == Reading::Signed { CastOp::SExt } else { CastOp::ZExt };
                let narrow_start = (start.as_inst().map(|id| &self.body.insts[id]))
                    .filter(|inst| inst.op == Op::Cast(extension))
                    .map(|inst| self.body.operands(inst)[0])
                    .filter(|&it| {
                        self.module.type_of(self.body, it) == self.module.type_of(self.body, bound)
                    });
                let is_ordered = Range::full(bits, reading).low <= first.low
                    && first.high < last.low
                    || narrow_start
                        .is_some_and(|it| self.guards.is_less(it, bound, reading, false));
                is_ordered.then(|| Trips { extension: reading, ..self.plain(Reading::Signed) })
            }
            (CastOp::SExt, Relation::Before)
                if self.tests_first && self.has_flag(Reading::Signed) =>
            {
                Some(Trips { bits, extension: Reading::Signed, ..self.plain(reading) })
            }
            (CastOp::ZExt, Relation::Before)
                if self.tests_first && self.has_flag(Reading::Unsigned) =>
            {
                Some(Trips { bits, extension: Reading::Unsigned, ..self.plain(reading) })
            }
            _ => None,
        }
    }
}
