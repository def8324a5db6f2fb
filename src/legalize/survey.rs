//! Finds, in one quick walk, the functions that may need a lowering or have no form.
//!
//! Most modules have few or none, and nothing else here looks at the code of the others.

use super::context::Context;
use super::faults::{Tables, exception_fault};
use super::long_sets::LONGEST_PLAIN_SET;
use super::{atomics, holds, pointers};
use crate::ir::{
    Arena, AttrListId, AttrSetId, Body, ConstKind, Entity, GlobalId, Inst, Op, Type, TypeId, Value,
};
use crate::options::{MlirVersion, Unsupported};
use crate::parallel;
use crate::vocabulary::{CastOp, Weight};

pub fn unusual_functions(cx: &Context<'_, '_>, tables: &Tables) -> Vec<GlobalId> {
    let (module, release) = (&*cx.module, cx.release);
    let all_are = release < MlirVersion::V22
        || cx.options.unsupported == Unsupported::Declare
        || tables.has_faults();
    let sets = &module.attributes;
    let is_heavy = |set: AttrSetId, on_call: bool| {
        let is_lost = |it| on_call || !holds::on_value(release, it);
        sets[set].len() > LONGEST_PLAIN_SET
            || sets[set].iter().any(|it| it.weight(on_call) == Weight::Meaning && is_lost(it))
    };
    let heavy: Arena<AttrSetId, _> =
        sets.sets.iter().map(|(set, _)| [is_heavy(set, false), is_heavy(set, true)]).collect();
    let heavy_lists: Arena<AttrListId, bool> = (sets.lists.iter())
        .map(|(_, list)| {
            heavy[list.function][1]
                || list.params.iter().chain([&list.result]).any(|&it| heavy[it][0])
        })
        .collect();
    let is_unusual = |function: GlobalId, body: &Body<'_>| {
        let mut exception_type = None;
        all_are
            || tables.addressed.are_in(function)
            || body
                .calls
                .items
                .iter()
                .any(|call| heavy_lists[call.attributes] || call.bundles.len > 0)
            || (body.insts.items.iter().filter(|inst| !is_plain(inst)))
                .any(|inst| is_unusual(cx, tables, (function, body), inst, &mut exception_type))
    };
    parallel::filter_map(module.globals.len(), |index| {
        let id = GlobalId::new(index);
        is_unusual(id, module.globals[id].body()?).then_some(id)
    })
}

/// Passes most instructions with one branch. [`is_unusual`] would pass them too.
#[inline(always)]
fn is_plain(inst: &Inst) -> bool {
    use Op::*;
    matches!(inst.op, Binary(_) | ICmp(_) | Phi | Alloca { .. } | Record(_) | Ret | Br | CondBr)
        | matches!(inst.op, Load(access) | Store(access) if access.ordering.is_none())
        | (matches!(inst.op, Gep { .. }) & (inst.ty == TypeId::PTR))
}

/// `exception_type` is that of the function's landing pads so far.
#[inline(always)]
fn is_unusual(
    cx: &Context<'_, '_>,
    tables: &Tables,
    (function, body): (GlobalId, &Body<'_>),
    inst: &Inst,
    exception_type: &mut Option<TypeId>,
) -> bool {
    use Op::*;
    let (module, release) = (&*cx.module, cx.release);
    match inst.op {
        Load(access) | Store(access) if access.ordering.is_none() => false,
        Load(_) | Store(_) | AtomicRmw(_) => {
            atomics::lacking(module, release, body, inst).is_some()
        }
        Cast(CastOp::BitCast | CastOp::PtrToAddr) => pointers::needs_lowering(module, body, inst),
        Binary(_) | Cast(_) | ICmp(_) | FCmp(_) | FNeg | Freeze | Select | Phi => false,
        Alloca { .. } | CmpXchg(_) | Fence(_) | Record(_) => false,
        ExtractElement | InsertElement | ExtractValue | InsertValue => false,
        Ret | Br | CondBr | Unreachable | IndirectBr => false,
        Gep { .. } => matches!(module.types[inst.ty], Type::Vector { .. }),
        ShuffleVector => {
            !matches!(module.types[inst.ty], Type::Vector { len: ..=1024, scalable: false, .. })
        }
        Switch => match *body.operands(inst) {
            [_, _, Value::Const(case), ..] => module.constants[case].as_int().is_none(),
            _ => true,
        },
        Call(call) | Invoke(call) => {
            let callee = body.operands(inst)[0].as_const().map(|id| &module.constants[id].kind);
            let is_odd = |arg: &Value| matches!(arg, Value::Meta(_) | Value::Block(_));
            match callee {
                Some(ConstKind::Asm(_)) => true,
                Some(&ConstKind::Global(callee)) if tables.is_doubtful(callee) => true,
                Some(&ConstKind::Global(callee)) if tables.takes_scopes(callee) => false,
                _ => body.call_args(inst, call).iter().any(is_odd),
            }
        }
        LandingPad | Resume => exception_fault(cx, function, body, inst, exception_type).is_some(),
        VaArg | CallBr(_) => true,
        CatchPad | CleanupPad | CatchSwitch { .. } | CatchRet | CleanupRet => true,
    }
}
