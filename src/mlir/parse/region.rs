//! Regions, blocks, and the names of values and blocks.

use std::mem;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Parser;
use super::names::{Name, Names};
use super::token::{Input, PARENS, Parsed, at, blank, decimal, list, token};
use crate::arena::{Entity, Offset, Run};
use crate::diag::Code;
use crate::mlir::dialect::{Key, Opcode};
use crate::mlir::document::{Attr, Block, Operation, Region, Span, Value};
use crate::mlir::op::{BlockId, TypeId, ValueId};

/// The blocks that one region names.
struct Labels<'a> {
    numbers: Names<'a, u32>,
    /// By order of first mention: where that was, and the block's index once it is defined.
    targets: Vec<(Offset, Option<u32>)>,
    /// The successors that name them.
    uses: Vec<Run>,
}

/// The names of the function at hand, and its unfinished parts.
pub struct Scope<'a> {
    values: Names<'a, ValueId>,
    /// `%name#1` and so on.
    later_results: IndexMap<(&'a [u8], u32), ValueId, FxBuildHasher>,
    /// The first value that has not been checked to have a definition.
    first_value: usize,
    labels: Labels<'a>,
    /// How many regions are open, other than those of modules.
    depth: usize,
    /// What open regions hold, innermost last.
    operations: Vec<Operation>,
    blocks: Vec<Block>,
    /// Where each outermost region is, and the name of its symbol. The last may be open.
    symbols: Vec<(Span, Span)>,
}

impl Labels<'_> {
    fn new(room: usize) -> Self {
        Self { numbers: Names::local(room), targets: Vec::new(), uses: Vec::new() }
    }
}

impl Scope<'_> {
    pub fn new(source_len: usize) -> Self {
        Self {
            values: Names::local(source_len / 2),
            later_results: IndexMap::default(),
            first_value: 0,
            labels: Labels::new(source_len / 2),
            depth: 0,
            operations: Vec::new(),
            blocks: Vec::new(),
            symbols: Vec::new(),
        }
    }

    /// The name of the function or global whose region holds `offset`.
    pub fn symbol_at(&self, offset: Offset) -> Option<Span> {
        let found = self.symbols.iter().rfind(|(region, _)| region.first <= offset);
        found.filter(|(region, _)| offset - region.first < region.len).map(|found| found.1)
    }

    pub fn note_successors(&mut self, successors: Run) {
        self.labels.uses.push(successors);
    }

    /// For a document whose code has been cleared.
    pub fn restart(&mut self) {
        self.first_value = 0;
        self.symbols.clear();
    }
}

