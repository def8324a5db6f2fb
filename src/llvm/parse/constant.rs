//! Constants, other than expressions.

use nom::Parser;
use nom::sequence::separated_pair;

use super::error::{Parsed, expected};
use super::expression::expression_op;
use super::float::float;
use super::number::integer;
use super::state::Reader;
use super::token::{
    ANGLE, CURLY, Input, ROUND, SQUARE, after, comma, digits, flag, list, parens, peek, punct,
    skip, string, symbol, word,
};
use super::types::starts_struct;
use super::unit::GlobalUse;
use crate::ascii::Prefix;
use crate::diag::Code;
use crate::ir::{ConstId, ConstKind, Entity, GlobalId, InlineAsm, Symbol, Type, TypeId, low_bits};

const RECENT_INTS: usize = 1024;

/// A cache before the table of constants, whose hashing was a twentieth of all parsing.
pub struct RecentInts(Box<[Option<(i64, TypeId, ConstId)>; RECENT_INTS]>);

impl Default for RecentInts {
    fn default() -> Self {
        Self(Box::new([None; RECENT_INTS]))
    }
}

/// Whether `word` starts a constant.
pub fn is_constant_word(word: &[u8]) -> bool {
    match word {
        b"true"
        | b"false"
        | b"null"
        | b"none"
        | b"undef"
        | b"poison"
        | b"zeroinitializer"
        | b"c"
        | b"splat"
        | b"asm"
        | b"blockaddress"
        | b"dso_local_equivalent"
        | b"no_cfi"
        | b"ptrauth"
        | [b'u' | b's' | b'f', b'0', b'x', ..] => true,
        _ => expression_op(word).is_some(),
    }
}

