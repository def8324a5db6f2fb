//! Hoists cheap, safe instructions out of the arms of a triangle or diamond.

use rustc_hash::FxHashSet;

use super::Context;
use super::edit::Editor;
use crate::analysis::Cfg;
use crate::ir::{BlockId, Body, GlobalId, Inst, InstId, Op, Type, Value, sign_extend};
use crate::vocabulary::{AttrKind, BinaryOp, CastOp, MdKind, RecordKind};

/// The cost that may run needlessly before one branch.
const MAX_COST: u32 = 7;
/// An arm that would keep more instructions than this gains little.
const MAX_LEFT_BEHIND: usize = 5;
/// The attachments that do not depend on the path by which their instruction is reached.
const TRUE_ANYWHERE: [MdKind; 5] =
    [MdKind::Fpmath, MdKind::Prof, MdKind::Unpredictable, MdKind::Annotation, MdKind::Nosanitize];

/// With `hoist_records`, the record of a variable goes along if all its operands from the arm do.
pub fn hoist<'a>(
    context: &mut Context<'_, 'a>,
    function: GlobalId,
    body: &Body<'a>,
    hoist_records: bool,
) -> Option<Editor<'a>> {
    let cfg = Cfg::new(body);
    let is_strict = context.has(function, AttrKind::StrictFP);
    let mut editor = None;
    for &head in cfg.reverse_postorder() {
        let branch = body.terminator(head);
        let (Op::CondBr, &[left, right]) = (body.insts[branch].op, cfg.successors(head)) else {
            continue;
        };
        // The block that an arm leads to, if it is entered only from `head` and has one way out.
        let exit = |arm: BlockId| {
            let is_arm =
                cfg.predecessors(arm).len() == 1 && body.insts[body.terminator(arm)].op == Op::Br;
            is_arm.then(|| cfg.successors(arm)[0])
        };
        let mut budget = MAX_COST;
        for (arm, other) in [(left, right), (right, left)] {
            if exit(arm).is_some_and(|join| join == other || exit(other) == Some(join))
                && let Some(hoisted) = choose(context, body, arm, is_strict, &mut budget)
            {
                let editor = editor.get_or_insert_with(|| Editor::new(body));
                for (id, inst) in body.block_insts(arm) {
                    if hoisted.contains(&id) {
                        // Its line is not reached on the other path.
                        if editor.body.insts[id].location.take().is_some() {
                            context.lose(b"!dbg", "instruction", inst.offset);
                        }
                        editor.set_attachments(id, &context.keep_only(body, inst, &TRUE_ANYWHERE));
                    } else if !hoist_records
                        || !is_variable_record(body, inst)
                        || !can_follow(body, arm, inst, &hoisted)
                    {
                        continue;
                    }
                    editor.remove(id);
                    editor.insert_before(branch, id);
                }
            }
        }
    }
    editor
}

fn is_variable_record(body: &Body<'_>, inst: &Inst) -> bool {
    matches!(inst.op, Op::Record(record) if body.records[record].kind != RecordKind::Label)
}

/// Whether all the operands of `inst` that come from `arm` are hoisted.
fn can_follow(body: &Body<'_>, arm: BlockId, inst: &Inst, hoisted: &FxHashSet<InstId>) -> bool {
    let own = InstId::at(body.blocks[arm].insts.first)..=body.terminator(arm);
    let mut operands = body.operands(inst).iter().filter_map(|operand| operand.as_inst());
    operands.all(|operand| !own.contains(&operand) || hoisted.contains(&operand))
}

/// The instructions to hoist, if there are any and their cost is within `budget`.
fn choose(
    context: &Context<'_, '_>,
    body: &Body<'_>,
    arm: BlockId,
    is_strict: bool,
    budget: &mut u32,
) -> Option<FxHashSet<InstId>> {
    let (mut hoisted, mut left, mut left_behind) = (FxHashSet::default(), *budget, 0);
    for (id, inst) in body.block_insts(arm).filter(|(_, inst)| !matches!(inst.op, Op::Record(_))) {
        // A function that is `strictfp` may read the exception flags.
        let is_seen = is_strict && computes_with_floats(context, body, inst);
        match cost(context, body, inst)
            .filter(|_| !is_seen && can_follow(body, arm, inst, &hoisted))
        {
            Some(cost) => {
                left = left.checked_sub(cost)?;
                hoisted.insert(id);
            }
            None => left_behind += 1,
        }
    }
    (!hoisted.is_empty() && left_behind <= MAX_LEFT_BEHIND).then(|| {
        *budget = left;
        hoisted
    })
}

fn computes_with_floats(context: &Context<'_, '_>, body: &Body<'_>, inst: &Inst) -> bool {
    types_of(context, body, inst).any(|ty| matches!(ty, Type::Float(_)))
}

/// Whether targets commonly call a library for it.
fn needs_library(context: &Context<'_, '_>, body: &Body<'_>, inst: &Inst) -> bool {
    use BinaryOp::*;
    let is_division = matches!(inst.op, Op::Binary(UDiv | SDiv | URem | SRem));
    inst.op == Op::Binary(FRem)
        || types_of(context, body, inst).any(|ty| match *ty {
            Type::Float(kind) => kind.bits() == 128,
            Type::Int(bits) => is_division && bits > 64,
            _ => false,
        })
}

/// The types, or element types, of its operands and result.
fn types_of<'c>(
    context: &'c Context<'_, '_>,
    body: &'c Body<'_>,
    inst: &'c Inst,
) -> impl Iterator<Item = &'c Type<'c>> {
    let module = &*context.module;
    let operands = body.operands(inst).iter().map(move |&value| module.type_of(body, value));
    operands.chain([inst.ty]).map(|ty| &module.types[module.types.scalar(ty)])
}

/// `None` if it can trap, has an effect, or is too slow to run in vain.
fn cost(context: &Context<'_, '_>, body: &Body<'_>, inst: &Inst) -> Option<u32> {
    use BinaryOp::*;
    let module = &*context.module;
    let operands = body.operands(inst);
    let is_constant = |value: &Value| value.as_const().is_some();
    Some(match inst.op {
        _ if needs_library(context, body, inst) => return None,
        Op::Binary(UDiv | SDiv | URem | SRem) => {
            let divisor = sign_extend(module.as_int(operands[1])?, module.types.int_bits(inst.ty)?);
            (divisor > 0).then_some(4)?
        }
        Op::Binary(FDiv) => 4,
        Op::Cast(CastOp::BitCast | CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) => 0,
        Op::Gep { .. } if operands[1..].iter().all(is_constant) => 0,
        Op::Freeze | Op::ExtractValue => 0,
        Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select => 1,
        Op::Gep { .. }
        | Op::InsertValue
        | Op::ExtractElement
        | Op::InsertElement
        | Op::ShuffleVector => 1,
        _ => return None,
    })
}
