//! What a function's operations cannot say of its debug records, its phis and its blocks.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Carrier;
use super::cargo::Cargo;
use super::encode::number;
use super::instruction::wrapped_result;
use crate::analysis::Cfg;
use crate::ir::{Arena, BlockId, Entity, Inst, InstId, MdValue, Op, Record, Run, Type, Value};
use crate::mlir::dialect::carrier::{cargo, key, operation};
use crate::mlir::dialect::{Key, llvm};
use crate::mlir::op::{self, Attr, Location, OpId};
use crate::stable_sort::Arrange;
use crate::to_mlir::writer::Writer;
use crate::vocabulary::RecordKind;

impl<'c> Writer<'c> {
    /// The operations that go among those `converted`, each with the instruction that it goes
    /// before, in order.
    pub fn carried_records(
        &mut self,
        carrier: &'c Carrier,
        cfg: &Cfg,
        converted: &Arena<InstId, Option<OpId>>,
    ) -> Vec<(InstId, OpId)> {
        let body = self.body;
        let (mut added, mut late) = (Vec::with_capacity(body.records.len()), FxHashSet::default());
        for block in body.blocks.ids().filter(|_| !body.records.is_empty()) {
            for (id, inst) in body.block_insts(block) {
                let Op::Record(record) = inst.op else { continue };
                let is_late = |definition: InstId| {
                    let first = body.blocks[block].insts.first as usize;
                    if (first..id.index()).contains(&definition.index()) {
                        return false;
                    }
                    let other = body.block_of(definition);
                    cfg.is_reachable(block)
                        && (other == block
                            || !cfg.is_reachable(other)
                            || other != BlockId::ENTRY && !cfg.dominators().dominates(other, block))
                };
                let definitions = body.operands(inst).iter().filter_map(|it| it.as_inst());
                let own: SmallVec<[_; 2]> = definitions.filter(|&it| is_late(it)).collect();
                added.push((id, self.carried_record(carrier, inst, &body.records[record], &own)));
                late.extend(own);
            }
        }
        let wrapped = body.meta_operands.ids().map(Value::Meta);
        late.extend(wrapped.filter_map(|operand| wrapped_result(body, operand)));
        let mut results = Vec::from_iter(late.iter().filter_map(|&id| Some((id, converted[id]?))));
        results.arrange();
        for (id, op) in results {
            let has_owner = (self.ops.attributes_of(&self.ops.ops[op]).iter())
                .any(|entry| entry.key == cargo::OWNER.as_bytes());
            if !has_owner {
                self.put_owner();
            }
            self.ops.annotate(cargo::VALUE, number(id));
            self.encoder(carrier).amend(op);
        }

        let records = added.len();
        for block in body.blocks.ids().filter(|&block| body.phis(block).next().is_some()) {
            // MLIR removes an unused argument even where it cannot tell which operand goes to it.
            let is_opaque = |from: BlockId| {
                let last = converted[body.terminator(from)].map(|op| &self.ops.ops[op]);
                last.is_some_and(|op| self.ops.property(op, Key::OperationName).is_some())
            };
            let first = &body.insts.items[body.blocks[block].insts.first as usize];
            let must_stay = body.incoming(first).any(|(_, from)| is_opaque(from));
            self.mark_phis(carrier, (block, must_stay), &late, &mut added);
            if let Some(last) = converted[body.terminator(block)] {
                self.put_phi_order(block);
                self.encoder(carrier).amend(last);
            }
        }
        if added.len() > records {
            added.arrange_by_key(|&(before, _)| before);
        }
        added
    }

