//! The debug records that should come back.
//!
//! `placement` says where each goes. That alone would prove nothing about it, so every record
//! that it does not leave as and where it was must also have been reported.

use rustc_hash::FxHashSet;

use super::account::{Account, Anchor, Evidence, Reported};
use crate::analysis::Cfg;
use crate::diag::Findings;
use crate::ir::draft::Draft;
use crate::ir::{
    BlockId, Body, ConstKind, Entity, ExprId, GlobalId, InstId, Module, Offset, Op, Record, TypeId,
    Value,
};
use crate::options::DebugPlacement;
use crate::to_mlir::placement::{Expression, Operand, Placed, PlacedKind, place};
use crate::vocabulary::RecordKind;

fn kind(placed: &Placed) -> RecordKind {
    match placed.kind {
        PlacedKind::Value => RecordKind::Value,
        PlacedKind::Declare => RecordKind::Declare,
        PlacedKind::Label => RecordKind::Label,
    }
}

/// Where the records of the reachable blocks go.
pub fn placements(
    module: &Module<'_>,
    (function, body): (GlobalId, &Body<'_>),
    cfg: &Cfg,
    mode: DebugPlacement,
) -> Vec<Placed> {
    if body.records.is_empty() {
        return Vec::new();
    }
    let insts = body
        .blocks
        .ids()
        .filter(|&block| cfg.is_reachable(block))
        .flat_map(|it| body.block_insts(it));
    let records: Vec<InstId> =
        insts.filter(|(_, inst)| matches!(inst.op, Op::Record(_))).map(|(id, _)| id).collect();
    place(module, function, cfg, &records, mode, &mut Findings::default())
}

/// Accounts for each record that is not `placed` as and where it was. `events` are the offsets
/// of those that were reported one by one.
pub fn audit(
    (function, body): (GlobalId, &Body<'_>),
    placed: &[Placed],
    events: &FxHashSet<Offset>,
    reported: &Reported,
    evidence: impl Fn(Offset) -> Evidence,
    account: &mut Account,
) {
    let mut placed = placed.iter().peekable();
    let mut waiting = Vec::new();
    for (id, inst) in body.insts.iter() {
        if let Op::Record(record) = inst.op {
            waiting.push((id, inst, &body.records[record]));
            continue;
        }
        if matches!(inst.op, Op::Phi | Op::LandingPad) {
            continue;
        }
        let here: Vec<_> = std::iter::from_fn(|| placed.next_if(|it| it.before <= id)).collect();
        let unreported = |it: &&Placed| !events.contains(&body.insts[it.source].offset);
        let mut here = here.into_iter().filter(unreported).peekable();
        for (source, inst, record) in waiting.drain(..) {
            if events.contains(&inst.offset) {
                account.excuse("moves or drops a debug record", || evidence(inst.offset));
                continue;
            }
            let kept = here.next_if(|it| it.source == source);
            if !kept.is_some_and(|kept| says_the_same(kept, record, body.operands(inst))) {
                let what = format!("#dbg_{}", record.kind.ll());
                account.lose(
                    reported,
                    (Anchor::Code(function, inst.offset), what.as_bytes()),
                    || evidence(inst.offset),
                );
            }
        }
        for stray in here {
            account.fault("moves a debug record", evidence(body.insts[stray.source].offset));
        }
    }
}

/// A list with one value is a plain record, and an empty location is poison.
fn says_the_same(placed: &Placed, record: &Record, values: &[Value]) -> bool {
    kind(placed) == record.kind
        && match (placed.operand, values) {
            (Operand::Value(value), _) if record.is_list => values.contains(&value),
            (Operand::Value(value), _) => {
                values == [value] && placed.expression == Expression::Original(record.expression)
            }
            (Operand::Poison(_) | Operand::None, []) => true,
            (Operand::Poison(_), _) => {
                record.is_list && values.iter().any(|it| it.as_const().is_some())
            }
            (Operand::None, _) => false,
        }
}

/// A record as it is placed, in the terms of the IR.
pub struct Expected {
    before: InstId,
    source: InstId,
    kind: RecordKind,
    operand: Option<Value>,
    expression: ExprId,
}

/// Adds to `module` the constants and expressions that the records need.
pub fn resolve(module: &mut Module<'_>, placed: Vec<Placed>) -> Vec<Expected> {
    let resolve = |placed: Placed| Expected {
        before: placed.before,
        source: placed.source,
        kind: kind(&placed),
        operand: match placed.operand {
            Operand::Value(value) => Some(value),
            Operand::Poison(ty) => {
                Some(Value::Const(module.constants.intern(ty, ConstKind::Poison)))
            }
            Operand::None => None,
        },
        expression: match placed.expression {
            Expression::Original(expression) => expression,
            Expression::Rewritten(operations) => module.metadata.expressions.intern(operations),
        },
    };
    placed.into_iter().map(resolve).collect()
}

/// Replaces a draft's records by those that are `expected`.
pub fn replace(draft: &mut Draft<'_, '_>, expected: Vec<Expected>) {
    if draft.body.records.is_empty() {
        return;
    }
    let mut expected = expected.into_iter().peekable();
    for block in (0..draft.insts.len()).map(BlockId::new) {
        for inst in std::mem::take(&mut draft.insts[block]) {
            while let Some(expected) = expected.next_if(|it| it.before == inst) {
                let record = make(draft, expected);
                draft.insts[block].extend(record);
            }
            if !matches!(draft.body.insts[inst].op, Op::Record(_)) {
                draft.insts[block].push(inst);
            }
        }
    }
}

fn make(draft: &mut Draft<'_, '_>, expected: Expected) -> Option<InstId> {
    let Expected { source, kind, operand, expression, .. } = expected;
    let Op::Record(original) = draft.body.insts[source].op else { return None };
    let variable = draft.body.records[original].variable;
    let record = Record { kind, variable, expression, is_list: false, assignment: None };
    let record = draft.body.records.push(record);
    Some(draft.inst(source, Op::Record(record), TypeId::VOID, operand.as_slice()))
}
