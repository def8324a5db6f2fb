//! The `noalias` parameters that a call may reach by way of memory.
//!
//! MLIR's inliner says of each call in the callee that it does not touch such a parameter, unless
//! the call takes it as an argument. That is untrue once its address has been stored or kept.

use rustc_hash::FxHashSet;

use super::inlining::Inlining;
use super::users::Users;
use crate::analysis::call_attributes;
use crate::ir::{AttrList, AttrValue, Body, GlobalId, Inst, InstId, Module, Op, Type, Value};
use crate::vocabulary::{AttrKind, CastOp, argument_and_other_effects};

/// In the value of `captures`: whether it may be accessed later, other than through the result.
const KEEPS_PROVENANCE: u64 = 0xc0;

/// With more parameters at stake, following each would take too long.
const MOST_FOLLOWED: usize = 64;

/// Whether `function`, once inlined, may have a call with a `noalias` scope that it breaks.
pub fn breaks_scopes(module: &Module<'_>, inlining: &Inlining, function: GlobalId) -> bool {
    let Some(definition) = module.globals[function].function() else { return false };
    let Some(body) = definition.body.as_ref().filter(|body| !body.calls.is_empty()) else {
        return false;
    };
    let (sets, list) = (&module.attributes, &module.attributes[definition.attributes]);
    let is_at_stake = |&index: &usize| sets.has(list.param(index), AttrKind::NoAlias);
    let may_reach = |inst: &Inst| {
        matches!(inst.op, Op::Call(_))
            && module.intrinsic_name(body.operands(inst)[0]).is_none()
            && call_attributes(module, body, inst).all(|list| may_touch_other(module, list))
    };
    if !(0..body.args.len()).any(|index| is_at_stake(&index)) {
        return false;
    }
    let reaching = Vec::from_iter(body.insts.iter().filter(|(_, inst)| may_reach(inst)));
    if reaching.is_empty() {
        return false;
    }
    let users = Users::new(module, body);
    let has_own_calls = |callee: GlobalId| {
        module.globals[callee].body().is_some_and(|inner| !inner.calls.is_empty())
    };
    (0..body.args.len()).filter(is_at_stake).enumerate().any(|(followed, index)| {
        if followed == MOST_FOLLOWED {
            return true;
        }
        let Some(takers) = takers_if_kept(module, body, &users, Value::Arg(index as u32)) else {
            return false;
        };
        reaching.iter().any(|(id, inst)| {
            !takers.contains(id)
                || inlining.inlined_callee(module, body, inst).is_some_and(has_own_calls)
        })
    })
}

/// `None` unless `pointer` may be kept somewhere. Else the calls that surely take it as an argument.
fn takers_if_kept(
    module: &Module<'_>,
    body: &Body<'_>,
    users: &Users,
    pointer: Value,
) -> Option<FxHashSet<InstId>> {
    let (mut takers, mut is_kept) = (FxHashSet::default(), false);
    // Each value that may be derived from it, and whether it surely is.
    let (mut pending, mut seen) = (vec![(pointer, true)], FxHashSet::default());
    while let Some((value, is_sure)) = pending.pop() {
        for &(user, position) in users.of(value) {
            let (inst, position) = (&body.insts[user], position as usize);
            let mut derive = |id: InstId, is_sure| {
                pending.extend(seen.insert(id).then_some((Value::Inst(id), is_sure)));
            };
            match inst.op {
                Op::Load(_) | Op::ICmp(_) | Op::Ret => {}
                Op::Store(_) if position == 1 => {}
                Op::AtomicRmw(_) | Op::CmpXchg(_) if position == 0 => {}
                Op::Gep { .. } | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => {
                    derive(user, is_sure);
                }
                Op::Store(_) if users.spilled(body.operands(inst)[1]).is_some() => {
                    let uses = users.of(body.operands(inst)[1]).iter();
                    (uses.filter(|(id, _)| matches!(body.insts[*id].op, Op::Load(_))))
                        .for_each(|&(load, _)| derive(load, is_sure));
                }
                Op::Phi | Op::Select | Op::Freeze => derive(user, false),
                Op::Call(call) if (1..=body.calls[call].arg_count as usize).contains(&position) => {
                    takers.extend(is_sure.then_some(user));
                    is_kept |= call_attributes(module, body, inst)
                        .all(|list| may_keep(module, list, position - 1));
                    if matches!(module.types[inst.ty], Type::Ptr(_)) {
                        derive(user, false);
                    }
                }
                // In a bundle of `llvm.assume`.
                Op::Call(_) if module.intrinsic_name(body.operands(inst)[0]).is_some() => {}
                _ => is_kept = true,
            }
        }
    }
    is_kept.then_some(takers)
}

fn may_keep(module: &Module<'_>, list: &AttrList, parameter: usize) -> bool {
    !matches!(module.attributes.get(list.param(parameter), AttrKind::Captures),
        Some(&AttrValue::Int(ways)) if ways & KEEPS_PROVENANCE == 0)
}

fn may_touch_other(module: &Module<'_>, list: &AttrList) -> bool {
    !matches!(module.attributes.get(list.function, AttrKind::Memory),
        Some(&AttrValue::Int(effects)) if argument_and_other_effects(effects).1 == 0)
}
