//! Finds the ledger's name for each difference between two nodes.

use rustc_hash::FxHashSet;

use super::Trip;
use super::account::{Account, Evidence};
use super::hints::LOOP;
use crate::compare::diff::fields::Key;
use crate::compare::diff::nodes::{Difference, NodePair, shape, title};
use crate::compare::diff::report::{node_heading, node_lines};
use crate::compare::diff::symbols::{Pair, Side};
use crate::ir::{MdId, MdValue, Module};
use crate::llvm::write::split_flags;
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// A kind of loss and what it stood on, if that tells it from others.
type Name<'m> = (&'m [u8], &'static str);

/// What the ledger says that a whole node, and a scope's name, stood on.
const NODE: &str = "debug info";
const SCOPE: &str = "alias scope";

enum Verdict<'m> {
    /// It says the same.
    Equal,
    /// All these are lost, and are counted once for this node.
    Lost(MdId, Vec<Name<'m>>),
    Fault,
}

pub fn account_for(
    differences: Vec<(NodePair, Difference)>,
    (sides, pairs): (&[Side<'_>; 2], &[Pair]),
    trip: &Trip<'_>,
    account: &mut Account,
) {
    // A recursive type may come back in several copies, but each loss is reported once.
    let mut seen = FxHashSet::default();
    for (pair, difference) in differences {
        let evidence = || Evidence {
            offset: sides[0].module.metadata.offset(pair.old),
            place: format!(
                "`{}` (reached from `{}`)",
                node_heading(&sides[0], pair),
                pairs[pair.symbol as usize].name
            ),
            lines: node_lines(sides, pair, difference)
                .iter()
                .map(|(tag, text)| format!("{tag}{text}"))
                .collect(),
        };
        match judge(sides, trip, pair, difference) {
            Verdict::Equal => {}
            Verdict::Lost(node, names) => {
                for (what, on) in names.into_iter().filter(|&name| seen.insert((node, Some(name))))
                {
                    account.lose(what, on, evidence);
                }
            }
            Verdict::Fault if seen.insert((pair.old, None)) => {
                account.fault("makes a change", evidence())
            }
            Verdict::Fault => {}
        }
    }
}

fn judge<'m>(
    sides: &[Side<'m>; 2],
    trip: &Trip<'_>,
    pair: NodePair,
    difference: Difference,
) -> Verdict<'m> {
    let module = sides[0].module;
    let is_reported = |name: Name<'_>| trip.reported.count(name.0, name.1) > 0;
    let lost = |what: &'m [u8], on| Verdict::Lost(pair.old, vec![(what, on)]);
    let whole = |value: MdValue| {
        let named = value.as_node().map(|id| (id, (shape(module, id).as_bytes(), NODE)));
        named.filter(|&(_, kind)| is_reported(kind))
    };
    // A reference is lost either as a field, or along with the whole node that it names.
    let lost_reference = |field: Name<'m>, value| match whole(value) {
        Some((id, kind)) if !is_reported(field) => Verdict::Lost(id, vec![kind]),
        _ => lost(field.0, field.1),
    };
    let is_stand_in = |value: MdValue| {
        let node = value.as_node().and_then(|id| sides[1].module.metadata.di(id));
        node.is_some_and(|it| {
            it.kind == DiKind::File || it.small(DiField::Tag) == tag::unspecified_type
        })
    };
    match difference {
        // The dialect needs a language, even if the unit names it in the newer way.
        Difference::Field(Key::Di(_, DiField::Language), MdValue::Null, _) => Verdict::Equal,
        // Where it needs a file, another exporter keeps the nameless one that stands in.
        Difference::Field(_, MdValue::Null, MdValue::Node(new))
            if shape(sides[1].module, new) == DiKind::File.ll()
                && title(sides[1].module, new).0.is_empty() =>
        {
            Verdict::Equal
        }
        Difference::Field(key, old, new) => {
            let field = (key.ll().as_bytes(), shape(module, pair.old));
            match lost_flags(key, old, new).filter(|_| !is_reported(field)) {
                Some(flags) => Verdict::Lost(pair.old, flags),
                None if new == MdValue::Null => lost_reference(field, old),
                None if is_reported(field) || whole(old).is_some() => lost_reference(field, old),
                None => Verdict::Fault,
            }
        }
        Difference::Removed(index, item) => {
            let option =
                item.as_node().map_or(module.md_text(item), |id| Some(title(module, id).0));
            match (pair.holder, title(module, pair.old).0, option) {
                (Some((id, key)), ..) => {
                    lost_reference((key.ll().as_bytes(), shape(module, id)), item)
                }
                (_, b"branch_weights", Some(b"expected")) => lost(b"!prof expected", ""),
                (_, b"function_entry_count", _) => lost(b"!prof imports", ""),
                (_, LOOP, Some(option @ [_, ..])) => lost(option, "!llvm.loop"),
                (_, LOOP, _) => lost(b"operand", "!llvm.loop"),
                _ if index == 0 && is_reported((b"name", SCOPE)) => lost(b"name", SCOPE),
                _ => Verdict::Fault,
            }
        }
        // What it stands in for is counted as removed.
        Difference::Added(item) if is_stand_in(item) => Verdict::Equal,
        Difference::Split | Difference::Merged | Difference::Distinctness
            if !is_known_by_identity(module, pair.old) =>
        {
            Verdict::Equal
        }
        // A scope that has lost its name, or a TBAA root that never had one, names itself.
        Difference::Added(item)
            if item == MdValue::Node(pair.new) && !is_known_by_identity(module, pair.old) =>
        {
            Verdict::Equal
        }
        _ => Verdict::Fault,
    }
}

/// Whether the node is an alias scope, a domain or an access group, which only `distinct` tells
/// from others. No code depends on the identity of a loop or of a debug node.
fn is_known_by_identity(module: &Module<'_>, id: MdId) -> bool {
    match module.metadata.tuple(MdValue::Node(id)) {
        Some([]) => module.metadata.is_distinct(id),
        Some([first, ..]) => *first == MdValue::Node(id),
        None => false,
    }
}

/// The flags that a field has lost, if it has gained none.
fn lost_flags(key: Key, old: MdValue, new: MdValue) -> Option<Vec<Name<'static>>> {
    let (Key::Di(kind, field), MdValue::Int(old)) = (key, old) else { return None };
    let FieldSyntax::Flags(names) = field.syntax(kind) else { return None };
    let kept = if let MdValue::Int(kept) = new { kept } else { 0 };
    let lost = split_flags(names, old & !kept).0;
    (kept & !old == 0 && !lost.is_empty())
        .then(|| lost.iter().map(|name| (name.as_bytes(), "")).collect())
}
