//! The constant folder. It computes as LLVM does, at three depths:
//!
//! - [`Folder::expression`] simplifies only what LLVM's readers simplify;
//! - [`Folder::fold`] evaluates any operation on numbers, and on vectors and aggregates of them;
//! - [`Addresses::fold`] also computes with addresses, which takes the data layout.

mod address;
mod expression;
mod number;

pub use address::Addresses;
pub use number::{fold_integers, is_finer_than_double};

use crate::ir::{ConstId, ConstKind, Constants, MAX_NESTING, Op, TypeId, Types};
use crate::vocabulary::CastOp;

/// Longer vectors and aggregates are not taken apart.
const MAX_ELEMENTS: u64 = 1 << 16;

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

impl<'f, 'a> Folder<'f, 'a> {
    /// For little-endian targets, and for [`Self::expression`], to which byte order does not matter.
    pub fn new(types: &'f Types<'a>, constants: &'f mut Constants<'a>) -> Self {
        Self { types, constants, big_endian: false }
    }

    /// The value of the instruction `op`, of type `ty`, if it does not depend on an address.
    pub fn fold(&mut self, op: Op, ty: TypeId, operands: &[ConstId]) -> Option<ConstId> {
        match (op, operands) {
            (Op::Select, &[condition, yes, no]) if self.index(condition).is_some() => {
                Some(if self.constants[condition].is_zero() { no } else { yes })
            }
            (Op::ExtractElement, &[vector, index]) | (Op::InsertElement, &[vector, _, index])
                if self.is_past_the_end(vector, index)? =>
            {
                Some(self.constants.intern(ty, ConstKind::Poison))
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
            _ if self.types.vector_shape(ty).is_some() => {
                let lane = self.types.scalar(ty);
                self.lanewise(ty, operands, MAX_ELEMENTS, |folder, lanes| {
                    folder.fold(op, lane, lanes)
                })
            }
            _ => self.scalar(op, ty, operands),
        }
    }

    /// `None` if only the running program knows.
    fn is_past_the_end(&self, vector: ConstId, index: ConstId) -> Option<bool> {
        let (len, scalable) = self.types.vector_shape(self.constants[vector].ty)?;
        let is_past = self.index(index)? >= len.into();
        (!is_past || !scalable).then_some(is_past)
    }

    fn index(&self, id: ConstId) -> Option<u64> {
        self.constants[id].as_int()
    }

    fn element(&mut self, whole: ConstId, index: u64) -> Option<ConstId> {
        match &self.constants[whole].kind {
            // A scalable vector has no other form in which one lane differs.
            ConstKind::Expr(expr) if expr.op == Op::InsertElement => match *expr.operands {
                [_, lane, at] if self.index(at) == Some(index) => Some(lane),
                _ => None,
            },
            _ => self.constants.member(self.types, whole, index),
        }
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
        if matches!(self.constants[mask].kind, ConstKind::Undef | ConstKind::Poison) {
            return Some(self.constants.intern(ty, ConstKind::Poison));
        } else if self.constants[mask].is_zero() {
            // This is how a scalable vector is filled.
            let first = self.element(left, 0)?;
            let fits = self.constants[first].ty == self.types.scalar(ty);
            return fits.then(|| self.constants.splat(ty, first));
        }
        let len = self.types.member_count(self.constants[left].ty)?;
        let mask = self.elements(mask)?;
        let picked = mask.into_iter().map(|index| match self.constants[index].kind {
            ConstKind::Int(at) if at < len => self.element(left, at),
            ConstKind::Int(at) if at < 2 * len => self.element(right, at - len),
            ConstKind::Undef | ConstKind::Poison => {
                Some(self.constants.intern(self.types.scalar(ty), ConstKind::Undef))
            }
            _ => None,
        });
        let picked: Vec<_> = picked.collect::<Option<_>>()?;
        Some(self.constants.aggregate(self.types, ty, &picked))
    }

    /// The vector `ty` of what `scalar` makes of each lane of `operands`, if that takes at most
    /// `most` steps.
    fn lanewise(
        &mut self,
        ty: TypeId,
        operands: &[ConstId],
        most: u64,
        scalar: impl Fn(&mut Self, &[ConstId]) -> Option<ConstId>,
    ) -> Option<ConstId> {
        let lane = |folder: &mut Self, index| {
            let inputs: Option<Vec<_>> =
                operands.iter().map(|&id| folder.element(id, index)).collect();
            scalar(folder, &inputs?)
        };
        let varies = |&id: &ConstId| {
            matches!(self.constants[id].kind, ConstKind::Aggregate(_) | ConstKind::Expr(_))
        };
        if !operands.iter().any(varies) {
            let only = lane(self, 0)?;
            return Some(self.constants.splat(ty, only));
        }
        let len = self.types.member_count(ty).filter(|&len| len <= most)?;
        let lanes: Vec<_> = (0..len).map(|index| lane(self, index)).collect::<Option<_>>()?;
        Some(self.constants.aggregate(self.types, ty, &lanes))
    }
}
