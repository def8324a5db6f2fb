//! Aliases and ifuncs, in a release that lacks them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::plain_call;
use super::context::{Context, own_constants};
use crate::diag::{Lost, Site};
use crate::ir::{
    Access, Align, Arena, AttrSetId, Call, ConstId, ConstKind, Entity, Function, GlobalId,
    GlobalKind, Module, Op, Type, TypeId, Value,
};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{
    AttrKind, IntPredicate, Linkage, Ordering, Property, TailKind, UnnamedAddr,
};

pub fn lower(cx: &mut Context<'_, '_>) {
    let is_indirect =
        |kind: &GlobalKind<'_>| matches!(kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_));
    if !cx.module.globals.items.iter().any(|global| is_indirect(&global.kind)) {
        return;
    }
    if !cx.has(Feature::Aliases) {
        replace_local_aliases(cx);
    }
    repeat_ifuncs(cx);
    for id in cx.module.globals.ids() {
        match cx.module.globals[id].kind {
            GlobalKind::Alias(aliasee) if !cx.has(Feature::Aliases) => forward(cx, id, aliasee),
            GlobalKind::IFunc(resolver) if !cx.has(Feature::IFuncs) => resolve(cx, id, resolver),
            _ => None,
        };
    }
}

/// Whether the linker may put another definition behind `address`. An alias would keep ours.
pub fn is_overridable(module: &Module<'_>, address: ConstId) -> bool {
    let (mut pending, mut seen) = (vec![address], FxHashSet::default());
    while let Some(constant) = pending.pop().map(|id| &module.constants[id]) {
        if matches!(constant.kind, ConstKind::Global(id) if module.globals[id].properties.linkage.is_replaceable())
        {
            return true;
        }
        pending.extend(constant.parts().iter().filter(|&&part| seen.insert(part)));
    }
    false
}

/// The symbols that assembly or the linker needs as they are.
pub fn listed_as_used(module: &Module<'_>) -> FxHashSet<GlobalId> {
    let is_list = |name: Option<&[u8]>| matches!(name, Some(b"llvm.used" | b"llvm.compiler.used"));
    let lists = module.globals.items.iter().filter(|global| is_list(global.name.text()));
    let entries = lists.flat_map(own_constants).flat_map(|list| module.constants[list].parts());
    entries.filter_map(|&entry| module.base_global(entry)).collect()
}

/// An alias that only this module can see is its aliasee.
fn replace_local_aliases(cx: &mut Context<'_, '_>) {
    let needed = listed_as_used(cx.module);
    let (mut replacements, mut aliases) = (FxHashMap::default(), Vec::new());
    for id in cx.module.globals.ids() {
        if let GlobalKind::Alias(aliasee) = cx.module.globals[id].kind
            && cx.module.globals[id].properties.linkage.is_local()
            && !needed.contains(&id)
            && !is_overridable(cx.module, aliasee)
        {
            let address = cx.address(id);
            replacements.insert(address, aliasee);
            aliases.push((id, address));
        }
    }
    if aliases.is_empty() {
        return;
    }
    let new = cx.module.replace_constants(&replacements);
    let mut gone = Arena::filled(false, cx.module.globals.len());
    aliases.iter().for_each(|&(id, address)| gone[id] = new[address] != address);
    // These name the symbol itself.
    for (_, constant) in cx.module.constants.table.iter() {
        if let ConstKind::DsoLocalEquivalent(id) | ConstKind::NoCfi(id) = constant.kind {
            gone[id] = false;
        }
    }
    for (id, _) in aliases.into_iter().filter(|&(id, _)| gone[id]) {
        cx.lose(Lost::Property(Property::Alias), Site::Global(id));
    }
    cx.remove_globals(&gone);
}

