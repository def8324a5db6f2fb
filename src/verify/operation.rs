//! The operand and result types of operations, for instructions and constant expressions alike.

use super::{Check, Verifier, ensure, fault};
use crate::ir::{Access, Body, ConstKind, Op, Type, TypeId, Value};
use crate::vocabulary::{CastOp, Flags, Ordering, RmwOp};

/// An instruction or a constant expression.
pub struct Operation<'o> {
    pub op: Op,
    pub flags: Flags,
    pub result: TypeId,
    pub operands: &'o [Value],
    /// Empty for a constant expression.
    pub body: &'o Body<'o>,
}

/// The least and the greatest number of operands. A call's depends on its arguments.
fn operand_counts(op: Op) -> (usize, usize) {
    use Op::*;
    match op {
        Fence(_) | Unreachable => (0, 0),
        Ret => (0, 1),
        Cast(_) | FNeg | Freeze | Alloca { .. } | Load(_) | VaArg | Br | Resume => (1, 1),
        CleanupRet => (1, 2),
        Binary(_) | ICmp(_) | FCmp(_) | Store(_) | AtomicRmw(_) | ExtractElement | CatchRet => {
            (2, 2)
        }
        Select | CmpXchg(_) | InsertElement | ShuffleVector | CondBr => (3, 3),
        Phi | LandingPad | Record(_) => (0, usize::MAX),
        Gep { .. } | Call(_) | CatchPad | CleanupPad | IndirectBr => (1, usize::MAX),
        ExtractValue | Switch | CallBr(_) | CatchSwitch { .. } => (2, usize::MAX),
        InsertValue | Invoke(_) => (3, usize::MAX),
    }
}

