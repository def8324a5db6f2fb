//! Computes with constant addresses, as LLVM does when it knows the data layout.

use std::cmp::Ordering;

use num_bigint::BigInt;

use super::Folder;
use crate::ir::layout::DataLayout;
use crate::ir::{
    ConstExpr, ConstId, ConstKind, GlobalKind, Module, Op, Type, TypeId, low_bits, sign_extend,
};
use crate::vocabulary::{BinaryOp, CastOp, IntPredicate, Linkage};

/// The normal form of an address is its base, or a `getelementptr i8` of it without flags.
pub struct Addresses<'f, 'a> {
    pub module: &'f mut Module<'a>,
    pub layout: &'f mut DataLayout,
}

impl Addresses<'_, '_> {
    /// The operands of `expr` are in normal form. `None` if it is itself.
    pub fn fold(&mut self, ty: TypeId, expr: &ConstExpr) -> Option<ConstId> {
        self.compute(ty, expr).or_else(|| {
            Folder::new(&self.module.types, &mut self.module.constants).rewrite(ty, expr)
        })
    }

    fn compute(&mut self, ty: TypeId, expr: &ConstExpr) -> Option<ConstId> {
        match (expr.op, &*expr.operands) {
            (Op::Gep { element }, &[pointer, ref indices @ ..]) => {
                if matches!(
                    self.module.constants[pointer].kind,
                    ConstKind::Undef | ConstKind::Poison
                ) {
                    return None;
                }
                let (base, offset) = self.split(pointer);
                let offset = offset.wrapping_add(self.offset(element, indices)?);
                self.join(ty, base, offset)
            }
            (Op::Cast(CastOp::IntToPtr), &[number]) => {
                if let Some(pointer) = self.whole_pointer(number) {
                    return (self.module.constants[pointer].ty == ty).then_some(pointer);
                }
                let null = self.module.constants.intern(ty, ConstKind::Zero);
                self.join(ty, null, self.module.constants[number].as_int()? as i64)
            }
            (Op::Cast(CastOp::PtrToInt), &[pointer]) => {
                let (base, offset) = self.split(pointer);
                let width =
                    self.pointer_bits(base).filter(|_| self.module.constants[base].is_zero())?;
                Some(self.int(ty, low_bits(offset as u64, width).into()))
            }
            (Op::Binary(BinaryOp::Sub), &[left, right]) => {
                let [left, right] =
                    [left, right].map(|it| self.cast_pointer(it).map(|it| self.split(it)));
                let (left, right) = left.zip(right).filter(|(left, right)| left.0 == right.0)?;
                Some(self.int(ty, left.1.wrapping_sub(right.1).into()))
            }
            (Op::ICmp(predicate), &[left, right]) => {
                let [left, right] = [left, right].map(|it| self.whole_pointer(it).unwrap_or(it));
                let holds = self.compare(predicate, self.split(left), self.split(right))?;
                (ty == TypeId::I1).then(|| self.int(ty, holds.into()))
            }
            _ => None,
        }
    }

    fn int(&mut self, ty: TypeId, value: BigInt) -> ConstId {
        self.module.constants.big_int(&self.module.types, ty, &value)
    }

    fn pointer_bits(&self, pointer: ConstId) -> Option<u32> {
        let Type::Ptr(space) = self.module.types[self.module.constants[pointer].ty] else {
            return None;
        };
        Some(self.layout.pointer_bits(space).clamp(1, 64))
    }

    /// The operand of a `ptrtoint`.
    fn cast_pointer(&self, number: ConstId) -> Option<ConstId> {
        let ConstKind::Expr(expr) = &self.module.constants[number].kind else { return None };
        (expr.op == Op::Cast(CastOp::PtrToInt)).then(|| expr.operands[0])
    }

    /// The operand of a `ptrtoint` that keeps all its bits.
    fn whole_pointer(&self, number: ConstId) -> Option<ConstId> {
        let width = self.module.types.int_bits(self.module.constants[number].ty);
        self.cast_pointer(number).filter(|&pointer| width >= self.pointer_bits(pointer))
    }

    fn split(&self, pointer: ConstId) -> (ConstId, i64) {
        let constants = &self.module.constants;
        if let ConstKind::Expr(expr) = &constants[pointer].kind
            && let (Op::Gep { element: TypeId::I8 }, &[base, offset]) = (expr.op, &*expr.operands)
            && let Some(offset) = constants[offset].as_int()
        {
            return (base, offset as i64);
        }
        (pointer, 0)
    }

    fn join(&mut self, ty: TypeId, base: ConstId, offset: i64) -> Option<ConstId> {
        let Type::Ptr(space) = self.module.types[ty] else { return None };
        let offset = sign_extend(offset as u64, self.layout.index_bits(space).clamp(1, 64));
        if offset == 0 {
            return Some(base);
        }
        let operands = [base, self.int(TypeId::I64, offset.into())];
        let expr = ConstExpr::new(Op::Gep { element: TypeId::I8 }, &operands);
        Some(self.module.constants.intern(ty, ConstKind::Expr(expr.into())))
    }

    fn offset(&mut self, mut ty: TypeId, indices: &[ConstId]) -> Option<i64> {
        let Module { types, constants, .. } = &mut *self.module;
        let folder = Folder { types, constants, big_endian: self.layout.big_endian };
        let mut offset = 0i64;
        for (position, &index) in indices.iter().enumerate() {
            let index = i64::try_from(folder.signed(index)?).ok()?;
            let step = match types.fields(ty) {
                Some(_) if position > 0 => {
                    let field = *self.layout.field_offsets(types, ty)?.get(index as usize)?;
                    ty = types.member(ty, index as u64)?;
                    field as i64
                }
                _ => {
                    ty = if position == 0 { ty } else { types.member(ty, 0)? };
                    match index {
                        0 => 0,
                        _ => index.wrapping_mul(self.layout.layout(types, ty)?.size() as i64),
                    }
                }
            };
            offset = offset.wrapping_add(step);
        }
        Some(offset)
    }

    fn compare(
        &self,
        predicate: IntPredicate,
        left: (ConstId, i64),
        right: (ConstId, i64),
    ) -> Option<bool> {
        if left.0 == right.0 {
            let order = left.1.cmp(&right.1);
            return Some(predicate.holds(order, order));
        }
        let is_null =
            |(base, offset)| self.module.constants[base as ConstId].is_zero() && offset == 0;
        let is_object = |(base, _): (ConstId, i64)| match self.module.constants[base].kind {
            ConstKind::Global(id) => {
                let global = &self.module.globals[id];
                global.properties.linkage != Linkage::ExternWeak
                    && !matches!(global.kind, GlobalKind::Alias(_))
            }
            _ => false,
        };
        let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        let differ = (is_object(left) && (is_null(right) || is_object(right)))
            || (is_null(left) && is_object(right));
        (is_equality && differ).then(|| predicate.holds(Ordering::Less, Ordering::Less))
    }
}
