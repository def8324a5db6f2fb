//! Instructions that allocate, access or order memory.

use super::types::ty;
use super::writer::Writer;
use crate::ir::{Access, Align, TypeId, Value};
use crate::mlir::dialect::{Key, Row, llvm};
use crate::mlir::op::{Attr, Op};

impl Writer<'_> {
    #[inline(always)]
    pub fn alloca(&mut self, element: TypeId, align: Align, operands: &[Value]) -> Op {
        self.guard_slot(element);
        let op = self.start(&llvm::ALLOCA, operands);
        self.guard_count(&op, element, operands[0]);
        self.ops.set(Key::ElemType, Attr::Type(ty(element)));
        self.set_alignment(align);
        op
    }

    /// Starts a load, a store, a `cmpxchg` or an `atomicrmw`.
    #[inline(always)]
    pub fn access(&mut self, row: &'static Row, access: Access, operands: &[Value]) -> Op {
        self.guard_place();
        let op = self.start(row, operands);
        self.set_alignment(access.align);
        self.guard_access();
        if access.ordering.is_some() {
            self.set_atomicity(access);
        }
        if !self.left.is_empty() {
            self.take_dereferenceable(row);
            self.take_mmra();
        }
        op
    }

    pub fn fence(&mut self, access: Access) -> Op {
        self.set_atomicity(access);
        self.take_mmra();
        Op::new(&llvm::FENCE)
    }

    fn set_atomicity(&mut self, access: Access) {
        if let Some(scope) = access.sync_scope {
            self.set_string(Key::SyncScope, &self.module.texts[scope]);
        }
        let first =
            if access.failure_ordering.is_some() { Key::SuccessOrdering } else { Key::Ordering };
        for (key, ordering) in
            [(first, access.ordering), (Key::FailureOrdering, access.failure_ordering)]
        {
            ordering.into_iter().for_each(|ordering| self.set_case(key, ordering.mlir()));
        }
        access.rmw.into_iter().for_each(|op| self.set_case(Key::BinOp, op.mlir()));
    }

    #[inline]
    pub fn set_alignment(&mut self, align: Align) {
        self.ops.set(Key::Alignment, Attr::I64(align.bytes() as i64));
    }
}
