//! The stack slots of source variables that MLIR's `--mem2reg` would make invalid IR of.
//!
//! It turns a declaration into a `dbg.value` after each write. Where the write is no plain store, it
//! makes the value only after that use. Where it stores what was loaded from that very slot, the
//! `dbg.value` names a load that is deleted.

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::address::{as_slot, is_folded, is_gep, origin, unfolded};
use super::inlining::Inlining;
use super::pins::pins;
use super::sizes::Sizes;
use super::trail::{Seen, Trails};
use super::{pads, users};
use crate::ir::{
    AttrValue, BlockId, Body, Entity, GlobalId, Inst, InstId, Module, Op, TypeId, Value,
};
use crate::parallel;
use crate::to_mlir::call::Call;
use crate::vocabulary::release::MlirVersion;
use crate::vocabulary::{AttrKind, RecordKind};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Uses: u8 {
        const DECLARED = 1;
        /// Inlining or promotion may show more uses.
        const LENT = 2;
        /// A store gives it a value of another type.
        const PUNNED = 4;
        /// It stays in memory anyway.
        const PINNED = 8;
        /// Once other slots are promoted, a store may give it what was loaded from it.
        const REFILLED = 16;
        const MERGED_IN_PAD = 32;
        /// A store gives it the result of a call that may be inlined.
        const RETURNED = 64;
    }
}

/// What holds for one function.
#[derive(Default)]
struct Frame {
    /// The slots that may be promoted, and that are declared or may be after inlining; sorted.
    slots: Vec<InstId>,
    /// For each slot with an odd store, the use that keeps it in memory; sorted.
    pins: Vec<InstId>,
    /// The types of those that are lent.
    lent: Vec<TypeId>,
    /// Whether a `byval` parameter is such a slot, once the inliner has copied it into one.
    is_copying: bool,
}

#[derive(Default)]
pub struct Declared {
    /// By global; empty if nothing is declared.
    frames: Vec<Frame>,
    lent_sizes: FxHashSet<u64>,
}

