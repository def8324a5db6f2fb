//! Constants that an attribute spells: numbers, strings, arrays and dense elements.

use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::{Builder, Built};
use crate::diag::{Code, Problem};
use crate::ir::fold::Folder;
use crate::ir::{ConstId, ConstKind, Entity, MAX_NESTING, Module, Op, Type, TypeId, sign_extend};
use crate::mlir::document::{Attr, Dense, DenseData, hex_digit};
use crate::mlir::extent::Extent;
use crate::vocabulary::{CastOp, FloatKind};

/// Converting decimal digits is quadratic; this many hold a number of 65,536 bits.
const MAX_DECIMAL_DIGITS: usize = 20_000;

/// The elements of a dense attribute that are still to be placed.
enum Elements<'e> {
    Splat(ConstId),
    Listed(&'e [Attr]),
    /// Little-endian, each of this many bytes.
    Raw(&'e [u8], usize),
    Converted(&'e [ConstId]),
}

/// An integer literal of any size.
fn big_integer(text: &[u8]) -> Option<BigInt> {
    let (sign, text) =
        text.strip_prefix(b"-").map_or((Sign::Plus, text), |rest| (Sign::Minus, rest));
    let magnitude = match text.strip_prefix(b"0x") {
        Some(digits) => BigUint::parse_bytes(digits, 16),
        None if text.len() > MAX_DECIMAL_DIGITS => None,
        None => BigUint::parse_bytes(text, 10),
    };
    Some(BigInt::from_biguint(sign, magnitude?))
}

/// MLIR reads every decimal literal as a double, and rounds that to its type.
fn float_bits(text: &[u8], kind: FloatKind) -> Option<u128> {
    fn rounded<F: Float>(value: Double) -> u128
    where
        Double: FloatConvert<F>,
    {
        value.convert(&mut false).value.to_bits()
    }
    let text = str::from_utf8(text).ok()?;
    if let Some(digits) = text.strip_prefix("0x") {
        let bits = u128::from_str_radix(digits, 16).ok()?;
        return (bits.checked_shr(kind.bits()).unwrap_or(0) == 0).then_some(bits);
    }
    let value = Double::from_bits(text.parse::<f64>().ok()?.to_bits().into());
    Some(match kind {
        FloatKind::Half => rounded::<Half>(value),
        FloatKind::BFloat => rounded::<BFloat>(value),
        FloatKind::Float => rounded::<Single>(value),
        FloatKind::Double | FloatKind::PpcFp128 => value.to_bits(),
        FloatKind::X86Fp80 => rounded::<X87DoubleExtended>(value),
        FloatKind::Fp128 => rounded::<Quad>(value),
    })
}

impl Builder<'_, '_> {
    pub fn int(&mut self, ty: TypeId, value: i64) -> ConstId {
        self.module.constants.int(&self.module.types, ty, value)
    }

    fn big_int(&mut self, ty: TypeId, value: &BigInt) -> ConstId {
        self.module.constants.big_int(&self.module.types, ty, value)
    }

    fn float(&mut self, ty: TypeId, bits: u128) -> ConstId {
        self.module.constants.intern(ty, ConstKind::Float([bits as u64, (bits >> 64) as u64]))
    }

    #[cold]
    fn mismatch(&self) -> Box<Problem> {
        self.fault(Code::TypeMismatch, "the value does not fit its type")
    }

    #[cold]
    pub(super) fn too_large(&self) -> Box<Problem> {
        self.fault(Code::Limit, "this constant is too deep or too large when it is spelled out")
    }

    /// The constant of type `ty` that `attr` spells.
    pub fn constant(&mut self, attr: Attr, ty: TypeId) -> Built<ConstId> {
        self.nested_constant(attr, ty, 0)
    }

    fn nested_constant(&mut self, attr: Attr, ty: TypeId, depth: usize) -> Built<ConstId> {
        let document = self.document;
        let constant = match attr {
            Attr::Int(..) | Attr::Bool(_) | Attr::Number(..) => self.scalar(attr, ty),
            Attr::String(_) => document.string(attr).and_then(|bytes| {
                let written = Type::Array { len: bytes.len() as u64, element: TypeId::I8 };
                (self.module.types[ty] == written).then(|| self.module.constants.bytes(ty, bytes))
            }),
            Attr::Symbol(_) => Some(self.address_of(attr)?),
            Attr::Node(node) => match document.nodes[node].name {
                b"llvm.zero" => Some(self.module.constants.zero(&self.module.types, ty)),
                b"llvm.undef" => Some(self.module.constants.intern(ty, ConstKind::Undef)),
                b"llvm.poison" => Some(self.module.constants.intern(ty, ConstKind::Poison)),
                _ => None,
            },
            Attr::Dense(dense) => Some(self.dense(&document.dense[dense], ty)?),
            Attr::Array(run) => {
                // Aliases can nest arrays to any depth, and repeat them.
                if depth >= MAX_NESTING || !self.afford(run.len.into()) {
                    return Err(self.too_large());
                }
                let items = document.items[run.range()].iter().zip(0..);
                let elements = items.map(|(&item, index)| {
                    let member =
                        self.module.types.member(ty, index).ok_or_else(|| self.mismatch())?;
                    self.nested_constant(item, member, depth + 1)
                });
                let elements = elements.collect::<Built<Vec<_>>>()?;
                Some(self.aggregate(ty, &elements)?)
            }
            _ => None,
        };
        constant.filter(|&id| self.module.constants[id].ty == ty).ok_or_else(|| self.mismatch())
    }

    /// The integer or floating-point constant of type `ty` that a literal spells.
    pub fn scalar(&mut self, attr: Attr, ty: TypeId) -> Option<ConstId> {
        let types = &self.module.types;
        match (attr, &types[ty]) {
            (Attr::Bool(value), Type::Int(_)) => Some(self.int(ty, value.into())),
            (Attr::Int(value, written), Type::Int(_)) => match types[written.unwrap_or(ty)] {
                // MLIR extends a literal from its own type, where that is narrower.
                Type::Int(width @ 2..64) => Some(self.int(ty, sign_extend(value as u64, width))),
                _ => Some(self.int(ty, value)),
            },
            (Attr::Number(text, written), _) => {
                let text = self.document.text(text);
                match (&types[written.unwrap_or(ty)], &types[ty]) {
                    (Type::Int(_), Type::Int(_)) => Some(self.big_int(ty, &big_integer(text)?)),
                    (&Type::Float(own), &Type::Float(kind)) if own == kind => {
                        Some(self.float(ty, float_bits(text, kind)?))
                    }
                    (&Type::Float(kind), &Type::Int(width)) if kind.bits() == width => {
                        Some(self.big_int(ty, &float_bits(text, kind)?.into()))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The aggregate `ty`, if these are its elements and it is within the limits.
    pub(super) fn aggregate(&mut self, ty: TypeId, elements: &[ConstId]) -> Built<ConstId> {
        let (types, constants) = (&self.module.types, &self.module.constants);
        let fits = |(&element, index)| types.member(ty, index) == Some(constants[element].ty);
        if types.member_count(ty) != Some(elements.len() as u64)
            || !elements.iter().zip(0..).all(fits)
        {
            return Err(self.mismatch());
        }
        let aggregate = self.module.constants.aggregate(types, ty, elements);
        if self.extent(aggregate).is_within_limits() {
            Ok(aggregate)
        } else {
            Err(self.too_large())
        }
    }

    pub(super) fn extent(&mut self, id: ConstId) -> Extent {
        while self.extents.len() <= id.index() {
            let constant = &self.module.constants[ConstId::new(self.extents.len())];
            let mut extent =
                Extent::around(constant.parts().iter().map(|part| self.extents[part.index()]));
            extent.parts = extent.parts.max(match &constant.kind {
                // At this rate, any one string is within the limit.
                ConstKind::Bytes(bytes) => (bytes.len() / 64) as u32,
                ConstKind::Numbers(numbers) => numbers.len() as u32,
                _ => 0,
            });
            self.extents.push(extent);
        }
        self.extents[id.index()]
    }

    /// The elements of `dense`, placed in the nested arrays or vectors of `ty`.
    fn dense(&mut self, dense: &Dense, ty: TypeId) -> Built<ConstId> {
        let document = self.document;
        let (mut leaf, mut count) = (ty, 1u64);
        while let Some((element, len)) = self.sequence(leaf) {
            (leaf, count) = (element, count.saturating_mul(len));
        }
        if count != dense.len {
            return Err(self.mismatch());
        }
        let (bytes, width, converted);
        let mut elements = match dense.data {
            DenseData::Listed(run) => match &document.items[run.range()] {
                &[only] => Elements::Splat(
                    self.scalar(only, dense.element).ok_or_else(|| self.mismatch())?,
                ),
                items => Elements::Listed(items),
            },
            DenseData::Hex(digits) => {
                (bytes, width) = self
                    .raw_elements(document.text(digits), dense)
                    .ok_or_else(|| self.mismatch())?;
                match bytes.len() == width {
                    true => Elements::Splat(self.raw_scalar(&bytes, dense.element)),
                    false => Elements::Raw(&bytes, width),
                }
            }
        };
        if leaf != dense.element {
            let count = if matches!(elements, Elements::Splat(_)) { 1 } else { count };
            let each = (0..count).map(|_| {
                let element = self.place(&mut elements, dense.element)?;
                self.cast_number(element, leaf, dense.is_unsigned).ok_or_else(|| self.mismatch())
            });
            converted = each.collect::<Built<Vec<_>>>()?;
            elements = match converted[..] {
                [only] => Elements::Splat(only),
                _ => Elements::Converted(&converted),
            };
        }
        self.place(&mut elements, ty)
    }

    /// Lowering changes the type of a constant, say from `index`, but not that of its attribute.
    fn cast_number(&mut self, number: ConstId, ty: TypeId, is_unsigned: bool) -> Option<ConstId> {
        let Module { types, constants, .. } = &mut self.module;
        let cast = match (&types[constants[number].ty], &types[ty]) {
            (Type::Int(from), Type::Int(to)) if from > to => CastOp::Trunc,
            (&Type::Int(from), Type::Int(_)) if is_unsigned || from == 1 => CastOp::ZExt,
            (Type::Int(_), Type::Int(_)) => CastOp::SExt,
            (Type::Float(kind), &Type::Int(width)) if kind.bits() == width => CastOp::BitCast,
            _ => return None,
        };
        Folder { types, constants, big_endian: false }.fold(Op::Cast(cast), ty, &[number])
    }

    /// The element and length of an array or vector.
    fn sequence(&self, ty: TypeId) -> Option<(TypeId, u64)> {
        match self.module.types[ty] {
            Type::Array { len, element } => Some((element, len)),
            Type::Vector { len, element, .. } => Some((element, len.into())),
            _ => None,
        }
    }

    /// The bytes of a hexadecimal string, and how many belong to each element.
    fn raw_elements(&self, digits: &[u8], dense: &Dense) -> Option<(Vec<u8>, usize)> {
        let byte = |pair: &[u8]| Some(hex_digit(pair[0])? << 4 | hex_digit(*pair.get(1)?)?);
        let bytes = digits.chunks(2).map(byte).collect::<Option<Vec<u8>>>()?;
        let width = match self.module.types[dense.element] {
            Type::Int(1) if matches!(bytes[..], [0 | 0xff]) => {
                return Some((vec![bytes[0] & 1], 1));
            }
            Type::Int(1) if bytes.len() as u64 == dense.len.div_ceil(8) => {
                let bits = (0..dense.len as usize).map(|index| bytes[index / 8] >> (index % 8) & 1);
                return Some((bits.collect(), 1));
            }
            Type::Int(bits) => bits.div_ceil(8) as usize,
            Type::Float(kind) => kind.bits() as usize / 8,
            _ => return None,
        };
        let is_whole = Some(bytes.len() as u64) == dense.len.checked_mul(width as u64);
        (is_whole || bytes.len() == width).then_some((bytes, width))
    }

    fn raw_scalar(&mut self, bytes: &[u8], ty: TypeId) -> ConstId {
        let low =
            bytes.iter().take(16).rev().fold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
        match self.module.types[ty] {
            Type::Int(..=64) => self.int(ty, low as i64),
            Type::Int(_) => self.big_int(ty, &BigInt::from_bytes_le(Sign::Plus, bytes)),
            _ => self.float(ty, low),
        }
    }

    /// Makes a constant of type `ty` from the next of `elements`.
    fn place(&mut self, elements: &mut Elements<'_>, ty: TypeId) -> Built<ConstId> {
        let placed = match (self.sequence(ty), &mut *elements) {
            (_, &mut Elements::Splat(value)) => return self.splat(value, ty),
            (Some((TypeId::I8, len)), Elements::Raw(bytes, _))
                if matches!(self.module.types[ty], Type::Array { .. }) =>
            {
                bytes
                    .split_off(..len as usize)
                    .map(|own| self.module.constants.bytes(ty, own.to_vec().into()))
            }
            (Some((_, len)), _) if !self.afford(len) => return Err(self.too_large()),
            (Some((element, len)), _) => {
                let members = (0..len).map(|_| self.place(elements, element));
                let members = members.collect::<Built<Vec<_>>>()?;
                return self.aggregate(ty, &members);
            }
            (None, Elements::Listed(items)) => {
                items.split_off_first().and_then(|&item| self.scalar(item, ty))
            }
            (None, Elements::Converted(rest)) => rest.split_off_first().copied(),
            (None, Elements::Raw(bytes, width)) => {
                bytes.split_off(..*width).map(|own| self.raw_scalar(own, ty))
            }
        };
        placed.ok_or_else(|| self.mismatch())
    }

    /// The constant of type `ty` whose every element is `value`.
    fn splat(&mut self, value: ConstId, ty: TypeId) -> Built<ConstId> {
        match self.module.types[ty] {
            _ if self.module.constants[value].is_zero() => {
                Ok(self.module.constants.zero(&self.module.types, ty))
            }
            Type::Vector { .. } => Ok(self.module.constants.splat(ty, value)),
            Type::Array { len, element } => {
                if !self.afford(len) {
                    return Err(self.too_large());
                }
                let member = self.splat(value, element)?;
                self.aggregate(ty, &vec![member; len as usize])
            }
            _ => Ok(value),
        }
    }
}
