//! Arithmetic on single numbers.

use std::cmp::Ordering;

use num_bigint::BigInt;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Status};
use smallvec::SmallVec;

use super::Folder;
use crate::ir::{ConstId, ConstKind, Op, Type, TypeId};
use crate::vocabulary::{BinaryOp, CastOp, FloatKind, FloatPredicate, IntPredicate};

/// Wider integers are not computed with, since division is quadratic.
const MAX_BITS: u32 = 4096;

/// Whether a finite number of a wide kind would change on its way through a `double`.
pub fn is_finer_than_double(kind: FloatKind, bits: u128) -> bool {
    fn changes<F: Float + FloatConvert<Double>>(bits: u128) -> bool {
        let (value, mut loses_info) = (F::from_bits(bits), false);
        let _ = value.convert(&mut loses_info);
        value.is_finite() && loses_info
    }
    match kind {
        FloatKind::X86Fp80 => changes::<X87DoubleExtended>(bits),
        FloatKind::Fp128 => changes::<Quad>(bits),
        _ => false,
    }
}

/// Evaluates `$body` with `$F` as the soft float of a kind; `ppc_fp128` gives `None`.
macro_rules! with_float {
    ($kind:expr, $F:ident => $body:expr) => {
        with_float!($kind, $F => $body; Half Half, BFloat BFloat, Float Single, Double Double,
            X86Fp80 X87DoubleExtended, Fp128 Quad)
    };
    ($kind:expr, $F:ident => $body:expr; $($case:ident $soft:ty),*) => {
        match $kind {
            $(FloatKind::$case => { type $F = $soft; Some($body) })*
            FloatKind::PpcFp128 => None,
        }
    };
}

impl Folder<'_, '_> {
    /// A `bitcast`, which reads the bits as they would lie in memory.
    pub(super) fn reinterpret(&mut self, value: ConstId, ty: TypeId) -> Option<ConstId> {
        match self.constants[value].kind {
            _ if self.constants[value].ty == ty => return Some(value),
            _ if self.constants[value].is_zero() => {
                return Some(self.constants.zero(self.types, ty));
            }
            ConstKind::Undef => return Some(self.constants.intern(ty, ConstKind::Undef)),
            ConstKind::Poison => return Some(self.constants.intern(ty, ConstKind::Poison)),
            _ => {}
        }
        let lane = self.types.scalar(ty);
        let (width, count) =
            (self.width(lane)?, if lane == ty { 1 } else { self.types.member_count(ty)? });
        if u64::from(width) * count > MAX_BITS.into() {
            return None;
        }
        let mut parts = self.elements(value).unwrap_or(vec![value]);
        if !self.big_endian {
            parts.reverse();
        }
        let mut all = BigInt::ZERO;
        for part in parts {
            let part = self.in_memory_order(part);
            all = all << self.width(self.constants[part].ty)? | self.constants[part].bits()?;
        }
        let lanes = (0..count as u32).map(|index| {
            let place = if self.big_endian { count as u32 - 1 - index } else { index };
            let number = self.with_bits(lane, &(&all >> (place * width)));
            self.in_memory_order(number)
        });
        let lanes: Vec<_> = lanes.collect();
        Some(if lane == ty { lanes[0] } else { self.constants.aggregate(self.types, ty, &lanes) })
    }

    /// On a big-endian target, the first double of a `ppc_fp128` is its high half.
    fn in_memory_order(&mut self, number: ConstId) -> ConstId {
        let ty = self.constants[number].ty;
        match (&self.types[ty], &self.constants[number].kind) {
            (Type::Float(FloatKind::PpcFp128), &ConstKind::Float([low, high]))
                if self.big_endian =>
            {
                self.constants.intern(ty, ConstKind::Float([high, low]))
            }
            _ => number,
        }
    }

    pub(super) fn width(&self, ty: TypeId) -> Option<u32> {
        match self.types[ty] {
            Type::Int(bits @ ..=MAX_BITS) | Type::Byte(bits @ ..=MAX_BITS) => Some(bits),
            Type::Float(kind) => Some(kind.bits()),
            _ => None,
        }
    }

    pub fn signed(&self, id: ConstId) -> Option<BigInt> {
        Some(signed(&self.constants[id].bits()?, self.width(self.constants[id].ty)?))
    }

    fn with_bits(&mut self, ty: TypeId, bits: &BigInt) -> ConstId {
        let Type::Float(kind) = self.types[ty] else {
            return self.constants.big_int(self.types, ty, bits);
        };
        let mask = BigInt::from(u128::MAX >> (128 - kind.bits()));
        let bits = u128::try_from(bits & mask).unwrap_or(0);
        self.constants.intern(ty, ConstKind::Float([bits as u64, (bits >> 64) as u64]))
    }

