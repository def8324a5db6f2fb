//! Constants. Equal constants share an id, so each value has one spelling here.

use std::ops::Index;

use num_bigint::{BigInt, BigUint};

use super::{BlockId, GlobalId, Interner, Op, Text, Type, TypeId, Types, entity};
use crate::vocabulary::Flags;

entity!(ConstId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant<'a> {
    pub ty: TypeId,
    pub kind: ConstKind<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind<'a> {
    /// The zero-extended bits of an integer or byte whose type has at most 64.
    Int(u64),
    /// The bits of an integer of a wider type.
    WideInt(Box<BigUint>),
    /// The bits in the type's own format, low half first, as `APFloat::bitcastToAPInt` has them.
    Float([u64; 2]),
    /// `null`, `none` or `zeroinitializer`; never of an integer, byte or floating-point type.
    Zero,
    Undef,
    Poison,
    Global(GlobalId),
    /// An array of `i8` or `b8` that is not all zero.
    Bytes(Text<'a>),
    /// The bits of the numbers in a table (see `Types::table_element`), which are not all zero.
    Numbers(Box<[u64]>),
    /// A struct, array or vector that none of the other forms can hold.
    Aggregate(Box<[ConstId]>),
    /// A vector of one repeated element.
    Splat(ConstId),
    Expr(Box<ConstExpr>),
    BlockAddress(GlobalId, BlockId),
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    /// The operands of `ptrauth`, as written.
    PtrAuth(Box<[ConstId]>),
    /// Only ever a callee.
    Asm(Box<InlineAsm<'a>>),
}

/// An instruction on constants. Operations that LLVM 22 no longer takes here are allowed too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    pub op: Op,
    pub flags: Flags,
    /// Laid out as the operands of the instruction `op`.
    pub operands: Box<[ConstId]>,
    /// The byte range of `getelementptr inrange`.
    pub in_range: Option<(i64, i64)>,
}

impl ConstExpr {
    /// Without flags.
    pub fn new(op: Op, operands: &[ConstId]) -> Self {
        Self { op, flags: Flags::empty(), operands: operands.into(), in_range: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm<'a> {
    pub text: Text<'a>,
    pub constraints: Text<'a>,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwinds: bool,
}

impl Constant<'_> {
    #[inline]
    pub fn as_int(&self) -> Option<u64> {
        match self.kind {
            ConstKind::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits of a number of at most 64.
    fn narrow_bits(&self) -> Option<u64> {
        match self.kind {
            ConstKind::Int(bits) | ConstKind::Float([bits, 0]) => Some(bits),
            _ => None,
        }
    }

    /// The bits of an integer or floating-point number, unsigned.
    pub fn bits(&self) -> Option<BigInt> {
        match &self.kind {
            ConstKind::Int(bits) => Some((*bits).into()),
            ConstKind::WideInt(bits) => Some((**bits).clone().into()),
            ConstKind::Float([low, high]) => Some((BigInt::from(*high) << 64) + low),
            _ => None,
        }
    }

    /// Whether all its bits are zero.
    pub fn is_zero(&self) -> bool {
        match &self.kind {
            ConstKind::Int(0) | ConstKind::Float([0, 0]) | ConstKind::Zero => true,
            ConstKind::WideInt(bits) => bits.bits() == 0,
            _ => false,
        }
    }

    /// The constants that it is made of.
    pub fn parts(&self) -> &[ConstId] {
        match &self.kind {
            ConstKind::Aggregate(parts) | ConstKind::PtrAuth(parts) => parts,
            ConstKind::Splat(element) => std::slice::from_ref(element),
            ConstKind::Expr(expr) => &expr.operands,
            _ => &[],
        }
    }
}

/// Keeps the low `width` (1 to 64) bits.
#[inline]
pub fn low_bits(bits: u64, width: u32) -> u64 {
    bits & (u64::MAX >> (64 - width))
}

/// Reads the low `width` (1 to 64) bits as a signed number.
#[inline]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// A constant's parts have lower ids than it has.
#[derive(Clone, Debug, Default)]
pub struct Constants<'a> {
    pub table: Interner<ConstId, Constant<'a>>,
}

impl<'a> Constants<'a> {
    /// `kind` must be the canonical form; the other constructors find it.
    pub fn intern(&mut self, ty: TypeId, kind: ConstKind<'a>) -> ConstId {
        self.table.intern(Constant { ty, kind })
    }

    /// `value`, cut or sign-extended to the integer type `ty`.
    pub fn int(&mut self, types: &Types<'_>, ty: TypeId, value: i64) -> ConstId {
        match types.int_or_byte_bits(ty) {
            Some(width @ ..=64) => self.intern(ty, ConstKind::Int(low_bits(value as u64, width))),
            _ => self.big_int(types, ty, &value.into()),
        }
    }

    /// `value`, cut to the integer type `ty`.
    pub fn big_int(&mut self, types: &Types<'_>, ty: TypeId, value: &BigInt) -> ConstId {
        let width = types.int_or_byte_bits(ty).unwrap_or(64);
        let bits = match value.to_biguint() {
            Some(bits) if bits.bits() <= width.into() => bits,
            _ => (value & ((BigInt::from(1) << width) - 1u8)).into_parts().1,
        };
        let kind = match width {
            ..=64 => ConstKind::Int(bits.iter_u64_digits().next().unwrap_or(0)),
            _ => ConstKind::WideInt(Box::new(bits)),
        };
        self.intern(ty, kind)
    }

    pub fn zero(&mut self, types: &Types<'_>, ty: TypeId) -> ConstId {
        match types[ty] {
            Type::Int(_) | Type::Byte(_) => self.int(types, ty, 0),
            Type::Float(_) => self.intern(ty, ConstKind::Float([0, 0])),
            _ => self.intern(ty, ConstKind::Zero),
        }
    }

    pub fn bytes(&mut self, ty: TypeId, bytes: Text<'a>) -> ConstId {
        let zero = bytes.iter().all(|&byte| byte == 0);
        self.intern(ty, if zero { ConstKind::Zero } else { ConstKind::Bytes(bytes) })
    }

    /// `ty` must be a table.
    pub fn numbers(&mut self, ty: TypeId, numbers: Box<[u64]>) -> ConstId {
        let zero = numbers.iter().all(|&bits| bits == 0);
        self.intern(ty, if zero { ConstKind::Zero } else { ConstKind::Numbers(numbers) })
    }

    pub fn splat(&mut self, ty: TypeId, element: ConstId) -> ConstId {
        let kind = self.uniform(&[element]).unwrap_or(ConstKind::Splat(element));
        self.intern(ty, kind)
    }

    /// The struct, array or vector `ty` with these elements, folded as LLVM folds it.
    pub fn aggregate(&mut self, types: &Types<'_>, ty: TypeId, elements: &[ConstId]) -> ConstId {
        let compact = self.uniform(elements).or_else(|| match types[ty] {
            Type::Vector { .. } if elements.iter().all(|&element| element == elements[0]) => {
                Some(ConstKind::Splat(elements[0]))
            }
            Type::Array { element, .. } if types.int_or_byte_bits(element) == Some(8) => {
                let bytes = elements.iter().map(|&element| Some(self[element].as_int()? as u8));
                Some(ConstKind::Bytes(bytes.collect::<Option<Vec<u8>>>()?.into()))
            }
            _ => {
                types.table_element(ty)?;
                let numbers = elements.iter().map(|&element| self[element].narrow_bits());
                numbers.collect::<Option<_>>().map(ConstKind::Numbers)
            }
        });
        self.intern(ty, compact.unwrap_or_else(|| ConstKind::Aggregate(elements.into())))
    }

    fn uniform(&self, elements: &[ConstId]) -> Option<ConstKind<'a>> {
        if elements.iter().all(|&element| self[element].is_zero()) {
            return Some(ConstKind::Zero);
        }
        [ConstKind::Undef, ConstKind::Poison]
            .into_iter()
            .find(|kind| elements.iter().all(|&element| self[element].kind == *kind))
    }

    /// One member of an aggregate or a vector; `None` if `whole` is an expression.
    pub fn member(&mut self, types: &Types<'_>, whole: ConstId, index: u64) -> Option<ConstId> {
        let ty = types.member(self[whole].ty, index)?;
        let at = usize::try_from(index).ok()?;
        match &self[whole].kind {
            ConstKind::Zero => Some(self.zero(types, ty)),
            ConstKind::Undef => Some(self.intern(ty, ConstKind::Undef)),
            ConstKind::Poison => Some(self.intern(ty, ConstKind::Poison)),
            ConstKind::Splat(element) => Some(*element),
            ConstKind::Aggregate(members) => members.get(at).copied(),
            ConstKind::Bytes(bytes) => {
                let byte = *bytes.get(at)?;
                Some(self.intern(ty, ConstKind::Int(byte.into())))
            }
            ConstKind::Numbers(numbers) => {
                let bits = *numbers.get(at)?;
                let kind = match types[ty] {
                    Type::Float(_) => ConstKind::Float([bits, 0]),
                    _ => ConstKind::Int(bits),
                };
                Some(self.intern(ty, kind))
            }
            _ => None,
        }
    }
}

impl<'a> Index<ConstId> for Constants<'a> {
    type Output = Constant<'a>;

    #[inline]
    fn index(&self, id: ConstId) -> &Constant<'a> {
        &self.table[id]
    }
}
