//! The instructions that have no form.

use std::sync::OnceLock;

use super::tables::{MOST_LANES, TOO_MANY_LANES, Tables, unknown_target};
use crate::analysis::Cfg;
use crate::diag::{Site, printable};
use crate::intrinsic::{CallForm, Catalog};
use crate::ir::{
    Arena, Body, CallId, ConstKind, GlobalId, Inst, InstId, Module, Op, Type, TypeId, Value,
    find_attachment,
};
use crate::legalize::assembly::called_asm;
use crate::legalize::context::Context;
use crate::legalize::{atomics, flow, pointers};
use crate::stable_sort::Arrange;
use crate::vocabulary::dialect_metadata::NamedMd;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CastOp, MdKind, RmwOp, TailKind};

pub struct Checker<'k, 'c, 'a> {
    cx: &'k Context<'c, 'a>,
    tables: &'k Tables,
    intrinsics: OnceLock<Catalog>,
}

/// The type that an operation names besides those of its operands and its result.
pub fn element_type(op: Op) -> Option<TypeId> {
    if let Op::Alloca { element, .. } | Op::Gep { element } = op { Some(element) } else { None }
}

/// Of an operation that a constant may be too.
pub fn pure_fault(
    module: &Module<'_>,
    op: Op,
    ty: TypeId,
    mut operands: impl Iterator<Item = (Value, TypeId)>,
) -> Option<&'static str> {
    let types = &module.types;
    match op {
        Op::Cast(CastOp::BitCast) => pointers::changes_shape(module, operands.next()?.1, ty)
            .then_some("`bitcast` between a pointer and a vector of one"),
        Op::ShuffleVector => {
            let (mask, (len, _)) = (operands.nth(2)?.0, types.vector_shape(ty)?);
            if pointers::is_undefined_scalable(module, mask) {
                return Some("a scalable `shufflevector` with an undefined mask");
            }
            let is_listed =
                matches!(module.constants[mask.as_const()?].kind, ConstKind::Aggregate(_));
            (len > MOST_LANES && !is_listed).then_some(TOO_MANY_LANES)
        }
        // A field's number is no operand, so the result would not be a vector.
        Op::Gep { element } if types.scalar(ty) != ty => {
            // The base and the first index select in no aggregate.
            let mut container = None;
            for (position, (index, ty)) in operands.enumerate() {
                let is_field = container.is_some_and(|it| types.fields(it).is_some());
                if !is_field && types.scalar(ty) != ty {
                    return None;
                }
                let lane =
                    index.as_const().map(|id| *module.constants[id].parts().first().unwrap_or(&id));
                let number = lane.and_then(|lane| module.constants[lane].as_int()).unwrap_or(0);
                container = if position == 1 {
                    Some(element)
                } else {
                    container.and_then(|it| types.member(it, number))
                };
            }
            Some("`getelementptr` whose only vector is a field number")
        }
        _ => None,
    }
}

