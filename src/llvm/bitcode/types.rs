//! The table of types.

use rustc_hash::{FxHashMap, FxHashSet};

use super::codes::ty;
use super::fault::{Result, fail, narrow, pick};
use super::reader::Extents;
use super::stream::{Record, Span, Stream};
use crate::ir::{
    Fields, MAX_INT_BITS, NamedStruct, Signature, Symbol, TargetType, Type, TypeId, Types,
};
use crate::vocabulary::FloatKind;

/// However small its file, a type may have this many parts when it is written out.
const PARTS_ALLOWED: usize = 1 << 16;

struct TypeReader<'t, 'a> {
    types: &'t mut Types<'a>,
    table: Vec<TypeId>,
    /// The named structs that were used before their turn, as typed pointers made possible.
    ahead: FxHashMap<u64, TypeId>,
    /// For the next struct or target type.
    name: Vec<u8>,
    names: FxHashSet<Vec<u8>>,
    nameless: u32,
}

/// Yields the type that each number stands for.
pub fn read<'a>(stream: &Stream<'a>, span: Span, types: &mut Types<'a>) -> Result<Vec<TypeId>> {
    let (table, ahead, name, names) = Default::default();
    let mut reader = TypeReader { types, table, ahead, name, names, nameless: 0 };
    stream.records(span, &mut Vec::new(), &mut |record| reader.record(record))?;
    let TypeReader { table, ahead, .. } = reader;
    if ahead.iter().any(|(&number, ty)| table.get(number as usize) != Some(ty)) {
        return fail!("a type that is no named struct is used before its definition");
    }
    let mut extents = Extents::new("a type", PARTS_ALLOWED + stream.bytes.len() * 8);
    for (id, ty) in types.table.iter() {
        let (first, others): (_, &[TypeId]) = match ty {
            Type::Named(_) => (None, &[]),
            Type::Function(signature) => (Some(signature.result), &signature.params),
            Type::Target(target) => (None, &target.types),
            _ => (None, types.members(id)),
        };
        extents.push(first.iter().chain(others).copied(), 1)?;
    }
    Ok(table)
}

pub fn address_space(number: u64) -> Result<u32> {
    if number >> 24 == 0 { Ok(number as u32) } else { fail!("there is no address space {number}") }
}

