//! MLIR's types as LLVM's.

use super::extent::Extent;
use super::{Builder, Built};
use crate::diag::Code;
use crate::ir::{
    Entity, Fields, MAX_INT_BITS, NamedStruct, Signature, Symbol, TargetType, Type, TypeId,
};
use crate::mlir::document::Attr;
use crate::mlir::op::{self, ValueId};

impl<'a> Builder<'_, 'a> {
    #[inline]
    pub(super) fn ty(&self, ty: op::TypeId) -> TypeId {
        self.known.types[ty].0
    }

    #[inline]
    pub(super) fn type_of(&self, value: ValueId) -> TypeId {
        self.ty(self.document.value(value).ty)
    }

    #[inline]
    pub(super) fn as_type(&self, attr: Attr) -> Option<TypeId> {
        if let Attr::Type(ty) = attr { Some(self.ty(ty)) } else { None }
    }

    /// Converts the types that the document has gained.
    pub(super) fn convert_types(&mut self) -> Built {
        let document = self.document;
        for id in (self.known.types.len()..document.types.table.len()).map(op::TypeId::new) {
            self.offset = document.types.offsets[id];
            let mut parts = Vec::new();
            let mut ty = self.converted(document.ty(id), &mut parts);
            let mut extent = Extent::around(parts.iter().map(|&part| self.known.types[part].1));
            if !self.is_valid(&ty) {
                return Err(self.fault(Code::TypeMismatch, "LLVM has no such type"));
            } else if !extent.is_within_limits() {
                return Err(self.fault(Code::Limit, "this type is too deep or too large"));
            }
            if let op::Type::Struct { name: Some(name), fields, .. } = document.ty(id) {
                let name =
                    if name.is_empty() { Symbol::Numbered(0) } else { Symbol::Named(name.clone()) };
                let fields =
                    if let (Type::Struct(own), Some(_)) = (ty, fields) { Some(own) } else { None };
                let own = NamedStruct { name, fields };
                let restored = self.restored_type(&own);
                ty = restored.unwrap_or_else(|| Type::Named(self.module.types.structs.push(own)));
                // LLVM spells only its name.
                extent = Extent::around([].into_iter());
            }
            self.known.types.push((self.module.types.intern(ty), extent));
        }
        Ok(())
    }

    /// `ty` without any name. Its parts are added to `parts`.
    fn converted(&self, ty: &op::Type<'a>, parts: &mut Vec<op::TypeId>) -> Type<'a> {
        let mut part = |&part: &op::TypeId| {
            parts.push(part);
            self.ty(part)
        };
        match *ty {
            op::Type::Int(bits) | op::Type::Unsigned(bits) => Type::Int(bits),
            op::Type::Float(kind) => Type::Float(kind),
            op::Type::Vector { len, scalable, ref element } => {
                Type::Vector { len, scalable, element: part(element) }
            }
            // The parser makes no mapping.
            op::Type::Void | op::Type::Mapping { .. } => Type::Void,
            op::Type::Label => Type::Label,
            op::Type::Metadata => Type::Metadata,
            op::Type::Token => Type::Token,
            op::Type::X86Amx => Type::X86Amx,
            op::Type::Ptr(address_space) => Type::Ptr(address_space),
            op::Type::Array { len, ref element } => Type::Array { len, element: part(element) },
            op::Type::Struct { ref fields, packed, .. } => {
                Type::Struct(Fields { types: fields.iter().flatten().map(part).collect(), packed })
            }
            op::Type::Function { ref result, ref params, variadic } => {
                let result = part(result);
                Type::Function(Signature {
                    result,
                    params: params.iter().map(part).collect(),
                    variadic,
                })
            }
            op::Type::Target { ref name, ref types, ref integers } => {
                let (name, integers) = (name.clone(), integers.clone());
                Type::Target(
                    TargetType { name, types: types.iter().map(part).collect(), integers }.into(),
                )
            }
        }
    }

    pub(super) fn is_valid(&self, ty: &Type<'_>) -> bool {
        use Type::*;
        let types = &self.module.types;
        let is_element =
            |&part: &TypeId| !matches!(types[part], Void | Label | Metadata | Function(_));
        match ty {
            Int(bits) => (1..=MAX_INT_BITS).contains(bits),
            Vector { len, element, .. } => {
                *len > 0
                    && matches!(types[*element], Int(_) | Byte(_) | Float(_) | Ptr(_) | Target(_))
            }
            Array { element, .. } => is_element(element),
            Struct(fields) => fields.types.iter().all(is_element),
            Function(Signature { result, params, .. }) => {
                (*result == TypeId::VOID || is_element(result))
                    && params.iter().all(|param| *param == TypeId::METADATA || is_element(param))
            }
            Ptr(address_space) => *address_space < 1 << 24,
            _ => true,
        }
    }
}
