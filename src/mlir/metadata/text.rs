//! Metadata records as text.

use super::stock::StockNames;
use super::{Alias, Attribute, Definitions, Entry, Family, FileName, Location, Record, Value};
use crate::mlir::lexical::{Word, append, push_int, push_marked, push_string, push_symbol};
use crate::mlir::pen::Pen;
use crate::vocabulary::dialect_metadata::rows::{Key, Layout, Row, loop_annotation};
use crate::vocabulary::dwarf::{self, op};

/// Writes the two things whose text depends on the style.
pub(super) trait Spelling {
    fn alias(&mut self, out: &mut Vec<u8>, alias: Alias);
    fn identity(&mut self, out: &mut Vec<u8>, number: u32);
}

/// What aliases are called. By default, each has its family's prefix and its number.
#[derive(Default)]
pub struct Names(pub(super) Option<StockNames>);

impl Spelling for &Names {
    #[inline]
    fn alias(&mut self, out: &mut Vec<u8>, alias: Alias) {
        self.push(out, alias);
    }

    fn identity(&mut self, out: &mut Vec<u8>, number: u32) {
        push_int(out, number);
    }
}

impl Names {
    #[inline(always)]
    pub fn push(&self, out: &mut Vec<u8>, alias: Alias) {
        match &self.0 {
            Some(stock) => stock.push(out, alias),
            None => push_own_name(out, alias),
        }
    }

    #[inline(always)]
    pub(in crate::mlir) fn write(&self, pen: &mut Pen<'_>, alias: Alias) {
        match &self.0 {
            Some(stock) => pen.lend(|out| stock.push(out, alias)),
            None => write_own_name(pen, alias),
        }
    }

    pub fn push_record(&self, out: &mut Vec<u8>, record: &Record<'_>) {
        Printer { out, spelling: self }.record(record);
    }

    /// In the stock style, the definitions that go before the module, or else those after it.
    pub fn stock_lines(&self, are_early: bool) -> Option<Vec<u8>> {
        self.0.as_ref().map(|stock| stock.lines(are_early))
    }
}

/// What follows the `#`, where that is one letter.
#[inline(always)]
fn letter(family: Family) -> Option<u8> {
    Some(match family {
        Family::File => b'f',
        Family::Type => b't',
        Family::Scope => b's',
        Family::Variable => b'v',
        Family::Debug => b'd',
        Family::Expression => b'e',
        Family::Location => b'l',
        Family::Place => b'p',
        Family::Position => b'r',
        Family::AliasScope => b'a',
        Family::Group => b'g',
        _ => return None,
    })
}

#[inline(always)]
fn push_own_name(out: &mut Vec<u8>, alias: Alias) {
    match letter(alias.family) {
        Some(letter) => push_marked(out, &[b'#', letter], alias.number),
        None => push_longer_name(out, alias),
    }
}

#[inline(always)]
fn write_own_name(pen: &mut Pen<'_>, alias: Alias) {
    match letter(alias.family) {
        Some(letter) => pen.marked(&[b'#', letter], alias.number),
        None if alias.family == Family::TbaaTag => {
            pen.put(b"#");
            pen.marked(b"tt", alias.number);
        }
        None => pen.lend(|out| push_longer_name(out, alias)),
    }
}

fn push_longer_name(out: &mut Vec<u8>, Alias { family, number }: Alias) {
    match family {
        Family::Void => append!(out, "#void"),
        Family::LoopOptions(key) => push_loop_options(out, number, key),
        Family::Function => append!(out, "#fn", number),
        Family::FunctionName => append!(out, "#name", number),
        Family::FunctionPosition => append!(out, "#line", number),
        Family::TbaaNode => append!(out, "#tn", number),
        Family::TbaaTag => append!(out, "#tt", number),
        Family::Domain => append!(out, "#ad", number),
        Family::ScopeList => append!(out, "#al", number),
        Family::GroupList => append!(out, "#gl", number),
        Family::Loop => append!(out, "#lp", number),
        _ => append!(out, "#unknown"),
    }
}

#[cold]
fn push_loop_options(out: &mut Vec<u8>, number: u32, key: Key) {
    append!(out, "#lp", number, "_", loop_annotation::ROW.parameters[usize::from(key)]);
}

/// Appends a line for each definition, with ll2mlir's own names.
pub struct Lines<'o>(pub &'o mut Vec<u8>);

struct OwnNames;

impl Spelling for OwnNames {
    #[inline(always)]
    fn alias(&mut self, out: &mut Vec<u8>, alias: Alias) {
        push_own_name(out, alias);
    }

