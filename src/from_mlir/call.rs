//! Calls of every kind: of functions, of intrinsics and of inline assembly.

use std::mem;

use smallvec::SmallVec;

use super::{Builder, Built, Unread};
use crate::ir::{
    AttrSetId, AttrValue, Attribute, Bundle, Call, ConstKind, InlineAsm, Op, Run, Signature, Type,
    TypeId, Value,
};
use crate::mlir::dialect::{Key, Opcode};
use crate::mlir::document::Operation;
use crate::mlir::op::ValueId;
use crate::vocabulary::{AttrKind, TailKind};

#[derive(Clone, Copy)]
pub struct Argument {
    pub value: Value,
    pub ty: TypeId,
    pub attributes: AttrSetId,
    /// Whether LLVM may need it as a constant or a stack slot.
    pub is_demanded: bool,
}

impl Argument {
    pub fn plain(value: Value, ty: TypeId) -> Self {
        Self { value, ty, attributes: AttrSetId::EMPTY, is_demanded: false }
    }
}

/// The arguments and the result of the call at hand.
pub struct CallSite {
    pub args: Vec<Argument>,
    /// `void` if there is none.
    pub result: TypeId,
    pub result_attributes: AttrSetId,
    /// Whether the call is `strictfp`.
    pub is_strict: bool,
}

