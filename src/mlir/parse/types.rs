//! Types, which go straight into the IR's table.

use nom::Parser as _;
use nom::sequence::{delimited, terminated};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::token::{
    Error, Input, PARENS, Parsed, after, at_word, bare_id, blank, decimal, expected, list,
    prefixed, refuse, string, token,
};
use crate::diag::Code;
use crate::ir::{
    Entity, Fields, MAX_INT_BITS, NamedStruct, Signature, Symbol, TargetType, Text, Type, TypeId,
};
use crate::mlir::document::unescape;
use crate::mlir::extent::Extent;
use crate::vocabulary::FloatKind;

pub type TypeList = SmallVec<[TypeId; 8]>;

#[derive(Default)]
pub struct TypeTables<'a> {
    pub aliases: FxHashMap<&'a [u8], TypeId>,
    /// Each named struct, with the text of its body.
    structs: FxHashMap<Text<'a>, (TypeId, &'a [u8])>,
    /// By type id. Aliases can make a type far larger than its text.
    extents: Vec<Extent>,
}

/// The dimensions and element of a `vector` or `tensor`.
pub struct Shaped {
    pub dimensions: SmallVec<[u64; 2]>,
    pub scalable: bool,
    pub element: TypeId,
}

/// The `x` between dimensions, which needs no space after it.
fn times(input: Input<'_>) -> Parsed<'_> {
    input.strip_prefix(b"x").map(|rest| (blank(rest), ())).ok_or_else(|| expected(input, "`x`"))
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
        TypeId::I8
    }

    /// Rule `type`.
    #[inline]
    pub fn ty(&mut self, input: Input<'a>) -> Parsed<'a, TypeId> {
        if input.starts_with(b"!") {
            let (rest, name) = prefixed(input, b'!', "a type")?;
            return match name.strip_prefix(b"llvm.") {
                Some(b"ptr") if !rest.starts_with(b"<") => Ok((rest, TypeId::PTR)),
                Some(keyword) => self.nested(rest, |p, rest| p.llvm_type(input, keyword, rest)),
                None if name.contains(&b'.') => Err(foreign(input)),
                None => Ok((
                    rest,
                    self.type_tables.aliases.get(name).copied().unwrap_or_else(|| {
                        self.no_type(input, Code::Undefined, "{} is not defined before this use")
                    }),
                )),
            };
        }
        let (rest, word) = bare_id(input).map_err(|_| expected(input, "a type"))?;
        match self.scalar_type(word) {
            Some(ty) => Ok((rest, ty)),
            None if word == b"vector" => self.nested(rest, Self::vector_type),
            None => Err(foreign(input)),
        }
    }

    /// Rule `scalar_type`.
    #[inline]
    pub(super) fn scalar_type(&mut self, word: &[u8]) -> Option<TypeId> {
        let ty = match word {
            b"i1" => return Some(TypeId::I1),
            b"i8" => return Some(TypeId::I8),
            b"i16" => return Some(TypeId::I16),
            b"i32" => return Some(TypeId::I32),
            b"i64" | b"index" => return Some(TypeId::I64),
            [b'i', digits @ ..] | [b's' | b'u', b'i', digits @ ..] => match decimal(digits) {
                Ok(([], bits @ 1..=MAX_INT_BITS)) => Type::Int(bits),
                _ => return None,
            },
            _ => Type::Float(FloatKind::from_mlir(word)?),
        };
        Some(self.types.intern(ty))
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
            b"ptr" if input.starts_with(b"<") => {
                delimited(token("<"), decimal, token(">")).map(Type::Ptr).parse(input)?
            }
            b"ptr" => return Ok((input, TypeId::PTR)),
            b"void" => return Ok((input, TypeId::VOID)),
            b"token" => return Ok((input, TypeId::TOKEN)),
            b"label" => return Ok((input, TypeId::LABEL)),
            b"metadata" => return Ok((input, TypeId::METADATA)),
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
            _ => {
                return Err(foreign(start));
            }
        };
        Ok((rest, self.checked(start, ty)))
    }

    /// Interns `ty`, unless LLVM could not hold it or it is past a limit.
    pub(super) fn checked(&mut self, start: Input<'a>, ty: Type<'a>) -> TypeId {
        let is_element = |&part: &TypeId| {
            !matches!(
                self.types[part],
                Type::Void | Type::Label | Type::Metadata | Type::Function(_)
            )
        };
        let is_valid = match &ty {
            Type::Vector { len, element, .. } => {
                use Type::{Float, Int, Ptr, Target};
                *len > 0 && matches!(self.types[*element], Int(_) | Float(_) | Ptr(_) | Target(_))
            }
            Type::Array { element, .. } => is_element(element),
            Type::Struct(fields) => fields.types.iter().all(is_element),
            Type::Function(Signature { result, params, .. }) => {
                (*result == TypeId::VOID || is_element(result))
                    && params.iter().all(|param| *param == TypeId::METADATA || is_element(param))
            }
            Type::Ptr(address_space) => *address_space < 1 << 24,
            _ => true,
        };
        if !is_valid {
            return self.no_type(start, Code::TypeMismatch, "LLVM has no such type");
        }
        let id = self.types.intern(ty);
        let extents = &mut self.type_tables.extents;
        while extents.len() <= id.index() {
            let (first, others): (Option<&TypeId>, &[TypeId]) = match &self.types
                [TypeId::new(extents.len())]
            {
                Type::Array { element, .. } | Type::Vector { element, .. } => (Some(element), &[]),
                Type::Struct(fields) => (None, &fields.types),
                Type::Function(signature) => (Some(&signature.result), &signature.params),
                Type::Target(target) => (None, &target.types),
                _ => (None, &[]),
            };
            extents
                .push(Extent::around(first.into_iter().chain(others).map(|t| extents[t.index()])));
        }
        match extents[id.index()].is_within_limits() {
            true => id,
            false => self.no_type(start, Code::Limit, "this type is too deep or too large"),
        }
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
        Ok((rest, Type::Function(Signature { result, params: params[..].into(), variadic })))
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
        let target = TargetType { name, types: types.into(), integers: integers.into() };
        Ok((input, Type::Target(Box::new(target))))
    }

    /// Rule `struct_type`.
    fn struct_type(&mut self, start: Input<'a>) -> Parsed<'a, TypeId> {
        let (input, ()) = token("<")(start)?;
        if !input.starts_with(b"\"") {
            let (rest, fields) = terminated(|i| self.fields(i), token(">")).parse(input)?;
            return Ok((rest, self.checked(start, Type::Struct(fields))));
        }
        let (body, name) = terminated(string.map(unescape), token(",")).parse(input)?;
        // MLIR's printer spells a struct out at every use, and always in the same way.
        if let Some(&(ty, text)) = self.type_tables.structs.get(&name)
            && let Some(rest) = body.strip_prefix(text)
        {
            return Ok((blank(rest), ty));
        }
        let (close, fields) = match after(body, "opaque") {
            Some(rest) => (rest, None),
            None => self.fields(body).map(|(rest, fields)| (rest, Some(fields)))?,
        };
        let (rest, ()) = token(">")(close)?;
        if let Some(&(ty, _)) = self.type_tables.structs.get(&name) {
            if self.types.fields(ty) != fields.as_ref() {
                self.note(input, Code::Redefined, "this struct has another body elsewhere");
            }
            return Ok((rest, ty));
        }
        if let Some(fields) = &fields {
            self.checked(start, Type::Struct(fields.clone()));
        }
        let symbol =
            if name.is_empty() { Symbol::Numbered(0) } else { Symbol::Named(name.clone()) };
        let id = self.types.structs.push(NamedStruct { name: symbol, fields });
        let ty = self.types.intern(Type::Named(id));
        self.type_tables.structs.insert(name, (ty, &body[..=body.len() - close.len()]));
        Ok((rest, ty))
    }

    /// Rule `fields`.
    fn fields(&mut self, input: Input<'a>) -> Parsed<'a, Fields> {
        let packed = after(input, "packed");
        let mut types = TypeList::new();
        let (rest, ()) = list(packed.unwrap_or(input), PARENS, |input| {
            self.inner_type(input).map(|(rest, ty)| (rest, types.push(ty)))
        })?;
        Ok((rest, Fields { types: types[..].into(), packed: packed.is_some() }))
    }

    /// Rule `vector_type`, from behind its keyword.
    fn vector_type(&mut self, input: Input<'a>) -> Parsed<'a, TypeId> {
        let (rest, Shaped { dimensions, scalable, element }) = self.shape(input)?;
        let len = if let [len] = dimensions[..] { u32::try_from(len).unwrap_or(0) } else { 0 };
        Ok((rest, self.checked(input, Type::Vector { len, scalable, element })))
    }

    /// Rule `shape`.
    pub(super) fn shape(&mut self, input: Input<'a>) -> Parsed<'a, Shaped> {
        let (mut input, ()) = token("<")(input)?;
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
        let (rest, element) = terminated(|i| self.ty(i), token(">")).parse(input)?;
        Ok((rest, Shaped { dimensions, scalable, element }))
    }
}
