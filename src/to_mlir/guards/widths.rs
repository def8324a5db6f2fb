//! The types that have fewer bits than MLIR's `--mem2reg` counts.
//!
//! It compares a slot and an access by their bytes, and then casts one to the other. That is invalid
//! for `<3 x float>` and the `<4 x float>` by which clang accesses it, and for `i1` and `i8`.

use super::address::{accessed, as_slot, unfolded};
use crate::ir::{Arena, Body, Inst, Module, Type, TypeId, Value};

pub struct Widths {
    /// For each type, whether it is or holds such a vector.
    short_vectors: Arena<TypeId, bool>,
    has_any: bool,
}

pub fn is_short_integer(module: &Module<'_>, ty: TypeId) -> bool {
    module.types.int_bits(ty).is_some_and(|bits| bits % 8 != 0)
}

impl Widths {
    /// `order` has each type behind its parts.
    pub fn new(module: &Module<'_>, order: &[TypeId]) -> Self {
        let types = &module.types;
        let mut all = Arena::filled(false, types.table.len());
        for &id in order {
            all[id] = match types[id] {
                Type::Vector { len, element, .. } => {
                    !len.is_power_of_two() || is_short_integer(module, element)
                }
                _ => types.members(id).iter().any(|&member| all[member]),
            };
        }
        Self { has_any: all.items.contains(&true), short_vectors: all }
    }

    #[inline]
    pub fn has_short_vector(&self, ty: TypeId) -> bool {
        self.short_vectors[ty]
    }

    /// Whether any access may be [miscast](Self::miscast) where no slot is of a short integer.
    #[inline]
    pub fn has_short_vectors(&self) -> bool {
        self.has_any
    }

    /// The address of a load or store that would become such a cast. An aggregate is never cast,
    /// and a slot that holds a short vector is guarded as a whole.
    #[inline]
    pub fn miscast(&self, module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> Option<Value> {
        let (accessed, address) = accessed(module, body, inst)?;
        let (_, held) = as_slot(body, unfolded(module, body, address))?;
        let is_cast = held != accessed
            && !module.types.is_aggregate(held)
            && !module.types.is_aggregate(accessed);
        let is_short = || is_short_integer(module, held) || self.has_short_vector(accessed);
        (is_cast && !self.has_short_vector(held) && is_short()).then_some(address)
    }
}
