//! Assembly that says more than the dialect's operation, and assembly at the level of the module.

use std::hash::BuildHasher;

use bstr::ByteSlice;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::builder::plain_call;
use super::context::{Context, is_kind, unit};
use crate::diag::{Code, Lost, Problem, Site};
use crate::ir::{
    AttrListId, AttrSetId, AttrValue, Attribute, Body, Call, ConstId, ConstKind, GlobalId,
    InlineAsm, Inst, InstId, Module, Op, Run, TypeId, Value,
};
use crate::options::Unsupported;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CallingConv, Linkage, Property, Visibility};

/// One of these is in the name of every PTX instruction that involves other threads, or may.
const COLLECTIVE_PTX: &str =
    "sync aligned bar shfl vote match activemask redux elect mma matrix tcgen call bra exit";

/// What a function says of the code that it may hold, and so its wrappers must say too.
const INHERITED: &str = "target- denormal use-soft-float branch-target sign-return aarch64_pstate";

pub fn called_asm<'m, 'a>(
    module: &'m Module<'a>,
    body: &Body<'_>,
    inst: &Inst,
) -> Option<&'m InlineAsm<'a>> {
    inst.op.call()?;
    match &module.constants[body.operands(inst)[0].as_const()?].kind {
        ConstKind::Asm(asm) => Some(asm),
        _ => None,
    }
}

/// Assembly, with all that its wrapper depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Wrapped {
    asm: ConstId,
    signature: TypeId,
    attributes: AttrListId,
    /// A constraint may need a constant, so those are not passed.
    constants: Vec<Option<ConstId>>,
    /// The wrapper's.
    own: AttrSetId,
}

/// Moves assembly that is convergent, unwinds or is invoked into a function that says so, and
/// that no pass looks into.
pub fn wrap(cx: &mut Context<'_, '_>, functions: &[GlobalId]) {
    let module = &*cx.module;
    let is_asm = |body: &Body<'_>, inst: &Inst| {
        !matches!(inst.op, Op::CallBr(_)) && called_asm(module, body, inst).is_some()
    };
    let mut wrappers = FxHashMap::default();
    for (function, insts) in cx.select(functions, is_asm) {
        for id in insts {
            wrap_call(cx, function, id, &mut wrappers);
        }
    }
}

fn involves_other_threads(module: &Module<'_>, asm: &InlineAsm<'_>) -> bool {
    match module.target() {
        target if target.is("nvptx") => {
            COLLECTIVE_PTX.split(' ').any(|it| asm.text.contains_str(it))
        }
        target => target.is_divergent() || target.is_absent(),
    }
}

fn wrap_call(
    cx: &mut Context<'_, '_>,
    function: GlobalId,
    id: InstId,
    wrappers: &mut FxHashMap<Wrapped, GlobalId>,
) -> Option<()> {
    let (module, body, site) = (&*cx.module, cx.body(function), Site::Inst(function, id));
    let (inst, sets) = (body.insts[id], &module.attributes);
    let (asm, call) = (called_asm(module, body, &inst)?.clone(), inst.op.call()?);
    let callers = &sets[Site::Global(function).attributes(module)];
    let is_convergent = sets.has(site.attributes(module), AttrKind::Convergent)
        && involves_other_threads(module, &asm);
    let needs_wrapper = is_convergent || asm.unwinds || inst.op.is_terminator();
    if needs_wrapper && callers.contains(&unit(AttrKind::Naked)) {
        return None;
    }
    let is_inherited = |attribute: &&Attribute<'_>| {
        INHERITED.split(' ').any(|start| attribute.name().starts_with_str(start))
    };
    let mut own = Vec::from_iter(callers.iter().filter(is_inherited).cloned());
    let operands = body.operands(&inst).to_vec();
    cx.settle_attributes(site, |attribute| is_kind(attribute, AttrKind::Convergent));
    if !needs_wrapper {
        return None;
    }
    cx.lose(Lost::Property(Property::AsmInlining), site);

    const ASYNCHRONOUS: AttrValue = AttrValue::Int(2);
    own.extend([AttrKind::NoInline, AttrKind::OptimizeNone].map(unit));
    own.extend(is_convergent.then_some(unit(AttrKind::Convergent)));
    own.push(match asm.unwinds {
        true => Attribute::Known(AttrKind::UwTable, ASYNCHRONOUS),
        false => unit(AttrKind::NoUnwind),
    });
    let old = cx.body(function).calls[call];
    let (args, rest) = operands[1..].split_at(old.arg_count as usize);
    let plain = ConstKind::Asm(InlineAsm { unwinds: false, ..asm.clone() }.into());
    let wrapped = Wrapped {
        asm: cx.module.constants.intern(TypeId::PTR, plain),
        signature: old.signature,
        attributes: old.attributes,
        constants: args.iter().map(|arg| arg.as_const()).collect(),
        own: cx.module.attributes.set(own),
    };
    let number = wrappers.len();
    let wrapper = *(wrappers.entry(wrapped))
        .or_insert_with_key(|wrapped| define_wrapper(cx, wrapped, &asm, number, &inst));

    let callee = Value::Const(cx.address(wrapper));
    let (signature, declared) =
        (cx.module.globals[wrapper].value_type, cx.module.globals[wrapper].function()?);
    let (calling_conv, params) =
        (declared.calling_conv, cx.module.attributes[declared.attributes].params.clone());
    let on_call = Vec::from_iter(is_convergent.then_some(unit(AttrKind::Convergent)));
    let on_call = cx.module.attributes.set(on_call);
    let attributes = cx.module.attributes.list(on_call, AttrSetId::EMPTY, &params);
    let passed = Vec::from_iter(args.iter().copied().filter(|arg| arg.as_const().is_none()));
    let body = cx.body_mut(function);
    let arg_count = passed.len() as u32;
    body.calls[call] = Call { signature, attributes, calling_conv, arg_count, ..old };
    body.insts[id].operands =
        Run::append(&mut body.operands, [&[callee], &passed[..], rest].concat());
    Some(())
}

