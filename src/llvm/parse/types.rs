//! Types and their definitions.

use std::sync::Arc;

use nom::combinator::cut;
use nom::sequence::{preceded, terminated};
use nom::{Err, Parser};
use rustc_hash::FxHashMap;

use super::error::{Parsed, Reason, Stop, excerpt, expected};
use super::state::Reader;
use super::token::{
    CURLY, Input, ROUND, after, after_keyword, clause, digits, keyword, list, parens, peek, punct,
    skip, string, symbol, uint32, uint64, word,
};
use super::unit::OrderedMap;
use crate::ascii::Prefix;
use crate::diag::{Code, Problem};
use crate::ir::{
    Entity, Fields, MAX_INT_BITS, MAX_NESTING, NamedStruct, Offset, Signature, Symbol, TargetType,
    Type, TypeId,
};
use crate::vocabulary::FloatKind;

/// A name for a type that is no struct is replaced by that type, so names that use names could
/// make a type exponentially long. This bounds the parts that one name may stand for.
const MAX_ALIAS_PARTS: usize = 1 << 16;

#[derive(Clone, Copy)]
struct TypeName {
    ty: TypeId,
    /// Of its definition, or else of its first use.
    offset: Offset,
    defined: bool,
    /// How deep the type that it stands for nests.
    depth: usize,
}

#[derive(Clone, Default)]
pub struct TypeNames<'a> {
    /// Shared by all stretches, unless one defines a type.
    names: Arc<OrderedMap<Symbol<'a>, TypeName>>,
    /// The depth and the number of parts of the types that have been measured.
    extents: FxHashMap<TypeId, (usize, usize)>,
    /// Counts every first use and definition.
    pub changes: usize,
}

impl TypeNames<'_> {
    pub fn len(&self) -> usize {
        self.names.len()
    }
}

/// The type that each of some short texts has last stood for.
pub struct RecentTypes(Box<[(u128, Option<TypeId>); 128]>);

impl Default for RecentTypes {
    fn default() -> Self {
        Self(Box::new([(0, None); _]))
    }
}

/// At most 16 bytes, from a bracket to the first that could close it.
#[derive(Clone, Copy)]
struct ShortType {
    text: u128,
    len: usize,
}

impl ShortType {
    #[inline(always)]
    fn at(i: Input<'_>) -> Option<Self> {
        let bytes = i.first_chunk::<16>()?;
        // In ASCII, each of the three closing brackets is two after its opening one.
        let len = bytes.iter().position(|&byte| byte == bytes[0] + 2)? + 1;
        Some(Self { text: u128::from_le_bytes(*bytes) << (128 - 8 * len), len })
    }

