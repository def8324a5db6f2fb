//! What LLVM 23 adds becomes its older equal, and what it respelled is respelled for it.

mod bytes;

use rustc_hash::FxHashMap;

use super::context::Context;
use crate::diag::{Lost, Site};
use crate::intrinsic;
use crate::ir::layout::DataLayout;
use crate::ir::{AttrSetId, AttrValue, Attribute, GlobalId, Module, Type};
use crate::vocabulary::release::LlvmVersion;
use crate::vocabulary::{AttrKind, DENORMAL_MODES, Property};

const NEWER: LlvmVersion = LlvmVersion(23);

/// The string attributes for all types, and for `float`.
const DENORMAL_KEYS: [&[u8]; 2] = [b"denormal-fp-math", b"denormal-fp-math-f32"];

/// Runs before all other steps, which then meet neither bytes nor another release's intrinsics.
pub fn lower(cx: &mut Context<'_, '_>) {
    bytes::lower(cx);
    intrinsic::retarget(cx.module, cx.release, cx.findings);
    prefer_alignments(cx);
    if !std::mem::take(&mut cx.module.asm_targets).is_empty() {
        cx.lose(Lost::Property(Property::AsmTarget), Site::Module);
    }
    if cx.release.llvm() >= NEWER {
        return respell_attributes(cx, as_newer);
    }
    respell_attributes(cx, as_older);
    rename_amdgpu(cx);
    align_vectors_naturally(cx);
}

/// To insist on the preferred alignment costs only padding.
fn prefer_alignments(cx: &mut Context<'_, '_>) {
    for id in cx.module.globals.ids() {
        let global = &mut cx.module.globals[id];
        if let Some(preferred) = global.properties.preferred_align.take() {
            if global.body().is_some() {
                global.properties.align = global.properties.align.max(Some(preferred));
            }
            cx.lose(Lost::Property(Property::PreferredAlignment), Site::Global(id));
        }
    }
}

/// `respell` gives the attributes that stand for one, given its set, if it is one that changes.
fn respell_attributes<'a>(
    cx: &mut Context<'_, 'a>,
    respell: fn(&Attribute<'a>, &[Attribute<'a>]) -> Option<Vec<Attribute<'a>>>,
) {
    let mut changed = Vec::new();
    for (id, set) in cx.module.attributes.sets.iter() {
        let respelled = (0..).zip(set).filter(|(_, it)| respell(it, set).is_some());
        let positions = Vec::from_iter(respelled.map(|(position, _)| position));
        if !positions.is_empty() {
            let new =
                set.iter().flat_map(|it| respell(it, set).unwrap_or_else(|| vec![it.clone()]));
            changed.push((id, positions, new.collect()));
        }
    }
    let intern = |(old, positions, new)| (old, (positions, cx.module.attributes.set(new)));
    let changed = FxHashMap::from_iter(changed.into_iter().map(intern));
    for id in cx.module.globals.ids().filter(|_| !changed.is_empty()) {
        let set = Site::Global(id).attributes(cx.module);
        if let Some((positions, new)) = changed.get(&set) {
            positions.iter().for_each(|&at| cx.settle(Lost::Attribute(set, at), Site::Global(id)));
            give_attributes(cx.module, id, *new);
        }
    }
}

fn give_attributes(module: &mut Module<'_>, function: GlobalId, set: AttrSetId) {
    if let Some(function) = module.globals[function].function_mut() {
        let old = module.attributes[function.attributes].clone();
        function.attributes = module.attributes.list(set, old.result, &old.params);
    }
}

