//! Calls: arguments, operand bundles, inline assembly, `musttail` and intrinsics.

use super::attributes::Kinds;
use super::function::Definition;
use super::{Check, Verifier, ensure, fault};
use crate::diag::printable;
use crate::ir::{
    AttrList, Body, Call, CallId, ConstKind, Entity, InlineAsm, Inst, InstId, Op, Signature,
    TypeId, Value,
};
use crate::vocabulary::AttrKind::{self, *};
use crate::vocabulary::{CastOp, Flags, TailKind};

/// Intrinsics that may unwind, by the start of their names after `llvm.`.
const INVOKABLE: &[&str] = &[
    "donothing",
    "seh.",
    "coro.resume",
    "coro.destroy",
    "coro.await.suspend.",
    "experimental.patchpoint",
    "experimental.gc.statepoint",
    "wasm.throw",
    "wasm.rethrow",
];

/// Bundles of which a call has at most one, with their number of operands if it is fixed.
const SINGLE_BUNDLES: &[(&str, Option<usize>)] = &[
    ("deopt", None),
    ("gc-transition", None),
    ("gc-live", None),
    ("clang.arc.attachedcall", None),
    ("funclet", Some(1)),
    ("cfguardtarget", Some(1)),
    ("kcfi", Some(1)),
    ("preallocated", Some(1)),
    ("ptrauth", Some(2)),
];

/// Attributes that say how an argument is passed.
const ABI: &[AttrKind] = &[
    StructRet,
    ByVal,
    InAlloca,
    InReg,
    AlignStack,
    SwiftSelf,
    SwiftAsync,
    SwiftError,
    Preallocated,
    ByRef,
];

struct Site<'s> {
    inst: &'s Inst,
    call: &'s Call,
    signature: &'s Signature,
    attributes: &'s AttrList,
    callee: Value,
    args: &'s [Value],
}

impl Verifier<'_, '_> {
    pub(super) fn call(&self, caller: Definition<'_>, id: InstId, call_id: CallId) -> Check {
        let (module, body) = (self.module, caller.body);
        let (inst, call) = (&body.insts[id], &body.calls[call_id]);
        let signature = module.types.signature(call.signature);
        let site = Site {
            inst,
            call,
            signature: signature.ok_or_else(|| fault!("a call needs a function type"))?,
            attributes: &module.attributes[call.attributes],
            callee: body.operands(inst)[0],
            args: body.call_args(inst, call_id),
        };
        let is_special = site.callee.as_const().is_some_and(|it| self.constants.holds_callee(it));
        let intrinsic = is_special.then(|| module.intrinsic_name(site.callee)).flatten();
        self.arguments(body, &site, intrinsic.is_some())?;
        let asm =
            match site.callee.as_const().map(|callee| (callee, &module.constants[callee].kind)) {
                Some((_, ConstKind::Asm(asm))) => Some(asm),
                Some((callee, _)) if intrinsic.is_none() => {
                    self.constants.check_value(callee).map(|()| None)?
                }
                _ => None,
            };
        if let Some(name) = intrinsic {
            self.intrinsic(caller, &site, &name[b"llvm.".len()..])?;
        } else if let Some(asm) = asm {
            self.inline_asm(body, &site, asm)?;
        } else {
            let callee_type = module.type_of(body, site.callee);
            self.expect_operand(inst.op, self.is_pointer(callee_type), callee_type)?;
            self.ordinary_signature(site.signature)?;
            ensure!(
                !matches!(inst.op, Op::CallBr(_)),
                "`callbr` calls inline assembly or an intrinsic"
            );
        }
        self.site_attributes(caller, &site, intrinsic.is_some() || asm.is_some())?;
        if call.bundles.len > 0 {
            self.bundles(body, inst, call_id)?;
        }
        if call.tail == Some(TailKind::MustTail) {
            ensure!(asm.is_none(), "inline assembly cannot be `musttail`");
            self.returns_at_once(body, id)?;
            self.must_tail(caller, &site, intrinsic.is_some())?;
        }
        Ok(())
    }

