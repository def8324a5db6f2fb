//! Converts each attribute set once for each role, and notes what of it has no form.

use super::dense::number;
use super::targets;
use super::types::ty;
use crate::ir::{Arena, AttrSetId, AttrValue, Attribute, Module};
use crate::mlir::dialect::{DENORMAL_KINDS, FRAME_POINTERS, Key, MOD_REFS, UNWIND_TABLES, nodes};
use crate::mlir::op::{Attr, Entry, Pool, Shared, Tables, TypeId};
use crate::mlir::targets::{Meanings, ON_FUNCTIONS};
use crate::options::{MlirVersion, Options};
use crate::stock_conventions::Conventions;
use crate::vocabulary::AttrKind;
use crate::vocabulary::dialect::{Form, FunctionAttr, PARAM_ATTRS};
use crate::vocabulary::release::Feature;

/// A parameter's or result's attributes.
pub struct ValueAttrs {
    pub dict: Attr,
    /// The positions, in the set, of those that are not in it.
    pub lost: Vec<usize>,
}

/// A function's or call's attributes.
#[derive(Default)]
pub struct OpAttrs<'m> {
    pub properties: Vec<(Key, Attr)>,
    /// The discardable ones.
    pub attributes: Vec<Entry<'m>>,
    /// The positions, in the set, of those that are in neither.
    pub lost: Vec<usize>,
}

/// Its attributes are shared ones, or need no pool.
pub struct AttributeTable<'m> {
    pub values: Arena<AttrSetId, ValueAttrs>,
    /// On a declaration, and on a definition; `None` if no such function has the set.
    pub functions: Arena<AttrSetId, [Option<OpAttrs<'m>>; 2]>,
    /// `None` if no list has the set as its function attributes.
    pub calls: Arena<AttrSetId, Option<OpAttrs<'m>>>,
}

impl<'m> AttributeTable<'m> {
    pub fn new(module: &'m Module<'m>, options: &Options, tables: &mut Tables<'m>) -> Self {
        let sets = &module.attributes.sets;
        let mut maker =
            Maker { release: options.mlir_version, conventions: options.conventions, tables };
        let mut functions: Arena<AttrSetId, _> = sets.iter().map(|_| [None, None]).collect();
        for (_, _, function) in module.functions() {
            let defined = function.body.is_some();
            let set = module.attributes[function.attributes].function;
            functions[set][usize::from(defined)]
                .get_or_insert_with(|| maker.function(&sets[set], defined));
        }
        let mut calls: Arena<AttrSetId, _> = sets.iter().map(|_| None).collect();
        for (_, list) in module.attributes.lists.iter() {
            calls[list.function].get_or_insert_with(|| maker.call(&sets[list.function]));
        }
        let values = sets.iter().map(|(_, set)| {
            let mut made =
                value_attrs(&mut maker.tables.pool, module, maker.release, set, &[], |_| false);
            if !made.dict.is_empty_dict() {
                made.dict = maker.share(made.dict, None);
            }
            made
        });
        Self { values: values.collect(), functions, calls }
    }
}

/// Converts a parameter's or result's attributes, all but those that `is_rejected`.
pub fn value_attrs<'m>(
    pool: &mut Pool<'m>,
    module: &Module<'_>,
    release: MlirVersion,
    set: &'m [Attribute<'m>],
    target_rows: &Meanings,
    is_rejected: impl Fn(AttrKind) -> bool,
) -> ValueAttrs {
    let mut entry = |attribute: &'m Attribute<'m>| {
        let &Attribute::Known(kind, ref value) = attribute else {
            return targets::entry(pool, target_rows, release, attribute);
        };
        let row = PARAM_ATTRS
            .iter()
            .find(|row| row.0 == kind && row.2 <= release && !is_rejected(kind))?;
        let value = match *value {
            AttrValue::Int(captured) if kind == AttrKind::Captures => {
                (captured == 0).then_some(Attr::Unit)?
            }
            AttrValue::Unit if kind == AttrKind::DeadOnReturn => Attr::I64(-1),
            AttrValue::Unit => Attr::Unit,
            AttrValue::Int(number) => Attr::I64(number as i64),
            AttrValue::Type(id) => Attr::Type(ty(id)),
            AttrValue::Range(..) | AttrValue::Ranges(_) => range(pool, module, value)?,
        };
        Some(Entry { key: row.1.as_bytes(), value })
    };
    let (mut entries, mut lost) = (Vec::new(), Vec::new());
    for (position, attribute) in set.iter().enumerate() {
        entry(attribute).map_or_else(|| lost.push(position), |entry| entries.push(entry));
    }
    ValueAttrs { dict: pool.dict(entries), lost }
}

