//! Types. Equal types share an id; a named struct is equal only to itself.

use std::fmt::{self, Write};
use std::ops::Index;

use super::{Arena, Interner, Symbol, Text, entity, printable};
use crate::vocabulary::FloatKind;

entity!(TypeId);
entity!(StructId);

/// LLVM's own limit on the width of an integer type.
pub const MAX_INT_BITS: u32 = 1 << 23;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Int(u32),
    /// So many bits of raw memory, which may hold a pointer or be poison in part. Since LLVM 23.
    Byte(u32),
    Float(FloatKind),
    /// A pointer into this address space.
    Ptr(u32),
    Array {
        len: u64,
        element: TypeId,
    },
    Vector {
        len: u32,
        scalable: bool,
        element: TypeId,
    },
    Struct(Fields),
    Named(StructId),
    Function(Signature),
    Target(Box<TargetType<'a>>),
}

impl Type<'_> {
    /// The types that it is spelled with. A named struct has none.
    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut TypeId> {
        let (single, many): (_, &mut [TypeId]) = match self {
            Self::Array { element, .. } | Self::Vector { element, .. } => (Some(element), &mut []),
            Self::Struct(fields) => (None, &mut fields.types),
            Self::Function(signature) => (Some(&mut signature.result), &mut signature.params),
            Self::Target(target) => (None, &mut target.types),
            _ => (None, &mut []),
        };
        single.into_iter().chain(many)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fields {
    pub types: Box<[TypeId]>,
    pub packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: TypeId,
    pub params: Box<[TypeId]>,
    pub variadic: bool,
}

/// `target("name", types, integers)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetType<'a> {
    pub name: Text<'a>,
    pub types: Box<[TypeId]>,
    pub integers: Box<[u32]>,
}

/// No struct contains itself, but a chain of named structs may be of any length.
#[derive(Clone, Debug)]
pub struct NamedStruct<'a> {
    pub name: Symbol<'a>,
    /// `None` if opaque.
    pub fields: Option<Fields>,
}

/// Apart from the fields of a named struct, a type's parts have lower ids than it has.
#[derive(Clone, Debug)]
pub struct Types<'a> {
    pub table: Interner<TypeId, Type<'a>>,
    pub structs: Arena<StructId, NamedStruct<'a>>,
}

/// Gives the commonest types fixed ids, so that naming one needs no lookup.
macro_rules! fixed_types {
    ($($index:literal $name:ident = $ty:expr;)*) => {
        impl TypeId {
            $(pub const $name: Self = Self::at($index);)*
        }

        impl Default for Types<'_> {
            fn default() -> Self {
                let mut table = Interner::default();
                $(table.intern($ty);)*
                Self { table, structs: Arena::default() }
            }
        }
    };
}

fixed_types! {
    0 VOID = Type::Void;
    1 LABEL = Type::Label;
    2 METADATA = Type::Metadata;
    3 TOKEN = Type::Token;
    4 PTR = Type::Ptr(0);
    5 I1 = Type::Int(1);
    6 I8 = Type::Int(8);
    7 I16 = Type::Int(16);
    8 I32 = Type::Int(32);
    9 I64 = Type::Int(64);
    10 FLOAT = Type::Float(FloatKind::Float);
    11 DOUBLE = Type::Float(FloatKind::Double);
    12 BFLOAT = Type::Float(FloatKind::BFloat);
}

impl<'a> Types<'a> {
    pub fn intern(&mut self, ty: Type<'a>) -> TypeId {
        self.table.intern(ty)
    }

    #[inline]
    pub fn int_bits(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            Type::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The width of an integer or byte type. The constants of both are held as integers.
    #[inline]
    pub fn int_or_byte_bits(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            Type::Int(bits) | Type::Byte(bits) => Some(bits),
            _ => None,
        }
    }