    fn arguments(&self, body: &Body<'_>, site: &Site<'_>, is_intrinsic: bool) -> Check {
        let (signature, count) = (site.signature, site.args.len());
        let wanted = signature.params.len();
        ensure!(
            count == wanted || signature.variadic && count > wanted,
            TypeMismatch: "this call has {count} arguments, but its type takes {wanted}"
        );
        let type_of = |index: usize| self.module.type_of(body, site.args[index]);
        for (index, &param) in signature.params.iter().enumerate() {
            self.expect_type("an argument", type_of(index), param)?;
        }
        let mut constants = site.args.iter().filter_map(|arg| arg.as_const());
        constants.try_for_each(|id| self.constants.check_value(id))?;
        self.expect_type("the result", site.inst.ty, signature.result)?;
        self.attribute_list(site.attributes, signature, count, type_of, is_intrinsic)
    }

    /// The rules for attributes that hold on calls alone.
    fn site_attributes(&self, caller: Definition<'_>, site: &Site<'_>, is_builtin: bool) -> Check {
        let module = self.module;
        if self.attributes.kinds(site.attributes.function).has(Speculatable) && !is_builtin {
            let callee = module.as_global(site.callee).and_then(|id| module.globals[id].function());
            let callee = callee.map(|callee| module.attributes[callee.attributes].function);
            ensure!(
                callee.is_some_and(|set| self.attributes.kinds(set).has(Speculatable)),
                "a call can be `speculatable` only if its callee is"
            );
        }
        for (index, (&set, &arg)) in site.attributes.params.iter().zip(site.args).enumerate() {
            let kinds = self.attributes.kinds(set);
            if kinds.shared(Kinds::of(&[ElementType, StructRet, InAlloca, SwiftError])).is_none() {
                continue;
            }
            ensure!(
                !kinds.has(ElementType) || is_builtin,
                "`elementtype` applies only to intrinsics and inline assembly"
            );
            ensure!(
                !kinds.has(StructRet) || index < site.signature.params.len() || is_builtin,
                "a variadic argument cannot be `sret`"
            );
            let slot = arg.as_inst().map(|id| &caller.body.insts[id]);
            let slot = slot.filter(|slot| matches!(slot.op, Op::Alloca { .. }));
            for (kind, flag) in [(InAlloca, Flags::INALLOCA), (SwiftError, Flags::SWIFTERROR)] {
                ensure!(
                    !kinds.has(kind) || slot.is_none_or(|slot| slot.flags.contains(flag)),
                    "the slot of an `{0}` argument must be `{0}` too",
                    kind.ll()
                );
            }
        }
        Ok(())
    }

    /// `name` is what follows `llvm.`.
    fn intrinsic(&self, caller: Definition<'_>, site: &Site<'_>, name: &[u8]) -> Check {
        let starts = |prefix: &str| name.starts_with(prefix.as_bytes());
        ensure!(
            !matches!(site.inst.op, Op::Invoke(_)) || INVOKABLE.iter().any(|prefix| starts(prefix)),
            "`llvm.{}` cannot be invoked",
            printable(name)
        );
        ensure!(
            caller.signature.variadic || !starts("va_start"),
            "`llvm.va_start` needs a variadic function"
        );
        ensure!(
            caller.function.gc.is_some() || !matches!(name, b"gcroot" | b"gcread" | b"gcwrite"),
            "`llvm.{}` needs a function with a `gc`",
            printable(name)
        );
        self.intrinsics
            .check_call(self.module, caller.body, site.inst)
            .map_err(|message| fault!("{message}"))
    }

    fn inline_asm(&self, body: &Body<'_>, site: &Site<'_>, asm: &InlineAsm<'_>) -> Check {
        let (mut results, mut args, mut labels) = (0, 0, 0);
        for constraint in asm.constraints.split(|&byte| byte == b',') {
            let is_indirect = match constraint {
                [] | [b'~', ..] => continue,
                [b'!', ..] => {
                    labels += 1;
                    continue;
                }
                [b'=', b'*', ..] | [b'*', ..] => true,
                [b'=', ..] => {
                    results += 1;
                    continue;
                }
                _ => false,
            };
            ensure!(
                is_indirect == self.attributes.kinds(site.attributes.param(args)).has(ElementType),
                "an argument of inline assembly has `elementtype` just if its constraint is indirect"
            );
            args += 1;
        }
        ensure!(
            args == site.signature.params.len() && !site.signature.variadic,
            TypeMismatch: "the constraints of this inline assembly call for {args} arguments"
        );
        let result = site.signature.result;
        let fields = self.module.types.fields(result).map(|fields| fields.types.len());
        let fits = match results {
            0 => result == TypeId::VOID,
            1 => fields.is_none(),
            _ => fields == Some(results),
        };
        ensure!(fits, TypeMismatch: "the constraints of this inline assembly call for {results} results");
        let indirect = match site.inst.op {
            Op::CallBr(_) => {
                body.operands(site.inst).iter().rev().map_while(|value| value.as_block()).count()
                    - 1
            }
            _ => 0,
        };
        ensure!(labels == indirect, "there are {labels} label constraints for {indirect} labels");
        Ok(())
    }

