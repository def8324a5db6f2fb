//! The numbers of operators, predicates and flags, which instructions and constants share.

use super::fault::{Result, decode, fail};
use crate::ir::{Align, Op};
use crate::vocabulary::{
    BinaryOp, CastOp, FAST_MATH, FlagList, Flags, FloatPredicate, GEP_FLAGS, ICMP_FLAGS,
    IntPredicate, Ordering, RmwOp,
};

#[inline]
pub fn flags(meanings: FlagList, mut bits: u64) -> Result<Flags> {
    let mut found = Flags::empty();
    while bits != 0 {
        found |= decode(meanings, bits.trailing_zeros().into(), "flag of an operation")?;
        bits &= bits - 1;
    }
    Ok(found)
}

#[inline]
pub fn gep_flags(bits: u64) -> Result<Flags> {
    let found = flags(GEP_FLAGS, bits)?;
    Ok(if found.contains(Flags::INBOUNDS) { found - Flags::NUSW } else { found })
}

#[inline]
pub fn binary(code: u64, is_float: bool, bits: u64) -> Result<(Op, Flags)> {
    use BinaryOp::*;
    const ALL: [BinaryOp; 13] =
        [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    let op = match (decode(&ALL, code, "binary operator")?, is_float) {
        (Add, true) => FAdd,
        (Sub, true) => FSub,
        (Mul, true) => FMul,
        (SDiv, true) => FDiv,
        (SRem, true) => FRem,
        (op, _) => op,
    };
    Ok((Op::Binary(op), flags(op.flags(), bits)?))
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
    Ok((Op::Cast(op), flags(op.flags(), bits)?))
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
        Some(code) => (Op::ICmp(decode(&INTEGERS, code, "predicate")?), flags(ICMP_FLAGS, bits)?),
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
