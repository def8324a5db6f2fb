//! The values and blocks of a function, by name and by number.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::error::Parsed;
use super::state::Reader;
use super::token::{Input, keyword, numbered, peek, symbol};
use crate::ascii::Prefix;
use crate::diag::{Code, Problem};
use crate::ir::{NameId, Offset, Symbol, Text, TypeId, Value};

/// Until its function ends, a use that comes before its definition is an argument this high.
const FIRST_FORWARD: u32 = 1 << 31;

#[derive(Clone, Copy)]
struct Local {
    value: Value,
    ty: TypeId,
    offset: Offset,
}

struct Forward<'a> {
    name: Symbol<'a>,
    ty: TypeId,
    offset: Offset,
}

#[derive(Default)]
pub struct Locals<'a> {
    named: FxHashMap<Text<'a>, Local>,
    /// In rising order; numbers may be skipped.
    numbered: Vec<(u32, Local)>,
    next_number: u64,
    forwards: Vec<Forward<'a>>,
    resolved: Vec<Value>,
}

impl<'a> Locals<'a> {
    pub fn clear(&mut self) {
        // Clearing costs the capacity, which one large function must not leave to all others.
        if self.named.capacity() > 8 * self.named.len() + 256 {
            self.named = FxHashMap::default();
        }
        self.named.clear();
        self.numbered.clear();
        self.next_number = 0;
        self.forwards.clear();
    }

    #[inline]
    pub fn next_number(&self) -> u64 {
        self.next_number
    }

    #[inline(always)]
    fn find(&self, name: &Symbol<'a>) -> Option<&Local> {
        match *name {
            Symbol::Named(ref text) => self.named.get(&**text),
            Symbol::Numbered(number) => match self.numbered.get(number as usize) {
                Some((found, local)) if *found == number => Some(local),
                _ if u64::from(number) >= self.next_number() => None,
                _ => {
                    let found = self.numbered.binary_search_by_key(&number, |entry| entry.0);
                    Some(&self.numbered[found.ok()?].1)
                }
            },
        }
    }
}

impl<'a> Reader<'a> {
    /// Gives `value` its name, or else the next number.
    #[inline(always)]
    pub fn define(
        &mut self,
        name: Option<Symbol<'a>>,
        value: Value,
        ty: TypeId,
        offset: Offset,
    ) -> Option<NameId> {
        let local = Local { value, ty, offset };
        let next = self.locals.next_number();
        let number = match name {
            Some(Symbol::Named(text)) if !text.is_empty() => return self.define_named(text, local),
            Some(Symbol::Numbered(number)) => number.into(),
            _ => next,
        };
        match u32::try_from(number) {
            Ok(number) if u64::from(number) >= next => {
                self.locals.numbered.push((number, local));
                self.locals.next_number = u64::from(number) + 1;
            }
            _ => self.misnumbered(number, offset),
        }
        None
    }

    #[cold]
    fn misnumbered(&mut self, number: u64, offset: Offset) {
        let next = self.locals.next_number();
        let message = format!("`%{number}` is out of order: the next free number is {next}");
        let help = "arguments, blocks and results that have no name take a number each";
        self.report(Problem::error(Code::Redefined, offset, message).with_help(help));
    }

    fn define_named(&mut self, text: Text<'a>, local: Local) -> Option<NameId> {
        match self.locals.named.entry(text.clone()) {
            Entry::Vacant(free) => _ = free.insert(local),
            Entry::Occupied(taken) => {
                let first = taken.get().offset;
                let message = format!("`%{}` is defined twice", Symbol::Named(text));
                let problem = Problem::error(Code::Redefined, local.offset, message);
                self.report(problem.with_related(first, "first defined here"));
                return None;
            }
        }
        Some(self.body.names.push(text))
    }

