//! What passes do with the debug records of a stack slot that they remove.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::edit::Editor;
use super::pointers::Pointers;
use crate::ir::{Body, ExprId, Inst, InstId, MdId, Op, Record, TypeId, Value, find_attachment};
use crate::verify::variable_bits;
use crate::vocabulary::dwarf::{self, op};
use crate::vocabulary::{MdKind, RecordKind};

/// How many variables of one slot are followed. Each costs a record at every store.
pub const MAX_BINDINGS: usize = 64;

pub const UNFOLLOWED: &str = "its variable cannot be followed once its stack slot is gone";

pub fn removal_reason(value: Value) -> &'static str {
    match value {
        Value::Arg(_) => "the argument that it named is removed",
        _ => "the value that it named is removed",
    }
}

/// Whether the operand at `index` of the body's pool is a value of `inst`, and not the address of
/// a `#dbg_assign`.
pub fn is_location(body: &Body<'_>, inst: &Inst, index: usize) -> bool {
    matches!(inst.op, Op::Record(record)
        if index < inst.operands.range().start + body.record_operands(inst, record).0.len())
}

/// Says that a variable, or a fragment of it, lives in a slot.
pub struct Binding {
    /// The `#dbg_declare`, the `#dbg_assign` that is linked to the `alloca`, or a watch: a
    /// `#dbg_value` that reads through the slot's address.
    pub record: InstId,
    pub variable: MdId,
    /// In bytes from the start of the slot.
    pub offset: i64,
    /// The DWARF operations that lead from there to the variable; mostly none.
    pub path: Vec<u64>,
    /// Offset and size in bits, if it is not the whole variable.
    pub fragment: Option<(u64, u64)>,
    /// The size of what is bound. A variable whose type has none takes the rest of the slot.
    pub bits: Option<u64>,
}

impl Binding {
    /// Makes a record of the variable, right before `anchor`.
    pub fn emit(
        &self,
        editor: &mut Editor<'_>,
        anchor: InstId,
        kind: RecordKind,
        expression: ExprId,
        value: Value,
    ) -> InstId {
        let record =
            Record { kind, variable: self.variable, expression, is_list: false, assignment: None };
        let op = Op::Record(editor.body.records.push(record));
        let id = editor.create(self.record, op, TypeId::VOID, &[value]);
        editor.insert_before(anchor, id);
        id
    }

    /// Says, right before `anchor`, that the variable has no value.
    pub fn abandon(
        &self,
        context: &mut Context<'_, '_>,
        editor: &mut Editor<'_>,
        anchor: InstId,
        slot: InstId,
    ) {
        let expression = expression(context, &[], self.fragment);
        let id = self.emit(editor, anchor, RecordKind::Value, expression, Value::Inst(slot));
        editor.doomed_records.insert(id, UNFOLLOWED);
    }

    /// Whether the variable is a bit-field of the slot's content.
    pub fn is_bit_field(&self) -> bool {
        let extractions = [op::OP_LLVM_extract_bits_sext, op::OP_LLVM_extract_bits_zext];
        matches!(*self.path, [operation, _, _] if extractions.map(u64::from).contains(&operation))
    }

    /// The path to such a variable from a value of type `ty` that lies at `start` in the slot, if
    /// that holds all of it.
    pub fn bit_field_path(
        &self,
        context: &Context<'_, '_>,
        ty: TypeId,
        start: u64,
    ) -> Option<Vec<u64>> {
        let [operation, first, size] = *self.path else { return None };
        let first = 8 * (i128::from(self.offset) - i128::from(start)) + i128::from(first);
        let first = u64::try_from(first).ok().filter(|_| !context.is_big_endian())?;
        let held = context.module.types.int_bits(ty).filter(|&bits| bits <= 64)?;
        (first.checked_add(size)? <= held.into()).then(|| vec![operation, first, size])
    }
}

pub fn expression(
    context: &mut Context<'_, '_>,
    path: &[u64],
    fragment: Option<(u64, u64)>,
) -> ExprId {
    let fragment = fragment.map(|(offset, size)| [op::OP_LLVM_fragment.into(), offset, size]);
    let operations = path.iter().copied().chain(fragment.into_iter().flatten());
    context.module.metadata.expressions.intern(operations.collect())
}

pub struct Bindings {
    pub by_slot: FxHashMap<InstId, Vec<Binding>>,
    watches: FxHashMap<InstId, Vec<Binding>>,
    /// Records for the caller to remove, once it has no more use for their places.
    pub obsolete: Vec<InstId>,
}

impl Bindings {
    /// In the order of the code.
    pub fn watches(&self, slot: InstId) -> &[Binding] {
        self.watches.get(&slot).map_or(&[], Vec::as_slice)
    }
}

