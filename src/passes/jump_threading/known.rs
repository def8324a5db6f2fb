//! Works out the values that are known when control takes a given path of blocks.

use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::ir::fold::fold_integers;
use crate::ir::{
    BlockId, Body, ConstKind, GlobalKind, Inst, InstId, Module, Op, TypeId, Value, find_attachment,
    low_bits,
};
use crate::vocabulary::{BinaryOp, IntPredicate, Linkage, MdKind};

/// How many branches before a path are asked what they imply.
const MAX_GUARDS: usize = 4;
/// A `switch` with more operands is not searched once for each of its edges.
const MAX_SWITCH_OPERANDS: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    /// An integer of at most 64 bits, zero-extended.
    Int(u64),
    Null,
    /// The address of a variable or function.
    NonNull,
}

/// The value of each phi on each edge, indexed so that a wide phi is read once.
pub struct Incoming(FxHashMap<(InstId, BlockId), Value>);

impl Incoming {
    pub fn new(body: &Body<'_>) -> Self {
        let phis = body.insts.iter().filter(|(_, inst)| inst.op == Op::Phi);
        Self(
            phis.flat_map(|(id, phi)| {
                body.incoming(phi).map(move |(value, from)| ((id, from), value))
            })
            .collect(),
        )
    }
}

pub struct Evaluator<'e> {
    module: &'e Module<'e>,
    body: &'e Body<'e>,
    values: FxHashMap<Value, Known>,
    /// Comparisons whose outcome a branch has shown.
    comparisons: Vec<(IntPredicate, [Value; 2], bool)>,
}

