//! The account of everything in the input that does not reach the output.

use indexmap::{Equivalent, IndexMap};
use rustc_hash::FxBuildHasher;

use super::record::{LossRecord, Lost, Site};
use super::{Code, printable};
use crate::ir::{Module, Offset};
use crate::stable_sort::Arrange;
use crate::vocabulary::Weight;

/// One kind of loss, with how often it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// LLVM's own spelling: `samesign`, `!nonnull`, `DIEnumerator`, `checksum`.
    pub what: String,
    /// What it stood on: `instruction`, `call`, `function`, `parameter`, `DIFile`, `module`.
    pub on: &'static str,
    pub weight: Weight,
    /// `None` for a hint.
    pub code: Option<Code>,
    pub count: u64,
    pub first: Offset,
    /// Each `@symbol` or source name that it touches, with its first offset, in the order of the
    /// input. Empty for a hint. Few are ever shown, so they are not yet [`printable`].
    pub symbols: Vec<(Box<[u8]>, Offset)>,
}

/// What a thing stood on, its weight and its code.
type Class = (&'static str, Weight, Option<Code>);

#[derive(Hash)]
struct Probe<'k>(&'k [u8], Class);

impl Equivalent<(Box<[u8]>, Class)> for Probe<'_> {
    fn equivalent(&self, key: &(Box<[u8]>, Class)) -> bool {
        *self.0 == *key.0 && self.1 == key.1
    }
}

#[derive(Clone, Debug)]
struct Tally {
    count: u64,
    first: Offset,
    symbols: IndexMap<Box<[u8]>, Offset, FxBuildHasher>,
}

impl Tally {
    fn touch(&mut self, symbol: &[u8], offset: Offset) {
        match self.symbols.get_mut(symbol) {
            Some(first) => *first = offset.min(*first),
            None if symbol.is_empty() => {}
            None => drop(self.symbols.insert(symbol.into(), offset)),
        }
    }
}

/// The order of recording and merging does not show in [`Self::into_losses`].
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    tallies: IndexMap<(Box<[u8]>, Class), Tally, FxBuildHasher>,
    records: Vec<LossRecord>,
    records_hints: bool,
    /// What has been held back since [`Self::defer`].
    deferred: Option<Vec<LossRecord>>,
}

impl Ledger {
    /// A ledger that keeps a record of each hint too. The default one only counts hints.
    pub fn with_hints() -> Self {
        Self { records_hints: true, ..Self::default() }
    }

    /// An empty ledger that keeps what this one keeps, for another thread.
    pub fn fork(&self) -> Self {
        Self { records_hints: self.records_hints, ..Self::default() }
    }

    /// If not, a caller with many hints may count them by itself, and [`Self::add`] the sums.
    #[inline]
    pub fn keeps(&self, weight: Weight) -> bool {
        self.records_hints || weight != Weight::Hint
    }

    pub fn is_empty(&self) -> bool {
        self.tallies.is_empty()
    }

    /// Holds back each record from now on, for a caller that may carry what it names.
    pub fn defer(&mut self) {
        self.deferred = Some(Vec::new());
    }

    #[inline]
    pub fn deferred_len(&self) -> usize {
        self.deferred.as_ref().map_or(0, Vec::len)
    }

    /// Forgets each of those from `first` on for which `take` says so.
    pub fn take_deferred(&mut self, first: usize, mut take: impl FnMut(&LossRecord) -> bool) {
        if let Some(deferred) = &mut self.deferred {
            deferred.extract_if(first.., |record| take(record)).for_each(drop);
        }
    }

    /// Gives all that is held back, none of which has been entered.
    pub fn stop_deferring(&mut self) -> Vec<LossRecord> {
        self.deferred.take().unwrap_or_default()
    }

    /// Enters a loss at the weight that the vocabulary gives it.
    pub fn lose_at(&mut self, module: &Module<'_>, lost: Lost, site: Site) {
        self.record(module, LossRecord::new(lost, site, lost.weight(module, site)));
    }

