//! Finds the internal functions whose callers are all known.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::ir::{Arena, Body, ConstId, ConstKind, GlobalId, GlobalKind, Inst, InstId, Module, Op};
use crate::vocabulary::{AttrKind, TailKind};

#[derive(Clone, Copy)]
pub struct Site {
    pub caller: GlobalId,
    pub inst: InstId,
}

/// The calls of each function of `open` whose signature is free to change.
pub fn find(
    module: &Module<'_>,
    open: &[GlobalId],
) -> IndexMap<GlobalId, Vec<Site>, FxBuildHasher> {
    let mut sites: Arena<GlobalId, Vec<Site>> = Arena::filled(Vec::new(), module.globals.len());
    let mut is_pinned: Arena<GlobalId, bool> = Arena::filled(false, module.globals.len());
    // The constants that are used other than as the callee of a call that can be rewritten.
    let mut is_used: Arena<ConstId, bool> = Arena::filled(false, module.constants.table.len());
    for (caller, global) in module.globals.iter() {
        let roots = match &global.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
            GlobalKind::Function(function) => {
                [function.prefix, function.prologue, function.personality]
            }
        };
        roots.into_iter().flatten().for_each(|root| is_used[root] = true);
        let Some(body) = global.body() else { continue };
        let is_open = open.binary_search(&caller).is_ok();
        for (id, inst) in body.insts.iter().filter(|(_, inst)| !matches!(inst.op, Op::Record(_))) {
            is_pinned[caller] |= inst
                .op
                .call()
                .is_some_and(|call| body.calls[call].tail == Some(TailKind::MustTail));
            let mut operands = body.operands(inst);
            if let Some(callee) = plain_callee(module, body, inst).filter(|_| is_open) {
                sites[callee].push(Site { caller, inst: id });
                operands = &operands[1..];
            }
            operands
                .iter()
                .filter_map(|operand| operand.as_const())
                .for_each(|id| is_used[id] = true);
        }
    }
    // Parts come before what holds them.
    for (id, constant) in module.constants.table.iter().rev() {
        if is_used[id] {
            constant.parts().iter().for_each(|&part| is_used[part] = true);
            if let ConstKind::Global(global)
            | ConstKind::DsoLocalEquivalent(global)
            | ConstKind::NoCfi(global) = constant.kind
            {
                is_pinned[global] = true;
            }
        }
    }
    let free = open
        .iter()
        .filter(|&&id| !is_pinned[id] && module.globals[id].properties.linkage.is_local());
    free.map(|&id| (id, std::mem::take(&mut sites[id]))).collect()
}

/// The function that `inst` calls just as it is declared.
fn plain_callee(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> Option<GlobalId> {
    let (Op::Call(call) | Op::Invoke(call)) = inst.op else { return None };
    let (call, callee) = (&body.calls[call], module.as_global(body.operands(inst)[0])?);
    let global = &module.globals[callee];
    let is_plain = call.signature == global.value_type
        && call.calling_conv == global.function()?.calling_conv
        && call.tail != Some(TailKind::MustTail)
        && call.bundles.len == 0
        // It names parameters by position.
        && !module.attributes.has(module.attributes[call.attributes].function, AttrKind::AllocSize);
    is_plain.then_some(callee)
}
