//! Constants. Each is checked once, and a fault is reported wherever the constant is used.

use smallvec::SmallVec;

use super::operation::Operation;
use super::{Check, Fault, Verifier, ensure, fault};
use crate::ir::{Arena, BlockId, Body, ConstId, ConstKind, Constant, Type, TypeId, Value};

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The index of a fault in it or in a part of it.
    fault: Option<u32>,
    /// Whether it holds something that can be called but has no address.
    holds_callee: bool,
}

#[derive(Default)]
pub struct ConstantFacts {
    facts: Arena<ConstId, Facts>,
    faults: Vec<Fault>,
}

impl ConstantFacts {
    /// Tells most callees from intrinsics, without a look at their names.
    #[inline]
    pub fn holds_callee(&self, constant: ConstId) -> bool {
        self.facts[constant].holds_callee
    }

    /// Checks a use as an ordinary value.
    #[inline]
    pub fn check_value(&self, constant: ConstId) -> Check {
        ensure!(
            !self.facts[constant].holds_callee,
            "an intrinsic or inline assembly can only be called; it has no address"
        );
        self.check_callee(constant)
    }

    /// Checks a use where an intrinsic may stand too.
    #[inline]
    pub fn check_callee(&self, constant: ConstId) -> Check {
        self.facts[constant].fault.map_or(Ok(()), |index| Err(self.faults[index as usize].clone()))
    }
}

impl Verifier<'_, '_> {
    pub(super) fn study_constants(&self) -> ConstantFacts {
        let mut all = ConstantFacts::default();
        let no_body = Body::default();
        for (_, constant) in self.module.constants.table.iter() {
            let holds_callee = match constant.kind {
                ConstKind::Global(global) => self.module.globals[global].intrinsic_name().is_some(),
                ConstKind::Asm(_) => true,
                _ => false,
            };
            let mut facts = Facts { fault: None, holds_callee };
            for &part in constant.parts() {
                facts.fault = facts.fault.or(all.facts[part].fault);
                facts.holds_callee |= all.facts[part].holds_callee;
            }
            if facts.fault.is_none()
                && let Err(fault) = self.constant(constant, &no_body)
            {
                facts.fault = Some(all.faults.len() as u32);
                all.faults.push(fault);
            }
            all.facts.push(facts);
        }
        all
    }

    fn constant(&self, constant: &Constant<'_>, no_body: &Body<'_>) -> Check {
        let (module, ty) = (self.module, constant.ty);
        let type_of = |part: ConstId| module.constants[part].ty;
        let fits = match (&constant.kind, &module.types[ty]) {
            (ConstKind::Expr(expr), _) => {
                let operands: SmallVec<[Value; 4]> =
                    expr.operands.iter().map(|&operand| Value::Const(operand)).collect();
                let (op, flags) = (expr.op, expr.flags);
                return self.operation(&Operation {
                    op,
                    flags,
                    result: ty,
                    operands: &operands,
                    body: no_body,
                });
            }
            (ConstKind::Aggregate(elements), _) => return self.aggregate(ty, elements),
            (&ConstKind::Splat(lane), &Type::Vector { element, .. }) => type_of(lane) == element,
            (ConstKind::Int(_), &Type::Int(bits) | &Type::Byte(bits)) => bits <= 64,
            (ConstKind::WideInt(_), &Type::Int(bits) | &Type::Byte(bits)) => bits > 64,
            (ConstKind::Float(_), Type::Float(_)) => true,
            (ConstKind::Bytes(bytes), &Type::Array { len, element }) => {
                module.types.int_or_byte_bits(element) == Some(8) && bytes.len() as u64 == len
            }
            (ConstKind::Numbers(numbers), &Type::Array { len, .. }) => numbers.len() as u64 == len,
            (ConstKind::Zero | ConstKind::Undef | ConstKind::Poison, kind) => {
                !matches!(kind, Type::Void | Type::Label | Type::Metadata | Type::Function(_))
            }
            (&ConstKind::Global(global), &Type::Ptr(space)) => {
                let global = &module.globals[global];
                ensure!(
                    !super::globals::is_list_for_llvm(global),
                    "`@{}` is for LLVM itself, and cannot be used",
                    global.name
                );
                space == global.properties.address_space
            }
            (&ConstKind::BlockAddress(function, block), Type::Ptr(_)) => {
                ensure!(
                    module.globals[function].body().is_some(),
                    "`blockaddress` needs a definition"
                );
                ensure!(block != BlockId::ENTRY, "`blockaddress` cannot name the entry block");
                true
            }
            (ConstKind::PtrAuth(parts), Type::Ptr(_)) => {
                let is_int = |index: usize, ty| {
                    (parts.get(index).map(|&part| &module.constants[part]))
                        .is_none_or(|part| part.ty == ty && part.as_int().is_some())
                };
                ensure!(
                    is_int(1, TypeId::I32)
                        && is_int(2, TypeId::I64)
                        && parts.iter().skip(3).all(|&part| self.is_pointer(type_of(part))),
                    TypeMismatch: "`ptrauth` takes a pointer, an `i32`, an `i64` and then pointers"
                );
                parts.first().is_some_and(|&pointer| type_of(pointer) == ty)
            }
            (&ConstKind::DsoLocalEquivalent(global), Type::Ptr(_)) => {
                ensure!(
                    module.types.signature(module.globals[global].value_type).is_some(),
                    "`dso_local_equivalent` needs a function"
                );
                true
            }
            (ConstKind::NoCfi(_), Type::Ptr(_)) => true,
            (ConstKind::Asm(_), _) => true,
            _ => false,
        };
        ensure!(fits, TypeMismatch: "a constant does not fit its type `{}`", self.spell(ty));
        Ok(())
    }

    fn aggregate(&self, ty: TypeId, elements: &[ConstId]) -> Check {
        let types = &self.module.types;
        let miscounted =
            || fault!(TypeMismatch: "`{}` cannot have {} elements", self.spell(ty), elements.len());
        if types.member_count(ty) != Some(elements.len() as u64) {
            return Err(miscounted());
        }
        (0..).zip(elements).try_for_each(|(index, &element)| {
            let wanted = types.member(ty, index).ok_or_else(miscounted)?;
            self.expect_type("an element of a constant", self.module.constants[element].ty, wanted)
        })
    }
}
