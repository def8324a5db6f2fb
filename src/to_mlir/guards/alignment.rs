//! The accesses that MLIR's `--sroa` would leave with an alignment that their slot no longer has.
//!
//! It gives each part of a slot the alignment of its own type. That is too little for an array or a
//! struct within that is accessed as a vector, which the target may do with aligned instructions.

use rustc_hash::FxHashMap;

use crate::ir::layout::DataLayout;
use crate::ir::{AttrValue, Body, Inst, Module, Op, Type, TypeId, Value};
use crate::to_mlir::call::Call;
use crate::vocabulary::AttrKind;

/// The least alignment that vector instructions insist on.
pub const VECTOR_ALIGN: u64 = 16;

/// MLIR splits no longer array.
const MOST_ELEMENTS: u64 = 16;

/// MLIR follows any number of addresses, but compilers write one for each level of a type.
const MOST_STEPS: usize = 32;

pub struct LooseParts {
    /// The sizes of the types that split into an aggregate which is less aligned than a vector.
    sizes: FxHashMap<TypeId, u64>,
}

impl LooseParts {
    pub fn new(module: &Module<'_>, order: &[TypeId]) -> Self {
        let (types, mut layout) = (&module.types, DataLayout::of(module));
        let is_aggregate =
            |ty| matches!(types[ty], Type::Array { .. }) || types.fields(ty).is_some();
        let mut sizes = FxHashMap::default();
        for &id in order.iter().filter(|&&id| is_aggregate(id)) {
            if matches!(types[id], Type::Array { len, .. } if len > MOST_ELEMENTS) {
                continue;
            }
            let mut parts = types.members(id).iter().filter(|&&part| is_aggregate(part));
            let is_loose = parts.any(|part| {
                sizes.contains_key(part)
                    || layout.layout(types, *part).is_some_and(|it| {
                        it.size() >= VECTOR_ALIGN && it.align.bytes() < VECTOR_ALIGN
                    })
            });
            if is_loose && let Some(whole) = layout.layout(types, id) {
                sizes.insert(id, whole.size());
            }
        }
        Self { sizes }
    }

    /// The size of the slot that `address` is a fixed place of, if that has such a part.
    pub fn slot_size(&self, body: &Body<'_>, address: Value) -> Option<u64> {
        let inst = |value: Value| value.as_inst().map(|id| &body.insts[id]);
        let base = |step: &&Inst| match (step.op, body.operands(step)) {
            (Op::Gep { .. }, [base, indices @ ..])
                if indices.iter().all(|it| it.as_const().is_some()) =>
            {
                inst(*base)
            }
            _ => None,
        };
        match std::iter::successors(inst(address), base).take(MOST_STEPS).last()?.op {
            Op::Alloca { element, .. } => self.sizes.get(&element).copied(),
            _ => None,
        }
    }

    /// Whether the `memcpy`, `memmove` or `memset` `call` takes a part of such a slot for aligned.
    pub fn is_touched(&self, module: &Module<'_>, body: &Body<'_>, call: &Call<'_>) -> bool {
        let Some(len) = call.args.get(2).and_then(|&len| module.as_int(len)) else { return false };
        call.args.iter().take(2).enumerate().any(|(at, &address)| {
            let align = module.attributes.get(call.attributes.param(at), AttrKind::Align);
            matches!(align, Some(&AttrValue::Int(VECTOR_ALIGN..)))
                && self
                    .slot_size(body, address)
                    .is_some_and(|size| (VECTOR_ALIGN..size).contains(&len))
        })
    }
}
