//! Calls that another release takes at other types, or lacks.

use bstr::ByteSlice;

use super::{NewCall, Site, Upgrader};
use crate::intrinsic::{Intrinsic, Pattern, mangle};
use crate::ir::fold::Folder;
use crate::ir::{ConstKind, Module, Op, Type, TypeId, Value};
use crate::vocabulary::{BinaryOp, CastOp};

impl<'a> Upgrader<'_, 'a> {
    /// Calls `wanted`, with casts before and after.
    pub(super) fn adapt(&mut self, site: &mut Site<'_, 'a>, wanted: Intrinsic) -> Option<()> {
        let scheme = wanted.scheme();
        let is_zero = |arg: &Value| self.module.as_int(*arg) == Some(0);
        if !site.args.iter().skip(scheme.params.len()).all(is_zero) {
            return None;
        }
        let mut new = NewCall { args: Vec::new(), ..site.call_of(wanted.name, None) };
        for (index, param) in scheme.params.iter().enumerate() {
            let ty = self.type_for(param.pattern, site.inst.ty);
            new.args.push(match site.args.get(index).copied() {
                Some(arg) if ty.is_none_or(|ty| ty == self.module.type_of(site.body, arg)) => {
                    (arg, Some(index))
                }
                Some(arg) => (self.convert(site, arg, ty?)?, None),
                None => (Value::Const(self.module.constants.zero(&self.module.types, ty?)), None),
            });
        }
        if let [pattern] = scheme.results[..] {
            new.result = self.type_for(pattern, site.inst.ty).unwrap_or(site.inst.ty);
        }
        if new.result == site.inst.ty {
            site.body.insts[site.id] = self.build(site, &new)?;
            return Some(());
        }
        let cast = self.cast_between(new.result, site.inst.ty, CastOp::SExt)?;
        let result = self.call_before(site, &new)?;
        site.replace(Op::Cast(cast), &[result]);
        Some(())
    }

    /// The one type that `pattern` admits. Where it is a mask, that is of the result.
    fn type_for(&mut self, pattern: Pattern, result: TypeId) -> Option<TypeId> {
        match pattern {
            Pattern::Exactly(ty) => Some(ty),
            Pattern::Spelled(word) => mangle::parse_type(&mut self.module.types, word),
            Pattern::MaskOf(0) => Some(self.module.types.shaped_like(result, TypeId::I1)),
            _ => None,
        }
    }

    pub(super) fn convert(
        &mut self,
        site: &mut Site<'_, 'a>,
        value: Value,
        to: TypeId,
    ) -> Option<Value> {
        let from = self.module.type_of(site.body, value);
        let Module { types, constants, .. } = &mut *self.module;
        // x86 has no integer for a mask of fewer than eight lanes.
        if let (TypeId::I8, &Type::Vector { len: len @ ..8, element: TypeId::I1, .. }) =
            (from, &types[to])
        {
            let bits = types.intern(Type::Vector { len: 8, scalable: false, element: TypeId::I1 });
            let lanes =
                Vec::from_iter((0..len).map(|lane| constants.int(types, TypeId::I32, lane.into())));
            let lanes_type = types.shaped_like(to, TypeId::I32);
            let lanes = Value::Const(constants.aggregate(types, lanes_type, &lanes));
            let bits = site.insert(Op::Cast(CastOp::BitCast), bits, &[value]);
            return Some(site.insert(Op::ShuffleVector, to, &[bits, bits, lanes]));
        }
        let op = Op::Cast(self.cast_between(from, to, CastOp::ZExt)?);
        let Module { types, constants, .. } = &mut *self.module;
        // An immediate must stay one.
        let number = value.as_const().filter(|&it| constants[it].as_int().is_some());
        let folded = number.and_then(|it| Folder::new(types, constants).fold(op, to, &[it]));
        Some(folded.map_or_else(|| site.insert(op, to, &[value]), Value::Const))
    }

    fn cast_between(&mut self, from: TypeId, to: TypeId, extension: CastOp) -> Option<CastOp> {
        let types = &self.module.types;
        let is_numeric = |ty| matches!(types[types.scalar(ty)], Type::Int(_) | Type::Float(_));
        let mut bits = |ty| Some(self.layout.layout(types, ty).filter(|_| is_numeric(ty))?.bits);
        Some(match (&types[from], &types[to]) {
            (Type::Int(from), Type::Int(to)) => {
                if from < to {
                    extension
                } else {
                    CastOp::Trunc
                }
            }
            (Type::Int(_), Type::Ptr(_)) => CastOp::IntToPtr,
            (Type::Ptr(_), Type::Ptr(_)) => CastOp::AddrSpaceCast,
            _ => (bits(from)? == bits(to)?).then_some(CastOp::BitCast)?,
        })
    }

    /// A lane that is masked off is poison, so any quotient will do for it.
    pub(super) fn masked_division(&mut self, site: &mut Site<'_, 'a>, op: BinaryOp) -> Option<()> {
        let (&[dividend, divisor, mask], ty) = (&site.args[..], site.inst.ty) else { return None };
        let Module { types, constants, .. } = &mut *self.module;
        types.vector_shape(ty)?;
        let one = constants.int(types, types.scalar(ty), 1);
        let ones = Value::Const(constants.intern(ty, ConstKind::Splat(one)));
        let divisor = site.insert(Op::Select, ty, &[mask, divisor, ones]);
        site.replace(Op::Binary(op), &[dividend, divisor]);
        Some(())
    }

    pub(super) fn bmi2(&mut self, site: &Site<'_, 'a>, stem: &str) -> Option<NewCall> {
        let features = self.module.attributes.custom(self.caller, "target-features")?;
        let has_bmi2 = features.split_str(",").any(|feature| feature == b"+bmi2");
        let bits =
            self.module.types.int_bits(site.inst.ty).filter(|bits| matches!(bits, 32 | 64))?;
        has_bmi2.then(|| site.call_of(format!("x86.bmi.{stem}.{bits}"), None))
    }
}
