//! Branches that the dialect or its exporter cannot take.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::context::Context;
use crate::diag::{Lost, Site};
use crate::ir::{
    BlockId, Body, ConstExpr, ConstId, ConstKind, Entity, GlobalId, Inst, Module, Op, Signature,
    Type, TypeId, Value,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{CastOp, Flags, IntPredicate, Property};

/// MLIR reads a case as 64 signed bits, and exports it as 64 unsigned ones.
fn is_wide(module: &Module<'_>, case: Value) -> bool {
    let kind = case.as_const().map(|case| &module.constants[case].kind);
    matches!(kind, Some(ConstKind::WideInt(bits)) if bits.bits() > 63)
}

fn passes_values(body: &Body<'_>, to: Value) -> bool {
    to.as_block().is_some_and(|to| body.phis(to).next().is_some())
}

pub fn lower_switches(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    let module = &*cx.module;
    let has_wide_case = |body: &Body<'_>, inst: &Inst| {
        inst.op == Op::Switch && body.operands(inst)[2..].iter().any(|&it| is_wide(module, it))
    };
    for (function, insts) in cx.select(functions, has_wide_case) {
        cx.rewrite(function, &insts, compare_wide_cases);
    }
    // The exporter crashes on these.
    let is_empty = |body: &Body<'_>, inst: &Inst| {
        inst.op == Op::Switch && matches!(*body.operands(inst), [_, to] if passes_values(body, to))
    };
    for (function, insts) in cx.select(functions, is_empty) {
        insts.iter().for_each(|&id| cx.lose(Lost::Instruction, Site::Inst(function, id)));
        cx.rewrite(function, &insts, |b| b.keep_as(Op::Br, &b.operands()[1..]));
    }
}

fn compare_wide_cases(b: &mut Builder<'_, '_, '_>) {
    let operands = b.operands();
    let mut kept = operands[..2].to_vec();
    for case in operands[2..].chunks_exact(2) {
        match case[1].as_block().filter(|_| is_wide(b.cx.module, case[0])) {
            Some(to) => {
                let is_equal =
                    b.push(Op::ICmp(IntPredicate::Eq), TypeId::I1, &[operands[0], case[0]]);
                let rest = b.new_block();
                b.branch_if(is_equal, to, rest);
                b.block = rest;
            }
            None => kept.extend(case),
        }
    }
    b.keep_as(Op::Switch, &kept);
}

/// Whether `inst` is an indirect `invoke` that passes values to a block, which an early exporter
/// takes for arguments unless the callee's type is variadic.
pub fn is_miscounted(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
    let Op::Invoke(call) = inst.op else { return false };
    let (ty, operands) = (body.calls[call].signature, body.operands(inst));
    let callee = module.as_global(operands[0]).map(|id| &module.globals[id]);
    module.types.signature(ty).is_some_and(|signature| !signature.variadic)
        && !callee.is_some_and(|callee| callee.function().is_some() && callee.value_type == ty)
        && operands.iter().any(|&to| passes_values(body, to))
}

/// On x86-64, a variadic call passes its fixed arguments as any other does.
pub fn lower_invokes(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    let module = &*cx.module;
    if cx.has(Feature::IndirectInvokeType) || !module.target().is_x86_64() {
        return;
    }
    for (function, insts) in cx.select(functions, |body, inst| is_miscounted(module, body, inst)) {
        for id in insts {
            let body = cx.body(function);
            let Op::Invoke(call) = body.insts[id].op else { continue };
            let Some(signature) = cx.module.types.signature(body.calls[call].signature) else {
                continue;
            };
            let variadic = Type::Function(Signature { variadic: true, ..signature.clone() });
            cx.lose(Lost::Property(Property::FunctionType), Site::Inst(function, id));
            cx.body_mut(function).calls[call].signature = cx.module.types.intern(variadic);
        }
    }
}

pub fn cast(module: &mut Module<'_>, op: CastOp, value: ConstId, ty: TypeId) -> ConstId {
    let (op, flags) = (Op::Cast(op), Flags::empty());
    let cast = ConstExpr { op, flags, operands: [value].into(), in_range: None };
    module.constants.intern(ty, ConstKind::Expr(cast.into()))
}

/// Without the operations, a block's address is its number, and `indirectbr` a switch on that.
pub fn number_blocks(cx: &mut Context<'_, '_>) {
    if cx.has(Feature::BlockAddresses) {
        return;
    }
    let mut numbers = FxHashMap::default();
    for id in (0..cx.module.constants.table.len()).map(ConstId::new) {
        if let ConstKind::BlockAddress(function, block) = cx.module.constants[id].kind {
            cx.lose(Lost::Property(Property::BlockAddress), Site::Constant(function, id));
            let (number, ty) =
                (cx.int(TypeId::I64, block.index() as i64), cx.module.constants[id].ty);
            numbers.insert(id, cast(cx.module, CastOp::IntToPtr, number, ty));
        }
    }
    if !numbers.is_empty() {
        cx.module.replace_constants(&numbers);
        cx.module.retain_constants(|kind| !matches!(kind, ConstKind::BlockAddress(..)));
    }
    for (function, insts) in
        cx.select(&cx.all_globals(), |_, inst| matches!(inst.op, Op::IndirectBr))
    {
        insts.iter().for_each(|&id| cx.lose(Lost::Instruction, Site::Inst(function, id)));
        cx.rewrite(function, &insts, switch_on_number);
    }
}

fn switch_on_number(b: &mut Builder<'_, '_, '_>) {
    let operands = b.operands();
    let mut targets: Vec<BlockId> = operands.iter().filter_map(|to| to.as_block()).collect();
    targets.arrange();
    targets.dedup();
    // Any other address is undefined behaviour, so one target can serve as the default.
    match targets[..] {
        [] => b.keep_as(Op::Unreachable, &[]),
        [only] => b.keep_as(Op::Br, &[Value::Block(only)]),
        [ref cases @ .., default] => {
            let number = b.push(Op::Cast(CastOp::PtrToInt), TypeId::I64, &operands[..1]);
            let mut operands = vec![number, Value::Block(default)];
            for &to in cases {
                let case = b.cx.int(TypeId::I64, to.index() as i64);
                operands.extend([Value::Const(case), Value::Block(to)]);
            }
            b.keep_as(Op::Switch, &operands);
        }
    }
}
