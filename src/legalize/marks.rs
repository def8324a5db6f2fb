//! Marks on globals, and module flags, that change nothing in this module, or that something else can say.

use std::mem;

use super::aliases::listed_as_used;
use super::context::{Context, is_declaration, own_constants};
use super::flow::cast;
use crate::diag::{LossRecord, Lost, Site};
use crate::ir::{
    AttachmentKind, GlobalId, GlobalKind, MdValue, Module, Type, TypeId, Variable, find_attachment,
};
use crate::vocabulary::dialect_metadata::NamedMd;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{CastOp, Linkage, MdKind, Property, Sanitizer, Visibility, Weight};

/// By the numbers of the module flag `Code Model`.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

pub fn lower(cx: &mut Context<'_, '_>) {
    let mut types_are_read = None;
    let mut kept_from_passes = Vec::new();
    for id in cx.module.globals.ids() {
        let global = &cx.module.globals[id];
        let GlobalKind::Variable(variable) = &global.kind else { continue };
        let is_marked = variable.externally_initialized
            || variable.code_model.is_some()
            || !variable.sanitizers.is_empty();
        if find_attachment(&global.attachments, MdKind::Type).is_some()
            && !*types_are_read.get_or_insert_with(|| reads_types(cx.module))
        {
            let kind = AttachmentKind::Known(MdKind::Type);
            // Another module may be built to check or devirtualize the calls of a hidden class.
            let is_hidden = global.properties.visibility == Visibility::Hidden;
            let weight = if is_hidden { Weight::Degrades } else { Weight::Hint };
            let record = LossRecord::new(Lost::Attachment(kind), Site::Global(id), weight);
            let attachments = &mut cx.module.globals[id].attachments;
            for _ in 0..attachments.extract_if(.., |attachment| attachment.kind == kind).count() {
                cx.findings.ledger.record(cx.module, record);
            }
        }
        if is_marked {
            settle_sanitizers(cx, id);
            settle_code_model(cx, id);
            kept_from_passes.extend(hide_initializer(cx, id));
        }
    }
    if cx.release < NamedMd::ModuleFlags.since() {
        settle_code_object_version(cx);
        kept_from_passes.extend(spell_out_image_info(cx));
    }
    if !kept_from_passes.is_empty() {
        list_as_used(cx, kept_from_passes);
    }
}

fn variable<'m, 'a>(module: &'m mut Module<'a>, id: GlobalId) -> &'m mut Variable<'a> {
    match &mut module.globals[id].kind {
        GlobalKind::Variable(variable) => variable,
        _ => unreachable!("only variables have these marks"),
    }
}

/// Whether the module is built for whole-program vtables or control-flow integrity. Plain `-flto`
/// marks every vtable with `!type` too, and nothing reads that.
fn reads_types(module: &Module<'_>) -> bool {
    let flags = ["Virtual Function Elim", "Cross-DSO CFI", "CFI Canonical Jump Tables"];
    flags.into_iter().any(|key| module.flag(key).is_some())
        || module.globals.items.iter().any(|global| {
            let name = global.intrinsic_name().unwrap_or_default();
            name.starts_with(b"llvm.type.")
                || name.starts_with(b"llvm.public.type.")
                || find_attachment(&global.attachments, MdKind::VcallVisibility).is_some()
        })
}

/// The address sanitizers read their marks once, from definitions, and leave a flag when done.
fn settle_sanitizers(cx: &mut Context<'_, '_>, id: GlobalId) {
    for sanitizer in mem::take(&mut variable(cx.module, id).sanitizers) {
        let is_done = |flag| cx.module.flag(flag).is_some();
        let is_declared = is_declaration(&cx.module.globals[id]);
        let is_moot = match sanitizer {
            Sanitizer::NoAddress => is_declared || is_done("nosanitize_address"),
            Sanitizer::AddressDynInit => is_done("nosanitize_address"),
            Sanitizer::NoHwAddress => is_declared || is_done("nosanitize_hwaddress"),
            Sanitizer::Memtag => false,
        };
        // An instrumented module is not built for the other sanitizer either.
        let is_other = matches!(sanitizer, Sanitizer::NoAddress | Sanitizer::NoHwAddress)
            && (is_done("nosanitize_address") || is_done("nosanitize_hwaddress"));
        match is_moot || is_other {
            true => cx.settle(Lost::Sanitizer(sanitizer), Site::Global(id)),
            false => variable(cx.module, id).sanitizers.push(sanitizer),
        }
    }
}

/// A variable need not repeat the module's code model, and only two back ends read its own.
fn settle_code_model(cx: &mut Context<'_, '_>, id: GlobalId) {
    let number = cx.module.flag("Code Model").map(|flag| cx.module.md_int(flag));
    let general = number.map_or(Some(1), |number| usize::try_from(number?).ok());
    let target = cx.module.target();
    let is_read = target.is_absent() || target.is_x86_64() || target.is("loongarch powerpc ppc");
    let is_same = |own: &[u8]| {
        // Under `medium`, the size of a variable decides.
        general
            .and_then(|it| CODE_MODELS.get(it))
            .is_some_and(|it| it.as_bytes() == own && *it != "medium")
    };
    if variable(cx.module, id).code_model.take_if(|own| !is_read || is_same(own)).is_some() {
        cx.settle(Lost::Property(Property::CodeModel), Site::Global(id));
    }
}

