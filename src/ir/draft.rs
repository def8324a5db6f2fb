//! Rearranges a function's blocks and instructions, renumbering them once at the end.

use std::mem;

use crate::ir::{Arena, Block, BlockId, Body, Inst, InstId, Op, Run, TypeId, Value};
use crate::vocabulary::Flags;

/// Until [`Draft::finish`], the body's ids stay valid and its blocks' extents mean nothing.
pub struct Draft<'b, 'a> {
    pub body: &'b mut Body<'a>,
    pub insts: Arena<BlockId, Vec<InstId>>,
    /// The blocks to keep.
    pub order: Vec<BlockId>,
}

impl<'b, 'a> Draft<'b, 'a> {
    pub fn new(body: &'b mut Body<'a>) -> Self {
        let insts = |block| body.block_insts(block).map(|(id, _)| id).collect();
        Self {
            insts: body.blocks.ids().map(insts).collect(),
            order: body.blocks.ids().collect(),
            body,
        }
    }

    /// Makes an instruction that is in no block yet, with the places in the source of `origin`.
    pub fn inst(&mut self, origin: InstId, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let operands = Run::append(&mut self.body.operands, operands.iter().copied());
        let (flags, attachments) = (Flags::empty(), Run::default());
        let inst =
            Inst { op, ty, operands, flags, attachments, name: None, ..self.body.insts[origin] };
        self.body.insts.push(inst)
    }

    /// Makes an empty block that is not in the order yet.
    pub fn block(&mut self, origin: BlockId) -> BlockId {
        self.insts.push(Vec::new());
        self.body.blocks.push(Block { name: None, ..self.body.blocks[origin] })
    }

    pub fn operands(&self, inst: InstId) -> &[Value] {
        self.body.operands(&self.body.insts[inst])
    }

    pub fn set_operands(&mut self, inst: InstId, operands: Vec<Value>) {
        self.body.insts[inst].operands = Run::append(&mut self.body.operands, operands);
    }

    /// Returns the new id of each block that is kept. What is left out must have no uses.
    pub fn finish(self) -> Arena<BlockId, Option<BlockId>> {
        let body = self.body;
        let (insts, blocks) = (mem::take(&mut body.insts), mem::take(&mut body.blocks));
        let mut new_insts = Arena::<InstId, _>::filled(InstId::at(0), insts.len());
        let mut new_blocks = Arena::filled(None, blocks.len());
        body.insts.items.reserve(insts.len());
        for block in self.order {
            let first = body.insts.len();
            for &inst in &self.insts[block] {
                new_insts[inst] = body.insts.push(insts[inst]);
            }
            let insts = Run::between(first, body.insts.len());
            new_blocks[block] = Some(body.blocks.push(Block { insts, ..blocks[block] }));
        }
        for value in body.values_mut() {
            match value {
                Value::Inst(inst) => *inst = new_insts[*inst],
                Value::Block(block) => *block = new_blocks[*block].unwrap_or(BlockId::ENTRY),
                _ => {}
            }
        }
        new_blocks
    }
}
