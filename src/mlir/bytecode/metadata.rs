//! Metadata records and locations.
//!
//! MLIR reads the text of each attribute by itself, so an identity within one text is not the same
//! as in any other. What has no native encoding may therefore refer only to what has
//! `spelled_arguments`.

use smallvec::SmallVec;

use super::attr::code;
use super::layouts::{self, AttrLayout, Form};
use super::part::{Dialect, HOLE, Leaf, Part, Ref};
use crate::mlir::lexical::append;
use crate::mlir::metadata::{
    Alias, Attribute, Definitions, Entry, Family, Location, Record, Value, push_with_aliases,
};
use crate::mlir::op::{Attr, TypeId};
use crate::vocabulary::dialect_metadata::rows::{Layout, loop_annotation};
use crate::vocabulary::dwarf::{self, op};

/// An argument, with the arguments of the attribute that it is.
type Argument<'r> = (Entry<'r>, &'r [Entry<'r>]);

fn arguments<'r>(mut entries: &'r [Entry<'r>]) -> impl Iterator<Item = Argument<'r>> {
    std::iter::from_fn(move || {
        let entry = *entries.split_off_first()?;
        let len = if let Value::Attribute(_, len) = entry.value { len as usize } else { 0 };
        Some((entry, entries.split_off(..len)?))
    })
}

fn number(value: Value<'_>) -> u64 {
    match value {
        Value::Unsigned(number) => number,
        Value::Signed(number) => number as u64,
        Value::Case(_, number) | Value::Flags(_, number) => number.into(),
        Value::Bool(is_set) => is_set.into(),
        _ => 0,
    }
}

/// What an attribute has where it lies within the text of another; `None` if it may not lie there.
fn spelled_arguments<'r>(
    family: Family,
    value: Value<'_>,
    inner: &'r [Entry<'r>],
) -> Option<&'r [Entry<'r>]> {
    use loop_annotation::{endLoc, parallelAccesses, startLoc};
    let names_identity = |it: &Entry<'_>| [startLoc, endLoc, parallelAccesses].contains(&it.key);
    let is_import = |it: &Entry<'_>| matches!(it.value, Value::Alias(it) if it.family == family);
    match (family, value) {
        (Family::File | Family::LoopOptions(_) | Family::TbaaNode | Family::Domain, _) => {
            Some(inner)
        }
        (Family::Loop, _) => (!inner.iter().any(names_identity)).then_some(inner),
        (_, Value::Attribute(row, _)) => match row.mnemonic {
            "di_module" => Some(inner),
            // A module's copy of its unit needs none of the imports, which come last.
            "di_compile_unit" => inner.split(is_import).next(),
            _ => None,
        },
        _ => None,
    }
}

impl Definitions for Part<'_> {
    fn attribute(&mut self, alias: Alias, record: &Record<'_>) {
        let (value, inner) = record.split();
        if let Some(inner) = spelled_arguments(alias.family, value, inner) {
            let leaf = self.text(record, value, inner, Leaf::Spelling);
            self.spelled.push((alias, leaf));
        }
        // No operation names these.
        if !matches!(alias.family, Family::TbaaNode | Family::Domain) {
            let defined = self.record(record);
            self.defined.push((Ref::Alias(alias), defined));
        }
    }

    fn location(&mut self, alias: Alias, location: &Location<'_>) {
        let defined = self.place(location);
        self.defined.push((Ref::Alias(alias), defined));
    }
}

