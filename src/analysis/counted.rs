//! Finds the counter of a loop and the test that ends it. `trips` then proves how often it runs.

use super::guards::Guards;
use super::trips::{self, Trips};
use super::{Cfg, LoopId, Loops};
use crate::ir::layout::DataLayout;
use crate::ir::{BlockId, Body, Inst, InstId, Module, Op, TypeId, Value, sign_extend};
use crate::vocabulary::{BinaryOp, CastOp, Flags, IntPredicate};

/// How many instructions deep a bound may be computed within its loop.
const MAX_INVARIANT_DEPTH: u32 = 4;

/// Why a loop is not counted.
pub type Refusal = &'static str;

/// A loop with one way in, one way back and one way out, whose trips are known on entry.
#[derive(Clone, Copy, Debug)]
pub struct Counted {
    pub shape: Shape,
    pub counter: Counter,
    pub test: Test,
    pub trips: Trips,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The block from which it is entered.
    pub entry: BlockId,
    pub header: BlockId,
    pub latch: BlockId,
    /// The latch, or else the header.
    pub exiting: BlockId,
    pub exit: BlockId,
}

impl Shape {
    /// Whether it asks before each trip, rather than after.
    pub fn tests_first(&self) -> bool {
        self.exiting != self.latch
    }
}

/// A phi of the header that each trip moves by the same amount.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub phi: InstId,
    pub start: Value,
    /// Its value for the next trip.
    pub next: InstId,
    pub step: Step,
    pub descends: bool,
    /// Of an integer, or of a pointer's address.
    pub bits: u32,
    pub is_pointer: bool,
    /// `NSW` and `NUW`, where passing the end of that reading gives poison.
    pub no_wrap: Flags,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Positive, whatever the direction.
    Constant(u64),
    /// The operand of [`Counter::next`] at this position.
    Operand(usize),
}

/// The comparison that keeps a loop going.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub compare: InstId,
    /// With the counter on its left.
    pub predicate: IntPredicate,
    pub bound: Value,
    /// The position of `bound` among the operands of `compare`.
    pub bound_at: usize,
    /// Whether it looks at [`Counter::next`], rather than the phi.
    pub sees_next: bool,
    /// What the counter goes through first.
    pub cast: Option<CastOp>,
}

pub struct Function<'f> {
    pub module: &'f Module<'f>,
    pub body: &'f Body<'f>,
    pub cfg: &'f Cfg,
    pub loops: &'f Loops,
}

