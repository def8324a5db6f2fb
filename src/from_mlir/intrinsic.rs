//! The callee and the arguments of an operation that stands for a call of an intrinsic.
//!
//! What an older MLIR writes becomes a call of the older intrinsic, which
//! [`crate::intrinsic::upgrade`] then mends.

use super::call::{Argument, CallSite};
use super::{Builder, Built, Unread};
use crate::diag::Code;
use crate::intrinsic::{Immediate, Intrinsic, Param, Pattern, Traits};
use crate::ir::{
    AttrSetId, AttrValue, Attribute, ConstKind, GlobalId, MdValue, MetaOperand, Signature, Type,
    TypeId, Value,
};
use crate::mlir::dialect::{Key, Kind, Opcode};
use crate::mlir::document::{Attr, Operation};
use crate::mlir::targets;
use crate::vocabulary::AttrKind;

/// The intrinsics that take a stack slot itself, and no cast of one.
const TAKE_SLOTS: [&str; 5] =
    ["lifetime.start", "lifetime.end", "gcroot", "localescape", "stackprotector"];

impl Builder<'_, '_> {
    /// `site` comes with the operands as its arguments, and leaves with those of the call.
    pub(super) fn intrinsic(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, '_>,
        site: &mut CallSite,
    ) -> Built<GlobalId> {
        if let Some(attr) = unread.take(Key::Range) {
            let range = self.constant_range(attr).ok_or_else(|| self.malformed(Key::Range))?;
            site.result_attributes = self.set_of(AttrKind::Range, range);
        }
        let name = if operation.code() == Opcode::CallIntrinsic {
            let name = self.required(unread, Key::Intrin, |attr| self.document.string(attr))?;
            if !name.starts_with(b"llvm.") || name.contains(&0) {
                return Err(self.malformed(Key::Intrin));
            }
            name.into_owned()
        } else if *operation.row == targets::ROW {
            self.target_intrinsic(operation, unread, site)?
        } else {
            return self.own_intrinsic(operation, unread, site);
        };
        let intrinsic = Intrinsic::find(&name);
        let signature = self.intrinsic_type(intrinsic, site);
        Ok(self.declare_intrinsic(&name, intrinsic, signature))
    }

    /// The intrinsic that an operation of the dialect table stands for.
    fn own_intrinsic(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, '_>,
        site: &mut CallSite,
    ) -> Built<GlobalId> {
        let (intrinsic, own) = Intrinsic::of_operation(operation.row.name.as_bytes())
            .ok_or_else(|| self.refusal(operation, Code::Unsupported, "is not supported"))?;
        for (index, param) in intrinsic.scheme().params.iter().enumerate() {
            if let Some(argument) = self.property_argument(unread, param)? {
                site.args.insert(index.min(site.args.len()), argument);
            }
        }
        if let Some(pointer) = own.aligned_argument {
            self.align_masked_access(unread, site, pointer)?;
        }
        // What is left is the size that a lifetime marker had before LLVM 22.
        if let Some(attr) = unread.take(Key::Size) {
            let size = self.scalar(attr, TypeId::I64).ok_or_else(|| self.malformed(Key::Size))?;
            site.args.insert(0, Argument::plain(Value::Const(size), TypeId::I64));
        }
        site.is_strict = own.has(Traits::STRICT_FP);
        let key = (intrinsic.name, self.intrinsic_type(Some(intrinsic), site));
        Ok(self.known.intrinsics.get(&key).copied().unwrap_or_else(|| {
            let name = [b"llvm.", intrinsic.name.as_bytes()].concat();
            let declared = self.declare_intrinsic(&name, Some(intrinsic), key.1);
            *self.known.intrinsics.entry(key).or_insert(declared)
        }))
    }

