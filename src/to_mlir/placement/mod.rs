//! Decides where each debug record is written, by the rules in `docs/debug-records.md`.
//!
//! LLVM lets a record name a value that does not dominate it, and MLIR does not. The converter
//! only notes the records; this phase says what becomes of each, and the printer merges them in.

mod arglist;
pub mod graph;
mod position;
mod slots;
#[cfg(test)]
mod tests;

use crate::analysis::{Cfg, record_event};
use crate::diag::{Fate, Findings, Ledger, LossRecord, Lost, Site};
use crate::ir::{Body, ExprId, GlobalId, Inst, InstId, MdId, Module, Op, Type, TypeId, Value};
use crate::ir::{ConstId, ConstKind, Record, RecordId};
use crate::options::DebugPlacement;
use crate::stable_sort::Arrange;
use crate::vocabulary::dwarf::{self, op};
use crate::vocabulary::{RecordKind, Weight};
use arglist::Reduced;
use position::{Finder, Position};
use slots::Slots;

/// A debug intrinsic to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    /// It is written just before this instruction, which is never a phi or a `landingpad`.
    pub before: InstId,
    /// The record that it comes from, which has its variable and its location.
    pub source: InstId,
    pub kind: PlacedKind,
    pub operand: Operand,
    pub expression: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlacedKind {
    Value,
    Declare,
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Value(Value),
    Poison(TypeId),
    /// A label has none.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Original(ExprId),
    Rewritten(Box<[u64]>),
}

impl Expression {
    pub fn operations<'e>(&'e self, module: &'e Module<'_>) -> &'e [u64] {
        match self {
            Self::Original(id) => &module.metadata.expressions[*id],
            Self::Rewritten(operations) => operations,
        }
    }
}

/// Places `noted`, the records of the blocks that are written, in source order.
/// The result is sorted by position.
pub fn place(
    module: &Module<'_>,
    function: GlobalId,
    cfg: &Cfg,
    noted: &[InstId],
    mode: DebugPlacement,
    findings: &mut Findings,
) -> Vec<Placed> {
    let Some(body) = module.globals[function].body() else { return Vec::new() };
    let (placed, changes) = decide(module, function, body, cfg, noted, mode, &mut findings.ledger);
    findings.records.extend(changes.iter().map(|change| {
        let fate = if change.target.is_some() { Fate::Moved } else { Fate::Dropped };
        record_event(module, function, body, &body.insts[change.record], fate, change.reason)
    }));
    placed
}

/// A record that is not written where it stood.
#[derive(Clone, Copy, Debug)]
struct Change {
    record: InstId,
    /// The instruction that it now precedes; `None` if it is dropped.
    target: Option<InstId>,
    reason: &'static str,
}

/// A source variable and the call that it is inlined at: each inlined copy is one of its own.
type Variable = (MdId, Option<MdId>);

fn record_of<'b>(body: &'b Body<'_>, inst: &Inst) -> Option<(RecordId, &'b Record)> {
    if let Op::Record(id) = inst.op { Some((id, &body.records[id])) } else { None }
}

fn variable_of(module: &Module<'_>, inst: &Inst, record: &Record) -> Variable {
    (record.variable, inst.location.and_then(|id| module.metadata.location(id)?.inlined_at))
}

/// Splits an expression before its `DW_OP_LLVM_fragment`, or at its end.
fn split_fragment(operations: &[u64]) -> (&[u64], &[u64]) {
    operations.split_at(operations.len() - dwarf::fragment(operations).map_or(0, |_| 3))
}

/// Whether code that used `constant` would be refused. A record must not decide that.
fn has_no_form(module: &Module<'_>, constant: ConstId) -> bool {
    let constant = &module.constants[constant];
    match constant.kind {
        ConstKind::NoCfi(_) | ConstKind::PtrAuth(_) => true,
        ConstKind::Global(global) => module.globals[global].intrinsic_name().is_some(),
        _ => constant.parts().iter().any(|&part| has_no_form(module, part)),
    }
}

fn decide(
    module: &Module<'_>,
    function: GlobalId,
    body: &Body<'_>,
    cfg: &Cfg,
    noted: &[InstId],
    mode: DebugPlacement,
    ledger: &mut Ledger,
) -> (Vec<Placed>, Vec<Change>) {
    let mut placer = Placer {
        module,
        function,
        body,
        mode,
        ledger,
        finder: Finder::new(module, body, cfg, noted, mode),
        slots: Slots::new(module, body, noted),
        staying: Vec::with_capacity(noted.len()),
        moved: Vec::new(),
        changes: Vec::new(),
    };
    noted.iter().for_each(|&record| placer.place(record));
    let Placer { mut staying, mut moved, mut changes, .. } = placer;

    if noted.len() < body.records.len() {
        let unwritten = (body.insts.iter()).filter(|(id, inst)| {
            matches!(inst.op, Op::Record(_)) && noted.binary_search(id).is_err()
        });
        let reason = "its block is unreachable";
        changes.extend(unwritten.map(|(record, _)| Change { record, target: None, reason }));
    }
    if moved.is_empty() {
        return (staying, changes);
    }
    // The sort is stable, so a moved record comes before one that already stands at its target.
    moved.append(&mut staying);
    moved.arrange_by_key(|placed| placed.before);
    (moved, changes)
}

struct Placer<'p> {
    module: &'p Module<'p>,
    function: GlobalId,
    body: &'p Body<'p>,
    mode: DebugPlacement,
    ledger: &'p mut Ledger,
    finder: Finder<'p>,
    slots: Slots,
    staying: Vec<Placed>,
    moved: Vec<Placed>,
    changes: Vec<Change>,
}

