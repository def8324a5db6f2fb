//! Turns assignment tracking back into declarations of stack slots.
//!
//! The dialect has no `#dbg_assign`. As value records they would show stale values, since a store
//! through another pointer has no record; the slot itself is always up to date.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Expression, Variable, record_of, split_fragment, variable_of};
use crate::ir::{Body, ExprId, Inst, InstId, MdId, Module, Op, Record, Value, find_attachment};
use crate::verify::variable_bits;
use crate::vocabulary::{MdKind, dwarf};

#[derive(Default)]
pub struct Slots {
    /// The records that become declarations, with their address and expression.
    declarations: FxHashMap<InstId, (Value, Expression)>,
    /// The disjoint ranges of bits that are declared: the end, by variable and start.
    declared: BTreeMap<(Variable, u64), u64>,
}

impl Slots {
    pub fn new(module: &Module<'_>, body: &Body<'_>, noted: &[InstId]) -> Self {
        let mut slots = Self::default();
        if body.records.items.iter().all(|record| record.assignment.is_none()) {
            return slots;
        }
        let allocas: FxHashMap<MdId, InstId> = (body.insts.iter())
            .filter(|(_, inst)| matches!(inst.op, Op::Alloca { .. }))
            .filter_map(|(id, inst)| {
                Some((find_attachment(body.attachments(inst), MdKind::AssignId)?.as_node()?, id))
            })
            .collect();
        for &source in noted {
            let inst = &body.insts[source];
            let Some((id, record)) = record_of(body, inst) else { continue };
            let Some(assignment) = record.assignment else { continue };
            let Some(&alloca) = allocas.get(&assignment.id) else { continue };
            let expressions = &module.metadata.expressions;
            // LLVM lets an address have a fragment, but not every declaration that it would give.
            let has_fragment =
                dwarf::fragment(&expressions[assignment.address_expression]).is_some();
            if has_fragment || slots.covers(module, inst, record) {
                continue;
            }
            let bits = bits_of(module, record);
            slots.declared.insert((variable_of(module, inst, record), bits.start), bits.end);

            // An address that is derived from the slot may point into the middle of it.
            let derived = body.record_operands(inst, id).1.and_then(Value::as_inst);
            let expression = match split_fragment(&expressions[record.expression]) {
                (_, []) => Expression::Original(assignment.address_expression),
                ([], _) if assignment.address_expression == ExprId::EMPTY => {
                    Expression::Original(record.expression)
                }
                (_, fragment) => {
                    let address = &*expressions[assignment.address_expression];
                    Expression::Rewritten([address, fragment].concat().into())
                }
            };
            slots.declarations.insert(source, (Value::Inst(derived.unwrap_or(alloca)), expression));
        }
        slots
    }

    pub fn declared_by(&self, record: InstId) -> Option<(Value, Expression)> {
        self.declarations.get(&record).cloned()
    }

    /// Whether a declaration stands for any part of what `record` describes.
    #[inline(always)]
    pub fn covers(&self, module: &Module<'_>, inst: &Inst, record: &Record) -> bool {
        if self.declared.is_empty() {
            return false;
        }
        let (variable, bits) = (variable_of(module, inst, record), bits_of(module, record));
        let last = self.declared.range((variable, 0)..(variable, bits.end)).next_back();
        last.is_some_and(|(_, &end)| end > bits.start)
    }

    /// Whether declarations stand for all that `record` describes.
    pub fn covers_all(&self, module: &Module<'_>, inst: &Inst, record: &Record) -> bool {
        /// Keeps a variable in very many pieces from costing pieces times records.
        const MOST_PIECES: usize = 64;
        let (variable, bits) = (variable_of(module, inst, record), bits_of(module, record));
        let size = module.metadata.di(record.variable).and_then(|it| variable_bits(module, it));
        let mut uncovered = bits.start..bits.end.min(size.unwrap_or(u64::MAX));
        let pieces = self.declared.range((variable, 0)..(variable, uncovered.end));
        for (&(_, start), &end) in pieces.rev().take(MOST_PIECES) {
            if end >= uncovered.end {
                uncovered.end = start;
            }
        }
        uncovered.is_empty()
    }
}

fn bits_of(module: &Module<'_>, record: &Record) -> Range<u64> {
    let fragment = dwarf::fragment(&module.metadata.expressions[record.expression]);
    fragment.map_or(0..u64::MAX, |(offset, size)| offset..offset.saturating_add(size))
}
