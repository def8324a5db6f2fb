//! Finds the ledger's name for each difference between two nodes.

use rustc_hash::FxHashSet;

use super::Trip;
use super::account::{Account, Evidence};
use super::hints::LOOP;
use crate::diff::fields::Key;
use crate::diff::nodes::{Difference, NodePair, shape, title};
use crate::diff::report::{node_heading, node_lines};
use crate::diff::symbols::{Pair, Side};
use crate::ir::{MdValue, Module};
use crate::ll::write::split_flags;
use crate::vocabulary::FieldSyntax;

/// A kind of loss and what it stood on, if that tells it from others.
type Name<'m> = (&'m [u8], &'static str);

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
    let first_text =
        module.metadata.tuple(MdValue::Node(pair.old)).and_then(|it| module.md_text(*it.first()?));
    let is_empty = module.metadata.tuple(MdValue::Node(pair.old)).is_some_and(<[_]>::is_empty);
    let may_name_itself =
        (first_text.is_some() || is_empty) && !module.metadata.is_distinct(pair.old);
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
        Difference::Removed(0, MdValue::Text(_)) if pair.holder.is_none() => {
            one_of(&[(b"name", "alias scope")])
        }
        Difference::Removed(_, item) => {
            let option =
                item.as_node().map_or(module.md_text(item), |id| Some(title(module, id).0));
            let holder = pair.holder.map(|(id, key)| (key.ll().as_bytes(), shape(module, id)));
            match (holder, title(module, pair.old).0, option) {
                (Some(holder), ..) => one_of(&[holder, (kind_of(item), "")]),
                (_, b"branch_weights", Some(b"expected")) => one_of(&[(b"!prof expected", "")]),
                (_, b"function_entry_count", _) => one_of(&[(b"!prof imports", "")]),
                (_, _, Some(option @ [_, ..])) => one_of(&[(option, "")]),
                _ => Verdict::Fault,
            }
        }
        // LLVM needs neither the identity of a loop, nor that of a debug node, to make code.
        Difference::Split | Difference::Merged | Difference::Distinctness
            if !kind.is_empty() || first_text == Some(LOOP) =>
        {
            Verdict::Equal
        }
        // A scope that has lost its name, or a TBAA root that never had one, names itself.
        Difference::Distinctness if may_name_itself => Verdict::Equal,
        Difference::Added(item) if may_name_itself && item == MdValue::Node(pair.new) => {
            Verdict::Equal
        }
        _ => Verdict::Fault,
    }
}
