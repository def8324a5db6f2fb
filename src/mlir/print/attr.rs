//! Attributes as text.

use super::number::{push_scalar, push_signed, push_wide};
use super::{Put, Speller};
use crate::arena::{Entity, Run};
use crate::mlir::dialect::{Cases, Enum, Generic, NodeRow};
use crate::mlir::lexical::{
    Word, append, push_hex_byte, push_identifier, push_int, push_string, push_symbol,
};
use crate::mlir::metadata::{Record, Value};
use crate::mlir::op::{Attr, Dense, Entry, SharedId, Type, TypeId};

/// Past this many elements MLIR prints their bytes in hexadecimal, unless all are equal.
pub const MOST_DECIMAL_ELEMENTS: usize = 100;

impl Speller<'_> {
    #[inline(always)]
    pub fn attr(&mut self, attr: Attr) {
        match attr {
            Attr::Type(ty) => self.ty(ty),
            Attr::Shared(id) => self.shared(id),
            _ => self.any_attr(&attr),
        }
    }

    pub fn any_attr(&mut self, attr: &Attr) {
        let pool = self.pool;
        match *attr {
            Attr::Unit => self.put("unit"),
            Attr::Bool(value) => self.put(if value { "true" } else { "false" }),
            Attr::Int(value, TypeId::I1) => self.any_attr(&Attr::Bool(value != 0)),
            Attr::I64(value) if !self.text.style.stock => push_int(&mut self.out, value),
            Attr::I64(value) => self.any_attr(&Attr::Int(value, TypeId::I64)),
            Attr::U64(value) => push_int(&mut self.out, value),
            Attr::Int(value, ty) => {
                append!(&mut self.out, value, " : ");
                self.ty(ty);
            }
            Attr::Bits(words, ty) => {
                match (self.type_at(ty), &pool.bits[words.range()]) {
                    (Type::Int(129..), words) => push_wide(&mut self.out, words),
                    (scalar, words) => push_scalar(&mut self.out, scalar, words[0]),
                }
                self.put(" : ");
                self.ty(ty);
            }
            Attr::String(text) => push_string(&mut self.out, &pool.texts[text]),
            Attr::Symbol(name) => push_symbol(&mut self.out, &pool.texts[name]),
            Attr::NestedSymbol(outer, inner) => {
                self.any_attr(&Attr::Symbol(outer));
                self.put("::");
                self.any_attr(&Attr::Symbol(inner));
            }
            Attr::Type(ty) => self.ty(ty),
            Attr::Case(cases, number) => match cases.generic {
                Generic::Number(ty) => self.any_attr(&Attr::Int(number.into(), ty)),
                Generic::Wrapped(name) => {
                    append!(&mut self.out, "#", name, "<");
                    self.case(cases, number);
                    self.put(">");
                }
            },
            Attr::Array(items) => {
                self.put("[");
                self.each(&pool.items[items.range()], |to, item| match *item {
                    Attr::Alias(alias) => to.text.names.push(&mut to.out, alias),
                    _ => to.any_attr(item),
                });
                self.put("]");
            }
            Attr::Ints(numbers, ty) => {
                self.put("array<");
                self.ty(ty);
                self.put(if numbers.len == 0 { "" } else { ": " });
                self.ints(numbers);
                self.put(">");
            }
            Attr::Dict(entries) => self.dict(&pool.entries[entries.range()]),
            Attr::Dense(id) => self.dense(&pool.dense[id]),
            Attr::Node(row, values) if row.name.is_empty() => self.parameters(row, values),
            Attr::Node(row, values) => {
                append!(&mut self.out, "#", row.name);
                if values.len > 0 || !row.parameters.is_empty() {
                    self.bare(*attr);
                }
            }
            Attr::Alias(alias) => self.text.names.push(&mut self.out, alias),
            Attr::Record(id) => self.text.names.push_record(&mut self.out, &pool.records[id]),
            Attr::Expression(run) => {
                let operations = Vec::from_iter(pool.ints[run.range()].iter().map(|&it| it as u64));
                self.text
                    .names
                    .push_record(&mut self.out, &Record::of(Value::Expression(&operations)));
            }
            Attr::Shared(id) => self.shared(id),
        }
    }

    #[inline(always)]
    fn shared(&mut self, id: SharedId) {
        let (text, tables) = (self.text, self.text.tables);
        match text.shared.items.get(id.index()) {
            Some(&spelling) => self.spelled(spelling),
            None => text.push_attr(&tables.pool, tables.shared[id].value, &mut self.out),
        }
    }

    /// Appends an attribute without what its kind implies.
    pub fn bare(&mut self, attr: Attr) {
        match attr {
            Attr::Int(value, _) | Attr::I64(value) => push_int(&mut self.out, value),
            Attr::Bits(words, ty) => match (self.type_at(ty), &self.pool.bits[words.range()]) {
                (&Type::Int(width @ 129..), words) => push_signed(&mut self.out, words, width),
                (scalar, words) => push_scalar(&mut self.out, scalar, words[0]),
            },
            Attr::Case(cases, number) => self.case(cases, number),
            Attr::Ints(numbers, _) => {
                self.put("[");
                self.ints(numbers);
                self.put("]");
            }
            Attr::Node(row, values) => {
                self.put("<");
                self.parameters(row, values);
                self.put(">");
            }
            _ => self.attr(attr),
        }
    }

    #[inline]
    pub fn dict(&mut self, entries: &[Entry<'_>]) {
        self.put("{");
        self.each(entries, |to, entry| {
            push_identifier(&mut to.out, entry.key);
            to.assigned(&entry.value);
        });
        self.put("}");
    }

    /// Appends what follows a key.
    #[inline(always)]
    pub fn assigned(&mut self, value: &Attr) {
        if !matches!(value, Attr::Unit) {
            self.put(" = ");
            self.any_attr(value);
        }
    }

    fn ints(&mut self, numbers: Run) {
        self.each(&self.pool.ints[numbers.range()], |to, &number| push_int(&mut to.out, number));
    }

    fn case(&mut self, cases: &Enum, number: u32) {
        match (cases.cases, cases.word(number).unwrap_or("none")) {
            (Cases::Flags { separator, .. }, _) if number != 0 => {
                let mut is_first = true;
                cases.flags(number).for_each(|(word, _)| {
                    if !std::mem::take(&mut is_first) {
                        separator.bytes().for_each(|byte| self.out.push(byte));
                    }
                    append!(&mut self.out, Word(word));
                });
            }
            (Cases::Listed(_), word) if matches!(cases.generic, Generic::Wrapped(_)) => {
                push_identifier(&mut self.out, word.as_bytes());
            }
            (_, word) => append!(&mut self.out, Word(word)),
        }
    }

    fn parameters(&mut self, row: &NodeRow, values: Run) {
        for (index, &value) in self.pool.items[values.range()].iter().enumerate() {
            let parameter = &row.parameters[index.min(row.parameters.len() - 1)];
            self.put(if index == 0 { "" } else { row.separator });
            if !parameter.name.is_empty() {
                append!(&mut self.out, parameter.name, " = ");
            }
            if parameter.is_bare { self.bare(value) } else { self.attr(value) }
        }
    }

    fn dense(&mut self, dense: &Dense) {
        let elements = &self.pool.bits[dense.elements.range()];
        let (dims, element) = (&self.pool.ints[dense.dims.range()], self.type_at(dense.element));
        let width = match *element {
            Type::Float(kind) => kind.bits(),
            Type::Int(width) => width,
            _ => 0,
        };
        self.put("dense<");
        if elements.iter().all(|&bits| bits == elements[0]) {
            push_scalar(&mut self.out, element, elements[0]);
        } else if elements.len() > MOST_DECIMAL_ELEMENTS && matches!(width, 8 | 16 | 32 | 64) {
            self.put("\"0x");
            let bytes = |bits: &u128| bits.to_le_bytes().into_iter().take(width as usize / 8);
            elements.iter().flat_map(bytes).for_each(|byte| push_hex_byte(&mut self.out, byte));
            self.put("\"");
        } else {
            self.rows(element, dims, elements);
        }
        self.put("> : ");
        self.shape(dense);
    }

    pub fn shape(&mut self, dense: &Dense) {
        self.put(if dense.is_vector { "vector<" } else { "tensor<" });
        for &len in &self.pool.ints[dense.dims.range()] {
            let (open, close) = if dense.scalable { ("[", "]x") } else { ("", "x") };
            append!(&mut self.out, open, len as u64, close);
        }
        self.ty(dense.element);
        self.put(">");
    }

    fn rows(&mut self, element: &Type<'_>, dims: &[i64], elements: &[u128]) {
        let [len, inner @ ..] = dims else {
            return push_scalar(&mut self.out, element, elements[0]);
        };
        self.put("[");
        let rows = elements.chunks(elements.len() / *len as usize);
        self.each(rows, |to, row| to.rows(element, inner, row));
        self.put("]");
    }
}
