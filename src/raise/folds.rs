//! What the folds of `arith` would get wrong.

use crate::ir::{Body, ConstKind, Inst, Module, Op, Type, sign_extend};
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
            || operand
                .as_const()
                .is_some_and(|id| matches!(module.constants[id].kind, ConstKind::WideInt(_)))
            || module.as_int(operand).is_some_and(is_large)
    });
    flags.set(Flags::NSW, may_wrap);
    flags
}

/// Whether `body` converts an integer to a `float`, and to a `double`, that may not hold it exactly.
#[derive(Default)]
pub struct Roundings([bool; 2]);

impl Roundings {
    const KINDS: [(FloatKind, u32); 2] = [(FloatKind::Float, 24), (FloatKind::Double, 53)];

    pub fn of(module: &Module<'_>, body: &Body<'_>) -> Self {
        let (types, mut all) = (&module.types, Self::default());
        for inst in &body.insts.items {
            if let Op::Cast(CastOp::SiToFp | CastOp::UiToFp) = inst.op {
                let from =
                    types.int_bits(types.scalar(module.type_of(body, body.operands(inst)[0])));
                for (is_found, (kind, digits)) in all.0.iter_mut().zip(Self::KINDS) {
                    *is_found |=
                        types[types.scalar(inst.ty)] == Type::Float(kind) && from > Some(digits);
                }
            }
        }
        all
    }

    /// Whether the `fptrunc` `inst` may follow one of them. The two would round only once.
    pub fn may_precede(&self, module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
        let bits = |ty| match module.types[module.types.scalar(ty)] {
            Type::Float(kind) => kind.bits(),
            _ => 0,
        };
        let between = bits(inst.ty) + 1..=bits(module.type_of(body, body.operands(inst)[0]));
        self.0
            .iter()
            .zip(Self::KINDS)
            .any(|(&is_found, (kind, _))| is_found && between.contains(&kind.bits()))
    }
}
