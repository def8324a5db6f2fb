//! Promotes stack slots that are only loaded and stored whole.
//!
//! A variable that is declared in such a slot gets a value record at each store and each new phi.

use rustc_hash::FxHashMap;

use super::Context;
use super::edit::Editor;
use super::pointers::{Pointers, Use, UseKind, entry_slots};
use super::records::{self, Binding, Bindings};
use super::ssa::{self, Access, Action, Variable};
use super::watches::{self, Change, Watched};
use crate::analysis::Cfg;
use crate::ir::{BlockId, Body, ExprId, InstId, Op, TypeId, Value};
use crate::stable_sort::Arrange;
use crate::vocabulary::RecordKind;
use crate::vocabulary::dwarf::{self, op};

/// Whether a slot of type `ty` with these uses can become a value as it is.
pub fn is_promotable(ty: TypeId, uses: &[Use]) -> bool {
    uses.iter().all(|it| match it.kind {
        UseKind::Load(accessed) | UseKind::Store(accessed) => it.offset == 0 && accessed == ty,
        UseKind::Derive | UseKind::Lifetime => true,
        _ => false,
    })
}

pub fn promote<'a>(context: &mut Context<'_, 'a>, body: &Body<'a>) -> Option<Editor<'a>> {
    entry_slots(context.module, body).next()?;
    let cfg = Cfg::new(body);
    let pointers = Pointers::new(context, body, &cfg);
    let slots: Vec<_> = entry_slots(context.module, body)
        .filter(|&(slot, ty)| is_promotable(ty, pointers.uses(Value::Inst(slot))))
        .map(|(origin, ty)| Variable { ty, origin })
        .collect();
    slots.first()?;

    let mut editor = Editor::new(body);
    let origins = slots.iter().map(|slot| slot.origin);
    let bindings = records::find_bindings(context, &mut editor, body, &pointers, origins);
    let mut steps = Vec::new();
    for (variable, slot) in slots.iter().enumerate() {
        let first = steps.len();
        for &Use { user, kind, .. } in pointers.uses(Value::Inst(slot.origin)) {
            let action = match kind {
                UseKind::Load(_) => Action::Read,
                UseKind::Store(_) => Action::Write(body.operands(&body.insts[user])[0]),
                _ => continue,
            };
            steps.push((user, variable, action));
        }
        let watches = bindings.watches(slot.origin).iter();
        steps.extend(watches.map(|watch| (watch.record, variable, Action::Peek)));
        steps[first..].arrange_by_key(|step| step.0);
    }
    let (users, accesses): (Vec<_>, Vec<_>) = (steps.into_iter())
        .map(|(at, variable, action)| (at, Access { variable, block: body.block_of(at), action }))
        .unzip();
    let solution = ssa::solve(context, &mut editor, &cfg, &slots, &accesses)?;

    // Where each slot gets a new value: the place for a record, and that value.
    let mut updates = vec![Vec::new(); slots.len()];
    let mut starts = FxHashMap::default();
    for phi in &solution.phis {
        let start = *starts.entry(phi.block).or_insert_with(|| record_start(body, phi.block));
        updates[phi.variable].extend(start.map(|start| (start, Value::Inst(phi.inst))));
    }
    for (access, &user) in accesses.iter().zip(&users) {
        if let Action::Write(value) = access.action {
            updates[access.variable].push((user, value));
        }
    }
    for (slot, updates) in slots.iter().zip(&updates) {
        for binding in &bindings.by_slot[&slot.origin] {
            describe(context, &mut editor, slot, binding, updates);
        }
    }
    let peeks = (accesses.iter().zip(&users).zip(&solution.values))
        .filter(|((access, _), _)| access.action == Action::Peek)
        .filter_map(|((_, &record), &value)| Some((record, value?)));
    let promotion = Promotion { body, cfg: &cfg, pointers: &pointers, slots: &slots };
    promotion.follow_watches(context, &mut editor, &bindings, peeks.collect());
    bindings.obsolete.iter().for_each(|&record| editor.remove(record));

    for (value, &user) in solution.values.iter().zip(&users) {
        if let (Some(value), Op::Load(_)) = (*value, body.insts[user].op) {
            context.lose_value_facts(body, &body.insts[user]);
            editor.replace(user, value);
        }
    }
    for slot in &slots {
        pointers.uses(Value::Inst(slot.origin)).iter().for_each(|it| editor.remove(it.user));
        editor.remove(slot.origin);
    }
    editor.fold_phis(&solution.phis.iter().map(|phi| phi.inst).collect::<Vec<_>>());
    Some(editor)
}