#[inline(always)]
fn small_integer(i: Input<'_>) -> Option<(Input<'_>, i64)> {
    let (rest, magnitude) = digits(i.behind(b"-").unwrap_or(i))?;
    let value = match peek(i) {
        b'-' => 0i64.checked_sub_unsigned(magnitude)?,
        _ => i64::try_from(magnitude).ok()?,
    };
    (!matches!(peek(rest), b'.' | b'x')).then(|| (skip(rest), value))
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn make(&mut self, ty: TypeId, kind: ConstKind<'a>) -> ConstId {
        self.unit.module.constants.intern(ty, kind)
    }

    #[inline]
    pub fn int(&mut self, ty: TypeId, value: i64) -> ConstId {
        let slot =
            &mut self.recent_ints.0[(value as usize).wrapping_add(ty.index() * 97) % RECENT_INTS];
        match *slot {
            Some((known, known_ty, constant)) if (known, known_ty) == (value, ty) => constant,
            _ => {
                let module = &mut self.unit.module;
                slot.insert((value, ty, module.constants.int(&module.types, ty, value))).2
            }
        }
    }

    #[inline]
    pub fn type_of(&self, constant: ConstId) -> TypeId {
        self.unit.module.constants[constant].ty
    }

    /// Reports that `what` cannot be a `ty`, and makes something that can.
    #[cold]
    fn misfit(&mut self, at: Input<'a>, what: &str, ty: TypeId) -> ConstId {
        self.unsuited(at, what, ty);
        self.make(ty, ConstKind::Poison)
    }

    /// Rule `typed_constant`.
    #[inline]
    pub fn typed_constant(&mut self, i: Input<'a>) -> Parsed<'a, ConstId> {
        let (i, ty) = self.ty(i)?;
        self.constant(i, ty)
    }

    /// Rule `constant`. The result has type `ty`, even after an error.
    #[inline(never)]
    pub fn constant(&mut self, i: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        match small_integer(i) {
            Some((rest, value)) if self.types().int_or_byte_bits(ty).is_some() => {
                Ok((rest, self.int(ty, value)))
            }
            _ => self.other_constant(i, ty),
        }
    }

    #[inline(never)]
    fn other_constant(&mut self, i: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        match peek(i) {
            b'0'..=b'9' | b'-' | b'+' => self.number(i, ty),
            b'@' => {
                let (rest, name) = symbol(b'@', i)?;
                Ok((rest, self.address_of(i, name, ty, None)))
            }
            b'[' | b'{' | b'<' => self.nested(i, |reader, i| reader.aggregate(i, ty)),
            _ => self.word_constant(i, ty),
        }
    }

    fn number(&mut self, i: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        if let Ok((rest, literal)) = float(i) {
            let Type::Float(kind) = self.types()[ty] else {
                return Ok((rest, self.misfit(i, "a floating-point number", ty)));
            };
            let bits = literal.bits_as(kind).unwrap_or_else(|| {
                let message = format!("this number does not fit a `{}`", kind.ll());
                self.error(Code::TypeMismatch, i, message);
                [0, 0]
            });
            return Ok((rest, self.make(ty, ConstKind::Float(bits))));
        }
        let (rest, value) = integer(i)?;
        if self.types().int_or_byte_bits(ty).is_none() {
            return Ok((rest, self.misfit(i, "an integer", ty)));
        }
        let module = &mut self.unit.module;
        Ok((rest, module.constants.big_int(&module.types, ty, &value)))
    }

    /// The address of the global `name`, which is written at `at` with type `ty`.
    #[inline(always)]
    pub fn address_of(
        &mut self,
        at: Input<'a>,
        name: Symbol<'a>,
        ty: TypeId,
        called_as: Option<TypeId>,
    ) -> ConstId {
        if ty != TypeId::PTR && !matches!(self.types()[ty], Type::Ptr(_)) {
            return self.misfit(at, "the address of a global", ty);
        }
        let id = self.unit.use_global(GlobalUse { name, ty, called_as }, self.offset(at));
        let constants = &mut self.unit.module.constants;
        let address = &mut self.unit.global_uses[id.index()].address;
        *address.get_or_insert_with(|| constants.intern(ty, ConstKind::Global(id)))
    }

    /// The global that a constant of type `ty` is derived from.
    pub fn base_global(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, GlobalId> {
        let (i, name) = symbol(b'@', at)?;
        let usage = GlobalUse { name, ty, called_as: None };
        Ok((i, self.unit.use_global(usage, self.offset(at))))
    }

    fn word_constant(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        let (i, word) = word(at);
        let has_values =
            !matches!(self.types()[ty], Type::Label | Type::Metadata | Type::Function(_));
        let constant = match word {
            b"true" | b"false" if ty == TypeId::I1 => self.int(ty, (word == b"true").into()),
            b"null" if matches!(self.types()[ty], Type::Ptr(_)) => self.make(ty, ConstKind::Zero),
            b"none" if ty == TypeId::TOKEN => self.make(ty, ConstKind::Zero),
            b"undef" if has_values => self.make(ty, ConstKind::Undef),
            b"poison" if has_values => self.make(ty, ConstKind::Poison),
            b"zeroinitializer" if has_values && self.has_zero(ty) => {
                let module = &mut self.unit.module;
                module.constants.zero(&module.types, ty)
            }
            b"true" | b"false" | b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer" => {
                self.misfit(at, &format!("`{}`", word.escape_ascii()), ty)
            }
            [b'u' | b's' | b'f', b'0', b'x', ..] => return self.number(at, ty),
            b"c" => return self.byte_string(i, ty),
            b"splat" => return self.nested(i, |reader, i| reader.splat(i, ty)),
            b"ptrauth" => return self.nested(i, |reader, i| reader.signed_pointer(i, ty)),
            b"blockaddress" => return self.block_address(i, ty),
            b"dso_local_equivalent" | b"no_cfi" => {
                let (i, global) = self.base_global(i, ty)?;
                let kind = match word {
                    b"no_cfi" => ConstKind::NoCfi(global),
                    _ => ConstKind::DsoLocalEquivalent(global),
                };
                return Ok((i, self.make(ty, kind)));
            }
            _ if expression_op(word).is_some() => {
                let (i, expression) = self.expression(at)?;
                if self.type_of(expression) == ty {
                    return Ok((i, expression));
                }
                self.expect_type(at, "this expression", self.type_of(expression), ty);
                return Ok((i, self.make(ty, ConstKind::Poison)));
            }
            _ => return expected(at, "a value"),
        };
        Ok((i, constant))
    }

    fn has_zero(&self, ty: TypeId) -> bool {
        match &self.types()[ty] {
            Type::Target(target) => match &*target.name {
                b"spirv.Image" | b"spirv.SignedImage" => false,
                b"aarch64.svcount" | b"riscv.vector.tuple" => true,
                name => name.starts(b"spirv."),
            },
            _ => true,
        }
    }

    fn byte_string(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        let (i, bytes) = string(at)?;
        let element = self.types().member(ty, 0).filter(|&it| self.types()[it] == Type::Byte(8));
        let element = element.unwrap_or(TypeId::I8);
        let found = self.intern(Type::Array { len: bytes.len() as u64, element });
        self.expect_type(at, "this string", found, ty);
        Ok((i, self.unit.module.constants.bytes(ty, bytes)))
    }

    fn splat(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        let (i, element) = parens(|i| self.typed_constant(i)).parse(at)?;
        let Type::Vector { element: wanted, .. } = self.types()[ty] else {
            return Ok((i, self.misfit(at, "a `splat`", ty)));
        };
        self.expect_type(at, "this element", self.type_of(element), wanted);
        Ok((i, self.unit.module.constants.splat(ty, element)))
    }

    /// Rule `block_address`, behind its keyword.
    fn block_address(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        let names = separated_pair(|i| self.base_global(i, ty), comma, |i| symbol(b'%', i));
        let (i, (function, block)) = parens(names).parse(at)?;
        let block = self.unit.use_block(function, block, self.offset(at));
        Ok((i, self.make(ty, ConstKind::BlockAddress(function, block))))
    }

    /// Rule `signed_pointer`, behind its keyword.
    fn signed_pointer(&mut self, at: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        let (i, operands) = self.constant_operands(at)?;
        let constants = &self.unit.module.constants;
        let is_pointer = |id: &ConstId| matches!(self.types()[constants[*id].ty], Type::Ptr(_));
        let is_int =
            |id: &ConstId, ty| constants[*id].ty == ty && constants[*id].as_int().is_some();
        let fits = match &operands[..] {
            [pointer, key, rest @ ..] if rest.len() <= 3 => {
                is_pointer(pointer)
                    && constants[*pointer].ty == ty
                    && is_int(key, TypeId::I32)
                    && rest.first().is_none_or(|number| is_int(number, TypeId::I64))
                    && rest.iter().skip(1).all(is_pointer)
            }
            _ => false,
        };
        if !fits {
            let message = "`ptrauth` takes a pointer of its own type and an `i32` key, then \
                           perhaps an `i64` and up to two pointers";
            self.error(Code::TypeMismatch, at, message);
        }
        Ok((i, self.make(ty, ConstKind::PtrAuth(operands.into()))))
    }

    /// `"(" [typed_constant {"," typed_constant}] ")"`.
    pub fn constant_operands(&mut self, i: Input<'a>) -> Parsed<'a, Vec<ConstId>> {
        let mut operands = Vec::new();
        let (i, ()) =
            list(ROUND, i, |i| self.typed_constant(i).map(|(i, found)| (i, operands.push(found))))?;
        Ok((i, operands))
    }

    /// A shortcut through rule `aggregate`, for a table that is well formed and all plain numbers.
    fn table(&mut self, start: Input<'a>, ty: TypeId) -> Option<(Input<'a>, ConstId)> {
        let types = self.types();
        let element = types.table_element(ty)?;
        let spelling = types.describe(element);
        let number = |at: Input<'a>| {
            let (i, found) = word(at);
            match types[element] {
                _ if found != spelling.as_bytes() => None,
                Type::Int(width) => {
                    small_integer(i).map(|(i, value)| (i, low_bits(value as u64, width)))
                }
                Type::Float(kind) => {
                    let (i, literal) = float(i).ok()?;
                    Some((i, literal.bits_as(kind)?[0]))
                }
                _ => None,
            }
        };
        let mut numbers = Vec::new();
        let (i, ()) = list(SQUARE, start, |at| match number(at) {
            Some((i, bits)) => Ok((i, numbers.push(bits))),
            None => expected(at, "a number"),
        })
        .ok()?;
        (types.member_count(ty) == Some(numbers.len() as u64))
            .then(|| (i, self.unit.module.constants.numbers(ty, numbers.into())))
    }

    /// Rule `aggregate`.
    fn aggregate(&mut self, start: Input<'a>, ty: TypeId) -> Parsed<'a, ConstId> {
        if let Some(table) = self.table(start, ty) {
            return Ok(table);
        }
        let is_struct = starts_struct(start);
        let packed = after(b'<', start).filter(|_| is_struct);
        let (what, brackets, len) = match (peek(start), &self.types()[ty]) {
            _ if is_struct => {
                let fields = self.types().fields(ty).filter(|f| f.packed == packed.is_some());
                let what = if packed.is_some() { "a packed struct" } else { "a plain struct" };
                (what, CURLY, fields.map(|fields| fields.types.len() as u64))
            }
            (b'[', &Type::Array { len, .. }) => ("an array", SQUARE, Some(len)),
            (b'[', _) => ("an array", SQUARE, None),
            (_, &Type::Vector { len, scalable: false, .. }) => {
                ("a vector", ANGLE, Some(len.into()))
            }
            _ => ("a vector of listed elements", ANGLE, None),
        };
        let base = self.stacks.constants.len();
        let (i, ()) = list(brackets, packed.unwrap_or(start), |at| {
            let (i, element) = self.typed_constant(at)?;
            let index = (self.stacks.constants.len() - base) as u64;
            if let Some(wanted) = len.and(self.types().member(ty, index)) {
                self.expect_type(at, "this element", self.type_of(element), wanted);
            }
            self.stacks.constants.push(element);
            Ok((i, ()))
        })?;
        let (i, ()) = if packed.is_some() { punct(b'>')(i)? } else { (i, ()) };
        let count = (self.stacks.constants.len() - base) as u64;
        let constant = match len {
            None => self.misfit(start, what, ty),
            Some(len) if len != count => self.misfit(start, &format!("{what} of {count}"), ty),
            // LLVM reads `[]` so.
            Some(0) if !is_struct => self.make(ty, ConstKind::Poison),
            Some(_) => {
                let module = &mut self.unit.module;
                module.constants.aggregate(&module.types, ty, &self.stacks.constants[base..])
            }
        };
        self.stacks.constants.truncate(base);
        Ok((i, constant))
    }

    /// Rule `inline_asm`, behind its keyword.
    pub fn inline_asm(&mut self, i: Input<'a>) -> Parsed<'a, ConstId> {
        let (i, side_effects) = flag("sideeffect", i);
        let (i, align_stack) = flag("alignstack", i);
        let (i, intel_dialect) = flag("inteldialect", i);
        let (i, unwinds) = flag("unwind", i);
        let (i, (text, constraints)) = separated_pair(string, comma, string).parse(i)?;
        let asm =
            InlineAsm { text, constraints, side_effects, align_stack, intel_dialect, unwinds };
        Ok((i, self.make(TypeId::PTR, ConstKind::Asm(Box::new(asm)))))
    }
}
