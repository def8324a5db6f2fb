//! Blocks of constants. A constant may be made of later ones, so those with parts wait for the end
//! of their block.

use num_bigint::BigInt;

use super::codes::constant as code;
use super::fault::{Result, fail, narrow, pick};
use super::operators;
use super::reader::{Reader, Typed, global_of};
use super::stream::{Fields, Record, Span, Stream, offset, signed, text};
use crate::ir::fold::Folder;
use crate::ir::{
    BlockId, ConstExpr, ConstId, ConstKind, Entity, InlineAsm, MAX_NESTING, Op, Run, Type, TypeId,
    Value, low_bits,
};
use crate::llvm::upgrade::old_in_range;
use crate::vocabulary::{Flags, FloatKind};

/// The bits of an integer, from its words, lowest first.
pub fn wide_integer(words: &[u64]) -> BigInt {
    let bytes: Vec<u8> = words.iter().flat_map(|&word| signed(word).to_le_bytes()).collect();
    BigInt::from_bytes_le(num_bigint::Sign::Plus, &bytes)
}

#[derive(Clone, Copy)]
enum Entry {
    Known(ConstId),
    Waiting { code: u64, ty: TypeId, fields: Run, at: usize },
}

/// What is kept from one block to the next, for its room.
#[derive(Default)]
pub struct Buffers {
    record: Vec<u64>,
    entries: Vec<Entry>,
    waiting: Vec<u64>,
}

/// The constants of one block, while those that wait are made.
struct Block<'b> {
    /// The number of the first.
    first: usize,
    entries: &'b mut [Entry],
    waiting: &'b [u64],
    depth: usize,
}

impl<'a> Reader<'a> {
    /// Appends the block's constants to `values`. `first` is the number of the first.
    pub fn constants(
        &mut self,
        stream: &Stream<'a>,
        span: Span,
        first: usize,
        buffers: &mut Buffers,
        values: &mut Vec<Typed>,
    ) -> Result {
        let Buffers { record, entries, waiting } = buffers;
        entries.clear();
        waiting.clear();
        let mut ty = TypeId::I32;
        stream.records(span, record, &mut |Record { code, mut fields, at, .. }| {
            if code == code::SET_TYPE {
                ty = self.tables.ty(fields.next()?)?;
                return match self.module.types[ty] {
                    Type::Void | Type::Label | Type::Metadata | Type::Function(_) => {
                        self.misfit(ty)
                    }
                    _ => Ok(()),
                };
            }
            entries.push(match self.plain_constant(code, ty, fields)? {
                Some(constant) => Entry::Known(constant),
                None => {
                    let fields = Run::append(waiting, fields.0.iter().copied());
                    Entry::Waiting { code, ty, fields, at }
                }
            });
            Ok(())
        })?;
        let mut block = Block { first, entries, waiting, depth: 0 };
        for index in 0..block.entries.len() {
            let constant = self.constant(&mut block, (first + index) as u64)?;
            let ty = self.module.constants[constant].ty;
            values.push(Typed { value: Value::Const(constant), ty });
        }
        Ok(())
    }

    #[cold]
    fn misfit<T>(&self, ty: TypeId) -> Result<T> {
        fail!("a constant does not suit its type `{}`", self.module.types.describe(ty))
    }

    /// `None` if it has parts.
    fn plain_constant(
        &mut self,
        code: u64,
        ty: TypeId,
        mut fields: Fields<'_>,
    ) -> Result<Option<ConstId>> {
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        let scalar = types.scalar(ty);
        let is_integer = types.int_or_byte_bits(scalar).is_some();
        let element = match (code, &types[scalar]) {
            (code::NULL, _) => return Ok(Some(constants.zero(types, ty))),
            (code::UNDEF, _) => return Ok(Some(constants.intern(ty, ConstKind::Undef))),
            (code::POISON, _) => return Ok(Some(constants.intern(ty, ConstKind::Poison))),
            (code::STRING | code::C_STRING | code::DATA, _) => {
                return self.sequence(ty, fields.rest(), code == code::C_STRING).map(Some);
            }
            (code::ASM, Type::Ptr(_)) => return self.inline_asm(fields).map(Some),
            (code::INTEGER | code::BYTE | code::WIDE_INTEGER | code::WIDE_BYTE, _)
                if is_integer =>
            {
                self.integer(scalar, fields, matches!(code, code::INTEGER | code::BYTE))?
            }
            (code::FLOAT, &Type::Float(kind)) => {
                let bits = match (kind, fields.next()?, fields.or_zero()) {
                    (FloatKind::X86Fp80, high, low) => [high << 16 | low & 0xffff, high >> 48],
                    (FloatKind::Fp128 | FloatKind::PpcFp128, low, high) => [low, high],
                    (_, bits, _) => [low_bits(bits, kind.bits()), 0],
                };
                constants.intern(scalar, ConstKind::Float(bits))
            }
            (code::INTEGER..=code::FLOAT | code::BYTE | code::WIDE_BYTE | code::ASM, _) => {
                return self.misfit(ty);
            }
            _ => return Ok(None),
        };
        Ok(Some(if scalar == ty { element } else { self.module.constants.splat(ty, element) }))
    }

