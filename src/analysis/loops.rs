//! The natural loops of a function and how they nest, found in almost linear time.

use super::Cfg;
use crate::ir::{Arena, BlockId, entity};

entity!(LoopId);

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// How many edges leave it.
    pub exits: u32,
    /// Its number in a preorder walk of the nest.
    preorder: u32,
    /// How many loops it holds, itself included.
    size: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Loops {
    /// A loop comes before those around it.
    pub all: Arena<LoopId, Loop>,
    innermost: Arena<BlockId, Option<LoopId>>,
    /// The place of each reachable block in reverse postorder.
    ranks: Arena<BlockId, u32>,
}

impl Loops {
    /// Asks for the dominator tree only if the graph has a cycle.
    pub fn new(cfg: &Cfg) -> Self {
        let count = cfg.block_count();
        let mut loops = Self {
            all: Arena::default(),
            innermost: Arena::filled(None, count),
            ranks: Arena::filled(u32::MAX, count),
        };
        (0..).zip(cfg.reverse_postorder()).for_each(|(rank, &block)| loops.ranks[block] = rank);
        // For each loop, one around it that has been found; at first, itself.
        let mut outer = Arena::default();
        for &header in cfg.reverse_postorder().iter().rev() {
            let is_latch = |&from: &BlockId| {
                cfg.is_reachable(from)
                    && loops.leads_back(from, header)
                    && cfg.dominators().dominates(header, from)
            };
            let latches = Vec::from_iter(cfg.predecessors(header).iter().copied().filter(is_latch));
            if !latches.is_empty() {
                loops.gather(cfg, header, latches, &mut outer);
            }
        }
        loops.number();
        loops.count_exits(cfg);
        loops
    }

    /// Walks back from the latches, over each inner loop in one step.
    fn gather(
        &mut self,
        cfg: &Cfg,
        header: BlockId,
        mut pending: Vec<BlockId>,
        outer: &mut Arena<LoopId, LoopId>,
    ) {
        let id = self.all.push(Loop { header, parent: None, exits: 0, preorder: 0, size: 1 });
        outer.push(id);
        self.innermost[header] = Some(id);
        while let Some(mut block) = pending.pop() {
            if let Some(mut inner) = self.innermost[block] {
                while outer[inner] != inner {
                    outer[inner] = outer[outer[inner]];
                    inner = outer[inner];
                }
                if inner == id {
                    continue;
                }
                (outer[inner], self.all[inner].parent) = (id, Some(id));
                self.all[id].size += self.all[inner].size;
                block = self.all[inner].header;
            } else {
                self.innermost[block] = Some(id);
            }
            pending.extend(cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from)));
        }
    }

    fn number(&mut self) {
        let mut next_free: Arena<LoopId, u32> = Arena::filled(0, self.all.len());
        let mut next_root = 0;
        for id in self.all.ids().rev() {
            let next = self.all[id].parent.map_or(&mut next_root, |parent| &mut next_free[parent]);
            self.all[id].preorder = *next;
            *next += self.all[id].size;
            next_free[id] = self.all[id].preorder + 1;
        }
    }

    /// An edge counts for its source's loop, and is taken off again for the first loop that it
    /// stays in.
    fn count_exits(&mut self, cfg: &Cfg) {
        for &from in cfg.reverse_postorder() {
            let Some(source) = self.innermost[from] else { continue };
            for &to in cfg.successors(from) {
                self.all[source].exits = self.all[source].exits.wrapping_add(1);
                if let Some(common) = self.around_edge(from, to) {
                    self.all[common].exits = self.all[common].exits.wrapping_sub(1);
                }
            }
        }
        for id in self.all.ids() {
            if let Loop { parent: Some(parent), exits, .. } = self.all[id] {
                self.all[parent].exits = self.all[parent].exits.wrapping_add(exits);
            }
        }
    }

    /// The innermost loop that holds both ends of an edge.
    pub fn around_edge(&self, from: BlockId, to: BlockId) -> Option<LoopId> {
        let target = self.innermost[to]?;
        if self.contains(target, from) { Some(target) } else { self.all[target].parent }
    }

    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.innermost[block].is_some_and(|inner| {
            self.all[inner].preorder.wrapping_sub(self.all[id].preorder) < self.all[id].size
        })
    }

    /// Whether an edge goes against reverse postorder. Every cycle has such an edge.
    pub fn leads_back(&self, from: BlockId, to: BlockId) -> bool {
        self.ranks[to] <= self.ranks[from]
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::ir::Entity;

    /// The blocks of the loop at `header`, by the definition; none if it heads no loop.
    fn members(cfg: &Cfg, header: BlockId) -> Vec<BlockId> {
        let sources = |to| cfg.predecessors(to).iter().filter(|&&from| cfg.is_reachable(from));
        let latches = sources(header).filter(|&&from| cfg.dominators().dominates(header, from));
        let mut pending = Vec::from_iter(latches.copied());
        let mut members = Vec::from_iter(pending.first().map(|_| header));
        while let Some(block) = pending.pop() {
            if !members.contains(&block) {
                members.push(block);
                pending.extend(sources(block));
            }
        }
        members
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(500)
        })]

        #[test]
        fn agrees_with_the_definition(
            edges in (1..24usize).prop_flat_map(|count| vec(vec(0..count, 1..3), count))
        ) {
            let cfg = Cfg::from_successors(edges.len(), |block| {
                edges[block.index()].iter().map(|&to| BlockId::new(to))
            });
            let loops = Loops::new(&cfg);
            for &header in cfg.reverse_postorder() {
                let members = members(&cfg, header);
                let found = loops.innermost(header).filter(|&id| loops.all[id].header == header);
                prop_assert_eq!(found.is_some(), !members.is_empty());
                let Some(id) = found else { continue };
                for &block in cfg.reverse_postorder() {
                    prop_assert_eq!(loops.contains(id, block), members.contains(&block));
                }
                let targets = members.iter().flat_map(|&block| cfg.successors(block));
                let exits = targets.filter(|to| !members.contains(to)).count();
                prop_assert_eq!(loops.all[id].exits as usize, exits);
            }
        }
    }
}