impl Placer<'_> {
    fn lose(&mut self, lost: Lost, record: InstId, weight: Weight) {
        let site = Site::Inst(self.function, record);
        self.ledger.record(self.module, LossRecord::new(lost, site, weight));
    }

    fn place(&mut self, source: InstId) {
        let inst = &self.body.insts[source];
        let Some((id, record)) = record_of(self.body, inst) else { return };
        let before = self.finder.enter(source);
        let expression = Expression::Original(record.expression);
        let mut placed =
            Placed { before, source, kind: PlacedKind::Value, operand: Operand::None, expression };
        let (mut values, _) = self.body.record_operands(inst, id);

        match record.kind {
            RecordKind::Label => {
                return self.staying.push(Placed { kind: PlacedKind::Label, ..placed });
            }
            RecordKind::Declare => placed.kind = PlacedKind::Declare,
            RecordKind::DeclareValue => {
                self.lose(Lost::Record(record.kind), source, Weight::Degrades)
            }
            RecordKind::Assign => self.lose(Lost::Record(record.kind), source, Weight::Hint),
            RecordKind::Value => {}
        }
        let slot = self.slots.declared_by(source);
        if let Some((address, expression)) = &slot {
            values = std::slice::from_ref(address);
            (placed.kind, placed.expression) = (PlacedKind::Declare, expression.clone());
        } else if placed.kind == PlacedKind::Value && self.slots.covers(self.module, inst, record) {
            if record.kind == RecordKind::Value {
                let is_known = |value: &Value| {
                    value.as_const().is_none_or(|id| {
                        !matches!(
                            self.module.constants[id].kind,
                            ConstKind::Undef | ConstKind::Poison
                        )
                    })
                };
                let says_more = values.iter().any(is_known)
                    && !self.slots.covers_all(self.module, inst, record);
                let lost = Lost::DebugInfo(&("#dbg_value", "variable with a stack slot"));
                self.lose(lost, source, if says_more { Weight::Degrades } else { Weight::Hint });
            }
            return;
        }

        let value = match values {
            [] => return self.end_value(placed, None),
            [value] if !record.is_list || slot.is_some() => *value,
            _ => match arglist::reduce(self.module, values, record.expression) {
                Reduced::Plain(value, operations) => {
                    placed.expression = Expression::Rewritten(operations);
                    value
                }
                Reduced::Unavailable => return self.end_value(placed, Some(values[0])),
                Reduced::Impossible(reason) => return self.give_up(placed, values[0], reason),
            },
        };
        self.place_value(placed, value);
    }

    fn place_value(&mut self, mut placed: Placed, value: Value) {
        let ty = &self.module.types[self.module.type_of(self.body, value)];
        if matches!(ty, Type::Void | Type::Label | Type::Metadata) {
            return self.give_up(placed, value, "its operand is not a value");
        }
        if value.as_const().is_some_and(|constant| has_no_form(self.module, constant)) {
            return self.give_up(placed, value, "the dialect has no form for its operand");
        }
        let operations = placed.expression.operations(self.module);
        if matches!(value, Value::Arg(_))
            && operations.first() == Some(&op::OP_LLVM_entry_value.into())
        {
            let reason = "an entry value needs `swiftasync`, which the dialect lacks";
            return self.give_up(placed, value, reason);
        }
        let is_declare = placed.kind == PlacedKind::Declare;
        if is_declare && !matches!(ty, Type::Ptr(_)) {
            // The dialect declares only pointers; the same memory can be described as a value.
            self.lose(Lost::Record(RecordKind::Declare), placed.source, Weight::Hint);
            let (address, fragment) = split_fragment(placed.expression.operations(self.module));
            let operations = [address, &[op::OP_deref.into()], fragment].concat();
            (placed.kind, placed.expression) =
                (PlacedKind::Value, Expression::Rewritten(operations.into()));
        }
        placed.operand = Operand::Value(value);
        match self.finder.find(placed.source, value, is_declare) {
            Position::Same => self.staying.push(placed),
            Position::Nowhere(reason) => self.give_up(placed, value, reason),
            Position::Before(before, reason) => {
                self.changes.push(Change { record: placed.source, target: Some(before), reason });
                self.moved.push(Placed { before, ..placed.clone() });
                self.mark_gap(placed, value);
            }
        }
    }

    fn give_up(&mut self, placed: Placed, value: Value, reason: &'static str) {
        self.changes.push(Change { record: placed.source, target: None, reason });
        self.mark_gap(placed, value);
    }

    /// Without a mark where a value record stood, the variable's earlier value would live on.
    fn mark_gap(&mut self, placed: Placed, value: Value) {
        if self.mode == DebugPlacement::Keep && placed.kind == PlacedKind::Value {
            self.end_value(placed, Some(value));
        }
    }

    /// Writes a poison record for the variable and fragment of `placed`, typed like `value`.
    fn end_value(&mut self, mut placed: Placed, value: Option<Value>) {
        let is_scalar = |ty: &TypeId| {
            matches!(self.module.types[*ty], Type::Int(_) | Type::Float(_) | Type::Ptr(_))
        };
        let like = value.map(|value| self.module.type_of(self.body, value)).filter(is_scalar);
        placed.operand = Operand::Poison(match placed.kind {
            PlacedKind::Declare => TypeId::PTR,
            _ => like.unwrap_or(TypeId::I1),
        });
        match split_fragment(placed.expression.operations(self.module)) {
            ([], _) => {}
            (_, []) => placed.expression = Expression::Original(ExprId::EMPTY),
            (_, fragment) => placed.expression = Expression::Rewritten(fragment.into()),
        }
        self.staying.push(placed);
    }
}