    #[inline]
    fn integer(&mut self, ty: TypeId, mut fields: Fields<'_>, is_signed: bool) -> Result<ConstId> {
        if let Some(bits @ 129..) = self.module.types.int_or_byte_bits(ty) {
            self.spend(bits as usize / 8)?;
        }
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        Ok(match is_signed {
            true => constants.int(types, ty, signed(fields.next()?)),
            false => constants.big_int(types, ty, &wide_integer(fields.0)),
        })
    }

    /// An array or vector of plain numbers, perhaps with a zero behind them.
    fn sequence(&mut self, ty: TypeId, numbers: &[u64], has_zero: bool) -> Result<ConstId> {
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        let len = numbers.len() + usize::from(has_zero);
        let (&Type::Array { element, .. } | &Type::Vector { element, .. }) = &types[ty] else {
            return self.misfit(ty);
        };
        let (width, kind): (_, fn(u64) -> ConstKind<'a>) = match types[element] {
            Type::Int(width) | Type::Byte(width) => (width, ConstKind::Int),
            Type::Float(kind) => (kind.bits(), |bits| ConstKind::Float([bits, 0])),
            _ => return self.misfit(ty),
        };
        if width > 64 || types.member_count(ty) != Some(len as u64) {
            return self.misfit(ty);
        }
        let numbers = numbers.iter().copied().chain(has_zero.then_some(0));
        let numbers = numbers.map(|bits| low_bits(bits, width));
        Ok(if width == 8 && types.vector_shape(ty).is_none() {
            constants.bytes(ty, numbers.map(|byte| byte as u8).collect())
        } else if types.table_element(ty).is_some() {
            constants.numbers(ty, numbers.collect())
        } else {
            let parts: Vec<_> = numbers.map(|bits| constants.intern(element, kind(bits))).collect();
            constants.aggregate(types, ty, &parts)
        })
    }

    fn inline_asm(&mut self, mut fields: Fields<'_>) -> Result<ConstId> {
        let (_signature, bits) = (fields.next()?, fields.next()?);
        let mut string = || fields.next().and_then(|len| fields.take(len)).map(text);
        let [side_effects, align_stack, intel_dialect, unwinds] =
            [0, 1, 2, 3].map(|bit| bits >> bit & 1 != 0);
        let (text, constraints) = (string()?.into(), string()?.into());
        Fields(&[bits >> 4, fields.or_zero()]).end("inline assembly")?;
        let asm =
            InlineAsm { text, constraints, side_effects, align_stack, intel_dialect, unwinds };
        Ok(self.module.constants.intern(TypeId::PTR, ConstKind::Asm(Box::new(asm))))
    }

    /// The constant with this number, which is made now if it waits.
    #[inline]
    fn constant(&mut self, block: &mut Block<'_>, number: u64) -> Result<ConstId> {
        let Some(index) = number.checked_sub(block.first as u64) else {
            return self.tables.constant(number);
        };
        match pick(block.entries, index, "constant")? {
            Entry::Known(constant) => Ok(constant),
            Entry::Waiting { .. } if block.depth > MAX_NESTING => {
                fail!(Limit: "a constant nests more than {MAX_NESTING} levels deep, or in itself")
            }
            Entry::Waiting { code, ty, fields, at } => {
                block.depth += 1;
                let fields = Fields(&block.waiting[fields.range()]);
                let made = self.composite(block, code, ty, fields, at).and_then(|constant| {
                    self.measure_constants()?;
                    Ok(constant)
                });
                let constant = made.map_err(|fault| fault.at(at))?;
                block.depth -= 1;
                block.entries[index as usize] = Entry::Known(constant);
                Ok(constant)
            }
        }
    }

