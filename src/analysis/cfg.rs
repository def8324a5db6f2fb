//! The control-flow graph.

use std::borrow::Cow;
use std::cell::OnceCell;

use petgraph::visit::{DfsPostOrder, GraphBase, GraphRef, IntoNeighbors, VisitMap};

use super::{Adjacency, Dominators, Few, Lists};
use crate::ir::{BlockId, Body, Entity};
use crate::stable_sort::Arrange;

/// The edges between a function's blocks. An edge that a terminator names twice is here twice.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Adjacency,
    predecessors: OnceCell<Adjacency>,
    reach: OnceCell<Reach>,
    dominators: OnceCell<Dominators>,
}

/// What the entry leads to.
#[derive(Clone, Debug)]
struct Reach {
    reverse_postorder: Few<BlockId>,
    reachable: Few<bool>,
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
        let mut successors = Adjacency::with_room(block_count, 2 * block_count);
        for block in (0..block_count).map(BlockId::new) {
            successors_of(block).for_each(|next| successors.blocks.push(next));
            successors.starts.push(successors.blocks.len() as u32);
        }
        let (predecessors, reach, dominators) = Default::default();
        Self { successors, predecessors, reach, dominators }
    }

    #[inline(always)]
    fn reach(&self) -> &Reach {
        self.reach.get_or_init(|| self.find_reach())
    }

    fn find_reach(&self) -> Reach {
        let (successors, block_count) = (&self.successors, self.block_count());
        let (mut reachable, mut discovered) =
            (Few::from_elem(false, block_count), Few::from_elem(false, block_count));
        let mut reverse_postorder = Few::from_elem(BlockId::ENTRY, block_count.min(1));
        if successors.blocks.is_empty() {
            reachable.iter_mut().take(1).for_each(|entry| *entry = true);
        } else {
            let mut stack = Vec::with_capacity(block_count);
            stack.push(BlockId::ENTRY);
            let mut walk = DfsPostOrder {
                stack,
                discovered: BlockSet(&mut discovered),
                finished: BlockSet(&mut reachable),
            };
            reverse_postorder.clear();
            reverse_postorder.reserve(block_count);
            let edges = successors.view();
            while let Some(block) = walk.next(edges) {
                reverse_postorder.push(block);
            }
            reverse_postorder.reverse();
        }
        Reach { reverse_postorder, reachable }
    }

    /// Built on first use, and then kept.
    #[inline]
    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self))
    }

    pub fn block_count(&self) -> usize {
        self.successors.starts.len() - 1
    }

    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.of(block)
    }

    /// One for each edge, in source order; unreachable blocks too.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get_or_init(|| self.successors.reversed()).of(block)
    }

    pub fn branches_to_entry(&self) -> bool {
        self.successors.blocks.contains(&BlockId::ENTRY)
    }

    /// The reachable blocks, each after all those that dominate it.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reach().reverse_postorder
    }

    /// The blocks that the entry or one of `kept` leads to, in the order in which MLIR's exporter
    /// takes them.
    pub fn written_blocks(&self, kept: impl Iterator<Item = BlockId>) -> Cow<'_, [BlockId]> {
        let roots = Vec::from_iter(kept.filter(|&block| !self.is_reachable(block)));
        if roots.is_empty() {
            return self.reverse_postorder().into();
        }
        let mut others = self.unreachable_from(&roots);
        others.arrange();
        [self.reverse_postorder(), &self.unreachable_from(&others)].concat().into()
    }

    /// The unreachable blocks that `roots` lead to: in reverse postorder from each root in turn.
    fn unreachable_from(&self, roots: &[BlockId]) -> Vec<BlockId> {
        let mut seen = self.reach().reachable.clone();
        let mut done = seen.clone();
        let (discovered, finished) = (BlockSet(&mut seen), BlockSet(&mut done));
        let (mut walk, mut order) =
            (DfsPostOrder { stack: Vec::new(), discovered, finished }, Vec::new());
        for &root in roots {
            let first = order.len();
            walk.move_to(root);
            order.extend(std::iter::from_fn(|| walk.next(self.successors.view())));
            order[first..].reverse();
        }
        order
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.reach().reachable.as_slice()[block.index()]
    }
}

struct BlockSet<'s>(&'s mut [bool]);

impl VisitMap<BlockId> for BlockSet<'_> {
    #[inline]
    fn visit(&mut self, block: BlockId) -> bool {
        !std::mem::replace(&mut self.0[block.index()], true)
    }

    #[inline]
    fn is_visited(&self, block: &BlockId) -> bool {
        self.0[block.index()]
    }

    fn unvisit(&mut self, block: BlockId) -> bool {
        std::mem::take(&mut self.0[block.index()])
    }
}

impl GraphBase for Lists<'_> {
    type NodeId = BlockId;
    type EdgeId = (BlockId, BlockId);
}

impl<'g> IntoNeighbors for Lists<'g> {
    type Neighbors = Backward<'g>;

    #[inline]
    fn neighbors(self, block: BlockId) -> Self::Neighbors {
        Backward(self.of(block))
    }
}

/// petgraph enters the last neighbour first, and LLVM the first.
pub(super) struct Backward<'g>(&'g [BlockId]);

impl Iterator for Backward<'_> {
    type Item = BlockId;

    #[inline(always)]
    fn next(&mut self) -> Option<BlockId> {
        self.0.split_off_last().copied()
    }
}

impl GraphRef for Lists<'_> {}
