//! Makes constants: each once per function or initializer, ahead of all other operations.

use std::mem;

use smallvec::SmallVec;

use super::dense::{attribute, scalar_bits};
use super::leftovers::Leftovers;
use super::types;
use super::values::ConstKey;
use super::writer::Writer;
use crate::diag::{Lost, Site};
use crate::ir::{ConstExpr, ConstId, ConstKind, Op, Type, TypeId, Value};
use crate::mlir::dialect::{Key, Row, llvm, nodes};
use crate::mlir::op::{self, Attr, ValueId};
use crate::vocabulary::{FloatKind, Property};

impl Writer<'_> {
    #[inline(always)]
    pub fn constant(&mut self, id: ConstId) -> ValueId {
        self.values.constant(id).unwrap_or_else(|| self.new_constant(id))
    }

    #[inline(never)]
    fn new_constant(&mut self, id: ConstId) -> ValueId {
        let value = self.make_constant(id);
        self.values.set_constant(id, value);
        value
    }

    /// An integer that the input does not have.
    pub fn integer(&mut self, ty: TypeId, value: i64) -> ValueId {
        let own = types::ty(ty);
        self.once(ConstKey::Int(ty, value), |w| w.literal(Attr::Int(value, own), own))
    }

    pub fn poison(&mut self, ty: TypeId) -> ValueId {
        self.once(ConstKey::Poison(ty), |w| w.define(&llvm::POISON, &[], types::ty(ty)))
    }

    #[inline]
    fn once(&mut self, key: ConstKey, make: impl FnOnce(&mut Self) -> ValueId) -> ValueId {
        if let Some(&value) = self.values.added_constants.get(&key) {
            return value;
        }
        let value = make(self);
        self.values.added_constants.insert(key, value);
        value
    }

    /// Adds an operation to the prelude, with the properties that have been set.
    #[inline(always)]
    pub(super) fn define(
        &mut self,
        row: &'static Row,
        operands: &[ValueId],
        ty: op::TypeId,
    ) -> ValueId {
        let result = self.ops.fresh_value(ty);
        let (operands, results) =
            (self.ops.new_list(operands.iter().copied()), self.ops.new_list([result]));
        let op = op::Op { operands, results, location: self.no_location(), ..op::Op::new(row) };
        self.prelude.push(self.ops.push(op));
        result
    }

    /// An integer of a width that the module need not have a type for.
    pub(super) fn integer_of_width(&mut self, width: u32, bits: u128) -> ValueId {
        let ty = self.ops.pool.new_type(&self.cx.tables, op::Type::Int(width));
        let bits = self.ops.pool.bits(ty, [bits]);
        self.literal(bits, ty)
    }

    #[inline(always)]
    fn literal(&mut self, value: Attr, ty: op::TypeId) -> ValueId {
        self.ops.set(Key::Value, value);
        self.define(&llvm::CONSTANT, &[], ty)
    }

    /// Recurses no deeper than constants nest in the text.
    fn make_constant(&mut self, id: ConstId) -> ValueId {
        if let Some(value) = self.carried_constant(id) {
            return value;
        }
        let constant = &self.module.constants[id];
        let ty = types::ty(constant.ty);
        if let Some(value) = attribute(&mut self.ops.pool, self.cx, id) {
            return self.literal(value, ty);
        }
        let row = match constant.kind {
            ConstKind::Zero if constant.ty == TypeId::TOKEN => &llvm::NONE_TOKEN,
            ConstKind::Zero => &llvm::ZERO,
            ConstKind::Undef => &llvm::UNDEF,
            ConstKind::Poison => return self.poison(constant.ty),
            ConstKind::Global(global) => {
                self.set_symbol(Key::GlobalName, global);
                &llvm::ADDRESS_OF
            }
            ConstKind::DsoLocalEquivalent(function) => {
                self.set_symbol(Key::FunctionName, function);
                &llvm::DSO_LOCAL_EQUIVALENT
            }
            ConstKind::BlockAddress(function, block) => {
                let parts = [self.symbol(function), self.tag(block)];
                let address = self.ops.pool.node(&nodes::BLOCK_ADDRESS, parts);
                self.ops.set(Key::BlockAddr, address);
                &llvm::BLOCK_ADDRESS
            }
            ConstKind::Aggregate(ref elements) => return self.aggregate(constant.ty, elements),
            ConstKind::Splat(element) => return self.splat(constant.ty, element),
            ConstKind::Expr(ref expr) => return self.expression(id, expr),
            ConstKind::NoCfi(_) | ConstKind::PtrAuth(_) | ConstKind::Asm(_) => {
                return self.refuse_operand("this constant");
            }
            // Of these, only a `ppc_fp128` and a guarded float are no attributes.
            ConstKind::Int(_)
            | ConstKind::WideInt(_)
            | ConstKind::Bytes(_)
            | ConstKind::Numbers(_)
            | ConstKind::Float(_) => match scalar_bits(&constant.kind) {
                Some(bits @ 1..) => return self.float_by_bits(bits, constant.ty),
                _ => &llvm::ZERO,
            },
        };
        self.define(row, &[], ty)
    }

    fn float_by_bits(&mut self, bits: u128, ty: TypeId) -> ValueId {
        let Type::Float(kind) = self.module.types[ty] else {
            return self.refuse_operand("this constant");
        };
        // The larger of the two comes first in memory, whatever the byte order.
        let is_swapped = kind == FloatKind::PpcFp128 && self.cx.layout.big_endian;
        let bits = if is_swapped { bits.rotate_left(64) } else { bits };
        let integer = self.integer_of_width(kind.bits(), bits);
        self.define(&llvm::BITCAST, &[integer], types::ty(ty))
    }

    /// Inserts the elements one by one. By default those that are zero cost nothing.
    fn aggregate(&mut self, ty: TypeId, elements: &[ConstId]) -> ValueId {
        let constants = &self.module.constants;
        let is_vector = matches!(self.module.types[ty], Type::Vector { .. });
        let from_zero = self.cx.conventions.implicit_zeros
            && elements.iter().any(|&element| constants[element].is_zero());
        let inserted =
            (0..).zip(elements).filter(|&(_, &it)| !(from_zero && constants[it].is_zero()));
        if self.cx.conventions.elements_first {
            elements.iter().rev().for_each(|&element| _ = self.constant(element));
        }
        let ty = types::ty(ty);
        let mut whole = self.define(if from_zero { &llvm::ZERO } else { &llvm::UNDEF }, &[], ty);
        for (position, &element) in inserted {
            let element = self.constant(element);
            whole = if is_vector {
                self.insert_element(ty, whole, element, position)
            } else {
                let position = self.ops.pool.ints(op::TypeId::I64, [position]);
                self.ops.set(Key::Position, position);
                self.define(&llvm::INSERT_VALUE, &[whole, element], ty)
            };
        }
        whole
    }

    fn insert_element(
        &mut self,
        ty: op::TypeId,
        vector: ValueId,
        element: ValueId,
        at: i64,
    ) -> ValueId {
        let index = self.integer(TypeId::I32, at);
        self.define(&llvm::INSERT_ELEMENT, &[vector, element, index], ty)
    }

    /// A vector of one element that is not a number.
    fn splat(&mut self, ty: TypeId, element: ConstId) -> ValueId {
        let (element, empty) = (self.constant(element), self.poison(ty));
        let first = self.insert_element(types::ty(ty), empty, element, 0);
        let mask = self.uniform_mask(ty, 0);
        self.ops.set(Key::Mask, mask);
        self.define(&llvm::SHUFFLE_VECTOR, &[first, empty], types::ty(ty))
    }

    fn expression(&mut self, id: ConstId, expr: &ConstExpr) -> ValueId {
        let ty = self.module.constants[id].ty;
        let operands: SmallVec<[Value; 4]> =
            expr.operands.iter().copied().map(Value::Const).collect();
        let used = match expr.op {
            Op::ExtractValue => 1,
            Op::ShuffleVector | Op::InsertValue => 2,
            _ => operands.len(),
        };
        let inline: SmallVec<[_; 4]> = match expr.op {
            Op::Gep { element } => {
                operands[1..].iter().copied().map(self.inline_indices(element)).collect()
            }
            _ => SmallVec::new(),
        };
        // From the last to the first, as `mlir-translate` makes them.
        for position in (0..used).rev() {
            if position == 0 || inline.get(position - 1).is_none_or(Option::is_none) {
                self.value(operands[position]);
            }
        }
        // This runs in the middle of an instruction, whose state must outlast it.
        let own = Leftovers::new(Site::Constant(self.global, id), expr.flags, &[]);
        let outer = mem::replace(&mut self.left, own);
        let started = self.pure_operation(expr.op, ty, &operands);
        let result = self.ops.fresh_value(types::ty(ty));
        if let Some(op) = started {
            let op = self.finish(op, Some(result), self.location(None));
            self.prelude.push(op);
        }
        if expr.in_range.is_some() {
            self.lose(Lost::Property(Property::InRange));
        }
        self.lose_leftovers();
        self.left = outer;
        result
    }
}
