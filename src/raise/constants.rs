//! The constants that raising needs, each made once at the start of the function, and sums of them.

use rustc_hash::FxHashMap;

use super::body::Builder;
use crate::ir::sign_extend;
use crate::mlir::dialect::{INT_PREDICATES, Key, Opcode, Row, llvm, raised};
use crate::mlir::op::{Attr, BlockId, Location, OpId, Ops, Type, TypeId, ValueId};
use crate::vocabulary::IntPredicate;

#[derive(Default)]
pub struct Constants {
    /// The new ones.
    pub made: Vec<OpId>,
    location: Location,
    /// `None` stands for poison.
    by_number: FxHashMap<(TypeId, Option<i64>), ValueId>,
    numbers: FxHashMap<ValueId, i64>,
}

impl Constants {
    pub fn of(ops: &Ops<'_>, function: OpId, entry: BlockId) -> Self {
        // In a function with debug info, no location would mean a line of the MLIR file.
        let is_located = ops.ops[function].location != Location::None;
        let location = if is_located { Location::Unknown } else { Location::None };
        let mut constants = Self { location, ..Self::default() };
        for op in ops.ops_of(entry).iter().map(|&op| &ops.ops[op]) {
            if op.row.code == Opcode::Constant
                && let Some(Attr::Int(number, ty)) = ops.property(op, Key::Value)
            {
                constants.note(ty, Some(number), ops.list(op.results)[0]);
            }
        }
        constants
    }

    fn note(&mut self, ty: TypeId, number: Option<i64>, value: ValueId) {
        self.by_number.insert((ty, number), value);
        self.numbers.extend(number.map(|number| (value, number)));
    }

    /// With its sign extended.
    pub fn number(&self, value: ValueId) -> Option<i64> {
        self.numbers.get(&value).copied()
    }
}

impl Builder<'_, '_> {
    pub fn bits_of(&self, ty: TypeId) -> Option<u32> {
        if let Type::Int(bits) = *self.ops.pool.type_at(self.tables, ty) {
            Some(bits)
        } else {
            None
        }
    }

    fn define(&mut self, row: &'static Row, ty: TypeId) -> ValueId {
        let location = std::mem::replace(&mut self.location, self.constants.location);
        let value = self.compute(row, &[], ty);
        self.location = location;
        self.constants.made.extend(self.written.pop());
        value
    }

    /// The low bits of `number`, for an integer type of any width.
    pub fn integer(&mut self, ty: TypeId, number: u128) -> ValueId {
        let Some(bits @ ..=64) = self.bits_of(ty) else {
            let wide = self.ops.pool.bits(ty, [number]);
            self.ops.set(Key::Value, wide);
            return self.define(&raised::CONSTANT, ty);
        };
        let number = sign_extend(number as u64, bits);
        self.constants.by_number.get(&(ty, Some(number))).copied().unwrap_or_else(|| {
            self.ops.set(Key::Value, Attr::Int(number, ty));
            let value = self.define(&raised::CONSTANT, ty);
            self.constants.note(ty, Some(number), value);
            value
        })
    }

    pub fn poison_like(&mut self, value: ValueId) -> ValueId {
        let ty = self.type_of(value);
        self.constants.by_number.get(&(ty, None)).copied().unwrap_or_else(|| {
            let value = self.define(&llvm::POISON, ty);
            self.constants.note(ty, None, value);
            value
        })
    }

    /// `a + b`, or with `subtracts`, `a - b`; it wraps.
    pub fn sum(&mut self, a: ValueId, subtracts: bool, b: ValueId) -> ValueId {
        let ty = self.type_of(a);
        match [a, b].map(|value| self.constants.number(value)) {
            [_, Some(0)] => a,
            [Some(0), _] if !subtracts => b,
            [Some(a), Some(b)] => self
                .integer(ty, if subtracts { a.wrapping_sub(b) } else { a.wrapping_add(b) } as u128),
            _ => self.compute(if subtracts { &raised::SUBI } else { &raised::ADDI }, &[a, b], ty),
        }
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: ValueId, b: ValueId) -> ValueId {
        self.ops.set(Key::IntPredicate, Attr::Case(&INT_PREDICATES, predicate as u32));
        self.compute(&raised::CMPI, &[a, b], TypeId::I1)
    }
}
