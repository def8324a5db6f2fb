//! Spells each attribute set once for each role, and notes what of it has no form.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::dict::Dict;
use super::number::push_signed;
use super::types::TypeTable;
use crate::emit::text::{Quoted, append, push_list, push_separated, push_string};
use crate::ir::{Arena, AttrSetId, AttrValue, Attribute, Module};
use crate::options::{MlirVersion, Options};
use crate::vocabulary::dialect::{FUNCTION_ATTRS, Form, FunctionAttr, PARAM_ATTRS};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, MEMORY_LOCATIONS, MOD_REF};

/// A parameter's or result's attributes.
#[derive(Default)]
pub struct ValueAttrs {
    /// ` {llvm.noundef}`, or nothing.
    pub text: Vec<u8>,
    /// The positions, in the set, of those that are not in it.
    pub lost: Vec<usize>,
    /// What the release lacks of a type that one of them names.
    pub lacking: Option<&'static str>,
}

/// A function's or call's attributes.
#[derive(Default)]
pub struct OpAttrs {
    pub dict: Dict,
    /// ` vscale_range(1, 16)`, which is not part of the dictionary.
    pub clause: Vec<u8>,
    /// The positions, in the set, of those that are in neither.
    pub lost: Vec<usize>,
}

pub struct AttributeTable {
    values: Arena<AttrSetId, ValueAttrs>,
    /// On a declaration, and on a definition.
    functions: Arena<AttrSetId, [Option<OpAttrs>; 2]>,
    calls: Arena<AttrSetId, Option<OpAttrs>>,
    /// The lines that define the aliases.
    pub aliases: Vec<u8>,
}

impl AttributeTable {
    pub fn new(module: &Module<'_>, options: &Options, types: &TypeTable) -> Self {
        let sets = &module.attributes.sets;
        let mut speller = Speller { options, shared: IndexSet::default() };
        let mut functions: Arena<AttrSetId, _> = sets.iter().map(|_| [None, None]).collect();
        for (_, _, function) in module.functions() {
            let defined = function.body.is_some();
            let set = module.attributes[function.attributes].function;
            functions[set][usize::from(defined)]
                .get_or_insert_with(|| speller.function(&sets[set], defined));
        }
        let mut calls: Arena<AttrSetId, _> = sets.iter().map(|_| None).collect();
        for (_, list) in module.attributes.lists.iter() {
            calls[list.function].get_or_insert_with(|| speller.call(&sets[list.function]));
        }
        let values = sets
            .iter()
            .map(|(_, set)| spell_value_attrs(module, options, types, set, |_| false))
            .collect();
        let mut aliases = Vec::new();
        for (index, (name, text)) in speller.shared.iter().enumerate() {
            append!(&mut aliases, "#", *name, index, " = ", &text[..], "\n");
        }
        Self { values, functions, calls, aliases }
    }

    #[inline]
    pub fn on_value(&self, set: AttrSetId) -> &ValueAttrs {
        &self.values[set]
    }

    /// `None` if no function has this set.
    pub fn on_function(&self, set: AttrSetId, defined: bool) -> Option<&OpAttrs> {
        self.functions[set][usize::from(defined)].as_ref()
    }

    /// `None` if no list has this set as its function attributes.
    #[inline]
    pub fn on_call(&self, set: AttrSetId) -> Option<&OpAttrs> {
        self.calls[set].as_ref()
    }
}

