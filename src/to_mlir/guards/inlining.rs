//! The calls that MLIR's inliner takes, and LLVM's would refuse or adjust.

use std::sync::OnceLock;

use bstr::ByteSlice;
use indexmap::IndexSet;

use super::escapes::breaks_scopes;
use crate::analysis::call_has;
use crate::ir::{
    Arena, AttrListId, AttrSetId, AttrValue, Attribute, Body, Global, GlobalId, Inst, Module, Op,
};
use crate::to_mlir::call::Call;
use crate::vocabulary::{AttrKind, TailKind};

/// How a function attribute must compare for code to move from the callee into the caller.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Same,
    /// The callee's code needs it, so the caller must have it too.
    Needed,
    /// It lets the compiler assume something of all the caller's code.
    Assumed,
    /// A list, of which the caller must have all that the callee has.
    Features,
    /// A number, which must be no lower in the caller.
    AtLeast,
}

/// By how the name of an attribute starts. The first row that fits holds.
const RULES: &[(&str, Rule)] = &[
    ("aarch64_", Rule::Same),
    ("approx-func-fp-math", Rule::Assumed),
    ("branch-protection", Rule::Same),
    ("branch-target-enforcement", Rule::Same),
    ("denormal", Rule::Same),
    ("guarded-control-stack", Rule::Same),
    ("less-precise-fpmad", Rule::Assumed),
    ("min-legal-vector-width", Rule::AtLeast),
    ("no-builtin", Rule::Needed),
    ("no-infs-fp-math", Rule::Assumed),
    ("no-jump-tables", Rule::Needed),
    ("no-nans-fp-math", Rule::Assumed),
    ("no-signed-zeros-fp-math", Rule::Assumed),
    ("nocf_check", Rule::Needed),
    ("noimplicitfloat", Rule::Needed),
    ("noprofile", Rule::Same),
    ("null_pointer_is_valid", Rule::Needed),
    ("probe-stack", Rule::Needed),
    ("safestack", Rule::Same),
    ("sanitize_", Rule::Same),
    ("shadowcallstack", Rule::Same),
    ("sign-return-address", Rule::Same),
    ("speculative_load_hardening", Rule::Needed),
    ("ssp", Rule::Needed),
    ("stack-probe-size", Rule::Needed),
    ("strictfp", Rule::Same),
    ("target-cpu", Rule::Needed),
    ("target-features", Rule::Features),
    ("unsafe-fp-math", Rule::Assumed),
    ("use-soft-float", Rule::Same),
];

/// What a function's code forbids.
#[derive(Clone, Copy, Default)]
struct Code {
    /// It needs a frame of its own, for `setjmp`, a `musttail` call, or slots that escape or come late; or it
    /// has a call that may not be copied.
    stays_whole: bool,
    /// It may loop forever, which is undefined in a caller that is `mustprogress`.
    may_spin: bool,
    /// `tail` promises that a call reads no slot of the frame. LLVM takes that back when it inlines.
    has_tail_call: bool,
    /// It may come to have a call that passes a vector, in registers that depend on the target features.
    may_pass_vector: bool,
    breaks_scopes: bool,
}

pub struct Inlining {
    /// For each set of a definition, the positions of the attributes that have a rule.
    ruled: Arena<AttrSetId, Option<Vec<(usize, Rule)>>>,
    /// Equal for sets that agree in those.
    classes: Arena<AttrSetId, usize>,
    /// Found when a call first asks.
    code: Arena<GlobalId, OnceLock<Code>>,
}

impl Inlining {
    pub fn new(module: &Module<'_>) -> Self {
        let sets = &module.attributes;
        let mut ruled = Arena::filled(None, sets.sets.len());
        let (mut classes, mut known) = (Arena::filled(0, sets.sets.len()), IndexSet::new());
        for (_, _, function) in module.functions().filter(|it| it.2.body.is_some()) {
            let set = sets[function.attributes].function;
            ruled[set].get_or_insert_with(|| {
                let rule =
                    |it: &Attribute<'_>| RULES.iter().find(|row| it.name().starts_with_str(row.0));
                let found =
                    sets[set].iter().enumerate().filter_map(|(at, it)| Some((at, rule(it)?.1)));
                let found = Vec::from_iter(found);
                classes[set] =
                    known.insert_full(Vec::from_iter(found.iter().map(|it| &sets[set][it.0]))).0;
                found
            });
        }
        let code = module.globals.ids().map(|_| OnceLock::new()).collect();
        Self { ruled, classes, code }
    }

