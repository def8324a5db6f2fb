//! How large each type is. All guards measure by this one table.

use crate::ir::layout::{DataLayout, TypeLayout};
use crate::ir::{Arena, Module, TypeId};

pub struct Sizes {
    layouts: Arena<TypeId, Option<TypeLayout>>,
    widest_members: Arena<TypeId, u64>,
}

impl Sizes {
    pub fn new(module: &Module<'_>, mut layout: DataLayout) -> Self {
        let types = &module.types;
        let layouts = types.table.iter().map(|(id, _)| layout.layout(types, id)).collect();
        let sizes = Self { layouts, widest_members: Arena::default() };
        let widest = |id: TypeId| {
            let members = types.members(id).iter().filter(|_| types.is_aggregate(id));
            members.map(|&member| sizes.bytes(member)).max().unwrap_or(sizes.bytes(id))
        };
        Self { widest_members: sizes.layouts.ids().map(widest).collect(), ..sizes }
    }

    /// `None` if `ty` has no size.
    #[inline]
    pub fn layout(&self, ty: TypeId) -> Option<TypeLayout> {
        self.layouts[ty]
    }

    /// Zero if `ty` has no size.
    #[inline]
    pub fn bytes(&self, ty: TypeId) -> u64 {
        self.layout(ty).map_or(0, TypeLayout::size)
    }

    /// The bytes of the largest member of `ty`, or its own if it has none.
    pub fn widest_member(&self, ty: TypeId) -> u64 {
        self.widest_members[ty]
    }
}
