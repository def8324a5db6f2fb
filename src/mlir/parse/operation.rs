//! Operations, blocks and regions: the generic syntax, and what all custom syntax shares.

use std::mem;

use nom::Parser as _;
use nom::sequence::{delimited, terminated};

use smallvec::SmallVec;

use super::names::Names;
use super::token::{
    BRACKETS, Input, PARENS, Parsed, after, bare_id, commas, decimal, expected, list, prefixed,
    refuse, string, token,
};
use super::{Parser, instruction, symbol};
use crate::diag::Code;
use crate::ir::{Offset, Run, TypeId};
use crate::mlir::document::{
    Attr, Block, Entry, Operation, Span, Successor, TopLevel, ValueId, ValueInfo,
};
use crate::mlir::intrinsic;
use crate::mlir::opcode::Opcode;

/// What has been read of the operation at hand. Its properties are among the open entries.
#[derive(Default)]
pub struct PartialOperation {
    pub operands: Vec<ValueId>,
    pub successors: Vec<Successor>,
    pub result: Option<TypeId>,
    pub attributes: Run,
    pub blocks: Run,
}

/// The names of the region at hand. Every region of the dialect is isolated from those around it.
pub struct Scope<'a> {
    values: Names<'a, ValueId>,
    labels: Names<'a, u32>,
    /// By order of first mention: where that was, and the block's index once it is defined.
    targets: Vec<(Offset, Option<u32>)>,
}

impl Scope<'_> {
    pub fn new(source_len: usize) -> Self {
        Self {
            values: Names::new(source_len / 2),
            labels: Names::new(source_len / 2),
            targets: Vec::new(),
        }
    }
}

impl<'a> Parser<'a> {
    /// Rule `top_level_operation`; only an `outermost` one may be the module.
    pub(super) fn top_level(&mut self, input: Input<'a>, outermost: bool) -> Parsed<'a> {
        let is_alone = self.document.top_level.is_empty() && self.document.module.is_none();
        let is_allowed = |opcode: Opcode| match opcode {
            Opcode::Module => outermost && is_alone,
            _ => opcode.is_top_level(),
        };
        if self.document.module.is_some() {
            return Err(refuse(input, Code::Unsupported, "{} stands outside the module"));
        }
        let (rest, operation) = self.operation(input, is_allowed)?;
        match operation.opcode {
            Opcode::Module => self.document.module = Some(operation),
            _ => self.document.top_level.push(TopLevel { operation, blocks: self.draft.blocks }),
        }
        Ok((rest, ()))
    }

    /// Rule `operation`.
    #[inline]
    fn operation(
        &mut self,
        input: Input<'a>,
        is_allowed: impl Fn(Opcode) -> bool,
    ) -> Parsed<'a, Operation> {
        let (start, bound) = self.results(input)?;
        let is_generic = start.starts_with(b"\"");
        let (rest, name) = (if is_generic { string(start) } else { bare_id(start) })
            .map_err(|_| expected(start, "an operation"))?;
        let at_name = self.at(self.offset(name));
        let opcode = Opcode::from_name(name).ok_or_else(|| {
            refuse(at_name, Code::Unsupported, "{} is not an operation of the LLVM dialect")
        })?;
        if !is_allowed(opcode) {
            return Err(refuse(at_name, Code::Unsupported, "{} cannot stand here"));
        }

        let mark = self.open_entries.len();
        self.draft.operands.clear();
        self.draft.successors.clear();
        (self.draft.result, self.draft.attributes, self.draft.blocks) = Default::default();
        let (rest, ()) = match opcode {
            _ if is_generic => self.generic_operation(rest, opcode, mark)?,
            Opcode::Intrinsic => intrinsic::parse_custom(self, name, rest)?,
            _ if opcode == Opcode::Module || opcode.is_top_level() => {
                self.follow(symbol::format(opcode), rest)?
            }
            _ => self.follow(instruction::format(opcode), rest)?,
        };
        let (rest, location) = self.trailing_location(rest)?;

        let result = match (bound, self.draft.result) {
            ([], None) => None,
            ([], Some(ty)) => {
                let info = ValueInfo {
                    name: Span::default(),
                    ty,
                    uses: 0,
                    location: None,
                    is_defined: true,
                };
                Some(self.document.values.push(info))
            }
            (_, Some(ty)) => Some(self.define(input, bound, ty)),
            (_, None) => {
                self.note(input, Code::InvalidIr, "there is no result for {} to name");
                None
            }
        };
        let document = &mut self.document;
        let operation = Operation {
            opcode,
            result,
            location,
            operands: Run::append(&mut document.operands, self.draft.operands.iter().copied()),
            successors: Run::append(
                &mut document.successors,
                self.draft.successors.iter().copied(),
            ),
            attributes: self.draft.attributes,
            properties: self.close_entries(mark),
            name: self.span(name),
        };
        Ok((rest, operation))
    }

