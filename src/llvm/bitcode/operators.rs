//! The numbers of operators, predicates and flags, which instructions and constants share.

use super::fault::{Result, decode, fail};
use crate::ir::{Align, Op};
use crate::vocabulary::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Ordering, RmwOp};

/// The flag for each bit, lowest first. The first stood for all of them before LLVM 6.
pub const FAST_MATH: &[Flags] = &[
    Flags::FAST,
    Flags::NNAN,
    Flags::NINF,
    Flags::NSZ,
    Flags::ARCP,
    Flags::CONTRACT,
    Flags::AFN,
    Flags::REASSOC,
];

const WRAP: &[Flags] = &[Flags::NUW, Flags::NSW];

#[inline]
pub fn flags(meanings: &[Flags], mut bits: u64) -> Result<Flags> {
    let mut found = Flags::empty();
    while bits != 0 {
        found |= decode(meanings, bits.trailing_zeros().into(), "flag of an operation")?;
        bits &= bits - 1;
    }
    Ok(found)
}

#[inline]
pub fn gep_flags(bits: u64) -> Result<Flags> {
    let found = flags(&[Flags::INBOUNDS, Flags::NUSW, Flags::NUW], bits)?;
    Ok(if found.contains(Flags::INBOUNDS) { found - Flags::NUSW } else { found })
}

#[inline]
pub fn binary(code: u64, is_float: bool, bits: u64) -> Result<(Op, Flags)> {
    use BinaryOp::*;
    const ALL: [BinaryOp; 13] =
        [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    let (op, meanings) = match (decode(&ALL, code, "binary operator")?, is_float) {
        (Add, true) => (FAdd, FAST_MATH),
        (Sub, true) => (FSub, FAST_MATH),
        (Mul, true) => (FMul, FAST_MATH),
        (SDiv, true) => (FDiv, FAST_MATH),
        (SRem, true) => (FRem, FAST_MATH),
        (op @ (Add | Sub | Mul | Shl), _) => (op, WRAP),
        (op @ (UDiv | SDiv | LShr | AShr), _) => (op, &[Flags::EXACT][..]),
        (Or, _) => (Or, &[Flags::DISJOINT][..]),
        (op, _) => (op, &[][..]),
    };
    Ok((Op::Binary(op), flags(meanings, bits)?))
}

pub fn unary(code: u64) -> Result<Op> {
    decode(&[Op::FNeg], code, "unary operator")
}

#[inline]
pub fn cast(code: u64, bits: u64) -> Result<(Op, Flags)> {
    use CastOp::*;
    #[rustfmt::skip]
    const ALL: [CastOp; 14] = [
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr,
        BitCast, AddrSpaceCast, PtrToAddr,
    ];
    let op = decode(&ALL, code, "cast")?;
    let found = match op {
        Trunc => flags(WRAP, bits)?,
        ZExt => flags(&[Flags::NNEG], bits)?,
        UiToFp => flags(&[Flags::NNEG], bits & 1)? | flags(FAST_MATH, bits >> 1)?,
        SiToFp | FpTrunc | FpExt => flags(FAST_MATH, bits)?,
        _ => flags(&[], bits)?,
    };
    Ok((Op::Cast(op), found))
}

#[inline]
pub fn comparison(code: u64, bits: u64) -> Result<(Op, Flags)> {
    const FLOATS: [FloatPredicate; 16] = {
        use FloatPredicate::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
    };
    const INTEGERS: [IntPredicate; 10] = {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
    };
    Ok(match code.checked_sub(32) {
        Some(code) => {
            (Op::ICmp(decode(&INTEGERS, code, "predicate")?), flags(&[Flags::SAMESIGN], bits)?)
        }
        None => (Op::FCmp(decode(&FLOATS, code, "predicate")?), flags(FAST_MATH, bits)?),
    })
}

pub fn read_modify_write(code: u64) -> Result<(RmwOp, Flags)> {
    use RmwOp::*;
    #[rustfmt::skip]
    const ALL: [RmwOp; 23] = [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap,
        UDecWrap, USubCond, USubSat, FMaximum, FMinimum, FMaximumNum, FMinimumNum,
    ];
    Ok((decode(&ALL, code & 31, "atomic operation")?, flags(&[Flags::ELEMENTWISE], code >> 5)?))
}

pub fn ordering(code: u64) -> Result<Ordering> {
    use Ordering::*;
    let all = [Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst];
    decode(&all, code.wrapping_sub(1), "atomic ordering")
}

/// Zero stands for none.
#[inline]
pub fn alignment(code: u64) -> Result<Option<Align>> {
    match code {
        0 => Ok(None),
        1..=33 => Ok(Some(Align(code as u8 - 1))),
        _ => fail!("an alignment is more than 2^32"),
    }
}
