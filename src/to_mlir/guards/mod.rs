//! Guards against stock MLIR passes that would turn a valid module into another program.
//!
//! A guard either leaves no trace in the exported IR, as a call through an address does, or its
//! operation has the attribute [`GUARD`], so that `export` takes it away again.

mod address;
mod alignment;
mod declared;
mod escapes;
mod floats;
mod frames;
mod inlining;
mod labels;
mod lent;
mod measures;
mod padding;
mod pads;
mod pins;
mod sizes;
mod trail;
mod users;
mod whole;
mod widths;

use std::sync::OnceLock;

use bstr::ByteSlice;

use self::address::slot_at;
use self::alignment::{Alignments, Uses, vector_address};
use self::declared::Declared;
pub use self::floats::are_rounded;
use self::inlining::Inlining;
use self::labels::Labels;
use self::lent::Copies;
use self::measures::Measures;
use self::padding::Padding;
use self::pins::markers_can_pin;
use self::sizes::Sizes;
use self::trail::Trails;
pub use self::whole::slot_bytes;
use self::widths::Widths;
use super::call::Call;
use super::types::{parts_first, ty};
use super::writer::Writer;
use crate::analysis::Interposition;
use crate::diag::Site;
use crate::ir::layout::DataLayout;
use crate::ir::{
    self, AttrValue, Entity, Function, Global, GlobalId, GlobalKind, InlineAsm, InstId, Module,
    TypeId, Value,
};
use crate::mlir::dialect::discardable::GUARD;
use crate::mlir::dialect::{Key, llvm};
use crate::mlir::op::{self, Attr, Name, Op};
use crate::vocabulary::release::{LlvmVersion, MlirVersion};
use crate::vocabulary::{AttrKind, CastOp, Flags, TailKind, argument_and_other_effects};

pub struct Guards {
    interposition: Interposition,
    inlining: Inlining,
    padding: Padding,
    widths: Widths,
    measures: Measures,
    alignments: Alignments,
    declared: Declared,
    trails: Trails,
    copies: Copies,
    sizes: Sizes,
    /// Whether the module has `llvm.objectsize`; found once a slot would grow.
    asks_for_sizes: OnceLock<bool>,
    /// Found only where a block's address is taken.
    labels: OnceLock<Labels>,
    has_thread_locals: bool,
}

/// What a direct call of a definition needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallGuard {
    None,
    NoInline,
    /// It goes through the callee's address, which no pass follows and the exporter folds away.
    ByAddress,
}

impl Guards {
    pub fn new(module: &Module<'_>, layout: &DataLayout, release: MlirVersion) -> Self {
        let (inlining, types) = (Inlining::new(module), parts_first(module, false));
        let sizes = Sizes::new(module, layout.clone());
        let (padding, widths) = (Padding::new(module, &types, &sizes), Widths::new(module, &types));
        let trails = Trails::new(module);
        Self {
            interposition: Interposition::of(module),
            declared: Declared::new(module, &inlining, &trails, &sizes, release),
            trails,
            copies: module.globals.ids().map(|_| OnceLock::new()).collect(),
            inlining,
            padding,
            widths,
            measures: Measures::new(module, &types, layout.big_endian),
            alignments: Alignments::new(module, &types, &sizes),
            sizes,
            asks_for_sizes: OnceLock::new(),
            labels: OnceLock::new(),
            has_thread_locals: (module.globals.items.iter())
                .any(|global| global.properties.thread_local.is_some()),
        }
    }
}

/// The parameters that `callee` takes by value, which the inliner would copy into new slots.
#[inline]
fn copied_parameters<'m>(
    module: &'m Module<'_>,
    callee: GlobalId,
) -> impl Iterator<Item = (u32, TypeId)> + 'm {
    let sets = &module.attributes;
    let params =
        module.globals[callee].function().map_or(&[][..], |it| &sets[it.attributes].params);
    (0..).zip(params).filter_map(|(index, &set)| match sets.get(set, AttrKind::ByVal)? {
        &AttrValue::Type(ty) => Some((index, ty)),
        _ => None,
    })
}

