//! The slots whose values `--mem2reg` would merge in a landing pad.
//!
//! It puts the `dbg.value` of a block's argument first in the block, where the `landingpad` must be.

use rustc_hash::FxHashSet;

use crate::analysis::Cfg;
use crate::ir::{Arena, BlockId, Body, Op, Value};

/// Those that are stored between the ways into a pad, and loaded behind one. `slot_at` gives the
/// slot at an address, if it is one to ask about.
pub fn merged_slots(body: &Body<'_>, slot_at: impl Fn(Value) -> Option<Value>) -> Vec<Value> {
    let accessed = |block, is_store: bool| {
        let slot_at = &slot_at;
        body.block_insts(block).filter_map(move |(_, inst)| match (inst.op, is_store) {
            (Op::Store(_), true) | (Op::Load(_), false) => slot_at(*body.operands(inst).last()?),
            _ => None,
        })
    };
    let is_pad =
        |&block: &BlockId| body.block_insts(block).any(|(_, it)| matches!(it.op, Op::LandingPad));
    if !body.blocks.ids().any(|it| is_pad(&it))
        || body.blocks.ids().skip(1).all(|it| accessed(it, true).next().is_none())
    {
        return Vec::new();
    }
    let cfg = Cfg::new(body);
    let is_shared = |&block: &BlockId| cfg.predecessors(block).len() > 1 && is_pad(&block);
    let (mut between, mut behind) = (Reached::new(&cfg), Reached::new(&cfg));
    // The walks that go furthest back come first, so that no block needs a second visit.
    for &fork in cfg.reverse_postorder() {
        for pad in cfg.dominators().children(fork).iter().copied().filter(is_shared) {
            between.walk(cfg.predecessors(pad), Some(fork), |block| cfg.predecessors(block));
            behind.walk(&[pad], None, |block| cfg.successors(block));
        }
    }
    let loaded = FxHashSet::from_iter(behind.blocks().flat_map(|block| accessed(block, false)));
    between
        .blocks()
        .flat_map(|block| accessed(block, true))
        .filter(|it| loaded.contains(it))
        .collect()
}

struct Reached(Arena<BlockId, bool>);

impl Reached {
    fn new(cfg: &Cfg) -> Self {
        Self(Arena::filled(false, cfg.block_count()))
    }

    fn walk<'c>(
        &mut self,
        from: &[BlockId],
        end: Option<BlockId>,
        next: impl Fn(BlockId) -> &'c [BlockId],
    ) {
        let mut pending = from.to_vec();
        while let Some(block) = pending.pop() {
            if Some(block) != end && !std::mem::replace(&mut self.0[block], true) {
                pending.extend(next(block));
            }
        }
    }

    fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.0.ids().filter(|&block| self.0[block])
    }
}
