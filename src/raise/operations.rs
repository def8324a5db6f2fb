//! Gives one operation of the LLVM dialect its higher form, where that takes its types.
//!
//! A property that the higher operation lacks becomes a discardable attribute, which the stock
//! lowering hands on to the operation that it makes.

use super::body::Builder;
use super::folds::{self, Roundings};
use crate::analysis::counted::Function;
use crate::diag::{Lost, Site};
use crate::ir;
use crate::mlir::dialect::{self, Key, Opcode, Row, llvm, raised};
use crate::mlir::op::{Attr, Op, Type, TypeId, ValueId};
use crate::vocabulary::{CastOp, Flags};

const ALWAYS_INLINE: Key = Key::function_attr("always_inline");

/// How many elements a type has, and whether that scales; `None` for a scalar.
type Lanes = Option<(u32, bool)>;

impl Builder<'_, '_> {
    /// Writes `op`, or its higher form, with these operands.
    pub fn raise(&mut self, mut op: Op, operands: &[ValueId]) {
        if self.ops.list(op.operands) != operands {
            op.operands = self.ops.new_list(operands.iter().copied());
        }
        let Some(row) = self.higher_row(&op) else {
            return self.written.push(self.ops.ops.push(op));
        };
        for at in op.properties.range() {
            let (key, value) = self.ops.properties[at];
            self.carry(&op, row, key, value);
        }
        self.ops.attributes.extend_from_within(op.attributes.range());
        self.written.push(self.ops.push(Op { row, ..op }));
    }

    /// Keeps the callee of the call just written, within an `scf.for`, from allocating on each trip.
    pub fn keep_slots_out(&mut self) {
        let Some(&id) = self.written.last() else { return };
        let call = self.ops.ops[id];
        let is_decided = [Key::NO_INLINE, ALWAYS_INLINE]
            .iter()
            .any(|&key| self.ops.property(&call, key).is_some());
        if let Some(Attr::Symbol(callee)) = self.ops.property(&call, Key::Callee)
            && self.raiser.symbols.has_slots(&self.ops.pool.texts[callee])
            && !is_decided
        {
            self.ops.properties.extend_from_within(call.properties.range());
            self.ops.attributes.extend_from_within(call.attributes.range());
            self.ops.set(Key::NO_INLINE, Attr::Unit);
            self.ops.annotate(dialect::discardable::GUARD, Attr::Unit);
            (self.ops.ops[id].properties, self.ops.ops[id].attributes) = self.ops.claim();
        }
    }

