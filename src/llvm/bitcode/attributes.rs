//! Attribute groups, each for one place of a function, and the lists that combine them.

use rustc_hash::FxHashMap;

use super::constants::wide_integer;
use super::fault::{Result, fail};
use super::reader::Reader;
use super::stream::{Fields, Record, Span, Stream, offset, signed};
use super::types::width;
use crate::diag::Code;
use crate::ir::{Align, AttrSetId, AttrValue, Attribute, Text, Type};
use crate::llvm::upgrade::{ANY_MEMORY, READS, old_memory_effects, upgrade_function_attributes};
use crate::vocabulary::{AttrKind, AttrShape, FP_CLASSES};

/// The number and keyword of each attribute that has become a part of another.
const RETIRED: &[(u64, &str)] = &[
    (11, "nocapture"),
    (45, "argmemonly"),
    (49, "inaccessiblememonly"),
    (50, "inaccessiblemem_or_argmemonly"),
];

/// The place of a function's own attributes. That of its result is 0, and its parameters follow.
const FUNCTION: u64 = u32::MAX as u64;

/// The place and the attributes of each group, by its number.
pub type Groups = FxHashMap<u64, (u64, AttrSetId)>;

/// LLVM writes no such attribute with a zero, and ignores one that another writer does.
fn is_none_at_zero(kind: AttrKind) -> bool {
    matches!(
        kind.shape(),
        AttrShape::Align | AttrShape::Int | AttrShape::UwTable | AttrShape::FpClass
    )
}

impl<'a> Reader<'a> {
    pub fn attribute_groups(&mut self, stream: &Stream<'a>, span: Span) -> Result<Groups> {
        let mut groups = Groups::default();
        let mut set = Vec::new();
        stream.records(span, &mut Vec::new(), &mut |Record { mut fields, at, .. }| {
            let (number, place) = (fields.next()?, fields.next()?);
            let mut old_memory = ANY_MEMORY;
            set.clear();
            while !fields.is_empty() {
                let form = fields.next()?;
                if let 3 | 4 = form {
                    let key = fields.terminated_text()?.into();
                    let value = if form == 4 { fields.terminated_text()? } else { Vec::new() };
                    set.push(Attribute::Custom(key, Text::Owned(value)));
                    continue;
                }
                let (code, value) = (fields.next()?, self.attribute_value(form, &mut fields)?);
                let kind = AttrKind::from_bitcode(code);
                let retired = || RETIRED.iter().find(|row| row.0 == code).map_or("", |row| row.1);
                let keyword = kind.map_or_else(retired, AttrKind::ll);
                if let Some(effects) = old_memory_effects(keyword.as_bytes())
                    && place == FUNCTION
                {
                    old_memory &= effects;
                } else if let Some(kind) = kind {
                    if !(value == AttrValue::Int(0) && is_none_at_zero(kind)) {
                        set.push(self.known_attribute(kind, value)?);
                    }
                } else if keyword == "nocapture" {
                    set.push(Attribute::Known(AttrKind::Captures, AttrValue::Int(0)));
                } else {
                    self.unknown_attribute(code, place, at);
                }
            }
            if old_memory != ANY_MEMORY {
                set.push(Attribute::Known(AttrKind::Memory, AttrValue::Int(old_memory)));
            }
            if place == FUNCTION {
                upgrade_function_attributes(&mut set);
            }
            groups.insert(number, (place, self.module.attributes.set_of(&mut set)));
            Ok(())
        })?;
        Ok(groups)
    }

    #[cold]
    fn unknown_attribute(&mut self, code: u64, place: u64, at: usize) {
        let on = match place {
            FUNCTION => "function",
            0 => "result",
            _ => "parameter",
        };
        let what = format!("attribute {code}");
        self.findings.ledger.lose_meaning(Code::UnknownConstruct, what.as_bytes(), on, offset(at));
    }

    fn attribute_value(&mut self, form: u64, fields: &mut Fields<'_>) -> Result<AttrValue> {
        Ok(match form {
            0 => AttrValue::Unit,
            1 => AttrValue::Int(fields.next()?),
            6 => AttrValue::Type(self.tables.ty(fields.next()?)?),
            7 => {
                let bits = width(fields.next()?)?;
                let words = if bits > 64 { fields.next()? } else { 1 << 32 | 1 };
                let ty = self.module.types.intern(Type::Int(bits));
                let mut bound = |words| {
                    let value = match fields.take(words)? {
                        &[narrow] if bits <= 64 => signed(narrow).into(),
                        words => wide_integer(words),
                    };
                    Ok(self.module.constants.big_int(&self.module.types, ty, &value))
                };
                AttrValue::Range(bound(words & 0xffff_ffff)?, bound(words >> 32)?)
            }
            8 => {
                let (count, _bits) = (fields.next()?, fields.next()?);
                let bounds = fields.take(count.saturating_mul(2))?.chunks_exact(2);
                AttrValue::Ranges(bounds.map(|pair| (signed(pair[0]), signed(pair[1]))).collect())
            }
            _ => return fail!(Unknown: "form of attribute ({form})"),
        })
    }

