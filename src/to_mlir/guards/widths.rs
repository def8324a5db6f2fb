//! The types that have fewer bits than MLIR's `--mem2reg` counts.
//!
//! It compares a slot and an access by their bytes, and then casts one to the other. That is invalid
//! for `<3 x float>` and the `<4 x float>` by which clang accesses it, and for `i1` and `i8`.

use super::address::{as_slot, is_gep, origin};
use crate::ir::{Arena, Body, Inst, Module, Op, Type, TypeId, Value};

/// What a type is or holds.
#[derive(Clone, Copy, Default)]
struct Parts {
    has_short_vector: bool,
    /// For each integer that does not fill its last byte, the bit for its size.
    short_integers: u32,
}

pub struct Widths(Arena<TypeId, Parts>);

fn size_bit(bits: u32) -> u32 {
    1 << bits.div_ceil(8).min(31)
}

impl Widths {
    /// `order` has each type behind its parts.
    pub fn new(module: &Module<'_>, order: &[TypeId]) -> Self {
        let types = &module.types;
        let short_bits = |ty| types.int_bits(ty).filter(|bits| bits % 8 != 0);
        let mut all = Arena::filled(Parts::default(), types.table.len());
        for &id in order {
            let mut parts = Parts::default();
            if let Type::Vector { len, element, .. } = types[id] {
                parts.has_short_vector = !len.is_power_of_two() || short_bits(element).is_some();
            } else {
                parts.short_integers = short_bits(id).map_or(0, size_bit);
                for &member in types.members(id) {
                    let inner: Parts = all[member];
                    parts.has_short_vector |= inner.has_short_vector;
                    parts.short_integers |= inner.short_integers;
                }
            }
            all[id] = parts;
        }
        Self(all)
    }

    #[inline]
    pub fn has_short_vector(&self, ty: TypeId) -> bool {
        self.0[ty].has_short_vector
    }

    /// The address of a load or store that would become such a cast. A slot that holds a short
    /// vector is guarded as a whole instead.
    #[inline]
    pub fn miscast(&self, module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> Option<Value> {
        let (accessed, address) = match (inst.op, body.operands(inst)) {
            (Op::Load(_), &[address]) => (inst.ty, address),
            (Op::Store(_), &[value, address]) => (module.type_of(body, value), address),
            _ => return None,
        };
        let (_, held) = as_slot(body, origin(body, address, is_gep))?;
        let (types, slot) = (&module.types, self.0[held]);
        if held == accessed || slot.has_short_vector {
            return None;
        }
        let fills_short_integer = slot.short_integers != 0
            && (!types.is_aggregate(held)
                || (types.int_bits(accessed)).is_some_and(|bits| {
                    bits % 8 == 0 && slot.short_integers & size_bit(bits) != 0
                }));
        (fills_short_integer || self.has_short_vector(accessed)).then_some(address)
    }
}
