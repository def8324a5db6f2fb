//! Finds the functions that stock `--inline` would get wrong once there are higher operations.
//!
//! Only the LLVM dialect's inliner copies `byval` arguments, renews alias scopes and moves stack
//! slots out of loops; and it moves a slot no further than the nearest `scf.for`. A caller takes on
//! those needs when such a function is inlined into it.

use crate::analysis::call_has;
use crate::ir::{Arena, Function, GlobalId, Inst, Module, Op, find_attachment};
use crate::stable_sort::Arrange;
use crate::vocabulary::AttrKind::{self, *};
use crate::vocabulary::MdKind;

/// What the inlined body of a function needs.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Care {
    #[default]
    None,
    /// The LLVM dialect's inliner, or its refusal.
    OwnInliner,
    /// That, and a place outside every `scf.for`.
    Slots,
}

/// `calls` has the callee and the caller of each direct call that only the LLVM dialect can inline.
pub fn needs(module: &Module<'_>, mut calls: Vec<(GlobalId, GlobalId)>) -> Arena<GlobalId, Care> {
    let own =
        |id: GlobalId| module.globals[id].function().map_or(Care::None, |it| own_needs(module, it));
    let mut needs: Arena<GlobalId, Care> = module.globals.ids().map(own).collect();
    calls.retain(|&(callee, _)| may_be_inlined(module, callee));
    calls.arrange();
    let mut pending = Vec::from_iter(module.globals.ids());
    while let Some(callee) = pending.pop() {
        let callers = calls[calls.partition_point(|call| call.0 < callee)..].iter();
        for &(_, caller) in callers.take_while(|call| call.0 == callee) {
            // Inlining makes alias scopes of `noalias` arguments, too.
            let passed = if needs[callee] == Care::Slots { Care::Slots } else { Care::OwnInliner };
            if needs[caller] < passed {
                needs[caller] = passed;
                pending.push(caller);
            }
        }
    }
    needs
}

/// By the LLVM dialect's inliner.
pub fn may_be_inlined(module: &Module<'_>, id: GlobalId) -> bool {
    module.globals[id].function().is_some_and(|function| {
        let own = module.attributes[function.attributes].function;
        function.body.is_some()
            && function.personality.is_none()
            && !module.attributes.has(own, NoInline)
    })
}

fn own_needs(module: &Module<'_>, function: &Function<'_>) -> Care {
    let (Some(body), list) = (&function.body, &module.attributes[function.attributes]) else {
        return Care::None;
    };
    let has = |set, kinds: &[AttrKind]| kinds.iter().any(|&kind| module.attributes.has(set, kind));
    let is_special = |inst: &Inst| {
        find_attachment(body.attachments(inst), MdKind::AliasScope).is_some()
            || call_has(module, body, inst, ReturnsTwice)
    };
    if body.insts.items.iter().any(|inst| matches!(inst.op, Op::Alloca { .. }))
        || list.params.iter().any(|&set| has(set, &[ByVal, InAlloca, Preallocated]))
    {
        Care::Slots
    } else if function.personality.is_some()
        || has(list.function, &[NoDuplicate, PresplitCoroutine, ReturnsTwice, StrictFP, Naked])
        || body.insts.items.iter().any(is_special)
    {
        Care::OwnInliner
    } else {
        Care::None
    }
}