impl<'e> Evaluator<'e> {
    /// Follows `path`. Its first block is not looked into, and no other may head a loop.
    /// `code` gives the instructions of a block, without records.
    pub fn along<'c>(
        module: &'e Module<'e>,
        body: &'e Body<'e>,
        cfg: &Cfg,
        incoming: &Incoming,
        code: impl Fn(BlockId) -> &'c [InstId],
        path: &[BlockId],
    ) -> Self {
        let mut this = Self { module, body, values: FxHashMap::default(), comparisons: Vec::new() };
        let mut to = path[0];
        for _ in 1..MAX_GUARDS {
            let &[from] = cfg.predecessors(to) else { break };
            this.assume_edge(from, to);
            to = from;
        }
        for edge in path.windows(2) {
            let (from, to) = (edge[0], edge[1]);
            this.assume_edge(from, to);
            for &id in code(to) {
                let known = match incoming.0.get(&(id, from)) {
                    Some(&value) => this.get(value),
                    None => this.fold(&body.insts[id]),
                };
                this.values.extend(known.map(|known| (Value::Inst(id), known)));
            }
        }
        this
    }

    pub fn get(&self, value: Value) -> Option<Known> {
        let Value::Const(id) = value else { return self.values.get(&value).copied() };
        let constant = &self.module.constants[id];
        match constant.kind {
            ConstKind::Int(bits) => Some(Known::Int(bits)),
            _ if constant.ty != TypeId::PTR => None,
            ConstKind::Zero => Some(Known::Null),
            ConstKind::Global(id) => {
                let global = &self.module.globals[id];
                let is_object =
                    matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_));
                let may_be_null = global.properties.linkage == Linkage::ExternWeak
                    || find_attachment(&global.attachments, MdKind::AbsoluteSymbol).is_some();
                (is_object && !may_be_null).then_some(Known::NonNull)
            }
            _ => None,
        }
    }

    pub fn int(&self, value: Value) -> Option<u64> {
        if let Known::Int(bits) = self.get(value)? { Some(bits) } else { None }
    }

    /// Where `block`, the end of the path, goes next.
    pub fn destination(&self, block: BlockId) -> Option<BlockId> {
        let branch = &self.body.insts[self.body.terminator(block)];
        match (branch.op, self.body.operands(branch)) {
            (Op::CondBr, &[condition, yes, no]) => {
                if self.int(condition)? == 1 { yes } else { no }.as_block()
            }
            (Op::Switch, [value, default, cases @ ..]) if cases.len() <= MAX_SWITCH_OPERANDS => {
                let value = self.int(*value)?;
                let case = cases.chunks(2).find(|case| self.module.as_int(case[0]) == Some(value));
                case.map_or(*default, |case| case[1]).as_block()
            }
            _ => None,
        }
    }

    fn assume_edge(&mut self, from: BlockId, to: BlockId) {
        let branch = &self.body.insts[self.body.terminator(from)];
        let to = Value::Block(to);
        match (branch.op, self.body.operands(branch)) {
            (Op::CondBr, &[condition, yes, no]) if yes != no => self.assume(condition, yes == to),
            (Op::Switch, [value, default, cases @ ..])
                if *default != to && cases.len() <= MAX_SWITCH_OPERANDS =>
            {
                let mut ours = cases.chunks(2).filter(|case| case[1] == to);
                if let (Some(case), None) = (ours.next(), ours.next()) {
                    self.values.extend(self.get(case[0]).map(|known| (*value, known)));
                }
            }
            _ => {}
        }
    }

    fn assume(&mut self, condition: Value, holds: bool) {
        self.values.insert(condition, Known::Int(holds.into()));
        let Some(inst) = condition.as_inst().map(|id| &self.body.insts[id]) else { return };
        let (Op::ICmp(predicate), &[left, right]) = (inst.op, self.body.operands(inst)) else {
            return;
        };
        self.comparisons.push((predicate, [left, right], holds));
        if predicate == if holds { IntPredicate::Eq } else { IntPredicate::Ne } {
            self.values.extend(self.get(right).map(|known| (left, known)));
        }
    }

    /// An operation that would give poison may give any value instead, so flags do not matter.
    fn fold(&self, inst: &Inst) -> Option<Known> {
        let types = &self.module.types;
        let width = |value| {
            types.int_bits(self.module.type_of(self.body, value)).filter(|&bits| bits <= 64)
        };
        let mask = low_bits(u64::MAX, types.int_bits(inst.ty).filter(|&bits| bits <= 64)?);
        let bits = match (inst.op, self.body.operands(inst)) {
            (Op::ICmp(predicate), &[left, right]) => {
                self.compare(predicate, left, right, width(left))?.into()
            }
            (Op::Cast(_), &[value]) => fold_integers(inst.op, width(value)?, &[self.int(value)?])?,
            (Op::Select, &[condition, yes, no]) => {
                self.int(if self.int(condition)? == 1 { yes } else { no })?
            }
            (Op::Binary(op), &[left, right]) => match (op, self.int(left), self.int(right)) {
                (BinaryOp::And, Some(0), _) | (BinaryOp::And, _, Some(0)) => 0,
                (BinaryOp::Or, Some(ones), _) | (BinaryOp::Or, _, Some(ones)) if ones == mask => {
                    mask
                }
                (_, a, b) => fold_integers(inst.op, width(left)?, &[a?, b?])?,
            },
            _ => return None,
        };
        Some(Known::Int(bits & mask))
    }

    fn compare(
        &self,
        predicate: IntPredicate,
        left: Value,
        right: Value,
        width: Option<u32>,
    ) -> Option<bool> {
        use IntPredicate::*;
        for &(seen, operands, holds) in &self.comparisons {
            if operands == [left, right] && (seen == predicate || seen == predicate.inverse()) {
                return Some(holds == (seen == predicate));
            }
        }
        match (self.get(left)?, self.get(right)?, predicate) {
            (Known::Int(a), Known::Int(b), _) => {
                fold_integers(Op::ICmp(predicate), width?, &[a, b]).map(|holds| holds == 1)
            }
            (a, Known::Null, Eq | Ne) | (Known::Null, a, Eq | Ne) => {
                Some((a == Known::Null) == (predicate == Eq))
            }
            _ => None,
        }
    }
}
