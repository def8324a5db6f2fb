//! The dominator tree, by the Semi-NCA algorithm. Nothing here recurses.

use std::cell::OnceCell;

use super::{Adjacency, Cfg};
use crate::ir::{Arena, BlockId};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    idom: Option<BlockId>,
    /// Its number in a preorder walk of the tree.
    preorder: u32,
    /// The number of blocks that it dominates, itself included; zero if it is unreachable.
    size: u32,
}

#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Arena<BlockId, TreeNode>,
    children: OnceCell<Adjacency>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let mut search = Search::new(cfg);
        search.find_semidominators(cfg);
        search.find_dominators();

        let unreached = TreeNode { idom: None, preorder: UNREACHED, size: 0 };
        let mut nodes: Arena<BlockId, _> = Arena::filled(unreached, cfg.block_count());
        let vertices = &search.vertices;
        for (number, vertex) in vertices.iter().enumerate().rev() {
            nodes[vertex.block].size += 1;
            if number > 0 {
                let idom = vertices[vertex.idom as usize].block;
                nodes[vertex.block].idom = Some(idom);
                nodes[idom].size += nodes[vertex.block].size;
            }
        }
        // A dominator is numbered before what it dominates, so it can hand out ranges in one pass.
        let mut next_free = vec![1; vertices.len()];
        for (number, vertex) in vertices.iter().enumerate() {
            let node = &mut nodes[vertex.block];
            node.preorder = if number == 0 { 0 } else { next_free[vertex.idom as usize] };
            next_free[vertex.idom as usize] += node.size;
            next_free[number] = node.preorder + 1;
        }

        Self { nodes, children: OnceCell::new() }
    }

    /// Whether every path from the entry to `b` passes `a`. So a block dominates itself, and as in
    /// LLVM every block dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let (a, b) = (self.nodes[a], self.nodes[b]);
        b.preorder.wrapping_sub(a.preorder) < a.size || b.preorder == UNREACHED
    }

    /// `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn idom(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].idom
    }

    /// The blocks that `block` immediately dominates, in source order.
    pub fn children(&self, block: BlockId) -> &[BlockId] {
        let children = self.children.get_or_init(|| {
            let mut parents = Adjacency::with_room(self.nodes.len(), self.nodes.len());
            for node in &self.nodes.items {
                parents.blocks.extend(node.idom);
                parents.starts.push(parents.blocks.len() as u32);
            }
            parents.reversed()
        });
        children.of(block)
    }
}

/// A reachable block. The other fields are numbers of vertices, in depth-first preorder.
#[derive(Clone, Copy)]
struct Vertex {
    block: BlockId,
    /// Starts as its parent in the search; path compression moves it up.
    ancestor: u32,
    /// The least semidominator on the path from here up to, but without, `ancestor`.
    label: u32,
    semi: u32,
    /// Starts as its parent in the search.
    idom: u32,
}

struct Search {
    vertices: Vec<Vertex>,
    numbers: Arena<BlockId, u32>,
}

impl Search {
    fn new(cfg: &Cfg) -> Self {
        let mut vertices = Vec::with_capacity(cfg.block_count());
        let mut numbers = Arena::filled(UNREACHED, cfg.block_count());
        let mut stack = Vec::with_capacity(cfg.block_count());
        stack.extend((cfg.block_count() > 0).then_some((BlockId::ENTRY, 0)));
        while let Some((block, parent)) = stack.pop() {
            if numbers[block] != UNREACHED {
                continue;
            }
            let number = vertices.len() as u32;
            numbers[block] = number;
            let (ancestor, idom) = (parent, parent);
            vertices.push(Vertex { block, ancestor, label: number, semi: number, idom });
            for &next in cfg.successors(block) {
                if numbers[next] == UNREACHED {
                    stack.push((next, number));
                }
            }
        }
        Self { vertices, numbers }
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        let mut path = Vec::new();
        for number in (1..self.vertices.len()).rev() {
            let Vertex { block, idom: mut semi, .. } = self.vertices[number];
            for &predecessor in cfg.predecessors(block) {
                let from = self.numbers[predecessor];
                if from != UNREACHED {
                    semi = semi.min(self.evaluate(from, number as u32, &mut path));
                }
            }
            self.vertices[number].semi = semi;
            self.vertices[number].label = semi;
        }
    }

    /// The least semidominator among `from` and its ancestors that are numbered above `current`.
    fn evaluate(&mut self, from: u32, current: u32, path: &mut Vec<u32>) -> u32 {
        let mut top = from;
        while self.vertices[top as usize].ancestor > current {
            path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex { ancestor, mut label, .. } = self.vertices[top as usize];
        while let Some(below) = path.pop() {
            let vertex = &mut self.vertices[below as usize];
            label = label.min(vertex.label);
            (vertex.ancestor, vertex.label) = (ancestor, label);
        }
        label
    }

    /// A vertex's dominator is the nearest common ancestor of its parent and its semidominator.
    fn find_dominators(&mut self) {
        // Skew-binary jump pointers: a plain climb is quadratic on a chain with many early exits.
        let mut jumps = vec![(0u32, 0u32); self.vertices.len()];
        for number in 1..self.vertices.len() {
            let Vertex { semi, mut idom, .. } = self.vertices[number];
            while idom > semi {
                let (far, _) = jumps[idom as usize];
                idom = if far >= semi { far } else { self.vertices[idom as usize].idom };
            }
            self.vertices[number].idom = idom;
            let (first, first_span) = jumps[idom as usize];
            let (second, second_span) = jumps[first as usize];
            jumps[number] =
                if first_span == second_span { (second, 2 * first_span + 1) } else { (idom, 1) };
        }
    }
}

#[cfg(test)]
mod tests {
    use petgraph::algo::dominators::simple_fast;
    use petgraph::graph::{DiGraph, NodeIndex};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::arena::Entity;

    fn graphs() -> impl Strategy<Value = Vec<Vec<usize>>> {
        use proptest::collection::vec;
        (1..40usize).prop_flat_map(|count| vec(vec(0..count, 0..4), count))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(500)
        })]

        #[test]
        fn agrees_with_petgraph(edges in graphs()) {
            let cfg = Cfg::from_successors(edges.len(), |block| {
                edges[block.index()].iter().map(|&to| BlockId::new(to))
            });
            let ours = Dominators::new(&cfg);
            let mut graph = DiGraph::<(), ()>::new();
            let nodes: Vec<NodeIndex> = edges.iter().map(|_| graph.add_node(())).collect();
            for (from, targets) in edges.iter().enumerate() {
                graph.extend_with_edges(targets.iter().map(|&to| (nodes[from], nodes[to])));
            }
            let oracle = simple_fast(&graph, nodes[0]);

            for &node in &nodes {
                let block = BlockId::new(node.index());
                let idom = oracle.immediate_dominator(node).map(|idom| BlockId::new(idom.index()));
                prop_assert_eq!(ours.idom(block), idom);
                prop_assert!(idom.is_none_or(|idom| ours.children(idom).contains(&block)));
                prop_assert!(ours.children(block).is_sorted());
                let above: Option<Vec<NodeIndex>> = oracle.dominators(node).map(Iterator::collect);
                prop_assert_eq!(cfg.is_reachable(block), above.is_some());
                for other in &nodes {
                    let expected = above.as_ref().is_none_or(|above| above.contains(other));
                    prop_assert_eq!(ours.dominates(BlockId::new(other.index()), block), expected);
                }
            }
        }
    }
}
