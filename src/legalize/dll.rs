//! `dllexport` as a linker option, and `dllimport` as a load from the import table.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::context::{Context, is_declaration};
use crate::diag::{Lost, Site};
use crate::ir::{
    Access, Align, Arena, AttrValue, Body, ConstId, ConstKind, GlobalId, Inst, InstId, MdValue,
    Module, NamedMetadata, Node, Op, Type, TypeId, Value,
};
use crate::vocabulary::{AttrKind, CallingConv, DllStorage, Linkage, Property};

const LINKER_OPTIONS: &[u8] = b"llvm.linker.options";

pub fn lower(cx: &mut Context<'_, '_>) {
    let target = cx.module.target();
    // Without a triple the object format is not known. Arm64EC gives each function two names.
    if target.is_absent() || target.is("arm64ec") || target.has("ps4 ps5") {
        return;
    }
    let is_coff = target.is_coff();
    let mut imports = FxHashMap::default();
    for id in cx.module.globals.ids() {
        let Some(storage) = cx.module.globals[id].properties.dll_storage else { continue };
        if is_coff {
            let Some(symbol) = decorated(cx, id) else { continue };
            match storage {
                DllStorage::Export => export(cx, id, &symbol),
                DllStorage::Import => drop(imports.insert(id, symbol)),
            }
        }
        cx.settle(Lost::Property(property(storage)), Site::Global(id));
        cx.module.globals[id].properties.dll_storage = None;
    }
    if !imports.is_empty() {
        import(cx, &imports);
    }
}

pub fn property(storage: DllStorage) -> Property {
    match storage {
        DllStorage::Import => Property::DllImport,
        DllStorage::Export => Property::DllExport,
    }
}

/// The symbol's name in the object file, if a linker option can spell it.
fn decorated(cx: &mut Context<'_, '_>, id: GlobalId) -> Option<Vec<u8>> {
    let module = &*cx.module;
    let (global, target) = (&module.globals[id], module.target());
    let name = global.name.text().filter(|name| !name.iter().any(|byte| b"\"\0".contains(byte)))?;
    if let [1, name @ ..] | name @ [b'?', ..] = name {
        return Some(name.to_vec());
    }
    let (plain, word) = if target.is_x86_32() { ("_", 4) } else { ("", 8) };
    let (prefix, marker) = match global.function().map(|function| function.calling_conv) {
        Some(CallingConv::X86_VECTORCALL) => ("", "@@"),
        Some(CallingConv::X86_FASTCALL) if target.is_x86_32() => ("@", "@"),
        Some(CallingConv::X86_STDCALL) if target.is_x86_32() => (plain, "@"),
        _ => return Some([plain.as_bytes(), name].concat()),
    };
    // Then comes the size of the arguments.
    let (signature, sets) = (module.types.signature(global.value_type)?, &module.attributes);
    let (mut bytes, mut count) = (0u64, 0);
    for (index, &ty) in (0..).zip(&signature.params) {
        let set = Site::Parameter(id, index).attributes(module);
        let copied = [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated];
        let ty = match copied.into_iter().find_map(|kind| sets.get(set, kind)) {
            _ if sets.has(set, AttrKind::StructRet) => continue,
            Some(&AttrValue::Type(copied)) => copied,
            _ => ty,
        };
        let size = cx.layout.layout(&module.types, ty)?.size().checked_next_multiple_of(word)?;
        (bytes, count) = (bytes.checked_add(size)?, count + 1);
    }
    let suffix =
        if signature.variadic && count > 0 { String::new() } else { format!("{marker}{bytes}") };
    Some([prefix.as_bytes(), name, suffix.as_bytes()].concat())
}

/// Adds the directive that the back end would write.
fn export(cx: &mut Context<'_, '_>, id: GlobalId, mut symbol: &[u8]) {
    let module = &mut *cx.module;
    let target = module.target();
    let is_gnu = target.has("gnu mingw cygwin cygnus itanium");
    if is_gnu && target.is_x86_32() && !target.has("itanium") {
        symbol = symbol.strip_prefix(b"_").unwrap_or(symbol);
    }
    let global = &mut module.globals[id];
    if is_declaration(global) || global.properties.linkage == Linkage::AvailableExternally {
        return;
    }
    // The directive would outlive a definition that nothing here uses.
    global.properties.linkage = match global.properties.linkage {
        Linkage::Linkonce => Linkage::Weak,
        Linkage::LinkonceOdr => Linkage::WeakOdr,
        other => other,
    };
    let is_bare = symbol.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_@#".contains(byte));
    let quote = if is_bare { "" } else { "\"" };
    let (option, data) = if is_gnu { ("-export:", ",data") } else { ("/EXPORT:", ",DATA") };
    let data = if module.types.signature(global.value_type).is_some() { "" } else { data };
    let text = [option.as_bytes(), quote.as_bytes(), symbol, quote.as_bytes(), data.as_bytes()];
    let (text, offset) = (module.texts.push(text.concat().into()), global.offset);
    let node = module.metadata.add(Node::Tuple(&[MdValue::Text(text)]), false, offset);
    let named = &mut module.metadata.named;
    let index = named.iter().position(|it| *it.name == *LINKER_OPTIONS).unwrap_or_else(|| {
        named.push(NamedMetadata { name: LINKER_OPTIONS.into(), operands: Vec::new(), offset });
        named.len() - 1
    });
    named[index].operands.push(MdValue::Node(node));
}