struct Promotion<'p> {
    body: &'p Body<'p>,
    cfg: &'p Cfg,
    pointers: &'p Pointers,
    slots: &'p [Variable],
}

impl Promotion<'_> {
    /// `contents` has what the slot holds where each watch stands, if that is known.
    fn follow_watches(
        &self,
        context: &mut Context<'_, '_>,
        editor: &mut Editor<'_>,
        bindings: &Bindings,
        mut contents: FxHashMap<InstId, Value>,
    ) {
        let watched = self.slots.iter().map(|slot| {
            let watches = bindings.watches(slot.origin);
            let uses = self.pointers.uses(Value::Inst(slot.origin)).iter();
            let stores =
                uses.filter(|it| !watches.is_empty() && matches!(it.kind, UseKind::Store(_)));
            Watched { watches, stores: stores.map(|it| it.user).collect() }
        });
        let watched: Vec<_> = watched.collect();
        let (changes, unfollowed) =
            watches::changes(context, editor, self.body, self.cfg, &watched);
        unfollowed.iter().for_each(|record| _ = contents.remove(record));
        let mut say = |slot: &Variable, watch: &Binding, anchor, value: Option<Value>| match value
            .zip(value_expression(context, slot.ty, watch))
        {
            Some((value, expression)) => {
                watch.emit(editor, anchor, RecordKind::Value, expression, value);
            }
            None => watch.abandon(context, editor, anchor, slot.origin),
        };
        for (slot, watched) in self.slots.iter().zip(&watched) {
            for watch in watched.watches {
                say(slot, watch, watch.record, contents.get(&watch.record).copied());
            }
        }
        for Change { slot, store, watch, is_certain } in changes {
            let stored = self.body.operands(&self.body.insts[store])[0];
            say(&self.slots[slot], watch, store, is_certain.then_some(stored));
        }
    }
}

/// The instruction before which the records of a block's phis go. A `catchswitch` leaves no room.
fn record_start(body: &Body<'_>, block: BlockId) -> Option<InstId> {
    let is_head = |op| matches!(op, Op::Phi | Op::LandingPad | Op::CatchPad | Op::CleanupPad);
    let (start, inst) = body.block_insts(block).find(|(_, inst)| !is_head(inst.op))?;
    (!matches!(inst.op, Op::CatchSwitch { .. })).then_some(start)
}

fn describe(
    context: &mut Context<'_, '_>,
    editor: &mut Editor<'_>,
    slot: &Variable,
    binding: &Binding,
    updates: &[(InstId, Value)],
) {
    match value_expression(context, slot.ty, binding).filter(|_| !updates.is_empty()) {
        Some(expression) => {
            for &(anchor, value) in updates {
                binding.emit(editor, anchor, RecordKind::Value, expression, value);
            }
        }
        None => binding.abandon(context, editor, binding.record, slot.origin),
    }
}

/// Whether a value of type `ty` shows a variable that is the first `bits` of its slot. A debugger
/// takes the low bits of a value that is too wide, and those come first only in little-endian order.
fn stands_for(context: &Context<'_, '_>, ty: TypeId, bits: u64) -> bool {
    let Some((stored, held)) = context.store_size(ty).zip(context.alloc_size(ty)) else {
        return true;
    };
    let bytes = bits.div_ceil(8);
    if context.is_big_endian() { bytes == stored } else { bytes <= held }
}

/// The expression that leads from the content of a slot of type `ty` to the variable's value.
fn value_expression(
    context: &mut Context<'_, '_>,
    ty: TypeId,
    binding: &Binding,
) -> Option<ExprId> {
    let deref = u64::from(op::OP_deref);
    let path = match *binding.path {
        _ if binding.is_bit_field() => binding.bit_field_path(context, ty, 0)?,
        _ if binding.offset != 0 => return None,
        [] => binding.bits.is_none_or(|bits| stands_for(context, ty, bits)).then(Vec::new)?,
        // The slot held a pointer to the variable, or to something around it.
        [first, ref rest @ ..] if first == deref => {
            let is_address =
                |operation: &[u64]| [deref, op::OP_plus_uconst.into()].contains(&operation[0]);
            dwarf::operations(rest).all(is_address).then(|| [rest, &[deref]].concat())?
        }
        _ => return None,
    };
    Some(records::expression(context, &path, binding.fragment))
}
