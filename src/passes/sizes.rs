//! The sizes of types, for code that holds the module by shared reference.

use super::Context;
use crate::ir::layout::TypeLayout;
use crate::ir::{Align, TypeId};

impl Context<'_, '_> {
    /// `None` unless it has a fixed size.
    fn measure(&self, ty: TypeId) -> Option<TypeLayout> {
        self.layout.borrow_mut().layout(&self.module.types, ty).filter(|layout| !layout.scalable)
    }

    pub(super) fn alloc_size(&self, ty: TypeId) -> Option<u64> {
        self.measure(ty).map(TypeLayout::size)
    }

    pub(super) fn store_size(&self, ty: TypeId) -> Option<u64> {
        self.measure(ty).map(TypeLayout::store_size)
    }

    pub(super) fn abi_align(&self, ty: TypeId) -> Align {
        self.measure(ty).map_or(Align(0), |layout| layout.align)
    }

    pub(super) fn field_offset(&self, ty: TypeId, index: usize) -> Option<u64> {
        self.measure(ty)?;
        self.layout.borrow_mut().field_offsets(&self.module.types, ty)?.get(index).copied()
    }

    pub(super) fn is_big_endian(&self) -> bool {
        self.layout.borrow().big_endian
    }
}
