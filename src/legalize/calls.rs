//! Attributes that a call cannot hold, and that something else can say for it.

use super::builder::plain_call;
use super::context::{Context, Use, is_kind, unit};
use super::holds;
use crate::diag::{Lost, Site};
use crate::ir::{
    AttrListId, Attribute, Body, Call, GlobalId, Inst, InstId, Location, Node, Op, Run, TypeId,
    Value, find_attachment,
};
use crate::vocabulary::{AttrKind, MdKind, TailKind, Weight};

const TRAP_FUNCTION: &[u8] = b"trap-func-name";

/// What is left to do once every call has been seen.
#[derive(Default)]
struct Pending {
    /// An indirect call must not be taken for one of a library's function, once its callee is known.
    hides_builtins: bool,
    /// The indirect calls of the function in hand that return twice.
    return_twice: Vec<InstId>,
    empty_twice_returning: Option<GlobalId>,
}

pub fn lower(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    let (module, release) = (&*cx.module, cx.release);
    let may_lose = |body: &Body<'_>, inst: &Inst| {
        let Some(call) = inst.op.call() else { return false };
        let set = &module.attributes[module.attributes[body.calls[call].attributes].function];
        set.iter().any(|attribute| {
            attribute.weight(true) == Weight::Meaning
                && !holds::on_call(module, release, body, inst, attribute)
        })
    };
    let mut pending = Pending::default();
    for (function, insts) in cx.select(functions, may_lose) {
        for id in insts {
            let site = Site::Inst(function, id);
            let attributes = cx.module.attributes[site.attributes(cx.module)].to_vec();
            for attribute in attributes {
                lower_attribute(cx, function, id, &attribute, &mut pending);
            }
        }
        mark_as_returned_to_twice(cx, function, &mut pending);
    }
    if pending.hides_builtins {
        for (id, _) in cx.uses().iter().filter(|&(_, &how)| how == Use::Escapes) {
            cx.add_attribute(Site::Global(id), unit(AttrKind::NoBuiltin));
        }
    }
}

fn lower_attribute(
    cx: &mut Context<'_, '_>,
    function: GlobalId,
    id: InstId,
    attribute: &Attribute<'_>,
    pending: &mut Pending,
) -> Option<()> {
    use AttrKind::{Convergent, NoBuiltin, NoDuplicate, ReturnsTwice, StrictFP};
    let (module, body, site) = (&*cx.module, cx.body(function), Site::Inst(function, id));
    let (inst, set) = (&body.insts[id], site.attributes(module));
    let position = module.attributes[set].iter().position(|other| other == attribute)?;
    if Lost::Attribute(set, position as u32).weight(module, site) != Weight::Meaning
        || holds::on_call(module, cx.release, body, inst, attribute)
    {
        return None;
    }
    let kind = match attribute {
        Attribute::Custom(key, name) if **key == *TRAP_FUNCTION => {
            return call_trap_function(cx, function, id, name);
        }
        Attribute::Known(kind, _) => *kind,
        Attribute::Custom(..) => return None,
    };
    let signature = body.calls[inst.op.call()?].signature;
    let callee = module.as_global(body.operands(inst)[0]).filter(|&id| {
        let callee = &module.globals[id];
        callee.function().is_some()
            && callee.intrinsic_name().is_none()
            && callee.value_type == signature
    });
    // Each of these only forbids optimizations, and LLVM asks the callee for it too.
    match (kind, callee) {
        // On a definition, `strictfp` would say something of its body.
        (StrictFP, Some(callee)) if module.globals[callee].body().is_some() => {
            cx.add_attribute(Site::Global(callee), unit(NoBuiltin));
        }
        (Convergent | NoBuiltin | NoDuplicate | ReturnsTwice | StrictFP, Some(callee)) => {
            cx.add_attribute(Site::Global(callee), unit(kind));
        }
        (NoBuiltin | StrictFP, None) => pending.hides_builtins = true,
        (Convergent, None) if !module.target().is_divergent() && !module.target().is_absent() => {}
        (ReturnsTwice, None) => {
            // That back end marks the place after the call itself as one that may be jumped to.
            let caller = &module.attributes[Site::Global(function).attributes(module)];
            if caller.iter().any(|it| it.name() == b"branch-target-enforcement")
                || body.calls[inst.op.call()?].tail == Some(TailKind::MustTail)
            {
                return None;
            }
            pending.return_twice.push(id);
        }
        _ => return None,
    }
    cx.settle_attributes(site, |other| is_kind(other, kind));
    Some(())
}

/// LLVM asks whether a function has any call that returns twice, so an empty one can stand by.
fn mark_as_returned_to_twice(cx: &mut Context<'_, '_>, function: GlobalId, pending: &mut Pending) {
    use AttrKind::{NoInline, NoUnwind, OptimizeNone, ReturnsTwice};
    let insts = std::mem::take(&mut pending.return_twice);
    if insts.is_empty() {
        return;
    }
    let signature = cx.signature(TypeId::VOID, &[]);
    let empty = *pending.empty_twice_returning.get_or_insert_with(|| {
        let attributes = [NoInline, NoUnwind, OptimizeNone, ReturnsTwice].map(unit);
        let offset = cx.module.globals[function].offset;
        let empty = cx.helper("returns_twice", signature, attributes.into(), offset);
        cx.define(empty, |b| _ = b.push(Op::Ret, TypeId::VOID, &[]));
        empty
    });
    let callee = Value::Const(cx.address(empty));
    cx.rewrite(function, &insts, |b| {
        b.call(plain_call(signature), &[callee]);
        b.keep();
    });
}

/// Makes the call that the back end would make for a trap.
fn call_trap_function(
    cx: &mut Context<'_, '_>,
    function: GlobalId,
    id: InstId,
    name: &[u8],
) -> Option<()> {
    let inst = cx.body(function).insts[id];
    let old = cx.body(function).calls[inst.op.call()?];
    let site = Site::Inst(function, id);
    cx.settle_attributes(site, |attribute| attribute.name() == TRAP_FUNCTION);
    if name.is_empty() {
        return None;
    }
    let handler = cx.function(name.to_vec(), old.signature, inst.offset);
    let handler = cx.address(handler);
    // A call that can be inlined needs a location.
    let scope = find_attachment(&cx.module.globals[function].attachments, MdKind::Dbg);
    let location = inst.location.or_else(|| {
        let location = Location {
            line: 0,
            scope: scope?.as_node()?,
            inlined_at: None,
            atom_group: 0,
            column: 0,
            atom_rank: 0,
            is_implicit_code: false,
        };
        Some(cx.module.metadata.add(Node::Location(&location), false, inst.offset))
    });
    let body = cx.body_mut(function);
    let operands = [&[Value::Const(handler)], &body.operands(&inst)[1..]].concat();
    body.insts[id] = Inst { location, operands: Run::append(&mut body.operands, operands), ..inst };
    body.calls[inst.op.call()?] = Call { attributes: AttrListId::EMPTY, ..old };
    // The kind of check, for `llvm.ubsantrap`.
    if old.arg_count == 1 {
        cx.add_attribute(Site::Argument(function, id, 0), unit(AttrKind::ZExt));
    }
    Some(())
}
