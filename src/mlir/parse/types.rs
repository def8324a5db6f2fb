//! Types. Whether LLVM can hold one is for `from_mlir` to say.

use nom::Parser as _;
use nom::sequence::{delimited, terminated};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::token::{
    Error, Input, PARENS, Parsed, after, at, at_word, bare_id, blank, decimal, expected, list,
    opaque_body, prefixed, refuse, string, token,
};
use crate::arena::Text;
use crate::ascii::Prefix;
use crate::diag::Code;
use crate::mlir::document::unescape;
use crate::mlir::op::{Type, TypeId};
use crate::vocabulary::FloatKind;

pub type TypeList = SmallVec<[TypeId; 8]>;

/// The types of a struct, and whether they are packed.
type Fields = (Box<[TypeId]>, bool);

#[derive(Clone, Default)]
pub struct TypeNames<'a> {
    /// `None` for a type of another dialect.
    pub aliases: FxHashMap<&'a [u8], Option<TypeId>>,
    /// Each named struct, with the text of its body.
    structs: FxHashMap<Text<'a>, (TypeId, &'a [u8])>,
}

/// The `x` between dimensions, which needs no space after it.
fn times(input: Input<'_>) -> Parsed<'_> {
    input.behind(b"x").map(|rest| (blank(rest), ())).ok_or_else(|| expected(input, "`x`"))
}

/// Rule `dimensions`, and whether any is scalable.
pub fn dimensions(mut input: Input<'_>) -> Parsed<'_, (SmallVec<[u64; 2]>, bool)> {
    let (mut dimensions, mut scalable) = (SmallVec::new(), false);
    while let Some(first @ (b'[' | b'0'..=b'9')) = input.first() {
        let (rest, len) = match first {
            b'[' => delimited(token("["), decimal, token("]")).parse(input)?,
            _ => decimal(input)?,
        };
        scalable |= *first == b'[';
        dimensions.push(len);
        (input, ()) = times(rest)?;
    }
    Ok((input, (dimensions, scalable)))
}

fn foreign(input: Input<'_>) -> nom::Err<Error> {
    refuse(input, Code::Unsupported, "{} is not a type of the LLVM dialect")
}

impl<'a> Parser<'a> {
    /// Notes a fault, and gives a type to go on with.
    pub(super) fn no_type(
        &mut self,
        input: Input<'a>,
        code: Code,
        message: &'static str,
    ) -> TypeId {
        self.note(input, code, message);
        TypeId::BYTE
    }

    pub(super) fn intern(&mut self, start: Input<'a>, ty: Type<'a>) -> TypeId {
        let offset = self.offset(start);
        self.document.types.intern(ty, offset)
    }

    /// Rules `type` or `foreign_type`, which gives `None`.
    pub(super) fn any_type(&mut self, input: Input<'a>) -> Parsed<'a, Option<TypeId>> {
        let (rest, is_ours) = match input.first() {
            Some(b'(') => return Ok((self.nested(input, Self::foreign_signature)?.0, None)),
            Some(b'!') => {
                let (rest, name) = prefixed(input, b'!', "a type")?;
                let is_foreign = name.contains(&b'.')
                    || at(rest, b'<')
                    || self.type_names.aliases.get(name) == Some(&None);
                (rest, name.starts(b"llvm.") || !is_foreign)
            }
            _ => match bare_id(input).map_err(|_| expected(input, "an attribute or a type"))? {
                (rest, b"vector") => {
                    let (element, (shape, _)) = dimensions(token("<")(rest)?.0)?;
                    let is_ours =
                        bare_id(element).map_or(true, |it| self.scalar_type(it.1).is_some());
                    (rest, shape.len() == 1 && is_ours)
                }
                (rest, word) if self.scalar_type(word).is_some() => (rest, true),
                (rest @ [b'<', ..], _) | (rest, b"none") => (rest, false),
                _ => return Ok((self.number_type(input)?.0, None)),
            },
        };
        match rest.first() {
            _ if is_ours => self.ty(input).map(|(rest, ty)| (rest, Some(ty))),
            Some(b'<') => Ok((opaque_body(rest)?.0, None)),
            _ => Ok((rest, None)),
        }
    }

    fn foreign_signature(&mut self, input: Input<'a>) -> Parsed<'a> {
        let mut part = |input| Ok((self.any_type(input)?.0, ()));
        let (rest, ()) = token("->")(list(input, PARENS, &mut part)?.0)?;
        if at(rest, b'(') { list(rest, PARENS, part) } else { part(rest) }
    }

    /// Rule `type`.
    #[inline(always)]
    pub(super) fn ty(&mut self, input: Input<'a>) -> Parsed<'a, TypeId> {
        let common = match input {
            [b'i', b'3', b'2', rest @ ..] => Some((rest, TypeId::I32)),
            [b'i', b'6', b'4', rest @ ..] => Some((rest, TypeId::I64)),
            [b'i', b'8', rest @ ..] => Some((rest, TypeId::BYTE)),
            [b'i', b'1', rest @ ..] => Some((rest, TypeId::I1)),
            _ => input.behind(b"!llvm.ptr").map(|rest| (rest, TypeId::PTR)),
        };
        match common {
            Some((rest @ [b' ' | b',' | b')' | b'\n', ..], ty)) => match blank(rest) {
                [b'<', ..] => self.uncommon_type(input),
                rest => Ok((rest, ty)),
            },
            _ => self.uncommon_type(input),
        }
    }

    #[inline(never)]
    fn uncommon_type(&mut self, input: Input<'a>) -> Parsed<'a, TypeId> {
        if at(input, b'!') {
            let (rest, name) = prefixed(input, b'!', "a type")?;
            return match name.behind(b"llvm.") {
                Some(b"ptr") if !at(rest, b'<') => Ok((rest, TypeId::PTR)),
                Some(keyword) => self.nested(rest, |p, rest| p.llvm_type(input, keyword, rest)),
                None => match self.type_names.aliases.get(name) {
                    Some(&Some(ty)) => Ok((rest, ty)),
                    None if !name.contains(&b'.') && !at(rest, b'<') => {
                        let message = "{} is not defined before this use";
                        Ok((rest, self.no_type(input, Code::Undefined, message)))
                    }
                    _ => Err(foreign(input)),
                },
            };
        }
        if at(input, b'<') {
            // Where an operation takes only pointers or structs, MLIR's printer may leave out the word.
            let is_pointer = blank(&input[1..]).first().is_some_and(u8::is_ascii_digit);
            let keyword = if is_pointer { "ptr" } else { "struct" };
            return self.nested(input, |p, i| p.llvm_type(i, keyword.as_bytes(), i));
        }
        let (rest, word) = bare_id(input).map_err(|_| expected(input, "a type"))?;
        match self.scalar_type(word) {
            Some(ty) => Ok((rest, ty)),
            None if word == b"vector" => self.nested(rest, Self::vector_type),
            None => Err(foreign(input)),
        }
    }

    /// Rule `scalar_type`.
    #[inline(always)]
    pub(super) fn scalar_type(&mut self, word: &'a [u8]) -> Option<TypeId> {
        let ty = match word {
            b"i1" => return Some(TypeId::I1),
            b"i8" => return Some(TypeId::BYTE),
            b"i16" => return Some(TypeId::I16),
            b"i32" => return Some(TypeId::I32),
            b"i64" | b"index" => return Some(TypeId::I64),
            [b'i', digits @ ..] | [b's' | b'u', b'i', digits @ ..] => match decimal(digits) {
                Ok(([], bits)) if word[0] == b'u' => Type::Unsigned(bits),
                Ok(([], bits)) => Type::Int(bits),
                _ => return None,
            },
            _ => Type::Float(FloatKind::from_mlir(word)?),
        };
        Some(self.intern(word, ty))
    }

    /// Rule `inner_type`: within a type of the dialect, `!llvm.` may be left out.
    fn inner_type(&mut self, input: Input<'a>) -> Parsed<'a, TypeId> {
        if at_word(input) {
            let (rest, word) = bare_id(input)?;
            if word != b"vector" && self.scalar_type(word).is_none() {
                return self.nested(rest, |p, rest| p.llvm_type(input, word, rest));
            }
        }
        self.ty(input)
    }

    /// Rule `llvm_type`, from behind its keyword.
    fn llvm_type(
        &mut self,
        start: Input<'a>,
        keyword: &[u8],
        input: Input<'a>,
    ) -> Parsed<'a, TypeId> {
        let (rest, ty) = match keyword {
            b"ptr" if at(input, b'<') => {
                delimited(token("<"), decimal, token(">")).map(Type::Ptr).parse(input)?
            }
            b"ptr" => return Ok((input, TypeId::PTR)),
            b"void" => return Ok((input, TypeId::VOID)),
            b"token" => return Ok((input, TypeId::TOKEN)),
            b"label" => (input, Type::Label),
            b"metadata" => (input, Type::Metadata),
            b"ppc_fp128" => (input, Type::Float(FloatKind::PpcFp128)),
            b"x86_amx" => (input, Type::X86Amx),
            b"x86_mmx" => (input, Type::Vector { len: 1, scalable: false, element: TypeId::I64 }),
            b"struct" => return self.struct_type(input),
            b"array" => {
                let (rest, len) = delimited(token("<"), decimal, times).parse(input)?;
                let (rest, element) = terminated(|i| self.inner_type(i), token(">")).parse(rest)?;
                (rest, Type::Array { len, element })
            }
            b"vec" => {
                let (rest, ()) = token("<")(input)?;
                let scalable = after(rest, "?").map(times).transpose()?;
                let (rest, len) =
                    terminated(decimal, times).parse(scalable.map_or(rest, |s| s.0))?;
                let (rest, element) = terminated(|i| self.inner_type(i), token(">")).parse(rest)?;
                (rest, Type::Vector { len, scalable: scalable.is_some(), element })
            }
            b"func" => delimited(token("<"), |i| self.func_type(i), token(">")).parse(input)?,
            b"target" => delimited(token("<"), |i| self.target_type(i), token(">")).parse(input)?,
            _ => return Err(foreign(start)),
        };
        Ok((rest, self.intern(start, ty)))
    }

    /// Rule `func_type`.
    fn func_type(&mut self, input: Input<'a>) -> Parsed<'a, Type<'a>> {
        let (input, result) = self.inner_type(input)?;
        let (mut params, mut variadic) = (TypeList::new(), false);
        let (rest, ()) = list(input, PARENS, |input| match after(input, "...") {
            _ if variadic => Err(expected(input, "`)` after `...`")),
            Some(rest) => Ok((rest, variadic = true)),
            None => self.inner_type(input).map(|(rest, ty)| (rest, params.push(ty))),
        })?;
        Ok((rest, Type::Function { result, params: params[..].into(), variadic }))
    }

    /// Rule `target_type`.
    fn target_type(&mut self, input: Input<'a>) -> Parsed<'a, Type<'a>> {
        let (mut input, name) = string.map(unescape).parse(input)?;
        let (mut types, mut integers) = (Vec::new(), Vec::new());
        while let Some(rest) = after(input, ",") {
            (input, ()) = if integers.is_empty() && !rest.first().is_some_and(u8::is_ascii_digit) {
                self.inner_type(rest).map(|(rest, ty)| (rest, types.push(ty)))?
            } else {
                decimal(rest).map(|(rest, integer)| (rest, integers.push(integer)))?
            };
        }
        Ok((input, Type::Target { name, types: types.into(), integers: integers.into() }))
    }

    /// Rule `struct_type`.
    fn struct_type(&mut self, start: Input<'a>) -> Parsed<'a, TypeId> {
        let (input, ()) = token("<")(start)?;
        if !at(input, b'"') {
            let (rest, (types, packed)) =
                terminated(|i| self.fields(i), token(">")).parse(input)?;
            let literal = Type::Struct { name: None, fields: Some(types), packed };
            return Ok((rest, self.intern(start, literal)));
        }
        let (body, name) = terminated(string.map(unescape), token(",")).parse(input)?;
        // MLIR's printer spells a struct out at every use, and always in the same way.
        if let Some(&(ty, text)) = self.type_names.structs.get(&name)
            && let Some(rest) = body.strip_prefix(text)
        {
            return Ok((blank(rest), ty));
        }
        let (close, fields) = match after(body, "opaque") {
            Some(rest) => (rest, None),
            None => self.fields(body).map(|(rest, fields)| (rest, Some(fields)))?,
        };
        let (rest, ()) = token(">")(close)?;
        let (fields, packed) =
            fields.map_or((None, false), |(types, packed)| (Some(types), packed));
        let ty = self.intern(start, Type::Struct { name: Some(name.clone()), fields, packed });
        let text = &body[..=body.len() - close.len()];
        if self.type_names.structs.entry(name).or_insert((ty, text)).0 != ty {
            self.note(input, Code::Redefined, "this struct has another body elsewhere");
        }
        Ok((rest, ty))
    }

    /// Rule `fields`.
    fn fields(&mut self, input: Input<'a>) -> Parsed<'a, Fields> {
        let packed = after(input, "packed");
        let mut types = TypeList::new();
        let (rest, ()) = list(packed.unwrap_or(input), PARENS, |input| {
            self.inner_type(input).map(|(rest, ty)| (rest, types.push(ty)))
        })?;
        Ok((rest, (types[..].into(), packed.is_some())))
    }

    /// Rule `vector_type`, from behind its keyword. One of several dimensions has no elements here.
    fn vector_type(&mut self, input: Input<'a>) -> Parsed<'a, TypeId> {
        let (rest, (shape, scalable)) = dimensions(token("<")(input)?.0)?;
        let (rest, element) = terminated(|i| self.ty(i), token(">")).parse(rest)?;
        let len = if let [len] = shape[..] { u32::try_from(len).unwrap_or(0) } else { 0 };
        Ok((rest, self.intern(input, Type::Vector { len, scalable, element })))
    }
}
