//! The count of everything in the input that does not reach the output.

use indexmap::{Equivalent, IndexMap};
use rustc_hash::FxBuildHasher;

use super::{Code, printable};
use crate::ir::Offset;

/// One kind of loss, with how often it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// LLVM's own spelling: `samesign`, `!nonnull`, `DIEnumerator`, `checksum`.
    pub what: String,
    /// What it stood on: `instruction`, `call`, `function`, `parameter`, `DIFile`, `module`.
    pub on: &'static str,
    /// The warning, if the loss can change behaviour or a debugger's view; `None` for a hint.
    pub code: Option<Code>,
    pub count: u64,
    pub first: Offset,
}

type Key = (Box<[u8]>, &'static str, Option<Code>);

#[derive(Hash)]
struct Probe<'k>(&'k [u8], &'static str, Option<Code>);

impl Equivalent<Key> for Probe<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        *self.0 == *key.0 && self.1 == key.1 && self.2 == key.2
    }
}

/// The order of recording and merging does not show in the result.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    tallies: IndexMap<Key, (u64, Offset), FxBuildHasher>,
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        self.tallies.is_empty()
    }

    /// Counts a lost hint.
    pub fn lose(&mut self, what: impl AsRef<[u8]>, on: &'static str, offset: Offset) {
        self.add(what.as_ref(), on, None, 1, offset);
    }

    /// Counts a loss that is also shown, once per kind, as the warning `code`.
    pub fn warn(&mut self, code: Code, what: impl AsRef<[u8]>, on: &'static str, offset: Offset) {
        self.add(what.as_ref(), on, Some(code), 1, offset);
    }

    pub fn add(
        &mut self,
        what: &[u8],
        on: &'static str,
        code: Option<Code>,
        count: u64,
        first: Offset,
    ) {
        match self.tallies.get_mut(&Probe(what, on, code)) {
            Some(tally) => *tally = (tally.0 + count, tally.1.min(first)),
            None => drop(self.tallies.insert((what.into(), on, code), (count, first))),
        }
    }

    pub fn merge(&mut self, other: Self) {
        for ((what, on, code), (count, first)) in other.tallies {
            self.add(&what, on, code, count, first);
        }
    }

    #[cfg(feature = "cli")]
    pub(super) fn offsets_mut(&mut self) -> impl Iterator<Item = &mut Offset> {
        self.tallies.values_mut().map(|(_, first)| first)
    }

    /// The commonest first.
    pub fn losses(&self) -> Vec<Loss> {
        let mut losses: Vec<Loss> = (self.tallies.iter())
            .map(|(&(ref what, on, code), &(count, first))| Loss {
                what: printable(what),
                on,
                code,
                count,
                first,
            })
            .collect();
        losses.sort_by(|a, b| {
            (b.count, &a.what, a.on, a.code, a.first)
                .cmp(&(a.count, &b.what, b.on, b.code, b.first))
        });
        losses
    }
}
