//! The operations of a function that are stand-ins, or that have cargo.

use super::decode::{Cargo, find, takes};
use crate::from_mlir::fold::Slot;
use crate::from_mlir::{Builder, Built};
use crate::ir::{
    Assignment, Attachment, AttachmentKind, AttrListId, BlockId, Bundle, Call, CallId, ConstKind,
    Entity, ExprId, Inst, InstId, MdValue, MetaOperand, Op, Record, Run, TypeId, Value,
};
use crate::mlir::dialect::Opcode;
use crate::mlir::dialect::carrier::{self, OPERATION_PREFIX, cargo, key, word};
use crate::mlir::document::{Attr, Operation};
use crate::mlir::op::ValueId;
use crate::vocabulary::{CallingConv, MdKind, RecordKind, TailKind};

impl<'d, 'a> Builder<'d, 'a> {
    /// `false` if `operation` is like that of any other module.
    pub(in crate::from_mlir) fn restore_operation(&mut self, operation: &Operation) -> Built<bool> {
        let (cargo, next) = (self.cargo(operation), InstId::new(self.body.insts.len()));
        self.offset = operation.offset();
        let name = str::from_utf8(self.document.text(operation.name)).unwrap_or_default();
        match name.strip_prefix(OPERATION_PREFIX).filter(|_| operation.code() == Opcode::Other) {
            Some(opcode) => match name {
                carrier::operation::BLOCK_TAG => {}
                carrier::operation::CONSTANT => self.restore_constant(operation)?,
                carrier::operation::RECORD => self.restore_record(operation)?,
                carrier::operation::PHI => self.restore_phi(operation)?,
                _ => self.restore_stand_in(operation, opcode)?,
            },
            None if !cargo.iter().any(|entry| self.carried.claims(entry.key)) => return Ok(false),
            None if find(cargo, cargo::INSTRUCTION).is_some() => {
                self.carried.function.has_constant_code = true;
                self.instruction(operation)?;
            }
            None if self.fold(operation)? || operation.code() == Opcode::BlockTag => {}
            None => self.instruction(operation)?,
        }
        if next.index() < self.body.insts.len() {
            self.restore_cargo(next, cargo)?;
        }
        Ok(true)
    }

    /// Whether the hints in `cargo` that hold in one function only hold in this one.
    fn is_at_home(&self, cargo: Cargo<'_, '_>) -> bool {
        let owner = find(cargo, cargo::OWNER).and_then(|attr| self.document.integer(attr));
        owner.is_some() && owner == self.carried.function.owner
    }

    fn restore_cargo(&mut self, id: InstId, cargo: Cargo<'_, '_>) -> Built {
        let is_at_home = self.is_at_home(cargo);
        let flags = self.carried(cargo, cargo::FLAGS, Self::read_flags)?;
        self.body.insts[id].flags |= flags.unwrap_or_default();
        if let Some(call) = self.body.insts[id].op.call() {
            self.restore_call(call, cargo, is_at_home)?;
        }
        if let Some(number) =
            self.carried(cargo, cargo::VALUE, Self::read_number)?.filter(|_| is_at_home)
        {
            self.carried.function.name_value(number, id);
        }
        let exact =
            self.carried(cargo, cargo::EXACT, |this, it| this.read_list(it, Self::read_node))?;
        let exact = exact.unwrap_or_default();
        if let Op::Record(record) = self.body.insts[id].op {
            let variable = &mut self.body.records[record].variable;
            let is_meant = |node: &_| self.carried.twins.get(node) == Some(&*variable);
            *variable = exact.into_iter().find(is_meant).unwrap_or(*variable);
            return Ok(());
        }
        let mut added =
            self.carried(cargo, cargo::METADATA, Self::read_attachments)?.unwrap_or_default();
        added.retain(|it| {
            is_at_home || !matches!(it.kind, AttachmentKind::Known(kind) if kind.is_local())
        });
        let is_expected = find(cargo, cargo::EXPECTED).is_some();
        if !added.is_empty() || !exact.is_empty() || is_expected {
            let mut all = self.body.attachments(&self.body.insts[id]).to_vec();
            if is_expected {
                self.mark_expected(&mut all);
            }
            self.restore_attachments(&mut all, added, &exact);
            self.body.insts[id].attachments = Run::append(&mut self.body.attachments, all);
        }
        Ok(())
    }