fn as_older<'a>(attribute: &Attribute<'a>, _: &[Attribute<'a>]) -> Option<Vec<Attribute<'a>>> {
    match *attribute {
        Attribute::Known(AttrKind::DenormalFpEnv, AttrValue::Int(bits)) => {
            let modes = [bits & 15, bits >> 4];
            let spelled = DENORMAL_KEYS.into_iter().zip(modes).map(|(key, bits)| {
                let names = [bits, bits >> 2].map(|bits| DENORMAL_MODES[bits as usize & 3].1);
                Attribute::Custom(key.into(), names.join(",").into_bytes().into())
            });
            Some(spelled.take(if modes[0] == modes[1] { 1 } else { 2 }).collect())
        }
        Attribute::Known(kind @ AttrKind::NoOutline, _) => {
            Some(vec![Attribute::Custom(kind.ll().as_bytes().into(), b"".into())])
        }
        _ => None,
    }
}

/// LLVM 23 takes the old strings in its text, and ignores them.
fn as_newer<'a>(attribute: &Attribute<'a>, set: &[Attribute<'a>]) -> Option<Vec<Attribute<'a>>> {
    let Attribute::Custom(key, _) = attribute else { return None };
    if **key == *AttrKind::NoOutline.ll().as_bytes() {
        return Some(vec![Attribute::Known(AttrKind::NoOutline, AttrValue::Unit)]);
    }
    let modes = |key: &[u8]| {
        let Attribute::Custom(_, value) = set.iter().find(|it| it.name() == key)? else {
            return None;
        };
        let bits = |name| DENORMAL_MODES.iter().position(|row| row.1.as_bytes() == name);
        let mut names = value.split(|&byte| byte == b',');
        let results = names.next().and_then(bits).unwrap_or(0);
        Some((results | names.next().and_then(bits).unwrap_or(results) << 2) as u64)
    };
    let is_said = set.iter().any(|it| it.name() == AttrKind::DenormalFpEnv.ll().as_bytes());
    if !DENORMAL_KEYS.contains(&&**key) || is_said {
        return None;
    }
    let usual = modes(DENORMAL_KEYS[0]).unwrap_or(0);
    let bits = usual | modes(DENORMAL_KEYS[1]).unwrap_or(usual) << 4;
    // Strings that only repeat the default may stay as they are.
    (bits != 0).then(|| vec![Attribute::Known(AttrKind::DenormalFpEnv, AttrValue::Int(bits))])
}

/// `amdgpu9.42` is `amdgcn`, where each function is for `gfx942` unless it says otherwise.
fn rename_amdgpu(cx: &mut Context<'_, '_>) {
    let triple = cx.module.triple.as_deref().and_then(|it| str::from_utf8(it).ok());
    let Some(rest) = triple.and_then(|it| it.strip_prefix("amdgpu")) else { return };
    let (version, rest) = rest.split_at(rest.find('-').unwrap_or(rest.len()));
    let processor = match version.split_once('.') {
        Some((major, minor)) if minor.len() == 2 => Some(format!("gfx{major}{minor}")),
        Some((major, minor)) => Some(format!("gfx{major}-{minor}-generic")),
        None if matches!(version, "" | "6" | "7" | "8") => None,
        None => Some(format!("gfx{version}-generic")),
    };
    cx.module.triple = Some(format!("amdgcn{rest}").into_bytes().into());
    cx.lose(Lost::Property(Property::Triple), Site::Module);
    let Some(processor) = processor else { return };
    let cpu = Attribute::Custom(b"target-cpu".into(), processor.into_bytes().into());
    let (cpu, mut sets) = (cx.module.attributes.set(vec![cpu]), FxHashMap::default());
    for id in cx.module.globals.ids() {
        if cx.module.globals[id].body().is_some() {
            let own = Site::Global(id).attributes(cx.module);
            let set = *sets.entry(own).or_insert_with(|| cx.module.attributes.union(&[cpu, own]));
            give_attributes(cx.module, id, set);
        }
    }
}

/// An older layout cannot say `ve`. That matters only where a vector would then lie otherwise.
fn align_vectors_naturally(cx: &mut Context<'_, '_>) {
    let parts = cx.module.data_layout.iter().flat_map(|it| it.split(|&byte| byte == b'-'));
    if !parts.clone().any(|part| part == b"ve") {
        return;
    }
    cx.module.data_layout = Some(bstr::join("-", parts.filter(|&part| part != b"ve")).into());
    let mut old = std::mem::replace(&mut cx.layout, DataLayout::of(cx.module));
    let types = &cx.module.types;
    let differs = types.table.iter().any(|(id, ty)| {
        matches!(ty, Type::Vector { .. }) && old.layout(types, id) != cx.layout.layout(types, id)
    });
    let lost = Lost::Property(Property::VectorAlignment);
    if differs { cx.lose(lost, Site::Module) } else { cx.settle(lost, Site::Module) }
}
