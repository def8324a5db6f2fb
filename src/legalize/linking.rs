//! What a linker reads of a module, and the exporter would change.

use super::context::{Context, unit};
use super::marks::list_as_used;
use crate::diag::{Lost, Site};
use crate::ir::{
    Attachment, AttachmentKind, AttrListId, DiNode, Field, MdId, MdValue, Module, Node, TypeId,
    find_attachment,
};
use crate::vocabulary::dialect_metadata::NamedMd;
use crate::vocabulary::dwarf::subprogram_flag;
use crate::vocabulary::{AttrKind, DiField, DiKind, MdKind, flag_behavior};

pub fn lower(cx: &mut Context<'_, '_>) {
    if cx.release < NamedMd::ModuleFlags.since() {
        declare_stack_guard(cx);
    } else if cx.options.conventions.linkable_flags {
        let flags = cx.module.metadata.named_operands(NamedMd::ModuleFlags.ll()).to_vec();
        flags.into_iter().filter_map(MdValue::as_node).for_each(|flag| _ = overrule(cx, flag));
    }
    if cx.options.conventions.locations && cx.module.target().is_coff() {
        keep_unit_for_hot_patches(cx);
    }
}

/// The exporter changes the width of some numbers in flags. Linking with a module that never took the
/// trip would then fail, as if the values differed, so such a flag overrides the other module's.
fn overrule(cx: &mut Context<'_, '_>, flag: MdId) -> Option<()> {
    let module = &*cx.module;
    let &[behavior, key, value] = module.metadata.tuple(MdValue::Node(flag))? else { return None };
    let name = module.md_text(key)?;
    // LLVM gives the flag for garbage collection its width again as it reads it.
    let is_resized = matches!(value, MdValue::Const(id) if module.constants[id].ty != TypeId::I32)
        && name != b"Objective-C Garbage Collection";
    let is_summary = name == b"ProfileSummary";
    if module.md_int(behavior)? != flag_behavior::ERROR || !(is_resized || is_summary) {
        return None;
    }
    // `to_mlir` reports another width.
    if is_summary {
        cx.settle(Lost::ModuleFlag, Site::Node(flag));
    }
    let behavior = MdValue::Const(cx.int(TypeId::I32, flag_behavior::OVERRIDE as i64));
    cx.module.metadata.replace(flag, Node::Tuple(&[behavior, key, value]));
    Some(())
}

/// A back end that has to declare the stack protector's guard takes it for the module's own, unless
/// a flag says that the code is position-independent. No shared library could be linked of that.
fn declare_stack_guard(cx: &mut Context<'_, '_>) {
    use AttrKind::{StackProtect, StackProtectReq, StackProtectStrong};
    const GUARD: &[u8] = b"__stack_chk_guard";
    let (module, target) = (&*cx.module, cx.module.target());
    let is_direct = match module.flag("direct-access-external-data") {
        Some(value) => module.md_int(value) != Some(0),
        None => !module.has_flag("PIC Level"),
    };
    let is_in_thread = target.has("linux")
        && (target.is_x86_64() || target.is_x86_32() || target.is("powerpc ppc s390x"));
    let is_protected = |list: AttrListId| {
        let set = module.attributes[list].function;
        [StackProtect, StackProtectReq, StackProtectStrong]
            .into_iter()
            .any(|it| module.attributes.has(set, it))
    };
    let is_needed = !(is_direct || is_in_thread || target.is_coff() || target.is_apple())
        && module.functions().any(|it| it.2.body.is_some() && is_protected(it.2.attributes));
    if is_needed && cx.find(GUARD).is_none() {
        let guard = cx.variable(GUARD.to_vec(), TypeId::PTR, None, 0);
        list_as_used(cx, vec![guard]);
    }
}

/// An object says that it can be hot-patched only if its module has a unit, which Clang makes even
/// without `-g`. The exporter lists a unit only if a function is in it, so an empty one is added.
fn keep_unit_for_hot_patches(cx: &mut Context<'_, '_>) -> Option<()> {
    let owner = unattached_unit(cx.module)?;
    let (sets, offset) = (&cx.module.attributes, cx.module.metadata.offset(owner));
    let is_patchable =
        |list: AttrListId| sets.custom(sets[list].function, "patchable-function").is_some();
    cx.module.functions().find(|it| it.2.body.is_some() && is_patchable(it.2.attributes))?;

    let signature = cx.signature(TypeId::VOID, &[]);
    let member = cx.helper("unit", signature, vec![unit(AttrKind::NoUnwind)], offset);
    cx.define(member, |b| b.keep());
    let metadata = &mut cx.module.metadata;
    let file = metadata.di(owner)?.get(DiField::File);
    let types = MdValue::Node(metadata.add(Node::Tuple(&[MdValue::Null]), false, offset));
    let mut add = |kind, fields: &[(DiField, MdValue)]| {
        let fields = Vec::from_iter(fields.iter().map(|&(key, value)| Field::new(key, value)));
        let node = Node::Di(DiNode::new(kind, &fields));
        MdValue::Node(metadata.add(node, kind == DiKind::Subprogram, offset))
    };
    let fields = [
        (DiField::Scope, file),
        (DiField::File, file),
        (DiField::Type, add(DiKind::SubroutineType, &[(DiField::Types, types)])),
        (DiField::SpFlags, MdValue::Int(subprogram_flag::Definition)),
        (DiField::Unit, MdValue::Node(owner)),
    ];
    let (kind, value) = (AttachmentKind::Known(MdKind::Dbg), add(DiKind::Subprogram, &fields));
    cx.module.globals[member].attachments.push(Attachment { kind, value });
    list_as_used(cx, vec![member]);
    Some(())
}

/// The module's first unit, if no global has debug info.
fn unattached_unit(module: &Module<'_>) -> Option<MdId> {
    let mut globals = module.globals.items.iter();
    let first = module.metadata.named_operands("llvm.dbg.cu").first()?.as_node();
    first.filter(|_| globals.all(|it| find_attachment(&it.attachments, MdKind::Dbg).is_none()))
}
