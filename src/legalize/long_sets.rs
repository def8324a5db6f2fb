//! Calls that share a long set of attributes. To lose each attribute from each call in turn would
//! cost their product, so the hints among the strings go once for each set.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::context::Context;
use super::holds;
use crate::diag::{Lost, Site};
use crate::ir::{AttrSetId, Attribute, Body, GlobalId, Inst, InstId};
use crate::vocabulary::Weight;

/// No compiler puts more on a call.
pub const LONGEST_PLAIN_SET: usize = 64;

pub fn shorten(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    let module = &*cx.module;
    let sets = &module.attributes;
    let is_long = |body: &Body<'_>, inst: &Inst| {
        let set = inst.op.call().map(|call| sets[body.calls[call].attributes].function);
        set.is_some_and(|set| sets[set].len() > LONGEST_PLAIN_SET)
    };
    // By all that the weight of a string depends on.
    let mut alike = IndexMap::<_, Vec<(GlobalId, InstId)>, FxBuildHasher>::default();
    for (function, insts) in cx.select(functions, is_long) {
        let body = cx.body(function);
        for id in insts {
            let inst = &body.insts[id];
            let signature = inst.op.call().map(|call| body.calls[call].signature);
            let callee = module.as_global(body.operands(inst)[0]).filter(|&callee| {
                let callee = &module.globals[callee];
                callee.intrinsic_name().is_none() && Some(callee.value_type) == signature
            });
            let declared = callee.map(|callee| Site::Global(callee).attributes(module));
            let key =
                (Site::Inst(function, id).attributes(module), declared, inst.op.is_terminator());
            alike.entry(key).or_default().push((function, id));
        }
    }
    for ((set, declared, _), calls) in alike {
        let kept = keep(cx, set, declared.is_some(), &calls);
        for (function, id) in calls {
            cx.replace_attributes(Site::Inst(function, id), kept);
        }
    }
}

/// What is left of `set` once its hints have been counted for each of `calls`.
fn keep(
    cx: &mut Context<'_, '_>,
    set: AttrSetId,
    are_direct: bool,
    calls: &[(GlobalId, InstId)],
) -> AttrSetId {
    let (module, (function, id)) = (&*cx.module, calls[0]);
    let (Some(body), site) = (module.globals[function].body(), Site::Inst(function, id)) else {
        return set;
    };
    let (inst, mut kept) = (&body.insts[id], Vec::new());
    for (position, attribute) in (0..).zip(&module.attributes[set]) {
        let weight = match are_direct {
            true => Lost::Attribute(set, position).weight(module, site),
            false => attribute.weight(true),
        };
        match attribute {
            Attribute::Custom(key, _)
                if weight == Weight::Hint
                    && !holds::on_call(module, cx.release, body, inst, attribute) =>
            {
                cx.findings.ledger.add(key, "call", None, calls.len() as u64, inst.offset);
            }
            _ => kept.push(attribute.clone()),
        }
    }
    cx.module.attributes.set(kept)
}