/// Whether the operand at `position` can be computed, and gains by it. A call needs nothing: the
/// import library has a stub. Initializers and clauses name the symbol in LLVM's output too.
fn is_loaded(module: &Module<'_>, body: &Body<'_>, inst: &Inst, position: usize) -> bool {
    match inst.op {
        Op::LandingPad | Op::CatchPad | Op::Record(_) => false,
        op if op.call().is_some() => {
            let name = module.intrinsic_name(body.operands(inst)[0]).unwrap_or_default();
            position > 0
                && !name.starts_with(b"llvm.eh.")
                && !name.starts_with(b"llvm.localrecover")
        }
        _ => true,
    }
}

/// Lets each function load the addresses that it uses, on entry.
fn import(cx: &mut Context<'_, '_>, imports: &FxHashMap<GlobalId, Vec<u8>>) {
    let mut holds_import = Arena::<ConstId, bool>::default();
    for (_, constant) in cx.module.constants.table.iter() {
        holds_import.push(match constant.kind {
            ConstKind::Global(global) => imports.contains_key(&global),
            ConstKind::Aggregate(_) | ConstKind::Expr(_) | ConstKind::Splat(_) => {
                constant.parts().iter().any(|&part| holds_import[part])
            }
            _ => false,
        });
    }
    for function in cx.module.globals.ids() {
        let (module, Some(body)) = (&*cx.module, cx.module.globals[function].body()) else {
            continue;
        };
        let mut places = Vec::new();
        for inst in &body.insts.items {
            for (position, place) in inst.operands.range().enumerate() {
                if let Value::Const(constant) = body.operands[place]
                    && holds_import[constant]
                    && is_loaded(module, body, inst, position)
                {
                    places.push((place, constant));
                }
            }
        }
        if places.is_empty()
            || module.attributes.has(Site::Global(function).attributes(module), AttrKind::Naked)
        {
            continue;
        }
        let mut loader =
            Loader { imports, holds_import: &holds_import, values: FxHashMap::default() };
        cx.rewrite(function, &[InstId::at(0)], |b| {
            for &(place, constant) in &places {
                b.draft.body.operands[place] = loader.value(b, constant);
            }
            b.keep();
        });
    }
}

struct Loader<'l> {
    imports: &'l FxHashMap<GlobalId, Vec<u8>>,
    holds_import: &'l Arena<ConstId, bool>,
    values: FxHashMap<ConstId, Value>,
}

impl Loader<'_> {
    /// Recurses no deeper than constants nest.
    fn value(&mut self, b: &mut Builder<'_, '_, '_>, id: ConstId) -> Value {
        if !self.holds_import[id] {
            return Value::Const(id);
        }
        if let Some(&value) = self.values.get(&id) {
            return value;
        }
        let constant = b.cx.module.constants[id].clone();
        let parts = Vec::from_iter(constant.parts().iter().map(|&part| self.value(b, part)));
        let ty = constant.ty;
        let value = match constant.kind {
            ConstKind::Global(global) => self.load(b, global, ty),
            ConstKind::Expr(expr) => {
                let inst = b.push_inst(expr.op, ty, &parts);
                b.draft.body.insts[inst].flags = expr.flags;
                Value::Inst(inst)
            }
            ref kind => {
                let is_vector = b.cx.module.types.vector_shape(ty).is_some();
                let empty = Value::Const(b.cx.module.constants.intern(ty, ConstKind::Poison));
                let op = if is_vector { Op::InsertElement } else { Op::InsertValue };
                let whole = (0..).zip(parts).fold(empty, |whole, (index, part)| {
                    let index = Value::Const(b.cx.int(TypeId::I32, index));
                    b.push(op, ty, &[whole, part, index])
                });
                if matches!(kind, ConstKind::Splat(_)) {
                    let mask = b.cx.module.types.shaped_like(ty, TypeId::I32);
                    let mask = Value::Const(b.cx.zero(mask));
                    b.push(Op::ShuffleVector, ty, &[whole, empty, mask])
                } else {
                    whole
                }
            }
        };
        self.values.insert(id, value);
        value
    }

    fn load(&self, b: &mut Builder<'_, '_, '_>, global: GlobalId, ty: TypeId) -> Value {
        // The name is decorated already.
        let raw: &[u8] = if b.cx.module.target().is_x86_32() { b"\x01" } else { b"" };
        let name = [raw, b"__imp_", &self.imports[&global]].concat();
        let is_new = b.cx.find(&name).is_none();
        let slot = b.cx.variable(name, ty, None, b.cx.module.globals[global].offset);
        let linkage = b.cx.module.globals[global].properties.linkage;
        if is_new && linkage == Linkage::ExternWeak {
            b.cx.module.globals[slot].properties.linkage = linkage;
        } else if is_new {
            b.cx.module.globals[slot].properties.dso_local = true;
        }
        let Type::Ptr(space) = b.cx.module.types[ty] else {
            return Value::Const(b.cx.address(global));
        };
        let align =
            Align::from_bytes((b.cx.layout.pointer_bits(space) / 8).into()).unwrap_or(Align(0));
        let slot = Value::Const(b.cx.address(slot));
        b.push(Op::Load(Access::plain(align)), ty, &[slot])
    }
}
