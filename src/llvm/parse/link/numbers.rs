//! What each `!N` is defined as.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::tables::Renumbering;
use crate::diag::{Code, Findings, Problem};
use crate::ir::{Entity, MdId, MdValue, Offset};
use crate::llvm::parse::state::{MAX_ERRORS, report};
use crate::llvm::parse::unit::{NodeDefinition, NodeRef, Unit};
use crate::stable_sort::Arrange;

pub struct NodeNumbers {
    /// So many first numbers stand for the node with that very id, as all do in what LLVM prints.
    in_order: u32,
    /// The later ones are nearly always dense, and stand for nodes.
    dense: Vec<Option<MdId>>,
    others: FxHashMap<u32, MdValue>,
}

impl NodeNumbers {
    pub fn new(units: &[Unit<'_>], maps: &[Renumbering], findings: &mut Findings) -> Self {
        let all = units.iter().zip(maps);
        let mut runs = all
            .flat_map(|(unit, map)| unit.nodes.iter().map(move |run| (unit, map, run)))
            .peekable();
        let mut in_order = 0;
        while let Some((.., run)) = runs.next_if(|&(unit, map, run)| {
            run.number == in_order
                && own_index(unit, run.value).map(|index| map.first_node + index)
                    == Some(in_order as usize)
        }) {
            in_order += run.count;
        }
        let count = runs.clone().map(|(.., run)| run.count as usize).sum();
        let mut numbers = Self { in_order, dense: vec![None; count], others: FxHashMap::default() };
        for (unit, map, run) in runs {
            for step in 0..run.count {
                let value = match (run.value, own_index(unit, run.value)) {
                    (_, Some(index)) => {
                        MdValue::Node(MdId::new(map.first_node + index + step as usize))
                    }
                    (MdValue::Expr(expression), _) => MdValue::Expr(map.expressions[expression]),
                    (other, _) => other,
                };
                if !numbers.define(run.number + step, value) && findings.problems.len() < MAX_ERRORS
                {
                    report(findings, redefinition(units, unit, run, step));
                }
            }
        }
        numbers
    }

    /// Says whether `number` was still free.
    #[inline]
    fn define(&mut self, number: u32, value: MdValue) -> bool {
        let is_free = self.get(number).is_none();
        match (self.dense.get_mut(number.wrapping_sub(self.in_order) as usize), value) {
            (Some(slot), MdValue::Node(node)) => *slot = Some(node),
            _ => _ = self.others.insert(number, value),
        }
        is_free
    }

    /// Whether a provisional id, if there is one, is the final one too.
    #[inline(always)]
    pub fn keeps(&self, node: Option<MdId>) -> bool {
        node.map_or(0, |node| node.index() + 1) <= self.in_order as usize
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<MdValue> {
        let Some(later) = number.checked_sub(self.in_order) else {
            return Some(MdValue::Node(MdId::at(number)));
        };
        match self.dense.get(later as usize) {
            Some(&Some(node)) => Some(MdValue::Node(node)),
            _ => self.others.get(&number).copied(),
        }
    }
}

/// The place of `value` among the nodes of `unit`, if it is one.
#[inline]
fn own_index(unit: &Unit<'_>, value: MdValue) -> Option<usize> {
    match unit.references.node(value.as_node()?) {
        NodeRef::Own(index) => Some(index),
        NodeRef::Numbered(_) => None,
    }
}

#[cold]
fn redefinition(units: &[Unit<'_>], unit: &Unit<'_>, run: &NodeDefinition, step: u32) -> Problem {
    let number = run.number + step;
    let offset = |unit: &Unit<'_>, run: &NodeDefinition| {
        let step = number.checked_sub(run.number).filter(|&step| step < run.count)?;
        let node = own_index(unit, run.value).map(|index| MdId::new(index + step as usize));
        Some(node.map_or(run.offset, |node| unit.module.metadata.offset(node)))
    };
    let first = units.iter().find_map(|unit| unit.nodes.iter().find_map(|run| offset(unit, run)));
    let message = format!("`!{number}` is defined twice");
    Problem::error(Code::Redefined, offset(unit, run).unwrap_or(run.offset), message)
        .with_related(first.unwrap_or(run.offset), "first defined here")
}

/// Reports the numbers that `units` use and none defines, each at its first use.
pub fn report_undefined(source: &[u8], units: &[Unit<'_>], findings: &mut Findings) {
    let all = units.iter().flat_map(|unit| &unit.undefined_nodes);
    let mut undefined: Vec<(u32, Offset)> =
        all.map(|(&number, &offset)| (number, offset)).collect();
    undefined.arrange();
    undefined.dedup_by_key(|(number, _)| *number);
    undefined.arrange_by_key(|&(number, offset)| (offset, number));
    for (number, user) in undefined.into_iter().take(MAX_ERRORS) {
        let (name, rest) = (format!("!{number}"), &source[user as usize..]);
        let is_whole = |&at: &usize| !rest.get(at + name.len()).is_some_and(u8::is_ascii_digit);
        let offset = user + memmem::find_iter(rest, &name).find(is_whole).unwrap_or(0) as Offset;
        report(
            findings,
            Problem::error(Code::Undefined, offset, format!("`{name}` is never defined")),
        );
    }
}
