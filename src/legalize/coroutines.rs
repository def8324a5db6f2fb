//! `!coro.outside.frame` on a slot that would stay out of the coroutine's frame anyway.
//!
//! Clang marks the slot of every parameter. LLVM moves a slot into the frame only if its address
//! escapes, or if it is used after a suspension.

use rustc_hash::FxHashSet;

use super::context::Context;
use crate::diag::{Lost, Site};
use crate::ir::{
    Arena, AttachmentKind, Body, Inst, InstId, Module, Op, Run, Value, find_attachment,
};
use crate::vocabulary::{AttrKind, MdKind};

const MARK: AttachmentKind = AttachmentKind::Known(MdKind::CoroOutsideFrame);

pub fn lower(cx: &mut Context<'_, '_>) {
    let sets = &cx.module.attributes;
    let coroutines = (cx.module.functions())
        .filter(|it| sets.has(sets[it.2.attributes].function, AttrKind::PresplitCoroutine));
    let coroutines = Vec::from_iter(coroutines.map(|it| it.0));
    let is_marked = |body: &Body<'_>, inst: &Inst| {
        find_attachment(body.attachments(inst), MdKind::CoroOutsideFrame).is_some()
    };
    for (function, slots) in cx.select(&coroutines, is_marked) {
        let at_risk = at_risk(cx.module, cx.body(function));
        for slot in slots.into_iter().filter(|slot| !at_risk.contains(slot)) {
            cx.settle(Lost::Attachment(MARK), Site::Inst(function, slot));
            let body = cx.body_mut(function);
            let mut kept = body.attachments(&body.insts[slot]).to_vec();
            kept.retain(|attachment| attachment.kind != MARK);
            body.insts[slot].attachments = Run::append(&mut body.attachments, kept);
        }
    }
}

/// The values that are used other than as the address of a load, store or copy, or in a block that
/// may run after a suspension.
fn at_risk(module: &Module<'_>, body: &Body<'_>) -> FxHashSet<InstId> {
    let calls = |inst: &Inst, start: &str| {
        let name = inst.op.call().and_then(|_| module.intrinsic_name(body.operands(inst)[0]));
        name.is_some_and(|name| name.starts_with(start.as_bytes()))
    };
    let suspends = |&block: &_| body.block_insts(block).any(|it| calls(it.1, "llvm.coro.suspend"));
    let mut pending = Vec::from_iter(body.blocks.ids().filter(suspends));
    let mut is_late = Arena::filled(false, body.blocks.len());
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_late[block], true) {
            pending.extend(body.successors(block));
        }
    }
    let mut at_risk = Vec::new();
    for block in body.blocks.ids() {
        for (_, inst) in body.block_insts(block) {
            let uses: &[Value] = match inst.op {
                Op::Record(_) => &[],
                _ if is_late[block] => body.operands(inst),
                Op::Store(_) => &body.operands(inst)[..1],
                // A field is at risk if its own address is.
                Op::Load(_) | Op::Gep { .. } => &[],
                _ if calls(inst, "llvm.memcpy") || calls(inst, "llvm.lifetime") => &[],
                _ => body.operands(inst),
            };
            at_risk.extend(uses.iter().filter_map(|value| value.as_inst()));
        }
    }
    let mut all = FxHashSet::default();
    while let Some(id) = at_risk.pop() {
        if all.insert(id) && matches!(body.insts[id].op, Op::Gep { .. }) {
            at_risk.extend(body.operands(&body.insts[id])[0].as_inst());
        }
    }
    all
}