impl<'c> Writer<'c> {
    #[inline]
    pub fn call_guard(&mut self, call: &Call<'c>, callee: GlobalId) -> CallGuard {
        let (module, global) = (self.module, &self.module.globals[callee]);
        let Some(guards) = self.cx.guards.as_ref().filter(|_| global.body().is_some()) else {
            return CallGuard::None;
        };
        // `--sccp` puts what the body returns in place of the result, whatever `no_inline` says.
        let is_opaque = guards.interposition.may_replace(global)
            || call.details.tail == Some(TailKind::MustTail)
            || self.is_marked(callee, AttrKind::Naked);
        // A coroutine may resume on another thread, and what is inlined may name a thread's variable.
        let may_change_thread =
            guards.has_thread_locals && self.is_marked(call.function, AttrKind::PresplitCoroutine);
        if is_opaque || may_change_thread {
            return CallGuard::ByAddress;
        }
        let has = |kind| module.attributes.has(call.attributes.function, kind);
        let can_be_marked = Key::NO_INLINE.is_on_calls(self.cx.release);
        let stays = call.inst.op.is_terminator() || can_be_marked && has(AttrKind::NoInline);
        let cuts_off_label = || {
            let tagged = self.cx.tagged_blocks.all();
            !tagged.is_empty()
                && (guards.labels.get_or_init(|| Labels::new(module, &guards.inlining, tagged)))
                    .are_cut_off(call.function, callee)
        };
        if stays || !guards.inlining.may_be_inlined(module, callee) {
            return CallGuard::None;
        }
        let is_at_risk = guards.inlining.is_wrong(module, call, callee)
            || guards.breaks_copy(module, callee)
            || guards.declared.is_passed(callee)
            || cuts_off_label();
        match is_at_risk {
            false => {
                call.args.iter().for_each(|&argument| self.lend(argument));
                CallGuard::None
            }
            true if can_be_marked && !has(AttrKind::AlwaysInline) => CallGuard::NoInline,
            true => CallGuard::ByAddress,
        }
    }

    /// Prepares the guards of the slots of the body in hand.
    pub fn plan_guards(&mut self, writes_unreachable: bool) {
        let Some(guards) = &self.cx.guards else { return };
        let facts = (&guards.sizes, &guards.inlining);
        self.values.pins = guards.measures.pins(self.module, facts, self.body, self.cx.release);
        // Unreachable code may use a slot that is converted after it.
        self.values.may_use_short_slot = writes_unreachable;
    }

    #[inline(always)]
    fn is_pin(&self, guards: &Guards, inst: InstId) -> bool {
        guards.declared.is_pin(self.global, inst) || self.values.pins.binary_search(&inst).is_ok()
    }

    fn is_marked(&self, function: GlobalId, kind: AttrKind) -> bool {
        self.module.attributes.has(Site::Global(function).attributes(self.module), kind)
    }

    /// Sets a unit property that the input does not ask for.
    pub fn guard_with(&mut self, key: Key) {
        self.ops.set(key, Attr::Unit);
        self.ops.annotate(GUARD, Attr::Unit);
    }

    /// MLIR takes assembly without `has_side_effects` for pure, even if it reads or writes memory.
    pub fn guard_assembly(&mut self, asm: &InlineAsm<'_>) {
        let mut constraints = asm.constraints.split_str(",");
        let is_in_memory =
            |constraint: &[u8]| constraint.contains(&b'*') || constraint == b"~{memory}";
        if self.cx.guards.is_some() && !asm.side_effects && constraints.any(is_in_memory) {
            self.guard_with(Key::HasSideEffects);
        }
    }

