//! Keeps a `cf.switch` to 32 bits, where `--lift-cf-to-scf` can reach it.
//!
//! That pass makes an `scf.index_switch` of it, whose stock lowering cuts the value to 32 bits.

use super::body::Builder;
use crate::ir::{self, Run};
use crate::mlir::dialect::{Key, raised};
use crate::mlir::op::{Attr, Op, TypeId, ValueId};
use crate::vocabulary::{IntPredicate, MdKind};

impl Builder<'_, '_> {
    /// The value of each case of an `llvm.switch`, unsigned.
    pub fn cases(&self, switch: &Op) -> Vec<u128> {
        let Some(Attr::Dense(cases)) = self.ops.property(switch, Key::CaseValues) else {
            return Vec::new();
        };
        self.ops.pool.bits[self.ops.pool.dense[cases].elements.range()].to_vec()
    }

    /// Writes the terminator of `block`, whose successors are settled.
    pub fn switch(&mut self, block: ir::BlockId, mut op: Op) {
        let mut value = self.all_current(op.operands)[0];
        let bits = self.bits_of(self.type_of(value)).unwrap_or(0);
        let narrows = bits > 32 && self.raiser.symbols.is_raised(self.id);
        let fits = bits <= 64 && !self.raiser.symbols.has_addressed_blocks(self.id);
        if (fits || narrows) && self.ops.property(&op, Key::BranchWeights).is_some() {
            self.lose(block, MdKind::Prof);
        }
        if narrows {
            let mut cases = self.cases(&op);
            value = self.narrow(value, &mut cases);
            let cases = (!cases.is_empty()).then(|| self.ops.pool.vector(TypeId::I32, cases));
            op.properties =
                Run::append(&mut self.ops.properties, cases.map(|it| (Key::CaseValues, it)));
            self.ops.claim();
        }
        self.raise(op, &[value]);
    }

    /// An `i32` that chooses the same way, for which it changes `cases` if it must.
    fn narrow(&mut self, value: ValueId, cases: &mut [u128]) -> ValueId {
        let ty = self.type_of(value);
        let highest = cases.iter().copied().max().unwrap_or(0);
        if highest < i32::MAX as u128 {
            let beyond = self.integer(ty, highest + 1);
            let capped = self.compute(&raised::MINUI, &[value, beyond], ty);
            return self.compute(&raised::TRUNCI, &[capped], TypeId::I32);
        }
        let mut chosen = self.integer(TypeId::I32, 0);
        for (number, case) in (1..).zip(cases) {
            let wide = self.integer(ty, std::mem::replace(case, number));
            let (is_it, number) =
                (self.compare(IntPredicate::Eq, value, wide), self.integer(TypeId::I32, number));
            chosen = self.compute(&raised::SELECT, &[is_it, number, chosen], TypeId::I32);
        }
        chosen
    }
}