fn define_wrapper(
    cx: &mut Context<'_, '_>,
    wrapped: &Wrapped,
    asm: &InlineAsm<'_>,
    number: usize,
    inst: &Inst,
) -> GlobalId {
    let takes_operand =
        |it: &&[u8]| !it.starts_with(b"~") && (!it.starts_with(b"=") || it.contains(&b'*'));
    let mut constraints = asm.constraints.split_str(",").filter(takes_operand);
    let types = cx.module.types.signature(wrapped.signature).into_iter().flat_map(|it| &it.params);
    let (mut operands, mut params, mut scalars) = (vec![Value::Const(wrapped.asm)], vec![], vec![]);
    for (&ty, constant) in types.zip(&wrapped.constants) {
        let (constraint, index) = (constraints.next(), params.len() as u32);
        operands.push(constant.map_or(Value::Arg(index), Value::Const));
        if constant.is_none() {
            params.push(ty);
            scalars.extend((constraint == Some(b"s")).then_some(index));
        }
    }
    let (signature, own) =
        (cx.signature(inst.ty, &params), cx.module.attributes[wrapped.own].to_vec());
    let wrapper = cx.helper(&format!("asm.{number}"), signature, own, inst.offset);
    // There, an argument is in a vector register unless it says otherwise.
    if cx.module.target().is("amdgcn amdgpu") {
        for index in scalars {
            cx.add_attribute(Site::Parameter(wrapper, index), unit(AttrKind::InReg));
        }
    }
    if cx.module.target().is("spir")
        && let Some(function) = cx.module.globals[wrapper].function_mut()
    {
        function.calling_conv = CallingConv::SPIR_FUNC;
    }
    cx.define(wrapper, |b| {
        let call = Call { attributes: wrapped.attributes, ..plain_call(wrapped.signature) };
        let result = b.call(call, &operands);
        b.ret(result);
    });
    wrapper
}

pub fn lower_module_level(cx: &mut Context<'_, '_>) {
    if cx.has(Feature::ModuleAsm) {
        assemble_custom_sections(cx);
    } else if !cx.module.asm.is_empty() {
        hold_in_function(cx);
    }
}

/// Writes `!wasm.custom_sections` as the directives that make the same sections.
fn assemble_custom_sections(cx: &mut Context<'_, '_>) -> Option<()> {
    let module = &*cx.module;
    let index = module.metadata.named.iter().position(|it| *it.name == *b"wasm.custom_sections")?;
    let mut lines = Vec::new();
    for &section in &module.metadata.named[index].operands {
        let &[name, contents] = module.metadata.tuple(section)? else { return None };
        let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
        let name = module.md_text(name).filter(|name| name.iter().all(is_plain))?;
        lines.push([b".section \".custom_section.", name, b"\",\"\",@"].concat());
        let mut line = b".ascii \"".to_vec();
        for byte in module.md_text(contents)? {
            match is_plain(byte) {
                true => line.push(*byte),
                false => line.extend(format!("\\{byte:03o}").bytes()),
            }
        }
        lines.push([&line[..], b"\""].concat());
    }
    cx.settle(Lost::NamedMetadata(index as u32), Site::Module);
    cx.module.metadata.named.remove(index);
    // Other targets ignore it.
    if cx.module.target().is("wasm") || cx.module.target().is_absent() {
        cx.module.asm.extend(lines.into_iter().map(Into::into));
    }
    Some(())
}

/// Moves `module asm` into a function that nothing calls.
///
/// The function is weak so that no pass removes it, and named by its text so that the linker does
/// not take one module's for another's. It needs ELF's section stack.
fn hold_in_function(cx: &mut Context<'_, '_>) {
    let lines = bstr::join("\n", std::mem::take(&mut cx.module.asm)).replace("$", "$$");
    cx.module.asm_targets.clear();
    let layout = cx.module.data_layout.as_deref().unwrap_or_default();
    if !layout.split_str("-").any(|spec| spec == b"m:e") || cx.module.target().is("wasm") {
        let message = format!("`module asm` outside ELF has no form in MLIR {}", cx.release as u32);
        return cx.findings.push(match cx.options.unsupported {
            Unsupported::Error => Problem::error(Code::Unsupported, 0, message),
            Unsupported::Declare => {
                Problem::warning(Code::DeclaredOnly, 0, message + ", and is left out")
            }
        });
    }
    cx.lose(Lost::Property(Property::ModuleAsm), Site::Module);
    let text = [b".pushsection .text\n", &lines[..], b"\n.popsection"].concat();
    let stem = format!("module_asm.{:x}", FxBuildHasher.hash_one(&text));
    let asm = InlineAsm {
        text: text.into(),
        constraints: b"".into(),
        side_effects: true,
        align_stack: false,
        intel_dialect: false,
        unwinds: false,
    };
    let asm = cx.module.constants.intern(TypeId::PTR, ConstKind::Asm(asm.into()));
    let attributes = [AttrKind::Naked, AttrKind::NoInline, AttrKind::NoUnwind].map(unit);
    let signature = cx.signature(TypeId::VOID, &[]);
    let holder = cx.helper(&stem, signature, attributes.into(), 0);
    let properties = &mut cx.module.globals[holder].properties;
    (properties.linkage, properties.visibility) = (Linkage::Weak, Visibility::Hidden);
    cx.define(holder, |b| {
        b.call(plain_call(signature), &[Value::Const(asm)]);
        b.keep();
    });
}