/// Spells a parameter's or result's attributes, all but those that `is_rejected`.
pub fn spell_value_attrs(
    module: &Module<'_>,
    options: &Options,
    types: &TypeTable,
    set: &[Attribute<'_>],
    is_rejected: impl Fn(AttrKind) -> bool,
) -> ValueAttrs {
    let (mut spelled, mut dict) = (ValueAttrs::default(), Dict::default());
    for (position, attribute) in set.iter().enumerate() {
        let Attribute::Known(kind, value) = attribute else {
            spelled.lost.push(position);
            continue;
        };
        let row = PARAM_ATTRS.iter().find(|row| row.0 == *kind && row.2 <= options.mlir_version);
        let kept = row.filter(|_| !is_rejected(*kind)).is_some_and(|&(_, name, _)| {
            dict.try_entry(name, |out| {
                match *value {
                    AttrValue::Int(captured) if *kind == AttrKind::Captures => {
                        return captured == 0;
                    }
                    AttrValue::Unit => {}
                    AttrValue::Int(number) if options.conventions.stock => {
                        append!(out, number as i64, " : i64")
                    }
                    AttrValue::Int(number) => append!(out, number as i64),
                    AttrValue::Type(ty) => {
                        spelled.lacking = spelled.lacking.or(types.lacking(ty));
                        append!(out, types.get(ty))
                    }
                    AttrValue::Range(lower, upper) => {
                        append!(
                            out,
                            "#llvm.constant_range<",
                            types.get(module.constants[lower].ty)
                        );
                        for bound in [lower, upper] {
                            append!(out, ", ");
                            push_signed(out, module, bound);
                        }
                        append!(out, ">");
                    }
                    AttrValue::Ranges(_) => return false,
                }
                true
            })
        });
        if !kept {
            spelled.lost.push(position);
        }
    }
    dict.flush(&mut spelled.text);
    spelled
}

/// Appends `"name"` or `["name", "value"]`, the form of attributes that the dialect only carries.
/// Appends nothing, and says so, if the exporter would make something else of it.
pub fn push_passthrough(
    out: &mut Vec<u8>,
    attribute: &Attribute<'_>,
    version: MlirVersion,
) -> bool {
    let name = Quoted(attribute.name());
    match attribute {
        Attribute::Custom(key, _) if AttrKind::from_ll(key).is_some() => return false,
        Attribute::Custom(_, value)
            if **value == *b"non-leaf-no-reserve"
                && !version.has(Feature::UnreservedFramePointer) =>
        {
            return false;
        }
        Attribute::Custom(_, value) if value.is_empty() => append!(out, name),
        Attribute::Custom(_, value) => append!(out, "[", name, ", ", Quoted(value), "]"),
        Attribute::Known(kind, _) if !version.knows(*kind) || *kind == AttrKind::Memory => {
            return false;
        }
        Attribute::Known(_, AttrValue::Unit) => append!(out, name),
        Attribute::Known(_, AttrValue::Int(number)) => {
            append!(out, "[", name, ", \"", *number as i64, "\"]")
        }
        Attribute::Known(..) => return false,
    }
    true
}

/// The list of all of `attributes` that can be passed through; `lose` gets the others' positions.
pub fn passthrough_list<'a>(
    attributes: impl Iterator<Item = (usize, &'a Attribute<'a>)>,
    version: MlirVersion,
    mut lose: impl FnMut(usize),
) -> Option<Vec<u8>> {
    let mut entries = Vec::new();
    for (position, attribute) in attributes {
        let mut entry = Vec::new();
        if push_passthrough(&mut entry, attribute, version) {
            entries.push(entry);
        } else {
            lose(position);
        }
    }
    let mut list = Vec::new();
    push_list(&mut list, &entries, |out, entry| out.extend_from_slice(entry));
    (!entries.is_empty()).then_some(list)
}

struct Speller<'s> {
    options: &'s Options,
    /// The long values, each with the stem of its alias.
    shared: IndexSet<(&'static str, Vec<u8>), FxBuildHasher>,
}