    pub fn record(&mut self, module: &Module<'_>, record: LossRecord) {
        if let Some(deferred) = &mut self.deferred {
            return deferred.push(record);
        }
        if self.keeps(record.weight) {
            self.records.push(record);
        }
        let offset = record.offset(module);
        let class = (record.on(module), record.weight, record.code(module));
        let tally = self.count(&record.what(module), class, 1, offset);
        if let Some(subject) = record.subject.filter(|_| record.weight != Weight::Hint) {
            tally.touch(&subject.spelling(module), offset);
        }
    }

    /// Counts a lost hint that has no site, since it is in no module.
    pub fn lose(&mut self, what: impl AsRef<[u8]>, on: &'static str, offset: Offset) {
        self.add(what.as_ref(), on, None, 1, offset);
    }

    /// As [`Self::lose`], for a loss that is also shown as the warning `code`.
    pub fn warn(&mut self, code: Code, what: impl AsRef<[u8]>, on: &'static str, offset: Offset) {
        self.add(what.as_ref(), on, Some(code), 1, offset);
    }

    /// As [`Self::lose`], for what may change the program.
    pub fn lose_meaning(&mut self, code: Code, what: &[u8], on: &'static str, offset: Offset) {
        self.count(what, (on, Weight::Meaning, Some(code)), 1, offset);
    }

    /// Counts hints, or with a code warnings, and keeps no record of them.
    pub fn add(
        &mut self,
        what: &[u8],
        on: &'static str,
        code: Option<Code>,
        count: u64,
        first: Offset,
    ) {
        let weight = if code.is_some() { Weight::Degrades } else { Weight::Hint };
        self.count(what, (on, weight, code), count, first);
    }

    fn count(&mut self, what: &[u8], class: Class, count: u64, first: Offset) -> &mut Tally {
        let index = self.tallies.get_index_of(&Probe(what, class)).unwrap_or_else(|| {
            let tally = Tally { count: 0, first, symbols: IndexMap::default() };
            self.tallies.insert_full((what.into(), class), tally).0
        });
        let tally = &mut self.tallies[index];
        (tally.count, tally.first) = (tally.count + count, tally.first.min(first));
        tally
    }

    /// Where the first loss of each kind is.
    pub fn firsts(&self) -> impl Iterator<Item = Offset> {
        self.tallies.values().map(|tally| tally.first)
    }

    pub fn merge(&mut self, mut other: Self) {
        self.records.append(&mut other.records);
        for ((what, class), Tally { count, first, mut symbols }) in other.tallies {
            let known = &mut self.count(&what, class, count, first).symbols;
            if known.len() < symbols.len() {
                std::mem::swap(known, &mut symbols);
            }
            for (symbol, offset) in symbols {
                let first = known.entry(symbol).or_insert(offset);
                *first = offset.min(*first);
            }
        }
    }

    /// In no fixed order.
    pub fn records(&self) -> &[LossRecord] {
        &self.records
    }

    #[cfg(feature = "cli")]
    pub(super) fn offsets_mut(&mut self) -> impl Iterator<Item = &mut Offset> {
        (self.tallies.values_mut())
            .flat_map(|tally| [&mut tally.first].into_iter().chain(tally.symbols.values_mut()))
    }

    /// As [`Self::into_losses`], without their symbols.
    pub fn kinds(&self) -> Vec<Loss> {
        let kind = |(key, &Tally { count, first, .. }): (&(Box<[u8]>, Class), _)| {
            (key.clone(), Tally { count, first, symbols: IndexMap::default() })
        };
        Self { tallies: self.tallies.iter().map(kind).collect(), ..Self::default() }.into_losses()
    }

    /// The commonest first.
    pub fn into_losses(self) -> Vec<Loss> {
        let loss = |((what, (on, weight, code)), tally): ((Box<[u8]>, Class), Tally)| {
            let Tally { count, first, symbols } = tally;
            let mut symbols = Vec::from_iter(symbols);
            symbols.arrange_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0)));
            Loss { what: printable(&what), on, weight, code, count, first, symbols }
        };
        let mut losses = Vec::from_iter(self.tallies.into_iter().map(loss));
        losses.arrange_by(|a, b| {
            (b.count, &a.what, a.on, a.code, a.weight)
                .cmp(&(a.count, &b.what, b.on, b.code, b.weight))
        });
        losses
    }
}
