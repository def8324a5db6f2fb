//! Facts about a function's code, shared by the verifier, the passes, `to_mlir` and `raise`.

mod addressed;
mod calls;
mod cfg;
pub mod counted;
mod dominators;
pub mod guards;
mod loops;
mod record_event;
pub mod trips;

pub use addressed::AddressedBlocks;
pub use calls::{Interposition, address_taken, call_attributes, call_has, plain_callee};
pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::{LoopId, Loops};
pub use record_event::{record_event, source_of, variable_name};

use smallvec::{SmallVec, smallvec};

use crate::ir::{BlockId, Entity};

/// Something for each block or edge. Most functions have few, and then this allocates nothing.
type Few<T> = SmallVec<[T; 16]>;

/// A list of blocks for each block, in two flat vectors.
#[derive(Clone, Debug)]
struct Adjacency {
    /// Where each block's list starts, and then where the last one ends.
    starts: Few<u32>,
    blocks: Few<BlockId>,
}

/// An [`Adjacency`] as plain slices, for loops.
#[derive(Clone, Copy)]
struct Lists<'a> {
    starts: &'a [u32],
    blocks: &'a [BlockId],
}

impl<'a> Lists<'a> {
    #[inline(always)]
    fn of(self, block: BlockId) -> &'a [BlockId] {
        &self.blocks[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

impl Adjacency {
    fn with_room(owners: usize, members: usize) -> Self {
        let mut starts = Few::with_capacity(owners + 1);
        starts.push(0);
        Self { starts, blocks: Few::with_capacity(members) }
    }

    /// For each block, the owners of the lists that it is in, in order.
    fn reversed(&self) -> Self {
        let (old, count) = (self.view(), self.starts.len() - 1);
        let mut all = Self {
            starts: smallvec![0; count + 1],
            blocks: smallvec![BlockId::ENTRY; old.blocks.len()],
        };
        let (starts, blocks) = (&mut all.starts[..], &mut all.blocks[..]);
        for member in old.blocks {
            starts[member.index()] += 1;
        }
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        for owner in (0..count).rev() {
            for member in old.of(BlockId::new(owner)) {
                starts[member.index()] -= 1;
                blocks[starts[member.index()] as usize] = BlockId::new(owner);
            }
        }
        all
    }

    #[inline(always)]
    fn view(&self) -> Lists<'_> {
        Lists { starts: self.starts.as_slice(), blocks: self.blocks.as_slice() }
    }

    #[inline]
    fn of(&self, block: BlockId) -> &[BlockId] {
        self.view().of(block)
    }
}