impl Verifier<'_, '_> {
    /// Of calls, pads and terminators, this checks only the number of operands.
    #[inline(always)]
    pub(super) fn operation(&self, it: &Operation<'_>) -> Check {
        let &Operation { op, flags, result, operands, body } = it;
        let (least, most) = operand_counts(op);
        let count = operands.len();
        ensure!((least..=most).contains(&count), "`{}` cannot have {count} operands", op.ll());
        let ty = |index: usize| self.module.type_of(body, operands[index]);
        match op {
            Op::Binary(binary) => {
                let fits = match self.scalar(ty(0)) {
                    Type::Int(_) => !binary.is_float(),
                    Type::Float(_) => binary.is_float(),
                    _ => false,
                };
                self.expect_operand(op, fits, ty(0))?;
                self.expect_type("the second operand", ty(1), ty(0))?;
                self.expect_type("the result", result, ty(0))
            }
            Op::FNeg | Op::Freeze => {
                let fits = op == Op::Freeze || matches!(self.scalar(ty(0)), Type::Float(_));
                self.expect_operand(op, fits, ty(0))?;
                self.expect_type("the result", result, ty(0))
            }
            Op::Cast(cast) => self.cast(cast, ty(0), result),
            Op::ICmp(_) | Op::FCmp(_) => {
                let fits = matches!(
                    (op, self.scalar(ty(0))),
                    (Op::ICmp(_), Type::Int(_) | Type::Ptr(_)) | (Op::FCmp(_), Type::Float(_))
                );
                self.expect_operand(op, fits, ty(0))?;
                self.expect_type("the second operand", ty(1), ty(0))?;
                self.expect_result(op, self.is_mask_for(result, ty(0)), result)
            }
            Op::Select => {
                self.expect_operand(
                    op,
                    ty(0) == TypeId::I1 || self.is_mask_for(ty(0), result),
                    ty(0),
                )?;
                self.expect_operand(op, ty(1) != TypeId::TOKEN, ty(1))?;
                self.expect_type("the third operand", ty(2), ty(1))?;
                self.expect_type("the result", result, ty(1))
            }
            Op::Alloca { element, .. } => {
                self.expect_sized(op, element)?;
                self.expect_operand(op, self.is_integer(ty(0)), ty(0))?;
                if flags.contains(Flags::SWIFTERROR) {
                    let is_one = self.module.as_int(operands[0]) == Some(1);
                    ensure!(
                        is_one && self.is_pointer(element),
                        "a `swifterror` slot holds one pointer"
                    );
                }
                self.expect_result(op, self.is_pointer(result), result)
            }
            Op::Load(access) => self.access(it, access, ty(0), result),
            Op::Store(access) => self.access(it, access, ty(1), ty(0)),
            Op::AtomicRmw(access) => {
                self.access(it, access, ty(0), ty(1))?;
                self.expect_type("the result", result, ty(1))
            }
            Op::CmpXchg(access) => {
                self.access(it, access, ty(0), ty(1))?;
                self.expect_type("the new value", ty(2), ty(1))?;
                let fields = self.module.types.fields(result);
                let fits = fields.is_some_and(|fields| *fields.types == [ty(1), TypeId::I1]);
                self.expect_result(op, fits, result)
            }
            Op::Fence(access) => orderings(op, access),
            Op::Gep { element } => self.gep(it, element),
            Op::ExtractElement => {
                self.expect_operand(op, self.shape(ty(0)).is_some(), ty(0))?;
                self.expect_operand(op, self.is_integer(ty(1)), ty(1))?;
                self.expect_type("the result", result, self.module.types.scalar(ty(0)))
            }
            Op::InsertElement => {
                self.expect_operand(op, self.shape(ty(0)).is_some(), ty(0))?;
                self.expect_type("the element", ty(1), self.module.types.scalar(ty(0)))?;
                self.expect_operand(op, self.is_integer(ty(2)), ty(2))?;
                self.expect_type("the result", result, ty(0))
            }
            Op::ShuffleVector => {
                self.expect_type("the second operand", ty(1), ty(0))?;
                self.shuffle(ty(0), operands[2], result)
            }
            Op::ExtractValue => {
                self.expect_type("the result", result, self.member(ty(0), &operands[1..])?)
            }
            Op::InsertValue => {
                self.expect_type("the inserted value", ty(1), self.member(ty(0), &operands[2..])?)?;
                self.expect_type("the result", result, ty(0))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub(super) fn expect_operand(&self, op: Op, fits: bool, ty: TypeId) -> Check {
        ensure!(fits, TypeMismatch: "`{}` cannot take `{}` here", op.ll(), self.spell(ty));
        Ok(())
    }

    #[inline]
    pub(super) fn expect_result(&self, op: Op, fits: bool, ty: TypeId) -> Check {
        ensure!(fits, TypeMismatch: "this `{}` cannot give `{}`", op.ll(), self.spell(ty));
        Ok(())
    }

    #[inline]
    fn expect_sized(&self, op: Op, ty: TypeId) -> Check {
        ensure!(
            self.types.is_sized(ty),
            TypeMismatch: "`{}` needs a type with a size, and `{}` has none", op.ll(), self.spell(ty)
        );
        Ok(())
    }

    /// Whether `mask` has an `i1` for each element of `ty`.
    fn is_mask_for(&self, mask: TypeId, ty: TypeId) -> bool {
        matches!(self.scalar(mask), Type::Int(1)) && self.shape(mask) == self.shape(ty)
    }

    fn cast(&self, cast: CastOp, from: TypeId, to: TypeId) -> Check {
        use {CastOp::*, Type::*};
        let same_shape = self.shape(from) == self.shape(to);
        let fits = match (cast, self.scalar(from), self.scalar(to)) {
            (BitCast, Ptr(a), Ptr(b)) => {
                let lanes = |ty| self.shape(ty).unwrap_or((1, false));
                a == b && lanes(from) == lanes(to)
            }
            (BitCast, Ptr(_), Byte(_)) | (BitCast, Byte(_), Ptr(_)) => true,
            (BitCast, Ptr(_) | Array { .. } | Struct(_) | Named(_), _) | (BitCast, _, Ptr(_)) => {
                false
            }
            (BitCast, ..) => {
                from == to || self.bits(from).is_some_and(|b| self.bits(to) == Some(b))
            }
            _ if !same_shape => false,
            (Trunc, Int(a), Int(b)) => a > b,
            (ZExt | SExt, Int(a), Int(b)) => a < b,
            (FpTrunc, Float(a), Float(b)) => a.bits() > b.bits(),
            (FpExt, Float(a), Float(b)) => a.bits() < b.bits(),
            (FpToUi | FpToSi, Float(_), Int(_)) | (UiToFp | SiToFp, Int(_), Float(_)) => true,
            (PtrToInt, Ptr(_), Int(_)) | (IntToPtr, Int(_), Ptr(_)) => true,
            (PtrToAddr, &Ptr(space), &Int(bits)) => bits == self.layout.index_bits(space),
            (AddrSpaceCast, Ptr(a), Ptr(b)) => a != b,
            _ => false,
        };
        ensure!(
            fits,
            TypeMismatch: "`{}` cannot turn `{}` into `{}`", cast.ll(), self.spell(from), self.spell(to)
        );
        Ok(())
    }

    /// The size of a number, a pointer or a vector of them, and whether it is scalable.
    pub(super) fn bits(&self, ty: TypeId) -> Option<(u64, bool)> {
        let (lanes, scalable) = self.shape(ty).unwrap_or((1, false));
        let bits = match *self.scalar(ty) {
            Type::Int(bits) | Type::Byte(bits) => bits,
            Type::Float(kind) => kind.bits(),
            Type::Ptr(space) => self.layout.pointer_bits(space),
            Type::X86Amx => 8192,
            _ => return None,
        };
        Some((u64::from(lanes) * u64::from(bits), scalable))
    }

    #[inline]
    fn access(&self, it: &Operation<'_>, access: Access, address: TypeId, value: TypeId) -> Check {
        let op = it.op;
        self.expect_operand(op, self.is_pointer(address), address)?;
        self.expect_sized(op, value)?;
        if access.ordering.is_none() && matches!(op, Op::Load(_) | Op::Store(_)) {
            ensure!(access.sync_scope.is_none(), "only an atomic access can have a `syncscope`");
            return Ok(());
        }
        orderings(op, access)?;
        let is_vector = self.shape(value).is_some();
        let elementwise = it.flags.contains(Flags::ELEMENTWISE);
        ensure!(
            !elementwise || is_vector && access.ordering != Some(Ordering::SeqCst),
            "`elementwise` needs a vector, and an ordering weaker than `seq_cst`"
        );
        let fits = match (op, access.rmw, self.scalar(value)) {
            (Op::CmpXchg(_), _, scalar) => {
                !is_vector && matches!(scalar, Type::Int(_) | Type::Ptr(_))
            }
            (_, None, _) => true,
            (_, _, Type::Byte(_)) => false,
            (_, Some(RmwOp::Xchg), _) => !is_vector || elementwise,
            (_, Some(rmw), scalar) if rmw.is_float() => matches!(scalar, Type::Float(_)),
            (_, _, scalar) => matches!(scalar, Type::Int(_)),
        };
        let size = self.bits(value).filter(|&(_, scalable)| fits && !scalable);
        ensure!(
            size.is_some_and(|(bits, _)| bits >= 8 && bits.is_power_of_two()),
            TypeMismatch: "this `{}` cannot be atomic on `{}`", op.ll(), self.spell(value)
        );
        Ok(())
    }

    fn gep(&self, it: &Operation<'_>, element: TypeId) -> Check {
        let (module, op) = (self.module, it.op);
        let base = module.type_of(it.body, it.operands[0]);
        self.expect_operand(op, matches!(self.scalar(base), Type::Ptr(_)), base)?;
        // A constant expression without indices is folded before LLVM looks at its type.
        if it.operands.len() > 1 || !it.body.blocks.is_empty() {
            self.expect_sized(op, element)?;
        }
        ensure!(
            !self.types.is_scalable(element) || module.types.fields(element).is_none(),
            "`getelementptr` cannot index a struct of scalable vectors"
        );
        let mut shape = self.shape(base);
        let mut indexed = None;
        for &index in &it.operands[1..] {
            let ty = module.type_of(it.body, index);
            let lanes = self.shape(ty);
            shape = shape.or(lanes);
            let fits =
                matches!(self.scalar(ty), Type::Int(_)) && (lanes.is_none() || lanes == shape);
            self.expect_operand(op, fits, ty)?;
            indexed = Some(indexed.map_or(Ok(element), |outer| self.gep_step(outer, index))?);
        }
        let fits = self.shape(it.result) == shape
            && module.types.scalar(it.result) == module.types.scalar(base);
        self.expect_result(op, fits, it.result)
    }

    fn gep_step(&self, outer: TypeId, index: Value) -> Check<TypeId> {
        let module = self.module;
        let position = match module.types.fields(outer) {
            None => Some(0),
            Some(_) => index.as_const().and_then(|index| {
                let index = &module.constants[index];
                let number = match index.kind {
                    ConstKind::Splat(element) => module.constants[element].as_int(),
                    ConstKind::Zero => Some(0),
                    _ => index.as_int(),
                };
                number.filter(|_| module.types.scalar(index.ty) == TypeId::I32)
            }),
        };
        let position =
            position.ok_or_else(|| fault!("an index into a struct must be a constant `i32`"))?;
        module.types.member(outer, position).ok_or_else(|| self.no_member(outer))
    }

    fn no_member(&self, outer: TypeId) -> super::Fault {
        fault!("an index selects no member of `{}`", self.spell(outer))
    }

    /// The type that the indices of an `extractvalue` or `insertvalue` select.
    fn member(&self, aggregate: TypeId, indices: &[Value]) -> Check<TypeId> {
        let types = &self.module.types;
        indices.iter().try_fold(aggregate, |outer, &index| {
            let member = self.module.as_int(index).and_then(|index| match types[outer] {
                Type::Array { len, .. } if index >= len => None,
                Type::Vector { .. } => None,
                _ => types.member(outer, index),
            });
            member.ok_or_else(|| self.no_member(outer))
        })
    }

    fn shuffle(&self, input: TypeId, mask: Value, result: TypeId) -> Check {
        let (op, constants) = (Op::ShuffleVector, &self.module.constants);
        let Some((len, scalable)) = self.shape(input) else {
            return self.expect_operand(op, false, input);
        };
        let mask = mask.as_const().ok_or_else(|| fault!("a shuffle mask must be a constant"))?;
        let mask = &constants[mask];
        let shape = self.shape(mask.ty).filter(|shape| shape.1 == scalable);
        self.expect_operand(
            op,
            shape.is_some() && *self.scalar(mask.ty) == Type::Int(32),
            mask.ty,
        )?;
        let in_range = match mask.kind {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => true,
            ConstKind::Aggregate(_) | ConstKind::Splat(_) if !scalable => {
                mask.parts().iter().all(|&lane| match constants[lane].kind {
                    ConstKind::Int(lane) => lane < 2 * u64::from(len),
                    ConstKind::Undef | ConstKind::Poison => true,
                    _ => false,
                })
            }
            _ => false,
        };
        ensure!(in_range, "the shuffle mask selects an element that neither vector has");
        let fits = self.shape(result) == shape && self.scalar(result) == self.scalar(input);
        self.expect_result(op, fits, result)
    }
}

fn orderings(op: Op, access: Access) -> Check {
    use Ordering::*;
    let ordering = access.ordering.ok_or_else(|| fault!("`{}` needs an ordering", op.ll()))?;
    let excluded: &[Ordering] = match op {
        Op::Load(_) => &[Release, AcqRel],
        Op::Store(_) => &[Acquire, AcqRel],
        Op::Fence(_) => &[Unordered, Monotonic],
        _ => &[Unordered],
    };
    ensure!(!excluded.contains(&ordering), "`{}` cannot be `{}`", op.ll(), ordering.ll());
    ensure!(
        !matches!(op, Op::CmpXchg(_))
            || matches!(access.failure_ordering, Some(Monotonic | Acquire | SeqCst)),
        "the failure ordering of `cmpxchg` must be `monotonic`, `acquire` or `seq_cst`"
    );
    Ok(())
}
