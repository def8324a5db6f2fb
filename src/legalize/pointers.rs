//! Casts, shuffles and address spaces that the dialect lacks.

use rustc_hash::FxHashMap;

use super::context::Context;
use super::flow::cast;
use crate::diag::{Lost, Site};
use crate::ir::{
    Body, ConstExpr, ConstId, ConstKind, Entity, GlobalId, Inst, Module, Op, Type, TypeId, Value,
};
use crate::mlir::dialect::llvm::PTRTOADDR;
use crate::vocabulary::{CastOp, Property};

/// Whether a `bitcast` is between a pointer and a vector of one.
pub fn changes_shape(module: &Module<'_>, from: TypeId, to: TypeId) -> bool {
    let types = &module.types;
    matches!(types[types.scalar(to)], Type::Ptr(_))
        && types.vector_shape(from) != types.vector_shape(to)
}

/// Whether a `shufflevector` is scalable and selects nothing. The dialect has only the zero mask.
pub fn is_undefined_scalable(module: &Module<'_>, mask: Value) -> bool {
    mask.as_const().map(|mask| &module.constants[mask]).is_some_and(|mask| {
        matches!(module.types[mask.ty], Type::Vector { scalable: true, .. }) && !mask.is_zero()
    })
}

#[inline]
pub fn needs_lowering(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
    match inst.op {
        Op::Cast(CastOp::PtrToAddr) => true,
        Op::Cast(CastOp::BitCast) => {
            changes_shape(module, module.type_of(body, body.operands(inst)[0]), inst.ty)
        }
        Op::ShuffleVector => is_undefined_scalable(module, body.operands(inst)[2]),
        _ => false,
    }
}

pub fn lower(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    let module = &*cx.module;
    let has_addresses = PTRTOADDR.releases.contains(cx.release);
    let is_lowered = |body: &Body<'_>, inst: &Inst| {
        needs_lowering(module, body, inst)
            && !(has_addresses && matches!(inst.op, Op::Cast(CastOp::PtrToAddr)))
    };
    for (function, insts) in cx.select(functions, is_lowered) {
        insts.iter().for_each(|&id| cx.lose(Lost::Instruction, Site::Inst(function, id)));
        cx.rewrite(function, &insts, |b| {
            let (Inst { op, ty, .. }, operands) = (*b.inst(), b.operands());
            let first = Value::Const(b.cx.int(TypeId::I32, 0));
            match op {
                // The same number; `ptrtoint` only lets the pointer escape as well.
                Op::Cast(CastOp::PtrToAddr) => b.keep_as(Op::Cast(CastOp::PtrToInt), &operands),
                // Any value will do for poison.
                Op::ShuffleVector => {
                    let mask = b.type_of(operands[2]);
                    let mask = Value::Const(b.cx.zero(mask));
                    b.keep_as(op, &[operands[0], operands[1], mask]);
                }
                _ if b.cx.module.types.scalar(ty) == ty => {
                    b.keep_as(Op::ExtractElement, &[operands[0], first]);
                }
                _ => {
                    let empty = Value::Const(b.cx.module.constants.intern(ty, ConstKind::Poison));
                    b.keep_as(Op::InsertElement, &[empty, operands[0], first]);
                }
            }
        });
    }
}

/// As [`lower`], for `ptrtoaddr` in constants.
pub fn lower_constants(cx: &mut Context<'_, '_>) {
    if PTRTOADDR.releases.contains(cx.release) {
        return;
    }
    let mut replacements = FxHashMap::default();
    for id in (0..cx.module.constants.table.len()).map(ConstId::new) {
        if let ConstKind::Expr(expr) = &cx.module.constants[id].kind
            && let ConstExpr { op: Op::Cast(CastOp::PtrToAddr), ref operands, .. } = **expr
        {
            let (pointer, ty) = (operands[0], cx.module.constants[id].ty);
            cx.findings.ledger.lose(CastOp::PtrToAddr.ll(), "constant", 0);
            replacements.insert(id, cast(cx.module, CastOp::PtrToInt, pointer, ty));
        }
    }
    if !replacements.is_empty() {
        cx.module.replace_constants(&replacements);
    }
}

/// The exporter puts every function in the program's address space. That changes the program, so
/// this only keeps the output valid for those who allow it.
pub fn move_functions(cx: &mut Context<'_, '_>) {
    let mut replacements = FxHashMap::default();
    for id in cx.module.globals.ids() {
        if cx.is_displaced(id) && cx.module.globals[id].intrinsic_name().is_none() {
            cx.lose(Lost::Property(Property::AddressSpace), Site::Global(id));
            let old = cx.address(id);
            cx.module.globals[id].properties.address_space = cx.layout.program_address_space;
            let (new, ty) = (cx.address(id), cx.module.constants[old].ty);
            replacements.insert(old, cast(cx.module, CastOp::AddrSpaceCast, new, ty));
        }
    }
    if !replacements.is_empty() {
        cx.module.replace_constants(&replacements);
    }
}
