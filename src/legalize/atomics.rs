//! Atomic operations that the dialect lacks, as operations on an integer of the same bits.

use super::builder::{Builder, plain_call};
use super::context::Context;
use crate::diag::{Lost, Site};
use crate::intrinsic::Intrinsic;
use crate::ir::{Access, Body, ConstId, Fields, GlobalId, Inst, Module, Op, Type, TypeId, Value};
use crate::options::MlirVersion;
use crate::vocabulary::{BinaryOp, CastOp, Flags, IntPredicate, Ordering, RmwOp};

/// The type of the value that `inst` accesses, if it is atomic and `release` has no form for it.
#[inline]
pub fn lacking(
    module: &Module<'_>,
    release: MlirVersion,
    body: &Body<'_>,
    inst: &Inst,
) -> Option<TypeId> {
    let (ty, op) = match inst.op {
        Op::Load(Access { ordering: Some(_), .. }) => (inst.ty, None),
        Op::Store(Access { ordering: Some(_), .. }) => {
            (module.type_of(body, body.operands(inst)[0]), None)
        }
        Op::AtomicRmw(access) => (inst.ty, access.rmw),
        _ => return None,
    };
    let is_held = match (&module.types[ty], op) {
        (_, Some(op)) if !release.has_rmw(op) || inst.flags.contains(Flags::ELEMENTWISE) => false,
        (Type::Vector { .. }, op) => op.is_some_and(RmwOp::is_float) && release >= MlirVersion::V20,
        (Type::Int(65..), Some(op)) => op == RmwOp::Xchg,
        _ => true,
    };
    (!is_held).then_some(ty)
}

/// The width of a number or a vector of numbers, if one atomic access can have it.
fn width(module: &Module<'_>, ty: TypeId) -> Option<u32> {
    let lanes = module.types.vector_shape(ty).map_or(1, |(len, _)| len);
    let bits = match module.types[module.types.scalar(ty)] {
        Type::Int(bits) => bits,
        Type::Float(kind) => kind.bits(),
        _ => return None,
    };
    bits.checked_mul(lanes).filter(|bits| bits.is_power_of_two() && (8..=1 << 16).contains(bits))
}

pub fn lower(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    let (module, release) = (&*cx.module, cx.release);
    let bits = |body: &Body<'_>, inst: &Inst| {
        let ty = lacking(module, release, body, inst)?;
        // Lanes that are atomic one by one need not be aligned as a whole.
        let is_aligned = |&bits: &u32| match inst.op {
            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(access) => {
                access.align.bytes() * 8 >= bits.into() || !inst.flags.contains(Flags::ELEMENTWISE)
            }
            _ => false,
        };
        width(module, ty).filter(is_aligned)
    };
    for (function, insts) in cx.select(functions, |body, inst| bits(body, inst).is_some()) {
        insts.iter().for_each(|&id| cx.lose(Lost::Instruction, Site::Inst(function, id)));
        cx.rewrite(function, &insts, lower_access);
    }
}

fn lower_access(b: &mut Builder<'_, '_, '_>) {
    b.inst().flags -= Flags::ELEMENTWISE;
    let (inst, operands) = (*b.inst(), b.operands());
    let ty = if inst.ty == TypeId::VOID { b.type_of(operands[0]) } else { inst.ty };
    let bits = width(b.cx.module, ty).unwrap_or(8);
    let integer = b.cx.module.types.intern(Type::Int(bits));
    match inst.op {
        Op::AtomicRmw(access) => exchange_until_unchanged(b, access, integer),
        Op::Store(_) => {
            let value = b.reinterpret(operands[0], integer);
            b.keep_as(inst.op, &[value, operands[1]]);
        }
        _ => {
            let loaded = b.push_inst(inst.op, integer, &operands);
            b.bequeath(loaded);
            b.keep_as(Op::Cast(CastOp::BitCast), &[Value::Inst(loaded)]);
        }
    }
}

/// The loop that LLVM's back ends make. Its first guess is zero, which a failure corrects.
fn exchange_until_unchanged(b: &mut Builder<'_, '_, '_>, access: Access, integer: TypeId) {
    let (ty, operands) = (b.inst().ty, b.operands());
    let (before, again, after) = (b.block, b.new_block(), b.new_block());
    b.branch(again);

    b.block = again;
    let guess = b.push_inst(Op::Phi, integer, &[]);
    let old = b.reinterpret(Value::Inst(guess), ty);
    let new = modify(b, access.rmw.unwrap_or(RmwOp::Xchg), old, operands[1]);
    let new = b.reinterpret(new, integer);
    let pair = Type::Struct(Fields { types: [integer, TypeId::I1].into(), packed: false });
    let pair = b.cx.module.types.intern(pair);
    let access = Access { rmw: None, failure_ordering: Some(Ordering::Monotonic), ..access };
    let exchange = b.push_inst(Op::CmpXchg(access), pair, &[operands[0], Value::Inst(guess), new]);
    b.bequeath(exchange);
    let [seen, has_succeeded] = [(0, integer), (1, TypeId::I1)].map(|(index, ty)| {
        let index = Value::Const(b.cx.int(TypeId::I32, index));
        b.push(Op::ExtractValue, ty, &[Value::Inst(exchange), index])
    });
    b.branch_if(has_succeeded, after, again);
    let zero = Value::Const(b.cx.zero(integer));
    b.draft.set_operands(guess, vec![zero, Value::Block(before), seen, Value::Block(again)]);

    b.block = after;
    match ty == integer {
        true => b.keep_as(Op::Phi, &[seen, Value::Block(again)]),
        false => b.keep_as(Op::Cast(CastOp::BitCast), &[seen]),
    }
}

