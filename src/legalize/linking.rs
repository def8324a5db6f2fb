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
    if cx.options.conventions.linkable_flags && cx.release >= NamedMd::ModuleFlags.since() {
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
    if module.md_int(behavior)? != flag_behavior::ERROR || name == b"Objective-C Garbage Collection"
    {
        return None;
    }
    let value = match value {
        MdValue::Const(id) if module.constants[id].ty != TypeId::I32 => {
            let number = u32::try_from(module.constants[id].as_int()?).ok()?;
            MdValue::Const(cx.int(TypeId::I32, number.into()))
        }
        _ if name == b"ProfileSummary" => value,
        _ => return None,
    };
    cx.settle(Lost::ModuleFlag, Site::Node(flag));
    let behavior = MdValue::Const(cx.int(TypeId::I32, flag_behavior::OVERRIDE as i64));
    cx.module.metadata.replace(flag, Node::Tuple(&[behavior, key, value]));
    Some(())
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
        let node = Node::Di(DiNode { kind, fields: &fields });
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
