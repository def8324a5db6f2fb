//! How arguments are passed, where the attributes that say so have no form.

use super::builder::Builder;
use super::context::{Context, is_kind, unit};
use crate::diag::{Lost, Site};
use crate::ir::{
    AttrSetId, AttrValue, Body, GlobalId, Inst, InstId, Module, Op, Signature, Type, TypeId, Value,
};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CastOp, TailKind, Weight};

/// AArch64 has this many registers for integer arguments, and as many for the others.
const AARCH64_REGISTERS: u64 = 8;

/// There, a caller passes the address for a result as any other first argument.
const PLAIN_SRET: &str = "x86_64 amd64 arm thumb loongarch mips powerpc64 ppc64 riscv s390x wasm";

/// `noext` leaves the upper bits free, so whoever sends the value may zero them.
fn settle_noext(cx: &mut Context<'_, '_>, site: Site, sends: bool) {
    if cx.module.attributes.has(site.attributes(cx.module), AttrKind::NoExt) {
        cx.settle_attributes(site, |attribute| is_kind(attribute, AttrKind::NoExt));
        if sends {
            cx.add_attribute(site, unit(AttrKind::ZExt));
        }
    }
}

/// Whether every argument of these types is in a register, so that no stack alignment applies.
fn fits_in_registers(module: &Module<'_>, types: impl Iterator<Item = TypeId>) -> bool {
    let mut needed = [0u64; 2];
    for ty in types {
        let (count, element) = match module.types[ty] {
            Type::Array { len, element } => (len, element),
            _ => (1, ty),
        };
        let (bank, count) = match module.types[element] {
            Type::Ptr(_) | Type::Int(..=64) => (0, count),
            // A pair of registers may leave one unused before it.
            Type::Int(..=128) => (0, count.saturating_mul(3)),
            Type::Float(_) | Type::Vector { scalable: false, .. } => (1, count),
            _ => return false,
        };
        needed[bank] = needed[bank].saturating_add(count);
    }
    module.target().is("aarch64 arm64") && needed.iter().all(|&count| count <= AARCH64_REGISTERS)
}

pub fn lower_signatures(cx: &mut Context<'_, '_>) {
    let keeps_alignment = cx.has(Feature::StackAlignedValues);
    let sets = &cx.module.attributes;
    let is_odd = |set| {
        sets.has(set, AttrKind::NoExt) || !keeps_alignment && sets.has(set, AttrKind::AlignStack)
    };
    if !sets.sets.iter().any(|(set, _)| is_odd(set)) {
        return;
    }
    for id in cx.module.globals.ids() {
        let global = &cx.module.globals[id];
        let signature = cx.module.types.signature(global.value_type);
        let Some((function, signature)) = global.function().zip(signature) else { continue };
        let (is_defined, count) = (function.body.is_some(), signature.params.len() as u32);
        let is_moot =
            !keeps_alignment && fits_in_registers(cx.module, signature.params.iter().copied());
        settle_noext(cx, Site::Result(id), is_defined);
        for site in (0..count).map(|index| Site::Parameter(id, index)) {
            settle_noext(cx, site, false);
            if is_moot && cx.module.attributes.has(site.attributes(cx.module), AttrKind::AlignStack)
            {
                cx.settle_attributes(site, |attribute| is_kind(attribute, AttrKind::AlignStack));
            }
        }
    }
}

pub fn lower_calls(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    use AttrKind::{AlignStack, ByVal, NoExt, SExt, StructRet, ZExt};
    let holds_attributes = cx.has(Feature::CallSiteAttributes);
    let kinds = [NoExt, AlignStack, ByVal, SExt, StructRet, ZExt];
    let kinds = if holds_attributes { &kinds[..1] } else { &kinds };
    let sets = &cx.module.attributes;
    let is_odd = |body: &Body<'_>, inst: &Inst| {
        inst.op.call().map(|call| &sets[body.calls[call].attributes]).is_some_and(|list| {
            let mut all = list.params.iter().chain([&list.result]);
            all.any(|&set| kinds.iter().any(|&kind| sets.has(set, kind)))
        })
    };
    for (function, mut insts) in cx.select(functions, is_odd) {
        insts.retain(|&id| {
            settle_noext(cx, Site::CallResult(function, id), false);
            let body = cx.body(function);
            let count = body.insts[id].op.call().map_or(0, |call| body.calls[call].arg_count);
            (0..count)
                .for_each(|index| settle_noext(cx, Site::Argument(function, id, index), true));
            !holds_attributes && weigh_arguments(cx, function, id)
        });
        if !insts.is_empty() {
            let extended = Vec::from_iter(insts.iter().map(|&id| extensions(cx, function, id)));
            let mut extended = extended.iter();
            cx.rewrite(function, &insts, |b| extend(b, extended.next().map_or(&[], |it| it)));
        }
    }
}

/// The attribute `kind` at `site`, if the program would change without it.
fn matters(module: &Module<'_>, site: Site, kind: AttrKind) -> bool {
    let set = site.attributes(module);
    let position = module.attributes[set].iter().position(|attribute| is_kind(attribute, kind));
    position
        .is_some_and(|at| Lost::Attribute(set, at as u32).weight(module, site) == Weight::Meaning)
}

