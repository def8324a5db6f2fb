//! Operations: the generic syntax, and what all custom syntax shares.

use nom::Parser as _;
use nom::sequence::terminated;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::attribute::{is_all_of, short_text};
use super::names::Name;
use super::token::{
    BRACKETS, Error, Input, PARENS, Parsed, after, at, at_brace, blank, commas, decimal, expected,
    id_or_string, list, refuse, token,
};
use super::types::TypeList;
use crate::arena::{Entity, Run};
use crate::ascii::is_same;
use crate::diag::Code;
use crate::mlir::dialect::{self, Absent, Enum, Key, Kind, Opcode, Row, UNLISTED, llvm};
use crate::mlir::document::{Attr, Operation, Region, Span};
use crate::mlir::op::{Successor, TypeId, ValueId};
use crate::mlir::targets;

/// What has been read of the operation at hand.
pub struct Draft {
    pub row: &'static Row,
    pub name: Span,
    pub operands: Vec<ValueId>,
    pub results: TypeList,
    pub successors: Vec<Successor>,
    pub properties: Vec<(Key, Attr)>,
    pub attributes: Run,
    /// The arguments of its region, if a signature has named them.
    pub arguments: Run,
    pub regions: Vec<Region>,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            row: &UNLISTED,
            name: Span::default(),
            operands: Vec::new(),
            results: TypeList::new(),
            successors: Vec::new(),
            properties: Vec::new(),
            attributes: Run::default(),
            arguments: Run::default(),
            regions: Vec::new(),
        }
    }
}

/// The short dictionaries of operations, by the address of a row and their text.
#[derive(Default)]
pub struct Sorted<'a> {
    /// A stretch of `properties`, and the other attributes.
    known: FxHashMap<(usize, &'a [u8]), (Run, Run)>,
    properties: Vec<(Key, Attr)>,
}

/// Each name that results are bound to, and how many it stands for.
type Bindings<'a> = SmallVec<[(Name<'a>, u32); 1]>;

/// Rule `results`.
#[inline(never)]
pub fn bindings(input: Input<'_>) -> Parsed<'_, Bindings<'_>> {
    let mut bindings = Bindings::new();
    let (rest, ()) = commas(input, |input| {
        let (rest, name) = Name::read(input, b'%', "a value")?;
        let (rest, count) = after(rest, ":").map_or(Ok((rest, 1)), decimal)?;
        Ok((rest, bindings.push((name, count))))
    })?;
    Ok((token("=")(rest)?.0, bindings))
}

