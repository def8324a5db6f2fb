//! Makes of the input the module that should come back, where the translation changes its shape.

use std::mem;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::account::{Account, Evidence};
use super::constants::Replacements;
use super::{Trip, flow, records};
use crate::ir::draft::Draft;
use crate::ir::{
    Arena, BlockId, Body, ConstExpr, ConstId, ConstKind, Entity, Global, GlobalId, GlobalKind,
    MetaOperand, Module, Offset, Op, Signature, Type, TypeId, Value,
};
use crate::to_mlir::metadata;
use crate::to_mlir::placement::Placed;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{CastOp, Flags};

const FUNCTION_TYPE: &[u8] = b"function type";
const SCOPE_DECLARATION: &str = "llvm.experimental.noalias.scope.decl";

/// What is known of a function before it is changed.
struct Plan {
    function: GlobalId,
    live: Arena<BlockId, bool>,
    records: Vec<Placed>,
    account: Account,
}

pub fn evidence(global: &Global<'_>, offset: Offset) -> Evidence {
    Evidence { offset, place: format!("`@{}`", global.name), lines: Vec::new() }
}

/// Returns the expected module, and the constants that are still to be replaced in it.
pub fn expected<'a>(
    input: &Module<'a>,
    trip: &Trip<'_>,
    account: &mut Account,
) -> (Module<'a>, Replacements) {
    let (mut module, plans) = rayon::join(|| input.clone(), || plan(input, trip));
    let is_dropped = dropped_calls(input, &plans, trip);
    let mut replacements = Replacements::default();
    let mut globals = mem::take(&mut module.globals);
    for plan in plans {
        let function = plan.function;
        if let Some(body) = globals[function].function_mut().and_then(|it| it.body.as_mut()) {
            let blocks = reshape(input, &mut module, body, plan, &is_dropped, trip, account);
            replacements.blocks.insert(function, blocks);
        }
    }
    module.globals = globals;
    if !trip.options.mlir_version.has(Feature::BlockAddresses) {
        number_block_addresses(&mut module, &mut replacements, account);
    }
    replace_aliases(&mut module, trip, &mut replacements, account);
    (module, replacements)
}

fn plan(input: &Module<'_>, trip: &Trip<'_>) -> Vec<Plan> {
    let addressed = addressed_blocks(input);
    let events: FxHashSet<Offset> = trip.events.iter().map(|event| event.offset).collect();
    let plan = |(index, global): (usize, &Global<'_>)| {
        let (function, body) = (GlobalId::new(index), global.body()?);
        let live = flow::live_blocks(body, addressed.get(&function).map_or(&[], Vec::as_slice));
        let mut account = Account::default();
        if trip.is_left_out(global) {
            return None;
        }
        let placed =
            records::placements(input, (function, body), &live, trip.options.debug_placement);
        records::audit(body, &placed, &events, |offset| evidence(global, offset), &mut account);
        Some(Plan { function, live, records: placed, account })
    };
    input.globals.items.par_iter().enumerate().filter_map(plan).collect()
}