    /// Rule `results`; gives the name, or nothing. No operation that we read has several results.
    #[inline]
    fn results(&mut self, input: Input<'a>) -> Parsed<'a, &'a [u8]> {
        if !input.starts_with(b"%") {
            return Ok((input, &[]));
        }
        let (rest, name) = prefixed(input, b'%', "a value")?;
        if let Some(rest) = after(rest, "=") {
            return Ok((rest, name));
        }
        let (rest, ()) = commas(input, |input| {
            let (rest, _) = prefixed(input, b'%', "a value")?;
            Ok((after(rest, ":").map_or(Ok((rest, 1)), decimal::<u32>)?.0, ()))
        })?;
        let (rest, ()) = token("=")(rest)?;
        let message = "{} has several results, so it is not an operation of the LLVM dialect";
        Err(refuse(rest.strip_prefix(b"\"").unwrap_or(rest), Code::Unsupported, message))
    }

    /// Rule `generic_operation`, from behind its name.
    fn generic_operation(&mut self, start: Input<'a>, opcode: Opcode, mark: usize) -> Parsed<'a> {
        let (mut input, ()) = list(start, PARENS, |i| self.operand(i))?;
        if input.starts_with(b"[") {
            (input, ()) = list(input, BRACKETS, |input| {
                let (rest, block) = self.label(input)?;
                Ok((
                    rest,
                    self.draft.successors.push(Successor { block, operands: Run::default() }),
                ))
            })?;
        }
        if let Some(rest) = after(input, "<") {
            let (rest, run) = terminated(|i| self.dictionary(i), token(">")).parse(rest)?;
            self.open_entries.extend_from_slice(&self.document.entries[run.range()]);
            input = rest;
        }
        if opcode == Opcode::Module {
            (input, ()) =
                delimited(token("("), |i| self.module_body(i), token(")")).parse(input)?;
        } else if opcode.has_region() {
            (input, ()) =
                delimited(token("("), |i| self.region(i, None), token(")")).parse(input)?;
        }
        let (input, ()) = terminated(|i| self.attribute_dictionary(i), token(":")).parse(input)?;
        let (rest, ()) = self.function_type(input, 0)?;
        if !self.draft.successors.is_empty() && self.hand_out_operands(opcode, mark).is_none() {
            self.note(start, Code::InvalidIr, "the segment sizes do not fit the operands");
        }
        Ok((rest, ()))
    }

    /// Generic syntax lists the operands of successors with the others; this gives each its own.
    fn hand_out_operands(&mut self, opcode: Opcode, mark: usize) -> Option<()> {
        let document = &self.document;
        let sizes = |key: &str| -> Option<SmallVec<[usize; 4]>> {
            let attributes = &document.entries[self.draft.attributes.range()];
            let mut entries = self.open_entries[mark..].iter().chain(attributes);
            let found = entries.find(|entry| entry.key == key.as_bytes())?;
            document.array(found.value)?.iter().map(|&size| document.number(size)).collect()
        };
        let segments = sizes("operandSegmentSizes").unwrap_or_default();
        let (own, shares) = match opcode {
            Opcode::Br => (0, SmallVec::from_slice(&[self.draft.operands.len()])),
            Opcode::CondBr | Opcode::Invoke => {
                (*segments.first()?, SmallVec::from_slice(segments.get(1..3)?))
            }
            Opcode::Switch => {
                let mut shares = sizes("case_operand_segments")?;
                shares.insert(0, *segments.get(1)?);
                (1, shares)
            }
            Opcode::IndirectBr => (1, sizes("indbr_operand_segments")?),
            _ => return None,
        };
        let end = shares.iter().try_fold(own, |end, &share| end.checked_add(share))?;
        if shares.len() != self.draft.successors.len() || end > self.draft.operands.len() {
            return None;
        }
        let mut passed = self.draft.operands.drain(own..end);
        for (successor, share) in self.draft.successors.iter_mut().zip(shares) {
            successor.operands =
                Run::append(&mut self.document.operands, passed.by_ref().take(share));
        }
        Some(())
    }

    /// Rule `module_body`.
    pub(super) fn module_body(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (mut input, ()) = token("{")(input)?;
        if input.starts_with(b"^") {
            input = (|i| prefixed(i, b'^', "a block"), token(":")).parse(input)?.0;
        }
        let outer = mem::take(&mut self.draft);
        while !input.starts_with(b"}") {
            (input, ()) = self.top_level(input, false)?;
        }
        self.draft = outer;
        token("}")(input)
    }

    /// Rule `region`. Where a signature has defined the entry block's arguments, they are `args`.
    pub(super) fn region(&mut self, input: Input<'a>, args: Option<Run>) -> Parsed<'a> {
        let (mut input, ()) = token("{")(input)?;
        let outer = mem::take(&mut self.draft);
        let (first_block, first_successor) =
            (self.document.blocks.len(), self.document.successors.len());
        let first_value = self.document.values.len();
        while !input.starts_with(b"}") {
            let index = self.document.blocks.len() - first_block;
            let mut block = Block {
                label: self.span(&input[..0]),

                args: args.unwrap_or_default(),
                operations: Run::default(),
            };
            if input.starts_with(b"^") {
                if index == 0 && block.args.len > 0 {
                    self.note(
                        input,
                        Code::Redefined,
                        "{} names the entry block, whose arguments have names",
                    );
                }
                (input, (block.label, block.args)) = self.block_header(input, index)?;
            }
            let first = self.document.operations.len();
            while !matches!(input.first(), Some(b'^' | b'}')) {
                let is_allowed =
                    |opcode: Opcode| opcode != Opcode::Module && !opcode.is_top_level();
                let (rest, operation) = self.operation(input, is_allowed)?;
                self.document.operations.push(operation);
                input = rest;
            }
            block.operations = Run::between(first, self.document.operations.len());
            self.document.blocks.push(block);
        }
        self.draft = PartialOperation {
            blocks: Run::between(first_block, self.document.blocks.len()),
            ..outer
        };
        self.close_scope(first_value, first_successor);
        token("}")(input)
    }

    /// Checks that the region defines all that it uses, and forgets its names.
    fn close_scope(&mut self, first_value: usize, first_successor: usize) {
        let values = &self.document.values.items[first_value..];
        let value = values.iter().find(|value| !value.is_defined).map(|value| value.name.first - 1);
        let label = self.scope.targets.iter().find(|target| target.1.is_none());
        if let Some(offset) = value.or(label.map(|target| target.0)) {
            self.note(self.at(offset), Code::Undefined, "{} is never defined");
        }
        for successor in &mut self.document.successors[first_successor..] {
            successor.block = self.scope.targets[successor.block as usize].1.unwrap_or_default();
        }

        self.forget_names();
    }

    pub(super) fn forget_names(&mut self) {
        self.scope.values.clear();
        self.scope.labels.clear();
        self.scope.targets.clear();
    }

    /// Rule `block_header`.
    fn block_header(&mut self, input: Input<'a>, index: usize) -> Parsed<'a, (Span, Run)> {
        let (_, name) = prefixed(input, b'^', "a block")?;
        let (mut rest, target) = self.label(input)?;
        if self.scope.targets[target as usize].1.replace(index as u32).is_some() {
            self.note(input, Code::Redefined, "{} is defined twice");
        }
        let first = self.document.operands.len();
        if rest.starts_with(b"(") {
            (rest, ()) = list(rest, PARENS, |input| {
                let (rest, _) = self.argument(input)?;
                self.argument_location(rest)
            })?;
        }
        let args = Run::between(first, self.document.operands.len());
        Ok((token(":")(rest)?.0, (self.span(name), args)))
    }

    /// Rule `argument`, which is defined and added to the document's operands.
    pub(super) fn argument(&mut self, input: Input<'a>) -> Parsed<'a, TypeId> {
        let (rest, name) = terminated(|i| prefixed(i, b'%', "a value"), token(":")).parse(input)?;
        let (rest, ty) = self.ty(rest)?;
        let value = self.define(input, name, ty);
        self.document.operands.push(value);
        Ok((rest, ty))
    }

    /// Rule `label`; gives its number by first mention, which `close_scope` turns into an index.
    pub(super) fn label(&mut self, input: Input<'a>) -> Parsed<'a, u32> {
        let (rest, name) = prefixed(input, b'^', "a block")?;
        let offset = self.offset(input);
        let Scope { labels, targets, .. } = &mut self.scope;
        let target = *labels.slot(name).get_or_insert_with(|| {
            targets.push((offset, None));
            targets.len() as u32 - 1
        });
        Ok((rest, target))
    }

    #[inline]
    fn named_value(&mut self, name: &'a [u8]) -> ValueId {
        let fresh = ValueInfo {
            name: self.span(name),
            ty: TypeId::VOID,
            uses: 0,
            location: None,
            is_defined: false,
        };
        *self.scope.values.slot(name).get_or_insert_with(|| self.document.values.push(fresh))
    }

    #[inline]
    fn define(&mut self, input: Input<'a>, name: &'a [u8], ty: TypeId) -> ValueId {
        let value = self.named_value(name);
        let info = &mut self.document.values[value];
        if mem::replace(&mut info.is_defined, true) {
            self.note(input, Code::Redefined, "{} is defined twice");
        } else if ![TypeId::VOID, ty].contains(&mem::replace(&mut info.ty, ty)) {
            self.note(input, Code::TypeMismatch, "{} has another type where it is used");
        }
        value
    }

    /// Rule `value`, as the next operand.
    #[inline]
    pub fn operand(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, name) = prefixed(input, b'%', "a value")?;
        let value = self.named_value(name);
        self.document.values[value].uses += 1;
        Ok((rest, self.draft.operands.push(value)))
    }

    /// The operands read so far.
    pub fn operands(&mut self) -> &mut Vec<ValueId> {
        &mut self.draft.operands
    }

    /// Notes that the text at `input` gives operand `index` the type `ty`.
    #[inline]
    pub fn expect_type(&mut self, input: Input<'a>, index: usize, ty: TypeId) {
        let Some(&value) = self.draft.operands.get(index) else {
            return self.note(input, Code::TypeMismatch, "there are more types than operands");
        };
        let info = &mut self.document.values[value];
        if info.ty == TypeId::VOID && !info.is_defined {
            info.ty = ty;
        }
        if info.ty != ty || ty == TypeId::VOID {
            self.note(input, Code::TypeMismatch, "the operand does not have this type");
        }
    }

    /// A `type`, as that of operand `index`.
    #[inline]
    pub fn operand_type(&mut self, input: Input<'a>, index: usize) -> Parsed<'a, TypeId> {
        let (rest, ty) = self.ty(input)?;
        self.expect_type(input, index, ty);
        Ok((rest, ty))
    }

    #[inline]
    pub fn set_result(&mut self, ty: TypeId) {
        self.draft.result = Some(ty);
    }

    /// Adds a property to the operation at hand.
    #[inline]
    pub fn set(&mut self, key: &'static str, value: Attr) {
        self.open_entries.push(Entry { key: key.as_bytes(), value });
    }

    /// An optional `dictionary`, as the attributes of the operation at hand.
    #[inline]
    pub fn attribute_dictionary(&mut self, mut input: Input<'a>) -> Parsed<'a> {
        if input.starts_with(b"{") {
            (input, self.draft.attributes) = self.dictionary(input)?;
        }
        Ok((input, ()))
    }

    /// Rule `typed_values`, as further operands.
    pub fn typed_values(&mut self, input: Input<'a>) -> Parsed<'a> {
        let mut next = self.draft.operands.len();
        let (input, ()) =
            terminated(|i| commas(i, |i| self.operand(i)), token(":")).parse(input)?;
        let (rest, ()) = commas(input, |input| {
            next += 1;
            Ok((self.operand_type(input, next - 1)?.0, ()))
        })?;
        Ok((rest, self.all_typed(input, next)))
    }

    /// Checks that the `typed` operands are all that there are.
    pub(super) fn all_typed(&mut self, input: Input<'a>, typed: usize) {
        if typed != self.draft.operands.len() {
            self.note(input, Code::TypeMismatch, "there is not one type for each operand");
        }
    }

    /// Rule `function_type`, which types the operands from `first` on, and the result.
    pub fn function_type(&mut self, input: Input<'a>, first: usize) -> Parsed<'a> {
        let mut next = first;
        let (rest, ()) = list(input, PARENS, |input| {
            next += 1;
            Ok((self.operand_type(input, next - 1)?.0, ()))
        })?;
        self.all_typed(input, next);
        let (rest, ()) = token("->")(rest)?;
        let mut result = |input| match self.ty(input)? {
            _ if self.draft.result.is_some() => Err(expected(input, "at most one result")),
            (rest, ty) => Ok((rest, self.set_result(ty))),
        };
        if rest.starts_with(b"(") { list(rest, PARENS, result) } else { result(rest) }
    }

    /// Rule `successor`.
    pub(super) fn successor(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (mut input, block) = self.label(input)?;
        let own = self.draft.operands.len();
        if let Some(rest) = after(input, "(") {
            input = if rest.starts_with(b")") { rest } else { self.typed_values(rest)?.0 };
            (input, ()) = token(")")(input)?;
        }
        let operands = Run::append(&mut self.document.operands, self.draft.operands.drain(own..));
        Ok((input, self.draft.successors.push(Successor { block, operands })))
    }
}
