//! The values of attributes and properties.

use std::borrow::Cow;

use super::{Tables, Type, TypeId};
use crate::arena::{Arena, Entity, Run, Text, entity};
use crate::mlir::dialect::{Enum, NodeRow};
use crate::mlir::metadata::{Alias, Record};
use crate::stable_sort::Arrange;

entity!(TextId);
entity!(DenseId);
entity!(RecordId);
entity!(SharedId);

/// Its ids and stretches are those of one [`Pool`].
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Attr {
    Unit,
    Bool(bool),
    /// An integer of at most 64 bits, with its sign extended.
    Int(i64, TypeId),
    /// A size or count, whose type `i64` goes without saying.
    I64(i64),
    /// A parameter of a dialect's attribute that has no sign.
    U64(u64),
    /// The bits of a float or of a wider integer: a stretch of [`Pool::bits`], the lowest first.
    Bits(Run, TypeId),
    String(TextId),
    Symbol(TextId),
    /// `@outer::@inner`.
    NestedSymbol(TextId, TextId),
    Type(TypeId),
    /// A case of an enumeration, or the bits of a set of flags.
    Case(&'static Enum, u32),
    /// A stretch of [`Pool::items`].
    Array(Run),
    /// `array<i32: 1, 2>`, as a stretch of [`Pool::ints`].
    Ints(Run, TypeId),
    /// A stretch of [`Pool::entries`], sorted by key.
    Dict(Run),
    Dense(DenseId),
    /// An attribute of a dialect. Its parameters are a stretch of [`Pool::items`].
    Node(&'static NodeRow, Run),
    /// Metadata that is defined ahead of the module.
    Alias(Alias),
    /// Metadata that is spelled in place.
    Record(RecordId),
    /// A `#llvm.di_expression` that is spelled in place: a stretch of [`Pool::ints`].
    Expression(Run),
    /// One of [`Tables::shared`].
    Shared(SharedId),
}

impl Attr {
    pub const EMPTY_DICT: Self = Self::Dict(Run { first: 0, len: 0 });

    #[inline]
    pub fn is_empty_dict(&self) -> bool {
        matches!(self, Self::Dict(Run { len: 0, .. }))
    }

    pub fn i32(value: i32) -> Self {
        Self::Int(value.into(), TypeId::I32)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub key: &'a [u8],
    pub value: Attr,
}

/// `dense<...> : tensor<...>`, or a vector.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    /// A stretch of [`Pool::bits`]: every element, or one that stands for all.
    pub elements: Run,
    pub element: TypeId,
    /// A stretch of [`Pool::ints`].
    pub dims: Run,
    pub is_vector: bool,
    pub scalable: bool,
}

/// An attribute that many operations have, so that a printer may encode it once.
#[derive(Clone, Copy, Debug)]
pub struct Shared {
    /// Of [`Tables::pool`]. It may hold earlier shared attributes.
    pub value: Attr,
    /// The stem of an alias for it, if it is long enough to be worth one.
    pub stem: Option<&'static str>,
}

/// The parts of attributes.
#[derive(Default)]
pub struct Pool<'a> {
    pub texts: Arena<TextId, Text<'a>>,
    pub items: Vec<Attr>,
    pub entries: Vec<Entry<'a>>,
    pub ints: Vec<i64>,
    pub bits: Vec<u128>,
    pub dense: Arena<DenseId, Dense>,
    pub records: Arena<RecordId, Record<'a>>,
    /// The few types that the module's table lacks.
    pub types: Vec<Type<'a>>,
}

impl<'a> Pool<'a> {
    pub fn clear(&mut self) {
        self.texts.items.clear();
        self.items.clear();
        self.entries.clear();
        self.ints.clear();
        self.bits.clear();
        self.dense.items.clear();
        self.records.items.clear();
        self.types.clear();
    }

    #[inline]
    pub fn text(&mut self, text: impl Into<Cow<'a, [u8]>>) -> TextId {
        self.texts.push(text.into())
    }

    #[inline]
    pub fn string(&mut self, text: impl Into<Cow<'a, [u8]>>) -> Attr {
        Attr::String(self.text(text))
    }

    #[inline]
    pub fn symbol(&mut self, name: impl Into<Cow<'a, [u8]>>) -> Attr {
        Attr::Symbol(self.text(name))
    }

    #[inline]
    pub fn array(&mut self, items: impl IntoIterator<Item = Attr>) -> Attr {
        Attr::Array(Run::append(&mut self.items, items))
    }

    pub fn strings(&mut self, texts: impl IntoIterator<Item = &'a [u8]>) -> Attr {
        let strings = texts.into_iter().map(|text| Attr::String(self.texts.push(text.into())));
        Attr::Array(Run::append(&mut self.items, strings))
    }

    #[inline]
    pub fn ints(&mut self, ty: TypeId, numbers: impl IntoIterator<Item = i64>) -> Attr {
        Attr::Ints(Run::append(&mut self.ints, numbers), ty)
    }

    pub fn bits(&mut self, ty: TypeId, words: impl IntoIterator<Item = u128>) -> Attr {
        Attr::Bits(Run::append(&mut self.bits, words), ty)
    }

    pub fn dict(&mut self, entries: impl IntoIterator<Item = Entry<'a>>) -> Attr {
        let run = Run::append(&mut self.entries, entries);
        self.entries[run.range()].arrange_by_key(|entry| entry.key);
        // An empty one is the same in every pool.
        if run.len == 0 { Attr::EMPTY_DICT } else { Attr::Dict(run) }
    }

    /// Parameters at the end may be left out where they have their default.
    pub fn node(&mut self, row: &'static NodeRow, values: impl IntoIterator<Item = Attr>) -> Attr {
        Attr::Node(row, Run::append(&mut self.items, values))
    }

    pub fn record(&mut self, record: Record<'a>) -> Attr {
        Attr::Record(self.records.push(record))
    }

    pub fn expression(&mut self, operations: &[u64]) -> Attr {
        Attr::Expression(Run::append(&mut self.ints, operations.iter().map(|&it| it as i64)))
    }

    /// A vector of one dimension.
    pub fn vector(&mut self, element: TypeId, elements: impl IntoIterator<Item = u128>) -> Attr {
        let elements = Run::append(&mut self.bits, elements);
        let dims = Run::append(&mut self.ints, [elements.len.into()]);
        let dense = Dense { elements, element, dims, is_vector: true, scalable: false };
        Attr::Dense(self.dense.push(dense))
    }

    /// An id for `ty` that holds until the pool is cleared. It is not compared with other types.
    pub fn new_type(&mut self, tables: &Tables<'_>, ty: Type<'a>) -> TypeId {
        self.types.push(ty);
        TypeId::new(tables.types.table.len() + self.types.len() - 1)
    }

    #[inline]
    pub fn type_at<'p>(&'p self, tables: &'p Tables<'a>, id: TypeId) -> &'p Type<'a> {
        let table = &tables.types.table.items;
        table.get(id.index()).unwrap_or_else(|| &self.types[id.index() - table.len()])
    }

    /// The elements of `[...]`.
    #[inline]
    pub fn items_of(&self, array: Option<Attr>) -> &[Attr] {
        if let Some(Attr::Array(run)) = array { &self.items[run.range()] } else { &[] }
    }

    /// The elements of `array<...>`.
    #[inline]
    pub fn ints_of(&self, array: Option<Attr>) -> &[i64] {
        if let Some(Attr::Ints(run, _)) = array { &self.ints[run.range()] } else { &[] }
    }
}