impl Frame {
    fn new(
        module: &Module<'_>,
        inlining: &Inlining,
        trails: &Trails,
        sizes: &Sizes,
        id: GlobalId,
        release: MlirVersion,
    ) -> Option<Self> {
        let (sets, function) = (&module.attributes, module.globals[id].function()?);
        let body = function.body.as_ref()?;
        let copied = (0..body.args.len()).map(|index| {
            match sets.get(sets[function.attributes].param(index), AttrKind::ByVal)? {
                &AttrValue::Type(ty) => Some((Value::Arg(index as u32), ty, Uses::empty())),
                _ => None,
            }
        });
        let allocated = body.block_insts(BlockId::ENTRY).map(|(slot, inst)| match inst.op {
            Op::Alloca { element, .. } => Some((Value::Inst(slot), element, Uses::empty())),
            _ => None,
        });
        let mut slots = Vec::from_iter(copied.chain(allocated));
        slots.iter().flatten().next()?;
        let place = |value| users::place(body.args.len(), value).unwrap_or(usize::MAX);
        let may_take_address = |it: &&Inst| !matches!(it.op, Op::Binary(_) | Op::Br | Op::CondBr);
        for inst in body.insts.items.iter().filter(may_take_address) {
            for (position, &operand) in body.operands(inst).iter().enumerate() {
                if matches!(operand, Value::Const(_) | Value::Block(_)) {
                    continue;
                }
                let operand = unfolded(module, body, operand);
                if let Some(Some((_, ty, uses))) = slots.get_mut(place(operand)) {
                    *uses |= use_of(module, inlining, body, (inst, position), *ty);
                } else if matches!(inst.op, Op::Store(_) | Op::Call(_) | Op::Invoke(_))
                    && let Some(whole) = base_of_part(module, body, operand)
                    && let Some(Some((_, ty, uses))) = slots.get_mut(place(whole))
                {
                    // The address of a part keeps a slot in memory only while something uses it.
                    *uses |= match inst.op {
                        Op::Store(_) if position == 1 => Uses::PINNED,
                        _ => use_of(module, inlining, body, (inst, position), *ty) & Uses::PINNED,
                    };
                }
            }
        }
        for slot in copied_in_circles(module, body) {
            if let Some(Some((.., uses))) = slots.get_mut(place(slot)) {
                *uses |= Uses::REFILLED;
            }
        }
        let promoted = |address| {
            let (slot, _, uses) = (*slots.get(place(unfolded(module, body, address)))?)?;
            (uses.contains(Uses::DECLARED) && !uses.contains(Uses::PINNED)).then_some(slot)
        };
        let merged = function.personality.map(|_| pads::merged_slots(body, promoted));
        for slot in merged.unwrap_or_default() {
            if let Some((.., uses)) = &mut slots[place(slot)] {
                *uses |= Uses::MERGED_IN_PAD;
            }
        }
        // A result may reach a slot by way of others.
        let has_results = slots.iter().flatten().any(|it| it.2.contains(Uses::RETURNED));
        let is_odd_once_inlined = |slot, ty, uses: Uses| {
            (has_results || uses.contains(Uses::LENT)) && !module.types.is_aggregate(ty) && {
                let (seen, _) =
                    trails.follow(module, inlining, sizes, (id, body), (slot, ty), true);
                seen.intersects(Seen::PUNNED | Seen::REFILLED | Seen::LATE_LENGTH)
                    && !seen.contains(Seen::STAYS)
            }
        };
        let (mut frame, mut odd) = (Self::default(), Vec::new());
        for (slot, ty, uses) in slots.into_iter().flatten() {
            if uses.contains(Uses::PINNED) || !uses.intersects(Uses::DECLARED | Uses::LENT) {
                continue;
            }
            if uses.contains(Uses::DECLARED)
                && (uses.intersects(Uses::PUNNED | Uses::REFILLED | Uses::MERGED_IN_PAD)
                    || is_odd_once_inlined(slot, ty, uses))
            {
                odd.extend(slot.as_inst());
            }
            match slot {
                Value::Inst(slot) => frame.slots.push(slot),
                _ => frame.is_copying = true,
            }
            frame.lent.extend(uses.contains(Uses::LENT).then_some(ty));
        }
        if !odd.is_empty() {
            frame.pins.extend(pins(module, body, odd, release));
            frame.pins.sort_unstable();
        }
        Some(frame)
    }
}

impl Declared {
    pub fn new(
        module: &Module<'_>,
        inlining: &Inlining,
        trails: &Trails,
        sizes: &Sizes,
        release: MlirVersion,
    ) -> Self {
        let mut records =
            module.globals.items.iter().filter_map(|it| it.body()).flat_map(|it| &it.records.items);
        if !records.any(|record| declares(record.kind)) {
            return Self::default();
        }
        let frames = parallel::filter_map(module.globals.len(), |index| {
            Some(
                Frame::new(module, inlining, trails, sizes, GlobalId::new(index), release)
                    .unwrap_or_default(),
            )
        });
        let lent = frames.iter().flat_map(|frame| &frame.lent);
        let lent_sizes = lent.filter_map(|&ty| Some(sizes.layout(ty)?.size())).collect();
        Self { lent_sizes, frames }
    }

    #[inline(always)]
    pub fn is_pin(&self, function: GlobalId, inst: InstId) -> bool {
        self.frames.get(function.index()).is_some_and(|it| it.pins.binary_search(&inst).is_ok())
    }

    pub fn is_passed(&self, callee: GlobalId) -> bool {
        self.frames.get(callee.index()).is_some_and(|frame| frame.is_copying)
    }

    /// Whether the `memcpy`, `memmove` or `memset` `call` fills such a slot, or may after inlining.
    pub fn is_filled(&self, module: &Module<'_>, body: &Body<'_>, call: &Call<'_>) -> bool {
        let [to, _, len, ..] = *call.args else { return false };
        let Some(len) = module.as_int(len) else { return false };
        let to = unfolded(module, body, to);
        let may_be_lent = match to {
            Value::Inst(id) => match &body.insts[id] {
                Inst { op: Op::Alloca { .. }, .. } => {
                    let frame = self.frames.get(call.function.index());
                    return frame.is_some_and(|frame| frame.slots.binary_search(&id).is_ok());
                }
                load @ Inst { op: Op::Load(_), .. } => is_alloca(body, body.operands(load)[0]),
                _ => false,
            },
            _ => matches!(to, Value::Arg(_)),
        };
        may_be_lent && self.lent_sizes.contains(&len)
    }
}