/// The exporter crashes on an alias of an ifunc, so it becomes a second ifunc.
fn repeat_ifuncs(cx: &mut Context<'_, '_>) {
    let (mut aliases, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for (id, global) in cx.module.globals.iter() {
        match global.kind {
            GlobalKind::IFunc(resolver) => pending.push((id, resolver)),
            GlobalKind::Alias(aliasee) => {
                aliases.entry(cx.module.as_global(Value::Const(aliasee))).or_default().push(id);
            }
            _ => {}
        }
    }
    while let Some((ifunc, resolver)) = pending.pop() {
        for alias in aliases.remove(&Some(ifunc)).unwrap_or_default() {
            cx.lose(Lost::Property(Property::Alias), Site::Global(alias));
            cx.module.globals[alias].kind = GlobalKind::IFunc(resolver);
            pending.push((alias, resolver));
        }
    }
}

fn arguments(count: usize) -> impl Iterator<Item = Value> {
    (0..count as u32).map(Value::Arg)
}

/// An alias of a function, if its address does not matter, is a function that calls that one.
fn forward(cx: &mut Context<'_, '_>, id: GlobalId, aliasee: ConstId) -> Option<()> {
    let module = &*cx.module;
    let (alias, target) = (&module.globals[id], module.as_global(Value::Const(aliasee))?);
    let &Function { calling_conv, attributes, .. } = module.globals[target].function()?;
    let (ty, list) = (alias.value_type, module.attributes[attributes].clone());
    let has = |set, kinds: &[AttrKind]| kinds.iter().any(|&kind| module.attributes.has(set, kind));
    let needs_own_frame =
        has(list.function, &[AttrKind::Naked, AttrKind::ReturnsTwice, AttrKind::PresplitCoroutine])
            || list
                .params
                .iter()
                .any(|&set| has(set, &[AttrKind::InAlloca, AttrKind::Preallocated]));
    let count = module.types.signature(ty).filter(|signature| !signature.variadic)?.params.len();
    if alias.properties.unnamed_addr != Some(UnnamedAddr::Global)
        || module.globals[target].value_type != ty
        || is_overridable(module, aliasee)
        || needs_own_frame
    {
        return None;
    }
    cx.lose(Lost::Property(Property::Alias), Site::Global(id));
    let function = Function { calling_conv, attributes, ..Function::declared() };
    cx.module.globals[id].kind = GlobalKind::Function(function.into());
    let attributes = cx.module.attributes.list(AttrSetId::EMPTY, list.result, &list.params);
    let operands = Vec::from_iter([Value::Const(aliasee)].into_iter().chain(arguments(count)));
    cx.define(id, |b| {
        let result = b.call(Call { calling_conv, attributes, ..plain_call(ty) }, &operands);
        b.ret(result);
    });
    Some(())
}

/// An ifunc is a function that asks the resolver on its first call, as lazy binding does, and
/// passes every call on.
///
/// An ifunc does not say how its arguments are passed. On x86-64, a tail call forwards whole
/// registers of these types and the stack untouched, and the loader passes a resolver nothing.
fn resolve(cx: &mut Context<'_, '_>, id: GlobalId, resolver: ConstId) -> Option<()> {
    let asks = cx.signature(TypeId::PTR, &[]);
    let module = &*cx.module;
    let (ty, offset) = (module.globals[id].value_type, module.globals[id].offset);
    let signature = module.types.signature(ty).filter(|signature| !signature.variadic)?;
    let is_plain = |&ty: &TypeId| {
        matches!(module.types[ty], Type::Int(32 | 64) | Type::Ptr(0))
            || matches!(ty, TypeId::FLOAT | TypeId::DOUBLE)
    };
    let function = &module.globals[module.as_global(Value::Const(resolver))?];
    if !module.target().is_x86_64()
        || !signature.params.iter().all(is_plain)
        || function.function().is_none()
        || function.value_type != asks
        || module.globals[id].properties.thread_local.is_some()
    {
        return None;
    }
    let count = signature.params.len();
    cx.lose(Lost::Property(Property::IFunc), Site::Global(id));
    cx.module.globals[id].kind = GlobalKind::Function(Function::declared().into());

    let (name, null) = (cx.fresh_name(&format!("ifunc.{}", id.index())), cx.zero(TypeId::PTR));
    let slot = cx.variable(name, TypeId::PTR, Some((Linkage::Private, null)), offset);
    let access = Access { ordering: Some(Ordering::Monotonic), ..Access::plain(Align(3)) };
    cx.module.globals[slot].properties.align = Some(access.align);
    let slot = Value::Const(cx.address(slot));
    cx.define(id, |b| {
        let (entry, first, forward) = (b.block, b.new_block(), b.new_block());
        let known = b.push(Op::Load(access), TypeId::PTR, &[slot]);
        let is_first = b.push(Op::ICmp(IntPredicate::Eq), TypeId::I1, &[known, Value::Const(null)]);
        b.branch_if(is_first, first, forward);
        b.block = first;
        let chosen = b.call(plain_call(asks), &[Value::Const(resolver)]);
        b.push(Op::Store(access), TypeId::VOID, &[chosen, slot]);
        b.branch(forward);
        b.block = forward;
        let inputs = [known, Value::Block(entry), chosen, Value::Block(first)];
        let target = b.push(Op::Phi, TypeId::PTR, &inputs);
        let operands = Vec::from_iter([target].into_iter().chain(arguments(count)));
        let result = b.call(Call { tail: Some(TailKind::MustTail), ..plain_call(ty) }, &operands);
        b.ret(result);
    });
    Some(())
}
