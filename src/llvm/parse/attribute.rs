//! Attributes, and the groups that `#N` names.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::multi::fold_many1;
use nom::sequence::{preceded, separated_pair};
use smallvec::SmallVec;

use super::constant::is_constant_word;
use super::error::{Parsed, excerpt, expected};
use super::number::{int64, integer};
use super::state::Reader;
use super::token::{
    Input, ROUND, after, anything, comma, field_label, list, numbered, parens, peek, punct, string,
    term, uint32, uint64, word,
};
use super::types::is_type_word;
use super::unit::OpenAttrList;
use crate::ascii::{Class, Prefix, class};
use crate::diag::Code;
use crate::ir::{Align, AttrSetId, AttrValue, Attribute, Text, TypeId};
use crate::llvm::upgrade::{ANY_MEMORY, READS, old_memory_effects};
use crate::vocabulary::{
    ALLOC_KINDS, AttrKind, AttrShape, CAPTURES, DENORMAL_MODES, FP_CLASSES, MEMORY_LOCATIONS,
    MOD_REF,
};

/// Where attributes stand, which decides what may follow them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Result,
    Parameter,
    Argument,
    Function,
    Group,
}

const LONGEST_REPEATED: usize = 160;

class!(BeforeValue: |byte| (byte != b'%') & (byte != b'@') & (byte != b',') & (byte != b'\n'));

/// The bits of `target_mem0` and `target_mem1` among the memory effects.
const TARGET_MEMORY: u64 = 0xf00;

/// An argument that no known release has may change what the attribute says.
fn known_attribute(word: &[u8], rest: Input<'_>) -> Option<AttrKind> {
    match (AttrKind::from_ll(word)?, peek(rest)) {
        (AttrKind::DeadOnReturn, b'(') => Some(AttrKind::DeadOnReturnBytes),
        (kind, b'(') if kind.shape() == AttrShape::Unit => None,
        (kind, _) => Some(kind),
    }
}

/// Knows the words that most often follow a call or a function's header.
#[inline(always)]
fn starts_no_attribute(i: Input<'_>) -> bool {
    let words: [&[u8]; 7] = [b"br ", b"call ", b"store ", b"ret ", b"to ", b"tail ", b"comdat "];
    words.into_iter().any(|word| i.starts(word))
}

fn find_bits(table: &'static [(&str, u64)]) -> impl Fn(&[u8]) -> Option<u64> {
    |word| table.iter().find(|row| row.0.as_bytes() == word).map(|row| row.1)
}

