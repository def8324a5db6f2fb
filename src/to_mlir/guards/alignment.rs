//! The accesses that MLIR would make or leave with an alignment that their address lacks.
//!
//! `--sroa` gives each part of a slot the alignment of its own type, which is too little for an
//! array or a struct that is accessed as a vector. `--mem2reg` turns a copy of a slot into a load or
//! a store with the alignment of the slot's type, wherever the other end lies.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::address::{accessed, slot_at};
use super::sizes::Sizes;
use crate::ir::{Arena, AttrValue, Body, GlobalId, Inst, InstId, Module, Op, Type, TypeId, Value};
use crate::to_mlir::call::Call;
use crate::vocabulary::AttrKind;

/// The least alignment that vector instructions insist on.
pub const VECTOR_ALIGN: u64 = 16;

/// MLIR splits no longer array.
pub const MOST_ELEMENTS: u64 = 16;

pub struct Alignments {
    /// The sizes of the types that split into an aggregate which is less aligned than a vector.
    sizes: FxHashMap<TypeId, u64>,
    /// The greatest alignment of a number, pointer or vector in each type, even a packed one.
    strictest: Arena<TypeId, u64>,
    /// The uses of each function's slots of those types, found when one is first asked about.
    uses: Arena<GlobalId, OnceLock<FxHashMap<InstId, Uses>>>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Uses: u8 {
        const AS_VECTOR = 1;
        /// A lifetime marker names it.
        const MARKED = 2;
        /// One that `--sroa` does not follow.
        const OTHER = 4;
    }
}

impl Alignments {
    pub fn new(module: &Module<'_>, order: &[TypeId], all: &Sizes) -> Self {
        let types = &module.types;
        let mut strictest = Arena::filled(1, types.table.len());
        for &id in order {
            strictest[id] = match types.is_aggregate(id) {
                true => types.members(id).iter().map(|&it| strictest[it]).max(),
                false => all.layout(id).map(|it| it.align.bytes()),
            }
            .unwrap_or(1);
        }
        let mut sizes = FxHashMap::default();
        for &id in order.iter().filter(|&&id| types.is_aggregate(id)) {
            if matches!(types[id], Type::Array { len, .. } if len > MOST_ELEMENTS) {
                continue;
            }
            let mut parts = types.members(id).iter().filter(|&&part| types.is_aggregate(part));
            let is_loose = parts.any(|part| {
                sizes.contains_key(part)
                    || all.layout(*part).is_some_and(|it| {
                        it.size() >= VECTOR_ALIGN && it.align.bytes() < VECTOR_ALIGN
                    })
            });
            if is_loose && let Some(whole) = all.layout(id) {
                sizes.insert(id, whole.size());
            }
        }
        let uses = module.globals.ids().map(|_| OnceLock::new()).collect();
        Self { sizes, strictest, uses }
    }

    /// Whether `ty` has such a part.
    pub fn is_loose(&self, ty: TypeId) -> bool {
        self.sizes.contains_key(&ty)
    }

    pub fn holds_vector(&self, ty: TypeId) -> bool {
        self.strictest[ty] >= VECTOR_ALIGN
    }

    /// The slot that `address` is a fixed place of, and its size, if it has such a part.
    fn loose_slot(&self, body: &Body<'_>, address: Value) -> Option<(InstId, u64)> {
        let (slot, ty) = slot_at(body, address)?;
        Some((slot, *self.sizes.get(&ty)?))
    }

    /// What `function` does with such a slot at `address`. `None` if it accesses no vector at all.
    pub fn uses_of(&self, module: &Module<'_>, function: GlobalId, address: Value) -> Option<Uses> {
        let body = module.globals[function].body()?;
        let (slot, _) = self.loose_slot(body, address)?;
        self.uses[function].get_or_init(|| self.survey(module, body)).get(&slot).copied()
    }

    fn survey(&self, module: &Module<'_>, body: &Body<'_>) -> FxHashMap<InstId, Uses> {
        let mut all = FxHashMap::<_, Uses>::default();
        if !body.insts.items.iter().any(|inst| vector_address(module, body, inst).is_some()) {
            return all;
        }
        for inst in &body.insts.items {
            let operands = body.operands(inst);
            for (position, &operand) in operands.iter().enumerate() {
                let Some((slot, _)) = self.loose_slot(body, operand) else { continue };
                *all.entry(slot).or_default() |= match inst.op {
                    Op::Store(_) if position == 0 => Uses::OTHER,
                    _ if vector_address(module, body, inst).is_some() => Uses::AS_VECTOR,
                    Op::Load(_) | Op::Store(_) | Op::Record(_) => Uses::empty(),
                    Op::Gep { .. } if operands[1..].iter().all(|it| it.as_const().is_some()) => {
                        Uses::empty()
                    }
                    Op::Call(_) => match module.intrinsic_name(operands[0]) {
                        Some(name) if name.starts_with(b"llvm.lifetime.") => Uses::MARKED,
                        Some(name) if name.starts_with(b"llvm.mem") => Uses::empty(),
                        _ => Uses::OTHER,
                    },
                    _ => Uses::OTHER,
                };
            }
        }
        all
    }

    /// Whether the `memcpy`, `memmove` or `memset` `call` takes a part of such a slot for aligned.
    pub fn is_touched(&self, module: &Module<'_>, body: &Body<'_>, call: &Call<'_>) -> bool {
        let Some(len) = call.args.get(2).and_then(|&len| module.as_int(len)) else { return false };
        call.args.iter().take(2).enumerate().any(|(at, &address)| {
            align_of(module, call, at) >= VECTOR_ALIGN
                && self
                    .loose_slot(body, address)
                    .is_some_and(|(_, size)| (VECTOR_ALIGN..size).contains(&len))
        })
    }

    /// Whether `--mem2reg` may make of the copy `call` an access that is more aligned than its address.
    /// `is_called` says whether the module calls the function that has it.
    pub fn is_misaligned(
        &self,
        module: &Module<'_>,
        body: &Body<'_>,
        call: &Call<'_>,
        is_called: bool,
    ) -> bool {
        let [to, from, len, ..] = *call.args else { return false };
        let Some(len @ 1..) = module.as_int(len) else { return false };
        [(to, 0, 1), (from, 1, 0)].into_iter().any(|(address, own, other)| {
            let slot = slot_at(body, address);
            let needed = match (slot, align_of(module, call, own)) {
                (Some((_, ty)), _) => self.strictest[ty],
                _ if address.as_const().is_some() => 1,
                // It may be a slot after inlining, and of any type if nothing is known of it.
                (None, 1) => 1 << len.trailing_zeros().min(VECTOR_ALIGN.ilog2()),
                (None, known) => known,
            };
            align_of(module, call, other) < needed.min(1 << len.ilog2())
                && (slot.is_some() || is_called)
        })
    }
}

fn align_of(module: &Module<'_>, call: &Call<'_>, argument: usize) -> u64 {
    match module.attributes.get(call.attributes.param(argument), AttrKind::Align) {
        Some(&AttrValue::Int(bytes)) => bytes,
        _ => 1,
    }
}

/// The address of a load or store of a vector that counts on its alignment.
#[inline(always)]
pub fn vector_address(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> Option<Value> {
    let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
    if access.align.bytes() < VECTOR_ALIGN {
        return None;
    }
    let (ty, address) = accessed(module, body, inst)?;
    matches!(module.types[ty], Type::Vector { .. }).then_some(address)
}
