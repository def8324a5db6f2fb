//! Splits a stack slot into pieces that `mem2reg` can promote, or leaves it whole.
//!
//! `partition` chooses the pieces, `rewrite` turns each access into loads and stores of whole
//! pieces, and the slot's variables are declared anew in the pieces, as fragments.

mod partition;
mod rewrite;

use rustc_hash::FxHashSet;

use partition::Piece;
use rewrite::Rewriter;

use super::Context;
use super::edit::Editor;
use super::pointers::{Pointers, UseKind, entry_slots};
use super::records::{self, Binding};
use crate::analysis::Cfg;
use crate::ir::{Body, InstId, Op, Type, TypeId, Value};
use crate::vocabulary::RecordKind;
use crate::vocabulary::dwarf::op;

pub fn split<'a>(context: &mut Context<'_, 'a>, body: &Body<'a>) -> Option<Editor<'a>> {
    let slots: Vec<_> = entry_slots(context.module, body).collect();
    slots.first()?;
    let pointers = Pointers::new(context, body, &Cfg::new(body));
    // A copy is rewritten for one of its ends; a slot at the other end waits for the next round.
    let mut claimed_copies = FxHashSet::default();
    let mut plans = Vec::new();
    for (slot, ty) in slots {
        let uses = pointers.uses(Value::Inst(slot));
        let copies =
            uses.iter().filter(|it| matches!(it.kind, UseKind::CopyTo(_) | UseKind::CopyFrom(_)));
        if !copies.clone().any(|copy| claimed_copies.contains(&copy.user))
            && let Some(pieces) = partition::choose(context, body, ty, uses)
        {
            claimed_copies.extend(copies.map(|copy| copy.user));
            plans.push((slot, pieces));
        }
    }
    plans.first()?;

    let mut editor = Editor::new(body);
    let slots = plans.iter().map(|plan| plan.0);
    let bindings = records::find_bindings(context, &mut editor, body, &pointers, slots);
    for (slot, pieces) in &plans {
        let pieces: Vec<_> = pieces
            .iter()
            .map(|&piece| (piece, allocate(context, &mut editor, *slot, piece)))
            .collect();
        for binding in &bindings.by_slot[slot] {
            declare(context, &mut editor, *slot, binding, RecordKind::Declare, &pieces);
        }
        for watch in bindings.watches(*slot) {
            declare(context, &mut editor, *slot, watch, RecordKind::Value, &pieces);
        }
        for &it in pointers.uses(Value::Inst(*slot)) {
            Rewriter { context, editor: &mut editor, pieces: &pieces, user: it.user }.rewrite(it);
        }
        editor.remove(*slot);
    }
    bindings.obsolete.iter().for_each(|&record| editor.remove(record));
    Some(editor)
}

fn allocate(
    context: &mut Context<'_, '_>,
    editor: &mut Editor<'_>,
    slot: InstId,
    piece: Piece,
) -> Value {
    let whole = editor.body.insts[slot];
    let op = Op::Alloca { element: piece.ty, align: piece.align(context) };
    let id = editor.emit(slot, op, whole.ty, &[context.int(TypeId::I32, 1)]);
    editor.body.insts[id].name = editor.derive_name(whole.name, &format!(".{}", piece.start));
    Value::Inst(id)
}

/// Declares or watches a variable in each piece that starts within it.
fn declare(
    context: &mut Context<'_, '_>,
    editor: &mut Editor<'_>,
    slot: InstId,
    binding: &Binding,
    kind: RecordKind,
    pieces: &[(Piece, Value)],
) {
    let mut is_declared = false;
    let mut emit = |context: &mut Context<'_, '_>, path: &[u64], fragment, address| {
        let path = if kind == RecordKind::Value { &[op::OP_deref.into()] } else { path };
        let expression = records::expression(context, path, fragment);
        binding.emit(editor, binding.record, kind, expression, address);
        is_declared = true;
    };
    for &(piece, address) in pieces {
        if binding.is_bit_field() {
            if let Some(path) = binding.bit_field_path(context, piece.ty, piece.start) {
                emit(context, &path, binding.fragment, address);
            }
            continue;
        }
        let Some(start) = piece.start.checked_add_signed(binding.offset.saturating_neg()) else {
            continue;
        };
        let (start, held) = (start.saturating_mul(8), piece.size() * 8);
        let size = binding.bits.map_or(held, |whole| held.min(whole.saturating_sub(start)));
        let fragment = if !binding.path.is_empty() {
            // The slot holds a pointer to the variable, which is no better known than before.
            if start != 0 || !matches!(context.module.types[piece.ty], Type::Ptr(_)) {
                continue;
            }
            binding.fragment
        } else if size == 0 || size < held && context.is_big_endian() {
            continue;
        } else if start == 0 && binding.bits == Some(size) {
            binding.fragment
        } else {
            Some((binding.fragment.map_or(0, |outer| outer.0).saturating_add(start), size))
        };
        emit(context, &binding.path, fragment, address);
    }
    if !is_declared {
        binding.abandon(context, editor, binding.record, slot);
    }
}
