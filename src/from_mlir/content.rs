//! Finds the strings and nodes of the module by their content, and keeps no copy of that.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// The hash of some content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digest(u32);

impl Digest {
    #[inline]
    pub fn of(content: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one(content) as u32)
    }

    /// The table reads both ends of a hash.
    #[inline]
    fn wide(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

#[derive(Clone)]
pub struct ByContent<I>(HashTable<(Digest, I)>);

impl<I> Default for ByContent<I> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<I: Copy> ByContent<I> {
    /// `is_it` compares the content that an id has in the module.
    #[inline]
    pub fn find(&self, digest: Digest, is_it: impl Fn(I) -> bool) -> Option<I> {
        self.0.find(digest.wide(), |&(known, id)| known == digest && is_it(id)).map(|found| found.1)
    }

    #[inline]
    pub fn add(&mut self, digest: Digest, id: I) -> I {
        self.0.insert_unique(digest.wide(), (digest, id), |known| known.0.wide());
        id
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
