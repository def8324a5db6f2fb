//! Operations that are constants in LLVM: those that make one, and those on constant operands.
//!
//! An expression that LLVM 22 has keeps its shape; LLVM does the arithmetic when it reads the text.

use std::mem;

use super::extent::Extent;
use super::{Builder, Built, Unread};
use crate::diag::{Code, printable};
use crate::ir::fold::Open;
use crate::ir::{ConstExpr, ConstId, ConstKind, MAX_NESTING, Op, Type, TypeId, Value};
use crate::mlir::dialect::{Key, Opcode, nodes};
use crate::mlir::document::{Attr, Operation};
use crate::mlir::op::ValueId;
use crate::vocabulary::{BinaryOp, CastOp, Flags};

/// In a function, a longer expression stays code: it would be spelled out at each use.
const MAX_EXPRESSION_PARTS: u32 = 1 << 12;

/// What an MLIR value has become.
#[derive(Clone, Copy)]
pub enum Slot {
    Unset,
    Set(Value),
    /// An index into the builder's open aggregates.
    Open(u32),
}

/// Whether LLVM 22 has constant expressions of this kind, for addresses and not only for vectors.
fn is_expression(opcode: Opcode) -> bool {
    use BinaryOp::{Add, Sub, Xor};
    use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
    matches!(
        opcode,
        Opcode::Gep
            | Opcode::Binary(Add | Sub | Xor)
            | Opcode::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
    )
}