    fn known_attribute(&self, kind: AttrKind, value: AttrValue) -> Result<Attribute<'a>> {
        let (kind, value) = match (kind, value) {
            (AttrKind::DeadOnReturn, AttrValue::Int(u64::MAX)) => (kind, AttrValue::Unit),
            (AttrKind::DeadOnReturn, bytes @ AttrValue::Int(_)) => {
                (AttrKind::DeadOnReturnBytes, bytes)
            }
            other => other,
        };
        Ok(Attribute::Known(kind, self.checked_value(kind, value)?))
    }

    /// `value`, in the form that the IR has for `kind`.
    fn checked_value(&self, kind: AttrKind, value: AttrValue) -> Result<AttrValue> {
        let fits = match (kind.shape(), &value) {
            (AttrShape::UwTable, AttrValue::Unit) => return Ok(AttrValue::Int(2)),
            (AttrShape::Memory, &AttrValue::Int(bits)) => return self.memory_effects(bits),
            (AttrShape::Unit, AttrValue::Unit) | (AttrShape::Type, AttrValue::Type(_)) => true,
            (AttrShape::Range, &AttrValue::Range(low, high)) => {
                low != high || self.module.constants[low].is_zero()
            }
            (AttrShape::Ranges, AttrValue::Ranges(ranges)) => {
                let bounds = ranges.iter().flat_map(|&(low, high)| [low, high]);
                !ranges.is_empty() && bounds.is_sorted_by(|a, b| a < b)
            }
            (AttrShape::Unit | AttrShape::Type | AttrShape::Range | AttrShape::Ranges, _) => false,
            (shape, &AttrValue::Int(number)) => match shape {
                AttrShape::Align => Align::from_bytes(number).is_some(),
                AttrShape::AllocKind => number < 64,
                AttrShape::Captures | AttrShape::Denormal => number < 256,
                AttrShape::FpClass => (1..=FP_CLASSES[0].1).contains(&number),
                AttrShape::UwTable => (1..=2).contains(&number),
                _ => true,
            },
            _ => false,
        };
        if fits { Ok(value) } else { fail!(Unknown: "argument of `{}`", kind.ll()) }
    }

    /// The highest byte says which locations there were. A newer one was part of the other memory.
    fn memory_effects(&self, encoded: u64) -> Result<AttrValue> {
        let (version, bits) = (encoded >> 56, encoded & (u64::MAX >> 8));
        let has_target_memory = bits >> 8 != 0 || self.tables.release >= Some(22);
        let known = match version {
            0 if bits < 1 << 6 => 4,
            1 if !has_target_memory => 6,
            1 | 2 if bits <= ANY_MEMORY => return Ok(AttrValue::Int(bits)),
            _ => return fail!(Unknown: "argument of `memory`"),
        };
        let other = (bits >> known) * (READS >> known << known);
        Ok(AttrValue::Int(bits | other))
    }

    pub fn attribute_lists(&mut self, stream: &Stream<'a>, span: Span, groups: &Groups) -> Result {
        let mut places = Vec::new();
        stream.records(span, &mut Vec::new(), &mut |record| {
            places.clear();
            places.resize(2, AttrSetId::EMPTY);
            for number in record.fields.0 {
                let Some(&(place, set)) = groups.get(number) else {
                    return fail!("there is no attribute group {number}");
                };
                let index = (place as u32).wrapping_add(1) as usize;
                if index >= places.len() {
                    self.spend((index - places.len()) * size_of::<AttrSetId>())?;
                    places.resize(index + 1, AttrSetId::EMPTY);
                }
                if std::mem::replace(&mut places[index], set) != AttrSetId::EMPTY {
                    return fail!("two attribute groups of one list are for the same place");
                }
            }
            let list = self.module.attributes.list(places[0], places[1], &places[2..]);
            self.tables.attribute_lists.push(list);
            Ok(())
        })
    }
}