    /// MLIR takes a constrained cast for pure. A number of its own keeps it from being merged with
    /// another across a change of the rounding mode, and a use keeps its exceptions.
    pub fn guard_constrained(&mut self, call: &Call<'c>, may_trap: bool) {
        /// The first to have `llvm.fake.use`.
        const FAKE_USE: LlvmVersion = LlvmVersion(20);
        if self.cx.guards.is_none() {
            return;
        }
        if may_trap && self.cx.release.llvm() >= FAKE_USE {
            self.set_string(Key::Intrin, b"llvm.fake.use");
            self.ops.annotate(GUARD, Attr::Unit);
            let (operands, location) =
                (self.ops.new_list(self.result(call.id)), self.location(call.inst.location));
            let user = self.ops.push(Op { operands, location, ..Op::new(&llvm::CALL_INTRINSIC) });
            self.values.followers.insert(call.id, user);
        }
        self.ops.annotate(GUARD, Attr::I64(call.id.index() as i64));
    }

    /// A number of its own keeps the address of a thread's variable from outliving a suspension.
    pub fn guard_thread_local(&mut self, call: &Call<'c>) {
        if self.cx.guards.is_some() && self.is_marked(call.function, AttrKind::PresplitCoroutine) {
            self.ops.annotate(GUARD, Attr::I64(call.id.index() as i64));
        }
    }

    /// Keeps the `alloca` in hand in memory if `--mem2reg` could make invalid IR of it.
    #[inline(always)]
    pub fn guard_slot(&mut self, element: TypeId) {
        let (Some(guards), Site::Inst(_, id)) = (&self.cx.guards, self.left.site) else { return };
        self.values.may_use_short_slot |= widths::is_short_integer(self.module, element);
        if guards.widths.has_short_vector(element) && !guards.measures.is_unknown(element)
            || self.is_pin(guards, id)
        {
            self.values.whole_slots.push(id);
        }
    }

    /// Hides from `--sroa`, which would abort, that the count of `alloca` is 1. Exporters fold the cast.
    #[inline]
    pub fn guard_count(&mut self, alloca: &Op, element: TypeId, count: Value) {
        if self.cx.guards.as_ref().is_some_and(|it| it.measures.is_unknown(element))
            && self.module.types.is_aggregate(element)
            && let Some(width @ ..=64) = self.module.types.int_bits(self.type_of(count))
            && self.module.as_int(count) == Some(1)
        {
            let one = self.integer_of_width(2 * width, 1);
            self.ops.lists[alloca.operands.first as usize] =
                self.define(llvm::cast(CastOp::Trunc), &[one], ty(self.type_of(count)));
        }
    }

    /// Keeps whole the slot that the load or store in hand accesses, if `--mem2reg` would make an
    /// invalid cast of that access, or `--sroa` would misalign it.
    #[inline(always)]
    pub fn guard_place(&mut self) {
        let (Some(guards), Site::Inst(_, id)) = (&self.cx.guards, self.left.site) else { return };
        let inst = &self.body.insts[id];
        if let (ir::Op::Store(_), &[stored @ Value::Inst(_), _]) =
            (inst.op, self.body.operands(inst))
        {
            self.lend(stored);
        }
        if (self.values.may_use_short_slot || guards.widths.has_short_vectors())
            && let Some(address) = guards.widths.miscast(self.module, self.body, inst)
        {
            self.pin_after(id, address);
        } else if let Some(address) = vector_address(self.module, self.body, inst)
            && let Some(uses) = guards.alignments.uses_of(self.module, self.global, address)
            && !uses.contains(Uses::OTHER)
            && !(uses.contains(Uses::MARKED) && markers_can_pin(self.cx.release))
        {
            self.values.whole_slots.extend(slot_at(self.body, address).map(|(slot, _)| slot));
        }
    }