    #[inline(always)]
    fn place(self) -> usize {
        let folded = (self.text >> 64) as u64 ^ (self.text as u64).rotate_left(29);
        (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as usize
    }
}

/// Whether `word` starts a type.
pub fn is_type_word(word: &[u8]) -> bool {
    match word {
        [b'i' | b'b', width @ ..] if digits(width).is_some_and(|(rest, _)| rest.is_empty()) => true,
        b"void" | b"ptr" | b"label" | b"metadata" | b"token" | b"x86_amx" | b"x86_mmx"
        | b"target" => true,
        _ => FloatKind::from_ll(word).is_some(),
    }
}

/// The commonest types, when a comma, or a space and no suffix, follows. Everything else takes the long way.
#[inline(always)]
pub fn common_type(i: Input<'_>) -> Option<(Input<'_>, TypeId)> {
    // A table, since no branch could foresee which it is.
    const fn place(start: u32) -> usize {
        (start.wrapping_mul(0x9e37b78f) >> 28) as usize
    }
    const TABLE: &[(u32, TypeId, u8); 16] = &{
        use TypeId as T;
        let mut all = [(u32::MAX, T::VOID, 0); 16];
        let mut rows: &[(&[u8; 3], TypeId, u8)] = &[
            (b"ptr", T::PTR, 3),
            (b"i64", T::I64, 3),
            (b"i32", T::I32, 3),
            (b"i16", T::I16, 3),
            (b"i8 ", T::I8, 2),
            (b"i8,", T::I8, 2),
            (b"i1 ", T::I1, 2),
            (b"i1,", T::I1, 2),
        ];
        while let [([a, b, c], ty, len), rest @ ..] = rows {
            let start = u32::from_le_bytes([*a, *b, *c, 0]);
            assert!(all[place(start)].2 == 0);
            (all[place(start)], rows) = ((start, *ty, *len), rest);
        }
        all
    };
    // With room for all that is looked at, and the mask on `len`, no index needs a check.
    let next = i.first_chunk::<6>()?;
    let start = u32::from_le_bytes([next[0], next[1], next[2], next[3]]) & 0xff_ffff;
    let (ty, rest) = match TABLE[place(start)] {
        (known, ty, len) if known == start => (ty, &i[usize::from(len & 3)..]),
        _ => (TypeId::VOID, i.behind(b"void")?),
    };
    match rest {
        [b',', ..] => Some((rest, ty)),
        [b' ', b'%' | b'@' | b'0'..=b'9' | b'-' | b'[' | b'n' | b'p', ..] => Some((&rest[1..], ty)),
        _ => None,
    }
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn intern(&mut self, ty: Type<'a>) -> TypeId {
        self.unit.module.types.intern(ty)
    }

    #[inline]
    pub fn pointer(&mut self, address_space: u32) -> TypeId {
        if address_space == 0 { TypeId::PTR } else { self.intern(Type::Ptr(address_space)) }
    }

    /// Rule `type`, where `void` makes no sense.
    #[inline(always)]
    pub fn ty(&mut self, i: Input<'a>) -> Parsed<'a, TypeId> {
        let (rest, ty) = self.result_type(i)?;
        if ty == TypeId::VOID {
            self.invalid(i, "only the result of a function can be `void`");
        }
        Ok((rest, ty))
    }

    /// Rule `type`.
    #[inline(always)]
    pub fn result_type(&mut self, i: Input<'a>) -> Parsed<'a, TypeId> {
        match common_type(i) {
            Some(found) => Ok(found),
            None => self.any_type(i),
        }
    }

    #[inline(never)]
    fn any_type(&mut self, start: Input<'a>) -> Parsed<'a, TypeId> {
        let (mut i, mut ty) = match peek(start) {
            b'%' => self.named_type(start)?,
            b'[' | b'<' | b'{' => self.bracketed_type(start)?,
            _ => self.word_type(start)?,
        };
        // Rule `type_suffix`.
        loop {
            (i, ty) = match peek(i) {
                b'(' => self.nested(i, |reader, i| reader.function_type(i, ty))?,
                b'*' => (skip(&i[1..]), self.typed_pointer(start, ty, 0)),
                b'a' if after_keyword("addrspace", i).is_some() => {
                    let (i, space) = terminated(|i| self.address_space(i), punct(b'*')).parse(i)?;
                    (i, self.typed_pointer(start, ty, space.unwrap_or(0)))
                }
                _ => return Ok((i, ty)),
            };
        }
    }

    /// An array, a vector or a struct. Most are short, and come in few spellings.
    fn bracketed_type(&mut self, start: Input<'a>) -> Parsed<'a, TypeId> {
        // Deeper down, the same text could nest too deep.
        let short = ShortType::at(start).filter(|_| self.depth == 0);
        if let Some(short) = short
            && let (known, Some(ty)) = self.recent_types.0[short.place()]
            && known == short.text
        {
            return Ok((skip(&start[short.len..]), ty));
        }
        let inner =
            if peek(start) == b'[' { Self::array_type } else { Self::struct_or_vector_type };
        let (i, ty) = self.nested(start, inner)?;
        // A finding must be made again, and a typed pointer must be noted again.
        if let Some(short) = short
            && skip(&start[short.len..]).len() == i.len()
            && self.unit.findings.is_empty()
            && !start[..short.len].iter().any(|byte| b"*;".contains(byte))
        {
            self.recent_types.0[short.place()] = (short.text, Some(ty));
        }
        Ok((i, ty))
    }

    /// `T*` is read as `ptr`.
    fn typed_pointer(&mut self, at: Input<'a>, pointee: TypeId, address_space: u32) -> TypeId {
        if matches!(pointee, TypeId::VOID | TypeId::LABEL | TypeId::METADATA | TypeId::TOKEN) {
            self.unsuited(at, "what a pointer points to", pointee);
        }
        self.pointee = Some(pointee);
        self.pointer(address_space)
    }

    fn word_type(&mut self, start: Input<'a>) -> Parsed<'a, TypeId> {
        let (i, word) = word(start);
        let ty = match word {
            b"void" => TypeId::VOID,
            b"label" => TypeId::LABEL,
            b"metadata" => TypeId::METADATA,
            b"token" => TypeId::TOKEN,
            b"float" => TypeId::FLOAT,
            b"double" => TypeId::DOUBLE,
            b"bfloat" => TypeId::BFLOAT,
            b"x86_amx" => self.intern(Type::X86Amx),
            b"x86_mmx" => {
                self.intern(Type::Vector { len: 1, scalable: false, element: TypeId::I64 })
            }
            b"target" => return self.nested(i, Self::target_type),
            b"ptr" => {
                let (i, space) = self.address_space(i)?;
                if peek(i) == b'*' {
                    self.invalid(start, "`ptr*` is not a type; write `ptr`");
                }
                return Ok((i, self.pointer(space.unwrap_or(0))));
            }
            [letter @ (b'i' | b'b'), width @ ..]
                if !width.is_empty() && width.iter().all(u8::is_ascii_digit) =>
            {
                let ty = self.integer_type(start, digits(width).map_or(u64::MAX, |(_, bits)| bits));
                match (letter, &self.types()[ty]) {
                    (b'b', &Type::Int(bits)) => self.intern(Type::Byte(bits)),
                    _ => ty,
                }
            }
            _ => match FloatKind::from_ll(word) {
                Some(kind) => self.intern(Type::Float(kind)),
                None => return expected(start, "a type"),
            },
        };
        Ok((i, ty))
    }

    fn integer_type(&mut self, at: Input<'a>, bits: u64) -> TypeId {
        match u32::try_from(bits) {
            Ok(8) => TypeId::I8,
            Ok(32) => TypeId::I32,
            Ok(64) => TypeId::I64,
            Ok(bits @ 1..=MAX_INT_BITS) => self.intern(Type::Int(bits)),
            _ => {
                let message = format!("an integer type has from 1 to {MAX_INT_BITS} bits");
                self.error(if bits == 0 { Code::InvalidIr } else { Code::Limit }, at, message);
                TypeId::I64
            }
        }
    }

    /// Rule `address_space`, if it is next.
    #[inline(always)]
    pub fn address_space(&mut self, i: Input<'a>) -> Parsed<'a, Option<u32>> {
        if peek(i) != b'a' {
            return Ok((i, None));
        }
        clause("addrspace", parens(|i| self.address_space_number(i))).parse(i)
    }

    fn address_space_number(&mut self, i: Input<'a>) -> Parsed<'a, u32> {
        let (rest, space) = match string(i) {
            Ok((rest, name)) => (rest, self.layout.named_address_space(&name)),
            Err(_) => uint32.map(|space| (space < 1 << 24).then_some(space)).parse(i)?,
        };
        if space.is_none() {
            self.invalid(i, "an address space is below 2^24, or is named by the data layout");
        }
        Ok((rest, space.unwrap_or(0)))
    }

    /// Rule `array_type`.
    fn array_type(&mut self, i: Input<'a>) -> Parsed<'a, TypeId> {
        let (at, len) = preceded(punct(b'['), cut(terminated(uint64, keyword("x")))).parse(i)?;
        let (i, element) = terminated(|i| self.ty(i), punct(b']')).parse(at)?;
        if !self.can_be_member(element) || self.types()[element] == Type::X86Amx {
            self.unsuited(at, "an element of an array", element);
        }
        Ok((i, self.intern(Type::Array { len, element })))
    }

    fn can_be_member(&self, ty: TypeId) -> bool {
        !matches!(self.types()[ty], Type::Label | Type::Metadata | Type::Token | Type::Function(_))
    }

    fn struct_or_vector_type(&mut self, i: Input<'a>) -> Parsed<'a, TypeId> {
        if !starts_struct(i) {
            return self.vector_type(i);
        }
        let (i, fields) = self.struct_fields(i)?;
        Ok((i, self.intern(Type::Struct(fields))))
    }

    /// Rule `vector_type`.
    fn vector_type(&mut self, start: Input<'a>) -> Parsed<'a, TypeId> {
        let shape = (clause("vscale", keyword("x")), terminated(uint32, keyword("x")));
        let (at, (vscale, len)) = preceded(punct(b'<'), cut(shape)).parse(start)?;
        let (i, mut element) = terminated(|i| self.ty(i), punct(b'>')).parse(at)?;
        if len == 0 {
            self.invalid(start, "a vector needs at least one element");
        }
        match &self.types()[element] {
            Type::Int(_) | Type::Byte(_) | Type::Float(_) | Type::Ptr(_) => {}
            Type::Target(target) if *target.name == *b"llvm.test.vectorelement" => {}
            _ => {
                self.unsuited(at, "an element of a vector", element);
                element = TypeId::I8;
            }
        }
        Ok((i, self.intern(Type::Vector { len, scalable: vscale.is_some(), element })))
    }

    /// Rule `struct_type`.
    fn struct_fields(&mut self, i: Input<'a>) -> Parsed<'a, Fields> {
        let (i, packed) = after(b'<', i).map_or((i, false), |i| (i, true));
        let base = self.stacks.types.len();
        let (i, ()) = list(CURLY, i, |at| {
            let (i, field) = self.ty(at)?;
            if !self.can_be_member(field) {
                self.unsuited(at, "a field", field);
            }
            self.stacks.types.push(field);
            Ok((i, ()))
        })?;
        let (i, ()) = if packed { punct(b'>')(i)? } else { (i, ()) };
        Ok((i, Fields { types: self.stacks.types.drain(base..).collect(), packed }))
    }

    /// Rule `parameter_types`.
    fn function_type(&mut self, start: Input<'a>, result: TypeId) -> Parsed<'a, TypeId> {
        let base = self.stacks.types.len();
        let mut variadic = false;
        let (i, ()) = list(ROUND, start, |i| {
            if let Some(parsed) = ellipsis(i) {
                variadic = true;
                return parsed;
            }
            let (i, param) = self.parameter_type(i)?;
            self.stacks.types.push(param);
            Ok((i, ()))
        })?;
        let params = self.stacks.types.drain(base..).collect();
        let result = self.checked_result(start, result);
        Ok((i, self.intern(Type::Function(Signature { result, params, variadic }))))
    }

    pub fn parameter_type(&mut self, at: Input<'a>) -> Parsed<'a, TypeId> {
        let (i, ty) = self.ty(at)?;
        if matches!(self.types()[ty], Type::Function(_) | Type::Label) {
            self.unsuited(at, "a parameter", ty);
        }
        Ok((i, ty))
    }

    /// `ty`, or `void` after an error if no function can return it.
    pub fn checked_result(&mut self, at: Input<'a>, ty: TypeId) -> TypeId {
        if matches!(self.types()[ty], Type::Function(_) | Type::Label | Type::Metadata) {
            self.unsuited(at, "the result of a function", ty);
            return TypeId::VOID;
        }
        ty
    }

    /// Rule `target_type`, behind its keyword.
    fn target_type(&mut self, start: Input<'a>) -> Parsed<'a, TypeId> {
        let (mut i, name) = preceded(punct(b'('), string).parse(start)?;
        let (mut types, mut integers) = (Vec::new(), Vec::new());
        while let Some(rest) = after(b',', i) {
            (i, ()) = if peek(rest).is_ascii_digit() || !integers.is_empty() {
                uint32.map(|integer| integers.push(integer)).parse(rest)?
            } else {
                (|i| self.result_type(i)).map(|ty| types.push(ty)).parse(rest)?
            };
        }
        let (i, ()) = punct(b')')(i)?;
        let counts = match &*name {
            b"aarch64.svcount" => Some((0, 0)),
            b"riscv.vector.tuple" => Some((1, 1)),
            b"amdgcn.named.barrier" => Some((0, 1)),
            _ => None,
        };
        if let Some((t, n)) = counts.filter(|&counts| counts != (types.len(), integers.len())) {
            let name = excerpt(&name);
            self.invalid(start, format!("`{name}` takes {t} type and {n} integer parameters"));
        }
        let target = TargetType { name, types: types.into(), integers: integers.into() };
        Ok((i, self.intern(Type::Target(Box::new(target)))))
    }

    fn named_type(&mut self, at: Input<'a>) -> Parsed<'a, TypeId> {
        let (i, name) = symbol(b'%', at)?;
        let known = match self.type_names.names.get(&name) {
            Some(&known) => known,
            None => self.declare_struct(name, self.offset(at)),
        };
        if self.depth + known.depth > MAX_NESTING {
            return Err(Err::Failure(Stop::at(at, Reason::TooDeep)));
        }
        Ok((i, known.ty))
    }

    fn declare_struct(&mut self, name: Symbol<'a>, offset: Offset) -> TypeName {
        let structs = &mut self.unit.module.types.structs;
        let id = structs.push(NamedStruct { name: name.clone(), fields: None });
        let known = TypeName { ty: self.intern(Type::Named(id)), offset, defined: false, depth: 0 };
        Arc::make_mut(&mut self.type_names.names).insert(name, known);
        self.type_names.changes += 1;
        known
    }

    /// Rule `type_definition`.
    pub fn type_definition(&mut self, start: Input<'a>) -> Parsed<'a, ()> {
        let offset = self.offset(start);
        let (i, name) = symbol(b'%', start)?;
        let (i, _) = (punct(b'='), keyword("type")).parse(i)?;
        self.type_names.changes += 1;
        let opaque = after_keyword("opaque", i);
        if opaque.is_none() && !starts_struct(i) {
            return self.type_alias(i, name, offset);
        }
        let known = match self.type_names.names.get(&name) {
            Some(&known) => known,
            None => self.declare_struct(name.clone(), offset),
        };
        let (i, fields) = match opaque {
            Some(i) => (i, None),
            None => (|i| self.nested(i, Self::struct_fields)).map(Some).parse(i)?,
        };
        match self.types()[known.ty] {
            Type::Named(id) if !known.defined => {
                self.unit.module.types.structs[id].fields = fields;
                Arc::make_mut(&mut self.type_names.names)[&name] =
                    TypeName { offset, defined: true, ..known };
            }
            _ => self.redefined_type(&name, offset, known.offset),
        }
        Ok((i, ()))
    }

    fn type_alias(&mut self, i: Input<'a>, name: Symbol<'a>, offset: Offset) -> Parsed<'a, ()> {
        let (rest, mut ty) = self.ty(i)?;
        let (depth, parts) = self.extent(ty);
        if parts > MAX_ALIAS_PARTS {
            let message = format!("`%{name}` stands for more than {MAX_ALIAS_PARTS} types");
            self.error(Code::Limit, i, message);
            ty = TypeId::I8;
        }
        let alias = TypeName { ty, offset, defined: true, depth };
        match Arc::make_mut(&mut self.type_names.names).insert(name.clone(), alias) {
            None => {}
            Some(known) if known.defined => self.redefined_type(&name, offset, known.offset),
            Some(known) => {
                let message = format!("`%{name}` is no struct, so it must be defined before use");
                let problem = Problem::error(Code::InvalidIr, offset, message);
                self.report(problem.with_related(known.offset, "used here"));
            }
        }
        Ok((rest, ()))
    }

    fn redefined_type(&mut self, name: &Symbol<'a>, offset: Offset, first: Offset) {
        let problem =
            Problem::error(Code::Redefined, offset, format!("`%{name}` is defined twice"));
        self.report(problem.with_related(first, "first defined here"));
    }

    /// How deep `ty` nests and how many parts it has, when written out.
    fn extent(&mut self, ty: TypeId) -> (usize, usize) {
        if let Some(&known) = self.type_names.extents.get(&ty) {
            return known;
        }
        let parts = match &self.types()[ty] {
            Type::Named(_) => Vec::new(),
            Type::Function(signature) => [&[signature.result], &*signature.params].concat(),
            Type::Target(target) => target.types.to_vec(),
            _ => self.types().members(ty).to_vec(),
        };
        let extent = parts.into_iter().fold((0, 1usize), |(depth, count), part| {
            let inner = self.extent(part);
            (depth.max(inner.0 + 1), count.saturating_add(inner.1))
        });
        self.type_names.extents.insert(ty, extent);
        extent
    }

    /// Reports the type names that are never defined, and a struct that contains itself.
    pub fn check_type_names(&mut self) {
        let names = std::mem::take(&mut self.type_names.names);
        // For each type, `None` until it is reached, then whether it is on the path from the root.
        let mut on_path = vec![None; self.types().table.len()];
        for (name, known) in names.iter() {
            if !known.defined {
                let message = format!("the type `%{name}` is never defined");
                self.report(Problem::error(Code::Undefined, known.offset, message));
            }
            let mut work = vec![(known.ty, false)];
            let mut is_cyclic = false;
            while let Some((ty, leaving)) = work.pop() {
                match on_path[ty.index()] {
                    _ if leaving => on_path[ty.index()] = Some(false),
                    Some(open) => is_cyclic |= open,
                    None => {
                        on_path[ty.index()] = Some(true);
                        work.push((ty, true));
                        work.extend(self.types().members(ty).iter().map(|&part| (part, false)));
                    }
                }
            }
            if is_cyclic {
                let message = format!("`%{name}` is, or holds, a struct that contains itself");
                self.report(Problem::error(Code::InvalidIr, known.offset, message));
            }
        }
    }
}

pub fn starts_struct(i: Input<'_>) -> bool {
    peek(after(b'<', i).unwrap_or(i)) == b'{'
}

/// Takes a `...`, which must end its list. `None` if something else is next.
#[inline]
pub fn ellipsis(i: Input<'_>) -> Option<Parsed<'_, ()>> {
    let rest = skip(i.behind(b"...")?);
    Some(punct(b')')(rest).map(|_| (rest, ())))
}
