//! Instructions: the dispatch, and those that neither touch memory nor transfer control.

use smallvec::SmallVec;

use super::leftovers::Leftovers;
use super::types::ty;
use super::writer::Writer;
use crate::diag::Site;
use crate::ir::{BlockId, ConstKind, Inst, InstId, Op, Run, Type, TypeId, Value, sign_extend};
use crate::mlir::dialect::{DYNAMIC_INDEX, FLOAT_PREDICATES, INT_PREDICATES, Key, llvm};
use crate::mlir::op::{self, Attr, OpId};
use crate::vocabulary::CastOp;

/// The dialect keeps a constant `getelementptr` index in this many bits.
const INLINE_INDEX_BITS: u32 = 29;

impl<'c> Writer<'c> {
    /// Converts one instruction of `block`, other than a phi or a debug record.
    #[inline(always)]
    pub fn instruction(&mut self, block: BlockId, id: InstId, inst: &'c Inst) -> Option<OpId> {
        let operands = self.body.operands(inst);
        self.left =
            Leftovers::new(Site::Inst(self.global, id), inst.flags, self.body.attachments(inst));
        let op = match inst.op {
            Op::Call(call) | Op::Invoke(call) => self.call(block, id, inst, call),
            Op::Alloca { element, align } => Some(self.alloca(element, align, operands)),
            Op::Load(access) => Some(self.access(&llvm::LOAD, access, operands)),
            Op::Store(access) => Some(self.access(&llvm::STORE, access, operands)),
            Op::CmpXchg(access) => Some(self.access(&llvm::CMPXCHG, access, operands)),
            Op::AtomicRmw(access) => Some(self.access(&llvm::ATOMIC_RMW, access, operands)),
            Op::Fence(access) => Some(self.fence(access)),
            Op::LandingPad => Some(self.start(&llvm::LANDING_PAD, operands)),
            Op::VaArg => Some(self.start(&llvm::VA_ARG, operands)),
            op if op.is_terminator() => self.terminator(block, op, operands),
            op => self.pure_operation(op, inst.ty, operands),
        };
        let op = op.map(
            #[inline(always)]
            |op| self.finish(op, self.result(id), self.location(inst.location)),
        );
        self.lose_leftovers();
        op
    }

    /// Starts an operation that a constant expression could be too.
    #[inline(always)]
    pub fn pure_operation(&mut self, op: Op, result: TypeId, operands: &[Value]) -> Option<op::Op> {
        let (started, key, value) = match (op, operands) {
            (Op::Binary(op), _) => return Some(self.start(llvm::binary(op), operands)),
            (Op::Cast(op), _) => {
                let started = self.start(llvm::cast(op), operands);
                if op == CastOp::IntToPtr && matches!(self.module.types[result], Type::Ptr(_)) {
                    self.take_dereferenceable(started.row);
                }
                return Some(started);
            }
            (Op::FNeg, _) => return Some(self.start(&llvm::FNEG, operands)),
            (Op::Freeze, _) => return Some(self.start(&llvm::FREEZE, operands)),
            (Op::Select, _) => return Some(self.start(&llvm::SELECT, operands)),
            (Op::ExtractElement, _) => return Some(self.start(&llvm::EXTRACT_ELEMENT, operands)),
            (Op::InsertElement, _) => return Some(self.start(&llvm::INSERT_ELEMENT, operands)),
            (Op::Gep { element }, &[base, ref indices @ ..]) => {
                return Some(self.element_pointer(element, base, indices));
            }
            (Op::ICmp(predicate), _) => {
                let predicate = Attr::Case(&INT_PREDICATES, predicate as u32);
                (self.start(&llvm::ICMP, operands), Key::IntPredicate, predicate)
            }
            (Op::FCmp(predicate), _) => {
                let predicate = Attr::Case(&FLOAT_PREDICATES, predicate as u32);
                (self.start(&llvm::FCMP, operands), Key::FloatPredicate, predicate)
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                let started = self.start(&llvm::SHUFFLE_VECTOR, &[first, second]);
                (started, Key::Mask, self.mask(result, mask))
            }
            (Op::ExtractValue, &[aggregate, ref position @ ..]) => {
                let started = self.start(&llvm::EXTRACT_VALUE, &[aggregate]);
                (started, Key::Position, self.position(position))
            }
            (Op::InsertValue, &[aggregate, value, ref position @ ..]) => {
                // Constants are made in the order in which the text names them.
                self.value(value);
                let started = self.start(&llvm::INSERT_VALUE, &[aggregate, value]);
                (started, Key::Position, self.position(position))
            }
            _ => return self.refuse_instruction(op),
        };
        self.ops.set(key, value);
        Some(started)
    }

