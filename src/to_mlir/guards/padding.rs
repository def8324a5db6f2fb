//! The slots whose padding MLIR's `--sroa` and `--mem2reg` get wrong.
//!
//! The first splits a slot into its fields, and a copy of the whole into copies of those. But what
//! is padding in a union's LLVM type is data of its other members. The second takes a vector for
//! as wide as its slot, and casts `<3 x float>` to the `<4 x float>` by which clang accesses it.

use rustc_hash::FxHashSet;

use super::MOST_STEPS;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, AttrValue, Body, GlobalId, Inst, Module, Op, Type, TypeId, Value, find_attachment,
};
use crate::to_mlir::call::Call;
use crate::vocabulary::{AttrKind, MdKind};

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
    /// The types that are or hold a vector that has fewer bits than MLIR counts.
    short_vectors: FxHashSet<TypeId>,
}

impl Padding {
    /// `order` has each type behind its parts.
    pub fn new(module: &Module<'_>, order: &[TypeId]) -> Self {
        let (types, mut layout) = (&module.types, DataLayout::of(module));
        let mut all = Self {
            gaps: Arena::filled(Gaps::None, types.table.len()),
            union_sizes: <_>::default(),
            short_vectors: <_>::default(),
        };
        for &id in order {
            let is_short = match types[id] {
                Type::Vector { len, element, .. } => {
                    !len.is_power_of_two() || types.int_bits(element).is_some_and(|it| it % 8 != 0)
                }
                _ => types.members(id).iter().any(|&member| all.has_short_vector(member)),
            };
            all.short_vectors.extend(is_short.then_some(id));
            let is_struct = types.fields(id).is_some();
            if !is_struct && !matches!(types[id], Type::Array { .. }) {
                continue;
            }
            let Some(size) = layout.layout(types, id).map(|whole| whole.size()) else { continue };
            let members = types.members(id);
            let mut used = 0u64;
            let mut has_gaps = false;
            for member in members.iter().filter_map(|&member| layout.layout(types, member)) {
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
    pub fn has_short_vector(&self, ty: TypeId) -> bool {
        !self.short_vectors.is_empty() && self.short_vectors.contains(&ty)
    }

    /// Whether the copy `call` is, or after inlining may be, of a slot whose gaps may hold data.
    pub fn is_copied(&self, module: &Module<'_>, body: &Body<'_>, call: &Call<'_>) -> bool {
        let [to, from, len, ..] = *call.args else { return false };
        let Some(len) = module.as_int(len) else { return false };
        // That lists the bytes that matter, and clang leaves out only true padding.
        let is_described =
            find_attachment(body.attachments(call.inst), MdKind::TbaaStruct).is_some();
        let is_at_risk = |pointer: Value| {
            let inst = |value: Value| value.as_inst().map(|id| &body.insts[id]);
            let base = |step: &&Inst| {
                matches!(step.op, Op::Gep { .. }).then(|| inst(body.operands(step)[0]))?
            };
            match std::iter::successors(inst(pointer), base).take(MOST_STEPS).last().map(|it| it.op)
            {
                Some(Op::Alloca { element, .. }) => {
                    self.gaps[element] >= if is_described { Gaps::InUnion } else { Gaps::Some }
                }
                _ => pointer.as_const().is_none() && self.union_sizes.contains(&len),
            }
        };
        is_at_risk(to) || is_at_risk(from)
    }

    /// Whether `callee` takes such a type by value, which the inliner would copy into a new slot.
    pub fn is_passed(&self, module: &Module<'_>, callee: GlobalId) -> bool {
        let sets = &module.attributes;
        let is_padded = |&set: &_| match sets.get(set, AttrKind::ByVal) {
            Some(&AttrValue::Type(ty)) => {
                self.gaps[ty] == Gaps::InUnion || self.has_short_vector(ty)
            }
            _ => false,
        };
        let has_any = !self.union_sizes.is_empty() || !self.short_vectors.is_empty();
        let function = module.globals[callee].function().filter(|_| has_any);
        function.is_some_and(|function| sets[function.attributes].params.iter().any(is_padded))
    }
}
