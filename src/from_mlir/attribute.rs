//! The attributes of functions, calls and parameters, by the tables of `vocabulary::dialect`.

use std::mem::take;

use super::target::Meant;
use super::{Builder, Built, Unread};

use crate::ir::{Align, AttrListId, AttrSetId, AttrValue, Attribute, Text};
use crate::mlir::dialect::{DENORMAL_KINDS, Key, UNWIND_TABLES, discardable, nodes};
use crate::mlir::document::{Attr, Entry, unescape};
use crate::mlir::targets::ON_PARAMETERS;
use crate::vocabulary::dialect::{Form, FunctionAttr, PARAM_ATTRS};
use crate::vocabulary::{AttrKind, AttrShape, CallingConv, MEMORY_LOCATIONS, MOD_REF};

impl<'a> Builder<'_, 'a> {
    pub(super) fn calling_convention(&self, unread: &mut Unread<'_, '_>) -> Built<CallingConv> {
        Ok(self.keyword(unread, Key::CConv, CallingConv::from_mlir)?.unwrap_or_default())
    }

    /// All the attributes of an `llvm.func` with `count` parameters, with those that a target has `meant`.
    pub(super) fn function_attribute_list(
        &mut self,
        unread: &mut Unread<'_, 'a>,
        count: usize,
        meant: &mut Meant<'a>,
    ) -> Built<AttrListId> {
        let mut named = self.function_attributes(unread)?;
        // The exporter sets these before it reads `passthrough`, and the others after.
        let is_early = |it: &mut Attribute<'_>| {
            matches!(it.name(), b"frame-pointer" | b"memory" | b"target-features" | b"uwtable")
        };
        meant.defaults.extend(named.extract_if(.., is_early));
        named.append(&mut meant.attributes);
        let [before, after] =
            [take(&mut meant.defaults), named].map(|it| self.module.attributes.set(it));
        // Many functions share one long list, which is read only once.
        let list = unread.properties.iter().find_map(|property| match *property {
            (Key::Passthrough, Attr::Array(run)) if run.len > 0 => Some(run.first),
            _ => None,
        });
        let function = match self.known.function_sets.get(&(list, before, after)) {
            Some(&set) if list.is_some() && unread.flag(Key::Passthrough) => set,
            _ => {
                let listed = self.passed_through(unread, Key::Passthrough)?;
                let listed = self.module.attributes.set(listed);
                let set = self.module.attributes.union(&[before, listed, after]);
                self.known.function_sets.insert((list, before, after), set);
                set
            }
        };
        let mut params = vec![AttrSetId::EMPTY; count];
        self.parameter_sets(unread, Key::ArgAttrs, &mut params)?;
        let mut result = AttrSetId::EMPTY;
        self.parameter_sets(unread, Key::ResAttrs, [&mut result])?;
        Ok(self.module.attributes.list(function, result, &params))
    }

    /// Takes the attributes that have a name of their own.
    pub(super) fn function_attributes(
        &self,
        unread: &mut Unread<'_, 'a>,
    ) -> Built<Vec<Attribute<'a>>> {
        let count = unread.properties.iter().filter(|it| it.0.as_function_attr().is_some()).count();
        let (mut attributes, mut malformed) = (Vec::with_capacity(count), None);
        unread.properties.retain(|&mut (key, value)| {
            let Some(row) = key.as_function_attr() else { return true };
            let read = match row.form {
                Form::NoBuiltins | Form::Strings => {
                    self.string_attributes(row, value).map(|all| attributes.extend(all))
                }
                _ => self.function_attribute(row, value).map(|one| attributes.extend(one)),
            };
            malformed = malformed.or(read.is_none().then_some(key));
            false
        });
        malformed.map_or(Ok(attributes), |key| Err(self.malformed(key)))
    }

    /// The string attributes that one property stands for.
    fn string_attributes(&self, row: &FunctionAttr, attr: Attr) -> Option<Vec<Attribute<'a>>> {
        let document = self.document;
        let bare = |key: Vec<u8>| Attribute::Custom(key.into(), Text::default());
        match (row.form, attr) {
            (Form::Strings, Attr::Dict(run)) => {
                let attribute = |entry: &Entry<'a>| {
                    let text = if entry.value == Attr::Unit {
                        Text::default()
                    } else {
                        document.string(entry.value)?
                    };
                    Some(Attribute::Custom(unescape(entry.key), text))
                };
                document.entries[run].iter().map(attribute).collect()
            }
            (Form::Strings, _) => None,
            _ => Some(match &document.strings(attr)?[..] {
                [] => vec![bare(row.key.err()?.into())],
                names => {
                    names.iter().map(|name| bare([b"no-builtin-", &**name].concat())).collect()
                }
            }),
        }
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
            (Form::True, _) if document.integer(attr)? == 0 => return Some(None),
            (Form::True, _) => Text::default(),
            (Form::FramePointer, _) => document.word(attr)?.into(),
            (Form::Features, _) => {
                let list =
                    document.params(document.node(attr, nodes::TARGET_FEATURES.name)?).first()?;
                let features = document.array(list.value)?.iter().map(|&it| document.string(it));
                bstr::join(",", features.collect::<Option<Vec<_>>>()?).into()
            }
            (Form::Memory, _) => return number(self.memory_effects(attr)?),
            (Form::UwTable, _) => {
                return match UNWIND_TABLES.number(document.word(attr)?)? {
                    0 => Some(None),
                    kind => number(kind.into()),
                };
            }
            (Form::AllocSize, _) => {
                let position = |&attr| document.number::<u32>(attr).map(u64::from);
                return match document.array(attr)? {
                    [size] => number(position(size)? << 32 | u64::from(u32::MAX)),
                    [size, count] => number(position(size)? << 32 | position(count)?),
                    _ => None,
                };
            }
            (Form::Denormal, _) => {
                let modes: [_; 4] = document.arguments(attr, &nodes::DENORMAL_FPENV)?;
                let mode = |attr: Option<Attr>| {
                    DENORMAL_KINDS.number(document.word(attr?)?).map(u64::from)
                };
                return number(
                    modes.into_iter().try_rfold(0, |bits, it| Some(bits << 2 | mode(it)?))?,
                );
            }
            (Form::NoBuiltins | Form::Strings, _) => return None,
            (Form::VScaleRange, _) => {
                let [min, max] = document.arguments(attr, &nodes::VSCALE_RANGE)?;
                let bound = |attr| document.number::<u32>(attr).map(u64::from);
                return number(bound(min?)? << 32 | bound(max?)?);
            }
        };
        Some(Some(Attribute::Custom(row.key.err()?.as_bytes().into(), text)))
    }

    /// A location that an older release cannot name counts as the one that LLVM split it from.
    fn memory_effects(&self, attr: Attr) -> Option<u64> {
        let document = self.document;
        let effects = document.node(attr, nodes::MEMORY_EFFECTS.name)?;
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
        key: Key,
    ) -> Built<Vec<Attribute<'a>>> {
        let document = self.document;
        let pair = |&item| match document.array(item) {
            Some(&[key, value]) => Some((document.string(key)?, document.string(value)?)),
            _ => Some((document.string(item)?, Text::default())),
        };
        let pairs: Option<Vec<_>> =
            self.optional(unread, key, |list| document.array(list)?.iter().map(pair).collect())?;
        let attributes = pairs.into_iter().flatten().map(|(key, value)| {
            // This is a string up to LLVM 22, which cannot read the keyword.
            let is_keyword = |&kind: &_| kind != AttrKind::NoOutline || self.carried.is_there;
            let Some(kind) = AttrKind::from_ll(&key).filter(is_keyword) else {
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
        key: Key,
        sets: impl IntoIterator<Item = &'s mut AttrSetId>,
    ) -> Built {
        let document = self.document;
        let mut sets = sets.into_iter();
        for &dictionary in
            self.optional(unread, key, |attr| document.array(attr))?.unwrap_or_default()
        {
            match (dictionary, sets.next()) {
                (Attr::Dict(run), _) if run.len == 0 => {}
                (Attr::Dict(run), Some(slot)) => match self.known.parameter_sets.get(&run.first) {
                    Some(&set) => *slot = set,
                    None => {
                        *slot = self.parameter_set(&document.entries[run], run.first)?;
                    }
                },
                _ => return Err(self.malformed(key)),
            }
        }
        Ok(())
    }

    /// Remembers the set under `first` unless some of it is lost, which each use must count.
    fn parameter_set(&mut self, entries: &[Entry<'a>], first: u32) -> Built<AttrSetId> {
        let (mut meant, mut is_whole) = (Meant::default(), true);
        for entry @ &Entry { key, value } in entries {
            // Inline assembly writes its one attribute without the dialect's name.
            let is_row =
                |row: &&(AttrKind, &str, _)| match key == discardable::ELEMENT_TYPE.as_bytes() {
                    true => row.0 == AttrKind::ElementType,
                    false => row.1.as_bytes() == key,
                };
            let Some(&(kind, ..)) = PARAM_ATTRS.iter().find(is_row) else {
                if !self.add_meaning(&mut meant, entry, ON_PARAMETERS)? {
                    self.ignore(key, "parameter");
                    is_whole = false;
                }
                continue;
            };
            let has_size = kind == AttrKind::DeadOnReturn
                && self.document.integer(value).is_some_and(|size| size > 0);
            let kind = if has_size { AttrKind::DeadOnReturnBytes } else { kind };
            let value = match kind.shape() {
                AttrShape::Unit => Some(AttrValue::Unit),
                AttrShape::Captures => Some(AttrValue::Int(0)),
                AttrShape::Type => self.as_type(value).map(AttrValue::Type),
                AttrShape::Range => self.constant_range(value),
                // An `i64` attribute has no sign.
                _ => self.document.integer(value).and_then(|number| encoded(kind, number as u64)),
            };
            meant
                .attributes
                .push(Attribute::Known(kind, value.ok_or_else(|| self.malformed(key))?));
        }
        let set = self.module.attributes.set(meant.attributes);
        self.known.parameter_sets.extend(is_whole.then_some((first, set)));
        Ok(set)
    }

    /// `#llvm.constant_range<i32, 0, 5>`
    pub fn constant_range(&mut self, attr: Attr) -> Option<AttrValue> {
        let document = self.document;
        let [ty, lower, upper] = document.params(document.node(attr, nodes::CONSTANT_RANGE.name)?)
        else {
            return None;
        };
        let ty = self.as_type(ty.value).filter(|&ty| self.module.types.int_bits(ty).is_some())?;
        Some(AttrValue::Range(self.scalar(lower.value, ty)?, self.scalar(upper.value, ty)?))
    }
}

/// `number` as the value of `kind`, if it encodes one.
pub(super) fn encoded(kind: AttrKind, number: u64) -> Option<AttrValue> {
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
