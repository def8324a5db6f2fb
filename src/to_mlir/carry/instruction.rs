//! An instruction's operation with its cargo, or else its stand-in.

use smallvec::SmallVec;

use super::Carrier;
use super::cargo::Cargo;
use super::encode::{Encoder, number};
use crate::diag::{Lost, Site};
use crate::intrinsic::{CallForm, Traits};
use crate::ir::{
    Attachment, AttachmentKind, BlockId, Body, CallId, ConstId, Inst, InstId, MdValue, MetaOperand,
    Module, Op, Run, Type, TypeId, Value,
};
use crate::mlir::dialect::carrier::{OPERATION_PREFIX, cargo, key, operation, word};
use crate::mlir::dialect::{Key, UNLISTED};
use crate::mlir::op::{self, Attr, OpId, Successor, ValueId};
use crate::to_mlir::types::ty;
use crate::to_mlir::values::block;
use crate::to_mlir::writer::Writer;
use crate::vocabulary::{AttrKind, CallingConv, CastOp, MdKind, Property, Weight};

impl<'c> Writer<'c> {
    /// As [`Self::instruction`], but loses nothing.
    pub fn carried_instruction(
        &mut self,
        carrier: &'c Carrier,
        (from, id): (BlockId, InstId),
        inst: &'c Inst,
    ) -> OpId {
        // Passes must know a return, and an invoke its landing pad.
        let must_stay = matches!(inst.op, Op::Ret | Op::LandingPad);
        if inst.op != Op::Ret && carrier.formless.has_instruction(self.global, id)
            || self.comes_back_changed(carrier, inst)
        {
            return self.stand_in(carrier, from, id, inst);
        }
        let (known, problems) = (self.findings.ledger.deferred_len(), self.findings.problems.len());
        let op = self.instruction(from, id, inst);
        let mut fits = self.findings.problems.len() == problems;
        let (mut cargo, mut is_expected) = (Cargo::default(), false);
        if self.findings.ledger.deferred_len() > known {
            self.findings.ledger.take_deferred(known, |record| {
                if matches!(record.site, Site::Constant(..)) {
                    return false;
                } else if record.lost == Lost::Property(Property::ExpectedWeights) {
                    is_expected = true;
                } else {
                    fits &= cargo.add(record) && (must_stay || record.weight != Weight::Meaning);
                }
                true
            });
        }
        let release = self.cx.release;
        let Some(op) = op.filter(|&op| fits && self.ops.ops[op].row.releases.contains(release))
        else {
            self.findings.problems.truncate(problems);
            self.values.followers.remove(&id);
            return self.stand_in(carrier, from, id, inst);
        };

        for &Attachment { kind, value } in self.body.attachments(inst) {
            match kind {
                _ if cargo.kinds.contains(&kind) => {}
                AttachmentKind::Known(MdKind::Loop) => cargo.exact.push(value),
                AttachmentKind::Known(known) if !is_usual(self.module, known, value) => {
                    cargo.kinds.push(kind)
                }
                _ => {}
            }
        }
        let is_instruction = self.looks_constant(inst);
        self.put_cargo(carrier, cargo, inst);
        let mut to = self.encoder(carrier);
        to.put_unit(cargo::EXPECTED, is_expected);
        to.put_unit(cargo::INSTRUCTION, is_instruction);
        to.amend(op);
        op
    }

    #[inline]
    pub(super) fn put_cargo(&mut self, carrier: &'c Carrier, cargo: Cargo, inst: &Inst) {
        let body = self.body;
        if cargo.needs_owner() {
            self.put_owner();
        }
        let arity = inst.op.call().map_or(0, |call| body.calls[call].arg_count as usize);
        cargo.put(&mut self.encoder(carrier), body.attachments(inst), arity);
    }

    pub(super) fn put_owner(&mut self) {
        self.carrying.is_owner = true;
        self.ops.annotate(cargo::OWNER, number(self.global));
    }

    /// Whether `export` might take the operation for a constant, or for its own operand.
    #[inline]
    fn looks_constant(&self, inst: &Inst) -> bool {
        let operands = self.body.operands(inst);
        inst.op.is_pure() && operands.iter().all(|operand| operand.as_const().is_some())
            || inst.op == Op::Cast(CastOp::BitCast) && self.type_of(operands[0]) == inst.ty
    }