    /// The element of a vector; any other type is its own scalar.
    #[inline]
    pub fn scalar(&self, ty: TypeId) -> TypeId {
        match self[ty] {
            Type::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// `scalar`, or a vector of it if `like` is a vector.
    pub fn shaped_like(&mut self, like: TypeId, scalar: TypeId) -> TypeId {
        match self[like] {
            Type::Vector { len, scalable, .. } => {
                self.intern(Type::Vector { len, scalable, element: scalar })
            }
            _ => scalar,
        }
    }

    /// The length of a vector and whether it is scalable; `None` for any other type.
    #[inline]
    pub fn vector_shape(&self, ty: TypeId) -> Option<(u32, bool)> {
        match self[ty] {
            Type::Vector { len, scalable, .. } => Some((len, scalable)),
            _ => None,
        }
    }

    /// How many members an array, a struct or a vector of fixed length has.
    pub fn member_count(&self, ty: TypeId) -> Option<u64> {
        match self[ty] {
            Type::Array { len, .. } => Some(len),
            Type::Vector { len, scalable, .. } => (!scalable).then_some(len.into()),
            _ => Some(self.fields(ty)?.types.len() as u64),
        }
    }

    /// The element of a table: a long array of numbers of at most 64 bits, other than bytes. Its
    /// numbers are no constants of their own, since hashing millions misses every cache.
    pub fn table_element(&self, ty: TypeId) -> Option<TypeId> {
        let Type::Array { len: 16.., element } = self[ty] else { return None };
        let fits = match self[element] {
            Type::Int(width) => width <= 64 && width != 8,
            Type::Float(kind) => kind.bits() <= 64,
            _ => false,
        };
        fits.then_some(element)
    }

    /// The fields of a literal struct, or of a named one that is not opaque.
    #[inline]
    pub fn fields(&self, ty: TypeId) -> Option<&Fields> {
        match &self[ty] {
            Type::Struct(fields) => Some(fields),
            Type::Named(id) => self.structs[*id].fields.as_ref(),
            _ => None,
        }
    }

    #[inline]
    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        match &self[ty] {
            Type::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// Whether it is an array, or a struct that has a body.
    #[inline]
    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Array { .. }) || self.fields(ty).is_some()
    }

    /// The types that a value of `ty` directly contains.
    pub fn members(&self, ty: TypeId) -> &[TypeId] {
        match &self[ty] {
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                std::slice::from_ref(element)
            }
            _ => self.fields(ty).map_or(&[], |fields| &fields.types),
        }
    }

    /// The type at `index` of a struct, array or vector. Only a struct's bounds are checked.
    #[inline]
    pub fn member(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match self[ty] {
            Type::Array { element, .. } | Type::Vector { element, .. } => Some(element),
            _ => self.fields(ty)?.types.get(usize::try_from(index).ok()?).copied(),
        }
    }
}

/// Where [`Types::describe`] cuts a type short.
const LONGEST_DESCRIPTION: usize = 120;

impl Types<'_> {
    /// `ty` as LLVM spells it, for a message: a long one ends in `...`.
    pub fn describe(&self, ty: TypeId) -> String {
        let mut text = String::new();
        if self.spell(&mut text, ty).is_err() {
            text.push_str("...");
        }
        text
    }

    /// Fails once `text` is long enough.
    fn spell(&self, text: &mut String, ty: TypeId) -> fmt::Result {
        if text.len() > LONGEST_DESCRIPTION {
            return Err(fmt::Error);
        }
        let mut enclose = |open: &str, parts: &[TypeId], close: &str| {
            text.push_str(open);
            for (index, &part) in parts.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { ", " });
                self.spell(text, part)?;
            }
            text.write_str(close)
        };
        match &self[ty] {
            Type::Void => text.write_str("void"),
            Type::Label => text.write_str("label"),
            Type::Metadata => text.write_str("metadata"),
            Type::Token => text.write_str("token"),
            Type::X86Amx => text.write_str("x86_amx"),
            Type::Int(bits) => write!(text, "i{bits}"),
            Type::Byte(bits) => write!(text, "b{bits}"),
            Type::Float(kind) => text.write_str(kind.ll()),
            Type::Ptr(0) => text.write_str("ptr"),
            Type::Ptr(space) => write!(text, "ptr addrspace({space})"),
            Type::Named(id) => write!(text, "%{}", self.structs[*id].name),
            Type::Array { len, element } => enclose(&format!("[{len} x "), &[*element], "]"),
            Type::Vector { len, scalable, element } => {
                let vscale = if *scalable { "vscale x " } else { "" };
                enclose(&format!("<{vscale}{len} x "), &[*element], ">")
            }
            Type::Struct(Fields { types, packed: false }) if types.is_empty() => {
                text.write_str("{}")
            }
            Type::Struct(Fields { types, packed: false }) => enclose("{ ", types, " }"),
            Type::Struct(Fields { types, packed: true }) => enclose("<{ ", types, " }>"),
            Type::Function(Signature { result, params, variadic }) => {
                enclose("", &[*result], " ")?;
                let dots = if params.is_empty() { "...)" } else { ", ...)" };
                enclose("(", params, if *variadic { dots } else { ")" })
            }
            Type::Target(target) => {
                let comma = if target.types.is_empty() { "" } else { ", " };
                enclose(
                    &format!("target(\"{}\"{comma}", printable(&target.name)),
                    &target.types,
                    "",
                )?;
                target
                    .integers
                    .iter()
                    .take(8)
                    .try_for_each(|integer| write!(text, ", {integer}"))?;
                text.write_str(")")
            }
        }
    }
}

impl<'a> Index<TypeId> for Types<'a> {
    type Output = Type<'a>;

    #[inline]
    fn index(&self, id: TypeId) -> &Type<'a> {
        &self.table[id]
    }
}
