//! Constants whose elements an attribute lists: dense, sparse or in a resource.

use num_bigint::{BigInt, Sign};

use super::{Builder, Built};
use crate::diag::{Code, printable};
use crate::ir::{ConstId, Op, Type, TypeId};
use crate::mlir::document::{Attr, Dense, DenseData, hex_bytes};
use crate::mlir::op;
use crate::vocabulary::CastOp;

/// What is still to be placed.
enum Elements<'e> {
    Listed(&'e [Attr]),
    /// Little-endian numbers, each of this many bytes.
    Raw(&'e [u8], usize),
    Made(&'e [ConstId]),
}

fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

impl Builder<'_, '_> {
    /// The elements of `dense`, placed in the nested arrays or vectors of `ty`.
    pub(super) fn dense(&mut self, dense: &Dense, ty: TypeId) -> Built<ConstId> {
        let document = self.document;
        let (mut leaf, mut count) = (ty, 1u64);
        while let Some((element, len)) = self.sequence(leaf) {
            (leaf, count) = (element, count.saturating_mul(len));
        }
        let stored = dense.positions.map_or(dense.len, |positions| positions.len.into());
        let (bytes, width, spread);
        let (mut elements, numbers) = match dense.data {
            DenseData::Listed(run) => (Elements::Listed(&document.items[run]), run.len as usize),
            _ => {
                (bytes, width) = self.raw_numbers(dense, stored)?;
                (Elements::Raw(&bytes, width), bytes.len() / width)
            }
        };
        let parts = 1 + usize::from(dense.is_complex);
        let is_splat = numbers == parts && !matches!(dense.data, DenseData::Resource(_));
        if is_splat && dense.positions.is_none() {
            let value = self.element(&mut elements, dense, leaf)?;
            return self.splat(value, ty);
        } else if count != dense.len
            || !is_splat && numbers as u64 != stored.saturating_mul(parts as u64)
        {
            return Err(self.mismatch());
        }
        if let Some(positions) = dense.positions {
            let values = (0..numbers / parts).map(|_| self.element(&mut elements, dense, leaf));
            let values = values.collect::<Built<Vec<_>>>()?;
            spread = self.spread(&document.items[positions], &values, leaf, count)?;
            elements = Elements::Made(&spread);
        }
        self.place(&mut elements, dense, ty)
    }

    /// `count` elements, which are zero but for `values` at `positions`. One value stands for all.
    fn spread(
        &mut self,
        positions: &[Attr],
        values: &[ConstId],
        ty: TypeId,
        count: u64,
    ) -> Built<Vec<ConstId>> {
        if !self.allowance.afford(count) {
            return Err(self.too_large());
        }
        let mut all = vec![self.module.constants.zero(&self.module.types, ty); count as usize];
        // Of two values for one position, the first holds.
        for (index, &position) in positions.iter().enumerate().rev() {
            let place = self.document.number::<usize>(position).and_then(|at| all.get_mut(at));
            *place.ok_or_else(|| self.mismatch())? = values[index % values.len()];
        }
        Ok(all)
    }

    /// The element and length of an array or vector.
    fn sequence(&self, ty: TypeId) -> Option<(TypeId, u64)> {
        match self.module.types[ty] {
            Type::Array { len, element } => Some((element, len)),
            Type::Vector { len, element, .. } => Some((element, len.into())),
            _ => None,
        }
    }

    /// The bytes of `stored` elements that are in hexadecimal, and how many make up a number.
    fn raw_numbers(&self, dense: &Dense, stored: u64) -> Built<(Vec<u8>, usize)> {
        let document = self.document;
        let digits = match dense.data {
            DenseData::Resource(name) => {
                *document.resources.get(document.text(name)).ok_or_else(|| {
                    let name = printable(document.text(name));
                    self.fault(
                        Code::Undefined,
                        format!("the file does not have the resource `{name}`"),
                    )
                })?
            }
            DenseData::Hex(digits) | DenseData::Listed(digits) => digits,
        };
        let bytes = hex_bytes(document.text(digits)).ok_or_else(|| self.mismatch())?;
        let width = match self.module.types[self.ty(dense.element)] {
            Type::Int(1) if matches!(bytes[..], [0 | 0xff]) => return Ok((vec![bytes[0] & 1], 1)),
            Type::Int(1) if bytes.len() as u64 == stored.div_ceil(8) => {
                let bits = (0..stored as usize).map(|index| bytes[index / 8] >> (index % 8) & 1);
                return Ok((bits.collect(), 1));
            }
            Type::Int(bits) => bits.div_ceil(8) as usize,
            Type::Float(kind) => kind.bits() as usize / 8,
            _ => return Err(self.mismatch()),
        };
        if bytes.len() % width == 0 { Ok((bytes, width)) } else { Err(self.mismatch()) }
    }

    /// Makes a constant of type `ty` from the next of `elements`.
    fn place(&mut self, elements: &mut Elements<'_>, dense: &Dense, ty: TypeId) -> Built<ConstId> {
        let Some((element, len)) = self.sequence(ty) else {
            return self.element(elements, dense, ty);
        };
        if let Elements::Raw(bytes, width) = elements
            && element == self.ty(dense.element)
            && let Some(packed) = self.packed(bytes, *width, ty)
        {
            return Ok(packed);
        } else if !self.allowance.afford(len) {
            return Err(self.too_large());
        }
        let members = (0..len).map(|_| self.place(elements, dense, element));
        let members = members.collect::<Built<Vec<_>>>()?;
        self.aggregate(ty, &members)
    }

    /// Takes the array `ty` from `bytes`, if the IR holds its numbers as they lie.
    fn packed(&mut self, bytes: &mut &[u8], width: usize, ty: TypeId) -> Option<ConstId> {
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        let Type::Array { len, element } = types[ty] else { return None };
        let fills_its_bytes = types.int_bits(element).is_none_or(|bits| bits % 8 == 0);
        if element == TypeId::I8 {
            return Some(constants.bytes(ty, bytes.split_off(..len as usize)?.to_vec().into()));
        }
        types.table_element(ty).filter(|_| fills_its_bytes)?;
        let own = bytes.split_off(..(len as usize).checked_mul(width)?)?;
        Some(constants.numbers(ty, own.chunks(width).map(|it| little_endian(it) as u64).collect()))
    }

    /// The next element, as a constant of type `ty`.
    fn element(
        &mut self,
        elements: &mut Elements<'_>,
        dense: &Dense,
        ty: TypeId,
    ) -> Built<ConstId> {
        match (&mut *elements, self.module.types.members(ty)) {
            (Elements::Made(rest), _) => {
                rest.split_off_first().copied().ok_or_else(|| self.mismatch())
            }
            (_, &[real, imaginary]) if dense.is_complex => {
                let parts =
                    [self.number(elements, dense, real)?, self.number(elements, dense, imaginary)?];
                self.aggregate(ty, &parts)
            }
            _ if dense.is_complex => Err(self.mismatch()),
            _ => self.number(elements, dense, ty),
        }
    }

    fn number(&mut self, elements: &mut Elements<'_>, dense: &Dense, ty: TypeId) -> Built<ConstId> {
        let own = self.ty(dense.element);
        let number = match elements {
            Elements::Listed(items) => items.split_off_first().and_then(|&item| match item {
                Attr::Int(value, _) => self.scalar(Attr::Int(value, Some(dense.element)), own),
                Attr::Number(text, _) => self.scalar(Attr::Number(text, Some(dense.element)), own),
                _ => self.scalar(item, own),
            }),
            Elements::Raw(bytes, width) => {
                bytes.split_off(..*width).map(|it| self.raw_scalar(it, own))
            }
            Elements::Made(_) => None,
        };
        let is_unsigned = matches!(self.document.ty(dense.element), op::Type::Unsigned(_));
        let cast = |number| {
            if own == ty { Some(number) } else { self.cast_number(number, ty, is_unsigned) }
        };
        number.and_then(cast).ok_or_else(|| self.mismatch())
    }

    fn raw_scalar(&mut self, bytes: &[u8], ty: TypeId) -> ConstId {
        match self.module.types[ty] {
            Type::Int(..=64) => self.int(ty, little_endian(bytes) as i64),
            Type::Int(_) => self.big_int(ty, &BigInt::from_bytes_le(Sign::Plus, bytes)),
            _ => self.float(ty, little_endian(bytes)),
        }
    }

    /// Lowering changes the type of a constant, say from `index`, but not that of its attribute.
    fn cast_number(&mut self, number: ConstId, ty: TypeId, is_unsigned: bool) -> Option<ConstId> {
        let types = &self.module.types;
        let cast = match (&types[self.module.constants[number].ty], &types[ty]) {
            (Type::Int(from), Type::Int(to)) if from > to => CastOp::Trunc,
            (&Type::Int(from), Type::Int(_)) if is_unsigned || from == 1 => CastOp::ZExt,
            (Type::Int(_), Type::Int(_)) => CastOp::SExt,
            (Type::Float(kind), &Type::Int(width)) if kind.bits() == width => CastOp::BitCast,
            _ => return None,
        };
        self.folder().fold(Op::Cast(cast), ty, &[number])
    }

    /// The constant of type `ty` whose every element is `value`.
    fn splat(&mut self, value: ConstId, ty: TypeId) -> Built<ConstId> {
        match self.module.types[ty] {
            _ if self.module.constants[value].is_zero() => {
                Ok(self.module.constants.zero(&self.module.types, ty))
            }
            Type::Vector { .. } => Ok(self.module.constants.splat(ty, value)),
            Type::Array { len, element } => {
                if !self.allowance.afford(len) {
                    return Err(self.too_large());
                }
                let member = self.splat(value, element)?;
                self.aggregate(ty, &vec![member; len as usize])
            }
            _ => Ok(value),
        }
    }
}
