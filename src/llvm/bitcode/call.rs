//! `call`, `invoke` and `callbr`.

use super::fault::{Result, fail, pick};
use super::function::BodyReader;
use super::globals::calling_convention;
use super::instruction::Operation;
use super::operators::flags;
use super::part::Slot;
use super::reader::Typed;
use super::stream::Fields;
use crate::ir::{Bundle, Call, CallId, MetaOperand, Op, Run, TypeId, Value};
use crate::vocabulary::{FAST_MATH, Flags, TailKind};

/// The bits of a call's second number. Its convention lies above the first.
const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const HAS_TYPE: u64 = 1 << 15;
const NO_TAIL: u64 = 1 << 16;
const HAS_FLAGS: u64 = 1 << 17;

/// [`HAS_TYPE`] for an `invoke`, whose convention starts at the first bit.
const INVOKE_HAS_TYPE: u64 = 1 << 13;

/// In a bundle, this says that the next operand is metadata.
const METADATA_FOLLOWS: u64 = 1 << 31;

/// `bits` without `has_type`, which LLVM has set since release 3.7.
#[inline]
fn explicit(bits: u64, has_type: u64) -> Result<u64> {
    if bits & has_type == 0 { fail!(Unknown: "form of call") } else { Ok(bits & !has_type) }
}

impl BodyReader<'_, '_> {
    pub fn call(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let (attributes, bits) = (fields.next()?, explicit(fields.next()?, HAS_TYPE)?);
        let flags =
            if bits & HAS_FLAGS != 0 { flags(FAST_MATH, fields.next()?)? } else { Flags::empty() };
        if let [_, callee, ref arguments @ ..] = *fields.0
            && !self.tables.debug_intrinsics.is_empty()
            && let Some(Typed { value: Value::Arg(index), ty: TypeId::VOID }) =
                self.known(self.next_number().wrapping_sub(callee as u32))
        {
            fields.rest();
            return self.debug_call(self.tables.debug_intrinsics[index as usize], arguments);
        }
        let kinds =
            [(NO_TAIL, TailKind::NoTail), (MUST_TAIL, TailKind::MustTail), (TAIL, TailKind::Tail)];
        let tail = kinds.into_iter().find(|&(bit, _)| bits & bit != 0).map(|(_, kind)| kind);
        let convention = (bits & !(MUST_TAIL | NO_TAIL | HAS_FLAGS)) >> 1;
        let (call, ty) = self.call_site(attributes, convention, tail, fields)?;
        Ok((Op::Call(call), flags, ty))
    }

    pub fn invoke(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let (attributes, convention) = (fields.next()?, explicit(fields.next()?, INVOKE_HAS_TYPE)?);
        let destinations = fields.take(2)?;
        let (call, ty) = self.call_site(attributes, convention, None, fields)?;
        self.push_blocks(destinations)?;
        Ok((Op::Invoke(call), Flags::empty(), ty))
    }

    pub fn call_branch(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let (attributes, bits) = (fields.next()?, explicit(fields.next()?, HAS_TYPE)?);
        let (default, count) = (fields.take(1)?, fields.next()?);
        let others = fields.take(count)?;
        let (call, ty) = self.call_site(attributes, bits >> 1, None, fields)?;
        self.push_blocks(default)?;
        self.push_blocks(others)?;
        Ok((Op::CallBr(call), Flags::empty(), ty))
    }

    /// Reads the type, the callee and the arguments. Yields the call and the type of its result.
    #[inline(always)]
    fn call_site(
        &mut self,
        attributes: u64,
        convention: u64,
        tail: Option<TailKind>,
        fields: &mut Fields<'_>,
    ) -> Result<(CallId, TypeId)> {
        let signature = self.tables.ty(fields.next()?)?;
        self.push_typed(fields)?;
        let mut arg_count = 0;
        let result = loop {
            let Some(called) = self.module.types.signature(signature) else {
                return fail!("the type of a call is no function type");
            };
            match called.params.get(arg_count as usize) {
                Some(&TypeId::METADATA) => self.push_metadata(fields.next()?)?,
                Some(&ty) => self.push_value(fields, ty)?,
                None if called.variadic && !fields.is_empty() => _ = self.push_typed(fields)?,
                None => break called.result,
            }
            arg_count += 1;
        };
        let bundles = if self.bundles.is_empty() { Run::default() } else { self.push_bundles()? };
        let attributes = self.tables.attribute_list(attributes)?;
        let calling_conv = calling_convention(convention)?;
        let call = Call { signature, attributes, calling_conv, tail, arg_count, bundles };
        Ok((self.body.calls.push(call), result))
    }

    /// The number of the slot that an argument names, which counts back as that of a value does.
    pub fn slot_of_argument(&self, distance: u64) -> u64 {
        self.next_number().wrapping_sub(distance as u32).into()
    }

    #[inline(never)]
    fn push_metadata(&mut self, distance: u64) -> Result {
        let operand = match self.slot(self.slot_of_argument(distance))? {
            Slot::Metadata(value) => MetaOperand::Node(value),
            Slot::Local(number) => MetaOperand::Local(self.wrapped(number)),
            Slot::List(_) => return fail!("a `!DIArgList` is the argument of an ordinary call"),
        };
        let operand = self.body.meta_operands.push(operand);
        self.push(Value::Meta(operand));
        Ok(())
    }

    #[inline(never)]
    fn push_bundles(&mut self) -> Result<Run> {
        let records = std::mem::take(&mut self.bundles);
        let (first, mut rest) = (self.body.bundles.len(), Fields(&records));
        while !rest.is_empty() {
            let len = rest.next()?;
            let mut fields = Fields(rest.take(len)?);
            let tag = pick(&self.tables.bundle_tags, fields.next()?, "bundle tag")?;
            let mut operand_count = 0;
            while let Some(&next) = fields.0.first() {
                match next {
                    METADATA_FOLLOWS => self.push_metadata(fields.take(2)?[1])?,
                    _ => _ = self.push_typed(&mut fields)?,
                }
                operand_count += 1;
            }
            self.body.bundles.push(Bundle { tag, operand_count });
        }
        Ok(Run::between(first, self.body.bundles.len()))
    }
}
