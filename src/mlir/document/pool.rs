//! A table that threads fill side by side, and then share without copying it.

use std::ops::{Index, Range};
use std::sync::Arc;

use crate::arena::Run;

/// Each thread's indices start at a multiple of this.
pub const PAGE: usize = 1 << 16;

#[derive(Debug)]
struct Segment<T> {
    first: usize,
    /// How many items the segments before it have.
    position: usize,
    items: Vec<T>,
}

#[derive(Debug)]
struct Shared<T> {
    segments: Vec<Segment<T>>,
    /// For each page of indices, its segment.
    pages: Vec<u32>,
    len: usize,
}

/// Items that others can see too, at indices with gaps between them, and then its own.
#[derive(Debug)]
pub struct Pool<T> {
    shared: Arc<Shared<T>>,
    /// The index of the first of `own`.
    first: usize,
    pub own: Vec<T>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self::starting_at(0)
    }
}

impl<T> Pool<T> {
    pub fn starting_at(first: usize) -> Self {
        let shared = Arc::new(Shared { segments: Vec::new(), pages: Vec::new(), len: 0 });
        Self { shared, first, own: Vec::new() }
    }

    /// Shares the own items of `parts`, which are in order and start at pages.
    pub fn join(parts: impl Iterator<Item = Self>) -> Self {
        let mut shared = Shared { segments: Vec::new(), pages: Vec::new(), len: 0 };
        for Self { first, own: items, .. } in parts.filter(|part| !part.own.is_empty()) {
            let (position, end) = (shared.len, first + items.len());
            shared.pages.resize(end.div_ceil(PAGE), shared.segments.len() as u32);
            shared.len += items.len();
            shared.segments.push(Segment { first, position, items });
        }
        Self { first: shared.pages.len() * PAGE, shared: Arc::new(shared), own: Vec::new() }
    }

    /// A pool with the same shared items, and none of its own.
    pub fn fork(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), first: self.first, own: Vec::new() }
    }

    /// The index of the next item.
    #[inline]
    pub fn end(&self) -> usize {
        self.first + self.own.len()
    }

    #[inline]
    pub fn push(&mut self, item: T) -> usize {
        self.own.push(item);
        self.end() - 1
    }

    #[inline]
    pub fn append(&mut self, items: impl IntoIterator<Item = T>) -> Run {
        let first = self.end();
        self.own.extend(items);
        Run::between(first, self.end())
    }

    /// Moves in those of `stack` from `first` on.
    #[inline(always)]
    pub fn take_from(&mut self, stack: &mut Vec<T>, first: usize) -> Run
    where
        T: Copy,
    {
        let run = Run::between(self.end(), self.end() + stack.len() - first);
        stack[first..].iter().for_each(|&item| self.own.push(item));
        stack.truncate(first);
        run
    }

    /// `None` for an item that is not its own.
    #[inline]
    pub fn own_mut(&mut self, index: usize) -> Option<&mut T> {
        self.own.get_mut(index.checked_sub(self.first)?)
    }

    #[inline]
    pub fn is_own(&self, index: usize) -> bool {
        index >= self.first
    }

    /// `false` for an item that another thread is still making.
    pub fn can_see(&self, index: usize) -> bool {
        self.is_own(index) || self.shared.len > 0
    }

    /// How many items there are.
    pub fn count(&self) -> usize {
        self.shared.len + self.own.len()
    }

    /// The place of an item among all, for a table without gaps.
    #[inline]
    pub fn position(&self, index: usize) -> usize {
        if self.is_own(index) {
            return self.shared.len + index - self.first;
        }
        let segment = self.segment(index);
        segment.position + index - segment.first
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &T)> {
        let shared = self.shared.segments.iter().flat_map(|it| (it.first..).zip(&it.items));
        shared.chain((self.first..).zip(&self.own))
    }

    #[inline(always)]
    fn segment(&self, index: usize) -> &Segment<T> {
        &self.shared.segments[self.shared.pages[index / PAGE] as usize]
    }

    #[inline(always)]
    fn slice(&self, Range { start, end }: Range<usize>) -> &[T] {
        if self.is_own(start) {
            return &self.own[start - self.first..end - self.first];
        }
        let segment = self.segment(start);
        &segment.items[start - segment.first..end - segment.first]
    }
}

impl<T> Index<Run> for Pool<T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, run: Run) -> &[T] {
        if run.len == 0 { &[] } else { self.slice(run.range()) }
    }
}

impl<T> Index<usize> for Pool<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        if self.is_own(index) {
            return &self.own[index - self.first];
        }
        let segment = self.segment(index);
        &segment.items[index - segment.first]
    }
}
