//! Names and orders aliases as MLIR's own printer would.
//!
//! That printer merges equal attributes, spells some kinds out in place, names the rest after their
//! kind, sorts them by depth, and puts those that only locations need after the module.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::text::{Names, Printer, Spelling};
use super::{Alias, Definitions, Location, Record, Value};
use crate::mlir::lexical::{append, push_int};
use crate::stable_sort::Arrange;

/// What can be written only once all definitions are known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Gap {
    /// An index into the distinct definitions.
    Definition(usize),
    Identity(u32),
}

/// Text, and what is missing from it at each offset.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Pattern {
    text: Vec<u8>,
    gaps: Vec<(usize, Gap)>,
}

impl Pattern {
    fn definitions(&self) -> impl Iterator<Item = usize> {
        (self.gaps.iter()).filter_map(|&(_, gap)| {
            if let Gap::Definition(index) = gap { Some(index) } else { None }
        })
    }
}

enum Meaning {
    Definition(usize),
    SpelledOut(Box<Pattern>),
}

#[derive(Default)]
struct Definition {
    kind: &'static str,
    depth: u32,
    /// How many of its kind come before it.
    number: u32,
    /// Whether an operation's attribute, not only a location, leads to it.
    is_early: bool,
}

/// Gathers all the definitions of a module.
#[derive(Default)]
pub struct StockDefinitions {
    meanings: FxHashMap<Alias, Meaning>,
    distinct: IndexMap<Pattern, Definition, FxBuildHasher>,
}

struct Gaps<'g> {
    meanings: &'g FxHashMap<Alias, Meaning>,
    gaps: &'g mut Vec<(usize, Gap)>,
}

impl Spelling for Gaps<'_> {
    fn alias(&mut self, out: &mut Vec<u8>, alias: Alias) {
        match &self.meanings[&alias] {
            &Meaning::Definition(index) => self.gaps.push((out.len(), Gap::Definition(index))),
            Meaning::SpelledOut(pattern) => {
                self.gaps.extend(pattern.gaps.iter().map(|&(at, gap)| (out.len() + at, gap)));
                out.extend_from_slice(&pattern.text);
            }
        }
    }

    fn identity(&mut self, out: &mut Vec<u8>, number: u32) {
        self.gaps.push((out.len(), Gap::Identity(number)));
    }
}

impl Definitions for StockDefinitions {
    fn attribute(&mut self, alias: Alias, record: &Record<'_>) {
        let kind = match record.split().0 {
            Value::Attribute(row, _) if row.has_stock_alias() => Some(row.mnemonic),
            _ => None,
        };
        self.define(alias, kind, self.pattern(|mut printer| printer.record(record)));
    }

    fn location(&mut self, alias: Alias, location: &Location<'_>) {
        let pattern = self.pattern(|mut printer| {
            append!(printer.out, "loc(");
            printer.location(location);
            printer.out.push(b')');
        });
        self.define(alias, Some("loc"), pattern);
    }
}

impl StockDefinitions {
    fn pattern(&self, print: impl FnOnce(Printer<'_, Gaps<'_>>)) -> Pattern {
        let mut pattern = Pattern::default();
        let spelling = Gaps { meanings: &self.meanings, gaps: &mut pattern.gaps };
        print(Printer { out: &mut pattern.text, spelling });
        pattern
    }

    fn define(&mut self, alias: Alias, kind: Option<&'static str>, pattern: Pattern) {
        let meaning = match kind {
            None => Meaning::SpelledOut(pattern.into()),
            Some(kind) => {
                let depths = pattern.definitions().map(|index| self.distinct[index].depth + 1);
                let depth = depths.max().unwrap_or(0);
                let entry = self.distinct.entry(pattern);
                let index = entry.index();
                entry.or_insert(Definition { kind, depth, ..Definition::default() });
                Meaning::Definition(index)
            }
        };
        self.meanings.insert(alias, meaning);
    }

    /// `early` are the aliases that the attributes of operations name.
    pub fn into_names(mut self, early: impl Iterator<Item = Alias>) -> Names {
        let mut work = Vec::new();
        for alias in early {
            match &self.meanings[&alias] {
                &Meaning::Definition(index) => work.push(index),
                Meaning::SpelledOut(pattern) => work.extend(pattern.definitions()),
            }
        }
        let distinct = &mut self.distinct;
        while let Some((pattern, definition)) = work.pop().and_then(|it| distinct.get_index_mut(it))
        {
            if !std::mem::replace(&mut definition.is_early, true) {
                work.extend(pattern.definitions());
            }
        }

        let mut order = Vec::from_iter(0..distinct.len());
        order.arrange_by_key(|&index| (distinct[index].depth, distinct[index].kind));
        let mut counts: FxHashMap<&str, u32> = FxHashMap::default();
        for &index in &order {
            let count = counts.entry(distinct[index].kind).or_default();
            distinct[index].number = std::mem::replace(count, *count + 1);
        }
        order.arrange_by_key(|&index| !distinct[index].is_early);
        let printed = order.iter().filter_map(|&index| distinct.get_index(index));
        let identities = (printed.flat_map(|(pattern, _)| &pattern.gaps))
            .filter_map(
                |&(_, gap)| if let Gap::Identity(number) = gap { Some(number) } else { None },
            )
            .collect();
        Names(Some(StockNames { all: self, order, identities }))
    }
}

pub(super) struct StockNames {
    all: StockDefinitions,
    order: Vec<usize>,
    /// In the order in which they are printed.
    identities: IndexSet<u32, FxBuildHasher>,
}

impl StockNames {
    pub fn push(&self, out: &mut Vec<u8>, alias: Alias) {
        match &self.all.meanings[&alias] {
            &Meaning::Definition(index) => self.push_name(out, index),
            Meaning::SpelledOut(pattern) => self.push_pattern(out, pattern),
        }
    }

    fn push_name(&self, out: &mut Vec<u8>, index: usize) {
        let definition = &self.all.distinct[index];
        append!(out, "#", definition.kind);
        if definition.number > 0 {
            push_int(out, definition.number);
        }
    }

    fn push_pattern(&self, out: &mut Vec<u8>, pattern: &Pattern) {
        let mut copied = 0;
        for &(at, gap) in &pattern.gaps {
            out.extend_from_slice(&pattern.text[std::mem::replace(&mut copied, at)..at]);
            match gap {
                Gap::Definition(index) => self.push_name(out, index),
                Gap::Identity(number) => {
                    push_int(out, self.identities.get_index_of(&number).unwrap_or_default());
                }
            }
        }
        out.extend_from_slice(&pattern.text[copied..]);
    }

    /// The lines that go before the module, or else those that go after it.
    pub fn lines(&self, are_early: bool) -> Vec<u8> {
        let mut out = Vec::new();
        for &index in &self.order {
            let definition = self.all.distinct.get_index(index);
            if let Some((pattern, _)) = definition.filter(|(_, it)| it.is_early == are_early) {
                self.push_name(&mut out, index);
                append!(&mut out, " = ");
                self.push_pattern(&mut out, pattern);
                out.push(b'\n');
            }
        }
        out
    }
}
