//! The constant expressions that LLVM's reader simplifies.
//!
//! Operand types are not checked yet, so only what is plainly well-formed is folded.

use crate::ir::{ConstExpr, ConstId, ConstKind, Constants, Op, Type, TypeId, Types};
use crate::vocabulary::{BinaryOp, CastOp, Flags, FloatKind};

/// Longer vectors are not spelled out just to fold them.
const MAX_LANES: u32 = 1024;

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
        (Op::Binary(op), &[left, right]) => folder.binary(op, expression.flags, left, right),
        (Op::Gep { .. }, &[base, ref indices @ ..]) if expression.in_range.is_none() => {
            folder.gep(base, indices, ty)
        }
        (Op::ExtractElement, &[vector, index]) => folder.element(vector, index),
        (Op::InsertElement, &[vector, element, index]) => folder.insert(vector, element, index),
        (Op::ShuffleVector, &[first, second, mask]) => folder.shuffle(first, second, mask, ty),
        _ => None,
    }
}

struct Folder<'f, 't, 'c> {
    types: &'f Types<'t>,
    constants: &'f mut Constants<'c>,
}

impl Folder<'_, '_, '_> {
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
        let scalars = [from, to].map(|ty| &self.types[self.types.scalar(ty)]);
        self.types.vector_shape(from) == self.types.vector_shape(to)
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
            _ if constant.is_zero() && op != CastOp::AddrSpaceCast => {
                Some(self.constants.zero(self.types, to))
            }
            (ConstKind::Expr(inner), ..) => {
                let (Op::Cast(first), &[value]) = (inner.op, &*inner.operands) else { return None };
                let (from, middle) = (self.constants[value].ty, constant.ty);
                let joined = match (first, op) {
                    _ if !self.is_valid_cast(first, from, middle) => return None,
                    (CastOp::PtrToInt, CastOp::Trunc) => first,
                    _ if first == op && from == to => return Some(value),
                    _ if first == op => first,
                    _ => return None,
                };
                Some(self.expression(Op::Cast(joined), Flags::empty(), &[value], to))
            }
            (_, _, &Type::Vector { element, .. }) => {
                self.lanewise(to, [value], |folder, [lane]| {
                    folder.expression(Op::Cast(op), Flags::empty(), &[lane], element)
                })
            }
            // Which half of a `ppc_fp128` comes first depends on the target's byte order.
            _ if [constant.ty, to]
                .iter()
                .any(|&ty| self.types[ty] == Type::Float(FloatKind::PpcFp128)) =>
            {
                None
            }
            (_, CastOp::Trunc | CastOp::BitCast, Type::Int(_)) => {
                let bits = self.constants[value].bits()?;
                Some(self.constants.big_int(self.types, to, &bits))
            }
            (_, CastOp::BitCast, Type::Float(_)) => {
                let bits = u128::try_from(self.constants[value].bits()?).ok()?;
                Some(
                    self.constants.intern(to, ConstKind::Float([bits as u64, (bits >> 64) as u64])),
                )
            }
            _ => None,
        }
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        flags: Flags,
        left: ConstId,
        right: ConstId,
    ) -> Option<ConstId> {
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
        if let Type::Vector { element, .. } = self.types[ty] {
            return self.lanewise(ty, [left, right], |folder, lanes| {
                folder.expression(Op::Binary(op), Flags::empty(), &lanes, element)
            });
        } else if op != BinaryOp::Sub
            && self.constants[left].bits().is_some()
            && self.constants[right].bits().is_none()
        {
            return Some(self.expression(Op::Binary(op), flags, &[right, left], ty));
        }
        let (left, right) = (self.constants[left].bits()?, self.constants[right].bits()?);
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

    /// The operation `op` on `operands`, folded if it can be.
    fn expression(&mut self, op: Op, flags: Flags, operands: &[ConstId], ty: TypeId) -> ConstId {
        let expression = ConstExpr { op, flags, operands: operands.into(), in_range: None };
        fold(self.types, self.constants, ty, &expression)
            .unwrap_or_else(|| self.constants.intern(ty, ConstKind::Expr(Box::new(expression))))
    }

    /// The element that all lanes of `vector` hold.
    fn uniform(&mut self, vector: ConstId) -> Option<ConstId> {
        let element = self.types.scalar(self.constants[vector].ty);
        match self.constants[vector].kind {
            ConstKind::Splat(only) => Some(only),
            ConstKind::Zero => Some(self.constants.zero(self.types, element)),
            ConstKind::Undef => Some(self.constants.intern(element, ConstKind::Undef)),
            ConstKind::Poison => Some(self.constants.intern(element, ConstKind::Poison)),
            _ => None,
        }
    }

    fn lane(&mut self, vector: ConstId, index: u32) -> Option<ConstId> {
        match &self.constants[vector].kind {
            ConstKind::Aggregate(lanes) => lanes.get(index as usize).copied(),
            ConstKind::Expr(inner) if inner.op == Op::InsertElement => match *inner.operands {
                [_, lane, at] if self.constants[at].as_int() == Some(index.into()) => Some(lane),
                _ => None,
            },
            _ => self.uniform(vector),
        }
    }

    /// The fixed vector `ty` with the elements that `lane` gives.
    fn vector(
        &mut self,
        ty: TypeId,
        mut lane: impl FnMut(&mut Self, u32) -> Option<ConstId>,
    ) -> Option<ConstId> {
        let (len @ ..=MAX_LANES, false) = self.types.vector_shape(ty)? else { return None };
        let lanes: Vec<ConstId> = (0..len).map(|index| lane(self, index)).collect::<Option<_>>()?;
        Some(self.constants.aggregate(self.types, ty, &lanes))
    }

    /// Applies `scalar` to each lane of `operands`, if they are shaped as `ty` is.
    fn lanewise<const N: usize>(
        &mut self,
        ty: TypeId,
        operands: [ConstId; N],
        scalar: impl Fn(&mut Self, [ConstId; N]) -> ConstId,
    ) -> Option<ConstId> {
        if operands.iter().any(|&operand| {
            self.types.vector_shape(self.constants[operand].ty) != self.types.vector_shape(ty)
        }) {
            return None;
        }
        let all = |lanes: [Option<ConstId>; N]| {
            <[ConstId; N]>::try_from(Vec::from_iter(lanes.into_iter().flatten())).ok()
        };
        if let Some(lanes) = all(operands.map(|operand| self.uniform(operand))) {
            let only = scalar(self, lanes);
            return Some(self.constants.splat(ty, only));
        }
        self.vector(ty, |folder, index| {
            let lanes = all(operands.map(|operand| folder.lane(operand, index)))?;
            Some(scalar(folder, lanes))
        })
    }

    fn element(&mut self, vector: ConstId, index: ConstId) -> Option<ConstId> {
        let (ty, index) = (self.constants[vector].ty, self.constants[index].as_int()?);
        match self.types.vector_shape(ty)? {
            (len, _) if index < len.into() => self.lane(vector, index as u32),
            (_, false) => Some(self.constants.intern(self.types.scalar(ty), ConstKind::Poison)),
            (_, true) => None,
        }
    }

    fn insert(&mut self, vector: ConstId, element: ConstId, index: ConstId) -> Option<ConstId> {
        let (ty, at) = (self.constants[vector].ty, self.constants[index].as_int()?);
        let (len, false) = self.types.vector_shape(ty)? else { return None };
        if self.constants[element].ty != self.types.scalar(ty) {
            return None;
        } else if at >= len.into() {
            return Some(self.constants.intern(ty, ConstKind::Poison));
        }
        self.vector(ty, |folder, index| {
            if at == u64::from(index) { Some(element) } else { folder.lane(vector, index) }
        })
    }

    /// A mask of zeros is how a scalable splat was written before LLVM 18.
    fn shuffle(
        &mut self,
        first: ConstId,
        second: ConstId,
        mask: ConstId,
        ty: TypeId,
    ) -> Option<ConstId> {
        let [source, other, indices] = [first, second, mask].map(|id| self.constants[id].ty);
        let ((len, scalable), element) =
            (self.types.vector_shape(source)?, self.types.scalar(source));
        if source != other
            || self.types.scalar(indices) != TypeId::I32
            || self.types.vector_shape(ty)?.1 != scalable
        {
            return None;
        } else if matches!(self.constants[mask].kind, ConstKind::Undef | ConstKind::Poison) {
            return Some(self.constants.intern(ty, ConstKind::Poison));
        } else if self.constants[mask].is_zero() {
            let only = self.lane(first, 0).filter(|&only| self.constants[only].ty == element)?;
            return Some(self.constants.splat(ty, only));
        }
        self.vector(ty, |folder, index| {
            let index = folder.lane(mask, index)?;
            match folder.constants[index].kind {
                ConstKind::Int(at) if at < len.into() => folder.lane(first, at as u32),
                ConstKind::Int(at) if at < 2 * u64::from(len) => {
                    folder.lane(second, at as u32 - len)
                }
                ConstKind::Undef | ConstKind::Poison => {
                    Some(folder.constants.intern(element, ConstKind::Undef))
                }
                _ => None,
            }
        })
    }
}
