//! The records of instructions, other than calls. Each leaves its operands at the end of the body's.

use super::codes::inst as code;
use super::fault::{Result, fail, narrow, pick};
use super::function::BodyReader;
use super::operators::{self, alignment, flags, ordering};
use super::stream::{Fields, signed};
use super::types::address_space;
use crate::ir::layout::{DataLayout, TypeLayout};
use crate::ir::{self, Access, Align, Op, Type, TypeId, Value};
use crate::vocabulary::{FAST_MATH, Flags};

/// What an instruction does, and the type of its result.
pub type Operation = (Op, Flags, TypeId);

fn plain(op: Op, ty: TypeId) -> Operation {
    (op, Flags::empty(), ty)
}

fn flag(flag: Flags, is_set: u64) -> Flags {
    if is_set != 0 { flag } else { Flags::empty() }
}

impl BodyReader<'_, '_> {
    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        self.body.operands.push(value);
    }

    #[inline(always)]
    pub fn push_typed(&mut self, fields: &mut Fields<'_>) -> Result<TypeId> {
        let operand = self.typed(fields)?;
        self.push(operand.value);
        Ok(operand.ty)
    }

    #[inline(always)]
    pub fn push_value(&mut self, fields: &mut Fields<'_>, ty: TypeId) -> Result {
        self.value(fields, ty).map(|value| self.push(value))
    }

    pub fn push_blocks(&mut self, numbers: &[u64]) -> Result {
        numbers.iter().try_for_each(|&number| self.block(number).map(|block| self.push(block)))
    }

    /// A type that values can have.
    #[inline(always)]
    fn value_type(&self, fields: &mut Fields<'_>) -> Result<TypeId> {
        match self.tables.ty(fields.next()?)? {
            TypeId::VOID | TypeId::LABEL | TypeId::METADATA => {
                fail!("a value has a type that has none")
            }
            ty => Ok(ty),
        }
    }

    #[inline(always)]
    pub fn instruction(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<Operation> {
        Ok(match code {
            code::LOAD | code::ATOMIC_LOAD => {
                self.push_typed(fields)?;
                let ty = self.value_type(fields)?;
                let (access, flags) = self.access(fields, ty, code == code::ATOMIC_LOAD)?;
                (Op::Load(access), flags, ty)
            }
            code::STORE | code::ATOMIC_STORE => {
                let address = self.typed(fields)?;
                let ty = self.push_typed(fields)?;
                self.push(address.value);
                let (access, flags) = self.access(fields, ty, code == code::ATOMIC_STORE)?;
                (Op::Store(access), flags, TypeId::VOID)
            }
            code::GEP => self.gep(fields)?,
            code::CALL => self.call(fields)?,
            code::BINARY => {
                let ty = self.push_typed(fields)?;
                self.push_value(fields, ty)?;
                let types = &self.module.types;
                let is_float = matches!(types[types.scalar(ty)], Type::Float(_));
                let (op, flags) = operators::binary(fields.next()?, is_float, fields.or_zero())?;
                (op, flags, ty)
            }
            code::CAST => {
                self.push_typed(fields)?;
                let ty = self.value_type(fields)?;
                let (op, flags) = operators::cast(fields.next()?, fields.or_zero())?;
                (op, flags, ty)
            }
            code::COMPARE => {
                let ty = self.push_typed(fields)?;
                self.push_value(fields, ty)?;
                let (op, flags) = operators::comparison(fields.next()?, fields.or_zero())?;
                (op, flags, self.module.shaped_like(ty, TypeId::I1)?)
            }
            code::BR if fields.0.len() == 1 => {
                self.push_blocks(fields.rest())?;
                plain(Op::Br, TypeId::VOID)
            }
            code::BR => {
                let destinations = fields.take(2)?;
                self.push_value(fields, TypeId::I1)?;
                self.push_blocks(destinations)?;
                plain(Op::CondBr, TypeId::VOID)
            }
            code::PHI => self.phi(fields)?,
            code::ALLOCA => self.alloca(fields)?,
            code::RET => {
                if !fields.is_empty() {
                    self.push_typed(fields)?;
                }
                plain(Op::Ret, TypeId::VOID)
            }
            code::SELECT => {
                let first = self.typed(fields)?;
                let second = self.value(fields, first.ty)?;
                self.push_typed(fields)?;
                self.body.operands.extend([first.value, second]);
                (Op::Select, flags(FAST_MATH, fields.or_zero())?, first.ty)
            }
            code::EXTRACT_VALUE => self.member_access(Op::ExtractValue, fields)?,
            code::INSERT_VALUE => self.member_access(Op::InsertValue, fields)?,
            code::UNREACHABLE => plain(Op::Unreachable, TypeId::VOID),
            code::INVOKE => self.invoke(fields)?,
            _ => self.rare_instruction(code, fields)?,
        })
    }

    #[inline(never)]
    fn rare_instruction(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<Operation> {
        Ok(match code {
            code::UNARY => {
                let ty = self.push_typed(fields)?;
                (operators::unary(fields.next()?)?, flags(FAST_MATH, fields.or_zero())?, ty)
            }
            code::FREEZE => plain(Op::Freeze, self.push_typed(fields)?),
            code::EXTRACT_ELEMENT => {
                let vector = self.push_typed(fields)?;
                self.push_typed(fields)?;
                plain(Op::ExtractElement, self.module.types.scalar(vector))
            }
            code::INSERT_ELEMENT => {
                let vector = self.push_typed(fields)?;
                self.push_value(fields, self.module.types.scalar(vector))?;
                self.push_typed(fields)?;
                plain(Op::InsertElement, vector)
            }
            code::SHUFFLE => {
                let vector = self.push_typed(fields)?;
                self.push_value(fields, vector)?;
                let mask = self.typed(fields)?;
                let upgraded = self.module.mask(mask.constant()?)?;
                self.push(Value::Const(upgraded));
                if self.module.types.vector_shape(vector).is_none() {
                    return fail!("a shuffle is not of vectors");
                }
                let element = self.module.types.scalar(vector);
                plain(Op::ShuffleVector, self.module.shaped_like(mask.ty, element)?)
            }
            code::VA_ARG => {
                let list = self.value_type(fields)?;
                self.push_value(fields, list)?;
                plain(Op::VaArg, self.value_type(fields)?)
            }
            code::CMPXCHG => self.compare_exchange(fields)?,
            code::ATOMIC_RMW => {
                self.push_typed(fields)?;
                let ty = self.push_typed(fields)?;
                let (rmw, flags) = operators::read_modify_write(fields.next()?)?;
                let flags = flags | flag(Flags::VOLATILE, fields.next()?);
                let access = Access { rmw: Some(rmw), ..self.atomicity(fields)? };
                let align = self.align(fields.or_zero(), ty, TypeLayout::atomic_align)?;
                (Op::AtomicRmw(Access { align, ..access }), flags, ty)
            }
            code::FENCE => plain(Op::Fence(self.atomicity(fields)?), TypeId::VOID),
            code::CALL_BR => self.call_branch(fields)?,
            code::SWITCH => self.switch(fields)?,
            code::INDIRECT_BR => {
                let address = self.value_type(fields)?;
                self.push_value(fields, address)?;
                self.push_blocks(fields.rest())?;
                plain(Op::IndirectBr, TypeId::VOID)
            }
            code::RESUME => {
                self.push_typed(fields)?;
                plain(Op::Resume, TypeId::VOID)
            }
            code::LANDING_PAD => self.landing_pad(fields)?,
            code::CLEANUP_RET
            | code::CATCH_RET
            | code::CATCH_PAD
            | code::CLEANUP_PAD
            | code::CATCH_SWITCH => self.funclet(code, fields)?,
            _ => return fail!(Unknown: "instruction ({code})"),
        })
    }

    /// LLVM states every alignment, but Zig leaves some to the `default` for `ty`.
    #[inline(always)]
    fn align(&mut self, code: u64, ty: TypeId, default: fn(TypeLayout) -> Align) -> Result<Align> {
        match alignment(code)? {
            Some(align) => Ok(align),
            None => self.layout_of(ty).map(default),
        }
    }

    #[cold]
    fn layout_of(&mut self, ty: TypeId) -> Result<TypeLayout> {
        let (layout, types) =
            (self.layout.get_or_insert_with(|| DataLayout::of(&self.module)), &self.module.types);
        layout.layout(types, ty).map_or_else(|| fail!("`{}` has no size", types.describe(ty)), Ok)
    }

    #[inline(always)]
    fn access(
        &mut self,
        fields: &mut Fields<'_>,
        ty: TypeId,
        is_atomic: bool,
    ) -> Result<(Access, Flags)> {
        let align = match fields.next()? {
            0 if is_atomic => return fail!("an atomic access has no alignment"),
            code => self.align(code, ty, |layout| layout.align)?,
        };
        let flags = flag(Flags::VOLATILE, fields.next()?);
        Ok((
            if is_atomic {
                Access { align, ..self.atomicity(fields)? }
            } else {
                Access::plain(align)
            },
            flags,
        ))
    }

    fn atomicity(&self, fields: &mut Fields<'_>) -> Result<Access> {
        let ordering = Some(ordering(fields.next()?)?);
        let sync_scope = pick(&self.tables.sync_scopes, fields.next()?, "synchronization scope")?;
        Ok(Access { ordering, sync_scope, ..Access::plain(Align(0)) })
    }

    fn compare_exchange(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        self.push_typed(fields)?;
        let value = self.push_typed(fields)?;
        self.push_value(fields, value)?;
        let volatile = flag(Flags::VOLATILE, fields.next()?);
        let mut access = self.atomicity(fields)?;
        access.failure_ordering = Some(ordering(fields.next()?)?);
        let weak = flag(Flags::WEAK, fields.next()?);
        access.align = self.align(fields.or_zero(), value, TypeLayout::atomic_align)?;
        let pair = ir::Fields { types: [value, TypeId::I1].into(), packed: false };
        Ok((Op::CmpXchg(access), volatile | weak, self.module.ty(Type::Struct(pair))?))
    }

    #[inline]
    fn gep(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let (flags, element) = (operators::gep_flags(fields.next()?)?, self.value_type(fields)?);
        let mut ty = self.push_typed(fields)?;
        while !fields.is_empty() {
            let index = self.push_typed(fields)?;
            if !matches!(index, TypeId::I32 | TypeId::I64)
                && matches!(self.module.types[ty], Type::Ptr(_))
            {
                ty = self.module.shaped_like(index, ty)?;
            }
        }
        Ok((Op::Gep { element }, flags, ty))
    }

    fn phi(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let ty = self.value_type(fields)?;
        for pair in fields.take(fields.0.len() as u64 & !1)?.chunks_exact(2) {
            let value =
                self.numbered(self.next_number().wrapping_sub(signed(pair[0]) as u32), ty)?;
            let block = self.block(pair[1])?;
            self.body.operands.extend([value, block]);
        }
        Ok((Op::Phi, flags(FAST_MATH, fields.or_zero())?, ty))
    }

    fn alloca(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let (element, count_type) = (self.value_type(fields)?, self.value_type(fields)?);
        let count = self.numbered(narrow(fields.next()?)?, count_type)?;
        self.push(count);
        // Three flags lie between the low and the high bits of the alignment.
        let bits = fields.next()?;
        let align = self.align(bits & 0x1f | bits >> 8 << 5, element, |layout| layout.preferred)?;
        let flags = flag(Flags::INALLOCA, bits & 0x20) | flag(Flags::SWIFTERROR, bits & 0x80);
        if bits & 0x40 == 0 {
            return fail!(Unknown: "form of `alloca`");
        }
        let space = fields.0.split_off_first().map(|&space| address_space(space)).transpose()?;
        let ty = match space.unwrap_or(self.tables.alloca_address_space) {
            0 => TypeId::PTR,
            space => self.module.ty(Type::Ptr(space))?,
        };
        Ok((Op::Alloca { element, align }, flags, ty))
    }

    fn member_access(&mut self, op: Op, fields: &mut Fields<'_>) -> Result<Operation> {
        let whole = self.push_typed(fields)?;
        if op == Op::InsertValue {
            self.push_typed(fields)?;
        }
        let mut member = whole;
        loop {
            let (index, types) = (fields.next()?, &self.module.types);
            let is_inside =
                types.vector_shape(member).is_none() && Some(index) < types.member_count(member);
            let Some(inner) = types.member(member, index).filter(|_| is_inside) else {
                return fail!("`{}` has no member {index}", types.describe(member));
            };
            member = inner;
            let index = self.module.index(narrow(index)?)?;
            self.push(Value::Const(index));
            if fields.is_empty() {
                return Ok(plain(op, if op == Op::InsertValue { whole } else { member }));
            }
        }
    }

    fn switch(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let ty = self.value_type(fields)?;
        self.push_value(fields, ty)?;
        self.push_blocks(fields.take(1)?)?;
        while !fields.is_empty() {
            let case = self.numbered(narrow(fields.next()?)?, ty)?;
            if case.as_const().is_none() {
                return fail!("a case of a `switch` is no constant");
            }
            self.push(case);
            self.push_blocks(fields.take(1)?)?;
        }
        Ok(plain(Op::Switch, TypeId::VOID))
    }

    fn landing_pad(&mut self, fields: &mut Fields<'_>) -> Result<Operation> {
        let (ty, flags) = (self.value_type(fields)?, flag(Flags::CLEANUP, fields.next()?));
        for _ in 0..fields.next()? {
            let (is_filter, clause) = (fields.next()? != 0, self.typed(fields)?);
            if is_filter != matches!(self.module.types[clause.ty], Type::Array { .. }) {
                return fail!("a clause of a `landingpad` has the wrong type");
            }
            self.push(Value::Const(clause.constant()?));
        }
        Ok((Op::LandingPad, flags, ty))
    }

    /// The instructions of Windows' and WebAssembly's exceptions. Each starts with a pad.
    fn funclet(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<Operation> {
        self.push_value(fields, TypeId::TOKEN)?;
        let (operation, blocks) = match code {
            code::CATCH_RET => (plain(Op::CatchRet, TypeId::VOID), 1),
            code::CLEANUP_RET => (plain(Op::CleanupRet, TypeId::VOID), (!fields.is_empty()).into()),
            code::CATCH_SWITCH => {
                let handlers = fields.next()?;
                let to_caller = handlers >= fields.0.len() as u64;
                (
                    plain(Op::CatchSwitch { to_caller }, TypeId::TOKEN),
                    handlers + u64::from(!to_caller),
                )
            }
            _ => {
                (0..fields.next()?).try_for_each(|_| self.push_typed(fields).map(drop))?;
                let op = if code == code::CLEANUP_PAD { Op::CleanupPad } else { Op::CatchPad };
                (plain(op, TypeId::TOKEN), 0)
            }
        };
        self.push_blocks(fields.take(blocks)?)?;
        Ok(operation)
    }
}
