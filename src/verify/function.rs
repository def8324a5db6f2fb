//! A function's header, and the walk over its instructions.

use super::attributes::Kinds;
use super::flow::{Flow, is_pad};
use super::operation::Operation;
use super::{Check, Errors, Verifier, ensure, fault};
use crate::ir::{
    Access, AttrList, Body, ConstKind, Function, Global, Inst, Op, Signature, Type, TypeId, Value,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::{AttrKind, Flags, UnnamedAddr};

/// The function whose instructions are being checked.
#[derive(Clone, Copy)]
pub struct Definition<'d> {
    pub function: &'d Function<'d>,
    pub signature: &'d Signature,
    pub attributes: &'d AttrList,
    pub body: &'d Body<'d>,
}

impl Verifier<'_, '_> {
    /// Returns the fault of the header; those of instructions go to `errors`.
    pub(super) fn function(
        &self,
        global: &Global<'_>,
        function: &Function<'_>,
        errors: &mut Errors,
    ) -> Check {
        let signature = self.module.types.signature(global.value_type);
        let signature = signature.ok_or_else(|| fault!("a function needs a function type"))?;
        let attributes = &self.module.attributes[function.attributes];
        if let Some(body) = &function.body {
            ensure!(global.intrinsic_name().is_none(), "an intrinsic cannot be defined");
            ensure!(!body.blocks.is_empty(), "a definition needs a block");
            ensure!(
                body.args.iter().map(|arg| &arg.ty).eq(&signature.params),
                TypeMismatch: "the arguments do not have the types of the function's parameters"
            );
            self.instructions(Definition { function, signature, attributes, body }, errors);
        } else {
            ensure!(function.personality.is_none(), "a declaration cannot have a `personality`");
        }
        let constants = [function.prefix, function.prologue, function.personality];
        constants.into_iter().flatten().try_for_each(|id| self.constants.check_value(id))?;
        self.header(global, signature, attributes)?;
        self.calling_convention(function, signature, attributes)
    }

    fn header(&self, global: &Global<'_>, signature: &Signature, list: &AttrList) -> Check {
        let Signature { result, params, .. } = signature;
        let is_intrinsic = global.intrinsic_name().is_some();
        if !is_intrinsic {
            self.ordinary_signature(signature)?;
        }
        self.attribute_list(list, signature, params.len(), |index| params[index], is_intrinsic)?;
        let own = self.attributes.kinds(list.function);
        let any_param = |kind| list.params.iter().any(|&set| self.attributes.kinds(set).has(kind));
        ensure!(!own.has(AttrKind::Builtin), "`builtin` applies only to calls");
        ensure!(
            !any_param(AttrKind::ElementType)
                && !self.attributes.kinds(list.result).has(AttrKind::ElementType),
            "`elementtype` applies only to calls"
        );
        ensure!(
            !own.has(AttrKind::JumpTable)
                || global.properties.unnamed_addr == Some(UnnamedAddr::Global),
            "`jumptable` needs `unnamed_addr`"
        );
        ensure!(
            *result == TypeId::VOID || !any_param(AttrKind::StructRet),
            TypeMismatch: "a function with an `sret` parameter must return `void`"
        );
        Ok(())
    }

    /// Some types cross only the boundary of an intrinsic.
    #[inline(always)]
    pub(super) fn ordinary_signature(&self, signature: &Signature) -> Check {
        let is_special = |&&ty: &&TypeId| {
            matches!(self.module.types[ty], Type::Metadata | Type::Token | Type::X86Amx)
        };
        match signature.params.iter().chain([&signature.result]).find(is_special) {
            Some(&ty) => Err(fault!("only an intrinsic can take or return `{}`", self.spell(ty))),
            None => Ok(()),
        }
    }

    fn calling_convention(
        &self,
        function: &Function<'_>,
        signature: &Signature,
        list: &AttrList,
    ) -> Check {
        let name = function.calling_conv.ll().unwrap_or_default();
        match name {
            "x86_intrcc" => {
                let is_by_value = self.attributes.kinds(list.param(0)).has(AttrKind::ByVal);
                ensure!(
                    signature.params.is_empty() || is_by_value,
                    "the first parameter of an `{name}` function must be `byval`"
                );
            }
            "amdgpu_kernel" | "spir_kernel" | "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve" => {
                ensure!(signature.result == TypeId::VOID, "a `{name}` function must return `void`");
                ensure!(!signature.variadic, "a `{name}` function cannot be variadic");
            }
            "fastcc" | "coldcc" | "intel_ocl_bicc" | "ptx_kernel" | "ptx_device" => {
                ensure!(!signature.variadic, "a `{name}` function cannot be variadic");
            }
            _ => {}
        }
        Ok(())
    }

