//! Calls of intrinsics, in the form that [`crate::intrinsic::Catalog`] chooses.

use smallvec::SmallVec;

use super::attributes::range;
use super::call::Call;
use super::dense::number;
use super::writer::Writer;
use crate::diag::{Lost, Site};
use crate::intrinsic::{CallForm, Dedicated, Immediate, Traits, lowers_alignment};
use crate::ir::{AttrSetId, AttrValue, Attribute, MetaOperand, TypeId, Value};
use crate::mlir::dialect::{Key, Kind, Step, llvm};
use crate::mlir::op::{self, Attr, Name, Op};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, Property};

impl<'c> Writer<'c> {
    /// A form that MLIR's passes take for any call. Only a plain one holds memory metadata.
    fn hidden_intrinsic_call(&mut self, call: &Call<'c>) -> Op {
        if self.cx.intrinsics.keeps_more_plainly(self.module, self.body, call.inst) {
            let callee = self.module.as_global(call.callee);
            self.undeclared
                .extend(callee.filter(|callee| !self.cx.callees.declared.contains(callee)));
            return self.plain_call(call);
        }
        let name = self.module.intrinsic_name(call.callee).unwrap_or_default();
        self.generic_intrinsic_call(call, name, None)
    }

    /// `None` if the call is left out.
    pub fn intrinsic_call(&mut self, call: &Call<'c>) -> Option<Op> {
        let op = match self.cx.intrinsics.plan_call(self.module, self.body, call.inst) {
            CallForm::Dedicated(Dedicated { intrinsic, .. })
                if self.hides_intrinsic(intrinsic.name, call) =>
            {
                Some(self.hidden_intrinsic_call(call))
            }
            CallForm::Dedicated(form) => self.dedicated_operation(call, form),
            CallForm::Generic { name, last } => Some(self.generic_intrinsic_call(call, name, last)),
            CallForm::Plain => Some(self.plain_call(call)),
            CallForm::Dropped => None,
            CallForm::Unsupported(construct) => {
                self.refuse(&construct);
                return None;
            }
        };
        match op {
            None => self.lose(Lost::Instruction),
            Some(op)
                if !op.row.has(Key::ArgAttrs, self.cx.release)
                    && lowers_alignment(self.module, self.body, call.inst) =>
            {
                self.lose(Lost::Property(Property::Alignment));
            }
            Some(_) => {}
        }
        op
    }

    fn generic_intrinsic_call(&mut self, call: &Call<'c>, name: &'c [u8], last: Option<i64>) -> Op {
        let mut op = Op::new(&llvm::CALL_INTRINSIC);
        let given = &call.args[..call.args.len() - usize::from(last.is_some())];
        let mut operands: SmallVec<[_; 8]> = given.iter().map(|&arg| self.value(arg)).collect();
        operands.extend(last.map(|last| self.integer(TypeId::I32, last)));
        op.operands = self.ops.new_list(operands);
        self.take_bundles(call, &mut op);
        self.set_string(Key::Intrin, name);
        self.take_value_attributes(call, op.row);
        self.lose_call_properties(call);
        op
    }

