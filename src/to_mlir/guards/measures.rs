//! The slots and accesses that `--mem2reg` and `--sroa` cannot measure, or cannot cast.
//!
//! They abort at the size of a scalable vector or a target's type. They turn a pointer that is read
//! in another address space into an `addrspacecast`, which changes it. And on a big-endian target
//! they take the first bytes of a number by a shift, even if it is no integer.

use rustc_hash::FxHashSet;

use super::address::{MOST_STEPS, accessed, as_slot, slot_at, unfolded};
use super::alignment::MOST_ELEMENTS;
use super::inlining::Inlining;
use super::pins::pins;
use super::sizes::Sizes;
use super::whole::slot_bytes;

use crate::ir::{Arena, Body, Inst, InstId, Module, Op, Type, TypeId, Value};
use crate::vocabulary::release::MlirVersion;

pub struct Measures {
    /// For each type, whether it is or holds one whose size MLIR cannot tell.
    unknown: Arena<TypeId, bool>,
    /// For each type, the pointers that it is or holds.
    pointers: Arena<TypeId, Pointers>,
    is_big_endian: bool,
    /// If not, nothing is at risk.
    are_needed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Pointers {
    None,
    All(TypeId),
    Mixed,
}

impl Pointers {
    fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }
}

impl Measures {
    /// `order` has each type behind its parts.
    pub fn new(module: &Module<'_>, order: &[TypeId], is_big_endian: bool) -> Self {
        let types = &module.types;
        let mut unknown = Arena::filled(false, types.table.len());
        let mut pointers = Arena::filled(Pointers::None, types.table.len());
        for &id in order {
            match types[id] {
                Type::Vector { scalable, .. } => unknown[id] = scalable,
                Type::Target(_) => unknown[id] = true,
                Type::Ptr(_) => pointers[id] = Pointers::All(id),
                _ if types.is_aggregate(id) => {
                    for &member in types.members(id) {
                        unknown[id] |= unknown[member];
                        pointers[id] = pointers[id].with(pointers[member]);
                    }
                }
                _ => {}
            }
        }

        let has_spaces = types.table.iter().any(|(_, ty)| matches!(ty, Type::Ptr(1..)));
        let are_needed = is_big_endian || has_spaces || unknown.items.contains(&true);
        Self { unknown, pointers, is_big_endian, are_needed }
    }

    #[inline]
    pub fn is_unknown(&self, ty: TypeId) -> bool {
        self.unknown[ty]
    }

    /// For each slot of `body` that is at risk, the use that pins it, or itself; sorted.
    pub fn pins(
        &self,
        module: &Module<'_>,
        (sizes, inlining): (&Sizes, &Inlining),
        body: &Body<'_>,
        release: MlirVersion,
    ) -> Vec<InstId> {
        if !self.are_needed {
            return Vec::new();
        }
        let mut slots = FxHashSet::default();
        for inst in &body.insts.items {
            let is_measured = match inst.op {
                Op::Load(_) | Op::Store(_) => true,
                Op::Call(_) => match module.intrinsic_name(body.operands(inst)[0]) {
                    Some(name) => name.starts_with(b"llvm.mem"),
                    None => inlining.inlined_callee(module, body, inst).is_some(),
                },
                _ => false,
            };
            if is_measured {
                let used = body
                    .operands(inst)
                    .iter()
                    .filter_map(|&it| as_slot(body, unfolded(module, body, it)));
                slots.extend(used.filter(|&(_, ty)| self.unknown[ty]));
            }
            slots.extend(self.endangered_slot(module, sizes, body, inst));
        }
        let (mut all, mut others) = (Vec::new(), Vec::new());
        for (slot, ty) in slots {
            let bytes = sizes.layout(ty).and_then(|layout| slot_bytes(module, ty, layout));
            // A pinned use does not keep `--sroa` from measuring the others.
            let is_split = module.types.is_aggregate(ty) && !self.unknown[ty];
            if bytes.is_some() || is_split { all.push(slot) } else { others.push(slot) }
        }
        if !others.is_empty() {
            all.extend(pins(module, body, others, release));
        }
        all.sort_unstable();
        all
    }

    /// The slot of known size that `inst` puts at risk, and its type.
    fn endangered_slot(
        &self,
        module: &Module<'_>,
        sizes: &Sizes,
        body: &Body<'_>,
        inst: &Inst,
    ) -> Option<(InstId, TypeId)> {
        let types = &module.types;
        let is_copy =
            |name: &[u8]| name.starts_with(b"llvm.memcpy.") || name.starts_with(b"llvm.memmove.");
        // The type that it takes the place for, and how many bytes it reads there.
        let (address, seen_as, read) = match (inst.op, body.operands(inst)) {
            (Op::Gep { element }, &[base, ..]) if self.unknown[element] => (base, element, None),
            (Op::Call(_), &[callee, _, from, len, ..])
                if module.intrinsic_name(callee).is_some_and(is_copy) =>
            {
                (from, TypeId::I8, module.as_int(len))
            }
            _ => {
                let (ty, address) = accessed(module, body, inst)?;
                let is_read = matches!(inst.op, Op::Load(_)) && !types.is_aggregate(ty);
                (address, ty, is_read.then(|| sizes.bytes(ty)))
            }
        };
        let (slot, whole) = slot_at(body, address)?;
        if self.unknown[whole]
            || matches!(types[whole], Type::Array { len, .. } if len > MOST_ELEMENTS)
        {
            return None;
        }
        let held = type_at(module, body, address).and_then(|ty| first_number(module, ty));
        let changes_space = matches!(types[seen_as], Type::Ptr(_))
            && self.pointers[held.unwrap_or(whole)].with(Pointers::All(seen_as)) == Pointers::Mixed;
        let is_shifted = |read| {
            held.is_none_or(|held| types.int_bits(held).is_none() && read < sizes.bytes(held))
        };
        (self.unknown[seen_as]
            || changes_space
            || self.is_big_endian && read.is_some_and(is_shifted))
        .then_some((slot, whole))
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