    fn higher_row(&self, op: &Op) -> Option<&'static Row> {
        let row = raised::counterpart(op.row)?;
        let values = self.ops.list(op.operands).iter().chain(self.ops.list(op.results));
        let mut shapes = values.map(|&value| self.lanes(self.type_of(value)));
        let fits = match op.row.code {
            // `cf` would fold or merge a block whose address is taken.
            Opcode::Br | Opcode::CondBr | Opcode::Switch
                if self.raiser.symbols.has_addressed_blocks(self.id) =>
            {
                false
            }
            Opcode::Br | Opcode::CondBr => true,
            Opcode::Switch => self.bits_of(self.type_of(self.ops.list(op.operands)[0]))? <= 64,
            Opcode::Return => self.raiser.symbols.is_raised(self.id),
            Opcode::Call => {
                let Attr::Symbol(callee) = self.ops.property(op, Key::Callee)? else { return None };
                self.raiser.symbols.is_raised_name(&self.ops.pool.texts[callee])
            }
            Opcode::Constant => {
                let ty = self.type_of(self.ops.list(op.results)[0]);
                self.lanes(ty).is_some()
                    && match self.ops.property(op, Key::Value)? {
                        Attr::Int(_, own) | Attr::Bits(_, own) => own == ty,
                        Attr::Bool(_) => true,
                        Attr::Dense(dense) => self.ops.pool.dense[dense].is_vector,
                        _ => false,
                    }
            }
            _ if self.would_be_misfolded(op) => false,
            Opcode::Select if shapes.next()? == Some(None) => true,
            Opcode::Select => return shapes.next()?.map(|_| &raised::SELECT_LANES),
            _ => {
                let first = shapes.next()??;
                shapes.all(|lanes| lanes == Some(first))
            }
        };
        fits.then_some(row)
    }

    /// Whether `arith` would fold a cast in a way that changes something.
    fn would_be_misfolded(&self, op: &Op) -> bool {
        let inst = self.ops.list(op.results).first().and_then(|&result| self.inst_of(result));
        match inst {
            // It is part of a constant, and may guard the count of a slot.
            None => op.row == llvm::cast(CastOp::Trunc),
            Some(inst) => {
                let Function { module, body, .. } = *self.function;
                let inst = &body.insts[inst];
                inst.op == ir::Op::Cast(CastOp::FpTrunc)
                    && (self.roundings.get_or_init(|| Roundings::of(module, body)))
                        .may_precede(module, body, inst)
            }
        }
    }

    /// `None` unless `arith` computes with the type.
    fn lanes(&self, ty: TypeId) -> Option<Lanes> {
        let is_number = |ty: TypeId| match *self.ops.pool.type_at(self.tables, ty) {
            // MLIR's text would round what `arith` computes in a wider one.
            Type::Float(kind) => kind.bits() <= 64,
            ref other => matches!(other, Type::Int(_)),
        };
        match *self.ops.pool.type_at(self.tables, ty) {
            Type::Vector { len, scalable, element } => {
                is_number(element).then_some(Some((len, scalable)))
            }
            _ => is_number(ty).then_some(None),
        }
    }

    /// Loses those of the `flags` of `inst` that `arith` would fold into a place where they are untrue.
    fn without_misplaced(&mut self, inst: ir::InstId, flags: Flags) -> Flags {
        let Function { module, body, .. } = *self.function;
        let misplaced = flags & folds::misplaced_flags(module, body, &body.insts[inst]);
        for flag in misplaced.iter() {
            self.findings.ledger.lose_at(module, Lost::Flag(flag), Site::Inst(self.id, inst));
        }
        flags - misplaced
    }

    /// Gives the next operation, whose row is `row`, a property of `op`.
    fn carry(&mut self, op: &Op, row: &Row, key: Key, value: Attr) {
        let has = |key| row.has(key, self.raiser.release);
        let inst = self.ops.list(op.results).first().and_then(|&result| self.inst_of(result));
        match (key, value) {
            _ if has(key) => self.ops.set(key, value),
            (Key::Overflow, Attr::Case(_, bits)) => {
                let flags = dialect::OVERFLOW.flags(bits).map(|(_, flag)| flag).collect();
                let flags = inst.map_or(flags, |inst| self.without_misplaced(inst, flags));
                if let (bits @ 1.., _) = raised::OVERFLOW.bits(flags) {
                    self.ops.set(Key::ArithOverflow, Attr::Case(&raised::OVERFLOW, bits));
                }
            }
            (Key::FastMath, Attr::Case(_, bits)) if has(Key::ArithFastMath) => {
                let flags = dialect::FAST_MATH.flags(bits).map(|(_, flag)| flag).collect();
                let (bits, _) = raised::FAST_MATH.bits(flags);
                self.ops.set(Key::ArithFastMath, Attr::Case(&raised::FAST_MATH, bits));
            }
            (Key::FloatPredicate, Attr::Case(_, number)) => {
                self.ops.set(Key::ArithPredicate, Attr::Case(&raised::FLOAT_PREDICATES, number));
            }
            // Folding two extensions into one would leave such an attribute where it is untrue.
            (Key::NonNeg, _) => {
                if let Some(inst) = inst {
                    let (lost, site) = (Lost::Flag(Flags::NNEG), Site::Inst(self.id, inst));
                    self.findings.ledger.lose_at(self.function.module, lost, site);
                }
            }
            (Key::IsIntMinPoison | Key::IsZeroPoison, _) => {
                if let Some(inst) =
                    inst.filter(|_| !matches!(value, Attr::Int(0, _) | Attr::Bool(false)))
                {
                    self.findings.ledger.lose(
                        key.name(),
                        "call",
                        self.function.body.insts[inst].offset,
                    );
                }
            }
            // `switch` has reported it.
            (Key::BranchWeights, _) if op.row.code == Opcode::Switch => {}
            _ => self.ops.annotate(key.name(), value),
        }
    }
}
