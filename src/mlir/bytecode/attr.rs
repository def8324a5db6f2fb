//! The values of attributes and properties. Builtin ones have native encodings.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::part::{Dialect, Leaf, Part, Ref};
use crate::arena::Entity;
use crate::mlir::dialect::{Generic, Key};
use crate::mlir::op::{Attr, Dense, Location, Pool, Type, TypeId};
use crate::mlir::targets;

/// The builtin dialect's codes for its attributes.
pub mod code {
    pub const ARRAY: u32 = 0;
    pub const DICTIONARY: u32 = 1;
    pub const STRING: u32 = 2;
    pub const SYMBOL: u32 = 4;
    pub const NESTED_SYMBOL: u32 = 5;
    pub const TYPE: u32 = 6;
    pub const UNIT: u32 = 7;
    pub const INTEGER: u32 = 8;
    pub const FLOAT: u32 = 9;
    pub const CALL_SITE: u32 = 10;
    pub const POSITION: u32 = 11;
    pub const FUSED: u32 = 13;
    pub const NAME: u32 = 14;
    pub const UNKNOWN: u32 = 15;
    pub const DENSE_ARRAY: u32 = 17;
    pub const DENSE: u32 = 18;
    pub const DISTINCT: u32 = 21;
}

/// The width of a number, and the code of an attribute that is one. `None` for any other type.
fn number_kind(ty: &Type<'_>) -> Option<(u32, u32)> {
    match *ty {
        Type::Int(width) | Type::Unsigned(width) => Some((width, code::INTEGER)),
        Type::Float(kind) => Some((kind.bits(), code::FLOAT)),
        _ => None,
    }
}

