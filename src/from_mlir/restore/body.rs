//! What takes the whole of a function to restore: its edges, its phis and late operands.

use std::borrow::Cow;
use std::mem;

use rustc_hash::FxHashMap;

use super::decode::{Cargo, find};
use super::is_named;
use crate::from_mlir::{Builder, Built};
use crate::ir::{BlockId, Entity, GlobalId, InstId, MetaOperand, Op, Run, Value};
use crate::mlir::dialect::carrier::{self, cargo, key};
use crate::mlir::document::{Block, Operation};
use crate::mlir::op::Successor;
use crate::stable_sort::Arrange;

/// What is known of the function at hand.
#[derive(Default)]
pub struct Function {
    pub owner: Option<i128>,
    /// Whether an instruction has only constant operands, and is to stay so.
    pub has_constant_code: bool,
    /// For a block that ends in a stand-in, all that it passes: a stretch of the document's lists.
    pub passed: FxHashMap<BlockId, Run>,
    /// The result that has each number; `None` if a pass has made two.
    values: FxHashMap<u32, Option<InstId>>,
    /// The places in the body's operands that wait for those.
    pub late_uses: Vec<(usize, u32)>,
}

impl Function {
    pub fn name_value(&mut self, number: u32, id: InstId) {
        self.values.entry(number).and_modify(|known| *known = None).or_insert(Some(id));
    }
}

impl<'d, 'a> Builder<'d, 'a> {
    pub(in crate::from_mlir) fn begin_restoring_body(&mut self, function: &Operation) {
        let owner =
            find(self.cargo(function), cargo::OWNER).and_then(|it| self.document.integer(it));
        self.carried.function = Function { owner, ..Function::default() };
    }

    /// Notes the blocks that the carrier has tagged, in a release that has no tags.
    pub(super) fn find_carried_tags(&mut self, id: GlobalId, function: &Operation) -> Built {
        let document = self.document;
        for (index, block) in document.blocks(function).iter().enumerate() {
            let is_tag = |it: &&Operation| is_named(document, it, carrier::operation::BLOCK_TAG);
            for tag in document.operations(block).iter().filter(is_tag) {
                self.offset = tag.offset();
                let tag = self.needed(self.cargo(tag), key::TAG, Self::read_number)?;
                self.symbols.tagged_blocks.insert((id, tag), BlockId::new(index));
            }
        }
        Ok(())
    }