    fn instructions(&self, definition: Definition<'_>, errors: &mut Errors) {
        let body = definition.body;
        let mut exception_type = None;
        let before = errors.0.len();
        let mut has_swift_error = (definition.attributes.params.iter())
            .any(|&set| self.attributes.kinds(set).has(AttrKind::SwiftError));
        for (id, inst) in body.insts.iter() {
            if self.is_plain(body, inst) {
                errors.note(inst.offset, self.instruction_attachments(body, inst));
                continue;
            }
            if matches!(inst.op, Op::Record(_)) {
                let mut constants = body.operands(inst).iter().filter_map(|value| value.as_const());
                errors.note(
                    inst.offset,
                    constants.try_for_each(|id| self.constants.check_callee(id)),
                );
                continue;
            }
            has_swift_error |= inst.flags.contains(Flags::SWIFTERROR);
            let mut check = self.instruction(definition, inst, &mut exception_type);
            if let (Ok(()), Some(call)) = (&check, inst.op.call()) {
                check = self.call(definition, id, call);
            }
            let check = check.and_then(|()| self.instruction_attachments(body, inst));
            errors.note(inst.offset, check);
        }
        // The checks that follow rely on each instruction having the operands of its kind.
        if errors.0.len() > before && !body.insts.items.iter().all(|inst| has_layout(body, inst)) {
            return;
        }
        Flow::new(self.module, body).check(errors);
        let is_naked = self.attributes.kinds(definition.attributes.function).has(AttrKind::Naked);
        if has_swift_error || is_naked {
            for inst in body.insts.items.iter().filter(|inst| !matches!(inst.op, Op::Record(_))) {
                errors.note(inst.offset, self.restricted_uses(definition, inst, is_naked));
            }
        }
    }

    /// Accepts most instructions at a third of the cost of [`Self::instruction`], which accepts them too.
    #[inline(always)]
    fn is_plain(&self, body: &Body<'_>, inst: &Inst) -> bool {
        let ty = |value: Value| match value {
            Value::Inst(id) => body.insts[id].ty,
            Value::Arg(index) => body.args[index as usize].ty,
            Value::Const(id) if self.module.constants[id].as_int().is_some() => {
                self.module.constants[id].ty
            }
            _ => TypeId::VOID,
        };
        let is_integer =
            |ty| matches!(ty, TypeId::I1 | TypeId::I8 | TypeId::I16 | TypeId::I32 | TypeId::I64);
        let is_word = |ty| ty == TypeId::PTR || is_integer(ty);
        let is_simple = |access: Access| access.ordering.is_none() && access.sync_scope.is_none();
        !inst.flags.intersects(Flags::FAST.union(Flags::SWIFTERROR))
            && match (inst.op, body.operands(inst)) {
                (Op::Load(access), &[from]) => {
                    is_simple(access) && is_word(inst.ty) && ty(from) == TypeId::PTR
                }
                (Op::Store(access), &[value, to]) => {
                    is_simple(access) && is_word(ty(value)) && ty(to) == TypeId::PTR
                }
                (Op::Br, [Value::Block(_)]) => true,
                (Op::CondBr, &[condition, Value::Block(_), Value::Block(_)]) => {
                    ty(condition) == TypeId::I1
                }
                (Op::ICmp(_), &[a, b]) => inst.ty == TypeId::I1 && is_word(ty(a)) && ty(a) == ty(b),
                (Op::Binary(op), &[a, b]) => {
                    !op.is_float() && is_integer(inst.ty) && [ty(a), ty(b)] == [inst.ty; 2]
                }
                (Op::Gep { element }, &[base, index]) => {
                    is_word(element)
                        && [ty(base), inst.ty] == [TypeId::PTR; 2]
                        && is_integer(ty(index))
                }
                (Op::Phi, pairs) => {
                    let fits = |pair: &[Value]| matches!(*pair, [value, Value::Block(_)] if ty(value) == inst.ty);
                    is_word(inst.ty) && pairs.chunks(2).all(fits)
                }
                _ => false,
            }
    }

    /// The first `landingpad` or `resume` sets `exception_type`.
    #[inline(always)]
    fn instruction(
        &self,
        definition: Definition<'_>,
        inst: &Inst,
        exception_type: &mut Option<TypeId>,
    ) -> Check {
        let (body, op) = (definition.body, inst.op);
        let operands = body.operands(inst);
        self.operation(&Operation { op, flags: inst.flags, result: inst.ty, operands, body })?;
        ensure!(
            has_layout(body, inst),
            "`{}` has a block where a value belongs, or the reverse",
            op.ll()
        );
        if op.call().is_none() {
            for &operand in operands {
                match operand {
                    Value::Const(constant) => self.constants.check_value(constant)?,
                    Value::Meta(_) => return Err(fault!("only a call can take metadata")),
                    _ => {}
                }
            }
        }
        let ty = |index: usize| self.module.type_of(body, operands[index]);
        if inst.flags.intersects(Flags::FAST) && !matches!(op, Op::FCmp(_)) {
            ensure!(self.holds_floats(inst.ty), "fast-math flags need a floating-point result");
        }
        if matches!(op, Op::Resume) || is_pad(op) {
            ensure!(
                definition.function.personality.is_some(),
                "`{}` needs a function with a `personality`",
                op.ll()
            );
        }
        match op {
            Op::Phi => {
                self.expect_result(op, !matches!(inst.ty, TypeId::TOKEN | TypeId::VOID), inst.ty)?;
                body.incoming(inst).try_for_each(|(value, _)| {
                    self.expect_type("an incoming value", self.module.type_of(body, value), inst.ty)
                })
            }
            Op::Ret => {
                let found = if operands.is_empty() { TypeId::VOID } else { ty(0) };
                self.expect_type("the returned value", found, definition.signature.result)
            }
            Op::CondBr => self.expect_type("the condition", ty(0), TypeId::I1),
            Op::IndirectBr => self.expect_operand(op, self.is_pointer(ty(0)), ty(0)),
            Op::Switch => self.switch(ty(0), &operands[2..]),
            Op::LandingPad | Op::Resume => {
                let found = if op == Op::Resume { ty(0) } else { inst.ty };
                let wanted = *exception_type.get_or_insert(found);
                self.expect_type("the exception, like all in its function,", found, wanted)?;
                if op == Op::Resume { Ok(()) } else { self.clauses(inst, operands) }
            }
            _ => Ok(()),
        }
    }

