//! Evaluates operations on plain numbers, and on vectors and aggregates of them, as LLVM does.

use std::cmp::Ordering;

use num_bigint::BigInt;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Status};

use crate::ir::{ConstId, ConstKind, Constants, MAX_NESTING, Op, Type, TypeId, Types};
use crate::vocabulary::{BinaryOp, CastOp, FloatKind, FloatPredicate, IntPredicate};

/// Longer vectors and aggregates are not taken apart.
const MAX_ELEMENTS: u64 = 1 << 16;

/// Wider integers are not computed with, since division is quadratic.
const MAX_BITS: u32 = 4096;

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

/// An aggregate that insertions change in place, so that a chain of them takes linear time.
pub enum Open {
    Whole(ConstId),
    Members(TypeId, Vec<Open>),
}

pub struct Folder<'f, 'a> {
    pub types: &'f Types<'a>,
    pub constants: &'f mut Constants<'a>,
    pub big_endian: bool,
}

impl Folder<'_, '_> {
    /// The value of the instruction `op`, of type `ty`, if it does not depend on an address.
    pub fn fold(&mut self, op: Op, ty: TypeId, operands: &[ConstId]) -> Option<ConstId> {
        match (op, operands) {
            (Op::Select, &[condition, yes, no]) if self.index(condition).is_some() => {
                Some(if self.constants[condition].is_zero() { no } else { yes })
            }
            (Op::ExtractValue | Op::ExtractElement, &[whole, ref path @ ..]) => {
                path.iter().try_fold(whole, |whole, &index| self.element(whole, self.index(index)?))
            }
            (Op::InsertValue | Op::InsertElement, &[whole, value, ref path @ ..]) => {
                let mut whole = Open::Whole(whole);
                self.insert(&mut whole, value, path)?;
                Some(self.close(whole))
            }
            (Op::ShuffleVector, &[left, right, mask]) => self.shuffle(ty, [left, right], mask),
            (Op::Cast(CastOp::BitCast), &[value]) => self.reinterpret(value, ty),
            _ => match self.types[ty] {
                Type::Vector { element, .. } => self.lanewise(op, ty, element, operands),
                _ => self.scalar(op, ty, operands),
            },
        }
    }

    fn index(&self, id: ConstId) -> Option<u64> {
        self.constants[id].as_int()
    }

    fn element(&mut self, whole: ConstId, index: u64) -> Option<ConstId> {
        self.constants.member(self.types, whole, index)
    }

    fn elements(&mut self, whole: ConstId) -> Option<Vec<ConstId>> {
        let len =
            self.types.member_count(self.constants[whole].ty).filter(|&len| len <= MAX_ELEMENTS)?;
        (0..len).map(|index| self.element(whole, index)).collect()
    }

    /// On `None`, `whole` still has the value that it had.
    pub fn insert(&mut self, mut whole: &mut Open, value: ConstId, path: &[ConstId]) -> Option<()> {
        if path.len() > MAX_NESTING {
            return None;
        }
        for &index in path {
            if let Open::Whole(id) = *whole {
                let members = self.elements(id)?.into_iter().map(Open::Whole).collect();
                *whole = Open::Members(self.constants[id].ty, members);
            }
            let Open::Members(_, members) = whole else { return None };
            whole = members.get_mut(usize::try_from(self.index(index)?).ok()?)?;
        }
        *whole = Open::Whole(value);
        Some(())
    }

    pub fn close(&mut self, open: Open) -> ConstId {
        match open {
            Open::Whole(id) => id,
            Open::Members(ty, members) => {
                let members: Vec<_> = members.into_iter().map(|it| self.close(it)).collect();
                self.constants.aggregate(self.types, ty, &members)
            }
        }
    }

    fn shuffle(
        &mut self,
        ty: TypeId,
        [left, right]: [ConstId; 2],
        mask: ConstId,
    ) -> Option<ConstId> {
        if self.constants[mask].is_zero() {
            // This is how a scalable vector is filled, and then `left` has no other form.
            let first = match &self.constants[left].kind {
                ConstKind::Expr(expr) if expr.op == Op::InsertElement => {
                    self.constants[expr.operands[2]].is_zero().then_some(expr.operands[1])?
                }
                _ => self.element(left, 0)?,
            };
            return Some(self.constants.splat(ty, first));
        }
        let lanes = [self.elements(left)?, self.elements(right)?].concat();
        let poison = self.constants.intern(self.types.scalar(ty), ConstKind::Poison);
        let mask = self.elements(mask)?;
        let pick = |&index| self.index(index).and_then(|at| lanes.get(at as usize).copied());
        let picked: Vec<_> = mask.iter().map(|index| pick(index).unwrap_or(poison)).collect();
        Some(self.constants.aggregate(self.types, ty, &picked))
    }

