//! Finds the record that explains each difference between two nodes.

use rustc_hash::FxHashSet;

use super::Trip;
use super::account::{Account, Anchor, Evidence, Reported};
use super::hints::LOOP;
use super::lists::Due;
use crate::compare::diff::fields::Key;
use crate::compare::diff::nodes::{Difference, NodePair, shape, title};
use crate::compare::diff::report::{node_heading, node_lines};
use crate::compare::diff::symbols::{Pair, Side};
use crate::ir::{MdId, MdValue, Module};
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::{DiField, DiKind, FieldSyntax, Property};

enum Verdict<'m> {
    /// It says the same, or a record says that it would not.
    Explained,
    /// This is lost from a node of this kind, and there is no record of it.
    Lost(&'m [u8], &'static str),
    Fault,
}

pub fn account_for(
    differences: Vec<(NodePair, Difference)>,
    (sides, pairs): (&[Side<'_>; 2], &[Pair]),
    trip: &Trip<'_>,
    account: &mut Account,
) {
    // A recursive type may come back in several copies.
    let (mut seen, mut due) = (FxHashSet::default(), Due::new(sides[0].module, trip));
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
        match judge(sides, &trip.reported, &mut due, pair, difference) {
            Verdict::Lost(what, of) if seen.insert((pair.old, Some(what))) => {
                account.lose_unreported(what, of, evidence);
            }
            Verdict::Fault if seen.insert((pair.old, None)) => {
                account.fault("makes a change", evidence())
            }
            _ => {}
        }
    }
}

fn judge<'m>(
    sides: &[Side<'m>; 2],
    reported: &Reported,
    due: &mut Due<'_>,
    pair: NodePair,
    difference: Difference,
) -> Verdict<'m> {
    let module = sides[0].module;
    let is_reported = |node: MdId, what: &[u8]| reported.has(Anchor::Node(node), what);
    let lost = |node: MdId, what: &'m [u8]| match is_reported(node, what) {
        true => Verdict::Explained,
        false => Verdict::Lost(what, shape(module, node)),
    };
    let is_gone = |value: MdValue| {
        value.as_node().is_some_and(|id| is_reported(id, shape(module, id).as_bytes()))
    };
    let is_stand_in = |value: MdValue| {
        let node = value.as_node().and_then(|id| sides[1].module.metadata.di(id));
        node.is_some_and(|it| {
            it.kind == DiKind::File || it.small(DiField::Tag) == tag::unspecified_type
        })
    };
    let partly_lost =
        |holder, field: DiField| Verdict::Lost(field.ll().as_bytes(), shape(module, holder));
    match difference {
        // The way back may list a variable that the input does not.
        Difference::Field(
            Key::Di(DiKind::GlobalVariableExpression, DiField::Unit),
            MdValue::Null,
            _,
        ) => Verdict::Explained,
        Difference::Field(Key::Di(_, field), _, MdValue::Null)
            if (due.items(pair.old, field))
                .is_some_and(|items| items.iter().any(|&it| !is_gone(MdValue::Node(it)))) =>
        {
            partly_lost(pair.old, field)
        }
        // The dialect needs a language, even if the unit names it in the newer way.
        Difference::Field(Key::Di(_, DiField::Language), MdValue::Null, _) => Verdict::Explained,
        // Where it needs a file, another exporter keeps the nameless one that stands in.
        Difference::Field(_, MdValue::Null, MdValue::Node(new))
            if shape(sides[1].module, new) == DiKind::File.ll()
                && title(sides[1].module, new).0.is_empty() =>
        {
            Verdict::Explained
        }
        Difference::Field(key, ..) if is_reported(pair.old, key.ll().as_bytes()) => {
            Verdict::Explained
        }
        // A reference goes with the node that it names, or names what stands in for that.
        Difference::Field(_, old, new)
            if is_gone(old) && (new == MdValue::Null || is_stand_in(new)) =>
        {
            Verdict::Explained
        }
        Difference::Field(key, old, new) => match lost_flags(key, old, new) {
            Some(flags) => (flags.into_iter().find(|flag| !is_reported(pair.old, flag)))
                .map_or(Verdict::Explained, |flag| lost(pair.old, flag)),
            None if new == MdValue::Null => lost(pair.old, key.ll().as_bytes()),
            None => Verdict::Fault,
        },
        Difference::Removed(_, item) if is_gone(item) => Verdict::Explained,
        Difference::Removed(index, item) => {
            let option =
                item.as_node().map_or(module.md_text(item), |id| Some(title(module, id).0));
            let property = |property: Property| lost(pair.old, property.ll().as_bytes());
            match (pair.holder, title(module, pair.old).0, option) {
                (Some((holder, Key::Di(_, field))), ..)
                    if (due.items(holder, field).zip(item.as_node()))
                        .is_some_and(|(items, id)| items.contains(&id)) =>
                {
                    partly_lost(holder, field)
                }
                (Some((holder, key)), ..) => lost(holder, key.ll().as_bytes()),
                (_, b"branch_weights", Some(b"expected")) => property(Property::ExpectedWeights),
                (_, b"function_entry_count", _) if index > 1 => {
                    property(Property::ImportedFunctions)
                }
                (_, LOOP, Some(option @ [_, ..])) => lost(pair.old, option),
                (_, LOOP, _) => lost(pair.old, b"operand"),
                _ if index == 0 && is_reported(pair.old, Property::ScopeName.ll().as_bytes()) => {
                    Verdict::Explained
                }
                _ if matches!(item, MdValue::Const(_))
                    && is_reported(pair.old, b"disjoint scopes") =>
                {
                    Verdict::Explained
                }
                _ => Verdict::Fault,
            }
        }
        // What it stands in for is judged as removed.
        Difference::Added(item) if is_stand_in(item) => Verdict::Explained,
        Difference::Split | Difference::Merged | Difference::Distinctness
            if !is_known_by_identity(module, pair.old) =>
        {
            Verdict::Explained
        }
        // A scope that has lost its name, or a TBAA root that never had one, names itself.
        Difference::Added(item)
            if item == MdValue::Node(pair.new) && !is_known_by_identity(module, pair.old) =>
        {
            Verdict::Explained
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
fn lost_flags(key: Key, old: MdValue, new: MdValue) -> Option<Vec<&'static [u8]>> {
    let (Key::Di(kind, field), MdValue::Int(old)) = (key, old) else { return None };
    let FieldSyntax::Flags(names) = field.syntax(kind) else { return None };
    let kept = if let MdValue::Int(kept) = new { kept } else { 0 };
    let lost = Vec::from_iter(names.flags(old & !kept).map(|(_, name)| name.as_bytes()));
    (kept & !old == 0 && !lost.is_empty()).then_some(lost)
}