impl Part<'_> {
    pub(super) fn define_shared(&mut self) {
        let tables = self.cx.tables;
        for (id, shared) in tables.shared.iter() {
            let value = self.attr(&tables.pool, shared.value);
            self.defined.push((Ref::Shared(id.index() as u32), value));
        }
    }

    pub(super) fn attr(&mut self, pool: &Pool<'_>, attr: Attr) -> Ref {
        let start = match attr {
            Attr::Unit => return Ref::UNIT,
            Attr::Alias(alias) => return Ref::Alias(alias),
            Attr::Shared(id) => return Ref::Shared(id.index() as u32),
            Attr::Bool(value) => return self.attr(pool, Attr::Int(value.into(), TypeId::I1)),
            Attr::I64(value) => return self.attr(pool, Attr::Int(value, TypeId::I64)),
            Attr::U64(value) => return self.attr(pool, Attr::Int(value as i64, TypeId::I64)),
            Attr::Int(value, ty) => return self.scalar(pool, attr, ty, &[value as u128]),
            Attr::Bits(words, ty) => return self.scalar(pool, attr, ty, &pool.bits[words.range()]),
            Attr::String(text) => return self.string(&pool.texts[text]),
            Attr::Record(id) => return self.record(&pool.records[id]),
            Attr::Expression(run) => {
                return self.expression(&Vec::from_iter(
                    pool.ints[run.range()].iter().map(|&it| it as u64),
                ));
            }
            Attr::Case(cases, number) => {
                return self.once(cases, number, |part| match cases.generic {
                    Generic::Number(ty) => part.attr(pool, Attr::Int(number.into(), ty)),
                    Generic::Wrapped(_) => part.spelled(pool, attr),
                });
            }
            Attr::Node(..) => return self.spelled(pool, attr),
            Attr::Dict(entries) => {
                let entries = pool.entries[entries.range()]
                    .iter()
                    .map(|it| (it.key, self.attr(pool, it.value)));
                let entries = SmallVec::<[_; 8]>::from_iter(entries);
                return self.dictionary(entries.into_iter());
            }
            Attr::Ints(run, ty) => {
                return self.integers(pool, ty, pool.ints[run.range()].iter().copied());
            }
            Attr::Dense(id) => return self.dense(pool, attr, &pool.dense[id]),
            Attr::Symbol(name) => {
                self.wrapping(code::SYMBOL, |part| part.string(&pool.texts[name]))
            }
            Attr::Type(ty) => self.wrapping(code::TYPE, |part| part.ty(pool, ty)),
            Attr::NestedSymbol(outer, inner) => {
                let start =
                    self.wrapping(code::NESTED_SYMBOL, |part| part.string(&pool.texts[outer]));
                self.list([inner].into_iter(), |part, inner| part.attr(pool, Attr::Symbol(inner)));
                start
            }
            Attr::Array(items) => {
                let start = self.start(Dialect::Builtin, code::ARRAY);
                self.list(pool.items[items.range()].iter(), |part, &item| part.attr(pool, item));
                start
            }
        };
        self.end(start)
    }

    /// Starts a builtin attribute whose first part is `first`.
    #[inline]
    pub(super) fn wrapping(&mut self, code: u32, first: impl FnOnce(&mut Self) -> Ref) -> usize {
        let first = first(self);
        let start = self.start(Dialect::Builtin, code);
        self.index(first);
        start
    }

    /// Appends how many `items` there are, and the index of each.
    #[inline]
    pub(super) fn list<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        mut encode: impl FnMut(&mut Self, T) -> Ref,
    ) {
        self.count(items.len());
        for item in items {
            let item = encode(self, item);
            self.index(item);
        }
    }

    fn spelled(&mut self, pool: &Pool<'_>, attr: Attr) -> Ref {
        let text = &self.cx.text;
        Ref::Leaf(self.leaf(Leaf::Attribute, |out, _| text.push_attr(pool, attr, out)))
    }

    pub(super) fn string(&mut self, text: &[u8]) -> Ref {
        let start = self.wrapping(code::STRING, |part| Ref::String(part.strings.intern(text)));
        self.end(start)
    }

    pub(super) fn dictionary<'k>(
        &mut self,
        entries: impl ExactSizeIterator<Item = (&'k [u8], Ref)>,
    ) -> Ref {
        let start = self.start(Dialect::Builtin, code::DICTIONARY);
        self.list(entries, |part, (key, value)| {
            if !key.starts_with(b"ll")
                && key.contains(&b'.')
                && let Some(at) = targets::WRITTEN.iter().position(|it| it.0.as_bytes() == key)
            {
                part.cx.has_target_attribute[at].store(true, Ordering::Relaxed);
            }
            let name = part.string(key);
            part.index(name);
            value
        });
        self.end(start)
    }

    /// An entry for the module's dictionary that makes MLIR load the dialects of targets' attributes,
    /// which its exporter would otherwise drop. Only parsing their names as text does that. MLIR
    /// then discards the entry, since it is of the wrong kind for that property.
    pub(super) fn dialect_loader(&mut self) -> Option<(&'static [u8], Ref)> {
        let all = targets::WRITTEN.iter().zip(&self.cx.has_target_attribute);
        let names = Vec::from_iter(all.filter(|it| it.1.load(Ordering::Relaxed)).map(|it| it.0.0));
        let text = (!names.is_empty()).then(|| format!("{{{}}}", names.join(", ")))?;
        let value = self.leaf(Leaf::Attribute, |out, _| out.extend_from_slice(text.as_bytes()));
        Some((Key::SymVisibility.name().as_bytes(), Ref::Leaf(value)))
    }

    /// `words` are its bits, the lowest first.
    fn scalar(&mut self, pool: &Pool<'_>, attr: Attr, ty: TypeId, words: &[u128]) -> Ref {
        match number_kind(pool.type_at(self.cx.tables, ty)) {
            Some((width @ ..=64, code)) => {
                let ty = self.ty(pool, ty);
                self.narrow(code, ty, width, words[0] as u64)
            }
            _ => self.spelled(pool, attr),
        }
    }

    /// An integer or float of at most 64 bits.
    pub(super) fn narrow(&mut self, code: u32, ty: Ref, width: u32, bits: u64) -> Ref {
        let (start, bits) = (self.wrapping(code, |_| ty), bits & (u64::MAX >> (64 - width)));
        match width {
            ..=8 => self.byte(bits as u8),
            // The sign is the lowest bit.
            _ => self.number(bits << 1 ^ (bits as i64 >> 63) as u64),
        }
        self.end(start)
    }

    /// `array<ty: ...>`, of 32 or 64 bits.
    pub(super) fn integers(
        &mut self,
        pool: &Pool<'_>,
        ty: TypeId,
        numbers: impl ExactSizeIterator<Item = i64>,
    ) -> Ref {
        let size =
            number_kind(pool.type_at(self.cx.tables, ty)).map_or(8, |kind| kind.0.div_ceil(8));
        let start = self.wrapping(code::DENSE_ARRAY, |part| part.ty(pool, ty));
        self.count(numbers.len());
        let bytes = numbers.flat_map(|number| number.to_le_bytes().into_iter().take(size as usize));
        self.blob(&SmallVec::<[u8; 32]>::from_iter(bytes));
        self.end(start)
    }

    /// Releases differ in how they pack elements of other widths.
    fn dense(&mut self, pool: &Pool<'_>, attr: Attr, dense: &Dense) -> Ref {
        let cx = self.cx;
        let Some((width @ (8 | 16 | 32 | 64), _)) =
            number_kind(pool.type_at(cx.tables, dense.element))
        else {
            return self.spelled(pool, attr);
        };
        let start = self.wrapping(code::DENSE, |part| {
            part.spelled_type(|out| cx.text.push_shape(pool, dense, out))
        });
        let elements = pool.bits[dense.elements.range()].iter();
        self.blob(&Vec::from_iter(
            elements.flat_map(|bits| bits.to_le_bytes().into_iter().take(width as usize / 8)),
        ));
        self.end(start)
    }

    pub(super) fn position(&mut self, file: Ref, line: u32, column: u32) -> Ref {
        let start = self.wrapping(code::POSITION, |_| file);
        self.number(line.into());
        self.number(column.into());
        self.end(start)
    }

    /// Bytecode has no lines that an operation without a location could get.
    #[inline]
    pub(super) fn location(&mut self, pool: &Pool<'_>, location: Location) -> Option<Ref> {
        match location {
            Location::None | Location::Unknown => None,
            Location::Alias(alias) => Some(Ref::Alias(alias)),
            Location::Line(file, line) => {
                let file = self.string(&pool.texts[file]);
                Some(self.position(file, line, 0))
            }
        }
    }
}
