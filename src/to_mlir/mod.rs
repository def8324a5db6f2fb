//! Writes a verified module as LLVM-dialect text.
//!
//! 1. [`Context`] spells, once, what every function shares: types, attribute sets, symbol names.
//! 2. The aliases of types, attributes and metadata are written, since MLIR wants them first.
//! 3. Each global is converted by a [`Writer`], on all cores, and streamed out in order.
//!
//! A writer takes from each construct what the dialect can say, and counts what is left over.

mod assembly;
mod attachments;
mod attributes;
mod body;
mod call;
mod constant;
mod context;
mod declare;
mod dense;
mod dict;
mod edges;
mod function;
mod global;
mod indirect;
mod instruction;
mod intrinsic;
mod layout;
mod leftovers;
mod memory;
pub mod metadata;
mod naming;
mod number;
pub mod placement;
mod terminator;
mod types;
mod values;
mod writer;

use std::io::{self, Write};

pub use naming::symbol_names;

use self::context::Context;
use self::writer::Writer;
use crate::diag::Findings;
use crate::emit::ordered::write_in_order;
use crate::emit::text::{push_list, push_string, push_symbol};
use crate::ir::{Arena, GlobalId, GlobalKind, Module};
use crate::options::{Options, Unsupported};
use crate::vocabulary::release::Feature;

/// Instructions per part: enough to make a write worth its call, few enough to stay in cache.
const PART_SIZE: usize = 2048;

/// What was written is of no use if `findings` has an error afterwards.
pub fn write(
    module: &Module<'_>,
    options: &Options,
    out: &mut (dyn Write + Send),
    findings: &mut Findings,
) -> io::Result<()> {
    let mut cx = Context::new(module, options, Arena::filled(false, module.globals.len()));
    if options.unsupported == Unsupported::Declare {
        cx = declare::leave_out_unsupported(cx, findings);
    }
    out.write_all(&cx.types.aliases)?;
    out.write_all(&cx.attributes.aliases)?;
    cx.meta.write_aliases(out, findings)?;
    out.write_all(&opening(&cx, findings))?;

    let order = output_order(module);
    let print = |found: &mut Findings, part: &&[GlobalId], text: &mut Vec<u8>| {
        let mut writer = Writer::new(&cx, found);
        for &global in *part {
            if let Err(refusal) = writer.global(global, text) {
                writer.findings.push(refusal.into_error(&module.globals[global]));
            }
        }
    };
    let found = write_in_order(&parts(module, &order), out, Findings::default, print)?;
    found.into_iter().for_each(|found| findings.merge(found));

    out.write_all(&closing(&cx, findings))?;
    cx.meta.write_trailer(out)
}

/// Variables, aliases, ifuncs and then functions, as LLVM and `mlir-translate` print them.
fn output_order(module: &Module<'_>) -> Vec<GlobalId> {
    let mut order: Vec<GlobalId> = module.globals.ids().collect();
    order.sort_by_key(|&global| match module.globals[global].kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias(_) => 1,
        GlobalKind::IFunc(_) => 2,
        GlobalKind::Function(_) => 3,
    });
    order
}

fn parts<'o>(module: &Module<'_>, order: &'o [GlobalId]) -> Vec<&'o [GlobalId]> {
    let mut size = 0;
    let ends_part = |&global: &GlobalId| {
        size += 4 + module.globals[global].body().map_or(0, |body| body.insts.len());
        let full = size >= PART_SIZE;
        if full {
            size = 0;
        }
        full
    };
    order.split_inclusive(ends_part).collect()
}

/// The line that opens the module, and the operations that come before the first global.
fn opening(cx: &Context<'_>, findings: &mut Findings) -> Vec<u8> {
    let module = cx.module;
    // Each entry starts with a comma.
    let mut entries = Vec::new();
    layout::push_attributes(&mut entries, cx);
    cx.meta.module_attributes(&mut entries);
    if !module.asm.is_empty() && cx.has(Feature::ModuleAsm) {
        entries.extend_from_slice(b", llvm.module_asm = ");
        push_list(&mut entries, &module.asm, |out, line| push_string(out, line));
    }
    if module.triple.is_some() || cx.stock {
        entries.extend_from_slice(b", llvm.target_triple = ");
        push_string(&mut entries, module.triple.as_deref().unwrap_or_default());
    }
    let mut out = match entries.strip_prefix(b", ") {
        Some(entries) => [b"module attributes {", entries, b"} {\n"].concat(),
        None => b"module {\n".to_vec(),
    };
    push_comdats(&mut out, cx);
    cx.meta.module_ops(&mut out);
    if !module.asm.is_empty() && !cx.has(Feature::ModuleAsm) {
        assembly::push_module_asm_holder(&mut out, cx, findings);
    }
    out
}

fn push_comdats(out: &mut Vec<u8>, cx: &Context<'_>) {
    if cx.module.comdats.is_empty() {
        return;
    }
    out.extend_from_slice(b"  llvm.comdat ");
    push_symbol(out, &cx.comdat_table);
    out.extend_from_slice(b" {\n");
    for comdat in &cx.module.comdats.items {
        out.extend_from_slice(b"    llvm.comdat_selector ");
        push_symbol(out, &comdat.name);
        out.push(b' ');
        out.extend_from_slice(comdat.kind.mlir().as_bytes());
        out.push(b'\n');
    }
    out.extend_from_slice(b"  }\n");
}

/// Ends the module. Its location is the only place for the source file's name.
fn closing(cx: &Context<'_>, findings: &mut Findings) -> Vec<u8> {
    let mut out = b"}".to_vec();
    match &cx.module.source_filename {
        Some(name) if cx.options.conventions.locations => {
            out.extend_from_slice(b" loc(");
            push_string(&mut out, name);
            out.extend_from_slice(b":0:0)");
        }
        Some(_) => findings.ledger.lose("source_filename", "module", 0),
        None => {}
    }
    out.push(b'\n');
    out
}
