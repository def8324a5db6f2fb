//! What became of the debug records of one function.

use std::hash::BuildHasher;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::align::{Matching, in_order};
use super::listing::{Line, Listing};
use super::normal::push_debug_label;
use crate::ir::{MdId, Module};
use crate::vocabulary::{DiField, DiKind};

/// How many scopes are searched for the function that a variable belongs to.
const MAX_SCOPES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Moved,
    Vanished,
    Changed,
    Appeared,
}

/// A record, after `gap` of the lines that both functions have.
#[derive(Clone, Copy)]
pub struct RecordLine<'l, 'm> {
    pub line: Line<'l, 'm>,
    pub gap: usize,
}

/// An old record, a new one, or both; `change` is `None` if they are the same.
pub struct RecordPair<'l, 'm> {
    pub change: Option<Change>,
    pub old: Option<RecordLine<'l, 'm>>,
    pub new: Option<RecordLine<'l, 'm>>,
}

/// The records of a listing. `is_shared` says whether the nth other line has a counterpart.
pub fn placed<'l, 'm>(
    listing: &'l Listing<'m>,
    is_shared: impl Fn(usize) -> bool,
) -> Vec<RecordLine<'l, 'm>> {
    let (mut records, mut gap, mut others) = (Vec::new(), 0, 0);
    for line in listing.lines() {
        if line.is_record() {
            records.push(RecordLine { line, gap });
        } else {
            gap += usize::from(is_shared(others));
            others += 1;
        }
    }
    records
}

/// Pairs the records of two functions.
pub fn pair<'l, 'm>(
    old: &[RecordLine<'l, 'm>],
    new: &[RecordLine<'l, 'm>],
) -> Vec<RecordPair<'l, 'm>> {
    let mut matching = Matching::new(old.len(), new.len());
    let mut changes = vec![Some(Change::Vanished); old.len()];
    let whole = |record: &RecordLine<'l, 'm>| (record.gap, record.line.text);
    let mut starts = (0, 0);
    for olds in old.chunk_by(|a, b| a.gap == b.gap) {
        starts.1 += new[starts.1..].iter().take_while(|record| record.gap < olds[0].gap).count();
        let count = new[starts.1..].iter().take_while(|record| record.gap == olds[0].gap).count();
        let news = &new[starts.1..][..count];
        let keys = |records: &[RecordLine<'l, 'm>]| -> Vec<[u64; 1]> {
            records.iter().map(|record| [FxBuildHasher.hash_one(record.line.text)]).collect()
        };
        let mut keep = |(from, to): (usize, usize)| {
            if whole(&olds[from]) == whole(&news[to]) {
                matching.join(starts.0 + from, starts.1 + to);
                changes[starts.0 + from] = None;
            }
        };
        if olds.iter().map(whole).eq(news.iter().map(whole)) {
            (0..count).zip(0..count).for_each(&mut keep);
        } else {
            in_order(&keys(olds), &keys(news)).into_iter().for_each(keep);
        }
        starts.0 += olds.len();
    }
    let mut note = |pairs: Vec<(usize, usize)>, change| {
        pairs.into_iter().for_each(|(old, _)| changes[old] = Some(change));
    };
    note(matching.by(|at| old[at].line.text, |at| new[at].line.text), Change::Moved);
    let place = |record: &RecordLine<'l, 'm>| (record.gap, record.line.variable_label());
    note(matching.by(|at| place(&old[at]), |at| place(&new[at])), Change::Changed);

    let olds = (0..old.len()).map(|at| RecordPair {
        change: changes[at],
        old: Some(old[at]),
        new: matching.partners[at].map(|at| new[at]),
    });
    let appeared =
        |at| RecordPair { change: Some(Change::Appeared), old: None, new: Some(new[at]) };
    olds.chain(matching.single_new().map(appeared)).collect()
}

/// Gives the new function's variables the labels of their counterparts, so that a variable
/// whose name or line has changed shows as that one change rather than in all its records.
pub fn lend_labels(old: &Listing<'_>, new: &mut Listing<'_>) {
    let (olds, news) = (variables(old), variables(new));
    let mut matching = Matching::new(olds.len(), news.len());
    matching.by(|at| olds[at].1, |at| news[at].1);
    let mut pairs = matching.by(|at| olds[at].1.anywhere(), |at| news[at].1.anywhere());
    pairs.extend(matching.by(|at| olds[at].1.unnamed(), |at| news[at].1.unnamed()));
    for (from, to) in pairs {
        if let Some(node) = old.module().metadata.di(olds[from].0) {
            let label = new.printer.style.borrowed_labels.entry(news[to].0).or_default();
            push_debug_label(label, old.module(), node);
        }
    }
}

/// What tells a source variable from the others that a function's records name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable<'m> {
    pub name: &'m [u8],
    pub line: u32,
    pub arg: u32,
    /// The function that declares it, which may have been inlined.
    pub owner: &'m [u8],
}

impl<'m> Variable<'m> {
    pub fn of(module: &'m Module<'m>, id: MdId) -> Option<Self> {
        let metadata = &module.metadata;
        let name = |id| module.md_text(metadata.di(id)?.get(DiField::Name));
        let node = metadata.di(id)?;
        let owner = std::iter::successors(Some(id), |&id| metadata.di(id)?.node(DiField::Scope))
            .take(MAX_SCOPES)
            .find(|&id| metadata.di(id).is_some_and(|scope| scope.kind == DiKind::Subprogram));
        Some(Self {
            name: name(id).unwrap_or_default(),
            line: node.small(DiField::Line),
            arg: node.small(DiField::Arg),
            owner: owner.and_then(name).unwrap_or_default(),
        })
    }

    fn anywhere(self) -> Self {
        Self { line: 0, ..self }
    }

    fn unnamed(self) -> Self {
        Self { name: b"", ..self }
    }
}

fn variables<'m>(listing: &Listing<'m>) -> Vec<(MdId, Variable<'m>)> {
    let records = listing.body.iter().flat_map(|body| &body.records.items);
    let ids: IndexSet<MdId, FxBuildHasher> = records.map(|record| record.variable).collect();
    ids.into_iter().filter_map(|id| Some((id, Variable::of(listing.module(), id)?))).collect()
}
