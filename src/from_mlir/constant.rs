//! Constants that an attribute spells: numbers, strings and arrays.

use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::extent::Extent;
use super::{Builder, Built};
use crate::diag::{Code, Problem};
use crate::ir::{ConstId, ConstKind, Entity, MAX_NESTING, Type, TypeId, sign_extend};
use crate::mlir::dialect::nodes;
use crate::mlir::document::Attr;
use crate::mlir::op;
use crate::vocabulary::FloatKind;

/// Converting decimal digits is quadratic; this many hold a number of 65,536 bits.
const MAX_DECIMAL_DIGITS: usize = 20_000;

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

    pub(super) fn big_int(&mut self, ty: TypeId, value: &BigInt) -> ConstId {
        self.module.constants.big_int(&self.module.types, ty, value)
    }

    pub(super) fn float(&mut self, ty: TypeId, bits: u128) -> ConstId {
        self.module.constants.intern(ty, ConstKind::Float([bits as u64, (bits >> 64) as u64]))
    }

    #[cold]
    pub(super) fn mismatch(&self) -> Box<Problem> {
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
            Attr::Node(_) => {
                let is = |row: &nodes::NodeRow| document.node(attr, row.name).is_some();
                let kinds =
                    [(&nodes::UNDEF, ConstKind::Undef), (&nodes::POISON, ConstKind::Poison)];
                match kinds.into_iter().find(|(row, _)| is(row)) {
                    Some((_, kind)) => Some(self.module.constants.intern(ty, kind)),
                    None => {
                        is(&nodes::ZERO).then(|| self.module.constants.zero(&self.module.types, ty))
                    }
                }
            }
            Attr::Dense(dense) => Some(self.dense(&document.dense[dense], ty)?),
            Attr::Array(run) => {
                // Aliases can nest arrays to any depth, and repeat them.
                if depth >= MAX_NESTING || !self.allowance.afford(run.len.into()) {
                    return Err(self.too_large());
                }
                let items = document.items[run].iter().zip(0..);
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
        let (document, types) = (self.document, &self.module.types);
        match (attr, &types[ty]) {
            (Attr::Bool(value), Type::Int(_) | Type::Byte(_)) => Some(self.int(ty, value.into())),
            // MLIR extends a literal from its own type, where that is narrower.
            (Attr::Int(value, written), Type::Int(_) | Type::Byte(_)) => {
                let value = match written.map(|written| document.ty(written)) {
                    Some(&op::Type::Int(width @ 1..64)) => {
                        let fits = value >> width == 0 || value >> (width - 1) == -1;
                        fits.then(|| {
                            if width == 1 { value & 1 } else { sign_extend(value as u64, width) }
                        })?
                    }
                    Some(&op::Type::Unsigned(width)) if value >> width.min(63) != 0 => return None,
                    _ => value,
                };
                Some(self.int(ty, value))
            }
            (Attr::Number(text, written), _) => {
                let text = document.text(text);
                match (&types[written.map_or(ty, |written| self.ty(written))], &types[ty]) {
                    (&Type::Int(width), Type::Int(_)) => {
                        let value = big_integer(text)?;
                        let least = -(BigInt::from(1) << (width - 1).min(value.bits() as u32));
                        let fits = value.bits() <= width.into() && value >= least;
                        let is_negative = written.is_some()
                            && value > BigInt::ZERO
                            && value.bits() == u64::from(width);
                        let value =
                            if is_negative { value - (BigInt::from(1) << width) } else { value };
                        (fits || written.is_none()).then(|| self.big_int(ty, &value))
                    }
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
        while self.known.extents.len() <= id.index() {
            let constant = &self.module.constants[ConstId::new(self.known.extents.len())];
            let mut extent = Extent::around(
                constant.parts().iter().map(|part| self.known.extents[part.index()]),
            );
            extent.parts = extent.parts.max(match &constant.kind {
                // At this rate, any one string is within the limit.
                ConstKind::Bytes(bytes) => (bytes.len() / 64) as u32,
                ConstKind::Numbers(numbers) => numbers.len() as u32,
                _ => 0,
            });
            self.known.extents.push(extent);
        }
        self.known.extents[id.index()]
    }
}