    fn restore_call(&mut self, id: CallId, cargo: Cargo<'_, '_>, is_at_home: bool) -> Built {
        let mut call = self.body.calls[id];
        call.attributes = self.restored_list(cargo, call.attributes, call.arg_count as usize)?;
        let convention = self.carried(cargo, cargo::CONVENTION, Self::read_number)?;
        call.calling_conv = convention.map_or(call.calling_conv, CallingConv);
        // Once it is inlined, a call may be given a stack slot of its new caller.
        let tail = self.carried_word(cargo, cargo::TAIL, TailKind::from_ll)?;
        call.tail = tail.filter(|&kind| is_at_home || kind != TailKind::Tail).or(call.tail);
        self.body.calls[id] = call;
        Ok(())
    }

    fn mark_expected(&mut self, attachments: &mut [Attachment]) {
        for it in attachments.iter_mut().filter(|it| it.kind == AttachmentKind::Known(MdKind::Prof))
        {
            let mut items = self.module.metadata.tuple(it.value).unwrap_or_default().to_vec();
            items.insert(items.len().min(1), MdValue::Text(self.text(b"expected".into())));
            it.value = self.tuple(&items);
        }
    }

    fn restore_constant(&mut self, operation: &Operation) -> Built {
        let constant = self.needed(self.cargo(operation), key::VALUE, Self::read_constant)?;
        match *self.document.list(operation.results) {
            [result] if self.type_of(result) == self.module.constants[constant].ty => {
                self.locals.values[result] = Slot::Set(Value::Const(constant));
                Ok(())
            }
            _ => Err(self.misshapen(operation)),
        }
    }

    /// Its cargo holds only if it still uses an argument of its own block.
    fn restore_phi(&mut self, operation: &Operation) -> Built {
        let &[argument] = self.document.list(operation.operands) else {
            return Err(self.misshapen(operation));
        };
        let first = self.body.blocks.items.last().map_or(0, |block| block.insts.range().end);
        match self.locals.values[argument] {
            Slot::Set(Value::Inst(id))
                if id.index() >= first && self.body.insts[id].op == Op::Phi =>
            {
                self.restore_cargo(id, self.cargo(operation))
            }
            _ => Ok(()),
        }
    }

