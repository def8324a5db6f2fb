//! One operation as one instruction.

use super::{Builder, Built, Unread};
use crate::diag::Code;
use crate::ir::layout::TypeLayout;
use crate::ir::{
    Access, Align, BlockId, ConstKind, Entity, ExprId, Inst, MdId, MdValue, Op, Record, Run, Type,
    TypeId, Value,
};
use crate::mlir::dialect::{Cases, DYNAMIC_INDEX, Enum, Key, Kind, Opcode, discardable};
use crate::mlir::document::{Attr, Operation};
use crate::mlir::op::Successor;
use crate::vocabulary::{Flags, FloatPredicate, IntPredicate, Ordering, RecordKind, RmwOp};

/// How many operands and successors an operation has, and whether a result, where that is fixed.
#[inline(always)]
fn arity(opcode: Opcode) -> (Option<u32>, Option<u32>, Option<bool>) {
    use Opcode::*;
    let (operands, has_result) = match opcode {
        Br => return (Some(0), Some(1), Some(false)),
        CondBr => return (Some(1), Some(2), Some(false)),
        Switch | IndirectBr => return (Some(1), None, Some(false)),
        Invoke => return (None, Some(2), None),
        Call | CallIntrinsic | Intrinsic | InlineAsm => return (None, Some(0), None),
        Other => return (None, None, None),
        Gep | LandingPad => (None, true),
        Return => (None, false),
        Cast(_) | FNeg | Freeze | Alloca | Load | ExtractValue | VaArg => (Some(1), true),
        Binary(_) | ICmp | FCmp | AtomicRmw | ExtractElement => (Some(2), true),
        ShuffleVector | InsertValue => (Some(2), true),
        Select | CmpXchg | InsertElement => (Some(3), true),
        Store => (Some(2), false),
        Resume | DbgValue | DbgDeclare => (Some(1), false),
        _ => (Some(0), false),
    };
    (operands, Some(0), Some(has_result))
}

fn destination(successor: &Successor) -> Value {
    Value::Block(BlockId::new(successor.block.index()))
}