    /// Follows an instruction with a use of `address` that MLIR knows nothing of, and LLVM deletes.
    #[cold]
    fn pin_after(&mut self, id: InstId, address: Value) {
        let (pointer, address) = (self.module.type_of(self.body, address), self.value(address));
        let (operands, location) =
            (self.ops.new_list([address]), self.location(self.body.insts[id].location));
        let result = self.ops.values.push(op::Value { ty: ty(pointer), name: Name::Unused });
        let results = self.ops.new_list([result]);
        self.set_string(Key::Intrin, b"llvm.strip.invariant.group");
        self.ops.annotate(GUARD, Attr::Unit);
        let user = Op { operands, results, location, ..Op::new(&llvm::CALL_INTRINSIC) };
        self.values.followers.insert(id, self.ops.push(user));
    }

    /// Keeps in memory the slot that the load or store in hand accesses, if that falls to it.
    #[inline(always)]
    pub fn guard_access(&mut self) {
        if let (Some(guards), Site::Inst(_, id)) = (&self.cx.guards, self.left.site)
            && self.is_pin(guards, id)
            && !self.body.insts[id].flags.contains(Flags::VOLATILE)
        {
            self.guard_with(Key::Volatile);
        }
    }

    /// Whether `--sroa` or `--mem2reg` may go wrong at the dialect's operation for the intrinsic `name`.
    pub fn hides_intrinsic(&self, name: &str, call: &Call<'c>) -> bool {
        let Some(guards) = &self.cx.guards else { return false };
        let is_filled = || guards.declared.is_filled(self.module, self.body, call);
        match name {
            _ if self.is_pin(guards, call.id) => true,
            "memcpy" | "memmove" | "memcpy.inline" | "memset" | "memset.inline"
                if guards.alignments.is_touched(self.module, self.body, call) =>
            {
                true
            }
            "memcpy" | "memmove" | "memcpy.inline" => {
                guards.padding.is_copied(self.module, self.body, call)
                    || guards.alignments.is_misaligned(
                        self.module,
                        self.body,
                        call,
                        self.cx.callees.called[call.function],
                    )
                    || is_filled()
            }
            "lifetime.start" => {
                markers_can_pin(self.cx.release)
                    && (call.args.last())
                        .and_then(|&slot| guards.alignments.uses_of(self.module, self.global, slot))
                        .is_some_and(|uses| uses.contains(Uses::AS_VECTOR))
            }
            // Only a slot of a number is promoted then.
            "memset" | "memset.inline" => {
                call.args.get(2).and_then(|&len| self.module.as_int(len)) <= Some(16) && is_filled()
            }
            _ => false,
        }
    }

    /// Lets MLIR's passes remove or specialize a symbol that no other module can see.
    pub fn make_private(&mut self, global: &Global<'_>) {
        let properties = &global.properties;
        // The linker finds a section by its name, and keeps it as long as the rest of its comdat.
        let is_found = properties.comdat.is_some() && properties.section.is_some();
        if self.cx.guards.is_none() || !properties.linkage.is_local() || is_found {
            return;
        }
        let (sets, private) = (&self.module.attributes, self.ops.pool.string(&b"private"[..]));
        // `--sccp` would put a constant address in place of the callee's own copy.
        let is_copy = |&set: &_| {
            [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated]
                .iter()
                .any(|&it| sets.has(set, it))
        };
        // It would also put a global in place of an argument, and leave `memory` saying that no
        // global is accessed so.
        let is_bound_to_arguments = |function: &Function<'_>| {
            let memory = sets.get(sets[function.attributes].function, AttrKind::Memory);
            let Some(&AttrValue::Int(effects)) = memory else { return false };
            let (arguments, other) = argument_and_other_effects(effects);
            arguments & !other != 0
        };
        match &global.kind {
            GlobalKind::Function(function)
                if sets[function.attributes].params.iter().any(is_copy)
                    || is_bound_to_arguments(function) => {}
            GlobalKind::Function(_) => self.ops.set(Key::SymVisibility, private),
            _ => self.ops.annotate(Key::SymVisibility.name(), private),
        }
    }
}