    fn measure_constants(&mut self) -> Result {
        for index in self.constant_extents.len()..self.module.constants.table.len() {
            let constant = &self.module.constants[ConstId::new(index)];
            let own = match &constant.kind {
                ConstKind::Bytes(bytes) => 1 + bytes.len() / 8,
                ConstKind::Numbers(numbers) => numbers.len(),
                ConstKind::WideInt(bits) => 1 + bits.bits() as usize / 64,
                _ => 1,
            };
            self.constant_extents.push(constant.parts().iter().copied(), own)?;
        }
        Ok(())
    }

    fn parts(&mut self, block: &mut Block<'_>, numbers: &[u64]) -> Result<Vec<ConstId>> {
        numbers.iter().map(|&number| self.constant(block, number)).collect()
    }

    #[inline(never)]
    fn composite(
        &mut self,
        block: &mut Block<'_>,
        code: u64,
        ty: TypeId,
        fields: Fields<'_>,
        at: usize,
    ) -> Result<ConstId> {
        let is_float = matches!(self.module.types[self.module.types.scalar(ty)], Type::Float(_));
        let plain = |op| (op, Flags::empty());
        let ((op, flags), operands): (_, &[u64]) = match (code, fields.0) {
            (code::AGGREGATE, numbers) => return self.aggregate(block, ty, numbers),
            (code::PTRAUTH | code::LONG_PTRAUTH, numbers) => {
                return self.signed_pointer(block, ty, numbers);
            }
            (
                code::BLOCK_ADDRESS | code::DSO_LOCAL_EQUIVALENT | code::NO_CFI,
                &[_, global, ref rest @ ..],
            ) => {
                let address = self.tables.constant(global)?;
                let global = global_of(&self.module, address)?;
                let kind = match (code, rest) {
                    (code::BLOCK_ADDRESS, &[block]) => {
                        ConstKind::BlockAddress(global, BlockId::at(narrow(block)?))
                    }
                    (code::NO_CFI, []) => ConstKind::NoCfi(global),
                    (code::DSO_LOCAL_EQUIVALENT, []) => ConstKind::DsoLocalEquivalent(global),
                    _ => return self.misfit(ty),
                };
                return Ok(self.module.constants.intern(self.module.constants[address].ty, kind));
            }
            (
                code::PLAIN_GEP
                | code::INBOUNDS_GEP
                | code::MARKED_GEP
                | code::RANGED_GEP
                | code::GEP,
                _,
            ) => {
                return self.gep(block, code, ty, fields, at);
            }
            (code::CAST, &[op, _, value]) => (operators::cast(op, 0)?, &[value]),
            (code::UNARY, &[op, value]) => (plain(operators::unary(op)?), &[value]),
            (code::BINARY, &[op, left, right]) => {
                (operators::binary(op, is_float, 0)?, &[left, right])
            }
            (code::BINARY, &[op, left, right, bits]) => {
                (operators::binary(op, is_float, bits)?, &[left, right])
            }
            (code::COMPARE, &[_, left, right, op]) => {
                (operators::comparison(op, 0)?, &[left, right])
            }
            (code::SELECT, all @ [_, _, _]) => (plain(Op::Select), all),
            (code::EXTRACT_ELEMENT, &[_, vector, _, at]) => {
                (plain(Op::ExtractElement), &[vector, at])
            }
            (code::INSERT_ELEMENT, &[vector, element, _, at]) => {
                (plain(Op::InsertElement), &[vector, element, at])
            }
            (code::SHUFFLE, all @ [_, _, _]) => (plain(Op::ShuffleVector), all),
            (code::RESIZING_SHUFFLE, [_, all @ ..]) if all.len() == 3 => {
                (plain(Op::ShuffleVector), all)
            }
            _ => return fail!(Unknown: "kind of constant ({code})"),
        };
        let operands = self.parts(block, operands)?.into();
        self.expression(ty, ConstExpr { op, flags, operands, in_range: None })
    }