    fn lanewise(
        &mut self,
        op: Op,
        ty: TypeId,
        lane: TypeId,
        operands: &[ConstId],
    ) -> Option<ConstId> {
        let len = self.types.member_count(ty).filter(|&len| len <= MAX_ELEMENTS);
        let uniform = |&id: &ConstId| !matches!(self.constants[id].kind, ConstKind::Aggregate(_));
        let count = len.or(operands.iter().all(uniform).then_some(1))?;
        let mut lanes = Vec::new();
        for index in 0..count {
            let inputs: Option<Vec<_>> =
                operands.iter().map(|&id| self.element(id, index)).collect();
            lanes.push(self.fold(op, lane, &inputs?)?);
        }
        Some(self.constants.aggregate(self.types, ty, &lanes))
    }

    /// A `bitcast`, which reads the bits as they would lie in memory.
    fn reinterpret(&mut self, value: ConstId, ty: TypeId) -> Option<ConstId> {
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

    fn width(&self, ty: TypeId) -> Option<u32> {
        match self.types[ty] {
            Type::Int(bits @ ..=MAX_BITS) => Some(bits),
            Type::Float(kind) => Some(kind.bits()),
            _ => None,
        }
    }

    pub fn signed(&self, id: ConstId) -> Option<BigInt> {
        let (bits, width) = (self.constants[id].bits()?, self.width(self.constants[id].ty)?);
        Some(if bits.bits() == u64::from(width) { bits - (BigInt::from(1) << width) } else { bits })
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

    fn scalar(&mut self, op: Op, ty: TypeId, operands: &[ConstId]) -> Option<ConstId> {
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
            (Op::Cast(cast), &[value]) => self.cast(cast, value, ty)?,
            (Op::Binary(op), &[left, right]) if op.is_float() => {
                let ((kind, left), (_, right)) = (self.float(left)?, self.float(right)?);
                Some(with_float!(kind, F => float_binary::<F>(op, left, right))?.into())
            }
            (Op::Binary(op), &[left, right]) => self.int_binary(op, left, right)?,
            (Op::FNeg, &[value]) => {
                let (kind, bits) = self.float(value)?;
                Some(with_float!(kind, F => (-F::from_bits(bits)).to_bits())?.into())
            }
            (Op::ICmp(predicate), &[left, right]) => {
                let signed = self.signed(left)?.cmp(&self.signed(right)?);
                Some(
                    predicate
                        .holds(
                            signed,
                            self.constants[left].bits().cmp(&self.constants[right].bits()),
                        )
                        .into(),
                )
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
    fn int_binary(&self, op: BinaryOp, left: ConstId, right: ConstId) -> Option<Option<BigInt>> {
        use BinaryOp::*;
        let width = self.width(self.constants[left].ty)?;
        let (a, b) = match op {
            SDiv | SRem => (self.signed(left)?, self.signed(right)?),
            AShr => (self.signed(left)?, self.constants[right].bits()?),
            _ => (self.constants[left].bits()?, self.constants[right].bits()?),
        };
        let shift = u32::try_from(&b).ok().filter(|&shift| shift < width);
        let overflows = || b == BigInt::from(-1) && a == BigInt::from(-1) << (width - 1);
        Some(match op {
            Add => Some(a + b),
            Sub => Some(a - b),
            Mul => Some(a * b),
            UDiv | SDiv | URem | SRem if b == BigInt::ZERO || overflows() => None,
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

    /// `Some(None)` is poison.
    fn cast(&self, cast: CastOp, value: ConstId, ty: TypeId) -> Option<Option<BigInt>> {
        let exact = |status: Status| !status.contains(Status::INVALID_OP);
        Some(match (cast, &self.types[ty]) {
            (CastOp::Trunc | CastOp::ZExt, _) => Some(self.constants[value].bits()?),
            (CastOp::SExt, _) => Some(self.signed(value)?),
            (CastOp::FpTrunc | CastOp::FpExt, &Type::Float(to)) => {
                let (from, bits) = self.float(value)?;
                let converted = with_float!(from, F => with_float!(to, T => {
                    FloatConvert::<T>::convert(F::from_bits(bits), &mut false).value.to_bits()
                }));
                Some(converted??.into())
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
