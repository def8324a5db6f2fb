//! Keeps a slot in one piece, and in memory, by giving it a type that MLIR cannot take apart.
//!
//! `--sroa` splits no long array, and `--mem2reg` casts no aggregate. Unlike a call that pins the
//! slot, the type adds no instruction and leaves LLVM free to promote it.

use super::alignment::MOST_ELEMENTS;
use crate::ir::layout::TypeLayout;
use crate::ir::{Arena, Global, InstId, Module, Op, Type, TypeId, Value};
use crate::mlir::dialect::discardable::GUARD;
use crate::mlir::dialect::{Key, Opcode};
use crate::mlir::op::{self, Attr, OpId};
use crate::stable_sort::Arrange;
use crate::to_mlir::types::ty;
use crate::to_mlir::writer::Writer;
use crate::vocabulary::{AttrKind, Flags};

/// The length of the array of bytes that stands for a slot of `held`, if any can.
pub fn slot_bytes(module: &Module<'_>, held: TypeId, layout: TypeLayout) -> Option<u64> {
    let has_parts =
        module.types.is_aggregate(held) || matches!(module.types[held], Type::Vector { .. });
    // Without a layout, the size is up to the target that the module is later compiled for.
    if !has_parts || layout.scalable || module.data_layout.is_none() {
        return None;
    }
    let len = layout.size().max(MOST_ELEMENTS + 1);
    // An access at the slot's own type must no longer fit.
    (module.types[held] != Type::Array { len, element: TypeId::I8 }).then_some(len)
}

impl Writer<'_> {
    /// Guards the slots that were noted to stay whole. `converted` has each instruction's operation.
    pub fn guard_whole_slots(&mut self, converted: &Arena<InstId, Option<OpId>>) {
        self.values.whole_slots.arrange();
        self.values.whole_slots.dedup();
        while let Some(slot) = self.values.whole_slots.pop() {
            let Op::Alloca { element, .. } = self.body.insts[slot].op else { continue };
            let is_own = |&id: &OpId| self.ops.ops[id].row.code == Opcode::Alloca;
            let Some(id) = converted[slot].filter(is_own) else { continue };
            let Some(len) = self.bytes_for(slot, element) else {
                self.pin_after(slot, Value::Inst(slot));
                continue;
            };
            let bytes = op::Type::Array { len, element: ty(TypeId::I8) };
            let bytes = Attr::Type(self.ops.pool.new_type(&self.cx.tables, bytes));
            let own = self.ops.ops[id];
            let properties = self.ops.properties[own.properties.range()].iter_mut();
            properties.filter(|it| it.0 == Key::ElemType).for_each(|it| it.1 = bytes);
            self.ops.attributes.extend_from_within(own.attributes.range());
            self.ops.annotate(GUARD, Attr::Type(ty(element)));
            self.ops.ops[id].attributes = self.ops.claim().1;
        }
    }

    /// `None` if another type would show in what the program does.
    fn bytes_for(&self, slot: InstId, held: TypeId) -> Option<u64> {
        let (module, guards) = (self.module, self.cx.guards.as_ref()?);
        let layout = guards.sizes.layout(held)?;
        let len = slot_bytes(module, held, layout)?;
        let (inst, grows) = (&self.body.insts[slot], layout.size() < len);
        let is_one = self.body.operands(inst).iter().all(|&count| module.as_int(count) == Some(1));
        let is_bounded = || {
            let mut intrinsics = module.globals.items.iter().filter_map(Global::intrinsic_name);
            [AttrKind::SanitizeAddress, AttrKind::SanitizeHwAddress, AttrKind::SanitizeMemTag]
                .into_iter()
                .any(|kind| self.is_marked(self.global, kind))
                || *(guards.asks_for_sizes)
                    .get_or_init(|| intrinsics.any(|name| name.starts_with(b"llvm.objectsize")))
        };
        let shows = inst.flags.contains(Flags::INALLOCA) || grows && (!is_one || is_bounded());
        (!shows).then_some(len)
    }
}