    fn switch(&self, ty: TypeId, cases: &[Value]) -> Check {
        self.expect_operand(Op::Switch, self.is_integer(ty), ty)?;
        let mut seen = Vec::with_capacity(cases.len() / 2);
        for case in cases.iter().step_by(2) {
            let is_number = |&id: &_| {
                matches!(self.module.constants[id].kind, ConstKind::Int(_) | ConstKind::WideInt(_))
            };
            let case = case.as_const().filter(is_number);
            let case = case.ok_or_else(|| fault!("a case must be an integer constant"))?;
            self.expect_type("a case", self.module.constants[case].ty, ty)?;
            seen.push(case);
        }
        seen.arrange();
        ensure!(seen.is_sorted_by(|a, b| a < b), "two cases of this `switch` have the same value");
        Ok(())
    }

    fn clauses(&self, pad: &Inst, clauses: &[Value]) -> Check {
        ensure!(
            !clauses.is_empty() || pad.flags.contains(Flags::CLEANUP),
            "a `landingpad` needs a clause or `cleanup`"
        );
        let is_valid = |clause: &Value| {
            clause.as_const().is_some_and(|clause| {
                let ty = self.module.constants[clause].ty;
                matches!(self.module.types[ty], Type::Ptr(_) | Type::Array { .. })
            })
        };
        ensure!(
            clauses.iter().all(is_valid),
            TypeMismatch: "a clause must be a constant: a pointer to catch, or an array to filter"
        );
        Ok(())
    }

    /// Checks the uses of `swifterror` slots, and of the arguments of a `naked` function.
    fn restricted_uses(&self, definition: Definition<'_>, inst: &Inst, is_naked: bool) -> Check {
        let body = definition.body;
        let param =
            |list: &AttrList, index: usize| -> Kinds { self.attributes.kinds(list.param(index)) };
        for (index, &operand) in body.operands(inst).iter().enumerate() {
            let is_swift_error = match operand {
                Value::Inst(slot) => body.insts[slot].flags.contains(Flags::SWIFTERROR),
                Value::Arg(arg) => {
                    ensure!(!is_naked, "a `naked` function cannot use its arguments");
                    param(definition.attributes, arg as usize).has(AttrKind::SwiftError)
                }
                _ => false,
            };
            let is_allowed = match (inst.op, inst.op.call()) {
                (Op::Load(_), _) => true,
                (Op::Store(_), _) => index == 1,
                (_, Some(call)) => {
                    let list = &self.module.attributes[body.calls[call].attributes];
                    index > 0 && param(list, index - 1).has(AttrKind::SwiftError)
                }
                _ => false,
            };
            ensure!(
                !is_swift_error || is_allowed,
                "a `swifterror` slot can only be loaded, stored to, or passed as `swifterror`"
            );
        }
        Ok(())
    }
}

/// Whether the instruction has blocks just where its kind has them.
#[inline(always)]
fn has_layout(body: &Body<'_>, inst: &Inst) -> bool {
    let operands = body.operands(inst);
    let is_block = |value: &Value| matches!(value, Value::Block(_));
    let blocks_from = |first: usize| {
        operands.split_at_checked(first).is_some_and(|(values, blocks)| {
            !values.iter().any(is_block) && blocks.iter().all(is_block)
        })
    };
    match inst.op {
        Op::Phi | Op::Switch => operands
            .chunks(2)
            .all(|pair| matches!(pair, [value, Value::Block(_)] if !is_block(value))),
        Op::Br => blocks_from(0),
        Op::CondBr | Op::IndirectBr | Op::CatchSwitch { .. } | Op::CatchRet | Op::CleanupRet => {
            blocks_from(1)
        }
        Op::Invoke(_) => operands.len() > 2 && blocks_from(operands.len() - 2),
        Op::CallBr(_) => operands.last().is_some_and(is_block),
        // LLVM lets a pad or a bundle name a block.
        Op::Call(_) | Op::CatchPad | Op::CleanupPad => !operands.is_empty(),
        Op::Record(_) => true,
        _ => blocks_from(operands.len()),
    }
}