impl<'a> Reader<'a> {
    /// Rule `value_attributes`.
    #[inline(always)]
    pub fn value_attributes(&mut self, i: Input<'a>, place: Place) -> Parsed<'a, AttrSetId> {
        if !matches!(peek(i), b'a'..=b'z' | b'"') {
            return Ok((i, AttrSetId::EMPTY));
        }
        match place {
            Place::Function | Place::Group => self.attribute_set(i, place),
            _ => self.repeated_attributes(i, place),
        }
    }

    /// The attributes of values come in few spellings, so each is read only once.
    fn repeated_attributes(&mut self, at: Input<'a>, place: Place) -> Parsed<'a, AttrSetId> {
        let end = BeforeValue::prefix_len(at.get(..LONGEST_REPEATED).unwrap_or(at));
        let Some(text) = at.get(..=end).filter(|_| end < LONGEST_REPEATED) else {
            return self.attribute_set(at, place);
        };
        if let Some(&(set, len)) = self.attribute_spellings.get(&(place, text)) {
            return Ok((&at[len..], set));
        }
        let (i, set) = self.attribute_set(at, place)?;
        // A finding must be made again, and an old `byval` depends on the type before it.
        let is_typed = |it: &Attribute<'_>| matches!(it, Attribute::Known(_, AttrValue::Type(_)));
        let may_vary =
            self.pointee.is_some() && self.unit.module.attributes[set].iter().any(is_typed);
        let len = at.len() - i.len();
        // Whether another word is an attribute may depend on what lies beyond `text`.
        let next = word(i).1;
        let has_ended = next.is_empty() || is_type_word(next) || is_constant_word(next);
        if len <= end && has_ended && self.unit.findings.is_empty() && !may_vary {
            self.attribute_spellings.insert((place, text), (set, len));
        }
        Ok((i, set))
    }

    /// Rule `function_attributes`.
    #[inline(always)]
    pub fn function_attributes(
        &mut self,
        mut i: Input<'a>,
        list: &mut OpenAttrList,
    ) -> Parsed<'a, ()> {
        let mut sets = SmallVec::<[AttrSetId; 2]>::new();
        loop {
            if let Some((rest, group)) = numbered(b'#', i) {
                list.groups.push(group);
                i = rest;
                continue;
            }
            let (rest, set) = match starts_no_attribute(i) {
                true => (i, AttrSetId::EMPTY),
                false => self.value_attributes(i, Place::Function)?,
            };
            if rest.len() == i.len() {
                list.function = self.unit.module.attributes.union(&sets);
                return Ok((i, ()));
            }
            sets.push(set);
            i = rest;
        }
    }

    /// Rule `attribute_group`, behind its keyword.
    pub fn attribute_group(&mut self, start: Input<'a>) -> Parsed<'a, ()> {
        let Some((i, number)) = numbered(b'#', start) else {
            return expected(start, "the number of an attribute group");
        };
        let (inside, _) = (punct(b'='), punct(b'{')).parse(i)?;
        let (i, set) = self.attribute_set(inside, Place::Group)?;
        if i.len() == inside.len() {
            return expected(i, "an attribute");
        }
        self.unit.attr_groups.push((number, set));
        punct(b'}')(i)
    }

    fn attribute_set(&mut self, mut i: Input<'a>, place: Place) -> Parsed<'a, AttrSetId> {
        let of_function = matches!(place, Place::Function | Place::Group);
        let mut old_memory = ANY_MEMORY;
        self.stacks.attributes.clear();
        loop {
            let (rest, word) = word(i);
            let attribute;
            (i, attribute) = if word.is_empty() {
                if peek(i) != b'"' {
                    break;
                }
                custom_attribute(i)?
            } else if of_function && let Some(effects) = old_memory_effects(word) {
                old_memory &= effects;
                i = rest;
                continue;
            } else if let Some(kind) = known_attribute(word, rest) {
                let (rest, value) = self.attribute_value(rest, kind, place)?;
                (rest, Attribute::Known(kind, value))
            } else if word == b"nocapture" {
                (rest, Attribute::Known(AttrKind::Captures, AttrValue::Int(0)))
            } else if let Some(rest) = self.unknown_attribute(i, place) {
                i = rest;
                continue;
            } else {
                break;
            };
            self.stacks.attributes.push(attribute);
        }
        if old_memory != ANY_MEMORY {
            let memory = Attribute::Known(AttrKind::Memory, AttrValue::Int(old_memory));
            self.stacks.attributes.push(memory);
        }
        Ok((i, self.unit.module.attributes.set_of(&mut self.stacks.attributes)))
    }

    /// Skips the word at `at`, with any argument, if it can only be an attribute of a later LLVM.
    fn unknown_attribute(&mut self, at: Input<'a>, place: Place) -> Option<Input<'a>> {
        let (i, name) = word(at);
        let is_something_else = match place {
            _ if !peek(at).is_ascii_lowercase() => true,
            Place::Parameter | Place::Group => is_type_word(name),
            Place::Argument => is_constant_word(name) || is_type_word(name),
            // To ignore a calling convention would change the program.
            Place::Result => is_type_word(name) || name == b"addrspace" || name.ends_with(b"cc"),
            Place::Function => self.starts_line(at) || follows_function_attributes(name),
        };
        if is_something_else {
            return None;
        }
        let rest = match peek(i) {
            b'(' => list(ROUND, i, anything).ok()?.0,
            b'=' if place == Place::Group => word(after(b'=', i)?).0,
            _ => i,
        };
        // A misspelt type or constant is better refused where it stands.
        let (on, fits) = match place {
            Place::Result => ("result", !matches!(peek(rest), b'@' | b'*')),
            Place::Argument => ("parameter", !matches!(peek(rest), b',' | b')')),
            Place::Parameter => ("parameter", true),
            Place::Function | Place::Group => ("function", true),
        };
        fits.then(|| {
            let (offset, ledger) = (self.offset(at), &mut self.unit.findings.ledger);
            ledger.lose_meaning(Code::UnknownConstruct, name, on, offset);
            rest
        })
    }

    /// Rule `attribute`, behind the keyword of `kind`.
    #[inline]
    fn attribute_value(
        &mut self,
        i: Input<'a>,
        kind: AttrKind,
        place: Place,
    ) -> Parsed<'a, AttrValue> {
        let (rest, bits) = match kind.shape() {
            AttrShape::Unit => return Ok((i, AttrValue::Unit)),
            AttrShape::Type => {
                return match self.pointee {
                    // Before LLVM 13, the pointer's type could say it.
                    Some(pointee) if peek(i) != b'(' => Ok((i, AttrValue::Type(pointee))),
                    _ => parens(|i| self.ty(i)).map(AttrValue::Type).parse(i),
                };
            }
            AttrShape::Range => return parens(|i| self.range(i)).parse(i),
            AttrShape::Ranges => return self.ranges(i),
            AttrShape::Align => {
                let i = after(b'=', i).filter(|_| place == Place::Group).unwrap_or(i);
                (|i| self.alignment(i)).map(Align::bytes).parse(i)?
            }
            AttrShape::Int => {
                let (rest, bytes) = parens(uint64).parse(i)?;
                if bytes == 0 {
                    self.invalid(i, format!("`{}` needs at least one byte", kind.ll()));
                }
                (rest, bytes)
            }
            AttrShape::AllocKind => parens(|i| self.alloc_kind(i)).parse(i)?,
            AttrShape::AllocSize => {
                let (rest, (size, count)) = one_or_two_numbers(i)?;
                if count == Some(size) {
                    self.invalid(i, "`allocsize` names one parameter twice");
                }
                (rest, u64::from(size) << 32 | u64::from(count.unwrap_or(u32::MAX)))
            }
            AttrShape::VScaleRange => {
                let (rest, (least, most)) = one_or_two_numbers(i)?;
                (rest, u64::from(least) << 32 | u64::from(most.unwrap_or(least)))
            }
            AttrShape::Denormal => parens(denormal_environment).parse(i)?,
            AttrShape::Memory => self.memory_effects(i)?,
            AttrShape::Captures => self.captures(i)?,
            AttrShape::FpClass => parens(|i| self.float_classes(i)).parse(i)?,
            AttrShape::UwTable => {
                let kind = term("`sync` or `async`", find_bits(&[("sync", 1), ("async", 2)]));
                opt(parens(kind)).map(|kind| kind.unwrap_or(2)).parse(i)?
            }
        };
        Ok((rest, AttrValue::Int(bits)))
    }

    /// Rule `alignment`, behind its keyword.
    #[inline(always)]
    pub fn alignment(&mut self, at: Input<'a>) -> Parsed<'a, Align> {
        let (i, bytes) = if peek(at) == b'(' { parens(uint64).parse(at)? } else { uint64(at)? };
        let align = Align::from_bytes(bytes).unwrap_or_else(|| {
            self.invalid(at, "an alignment is a power of two, at most 2^32");
            Align(0)
        });
        Ok((i, align))
    }

    fn range(&mut self, at: Input<'a>) -> Parsed<'a, AttrValue> {
        let (i, mut ty) = self.ty(at)?;
        let (i, bounds) = separated_pair(integer, comma, integer).parse(i)?;
        let width = self.types().int_bits(ty).unwrap_or_else(|| {
            self.unsuited(at, "a `range`", ty);
            ty = TypeId::I64;
            64
        });
        let [low, high] = <[_; 2]>::from(bounds).map(|bound| {
            let is_negative = bound.sign() == num_bigint::Sign::Minus;
            let bits = if is_negative { (!&bound).bits() + 1 } else { bound.bits() };
            if bits > width.into() {
                self.invalid(at, format!("a bound of this `range` does not fit `i{width}`"));
            }
            let module = &mut self.unit.module;
            module.constants.big_int(&module.types, ty, &bound)
        });
        if low == high && !self.unit.module.constants[low].is_zero() {
            self.invalid(at, "the bounds of a `range` differ, unless both are 0");
        }
        Ok((i, AttrValue::Range(low, high)))
    }

    fn ranges(&mut self, at: Input<'a>) -> Parsed<'a, AttrValue> {
        let mut ranges = Vec::new();
        let (i, ()) = list(ROUND, at, |i| {
            parens(separated_pair(int64, comma, int64)).map(|range| ranges.push(range)).parse(i)
        })?;
        let bounds = ranges.iter().flat_map(|&(low, high)| [low, high]);
        if ranges.is_empty() || !bounds.is_sorted_by(|a, b| a < b) {
            self.invalid(at, "`initializes` needs ranges that are in order, apart and not empty");
        }
        Ok((i, AttrValue::Ranges(ranges.into())))
    }

    fn alloc_kind(&mut self, at: Input<'a>) -> Parsed<'a, u64> {
        let (i, words) = string(at)?;
        let kinds = words.split(|&byte| byte == b',').map(find_bits(&ALLOC_KINDS));
        let bits = kinds.into_iter().try_fold(0, |bits, kind| Some(bits | kind?));
        if bits.is_none() {
            self.invalid(at, format!("`{}` is not a kind of allocation", excerpt(&words)));
        }
        Ok((i, bits.unwrap_or(0)))
    }

    fn float_classes(&mut self, at: Input<'a>) -> Parsed<'a, u64> {
        if let Ok((i, bits)) = uint64(at) {
            if !(1..=FP_CLASSES[0].1).contains(&bits) {
                self.invalid(at, "this is not a mask of floating-point classes");
            }
            return Ok((i, bits));
        }
        let class = term("a floating-point class", find_bits(&FP_CLASSES));
        class(at)?;
        fold_many1(class, || 0, |bits, class| bits | class).parse(at)
    }

    /// Rule `memory_effects`.
    fn memory_effects(&mut self, start: Input<'a>) -> Parsed<'a, u64> {
        let access = term("`none`, `read`, `write` or `readwrite`", |word| {
            MOD_REF.iter().position(|name| name.as_bytes() == word).map(|bits| bits as u64)
        });
        let (mut effects, mut has_location) = (0, false);
        let (i, ()) = list(ROUND, nonempty(start, "a kind of access")?, |at| {
            let (i, name) = word(at);
            let Some(i) = after(b':', i) else {
                if has_location {
                    self.invalid(at, "the default access comes before those of locations");
                }
                return (&access).map(|bits| effects = bits * READS).parse(at);
            };
            let (i, bits) = access(i)?;
            has_location = true;
            match MEMORY_LOCATIONS.iter().position(|row| row.0.as_bytes() == name) {
                Some(slot) => effects = effects & !(3 << (2 * slot)) | bits << (2 * slot),
                None if name == b"target_mem" => {
                    effects = effects & !TARGET_MEMORY | (bits * READS) & TARGET_MEMORY;
                }
                None => {
                    // It was part of the other memory, which must now allow this access too.
                    self.unknown(at, name, "memory attribute");
                    effects |= bits * (READS & !0b1111);
                }
            }
            Ok((i, ()))
        })?;
        Ok((i, effects))
    }

    /// Rule `captures`.
    fn captures(&mut self, start: Input<'a>) -> Parsed<'a, u64> {
        let component = term("a component of a pointer", |word| {
            if word == b"none" { Some(0) } else { find_bits(&CAPTURES)(word) }
        });
        // What is captured in other ways, and by the return value.
        let (mut parts, mut current) = ([None; 2], 0);
        let (i, ()) = list(ROUND, nonempty(start, "a component of a pointer")?, |mut at| {
            if let Some((rest, b"ret")) = field_label(at).filter(|_| current == 0) {
                (at, current) = (rest, 1);
            }
            let (i, bits) = component(at)?;
            if parts[current].is_some_and(|before| before == 0 || bits == 0) {
                self.invalid(at, "`none` cannot stand with another component");
            }
            parts[current] = Some(parts[current].unwrap_or(0) | bits);
            Ok((i, ()))
        })?;
        let other = parts[0].unwrap_or(0);
        Ok((i, other << 4 | parts[1].unwrap_or(other)))
    }
}

/// `i`, unless it starts with `()`.
fn nonempty<'a>(
    i: Input<'a>,
    what: &'static str,
) -> Result<Input<'a>, nom::Err<super::error::Stop>> {
    match after(b'(', i).filter(|inside| peek(inside) == b')') {
        Some(inside) => expected::<()>(inside, what).map(|_| i),
        None => Ok(i),
    }
}

/// Rule `denormal_environment`. Inputs are as results, and `float` as other types, unless given.
fn denormal_environment(i: Input<'_>) -> Parsed<'_, u64> {
    let modes = |i| {
        let mode = term("`ieee`, `preservesign`, `positivezero` or `dynamic`", |word| {
            DENORMAL_MODES.iter().position(|row| row.0.as_bytes() == word).map(|bits| bits as u64)
        });
        let (i, (results, inputs)) = (&mode, opt(preceded(punct(b'|'), cut(&mode)))).parse(i)?;
        Ok((i, results | inputs.unwrap_or(results) << 2))
    };
    let of_float = |at| match field_label(at) {
        Some((i, b"float")) => cut(modes).parse(i),
        _ => expected(at, "`float:`"),
    };
    let both = (modes, opt(preceded(comma, cut(of_float))));
    let both = both.map(|(usual, float): (u64, Option<u64>)| usual | float.unwrap_or(usual) << 4);
    of_float.map(|float| float << 4).or(both).parse(i)
}

fn one_or_two_numbers(i: Input<'_>) -> Parsed<'_, (u32, Option<u32>)> {
    parens((uint32, opt(preceded(comma, cut(uint32))))).parse(i)
}

/// Rule `string_attribute`.
fn custom_attribute(i: Input<'_>) -> Parsed<'_, Attribute<'_>> {
    let (i, (key, value)) = (string, opt(preceded(punct(b'='), cut(string)))).parse(i)?;
    Ok((i, Attribute::Custom(key, value.unwrap_or(Text::Borrowed(&[])))))
}

/// Whether `word` can come right behind the attributes of a function, call or variable.
fn follows_function_attributes(word: &[u8]) -> bool {
    match word {
        b"section"
        | b"partition"
        | b"comdat"
        | b"prefalign"
        | b"gc"
        | b"prefix"
        | b"prologue"
        | b"personality"
        | b"to"
        | b"define"
        | b"declare"
        | b"attributes"
        | b"module"
        | b"source_filename"
        | b"uselistorder"
        | b"uselistorder_bb"
        | b"addrspace"
        | b"unnamed_addr"
        | b"local_unnamed_addr" => true,
        _ => super::instruction::Opcode::from_ll(word).is_some() || is_type_word(word),
    }
}
