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

use crate::ir::{BlockId, Entity};

/// A list of blocks for each block, in two flat vectors.
#[derive(Clone, Debug)]
struct Adjacency {
    /// Where each block's list starts, and then where the last one ends.
    starts: Vec<u32>,
    blocks: Vec<BlockId>,
}

impl Adjacency {
    /// Groups `(owner, member)` pairs by owner, keeping their order.
    fn group(
        block_count: usize,
        pairs: impl DoubleEndedIterator<Item = (BlockId, BlockId)> + Clone,
    ) -> Self {
        let mut starts = vec![0u32; block_count + 1];
        pairs.clone().for_each(|(owner, _)| starts[owner.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut blocks = vec![BlockId::ENTRY; total as usize];
        for (owner, member) in pairs.rev() {
            starts[owner.index()] -= 1;
            blocks[starts[owner.index()] as usize] = member;
        }
        Self { starts, blocks }
    }

    #[inline]
    fn of(&self, block: BlockId) -> &[BlockId] {
        &self.blocks[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