    fn float(&self, id: ConstId) -> Option<(FloatKind, u128)> {
        let Type::Float(kind) = self.types[self.constants[id].ty] else { return None };
        Some((kind, self.constants[id].bits()?.try_into().ok()?))
    }

    pub(super) fn scalar(&mut self, op: Op, ty: TypeId, operands: &[ConstId]) -> Option<ConstId> {
        let is_poison = |&id: &ConstId| self.constants[id].kind == ConstKind::Poison;
        let spreads_poison = !matches!(op, Op::Select | Op::Freeze | Op::Gep { .. });
        let bits = match (op, operands) {
            _ if spreads_poison && operands.iter().any(is_poison) => None,
            _ if operands.iter().any(|&id| self.is_undef(id)) => {
                return self.with_undef(op, ty, operands);
            }
            (Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr), &[value]) => {
                let is_zero = self.constants[value].is_zero();
                return is_zero.then(|| self.constants.zero(self.types, ty));
            }
            (Op::Cast(CastOp::Trunc | CastOp::ZExt), &[value]) => {
                Some(self.constants[value].bits()?)
            }
            (Op::Cast(cast), &[value]) => self.cast(cast, value, ty)?,
            (Op::Binary(op), &[left, right]) if op.is_float() => {
                let ((kind, left), (_, right)) = (self.float(left)?, self.float(right)?);
                Some(with_float!(kind, F => float_binary::<F>(op, left, right))?.into())
            }
            (Op::Binary(_) | Op::ICmp(_), &[left, right]) => {
                let [left, right] = [left, right].map(|id| &self.constants[id]);
                on_integers(op, self.width(left.ty)?, &[left.bits()?, right.bits()?])?
            }
            (Op::FNeg, &[value]) => {
                let (kind, bits) = self.float(value)?;
                Some(with_float!(kind, F => (-F::from_bits(bits)).to_bits())?.into())
            }
            (Op::FCmp(predicate), &[left, right]) => {
                let ((kind, left), (_, right)) = (self.float(left)?, self.float(right)?);
                let order =
                    with_float!(kind, F => F::from_bits(left).partial_cmp(&F::from_bits(right)));
                Some(float_holds(predicate, order?).into())
            }
            _ => return None,
        };
        Some(match bits {
            Some(bits) => self.with_bits(ty, &bits),
            None => self.constants.intern(ty, ConstKind::Poison),
        })
    }

    fn is_undef(&self, id: ConstId) -> bool {
        self.constants[id].kind == ConstKind::Undef
    }

    /// The value that LLVM chooses where an operand is `undef`.
    fn with_undef(&mut self, op: Op, ty: TypeId, operands: &[ConstId]) -> Option<ConstId> {
        use {BinaryOp::*, CastOp::*};
        let (&first, &last) = operands.first().zip(operands.last())?;
        let both = self.is_undef(first) && self.is_undef(last);
        let is_odd = |id| self.index(id).is_some_and(|bits| bits & 1 == 1);
        let number = match op {
            Op::Select if !self.is_undef(first) => return None,
            Op::Select => return Some(if self.is_undef(operands[1]) { operands[1] } else { last }),
            Op::Binary(UDiv | SDiv | URem | SRem | Shl | LShr | AShr) if self.is_undef(last) => {
                return Some(self.constants.intern(ty, ConstKind::Poison));
            }
            Op::Cast(ZExt | SExt | UiToFp | SiToFp) => Some(0),
            Op::Binary(Xor) if both => Some(0),
            Op::Binary(Mul) if is_odd(first) || is_odd(last) => None,
            Op::Binary(Add | Sub | Xor) | Op::Cast(_) | Op::FNeg => None,
            Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) => None,
            Op::Binary(_) | Op::ICmp(_) if both => None,
            Op::Binary(Or) => Some(-1),
            Op::Binary(op) if !op.is_float() => Some(0),
            Op::ICmp(predicate) => Some(predicate.holds(Ordering::Equal, Ordering::Equal).into()),
            _ => return None,
        };
        Some(match number {
            Some(number) => self.with_bits(ty, &number.into()),
            None => self.constants.intern(ty, ConstKind::Undef),
        })
    }

    /// `Some(None)` is poison.
    fn cast(&self, cast: CastOp, value: ConstId, ty: TypeId) -> Option<Option<BigInt>> {
        let exact = |status: Status| !status.contains(Status::INVALID_OP);
        Some(match (cast, &self.types[ty]) {
            (CastOp::SExt, _) => Some(self.signed(value)?),
            (CastOp::FpTrunc | CastOp::FpExt, &Type::Float(to)) => {
                let (from, bits) = self.float(value)?;
                // `fp128` holds every other format exactly, which spares a conversion for each pair.
                let wide: Quad =
                    with_float!(from, F => F::from_bits(bits).convert(&mut false).value)?;
                Some(with_float!(to, T => FloatConvert::<T>::convert(wide, &mut false).value.to_bits())?.into())
            }
            (CastOp::UiToFp, &Type::Float(to)) => {
                let number = self.constants[value].bits()?.try_into().ok()?;
                Some(with_float!(to, T => T::from_u128(number).value.to_bits())?.into())
            }
            (CastOp::SiToFp, &Type::Float(to)) => {
                let number = self.signed(value)?.try_into().ok()?;
                Some(with_float!(to, T => T::from_i128(number).value.to_bits())?.into())
            }
            (CastOp::FpToUi, &Type::Int(width @ ..=128)) => {
                let (from, bits) = self.float(value)?;
                let number = with_float!(from, F => F::from_bits(bits).to_u128(width as usize))?;
                exact(number.status).then(|| number.value.into())
            }
            (CastOp::FpToSi, &Type::Int(width @ ..=128)) => {
                let (from, bits) = self.float(value)?;
                let number = with_float!(from, F => F::from_bits(bits).to_i128(width as usize))?;
                exact(number.status).then(|| number.value.into())
            }
            _ => return None,
        })
    }
}

