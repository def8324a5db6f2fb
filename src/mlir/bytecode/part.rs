//! A piece of the file whose indices are not known yet.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Context;
use super::op::Numbering;
use crate::mlir::metadata::Alias;

/// Stands for an index into one of the file's tables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ref {
    /// It is this already.
    Known(u32),
    Attribute(u32),
    String(u32),
    Properties(u32),
    Leaf(u32),
    Alias(Alias),
    Shared(u32),
}

impl Ref {
    pub const UNIT: Self = Self::Known(0);
    pub const UNKNOWN_LOCATION: Self = Self::Known(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Token {
    Byte(u8),
    Number(u32),
    Index(Ref),
    /// An index with a bit under it.
    Flagged(Ref, bool),
    /// Bytes behind their length.
    Blob(u32),
    /// The length of all up to `Close`.
    Open,
    Close,
}

/// Whose encoding an attribute has. They are the first dialects of every file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Builtin,
    Llvm,
}

/// What the whole file holds once. The first byte of a leaf is its kind, and the rest is text
/// unless this says otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaf {
    /// Each [`HOLE`] in it is the text of the next of [`Part::holes`].
    Attribute,
    /// As `Attribute`, but only to fill holes with.
    Spelling,
    Type,
    /// Its number.
    Identity,
    /// The name of an operation.
    Operation,
}

/// Text has no such byte, since strings escape it.
pub const HOLE: u8 = 0;

/// Lists in one pool, of which equal ones mostly share their index.
pub struct Lists<T> {
    items: Vec<T>,
    ends: Vec<usize>,
    by_hash: FxHashMap<u64, u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new(), by_hash: FxHashMap::default() }
    }
}

impl<T: Copy + Hash + Eq> Lists<T> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[T] {
        &self.items[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn push(&mut self, list: &[T]) -> u32 {
        self.items.extend_from_slice(list);
        self.ends.push(self.items.len());
        self.ends.len() as u32 - 1
    }

    /// Of two lists that differ and have one hash, the second is stored each time.
    #[inline]
    pub fn intern(&mut self, list: &[T]) -> u32 {
        let next = self.len() as u32;
        let known = *self.by_hash.entry(FxBuildHasher.hash_one(list)).or_insert(next);
        if known != next && self.get(known as usize) == list { known } else { self.push(list) }
    }
}

pub struct Part<'e> {
    pub(super) cx: &'e Context<'e>,
    /// The tokens of what is being made; those of a part of it lie on top.
    pub(super) stack: Vec<Token>,
    /// Each starts with its [`Dialect`].
    pub(super) attributes: Lists<Token>,
    pub(super) properties: Lists<Token>,
    pub(super) strings: Lists<u8>,
    pub(super) blobs: Lists<u8>,
    pub(super) leaves: Lists<u8>,
    pub(super) kinds: Vec<Leaf>,
    pub(super) holes: Vec<Alias>,
    /// The aliases and shared attributes that it defines, in order.
    pub(super) defined: Vec<(Ref, Ref)>,
    /// The aliases whose text may fill a hole, each with its leaf.
    pub(super) spelled: Vec<(Alias, u32)>,
    /// The operations that stand directly in the module.
    pub(super) code: Vec<Token>,
    pub(super) operation_count: usize,
    pub(super) numbering: Numbering,
    /// What was made of a thing, by its address and a number.
    pub(super) recent: FxHashMap<(usize, u32), Ref>,
    spelling: Vec<u8>,
}

impl<'e> Part<'e> {
    pub(super) fn new(cx: &'e Context<'e>) -> Self {
        let (stack, attributes, properties, strings, blobs, leaves, kinds, holes) =
            Default::default();
        let (defined, spelled, code, operation_count, numbering) = Default::default();
        let (recent, spelling) = Default::default();
        Self {
            cx,
            stack,
            attributes,
            properties,
            strings,
            blobs,
            leaves,
            kinds,
            holes,
            defined,
            spelled,
            code,
            operation_count,
            numbering,
            recent,
            spelling,
        }
    }

    /// Starts an attribute with this code of its dialect. Yields where, for [`Self::end`].
    #[inline]
    pub(super) fn start(&mut self, dialect: Dialect, code: u32) -> usize {
        self.stack.extend([Token::Byte(dialect as u8), Token::Number(code)]);
        self.stack.len() - 2
    }

    #[inline]
    pub(super) fn end(&mut self, start: usize) -> Ref {
        let index = self.attributes.intern(&self.stack[start..]);
        self.stack.truncate(start);
        Ref::Attribute(index)
    }

    /// As [`Self::end`], for what is not worth a search, since it is seldom made twice.
    #[inline]
    pub(super) fn end_new(&mut self, start: usize) -> Ref {
        let index = self.attributes.push(&self.stack[start..]);
        self.stack.truncate(start);
        Ref::Attribute(index)
    }

    #[inline]
    pub(super) fn index(&mut self, target: Ref) {
        self.stack.push(Token::Index(target));
    }

    #[inline]
    pub(super) fn optional(&mut self, target: Option<Ref>) {
        self.stack.push(target.map_or(Token::Number(0), |target| Token::Flagged(target, true)));
    }

    #[inline]
    pub(super) fn byte(&mut self, byte: impl Into<u8>) {
        self.stack.push(Token::Byte(byte.into()));
    }

    #[inline]
    pub(super) fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    #[inline]
    pub(super) fn number(&mut self, number: u64) {
        match u32::try_from(number) {
            Ok(small) => self.stack.push(Token::Number(small)),
            // A zero says that all eight bytes follow.
            Err(_) => {
                self.stack.extend([0].into_iter().chain(number.to_le_bytes()).map(Token::Byte))
            }
        }
    }

    pub(super) fn blob(&mut self, bytes: &[u8]) {
        let index = self.blobs.intern(bytes);
        self.stack.push(Token::Blob(index));
    }

    /// `spell` appends its text, and its holes.
    pub(super) fn leaf(
        &mut self,
        kind: Leaf,
        spell: impl FnOnce(&mut Vec<u8>, &mut Vec<Alias>),
    ) -> u32 {
        self.spelling.clear();
        self.spelling.push(kind as u8);
        let holes = self.holes.len();
        spell(&mut self.spelling, &mut self.holes);
        let index = match self.holes.len() == holes && kind != Leaf::Spelling {
            true => self.leaves.intern(&self.spelling),
            false => self.leaves.push(&self.spelling),
        };
        self.kinds.resize(self.leaves.len(), kind);
        index
    }

    /// What `make` gave the first time for this static thing and number.
    #[inline]
    pub(super) fn once<T>(
        &mut self,
        thing: &'static T,
        number: u32,
        make: impl FnOnce(&mut Self) -> Ref,
    ) -> Ref {
        self.once_at(std::ptr::from_ref(thing).addr(), number, make)
    }

    /// As [`Self::once`], for what lies at `address` for longer than the part lives.
    #[inline]
    pub(super) fn once_at(
        &mut self,
        address: usize,
        number: u32,
        make: impl FnOnce(&mut Self) -> Ref,
    ) -> Ref {
        let key = (address, number);
        if let Some(&known) = self.recent.get(&key) {
            return known;
        }
        let made = make(self);
        self.recent.insert(key, made);
        made
    }
}
