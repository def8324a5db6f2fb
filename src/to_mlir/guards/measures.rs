//! The slots and accesses that `--mem2reg` and `--sroa` cannot measure, or cannot cast.
//!
//! They abort at the size of a scalable vector or a target's type. They turn a pointer that is read
//! in another address space into an `addrspacecast`, which changes it. And on a big-endian target
//! they take the first bytes of a number by a shift, even if it is no integer.

use super::address::{MOST_STEPS, accessed, slot_at};
use super::alignment::MOST_ELEMENTS;
use super::sizes::Sizes;
use crate::ir::layout::DataLayout;
use crate::ir::{Arena, Body, Inst, InstId, Module, Op, Type, TypeId, Value};

pub struct Measures {
    /// For each type, whether it is or holds one whose size MLIR cannot tell.
    unknown: Arena<TypeId, bool>,
    is_big_endian: bool,
    /// If not, no access is at risk.
    pub are_needed: bool,
}

impl Measures {
    /// `order` has each type behind its parts.
    pub fn new(module: &Module<'_>, order: &[TypeId]) -> Self {
        let types = &module.types;
        let mut unknown = Arena::filled(false, types.table.len());
        for &id in order {
            unknown[id] = match types[id] {
                Type::Vector { scalable, .. } => scalable,
                Type::Target(_) => true,
                _ => types.is_aggregate(id) && types.members(id).iter().any(|&it| unknown[it]),
            };
        }
        let is_big_endian = DataLayout::of(module).big_endian;
        let has_spaces = types.table.iter().any(|(_, ty)| matches!(ty, Type::Ptr(1..)));
        let are_needed = is_big_endian || has_spaces || unknown.items.contains(&true);
        Self { unknown, is_big_endian, are_needed }
    }

    #[inline]
    pub fn is_unknown(&self, ty: TypeId) -> bool {
        self.unknown[ty]
    }

    /// The slot of known size that must stay whole for the sake of the load or store `inst`.
    pub fn endangered_slot(
        &self,
        module: &Module<'_>,
        sizes: &Sizes,
        body: &Body<'_>,
        inst: &Inst,
    ) -> Option<InstId> {
        let (types, (accessed, address)) = (&module.types, accessed(module, body, inst)?);
        let (slot, whole) = slot_at(body, address)?;
        if self.unknown[whole]
            || matches!(types[whole], Type::Array { len, .. } if len > MOST_ELEMENTS)
        {
            return None;
        }
        let is_pointer = |ty| matches!(types[ty], Type::Ptr(_));
        let is_shifted = self.is_big_endian && matches!(inst.op, Op::Load(_));
        let is_at_risk =
            match type_at(module, body, address).and_then(|ty| first_number(module, ty)) {
                _ if self.unknown[accessed] => true,
                _ if types.is_aggregate(accessed) => false,
                Some(held) if is_pointer(held) && is_pointer(accessed) && held != accessed => true,
                Some(held) => {
                    is_shifted
                        && types.int_bits(held).is_none()
                        && sizes.bytes(accessed) < sizes.bytes(held)
                }
                None => is_shifted,
            };
        is_at_risk.then_some(slot)
    }
}

/// `ty`, its first member, the first of that, and so on.
fn beginnings(module: &Module<'_>, ty: TypeId) -> impl Iterator<Item = TypeId> {
    let types = &module.types;
    std::iter::successors(Some(ty), |&ty| types.member(ty, 0).filter(|_| types.is_aggregate(ty)))
        .take(MOST_STEPS)
}

fn first_number(module: &Module<'_>, ty: TypeId) -> Option<TypeId> {
    beginnings(module, ty).find(|&ty| !module.types.is_aggregate(ty))
}

/// What a slot holds at `address`, a fixed place of it, if each step there follows its own type.
fn type_at(module: &Module<'_>, body: &Body<'_>, address: Value) -> Option<TypeId> {
    let inst = &body.insts[address.as_inst()?];
    match (inst.op, body.operands(inst)) {
        (Op::Alloca { element, .. }, _) => Some(element),
        (Op::Gep { element }, &[base, first, ref indices @ ..])
            if module.as_int(first) == Some(0) =>
        {
            let outer =
                beginnings(module, type_at(module, body, base)?).find(|&it| it == element)?;
            indices.iter().try_fold(outer, |ty, &at| module.types.member(ty, module.as_int(at)?))
        }
        _ => None,
    }
}
