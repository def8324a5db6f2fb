//! The unified diff of one symbol.

use std::hash::{BuildHasher, Hash};

use bstr::ByteSlice;
use rustc_hash::{FxBuildHasher, FxHashMap};
use similar::{ChangeTag, group_diff_ops};

use super::align::{edits, in_order};
use super::listing::{Line, Listing, Subject};
use super::normal::Local;
use super::records::{self, Change, Variable};
use super::symbols::Item;
use crate::ir::{Entity, MdId, Value};
use crate::llvm::write::{Facet, PerLocal, label_locals};

/// How many equal lines are shown around a change.
const CONTEXT: usize = 3;

/// A longer line, such as a table's initializer, is shown with one element to a line.
const MAX_LINE: usize = 1000;

/// A run of changed lines, with some equal ones around it.
pub type Hunk = Vec<(ChangeTag, String)>;

/// How much of the text a diff looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    All,
    /// Neither facets nor debug records.
    Core,
}

#[derive(Default)]
pub struct SymbolDiff<'m> {
    pub hunks: Vec<Hunk>,
    pub records: Vec<(Variable<'m>, Change)>,
    /// Nodes that stand in the same place, and that the text shows alike.
    pub nodes: Vec<(MdId, MdId)>,
}

/// Compares two listings of `items`, which it leaves in another style.
pub fn diff<'m>(
    [old, new]: &mut [Listing<'m>; 2],
    items: [Option<Item>; 2],
    detail: Detail,
) -> SymbolDiff<'m> {
    if old.text() == new.text() {
        return SymbolDiff { nodes: old.nodes().zip(new.nodes()).collect(), ..Default::default() };
    }
    let pairs = in_order(&keys(old, items[0]), &keys(new, items[1]));
    share_labels(old, new, &pairs);
    records::lend_labels(old, new);
    old.relist(items[0]);
    new.relist(items[1]);

    let mut diff = SymbolDiff::default();
    let code = [&*old, &*new].map(|listing| listing.code_lines().collect::<Vec<_>>());
    let mut shared = code.each_ref().map(|lines| vec![false; lines.len()]);
    for (from, to) in pairs {
        (shared[0][from], shared[1][to]) = (true, true);
        pair_nodes(code[0][from], code[1][to], &mut diff.nodes);
    }
    let placed =
        [records::placed(old, |at| shared[0][at]), records::placed(new, |at| shared[1][at])];
    for pair in records::pair(&placed[0], &placed[1]) {
        if let (Some(from), Some(to)) = (pair.old, pair.new) {
            let alike = if from.line.text == to.line.text { usize::MAX } else { 1 };
            diff.nodes.extend(from.line.nodes().zip(to.line.nodes()).take(alike));
        }
        let (listing, record) =
            if pair.old.is_some() { (&old, pair.old) } else { (&new, pair.new) };
        let variable = record.and_then(|record| record.line.nodes().next());
        let variable = variable.and_then(|id| Variable::of(listing.module(), id));
        diff.records.extend(variable.zip(pair.change));
    }
    diff.hunks = hunks(&rows(old, &shared[0], detail), &rows(new, &shared[1], detail));
    diff
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Three ever weaker keys for each line that is not a record; none depends on a local's name.
fn keys(listing: &mut Listing<'_>, item: Option<Item>) -> Vec<[u64; 3]> {
    listing.printer.style.locals = PerLocal::default();
    listing.relist(item);
    let own: FxHashMap<Value, u64> =
        listing.code_lines().filter_map(|line| Some((line.local()?, hash(line.text)))).collect();
    let key = |line: Line<'_, '_>| {
        let (surroundings, kind) = match (line.subject, listing.body) {
            (Subject::Inst(id), Some(body)) => {
                let inst = &body.insts[id];
                let operands = body.operands(inst).iter().filter_map(|operand| own.get(operand));
                // The inputs of a phi have no order, so this is a sum.
                let sum = operands.fold(0, |sum: u64, &operand| sum.wrapping_add(operand));
                let family = (std::mem::discriminant(&inst.op), inst.op.is_terminator());
                (sum, hash(family))
            }
            (Subject::Block(id), Some(body)) => {
                let first = body.block_insts(id).find_map(|(id, _)| own.get(&Value::Inst(id)));
                (first.copied().unwrap_or(0), 0)
            }
            (Subject::Header(keyword), _) => (0, hash(keyword)),
            _ => (0, 1),
        };
        [hash((line.text, surroundings)), hash(line.core()), kind]
    };
    listing.code_lines().map(key).collect()
}