impl Function<'_> {
    /// `is_quiet` says that every trip comes to its end, and nothing outside sees it meanwhile.
    pub fn count(
        &self,
        id: LoopId,
        layout: &mut DataLayout,
        is_quiet: bool,
    ) -> Result<Counted, Refusal> {
        let shape = self.shape(id)?;
        let (counter, test) = self.test(id, &shape, layout)?;
        let step = match counter.step {
            Step::Operand(at) => Some(self.body.operands(&self.body.insts[counter.next])[at]),
            Step::Constant(_) => None,
        };
        if !self.is_invariant(id, test.bound, MAX_INVARIANT_DEPTH) {
            return Err("its bound is not known on entry");
        }
        if !step.is_none_or(|step| self.is_invariant(id, step, MAX_INVARIANT_DEPTH)) {
            return Err("its step is not known on entry");
        }
        let guards = Guards::on_edge(self.module, self.body, self.cfg, shape.entry, shape.header);
        let tests_first = shape.tests_first();
        let (module, body) = (self.module, self.body);
        let question =
            trips::Question { module, body, guards, counter, test, step, tests_first, is_quiet };
        Ok(Counted { shape, counter, test, trips: question.answer(layout)? })
    }

    fn shape(&self, id: LoopId) -> Result<Shape, Refusal> {
        let (cfg, header) = (self.cfg, self.loops.all[id].header);
        match self.loops.all[id].exits {
            0 => return Err("it has no exit"),
            1 => {}
            _ => return Err("it has more than one exit"),
        }
        let only = |is_inside: bool| {
            let is_wanted = |&&from: &&BlockId| {
                cfg.is_reachable(from) && self.loops.contains(id, from) == is_inside
            };
            let mut sources = cfg.predecessors(header).iter().filter(is_wanted);
            sources.next().copied().filter(|_| sources.next().is_none())
        };
        let entry = only(false).ok_or("it is entered from more than one place")?;
        let latch = only(true).ok_or("more than one branch leads back to its start")?;
        let leaves = |block: BlockId| {
            let exit = cfg.successors(block).iter().find(|&&to| !self.loops.contains(id, to))?;
            Some((block, *exit))
        };
        let (exiting, exit) =
            leaves(latch).or_else(|| leaves(header)).ok_or("its exit is in the middle")?;
        Ok(Shape { entry, header, latch, exiting, exit })
    }

    fn test(
        &self,
        id: LoopId,
        shape: &Shape,
        layout: &mut DataLayout,
    ) -> Result<(Counter, Test), Refusal> {
        const NO_COUNTER: Refusal = "its exit does not depend on a counter";
        let body = self.body;
        let branch = &body.insts[body.terminator(shape.exiting)];
        let (Op::CondBr, &[Value::Inst(compare), yes, _]) = (branch.op, body.operands(branch))
        else {
            return Err(NO_COUNTER);
        };
        let (Op::ICmp(predicate), &[left, right]) = self.definition(compare) else {
            return Err(NO_COUNTER);
        };
        let predicate =
            if yes == Value::Block(shape.exit) { predicate.inverse() } else { predicate };
        let sides = [(left, predicate, right, 1), (right, predicate.swapped(), left, 0)];
        let found = sides.into_iter().find_map(|(tested, predicate, bound, bound_at)| {
            let tested =
                tested.as_inst().filter(|&it| self.loops.contains(id, body.block_of(it)))?;
            let (cast, tested) = match self.definition(tested) {
                (Op::Cast(cast), &[inner]) => (Some(cast), inner.as_inst()?),
                _ => (None, tested),
            };
            let phi = match self.definition(tested) {
                (Op::Phi, _) => vec![tested],
                (_, operands) => operands.iter().take(2).filter_map(|it| it.as_inst()).collect(),
            };
            let counter = (phi.into_iter().filter_map(|phi| self.counter(phi, shape, layout)))
                .find(|counter| [counter.phi, counter.next].contains(&tested))?;
            let sees_next = tested == counter.next;
            Some((counter, Test { compare, predicate, bound, bound_at, sees_next, cast }))
        });
        found.ok_or(NO_COUNTER)
    }

    fn definition(&self, id: InstId) -> (Op, &[Value]) {
        (self.body.insts[id].op, self.body.operands(&self.body.insts[id]))
    }

    fn counter(&self, phi: InstId, shape: &Shape, layout: &mut DataLayout) -> Option<Counter> {
        let (module, body) = (self.module, self.body);
        let inst = &body.insts[phi];
        (inst.op == Op::Phi && body.block_of(phi) == shape.header).then_some(())?;
        let from = |block| body.incoming(inst).find(|it| it.1 == block).map(|it| it.0);
        let (start, next) = (from(shape.entry)?, from(shape.latch)?.as_inst()?);
        let is_pointer = inst.ty == TypeId::PTR;
        let bits = match layout.pointer_bits(0) {
            bits @ (32 | 64) if is_pointer && bits == layout.index_bits(0) => bits,
            _ => module.types.int_bits(inst.ty).filter(|bits| (8..=64).contains(bits))?,
        };
        let (own, flags) = (Value::Inst(phi), body.insts[next].flags);
        let mut counter = Counter {
            phi,
            start,
            next,
            step: Step::Constant(1),
            descends: false,
            bits,
            is_pointer,
            no_wrap: flags & (Flags::NSW | Flags::NUW),
        };
        let (amount, scale) = match self.definition(next) {
            (Op::Binary(BinaryOp::Add), &[a, b]) if (a == own) != (b == own) => {
                let at = usize::from(a == own);
                if [a, b][at].as_const().is_none() {
                    return Some(Counter { step: Step::Operand(at), ..counter });
                }
                ([a, b][at], 1)
            }
            (Op::Binary(BinaryOp::Sub), &[a, b]) if a == own => (b, -1),
            (Op::Gep { element }, &[base, index]) if base == own => {
                (index, self.stride(element, layout)?)
            }
            _ => return None,
        };
        let amount_bits = module.types.int_bits(module.type_of(body, amount))?;
        let amount = sign_extend(module.as_int(amount)?, amount_bits);
        let step = amount.checked_mul(scale)?;
        counter.descends = step < 0;
        counter.step = Step::Constant(
            Some(step.unsigned_abs()).filter(|&it| it > 0 && it >> (bits - 1) == 0)?,
        );
        // `nuw` reads the amount as unsigned, and `nusw` keeps an address from wrapping either way.
        if amount < 0 {
            counter.no_wrap -= Flags::NUW;
        }
        if flags.intersects(Flags::INBOUNDS | Flags::NUSW) {
            counter.no_wrap |= Flags::NUW;
        }
        Some(counter)
    }

    fn stride(&self, element: TypeId, layout: &mut DataLayout) -> Option<i64> {
        let size = layout.layout(&self.module.types, element).filter(|it| !it.scalable)?;
        size.size().try_into().ok()
    }

    /// Whether it is computed before the loop, or could be.
    fn is_invariant(&self, id: LoopId, value: Value, depth: u32) -> bool {
        let Value::Inst(inst) = value else { return true };
        let operands = self.definition(inst).1;
        !self.loops.contains(id, self.body.block_of(inst))
            || depth > 0
                && operands.len() <= 3
                && is_pure(self.module, self.body, &self.body.insts[inst])
                && operands.iter().all(|&operand| self.is_invariant(id, operand, depth - 1))
    }
}

/// Whether it cannot trap, has no effect, and gives the same for the same operands.
pub fn is_pure(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
    use BinaryOp::*;
    match inst.op {
        Op::Binary(UDiv | SDiv | URem | SRem) => {
            let divisor = module.as_int(body.operands(inst)[1]).zip(module.types.int_bits(inst.ty));
            divisor.is_some_and(|(divisor, bits)| sign_extend(divisor, bits) > 0)
        }
        Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select => true,
        Op::Gep { .. } | Op::ExtractValue => true,
        _ => false,
    }
}
