//! Facts about a function's code, shared by the verifier, the passes, `to_mlir` and `raise`.

mod calls;
mod cfg;
pub mod counted;
mod dominators;
pub mod guards;
mod loops;
mod record_event;
pub mod trips;

pub use calls::{Interposition, address_taken, call_has, plain_callee, with_addressed_blocks};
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

impl Adjacency {
    /// Groups `(owner, member)` pairs by owner, keeping their order.
    fn group(
        block_count: usize,
        pairs: impl DoubleEndedIterator<Item = (BlockId, BlockId)> + Clone,
    ) -> Self {
        let mut all = Self { starts: smallvec![0; block_count + 1], blocks: Few::new() };
        let starts = &mut all.starts[..];
        pairs.clone().for_each(|(owner, _)| starts[owner.index()] += 1);
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        all.blocks = smallvec![BlockId::ENTRY; total as usize];
        let blocks = &mut all.blocks[..];
        pairs.rev().for_each(|(owner, member)| {
            starts[owner.index()] -= 1;
            blocks[starts[owner.index()] as usize] = member;
        });
        all
    }

    #[inline]
    fn of(&self, block: BlockId) -> &[BlockId] {
        let starts = &self.starts.as_slice()[block.index()..];
        &self.blocks.as_slice()[starts[0] as usize..starts[1] as usize]
    }
}
