//! Calling conventions that the dialect lacks.

use super::context::{Context, Use};
use crate::diag::{Lost, Site};
use crate::ir::{Arena, Attribute, Body, GlobalId, Inst, Module};
use crate::vocabulary::{AttrKind, CallingConv, TailKind};

fn callee(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> Option<GlobalId> {
    inst.op.call().and_then(|_| module.as_global(body.operands(inst)[0]))
}

/// A function takes the C convention if every call of it is here, or an attribute says the rest.
pub fn lower(cx: &mut Context<'_, '_>) {
    let lacking = cx.module.functions().filter(|it| it.2.calling_conv.mlir().is_none());
    let lacking = Vec::from_iter(lacking.map(|it| (it.0, it.2.calling_conv)));
    if lacking.is_empty() {
        return;
    }
    let uses = cx.uses();
    let mut changed = Arena::filled(None, cx.module.globals.len());
    for (id, convention) in lacking {
        let (global, site) = (&cx.module.globals[id], Site::Global(id));
        let is_private = match global.body() {
            Some(_) => global.properties.linkage.is_local() && uses[id] != Use::Escapes,
            None => uses[id] == Use::None,
        };
        if convention == CallingConv::AVR_SIGNAL {
            cx.add_attribute(site, Attribute::Custom(b"signal".into(), b"".into()));
        } else if !is_private
            || cx.module.attributes.has(site.attributes(cx.module), AttrKind::Naked)
        {
            continue;
        }
        changed[id] = Some(convention);
    }
    keep_tail_calls_matched(cx, &mut changed);

    let module = &*cx.module;
    let is_changed = |body: &Body<'_>, inst: &Inst| {
        let convention = callee(module, body, inst).and_then(|callee| changed[callee]);
        convention.is_some()
            && convention == inst.op.call().map(|call| body.calls[call].calling_conv)
    };
    for (function, insts) in cx.select(&cx.all_globals(), is_changed) {
        for id in insts {
            let Some(call) = cx.body(function).insts[id].op.call() else { continue };
            let convention = std::mem::take(&mut cx.body_mut(function).calls[call].calling_conv);
            cx.settle(Lost::Convention(convention), Site::Inst(function, id));
        }
    }
    for (id, &convention) in changed.iter() {
        if let Some((convention, function)) = convention.zip(cx.module.globals[id].function_mut()) {
            function.calling_conv = CallingConv::C;
            cx.settle(Lost::Convention(convention), Site::Global(id));
        }
    }
}

/// Both ends of a `musttail` call have one convention, so either both change or neither does.
fn keep_tail_calls_matched(
    cx: &Context<'_, '_>,
    changed: &mut Arena<GlobalId, Option<CallingConv>>,
) {
    let module = &*cx.module;
    let must_tail = |body: &Body<'_>, inst: &Inst| {
        inst.op.call().is_some_and(|call| body.calls[call].tail == Some(TailKind::MustTail))
    };
    let mut partners = Arena::<GlobalId, Vec<GlobalId>>::filled(Vec::new(), changed.len());
    for (caller, insts) in cx.select(&cx.all_globals(), must_tail) {
        let body = cx.body(caller);
        for id in insts {
            let Some(callee) = callee(module, body, &body.insts[id]) else {
                changed[caller] = None;
                continue;
            };
            partners[caller].push(callee);
            partners[callee].push(caller);
        }
    }
    let mut kept = Vec::from_iter(changed.ids().filter(|&id| changed[id].is_none()));
    while let Some(id) = kept.pop() {
        kept.extend(partners[id].iter().filter(|&&partner| changed[partner].take().is_some()));
    }
}
