//! Compares two modules by structure.
//!
//! 1. `symbols` pairs the top-level things by name, and the nameless ones by content and use.
//! 2. `listing` prints each in the `normal` form. Equal text, the usual case, ends its work.
//! 3. Where text differs, `code` lines it up and `records` finds what became of debug records.
//! 4. `nodes` compares the metadata that stands in the same places.

pub mod align;
pub mod code;
pub mod fields;
pub mod ignore;
pub mod listing;
pub mod nodes;
mod normal;
pub mod records;
pub mod report;
pub mod symbols;

use indexmap::{IndexMap, IndexSet};

use crate::diag::printable;
use crate::diag::report::Difference;
use crate::ir::Module;
use crate::parallel;
use code::{Detail, Hunk};
use listing::{Line, Listing};
use report::RecordSummary;
use symbols::{Pair, Side};

/// How two modules differ. It borrows from neither.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    sections: Vec<Section>,
    records: RecordSummary,
    /// Each symbol that differs, without its lines.
    symbols: IndexMap<String, Difference>,
}

#[derive(Clone, Debug)]
struct Section {
    /// The symbol that differs, or that reaches the node that does.
    symbol: String,
    heading: String,
    hunk: Hunk,
}

/// Compares two verified modules.
pub fn compare(old: &Module<'_>, new: &Module<'_>) -> Comparison {
    let sides = Side::both(old, new);
    let pairs = symbols::pairs(&sides);
    let diffs = map_pairs(&sides, &pairs, |listings, pair| {
        (changed_text(listings), code::diff(listings, pair.items, Detail::All))
    });

    let mut comparison = Comparison::default();
    let mut walk = nodes::Walk::new(&sides);
    for (index, (Pair { name, items }, (part, diff))) in pairs.iter().zip(diffs).enumerate() {
        walk.compare(index, &diff.nodes);
        if !diff.hunks.is_empty() {
            let found = comparison.difference(name);
            match items {
                [None, _] => found.change = "added",
                [_, None] => found.change = "removed",
                _ if diff.records.is_empty() => found.parts.push(part.unwrap_or("debug-records")),
                _ => found.parts.extend(part.into_iter().chain(["debug-records"])),
            }
        }
        let section = |hunk| Section { symbol: name.clone(), heading: name.clone(), hunk };
        comparison.sections.extend(diff.hunks.into_iter().map(section));
        for (variable, change) in diff.records {
            let variable = format!("`{}` (line {})", printable(variable.name), variable.line);
            let counts = comparison.records.entry((name.clone(), variable)).or_default();
            *counts.entry(change).or_default() += 1;
        }
    }

    let mut by_node = IndexMap::new();
    for (pair, difference) in walk.finish() {
        let (_, lines) = by_node.entry(pair.old).or_insert_with(|| (pair, IndexSet::new()));
        lines.extend(report::node_lines(&sides, pair, difference));
    }
    for (pair, lines) in by_node.into_values() {
        let symbol = pairs[pair.symbol as usize].name.clone();
        let heading = format!("{}, reached from {symbol}", report::node_heading(&sides[0], pair));
        let parts = &mut comparison.difference(&symbol).parts;
        parts.extend((parts.last() != Some(&"metadata")).then_some("metadata"));
        comparison.sections.push(Section { symbol, heading, hunk: lines.into_iter().collect() });
    }
    comparison
}

/// `code` if an opcode, type or operand differs; else `attributes` if the rest of a line does.
fn changed_text([old, new]: &[Listing<'_>; 2]) -> Option<&'static str> {
    if old.code_lines().map(|line| line.text).eq(new.code_lines().map(|line| line.text)) {
        return None;
    }
    let is_same_code = old.code_lines().map(Line::core).eq(new.code_lines().map(Line::core));
    Some(if is_same_code { "attributes" } else { "code" })
}

/// Lists both items of each pair, on all cores, and returns what `compare` makes of them.
pub fn map_pairs<'m, T: Send>(
    sides: &'m [Side<'m>; 2],
    pairs: &[Pair],
    compare: impl Fn(&mut [Listing<'m>; 2], &Pair) -> T + Sync,
) -> Vec<T> {
    let each = |listings: &mut [Listing<'m>; 2], pair: &Pair| {
        listings[0].list(pair.items[0]);
        listings[1].list(pair.items[1]);
        compare(listings, pair)
    };
    parallel::map_with(pairs, || sides.each_ref().map(Listing::new), each).0
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        self.sections.is_empty()
    }

    fn difference(&mut self, symbol: &str) -> &mut Difference {
        self.symbols
            .entry(symbol.into())
            .or_insert_with(|| Difference::new(symbol.into(), "changed"))
    }

    /// The symbols that differ, or that reach metadata that does.
    pub fn differences(&self) -> Vec<Difference> {
        let mut symbols = self.symbols.clone();
        for Section { symbol, heading, hunk } in &self.sections {
            let lines = &mut symbols[symbol].lines;
            lines.push(format!("@@ {heading} @@"));
            lines.extend(hunk.iter().map(|(tag, text)| format!("{tag}{text}")));
        }
        symbols.into_values().collect()
    }
}