/// The first of what `check` finds in the blocks that are written.
pub fn first_written<T>(
    tables: &Tables,
    (function, body): (GlobalId, &Body<'_>),
    mut check: impl FnMut(InstId, &Inst) -> Option<T>,
) -> Option<T> {
    let mut blocks = Cfg::new(body).written_blocks(tables.addressed.of(function)).into_owned();
    blocks.arrange();
    blocks
        .into_iter()
        .flat_map(|block| body.block_insts(block))
        .find_map(|(id, inst)| check(id, inst))
}

impl<'k, 'c, 'a> Checker<'k, 'c, 'a> {
    pub fn new(cx: &'k Context<'c, 'a>, tables: &'k Tables) -> Self {
        Self { cx, tables, intrinsics: OnceLock::new() }
    }

    pub fn first_fault(&self, function: GlobalId) -> Option<(Site, String)> {
        let body = self.cx.module.globals[function].body()?;
        let checker = || {
            let mut exception_type = None;
            move |id, inst: &Inst| {
                let fault = self.instruction(function, body, inst, &mut exception_type)?;
                Some((Site::Inst(function, id), fault))
            }
        };
        // Which blocks are written matters only if there is a fault.
        let mut check = checker();
        let found = body.insts.iter().find_map(|(id, inst)| check(id, inst));
        found.and_then(|_| first_written(self.tables, (function, body), checker())).or_else(|| {
            let early = self.early_use(function, body)?;
            let construct =
                "a use before its definition, in unreachable code whose address is taken,";
            Some((Site::Inst(function, early), construct.into()))
        })
    }

    /// Code that nothing reaches may use a value before its definition, which crashes the exporter.
    fn early_use(&self, function: GlobalId, body: &Body<'_>) -> Option<InstId> {
        let cfg = self.tables.addressed.are_in(function).then(|| Cfg::new(body))?;
        let order = cfg.written_blocks(self.tables.addressed.of(function));
        let insts = || order.iter().flat_map(|&block| body.block_insts(block));
        let mut is_to_come = Arena::filled(false, body.insts.len());
        insts().for_each(|(id, _)| is_to_come[id] = true);
        insts().find_map(|(id, inst)| {
            let mut definitions = body.operands(inst).iter().filter_map(|value| value.as_inst());
            let is_early =
                !matches!(inst.op, Op::Phi | Op::Record(_)) && definitions.any(|it| is_to_come[it]);
            is_to_come[id] = false;
            is_early.then_some(id)
        })
    }

    pub(super) fn instruction(
        &self,
        function: GlobalId,
        body: &Body<'_>,
        inst: &Inst,
        exception_type: &mut Option<TypeId>,
    ) -> Option<String> {
        use Op::*;
        let (module, operands) = (&*self.cx.module, body.operands(inst));
        let typed = operands.iter().map(|&value| (value, module.type_of(body, value)));
        let fault = match inst.op {
            // What becomes of a record is for its placement to say.
            Record(_) => return None,
            CallBr(_) | CatchPad | CleanupPad | CatchSwitch { .. } | CatchRet | CleanupRet => {
                Some(format!("`{}`", inst.op.ll()))
            }
            VaArg => {
                let is_pointer =
                    matches!(module.types[module.type_of(body, operands[0])], Type::Ptr(_));
                (!self.cx.has(Feature::VaArg) || !is_pointer).then(|| "`va_arg`".into())
            }
            Alloca { .. } | Load(_) | Store(_) | AtomicRmw(_) => self.access(body, inst),
            LandingPad | Resume => {
                exception_fault(self.cx, function, body, inst, exception_type).map(Into::into)
            }
            Call(call) | Invoke(call) => self.call(function, body, inst, call),
            op => pure_fault(module, op, inst.ty, typed.clone()).map(Into::into),
        };
        fault.or_else(|| {
            let is_asm = |&value: &Value| {
                value
                    .as_const()
                    .is_some_and(|id| matches!(module.constants[id].kind, ConstKind::Asm(_)))
            };
            if inst.op.call().is_some() && operands[1..].iter().any(is_asm) {
                return Some("inline assembly that is not simply called".into());
            }
            self.tables.has_faults().then_some(())?;
            let mut types = typed.map(|it| it.1).chain([inst.ty]).chain(element_type(inst.op));
            let mut constants = operands.iter().filter_map(|value| value.as_const());
            (types.find_map(|ty| self.tables.of_type(ty)))
                .or_else(|| constants.find_map(|constant| self.tables.of_constant(constant)))
                .map(Into::into)
        })
    }

    fn access(&self, body: &Body<'_>, inst: &Inst) -> Option<String> {
        let module = &*self.cx.module;
        if atomics::lacking(module, self.cx.release, body, inst).is_some() {
            return Some(match inst.op {
                Op::AtomicRmw(access) => {
                    format!("`atomicrmw {}` of this type", access.rmw.unwrap_or(RmwOp::Xchg).ll())
                }
                _ => "an atomic load or store of this vector".into(),
            });
        }
        let ty = match inst.op {
            Op::Store(_) => module.type_of(body, body.operands(inst)[0]),
            op => element_type(op).unwrap_or(inst.ty),
        };
        // The dialect knows of only two families of target types that they can be in memory.
        let name = unknown_target(module, ty).filter(|&name| name != b"aarch64.svcount")?;
        Some(format!("a value of type `target(\"{}\")` in memory", printable(name)))
    }

    fn call(
        &self,
        function: GlobalId,
        body: &Body<'_>,
        inst: &Inst,
        call: CallId,
    ) -> Option<String> {
        let (cx, module) = (self.cx, &*self.cx.module);
        let (args, details) = (body.call_args(inst, call), &body.calls[call]);
        let callee = module.as_global(body.operands(inst)[0]);
        let is_asm = called_asm(module, body, inst).is_some();
        let has_metadata = args.iter().any(|arg| matches!(arg, Value::Meta(_)));
        if callee.is_some_and(|callee| module.globals[callee].intrinsic_name().is_some()) {
            if callee.is_some_and(|it| {
                self.tables.is_doubtful(it) || has_metadata && !self.tables.takes_scopes(it)
            }) && let catalog = self.intrinsics.get_or_init(|| Catalog::new(module, cx.options))
                && let CallForm::Unsupported(construct) = catalog.plan_call(module, body, inst)
            {
                return Some(construct);
            }
        } else if has_metadata {
            return Some("a `metadata` operand".into());
        }
        if is_asm || !cx.has(Feature::OperandBundles) {
            // Without one of these, the call is not even valid.
            let is_vital = |tag: &&[u8]| {
                matches!(
                    *tag,
                    b"clang.arc.attachedcall" | b"ptrauth" | b"preallocated" | b"funclet"
                )
            };
            let mut tags = body.call_bundles(inst, call).map(|(tag, _)| &module.texts[tag]);
            if let Some(tag) = tags.find(is_vital) {
                return Some(format!("the operand bundle `\"{}\"` on this call", printable(tag)));
            }
        }
        let fault = if args.iter().any(|arg| arg.as_block().is_some()) {
            "a `label` operand"
        } else if is_asm && inst.op.is_terminator() {
            "`invoke` of inline assembly"
        } else if is_asm && self.has_sparse_element_types(body, inst, call) {
            "inline assembly with this operand in memory"
        } else if !cx.has(Feature::IndirectInvokeType) && flow::is_miscounted(module, body, inst) {
            "an indirect `invoke` of which a destination has a phi"
        } else if details.tail == Some(TailKind::MustTail) && self.loses_passing(body, call) {
            "`musttail` with an argument that is passed in a special way"
        } else if callee.is_some_and(|callee| self.relies_on_interposition(function, callee, inst))
        {
            "a call that needs no location only because of `SemanticInterposition`"
        } else {
            self.tables
                .of_type(details.signature)
                .or(self.tables.of_list(module, details.attributes))?
        };
        Some(fault.into())
    }

    /// Whether the list of `elementtype`s would need an empty entry, in a release that has none.
    /// The exporter steps over the result's place only when there is a result.
    fn has_sparse_element_types(&self, body: &Body<'_>, inst: &Inst, call: CallId) -> bool {
        let sets = &self.cx.module.attributes;
        let params = &sets[body.calls[call].attributes].params;
        let in_memory = |&set: &_| sets.has(set, AttrKind::ElementType);
        !self.cx.has(Feature::SparseAsmAttributes)
            && (params.iter().rposition(in_memory)).is_some_and(|last| {
                inst.ty == TypeId::VOID || !params[..last].iter().all(in_memory)
            })
    }

    /// LLVM wants these on a `musttail` call if the caller has them.
    fn loses_passing(&self, body: &Body<'_>, call: CallId) -> bool {
        use AttrKind::{AlignStack, ByRef, ByVal, InAlloca, InReg, Preallocated, StructRet};
        let sets = &self.cx.module.attributes;
        let kinds = [AlignStack, ByRef, ByVal, InAlloca, InReg, Preallocated, StructRet];
        let is_special = |&set: &_| kinds.iter().any(|&kind| sets.has(set, kind));
        !self.cx.has(Feature::CallSiteAttributes)
            && sets[body.calls[call].attributes].params.iter().any(is_special)
    }

    /// LLVM asks for no location on a call that it cannot inline, and that flag is about to be lost.
    fn relies_on_interposition(&self, caller: GlobalId, callee: GlobalId, inst: &Inst) -> bool {
        let globals = &self.cx.module.globals;
        let is_described =
            |id: GlobalId| find_attachment(&globals[id].attachments, MdKind::Dbg).is_some();
        self.cx.release < NamedMd::ModuleFlags.since()
            && inst.location.is_none()
            && self.cx.options.conventions.locations
            && globals[callee].body().is_some()
            && !globals[callee].properties.linkage.is_replaceable()
            && is_described(caller)
            && is_described(callee)
    }
}

/// MLIR wants one type for all the exceptions of a function, and a personality for them.
pub fn exception_fault(
    cx: &Context<'_, '_>,
    function: GlobalId,
    body: &Body<'_>,
    inst: &Inst,
    expected: &mut Option<TypeId>,
) -> Option<&'static str> {
    let (module, operands) = (&*cx.module, body.operands(inst));
    let ty = if inst.op == Op::Resume { module.type_of(body, operands[0]) } else { inst.ty };
    let is_odd = |clause: &Value| {
        clause.as_const().map(|id| &module.constants[id]).is_none_or(|clause| {
            !matches!(module.types[clause.ty], Type::Array { .. })
                && !matches!(clause.kind, ConstKind::Global(_) | ConstKind::Zero)
        })
    };
    if inst.op == Op::LandingPad && operands.iter().any(is_odd) {
        Some("a `catch` clause that is neither a global nor null")
    } else if *expected.get_or_insert(ty) != ty {
        Some("a second type of exception")
    } else {
        (!has_plain_personality(cx, function))
            .then_some("a personality other than a function in address space 0")
    }
}

/// Whether the personality of `function` is one that the exporter can name.
pub fn has_plain_personality(cx: &Context<'_, '_>, function: GlobalId) -> bool {
    let personality = cx.module.globals[function].function().and_then(|it| it.personality);
    let personality = personality.and_then(|it| cx.module.as_global(Value::Const(it)));
    personality.is_some_and(|it| cx.module.globals[it].function().is_some())
        && cx.layout.program_address_space == 0
}
