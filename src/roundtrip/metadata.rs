//! Finds the ledger's name for each difference between two nodes.

use rustc_hash::FxHashSet;

use super::Trip;
use super::account::{Account, Evidence};
use super::hints::LOOP;
use crate::diff::fields::Key;
use crate::diff::nodes::{Difference, NodePair, shape, title};
use crate::diff::report::{node_heading, node_lines};
use crate::diff::symbols::{Pair, Side};
use crate::ir::{MdId, MdValue, Module};
use crate::ll::write::split_flags;
use crate::vocabulary::FieldSyntax;

/// A kind of loss and what it stood on, if that tells it from others.
type Name<'m> = (&'m [u8], &'static str);

/// What the ledger says that a scope's name stood on.
const SCOPE: &str = "alias scope";

enum Verdict<'m> {
    /// It says the same.
    Equal,
    /// All these are lost.
    Lost(Vec<Name<'m>>),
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
        match judge(sides[0].module, trip, pair, difference) {
            Verdict::Equal => {}
            Verdict::Lost(names) => {
                for (what, on) in
                    names.into_iter().filter(|&name| seen.insert((pair.old, Some(name))))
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
    module: &'m Module<'_>,
    trip: &Trip<'_>,
    pair: NodePair,
    difference: Difference,
) -> Verdict<'m> {
    let kind = shape(module, pair.old);
    let is_reported = |name: &Name<'_>| trip.reported.count(name.0, name.1) > 0;
    let one_of = |names: &[Name<'m>]| {
        Verdict::Lost(vec![names.iter().copied().find(is_reported).unwrap_or(names[0])])
    };
    let kind_of = |value: MdValue| value.as_node().map_or("", |id| shape(module, id)).as_bytes();
    match difference {
        Difference::Field(Key::Di(kind, key), MdValue::Int(old), new) => {
            let field = (key.ll().as_bytes(), kind.ll());
            let new = if let MdValue::Int(new) = new { Some(new) } else { None };
            match (key.syntax(kind), new.unwrap_or(0)) {
                (FieldSyntax::Flags(names), kept) if kept & !old == 0 && !is_reported(&field) => {
                    let lost = split_flags(names, old & !kept).0;
                    Verdict::Lost(lost.iter().map(|name| (name.as_bytes(), "")).collect())
                }
                _ if new.is_none() => Verdict::Lost(vec![field]),
                _ => Verdict::Fault,
            }
        }
        Difference::Field(key, old, MdValue::Null) => {
            one_of(&[(key.ll().as_bytes(), kind), (kind_of(old), "")])
        }
        Difference::Removed(index, item) => {
            let option =
                item.as_node().map_or(module.md_text(item), |id| Some(title(module, id).0));
            let holder = pair.holder.map(|(id, key)| (key.ll().as_bytes(), shape(module, id)));
            match (holder, title(module, pair.old).0, option) {
                (Some(holder), ..) => one_of(&[holder, (kind_of(item), "")]),
                (_, b"branch_weights", Some(b"expected")) => one_of(&[(b"!prof expected", "")]),
                (_, b"function_entry_count", _) => one_of(&[(b"!prof imports", "")]),
                (_, LOOP, Some(option @ [_, ..])) => one_of(&[(option, "!llvm.loop")]),
                (_, LOOP, _) => one_of(&[(b"operand", "!llvm.loop")]),
                _ if index == 0 && trip.reported.count(b"name", SCOPE) > 0 => {
                    one_of(&[(b"name", SCOPE)])
                }
                _ => Verdict::Fault,
            }
        }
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
