//! The types of values and attributes.

use crate::arena::{Arena, Text, entity};
use crate::vocabulary::FloatKind;

entity!(
    /// An index into [`Types`] or, past its end, into [`super::Pool::types`].
    TypeId
);

/// The types that every table has at these places.
impl TypeId {
    pub const VOID: Self = Self::at(0);
    pub const TOKEN: Self = Self::at(3);
    pub const PTR: Self = Self::at(4);
    pub const I1: Self = Self::at(5);
    pub const I32: Self = Self::at(8);
    pub const I64: Self = Self::at(9);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    Int(u32),
    /// `ui64`, which only attributes have.
    Unsigned(u32),
    Float(FloatKind),
    Vector {
        len: u32,
        scalable: bool,
        element: TypeId,
    },
    /// The builtin `(i32, f64) -> i32`.
    Mapping {
        inputs: Box<[TypeId]>,
        results: Box<[TypeId]>,
    },

    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    /// A pointer into this address space.
    Ptr(u32),
    Array {
        len: u64,
        element: TypeId,
    },
    /// One without fields is opaque.
    Struct {
        name: Option<Text<'a>>,
        fields: Option<Box<[TypeId]>>,
        packed: bool,
    },
    Function {
        result: TypeId,
        params: Box<[TypeId]>,
        variadic: bool,
    },
    Target {
        name: Text<'a>,
        types: Box<[TypeId]>,
        integers: Box<[u32]>,
    },
}

/// The types of a module.
#[derive(Default)]
pub struct Types<'a> {
    pub table: Arena<TypeId, Type<'a>>,
    /// All of them, each after its parts.
    pub order: Vec<TypeId>,
}