pub fn range(pool: &mut Pool<'_>, module: &Module<'_>, value: &AttrValue) -> Option<Attr> {
    let &AttrValue::Range(lower, upper) = value else { return None };
    let of = Attr::Type(ty(module.constants[lower].ty));
    let parameters = [of, number(pool, module, lower)?, number(pool, module, upper)?];
    Some(pool.node(&nodes::CONSTANT_RANGE, parameters))
}

/// `"name"` or `["name", "value"]`, the form of attributes that the dialect only carries. `None`
/// if the exporter would make something else of it.
fn passthrough<'m>(
    pool: &mut Pool<'m>,
    attribute: &'m Attribute<'m>,
    release: MlirVersion,
) -> Option<Attr> {
    let value = match attribute {
        Attribute::Custom(key, _) if AttrKind::from_ll(key).is_some_and(|it| release.knows(it)) => {
            return None;
        }
        Attribute::Custom(_, value)
            if **value == *b"non-leaf-no-reserve"
                && !release.has(Feature::UnreservedFramePointer) =>
        {
            return None;
        }
        Attribute::Custom(_, value) => (!value.is_empty()).then(|| pool.string(&**value)),
        Attribute::Known(kind, _) if !release.knows(*kind) || *kind == AttrKind::Memory => {
            return None;
        }
        Attribute::Known(_, AttrValue::Unit) => None,
        Attribute::Known(_, AttrValue::Int(number)) => {
            Some(pool.string((*number as i64).to_string().into_bytes()))
        }
        Attribute::Known(..) => return None,
    };
    let name = pool.string(attribute.name());
    Some(value.map_or(name, |value| pool.array([name, value])))
}

/// The list of all of `attributes` that can be passed through; `lost` gets the others' positions.
pub fn passthrough_list<'m>(
    pool: &mut Pool<'m>,
    attributes: impl IntoIterator<Item = (usize, &'m Attribute<'m>)>,
    release: MlirVersion,
    lost: &mut Vec<usize>,
) -> Option<Attr> {
    let mut entries = Vec::new();
    for (position, attribute) in attributes {
        passthrough(pool, attribute, release)
            .map_or_else(|| lost.push(position), |it| entries.push(it));
    }
    (!entries.is_empty()).then(|| pool.array(entries))
}

struct Maker<'t, 'm> {
    release: MlirVersion,
    conventions: Conventions,
    tables: &'t mut Tables<'m>,
}