    /// Folding takes for granted that `ty` follows from the operands, as it does in text.
    fn expression(&mut self, ty: TypeId, expression: ConstExpr) -> Result<ConstId> {
        let (types, constants) = (&mut self.module.types, &mut self.module.constants);
        let of = |index: usize| constants[expression.operands[index]].ty;
        let derived = match expression.op {
            Op::Cast(_) => ty,
            Op::Select => of(1),
            Op::ICmp(_) | Op::FCmp(_) => types.shaped_like(of(0), TypeId::I1),
            Op::ExtractElement => types.scalar(of(0)),
            Op::ShuffleVector if types.vector_shape(of(0)).is_some() => {
                types.shaped_like(of(2), types.scalar(of(0)))
            }
            Op::Gep { .. } if !matches!(types[types.scalar(of(0))], Type::Ptr(_)) => TypeId::VOID,
            Op::Gep { .. } => {
                let mut all = (0..expression.operands.len()).map(of);
                let vector = all.find(|&ty| types.vector_shape(ty).is_some());
                types.shaped_like(vector.unwrap_or(of(0)), types.scalar(of(0)))
            }
            _ => of(0),
        };
        if derived != ty {
            return self.misfit(ty);
        }
        Ok(Folder::new(types, constants).expression(ty, expression))
    }

    fn aggregate(&mut self, block: &mut Block<'_>, ty: TypeId, numbers: &[u64]) -> Result<ConstId> {
        let parts = self.parts(block, numbers)?;
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        let fits = |(index, &part)| types.member(ty, index) == Some(constants[part].ty);
        if types.member_count(ty) != Some(parts.len() as u64) || !(0..).zip(&parts).all(fits) {
            return self.misfit(ty);
        }
        Ok(constants.aggregate(types, ty, &parts))
    }

    fn signed_pointer(
        &mut self,
        block: &mut Block<'_>,
        ty: TypeId,
        numbers: &[u64],
    ) -> Result<ConstId> {
        let mut parts = self.parts(block, numbers)?;
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        let fits = |(index, &part): (usize, &ConstId)| match (index, &constants[part]) {
            (0, pointer) if pointer.ty != ty => false,
            (1, key) => key.ty == TypeId::I32 && key.as_int().is_some(),
            (2, number) => number.ty == TypeId::I64 && number.as_int().is_some(),
            (_, pointer) => matches!(types[pointer.ty], Type::Ptr(_)),
        };
        if !(4..=5).contains(&parts.len()) || !parts.iter().enumerate().all(fits) {
            return self.misfit(ty);
        }
        // Text leaves out the last operands where they are zero.
        let said = parts.iter().rposition(|&part| !constants[part].is_zero());
        parts.truncate(said.unwrap_or(0).max(1) + 1);
        Ok(constants.intern(ty, ConstKind::PtrAuth(parts.into())))
    }

    fn gep(
        &mut self,
        block: &mut Block<'_>,
        code: u64,
        ty: TypeId,
        mut fields: Fields<'_>,
        at: usize,
    ) -> Result<ConstId> {
        let element = self.tables.ty(fields.next()?)?;
        let (bits, marked) = match code {
            code::PLAIN_GEP => (0, None),
            code::INBOUNDS_GEP => (1, None),
            code::MARKED_GEP => fields.next().map(|both| (both & 1, Some(both >> 1)))?,
            _ => (fields.next()?, None),
        };
        let mut in_range = None;
        if code == code::RANGED_GEP {
            let (width, low, high) =
                (fields.next()?, signed(fields.next()?), signed(fields.next()?));
            if width > 64 || low >= high {
                return fail!("an `inrange` is empty, or wider than 64 bits");
            }
            in_range = Some((low, high));
        }
        let numbers: Vec<u64> = fields.0.chunks_exact(2).map(|typed| typed[1]).collect();
        let operands = self.parts(block, &numbers)?;
        let Some((_, indices)) = operands.split_first() else { return self.misfit(ty) };
        if let Some(marked) = marked {
            in_range =
                old_in_range(&self.module, &mut self.layout, element, indices, narrow(marked)?);
            if in_range.is_none() {
                self.findings.ledger.lose("inrange", "constant", offset(at));
            }
        }
        let (op, flags) = (Op::Gep { element }, operators::gep_flags(bits)?);
        self.expression(ty, ConstExpr { op, flags, operands: operands.into(), in_range })
    }
}
