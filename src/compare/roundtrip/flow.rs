//! The phis of blocks that a trip leaves out, and the blocks that it adds on edges.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::draft::Draft;
use crate::ir::{Arena, BlockId, Body, Op, Run, Value};

/// Lets each input of each phi come, once, from the block that `source` gives, if it gives one.
pub fn reroute_phis(draft: &mut Draft<'_, '_>, source: impl Fn(BlockId) -> Option<BlockId>) {
    let mut inputs = IndexSet::<[Value; 2], FxBuildHasher>::default();
    for &block in &draft.order {
        for &phi in &draft.insts[block] {
            let inst = draft.body.insts[phi];
            if inst.op != Op::Phi {
                break;
            }
            for (value, from) in draft.body.incoming(&inst) {
                inputs.extend(source(from).map(|it| [value, Value::Block(it)]));
            }
            if !inputs.iter().flatten().eq(draft.body.operands(&inst)) {
                let operands = inputs.iter().flatten().copied();
                draft.body.insts[phi].operands = Run::append(&mut draft.body.operands, operands);
            }
            inputs.clear();
        }
    }
}

/// Where a block leads, if it does nothing else but pass values on.
fn forwards_to(body: &Body<'_>, block: BlockId) -> Option<BlockId> {
    let (_, first) = body.block_insts(block).find(|(_, inst)| inst.op != Op::Phi)?;
    (first.op == Op::Br).then(|| body.operands(first)[0].as_block())?
}

/// For each block, how many blocks from it on only pass values on. A cycle counts once.
fn forwarding_lengths(body: &Body<'_>) -> Arena<BlockId, u32> {
    let mut lengths = Arena::<BlockId, Option<u32>>::filled(None, body.blocks.len());
    let mut chain = Vec::new();
    for mut block in body.blocks.ids() {
        while lengths[block].is_none() {
            lengths[block] = Some(0);
            let Some(next) = forwards_to(body, block) else { break };
            chain.push(std::mem::replace(&mut block, next));
        }
        let after = lengths[block].unwrap_or(0);
        for (length, block) in (after + 1..).zip(chain.drain(..).rev()) {
            lengths[block] = Some(length);
        }
    }
    lengths.items.into_iter().map(Option::unwrap_or_default).collect()
}

/// The blocks that `new` has on an edge where `old` has none, each with the block before it.
///
/// An `invoke` cannot pass its own result in MLIR, and LLVM cannot pass different values along two
/// edges between the same blocks, so either direction may add one.
fn added_blocks(old: &Body<'_>, new: &Body<'_>) -> FxHashMap<BlockId, BlockId> {
    let lengths = (forwarding_lengths(old), forwarding_lengths(new));
    let mut edges_in = Arena::<BlockId, u32>::filled(0, new.blocks.len());
    new.blocks.ids().flat_map(|block| new.successors(block)).for_each(|to| edges_in[to] += 1);

    let mut added = FxHashMap::default();
    let mut seen = Arena::filled(false, old.blocks.len());
    let mut pending = vec![(BlockId::ENTRY, BlockId::ENTRY)];
    while let Some((block, counterpart)) = pending.pop() {
        if std::mem::replace(&mut seen[block], true) {
            continue;
        }
        let may_add = new.insts[new.terminator(counterpart)].op != Op::Br;
        for (wanted, mut found) in old.successors(block).zip(new.successors(counterpart)) {
            if may_add && edges_in[found] == 1 && lengths.1[found] > lengths.0[wanted] {
                added.insert(found, counterpart);
                found = forwards_to(new, found).unwrap_or(found);
            }
            pending.push((wanted, found));
        }
    }
    added
}

/// Takes out of a draft of `new` the blocks that were added on the edges of `old`.
pub fn remove_added_blocks(old: &Body<'_>, new: &mut Draft<'_, '_>) {
    let added = match new.body.blocks.len() > old.blocks.len() {
        true => added_blocks(old, new.body),
        false => FxHashMap::default(),
    };
    let (mut inputs, mut targets) = (FxHashMap::default(), FxHashMap::default());
    for &block in added.keys() {
        let only_input = |(id, phi)| Some((Value::Inst(id), new.body.incoming(phi).next()?.0));
        inputs.extend(new.body.phis(block).filter_map(only_input));
        let target = forwards_to(new.body, block);
        targets.extend(target.map(|to| (Value::Block(block), Value::Block(to))));
    }
    new.order.retain(|block| !added.contains_key(block));
    substitute(new.body, &inputs);
    reroute_phis(new, |from| Some(added.get(&from).copied().unwrap_or(from)));
    substitute(new.body, &targets);
}

fn substitute(body: &mut Body<'_>, stand_ins: &FxHashMap<Value, Value>) {
    if !stand_ins.is_empty() {
        body.values_mut().for_each(|value| *value = *stand_ins.get(value).unwrap_or(value));
    }
}
