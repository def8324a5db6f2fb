//! The slots whose padding MLIR's `--sroa` gets wrong.
//!
//! It splits a slot into its fields, and a copy of the whole into copies of those. But what is
//! padding in a union's LLVM type is data of its other members.

use rustc_hash::FxHashSet;

use super::address::{as_slot, is_gep, origin};
use super::sizes::Sizes;
use crate::ir::{Arena, Body, Module, Type, TypeId, Value, find_attachment};
use crate::to_mlir::call::Call;
use crate::vocabulary::MdKind;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gaps {
    #[default]
    None,
    Some,
    /// In a type that clang has named as a union.
    InUnion,
}

pub struct Padding {
    gaps: Arena<TypeId, Gaps>,
    /// The sizes of the types that have [`Gaps::InUnion`].
    union_sizes: FxHashSet<u64>,
}

impl Padding {
    /// `order` has each type behind its parts.
    pub fn new(module: &Module<'_>, order: &[TypeId], sizes: &Sizes) -> Self {
        let types = &module.types;
        let mut all = Self {
            gaps: Arena::filled(Gaps::None, types.table.len()),
            union_sizes: <_>::default(),
        };
        for &id in order {
            let is_struct = types.fields(id).is_some();
            if !is_struct && !matches!(types[id], Type::Array { .. }) {
                continue;
            }
            let Some(size) = sizes.layout(id).map(|whole| whole.size()) else { continue };
            let members = types.members(id);
            let mut used = 0u64;
            let mut has_gaps = false;
            for member in members.iter().filter_map(|&member| sizes.layout(member)) {
                used = used.saturating_add(member.size());
                has_gaps |= member.bits != member.size().saturating_mul(8);
            }
            let own = if has_gaps || is_struct && used != size { Gaps::Some } else { Gaps::None };
            let gaps = members.iter().fold(own, |most, &member| most.max(all.gaps[member]));
            let is_union = matches!(types[id], Type::Named(named)
                if types.structs[named].name.text().is_some_and(|name| name.starts_with(b"union.")));
            all.gaps[id] = if is_union && gaps > Gaps::None { Gaps::InUnion } else { gaps };
            if all.gaps[id] == Gaps::InUnion {
                all.union_sizes.insert(size);
            }
        }
        all
    }

    #[inline]
    pub fn is_in_union(&self, ty: TypeId) -> bool {
        self.gaps[ty] == Gaps::InUnion
    }

    /// Whether the copy `call` is, or after inlining may be, of a slot whose gaps may hold data.
    pub fn is_copied(&self, module: &Module<'_>, body: &Body<'_>, call: &Call<'_>) -> bool {
        let [to, from, len, ..] = *call.args else { return false };
        let Some(len) = module.as_int(len) else { return false };
        // That lists the bytes that matter, and clang leaves out only true padding.
        let is_described =
            find_attachment(body.attachments(call.inst), MdKind::TbaaStruct).is_some();
        let is_at_risk = |pointer: Value| match as_slot(body, origin(body, pointer, is_gep)) {
            Some((_, element)) => {
                self.gaps[element] >= if is_described { Gaps::InUnion } else { Gaps::Some }
            }
            _ => pointer.as_const().is_none() && self.union_sizes.contains(&len),
        };
        is_at_risk(to) || is_at_risk(from)
    }
}
