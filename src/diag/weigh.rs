//! Weighs a loss by its row of the vocabulary, and by what stands around its site.
//!
//! What takes a look at the whole module to weigh is for `legalize`.

use super::record::{LossRecord, Lost, Site};
use crate::ir::{
    AttachmentKind, AttrSetId, Attribute, ConstKind, Global, MdValue, Module, TypeId,
    find_attachment,
};
use crate::vocabulary::{AttrKind, MdKind, Property, TailKind, Weight};

impl Lost {
    pub fn weight(self, module: &Module<'_>, site: Site) -> Weight {
        let name = || LossRecord::new(self, site, Weight::Hint).what(module);
        match self {
            Self::Flag(flag) => flag.weight(),
            Self::Attribute(set, position) => {
                let attribute = &module.attributes[set][position as usize];
                attribute_weight(module, attribute, set, site)
            }
            // Only the pass that splits a coroutine reads it.
            Self::Attachment(AttachmentKind::Known(MdKind::CoroOutsideFrame))
                if !module
                    .attributes
                    .has(of_function(module, site), AttrKind::PresplitCoroutine) =>
            {
                Weight::Hint
            }
            // The linker keeps or drops the sections of a comdat together.
            Self::Attachment(AttachmentKind::Known(MdKind::Associated))
                if shares_comdat(module, site) == Some(true) =>
            {
                Weight::Hint
            }
            Self::Attachment(AttachmentKind::Known(MdKind::AllocToken))
                if awaits_token(module, site) == Some(true) =>
            {
                Weight::Meaning
            }
            Self::Attachment(AttachmentKind::Known(kind)) => kind.weight(),
            Self::Attachment(AttachmentKind::Custom(name)) => {
                Weight::of_attachment(&module.texts[name])
            }
            Self::Bundle(tag) => Weight::of_bundle(&module.texts[tag]),
            Self::Convention(_) => Weight::Meaning,
            Self::Tail(TailKind::Tail) if guarantees_tail_calls(module, site) == Some(true) => {
                Weight::Meaning
            }
            Self::Tail(kind) => kind.weight(),
            Self::TlsModel(model) => model.weight(),
            Self::Sanitizer(sanitizer) => sanitizer.weight(),
            // No other back end writes anything for a function that is only declared.
            Self::Property(Property::Section) if !module.target().is("bpf") => Weight::Hint,
            Self::Property(property) => property.weight(),
            Self::NamedMetadata(_) => match &name()[1..] {
                // The sanitizer has read it.
                b"llvm.tysan.globals" if has_global(module, b"tysan.module_ctor") => Weight::Hint,
                name => Weight::of_named_metadata(name),
            },
            Self::ModuleFlag => flag_weight(module, &name(), site),
            Self::Instruction | Self::LoopHint(_) => Weight::Hint,
            // Whoever knows that a debugger shows the same without one of these says so.
            Self::Record(_) | Self::Node | Self::Field(_) => Weight::Degrades,
            Self::DebugFlag(_) | Self::DebugInfo(_) => Weight::Degrades,
        }
    }
}

fn of_function(module: &Module<'_>, site: Site) -> AttrSetId {
    site.global().map_or(AttrSetId::EMPTY, |id| Site::Global(id).attributes(module))
}

/// Whether the convention of the call at `site` promises that a `tail` call takes no stack.
fn guarantees_tail_calls(module: &Module<'_>, site: Site) -> Option<bool> {
    let call = &module.globals[site.global()?].body()?.calls[site.inst(module)?.op.call()?];
    Some(matches!(call.calling_conv.ll()?, "tailcc" | "swifttailcc"))
}

fn has_global(module: &Module<'_>, name: &[u8]) -> bool {
    module.globals.items.iter().any(|global| global.name.text() == Some(name))
}

/// Whether a call allocates, and has yet to get the token that chooses its part of the heap.
fn awaits_token(module: &Module<'_>, site: Site) -> Option<bool> {
    const ALLOCATORS: &str = "aligned_alloc calloc malloc memalign posix_memalign pvalloc realloc reallocarray reallocf valloc";
    let (body, inst) = (module.globals[site.global()?].body()?, site.inst(module)?);
    let callee = module.globals[module.as_global(*body.operands(inst).first()?)?].name.text()?;
    let is_asked_for =
        module.attributes.has(of_function(module, site), AttrKind::SanitizeAllocToken);
    let is_allocator =
        callee.starts_with(b"_Zn") || ALLOCATORS.split(' ').any(|it| it.as_bytes() == callee);
    let is_taken = is_allocator || module.has_flag("alloc-token-extended");
    Some(is_asked_for && is_taken && !callee.starts_with(b"__alloc_token_"))
}

/// Whether a global is in one comdat with the one that it is `!associated` with.
fn shares_comdat(module: &Module<'_>, site: Site) -> Option<bool> {
    let global = &module.globals[site.global()?];
    let node = module.metadata.tuple(find_attachment(&global.attachments, MdKind::Associated)?)?;
    let &[MdValue::Const(address)] = node else { return None };
    let other = &module.globals[module.constants[address].kind.global()?];
    Some(global.properties.comdat? == other.properties.comdat?)
}

