//! A function's body: blocks, and what all instructions share.

use nom::Parser;

use super::error::{Parsed, expected};
use super::instruction::{Opcode, Operation};
use super::state::Reader;
use super::token::{
    CURLY, Input, after, after_keyword, comma, digits, list, name_bytes, numbered, peek, punct,
    quoted_name, skip, symbol, uint32,
};
use super::unit::OrderedMap;
use crate::ascii::Prefix;
use crate::diag::{Code, Problem};
use crate::ir::{
    AttachmentKind, Block, BlockId, Body, Entity, Inst, InstId, MdId, MdValue, Offset, Op, Run,
    Symbol, TypeId, Value,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::MdKind;

/// Rule `label`, if one is next.
#[inline(always)]
fn label(i: Input<'_>) -> Option<(Input<'_>, Symbol<'_>)> {
    if let Some(([b':', rest @ ..], number)) = digits(i) {
        return Some((skip(rest), Symbol::Numbered(u32::try_from(number).ok()?)));
    }
    let (rest, name) = match name_bytes(i) {
        ([], _) => quoted_name(i).map(|(rest, text)| (rest, Symbol::Named(text)))?,
        (name, rest) => (rest, Symbol::Named(name.into())),
    };
    Some((after(b':', rest)?, name))
}

impl<'a> Reader<'a> {
    /// Rule `body`. The arguments are already in `self.body`.
    pub fn function_body(&mut self, i: Input<'a>) -> Parsed<'a, Body<'a>> {
        let (mut i, ()) = punct(b'{')(i)?;
        loop {
            (i, ()) = self.block(i)?;
            if peek(i) == b'}' || after_keyword("uselistorder", i).is_some() {
                break;
            }
        }
        while let Some(rest) = after_keyword("uselistorder", i) {
            (i, ()) = self.use_list_order(i, rest)?;
        }
        let (i, ()) = punct(b'}')(i)?;
        self.resolve_forwards();
        Ok((i, self.body.take_exact()))
    }

    /// Rule `block`.
    #[inline(always)]
    fn block(&mut self, start: Input<'a>) -> Parsed<'a, ()> {
        let offset = self.offset(start);
        let (mut i, name) = label(start).map_or((start, None), |(i, name)| (i, Some(name)));
        let id = BlockId::new(self.body.blocks.len());
        let name = self.define(name, Value::Block(id), TypeId::LABEL, offset);
        self.unit.block_numbers.push(self.locals.next_number().wrapping_sub(1) as u32);
        let first = self.body.insts.len();
        let mut is_closed = false;
        while !is_closed {
            i = match self.instruction(i, &mut is_closed) {
                Ok((rest, ())) => rest,
                Err(stop) => {
                    self.unclosed_block(i, offset).ok_or(stop)?;
                    break;
                }
            };
        }
        let insts = Run::between(first, self.body.insts.len());
        self.body.blocks.push(Block { insts, name, offset });
        Ok((i, ()))
    }

    /// Reports the block at `start`, if another one or the function's end is at `i`.
    #[cold]
    fn unclosed_block(&mut self, i: Input<'a>, start: Offset) -> Option<()> {
        (peek(i) == b'}' || label(i).is_some()).then(|| {
            let message = "a block must end in a terminator, such as `br` or `ret`";
            let problem = Problem::error(Code::InvalidIr, self.offset(i), message);
            self.report(problem.with_related(start, "the block starts here"));
        })
    }

    /// Rules `instruction` and `debug_record`. A terminator sets `ends_block`.
    #[inline(always)]
    fn instruction(&mut self, start: Input<'a>, ends_block: &mut bool) -> Parsed<'a, ()> {
        // Stays `None` for the next number.
        let mut name = None;
        let at = match peek(start) {
            b'#' => return self.debug_record(start),
            b'%' => match numbered(b'%', start) {
                Some(([b'=', rest @ ..], number))
                    if u64::from(number) == self.locals.next_number() =>
                {
                    skip(rest)
                }
                _ => self.result_name(start, &mut name)?.0,
            },
            _ => start,
        };
        let Some((i, opcode)) = Opcode::at(at) else { return expected(at, "an instruction") };
        let offset = self.offset(start);
        let first_operand = self.body.operands.len();
        let (i, Operation { op, flags, ty }) = self.operation(i, opcode)?;
        let operands = Run::between(first_operand, self.body.operands.len());
        let first_attachment = self.body.attachments.len();
        let (i, location) = self.instruction_attachments(i)?;
        let attachments = Run::between(first_attachment, self.body.attachments.len());
        let name = if ty != TypeId::VOID {
            self.define(name, Value::Inst(InstId::new(self.body.insts.len())), ty, offset)
        } else {
            let has_name = at.len() < start.len();
            if has_name {
                self.invalid(start, "an instruction without a result cannot have a name");
            }
            None
        };
        if let Op::Record(_) = op
            && location.is_none()
        {
            self.debug_fault(start, "a debug intrinsic has no `!dbg` location");
        }
        self.body.insts.push(Inst { op, flags, ty, operands, attachments, location, name, offset });
        *ends_block = op.is_terminator();
        Ok((i, ()))
    }

    #[inline(never)]
    fn result_name(&mut self, i: Input<'a>, name: &mut Option<Symbol<'a>>) -> Parsed<'a, ()> {
        let (i, written) = symbol(b'%', i)?;
        *name = Some(written);
        punct(b'=')(i)
    }

    /// `{"," attachment}`. Yields the `!dbg` location, and keeps the others in the body.
    #[inline(always)]
    fn instruction_attachments(&mut self, mut i: Input<'a>) -> Parsed<'a, Option<MdId>> {
        let mut location = None;
        if let Some((rest, number)) = i.behind(b", !dbg ").and_then(|i| numbered(b'!', i)) {
            (i, location) = (rest, Some(self.unit.references.numbered(number)));
        }
        if peek(i) == b',' { self.later_attachments(i, location) } else { Ok((i, location)) }
    }

    #[inline(never)]
    fn later_attachments(
        &mut self,
        mut i: Input<'a>,
        mut location: Option<MdId>,
    ) -> Parsed<'a, Option<MdId>> {
        let first = self.body.attachments.len();
        // A bit for each known kind so far; custom kinds share the last.
        let (mut seen, mut may_repeat) = (0u64, false);
        while let Some(at) = after(b',', i) {
            let attachment;
            (i, attachment) = self.attachment(at)?;
            match (attachment.kind, attachment.value) {
                (AttachmentKind::Known(MdKind::Dbg), MdValue::Node(node)) => location = Some(node),
                (AttachmentKind::Known(MdKind::Dbg), _) => {
                    self.debug_fault(at, "a `!dbg` attachment is not a location");
                }
                (kind, _) => {
                    let bit = if let AttachmentKind::Known(kind) = kind { kind as u32 } else { 63 };
                    may_repeat |= seen >> bit.min(63) & 1 != 0;
                    seen |= 1 << bit.min(63);
                    self.body.attachments.push(attachment);
                }
            }
        }
        if may_repeat {
            self.drop_replaced_attachments(first);
        }
        Ok((i, location))
    }

    /// Of two attachments of one kind on an instruction, the later holds.
    #[cold]
    fn drop_replaced_attachments(&mut self, first: usize) {
        let texts = &self.unit.module.texts;
        let key = |kind| match kind {
            AttachmentKind::Known(kind) => Ok(kind),
            AttachmentKind::Custom(name) => Err(&texts[name]),
        };
        let written = self.body.attachments.drain(first..);
        let by_kind: OrderedMap<_, _> = written.map(|a| (key(a.kind), a)).collect();
        self.body.attachments.extend(by_kind.into_values());
    }

    /// Rule `use_list_order`, behind its keyword at `at`. The order means nothing outside LLVM.
    pub fn use_list_order(&mut self, at: Input<'a>, i: Input<'a>) -> Parsed<'a, ()> {
        let (i, ty) = self.ty(i)?;
        let (i, _) = self.value(i, ty)?;
        self.use_indices(at, i)
    }

    /// Rule `use_indices`.
    pub fn use_indices(&mut self, at: Input<'a>, i: Input<'a>) -> Parsed<'a, ()> {
        let (start, ()) = comma(i)?;
        let mut indices = Vec::new();
        let (i, ()) = list(CURLY, start, |i| uint32.map(|index| indices.push(index)).parse(i))?;
        let was_sorted = indices.is_sorted();
        indices.arrange();
        if was_sorted || !indices.iter().copied().eq(0..indices.len() as u32) {
            self.invalid(start, "these indices must be a permutation that changes the order");
        }
        let offset = self.offset(at);
        self.unit.findings.ledger.lose("uselistorder", "module", offset);
        Ok((i, ()))
    }
}
