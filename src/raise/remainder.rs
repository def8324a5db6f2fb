//! Keeps a remainder that can trap within its loop.
//!
//! Stock passes take a remainder for harmless, and move it out of a loop past the test that protects
//! it. They leave a division where it is.

use super::body::Builder;
use crate::analysis::LoopId;
use crate::analysis::counted::is_pure;
use crate::ir::{self, Run, Value};
use crate::mlir::dialect::{Row, llvm, raised};
use crate::mlir::op::Op;
use crate::vocabulary::BinaryOp;

/// How many instructions deep a value is followed.
const DEPTH: u32 = 4;

impl Builder<'_, '_> {
    /// The division that stands in for `op`, if that is such a remainder of `block`.
    pub fn division_for(&self, op: &Op, block: ir::BlockId) -> Option<&'static Row> {
        let (module, body) = (self.function.module, self.function.body);
        let around = self.function.loops.innermost(block)?;
        let inst = &body.insts[self.inst_of(*self.ops.list(op.results).first()?)?];
        let row = match inst.op {
            ir::Op::Binary(BinaryOp::SRem) => &raised::DIVSI,
            ir::Op::Binary(BinaryOp::URem) => &raised::DIVUI,
            _ => return None,
        };
        let stays = || body.operands(inst).iter().any(|&it| self.varies(it, around, DEPTH));
        (!is_pure(module, body, inst) && !stays()).then_some(row)
    }

    /// Whether `value` plainly differs from trip to trip, so that no pass moves its users.
    fn varies(&self, value: Value, around: LoopId, depth: u32) -> bool {
        let (body, loops) = (self.function.body, self.function.loops);
        let Some(id) = value.as_inst().filter(|&it| loops.contains(around, body.block_of(it)))
        else {
            return false;
        };
        let operands = body.operands(&body.insts[id]);
        match body.insts[id].op {
            ir::Op::Load(_) => true,
            ir::Op::Phi => {
                body.block_of(id) == loops.all[around].header && !operands.contains(&value)
            }
            ir::Op::Binary(_) | ir::Op::Cast(_) if depth > 0 => {
                operands.iter().any(|&it| self.varies(it, around, depth - 1))
            }
            _ => false,
        }
    }

    /// Writes `a % b` as `a - a / b * b`, which traps for the same operands.
    pub fn write_by_division(&mut self, op: Op, division: &'static Row) {
        let (operands, result) = (self.all_current(op.operands), self.ops.list(op.results)[0]);
        let ty = self.type_of(result);
        self.location = op.location;
        let dividend = self.compute(&llvm::FREEZE, &operands[..1], ty);
        let quotient = self.compute(division, &[dividend, operands[1]], ty);
        let whole = self.compute(&raised::MULI, &[quotient, operands[1]], ty);
        self.add(&raised::SUBI, &[dividend, whole], &[result], Run::default());
    }
}