/// LLVM takes the initializer of a variable for its value only if the variable is constant, or
/// local and all its uses are known. Returns the variable if it must be listed as used.
fn hide_initializer(cx: &mut Context<'_, '_>, id: GlobalId) -> Option<GlobalId> {
    let is_held = cx.has(Feature::ExternallyInitialized);
    let variable = variable(cx.module, id);
    if is_held || !mem::take(&mut variable.externally_initialized) {
        return None;
    }
    variable.constant &= variable.initializer.is_none();
    cx.settle(Lost::Property(Property::ExternallyInitialized), Site::Global(id));
    cx.module.globals[id].properties.linkage.is_local().then_some(id)
}

/// Settles and removes the module flags whose key is `wanted`.
fn settle_flags(cx: &mut Context<'_, '_>, wanted: impl Fn(&[u8]) -> bool) -> Option<()> {
    let index = cx.module.metadata.named.iter().position(|it| *it.name == *b"llvm.module.flags")?;
    for flag in mem::take(&mut cx.module.metadata.named[index].operands) {
        match (flag, cx.module.metadata.tuple(flag)) {
            (MdValue::Node(node), Some(&[_, key, _]))
                if cx.module.md_text(key).is_some_and(&wanted) =>
            {
                cx.settle(Lost::ModuleFlag, Site::Node(node));
            }
            _ => cx.module.metadata.named[index].operands.push(flag),
        }
    }
    Some(())
}

/// LLVM 19 and 20 make AMDGPU code objects of version 5 unless a flag says otherwise.
fn settle_code_object_version(cx: &mut Context<'_, '_>) {
    const KEY: &str = "amdhsa_code_object_version";
    if cx.module.flag(KEY).and_then(|value| cx.module.md_int(value)) == Some(500) {
        settle_flags(cx, |key| key == KEY.as_bytes());
    }
}

/// Makes the two words that the back end would make of Objective-C's flags, for Mach-O.
fn spell_out_image_info(cx: &mut Context<'_, '_>) -> Option<GlobalId> {
    /// Each flag with its lowest bit in the second word.
    const FIELDS: [(&str, u32); 8] = [
        ("Objective-C Garbage Collection", 0),
        ("Objective-C GC Only", 0),
        ("Objective-C Is Simulated", 0),
        ("Objective-C Class Properties", 0),
        ("Objective-C Image Swift Version", 0),
        ("Swift ABI Version", 8),
        ("Swift Minor Version", 16),
        ("Swift Major Version", 24),
    ];
    const VERSION: &str = "Objective-C Image Info Version";
    const SECTION: &str = "Objective-C Image Info Section";
    let module = &*cx.module;
    let section = module.md_text(module.flag(SECTION)?)?.to_vec();
    if section.is_empty() || !module.target().is_apple() {
        return None;
    }
    let number = |key| module.flag(key).map_or(Some(0), |value| module.md_int(value));
    let bits = FIELDS
        .iter()
        .try_fold(0, |bits, &(key, shift)| Some(bits | (number(key)? as u32) << shift))?;
    let words = [number(VERSION)? as u32, bits].map(|word| cx.int(TypeId::I32, word.into()));
    // No back end reads `Objective-C Version`.
    let keys = FIELDS.iter().map(|field| field.0).chain([VERSION, SECTION, "Objective-C Version"]);
    settle_flags(cx, |key| keys.clone().any(|it| it.as_bytes() == key));

    let ty = cx.module.types.intern(Type::Array { len: 2, element: TypeId::I32 });
    let value = cx.module.constants.aggregate(&cx.module.types, ty, &words);
    let name = cx.fresh_name("objc_image_info");
    let id = cx.variable(name, ty, Some((Linkage::Private, value)), 0);
    cx.module.globals[id].properties.section = Some(section.into());
    Some(id)
}

pub fn list_as_used(cx: &mut Context<'_, '_>, mut globals: Vec<GlobalId>) {
    let listed = listed_as_used(cx.module);
    globals.retain(|id| !listed.contains(id));
    if globals.is_empty() {
        return;
    }
    let name = b"llvm.compiler.used".to_vec();
    let (is_new, offset) = (cx.find(&name).is_none(), cx.module.globals[globals[0]].offset);
    let list = cx.variable(name, TypeId::PTR, None, offset);
    let GlobalKind::Variable(_) = cx.module.globals[list].kind else { return };
    let old = own_constants(&cx.module.globals[list]).next();
    let mut entries = old.map_or(Vec::new(), |old| cx.module.constants[old].parts().to_vec());
    let element = entries.first().map_or(TypeId::PTR, |&entry| cx.module.constants[entry].ty);
    for id in globals {
        let address = cx.address(id);
        entries.push(match cx.module.constants[address].ty == element {
            true => address,
            false => cast(cx.module, CastOp::AddrSpaceCast, address, element),
        });
    }
    let module = &mut *cx.module;
    let ty = module.types.intern(Type::Array { len: entries.len() as u64, element });
    variable(module, list).initializer =
        Some(module.constants.aggregate(&module.types, ty, &entries));
    let list = &mut module.globals[list];
    (list.value_type, list.properties.linkage) = (ty, Linkage::Appending);
    if is_new {
        list.properties.section = Some(b"llvm.metadata".into());
    }
}
