//! What is known of integers on an edge, from how they are computed and from the branches before.
//!
//! Every question looks at a bounded part of the function.

use super::Cfg;
use crate::ir::{BlockId, Body, InstId, Module, Op, Value, sign_extend};
use crate::vocabulary::{BinaryOp, CastOp, Flags, IntPredicate};

/// How many dominators are asked for their branch.
const MAX_DOMINATORS: usize = 64;
const MAX_COMPARISONS: usize = 32;
/// How many instructions deep a value is followed.
const MAX_DEPTH: u32 = 4;

/// How bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Signed,
    Unsigned,
}

impl Reading {
    /// `None` for `eq` and `ne`.
    pub fn of(predicate: IntPredicate) -> Option<Self> {
        use IntPredicate::*;
        match predicate {
            Eq | Ne => None,
            Slt | Sle | Sgt | Sge => Some(Self::Signed),
            Ult | Ule | Ugt | Uge => Some(Self::Unsigned),
        }
    }
}

/// The numbers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn full(bits: u32, reading: Reading) -> Self {
        let low = if reading == Reading::Signed { -(1 << (bits - 1)) } else { 0 };
        Self { low, high: low + (1 << bits) - 1 }
    }

    pub fn only(number: i128) -> Self {
        Self { low: number, high: number }
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    fn plus(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }

    /// Where the two have nothing in common the code never runs, and either will do.
    fn and(self, other: Self) -> Self {
        let both = Self { low: self.low.max(other.low), high: self.high.min(other.high) };
        if both.low <= both.high { both } else { self }
    }

    /// The same numbers, modulo the size of `full`.
    fn wrapped(self, full: Self) -> Self {
        let size = full.high - full.low + 1;
        let shifted = self.plus(Self::only(-(self.low - full.low).div_euclid(size) * size));
        if shifted.high <= full.high { shifted } else { full }
    }
}

/// The range of one value in each [`Reading`].
#[derive(Clone, Copy)]
struct Ranges([Range; 2]);

impl Ranges {
    fn full(bits: u32) -> Self {
        Self([Reading::Signed, Reading::Unsigned].map(|reading| Range::full(bits, reading)))
    }

    fn get(self, reading: Reading) -> Range {
        self.0[reading as usize]
    }

    /// Notes that the value, modulo its type, is in `range`.
    fn narrow(&mut self, bits: u32, range: Range) {
        for (own, full) in self.0.iter_mut().zip(Self::full(bits).0) {
            *own = own.and(range.wrapped(full));
        }
    }
}

pub struct Guards<'g> {
    module: &'g Module<'g>,
    body: &'g Body<'g>,
    /// Each holds.
    comparisons: Vec<(IntPredicate, Value, Value)>,
}

impl<'g> Guards<'g> {
    pub fn on_edge(
        module: &'g Module<'g>,
        body: &'g Body<'g>,
        cfg: &Cfg,
        from: BlockId,
        to: BlockId,
    ) -> Self {
        let mut guards = Self { module, body, comparisons: Vec::new() };
        guards.assume_edge(from, to);
        // Before what is left over from an unrolled loop, LLVM assumes that something is.
        let code =
            body.block_insts(from).rev().filter(|(_, inst)| !matches!(inst.op, Op::Record(_)));
        for (_, inst) in code.take(MAX_COMPARISONS) {
            if let (Op::Call(_), &[callee, condition]) = (inst.op, body.operands(inst))
                && module.intrinsic_name(callee) == Some(b"llvm.assume")
            {
                guards.assume(condition, true, MAX_DEPTH);
            }
        }
        let dominators = std::iter::successors(Some(from), |&block| cfg.dominators().idom(block));
        for block in dominators.take(MAX_DOMINATORS) {
            // Its other predecessors, if it heads a loop, come only after the first.
            let sources = cfg.predecessors(block);
            let is_entry = |&&from: &&BlockId| !cfg.dominators().dominates(block, from);
            let mut entries = sources.iter().filter(is_entry);
            if sources.len() <= 2
                && let (Some(&only), None) = (entries.next(), entries.next())
            {
                guards.assume_edge(only, block);
            }
        }
        guards
    }

    fn assume_edge(&mut self, from: BlockId, to: BlockId) {
        let branch = &self.body.insts[self.body.terminator(from)];
        if let (Op::CondBr, &[condition, yes, no]) = (branch.op, self.body.operands(branch))
            && yes != no
        {
            self.assume(condition, yes == Value::Block(to), MAX_DEPTH);
        }
    }