impl<'a> Builder<'_, 'a> {
    /// Adds the callee, the arguments and the operands of bundles. The call may have a `result`
    /// that the operation lacks.
    pub(super) fn call(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
        result: &mut TypeId,
    ) -> Built<Op> {
        let mut operands = self.document.list(operation.operands);
        let (bundles, bundled) = self.bundles(unread, &mut operands)?;
        let named_callee = match operation.code() {
            Opcode::Call | Opcode::Invoke => Some(match unread.take(Key::Callee) {
                Some(symbol) => Value::Const(self.address_of(symbol)?),
                None => self
                    .value(*operands.split_off_first().ok_or_else(|| self.misshapen(operation))?)?,
            }),
            _ => None,
        };
        let mut site = self.call_site(operation, unread, operands, *result)?;
        let callee = match named_callee {
            Some(callee) => callee,
            None if operation.code() == Opcode::InlineAsm => self.inline_asm(unread)?,
            None => {
                let global = self.intrinsic(operation, unread, &mut site)?;
                Value::Const(self.address(global))
            }
        };
        *result = site.result;
        let is_signature = |&ty: &TypeId| self.module.types.signature(ty).is_some();
        let signature = (self
            .optional(unread, Key::VarCalleeType, |a| self.as_type(a).filter(is_signature))?)
        .or_else(|| self.declared_signature(callee, &site, operation.code()))
        .unwrap_or_else(|| self.signature_of(&site));

        let mut attributes = self.function_attributes(unread)?;
        if site.is_strict {
            attributes.push(Attribute::Known(AttrKind::StrictFP, AttrValue::Unit));
        }
        let function = if attributes.is_empty() {
            AttrSetId::EMPTY
        } else {
            self.module.attributes.set(attributes)
        };
        let mut params = SmallVec::<[_; 8]>::new();
        site.args.iter().for_each(|arg| params.push(arg.attributes));
        let is_asm = operation.code() == Opcode::InlineAsm;
        let tail_key = if is_asm { Key::AsmTailKind } else { Key::TailCallKind };
        let call = Call {
            signature,
            attributes: self.module.attributes.list(function, site.result_attributes, &params),
            calling_conv: self.calling_convention(unread)?,
            tail: self.keyword(unread, tail_key, TailKind::from_mlir)?,
            arg_count: site.args.len() as u32,
            bundles,
        };
        self.body.operands.push(callee);
        for argument in site.args.drain(..) {
            if argument.is_demanded || is_asm {
                self.demand_next();
            }
            self.body.operands.push(argument.value);
        }
        self.locals.spare_args = site.args;
        for &operand in bundled {
            let value = self.value(operand)?;
            self.body.operands.push(value);
        }
        let call = self.body.calls.push(call);
        Ok(if operation.code() == Opcode::Invoke { Op::Invoke(call) } else { Op::Call(call) })
    }

    fn call_site(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, '_>,
        operands: &[ValueId],
        result: TypeId,
    ) -> Built<CallSite> {
        let document = self.document;
        let args = mem::take(&mut self.locals.spare_args);
        let mut site =
            CallSite { args, result, result_attributes: AttrSetId::EMPTY, is_strict: false };
        for &operand in operands {
            site.args.push(Argument::plain(self.value(operand)?, self.type_of(operand)));
        }
        let sets = site.args.iter_mut().map(|arg| &mut arg.attributes);
        if operation.code() == Opcode::InlineAsm {
            // Where assembly has no result, `mlir-translate` takes the first entry for the result's.
            let written =
                document.property(operation, Key::OperandAttrs).and_then(|a| document.array(a));
            let is_shifted = written.is_some_and(|written| written.len() > operands.len());
            let shift =
                (is_shifted && operation.results.len == 0).then_some(&mut site.result_attributes);
            self.parameter_sets(unread, Key::OperandAttrs, shift.into_iter().chain(sets))?;
        } else {
            self.parameter_sets(unread, Key::ArgAttrs, sets)?;
            self.parameter_sets(unread, Key::ResAttrs, [&mut site.result_attributes])?;
        }
        Ok(site)
    }

    /// The type of the function that `callee` names, if `site` fits it. A call that does not say
    /// that it is variadic is not, unless it is of an intrinsic.
    fn declared_signature(&self, callee: Value, site: &CallSite, opcode: Opcode) -> Option<TypeId> {
        let ty = self.module.globals[self.module.as_global(callee)?].value_type;
        let Signature { result, params, variadic } = self.module.types.signature(ty)?;
        if *variadic && matches!(opcode, Opcode::Call | Opcode::Invoke) {
            return None;
        }
        let fixed = site.args.iter().take(if *variadic { params.len() } else { usize::MAX });
        (*result == site.result && fixed.map(|arg| &arg.ty).eq(params)).then_some(ty)
    }

    /// The type of a function that takes and gives just what `site` does.
    fn signature_of(&mut self, site: &CallSite) -> TypeId {
        let params = site.args.iter().map(|arg| arg.ty).collect();
        let signature = Signature { result: site.result, params, variadic: false };
        self.module.types.intern(Type::Function(signature))
    }

    /// Adds the call's bundles, and splits their operands off the end of `operands`.
    fn bundles<'o>(
        &mut self,
        unread: &mut Unread<'_, '_>,
        operands: &mut &'o [ValueId],
    ) -> Built<(Run, &'o [ValueId])> {
        let document = self.document;
        let mut list = |key| self.optional(unread, key, |attr| document.array(attr));
        let sizes = list(Key::BundleSizes)?.unwrap_or_default();
        let tags = list(Key::BundleTags)?.unwrap_or_default();
        if sizes.len() != tags.len() {
            return Err(self.malformed(Key::BundleTags));
        }
        let (first, mut own) = (self.body.bundles.len(), operands.len());
        for (&size, &tag) in sizes.iter().zip(tags) {
            let tag = document.string(tag).ok_or_else(|| self.malformed(Key::BundleTags))?;
            let size = document.number(size).filter(|&size: &u32| size as usize <= own);
            let operand_count = size.ok_or_else(|| self.malformed(Key::BundleSizes))?;
            own -= operand_count as usize;
            let tag = self.text(tag);
            self.body.bundles.push(Bundle { tag, operand_count });
        }
        let bundled = operands.split_off(own..).unwrap_or_default();
        Ok((Run::between(first, self.body.bundles.len()), bundled))
    }

    fn inline_asm(&mut self, unread: &mut Unread<'_, '_>) -> Built<Value> {
        let document = self.document;
        let asm = InlineAsm {
            text: self.required(unread, Key::AsmString, |attr| document.string(attr))?,
            constraints: self.required(unread, Key::Constraints, |attr| document.string(attr))?,
            side_effects: unread.flag(Key::HasSideEffects),
            align_stack: unread.flag(Key::IsAlignStack),
            intel_dialect: self.optional(unread, Key::AsmDialect, |attr| document.integer(attr))?
                == Some(1),
            unwinds: false,
        };
        Ok(Value::Const(self.module.constants.intern(TypeId::PTR, ConstKind::Asm(Box::new(asm)))))
    }
}
