//! Finds the internal functions whose callers are all known.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::analysis::{address_taken, call_has, plain_callee};
use crate::ir::{Arena, GlobalId, InstId, Module, Op};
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
    let mut must_tail: Arena<GlobalId, bool> = Arena::filled(false, module.globals.len());
    let is_taken = address_taken(module, |caller, body, id| {
        let inst = &body.insts[id];
        if let Op::Record(_) = inst.op {
            return usize::MAX;
        }
        let tail = inst.op.call().and_then(|call| body.calls[call].tail);
        must_tail[caller] |= tail == Some(TailKind::MustTail);
        // `allocsize` names parameters by position.
        let callee = plain_callee(module, body, id).filter(|_| {
            open.binary_search(&caller).is_ok()
                && !call_has(module, body, inst, AttrKind::AllocSize)
        });
        callee.into_iter().for_each(|callee| sites[callee].push(Site { caller, inst: id }));
        callee.is_some().into()
    });
    let is_local = |id: GlobalId| module.globals[id].properties.linkage.is_local();
    let free = open.iter().filter(|&&id| !is_taken[id] && !must_tail[id] && is_local(id));
    free.map(|&id| (id, std::mem::take(&mut sites[id]))).collect()
}