/// The low 64 bits of what `op` gives for integers of `width` bits. `None` for poison too.
pub fn fold_integers(op: Op, width: u32, operands: &[u64]) -> Option<u64> {
    let operands: SmallVec<[BigInt; 2]> = operands.iter().map(|&bits| bits.into()).collect();
    (on_integers(op, width, &operands)?? & BigInt::from(u64::MAX)).try_into().ok()
}

fn signed(bits: &BigInt, width: u32) -> BigInt {
    if bits.bits() == u64::from(width) { bits - (BigInt::from(1) << width) } else { bits.clone() }
}

/// The result is yet to be cut to its width. `Some(None)` is poison.
fn on_integers(op: Op, width: u32, operands: &[BigInt]) -> Option<Option<BigInt>> {
    use BinaryOp::*;
    let signed = |bits| signed(bits, width);
    let (op, a, b) = match (op, operands) {
        (Op::Cast(CastOp::Trunc | CastOp::ZExt), [value]) => return Some(Some(value.clone())),
        (Op::Cast(CastOp::SExt), [value]) => return Some(Some(signed(value))),
        (Op::ICmp(predicate), [a, b]) => {
            return Some(Some(predicate.holds(signed(a).cmp(&signed(b)), a.cmp(b)).into()));
        }
        (Op::Binary(op @ (SDiv | SRem)), [a, b]) => (op, &signed(a), &signed(b)),
        (Op::Binary(AShr), [a, b]) => (AShr, &signed(a), b),
        (Op::Binary(op), [a, b]) => (op, a, b),
        _ => return None,
    };
    let shift = u32::try_from(b).ok().filter(|&shift| shift < width);
    let overflows = || *b == BigInt::from(-1) && *a == BigInt::from(-1) << (width - 1);
    Some(match op {
        Add => Some(a + b),
        Sub => Some(a - b),
        Mul => Some(a * b),
        UDiv | SDiv | URem | SRem if *b == BigInt::ZERO || overflows() => None,
        UDiv | SDiv => Some(a / b),
        URem | SRem => Some(a % b),
        Shl => shift.map(|shift| a << shift),
        LShr | AShr => shift.map(|shift| a >> shift),
        And => Some(a & b),
        Or => Some(a | b),
        Xor => Some(a ^ b),
        FAdd | FSub | FMul | FDiv | FRem => return None,
    })
}

fn float_binary<F: Float>(op: BinaryOp, left: u128, right: u128) -> u128 {
    let (left, right) = (F::from_bits(left), F::from_bits(right));
    let result = match op {
        BinaryOp::FAdd => left + right,
        BinaryOp::FSub => left - right,
        BinaryOp::FMul => left * right,
        BinaryOp::FDiv => left / right,
        _ => left.c_fmod(right),
    };
    result.value.to_bits()
}

fn float_holds(predicate: FloatPredicate, order: Option<Ordering>) -> bool {
    use FloatPredicate::*;
    match order {
        Some(Ordering::Less) => matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True),
        Some(Ordering::Equal) => {
            matches!(predicate, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True)
        }
        Some(Ordering::Greater) => {
            matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True)
        }
        None => predicate >= Ueq,
    }
}
