//! The blocks of a function. Their arguments become phis.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fold::Slot;
use super::{Builder, Built};
use crate::diag::Code;
use crate::ir::{
    Arg, Block, BlockId, Body, Entity, GlobalId, Inst, InstId, NameId, Op, Run, TypeId, Value,
};
use crate::mlir::dialect::Opcode;
use crate::mlir::document::{self, Operation, Span};
use crate::mlir::op::{Successor, ValueId};
use crate::stable_sort::Arrange;
use crate::vocabulary::Flags;

/// An edge into a block with arguments.
struct Edge {
    from: BlockId,
    to: u32,
    /// A stretch of the document's lists.
    operands: Run,
}

impl<'a> Builder<'_, 'a> {
    pub(super) fn function_body(&mut self, id: GlobalId, function: &Operation) -> Built<Body<'a>> {
        let document = self.document;
        self.enter_function(function)?;
        if self.carried.is_there {
            self.begin_restoring_body(function);
        }
        let blocks = document.blocks(function);
        let args = document.list(blocks[0].args);
        let signature = self.module.types.signature(self.module.globals[id].value_type);
        let params = signature.into_iter().flat_map(|signature| signature.params.iter().copied());
        if !args.iter().map(|&arg| self.type_of(arg)).eq(params) {
            return Err(
                self.fault(Code::TypeMismatch, "the arguments do not match the function's type")
            );
        }
        for (index, &arg) in args.iter().enumerate() {
            let name = self.local_name(document.value(arg).name);
            self.body.args.push(Arg { ty: self.type_of(arg), name });
            self.locals.values[arg] = Slot::Set(Value::Arg(index as u32));
        }
        for (index, block) in blocks.iter().enumerate() {
            self.block(block, index > 0)?;
        }
        let edges = self.edges(blocks)?;
        self.fill_phis(blocks, edges)?;
        self.resolve_forward_uses()?;
        if self.carried.is_there {
            self.finish_restoring_body(blocks)?;
        }
        self.meet_demands();
        self.locals.open_aggregates.clear();
        Ok(self.body.take_exact())
    }

    /// LLVM numbers values afresh, so only a name that is not a number is worth keeping. Where a
    /// block and a value have the same, the writer numbers the second.
    #[inline]
    fn local_name(&mut self, name: Span) -> Option<NameId> {
        let text = self.document.text(name);
        let is_name = !text.iter().all(|byte| byte.is_ascii_digit());
        is_name.then(|| self.body.names.push(text.into()))
    }

    fn block(&mut self, block: &document::Block, has_phis: bool) -> Built {
        let document = self.document;
        let first = self.body.insts.len();
        self.offset = block.label.first;
        if has_phis {
            for &arg in document.list(block.args) {
                self.offset = document.value(arg).name.first;
                let location = self.location_of(document.value(arg).location)?;
                let phi = Inst { location, ..self.bare_inst(Op::Phi, Run::default()) };
                self.push_inst(phi, Some(arg));
            }
        }
        let is_terminated = |body: &Body<'_>| {
            body.insts.items[first..].last().is_some_and(|inst| inst.op.is_terminator())
        };
        for operation in document.operations(block) {
            if is_terminated(&self.body) {
                return Err(self.fault(Code::InvalidIr, "a terminator must end its block"));
            }
            if self.carried.is_there && self.restore_operation(operation)? {
                continue;
            }
            if !self.fold(operation)? && operation.code() != Opcode::BlockTag {
                self.instruction(operation)?;
            }
        }
        if !is_terminated(&self.body) {
            return Err(self.fault(Code::InvalidIr, "the block does not end in a terminator"));
        }
        let name = self.local_name(block.label);
        let insts = Run::between(first, self.body.insts.len());
        self.body.blocks.push(Block { insts, name, offset: block.label.first });
        Ok(())
    }

    /// An instruction at the operation at hand, with no result, flags or metadata.
    #[inline]
    pub(super) fn bare_inst(&self, op: Op, operands: Run) -> Inst {
        Inst {
            op,
            flags: Flags::empty(),
            ty: TypeId::VOID,
            operands,
            attachments: Run::default(),
            location: None,
            name: None,
            offset: self.offset,
        }
    }

    /// Adds `inst`, with the type and name of the `result` that it stands for.
    #[inline(always)]
    pub(super) fn push_inst(&mut self, mut inst: Inst, result: Option<ValueId>) {
        if let Some(result) = result.filter(|&id| self.type_of(id) != TypeId::VOID) {
            inst.ty = self.type_of(result);
            inst.name = self.local_name(self.document.value(result).name);
            self.locals.values[result] = Slot::Set(Value::Inst(InstId::new(self.body.insts.len())));
        }
        self.body.insts.push(inst);
    }

    /// What `value` has become. One that is defined further on is an argument past the last, until
    /// [`Self::resolve_forward_uses`].
    #[inline]
    pub(super) fn value(&mut self, value: ValueId) -> Built<Value> {
        match self.locals.values[value] {
            Slot::Set(known) => Ok(known),
            _ => Ok(match self.constant_value(value)? {
                Some(constant) => Value::Const(constant),
                None => Value::Arg((self.body.args.len() + value.index()) as u32),
            }),
        }
    }

    fn resolve_forward_uses(&mut self) -> Built {
        for index in 0..self.body.operands.len() {
            if let Value::Arg(number) = self.body.operands[index]
                && let Some(value) = (number as usize).checked_sub(self.body.args.len())
            {
                let value = ValueId::new(value);
                if matches!(self.locals.values[value], Slot::Unset) {
                    self.offset = self.document.value(value).name.first;
                    return Err(self.fault(Code::Undefined, "this has no value in LLVM"));
                }
                self.body.operands[index] = self.value(value)?;
            }
        }
        Ok(())
    }

    /// The edges that carry values. A phi has one value for each predecessor, so where a block
    /// goes to another twice with different operands, a new block carries the second edge.
    fn edges(&mut self, blocks: &[document::Block]) -> Built<Vec<Edge>> {
        let document = self.document;
        let mut edges = Vec::new();
        // For each block, the last that was seen to go to it, and with what.
        let mut last_entry =
            SmallVec::<[Option<(BlockId, &[ValueId])>; 8]>::from_elem(None, blocks.len());
        let mut detours: FxHashMap<(BlockId, u32, &[ValueId]), BlockId> = FxHashMap::default();
        for (index, block) in blocks.iter().enumerate() {
            let Some(operation) = document.operations(block).last() else { continue };
            self.offset = operation.offset();
            let from = BlockId::new(index);
            let terminator = self.body.insts[self.body.terminator(from)];
            let mut places = terminator.operands.range();
            for &Successor { block: to, operands } in &*self.successors_of(from, operation, blocks)
            {
                let to = to.index() as u32;
                let place = places.find(|&place| self.body.operands[place].as_block().is_some());
                let passed = document.list(operands);
                let args = document.list(blocks[to as usize].args);
                if to == 0 {
                    return Err(
                        self.fault(Code::InvalidIr, "nothing may branch to the entry block")
                    );
                }
                if !document.types_of(passed).eq(document.types_of(args)) {
                    return Err(self.fault(
                        Code::TypeMismatch,
                        "the operands do not match the block's arguments",
                    ));
                }
                match (last_entry[to as usize].filter(|entry| entry.0 == from), place) {
                    _ if passed.is_empty() => {}
                    (Some((_, first)), Some(place)) if !self.are_the_same(first, passed) => {
                        if !matches!(terminator.op, Op::CondBr | Op::Switch) {
                            let message =
                                "LLVM cannot pass different values to one block from here";
                            return Err(self.fault(Code::Unsupported, message));
                        }
                        let detour = *detours.entry((from, to, passed)).or_insert_with(|| {
                            let detour = self.detour(BlockId::at(to));
                            edges.push(Edge { from: detour, to, operands });
                            detour
                        });
                        self.body.operands[place] = Value::Block(detour);
                    }
                    _ => {
                        last_entry[to as usize] = Some((from, passed));
                        edges.push(Edge { from, to, operands });
                    }
                }
            }
        }
        Ok(edges)
    }

    /// Two operations that make the same constant are one value in LLVM.
    fn are_the_same(&self, left: &[ValueId], right: &[ValueId]) -> bool {
        left.iter().zip(right).all(|(&a, &b)| {
            match (self.locals.values[a], self.locals.values[b]) {
                (Slot::Set(a), Slot::Set(b)) => a == b,
                _ => a == b,
            }
        })
    }

    /// A new block that only goes to `target`.
    fn detour(&mut self, target: BlockId) -> BlockId {
        let operands = Run::append(&mut self.body.operands, [Value::Block(target)]);
        let branch = self.bare_inst(Op::Br, operands);
        let insts = Run::append(&mut self.body.insts.items, [branch]);
        self.body.blocks.push(Block { insts, name: None, offset: self.offset })
    }

    fn fill_phis(&mut self, blocks: &[document::Block], mut edges: Vec<Edge>) -> Built {
        edges.arrange_by_key(|edge| edge.to);
        for incoming in edges.chunk_by(|a, b| a.to == b.to) {
            let block = incoming[0].to;
            let phis = self.body.blocks[BlockId::at(block)].insts.range();
            for (index, phi) in phis.take(blocks[block as usize].args.len as usize).enumerate() {
                let first = self.body.operands.len();
                for edge in incoming {
                    let value = self.value(self.document.list(edge.operands)[index])?;
                    self.body.operands.extend([value, Value::Block(edge.from)]);
                }
                self.body.insts.items[phi].operands = Run::between(first, self.body.operands.len());
            }
        }
        Ok(())
    }
}
