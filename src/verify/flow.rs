//! Control flow: the entry block, phis, exception pads, and that definitions dominate their uses.

use std::cell::OnceCell;
use std::ops::Range;

use smallvec::SmallVec;

use super::{Check, Errors, ensure};
use crate::analysis::{Cfg, Dominators};
use crate::diag::{Code, Problem, printable};
use crate::ir::{Arena, BlockId, Body, ConstKind, Entity, Inst, InstId, Module, NameId, Op, Value};
use crate::stable_sort::Arrange;

#[inline]
pub fn is_pad(op: Op) -> bool {
    matches!(op, Op::LandingPad | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. })
}

pub struct Flow<'f> {
    module: &'f Module<'f>,
    body: &'f Body<'f>,
    cfg: Cfg,
    entry_end: InstId,
    /// Not needed where values stay in their block or come from the entry, as they do at `-O0`.
    dominance: OnceCell<Dominance>,
}

struct Dominance {
    tree: Dominators,
    block_of: Arena<InstId, BlockId>,
    /// The source of the one edge into a block that is not a back edge, if there is just one.
    sole_entrance: OnceCell<Arena<BlockId, Option<BlockId>>>,
}

impl<'f> Flow<'f> {
    pub fn new(module: &'f Module<'f>, body: &'f Body<'f>) -> Self {
        let entry_end = body.terminator(BlockId::ENTRY);
        Self { module, body, cfg: Cfg::new(body), entry_end, dominance: OnceCell::new() }
    }

    pub fn check(&self, errors: &mut Errors) {
        let body = self.body;
        if self.cfg.branches_to_entry()
            && let Some(&block) = self.cfg.predecessors(BlockId::ENTRY).first()
        {
            let offset = body.insts[body.terminator(block)].offset;
            errors.0.push(Problem::error(
                Code::InvalidIr,
                offset,
                "nothing can branch to the entry block",
            ));
        }
        for block in body.blocks.ids() {
            let (own, mut past_phis) = (body.blocks[block].insts.range(), false);
            for (id, inst) in body.block_insts(block) {
                match inst.op {
                    Op::Record(_) => continue,
                    Op::Phi => errors.note(inst.offset, self.phi(block, inst, past_phis)),
                    op => {
                        if is_pad(op) {
                            errors.note(inst.offset, self.pad(block, inst, past_phis));
                        }
                        if op.is_terminator() && !matches!(op, Op::Br | Op::CondBr) {
                            errors.note(inst.offset, self.exits(inst));
                        }
                        past_phis = true;
                    }
                }
                // Asking what is reachable takes a walk, which most functions are spared.
                if let Some(definition) = self.unavailable_operand((block, &own), id, inst)
                    && self.cfg.is_reachable(block)
                {
                    errors.0.push(self.dominance_error(inst, definition));
                }
            }
        }
    }

    fn spell(&self, name: Option<NameId>, otherwise: &str) -> String {
        name.map_or(otherwise.into(), |name| format!("`%{}`", printable(&self.body.names[name])))
    }

    fn phi(&self, block: BlockId, phi: &Inst, past_phis: bool) -> Check {
        ensure!(!past_phis, "a `phi` must come before all else in its block");
        let mut incoming: SmallVec<[_; 8]> = self.body.incoming(phi).collect();
        incoming.arrange_by_key(|&(_, from)| from);
        let predecessors = self.cfg.predecessors(block);
        let spell = |from: BlockId| self.spell(self.body.blocks[from].name, "a block");
        for index in 0..incoming.len().max(predecessors.len()) {
            let (listed, actual) =
                (incoming.get(index).map(|pair| pair.1), predecessors.get(index));
            if let Some(&actual) = actual {
                ensure!(
                    listed.is_some_and(|listed| listed <= actual),
                    "this `phi` has no value for an edge from {}",
                    spell(actual)
                );
            }
            let (value, from) = incoming[index];
            ensure!(
                actual == Some(&from),
                "this `phi` has a value for an edge from {} that does not exist",
                spell(from)
            );
            ensure!(
                index == 0 || incoming[index - 1].1 != from || incoming[index - 1].0 == value,
                "this `phi` has different values for the edges from {}",
                spell(from)
            );
        }
        Ok(())
    }

    /// The first operation of `block` that is neither a phi nor a record.
    fn head(&self, block: Value) -> Option<Op> {
        let mut ops = self.body.block_insts(block.as_block()?).map(|(_, inst)| inst.op);
        ops.find(|op| !matches!(op, Op::Phi | Op::Record(_)))
    }

    fn op_of(&self, value: Value) -> Option<Op> {
        Some(self.body.insts[value.as_inst()?].op)
    }

    fn pad(&self, block: BlockId, pad: &Inst, past_head: bool) -> Check {
        let (body, name) = (self.body, pad.op.ll());
        ensure!(!past_head, "`{name}` must be the first instruction after the phis of its block");
        ensure!(block != BlockId::ENTRY, "`{name}` cannot be in the entry block");
        let parent = body.operands(pad).first().copied();
        let parent_op = parent.and_then(|parent| self.op_of(parent));
        let is_outermost = (parent.and_then(Value::as_const))
            .is_some_and(|none| self.module.constants[none].kind == ConstKind::Zero);
        let has_valid_parent = match pad.op {
            Op::LandingPad => true,
            Op::CatchPad => matches!(parent_op, Some(Op::CatchSwitch { .. })),
            _ => is_outermost || matches!(parent_op, Some(Op::CatchPad | Op::CleanupPad)),
        };
        ensure!(has_valid_parent, "this `{name}` is not within a pad that can hold it");
        for &from in self.cfg.predecessors(block) {
            let edge = body.terminator(from);
            let unwinds_here = match (body.insts[edge].op, body.operands(&body.insts[edge])) {
                _ if pad.op == Op::CatchPad => parent == Some(Value::Inst(edge)),
                (Op::Invoke(_), [.., normal, _]) => *normal != Value::Block(block),
                (Op::CleanupRet | Op::CatchSwitch { .. }, _) => pad.op != Op::LandingPad,
                _ => false,
            };
            ensure!(unwinds_here, "a block with a `{name}` can only be reached by unwinding");
        }
        Ok(())
    }

