//! Inline assembly, in functions and at the level of the module.

use std::hash::BuildHasher;

use bstr::ByteSlice;
use rustc_hash::FxBuildHasher;

use super::call::Site;
use super::context::Context;

use super::writer::{Writer, put};
use crate::diag::{Code, Findings, Problem};
use crate::emit::text::{Quoted, append, push_symbol};
use crate::ir::{AttrSetId, AttrValue, Attribute, InlineAsm, TypeId};
use crate::options::Unsupported;
use crate::vocabulary::dialect::MODULE_ASM_HOLDER;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, TailKind};

/// For a release without `module asm`, appends a function that nothing calls and that holds it.
///
/// The function is weak so that no pass removes it, and named by its text so that the linker does
/// not take one module's for another's. It needs ELF's section stack.
pub fn push_module_asm_holder(out: &mut Vec<u8>, cx: &Context<'_>, findings: &mut Findings) {
    let layout = cx.module.data_layout.as_deref().unwrap_or_default();
    if !layout.split_str("-").any(|spec| spec == b"m:e") {
        let message = format!("`module asm` outside ELF has no form in MLIR {}", cx.release());
        return findings.push(match cx.options.unsupported {
            Unsupported::Error => Problem::error(Code::Unsupported, 0, message),
            Unsupported::Declare => {
                Problem::warning(Code::DeclaredOnly, 0, message + ", and is left out")
            }
        });
    }
    findings.ledger.warn(Code::LostSymbolProperty, "module asm", "module", 0);
    let lines = bstr::join("\n", &cx.module.asm).replace("$", "$$");
    let text = [b".pushsection .text\n", &lines[..], b"\n.popsection"].concat();
    let name = format!("{MODULE_ASM_HOLDER}{:x}", FxBuildHasher.hash_one(&text));
    append!(out, "  llvm.func weak hidden ");
    push_symbol(out, &cx.taken_names.unused(name));
    append!(out, "() attributes {no_inline, no_unwind, passthrough = [\"naked\"]} {\n");
    append!(out, "    llvm.inline_asm has_side_effects ", Quoted(&text), ", \"\" : () -> ()\n");
    append!(out, "    llvm.unreachable\n  }\n");
}

impl<'c> Writer<'c> {
    pub fn inline_asm(&mut self, site: &Site<'c>, asm: &InlineAsm<'_>) {
        if site.inst.op.is_terminator() {
            return self.refuse("`invoke` of inline assembly");
        }
        self.start_line(self.values.result(site.id));
        put!(self, "llvm.inline_asm ");
        put!(self, if asm.side_effects { "has_side_effects " } else { "" });
        put!(self, if asm.align_stack { "is_align_stack " } else { "" });
        match self.body.calls[site.call].tail {
            Some(tail) if tail != TailKind::MustTail && self.cx.has(Feature::TailAsm) => {
                put!(self, "tail_call_kind = <", tail.mlir(), "> ");
                self.lose_convention_and_attributes(site);
            }
            _ => self.lose_call_properties(site),
        }
        put!(self, if asm.intel_dialect { "asm_dialect = intel " } else { "" });
        if asm.unwinds {
            self.lose("unwind", Some(Code::LostAttribute));
        }
        self.put_asm_operand_attributes(site);
        self.lose_attribute_set(site.attributes.result, "call result", AttrSetId::EMPTY);
        self.lose_bundles(site);
        put!(self, Quoted(&asm.text), ", ", Quoted(&asm.constraints), " ");
        self.put_values(site.args);
        put!(self, if site.args.is_empty() { ": (" } else { " : (" });
        self.put_types_of(site.args);
        match site.inst.ty {
            TypeId::VOID => put!(self, ") -> ()"),
            ty => put!(self, ") -> ", ty),
        }
        self.end_line(site.inst.location);
    }

    /// Writes the `elementtype` of each operand in memory, the only attribute that has a form.
    fn put_asm_operand_attributes(&mut self, site: &Site<'c>) {
        let sets = &self.module.attributes;
        let mut elements = vec![None; site.args.len()];
        for (element, &set) in elements.iter_mut().zip(&site.attributes.params) {
            for (position, attribute) in sets[set].iter().enumerate() {
                match attribute {
                    Attribute::Known(AttrKind::ElementType, AttrValue::Type(ty)) => {
                        *element = Some(*ty)
                    }
                    _ => self.lose_attributes(set, [position], "argument", AttrSetId::EMPTY),
                }
            }
        }
        let Some(last) = elements.iter().rposition(Option::is_some) else { return };
        if site.inst.ty == TypeId::VOID {
            // Only when there is a result does the exporter step over the result's place.
            elements.insert(0, None);
        } else if !self.cx.has(Feature::SparseAsmAttributes) {
            elements.truncate(last + 1);
        }
        if elements.contains(&None) && !self.cx.has(Feature::SparseAsmAttributes) {
            self.refuse("inline assembly with this operand in memory");
        }
        put!(self, "operand_attrs = [");
        self.put_each(elements, |w, element| match element {
            Some(ty) => put!(w, "{elementtype = ", ty, "}"),
            None => put!(w, "{}"),
        });
        put!(self, "] ");
    }
}