    /// Whether its operation is valid, but would not come back as this instruction.
    #[inline]
    fn comes_back_changed(&self, carrier: &Carrier, inst: &Inst) -> bool {
        let (module, operands) = (self.module, self.body.operands(inst));
        let is_vector = |value| module.types.vector_shape(self.type_of(value)).is_some();
        match inst.op {
            Op::Gep { .. } => {
                let is_splat = |&index: &Value| index.as_const().is_some() && is_vector(index);
                operands.len() == 1 || operands[1..].iter().any(is_splat)
            }
            // MLIR's passes abort when they ask for the size of one.
            Op::Alloca { element, .. } => matches!(module.types[element], Type::Target(_)),
            Op::Switch => module.types.int_bits(self.type_of(operands[0])) > Some(64),
            Op::Call(call) | Op::Invoke(call) => {
                module.as_global(operands[0]).is_some_and(|callee| {
                    let name = module.globals[callee].intrinsic_name();
                    carrier.formless.has_global(callee)
                        || name.is_some_and(|name| self.is_respelled(name, inst, call))
                })
            }
            _ => false,
        }
    }

    /// Whether the form of this call of an intrinsic has another name, or implies more.
    fn is_respelled(&self, symbol: &[u8], inst: &Inst, call: CallId) -> bool {
        let sets = &self.module.attributes;
        let list = &sets[self.body.calls[call].attributes];
        match self.cx.intrinsics.plan_call(self.module, self.body, inst) {
            CallForm::Generic { name, last } => last.is_some() || !symbol.starts_with(name),
            CallForm::Dedicated(form) => {
                let operation = form.operation;
                operation.had_other_signature(self.cx.release.llvm())
                    || operation.has(Traits::STRICT_FP)
                        && !sets.has(list.function, AttrKind::StrictFP)
                    || (operation.aligned_argument)
                        .is_some_and(|pointer| !sets.has(list.param(pointer), AttrKind::Align))
            }
            _ => false,
        }
    }

    /// `llvm.ll2mlir.<opcode>`, of which no pass assumes anything.
    fn stand_in(
        &mut self,
        carrier: &'c Carrier,
        from: BlockId,
        id: InstId,
        inst: &'c Inst,
    ) -> OpId {
        let (module, body) = (self.module, self.body);
        let operands = body.operands(inst);
        let arguments = inst.op.call().map_or(&[][..], |call| body.call_args(inst, call));
        if arguments.iter().any(|argument| argument.as_block().is_some()) {
            self.left.site = Site::Inst(self.global, id);
            self.refuse("a `label` operand");
        }
        let mut own_result = Vec::new();
        let successors = match inst.op.is_terminator() {
            true => self.opaque_successors(from, id, &mut own_result),
            false => Run::default(),
        };
        let operands = self.put_operands(carrier, operands, |_| false);

        let mut cargo = Cargo::default();
        cargo.flags = inst.flags;
        cargo.add_attachments(body.attachments(inst));
        let mut to = self.encoder(carrier);
        to.put_details(inst.op);
        let own_result = to.words(own_result);
        to.put_unless_empty(key::OWN_RESULT, own_result);
        if let Some(call) = inst.op.call() {
            let details = &body.calls[call];
            to.put_type(key::SIGNATURE, details.signature);
            let bundles = to.list(&body.bundles[details.bundles.range()], |to, bundle| {
                let tag = to.string(&module.texts[bundle.tag]);
                to.array([tag, Attr::I64(bundle.operand_count.into())])
            });
            to.put_unless_empty(key::BUNDLES, bundles);
            cargo.add_list(&to, &module.attributes[details.attributes]);
            cargo.tail = details.tail;
            cargo.convention = Some(details.calling_conv).filter(|&it| it != CallingConv::C);
        }
        if !cargo.needs_owner() && arguments.iter().any(|&it| wrapped_result(body, it).is_some()) {
            self.put_owner();
        }
        self.put_cargo(carrier, cargo, inst);
        let name = self.ops.pool.string([OPERATION_PREFIX, inst.op.ll()].concat().into_bytes());
        self.ops.set(Key::OperationName, name);
        let (results, location) =
            (self.ops.new_list(self.result(id)), self.location(inst.location));
        self.ops.push(op::Op { operands, results, successors, location, ..op::Op::new(&UNLISTED) })
    }

    /// An operation cannot pass its own result, so `own_result` gets each such edge and argument.
    fn opaque_successors(&mut self, from: BlockId, id: InstId, own_result: &mut Vec<u64>) -> Run {
        let first = self.ops.successors.len();
        let detour = self.values.detours.get(&from).copied();
        for (edge, to) in self.body.successors(from).enumerate() {
            if let Some(block) = detour.filter(|_| edge == 0) {
                self.ops.successors.push(Successor { block, operands: Run::default() });
                continue;
            }
            let mut passed = SmallVec::<[ValueId; 8]>::new();
            for (argument, index) in self.edges.arguments(from, to).range().enumerate() {
                passed.push(match self.edges.value(index) {
                    Value::Inst(own) if own == id => {
                        own_result.extend([edge as u64, argument as u64]);
                        self.poison(self.body.insts[id].ty)
                    }
                    value => self.value(value),
                });
            }
            let operands = self.ops.new_list(passed);
            self.ops.successors.push(Successor { block: block(to), operands });
        }
        Run::between(first, self.ops.successors.len())
    }