impl Part<'_> {
    pub(super) fn record(&mut self, record: &Record<'_>) -> Ref {
        let (value, inner) = record.split();
        self.value(record, value, inner)
    }

    fn value(&mut self, record: &Record<'_>, value: Value<'_>, inner: &[Entry<'_>]) -> Ref {
        let cx = self.cx;
        match value {
            Value::Alias(alias) => Ref::Alias(alias),
            Value::Text(text) => self.string(text),
            Value::Bool(is_set) => self.attr(&cx.tables.pool, Attr::Bool(is_set)),
            Value::Integer(number, 64) => {
                self.attr(&cx.tables.pool, Attr::Int(number, TypeId::I64))
            }
            Value::Integer(number, width @ ..64) => {
                let ty = self.spelled_type(|text| append!(text, "i", width));
                self.narrow(code::INTEGER, ty, width, number as u64)
            }
            Value::Distinct(number) => {
                Ref::Leaf(self.leaf(Leaf::Identity, |bytes, _| bytes.extend(number.to_le_bytes())))
            }
            Value::Expression(operations) | Value::Operations(operations) => {
                self.expression(operations)
            }
            Value::ConstantExpression(number) => {
                self.expression(&[op::OP_consts.into(), number as u64])
            }
            Value::Fused { metadata, part } => self.place(&Location::Fused {
                metadata: Attribute::Alias(metadata),
                parts: &[Location::Alias(part)],
            }),
            Value::Attribute(row, _) if row.layout == Layout::Array => {
                let start = self.start(Dialect::Builtin, code::ARRAY);
                let items = Vec::from_iter(arguments(inner)).into_iter();
                self.list(items, |part, (entry, inner)| part.value(record, entry.value, inner));
                self.end(start)
            }
            Value::Attribute(row, _)
                if let Some(layout) = cx.layouts.of_attribute(row)
                    && let given = SmallVec::<[_; 24]>::from_iter(arguments(inner))
                    && given.iter().all(|(entry, _)| layout.keys >> entry.key & 1 != 0) =>
            {
                self.native_attribute(record, layout, &given)
            }
            _ => Ref::Leaf(self.text(record, value, inner, Leaf::Attribute)),
        }
    }

    fn items(&mut self, record: &Record<'_>, items: &[Argument<'_>]) {
        self.optional_list(items, |part, (entry, inner)| part.value(record, entry.value, inner));
    }

    /// A list as the LLVM dialect has it: whether it has items, how many, and each as optional.
    fn optional_list<T>(&mut self, items: &[T], mut encode: impl FnMut(&mut Self, &T) -> Ref) {
        self.byte(!items.is_empty());
        if !items.is_empty() {
            self.count(items.len());
        }
        for item in items {
            let item = encode(self, item);
            self.optional(Some(item));
        }
    }

    fn native_attribute(
        &mut self,
        record: &Record<'_>,
        layout: &AttrLayout,
        given: &[Argument<'_>],
    ) -> Ref {
        let mut by_key = [&given[..0]; 32];
        for same in given.chunk_by(|a, b| a.0.key == b.0.key) {
            by_key[usize::from(same[0].0.key)] = same;
        }
        let start = self.start(Dialect::Llvm, layout.code);
        for &(key, form) in &layout.parameters {
            let all = key.map_or(&[][..], |key| by_key[usize::from(key)]);
            match (form, all.first().map(|(entry, inner)| (entry.value, *inner))) {
                (Form::Text, Some((Value::Text(text), _))) => {
                    let index = self.strings.intern(text);
                    self.index(Ref::String(index));
                }
                (Form::Text, _) => {
                    let index = self.strings.intern(b"");
                    self.index(Ref::String(index));
                }
                (Form::Number, first) => self.number(first.map_or(0, |it| number(it.0))),
                (Form::Bool, first) => self.byte(first.is_some_and(|it| number(it.0) != 0)),
                (Form::OptionalNumber, first) => {
                    self.number(first.map_or(0, |it| 2 * number(it.0) + 1))
                }
                (Form::List, Some((Value::Attribute(row, _), inner)))
                    if row.layout == Layout::Array =>
                {
                    self.items(record, &Vec::from_iter(arguments(inner)));
                }
                (Form::List, _) => self.items(record, all),
                (Form::Attribute | Form::OptionalAttribute, first) => {
                    match first.map(|(value, inner)| self.value(record, value, inner)) {
                        Some(value) if form == Form::Attribute => self.index(value),
                        value => self.optional(value),
                    }
                }
            }
        }
        self.end_new(start)
    }

    pub(super) fn expression(&mut self, expression: &[u64]) -> Ref {
        let start = self.start(Dialect::Llvm, layouts::EXPRESSION);
        let operations = SmallVec::<[_; 8]>::from_iter(dwarf::operations(expression));
        self.optional_list(&operations, |part, operation| {
            let start = part.start(Dialect::Llvm, layouts::OPERATION);
            part.number(operation[0]);
            part.byte(operation.len() > 1);
            if operation.len() > 1 {
                part.count(operation.len() - 1);
                operation[1..].iter().for_each(|&argument| part.number(argument));
            }
            part.end(start)
        });
        self.end(start)
    }

    /// The leaf with the text of `value`, which is `record` or a part of it.
    fn text(
        &mut self,
        record: &Record<'_>,
        value: Value<'_>,
        inner: &[Entry<'_>],
        kind: Leaf,
    ) -> u32 {
        self.leaf(kind, |text, holes| {
            push_with_aliases(text, record, value, inner, &mut |text, alias| {
                text.push(HOLE);
                holes.push(alias);
            });
        })
    }

    fn place(&mut self, location: &Location<'_>) -> Ref {
        let start = match *location {
            Location::Unknown => return Ref::UNKNOWN_LOCATION,
            Location::Alias(alias) => return Ref::Alias(alias),
            Location::Position { file, line, column } => {
                let file = self.file_name(file.name);
                return self.position(file, line, column.into());
            }
            Location::Name(name) => {
                let start = self.wrapping(code::NAME, |part| part.string(name));
                self.index(Ref::UNKNOWN_LOCATION);
                start
            }
            Location::CallSite { callee, caller } => {
                let start = self.wrapping(code::CALL_SITE, |part| part.place(callee));
                self.index(Ref::Alias(caller));
                start
            }
            Location::Fused { metadata, parts } => {
                let start = self.start(Dialect::Builtin, code::FUSED);
                self.list(parts.iter(), Self::place);
                let metadata = match metadata {
                    Attribute::Alias(alias) => Ref::Alias(alias),
                    Attribute::Inline(record) => self.record(record),
                };
                self.index(metadata);
                start
            }
        };
        self.end_new(start)
    }

    /// Nearly every location repeats the name of one of a few files, which lies in the module.
    fn file_name(&mut self, name: &[u8]) -> Ref {
        self.once_at(name.as_ptr().addr(), name.len() as u32, |part| part.string(name))
    }
}