impl<'a> Builder<'_, 'a> {
    /// The constant that the region of a variable or alias returns.
    pub(super) fn initializer(&mut self, global: &Operation) -> Built<ConstId> {
        let document = self.document;
        let operations = match document.blocks(global) {
            [block] => document.operations(block),
            _ => &[],
        };
        let Some((last, steps)) =
            operations.split_last().filter(|it| it.0.code() == Opcode::Return)
        else {
            return Err(self.fault(Code::InvalidIr, "an initializer is one block that returns"));
        };
        for step in steps {
            if !self.fold(step)? && !self.fold_any(step)? {
                let name = printable(document.text(step.name));
                return Err(self
                    .fault(Code::Unsupported, format!("LLVM has no constant for this `{name}`")));
            }
        }
        self.offset = last.offset();
        let value = match document.list(last.operands) {
            &[value] => self.constant_value(value)?,
            _ => None,
        };
        self.locals.open_aggregates.clear();
        value.ok_or_else(|| self.fault(Code::InvalidIr, "an initializer returns one constant"))
    }

    /// The constant that `value` has become, if it has.
    #[inline]
    pub(super) fn constant_value(&mut self, value: ValueId) -> Built<Option<ConstId>> {
        match self.locals.values[value] {
            Slot::Set(known) => Ok(known.as_const()),
            Slot::Unset => Ok(None),
            Slot::Open(index) => {
                let aggregate = self.take_open(index);
                let constant = self.close(aggregate)?;
                self.locals.values[value] = Slot::Set(Value::Const(constant));
                Ok(Some(constant))
            }
        }
    }

    fn take_open(&mut self, index: u32) -> Open {
        mem::replace(
            &mut self.locals.open_aggregates[index as usize],
            Open::Members(TypeId::VOID, Vec::new()),
        )
    }

    fn close(&mut self, aggregate: Open) -> Built<ConstId> {
        match aggregate {
            Open::Whole(constant) => Ok(constant),
            Open::Members(ty, members) => {
                let members = members.into_iter().map(|member| self.close(member));
                let members = members.collect::<Built<Vec<_>>>()?;
                self.aggregate(ty, &members)
            }
        }
    }

    /// The result of `operation`, if all its operands are constants.
    #[inline(always)]
    fn constant_result(&self, operation: &Operation) -> Option<ValueId> {
        let is_constant = |&value: &ValueId| {
            matches!(self.locals.values[value], Slot::Open(_) | Slot::Set(Value::Const(_)))
        };
        let &[result] = self.document.list(operation.results) else { return None };
        let is_plain = operation.successors.len + operation.regions.len == 0;
        (is_plain && self.document.list(operation.operands).iter().all(is_constant))
            .then_some(result)
    }

    /// Makes the result of `operation` a constant, if LLVM has one for it.
    #[inline(always)]
    pub(super) fn fold(&mut self, operation: &Operation) -> Built<bool> {
        self.offset = operation.offset();
        self.constant_result(operation)
            .map_or(Ok(false), |result| self.fold_into(operation, result))
    }

    fn fold_into(&mut self, operation: &Operation, result: ValueId) -> Built<bool> {
        let ty = self.type_of(result);
        let unread = &mut self.enter(operation);
        let set = |constant| Slot::Set(Value::Const(constant));
        let is_scalable = || matches!(self.module.types[ty], Type::Vector { scalable: true, .. });
        // A splat of a scalable vector is an insertion into lane zero, and a shuffle that spreads it.
        let may_spread = matches!(operation.code(), Opcode::InsertElement | Opcode::ShuffleVector)
            && is_scalable();
        let slot = match operation.code() {
            opcode if may_spread || is_expression(opcode) => {
                let (expression, extent) = self.expression(operation, unread)?;
                let has_cast_flags =
                    matches!(opcode, Opcode::Cast(_)) && !expression.flags.is_empty();
                let is_small = extent.is_within_limits() && extent.parts <= MAX_EXPRESSION_PARTS;
                (is_small && unread.is_empty() && !has_cast_flags)
                    .then(|| set(self.folder().expression(ty, expression)))
            }
            Opcode::InsertValue | Opcode::InsertElement => self.insertion(operation, unread, ty)?,
            _ => self.leaf(operation, unread, ty)?.map(set),
        };
        if let Some(slot) = slot {
            self.locals.values[result] = slot;
            self.leave(unread, "constant");
        }
        Ok(slot.is_some())
    }

    /// In an initializer, any arithmetic will do: the writer computes what LLVM 22 cannot spell.
    fn fold_any(&mut self, operation: &Operation) -> Built<bool> {
        let is_call =
            matches!(operation.code(), Opcode::Call | Opcode::CallIntrinsic | Opcode::Intrinsic);
        let result = self.constant_result(operation).filter(|_| !is_call);
        let Some(result) = result else { return Ok(false) };
        let ty = self.type_of(result);
        let unread = &mut self.enter(operation);
        let (mut expression, extent) = self.expression(operation, unread)?;
        self.leave(unread, "constant");
        if matches!(expression.op, Op::Cast(_)) {
            mem::take(&mut expression.flags)
                .words()
                .for_each(|word| self.ledger.lose(word, "constant", self.offset));
        }
        let constant = match expression.op {
            op @ (Op::ExtractValue | Op::InsertValue) => {
                self.folder().fold(op, ty, &expression.operands)
            }
            _ if !extent.is_within_limits() => return Err(self.too_large()),
            op => op
                .is_pure()
                .then(|| self.module.constants.intern(ty, ConstKind::Expr(expression.into()))),
        };
        let constant = constant.filter(|&constant| self.module.constants[constant].ty == ty);
        Ok(constant
            .map(|constant| self.locals.values[result] = Slot::Set(Value::Const(constant)))
            .is_some())
    }

    /// The value of an operation that does nothing but make a constant.
    fn leaf(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, '_>,
        ty: TypeId,
    ) -> Built<Option<ConstId>> {
        let document = self.document;
        let (global, kind) = match operation.code() {
            _ if operation.operands.len > 0 => return Ok(None),
            Opcode::Constant => {
                let value = self.required(unread, Key::Value, Some)?;
                return self.constant(value, ty).map(Some);
            }
            Opcode::Zero | Opcode::NoneToken => {
                return Ok(Some(self.module.constants.zero(&self.module.types, ty)));
            }
            Opcode::Undef => (None, ConstKind::Undef),
            Opcode::Poison => (None, ConstKind::Poison),
            Opcode::AddressOf => {
                let global = self.global(self.required(unread, Key::GlobalName, Some)?)?;
                (Some(global), ConstKind::Global(global))
            }
            Opcode::DsoLocalEquivalent => {
                let global = self.global(self.required(unread, Key::FunctionName, Some)?)?;
                (Some(global), ConstKind::DsoLocalEquivalent(global))
            }
            Opcode::BlockAddress => {
                let (function, tag) = self.required(unread, Key::BlockAddr, |attr| {
                    let [function, tag] = document.arguments(attr, &nodes::BLOCK_ADDRESS)?;
                    Some((function?, self.block_tag(tag?)?))
                })?;
                let function = self.global(function)?;
                let block = self.symbols.tagged_blocks.get(&(function, tag)).copied();
                let block =
                    block.ok_or_else(|| self.fault(Code::Undefined, "no block has this tag"))?;
                (Some(function), ConstKind::BlockAddress(function, block))
            }
            _ => return Ok(None),
        };
        let own = global.map_or(ty, |global| self.pointer_to(global));
        let constant = self.module.constants.intern(own, kind);
        if own == ty {
            return Ok(Some(constant));
        }
        // The dialect does not say in which address space code is, so a use may name any.
        let op = Op::Cast(CastOp::AddrSpaceCast);
        let cast =
            ConstExpr { op, flags: Flags::empty(), operands: [constant].into(), in_range: None };
        Ok(Some(self.module.constants.intern(ty, ConstKind::Expr(Box::new(cast)))))
    }

    /// `operation`, whose operands are constants, as an expression.
    fn expression(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
    ) -> Built<(ConstExpr, Extent)> {
        let first = self.body.operands.len();
        let (op, flags, _) = self.operation(operation, unread)?;
        let operands: Box<[_]> =
            self.body.operands.drain(first..).filter_map(Value::as_const).collect();
        let extent = Extent::around(operands.iter().map(|&operand| self.extent(operand)));
        let mut expression = ConstExpr { op, flags, operands, in_range: None };
        if self.carried.is_there {
            self.restore_expression(&self.document.entries[operation.attributes], &mut expression)?;
        }
        Ok((expression, extent))
    }

    fn insertion(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, '_>,
        ty: TypeId,
    ) -> Built<Option<Slot>> {
        let document = self.document;
        let lane;
        let (container, value, path) = match (operation.code(), document.list(operation.operands)) {
            (Opcode::InsertValue, &[container, value]) => (
                container,
                value,
                self.required(unread, Key::Position, |attr| document.array(attr))?,
            ),
            (Opcode::InsertElement, &[container, value, position]) => {
                let position = self.constant_value(position)?;
                let position = position.and_then(|id| self.module.constants[id].as_int());
                let Some(position) = position else { return Ok(None) };
                lane = [Attr::Int(position as i64, None)];
                (container, value, &lane[..])
            }
            _ => return Ok(None),
        };
        let Some(value) = self.constant_value(value)? else { return Ok(None) };
        if self.type_of(container) != ty || !(1..=MAX_NESTING).contains(&path.len()) {
            return Ok(None);
        }
        let index = match self.locals.values[container] {
            Slot::Open(index) if document.value(container).uses == 1 => index,
            _ => {
                let Some(constant) = self.constant_value(container)? else { return Ok(None) };
                self.locals.open_aggregates.push(Open::Whole(constant));
                self.locals.open_aggregates.len() as u32 - 1
            }
        };
        let mut aggregate = self.take_open(index);
        let member = path.iter().try_fold(&mut aggregate, |aggregate, &index| {
            self.open(aggregate)?.get_mut(document.number::<usize>(index)?)
        });
        let inserted = member.map(|member| *member = Open::Whole(value));
        self.locals.open_aggregates[index as usize] = aggregate;
        Ok(inserted.map(|()| Slot::Open(index)))
    }

    /// The members of `aggregate`; `None` if it is no aggregate, or too large to take apart.
    fn open<'m>(&mut self, aggregate: &'m mut Open) -> Option<&'m mut [Open]> {
        if let Open::Whole(whole) = *aggregate {
            let ty = self.module.constants[whole].ty;
            // A member of an open aggregate takes the room of eight in a constant.
            let count = self
                .module
                .types
                .member_count(ty)
                .filter(|&count| self.allowance.afford(count.saturating_mul(8)))?;
            let members = (0..count).map(|index| self.member(whole, index).map(Open::Whole));
            *aggregate = Open::Members(ty, members.collect::<Option<_>>()?);
        }
        if let Open::Members(_, members) = aggregate { Some(members) } else { None }
    }

    pub(super) fn member(&mut self, whole: ConstId, index: u64) -> Option<ConstId> {
        self.module.constants.member(&self.module.types, whole, index)
    }
}