/// Finds the bindings of the slots that are about to go.
///
/// Other `#dbg_assign` records of those slots become value records. One whose store still exists
/// is obsolete instead if its variable is bound, since that store gets a record from the binding.
pub fn find_bindings(
    context: &mut Context<'_, '_>,
    editor: &mut Editor<'_>,
    body: &Body<'_>,
    pointers: &Pointers,
    slots: impl Iterator<Item = InstId>,
) -> Bindings {
    let mut bindings: FxHashMap<_, Vec<Binding>> = slots.map(|slot| (slot, Vec::new())).collect();
    let link = |inst: &Inst| find_attachment(body.attachments(inst), MdKind::AssignId)?.as_node();
    let linked: FxHashSet<MdId> = body.insts.items.iter().filter_map(link).collect();
    let (mut assignments, mut obsolete) = (Vec::new(), Vec::new());
    let mut watches: FxHashMap<_, Vec<Binding>> = FxHashMap::default();
    for (id, inst) in body.insts.iter() {
        let Op::Record(record_id) = inst.op else { continue };
        let record = &body.records[record_id];
        let (address, path) =
            match (record.kind, record.assignment, body.record_operands(inst, record_id)) {
                (RecordKind::Declare | RecordKind::Value, _, (&[address], _))
                    if !record.is_list =>
                {
                    (address, record.expression)
                }
                (_, Some(assignment), (_, Some(address))) => {
                    (address, assignment.address_expression)
                }
                _ => continue,
            };
        let Some(address) = pointers.address(address) else { continue };
        let Some(slot) = address.root.as_inst().filter(|slot| bindings.contains_key(slot)) else {
            continue;
        };
        if record
            .assignment
            .is_some_and(|assignment| Some(assignment.id) != link(&body.insts[slot]))
        {
            assignments.push((id, record_id, slot));
            continue;
        }
        let expressions = &context.module.metadata.expressions;
        let (skipped, mut path) = split_path(&expressions[path]);
        let is_watch = record.kind == RecordKind::Value;
        if is_watch && std::mem::take(&mut path) != [u64::from(op::OP_deref)] {
            continue;
        }
        let fragment = dwarf::fragment(&expressions[record.expression]);
        let offset = address.offset.saturating_add_unsigned(skipped);
        let (module, variable) = (&*context.module, record.variable);
        let bits = (fragment.map(|(_, size)| size))
            .or_else(|| variable_bits(module, module.metadata.di(variable)?))
            .or_else(|| bits_from(context, &body.insts[slot], offset));
        let binding = Binding { record: id, variable, offset, path, fragment, bits };
        let others = bindings.entry(slot).or_default();
        if is_watch {
            watches.entry(slot).or_default().push(binding);
        } else if others.len() < MAX_BINDINGS {
            others.push(binding);
        } else {
            binding.abandon(context, editor, id, slot);
        }
        obsolete.push(id);
    }
    for (id, record_id, slot) in assignments {
        let record = &mut editor.body.records[record_id];
        let is_bound = bindings[&slot].iter().any(|binding| binding.variable == record.variable);
        let has_store =
            record.assignment.take().is_some_and(|assignment| linked.contains(&assignment.id));
        record.kind = RecordKind::Value;
        editor.body.insts[id].operands.len -= 1;
        if is_bound && has_store {
            obsolete.push(id);
        }
    }
    Bindings { by_slot: bindings, watches, obsolete }
}

/// How much of `slot` lies at and after `offset`, if it has a fixed size.
fn bits_from(context: &Context<'_, '_>, slot: &Inst, offset: i64) -> Option<u64> {
    let Op::Alloca { element, .. } = slot.op else { return None };
    context.alloc_size(element)?.checked_sub(offset.try_into().ok()?)?.checked_mul(8)
}

/// Splits an expression into a leading offset and the other operations, without its fragment.
fn split_path(mut expression: &[u64]) -> (u64, Vec<u64>) {
    if dwarf::fragment(expression).is_some() {
        expression = &expression[..expression.len() - 3];
    }
    // How clang names the slot's address space on a GPU. A value has none.
    if let [constu, _, swap, xderef, ref rest @ ..] = *expression
        && [constu, swap, xderef] == [op::OP_constu, op::OP_swap, op::OP_xderef].map(u64::from)
    {
        expression = rest;
    }
    match *expression {
        [operation, offset, ref rest @ ..] if operation == u64::from(op::OP_plus_uconst) => {
            (offset, rest.to_vec())
        }
        _ => (0, expression.to_vec()),
    }
}