/// Settles what the target does by itself. Returns whether an argument is still to be extended.
fn weigh_arguments(cx: &mut Context<'_, '_>, function: GlobalId, id: InstId) -> bool {
    let (module, body) = (&*cx.module, cx.body(function));
    let Some(call) = body.insts[id].op.call() else { return false };
    let args = body.call_args(&body.insts[id], call);
    let types = Vec::from_iter(args.iter().map(|&arg| module.type_of(body, arg)));
    let in_registers = fits_in_registers(module, types.iter().copied());
    let must_tail = body.calls[call].tail == Some(TailKind::MustTail);
    let is_sret_plain = module.target().is(PLAIN_SRET)
        && !module.target().is("arm64")
        && !body.calls[call].calling_conv.ll().is_some_and(|name| name.starts_with("swift"))
        && !must_tail;
    // Apple's AArch64 packs narrow arguments on the stack.
    let can_extend = !must_tail
        && (in_registers || !module.target().is("aarch64 arm64") || !module.target().is_apple());
    let mut needs_extension = false;
    for (index, ty) in (0..).zip(types) {
        let site = Site::Argument(function, id, index);
        let (width, register) = (cx.module.types.int_bits(ty), register_bits(cx.module));
        let is_full = width.zip(register).is_some_and(|(width, register)| width >= register);
        let is_natural = has_natural_alignment(cx, site.attributes(cx.module));
        for (kind, is_moot) in [
            (AttrKind::AlignStack, in_registers),
            (AttrKind::StructRet, is_sret_plain),
            (AttrKind::Align, is_natural),
            (AttrKind::SExt, is_full),
            (AttrKind::ZExt, is_full),
        ] {
            if is_moot && matters(cx.module, site, kind) {
                cx.settle_attributes(site, |attribute| is_kind(attribute, kind));
            }
        }
        needs_extension |=
            width.is_some() && register.is_some() && extension(cx.module, site).is_some();
    }
    needs_extension && can_extend
}

/// Whether a `byval` argument has the alignment that LLVM gives one that states none.
fn has_natural_alignment(cx: &mut Context<'_, '_>, set: AttrSetId) -> bool {
    let Module { attributes, types, .. } = &*cx.module;
    let (Some(&AttrValue::Type(ty)), Some(&AttrValue::Int(stated))) =
        (attributes.get(set, AttrKind::ByVal), attributes.get(set, AttrKind::Align))
    else {
        return false;
    };
    let Some(natural) = cx.layout.layout(types, ty).map(|it| it.align.bytes()) else {
        return false;
    };
    match cx.module.target() {
        target if target.is_x86_64() => stated.max(8) == natural.max(8),
        // Only a vector in it makes it more.
        target if target.is_x86_32() => stated == 4 && natural <= 8,
        target if target.is("powerpc64 ppc64") => stated == 8 && natural <= 8,
        target if target.is("powerpc ppc") => stated == 4 && natural <= 8,
        _ => stated == natural,
    }
}

/// The width that the ABI extends an argument to; `None` where we do not know it.
fn register_bits(module: &Module<'_>) -> Option<u32> {
    const WIDE: &str =
        "riscv64 powerpc64 ppc64 s390x systemz mips64 mipsisa64 loongarch64 sparcv9 sparc64 bpf ve";
    match module.target() {
        target if target.is("avr msp430 spir dxil nvptx") => None,
        target => Some(if target.is(WIDE) { 64 } else { 32 }),
    }
}

fn extension(module: &Module<'_>, site: Site) -> Option<(AttrKind, CastOp)> {
    let casts = [(AttrKind::SExt, CastOp::SExt), (AttrKind::ZExt, CastOp::ZExt)];
    casts.into_iter().find(|&(kind, _)| matters(module, site, kind))
}

/// Settles the attribute of each argument that the caller can extend by itself, and says how.
fn extensions(cx: &mut Context<'_, '_>, function: GlobalId, id: InstId) -> Vec<(usize, CastOp)> {
    let body = cx.body(function);
    let Some(call) = body.insts[id].op.call() else { return Vec::new() };
    let is_integer =
        |&arg: &Value| cx.module.types.int_bits(cx.module.type_of(body, arg)).is_some();
    let integers = Vec::from_iter(body.call_args(&body.insts[id], call).iter().map(is_integer));
    let mut casts = Vec::new();
    for (index, _) in integers.into_iter().enumerate().filter(|it| it.1) {
        let site = Site::Argument(function, id, index as u32);
        if let Some((kind, cast)) = extension(cx.module, site) {
            cx.settle_attributes(site, |attribute| is_kind(attribute, kind));
            casts.push((index, cast));
        }
    }
    casts
}

fn extend(b: &mut Builder<'_, '_, '_>, casts: &[(usize, CastOp)]) {
    let (op, mut operands): (Op, _) = (b.inst().op, b.operands());
    let wide = b.cx.module.types.intern(Type::Int(register_bits(b.cx.module).unwrap_or(32)));
    let Some(call) = op.call() else { return b.keep() };
    let Some(signature) = b.cx.module.types.signature(b.draft.body.calls[call].signature) else {
        return b.keep();
    };
    let mut signature: Signature = signature.clone();
    for &(index, cast) in casts {
        operands[1 + index] = b.push(Op::Cast(cast), wide, &[operands[1 + index]]);
        signature.params.get_mut(index).into_iter().for_each(|param| *param = wide);
    }
    b.draft.body.calls[call].signature = b.cx.module.types.intern(Type::Function(signature));
    b.keep_as(op, &operands);
}
