//! What the folds of `arith` would get wrong.

use crate::ir::{Body, Inst, Module, Op, Type, TypeId, sign_extend};
use crate::vocabulary::{BinaryOp, CastOp, Flags, FloatKind};

/// The flags of `inst` that a fold may keep where they are no longer true.
pub fn misplaced_flags(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> Flags {
    use BinaryOp::{Add, Mul, Sub};
    let mut flags = match inst.op {
        // It would skip an earlier `trunc`, and make an `ashr` before it an `lshr`.
        Op::Cast(CastOp::Trunc) => return Flags::NUW | Flags::NSW,
        // With a later `add`, it would become the `add` of a negative number.
        Op::Binary(Sub) => Flags::NUW,
        Op::Binary(Add | Mul) => Flags::empty(),
        _ => return Flags::empty(),
    };
    // Two constants become one, which may have wrapped. Passes may bring a large one to any other.
    let has_constant = |inst: &Inst| body.operands(inst).iter().any(|it| it.as_const().is_some());
    let width = module.types.int_bits(module.types.scalar(inst.ty)).unwrap_or(u32::MAX).min(64);
    let is_large =
        |number| sign_extend(number, width).unsigned_abs() >> width.saturating_sub(4) != 0;
    let is_merged = |earlier: &Inst| match (earlier.op, inst.op) {
        (Op::Binary(Add | Sub), Op::Binary(Add | Sub)) | (Op::Binary(Mul), Op::Binary(Mul)) => {
            has_constant(earlier) && has_constant(inst)
        }
        _ => false,
    };
    let may_wrap = body.operands(inst).iter().any(|&operand| {
        operand.as_inst().is_some_and(|id| is_merged(&body.insts[id]))
            || module.as_int(operand).is_some_and(is_large)
    });
    flags.set(Flags::NSW, may_wrap);
    flags
}

/// The floating-point types to which `body` converts an integer that they may not hold exactly.
/// With an `fptrunc` after it, such a conversion would round once instead of twice.
pub fn rounded_types(module: &Module<'_>, body: &Body<'_>) -> Vec<TypeId> {
    let (types, mut found) = (&module.types, Vec::new());
    for inst in &body.insts.items {
        if let Op::Cast(CastOp::SiToFp | CastOp::UiToFp) = inst.op {
            let (from, to) = (module.type_of(body, body.operands(inst)[0]), types.scalar(inst.ty));
            let digits = if types[to] == Type::Float(FloatKind::Double) { 53 } else { 24 };
            if types.int_bits(types.scalar(from)) > Some(digits) && !found.contains(&to) {
                found.push(to);
            }
        }
    }
    found
}