impl<'a> TypeReader<'_, 'a> {
    fn record(&mut self, Record { code, mut fields, .. }: Record<'_, 'a>) -> Result {
        let ty = match code {
            ty::COUNT => return Ok(()),
            ty::NAME => {
                self.name = fields.text();
                return Ok(());
            }
            ty::VOID => Type::Void,
            ty::LABEL => Type::Label,
            ty::METADATA => Type::Metadata,
            ty::TOKEN => Type::Token,
            ty::X86_AMX => Type::X86Amx,
            ty::X86_MMX => Type::Vector { len: 1, scalable: false, element: TypeId::I64 },
            ty::HALF => Type::Float(FloatKind::Half),
            ty::BFLOAT => Type::Float(FloatKind::BFloat),
            ty::FLOAT => Type::Float(FloatKind::Float),
            ty::DOUBLE => Type::Float(FloatKind::Double),
            ty::X86_FP80 => Type::Float(FloatKind::X86Fp80),
            ty::FP128 => Type::Float(FloatKind::Fp128),
            ty::PPC_FP128 => Type::Float(FloatKind::PpcFp128),
            ty::INTEGER => Type::Int(width(fields.next()?)?),
            ty::BYTE => Type::Byte(width(fields.next()?)?),
            ty::POINTER => Type::Ptr(address_space(fields.next()?)?),
            ty::TYPED_POINTER => {
                let _pointee = fields.next()?;
                Type::Ptr(address_space(fields.or_zero())?)
            }
            ty::ARRAY => Type::Array { len: fields.next()?, element: self.member(fields.next()?)? },
            ty::VECTOR => {
                let (len, element) = (narrow(fields.next()?)?, self.member(fields.next()?)?);
                let is_scalar = matches!(
                    self.types[element],
                    Type::Int(_) | Type::Byte(_) | Type::Float(_) | Type::Ptr(_) | Type::Target(_)
                );
                if len == 0 || !is_scalar {
                    return fail!("a vector is empty, or not of numbers or pointers");
                }
                Type::Vector { len, scalable: fields.or_zero() != 0, element }
            }
            ty::STRUCT => Type::Struct(self.fields(fields.next()?, fields.rest())?),
            ty::NAMED_STRUCT => {
                let fields = self.fields(fields.next()?, fields.rest())?;
                self.named_struct(Some(fields))?
            }
            ty::OPAQUE => self.named_struct(None)?,
            ty::FUNCTION => {
                let (variadic, result) = (fields.next()? != 0, self.part(fields.next()?));
                let params: Box<[_]> = fields.rest().iter().map(|&ty| self.part(ty)).collect();
                let is_no_value = |ty| matches!(self.types[ty], Type::Label | Type::Function(_));
                if is_no_value(result)
                    || result == TypeId::METADATA
                    || params.iter().any(|&ty| is_no_value(ty) || ty == TypeId::VOID)
                {
                    return fail!("a function takes or returns what is no value");
                }
                Type::Function(Signature { result, params, variadic })
            }
            ty::TARGET => {
                let count = fields.next()?;
                let types = fields.take(count)?.iter().map(|&ty| pick(&self.table, ty, "type"));
                let types = types.collect::<Result<_>>()?;
                let integers = fields.rest().iter().map(|&n| narrow(n)).collect::<Result<_>>()?;
                let name = std::mem::take(&mut self.name).into();
                Type::Target(Box::new(TargetType { name, types, integers }))
            }
            _ => return fail!(Unknown: "kind of type ({code})"),
        };
        self.table.push(self.types.intern(ty));
        fields.end("a type")
    }

    fn part(&mut self, number: u64) -> TypeId {
        let known = usize::try_from(number).ok().and_then(|index| self.table.get(index));
        known.copied().unwrap_or_else(|| {
            *self.ahead.entry(number).or_insert_with(|| {
                let id = self
                    .types
                    .structs
                    .push(NamedStruct { name: Symbol::Numbered(0), fields: None });
                self.types.intern(Type::Named(id))
            })
        })
    }

    fn member(&mut self, number: u64) -> Result<TypeId> {
        let ty = self.part(number);
        match self.types[ty] {
            Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Function(_) => {
                fail!("`{}` cannot be part of another type", self.types.describe(ty))
            }
            _ => Ok(ty),
        }
    }

    fn fields(&mut self, packed: u64, members: &[u64]) -> Result<Fields> {
        let types = members.iter().map(|&member| self.member(member)).collect::<Result<_>>()?;
        Ok(Fields { types, packed: packed != 0 })
    }

    fn named_struct(&mut self, fields: Option<Fields>) -> Result<Type<'a>> {
        let name = match std::mem::take(&mut self.name) {
            name if name.is_empty() => {
                self.nameless += 1;
                Symbol::Numbered(self.nameless - 1)
            }
            name if self.names.insert(name.clone()) => Symbol::Named(name.into()),
            _ => return fail!("two structs have one name"),
        };
        let named = NamedStruct { name, fields };
        Ok(match self.ahead.get(&(self.table.len() as u64)).map(|&ty| &self.types[ty]) {
            Some(&Type::Named(id)) => {
                self.types.structs[id] = named;
                Type::Named(id)
            }
            _ => Type::Named(self.types.structs.push(named)),
        })
    }
}

pub fn width(bits: u64) -> Result<u32> {
    match u32::try_from(bits) {
        Ok(bits @ 1..=MAX_INT_BITS) => Ok(bits),
        _ => fail!("an integer cannot have {bits} bits"),
    }
}