    fn assume(&mut self, condition: Value, holds: bool, depth: u32) {
        let Some((op, operands)) = self.definition(condition).filter(|_| depth > 0) else { return };
        let is = |value, truth: bool| self.module.as_int(value) == Some(truth.into());
        let parts = match (op, operands, holds) {
            (Op::ICmp(predicate), &[left, right], _) => {
                if self.comparisons.len() < MAX_COMPARISONS {
                    let predicate = if holds { predicate } else { predicate.inverse() };
                    self.comparisons.push((predicate, left, right));
                }
                return;
            }
            (Op::Binary(BinaryOp::And), &[a, b], true) => [a, b],
            (Op::Binary(BinaryOp::Or), &[a, b], false) => [a, b],
            (Op::Select, &[a, b, no], true) if is(no, false) => [a, b],
            (Op::Select, &[a, yes, b], false) if is(yes, true) => [a, b],
            _ => return,
        };
        parts.into_iter().for_each(|part| self.assume(part, holds, depth - 1));
    }

    fn definition(&self, value: Value) -> Option<(Op, &'g [Value])> {
        let inst = &self.body.insts[value.as_inst()?];
        Some((inst.op, self.body.operands(inst)))
    }

    /// The comparisons of `value` with something, as if it stood on their left.
    fn comparisons_of(&self, value: Value) -> impl Iterator<Item = (IntPredicate, Value)> {
        self.comparisons.iter().filter_map(move |&(predicate, left, right)| match value {
            _ if value == left => Some((predicate, right)),
            _ if value == right => Some((predicate.swapped(), left)),
            _ => None,
        })
    }

    /// `None` unless it is an integer of at most 64 bits.
    pub fn range(&self, value: Value, reading: Reading) -> Option<Range> {
        Some(self.ranges(value, MAX_DEPTH)?.get(reading))
    }

    fn ranges(&self, value: Value, depth: u32) -> Option<Ranges> {
        let ty = self.module.type_of(self.body, value);
        let bits = self.module.types.int_bits(ty).filter(|&bits| bits <= 64)?;
        let mut ranges = Ranges::full(bits);
        if let Some(number) = self.module.as_int(value) {
            ranges.narrow(bits, Range::only(number.into()));
            return Some(ranges);
        }
        if let Some(inst) = value.as_inst().filter(|_| depth > 0) {
            for reading in [Reading::Signed, Reading::Unsigned] {
                let computed = self.computed(inst, bits, reading, depth - 1);
                computed.into_iter().for_each(|range| ranges.narrow(bits, range));
            }
        }
        // The nearest guard is listed first, and `ne` says most once the others have spoken.
        for is_last in [false, true] {
            for (predicate, other) in self.comparisons_of(value) {
                if is_last == (predicate == IntPredicate::Ne)
                    && (depth > 0 || other.as_const().is_some())
                {
                    compare(&mut ranges, bits, predicate, self.ranges(other, 0)?);
                }
            }
        }
        Some(ranges)
    }

    /// Numbers among which the result is, modulo its type. A flag is not trusted unless a branch
    /// depends on it.
    fn computed(&self, id: InstId, bits: u32, reading: Reading, depth: u32) -> Option<Range> {
        use BinaryOp::*;
        let range = |value| Some(self.ranges(value, depth)?.get(reading));
        let constant = |value| self.module.as_int(value).map(i128::from);
        let is_signed = reading == Reading::Signed;
        Some(match self.definition(Value::Inst(id))? {
            (Op::Cast(CastOp::ZExt), &[narrow]) if !is_signed => range(narrow)?,
            (Op::Cast(CastOp::SExt), &[narrow]) if is_signed => range(narrow)?,
            (Op::Cast(CastOp::Trunc), &[wide]) => range(wide)?,
            (Op::Binary(Add), &[a, b]) => range(a)?.plus(range(b)?),
            (Op::Binary(Sub), &[a, b]) => range(a)?.plus(range(b)?.negated()),
            (Op::Binary(op), &[a, b]) if !is_signed => {
                let (Range { low, high }, b) = (range(a)?, constant(b)?);
                match op {
                    And if only_rounds_down(b, high) => Range { low: low & b, high: high & b },
                    And => Range { low: 0, high: high.min(b) },
                    LShr if b < 64 => Range { low: low >> b, high: high >> b },
                    Shl if b < 60 => Range { low: low << b, high: high << b },
                    UDiv if b > 0 => Range { low: low / b, high: high / b },
                    URem if b > 0 => Range { low: 0, high: b - 1 },
                    _ => return None,
                }
            }
            (Op::Call(_), &[callee, a, b]) => {
                let name = self.module.intrinsic_name(callee)?;
                let name = name.strip_prefix(if is_signed { b"llvm.s" } else { b"llvm.u" })?;
                let pick = match name.get(..4)? {
                    b"max." => i128::max,
                    b"min." => i128::min,
                    _ => return None,
                };
                let (a, b) = (range(a)?, range(b)?);
                Range { low: pick(a.low, b.low), high: pick(a.high, b.high) }
            }
            // The counter of a loop around this one never falls below its start.
            (Op::Phi, &[a, _, b, _]) => {
                let rises = |next| self.rises_from(next, id, bits, reading);
                let start = if rises(a) { b } else { rises(b).then_some(a)? };
                Range { low: range(start)?.low, ..Range::full(bits, reading) }
            }
            _ => return None,
        })
    }