    #[cold]
    pub fn refuse_instruction(&mut self, op: Op) -> Option<op::Op> {
        self.refuse(&format!("`{}`", op.ll()));
        None
    }

    /// For each index in turn, its value if it is written as a number rather than as an operand.
    ///
    /// A field number must be. Another index may be if it is an `i32`, as the exporter makes it.
    #[inline(always)]
    pub fn inline_indices(&self, element: TypeId) -> impl FnMut(Value) -> Option<i64> + use<'c> {
        let (module, may_inline) = (self.module, self.cx.conventions.inline_indices);
        // What the next index selects in; the first steps over whole elements.
        let mut container: Option<TypeId> = None;
        #[inline(always)]
        move |index: Value| {
            let constant = index.as_const().map(|constant| &module.constants[constant]);
            let number = constant.and_then(|constant| match constant.kind {
                ConstKind::Splat(element) => module.constants[element].as_int(),
                ConstKind::Zero => Some(0),
                _ => constant.as_int(),
            });
            let is_field = container.is_some_and(|ty| module.types.fields(ty).is_some());
            container =
                container.map_or(Some(element), |ty| module.types.member(ty, number.unwrap_or(0)));
            let value = sign_extend(number?, 32);
            let fits = constant?.ty == TypeId::I32
                && sign_extend(value as u64, INLINE_INDEX_BITS) == value;
            (is_field || (fits && may_inline)).then_some(value)
        }
    }

    #[inline(always)]
    fn element_pointer(&mut self, element: TypeId, base: Value, indices: &[Value]) -> op::Op {
        let mut operands = SmallVec::<[Value; 4]>::new();
        operands.push(base);
        let (first, mut inline) = (self.ops.pool.ints.len(), self.inline_indices(element));
        for &index in indices {
            let number = inline(index);
            self.ops.pool.ints.push(number.unwrap_or(DYNAMIC_INDEX));
            if number.is_none() {
                operands.push(index);
            }
        }
        // MLIR wants at least one index.
        if indices.is_empty() {
            self.ops.pool.ints.push(0);
        }
        let numbers = Attr::Ints(Run::between(first, self.ops.pool.ints.len()), op::TypeId::I32);
        let started = self.start(&llvm::GEP, &operands);
        self.ops.set(Key::Indices, numbers);
        self.ops.set(Key::ElemType, Attr::Type(ty(element)));
        started
    }

    fn position(&mut self, position: &[Value]) -> Attr {
        let numbers = position.iter().map(|&index| self.module.as_int(index).unwrap_or(0) as i64);
        self.ops.pool.ints(op::TypeId::I64, numbers)
    }

    /// The mask of a shuffle whose result has type `result`; -1 selects nothing.
    fn mask(&mut self, result: TypeId, mask: Value) -> Attr {
        let constants = &self.module.constants;
        let lane = |&element| constants[element].as_int().map_or(-1, |lane| lane as i64);
        match mask.as_const().map(|mask| &constants[mask].kind) {
            Some(ConstKind::Aggregate(lanes)) => {
                self.ops.pool.ints(op::TypeId::I32, lanes.iter().map(lane))
            }
            Some(ConstKind::Splat(element)) => self.uniform_mask(result, lane(element)),
            Some(ConstKind::Zero) => self.uniform_mask(result, 0),
            _ => self.uniform_mask(result, -1),
        }
    }

    /// A mask is spelled lane by lane; `legalize` has refused one that would be too long.
    pub fn uniform_mask(&mut self, result: TypeId, lane: i64) -> Attr {
        let len = self.module.types.vector_shape(result).map_or(0, |(len, _)| len);
        self.ops.pool.ints(op::TypeId::I32, (0..len).map(|_| lane))
    }
}
