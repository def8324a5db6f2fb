//! Words a comparison for people.

use std::collections::BTreeMap;
use std::io::{self, Write};

use similar::ChangeTag;

use super::Comparison;
use super::code::Hunk;
use super::fields::Key;
use super::nodes::{Difference, NodePair, has_identity, shape, title};
use super::normal::Normal;
use super::records::Change;
use super::symbols::Side;
use crate::diag::printable;
use crate::ir::{MdId, MdValue};

const BOLD: &str = "\x1b[1m";
const RED: &str = "\x1b[31m";
const GREEN: &str = "\x1b[32m";
const CYAN: &str = "\x1b[36m";
const RESET: &str = "\x1b[0m";

/// How many records of each variable of each function had each change.
pub type RecordSummary = BTreeMap<(String, String), BTreeMap<Change, usize>>;

impl Comparison {
    /// A unified diff for each symbol and node, then a summary of the debug records that differ.
    /// Writes nothing if the modules are the same.
    pub fn write(&self, out: &mut dyn Write, names: [&str; 2], colour: bool) -> io::Result<()> {
        if self.is_same() {
            return Ok(());
        }
        let mut line = |style: &str, text: &str| {
            if colour && !style.is_empty() {
                writeln!(out, "{style}{text}{RESET}")
            } else {
                writeln!(out, "{text}")
            }
        };
        line(BOLD, &format!("--- {}", printable(names[0].as_bytes())))?;
        line(BOLD, &format!("+++ {}", printable(names[1].as_bytes())))?;
        for section in &self.sections {
            line(CYAN, &format!("@@ {} @@", section.heading))?;
            for (tag, text) in &section.hunk {
                let style = match tag {
                    ChangeTag::Equal => "",
                    ChangeTag::Delete => RED,
                    ChangeTag::Insert => GREEN,
                };
                line(style, &format!("{tag}{text}"))?;
            }
        }
        if self.records.is_empty() {
            return Ok(());
        }
        let mut totals = BTreeMap::new();
        for (&change, count) in self.records.values().flatten() {
            *totals.entry(change).or_default() += count;
        }
        line("", "")?;
        line(BOLD, &format!("debug records: {}", tally(&totals)))?;
        for ((function, variable), counts) in &self.records {
            line("", &format!("  {variable} in {function}: {}", tally(counts)))?;
        }
        Ok(())
    }
}

fn tally(counts: &BTreeMap<Change, usize>) -> String {
    let counts = counts.iter().map(|(change, count)| format!("{count} {}", change.verb()));
    counts.collect::<Vec<_>>().join(", ")
}

impl Change {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Moved => "moved",
            Self::Vanished => "vanished",
            Self::Changed => "changed",
            Self::Appeared => "appeared",
        }
    }
}

/// A node by its kind, name and line.
fn describe(side: &Side<'_>, id: MdId) -> String {
    let mut printer = Normal::printer(side);
    match (shape(side.module, id), title(side.module, id)) {
        ("", _) => printer.node_name(id),
        (kind, (b"", 0)) => printer.put("!").put(kind),
        (kind, (b"", line)) => printer.put("!").put(kind).put("(line: ").number(line).put(")"),
        (kind, (name, 0)) => printer.put("!").put(kind).put("(").string(name).put(")"),
        (kind, (name, line)) => {
            printer.put("!").put(kind).put("(").string(name).put(", line: ").number(line).put(")")
        }
    };
    printable(&printer.out)
}

/// What a section about the old node of `pair` is called.
pub fn node_heading(old: &Side<'_>, pair: NodePair) -> String {
    match pair.holder.filter(|_| shape(old.module, pair.old).is_empty()) {
        Some((holder, key)) => format!("{} of {}", key.ll(), describe(old, holder)),
        None => describe(old, pair.old),
    }
}

fn operand(side: &Side<'_>, key: Option<Key>, value: MdValue) -> String {
    let mut printer = Normal::printer(side);
    let prefix = key.map_or(String::new(), |key| format!("{}: ", key.ll()));
    match (key, value) {
        (_, MdValue::Node(id)) => printer.put(&prefix).put(&describe(side, id)),
        (Some(Key::Di(kind, field)), _) => printer.field(kind, field, value),
        _ => printer.put(&prefix).metadata(value),
    };
    printable(&printer.out)
}

/// The lines that show one difference between two nodes.
pub fn node_lines([old, new]: &[Side<'_>; 2], pair: NodePair, difference: Difference) -> Hunk {
    let field =
        |side, key, value| (value != MdValue::Null).then(|| operand(side, Some(key), value));
    let distinct = |side: &Side<'_>, id| has_identity(side.module, id).then(|| "distinct".into());
    let words = |before: &str, after: &str| (Some(before.to_owned()), Some(after.to_owned()));
    let (before, after) = match difference {
        Difference::Kind => (Some(describe(old, pair.old)), Some(describe(new, pair.new))),
        Difference::Field(key, from, to) => (field(old, key, from), field(new, key, to)),
        Difference::Removed(_, item) => (Some(operand(old, None, item)), None),
        Difference::Added(item) => (None, Some(operand(new, None, item))),
        Difference::Order => (None, Some("(its operands in another order)".to_owned())),
        Difference::Distinctness => (distinct(old, pair.old), distinct(new, pair.new)),
        Difference::Split => words("(one distinct node)", "(several)"),
        Difference::Merged => words("(several distinct nodes)", "(one)"),
    };
    let lines = [(ChangeTag::Delete, before), (ChangeTag::Insert, after)];
    lines.into_iter().filter_map(|(tag, text)| Some((tag, format!("  {}", text?)))).collect()
}