    /// `late` are the operands that do not dominate it.
    fn carried_record(
        &mut self,
        carrier: &'c Carrier,
        inst: &Inst,
        record: &Record,
        late: &[InstId],
    ) -> OpId {
        let (meta, operands) = (&self.cx.meta, self.body.operands(inst));
        let is_pointer = |value| matches!(self.module.types[self.type_of(value)], Type::Ptr(_));
        let form = match (record.kind, operands) {
            _ if record.is_list || !late.is_empty() => None,
            (RecordKind::Label, _) => Some((&llvm::DBG_LABEL, Key::Label)),
            (RecordKind::Value, [_]) => Some((&llvm::DBG_VALUE, Key::VarInfo)),
            (RecordKind::Declare, &[slot]) if is_pointer(slot) => {
                Some((&llvm::DBG_DECLARE, Key::VarInfo))
            }
            _ => None,
        };
        let location = self.location(inst.location);
        if let Some(((row, key), subject)) = form.zip(meta.subject(record.variable)) {
            let op = self.start(row, operands);
            self.ops.set(key, Attr::Alias(subject));
            if let Some(expression) = meta.expression(record.expression) {
                self.ops.set(Key::LocationExpr, Attr::Alias(expression));
            }
            if !carrier.twins.is_empty() && carrier.twins.contains(&record.variable) {
                let mut cargo = Cargo::default();
                cargo.exact.push(MdValue::Node(record.variable));
                cargo.put(&mut self.encoder(carrier), &[], 0);
            }
            return self.ops.push(op::Op { location, ..op });
        }

        let operands = self.put_operands(carrier, operands, |id| late.contains(&id));
        if record.assignment.is_some() || !late.is_empty() {
            self.put_owner();
        }
        let expressions = &self.module.metadata.expressions;
        let mut to = self.encoder(carrier);
        to.put_word(key::KIND, Some(record.kind.ll()));
        to.put_unit(key::LIST, record.is_list);
        let variable = to.node(record.variable);
        to.put(key::VARIABLE, variable);
        let expression = to.words(expressions[record.expression].iter().copied());
        to.put_unless_empty(key::EXPRESSION, expression);
        if let Some(assignment) = record.assignment {
            let id = to.node(assignment.id);
            to.put(key::ASSIGN, id);
            let expression = to.words(expressions[assignment.address_expression].iter().copied());
            to.put_unless_empty(key::ADDRESS_EXPRESSION, expression);
            to.put_unit(key::NO_ADDRESS, !assignment.has_address);
        }
        let op = self.ops.unlisted(operation::RECORD);
        self.ops.push(op::Op { operands, location, ..op })
    }

    /// A block's argument has no attributes, so an operation that uses it has them, and keeps it.
    fn mark_phis(
        &mut self,
        carrier: &'c Carrier,
        (block, must_stay): (BlockId, bool),
        late: &FxHashSet<InstId>,
        added: &mut Vec<(InstId, OpId)>,
    ) {
        let body = self.body;
        let is_leading = |(_, inst): &(_, &Inst)| matches!(inst.op, Op::Phi | Op::LandingPad);
        let Some((before, _)) = body.block_insts(block).find(|it| !is_leading(it)) else { return };
        for (id, phi) in body.phis(block) {
            let is_late = late.contains(&id);
            if phi.flags.is_empty() && phi.attachments.len == 0 && !is_late && !must_stay {
                continue;
            }
            let operands = self.list([Value::Inst(id)]);
            let mut cargo = Cargo::default();
            cargo.flags = phi.flags;
            cargo.add_attachments(body.attachments(phi));
            if is_late {
                self.ops.annotate(cargo::VALUE, number(id));
                if !cargo.needs_owner() {
                    self.put_owner();
                }
            }
            self.put_cargo(carrier, cargo, phi);
            let op = self.ops.unlisted(operation::PHI);
            added
                .push((before, self.ops.push(op::Op { operands, location: Location::None, ..op })));
        }
    }

    /// For each input of each phi, its place among them once they are sorted by their blocks.
    fn put_phi_order(&mut self, block: BlockId) {
        let body = self.body;
        let sources = |phi| body.incoming(phi).map(|(_, from)| from);
        if body.phis(block).all(|(_, phi)| sources(phi).is_sorted()) {
            return;
        }
        let first = &body.insts.items[body.blocks[block].insts.first as usize];
        let are_alike = body.phis(block).all(|(_, phi)| sources(phi).eq(sources(first)));
        let mut ranks = Vec::new();
        for (_, phi) in body.phis(block).take(if are_alike { 1 } else { usize::MAX }) {
            let mut sorted: SmallVec<[_; 8]> = sources(phi).zip(ranks.len()..).collect();
            sorted.arrange();
            ranks.resize(ranks.len() + sorted.len(), 0);
            (0..).zip(sorted).for_each(|(rank, (_, at))| ranks[at] = rank);
        }
        let ranks = self.ops.pool.ints(op::TypeId::I32, ranks);
        self.ops.annotate(cargo::PHI_ORDER, ranks);
    }

    /// Marks the blocks that stand for edges, and moves them behind all others of `regions`.
    pub(super) fn mark_edges(&mut self, carrier: &'c Carrier, regions: Run) {
        if self.values.detours.is_empty() {
            return;
        }
        let (layout, own) = (self.ops.regions[regions.first as usize], self.body.blocks.len());
        self.ops.layout[layout.range()].arrange_by_key(|block| block.index() >= own);
        for at in layout.range().skip(own) {
            let branch = self.ops.ops_of(self.ops.layout[at])[0];
            self.ops.annotate(cargo::EDGE, Attr::Unit);
            self.encoder(carrier).amend(branch);
        }
    }

    /// Marks a block whose address is taken, in a release that has no operation for that.
    pub fn carried_block_tag(&mut self, block: BlockId) -> OpId {
        self.ops.annotate(key::TAG, number(block));
        let op = self.ops.unlisted(operation::BLOCK_TAG);
        self.ops.push(op)
    }
}
