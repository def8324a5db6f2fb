//! Sends an edge past a block whose branch is known for that edge, through a copy of the block.
//!
//! Each step copies blocks that are not neighbours, and then repairs SSA form once. The records of
//! a block are copied with it. Every record then gets the value that reaches it, or poison.

mod known;
mod plan;
mod surgery;

use super::edit::Editor;
use super::{Context, target};
use crate::analysis::{AddressedBlocks, Cfg};
use crate::ir::{BlockId, Body, GlobalId, InstId, MetaOperand};

/// A copy of `block` that takes over the edges from `predecessors`.
struct Thread {
    block: BlockId,
    predecessors: Vec<BlockId>,
    /// `None` if it keeps the branch, and only prepares the threading of a successor.
    destination: Option<BlockId>,
    /// The instructions that have one value on all those edges.
    constants: Vec<(InstId, u64)>,
}

pub fn run(context: &mut Context<'_, '_>, functions: &[GlobalId]) {
    if target::is_divergent(context.module) {
        return;
    }
    // A `blockaddress` holds the number of its block, so such a function must keep its blocks.
    let addressed = AddressedBlocks::new(context.module);
    let functions: Vec<_> = functions.iter().copied().filter(|&id| !addressed.are_in(id)).collect();
    context.repeat(&functions, &[&thread]);
}

fn thread<'a>(context: &mut Context<'_, 'a>, body: &Body<'a>) -> Option<Editor<'a>> {
    let is_local = |operand: &MetaOperand| matches!(operand, MetaOperand::Local(_));
    if body.meta_operands.items.iter().any(is_local) {
        return None;
    }
    let cfg = Cfg::new(body);
    let threads = plan::threads(context.module, body, &cfg);
    threads.first()?;
    surgery::apply(context, body, &threads)
}