/// Calls the old locals by their own names, and the new ones by those of their counterparts.
fn share_labels<'m>(old: &mut Listing<'m>, new: &mut Listing<'m>, pairs: &[(usize, usize)]) {
    let locals = [&*old, &*new].map(|it| it.code_lines().map(Line::local).collect::<Vec<_>>());
    let mut partners: FxHashMap<Value, Value> =
        pairs.iter().filter_map(|&(from, to)| locals[1][to].zip(locals[0][from])).collect();
    let mut old_labels = PerLocal::default();
    if let Some(body) = old.body {
        label_locals(&mut old_labels, body, |_| None);
        let label = |value, _| Local { label: old_labels.get(value), is_added: false };
        old.printer.style.locals.fill(body, label);
        partners.extend((0..body.args.len() as u32).map(|arg| (Value::Arg(arg), Value::Arg(arg))));
    }
    let Some(body) = new.body else { return };
    let mut new_labels = PerLocal::default();
    label_locals(&mut new_labels, body, |_| None);
    let style = &mut new.printer.style;
    style.locals.fill(body, |value, _| {
        match partners.get(&value).map(|&partner| old_labels.get(partner)) {
            Some(label) if label != Default::default() => Local { label, is_added: false },
            _ => Local { label: new_labels.get(value), is_added: old.body.is_some() },
        }
    });
    let rank = |block| match partners.get(&Value::Block(block)) {
        Some(Value::Block(partner)) => partner.index() as u32,
        _ => u32::MAX / 2 + block.index() as u32,
    };
    style.block_ranks = body.blocks.ids().map(rank).collect();
}

fn pair_nodes(old: Line<'_, '_>, new: Line<'_, '_>, nodes: &mut Vec<(MdId, MdId)>) {
    if old.text == new.text {
        return nodes.extend(old.nodes().zip(new.nodes()));
    }
    let attached = new.parts().filter(|part| matches!(part.facet, Facet::Attachment(_)));
    let mut by_text: FxHashMap<_, _> = attached.map(|part| (part.text, part)).collect();
    for part in old.parts() {
        if let Some(same) = by_text.remove(part.text) {
            nodes.extend(part.nodes().zip(same.nodes()));
        }
    }
}

/// The lines as they are shown. A record comes with its gap, so that it matches only there.
fn rows(listing: &Listing<'_>, shared: &[bool], detail: Detail) -> Vec<(usize, String)> {
    let mut gaps = records::placed(listing, |at| shared[at]).into_iter().map(|record| record.gap);
    let mut rows = Vec::new();
    for line in listing.lines().filter(|line| detail == Detail::All || !line.is_record()) {
        let gap = if line.is_record() { gaps.next().unwrap_or(0) } else { 0 };
        let text = if detail == Detail::All { line.text.to_vec() } else { line.core() };
        for row in text.to_str_lossy().lines() {
            if row.len() > MAX_LINE {
                rows.extend(row.split_inclusive(", ").map(|piece| (gap, piece.to_owned())));
            } else {
                rows.push((gap, row.to_owned()));
            }
        }
    }
    rows
}

fn hunks(old: &[(usize, String)], new: &[(usize, String)]) -> Vec<Hunk> {
    let hunk = |group: Vec<similar::DiffOp>| -> Hunk {
        let changes = group.iter().flat_map(|edit| edit.iter_changes(old, new));
        changes.map(|change| (change.tag(), change.value().1)).collect()
    };
    let mut lines = indexmap::IndexSet::<_, rustc_hash::FxBuildHasher>::default();
    let [old_ids, new_ids] = [old, new]
        .map(|side| Vec::from_iter(side.iter().map(|line| lines.insert_full(line).0 as u64)));
    group_diff_ops(edits(&old_ids, &new_ids), CONTEXT).into_iter().map(hunk).collect()
}