impl<'a> Builder<'_, 'a> {
    #[inline(always)]
    pub(super) fn instruction(&mut self, operation: &Operation) -> Built {
        let unread = &mut Unread::default();
        self.enter_with(operation, unread);
        if !unread.attributes.is_empty()
            && let Some(guard) = unread.take(discardable::GUARD)
        {
            if operation.code() == Opcode::CallIntrinsic {
                return Ok(());
            }
            unread.take(Key::NO_INLINE);
            unread.take(Key::HasSideEffects);
            unread.take(Key::Volatile);
            if operation.code() == Opcode::Alloca && matches!(guard, Attr::Type(_)) {
                unread.take(Key::ElemType);
                unread.properties.push((Key::ElemType, guard));
            }
        }
        let is_record =
            matches!(operation.code(), Opcode::DbgValue | Opcode::DbgDeclare | Opcode::DbgLabel);
        let location = match is_record {
            true => self.record_location(operation)?,
            false => self.location_of(operation.location)?,
        };
        if is_record && location.is_none() {
            return Ok(());
        }
        let first = self.body.operands.len();
        let (op, flags, ty) = self.operation(operation, unread)?;
        let operands = Run::between(first, self.body.operands.len());
        let attachments = if is_record { Run::default() } else { self.attachments(unread)? };
        self.leave(unread, "instruction");
        let inst = Inst { flags, ty, attachments, location, ..self.bare_inst(op, operands) };
        self.push_inst(inst, self.document.result(operation));
        Ok(())
    }

    /// `None`, with a warning, if the debug record `operation` must be left out.
    pub(super) fn record_location(&mut self, operation: &Operation) -> Built<Option<MdId>> {
        let location = self.location_of(operation.location)?;
        if location.is_none() {
            let what = "debug record without a scope in its location";
            self.ledger.warn(Code::LostDebugInfo, what, "function", self.offset);
        }
        Ok(location)
    }

    /// What `operation` does, with its flags and type. Its operands are added to the body's, as LLVM lays them out.
    #[inline(always)]
    pub(super) fn operation(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
    ) -> Built<(Op, Flags, TypeId)> {
        let document = self.document;
        let (operands, successors, has_result) = arity(operation.code());
        if operands.is_some_and(|count| count != operation.operands.len)
            || successors.is_some_and(|count| count != operation.successors.len)
            || has_result.is_some_and(|has_result| has_result != (operation.results.len > 0))
            || operation.code() != Opcode::Other
                && (operation.results.len > 1 || operation.regions.len > 0)
        {
            return Err(self.misshapen(operation));
        }
        let mut ty = document.result(operation).map_or(TypeId::VOID, |result| self.type_of(result));
        let op = match operation.code() {
            Opcode::Call
            | Opcode::Invoke
            | Opcode::CallIntrinsic
            | Opcode::Intrinsic
            | Opcode::InlineAsm => self.call(operation, unread, &mut ty)?,
            Opcode::Gep => self.element_pointer(operation, unread)?,
            code => {
                if code == Opcode::Alloca {
                    self.demand_next();
                }
                for &operand in document.list(operation.operands) {
                    let value = self.value(operand)?;
                    self.body.operands.push(value);
                }
                self.plain_operation(operation, unread, ty)?
            }
        };
        if !matches!(op, Op::Switch) {
            document
                .successors(operation)
                .iter()
                .for_each(|to| self.body.operands.push(destination(to)));
        }
        let flags =
            if unread.properties.is_empty() { Flags::empty() } else { self.flags(op, ty, unread)? };
        Ok((op, flags, ty))
    }

    /// An operation whose own operands come first, and have been added.
    #[inline(always)]
    fn plain_operation(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
        ty: TypeId,
    ) -> Built<Op> {
        let operands = self.document.list(operation.operands);
        Ok(match operation.code() {
            Opcode::Binary(op) => Op::Binary(op),
            Opcode::Cast(op) => Op::Cast(op),
            Opcode::ICmp => {
                Op::ICmp(self.numbered(unread, Key::IntPredicate, IntPredicate::ALL)?)
            }
            Opcode::FCmp => {
                Op::FCmp(self.numbered(unread, Key::FloatPredicate, FloatPredicate::ALL)?)
            }
            Opcode::FNeg => Op::FNeg,
            Opcode::Freeze => Op::Freeze,
            Opcode::Select => Op::Select,
            Opcode::Alloca => {
                let element = self.required(unread, Key::ElemType, |attr| self.as_type(attr))?;
                Op::Alloca {
                    element,
                    align: self.align_or(unread, element, |layout| layout.preferred)?,
                }
            }
            Opcode::Load => Op::Load(self.access(unread, Key::Ordering, ty, false)?),
            Opcode::Store => {
                Op::Store(self.access(unread, Key::Ordering, self.type_of(operands[0]), false)?)
            }
            Opcode::Fence => Op::Fence(self.access(unread, Key::Ordering, TypeId::I8, true)?),
            Opcode::AtomicRmw => {
                let rmw = Some(self.numbered(unread, Key::BinOp, RmwOp::ALL)?);
                Op::AtomicRmw(Access { rmw, ..self.access(unread, Key::Ordering, ty, true)? })
            }
            Opcode::CmpXchg => {
                let failure_ordering = self.ordering(unread, Key::FailureOrdering, true)?;
                let access =
                    self.access(unread, Key::SuccessOrdering, self.type_of(operands[1]), true)?;
                Op::CmpXchg(Access { failure_ordering, ..access })
            }
            Opcode::ExtractElement => Op::ExtractElement,
            Opcode::InsertElement => Op::InsertElement,
            Opcode::ShuffleVector => self.shuffle_mask(unread, ty).map(|()| Op::ShuffleVector)?,
            Opcode::ExtractValue => self.position(unread).map(|()| Op::ExtractValue)?,
            Opcode::InsertValue => self.position(unread).map(|()| Op::InsertValue)?,
            Opcode::VaArg => Op::VaArg,
            Opcode::LandingPad => self.landing_pad(operation),
            Opcode::DbgValue => self.record(unread, RecordKind::Value, Key::VarInfo)?,
            Opcode::DbgDeclare => self.record(unread, RecordKind::Declare, Key::VarInfo)?,
            Opcode::DbgLabel => self.record(unread, RecordKind::Label, Key::Label)?,
            Opcode::Return if operation.operands.len <= 1 => Op::Ret,
            Opcode::Br => Op::Br,
            Opcode::CondBr => Op::CondBr,
            Opcode::Switch => {
                self.cases(operation, unread, self.type_of(operands[0])).map(|()| Op::Switch)?
            }
            Opcode::IndirectBr => Op::IndirectBr,
            Opcode::Resume => Op::Resume,
            Opcode::Unreachable => Op::Unreachable,
            Opcode::Return => return Err(self.misshapen(operation)),
            _ => return Err(self.misplaced(operation)),
        })
    }

    /// Takes the properties that stand for flags.
    fn flags(&mut self, op: Op, ty: TypeId, unread: &mut Unread<'_, '_>) -> Built<Flags> {
        let (mut flags, mut malformed) = (Flags::empty(), None);
        unread.properties.retain(|&mut (key, value)| {
            match (key.kind(), value) {
                (Kind::Flag(flag), _) => flags |= flag,
                (Kind::Enum(set @ Enum { cases: Cases::Flags { .. }, .. }), _) => match value {
                    Attr::Case(bits) => flags.extend(set.flags(bits).map(|(_, flag)| flag)),
                    _ => malformed = Some(key),
                },
                _ => return true,
            }
            false
        });
        if matches!(op, Op::Select | Op::Call(_)) && !flags.is_empty() && !self.is_floating(ty) {
            let lost = std::mem::take(&mut flags);
            lost.words().for_each(|word| self.ledger.lose(word, "instruction", self.offset));
        }
        malformed.map_or(Ok(flags), |key| Err(self.malformed(key)))
    }

    /// Whether a call or select of this type takes fast-math flags.
    fn is_floating(&self, mut ty: TypeId) -> bool {
        let types = &self.module.types;
        if let Type::Struct(fields) = &types[ty] {
            let is_uniform = fields.types.windows(2).all(|pair| pair[0] == pair[1]);
            ty = fields.types.first().copied().filter(|_| is_uniform).unwrap_or(ty);
        } else {
            while let Type::Array { element, .. } = types[ty] {
                ty = element;
            }
        }
        matches!(types[types.scalar(ty)], Type::Float(_))
    }

    #[inline(always)]
    fn ordering(
        &self,
        unread: &mut Unread<'_, '_>,
        key: Key,
        is_atomic: bool,
    ) -> Built<Option<Ordering>> {
        match self.keyword(unread, key, Ordering::from_mlir)? {
            None if is_atomic => Err(self.malformed(key)),
            ordering => Ok(ordering),
        }
    }

    /// The alignment that is written, or else the `default` for the layout of `ty`.
    fn align_or(
        &mut self,
        unread: &mut Unread<'_, '_>,
        ty: TypeId,
        default: impl FnOnce(TypeLayout) -> Align,
    ) -> Built<Align> {
        let written = self.alignment(unread, Key::Alignment)?;
        let align = written.or_else(|| self.layout.layout(&self.module.types, ty).map(default));
        align.ok_or_else(|| self.fault(Code::TypeMismatch, "this type has no size"))
    }

    /// How a value of type `ty` is accessed. An update is aligned to its size by default.
    fn access(
        &mut self,
        unread: &mut Unread<'_, '_>,
        key: Key,
        ty: TypeId,
        is_update: bool,
    ) -> Built<Access> {
        let align = self.align_or(unread, ty, |layout| {
            Align::from_bytes(layout.store_size()).filter(|_| is_update).unwrap_or(layout.align)
        })?;
        let ordering = self.ordering(unread, key, is_update)?;
        let scope = self.optional(unread, Key::SyncScope, |attr| self.document.string(attr))?;
        let sync_scope = scope.filter(|name| !name.is_empty()).map(|name| self.text(name));
        Ok(Access { ordering, sync_scope, ..Access::plain(align) })
    }

    fn element_pointer(&mut self, operation: &Operation, unread: &mut Unread<'_, '_>) -> Built<Op> {
        let document = self.document;
        let indices = self.required(unread, Key::Indices, |attr| document.array(attr))?;
        let mut operands = document.list(operation.operands).iter();
        let base = Attr::Int(DYNAMIC_INDEX, None);
        for &index in [base].iter().chain(indices) {
            let value = match document.number::<i32>(index).map(i64::from) {
                Some(DYNAMIC_INDEX) => {
                    self.value(*operands.next().ok_or_else(|| self.misshapen(operation))?)?
                }
                Some(index) => Value::Const(self.int(TypeId::I32, index)),
                None => return Err(self.malformed(Key::Indices)),
            };
            self.body.operands.push(value);
        }
        if operands.next().is_some() {
            return Err(self.misshapen(operation));
        }
        Ok(Op::Gep { element: self.required(unread, Key::ElemType, |attr| self.as_type(attr))? })
    }

    /// The importers of MLIR 19 to 21 write the empty filter as undefined, which LLVM refuses.
    fn landing_pad(&mut self, operation: &Operation) -> Op {
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        for clause in self.body.operands.iter_mut().rev().take(operation.operands.len as usize) {
            if let Value::Const(filter) = clause
                && let Type::Array { len: 0, .. } = types[constants[*filter].ty]
            {
                *filter = constants.zero(types, constants[*filter].ty);
            }
        }
        Op::LandingPad
    }

    fn position(&mut self, unread: &mut Unread<'_, '_>) -> Built {
        let document = self.document;
        let indices = |attr| document.array(attr).filter(|indices| !indices.is_empty());
        for &index in self.required(unread, Key::Position, indices)? {
            let index: u32 = document.number(index).ok_or_else(|| self.malformed(Key::Position))?;
            let index = self.int(TypeId::I32, index.into());
            self.body.operands.push(Value::Const(index));
        }
        Ok(())
    }

    fn shuffle_mask(&mut self, unread: &mut Unread<'_, '_>, result: TypeId) -> Built {
        let document = self.document;
        let lanes =
            self.required(unread, Key::Mask, |attr| document.array(attr))?.iter().map(|&lane| {
                Some(match document.number::<i32>(lane)? {
                    ..0 => self.module.constants.intern(TypeId::I32, ConstKind::Poison),
                    lane => self.int(TypeId::I32, lane.into()),
                })
            });
        let lanes = lanes.collect::<Option<Vec<_>>>().ok_or_else(|| self.malformed(Key::Mask))?;
        let ty = self.module.types.shaped_like(result, TypeId::I32);
        let mask = match (&self.module.types[ty], &lanes[..]) {
            (Type::Vector { scalable: true, .. }, [first, ..])
                if lanes.iter().all(|lane| lane == first) =>
            {
                self.module.constants.splat(ty, *first)
            }
            _ => self.aggregate(ty, &lanes)?,
        };
        self.body.operands.push(Value::Const(mask));
        Ok(())
    }

    fn cases(&mut self, operation: &Operation, unread: &mut Unread<'_, '_>, ty: TypeId) -> Built {
        let Some((default, cases)) = self.document.successors(operation).split_first() else {
            return Err(self.misshapen(operation));
        };
        self.body.operands.push(destination(default));
        let list = self.module.types.intern(Type::Array { len: cases.len() as u64, element: ty });
        let values = match unread.take(Key::CaseValues) {
            None if cases.is_empty() => return Ok(()),
            Some(values) => self.constant(values, list)?,
            None => return Err(self.misshapen(operation)),
        };
        for (case, index) in cases.iter().zip(0..) {
            let value =
                self.member(values, index).ok_or_else(|| self.malformed(Key::CaseValues))?;
            self.body.operands.extend([Value::Const(value), destination(case)]);
        }
        Ok(())
    }

    fn record(&mut self, unread: &mut Unread<'_, '_>, kind: RecordKind, key: Key) -> Built<Op> {
        let subject = self.required(unread, key, Some)?;
        let variable = self.metadata(subject)?.as_node().ok_or_else(|| self.malformed(key))?;
        let expression =
            match unread.take(Key::LocationExpr).map(|attr| self.metadata(attr)).transpose()? {
                Some(MdValue::Expr(expression)) => expression,
                Some(_) => return Err(self.malformed(Key::LocationExpr)),
                None => ExprId::EMPTY,
            };
        let record = Record { kind, variable, expression, is_list: false, assignment: None };
        Ok(Op::Record(self.body.records.push(record)))
    }
}