    /// Adds the operands as LLVM lays them out, and gives the operation's that are left.
    fn restore_operands(&mut self, operation: &Operation) -> Built<&'d [ValueId]> {
        let (document, cargo) = (self.document, self.cargo(operation));
        let (mut values, mut successors) =
            (document.list(operation.operands), document.successors(operation).iter());
        let plain =
            vec![Attr::Unit; if find(cargo, key::OPERANDS).is_none() { values.len() } else { 0 }];
        let layout = self.carried(cargo, key::OPERANDS, |this, attr| this.document.array(attr))?;
        for &item in layout.unwrap_or(&plain) {
            let mut next = |this: &mut Self| this.value(*values.split_off_first()?).ok();
            let operand = match (item, self.read_dict(item)) {
                (Attr::Unit, _) => next(self),
                (Attr::String(text), _) if document.text(text) == word::LABEL.as_bytes() => {
                    successors.next().map(|to| Value::Block(BlockId::new(to.block.index())))
                }
                (_, Some(details)) if find(details, key::LATE).is_some() => {
                    Some(self.late_operand(cargo, details)?)
                }
                (_, Some(details)) => {
                    let node = self.carried(details, key::METADATA, Self::read_metadata)?;
                    let wrapped = match find(details, key::LOCAL).map(|it| self.read_dict(it)) {
                        None => node.map(MetaOperand::Node),
                        Some(None) => {
                            next(self).filter(|&it| self.is_known(it)).map(MetaOperand::Local)
                        }
                        Some(Some(late)) => {
                            Some(MetaOperand::Local(self.late_operand(cargo, late)?))
                        }
                    };
                    wrapped.map(|wrapped| Value::Meta(self.body.meta_operands.push(wrapped)))
                }
                _ => self.read_constant(item).map(Value::Const),
            };
            self.body.operands.push(operand.ok_or_else(|| self.malformed(key::OPERANDS))?);
        }
        if successors.next().is_some() || operation.results.len > 1 || operation.regions.len > 0 {
            return Err(self.misshapen(operation));
        }
        Ok(values)
    }

    /// Whether `value` is no use of a result that is defined further on.
    fn is_known(&self, value: Value) -> bool {
        !matches!(value, Value::Arg(number) if number as usize >= self.body.args.len())
    }

    /// Poison, until it is known which result has the number that the next operand names.
    fn late_operand(&mut self, cargo: Cargo<'_, '_>, details: Cargo<'_, '_>) -> Built<Value> {
        let number = self.needed(details, key::LATE, Self::read_number)?;
        let ty = self.needed(details, key::TYPE, Self::read_type)?;
        if self.is_at_home(cargo) {
            self.carried.function.late_uses.push((self.body.operands.len(), number));
        }
        Ok(Value::Const(self.module.constants.intern(ty, ConstKind::Poison)))
    }

    fn restore_record(&mut self, operation: &Operation) -> Built {
        let (cargo, first) = (self.cargo(operation), self.body.operands.len());
        let Some(location) = self.record_location(operation)? else { return Ok(()) };
        let rest = self.restore_operands(operation)?;
        let expression = |this: &mut Self, name| -> Built<ExprId> {
            Ok(this.carried(cargo, name, Self::read_expression)?.unwrap_or(ExprId::EMPTY))
        };
        let mut record = Record {
            kind: self
                .needed(cargo, key::KIND, |this, it| RecordKind::from_ll(&this.read_text(it)?))?,
            variable: self.needed(cargo, key::VARIABLE, Self::read_node)?,
            expression: expression(self, key::EXPRESSION)?,
            is_list: find(cargo, key::LIST).is_some(),
            assignment: None,
        };
        if record.kind == RecordKind::Assign {
            record.assignment = Some(Assignment {
                id: self.needed(cargo, key::ASSIGN, Self::read_node)?,
                address_expression: expression(self, key::ADDRESS_EXPRESSION)?,
                has_address: find(cargo, key::NO_ADDRESS).is_none(),
            });
        }
        let addresses = usize::from(record.assignment.is_some_and(|it| it.has_address));
        let operands = &self.body.operands[first..];
        let fits = |count| record.is_list || count <= usize::from(record.kind != RecordKind::Label);
        if !operands.len().checked_sub(addresses).is_some_and(fits)
            || operands.iter().any(|it| matches!(it, Value::Block(_) | Value::Meta(_)))
            || !rest.is_empty()
        {
            return Err(self.misshapen(operation));
        }
        let mut operands = Run::between(first, self.body.operands.len());
        // A clone would share the id of its assignment. Without that, the value holds only where
        // the variable has no memory that could change.
        if record.assignment.is_some() && !self.is_at_home(cargo) {
            record = Record { kind: RecordKind::Value, assignment: None, ..record };
            operands.len -= addresses as u32;
            let is_dead = |&address: &Value| {
                let kind = address.as_const().map(|id| &self.module.constants[id].kind);
                matches!(kind, Some(ConstKind::Poison | ConstKind::Undef))
            };
            if !self.body.operands[operands.range().end..].iter().all(is_dead) {
                let poison = self.module.constants.intern(TypeId::I1, ConstKind::Poison);
                self.body.operands[operands.range()].fill(Value::Const(poison));
            }
        }
        let op = Op::Record(self.body.records.push(record));
        self.push_inst(Inst { location: Some(location), ..self.bare_inst(op, operands) }, None);
        Ok(())
    }

    fn restore_stand_in(&mut self, operation: &Operation, opcode: &str) -> Built {
        let (cargo, first) = (self.cargo(operation), self.body.operands.len());
        let location = self.location_of(operation.location)?;
        let passed = self.restore_operands(operation)?;
        let operands = Run::between(first, self.body.operands.len());
        let blocks = operation.successors.len as usize;
        let values = operands.len as usize - blocks;
        let op = match opcode {
            "call" => Some(Op::Call(self.bare_call(cargo, values)?)),
            "invoke" => Some(Op::Invoke(self.bare_call(cargo, values)?)),
            "callbr" => Some(Op::CallBr(self.bare_call(cargo, values)?)),
            "br" if values > 0 => Some(Op::CondBr),
            _ => self.described(opcode.as_bytes(), cargo)?,
        };
        let op = op.ok_or_else(|| self.misplaced(operation))?;
        if !is_laid_out(op, &self.body.operands[operands.range()], blocks)
            || !op.is_terminator() && !passed.is_empty()
        {
            return Err(self.misshapen(operation));
        }
        if op.is_terminator() {
            let (block, count) = (BlockId::new(self.body.blocks.len()), passed.len() as u32);
            let first = operation.operands.first + operation.operands.len - count;
            self.carried.function.passed.insert(block, Run { first, len: count });
        }
        let inst = Inst { location, ..self.bare_inst(op, operands) };
        self.push_inst(inst, self.document.result(operation));
        Ok(())
    }

    /// A call with so many `values`, the callee first, and nothing yet of its cargo.
    fn bare_call(&mut self, cargo: Cargo<'_, '_>, values: usize) -> Built<CallId> {
        let signature = self.needed(cargo, key::SIGNATURE, |this, attr| {
            this.as_type(attr).filter(|&ty| this.module.types.signature(ty).is_some())
        })?;
        let bundle = |this: &mut Self, attr| {
            let &[tag, count] = this.document.array(attr)? else { return None };
            let tag = this.read_text(tag)?;
            Some(Bundle { tag: this.text(tag), operand_count: this.read_number(count)? })
        };
        let bundles = self.carried(cargo, key::BUNDLES, |this, it| this.read_list(it, bundle))?;
        let bundles = bundles.unwrap_or_default();
        let bundled: usize = bundles.iter().map(|bundle| bundle.operand_count as usize).sum();
        let arg_count =
            values.checked_sub(1 + bundled).ok_or_else(|| self.malformed(key::OPERANDS))?;
        Ok(self.body.calls.push(Call {
            signature,
            attributes: AttrListId::EMPTY,
            calling_conv: CallingConv::C,
            tail: None,
            arg_count: arg_count as u32,
            bundles: Run::append(&mut self.body.bundles, bundles),
        }))
    }
}

/// Whether `operands`, of which so many are `blocks`, are as many and in the order that `op` has.
fn is_laid_out(op: Op, operands: &[Value], blocks: usize) -> bool {
    use Op::*;
    let (values, labels) = operands.split_at(operands.len() - blocks);
    if op == Switch {
        let (cases, rest) = operands.as_chunks();
        let is_case = |(at, [value, to]): (usize, &[Value; 2])| {
            to.as_block().is_some() && (at == 0 || value.as_const().is_some())
        };
        return rest.is_empty()
            && blocks == cases.len().max(1)
            && cases.iter().enumerate().all(is_case);
    }
    labels.iter().all(|label| label.as_block().is_some())
        && match (op, values.len(), blocks) {
            (Call(_), _, 0) | (Invoke(_), _, 2) | (CallBr(_), _, 1..) => true,
            (Unreachable, 0, 0) | (Br, 0, 1) | (CondBr, 1, 2) | (IndirectBr, 1, _) => true,
            (Resume, 1, 0) | (CatchRet, 1, 1) | (CleanupRet, 1, 0 | 1) => true,
            (CatchSwitch { to_caller }, 1, _) => blocks > usize::from(!to_caller),
            (_, count, 0) => takes(op, count),
            _ => false,
        }
}
