//! Keeps apart the lexical blocks, and the inlined calls, that differ only by identity.
//!
//! One use of a macro makes several at the same place. As attributes they would be equal, and a
//! debugger would show one's variables in another. So the scope of each but the first is wrapped
//! in a *separator*: a `DILexicalBlockFile`, which is no scope to a debugger, with a discriminator
//! of its own.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::debug::{AttrId, DebugInfo, key_of, row_of};
use crate::ir::{Entity, MdId};
use crate::legalize::debug::fields::separator_discriminator;
use crate::mlir::metadata::{Record, Value};
use crate::vocabulary::dialect_metadata::rows::Key;
use crate::vocabulary::{DiField, DiKind};

/// For each node that needs a separator, how many equal ones come before it.
#[derive(Default)]
pub struct Separators {
    numbers: FxHashMap<MdId, u32>,
    /// A bit for each of those nodes, since all others are asked about too.
    nodes: Vec<u64>,
}

impl Separators {
    /// Takes distinct nodes; `content` says what each is without its identity.
    pub fn new<K: Hash + Eq>(nodes: &[MdId], content: impl Fn(MdId) -> K) -> Self {
        // Only the first node with each content and a count, so that the table stays in the cache.
        let mut firsts = HashTable::<(MdId, u32)>::with_capacity(nodes.len());
        let numbered = nodes.iter().map(|&id| {
            let own = content(id);
            let is_alike = |&(first, _): &_| content(first) == own;
            let rehash = |&(first, _): &_| FxBuildHasher.hash_one(content(first));
            let entry = firsts.entry(FxBuildHasher.hash_one(&own), is_alike, rehash);
            (id, entry.and_modify(|it| it.1 += 1).or_insert((id, 0)).get().1)
        });
        let mut all = Self::default();
        for (id, earlier) in numbered.filter(|&(_, earlier)| earlier > 0) {
            all.numbers.insert(id, earlier);
            all.nodes.resize(all.nodes.len().max(id.index() / 64 + 1), 0);
            all.nodes[id.index() / 64] |= 1 << (id.index() % 64);
        }
        all
    }

    #[inline]
    pub fn of(&self, node: MdId) -> Option<u32> {
        let bits = self.nodes.get(node.index() / 64)?;
        (bits >> (node.index() % 64) & 1 != 0).then(|| self.numbers[&node])
    }
}

impl DebugInfo<'_> {
    /// `scope`, within separator number `number`.
    pub fn separated(&self, scope: AttrId, number: u32) -> Record<'static> {
        let mut record = Record::default();
        self.add_separator_arguments(record.start(row_of(DiKind::LexicalBlockFile)), scope, number);
        record
    }

    /// As [`Self::separated`], for an argument.
    pub fn add_separated(&self, record: &mut Record<'_>, key: Key, scope: AttrId, number: u32) {
        let separator = record.open(key, row_of(DiKind::LexicalBlockFile));
        self.add_separator_arguments(record, scope, number);
        record.close(separator);
    }

    fn add_separator_arguments(&self, record: &mut Record<'_>, scope: AttrId, number: u32) {
        let key = |field| key_of(DiKind::LexicalBlockFile, field);
        record.add(key(DiField::Scope), Value::Alias(self.alias(scope)));
        if let Some(file) = self.file_of(scope) {
            record.add(key(DiField::File), Value::Alias(self.alias(file)));
        }
        let discriminator = separator_discriminator(number);
        record.add(key(DiField::Discriminator), Value::Unsigned(discriminator.into()));
    }
}