/// Tells whether a call of an intrinsic is left out. All of a reported name are, but of the
/// declarations of scopes only those that say nothing.
fn dropped_calls<'m>(
    input: &'m Module<'m>,
    plans: &[Plan],
    trip: &'m Trip<'_>,
) -> impl Fn(&[u8], &Body<'_>, &[Value]) -> bool + use<'m> {
    let is_written = trip.reported.has(SCOPE_DECLARATION).then(|| {
        let functions = Vec::from_iter(plans.iter().map(|plan| plan.function));
        metadata::written_scopes(input, trip.options, &functions)
    });
    let reported = &trip.reported;
    move |name, body, args| match (args.first(), &is_written) {
        (Some(&Value::Meta(operand)), Some(is_written)) if name == SCOPE_DECLARATION.as_bytes() => {
            !matches!(body.meta_operands[operand], MetaOperand::Node(list) if is_written(list))
        }
        _ => reported.has(name),
    }
}

fn addressed_blocks(module: &Module<'_>) -> FxHashMap<GlobalId, Vec<BlockId>> {
    let mut addressed = FxHashMap::<_, Vec<_>>::default();
    for (_, constant) in module.constants.table.iter() {
        if let ConstKind::BlockAddress(function, block) = constant.kind {
            addressed.entry(function).or_default().push(block);
        }
    }
    addressed
}

/// Returns the new id of each block.
fn reshape(
    input: &Module<'_>,
    module: &mut Module<'_>,
    body: &mut Body<'_>,
    plan: Plan,
    is_dropped: &impl Fn(&[u8], &Body<'_>, &[Value]) -> bool,
    trip: &Trip<'_>,
    account: &mut Account,
) -> Arena<BlockId, Option<BlockId>> {
    account.merge(plan.account);
    let mut lose = |what: &[u8], offset| {
        account.lose(what, "", || evidence(&input.globals[plan.function], offset));
    };
    let mut draft = Draft::new(body);
    records::replace(module, &mut draft, plan.records);
    draft.order.retain(|&block| plan.live[block]);
    for (_, block) in draft.body.blocks.iter().filter(|&(id, _)| !plan.live[id]) {
        lose(b"unreachable block", block.offset);
    }

    for block in draft.order.clone() {
        let body = &mut *draft.body;
        draft.insts[block].retain(|&id| {
            let inst = &mut body.insts[id];
            if inst.op == Op::Cast(CastOp::PtrToAddr) {
                inst.op = Op::Cast(CastOp::PtrToInt);
                lose(b"ptrtoaddr", inst.offset);
            }
            let is_call = matches!(inst.op, Op::Call(_)) && inst.ty == TypeId::VOID;
            let (operands, offset) = (&body.operands[inst.operands.range()], inst.offset);
            let name = is_call.then(|| input.intrinsic_name(operands[0])).flatten();
            let left_out = name.filter(|name| is_dropped(name, body, &operands[1..]));
            left_out.inspect(|name| lose(name, offset)).is_none()
        });
        if let Some(&last) = draft.insts[block].last()
            && draft.body.insts[last].op == Op::IndirectBr
            && !trip.options.mlir_version.has(Feature::BlockAddresses)
        {
            lose(b"indirectbr", draft.body.insts[last].offset);
            flow::lower_indirect_branch(
                &mut draft,
                block,
                last,
                (&module.types, &mut module.constants),
            );
        }
    }

    if trip.reported.has(FUNCTION_TYPE) {
        for offset in make_invokes_variadic(input, module, &mut draft) {
            lose(FUNCTION_TYPE, offset);
        }
    }

    let moved = flow::split_wide_switches(&mut draft, &module.constants);
    for block in draft.order.clone() {
        if let Some(&last) = draft.insts[block].last()
            && flow::lower_empty_switch(&mut draft, last)
        {
            lose(b"switch", draft.body.insts[last].offset);
        }
    }
    flow::reroute_phis(&mut draft, |from, to| {
        let others = moved.get(&(from, to));
        let same = (others.is_none() && plan.live[from]).then_some(from);
        others.into_iter().flatten().copied().chain(same)
    });
    draft.finish()
}

/// MLIR 19 needs a variadic type on an indirect `invoke` that passes values to a block.
/// Returns where those stand that now have one.
fn make_invokes_variadic(
    input: &Module<'_>,
    module: &mut Module<'_>,
    draft: &mut Draft<'_, '_>,
) -> Vec<Offset> {
    let mut offsets = Vec::new();
    for &last in draft.order.iter().filter_map(|&block| draft.insts[block].last()) {
        let (inst, operands) = (draft.body.insts[last], draft.operands(last));
        let has_phi = |to: BlockId| draft.body.insts[draft.insts[to][0]].op == Op::Phi;
        if let Op::Invoke(call) = inst.op
            && let Some(signature) = input.types.signature(draft.body.calls[call].signature)
            && !signature.variadic
            && input.as_global(operands[0]).is_none_or(|id| input.globals[id].function().is_none())
            && operands.iter().filter_map(|to| to.as_block()).any(has_phi)
        {
            let variadic = Signature { variadic: true, ..signature.clone() };
            draft.body.calls[call].signature = module.types.intern(Type::Function(variadic));
            offsets.push(inst.offset);
        }
    }
    offsets
}

/// Where the dialect has no block addresses, each is its block's number.
fn number_block_addresses(module: &mut Module<'_>, into: &mut Replacements, account: &mut Account) {
    for id in (0..module.constants.table.len()).map(ConstId::new) {
        let ConstKind::BlockAddress(function, block) = module.constants[id].kind else { continue };
        let number = module.constants.int(&module.types, TypeId::I64, block.index() as i64);
        let op = Op::Cast(CastOp::IntToPtr);
        let cast =
            ConstExpr { op, flags: Flags::empty(), operands: [number].into(), in_range: None };
        let address =
            module.constants.intern(module.constants[id].ty, ConstKind::Expr(cast.into()));
        into.constants.insert(id, address);
        let global = &module.globals[function];
        account.excuse("turns a block's address into a number", || evidence(global, global.offset));
    }
}

/// An alias of an ifunc is a second ifunc. Without aliases, a local one is its aliasee.
fn replace_aliases(
    module: &mut Module<'_>,
    trip: &Trip<'_>,
    into: &mut Replacements,
    account: &mut Account,
) {
    for id in module.globals.ids() {
        let global = &module.globals[id];
        let GlobalKind::Alias(aliasee) = global.kind else { continue };
        if trip.is_left_out(global) {
            continue;
        }
        if !trip.options.mlir_version.has(Feature::Aliases) && global.properties.linkage.is_local()
        {
            into.aliases.insert(id, aliasee);
        } else if let Some(resolver) = resolver(module, id) {
            if trip.options.mlir_version.has(Feature::IFuncs) {
                account.lose(b"alias", "", || evidence(global, global.offset));
            }
            module.globals[id].kind = GlobalKind::IFunc(resolver);
        }
    }
}

fn resolver(module: &Module<'_>, alias: GlobalId) -> Option<ConstId> {
    let next = |&id: &GlobalId| match module.globals[id].kind {
        GlobalKind::Alias(aliasee) => module.as_global(Value::Const(aliasee)),
        _ => None,
    };
    let last = std::iter::successors(Some(alias), next).take(crate::ir::MAX_NESTING).last()?;
    if let GlobalKind::IFunc(resolver) = module.globals[last].kind { Some(resolver) } else { None }
}