impl<'a> Parser<'a> {
    /// Rule `operation`.
    #[inline]
    pub(super) fn operation(&mut self, input: Input<'a>) -> Parsed<'a, Operation> {
        // The names of results are mostly one. Others are read again when they are bound.
        let (start, only) = match at(input, b'%').then(|| Name::read(input, b'%', "")) {
            None => (input, None),
            Some(Ok(([b'=', rest @ ..], name))) => (blank(rest), Some(name)),
            Some(_) => (bindings(input)?.0, None),
        };
        let is_generic = at(start, b'"');
        let (rest, name, row) = match self.recent_rows.find(start) {
            Some((row, name, rest)) => (blank(rest), name, row),
            None => self.operation_name(start)?,
        };
        let name_span = self.span(name);
        let draft = &mut self.draft;
        (draft.row, draft.name) = (row, name_span);
        (draft.attributes, draft.arguments) = Default::default();
        let (rest, ()) = match row.custom {
            _ if is_generic => self.generic_operation(rest)?,
            Some(_) => self.custom_operation(rest)?,
            None if *row == targets::ROW => self.target_operation(name, rest)?,
            None if *row == UNLISTED => {
                let message = "{} is not an operation of the LLVM dialect";
                return Err(refuse(start, Code::Unsupported, message));
            }
            None => return Err(refuse(start, Code::Syntax, "{} has only the generic syntax")),
        };
        let (rest, location) = self.trailing_location(rest)?;

        let results = match (only, self.draft.results.as_slice()) {
            (None, []) if start.len() == input.len() => Run::default(),
            (Some(name), &[ty]) => {
                let value = self.define(name, 0, ty);
                Run::append(&mut self.document.code.lists, [value])
            }
            _ => self.bind_results(input),
        };
        self.draft.results.clear();
        let (code, draft) = (&mut self.document.code, &mut self.draft);
        let operation = Operation {
            row,
            name: name_span,
            results,
            operands: Run::take(&mut code.lists, &mut draft.operands),
            successors: Run::take(&mut code.successors, &mut draft.successors),
            properties: Run::take(&mut code.properties, &mut draft.properties),
            attributes: draft.attributes,
            regions: Run::take(&mut code.regions, &mut draft.regions),
            location,
        };
        if operation.successors.len > 0 {
            self.scope.note_successors(operation.successors);
        } else if row.code == Opcode::Func {
            self.close_signature();
        }
        Ok((rest, operation))
    }

    /// The name at `start`, bare or in quotes, and its row.
    #[inline(never)]
    fn operation_name(
        &mut self,
        start: Input<'a>,
    ) -> Result<(Input<'a>, &'a [u8], &'static Row), nom::Err<Error>> {
        let (rest, name) = id_or_string(start).map_err(|_| expected(start, "an operation"))?;
        let listed = dialect::find(name).inspect(|row| self.recent_rows.note(start, row));
        let row = listed.unwrap_or_else(|| match name {
            b"module" => &llvm::MODULE,
            _ if targets::find(name).is_some() => &targets::ROW,
            _ => &UNLISTED,
        });
        Ok((rest, name, row))
    }

    /// Defines the results of the operation at hand, which starts at `input`.
    #[inline(never)]
    fn bind_results(&mut self, input: Input<'a>) -> Run {
        let first = self.document.code.lists.len();
        let bindings = bindings(input).map(|(_, all)| all).unwrap_or_default();
        let mut names = bindings.iter().flat_map(|&(name, n)| (0..n).map(move |at| (name, at)));
        for position in 0..self.draft.results.len() {
            let (name, index) = names.next().unwrap_or_else(|| {
                if !bindings.is_empty() {
                    self.note(input, Code::InvalidIr, "{} names too few results");
                }
                (Name::of(&input[..0]), 0)
            });
            let value = self.define(name, index, self.draft.results[position]);
            self.document.code.lists.push(value);
        }
        if names.next().is_some() {
            self.note(input, Code::InvalidIr, "there is no result for {} to name");
        }
        Run::between(first, self.document.code.lists.len())
    }

    /// Rule `generic_operation`, from behind its name.
    fn generic_operation(&mut self, start: Input<'a>) -> Parsed<'a> {
        let (mut input, ()) = list(start, PARENS, |i| self.operand(i))?;
        if at(input, b'[') {
            (input, ()) = list(input, BRACKETS, |input| {
                let (rest, block) = self.label(input)?;
                Ok((
                    rest,
                    self.draft.successors.push(Successor { block, operands: Run::default() }),
                ))
            })?;
        }
        if at(input, b'<') {
            (input, ()) = self.properties(input)?;
        }
        if at(input, b'(') {
            (input, ()) = list(input, PARENS, |i| self.region(i))?;
        }
        let (input, ()) = terminated(|i| self.attribute_dictionary(i), token(":")).parse(input)?;
        let (rest, ()) = self.function_type(input)?;
        let passes_operands = !self.draft.successors.is_empty() && *self.draft.row != UNLISTED;
        if passes_operands && self.hand_out_operands().is_none() {
            self.note(start, Code::InvalidIr, "the segment sizes do not fit the operands");
        }
        Ok((rest, ()))
    }

    /// Generic syntax lists the operands of successors with the others; this gives each its own.
    fn hand_out_operands(&mut self) -> Option<()> {
        let (document, draft) = (&self.document, &self.draft);
        let sizes = |key| -> Option<SmallVec<[usize; 4]>> {
            let sizes = document.array(draft.property(key)?)?;
            sizes.iter().map(|&size| document.number(size)).collect()
        };
        let (mut segments, mut listed) = (None, None);
        for slot in draft.row.slots {
            match slot.absent {
                Absent::Segments => segments = Some(sizes(slot.key)?),
                Absent::SuccessorSegments(from) => listed = Some((from, sizes(slot.key)?)),
                _ => {}
            }
        }
        let (unlisted, listed) = listed.unwrap_or((draft.successors.len(), SmallVec::new()));
        let mut shares = match &segments {
            Some(segments) => SmallVec::<[usize; 4]>::from(segments.get(1..1 + unlisted)?),
            None => SmallVec::from_elem(draft.operands.len(), unlisted),
        };
        shares.extend(listed);
        let passed = shares.iter().try_fold(0usize, |sum, &share| sum.checked_add(share))?;
        let most = draft.operands.len().checked_sub(passed)?;
        let own = segments.map_or(most, |segments| segments[0]);
        if shares.len() != draft.successors.len() || own > most {
            return None;
        }
        let mut passed = self.draft.operands.drain(own..own + passed);
        for (successor, share) in self.draft.successors.iter_mut().zip(shares) {
            successor.operands =
                Run::append(&mut self.document.code.lists, passed.by_ref().take(share));
        }
        Some(())
    }

    /// Rule `properties`.
    pub(super) fn properties(&mut self, input: Input<'a>) -> Parsed<'a> {
        token(">")(self.attribute_dictionary(token("<")(input)?.0)?.0)
    }

    /// An optional `dictionary`, as properties and other attributes of the operation at hand.
    #[inline(always)]
    pub(super) fn attribute_dictionary(&mut self, input: Input<'a>) -> Parsed<'a> {
        if at_brace(input) { self.sorted_dictionary(input) } else { Ok((input, ())) }
    }

    fn sorted_dictionary(&mut self, input: Input<'a>) -> Parsed<'a> {
        let key = short_text(input, b'}').map(|text| (&raw const *self.draft.row as usize, text));
        if let Some(key) = key
            && let Some(&(properties, attributes)) = self.sorted.known.get(&key)
        {
            self.sorted.properties[properties.range()]
                .iter()
                .for_each(|&it| self.draft.properties.push(it));
            return Ok((blank(&input[key.1.len()..]), self.add_attributes(attributes)));
        }
        let (rest, entries) = self.dictionary(input)?;
        let first = self.draft.properties.len();
        let attributes = self.sort_out_properties(entries);
        if let Some(key) = key.filter(|key| is_all_of(key.1, input, rest)) {
            let own = self.draft.properties[first..].iter().copied();
            let properties = Run::append(&mut self.sorted.properties, own);
            self.sorted.known.insert(key, (properties, attributes));
        }
        Ok((rest, self.add_attributes(attributes)))
    }

    /// Sets those of `entries` that the row has a slot for, and gives the others.
    fn sort_out_properties(&mut self, entries: Run) -> Run {
        let mark = self.open_entries.len();
        for index in entries.range() {
            let entry = self.document.entries[index];
            let mut keys = self.draft.row.all_slots().map(|slot| slot.key);
            match keys.find(|key| is_same(key.name().as_bytes(), entry.key)) {
                Some(key) => self.set(key, self.normalized(key, entry.value)),
                None => self.open_entries.push(entry),
            }
        }
        self.close_entries(mark)
    }

    /// Makes the value of an enumerated property a case, if it is one.
    fn normalized(&self, key: Key, value: Attr) -> Attr {
        let Kind::Enum(cases) = key.kind() else { return value };
        self.case_of(cases, value).map_or(value, Attr::Case)
    }

    fn case_of(&self, cases: &Enum, value: Attr) -> Option<u32> {
        let document = &self.document;
        let Attr::Node(node) = value else { return document.number(value) };
        let params = document.nodes.can_see(node.index()).then(|| document.params(node))?;
        let word =
            |value| if let Attr::Word(word) = value { Some(document.text(word)) } else { None };
        let mut numbers = params.iter().map(|param| cases.number(word(param.value)?));
        let first = numbers.next()??;
        numbers
            .try_fold(first, |all, more| Some(all | more.filter(|_| cases.word(first).is_none())?))
    }

    #[inline(always)]
    pub(super) fn add_attributes(&mut self, more: Run) {
        let (entries, known) = (&mut self.document.entries, &mut self.draft.attributes);
        match (known.len, more.len) {
            (_, 0) => {}
            (0, _) => *known = more,
            _ => *known = entries.append([&entries[*known], &entries[more]].concat()),
        }
    }

    /// Adds a property to the operation at hand.
    #[inline]
    pub(super) fn set(&mut self, key: Key, value: Attr) {
        self.draft.properties.push((key, value));
    }

    /// A `use`, as the next operand.
    #[inline]
    pub(super) fn operand(&mut self, input: Input<'a>) -> Parsed<'a> {
        self.used_value(input).map(|(rest, value)| (rest, self.draft.operands.push(value)))
    }

    /// Notes that the text at `input` gives operand `index` the type `ty`.
    #[inline]
    pub(super) fn expect_type(&mut self, input: Input<'a>, index: usize, ty: TypeId) {
        let Some(&value) = self.draft.operands.get(index) else {
            return self.note(input, Code::TypeMismatch, "there are more types than operands");
        };
        let value = &mut self.document.code.values[value];
        if value.ty == TypeId::VOID && !value.is_defined {
            value.ty = ty;
        }
        if value.ty != ty || ty == TypeId::VOID {
            self.note(input, Code::TypeMismatch, "the operand does not have this type");
        }
    }

    /// A `type`, as that of operand `index`.
    #[inline]
    pub(super) fn operand_type(&mut self, input: Input<'a>, index: usize) -> Parsed<'a> {
        self.ty(input).map(|(rest, ty)| (rest, self.expect_type(input, index, ty)))
    }

    /// Rule `typed_values`, as further operands.
    pub(super) fn typed_values(&mut self, input: Input<'a>) -> Parsed<'a> {
        let mut next = self.draft.operands.len();
        let (input, ()) =
            terminated(|i| commas(i, |i| self.operand(i)), token(":")).parse(input)?;
        let (rest, ()) = commas(input, |input| {
            next += 1;
            self.operand_type(input, next - 1)
        })?;
        Ok((rest, self.all_typed(input, next)))
    }

    /// Checks that the `typed` operands are all that there are.
    pub(super) fn all_typed(&mut self, input: Input<'a>, typed: usize) {
        if typed != self.draft.operands.len() {
            self.note(input, Code::TypeMismatch, "there is not one type for each operand");
        }
    }

    /// Rule `function_type`, which types all operands and results.
    pub(super) fn function_type(&mut self, input: Input<'a>) -> Parsed<'a> {
        let mut next = 0;
        let (rest, ()) = list(input, PARENS, |input| {
            next += 1;
            self.operand_type(input, next - 1)
        })?;
        self.all_typed(input, next);
        let (rest, ()) = token("->")(rest)?;
        let mut result =
            |input| self.ty(input).map(|(rest, ty)| (rest, self.draft.results.push(ty)));
        if at(rest, b'(') { list(rest, PARENS, result) } else { result(rest) }
    }

    /// Rule `successor`.
    pub(super) fn successor(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (mut input, block) = self.label(input)?;
        let own = self.draft.operands.len();
        if let Some(rest) = after(input, "(") {
            input = if at(rest, b')') { rest } else { self.typed_values(rest)?.0 };
            (input, ()) = token(")")(input)?;
        }
        let operands = Run::copy(&mut self.document.code.lists, &self.draft.operands[own..]);
        self.draft.operands.truncate(own);
        Ok((input, self.draft.successors.push(Successor { block, operands })))
    }
}

impl Draft {
    pub fn property(&self, key: Key) -> Option<Attr> {
        self.properties.iter().find(|property| property.0 == key).map(|property| property.1)
    }
}
