//! Passes by value what an internal function only loads through a pointer argument.
//!
//! The loads move to the callers, so all callers must be known, the loads must be safe there, and
//! nothing may write the memory in between. Records that named the pointer become poison.

mod callers;
mod plan;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use plan::{Part, Plan};

use super::edit::Editor;
use super::pointers::{Pointers, UseKind, emit_offset};
use super::{Context, MAX_ROUNDS};
use crate::analysis::Cfg;
use crate::ir::{
    Access, Arg, AttrListId, AttrSetId, Body, DiNode, Field, GlobalId, MdValue, Module, Node,
    Offset, Op, Signature, Type, TypeId, Value, find_attachment,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::{AttrKind, DiField, MdKind, dwarf};

/// `open` are the functions that may be changed, in order.
pub fn run(context: &mut Context<'_, '_>, open: &[GlobalId]) {
    // A caller that only passed its own argument on now only loads it, and is next.
    for _ in 0..MAX_ROUNDS {
        let calls = callers::find(context.module, open);
        let plans: IndexMap<GlobalId, Plan, FxBuildHasher> = (calls.iter())
            .filter_map(|(&function, sites)| {
                Some((function, plan::choose(context, function, sites)?))
            })
            .collect();
        if plans.is_empty() {
            return;
        }
        let mut callers: Vec<_> =
            plans.keys().flat_map(|function| &calls[function]).map(|site| site.caller).collect();
        callers.arrange();
        callers.dedup();
        for (&function, plan) in &plans {
            context.step(function, |context, body| Some(rewrite_body(context, body, plan)));
            rewrite_header(context, function, plan);
        }
        for caller in callers {
            context.step(caller, |context, body| Some(rewrite_calls(context, body, &plans)));
        }
    }
}

/// The items for the new parameters: an old one that stays, or `new` for each part of one.
fn spread<T>(
    plan: &Plan,
    mut kept: impl FnMut(usize) -> T,
    mut new: impl FnMut(usize, &Part) -> T,
) -> Vec<T> {
    let mut items = Vec::new();
    for (index, parts) in plan.iter().enumerate() {
        match parts {
            Some(parts) => items.extend(parts.iter().map(|part| new(index, part))),
            None => items.push(kept(index)),
        }
    }
    items
}

fn rewrite_body<'a>(context: &mut Context<'_, 'a>, body: &Body<'a>, plan: &Plan) -> Editor<'a> {
    let pointers = Pointers::new(context, body, &Cfg::new(body));
    let mut editor = Editor::new(body);
    let promote = |index: usize, part: &Part| {
        let name = editor.derive_name(body.args[index].name, &format!(".{}.val", part.offset));
        let arg = editor.add_arg(Arg { ty: part.ty, name });
        for it in pointers.uses(Value::Arg(index as u32)) {
            if it.kind == UseKind::Load(part.ty) && it.offset == part.offset {
                context.keep_only(body, &body.insts[it.user], &[]);
                editor.replace(it.user, Value::Arg(arg));
            }
        }
        arg
    };
    editor.arg_order = spread(plan, |index| index as u32, promote);
    for index in (0..plan.len()).filter(|&index| plan[index].is_some()) {
        pointers.uses(Value::Arg(index as u32)).iter().for_each(|it| editor.remove(it.user));
    }
    editor
}

fn rewrite_header(context: &mut Context<'_, '_>, id: GlobalId, plan: &Plan) {
    let ty = signature(context, context.module.globals[id].value_type, plan);
    context.module.globals[id].value_type = ty;
    let Some(old) = context.module.globals[id].function().map(|function| function.attributes)
    else {
        return;
    };
    let new = attributes(context, old, plan, "function", context.module.globals[id].offset);
    forbid_debugger_calls(context.module, id);
    if let Some(function) = context.module.globals[id].function_mut() {
        function.attributes = new;
    }
}

/// A debugger would pass the arguments that the source declares.
fn forbid_debugger_calls(module: &mut Module<'_>, id: GlobalId) -> Option<()> {
    let subprogram = find_attachment(&module.globals[id].attachments, MdKind::Dbg)?.as_node()?;
    let metadata = &mut module.metadata;
    let with = |node: DiNode<'_>, key: DiField, value: MdValue| {
        let others = node.fields.iter().filter(|field| field.key != key).copied();
        (node.kind, others.chain([Field::new(key, value)]).collect::<Vec<_>>())
    };
    let old = metadata.di(subprogram)?.node(DiField::Type)?;
    let no_call = MdValue::Int(dwarf::CALLING_CONVENTIONS.value(b"DW_CC_nocall")?);
    if metadata.di(old)?.get(DiField::Cc) == no_call {
        return None;
    }
    // Other functions may share the type.
    let (kind, fields) = with(metadata.di(old)?, DiField::Cc, no_call);
    let new = metadata.add(Node::Di(DiNode::new(kind, &fields)), false, metadata.offset(old));
    let (kind, fields) = with(metadata.di(subprogram)?, DiField::Type, MdValue::Node(new));
    metadata.replace(subprogram, Node::Di(DiNode::new(kind, &fields)));
    Some(())
}

fn signature(context: &mut Context<'_, '_>, ty: TypeId, plan: &Plan) -> TypeId {
    let types = &mut context.module.types;
    let Some(old) = types.signature(ty) else { return ty };
    let params = spread(plan, |index| old.params[index], |_, part| part.ty).into();
    types.intern(Type::Function(Signature { params, ..*old }))
}

fn attributes(
    context: &mut Context<'_, '_>,
    list: AttrListId,
    plan: &Plan,
    on: &'static str,
    offset: Offset,
) -> AttrListId {
    let module = &mut *context.module;
    let old = module.attributes[list].clone();
    let params = spread(plan, |index| old.param(index), |_, _| AttrSetId::EMPTY);
    let mut own = module.attributes[old.function].to_vec();
    // What a loaded pointer leads to was other memory, and is now that of an argument.
    if plan.iter().flatten().flatten().any(|part| matches!(module.types[part.ty], Type::Ptr(_))) {
        own.retain(|attribute| attribute.name() != AttrKind::Memory.ll().as_bytes());
    }
    let own = module.attributes.set(own);
    let new = module.attributes.list(own, old.result, &params);
    if own != old.function {
        context.lose(AttrKind::Memory.ll().as_bytes(), on, offset);
    }
    new
}

fn rewrite_calls<'a>(
    context: &mut Context<'_, 'a>,
    body: &Body<'a>,
    plans: &IndexMap<GlobalId, Plan, FxBuildHasher>,
) -> Editor<'a> {
    let mut editor = Editor::new(body);
    for (id, inst) in body.insts.iter() {
        let Some(call) = inst.op.call() else { continue };
        let (operands, old_args) = (body.operands(inst), body.call_args(inst, call));
        let Some(plan) =
            context.module.as_global(operands[0]).and_then(|callee| plans.get(&callee))
        else {
            continue;
        };
        let load = |index: usize, part: &Part| {
            let address = emit_offset(context, &mut editor, id, old_args[index], part.offset);
            Value::Inst(editor.emit(id, Op::Load(Access::plain(part.align)), part.ty, &[address]))
        };
        let args = spread(plan, |index| old_args[index], load);
        editor.set_operands(id, &[&operands[..1], &args, &operands[1 + old_args.len()..]].concat());
        let call = &mut editor.body.calls[call];
        call.arg_count = args.len() as u32;
        call.signature = signature(context, call.signature, plan);
        call.attributes = attributes(context, call.attributes, plan, "call", inst.offset);
    }
    editor
}