    fn rises_from(&self, next: Value, phi: InstId, bits: u32, reading: Reading) -> bool {
        let Some(next) = next.as_inst().map(|id| &self.body.insts[id]) else { return false };
        let flag = if reading == Reading::Signed { Flags::NSW } else { Flags::NUW };
        let is_positive =
            |step| self.module.as_int(step).is_some_and(|it| sign_extend(it, bits) > 0);
        matches!((next.op, self.body.operands(next)), (Op::Binary(BinaryOp::Add), &[from, step])
            if from == Value::Inst(phi) && next.flags.contains(flag) && is_positive(step))
    }

    /// Whether `a < b`, or with `or_equal`, `a <= b`.
    pub fn is_less(&self, a: Value, b: Value, reading: Reading, or_equal: bool) -> bool {
        use IntPredicate::*;
        let both = |reading| self.range(a, reading).zip(self.range(b, reading));
        if both(reading).is_some_and(|(a, b)| a.high < b.low + i128::from(or_equal)) {
            return true;
        }
        let is_plain = |value| self.range(value, Reading::Signed).is_some_and(|it| it.low >= 0);
        let is_said = self.comparisons_of(a).any(|(predicate, other)| {
            other == b
                && (matches!(predicate, Slt | Ult) || or_equal && matches!(predicate, Sle | Ule))
                && match Reading::of(predicate) {
                    own if own == Some(reading) => true,
                    Some(Reading::Signed) => is_plain(a),
                    _ => is_plain(b),
                }
        });
        is_said
            || match (self.definition(a), self.definition(b)) {
                (Some((Op::Cast(cast), &[a])), Some((op, &[b])))
                    if op == Op::Cast(cast) && self.has_same_type(a, b) =>
                {
                    let is_narrowest = |value| {
                        !matches!(
                            self.definition(value),
                            Some((Op::Cast(CastOp::ZExt | CastOp::SExt), _))
                        )
                    };
                    is_narrowest(a)
                        && match cast {
                            CastOp::ZExt => self.is_less(a, b, Reading::Unsigned, or_equal),
                            CastOp::SExt => self.is_less(a, b, reading, or_equal),
                            _ => false,
                        }
                }
                _ => false,
            }
    }

    fn has_same_type(&self, a: Value, b: Value) -> bool {
        self.module.type_of(self.body, a) == self.module.type_of(self.body, b)
    }

    pub fn differ(&self, a: Value, b: Value) -> bool {
        let excludes = |(x, y): (Range, Range)| x.high < y.low || y.high < x.low;
        self.comparisons_of(a).any(|it| it == (IntPredicate::Ne, b))
            || [Reading::Signed, Reading::Unsigned].into_iter().any(|reading| {
                self.range(a, reading).zip(self.range(b, reading)).is_some_and(excludes)
            })
    }

    /// How many of its lowest bits are known to be zero.
    pub fn trailing_zeros(&self, value: Value) -> u32 {
        self.zeros(value, MAX_DEPTH)
    }

    fn zeros(&self, value: Value, depth: u32) -> u32 {
        use BinaryOp::*;
        if let Some(number) = self.module.as_int(value) {
            return number.trailing_zeros();
        }
        let zeros = |value| self.zeros(value, depth - 1);
        match self.definition(value).filter(|_| depth > 0) {
            Some((Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc), &[a])) => zeros(a),
            Some((Op::Binary(And | Mul), &[a, b])) => zeros(a).max(zeros(b)),
            Some((Op::Binary(Add | Sub), &[a, b])) => zeros(a).min(zeros(b)),
            Some((Op::Binary(Shl), &[_, by])) => self.module.as_int(by).unwrap_or(0).min(64) as u32,
            _ => 0,
        }
    }
}

/// Whether `mask` clears just some lowest bits of any number up to `high`, and so keeps the order.
fn only_rounds_down(mask: i128, high: i128) -> bool {
    mask != 0 && high >> (mask | (mask - 1)).trailing_ones() == 0
}

/// Notes that `predicate` holds between a value and another.
fn compare(ranges: &mut Ranges, bits: u32, predicate: IntPredicate, other: Ranges) {
    use IntPredicate::*;
    for reading in [Reading::Signed, Reading::Unsigned] {
        let (own, other) = (ranges.get(reading), other.get(reading));
        let said = match predicate {
            _ if Reading::of(predicate).is_some_and(|its| its != reading) => continue,
            Eq => other,
            Ne if other == Range::only(own.low) => Range { low: own.low + 1, ..own },
            Ne if other == Range::only(own.high) => Range { high: own.high - 1, ..own },
            Ne => continue,
            Slt | Ult => Range { high: other.high - 1, ..own },
            Sle | Ule => Range { high: other.high, ..own },
            Sgt | Ugt => Range { low: other.low + 1, ..own },
            Sge | Uge => Range { low: other.low, ..own },
        };
        ranges.narrow(bits, own.and(said));
    }
}
