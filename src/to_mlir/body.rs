//! The block converter.
//!
//! 1. Blocks are converted in reverse postorder into one buffer. Debug records are only noted.
//! 2. `placement` says where each record goes.
//! 3. The blocks are copied out in source order, with the records merged in.

use std::mem;
use std::ops::Range;

use super::leftovers::Leftovers;
use super::writer::{Label, TypeOf, Writer, put};
use crate::analysis::Cfg;
use crate::ir::{Arena, BlockId, Body, Entity, Inst, InstId, Op, TypeId, Value};
use crate::to_mlir::placement::{Operand, Placed, place};
use crate::vocabulary::release::Feature;

const NOT_YET: usize = usize::MAX;

/// Where each block's and instruction's text is in [`Writer::text`].
pub struct Converted {
    blocks: Arena<BlockId, Range<usize>>,
    starts: Arena<InstId, usize>,
    /// Each debug intrinsic's text, with the instruction that it goes before; sorted.
    records: Vec<(InstId, Range<usize>)>,
}

impl<'c> Writer<'c> {
    /// Names the values of `body` and converts it. [`Self::assemble`] then writes it out.
    pub fn convert_body(&mut self, body: &'c Body<'c>) -> Converted {
        self.body = body;
        let cfg = Cfg::new(body);
        let (cx, function) = (self.cx, self.global);
        self.edges.compute(body, &cfg, |block| cx.tagged_blocks.contains(&(function, block)));
        if cx.stock {
            // Constants take the first numbers, and only a trial run tells how many there are.
            let findings = mem::take(self.findings);
            self.values.name_as_stock(body, &self.edges, 0);
            self.convert_blocks(&cfg);
            *self.findings = findings;
            self.text.clear();
            self.prelude.clear();
            self.values.name_as_stock(body, &self.edges, self.values.leading_constants());
        } else {
            self.values.name_as_written(body, &self.edges);
        }
        self.convert_blocks(&cfg)
    }

    fn convert_blocks(&mut self, cfg: &Cfg) -> Converted {
        let body = self.body;
        let mut converted = Converted {
            blocks: Arena::filled(0..0, body.blocks.len()),
            starts: Arena::filled(NOT_YET, body.insts.len()),
            records: Vec::new(),
        };
        let mut noted = Vec::with_capacity(body.records.len());
        let mut exception_type = None;
        let mut index = 0;
        while let Some(block) = self.edges.in_order(index) {
            let start = self.text.len();
            self.block_header(block);
            let mut needs_tag = self.cx.tagged_blocks.contains(&(self.global, block))
                && self.cx.has(Feature::BlockAddresses);
            for (id, inst) in body.block_insts(block) {
                // A landing pad must be the first operation of its block.
                if needs_tag && !matches!(inst.op, Op::Phi | Op::LandingPad) {
                    put!(self, "    llvm.blocktag <id = ", block.index(), ">");
                    self.end_line(None);
                    needs_tag = false;
                }
                converted.starts[id] = self.text.len();
                match inst.op {
                    Op::Phi => {}
                    Op::Record(_) => noted.push(id),
                    _ => self.instruction(block, id, inst),
                }
                if matches!(inst.op, Op::LandingPad | Op::Resume) {
                    self.check_exception_type(inst, &mut exception_type);
                }
            }
            if !cfg.is_reachable(block) {
                self.check_order_of_uses(block, &converted);
            }
            converted.blocks[block] = start..self.text.len();
            index += 1;
        }
        for (_, block) in body.blocks.iter().filter(|&(id, _)| !self.edges.is_written(id)) {
            self.findings.ledger.lose("unreachable block", "function", block.offset);
        }
        if !body.records.is_empty() {
            noted.sort_unstable();
            let placed = place(
                self.module,
                self.global,
                cfg,
                &noted,
                self.cx.options.debug_placement,
                self.findings,
            );
            converted.records =
                placed.iter().map(|placed| (placed.before, self.record(placed))).collect();
        }
        converted
    }

    /// Writes the blocks that come between an invoke and `block`, then its label and arguments.
    fn block_header(&mut self, block: BlockId) {
        if block == BlockId::ENTRY {
            return;
        }
        let body = self.body;
        for from in self.edges.detours_into(block).collect::<Vec<BlockId>>() {
            self.values
                .detour(from)
                .into_iter()
                .for_each(|label| put!(self, "  ", Label(label), ":\n"));
            self.put_branch(from, block);
            self.end_line(body.insts[body.terminator(from)].location);
        }
        put!(self, "  ", block);
        let mut separator = "(";
        for (id, phi) in body.phis(block) {
            self.left = Leftovers::new("instruction", phi.offset, phi.flags, body.attachments(phi));
            put!(self, mem::replace(&mut separator, ", "), Value::Inst(id), ": ", phi.ty);
            match phi.location {
                // MLIR's printer uses no alias for a block argument's unknown location.
                None if self.cx.stock && self.cx.options.conventions.locations => {
                    put!(self, " loc(unknown)")
                }
                location => self.put_location(location),
            }
            self.count_leftovers();
        }
        put!(self, if separator == "(" { ":\n" } else { "):\n" });
    }

    /// Code that nothing reaches may use a value before its definition, which crashes the exporter.
    fn check_order_of_uses(&mut self, block: BlockId, converted: &Converted) {
        let (body, own) = (self.body, self.body.blocks[block].insts.range());
        for (id, inst) in body.block_insts(block) {
            let is_early = |definition: InstId| {
                (id.index()..own.end).contains(&definition.index())
                    || converted.starts[definition] == NOT_YET
                        && self.values.result(definition).is_some()
            };
            let mut definitions = body.operands(inst).iter().filter_map(|value| value.as_inst());
            if !matches!(inst.op, Op::Phi | Op::Record(_)) && definitions.any(is_early) {
                self.left.offset = inst.offset;
                self.refuse(
                    "a use before its definition, in unreachable code whose address is taken,",
                );
            }
        }
    }

    /// MLIR wants one type for all the exceptions of a function, and a personality for them.
    fn check_exception_type(&mut self, inst: &Inst, expected: &mut Option<TypeId>) {
        let ty =
            if inst.op == Op::Resume { self.type_of(self.body.operands(inst)[0]) } else { inst.ty };
        if *expected.get_or_insert(ty) != ty {
            self.refuse("a second type of exception");
        } else if self.personality().is_none() {
            self.refuse("a personality other than a function in address space 0");
        }
    }

    fn record(&mut self, placed: &Placed) -> Range<usize> {
        let source = &self.body.insts[placed.source];
        let start = self.text.len();
        self.left.offset = source.offset;
        self.start_line(None);
        self.cx.meta.record(&mut self.text, self.body, placed);
        match placed.operand {
            Operand::Value(value) => put!(self, value, " : ", TypeOf(value)),
            Operand::Poison(ty) => put!(self, self.poison(ty), " : ", ty),
            Operand::None => {}
        }
        self.end_line(source.location);
        start..self.text.len()
    }

    /// Appends the constants, then the blocks in source order.
    pub fn assemble(&self, converted: &Converted, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.prelude);
        let mut records = converted.records.iter().peekable();
        for (block, span) in converted.blocks.iter() {
            let last = self.body.terminator(block);
            let mut copied = span.start;
            while let Some((before, text)) = records.next_if(|(before, _)| *before <= last) {
                out.extend_from_slice(&self.text[copied..converted.starts[*before]]);
                out.extend_from_slice(&self.text[text.clone()]);
                copied = converted.starts[*before];
            }
            out.extend_from_slice(&self.text[copied..span.end]);
        }
    }
}
