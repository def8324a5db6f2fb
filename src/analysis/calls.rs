//! How functions are called, and whose address is used in other ways.

use crate::ir::{
    Arena, AttrList, Attributes, Body, ConstId, ConstKind, Global, GlobalId, GlobalKind, Inst,
    InstId, Module, Op,
};
use crate::vocabulary::{AttrKind, TailKind, Visibility};

/// `ignored` is shown each instruction with its function, and says how many of its first operands
/// are no use: one, for the callee of a call that the asker can rewrite.
pub fn address_taken(
    module: &Module<'_>,
    mut ignored: impl FnMut(GlobalId, &Body<'_>, InstId) -> usize,
) -> Arena<GlobalId, bool> {
    let mut is_used: Arena<ConstId, bool> = Arena::filled(false, module.constants.table.len());
    for (owner, global) in module.globals.iter() {
        let roots = match &global.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
            GlobalKind::Function(function) => {
                [function.prefix, function.prologue, function.personality]
            }
        };
        roots.into_iter().flatten().for_each(|root| is_used[root] = true);
        let Some(body) = global.body() else { continue };
        for (id, inst) in body.insts.iter() {
            let operands = body.operands(inst).iter().skip(ignored(owner, body, id));
            operands.filter_map(|operand| operand.as_const()).for_each(|id| is_used[id] = true);
        }
    }
    let mut is_taken = Arena::filled(false, module.globals.len());
    // Parts come before what holds them.
    for (id, constant) in module.constants.table.iter().rev() {
        if is_used[id] {
            constant.parts().iter().for_each(|&part| is_used[part] = true);
            if let ConstKind::Global(global)
            | ConstKind::DsoLocalEquivalent(global)
            | ConstKind::NoCfi(global) = constant.kind
            {
                is_taken[global] = true;
            }
        }
    }
    is_taken
}

/// The function that an instruction calls just as it is declared, without bundles or `musttail`.
pub fn plain_callee(module: &Module<'_>, body: &Body<'_>, id: InstId) -> Option<GlobalId> {
    let inst = &body.insts[id];
    let (Op::Call(call) | Op::Invoke(call)) = inst.op else { return None };
    let (call, callee) = (&body.calls[call], module.as_global(body.operands(inst)[0])?);
    let global = &module.globals[callee];
    let is_plain = call.signature == global.value_type
        && call.calling_conv == global.function()?.calling_conv
        && call.tail != Some(TailKind::MustTail)
        && call.bundles.len == 0;
    is_plain.then_some(callee)
}

/// The attributes of the function that `inst` names, and then its own. None unless it is a call.
pub fn call_attributes<'m>(
    module: &'m Module<'_>,
    body: &Body<'_>,
    inst: &Inst,
) -> impl Iterator<Item = &'m AttrList> + use<'m> {
    let own = inst.op.call().map(|call| body.calls[call].attributes);
    let callee = own.and_then(|_| module.as_global(body.operands(inst)[0]));
    let declared = callee.and_then(|id| Some(module.globals[id].function()?.attributes));
    let sets: &'m Attributes<'m> = &module.attributes;
    declared.into_iter().chain(own).map(move |list| &sets[list])
}

/// Whether the call has the attribute, or the function that it names.
pub fn call_has(module: &Module<'_>, body: &Body<'_>, inst: &Inst, kind: AttrKind) -> bool {
    call_attributes(module, body, inst).any(|list| module.attributes.has(list.function, kind))
}

/// Knows for which definitions the linker or the loader may put another.
#[derive(Clone, Copy)]
pub struct Interposition {
    is_semantic: bool,
}

impl Interposition {
    pub fn of(module: &Module<'_>) -> Self {
        Self { is_semantic: module.has_flag("SemanticInterposition") }
    }

    #[inline]
    pub fn may_replace(self, global: &Global<'_>) -> bool {
        let properties = &global.properties;
        let is_local = properties.dso_local
            || properties.linkage.is_local()
            || properties.visibility != Visibility::Default;
        properties.linkage.is_replaceable() || self.is_semantic && !is_local
    }
}