impl Speller<'_> {
    fn function(&mut self, set: &[Attribute<'_>], defined: bool) -> OpAttrs {
        let version = self.options.mlir_version;
        let mut spelled = OpAttrs::default();
        let mut carried = Vec::new();
        // Of Arm's streaming modes, and of its ZA states, the exporter writes only one.
        let mut arm_family_used = [false; 2];
        for (position, attribute) in set.iter().enumerate() {
            // The exporter writes most dedicated attributes only on definitions.
            let exported = |row: &FunctionAttr| {
                defined
                    || self.options.conventions.stock
                    || row.on_calls.is_some()
                    || row.form == Form::Memory
                    || row.form == Form::FramePointer && version.has(Feature::DeclaredFramePointer)
            };
            let row = rows(attribute)
                .find(|row| row.releases.contains(version) && exported(row))
                .filter(|row| {
                    let family = &mut arm_family_used[usize::from(row.mlir.ends_with("_za"))];
                    !row.mlir.starts_with("arm_") || !std::mem::replace(family, true)
                });
            if !row.is_some_and(|row| self.dedicated(row, attribute, position, &mut spelled)) {
                carried.push((position, attribute));
            }
        }
        if let Some(list) =
            passthrough_list(carried.into_iter(), version, |position| spelled.lost.push(position))
        {
            let value = self.share("passthrough", list);
            spelled.dict.entry("passthrough", |out| append!(out, &value[..]));
        }
        spelled
    }

    fn call(&mut self, set: &[Attribute<'_>]) -> OpAttrs {
        let version = self.options.mlir_version;
        let mut spelled = OpAttrs::default();
        for (position, attribute) in set.iter().enumerate() {
            let row =
                rows(attribute).find(|row| row.on_calls.is_some_and(|on| on.contains(version)));
            if !row.is_some_and(|row| self.dedicated(row, attribute, position, &mut spelled)) {
                spelled.lost.push(position);
            }
        }
        spelled
    }

    /// Writes `attribute` as `row` says, if its value fits that form.
    fn dedicated(
        &mut self,
        row: &FunctionAttr,
        attribute: &Attribute<'_>,
        position: usize,
        spelled: &mut OpAttrs,
    ) -> bool {
        let (number, text): (u64, &[u8]) = match attribute {
            Attribute::Known(_, AttrValue::Int(number)) => (*number, b""),
            Attribute::Known(..) => (0, b""),
            Attribute::Custom(_, text) => (0, text),
        };
        let mut value = Vec::new();
        let out = &mut value;
        match (row.form, text) {
            (Form::Unit, b"") => {}
            (Form::Text, _) => push_string(out, text),
            (Form::Bool, b"true" | b"false") => append!(out, text),
            (Form::FramePointer, b"none" | b"all" | b"reserved") => {
                append!(out, "#llvm.framePointerKind<", text, ">")
            }
            (Form::FramePointer, b"non-leaf") => {
                append!(out, "#llvm.framePointerKind<", Quoted(text), ">")
            }
            (Form::FramePointer, b"non-leaf-no-reserve") => {
                // An older LLVM rejects this value; its `non-leaf` is the nearest.
                let known = self.options.mlir_version.has(Feature::UnreservedFramePointer);
                append!(
                    out,
                    "#llvm.framePointerKind<",
                    Quoted(if known { text } else { b"non-leaf" }),
                    ">"
                );
                spelled.lost.extend((!known).then_some(position));
            }
            (Form::Features, _) => {
                let features = text.split(|&byte| byte == b',');
                if !features.clone().all(|feature| matches!(feature, [b'+' | b'-', ..])) {
                    return false;
                }
                append!(out, "#llvm.target_features<");
                push_list(out, features, push_string);
                append!(out, ">");
                value = self.share("features", value);
            }
            (Form::Memory, _) => {
                let Some(exact) = push_memory(out, number, self.options.mlir_version) else {
                    return false;
                };
                spelled.lost.extend((!exact).then_some(position));
                value = self.share("memory", value);
            }
            (Form::UwTable, _) => {
                append!(out, "#llvm.uwtableKind<", if number == 1 { "sync" } else { "async" }, ">")
            }
            (Form::VScaleRange, _) => {
                append!(
                    &mut spelled.clause,
                    " vscale_range(",
                    number >> 32,
                    ", ",
                    number as u32,
                    ")"
                );
                return true;
            }
            _ => return false,
        }
        spelled.dict.entry(row.mlir, |out| append!(out, &value[..]));
        true
    }

    /// The alias of `text`, or under `mlir-translate`'s conventions the text itself.
    fn share(&mut self, stem: &'static str, text: Vec<u8>) -> Vec<u8> {
        if self.options.conventions.stock {
            return text;
        }
        let mut alias = Vec::new();
        append!(&mut alias, "#", stem, self.shared.insert_full((stem, text)).0);
        alias
    }
}

fn rows(attribute: &Attribute<'_>) -> impl Iterator<Item = &'static FunctionAttr> {
    FUNCTION_ATTRS.iter().filter(move |row| match (row.key, attribute) {
        (Ok(wanted), Attribute::Known(kind, _)) => wanted == *kind,
        (Err(wanted), Attribute::Custom(key, _)) => wanted.as_bytes() == &**key,
        _ => false,
    })
}

/// Appends memory effects that allow at least what `bits` allows, and says whether no more.
/// Gives `None` where the release has no such form.
fn push_memory(out: &mut Vec<u8>, bits: u64, version: MlirVersion) -> Option<bool> {
    const ARG: usize = 0;
    const INACCESSIBLE: usize = 1;
    const ERRNO: usize = 2;
    const OTHER: usize = 3;
    const TARGET: [usize; 2] = [4, 5];
    let mut effects: [usize; 6] =
        std::array::from_fn(|location| (bits >> (2 * location) & 3) as usize);
    let mut locations = &[OTHER, ARG, INACCESSIBLE, ERRNO, TARGET[0], TARGET[1]][..];
    let mut exact = true;
    if !version.has(Feature::AllMemoryLocations) {
        locations = &locations[..3];
        // Each newer location is part of the one that it was split from.
        let mut splits = vec![(TARGET[0], INACCESSIBLE), (TARGET[1], INACCESSIBLE)];
        if !version.has(Feature::ErrnoMemory) {
            splits.push((ERRNO, OTHER));
        } else if effects[ERRNO] != 0 {
            // That exporter would promise that `errno` is untouched.
            return None;
        }
        for (part, whole) in splits {
            exact &= effects[part] == effects[whole];
            effects[whole] |= effects[part];
        }
    }
    append!(out, "#llvm.memory_effects<");
    push_separated(out, locations, |out, &location| {
        append!(out, MEMORY_LOCATIONS[location].1, " = ", MOD_REF[effects[location]])
    });
    append!(out, ">");
    Some(exact)
}
