//! The block converter.
//!
//! 1. Blocks are converted in reverse postorder. Debug records are only noted.
//! 2. `placement` says where each record goes.
//! 3. The blocks are laid out in source order, with the records merged in.

use super::leftovers::Leftovers;
use super::placement::{Expression, Operand, Placed, PlacedKind, place};
use super::values::block;
use super::writer::Writer;
use crate::analysis::Cfg;
use crate::diag::{Lost, Site};
use crate::ir::{Arena, BlockId, Body, Entity, InstId, Op, Run};
use crate::mlir::dialect::{Key, llvm, nodes};
use crate::mlir::op::{self, Argument, Attr, Location, OpId, ValueId};
use crate::vocabulary::Property;

/// What one body leaves to the next, for its room alone.
#[derive(Default)]
pub struct Buffers {
    converted: Arena<InstId, Option<OpId>>,
    noted: Vec<InstId>,
    records: Vec<(InstId, OpId)>,
}

impl<'c> Writer<'c> {
    /// Converts `body`, and returns it as a function's regions.
    pub fn convert_body(&mut self, body: &'c Body<'c>) -> Run {
        self.body = body;
        let cfg = Cfg::new(body);
        let (cx, function) = (self.cx, self.global);
        let order = match cx.carrier {
            Some(_) => cfg.written_blocks(body.blocks.ids()),
            None => cfg.written_blocks(cx.tagged_blocks.of(function)),
        };
        self.edges.compute(body, &order);
        self.name_body();
        self.plan_guards(order.len() > cfg.reverse_postorder().len());

        let Buffers { mut converted, mut noted, mut records } = std::mem::take(&mut self.buffers);
        converted.items.clear();
        converted.items.resize(body.insts.len(), None);
        noted.clear();
        records.clear();
        for &block in &*order {
            self.block_header(block);
            for (id, inst) in body.block_insts(block) {
                match inst.op {
                    Op::Phi => {}
                    Op::Record(_) => noted.push(id),
                    _ => {
                        converted[id] = match &cx.carrier {
                            Some(it) => Some(self.carried_instruction(it, (block, id), inst)),
                            None => self.instruction(block, id, inst),
                        }
                    }
                }
            }
        }
        self.guard_lent_slots(&converted);
        self.guard_whole_slots(&converted);
        for block in body.blocks.ids().filter(|&block| !self.edges.is_written(block)) {
            let lost = Lost::Property(Property::UnreachableBlock);
            self.findings.ledger.lose_at(self.module, lost, Site::Block(function, block));
        }

        if let Some(carrier) = &cx.carrier {
            records = self.carried_records(carrier, &cfg, &converted);
        } else if !body.records.is_empty() {
            noted.sort_unstable();
            let mode = cx.options.debug_placement;
            let placed = place(self.module, function, &cfg, &noted, mode, &mut self.findings);
            for placed in &placed {
                if let Some(op) = self.record(placed) {
                    records.push((placed.before, op));
                }
            }
        }
        self.cfg = Some(cfg);
        let regions = self.lay_out(&converted, &records);
        self.buffers = Buffers { converted, noted, records };
        regions
    }

    /// Fills the blocks that come between an invoke and `id`, then gives that its arguments.
    fn block_header(&mut self, id: BlockId) {
        let body = self.body;
        for index in self.edges.detours_into(id) {
            let (_, from) = self.edges.detours()[index];
            let mut branch = op::Op::new(&llvm::BR);
            branch.successors = self.successors(from, [id]);
            branch.location = self.location(body.insts[body.terminator(from)].location);
            let branch = self.ops.push(branch);
            self.ops.fill_block(self.values.detours[&from], [branch]);
        }
        // MLIR's printer uses no alias for an argument's unknown location.
        let unplaced =
            if self.no_location() == Location::None { Location::None } else { Location::Unknown };
        let first = self.ops.arguments.len();
        if id == BlockId::ENTRY {
            let values = (0..body.args.len()).map(ValueId::new);
            self.ops.arguments.extend(values.map(|value| Argument { value, location: unplaced }));
        }
        for (phi, inst) in body.phis(id) {
            self.left =
                Leftovers::new(Site::Inst(self.global, phi), inst.flags, body.attachments(inst));
            let location = match inst.location {
                None if unplaced == Location::Unknown => unplaced,
                location => self.location(location),
            };
            let value = self.result(phi);
            self.ops.arguments.extend(value.map(|value| Argument { value, location }));
            self.lose_leftovers();
        }
        self.ops.blocks[block(id)].arguments = Run::between(first, self.ops.arguments.len());
    }

