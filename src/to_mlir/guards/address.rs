//! Follows an address to where it comes from.

use crate::ir::{Body, Inst, InstId, Module, Op, TypeId, Value};
use crate::vocabulary::CastOp;

/// How far a chain of addresses is followed. MLIR follows any, but compilers write one step for each
/// level of a type.
pub const MOST_STEPS: usize = 32;

/// Goes from an instruction to its first operand for as long as `is_step` holds.
#[inline(always)]
pub fn origin(body: &Body<'_>, mut address: Value, is_step: impl Fn(&Inst) -> bool) -> Value {
    for _ in 0..MOST_STEPS {
        match address.as_inst().map(|id| &body.insts[id]) {
            Some(inst) if is_step(inst) => address = body.operands(inst)[0],
            _ => break,
        }
    }
    address
}

#[inline]
pub fn is_gep(inst: &Inst) -> bool {
    matches!(inst.op, Op::Gep { .. })
}

/// The type that a load or store accesses, and its address.
#[inline(always)]
pub fn accessed(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> Option<(TypeId, Value)> {
    match (inst.op, body.operands(inst)) {
        (Op::Load(_), &[address]) => Some((inst.ty, address)),
        (Op::Store(_), &[value, address]) => Some((module.type_of(body, value), address)),
        _ => None,
    }
}

/// The stack slot that `value` is, and its type.
#[inline]
pub fn as_slot(body: &Body<'_>, value: Value) -> Option<(InstId, TypeId)> {
    let id = value.as_inst()?;
    match body.insts[id].op {
        Op::Alloca { element, .. } => Some((id, element)),
        _ => None,
    }
}

/// The slot that `address` is a fixed place of, and its type.
pub fn slot_at(body: &Body<'_>, address: Value) -> Option<(InstId, TypeId)> {
    let is_fixed = |inst: &Inst| {
        is_gep(inst) && body.operands(inst)[1..].iter().all(|it| it.as_const().is_some())
    };
    as_slot(body, origin(body, address, is_fixed))
}

/// Whether `--canonicalize` replaces `inst` by its first operand. Typed pointers leave many such casts.
#[inline(always)]
pub fn is_folded(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
    match inst.op {
        Op::Gep { .. } => matches!(body.operands(inst), &[_, at] if module.as_int(at) == Some(0)),
        Op::Cast(CastOp::BitCast) => module.type_of(body, body.operands(inst)[0]) == inst.ty,
        _ => false,
    }
}

/// What `--canonicalize` leaves of `value`.
#[inline(always)]
pub fn unfolded(module: &Module<'_>, body: &Body<'_>, value: Value) -> Value {
    origin(
        body,
        value,
        #[inline(always)]
        |inst| is_folded(module, body, inst),
    )
}
