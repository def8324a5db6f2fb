//! The attributes of functions, calls and parameters, by the tables of `vocabulary::dialect`.

use bstr::join;

use super::{Builder, Built, Unread, as_type};
use crate::ir::{Align, AttrListId, AttrSetId, AttrValue, Attribute, Text};
use crate::mlir::document::{Attr, Entry};
use crate::vocabulary::dialect::{FUNCTION_ATTRS, Form, FunctionAttr, PARAM_ATTRS};
use crate::vocabulary::{AttrKind, AttrShape, CallingConv, MEMORY_LOCATIONS, MOD_REF};

/// NVVM's launch bounds, which LLVM has as string attributes of the same names.
const LAUNCH_BOUNDS: [&str; 5] =
    ["nvvm.maxntid", "nvvm.reqntid", "nvvm.cluster_dim", "nvvm.minctasm", "nvvm.maxnreg"];

impl<'a> Builder<'_, 'a> {
    pub(super) fn calling_convention(&self, unread: &mut Unread<'_, '_>) -> Built<CallingConv> {
        let read = |attr| CallingConv::from_mlir(self.document.word(attr)?);
        Ok(self.optional(unread, "CConv", read)?.unwrap_or_default())
    }

    /// All the attributes of an `llvm.func` with `count` parameters.
    pub(super) fn function_attribute_list(
        &mut self,
        unread: &mut Unread<'_, 'a>,
        count: usize,
    ) -> Built<AttrListId> {
        let mut attributes = self.passed_through(unread, "passthrough")?;
        attributes.extend(self.function_attributes(unread, |_| true)?);
        for key in LAUNCH_BOUNDS {
            if let Some(bounds) = self.optional(unread, key, |attr| self.launch_bounds(attr))? {
                attributes.push(Attribute::Custom(key.as_bytes().into(), bounds.into()));
            }
        }
        let function = self.module.attributes.set(attributes);
        let mut params = vec![AttrSetId::EMPTY; count];
        self.parameter_sets(unread, "arg_attrs", &mut params)?;
        let mut result = AttrSetId::EMPTY;
        self.parameter_sets(unread, "res_attrs", [&mut result])?;
        Ok(self.module.attributes.list(function, result, &params))
    }

    fn launch_bounds(&self, attr: Attr) -> Option<Vec<u8>> {
        let single = [attr];
        let bounds = self.document.array(attr).unwrap_or(&single).iter();
        let bounds = bounds.map(|&bound| Some(self.document.integer(bound)?.to_string()));
        Some(join(",", bounds.collect::<Option<Vec<_>>>()?))
    }

    /// Takes the attributes that have a name of their own, if their row is `wanted`.
    pub(super) fn function_attributes(
        &self,
        unread: &mut Unread<'_, 'a>,
        wanted: impl Fn(&FunctionAttr) -> bool,
    ) -> Built<Vec<Attribute<'a>>> {
        let (mut attributes, mut malformed) = (Vec::new(), None);
        unread.0.retain(|&mut &Entry { key, value }| {
            let found = FUNCTION_ATTRS.iter().find(|row| row.mlir.as_bytes() == key && wanted(row));
            match found.map(|row| self.function_attribute(row, value)) {
                Some(Some(attribute)) => attributes.extend(attribute),
                Some(None) => malformed = Some(key),
                None => {}
            }
            found.is_none()
        });
        malformed.map_or(Ok(attributes), |key| Err(self.malformed(key)))
    }

    /// `None` if malformed; `Some(None)` if the value says that there is no such attribute.
    fn function_attribute(&self, row: &FunctionAttr, attr: Attr) -> Option<Option<Attribute<'a>>> {
        let document = self.document;
        let number = |value| Some(Some(Attribute::Known(row.key.ok()?, AttrValue::Int(value))));
        let text: Text<'a> = match (row.form, row.key) {
            (Form::Unit, Ok(kind)) => return Some(Some(Attribute::Known(kind, AttrValue::Unit))),
            (Form::Unit, Err(_)) => Text::default(),
            (Form::Text, _) => document.string(attr)?,
            (Form::Bool, _) => (document.integer(attr)? != 0).to_string().into_bytes().into(),
            (Form::FramePointer, _) => document.word(attr)?.into(),
            (Form::Features, _) => {
                let list = document.params(document.node(attr, "llvm.target_features")?).first()?;
                join(",", document.strings(list.value)?).into()
            }
            (Form::Memory, _) => return number(self.memory_effects(attr)?),
            (Form::UwTable, _) => {
                return match document.case(attr, &["none", "sync", "async"])? {
                    0 => Some(None),
                    kind => number(kind as u64),
                };
            }
            (Form::VScaleRange, _) => {
                let range = document.node(attr, "llvm.vscale_range")?;
                let bound =
                    |key| document.number::<u32>(document.param(range, key)?).map(u64::from);
                return number(bound("minRange")? << 32 | bound("maxRange")?);
            }
        };
        Some(Some(Attribute::Custom(row.key.err()?.as_bytes().into(), text)))
    }

    /// A location that an older release cannot name counts as the one that LLVM split it from.
    fn memory_effects(&self, attr: Attr) -> Option<u64> {
        let document = self.document;
        let effects = document.node(attr, "llvm.memory_effects")?;
        MEMORY_LOCATIONS.iter().rev().try_fold(0, |bits, &(_, name)| {
            let former = if name.starts_with("target") { "inaccessibleMem" } else { "other" };
            let access =
                document.param(effects, name).or_else(|| document.param(effects, former))?;
            Some(bits << 2 | document.case(access, &MOD_REF)? as u64)
        })
    }

    /// Takes a list of `"key"` and `["key", "value"]`, in LLVM's own spelling.
    pub(super) fn passed_through(
        &self,
        unread: &mut Unread<'_, '_>,
        key: &str,
    ) -> Built<Vec<Attribute<'a>>> {
        let document = self.document;
        let pair = |&item| match document.array(item) {
            Some(&[key, value]) => Some((document.string(key)?, document.string(value)?)),
            _ => Some((document.string(item)?, Text::default())),
        };
        let pairs: Option<Vec<_>> =
            self.optional(unread, key, |list| document.array(list)?.iter().map(pair).collect())?;
        let attributes = pairs.into_iter().flatten().map(|(key, value)| {
            let Some(kind) = AttrKind::from_ll(&key) else {
                return Ok(Attribute::Custom(key, value));
            };
            let number = || str::from_utf8(&value).ok()?.parse().ok();
            let value = match kind.shape() {
                AttrShape::Unit => value.is_empty().then_some(AttrValue::Unit),
                AttrShape::Type | AttrShape::Range | AttrShape::Ranges => None,
                _ => number().and_then(|number| encoded(kind, number)),
            };
            value.map(|value| Attribute::Known(kind, value)).ok_or_else(|| self.malformed(&key))
        });
        attributes.collect()
    }

    /// Takes the list of dictionaries `key`, if there is one, into `sets`.
    pub(super) fn parameter_sets<'s>(
        &mut self,
        unread: &mut Unread<'_, '_>,
        key: &str,
        sets: impl IntoIterator<Item = &'s mut AttrSetId>,
    ) -> Built {
        let document = self.document;
        let mut sets = sets.into_iter();
        for &dictionary in
            self.optional(unread, key, |attr| document.array(attr))?.unwrap_or_default()
        {
            match (dictionary, sets.next()) {
                (Attr::Dict(run), _) if run.len == 0 => {}
                (Attr::Dict(run), Some(slot)) => match self.parameter_sets.get(&run.first) {
                    Some(&set) => *slot = set,
                    None => {
                        *slot = self.parameter_set(&document.entries[run.range()], run.first)?;
                    }
                },
                _ => return Err(self.malformed(key)),
            }
        }
        Ok(())
    }

    /// Remembers the set under `first` unless some of it is lost, which each use must count.
    fn parameter_set(&mut self, entries: &[Entry<'a>], first: u32) -> Built<AttrSetId> {
        let mut attributes = Vec::with_capacity(entries.len());
        for &Entry { key, value } in entries {
            // Inline assembly writes its one attribute without the dialect's name.
            let name = if key == b"elementtype" { b"llvm.elementtype" } else { key };
            let Some(&(kind, ..)) = PARAM_ATTRS.iter().find(|row| row.1.as_bytes() == name) else {
                self.ignore(key, "parameter");
                continue;
            };
            let value = match kind.shape() {
                AttrShape::Unit => Some(AttrValue::Unit),
                AttrShape::Captures => Some(AttrValue::Int(0)),
                AttrShape::Type => as_type(value).map(AttrValue::Type),
                AttrShape::Range => self.constant_range(value),
                // An `i64` attribute has no sign.
                _ => self.document.integer(value).and_then(|number| encoded(kind, number as u64)),
            };
            attributes.push(Attribute::Known(kind, value.ok_or_else(|| self.malformed(key))?));
        }
        let is_whole = attributes.len() == entries.len();
        let set = self.module.attributes.set(attributes);
        self.parameter_sets.extend(is_whole.then_some((first, set)));
        Ok(set)
    }

    /// `#llvm.constant_range<i32, 0, 5>`
    pub fn constant_range(&mut self, attr: Attr) -> Option<AttrValue> {
        let document = self.document;
        let [ty, lower, upper] = document.params(document.node(attr, "llvm.constant_range")?)
        else {
            return None;
        };
        let ty = as_type(ty.value).filter(|&ty| self.module.types.int_bits(ty).is_some())?;
        Some(AttrValue::Range(self.scalar(lower.value, ty)?, self.scalar(upper.value, ty)?))
    }
}

/// `number` as the value of `kind`, if it encodes one.
fn encoded(kind: AttrKind, number: u64) -> Option<AttrValue> {
    let is_valid = match kind.shape() {
        AttrShape::Align => Align::from_bytes(number).is_some(),
        AttrShape::Int => number > 0,
        AttrShape::UwTable => matches!(number, 1 | 2),
        AttrShape::AllocKind => number < 1 << 6,
        AttrShape::Captures => number < 1 << 8,
        AttrShape::FpClass => (1..1 << 10).contains(&number),
        AttrShape::Memory => number < 1 << (2 * MEMORY_LOCATIONS.len()),
        _ => true,
    };
    is_valid.then_some(AttrValue::Int(number))
}
