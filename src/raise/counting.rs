//! Chooses the loops that become `scf.for`.

use super::Raiser;
use super::symbols::{ADDRESSED_BLOCKS, instruction_fault};
use crate::analysis::counted::{Counted, Function, Refusal, is_pure};
use crate::analysis::{LoopId, call_has, source_of};
use crate::diag::{Findings, Unraised};
use crate::ir::{Arena, BlockId, GlobalId, Inst, Op};
use crate::vocabulary::{AttrKind, Flags};

/// How deep the raised loops of one nest go. MLIR recurses over regions, and so does `body`.
const MAX_HEIGHT: u32 = 32;

/// What a loop holds, with the loops in it.
#[derive(Clone, Copy, Default)]
struct Contents {
    fault: Option<Refusal>,
    /// Whether a trip may never end, or be seen from outside.
    is_loud: bool,
    /// Of the raised loops in it.
    height: u32,
}

pub fn choose(
    raiser: &Raiser<'_>,
    id: GlobalId,
    function: &Function<'_>,
    findings: &mut Findings,
) -> Arena<LoopId, Option<Counted>> {
    let loops = function.loops;
    let mut chosen = Arena::default();
    let mut leave = |header: BlockId, reason| {
        let (module, body) = (function.module, function.body);
        let mut code =
            body.block_insts(header).filter(|it| !matches!(it.1.op, Op::Record(_))).rev();
        findings.unraised.push(Unraised {
            offset: body.blocks[header].offset,
            what: "loop",
            function: module.globals[id].name.to_string(),
            reason,
            source: code.find_map(|(_, inst)| source_of(module, inst).filter(|it| it.1 > 0)),
        });
    };
    let mut contents = survey(function, |block| leave(block, "it can be entered in the middle"));
    let mut layout = None;
    for (loop_id, found) in loops.all.iter() {
        let own = contents[loop_id];
        let layout = layout.get_or_insert_with(|| raiser.layout.clone());
        let fault = (own.fault)
            .or(raiser.symbols.has_addressed_blocks(id).then_some(ADDRESSED_BLOCKS))
            .or((own.height == MAX_HEIGHT).then_some("the loops in it nest too deeply"));
        let counted = (fault.map_or_else(|| function.count(loop_id, layout, !own.is_loud), Err))
            .and_then(|counted| check_header(function, counted));
        if let Err(reason) = counted {
            leave(found.header, reason);
        }
        if let Some(parent) = found.parent {
            let outer = &mut contents[parent];
            outer.fault = outer.fault.or(own.fault);
            outer.is_loud |= own.is_loud || counted.is_err();
            outer.height = outer.height.max(own.height + u32::from(counted.is_ok()));
        }
        chosen.push(counted.ok());
    }
    chosen
}

/// Looks at each loop's own blocks. `irreducible` is told of each other cycle, by a block of it.
fn survey(
    function: &Function<'_>,
    mut irreducible: impl FnMut(BlockId),
) -> Arena<LoopId, Contents> {
    let Function { body, cfg, loops, .. } = *function;
    let mut contents: Arena<LoopId, Contents> = Arena::filled(Contents::default(), loops.all.len());
    for &block in cfg.reverse_postorder() {
        let is_stray = |&from: &_| {
            cfg.is_reachable(from)
                && loops.leads_back(from, block)
                && !cfg.dominators().dominates(block, from)
        };
        let is_reentered = cfg.predecessors(block).iter().any(is_stray);
        if is_reentered {
            irreducible(block);
        }
        let Some(id) = loops.innermost(block) else { continue };
        // The cycle may pass through the header, and so belong to the loop around.
        if let Some(parent) = loops.all[id].parent {
            contents[parent].is_loud |= is_reentered;
        }
        let own = &mut contents[id];
        own.is_loud |= is_reentered;
        for (_, inst) in body.block_insts(block) {
            own.fault = own.fault.or_else(|| fault(function, inst));
            own.is_loud = own.is_loud || is_loud(function, inst);
        }
    }
    contents
}

fn fault(function: &Function<'_>, inst: &Inst) -> Option<Refusal> {
    let Function { module, body, .. } = *function;
    match inst.op {
        // A slot of an `scf.for` lives for one trip.
        Op::Alloca { .. } => Some("it allocates on the stack"),
        _ if call_has(module, body, inst, AttrKind::ReturnsTwice) => {
            Some("a call in it returns twice")
        }
        _ => instruction_fault(module, body, inst),
    }
}

fn is_loud(function: &Function<'_>, inst: &Inst) -> bool {
    let has = |kind| call_has(function.module, function.body, inst, kind);
    let is_volatile_copy = || {
        let [callee, .., flag] = *function.body.operands(inst) else { return false };
        function.module.intrinsic_name(callee).is_some_and(|name| name.starts_with(b"llvm.mem"))
            && function.module.as_int(flag) != Some(0)
    };
    match inst.op {
        Op::Call(_) => !has(AttrKind::WillReturn) || !has(AttrKind::NoUnwind) || is_volatile_copy(),
        _ => inst.flags.contains(Flags::VOLATILE),
    }
}

/// A header that holds the test runs once more than the rest, so it is copied behind the loop.
fn check_header(function: &Function<'_>, counted: Counted) -> Result<Counted, Refusal> {
    let Function { module, body, .. } = *function;
    let can_copy = |inst: &Inst| {
        matches!(inst.op, Op::Phi | Op::Record(_) | Op::CondBr | Op::Load(_) | Op::Store(_))
            || is_pure(module, body, inst)
    };
    let mut insts = body.block_insts(counted.shape.header);
    (!counted.shape.tests_first() || insts.all(|(_, inst)| can_copy(inst)))
        .then_some(counted)
        .ok_or("a call or another effect comes before its test")
}
