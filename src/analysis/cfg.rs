//! The control-flow graph.

use std::cell::OnceCell;
use std::iter::{Copied, Rev};
use std::slice;

use petgraph::visit::{DfsPostOrder, GraphBase, IntoNeighbors, VisitMap, Visitable};

use super::{Adjacency, Dominators, Few};
use crate::ir::{BlockId, Body, Entity};

/// The edges between a function's blocks. An edge that a terminator names twice is here twice.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Adjacency,
    predecessors: Adjacency,
    reverse_postorder: Few<BlockId>,
    reachable: BlockSet,
    dominators: OnceCell<Dominators>,
}

impl Cfg {
    pub fn new(body: &Body<'_>) -> Self {
        Self::from_successors(body.blocks.len(), |block| body.successors(block))
    }

    /// The graph of `block_count` blocks, the first being the entry.
    pub fn from_successors<I: Iterator<Item = BlockId>>(
        block_count: usize,
        successors_of: impl Fn(BlockId) -> I,
    ) -> Self {
        let blocks = (0..block_count).map(BlockId::new);
        let mut successors = Adjacency {
            starts: Few::with_capacity(block_count + 1),
            blocks: Few::with_capacity(2 * block_count),
        };
        successors.starts.push(0);
        for block in blocks.clone() {
            successors_of(block).for_each(|next| successors.blocks.push(next));
            successors.starts.push(successors.blocks.len() as u32);
        }
        let reversed_edges =
            blocks.flat_map(|from| successors.of(from).iter().map(move |&to| (to, from)));
        let predecessors = Adjacency::group(block_count, reversed_edges);

        let mut walk = DfsPostOrder::empty(&successors);
        walk.stack.reserve(block_count);
        walk.stack.extend((block_count > 0).then_some(BlockId::ENTRY));
        let mut reverse_postorder = Few::with_capacity(block_count);
        reverse_postorder.extend(std::iter::from_fn(|| walk.next(&successors)));
        reverse_postorder.reverse();
        let (reachable, dominators) = (walk.finished, OnceCell::new());
        Self { successors, predecessors, reverse_postorder, reachable, dominators }
    }

    /// Built on first use, and then kept.
    #[inline]
    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self))
    }

    pub fn block_count(&self) -> usize {
        self.reachable.0.len()
    }

    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.of(block)
    }

    /// One for each edge, in source order; unreachable blocks too.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each after all those that dominate it.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    /// The unreachable blocks that `roots` lead to: in reverse postorder from each root in turn.
    pub fn unreachable_from(&self, roots: &[BlockId]) -> Vec<BlockId> {
        let (discovered, finished) = (self.reachable.clone(), self.reachable.clone());
        let (mut walk, mut order) =
            (DfsPostOrder { stack: Vec::new(), discovered, finished }, Vec::new());
        for &root in roots {
            let first = order.len();
            walk.move_to(root);
            order.extend(std::iter::from_fn(|| walk.next(&self.successors)));
            order[first..].reverse();
        }
        order
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.reachable.is_visited(&block)
    }
}

#[derive(Clone, Debug)]
pub(super) struct BlockSet(Few<bool>);

impl VisitMap<BlockId> for BlockSet {
    #[inline]
    fn visit(&mut self, block: BlockId) -> bool {
        !std::mem::replace(&mut self.0.as_mut_slice()[block.index()], true)
    }

    #[inline]
    fn is_visited(&self, block: &BlockId) -> bool {
        self.0.as_slice()[block.index()]
    }

    fn unvisit(&mut self, block: BlockId) -> bool {
        std::mem::take(&mut self.0[block.index()])
    }
}

impl GraphBase for Adjacency {
    type NodeId = BlockId;
    type EdgeId = (BlockId, BlockId);
}

impl<'g> IntoNeighbors for &'g Adjacency {
    type Neighbors = Rev<Copied<slice::Iter<'g, BlockId>>>;

    /// petgraph enters the last neighbour first, and LLVM the first.
    #[inline]
    fn neighbors(self, block: BlockId) -> Self::Neighbors {
        self.of(block).iter().copied().rev()
    }
}

impl Visitable for Adjacency {
    type Map = BlockSet;

    fn visit_map(&self) -> BlockSet {
        BlockSet(Few::from_elem(false, self.starts.len() - 1))
    }

    fn reset_map(&self, map: &mut BlockSet) {
        *map = self.visit_map();
    }
}