    /// `None` if an argument is an alias scope that is malformed.
    fn dedicated_operation(&mut self, call: &Call<'c>, form: Dedicated) -> Option<Op> {
        let (row, release, params) = (form.row, self.cx.release, &form.intrinsic.scheme().params);
        let (mut operands, mut immediates) =
            (SmallVec::<[usize; 8]>::new(), SmallVec::<[_; 4]>::new());
        for (index, param) in params.iter().enumerate() {
            let Some((name, kind)) = param.attribute else {
                operands.push(index);
                continue;
            };
            let key = row.slots.iter().find(|slot| slot.key.name() == name)?.key;
            immediates.push((key, self.immediate(key, kind, call.args[index])?));
        }
        operands.extend(params.len()..call.args.len());
        if let [Step::Operand(first), ..] = *row.syntax {
            // Constants are made in the order in which the text names them.
            self.value(call.args[operands[first]]);
        }
        let mut op =
            Op { operands: self.list(operands.iter().map(|&at| call.args[at])), ..Op::new(row) };
        if form.operation.has(Traits::STRICT_FP) {
            let is_ignored = |it: &(Key, Attr)| matches!(it, (Key::FpExceptions, Attr::Case(_, 0)));
            self.guard_constrained(call, !immediates.iter().any(is_ignored));
        } else if form.intrinsic.name == "threadlocal.address" {
            self.guard_thread_local(call);
        }
        self.take_bundles(call, &mut op);
        self.ops.properties.extend_from_slice(&immediates);
        if row.has(Key::Size, release) && immediates.is_empty() {
            // A lifetime marker's, for the whole object.
            self.ops.set(Key::Size, Attr::Int(-1, op::TypeId::I64));
        }
        if form.operation.has(Traits::VOID_RESULT) {
            let result =
                if self.cx.has(Feature::VoidCoroEnd) { op::TypeId::VOID } else { op::TypeId::I1 };
            let result = self.ops.values.push(op::Value { ty: result, name: Name::Unused });
            op.results = self.ops.new_list([result]);
        }
        if !row.custom.is_some_and(|custom| custom.contains(release)) {
            self.take_mmra();
        }
        if form.operation.has(Traits::STRICT_FP) {
            call.details.tail.into_iter().for_each(|tail| self.lose(Lost::Tail(tail)));
            self.lose_all_but(call.attributes.function, Some(AttrKind::StrictFP), self.left.site);
        } else {
            self.lose_call_properties(call);
        }
        self.take_attributes(call, form, &operands);
        Some(op)
    }

    /// The attribute that stands for `arg`, if it has one.
    fn immediate(&mut self, key: Key, kind: Immediate, arg: Value) -> Option<Attr> {
        match (kind, arg, key.kind()) {
            (Immediate::Number, Value::Const(constant), _) => {
                number(&mut self.ops.pool, self.module, constant)
            }
            (Immediate::Scope, Value::Meta(operand), _) => match self.body.meta_operands[operand] {
                MetaOperand::Node(list) => self.cx.meta.declared_scope(list).map(Attr::Alias),
                MetaOperand::Local(_) => None,
            },
            (.., Kind::Enum(cases)) => cases.case(kind.keyword(self.module, self.body, arg)?.0),
            _ => None,
        }
    }

    /// Takes what the operation holds of the attributes of the arguments and the result.
    fn take_attributes(&mut self, call: &Call<'c>, form: Dedicated, operands: &[usize]) {
        let (sets, release) = (&self.module.attributes, self.cx.release);
        let aligned = form.operation.aligned_argument;
        if let Some(pointer) = aligned {
            /// The attribute has 32 bits.
            const MOST: u64 = 1 << 30;
            let bytes = match sets.get(call.attributes.param(pointer), AttrKind::Align) {
                Some(&AttrValue::Int(bytes)) => bytes.min(MOST),
                _ => 1,
            };
            self.ops.set(Key::Alignment32, Attr::i32(bytes as i32));
        }
        let holds_all = form.row.has(Key::ArgAttrs, release);
        for (index, &set) in call.attributes.params.iter().enumerate() {
            if !(holds_all && operands.contains(&index)) {
                let kept = (aligned == Some(index)).then_some(AttrKind::Align);
                self.lose_all_but(set, kept, call.argument(index));
            }
        }
        if holds_all {
            self.take_argument_attributes(call, operands.iter().copied());
            return self.take_result_attributes(call);
        }
        let held = sets
            .get(call.attributes.result, AttrKind::Range)
            .filter(|_| form.row.has(Key::Range, release));
        let held = held.and_then(|value| range(&mut self.ops.pool, self.module, value));
        held.into_iter().for_each(|range| self.ops.set(Key::Range, range));
        self.lose_all_but(call.attributes.result, held.map(|_| AttrKind::Range), call.result());
    }

    fn lose_all_but(&mut self, set: AttrSetId, kept: Option<AttrKind>, site: Site) {
        let is_kept =
            |it: &Attribute<'_>| matches!(it, Attribute::Known(kind, _) if Some(*kind) == kept);
        let lost = self.module.attributes[set].iter().enumerate().filter(|(_, it)| !is_kept(it));
        self.lose_attributes(set, lost.map(|(position, _)| position), site);
    }
}