    fn identity(&mut self, out: &mut Vec<u8>, number: u32) {
        push_int(out, number);
    }
}

impl Definitions for Lines<'_> {
    fn attribute(&mut self, alias: Alias, record: &Record<'_>) {
        push_own_name(self.0, alias);
        append!(self.0, " = ");
        Printer { out: self.0, spelling: OwnNames }.record(record);
        self.0.push(b'\n');
    }

    fn location(&mut self, alias: Alias, location: &Location<'_>) {
        let mut pen = Pen::new(self.0);
        write_own_name(&mut pen, alias);
        pen.put(b" = loc(");
        let (place, caller) = match *location {
            Location::CallSite { callee, caller } => (callee, Some(caller)),
            _ => (location, None),
        };
        if caller.is_some() {
            pen.put(b"callsite(");
        }
        // Nearly each is a place in a scope, or a call of one.
        match *place {
            Location::Alias(alias) => write_own_name(&mut pen, alias),
            Location::Fused {
                metadata: Attribute::Alias(scope),
                parts: &[Location::Position { file, line, column }],
            } => {
                pen.put(b"fused<");
                write_own_name(&mut pen, scope);
                pen.put(b">[");
                write_position(&mut pen, file, line, column);
                pen.put(b"]");
            }
            _ => pen.lend(|out| Printer { out, spelling: OwnNames }.location(place)),
        }
        if let Some(caller) = caller {
            pen.put(b" at ");
            write_own_name(&mut pen, caller);
            pen.put(b")");
        }
        pen.put(b")\n");
    }
}

/// Leaves each alias to a function.
struct Delegated<'f>(&'f mut dyn FnMut(&mut Vec<u8>, Alias));

impl Spelling for Delegated<'_> {
    fn alias(&mut self, out: &mut Vec<u8>, alias: Alias) {
        self.0(out, alias);
    }

    fn identity(&mut self, out: &mut Vec<u8>, number: u32) {
        push_int(out, number);
    }
}

/// Appends `value`, which is `record` or a part of it, with `alias` for each alias in it.
pub fn push_with_aliases(
    out: &mut Vec<u8>,
    record: &Record<'_>,
    value: Value<'_>,
    arguments: &[Entry<'_>],
    alias: &mut dyn FnMut(&mut Vec<u8>, Alias),
) {
    let mut printer = Printer { out, spelling: Delegated(alias) };
    match value {
        Value::Attribute(row, _) => printer.attribute(record, row, arguments),
        _ => printer.value(record, value),
    }
}

pub(super) struct Printer<'o, S> {
    pub out: &'o mut Vec<u8>,
    pub spelling: S,
}

