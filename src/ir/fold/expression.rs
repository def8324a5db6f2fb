//! The constant expressions that LLVM's readers simplify, and the rules that need no values.

use super::Folder;
use crate::ir::{ConstExpr, ConstId, ConstKind, Op, Type, TypeId};
use crate::vocabulary::{BinaryOp, CastOp, FloatKind};

/// A reader does not spell out longer vectors just to fold them.
const MAX_LANES: u64 = 1024;

impl Folder<'_, '_> {
    /// The constant that a reader makes of `expr`. Its operands' types need not be checked yet:
    /// what is not plainly well-formed stays as it is, for the verifier to find.
    pub fn expression(&mut self, ty: TypeId, expr: ConstExpr) -> ConstId {
        let folded = self.is_folded_on_reading(ty, &expr).then(|| self.simplify(ty, &expr));
        folded.flatten().unwrap_or_else(|| self.constants.intern(ty, ConstKind::Expr(expr.into())))
    }

    fn simplify(&mut self, ty: TypeId, expr: &ConstExpr) -> Option<ConstId> {
        let (op, operands) = (expr.op, &*expr.operands);
        self.rewrite(ty, expr).or_else(|| match (op, &self.types[ty]) {
            (Op::Cast(_) | Op::Binary(_), &Type::Vector { element, .. })
                if self.is_shaped_as(operands[0], ty) =>
            {
                self.lanewise(ty, operands, MAX_LANES, |folder, lanes| {
                    Some(folder.expression(element, ConstExpr::new(op, lanes)))
                })
            }
            _ => self.fold(op, ty, operands),
        })
    }

    /// The rules that hold whatever an address turns out to be.
    pub(super) fn rewrite(&mut self, ty: TypeId, expr: &ConstExpr) -> Option<ConstId> {
        use {BinaryOp::*, CastOp::*};
        let is_number = |id: ConstId| {
            matches!(self.constants[id].kind, ConstKind::Int(_) | ConstKind::WideInt(_))
        };
        match (expr.op, &*expr.operands) {
            (Op::Binary(Add | Sub | Or | Xor | Shl | LShr | AShr), &[kept, zero])
            | (Op::Binary(Add | Or | Xor), &[zero, kept])
                if self.constants[zero].is_zero() =>
            {
                Some(kept)
            }
            (Op::Binary(Add | Mul | And | Or | Xor), &[number, other])
                if is_number(number) && !is_number(other) =>
            {
                Some(self.expression(ty, ConstExpr { operands: [other, number].into(), ..*expr }))
            }
            (Op::Cast(BitCast), &[value]) if self.constants[value].ty == ty => Some(value),
            (Op::Cast(second), &[middle]) => {
                let ConstKind::Expr(inner) = &self.constants[middle].kind else { return None };
                let (Op::Cast(first), &[value]) = (inner.op, &*inner.operands) else { return None };
                let from = self.constants[value].ty;
                match (first, second) {
                    _ if !self.is_valid_cast(first, from, self.constants[middle].ty) => None,
                    _ if first == second && from == ty => Some(value),
                    _ if first == second || (first, second) == (PtrToInt, Trunc) => {
                        Some(self.expression(ty, ConstExpr::new(Op::Cast(first), &[value])))
                    }
                    _ => None,
                }
            }
            (Op::Gep { .. }, &[base, ref indices @ ..]) => {
                let stays = |&index: &ConstId| {
                    self.holds_integers(index)
                        && (self.constants[index].is_zero() || self.is_unset(index))
                };
                match self.constants[base].kind {
                    ConstKind::Poison => Some(self.constants.intern(ty, ConstKind::Poison)),
                    ConstKind::Undef => Some(self.constants.intern(ty, ConstKind::Undef)),
                    _ if !indices.iter().all(stays) => None,
                    _ if self.constants[base].ty == ty => Some(base),
                    _ => Some(self.constants.splat(ty, base)),
                }
            }
            _ => None,
        }
    }

    fn is_folded_on_reading(&self, ty: TypeId, expr: &ConstExpr) -> bool {
        let (types, type_of) = (self.types, |id: ConstId| self.constants[id].ty);
        let is_short = |ty| types.member_count(ty).is_some_and(|len| len <= MAX_LANES);
        match (expr.op, &*expr.operands) {
            (Op::Cast(CastOp::BitCast), &[value]) if type_of(value) == ty => {
                matches!(types[types.scalar(ty)], Type::Ptr(_)) || self.size(ty).is_some()
            }
            (Op::Cast(op), &[value]) => {
                let is_double_double = |ty| types[ty] == Type::Float(FloatKind::PpcFp128);
                let needs_byte_order = !self.is_shaped_as(value, ty)
                    || is_double_double(ty)
                    || is_double_double(type_of(value));
                let is_blank = self.constants[value].is_zero() || self.is_unset(value);
                let is_nested = matches!(self.constants[value].kind, ConstKind::Expr(_));
                self.is_valid_cast(op, type_of(value), ty)
                    && (!needs_byte_order || is_blank || is_nested)
            }
            (Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor), &[left, right]) => {
                self.holds_integers(left) && type_of(left) == type_of(right)
            }
            (Op::Gep { .. }, _) => expr.in_range.is_none(),
            (Op::ExtractElement, &[_, _]) => true,
            (Op::InsertElement, &[_, element, _]) => {
                is_short(ty) && type_of(element) == types.scalar(ty)
            }
            (Op::ShuffleVector, &[left, right, mask]) => {
                let scalable = |ty| types.vector_shape(ty).map(|shape| shape.1);
                type_of(left) == type_of(right)
                    && types.scalar(type_of(mask)) == TypeId::I32
                    && scalable(ty).is_some()
                    && scalable(ty) == scalable(type_of(left))
                    && (is_short(ty) || self.constants[mask].is_zero() || self.is_unset(mask))
            }
            _ => false,
        }
    }

    /// Only for the casts that a reader folds.
    fn is_valid_cast(&self, op: CastOp, from: TypeId, to: TypeId) -> bool {
        if op == CastOp::BitCast {
            return self.size(from).is_some() && self.size(from) == self.size(to);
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

    /// The bits of a number, or of a fixed vector of numbers.
    fn size(&self, ty: TypeId) -> Option<u64> {
        let (len, false) = self.types.vector_shape(ty).unwrap_or((1, false)) else { return None };
        Some(u64::from(self.width(self.types.scalar(ty))?) * u64::from(len))
    }

    fn is_shaped_as(&self, id: ConstId, ty: TypeId) -> bool {
        self.types.vector_shape(self.constants[id].ty) == self.types.vector_shape(ty)
    }

    fn holds_integers(&self, id: ConstId) -> bool {
        self.types.int_bits(self.types.scalar(self.constants[id].ty)).is_some()
    }

    fn is_unset(&self, id: ConstId) -> bool {
        matches!(self.constants[id].kind, ConstKind::Undef | ConstKind::Poison)
    }
}
