//! Keeps apart the lexical blocks, and the inlined calls, that differ only by identity.
//!
//! One use of a macro makes several at the same place. As attributes they would be equal, and a
//! debugger would show one's variables in another. So the scope of each but the first is wrapped
//! in a *separator*: a `DILexicalBlockFile`, which is no scope to a debugger, with a discriminator
//! of its own.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::debug::{AttrId, DebugInfo};
use super::push;
use crate::emit::text::push_int;
use crate::ir::{MdId, Metadata};
use crate::vocabulary::{DiField, DiKind};

/// A separator's discriminator has the two high bits set, as no discriminator of LLVM's own has,
/// and the three low bits clear, as no pseudo-probe has.
const MARK: u32 = 0xC000_0000;
const MARK_MASK: u32 = MARK | 7;

/// The scope that `scope` stands for, if it is a separator; else itself.
pub fn without_separator(metadata: &Metadata<'_>, scope: MdId) -> MdId {
    let wrapped = |&id: &MdId| {
        let node = metadata.di(id).filter(|node| node.kind == DiKind::LexicalBlockFile)?;
        node.node(DiField::Scope).filter(|_| node.small(DiField::Discriminator) & MARK_MASK == MARK)
    };
    std::iter::successors(Some(scope), wrapped).last().unwrap_or(scope)
}

/// For each node that needs a separator, how many equal ones come before it.
#[derive(Default)]
pub struct Separators(FxHashMap<MdId, u32>);

impl Separators {
    /// Takes distinct nodes, each with its content.
    pub fn new<K: Hash + Eq>(nodes: impl Iterator<Item = (MdId, K)>) -> Self {
        let mut counts: FxHashMap<K, u32> = FxHashMap::default();
        let numbered = nodes.map(|(id, content)| {
            (id, *counts.entry(content).and_modify(|count| *count += 1).or_default())
        });
        Self(numbered.filter(|&(_, earlier)| earlier > 0).collect())
    }

    #[inline]
    pub fn of(&self, node: MdId) -> Option<u32> {
        self.0.get(&node).copied()
    }
}

impl DebugInfo<'_> {
    /// Appends `scope`, within separator number `separator` if there is one.
    #[inline]
    pub fn push_scope(&self, out: &mut Vec<u8>, scope: AttrId, separator: Option<u32>) {
        let Some(number) = separator else { return self.push_alias(out, scope) };
        push(out, "#llvm.di_lexical_block_file<scope = ");
        self.push_alias(out, scope);
        if let Some(file) = self.file_of(scope) {
            push(out, ", file = ");
            self.push_alias(out, file);
        }
        push(out, ", discriminator = ");
        push_int(out, MARK | number << 3);
        out.push(b'>');
    }
}