    /// The type at which `site` calls `intrinsic`. Marks the arguments that it demands.
    fn intrinsic_type(&mut self, intrinsic: Option<Intrinsic>, site: &mut CallSite) -> TypeId {
        let scheme = intrinsic.map(Intrinsic::scheme);
        let takes_slots = intrinsic.is_some_and(|it| TAKE_SLOTS.contains(&it.name));
        for (index, argument) in site.args.iter_mut().enumerate() {
            // The table does not say which arguments of a target's intrinsic are immediate.
            argument.is_demanded = takes_slots
                || scheme.is_none_or(|scheme| {
                    scheme.is_partial
                        || scheme.params.get(index).is_some_and(|it| it.must_be_constant)
                });
        }
        let fixed = scheme.filter(|it| it.variadic).map(|it| it.params.len());
        let params = site.args.iter().take(fixed.unwrap_or(usize::MAX)).map(|arg| arg.ty).collect();
        let signature = Signature { result: site.result, params, variadic: fixed.is_some() };
        self.module.types.intern(Type::Function(signature))
    }

    /// Declares the intrinsic `name` at the type `ty`, with the suffixes that this type takes.
    fn declare_intrinsic(
        &mut self,
        name: &[u8],
        intrinsic: Option<Intrinsic>,
        ty: TypeId,
    ) -> GlobalId {
        let types = &self.module.types;
        let symbol = intrinsic.and_then(|it| it.symbol(types, types.signature(ty)?));
        self.declare(symbol.as_deref().unwrap_or(name), ty)
    }

    fn set_of(&mut self, kind: AttrKind, value: AttrValue) -> AttrSetId {
        self.module.attributes.set(vec![Attribute::Known(kind, value)])
    }

    /// The argument for `param`, if the operation holds it as a property.
    fn property_argument(
        &mut self,
        unread: &mut Unread<'_, '_>,
        param: &Param,
    ) -> Built<Option<Argument>> {
        let Some((key, kind)) = param.attribute else { return Ok(None) };
        let attr = self.required(unread, key, Some)?;
        let metadata = match (kind, Key::Scope.kind()) {
            (Immediate::Keyword { prefix, cases }, _) => {
                let number = self.document.number(attr);
                let case = cases.iter().find(|case| Some(case.1) == number);
                let (word, _) = case.ok_or_else(|| self.malformed(key))?;
                MdValue::Text(self.text([prefix, word].concat().into_bytes().into()))
            }
            (Immediate::Scope, Kind::Metadata(name)) => {
                self.document.node(attr, name).ok_or_else(|| self.malformed(key))?;
                let scope = self.metadata(attr)?;
                self.tuple(&[scope])
            }
            _ => {
                let ty = match (param.pattern, attr) {
                    (Pattern::Exactly(ty), _) => ty,
                    (_, Attr::Int(_, Some(ty)) | Attr::Number(_, Some(ty))) => self.ty(ty),
                    _ => TypeId::I64,
                };
                let constant = self.scalar(attr, ty).ok_or_else(|| self.malformed(key))?;
                return Ok(Some(Argument::plain(Value::Const(constant), ty)));
            }
        };
        let operand = self.body.meta_operands.push(MetaOperand::Node(metadata));
        Ok(Some(Argument::plain(Value::Meta(operand), TypeId::METADATA)))
    }

    /// Moves `alignment` to the argument at `pointer`, and gives a load its optional last operand.
    fn align_masked_access(
        &mut self,
        unread: &mut Unread<'_, '_>,
        site: &mut CallSite,
        pointer: usize,
    ) -> Built {
        let align = self.alignment(unread, Key::Alignment32)?;
        if let (Some(align), Some(argument)) = (align, site.args.get_mut(pointer)) {
            argument.attributes = self.set_of(AttrKind::Align, AttrValue::Int(align.bytes()));
        }
        if site.result != TypeId::VOID && site.args.len() == 2 {
            let poison = self.module.constants.intern(site.result, ConstKind::Poison);
            site.args.push(Argument::plain(Value::Const(poison), site.result));
        }
        Ok(())
    }
}
