//! Branches and exception handling.

use nom::Parser;
use nom::sequence::preceded;

use super::error::Parsed;
use super::instruction::Operation;
use super::state::Reader;
use super::token::{Input, SQUARE, after, after_keyword, comma, flag, keyword, list, punct};
use crate::ir::{Op, Type, TypeId, Value};
use crate::vocabulary::Flags;

fn terminator(i: Input<'_>, op: Op) -> Parsed<'_, Operation> {
    Ok((i, Operation::new(op, TypeId::VOID)))
}

impl<'a> Reader<'a> {
    /// Rule `ret`.
    pub fn ret(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, ty) = self.result_type(i)?;
        terminator(if ty == TypeId::VOID { i } else { self.operand(i, ty)?.0 }, Op::Ret)
    }

    /// Rule `br`, with a condition.
    pub fn conditional_branch(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (mut i, _) = self.typed_operand(i)?;
        for _ in 0..2 {
            (i, ()) = comma(i)?;
            (i, ()) = self.destination(i)?;
        }
        terminator(i, Op::CondBr)
    }

    /// Rule `switch`.
    pub fn switch(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, _) = self.typed_operand(i)?;
        let (mut i, _) = (comma, |i| self.destination(i), punct(b'[')).parse(i)?;
        loop {
            if let Some(i) = after(b']', i) {
                return terminator(i, Op::Switch);
            }
            let (rest, case) = self.typed_constant(i)?;
            self.body.operands.push(Value::Const(case));
            (i, ()) = preceded(comma, |i| self.destination(i)).parse(rest)?;
        }
    }

    /// Rule `indirectbr`.
    pub fn indirect_branch(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, _) = self.typed_operand(i)?;
        let (i, ()) = preceded(comma, |i| self.destinations(i)).parse(i)?;
        terminator(i, Op::IndirectBr)
    }

    /// Rule `destinations`.
    pub fn destinations(&mut self, i: Input<'a>) -> Parsed<'a, ()> {
        list(SQUARE, i, |i| self.destination(i))
    }

    /// Rule `landingpad`.
    pub fn landing_pad(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, ty) = self.ty(i)?;
        let (mut i, is_cleanup) = flag("cleanup", i);
        loop {
            let filter = after_keyword("filter", i);
            let Some(at) = filter.or_else(|| after_keyword("catch", i)) else { break };
            let clause;
            (i, clause) = self.typed_constant(at)?;
            let ty = self.type_of(clause);
            if matches!(self.types()[ty], Type::Array { .. }) != filter.is_some() {
                self.unsuited(at, if filter.is_some() { "a `filter`" } else { "a `catch`" }, ty);
            }
            self.body.operands.push(Value::Const(clause));
        }
        let flags = if is_cleanup { Flags::CLEANUP } else { Flags::empty() };
        Ok((i, Operation { op: Op::LandingPad, flags, ty }))
    }

    /// `word value`, where the value is a pad or `none`.
    fn pad_operand(&mut self, word: &'static str, i: Input<'a>) -> Parsed<'a, ()> {
        preceded(keyword(word), |i| self.operand(i, TypeId::TOKEN)).parse(i)
    }

    /// Rule `funclet_pad`.
    pub fn funclet_pad(&mut self, i: Input<'a>, op: Op) -> Parsed<'a, Operation> {
        let (i, ()) = self.pad_operand("within", i)?;
        let (i, ()) = list(SQUARE, i, |i| self.plain_argument(i))?;
        Ok((i, Operation::new(op, TypeId::TOKEN)))
    }

    /// Rule `catchswitch`.
    pub fn catch_switch(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, ()) = self.pad_operand("within", i)?;
        let (i, ()) = self.destinations(i)?;
        let (i, to_caller) = self.unwind_destination(i)?;
        Ok((i, Operation::new(Op::CatchSwitch { to_caller }, TypeId::TOKEN)))
    }

    /// Rule `catchret`.
    pub fn catch_return(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, ()) = self.pad_operand("from", i)?;
        let (i, ()) = preceded(keyword("to"), |i| self.destination(i)).parse(i)?;
        terminator(i, Op::CatchRet)
    }

    /// Rule `cleanupret`.
    pub fn cleanup_return(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, ()) = self.pad_operand("from", i)?;
        terminator(self.unwind_destination(i)?.0, Op::CleanupRet)
    }

    /// Rule `unwind_destination`. Says whether it is the caller.
    fn unwind_destination(&mut self, i: Input<'a>) -> Parsed<'a, bool> {
        let (i, ()) = keyword("unwind")(i)?;
        match after_keyword("to", i) {
            Some(i) => keyword("caller").map(|()| true).parse(i),
            None => (|i| self.destination(i)).map(|()| false).parse(i),
        }
    }
}
