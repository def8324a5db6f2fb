//! The slots that `--sroa` or `--mem2reg` would break once their address is stored or passed on.
//!
//! `--sroa` takes a store of a part's address for harmless, and gives that part a slot of its own,
//! whatever is then done with the pointer. And after inlining, the passes meet in a callee all that
//! `alignment` and `padding` look for in the slot's own function.

use std::sync::OnceLock;

use super::address::{as_slot, is_folded, is_gep, origin};
use super::alignment::{MOST_ELEMENTS, VECTOR_ALIGN};
use super::pins::markers_can_pin;
use super::trail::Seen;
use super::{Guards, copied_parameters};
use crate::ir::{Arena, Body, GlobalId, InstId, Module, Op, Type, TypeId, Value};
use crate::mlir::dialect::{Key, llvm};
use crate::mlir::op::OpId;
use crate::stable_sort::Arrange;
use crate::to_mlir::writer::Writer;

/// For each function, whether the slot into which the inliner copies a `byval` argument is at risk.
pub type Copies = Arena<GlobalId, OnceLock<bool>>;

fn may_break(module: &Module<'_>, ty: TypeId) -> bool {
    match module.types[ty] {
        Type::Array { len, .. } => len <= MOST_ELEMENTS,
        Type::Vector { .. } => true,
        _ => module.types.is_aggregate(ty),
    }
}

impl Guards {
    /// `None` if nothing is wrong with `slot`; else the start of its lifetime, if that is marked.
    fn risk(
        &self,
        module: &Module<'_>,
        function: (GlobalId, &Body<'_>),
        (slot, ty): (Value, TypeId),
        may_be_aligned: bool,
    ) -> Option<Option<InstId>> {
        let (seen, marker) =
            self.trails.follow(module, &self.inlining, &self.sizes, function, (slot, ty), false);
        let is_at_risk = seen.contains(Seen::OVERRUN) && module.types.is_aggregate(ty)
            || seen.intersects(Seen::ALIGNED | Seen::UNFINISHED)
                && may_be_aligned
                && self.alignments.is_loose(ty)
            || seen.contains(Seen::LATE_LENGTH)
                && (self.padding.is_in_union(ty) || self.alignments.holds_vector(ty));
        (is_at_risk && !seen.contains(Seen::STAYS)).then_some(marker)
    }

    pub(super) fn breaks_copy(&self, module: &Module<'_>, callee: GlobalId) -> bool {
        let Some(body) = module.globals[callee].body() else { return false };
        *self.copies[callee].get_or_init(|| {
            copied_parameters(module, callee).any(|(index, ty)| {
                self.padding.is_in_union(ty)
                    || self.widths.has_short_vector(ty)
                    || may_break(module, ty)
                        && self
                            .risk(module, (callee, body), (Value::Arg(index), ty), false)
                            .is_some()
            })
        })
    }
}

impl Writer<'_> {
    /// Notes the slot, if any, of an address that the instruction in hand stores or passes on.
    #[inline(always)]
    pub(super) fn lend(&mut self, address: Value) {
        let (module, body) = (self.module, self.body);
        let whole = origin(body, address, |inst| is_gep(inst) || is_folded(module, body, inst));
        if let Some((slot, ty)) = as_slot(body, whole)
            && may_break(module, ty)
        {
            self.values.lent_slots.push(slot);
        }
    }

    /// Pins those of the noted slots that are at risk. `converted` has each instruction's operation.
    pub fn guard_lent_slots(&mut self, converted: &Arena<InstId, Option<OpId>>) {
        let Some(guards) = &self.cx.guards else { return };
        let (module, body) = (self.module, self.body);
        self.values.lent_slots.arrange();
        self.values.lent_slots.dedup();
        while let Some(slot) = self.values.lent_slots.pop() {
            let Op::Alloca { element, align } = body.insts[slot].op else { continue };

            let (function, is_aligned) = ((self.global, body), align.bytes() >= VECTOR_ALIGN);
            let Some(marker) =
                guards.risk(module, function, (Value::Inst(slot), element), is_aligned)
            else {
                continue;
            };
            let marker = marker.filter(|_| markers_can_pin(self.cx.release));
            match marker.and_then(|id| converted[id].map(|op| (id, op))) {
                Some((id, op)) => self.hide_marker(id, op),
                None => self.values.whole_slots.push(slot),
            }
        }
    }

    /// Makes a call by name of the lifetime marker `id`, unless its operation is opaque already.
    fn hide_marker(&mut self, id: InstId, op: OpId) {
        let is_opaque = [Key::Intrin, Key::Callee, Key::OperationName]
            .into_iter()
            .any(|key| self.ops.property(&self.ops.ops[op], key).is_some());
        let name = self.module.intrinsic_name(self.body.operands(&self.body.insts[id])[0]);
        if let Some(name) = name.filter(|_| !is_opaque) {
            self.set_string(Key::Intrin, name);
            self.ops.ops[op].properties = self.ops.claim().0;
            self.ops.ops[op].row = &llvm::CALL_INTRINSIC;
        }
    }
}
