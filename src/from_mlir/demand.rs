//! Computes the operands that LLVM needs as constants, such as the size of a static stack slot.
//!
//! `mlir-translate` folds all arithmetic on constants and drops casts that change nothing. We keep
//! both as instructions, and look through them only here.

use std::mem;

use rustc_hash::FxHashMap;

use super::Builder;
use crate::ir::fold::{Addresses, Folder};
use crate::ir::{ConstExpr, ConstId, ConstKind, InstId, Op, Type, TypeId, Value};
use crate::vocabulary::{CastOp, Flags};

impl Builder<'_, '_> {
    /// Notes that the next of the body's operands should be a constant or a stack slot.
    pub(super) fn demand_next(&mut self) {
        self.locals.demands.push(self.body.operands.len());
    }

    pub(super) fn meet_demands(&mut self) {
        let mut known = FxHashMap::default();
        let mut demands = mem::take(&mut self.locals.demands);
        for place in demands.drain(..) {
            let value = match self.body.operands[place] {
                Value::Inst(inst) if self.body.insts[inst].op.is_pure() => {
                    self.evaluate(inst, &mut known)
                }
                Value::Const(constant) => Value::Const(self.computed(constant)),
                _ => continue,
            };
            // An address keeps its shape.
            let is_address = |id: ConstId| {
                let constant = &self.module.constants[id];
                matches!(constant.kind, ConstKind::Expr(_))
                    || matches!(self.module.types[constant.ty], Type::Ptr(_))
            };
            if !value.as_const().is_some_and(is_address) {
                self.body.operands[place] = value;
            }
        }
        self.locals.demands = demands;
    }

    /// What the pure instruction `root` comes to, which may be itself.
    fn evaluate(&mut self, root: InstId, known: &mut FxHashMap<InstId, Value>) -> Value {
        let mut pending = vec![(root, false)];
        while let Some((id, has_operands)) = pending.pop() {
            let inst = self.body.insts[id];
            let operands = self.body.operands(&inst).iter();
            if !has_operands {
                if inst.op.is_pure() && !known.contains_key(&id) {
                    known.insert(id, Value::Inst(id));
                    pending.push((id, true));
                    pending.extend(operands.filter_map(|value| Some((value.as_inst()?, false))));
                }
                continue;
            }
            let resolved =
                |value: &Value| *value.as_inst().and_then(|id| known.get(&id)).unwrap_or(value);
            let operands: Vec<Value> = operands.map(resolved).collect();
            let value = match (inst.op, &operands[..]) {
                (Op::Cast(CastOp::BitCast), &[same])
                    if self.module.type_of(&self.body, same) == inst.ty =>
                {
                    Some(same)
                }
                _ => (operands.iter().map(|value| value.as_const()).collect::<Option<Vec<_>>>())
                    .and_then(|operands| self.compute(inst.op, inst.ty, &operands))
                    .map(Value::Const),
            };
            known.extend(value.map(|value| (id, value)));
        }
        known[&root]
    }

    /// The value of a constant that may be an expression. Those in a function are small.
    fn computed(&mut self, id: ConstId) -> ConstId {
        let constant = &self.module.constants[id];
        let ConstKind::Expr(expression) = &constant.kind else { return id };
        let (op, ty, operands) = (expression.op, constant.ty, expression.operands.clone());
        self.compute(op, ty, &operands).unwrap_or(id)
    }

    fn compute(&mut self, op: Op, ty: TypeId, operands: &[ConstId]) -> Option<ConstId> {
        let operands: Box<[_]> = operands.iter().map(|&operand| self.computed(operand)).collect();
        let value = self.folder().fold(op, ty, &operands).or_else(|| {
            let expression = ConstExpr { op, flags: Flags::empty(), operands, in_range: None };
            Addresses { module: &mut self.module, layout: &mut self.layout }.fold(ty, &expression)
        });
        value.filter(|&value| self.module.constants[value].ty == ty)
    }
}

impl<'a> Builder<'_, 'a> {
    pub(super) fn folder(&mut self) -> Folder<'_, 'a> {
        let (types, constants) = (&self.module.types, &mut self.module.constants);
        Folder { types, constants, big_endian: self.layout.big_endian }
    }
}