fn declares(kind: RecordKind) -> bool {
    !matches!(kind, RecordKind::Value | RecordKind::Label)
}

fn is_alloca(body: &Body<'_>, value: Value) -> bool {
    as_slot(body, value).is_some()
}

/// What `address` is a part of, by a `getelementptr` that stays.
fn base_of_part(module: &Module<'_>, body: &Body<'_>, address: Value) -> Option<Value> {
    let first = &body.insts[address.as_inst()?];
    (is_gep(first) && !is_folded(module, body, first))
        .then(|| unfolded(module, body, origin(body, address, is_gep)))
}

/// The slots whose value comes back to them by loads and stores alone.
fn copied_in_circles(module: &Module<'_>, body: &Body<'_>) -> Vec<Value> {
    let source = |value: Value| {
        let inst = &body.insts[unfolded(module, body, value).as_inst()?];
        matches!(inst.op, Op::Load(_)).then(|| unfolded(module, body, body.operands(inst)[0]))
    };
    let (mut slots, mut copies) = (IndexSet::<_, FxBuildHasher>::default(), Vec::new());
    for store in body.insts.items.iter().filter(|inst| matches!(inst.op, Op::Store(_))) {
        if let &[value, to] = body.operands(store)
            && let to = unfolded(module, body, to)
            && let Some(from) =
                source(value).filter(|&it| is_alloca(body, it) && is_alloca(body, to))
        {
            copies.push((slots.insert_full(from).0 as u32, slots.insert_full(to).0 as u32));
        }
    }
    if copies.is_empty() {
        return Vec::new();
    }
    let graph = DiGraph::<(), ()>::from_edges(copies);
    let circles = kosaraju_scc(&graph).into_iter();
    let circles = circles.filter(|all| all.len() > 1 || graph.contains_edge(all[0], all[0]));
    circles.flatten().map(|node| slots[node.index()]).collect()
}

/// What `inst` does with a slot of type `ty` that is its operand at `position`.
#[inline(always)]
fn use_of(
    module: &Module<'_>,
    inlining: &Inlining,
    body: &Body<'_>,
    (inst, position): (&Inst, usize),
    ty: TypeId,
) -> Uses {
    let (operands, types) = (body.operands(inst), &module.types);
    let access = |accessed: TypeId, if_cast: Uses| match accessed == ty {
        true => Uses::empty(),
        false if types.is_aggregate(ty) || types.is_aggregate(accessed) => Uses::PINNED,
        false => if_cast,
    };
    match inst.op {
        Op::Record(record) if declares(body.records[record].kind) => Uses::DECLARED,
        Op::Record(_) => Uses::empty(),
        Op::Load(_) => access(inst.ty, Uses::empty()),
        Op::Store(_) if position == 1 => {
            let mut uses = access(module.type_of(body, operands[0]), Uses::PUNNED);
            let stored = operands[0].as_inst().map(|id| &body.insts[id]);
            let callee = stored.and_then(|it| inlining.inlined_callee(module, body, it));
            uses.set(Uses::RETURNED, callee.is_some());
            uses
        }
        // Any store may be to it, through a copy of its address.
        Op::Store(_) => Uses::LENT | Uses::REFILLED,
        Op::Gep { .. } if is_folded(module, body, inst) => Uses::LENT,
        Op::Gep { .. } => Uses::empty(),
        Op::Invoke(_) => Uses::PINNED,
        Op::Call(_) if module.intrinsic_name(operands[0]).is_some() => Uses::empty(),
        Op::Call(_)
            if module.as_global(operands[0]).is_some()
                && inlining.inlined_callee(module, body, inst).is_none() =>
        {
            Uses::PINNED
        }
        _ => Uses::LENT,
    }
}