    fn record(&mut self, placed: &Placed) -> Option<OpId> {
        let (meta, source) = (&self.cx.meta, &self.body.insts[placed.source]);
        let Op::Record(record) = source.op else { return None };
        let subject = Attr::Alias(meta.subject(self.body.records[record].variable)?);
        self.left.site = Site::Inst(self.global, placed.source);
        let operand = match placed.operand {
            Operand::Value(value) => Some(self.value(value)),
            Operand::Poison(ty) => Some(self.poison(ty)),
            Operand::None => None,
        };
        let (row, key) = match placed.kind {
            PlacedKind::Value => (&llvm::DBG_VALUE, Key::VarInfo),
            PlacedKind::Declare => (&llvm::DBG_DECLARE, Key::VarInfo),
            PlacedKind::Label => (&llvm::DBG_LABEL, Key::Label),
        };
        self.ops.set(key, subject);
        let expression = match &placed.expression {
            Expression::Original(id) => meta.expression(*id).map(Attr::Alias),
            Expression::Rewritten(operations) if operations.is_empty() => None,
            Expression::Rewritten(operations) => Some(self.ops.pool.expression(operations)),
        };
        expression.into_iter().for_each(|it| self.ops.set(Key::LocationExpr, it));
        let (operands, location) = (self.ops.new_list(operand), self.location(source.location));
        Some(self.ops.push(op::Op { operands, location, ..op::Op::new(row) }))
    }

    /// `records` has each debug intrinsic with the instruction that it goes before, in order.
    fn lay_out(
        &mut self,
        converted: &Arena<InstId, Option<OpId>>,
        mut records: &[(InstId, OpId)],
    ) -> Run {
        let first_block = self.ops.layout.len();
        for id in self.body.blocks.ids() {
            if !self.edges.is_written(id) {
                continue;
            }
            let mut tag = self.block_tag(id);
            let ops = &mut self.ops;
            for (_, from) in &self.edges.detours()[self.edges.detours_into(id)] {
                ops.layout.push(self.values.detours[from]);
            }
            ops.layout.push(block(id));
            let first = ops.order.len();
            if !self.prelude.is_empty() {
                ops.order.append(&mut self.prelude);
            }
            let insts = self.body.blocks[id].insts.range();
            let has_records = records.first().is_some_and(|it| it.0.index() < insts.end);
            if tag.is_none() && !has_records && self.values.followers.is_empty() {
                ops.order.extend(converted.items[insts].iter().flatten());
            } else {
                for inst in insts.map(InstId::new) {
                    // A landing pad must be the first operation of its block.
                    if tag.is_some()
                        && !matches!(self.body.insts[inst].op, Op::Phi | Op::LandingPad)
                    {
                        ops.order.extend(tag.take());
                    }
                    while let [(before, record), later @ ..] = records
                        && *before <= inst
                    {
                        ops.order.push(*record);
                        records = later;
                    }
                    if let Some(op) = converted[inst] {
                        ops.order.push(op);
                    }
                    if !self.values.followers.is_empty() {
                        ops.order.extend(self.values.followers.get(&inst));
                    }
                }
            }
            ops.blocks[block(id)].ops = Run::between(first, ops.order.len());
        }
        let region = Run::between(first_block, self.ops.layout.len());
        Run::append(&mut self.ops.regions, [region])
    }

    /// The operation that marks a block whose address is taken.
    fn block_tag(&mut self, id: BlockId) -> Option<OpId> {
        if !self.cx.tagged_blocks.has(self.global, id) {
            return None;
        }
        if !llvm::BLOCK_TAG.releases.contains(self.cx.release) && self.cx.carrier.is_some() {
            return Some(self.carried_block_tag(id));
        }
        let tag = self.tag(id);
        self.ops.set(Key::Tag, tag);
        Some(
            self.ops
                .push(op::Op { location: self.location(None), ..op::Op::new(&llvm::BLOCK_TAG) }),
        )
    }

    pub fn tag(&mut self, block: BlockId) -> Attr {
        self.ops.pool.node(&nodes::BLOCK_TAG, [Attr::U64(block.index() as u64)])
    }
}