    /// The edges out of block `from`. A stand-in passes its last operands, to each block in turn.
    #[inline]
    pub(in crate::from_mlir) fn successors_of(
        &self,
        from: BlockId,
        terminator: &Operation,
        blocks: &[Block],
    ) -> Cow<'d, [Successor]> {
        let written = self.document.successors(terminator);
        let Some(mut rest) = self.carried.function.passed.get(&from).copied() else {
            return written.into();
        };
        let share = |&Successor { block, .. }: &Successor| {
            let operands = Run { len: blocks[block.index()].args.len.min(rest.len), ..rest };
            rest = Run { first: rest.first + operands.len, len: rest.len - operands.len };
            Successor { block, operands }
        };
        written.iter().map(share).collect()
    }

    /// Comes when every operand is known.
    pub(in crate::from_mlir) fn finish_restoring_body(&mut self, blocks: &[Block]) -> Built {
        let function = mem::take(&mut self.carried.function);
        if function.has_constant_code {
            self.locals.demands.clear();
        }
        for (place, number) in function.late_uses {
            let Some(id) = function.values.get(&number).copied().flatten() else { continue };
            let body = &mut self.body;
            let operand = match &mut body.operands[place] {
                Value::Meta(wrapped) => match &mut body.meta_operands[*wrapped] {
                    MetaOperand::Local(value) => value,
                    MetaOperand::Node(_) => continue,
                },
                value => value,
            };
            if operand.as_const().map(|it| self.module.constants[it].ty) == Some(body.insts[id].ty)
            {
                *operand = Value::Inst(id);
            }
        }
        let document = self.document;
        let last_cargo = |block: &Block| -> Cargo<'d, 'a> {
            document.operations(block).last().map_or(&[], |it| &document.entries[it.attributes])
        };
        for (id, block) in (0..).map(BlockId::at).zip(blocks) {
            if let Some((passed, last)) =
                function.passed.get(&id).zip(document.operations(block).last())
            {
                let taken =
                    document.successors(last).iter().map(|to| blocks[to.block.index()].args.len);
                if taken.map(u64::from).sum::<u64>() != u64::from(passed.len) {
                    return Err(self.misshapen(last));
                }
            }
            self.carried(last_cargo(block), key::OWN_RESULT, |this, places| {
                this.read_words(places).and_then(|places| this.pass_own_result(id, &places))
            })?;
        }
        let is_edge = |block: &&Block| find(last_cargo(block), cargo::EDGE).is_some();
        if blocks.len() == self.body.blocks.len() {
            self.remove_edge_blocks(blocks.iter().rev().take_while(is_edge).count());
        }
        for (id, block) in self.body.blocks.ids().zip(blocks) {
            let ranks = self.carried(last_cargo(block), cargo::PHI_ORDER, Self::read_words)?;
            self.order_phis(id, &ranks.unwrap_or_default());
        }
        Ok(())
    }

    /// `places` has an edge and an argument for each time that `from` passes its terminator's result.
    fn pass_own_result(&mut self, from: BlockId, places: &[u64]) -> Option<()> {
        let (body, (places, _)) = (&mut self.body, places.as_chunks());
        let (result, successors) = (body.terminator(from), Vec::from_iter(body.successors(from)));
        for &[edge, argument] in places {
            let (_, phi) = body.phis(*successors.get(edge as usize)?).nth(argument as usize)?;
            let inputs = phi.operands.range();
            for input in body.operands[inputs].chunks_exact_mut(2) {
                if input[1] == Value::Block(from) {
                    input[0] = Value::Inst(result);
                }
            }
        }
        Some(())
    }

    /// Removes the last `count` blocks, as far as each still only leads on from one invoke.
    fn remove_edge_blocks(&mut self, count: usize) {
        let body = &mut self.body;
        let first = body.blocks.len() - count;
        let mut entries = vec![Vec::new(); count];
        for from in body.blocks.ids().filter(|_| count > 0) {
            let edges = body.successors(from).filter_map(|to| to.index().checked_sub(first));
            edges.for_each(|edge| entries[edge].push(from));
        }
        let mut sources = FxHashMap::default();
        while let Some(&[from]) = entries.pop().as_deref() {
            let edge = BlockId::new(first + entries.len());
            let (invoke, branch) =
                (body.insts[body.terminator(from)], body.insts[body.terminator(edge)]);
            let normal = invoke.operands.range().end.wrapping_sub(2);
            if !matches!((invoke.op, branch.op), (Op::Invoke(_), Op::Br))
                || body.blocks[edge].insts.len != 1
                || body.operands[normal] != Value::Block(edge)
            {
                break;
            }
            body.operands[normal] = body.operands(&branch)[0];
            body.insts.items.pop();
            body.blocks.items.pop();
            sources.insert(edge, from);
        }
        for operand in body.operands.iter_mut().filter(|_| !sources.is_empty()) {
            if let Some(&from) = operand.as_block().and_then(|edge| sources.get(&edge)) {
                *operand = Value::Block(from);
            }
        }
    }

    /// Sorts the inputs of each phi by their blocks, and then as `ranks` says if that still fits.
    fn order_phis(&mut self, block: BlockId, ranks: &[u64]) {
        let phis = Vec::from_iter(self.body.phis(block).map(|(_, phi)| phi.operands));
        for (index, operands) in phis.iter().enumerate() {
            let (inputs, _) = self.body.operands[operands.range()].as_chunks_mut::<2>();
            inputs.arrange_by_key(|[_, from]| from.as_block());
            let own = match ranks.len() {
                0 => continue,
                all if all == inputs.len() => ranks,
                all if all == inputs.len() * phis.len() => {
                    &ranks[index * inputs.len()..][..inputs.len()]
                }
                _ => continue,
            };
            let mut sorted = Vec::from_iter(inputs.iter().copied().map(Some));
            let take = |&rank: &u64| sorted.get_mut(rank as usize)?.take();
            if let Some(ordered) = own.iter().map(take).collect::<Option<Vec<_>>>() {
                inputs.copy_from_slice(&ordered);
            }
        }
    }
}