    /// Gives those of `operands` that are values in MLIR, and puts the list of all if there are
    /// others. A result that `is_late` is named by its number.
    pub(super) fn put_operands(
        &mut self,
        carrier: &'c Carrier,
        operands: &[Value],
        is_late: impl Fn(InstId) -> bool,
    ) -> Run {
        let body = self.body;
        let mut values = SmallVec::<[Value; 8]>::new();
        let mut to = self.encoder(carrier);
        let late = |to: &mut Encoder<'_, 'c>, inst: InstId| {
            to.dict(|to| {
                to.put(key::LATE, number(inst));
                to.put_type(key::TYPE, body.insts[inst].ty);
            })
        };
        let describe = |to: &mut Encoder<'_, 'c>, &operand: &Value| match operand {
            Value::Const(constant) => to.constant(constant),
            Value::Block(_) => to.string(word::LABEL.as_bytes()),
            Value::Inst(inst) if is_late(inst) => late(to, inst),
            Value::Meta(wrapped) => match body.meta_operands[wrapped] {
                MetaOperand::Node(node) => {
                    let node = to.metadata(node);
                    to.entry(key::METADATA, node)
                }
                // Metadata may name any instruction of the function.
                MetaOperand::Local(Value::Inst(inst)) => {
                    let late = late(to, inst);
                    to.entry(key::LOCAL, late)
                }
                MetaOperand::Local(value) => {
                    values.push(value);
                    to.entry(key::LOCAL, Attr::Unit)
                }
            },
            Value::Inst(_) | Value::Arg(_) => {
                values.push(operand);
                Attr::Unit
            }
        };
        let list = to.list(operands, describe);
        let operands = self.list(values);
        if !self.ops.pool.items_of(Some(list)).iter().all(|it| matches!(it, Attr::Unit)) {
            self.ops.annotate(key::OPERANDS, list);
        }
        operands
    }

    /// The operation for a constant that has no form. Only a function can hold one.
    #[inline]
    pub fn carried_constant(&mut self, id: ConstId) -> Option<ValueId> {
        let carrier = self.cx.carrier.as_ref().filter(|it| it.formless.has_constant(id))?;
        let op = self.ops.unlisted(operation::CONSTANT);
        self.encoder(carrier).put_constant(key::VALUE, Some(id));
        let result = self.ops.fresh_value(ty(self.module.constants[id].ty));
        let results = self.ops.new_list([result]);
        self.prelude.push(self.ops.push(op::Op { results, ..op }));
        Some(result)
    }
}

/// The instruction that `operand` names as metadata.
pub fn wrapped_result(body: &Body<'_>, operand: Value) -> Option<InstId> {
    let Value::Meta(wrapped) = operand else { return None };
    let MetaOperand::Local(value) = body.meta_operands[wrapped] else { return None };
    value.as_inst()
}

/// Whether an attachment that the dialect holds is spelled as `export` would spell it.
fn is_usual(module: &Module<'_>, kind: MdKind, value: MdValue) -> bool {
    use MdKind::*;
    let is = |ty: TypeId| move |it: &MdValue| matches!(*it, MdValue::Const(id) if module.constants[id].ty == ty);
    let (Some(node), Some(items)) = (value.as_node(), module.metadata.tuple(value)) else {
        return false;
    };
    let is_plain = !module.metadata.is_distinct(node);
    match kind {
        Tbaa => true,
        AccessGroup if items.is_empty() => true,
        AccessGroup | Mmra => is_plain && items.len() > 1,
        AliasScope | Noalias => is_plain && !items.is_empty(),
        Nontemporal => {
            matches!(items, [one] if is(TypeId::I32)(one) && module.md_int(*one) == Some(1))
        }
        InvariantLoad | InvariantGroup => is_plain && items.is_empty(),
        Prof => {
            let is_word =
                |&it: &MdValue| matches!(module.md_text(it), Some(b"branch_weights" | b"expected"));
            is_plain && items.iter().all(|it| is_word(it) || is(TypeId::I32)(it))
        }
        _ => is_plain,
    }
}
