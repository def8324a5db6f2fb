//! What LLVM's IR and MLIR's records are both made of: typed 32-bit indices, the tables that they
//! index, and text borrowed from the source.

use std::borrow::Cow;
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use indexmap::{Equivalent, IndexSet};
use rustc_hash::FxBuildHasher;

/// A name or string with its escapes resolved: any bytes, borrowed from the source if possible.
pub type Text<'a> = Cow<'a, [u8]>;

/// A position in the source text, in bytes.
pub type Offset = u32;

/// How deep types, constants and inline metadata may nest; code that walks them may recurse.
pub const MAX_NESTING: usize = 2048;

/// A typed index.
pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares an index type whose `Option` is still four bytes.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(std::num::NonZeroU32);

        impl $name {
            #[inline]
            pub const fn at(index: u32) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index))
            }
        }

        impl $crate::arena::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::at(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    };
}
pub(crate) use entity;

/// A vector indexed by `I`.
#[derive(Clone, Debug)]
pub struct Arena<I, T> {
    pub items: Vec<T>,
    index: PhantomData<I>,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for Arena<I, T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, index: PhantomData }
    }
}

impl<I, T> FromIterator<T> for Arena<I, T> {
    fn from_iter<S: IntoIterator<Item = T>>(items: S) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<I: Entity, T> Arena<I, T> {
    pub fn filled(value: T, len: usize) -> Self
    where
        T: Clone,
    {
        vec![value; len].into()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> I {
        self.items.push(item);
        I::new(self.items.len() - 1)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.items.len()).map(I::new)
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator {
        self.items.iter().enumerate().map(|(index, item)| (I::new(index), item))
    }
}

impl<I: Entity, T> Index<I> for Arena<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.items[id.index()]
    }
}

impl<I: Entity, T> IndexMut<I> for Arena<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.index()]
    }
}

/// A table in which equal items share an id, numbered in order of first mention.
#[derive(Clone, Debug)]
pub struct Interner<I, T> {
    items: IndexSet<T, FxBuildHasher>,
    index: PhantomData<I>,
}

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self { items: IndexSet::default(), index: PhantomData }
    }
}

impl<I: Entity, T: Hash + Eq> Interner<I, T> {
    pub fn intern(&mut self, item: T) -> I {
        I::new(self.items.insert_full(item).0)
    }

    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

    pub fn find<K: Hash + Equivalent<T> + ?Sized>(&self, key: &K) -> Option<I> {
        self.items.get_index_of(key).map(I::new)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator {
        self.items.iter().enumerate().map(|(index, item)| (I::new(index), item))
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.items.into_iter()
    }
}

impl<I: Entity, T> Index<I> for Interner<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        self.items.get_index(id.index()).expect("an id is in its table")
    }
}

/// A stretch of a pool that many lists share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub first: u32,
    pub len: u32,
}

impl Run {
    /// Appends `items` to `pool`. Most lists are so short that a plain loop is the fastest.
    #[inline(always)]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let first = pool.len();
        for item in items {
            pool.push(item);
        }
        Self::between(first, pool.len())
    }

    /// Appends a copy of `items` to `pool`.
    #[inline(always)]
    pub fn copy<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Self {
        match items {
            [] => {}
            &[only] => pool.push(only),
            _ => pool.extend_from_slice(items),
        }
        Self::between(pool.len() - items.len(), pool.len())
    }

    /// Moves `items` to the end of `pool`.
    #[inline(always)]
    pub fn take<T: Copy>(pool: &mut Vec<T>, items: &mut Vec<T>) -> Self {
        let first = pool.len();
        for &item in items.iter() {
            pool.push(item);
        }
        items.clear();
        Self::between(first, pool.len())
    }

    #[inline]
    pub fn between(first: usize, end: usize) -> Self {
        Self { first: first as u32, len: (end - first) as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.first as usize..self.first as usize + self.len as usize
    }
}

/// Makes room for `more` in a vector that is nearly whole, and that doubling would leave half empty.
pub fn reserve_sparingly<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        items.reserve_exact(more + items.len() / 8);
    }
}

/// Moves the items of a buffer that is to be reused into a vector of just their size.
#[inline]
pub fn take_exact<T>(items: &mut Vec<T>) -> Vec<T> {
    if items.is_empty() {
        return Vec::new();
    }
    let mut exact = Vec::with_capacity(items.len());
    exact.append(items);
    exact
}