    /// Checks where a terminator unwinds to, and which pad it leaves.
    fn exits(&self, inst: &Inst) -> Check {
        let name = inst.op.ll();
        match (inst.op, self.body.operands(inst)) {
            (Op::Invoke(_), &[.., unwind]) | (Op::CleanupRet, &[_, unwind]) => {
                self.unwinds_to(unwind)?
            }
            (Op::CatchSwitch { to_caller }, [_, targets @ ..]) => {
                let (handlers, unwind) =
                    targets.split_at(targets.len().saturating_sub(usize::from(!to_caller)));
                ensure!(
                    !handlers.is_empty()
                        && handlers.iter().all(|&handler| self.head(handler) == Some(Op::CatchPad)),
                    "each handler of a `catchswitch` must start with a `catchpad`"
                );
                unwind.iter().try_for_each(|&unwind| self.unwinds_to(unwind))?;
            }
            _ => {}
        }
        let wanted = match inst.op {
            Op::CatchRet => Op::CatchPad,
            Op::CleanupRet => Op::CleanupPad,
            _ => return Ok(()),
        };
        let pad = self.body.operands(inst)[0];
        ensure!(self.op_of(pad) == Some(wanted), "`{name}` must leave a `{}`", wanted.ll());
        Ok(())
    }

    fn unwinds_to(&self, block: Value) -> Check {
        ensure!(
            self.head(block).is_some_and(is_pad),
            "the unwind destination must start with a `landingpad` or another exception pad"
        );
        Ok(())
    }

    #[inline(always)]
    fn dominance(&self) -> &Dominance {
        self.dominance.get().unwrap_or_else(|| self.find_dominance())
    }

    #[cold]
    fn find_dominance(&self) -> &Dominance {
        self.dominance.get_or_init(|| {
            let mut block_of = Vec::with_capacity(self.body.insts.len());
            for (id, block) in self.body.blocks.iter() {
                block_of.resize(block.insts.range().end, id);
            }
            let tree = Dominators::new(&self.cfg);
            Dominance { tree, block_of: block_of.into(), sole_entrance: OnceCell::new() }
        })
    }

    /// An operand of `user`, in `block`, whose definition does not dominate it.
    #[inline(always)]
    fn unavailable_operand(
        &self,
        (block, own): (BlockId, &Range<usize>),
        id: InstId,
        user: &Inst,
    ) -> Option<InstId> {
        let body = self.body;
        if matches!(user.op, Op::Phi) {
            return body.incoming(user).find_map(|(value, from)| {
                value.as_inst().filter(|&definition| !self.reaches_edge(definition, from, block))
            });
        }
        for &operand in body.operands(user) {
            if let Value::Inst(definition) = operand
                && !(own.start..id.index()).contains(&definition.index())
                && (own.contains(&definition.index()) || !self.reaches_block(definition, block))
            {
                return Some(definition);
            }
        }
        None
    }

    /// Whether the value exists on the edge `from` to `to`.
    fn reaches_edge(&self, definition: InstId, from: BlockId, to: BlockId) -> bool {
        let own = self.body.blocks[from].insts.range();
        if !own.contains(&definition.index()) {
            return self.reaches_block(definition, from) || !self.cfg.is_reachable(from);
        }
        self.normal_destination(definition).is_none_or(|normal| normal == to)
            || !self.cfg.is_reachable(from)
    }

    /// Whether a value from another block exists when `block` is entered.
    #[inline(always)]
    fn reaches_block(&self, definition: InstId, block: BlockId) -> bool {
        definition < self.entry_end || self.dominates(definition, block)
    }

    #[inline(always)]
    fn dominates(&self, definition: InstId, block: BlockId) -> bool {
        let Dominance { tree, block_of, sole_entrance } = self.dominance();
        let Some(normal) = self.normal_destination(definition) else {
            return tree.dominates(block_of[definition], block);
        };
        let sole_entrance = sole_entrance.get_or_init(|| {
            let entrance = |to: BlockId| {
                let mut entrances =
                    self.cfg.predecessors(to).iter().filter(|&&from| !tree.dominates(to, from));
                entrances.next().copied().filter(|_| entrances.next().is_none())
            };
            self.body.blocks.ids().map(entrance).collect()
        });
        sole_entrance[normal] == Some(block_of[definition]) && tree.dominates(normal, block)
    }

    /// The result of an `invoke` exists only along the edge to this block.
    fn normal_destination(&self, definition: InstId) -> Option<BlockId> {
        let inst = &self.body.insts[definition];
        match (inst.op, self.body.operands(inst)) {
            (Op::Invoke(_), [.., normal, _]) => normal.as_block(),
            _ => None,
        }
    }

    #[cold]
    fn dominance_error(&self, user: &Inst, definition: InstId) -> Problem {
        let definition = &self.body.insts[definition];
        let value = self.spell(definition.name, "a value");
        let message = format!("{value} is used where its definition does not dominate");
        Problem::error(Code::Dominance, user.offset, message)
            .with_related(definition.offset, "defined here")
    }
}
