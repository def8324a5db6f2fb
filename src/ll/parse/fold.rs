//! The constant expressions that LLVM's reader simplifies.
//!
//! Operand types are not checked yet, so only what is plainly well-formed is folded.

use num_bigint::BigInt;

use crate::ir::{ConstExpr, ConstId, ConstKind, Constants, Op, Type, TypeId, Types};
use crate::vocabulary::{BinaryOp, CastOp};

/// The simpler constant that `expression`, of type `ty`, equals.
pub fn fold(
    types: &Types<'_>,
    constants: &mut Constants<'_>,
    ty: TypeId,
    expression: &ConstExpr,
) -> Option<ConstId> {
    let mut folder = Folder { types, constants };
    match (expression.op, &*expression.operands) {
        (Op::Cast(op), &[value]) => folder.cast(op, value, ty),
        (Op::Binary(op), &[left, right]) => folder.binary(op, left, right),
        (Op::Gep { .. }, &[base, ref indices @ ..]) if expression.in_range.is_none() => {
            folder.gep(base, indices, ty)
        }
        (Op::ExtractElement, &[vector, index]) => folder.element(vector, index),
        _ => None,
    }
}

struct Folder<'f, 't, 'c> {
    types: &'f Types<'t>,
    constants: &'f mut Constants<'c>,
}

impl Folder<'_, '_, '_> {
    /// The bits of an integer or floating-point constant.
    fn bits(&self, constant: ConstId) -> Option<BigInt> {
        match &self.constants[constant].kind {
            ConstKind::Int(bits) => Some((*bits).into()),
            ConstKind::WideInt(bits) => Some((**bits).clone().into()),
            ConstKind::Float([low, high]) => Some((BigInt::from(*high) << 64) + low),
            _ => None,
        }
    }

    /// The width of a number, or of a fixed vector of numbers.
    fn width(&self, ty: TypeId) -> Option<u64> {
        match self.types[ty] {
            Type::Int(bits) => Some(bits.into()),
            Type::Float(kind) => Some(kind.bits().into()),
            Type::Vector { len, scalable: false, element } => {
                Some(self.width(element)? * u64::from(len))
            }
            _ => None,
        }
    }

    fn is_valid_cast(&self, op: CastOp, from: TypeId, to: TypeId) -> bool {
        if op == CastOp::BitCast {
            return self.width(from).is_some() && self.width(from) == self.width(to);
        }
        let shape = |ty| match self.types[ty] {
            Type::Vector { len, scalable, .. } => Some((len, scalable)),
            _ => None,
        };
        let scalars = [from, to].map(|ty| &self.types[self.types.scalar(ty)]);
        shape(from) == shape(to)
            && match (op, scalars) {
                (CastOp::Trunc, [Type::Int(from), Type::Int(to)]) => from > to,
                (CastOp::AddrSpaceCast, [Type::Ptr(from), Type::Ptr(to)]) => from != to,
                (CastOp::PtrToInt, [Type::Ptr(_), Type::Int(_)])
                | (CastOp::IntToPtr, [Type::Int(_), Type::Ptr(_)]) => true,
                _ => false,
            }
    }

    fn cast(&mut self, op: CastOp, value: ConstId, to: TypeId) -> Option<ConstId> {
        let constant = &self.constants[value];
        let is_pointer = matches!(self.types[self.types.scalar(to)], Type::Ptr(_));
        if op == CastOp::BitCast && constant.ty == to && (is_pointer || self.width(to).is_some()) {
            return Some(value);
        }
        if !self.is_valid_cast(op, constant.ty, to) {
            return None;
        }
        match (&constant.kind, op, &self.types[to]) {
            (ConstKind::Poison, ..) => Some(self.constants.intern(to, ConstKind::Poison)),
            (ConstKind::Undef, ..) => Some(self.constants.intern(to, ConstKind::Undef)),
            (_, CastOp::AddrSpaceCast, _) => None,
            _ if constant.is_zero() => Some(self.constants.zero(self.types, to)),
            (_, CastOp::Trunc | CastOp::BitCast, Type::Int(_)) => {
                let bits = self.bits(value)?;
                Some(self.constants.big_int(self.types, to, &bits))
            }
            (_, CastOp::BitCast, Type::Float(_)) => {
                let bits = u128::try_from(self.bits(value)?).ok()?;
                Some(
                    self.constants.intern(to, ConstKind::Float([bits as u64, (bits >> 64) as u64])),
                )
            }
            _ => None,
        }
    }

    fn binary(&mut self, op: BinaryOp, left: ConstId, right: ConstId) -> Option<ConstId> {
        let ty = self.constants[left].ty;
        let is_kept = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor);
        let is_integer = self.types.int_bits(self.types.scalar(ty)).is_some();
        if !is_kept || !is_integer || self.constants[right].ty != ty {
            return None;
        }
        let has = |kind| [left, right].into_iter().find(|&id| self.constants[id].kind == kind);
        if self.constants[right].is_zero() {
            return Some(left);
        } else if self.constants[left].is_zero() && op != BinaryOp::Sub {
            return Some(right);
        } else if let Some(poison) = has(ConstKind::Poison) {
            return Some(poison);
        } else if let Some(undef) = has(ConstKind::Undef) {
            let cancels = op == BinaryOp::Xor && left == right;
            return Some(if cancels { self.constants.zero(self.types, ty) } else { undef });
        }
        let (left, right) = (self.bits(left)?, self.bits(right)?);
        let value = match op {
            BinaryOp::Add => left + right,
            BinaryOp::Sub => left - right,
            _ => left ^ right,
        };
        Some(self.constants.big_int(self.types, ty, &value))
    }

    fn gep(&mut self, base: ConstId, indices: &[ConstId], ty: TypeId) -> Option<ConstId> {
        let stays = |&index: &ConstId| {
            let index = &self.constants[index];
            self.types.int_bits(self.types.scalar(index.ty)).is_some()
                && (index.is_zero() || matches!(index.kind, ConstKind::Undef | ConstKind::Poison))
        };
        match self.constants[base].kind {
            ConstKind::Poison => Some(self.constants.intern(ty, ConstKind::Poison)),
            ConstKind::Undef => Some(self.constants.intern(ty, ConstKind::Undef)),
            _ if !indices.iter().all(stays) => None,
            _ if self.constants[base].ty == ty => Some(base),
            _ => Some(self.constants.splat(ty, base)),
        }
    }

    fn element(&mut self, vector: ConstId, index: ConstId) -> Option<ConstId> {
        let (vector, index) = (&self.constants[vector], self.constants[index].as_int()?);
        let Type::Vector { len, scalable: false, element } = self.types[vector.ty] else {
            return None;
        };
        match &vector.kind {
            _ if index >= len.into() => Some(self.constants.intern(element, ConstKind::Poison)),
            ConstKind::Zero => Some(self.constants.zero(self.types, element)),
            ConstKind::Splat(only) => Some(*only),
            ConstKind::Aggregate(elements) => elements.get(index as usize).copied(),
            _ => None,
        }
    }
}