    /// Rule `value`.
    #[inline(always)]
    pub fn value(&mut self, i: Input<'a>, ty: TypeId) -> Parsed<'a, Value> {
        if peek(i) == b'%' {
            self.local(i, ty)
        } else {
            self.constant(i, ty).map(|(i, constant)| (i, Value::Const(constant)))
        }
    }

    /// Rule `local`, as a use.
    #[inline(always)]
    pub fn local(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, Value> {
        if let Some((i, number)) = numbered(b'%', at)
            && let Some(&(found, local)) = self.locals.numbered.get(number as usize)
            && (found, local.ty) == (number, ty)
        {
            return Ok((i, local.value));
        }
        self.any_local(at, ty)
    }

    #[inline(never)]
    fn any_local(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, Value> {
        let (i, name) = symbol(b'%', at)?;
        match self.locals.find(&name) {
            Some(local) if local.ty == ty => Ok((i, local.value)),
            _ => Ok((i, self.forward(at, name, ty))),
        }
    }

    #[inline(always)]
    fn forward(&mut self, at: Input<'a>, name: Symbol<'a>, ty: TypeId) -> Value {
        let forward = Value::Arg(FIRST_FORWARD + self.locals.forwards.len() as u32);
        self.locals.forwards.push(Forward { name, ty, offset: self.offset(at) });
        forward
    }

    /// Rule `value`, as the instruction's next operand.
    #[inline(always)]
    pub fn operand(&mut self, i: Input<'a>, ty: TypeId) -> Parsed<'a, ()> {
        let (i, value) = self.value(i, ty)?;
        self.body.operands.push(value);
        Ok((i, ()))
    }

    /// Rule `typed_value`, as the instruction's next operand. Yields its type.
    #[inline(always)]
    pub fn typed_operand(&mut self, i: Input<'a>) -> Parsed<'a, TypeId> {
        let (i, ty) = self.ty(i)?;
        let (i, ()) = self.operand(i, ty)?;
        Ok((i, ty))
    }

    /// As [`Self::typed_operand`], where a plain pointer is likely.
    #[inline(always)]
    pub fn address_operand(&mut self, i: Input<'a>) -> Parsed<'a, TypeId> {
        if !i.starts(b"ptr %") {
            return self.typed_operand(i);
        }
        let (i, address) = self.local(&i[4..], TypeId::PTR)?;
        self.body.operands.push(address);
        Ok((i, TypeId::PTR))
    }

    /// Rule `destination`, as the instruction's next operand.
    #[inline(always)]
    pub fn destination(&mut self, i: Input<'a>) -> Parsed<'a, ()> {
        let (i, ()) = keyword("label")(i)?;
        self.block_operand(i)
    }

    #[inline(never)]
    pub fn block_operand(&mut self, at: Input<'a>) -> Parsed<'a, ()> {
        let (i, block) = match numbered(b'%', at) {
            Some((i, number)) if u64::from(number) >= self.locals.next_number => {
                (i, self.forward(at, Symbol::Numbered(number), TypeId::LABEL))
            }
            _ => self.local(at, TypeId::LABEL)?,
        };
        self.body.operands.push(block);
        Ok((i, ()))
    }

    /// Fills in the uses that came before their definitions, and reports those that fit none.
    pub fn resolve_forwards(&mut self) {
        if self.locals.forwards.is_empty() {
            return;
        }
        let mut resolved = std::mem::take(&mut self.locals.resolved);
        resolved.clear();
        for index in 0..self.locals.forwards.len() {
            let forward = &self.locals.forwards[index];
            resolved.push(match self.locals.find(&forward.name) {
                Some(local) if local.ty == forward.ty => local.value,
                found => {
                    self.report(self.bad_use(forward, found));
                    Value::Arg(0)
                }
            });
        }
        self.body.values_mut().for_each(|value| {
            if let Value::Arg(index @ FIRST_FORWARD..) = *value {
                *value = resolved[(index - FIRST_FORWARD) as usize];
            }
        });
        self.locals.resolved = resolved;
    }

    #[cold]
    fn bad_use(&self, forward: &Forward<'a>, definition: Option<&Local>) -> Problem {
        let Forward { name, ty, offset } = forward;
        let Some(definition) = definition else {
            let kind = if *ty == TypeId::LABEL { "block" } else { "value" };
            let message = format!("the {kind} `%{name}` is never defined");
            return Problem::error(Code::Undefined, *offset, message);
        };
        let [defined, used] = [definition.ty, *ty].map(|ty| self.types().describe(ty));
        let message = format!("`%{name}` has type `{defined}`, but is used as `{used}`");
        Problem::error(Code::TypeMismatch, *offset, message)
            .with_related(definition.offset, "defined here")
    }
}