impl<S: Spelling> Printer<'_, S> {
    #[inline(always)]
    fn alias(&mut self, alias: Alias) {
        self.spelling.alias(self.out, alias);
    }

    pub fn location(&mut self, location: &Location<'_>) {
        match *location {
            Location::Unknown => append!(self.out, "unknown"),
            Location::Alias(alias) => self.alias(alias),
            Location::CallSite { callee, caller } => {
                append!(self.out, "callsite(");
                self.location(callee);
                append!(self.out, " at ");
                self.alias(caller);
                append!(self.out, ")");
            }
            Location::Name(name) => push_string(self.out, name),
            Location::Position { file, line, column } => {
                let mut pen = Pen::new(self.out);
                write_position(&mut pen, file, line, column);
            }
            Location::Fused { metadata, parts } => {
                append!(self.out, "fused<");
                match metadata {
                    Attribute::Alias(alias) => self.alias(alias),
                    Attribute::Inline(record) => self.record(record),
                }
                append!(self.out, ">[");
                for (index, part) in parts.iter().enumerate() {
                    if index > 0 {
                        append!(self.out, ", ");
                    }
                    self.location(part);
                }
                self.out.push(b']');
            }
        }
    }

    pub fn record(&mut self, record: &Record<'_>) {
        match record.split() {
            (Value::Attribute(row, _), arguments) => self.attribute(record, row, arguments),
            (value, _) => self.value(record, value),
        }
    }

    fn attribute(&mut self, record: &Record<'_>, row: &Row, mut arguments: &[Entry<'_>]) {
        if !row.mnemonic.is_empty() {
            append!(self.out, "#llvm.", Word(row.mnemonic));
        }
        let (&[open, close], is_keyed) = match row.layout {
            Layout::KeyedOrBare if arguments.is_empty() => return,
            Layout::Keyed | Layout::KeyedOrBare => (b"<>", true),
            Layout::Positional | Layout::File => (b"<>", false),
            Layout::Array => (b"[]", false),
            Layout::Braces => (b"{}", false),
        };
        self.out.push(open);
        let mut last_key = None;
        while let Some(&Entry { key, value }) = arguments.split_off_first() {
            match (last_key, row.layout) {
                (None, _) => {}
                (_, Layout::File) => append!(self.out, " in "),
                _ => append!(self.out, ", "),
            }
            if last_key.replace(key) != Some(key) && is_keyed {
                append!(self.out, Word(row.parameters[usize::from(key)]), " = ");
            }
            match value {
                Value::Alias(alias) => self.alias(alias),
                Value::Text(text) => push_string(self.out, text),
                Value::Unsigned(small @ ..=0xffff_ffff) => push_marked(self.out, b"", small as u32),
                Value::Case(name, _) => append!(self.out, name),
                Value::Attribute(row, len) => {
                    let inner;
                    (inner, arguments) = arguments.split_at(len as usize);
                    self.attribute(record, row, inner);
                }
                _ => self.value(record, value),
            }
        }
        self.out.push(close);
    }

    fn value(&mut self, record: &Record<'_>, value: Value<'_>) {
        let out = &mut *self.out;
        match value {
            Value::Alias(alias) => self.alias(alias),
            Value::Attribute(row, _) => self.attribute(record, row, &[]),
            Value::Text(text) => push_string(out, text),
            Value::Unsigned(number) => push_int(out, number),
            Value::Case(name, _) => append!(out, name),
            Value::Symbol(index) => push_symbol(out, record.symbol(index)),
            Value::Bool(is_set) => append!(out, if is_set { "true" } else { "false" }),
            Value::Signed(number) => push_int(out, number),
            Value::Integer(number, width) => append!(out, number, " : i", width),
            Value::Double(0) => append!(out, "0.000000e+00 : f64"),
            Value::Double(bits) => append!(out, &*format!("0x{bits:016X} : f64")),
            Value::Flags(table, flags) => push_flags(out, table, flags),
            Value::Distinct(number) => {
                append!(out, "distinct[");
                self.spelling.identity(out, number);
                append!(out, "]<>");
            }
            Value::Expression(operations) => {
                append!(out, "#llvm.di_expression");
                push_operations(out, operations);
            }
            Value::Operations(operations) => push_operations(out, operations),
            Value::ConstantExpression(number) => {
                self.value(record, Value::Expression(&[op::OP_consts.into(), number as u64]));
            }
            Value::Fused { metadata, part } => {
                append!(out, "loc(");
                let metadata = Attribute::Alias(metadata);
                self.location(&Location::Fused { metadata, parts: &[Location::Alias(part)] });
                self.out.push(b')');
            }
        }
    }
}

#[inline(always)]
fn write_position(pen: &mut Pen<'_>, file: &FileName<'_>, line: u32, column: u16) {
    for piece in &file.literal {
        pen.piece(piece);
    }
    pen.marked(b":", line);
    pen.marked(b":", column.into());
}

/// Flags have no prefix, and several are one string.
fn push_flags(out: &mut Vec<u8>, table: &dwarf::Names, flags: u32) {
    let mut names = table.flags(flags).map(|(_, name)| &name[table.prefix.len()..]).peekable();
    let first = names.next().unwrap_or_default();
    if names.peek().is_none() {
        return append!(out, first);
    }
    append!(out, "\"", first);
    names.for_each(|name| append!(out, "|", name));
    out.push(b'"');
}

/// The verifier has dropped any unknown operation.
fn push_operations(out: &mut Vec<u8>, expression: &[u64]) {
    let name = |table: &dwarf::Names, code: u64| table.name(u32::try_from(code).ok()?);
    let named = dwarf::operations(expression)
        .filter_map(|operation| Some((name(&dwarf::OPERATIONS, operation[0])?, operation)));
    let mut separator = "<[";
    for (word, operation) in named {
        append!(out, std::mem::replace(&mut separator, ", "), word);
        for (index, &argument) in operation.iter().enumerate().skip(1) {
            append!(out, if index == 1 { "(" } else { ", " });
            let is_encoding = index == 2 && operation[0] == u64::from(op::OP_LLVM_convert);
            match is_encoding.then(|| name(&dwarf::ENCODINGS, argument)).flatten() {
                Some(encoding) => append!(out, encoding),
                None => push_int(out, argument),
            }
        }
        append!(out, if operation.len() > 1 { ")" } else { "" });
    }
    append!(out, if separator == ", " { "]>" } else { "<>" });
}