    /// Whether MLIR's inliner takes `callee` at all.
    pub fn may_be_inlined(&self, module: &Module<'_>, callee: GlobalId) -> bool {
        let global = &module.globals[callee];
        let Some(function) = global.function() else { return false };
        let set = module.attributes[function.attributes].function;
        let refused = [AttrKind::NoInline, AttrKind::StrictFP];
        function.personality.is_none()
            && !refused.into_iter().any(|kind| module.attributes.has(set, kind))
            && module.types.signature(global.value_type).is_some_and(|it| !it.variadic)
    }

    /// The definition that `inst` calls, if the inliner takes it.
    pub fn inlined_callee(
        &self,
        module: &Module<'_>,
        body: &Body<'_>,
        inst: &Inst,
    ) -> Option<GlobalId> {
        let Op::Call(_) = inst.op else { return None };
        (module.as_global(body.operands(inst)[0]))
            .filter(|&id| module.globals[id].body().is_some() && self.may_be_inlined(module, id))
    }

    /// Whether the body of `callee`, put just as it is in the place of `call`, may do something else.
    pub fn is_wrong(&self, module: &Module<'_>, call: &Call<'_>, callee: GlobalId) -> bool {
        let (Some(outer), Some(inner)) =
            (module.globals[call.function].function(), module.globals[callee].function())
        else {
            return false;
        };
        let sets = &module.attributes;
        let (from, to) = (sets[inner.attributes].function, sets[outer.attributes].function);
        let code = self.code[callee].get_or_init(|| self.survey(module, callee));
        // LLVM too overlooks the attributes then.
        let is_forced = || {
            [from, call.attributes.function].iter().any(|&it| sets.has(it, AttrKind::AlwaysInline))
        };
        let is_assumed_to_end =
            || sets.has(to, AttrKind::MustProgress) && !sets.has(to, AttrKind::WillReturn);
        code.stays_whole
            || code.breaks_scopes
            || loses_copy(module, inner.attributes)
            || code.may_spin && is_assumed_to_end()
            || code.has_tail_call && call.details.tail != Some(TailKind::Tail)
            || call.details.bundles.len > 0
            || inner.gc.is_some() && inner.gc != outer.gc
            || self.classes[from] != self.classes[to]
                && !is_forced()
                && (code.may_pass_vector && differ_in_features(module, from, to)
                    || !self.suits(module, from, to))
    }

