//! The accesses that MLIR would make or leave with an alignment that their address lacks.
//!
//! `--sroa` gives each part of a slot the alignment of its own type, which is too little for an
//! array or a struct that is accessed as a vector. `--mem2reg` turns a copy of a slot into a load or
//! a store with the alignment of the slot's type, wherever the other end lies.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::ir::layout::DataLayout;
use crate::ir::{Arena, AttrValue, Body, GlobalId, Inst, Module, Op, Type, TypeId, Value};
use crate::to_mlir::call::Call;
use crate::vocabulary::AttrKind;

/// The least alignment that vector instructions insist on.
pub const VECTOR_ALIGN: u64 = 16;

/// MLIR splits no longer array.
const MOST_ELEMENTS: u64 = 16;

/// MLIR follows any number of addresses, but compilers write one for each level of a type.
const MOST_STEPS: usize = 32;

pub struct Alignments {
    /// The sizes of the types that split into an aggregate which is less aligned than a vector.
    sizes: FxHashMap<TypeId, u64>,
    /// The greatest alignment of a number, pointer or vector in each type, even a packed one.
    strictest: Arena<TypeId, u64>,
    /// Found when a copy first asks.
    called: OnceLock<Arena<GlobalId, bool>>,
}

impl Alignments {
    pub fn new(module: &Module<'_>, order: &[TypeId]) -> Self {
        let (types, mut layout) = (&module.types, DataLayout::of(module));
        let is_aggregate =
            |ty| matches!(types[ty], Type::Array { .. }) || types.fields(ty).is_some();
        let mut strictest = Arena::filled(1, types.table.len());
        for &id in order {
            strictest[id] = match is_aggregate(id) {
                true => types.members(id).iter().map(|&it| strictest[it]).max(),
                false => layout.layout(types, id).map(|it| it.align.bytes()),
            }
            .unwrap_or(1);
        }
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
        Self { sizes, strictest, called: OnceLock::new() }
    }

    /// The size of the slot that `address` is a fixed place of, if that has such a part.
    pub fn slot_size(&self, body: &Body<'_>, address: Value) -> Option<u64> {
        self.sizes.get(&slot_type(body, address)?).copied()
    }

    /// Whether the `memcpy`, `memmove` or `memset` `call` takes a part of such a slot for aligned.
    pub fn is_touched(&self, module: &Module<'_>, body: &Body<'_>, call: &Call<'_>) -> bool {
        let Some(len) = call.args.get(2).and_then(|&len| module.as_int(len)) else { return false };
        call.args.iter().take(2).enumerate().any(|(at, &address)| {
            align_of(module, call, at) >= VECTOR_ALIGN
                && self
                    .slot_size(body, address)
                    .is_some_and(|size| (VECTOR_ALIGN..size).contains(&len))
        })
    }

    /// Whether `--mem2reg` may make of the copy `call` an access that is more aligned than its address.
    pub fn is_misaligned(&self, module: &Module<'_>, body: &Body<'_>, call: &Call<'_>) -> bool {
        let [to, from, len, ..] = *call.args else { return false };
        let Some(len @ 1..) = module.as_int(len) else { return false };
        [(to, 0, 1), (from, 1, 0)].into_iter().any(|(address, own, other)| {
            let slot = slot_type(body, address);
            let needed = match (slot, align_of(module, call, own)) {
                (Some(slot), _) => self.strictest[slot],
                _ if address.as_const().is_some() => 1,
                // It may be a slot after inlining, and of any type if nothing is known of it.
                (None, 1) => 1 << len.trailing_zeros().min(VECTOR_ALIGN.ilog2()),
                (None, known) => known,
            };
            align_of(module, call, other) < needed.min(1 << len.ilog2())
                && (slot.is_some() || self.called.get_or_init(|| called(module))[call.function])
        })
    }
}

fn called(module: &Module<'_>) -> Arena<GlobalId, bool> {
    let mut called = Arena::filled(false, module.globals.len());
    for body in module.globals.items.iter().filter_map(|it| it.body()) {
        let calls = body.insts.items.iter().filter(|it| matches!(it.op, Op::Call(_)));
        calls
            .filter_map(|it| module.as_global(body.operands(it)[0]))
            .for_each(|id| called[id] = true);
    }
    called
}

fn align_of(module: &Module<'_>, call: &Call<'_>, argument: usize) -> u64 {
    match module.attributes.get(call.attributes.param(argument), AttrKind::Align) {
        Some(&AttrValue::Int(bytes)) => bytes,
        _ => 1,
    }
}

/// The type of the slot that `address` is a fixed place of.
fn slot_type(body: &Body<'_>, address: Value) -> Option<TypeId> {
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
        Op::Alloca { element, .. } => Some(element),
        _ => None,
    }
}
