//! The blocks whose address is taken.

use crate::ir::{BlockId, ConstKind, GlobalId, Module};
use crate::stable_sort::Arrange;

/// Each with its function, sorted. Nearly all modules have none.
#[derive(Default)]
pub struct AddressedBlocks(Vec<(GlobalId, BlockId)>);

impl AddressedBlocks {
    pub fn new(module: &Module<'_>) -> Self {
        let kinds = module.constants.table.iter().map(|(_, constant)| &constant.kind);
        let mut all = Vec::from_iter(kinds.filter_map(|kind| match *kind {
            ConstKind::BlockAddress(function, block) => Some((function, block)),
            _ => None,
        }));
        all.arrange();
        all.dedup();
        Self(all)
    }

    pub fn all(&self) -> &[(GlobalId, BlockId)] {
        &self.0
    }

    /// In source order.
    pub fn of(&self, function: GlobalId) -> impl Iterator<Item = BlockId> {
        let later = &self.0[self.0.partition_point(|&(other, _)| other < function)..];
        later.iter().take_while(move |it| it.0 == function).map(|it| it.1)
    }

    pub fn are_in(&self, function: GlobalId) -> bool {
        self.of(function).next().is_some()
    }

    #[inline]
    pub fn has(&self, function: GlobalId, block: BlockId) -> bool {
        self.0.binary_search(&(function, block)).is_ok()
    }
}