impl<'m> Maker<'_, 'm> {
    fn function(&mut self, set: &'m [Attribute<'m>], defined: bool) -> OpAttrs<'m> {
        let release = self.release;
        let mut made = OpAttrs::default();
        let mut carried = Vec::new();
        // Of Arm's streaming modes, and of its ZA states, the exporter writes only one.
        let mut arm_family_used = [false; 2];
        for (position, attribute) in set.iter().enumerate() {
            let target_rows = if self.conventions.target_attributes { ON_FUNCTIONS } else { &[] };
            if let Some(entry) =
                targets::entry(&mut self.tables.pool, target_rows, release, attribute)
            {
                made.attributes.push(Entry { value: self.share(entry.value, None), ..entry });
                continue;
            }
            // The exporter writes most dedicated attributes only on definitions.
            let exported = |row: &FunctionAttr| {
                defined
                    || self.conventions.unexported_attributes
                    || row.on_calls.is_some()
                    || matches!(row.form, Form::Memory | Form::Denormal)
                    || row.form == Form::FramePointer && release.has(Feature::DeclaredFramePointer)
            };
            let row = rows(attribute)
                .find(|(_, row)| row.releases.contains(release) && exported(row))
                .filter(|(_, row)| {
                    let family = &mut arm_family_used[usize::from(row.mlir.ends_with("_za"))];
                    !row.mlir.starts_with("arm_") || !std::mem::replace(family, true)
                });
            if row.and_then(|row| self.dedicated(row, attribute, position, &mut made)).is_none() {
                carried.push((position, attribute));
            }
        }
        if let Some(list) =
            passthrough_list(&mut self.tables.pool, carried, release, &mut made.lost)
        {
            made.properties.push((Key::Passthrough, self.share(list, Some("passthrough"))));
        }
        made
    }

    fn call(&mut self, set: &'m [Attribute<'m>]) -> OpAttrs<'m> {
        let (mut made, mut strings) = (OpAttrs::default(), Vec::new());
        for (position, attribute) in set.iter().enumerate() {
            let row = rows(attribute).find(|(key, _)| key.is_on_calls(self.release));
            match (
                row.and_then(|row| self.dedicated(row, attribute, position, &mut made)),
                attribute,
            ) {
                (Some(()), _) => {}
                (None, Attribute::Custom(key, text))
                    if !key.is_empty() && Key::STRING_ATTRS.is_on_calls(self.release) =>
                {
                    let value =
                        if text.is_empty() { Attr::Unit } else { self.tables.pool.string(&**text) };
                    strings.push(Entry { key, value });
                }
                (None, _) => made.lost.push(position),
            }
        }
        if !strings.is_empty() {
            let strings = self.tables.pool.dict(strings);
            made.properties.push((Key::STRING_ATTRS, self.share(strings, Some("strings"))));
        }
        made
    }

    /// Adds `attribute` as `row` says, if its value fits that form.
    fn dedicated(
        &mut self,
        (key, row): (Key, &FunctionAttr),
        attribute: &'m Attribute<'m>,
        position: usize,
        made: &mut OpAttrs<'m>,
    ) -> Option<()> {
        let (number, text): (u64, &[u8]) = match attribute {
            Attribute::Known(_, AttrValue::Int(number)) => (*number, b""),
            Attribute::Known(..) => (0, b""),
            Attribute::Custom(_, text) => (0, text),
        };
        let pool = &mut self.tables.pool;
        let (value, stem) = match (row.form, text) {
            (Form::Unit, b"") => (Attr::Unit, None),
            (Form::Text, _) => (pool.string(text), None),
            (Form::True, b"") => (Attr::Bool(true), None),
            (Form::Bool, b"true" | b"false") => (Attr::Bool(text == b"true"), None),
            (Form::FramePointer, b"non-leaf-no-reserve")
                if !self.release.has(Feature::UnreservedFramePointer) =>
            {
                // An older LLVM rejects this value; its `non-leaf` is the nearest.
                made.lost.push(position);
                (FRAME_POINTERS.case("non-leaf")?, None)
            }
            (Form::FramePointer, _) => {
                (Attr::Case(&FRAME_POINTERS, FRAME_POINTERS.number(text)?), None)
            }
            (Form::Features, _) => {
                let features = text.split(|&byte| byte == b',');
                if !features.clone().all(|feature| matches!(feature, [b'+' | b'-', ..])) {
                    return None;
                }
                let features = pool.strings(features);
                (pool.node(&nodes::TARGET_FEATURES, [features]), Some("features"))
            }
            (Form::Memory, _) => {
                let (effects, is_exact) = memory(pool, number, self.release)?;
                made.lost.extend((!is_exact).then_some(position));
                (effects, Some("memory"))
            }
            (Form::UwTable, _) => (Attr::Case(&UNWIND_TABLES, number as u32), None),
            (Form::VScaleRange, _) => {
                let bounds = [(number >> 32) as u32, number as u32];
                let bounds = bounds.map(|bound| Attr::Int(bound.into(), TypeId::I32));
                (pool.node(&nodes::VSCALE_RANGE, bounds), None)
            }
            (Form::AllocSize, _) => {
                let count = Some(number as u32).filter(|&count| count != u32::MAX);
                let positions = [(number >> 32) as u32].into_iter().chain(count);
                (pool.ints(TypeId::I32, positions.map(i64::from)), None)
            }
            (Form::Denormal, _) => {
                let modes =
                    [0, 2, 4, 6].map(|at| Attr::Case(&DENORMAL_KINDS, (number >> at & 3) as u32));
                (pool.node(&nodes::DENORMAL_FPENV, modes), Some("denormal"))
            }
            _ => return None,
        };
        let needs_pool = matches!(value, Attr::String(_) | Attr::Node(..) | Attr::Ints(..));
        made.properties.push((key, if needs_pool { self.share(value, stem) } else { value }));
        Some(())
    }

    fn share(&mut self, value: Attr, stem: Option<&'static str>) -> Attr {
        Attr::Shared(self.tables.shared.push(Shared { value, stem }))
    }
}

fn rows(attribute: &Attribute<'_>) -> impl Iterator<Item = (Key, &'static FunctionAttr)> {
    let keyed = Key::function_attrs();
    keyed.filter(move |(_, row)| match (row.key, attribute) {
        (Ok(wanted), Attribute::Known(kind, _)) => wanted == *kind,
        (Err(wanted), Attribute::Custom(key, _)) => wanted.as_bytes() == &**key,
        _ => false,
    })
}

/// Memory effects that allow at least what `bits` allows, and whether no more. `None` where the
/// release has no such form.
fn memory(pool: &mut Pool<'_>, bits: u64, version: MlirVersion) -> Option<(Attr, bool)> {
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
    let effects = locations.iter().map(|&location| Attr::Case(&MOD_REFS, effects[location] as u32));
    Some((pool.node(&nodes::MEMORY_EFFECTS, effects), exact))
}