/// Whether any function has this among its target features.
fn has_feature(module: &Module<'_>, wanted: &[u8]) -> bool {
    let mut lists = module
        .attributes
        .sets
        .iter()
        .filter_map(|(set, _)| module.attributes.custom(set, "target-features"));
    lists.any(|list| list.split(|&byte| byte == b',').any(|feature| feature == wanted))
}

/// On 32-bit PowerPC, calls through such a PLT agree with their function on a base register only
/// if the level of PIC is known.
fn has_secure_plt(module: &Module<'_>) -> bool {
    let target = module.target();
    target.is("powerpc ppc")
        && !target.is("powerpc64 ppc64")
        && module.has_flag("PIC Level")
        && (target.has("musl freebsd netbsd openbsd") || has_feature(module, b"+secure-plt"))
}

fn flag_weight(module: &Module<'_>, key: &[u8], site: Site) -> Weight {
    match Weight::of_module_flag(key) {
        _ if key == b"PIC Level" && has_secure_plt(module) => Weight::Meaning,
        Weight::Meaning if is_default_flag(module, site) => Weight::Hint,
        weight => weight,
    }
}

/// Whether a module flag says what its absence would.
fn is_default_flag(module: &Module<'_>, site: Site) -> bool {
    let Site::Node(flag) = site else { return false };
    let Some(&[_, key, value]) = module.metadata.tuple(MdValue::Node(flag)) else { return false };
    match (module.md_text(key).unwrap_or_default(), module.md_int(value)) {
        (b"Code Model", number) => number == Some(1),
        // The back end takes the widest registers that the features give.
        (b"target-abi", _) => {
            let lists = |wanted| has_feature(module, wanted);
            match module.md_text(value).unwrap_or_default() {
                b"lp64d" | b"ilp32d" => lists(b"+d"),
                b"lp64" | b"ilp32" => !lists(b"+d") && !lists(b"+f"),
                _ => false,
            }
        }
        (_, number) => number == Some(0),
    }
}

fn attribute_weight(
    module: &Module<'_>,
    attribute: &Attribute<'_>,
    set: AttrSetId,
    site: Site,
) -> Weight {
    let weight = match attribute {
        _ if is_void_result(module, site) => return Weight::Hint,
        // These say where an argument lies, and LLVM never asks the callee for them.
        Attribute::Known(AttrKind::Align, _) if module.attributes.has(set, AttrKind::ByVal) => {
            return Weight::Meaning;
        }
        Attribute::Known(AttrKind::AlignStack, _) if matches!(site, Site::Argument(..)) => {
            return Weight::Meaning;
        }
        _ => attribute.weight(matches!(site, Site::Inst(..))),
    };
    let is_moot = || is_moot_on_call(module, attribute, site).unwrap_or(false);
    if weight == Weight::Hint || is_moot() { Weight::Hint } else { weight }
}

fn is_void_result(module: &Module<'_>, site: Site) -> bool {
    let Site::Result(id) = site else { return false };
    let signature = module.types.signature(module.globals[id].value_type);
    signature.is_some_and(|signature| signature.result == TypeId::VOID)
}

/// Whether the call at `site` does the same without `attribute`; `None` if there is no call.
fn is_moot_on_call(module: &Module<'_>, attribute: &Attribute<'_>, site: Site) -> Option<bool> {
    use AttrKind::{Convergent, InReg, NoBuiltin, NoCfCheck, SExt, StrictFP, ZExt};
    let (body, inst) = (module.globals[site.global()?].body()?, site.inst(module)?);
    let (signature, callee) = (body.calls[inst.op.call()?].signature, body.operands(inst)[0]);
    let is_asm =
        callee.as_const().is_some_and(|id| matches!(module.constants[id].kind, ConstKind::Asm(_)));
    let callee = module.as_global(callee).map(|id| &module.globals[id]);
    let intrinsic = callee.and_then(Global::intrinsic_name);
    // One that is variadic makes a real call of its own.
    let is_operation =
        is_asm || intrinsic.is_some() && !module.types.signature(signature)?.variadic;

    // What the callee's declaration says in the same place holds for the call too.
    let declared = callee.filter(|it| it.value_type == signature).and_then(Global::function);
    let declared = declared.map(|it| site.attributes_in(&module.attributes[it.attributes]));
    if declared.is_some_and(|set| module.attributes[set].binary_search(attribute).is_ok()) {
        return Some(true);
    }
    Some(match attribute {
        Attribute::Known(NoBuiltin | StrictFP, _) => {
            // Both keep a call from being taken for one of a library's function.
            is_operation
                || callee.is_some_and(|it| it.properties.linkage.is_local())
                || module.attributes.custom(of_function(module, site), "no-builtins").is_some()
        }
        // LLVM knows of its own intrinsics whether they are.
        Attribute::Known(Convergent, _) => intrinsic.is_some(),
        Attribute::Known(SExt | ZExt, _) => is_operation || matches!(site, Site::CallResult(..)),
        Attribute::Known(InReg, _) => is_operation,
        Attribute::Known(NoCfCheck, _) => is_asm || callee.is_some(),
        Attribute::Known(..) => false,
        Attribute::Custom(key, _) => match &**key {
            b"guard_nocf" => is_asm || callee.is_some(),
            b"trap-func-name" => {
                !matches!(intrinsic, Some(b"llvm.trap" | b"llvm.debugtrap" | b"llvm.ubsantrap"))
            }
            _ => false,
        },
    })
}
