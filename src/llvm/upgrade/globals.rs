//! Old sections and constructor lists, and what LLVM forgets of an intrinsic's declaration.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::ir::{
    AttrListId, Attribute, Attributes, ConstId, ConstKind, Fields, GlobalKind, Module, Text, Type,
    TypeId,
};
use crate::vocabulary::AttrKind;

pub fn upgrade(module: &mut Module<'_>) {
    let mut sections = FxHashMap::default();
    for id in module.globals.ids() {
        let global = &mut module.globals[id];
        let is_intrinsic = global.intrinsic_name().is_some();
        match &mut global.kind {
            GlobalKind::Function(function) => {
                // A pass may infer this of an intrinsic, and LLVM drops it when it reads either form.
                if is_intrinsic
                    && let Some((rest, _)) =
                        take(&mut module.attributes, function.attributes, b"mustprogress")
                {
                    function.attributes = rest;
                }
                let list = function.attributes;
                let found = sections
                    .entry(list)
                    .or_insert_with(|| take_section(&mut module.attributes, list));
                if let Some((rest, section)) = found {
                    function.attributes = *rest;
                    global.properties.section = Some(section.clone());
                }
            }
            GlobalKind::Variable(variable) => {
                if let Some(section) = &mut global.properties.section
                    && section.starts_with(b"__DATA, __objc_catlist")
                {
                    *section =
                        bstr::join(",", section.split_str(",").map(<[u8]>::trim_ascii)).into();
                }
                if matches!(global.name.text(), Some(b"llvm.global_ctors" | b"llvm.global_dtors"))
                    && let Some(list) = variable.initializer.and_then(|old| with_data(module, old))
                {
                    let global = &mut module.globals[id];
                    global.value_type = module.constants[list].ty;
                    if let GlobalKind::Variable(variable) = &mut global.kind {
                        variable.initializer = Some(list);
                    }
                }
            }
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
        }
    }
}

/// Splits off the attribute by which `#pragma clang section` once placed a function.
fn take_section<'a>(
    attributes: &mut Attributes<'a>,
    list: AttrListId,
) -> Option<(AttrListId, Text<'a>)> {
    match take(attributes, list, b"implicit-section-name")? {
        (rest, Attribute::Custom(_, section)) => Some((rest, section)),
        _ => None,
    }
}

/// Splits off the function attribute `name`.
fn take<'a>(
    attributes: &mut Attributes<'a>,
    list: AttrListId,
    name: &[u8],
) -> Option<(AttrListId, Attribute<'a>)> {
    let set = attributes[list].function;
    let place = attributes.position(set, AttrKind::from_ll(name).ok_or(name))?;
    let mut rest = attributes[set].to_vec();
    let taken = rest.remove(place);
    let (function, old) = (attributes.set(rest), attributes[list].clone());
    Some((attributes.list(function, old.result, &old.params), taken))
}

/// A list of constructors whose entries have two fields, with a null for the third.
fn with_data(module: &mut Module<'_>, list: ConstId) -> Option<ConstId> {
    let Module { types, constants, .. } = module;
    let Type::Array { len, element } = types[constants[list].ty] else { return None };
    let [priority, function] = *types.fields(element)?.types else { return None };
    let fields = Fields { types: [priority, function, TypeId::PTR].into(), packed: false };
    let element = types.intern(Type::Struct(fields));
    let ty = types.intern(Type::Array { len, element });
    let ConstKind::Aggregate(mut entries) = constants[list].kind.clone() else {
        return Some(constants.intern(ty, constants[list].kind.clone()));
    };
    let null = constants.zero(types, TypeId::PTR);
    for entry in &mut entries {
        *entry = match *constants[*entry].parts() {
            [priority, function] => {
                constants.aggregate(types, element, &[priority, function, null])
            }
            _ => constants.zero(types, element),
        };
    }
    Some(constants.aggregate(types, ty, &entries))
}