    fn bundles(&self, body: &Body<'_>, inst: &Inst, call: CallId) -> Check {
        let mut seen = [false; SINGLE_BUNDLES.len()];
        for (tag, operands) in body.call_bundles(inst, call) {
            let tag = &self.module.texts[tag];
            operands.iter().filter_map(|operand| operand.as_const()).try_for_each(
                |id| match tag {
                    b"clang.arc.attachedcall" => self.constants.check_callee(id),
                    _ => self.constants.check_value(id),
                },
            )?;
            let Some(row) = SINGLE_BUNDLES.iter().position(|row| row.0.as_bytes() == tag) else {
                continue;
            };
            let (name, count) = SINGLE_BUNDLES[row];
            ensure!(
                !std::mem::replace(&mut seen[row], true),
                "a call can have only one \"{name}\" bundle"
            );
            ensure!(
                count.is_none_or(|count| count == operands.len()),
                "a \"{name}\" bundle cannot have {} operands",
                operands.len()
            );
            if matches!(name, "kcfi" | "ptrauth") {
                let is_constant = self.module.as_int(operands[0]).is_some();
                ensure!(
                    is_constant && self.module.type_of(body, operands[0]) == TypeId::I32,
                    TypeMismatch: "a \"{name}\" bundle starts with a constant `i32`"
                );
            }
        }
        Ok(())
    }

    fn returns_at_once(&self, body: &Body<'_>, call: InstId) -> Check {
        let mut result = Value::Inst(call);
        for index in call.index() + 1..body.insts.len() {
            let next = &body.insts.items[index];
            let is_undefined = |value: Value| {
                value.as_const().is_some_and(|id| {
                    matches!(self.module.constants[id].kind, ConstKind::Undef | ConstKind::Poison)
                })
            };
            match (next.op, body.operands(next)) {
                (Op::Record(_), _) => {}
                (Op::Cast(CastOp::BitCast), &[value]) if value == Value::Inst(call) => {
                    result = Value::Inst(InstId::new(index));
                }
                (Op::Ret, []) => return Ok(()),
                (Op::Ret, &[value]) if value == result || is_undefined(value) => return Ok(()),
                _ => break,
            }
        }
        Err(fault!("a `musttail` call must be followed by a `ret` of its result"))
    }

    fn must_tail(&self, caller: Definition<'_>, site: &Site<'_>, is_intrinsic: bool) -> Check {
        let (ours, theirs) = (caller.signature, site.signature);
        let convention = site.call.calling_conv;
        ensure!(
            ours.variadic == theirs.variadic
                && ours.result == theirs.result
                && caller.function.calling_conv == convention,
            "a `musttail` call must match its caller in result, `...` and calling convention"
        );
        if let Some(name @ ("tailcc" | "swifttailcc")) = convention.ll() {
            let barred = Kinds::of(&[InAlloca, InReg, SwiftError, Preallocated, ByRef]);
            let mut sets = caller.attributes.params.iter().chain(&site.attributes.params);
            if let Some(kind) = sets.find_map(|&set| self.attributes.kinds(set).shared(barred)) {
                return Err(fault!("a `musttail` call in `{name}` cannot have `{}`", kind.ll()));
            }
            ensure!(!ours.variadic, "a `musttail` call in `{name}` cannot be variadic");
            return Ok(());
        }
        ensure!(
            is_intrinsic || ours.params == theirs.params,
            TypeMismatch: "a `musttail` call must have the parameter types of its caller"
        );
        let attributes = &self.module.attributes;
        for index in 0..ours.params.len() {
            let (ours, theirs) = (caller.attributes.param(index), site.attributes.param(index));
            ensure!(
                ABI.iter().all(|&kind| attributes.get(ours, kind) == attributes.get(theirs, kind)),
                "a `musttail` call must pass its arguments as its caller takes them"
            );
        }
        Ok(())
    }
}
