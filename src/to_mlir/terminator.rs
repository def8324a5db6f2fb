//! Instructions that end a block, and the block arguments that they pass.

use super::dense::scalar_bits;
use super::types::ty;
use super::values::block;
use super::writer::Writer;
use crate::ir::{BlockId, Op, Run, Value};
use crate::mlir::dialect::{Key, llvm};
use crate::mlir::op::{self, Successor, ValueId};

impl Writer<'_> {
    #[inline(always)]
    pub fn terminator(&mut self, from: BlockId, op: Op, operands: &[Value]) -> Option<op::Op> {
        let (row, own) = match op {
            Op::Ret => (&llvm::RETURN, operands.len()),
            Op::Resume => (&llvm::RESUME, 1),
            Op::Unreachable => (&llvm::UNREACHABLE, 0),
            Op::Br => (&llvm::BR, 0),
            Op::CondBr => (&llvm::COND_BR, 1),
            Op::Switch => (&llvm::SWITCH, 1),
            Op::IndirectBr => (&llvm::INDIRECT_BR, 1),
            _ => return self.refuse_instruction(op),
        };
        let (own, rest) = operands.split_at(own);
        let mut started = self.start(row, own);
        started.successors = self.successors(from, rest.iter().filter_map(|to| to.as_block()));
        if matches!(op, Op::CondBr | Op::Switch) {
            self.take_weights(started.successors.len as usize);
        }
        if matches!(op, Op::Switch) && rest.len() > 1 {
            let constants = &self.module.constants;
            let cases =
                rest.iter().filter_map(|case| scalar_bits(&constants[case.as_const()?].kind));
            let cases = self.ops.pool.vector(ty(self.type_of(own[0])), cases);
            self.ops.set(Key::CaseValues, cases);
        }
        Some(started)
    }

    /// The edges out of `from`, each with what it passes.
    #[inline(always)]
    pub fn successors(&mut self, from: BlockId, all: impl IntoIterator<Item = BlockId>) -> Run {
        let first = self.ops.successors.len();
        for to in all {
            let passed = self.edges.arguments(from, to);
            let operands = self.ops.new_list(passed.range().map(|_| ValueId::at(0)));
            for index in 0..passed.len as usize {
                self.ops.lists[operands.first as usize + index] =
                    self.value(self.edges.value(passed.first as usize + index));
            }
            self.ops.successors.push(Successor { block: block(to), operands });
        }
        Run::between(first, self.ops.successors.len())
    }
}