    fn survey(&self, module: &Module<'_>, id: GlobalId) -> Code {
        let (sets, global) = (&module.attributes, &module.globals[id]);
        let has = |list: AttrListId, kind| sets.has(sets[list].function, kind);
        let may_never_end = |global: &Global<'_>| {
            global.function().is_some_and(|function| {
                let ends = [AttrKind::MustProgress, AttrKind::WillReturn];
                function.body.is_some()
                    && !ends.into_iter().any(|kind| has(function.attributes, kind))
            })
        };
        let mut code = Code { breaks_scopes: breaks_scopes(module, self, id), ..Code::default() };
        let Some(body) = global.body() else { return code };
        let is_unbound = may_never_end(global);
        let goes_back = |block| body.successors(block).any(|next| next <= block);
        code.may_spin = is_unbound && body.blocks.ids().any(goes_back);
        // MLIR neither moves nor frees a slot of constant size outside the entry block.
        let mut later = body.blocks.ids().skip(1).flat_map(|block| body.block_insts(block));
        code.stays_whole = later.any(|(_, inst)| matches!(inst.op, Op::Alloca { .. }));
        if body.calls.is_empty() {
            return code;
        }
        for (inst, call) in
            body.insts.items.iter().filter_map(|inst: &Inst| Some((inst, inst.op.call()?)))
        {
            let call = &body.calls[call];
            let callee =
                module.as_global(body.operands(inst)[0]).map(|callee| &module.globals[callee]);
            match callee.and_then(|callee| callee.intrinsic_name()) {
                Some(
                    b"llvm.localescape" | b"llvm.icall.branch.funnel" | b"llvm.eh.sjlj.setjmp",
                ) => {
                    code.stays_whole = true;
                }
                // The dialect's operations for these have no `tail`.
                Some(_) => {}
                None => {
                    code.stays_whole |= [AttrKind::ReturnsTwice, AttrKind::NoDuplicate]
                        .into_iter()
                        .any(|kind| call_has(module, body, inst, kind));
                    code.may_spin |= is_unbound && callee.is_some_and(may_never_end);
                    code.has_tail_call |= call.tail == Some(TailKind::Tail);
                    code.may_pass_vector = code.may_pass_vector
                        || self.inlined_callee(module, body, inst).is_some()
                        || may_pass_vector(module, body, inst);
                }
            }
            code.stays_whole |= call.tail == Some(TailKind::MustTail);
        }
        code
    }

    fn suits(&self, module: &Module<'_>, callee: AttrSetId, caller: AttrSetId) -> bool {
        let ruled = |set: AttrSetId| {
            self.ruled[set]
                .iter()
                .flatten()
                .map(move |&(at, rule)| (&module.attributes[set][at], rule))
        };
        let has =
            |set, wanted: &Attribute<'_>| ruled(set).any(|(attribute, _)| attribute == wanted);
        let callers = |wanted: &Attribute<'_>| {
            ruled(caller).find(|it| it.0.name() == wanted.name()).map(|it| text(it.0))
        };
        let number = |text: &[u8]| str::from_utf8(text).ok()?.parse::<u64>().ok();
        let is_met = |(attribute, rule): (_, Rule)| match rule {
            Rule::Same | Rule::Needed => has(caller, attribute),
            Rule::Assumed => true,
            Rule::AtLeast => {
                callers(attribute).is_none_or(|own| number(own) >= number(text(attribute)))
            }
            Rule::Features => {
                let own = callers(attribute).unwrap_or_default();
                let mut wanted = text(attribute).split_str(",").filter(|it| !it.is_empty());
                wanted.all(|feature| own.split_str(",").any(|it| it == feature))
            }
        };
        let is_granted = |(attribute, rule): (&_, Rule)| match rule {
            Rule::Assumed if text(attribute) != b"true" => true,
            Rule::Same | Rule::Assumed => has(callee, attribute),
            _ => true,
        };
        ruled(callee).all(is_met) && ruled(caller).all(is_granted)
    }
}

/// MLIR copies no `byval` argument for a callee that only reads its arguments, though that may write
/// the original by another way.
fn loses_copy(module: &Module<'_>, callee: AttrListId) -> bool {
    const WRITES: u64 = 0xaaa;
    const WRITES_ARGUMENTS: u64 = 2;
    let (sets, list) = (&module.attributes, &module.attributes[callee]);
    matches!(sets.get(list.function, AttrKind::Memory), Some(&AttrValue::Int(effects))
        if effects & WRITES != 0 && effects & WRITES_ARGUMENTS == 0)
        && list.params.iter().any(|&it| sets.has(it, AttrKind::ByVal))
}

fn text<'a>(attribute: &'a Attribute<'_>) -> &'a [u8] {
    if let Attribute::Custom(_, value) = attribute { value } else { b"" }
}

fn differ_in_features(module: &Module<'_>, callee: AttrSetId, caller: AttrSetId) -> bool {
    let sets = &module.attributes;
    ["target-cpu", "target-features"]
        .iter()
        .any(|key| sets.custom(callee, key) != sets.custom(caller, key))
}

/// An aggregate may hold one.
fn may_pass_vector(module: &Module<'_>, body: &Body<'_>, call: &Inst) -> bool {
    let types = &module.types;
    let operands = body.operands(call).iter().map(|&it| module.type_of(body, it));
    operands.chain([call.ty]).any(|ty| types.is_aggregate(ty) || types.vector_shape(ty).is_some())
}
