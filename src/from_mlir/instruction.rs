//! One operation as one instruction.

use super::{Builder, Built, Unread, as_type};
use crate::diag::{Code, Problem, printable};
use crate::ir::layout::TypeLayout;
use crate::ir::{
    Access, Align, BlockId, ConstKind, ExprId, Inst, MdValue, Op, Record, Run, Type, TypeId, Value,
};
use crate::mlir::document::{Attr, Operation};
use crate::mlir::opcode::{DYNAMIC_INDEX, FlagWords, GEP_FLAGS, ORDERINGS, OVERFLOW_FLAGS, Opcode};
use crate::vocabulary::{Flags, FloatPredicate, IntPredicate, Ordering, RecordKind, RmwOp};

/// The unit attributes that are flags in LLVM.
const UNIT_FLAGS: [(&str, Flags); 8] = [
    ("isExact", Flags::EXACT),
    ("isDisjoint", Flags::DISJOINT),
    ("nonNeg", Flags::NNEG),
    ("volatile_", Flags::VOLATILE),
    ("weak", Flags::WEAK),
    ("inalloca", Flags::INALLOCA),
    ("cleanup", Flags::CLEANUP),
    ("inbounds", Flags::INBOUNDS),
];

/// How many operands and successors an operation has, and whether a result, where that is fixed.
fn arity(opcode: Opcode) -> (Option<u32>, Option<u32>, Option<bool>) {
    use Opcode::*;
    let (operands, has_result) = match opcode {
        Br => return (Some(0), Some(1), Some(false)),
        CondBr => return (Some(1), Some(2), Some(false)),
        Switch | IndirectBr => return (Some(1), None, Some(false)),
        Invoke => return (None, Some(2), None),
        Call | CallIntrinsic | Intrinsic | InlineAsm => return (None, Some(0), None),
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

impl<'a> Builder<'_, 'a> {
    pub(super) fn instruction(&mut self, operation: &Operation) -> Built {
        let unread = &mut self.enter(operation);
        let location = self.location_of(operation.location)?;
        let is_record =
            matches!(operation.opcode, Opcode::DbgValue | Opcode::DbgDeclare | Opcode::DbgLabel);
        if is_record && location.is_none() {
            let what = "debug record without a scope in its location";
            self.ledger.warn(Code::LostDebugInfo, what, "function", self.offset);
            return Ok(());
        }
        let first = self.body.operands.len();
        let (op, flags) = self.operation(operation, unread)?;
        let operands = Run::between(first, self.body.operands.len());
        let attachments = if is_record { Run::default() } else { self.attachments(unread)? };
        self.leave(unread, "instruction");
        let inst = Inst { flags, attachments, location, ..self.bare_inst(op, operands) };
        self.push_inst(inst, operation.result);
        Ok(())
    }

    /// What `operation` does. Its operands are added to the body's, as LLVM lays them out.
    pub(super) fn operation(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
    ) -> Built<(Op, Flags)> {
        let document = self.document;
        let (operands, successors, has_result) = arity(operation.opcode);
        if operands.is_some_and(|count| count != operation.operands.len)
            || successors.is_some_and(|count| count != operation.successors.len)
            || has_result.is_some_and(|has_result| has_result != operation.result.is_some())
        {
            return Err(self.misshapen(operation));
        }
        let ty = operation.result.map_or(TypeId::VOID, |result| document.values[result].ty);
        let op = match operation.opcode {
            Opcode::Call
            | Opcode::Invoke
            | Opcode::CallIntrinsic
            | Opcode::Intrinsic
            | Opcode::InlineAsm => self.call(operation, unread, ty)?,
            Opcode::Gep => self.element_pointer(operation, unread)?,
            _ => {
                for &operand in document.operands(operation.operands) {
                    let value = self.value(operand)?;
                    self.body.operands.push(value);
                }
                self.plain_operation(operation, unread, ty)?
            }
        };
        if !matches!(op, Op::Switch) {
            let targets = document.successors(operation).iter();
            self.body.operands.extend(targets.map(|to| Value::Block(BlockId::at(to.block))));
        }
        Ok((op, if unread.0.is_empty() { Flags::empty() } else { self.flags(op, ty, unread)? }))
    }

    #[cold]
    pub fn misshapen(&self, operation: &Operation) -> Box<Problem> {
        let name = printable(self.document.text(operation.name));
        self.fault(
            Code::InvalidIr,
            format!("`{name}` does not have these operands, successors or results"),
        )
    }

    /// An operation whose own operands come first, and have been added.
    fn plain_operation(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
        ty: TypeId,
    ) -> Built<Op> {
        let document = self.document;
        let operand_type =
            |index: usize| document.values[document.operands(operation.operands)[index]].ty;
        Ok(match operation.opcode {
            Opcode::Binary(op) => Op::Binary(op),
            Opcode::Cast(op) => Op::Cast(op),
            Opcode::ICmp => Op::ICmp(self.numbered(unread, "predicate", IntPredicate::ALL)?),
            Opcode::FCmp => Op::FCmp(self.numbered(unread, "predicate", FloatPredicate::ALL)?),
            Opcode::FNeg => Op::FNeg,
            Opcode::Freeze => Op::Freeze,
            Opcode::Select => Op::Select,
            Opcode::Alloca => {
                let element = self.required(unread, "elem_type", as_type)?;
                Op::Alloca {
                    element,
                    align: self.align_or(unread, element, |layout| layout.preferred)?,
                }
            }
            Opcode::Load => Op::Load(self.access(unread, "ordering", ty, false)?),
            Opcode::Store => Op::Store(self.access(unread, "ordering", operand_type(0), false)?),
            Opcode::Fence => Op::Fence(self.access(unread, "ordering", TypeId::I8, true)?),
            Opcode::AtomicRmw => {
                let rmw = Some(self.numbered(unread, "bin_op", RmwOp::ALL)?);
                Op::AtomicRmw(Access { rmw, ..self.access(unread, "ordering", ty, true)? })
            }
            Opcode::CmpXchg => {
                let failure_ordering = self.ordering(unread, "failure_ordering", true)?;
                let access = self.access(unread, "success_ordering", operand_type(1), true)?;
                Op::CmpXchg(Access { failure_ordering, ..access })
            }
            Opcode::ExtractElement => Op::ExtractElement,
            Opcode::InsertElement => Op::InsertElement,
            Opcode::ShuffleVector => self.shuffle_mask(unread, ty).map(|()| Op::ShuffleVector)?,
            Opcode::ExtractValue => self.position(unread).map(|()| Op::ExtractValue)?,
            Opcode::InsertValue => self.position(unread).map(|()| Op::InsertValue)?,
            Opcode::VaArg => Op::VaArg,
            Opcode::LandingPad => self.landing_pad(operation),
            Opcode::DbgValue => self.record(unread, RecordKind::Value, "varInfo")?,
            Opcode::DbgDeclare => self.record(unread, RecordKind::Declare, "varInfo")?,
            Opcode::DbgLabel => self.record(unread, RecordKind::Label, "label")?,
            Opcode::Return if operation.operands.len <= 1 => Op::Ret,
            Opcode::Br => Op::Br,
            Opcode::CondBr => Op::CondBr,
            Opcode::Switch => {
                self.cases(operation, unread, operand_type(0)).map(|()| Op::Switch)?
            }
            Opcode::IndirectBr => Op::IndirectBr,
            Opcode::Resume => Op::Resume,
            Opcode::Unreachable => Op::Unreachable,
            _ => return Err(self.misshapen(operation)),
        })
    }

    /// Takes the flags that `op` can have.
    fn flags(&mut self, op: Op, ty: TypeId, unread: &mut Unread<'_, '_>) -> Built<Flags> {
        let allowed = match op {
            Op::Binary(op) => op.flags(),
            Op::Cast(op) => op.flags(),
            Op::FCmp(_) | Op::FNeg => Flags::FAST,
            Op::Select | Op::Call(_) if self.is_floating(ty) => Flags::FAST,
            Op::Alloca { .. } => Flags::INALLOCA,
            Op::Load(_) | Op::Store(_) | Op::AtomicRmw(_) => Flags::VOLATILE,
            Op::CmpXchg(_) => Flags::VOLATILE | Flags::WEAK,
            Op::Gep { .. } => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
            Op::LandingPad => Flags::CLEANUP,
            _ => Flags::empty(),
        };
        let mut flags = Flags::empty();
        for (key, flag) in UNIT_FLAGS {
            flags.set(flag, allowed.contains(flag) && unread.flag(key));
        }
        for (key, words) in [("overflowFlags", OVERFLOW_FLAGS), ("noWrapFlags", GEP_FLAGS)] {
            flags |=
                self.optional(unread, key, |attr| self.flag_set(attr, words))?.unwrap_or_default();
        }
        flags |= self
            .optional(unread, "fastmathFlags", |attr| self.fast_math(attr))?
            .unwrap_or_default();
        if !allowed.contains(flags) {
            (flags - allowed)
                .words()
                .for_each(|word| self.ledger.lose(word, "instruction", self.offset));
        }
        let implied = if flags.contains(Flags::INBOUNDS) { Flags::NUSW } else { Flags::empty() };
        Ok((flags & allowed) - implied)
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

    /// Flags as bits or, before MLIR 21, as the keywords of a node.
    fn flag_set(&self, attr: Attr, words: &FlagWords) -> Option<Flags> {
        let document = self.document;
        if let Attr::Node(node) = attr {
            let flag = |word| words.iter().find(|row| row.0.as_bytes() == word).map(|row| row.2);
            return document
                .params(node)
                .iter()
                .map(|param| flag(document.word(param.value)?))
                .collect();
        }
        let bits: i64 = document.number(attr)?;
        Some(words.iter().filter(|row| bits & row.1 == row.1).map(|row| row.2).collect())
    }

    fn fast_math(&self, attr: Attr) -> Option<Flags> {
        let document = self.document;
        let params = document.params(document.node(attr, "llvm.fastmath")?).iter();
        let flags = params.map(|param| match document.word(param.value)? {
            b"none" => Some(Flags::empty()),
            b"fast" => Some(Flags::FAST),
            word => Flags::WORDS.iter().find(|row| row.1.as_bytes() == word).map(|row| row.0),
        });
        flags.collect::<Option<Flags>>().filter(|&flags| Flags::FAST.contains(flags))
    }

    fn ordering(
        &self,
        unread: &mut Unread<'_, '_>,
        key: &str,
        is_atomic: bool,
    ) -> Built<Option<Ordering>> {
        let read = |attr| ORDERINGS.get(self.document.number::<usize>(attr)?).copied();
        match self.optional(unread, key, read)?.flatten() {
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
        let written = self.alignment(unread)?;
        let align = written.or_else(|| self.layout.layout(&self.module.types, ty).map(default));
        align.ok_or_else(|| self.fault(Code::TypeMismatch, "this type has no size"))
    }

    /// How a value of type `ty` is accessed. An update is aligned to its size by default.
    fn access(
        &mut self,
        unread: &mut Unread<'_, '_>,
        key: &str,
        ty: TypeId,
        is_update: bool,
    ) -> Built<Access> {
        let align = self.align_or(unread, ty, |layout| {
            Align::from_bytes(layout.store_size()).filter(|_| is_update).unwrap_or(layout.align)
        })?;
        let ordering = self.ordering(unread, key, is_update)?;
        let scope = self.optional(unread, "syncscope", |attr| self.document.string(attr))?;
        let sync_scope = scope.filter(|name| !name.is_empty()).map(|name| self.text(name));
        Ok(Access { ordering, sync_scope, ..Access::plain(align) })
    }

    fn element_pointer(&mut self, operation: &Operation, unread: &mut Unread<'_, '_>) -> Built<Op> {
        let document = self.document;
        let indices = self.required(unread, "rawConstantIndices", |attr| document.array(attr))?;
        let mut operands = document.operands(operation.operands).iter();
        let base = Attr::Int(DYNAMIC_INDEX, None);
        for &index in [base].iter().chain(indices) {
            let value = match document.number::<i32>(index).map(i64::from) {
                Some(DYNAMIC_INDEX) => {
                    self.value(*operands.next().ok_or_else(|| self.misshapen(operation))?)?
                }
                Some(index) => Value::Const(self.int(TypeId::I32, index)),
                None => return Err(self.malformed("rawConstantIndices")),
            };
            self.body.operands.push(value);
        }
        if operands.next().is_some() {
            return Err(self.misshapen(operation));
        }
        Ok(Op::Gep { element: self.required(unread, "elem_type", as_type)? })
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
        for &index in self.required(unread, "position", indices)? {
            let index: u32 = document.number(index).ok_or_else(|| self.malformed("position"))?;
            let index = self.int(TypeId::I32, index.into());
            self.body.operands.push(Value::Const(index));
        }
        Ok(())
    }

    fn shuffle_mask(&mut self, unread: &mut Unread<'_, '_>, result: TypeId) -> Built {
        let document = self.document;
        let lanes =
            self.required(unread, "mask", |attr| document.array(attr))?.iter().map(|&lane| {
                Some(match document.number::<i32>(lane)? {
                    ..0 => self.module.constants.intern(TypeId::I32, ConstKind::Poison),
                    lane => self.int(TypeId::I32, lane.into()),
                })
            });
        let lanes = lanes.collect::<Option<Vec<_>>>().ok_or_else(|| self.malformed("mask"))?;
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
        self.body.operands.push(Value::Block(BlockId::at(default.block)));
        let list = self.module.types.intern(Type::Array { len: cases.len() as u64, element: ty });
        let values = match unread.take("case_values") {
            None if cases.is_empty() => return Ok(()),
            Some(values) => self.constant(values, list)?,
            None => return Err(self.misshapen(operation)),
        };
        for (case, index) in cases.iter().zip(0..) {
            let value = self.member(values, index).ok_or_else(|| self.malformed("case_values"))?;
            self.body.operands.extend([Value::Const(value), Value::Block(BlockId::at(case.block))]);
        }
        Ok(())
    }

    fn record(&mut self, unread: &mut Unread<'_, '_>, kind: RecordKind, key: &str) -> Built<Op> {
        let subject = self.required(unread, key, Some)?;
        let variable = self.metadata(subject)?.as_node().ok_or_else(|| self.malformed(key))?;
        let expression =
            match unread.take("locationExpr").map(|attr| self.metadata(attr)).transpose()? {
                Some(MdValue::Expr(expression)) => expression,
                Some(_) => return Err(self.malformed("locationExpr")),
                None => ExprId::EMPTY,
            };
        let record = Record { kind, variable, expression, is_list: false, assignment: None };
        Ok(Op::Record(self.body.records.push(record)))
    }
}