/// What `atomicrmw` stores.
fn modify(b: &mut Builder<'_, '_, '_>, op: RmwOp, old: Value, value: Value) -> Value {
    use {BinaryOp::*, IntPredicate::*};
    let ty = b.type_of(old);
    let truth = b.cx.module.types.shaped_like(ty, TypeId::I1);
    type B<'b, 'c, 'a> = Builder<'b, 'c, 'a>;
    let binary = |b: &mut B, op, left, right| b.push(Op::Binary(op), ty, &[left, right]);
    let choose = |b: &mut B, predicate, (left, right), if_true, if_false| {
        let holds = b.push(Op::ICmp(predicate), truth, &[left, right]);
        b.push(Op::Select, ty, &[holds, if_true, if_false])
    };
    let number = |b: &mut B, number| Value::Const(uniform(b.cx, ty, number));
    match op {
        RmwOp::Xchg => value,
        RmwOp::Add => binary(b, Add, old, value),
        RmwOp::Sub => binary(b, Sub, old, value),
        RmwOp::And => binary(b, And, old, value),
        RmwOp::Or => binary(b, Or, old, value),
        RmwOp::Xor => binary(b, Xor, old, value),
        RmwOp::FAdd => binary(b, FAdd, old, value),
        RmwOp::FSub => binary(b, FSub, old, value),
        RmwOp::Nand => {
            let (both, ones) = (binary(b, And, old, value), number(b, -1));
            binary(b, Xor, both, ones)
        }
        RmwOp::Max => choose(b, Sgt, (old, value), old, value),
        RmwOp::Min => choose(b, Slt, (old, value), old, value),
        RmwOp::UMax => choose(b, Ugt, (old, value), old, value),
        RmwOp::UMin => choose(b, Ult, (old, value), old, value),
        RmwOp::UIncWrap => {
            let (zero, one) = (number(b, 0), number(b, 1));
            let next = binary(b, Add, old, one);
            choose(b, Uge, (old, value), zero, next)
        }
        RmwOp::UDecWrap => {
            // Zero steps to all ones, so it wraps as a number above `value` does.
            let one = number(b, 1);
            let previous = binary(b, Sub, old, one);
            choose(b, Uge, (previous, value), value, previous)
        }
        RmwOp::USubCond | RmwOp::USubSat => {
            let rest = binary(b, Sub, old, value);
            let otherwise = if op == RmwOp::USubSat { number(b, 0) } else { old };
            choose(b, Uge, (old, value), rest, otherwise)
        }
        RmwOp::FMax => call(b, "llvm.maxnum", old, value),
        RmwOp::FMin => call(b, "llvm.minnum", old, value),
        RmwOp::FMaximum => call(b, "llvm.maximum", old, value),
        RmwOp::FMinimum => call(b, "llvm.minimum", old, value),
        RmwOp::FMaximumNum => call(b, "llvm.maximumnum", old, value),
        RmwOp::FMinimumNum => call(b, "llvm.minimumnum", old, value),
    }
}

fn uniform(cx: &mut Context<'_, '_>, ty: TypeId, number: i64) -> ConstId {
    let lane = cx.module.types.scalar(ty);
    let number = cx.int(lane, number);
    if lane == ty { number } else { cx.module.constants.splat(ty, number) }
}

fn call(b: &mut Builder<'_, '_, '_>, name: &str, left: Value, right: Value) -> Value {
    let (ty, offset) = (b.type_of(left), b.inst().offset);
    let signature = b.cx.signature(ty, &[ty, ty]);
    let types = &b.cx.module.types;
    let symbol = Intrinsic::find(name.as_bytes())
        .and_then(|intrinsic| intrinsic.symbol(types, types.signature(signature)?));
    let callee = b.cx.function(symbol.unwrap_or_else(|| name.into()), signature, offset);
    let callee = Value::Const(b.cx.address(callee));
    b.call(plain_call(signature), &[callee, left, right])
}