impl<'a> Parser<'a> {
    /// Rule `region`, as the next of the operation at hand.
    pub(super) fn region(&mut self, input: Input<'a>) -> Parsed<'a> {
        let code = self.draft.row.code;
        if matches!(code, Opcode::Func | Opcode::Global)
            && self.scope.depth == 0
            && let Some(len) = self.region_to_skip(self.draft.name, input)
        {
            let text = self.span(&input[..len]);
            self.draft.regions.push(Region { blocks: Run::default(), text, is_skipped: true });
            return Ok((blank(&input[len..]), ()));
        }
        let (is_module, is_outermost) = (code == Opcode::Module, self.scope.depth == 0);
        let first = self.offset(input);
        let symbol = self.draft.properties.iter().find_map(|property| match *property {
            (Key::SymName, Attr::String(name)) if is_outermost && !is_module => Some(name),
            _ => None,
        });
        self.scope.symbols.extend(symbol.map(|name| (Span { first, len: u32::MAX }, name)));
        let outer_labels = (is_module || !is_outermost)
            .then(|| mem::replace(&mut self.scope.labels, Labels::new(0)));
        let (outer, first_value) = (mem::take(&mut self.draft), self.document.code.values.len());
        self.scope.depth += usize::from(!is_module);
        let (end, blocks) = self.nested(input, |p, input| p.blocks(input, outer.arguments))?;
        self.scope.depth -= usize::from(!is_module);
        self.resolve_labels();
        match outer_labels {
            Some(labels) => self.scope.labels = labels,
            None => self.close_scope(),
        }
        if !is_outermost {
            self.forget_values_from(first_value);
        }
        let text = Span::between(first as usize, self.offset(end) as usize + 1);
        if let (Some(_), Some(open)) = (symbol, self.scope.symbols.last_mut()) {
            open.0 = text;
        }
        self.draft = outer;
        self.draft.regions.push(Region { blocks, text, is_skipped: false });
        token("}")(end)
    }

    /// All of a region but its `}`. Where a signature has named its arguments, they are `args`.
    fn blocks(&mut self, input: Input<'a>, args: Run) -> Parsed<'a, Run> {
        let (mut input, ()) = token("{")(input)?;
        let first_block = self.scope.blocks.len();
        while !at(input, b'}') {
            let index = self.scope.blocks.len() - first_block;
            let (mut label, mut args) = (self.span(&input[..0]), args);
            if at(input, b'^') {
                if index == 0 && args.len > 0 {
                    let message = "{} names the entry block, whose arguments have names";
                    self.note(input, Code::Redefined, message);
                }
                (input, (label, args)) = self.block_header(input, index)?;
            }
            let first = self.scope.operations.len();
            while !matches!(input.first(), Some(b'^' | b'}')) {
                let (rest, operation) = self.operation(input)?;
                self.scope.operations.push(operation);
                input = rest;
            }
            let operations =
                Run::copy(&mut self.document.code.operations, &self.scope.operations[first..]);
            self.scope.operations.truncate(first);
            self.scope.blocks.push(Block { label, args, operations });
        }
        let own = self.scope.blocks.drain(first_block..);
        Ok((input, Run::append(&mut self.document.code.blocks, own)))
    }

    /// Turns the number of each successor into the index of its block, and forgets the labels.
    fn resolve_labels(&mut self) {
        let Labels { numbers, targets, uses } = &mut self.scope.labels;
        for run in uses.drain(..) {
            for successor in &mut self.document.code.successors[run.range()] {
                successor.block = BlockId::at(targets[successor.block.index()].1.unwrap_or(0));
            }
        }
        numbers.clear();
        let undefined = targets.drain(..).find(|target| target.1.is_none());
        if let Some((offset, _)) = undefined {
            self.note(self.at(offset), Code::Undefined, "{} is never defined");
        }
    }

    /// Checks that all values that are used are defined, and forgets their names.
    pub(super) fn close_scope(&mut self) {
        let values = &self.document.code.values.items;
        let unchecked = &values[mem::replace(&mut self.scope.first_value, values.len())..];
        if let Some(value) = unchecked.iter().find(|value| !value.is_defined) {
            self.note(self.at(value.name.first - 1), Code::Undefined, "{} is never defined");
        }
        self.scope.values.clear();
        if !self.scope.later_results.is_empty() {
            self.scope.later_results = IndexMap::default();
        }
    }

    /// A function's signature names its arguments even if no region follows.
    pub(super) fn close_signature(&mut self) {
        if self.scope.depth == 0 {
            self.close_scope();
        }
    }

    /// What a region within a function defines is not seen outside it.
    fn forget_values_from(&mut self, first: usize) {
        for value in self.document.code.values.items[first..].iter().filter(|it| it.is_defined) {
            *self.scope.values.slot(Name::of(&self.document.source[value.name.range()])) = None;
        }
        let later = &mut self.scope.later_results;
        let own = Vec::from_iter(later.drain(later.partition_point(|_, id| id.index() < first)..));
        later.extend(own.into_iter().filter(|&(_, id)| !self.document.value(id).is_defined));
    }

    /// Rule `block_header`.
    fn block_header(&mut self, input: Input<'a>, index: usize) -> Parsed<'a, (Span, Run)> {
        let (_, Name { text: name, .. }) = Name::read(input, b'^', "a block")?;
        let (mut rest, target) = self.label(input)?;
        if self.scope.labels.targets[target.index()].1.replace(index as u32).is_some() {
            self.note(input, Code::Redefined, "{} is defined twice");
        }
        let first = self.document.code.lists.len();
        if at(rest, b'(') {
            (rest, ()) = list(rest, PARENS, |input| {
                let (rest, argument) = self.argument(input)?;
                self.argument_location(rest, argument)
            })?;
        }
        let args = Run::between(first, self.document.code.lists.len());
        Ok((token(":")(rest)?.0, (self.span(name), args)))
    }

    /// Rule `argument`, which is defined and added to the document's lists.
    pub(super) fn argument(&mut self, input: Input<'a>) -> Parsed<'a, ValueId> {
        let (rest, name) = Name::read(input, b'%', "a value")?;
        let (rest, ()) = token(":")(rest)?;
        let (rest, ty) = self.ty(rest)?;
        let value = self.define(name, 0, ty);
        self.document.code.lists.push(value);
        Ok((rest, value))
    }

    /// The optional `trailing_location` of an argument.
    pub(super) fn argument_location(&mut self, input: Input<'a>, argument: ValueId) -> Parsed<'a> {
        let (rest, location) = self.trailing_location(input)?;
        Ok((rest, self.document.code.values[argument].location = location))
    }

    /// Rule `label`; gives its number by first mention, which becomes an index at the region's end.
    pub(super) fn label(&mut self, input: Input<'a>) -> Parsed<'a, BlockId> {
        let (rest, name) = Name::read(input, b'^', "a block")?;
        let offset = self.offset(input);
        let Labels { numbers, targets, .. } = &mut self.scope.labels;
        let target = *numbers.slot(name).get_or_insert_with(|| {
            targets.push((offset, None));
            targets.len() as u32 - 1
        });
        Ok((rest, BlockId::at(target)))
    }

    /// The value `%name#index`.
    #[inline(always)]
    fn named_value(&mut self, name: Name<'a>, index: u32) -> ValueId {
        let (span, ty) = (self.span(name.text), TypeId::VOID);
        let value = Value { name: span, ty, uses: 0, location: None, is_defined: false };
        let mut fresh = || self.document.code.values.push(value);
        match index {
            0 if name.text.is_empty() => fresh(),
            0 => match self.scope.values.slot(name) {
                Some(known) => *known,
                free => *free.insert(fresh()),
            },
            _ => self.later_result(name.text, index, value),
        }
    }

    #[cold]
    fn later_result(&mut self, name: &'a [u8], index: u32, fresh: Value) -> ValueId {
        *self
            .scope
            .later_results
            .entry((name, index))
            .or_insert_with(|| self.document.code.values.push(fresh))
    }

    /// Defines `%name#index`; with an empty `name`, a value that nothing can use.
    #[inline(always)]
    pub(super) fn define(&mut self, name: Name<'a>, index: u32, ty: TypeId) -> ValueId {
        let id = self.named_value(name, index);
        let value = &mut self.document.code.values[id];
        let complaint = if mem::replace(&mut value.is_defined, true) {
            (Code::Redefined, "{} is defined twice")
        } else if !matches!(mem::replace(&mut value.ty, ty), used if used == TypeId::VOID || used == ty)
        {
            (Code::TypeMismatch, "{} has another type where it is used")
        } else {
            return id;
        };
        self.note(self.at(self.offset(name.text) - 1), complaint.0, complaint.1);
        id
    }

    /// Rule `use`.
    #[inline(never)]
    pub(super) fn used_value(&mut self, input: Input<'a>) -> Parsed<'a, ValueId> {
        let (rest, name) = Name::read(input, b'%', "a value")?;
        let (rest, index) = match rest {
            [b'#', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
                decimal(digits)?
            }
            _ => (rest, 0),
        };
        let value = self.named_value(name, index);
        self.document.code.values[value].uses += 1;
        Ok((rest, value))
    }
}
