//! Chooses the edges to thread.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Thread;
use super::known::{Evaluator, Incoming};
use crate::analysis::{Cfg, call_has};
use crate::ir::{Arena, BlockId, Body, ConstKind, Inst, InstId, Module, Op, TypeId, Value};
use crate::vocabulary::{AttrKind, TailKind};

/// How many instructions a block may have, beside its phis, records and terminator.
const MAX_COPIED: usize = 6;
/// How many phis it may have.
const MAX_PHIS: usize = 64;
/// How many predecessors a block may have for it to be copied on behalf of its successor.
const MAX_DISTANT: usize = 8;

pub fn threads(module: &Module<'_>, body: &Body<'_>, cfg: &Cfg) -> Vec<Thread> {
    Planner::new(module, body, cfg).plan()
}

struct Planner<'p> {
    module: &'p Module<'p>,
    body: &'p Body<'p>,
    cfg: &'p Cfg,
    incoming: Incoming,
    /// Threading into or through the head of a loop would give the loop a second entry.
    heads_loop: Arena<BlockId, bool>,
    /// The instructions, without records, of each block that can be copied.
    code: Arena<BlockId, Option<Vec<InstId>>>,
}

impl<'p> Planner<'p> {
    fn new(module: &'p Module<'p>, body: &'p Body<'p>, cfg: &'p Cfg) -> Self {
        let count = body.blocks.len();
        let mut heads_loop: Arena<BlockId, _> = Arena::filled(false, count);
        let mut seen: Arena<BlockId, _> = Arena::filled(false, count);
        let mut code: Arena<BlockId, _> = Arena::filled(None, count);
        for &block in cfg.reverse_postorder() {
            heads_loop[block] =
                cfg.predecessors(block).iter().any(|&from| !seen[from] && cfg.is_reachable(from));
            seen[block] = true;
            code[block] = copyable_code(module, body, block).filter(|_| !heads_loop[block]);
        }
        Self { module, body, cfg, incoming: Incoming::new(body), heads_loop, code }
    }

    fn plan(&self) -> Vec<Thread> {
        let cfg = self.cfg;
        let mut is_near_copy: Arena<BlockId, _> = Arena::filled(false, cfg.block_count());
        let mut threads = Vec::new();
        for &block in cfg.reverse_postorder() {
            if is_near_copy[block] || self.code[block].is_none() {
                continue;
            }
            let mut found = self.direct_threads(block);
            if found.is_empty() {
                found.extend(self.preparing_thread(block));
            }
            if !found.is_empty() {
                let neighbours = cfg.predecessors(block).iter().chain(cfg.successors(block));
                neighbours.for_each(|&neighbour| is_near_copy[neighbour] = true);
                threads.append(&mut found);
            }
        }
        threads
    }

    fn evaluate(&self, path: &[BlockId]) -> Evaluator<'p> {
        let code = |block| self.code[block].as_deref().unwrap_or_default();
        Evaluator::along(self.module, self.body, self.cfg, &self.incoming, code, path)
    }

    /// The predecessors of `block` whose edges can be moved, each once.
    fn sources(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let sources = self.cfg.predecessors(block).chunk_by(|a, b| a == b).map(|edges| edges[0]);
        sources.filter(|&from| {
            let op = self.body.insts[self.body.terminator(from)].op;
            self.cfg.is_reachable(from) && matches!(op, Op::Br | Op::CondBr | Op::Switch)
        })
    }

    /// One thread for each destination that some predecessor is known to reach.
    fn direct_threads(&self, block: BlockId) -> Vec<Thread> {
        let mut threads = IndexMap::<_, _, FxBuildHasher>::default();
        for from in self.sources(block) {
            let values = self.evaluate(&[from, block]);
            let Some(destination) = values.destination(block).filter(|&to| !self.heads_loop[to])
            else {
                continue;
            };
            let thread = (threads.entry(destination))
                .or_insert_with(|| self.new_thread(block, Some(destination), &values));
            thread.constants.retain(|&(id, bits)| values.int(Value::Inst(id)) == Some(bits));
            thread.predecessors.push(from);
        }
        threads.into_values().collect()
    }

    /// A copy of `block` for one predecessor, if that makes a successor's branch known.
    fn preparing_thread(&self, block: BlockId) -> Option<Thread> {
        let cfg = self.cfg;
        if !(2..=MAX_DISTANT).contains(&cfg.predecessors(block).len())
            || cfg.successors(block).len() != 2
        {
            return None;
        }
        let can_follow =
            |&&next: &&BlockId| self.code[next].is_some() && cfg.predecessors(next).len() == 1;
        cfg.successors(block).iter().filter(can_follow).find_map(|&next| {
            // A branch that is known for all predecessors needs no copy of this block.
            if self.evaluate(&[block, next]).destination(next).is_some() {
                return None;
            }
            let from = self.sources(block).find(|&from| {
                self.evaluate(&[from, block, next])
                    .destination(next)
                    .is_some_and(|to| !self.heads_loop[to])
            })?;
            Some(Thread {
                predecessors: vec![from],
                ..self.new_thread(block, None, &self.evaluate(&[from, block]))
            })
        })
    }

    fn new_thread(
        &self,
        block: BlockId,
        destination: Option<BlockId>,
        values: &Evaluator<'_>,
    ) -> Thread {
        let code = self.code[block].iter().flatten();
        let constants = code.filter_map(|&id| Some((id, values.int(Value::Inst(id))?))).collect();
        Thread { block, predecessors: Vec::new(), destination, constants }
    }
}

/// The instructions of a small block that ends in a choice, if all of them can be copied.
fn copyable_code(module: &Module<'_>, body: &Body<'_>, block: BlockId) -> Option<Vec<InstId>> {
    if !matches!(body.insts[body.terminator(block)].op, Op::CondBr | Op::Switch) {
        return None;
    }
    let code = || body.block_insts(block).filter(|(_, inst)| !matches!(inst.op, Op::Record(_)));
    let phis = body.phis(block).count();
    (phis <= MAX_PHIS && code().count() <= phis + MAX_COPIED + 1).then_some(())?;
    code().map(|(id, inst)| can_copy(module, body, inst).then_some(id)).collect()
}

fn can_copy(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
    match inst.op {
        Op::Alloca { .. } | Op::LandingPad | Op::CatchPad | Op::CleanupPad => false,
        Op::Call(call) => {
            let (call, callee) = (&body.calls[call], body.operands(inst)[0]);
            let unique = [AttrKind::NoDuplicate, AttrKind::Convergent, AttrKind::ReturnsTwice];
            // Assembly may define labels, and the other intrinsics may have to be unique.
            let is_asm = callee
                .as_const()
                .is_some_and(|id| matches!(module.constants[id].kind, ConstKind::Asm(_)));
            let is_plain = module.intrinsic_name(callee).is_none_or(|name| {
                ["llvm.lifetime.", "llvm.mem", "llvm.expect.", "llvm.assume"]
                    .iter()
                    .any(|known| name.starts_with(known.as_bytes()))
            });
            is_plain
                && !is_asm
                && inst.ty != TypeId::TOKEN
                && call.tail != Some(TailKind::MustTail)
                && !unique.iter().any(|&kind| call_has(module, body, inst, kind))
        }
        _ => true,
    }
}
