//! `llvm.func`: the signature, the attributes and the attachments of a function.

use super::attachments::push_i32_array;
use super::attributes::spell_value_attrs;
use super::leftovers::Leftovers;
use super::writer::{Writer, put};
use crate::diag::Code;
use crate::emit::text::{Quoted, append};
use crate::ir::{
    AttachmentKind, AttrList, AttrSetId, Attribute, Function, Global, GlobalId, MdValue, Type,
    TypeId, Value,
};
use crate::vocabulary::dialect::WORK_GROUP_SIZES;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CallingConv, Flags, Linkage, MdKind};

impl<'c> Writer<'c> {
    pub fn function(
        &mut self,
        global: &'c Global<'c>,
        function: &'c Function<'c>,
        out: &mut Vec<u8>,
    ) {
        let (cx, id) = (self.cx, self.global);
        if global.intrinsic_name().is_some() && !cx.intrinsics.needs_declaration(id) {
            return;
        }
        let own = Leftovers::new("function", global.offset, Flags::empty(), &global.attachments);
        self.located = cx.options.conventions.locations && own.attachment(MdKind::Dbg).is_some();
        let body = function.body.as_ref().filter(|_| !cx.left_out[id]);
        let converted = body.map(|body| self.convert_body(body));

        self.left = own;
        let header_start = self.text.len();
        self.function_header(global, function, body.is_some());
        out.extend_from_slice(&self.text[header_start..]);
        if let Some(converted) = converted {
            append!(out, " {\n");
            self.assemble(&converted, out);
            append!(out, "  }");
        }
        cx.meta.function_location(out, id);
        out.push(b'\n');
    }

    fn function_header(
        &mut self,
        global: &'c Global<'c>,
        function: &'c Function<'c>,
        has_body: bool,
    ) {
        let attributes = &self.module.attributes[function.attributes];

        self.put_function_start(global, function.calling_conv);
        self.put_signature(global.value_type, attributes, has_body);
        if let Some(spelled) =
            self.cx.attributes.on_function(attributes.function, function.body.is_some())
        {
            put!(self, &spelled.clause[..]);
            self.dict.extend(&spelled.dict);
            self.lose_attributes(
                attributes.function,
                spelled.lost.iter().copied(),
                "function",
                AttrSetId::EMPTY,
            );
        }
        self.put_comdat(global);
        self.take_placement(global);
        self.take_linking(global);
        if self.cx.is_displaced(self.global) {
            self.lose("addrspace", Some(Code::LostSymbolProperty));
        }
        if let Some(gc) = &function.gc {
            self.dict.entry("garbageCollector", |out| append!(out, Quoted(gc)));
        }
        match self.personality() {
            Some(personality) if has_body => {
                self.dict.entry("personality", |out| append!(out, self.cx.symbol(personality)))
            }
            None if function.personality.is_some() => {
                self.lose("personality", Some(Code::LostSymbolProperty))
            }
            _ => {}
        }
        for (data, word) in [(function.prefix, "prefix"), (function.prologue, "prologue")] {
            if data.is_some() {
                self.lose(word, Some(Code::LostSymbolProperty));
            }
        }
        self.take_function_attachments(has_body);
        self.put_attributes_clause();
    }

    /// Writes the operation up to its name.
    pub fn put_function_start(&mut self, global: &Global<'_>, convention: CallingConv) {
        put!(self, "  llvm.func ");
        if self.linkage(global) != Linkage::External {
            put!(self, self.linkage(global).mlir(), " ");
        }
        self.put_visibility(global);
        self.put_unnamed_addr(global);
        self.put_calling_conv(convention, "function");
        put!(self, self.global);
    }

    pub fn put_attributes_clause(&mut self) {
        if !self.dict.is_empty() {
            put!(self, " attributes");
            self.put_dict();
        }
    }

    /// The personality of the function in hand, if it is a function that the exporter can name.
    pub fn personality(&self) -> Option<GlobalId> {
        let personality = self.module.globals[self.global].function()?.personality?;
        self.module
            .as_global(Value::Const(personality))
            .filter(|&global| self.module.globals[global].function().is_some())
            .filter(|_| self.cx.layout.program_address_space == 0)
    }

    /// Writes `(%a: i32 {llvm.noundef}, ...) -> i32`.
    pub fn put_signature(&mut self, ty: TypeId, attributes: &AttrList, has_body: bool) {
        let Some(signature) = self.module.types.signature(ty) else { return };
        put!(self, "(");
        self.put_each(signature.params.iter().enumerate(), |w, (index, &param)| {
            if has_body {
                put!(w, Value::Arg(index as u32), ": ");
            }
            put!(w, param);
            w.put_declared_attributes(attributes.param(index), param, "parameter");
            if has_body && w.cx.stock && w.cx.options.conventions.locations {
                put!(w, " loc(unknown)");
            }
        });
        if signature.variadic {
            put!(self, if signature.params.is_empty() { "..." } else { ", ..." });
        }
        put!(self, ")");
        if signature.result != TypeId::VOID {
            let bracketed = !self.cx.attributes.on_value(attributes.result).text.is_empty();
            put!(self, if bracketed { " -> (" } else { " -> " }, signature.result);
            self.put_declared_attributes(attributes.result, signature.result, "result");
            put!(self, if bracketed { ")" } else { "" });
        } else {
            self.lose_attribute_set(attributes.result, "result", AttrSetId::EMPTY);
        }
    }

    /// On a function, though not on a call, MLIR takes some attributes only on a pointer, and no
    /// `alignstack` on a result.
    fn put_declared_attributes(&mut self, set: AttrSetId, ty: TypeId, on: &'static str) {
        let (cx, sets) = (self.cx, &self.module.attributes);
        let is_pointer = matches!(self.module.types[ty], Type::Ptr(_));
        let is_rejected = |kind: AttrKind| match kind {
            AttrKind::Align | AttrKind::NoFree | AttrKind::WriteOnly => !is_pointer,
            AttrKind::AlignStack => {
                on == "result" || !is_pointer && !cx.has(Feature::StackAlignedValues)
            }
            _ => false,
        };
        if !sets[set]
            .iter()
            .any(|attribute| matches!(attribute, Attribute::Known(kind, _) if is_rejected(*kind)))
        {
            return self.put_value_attributes(set, on, AttrSetId::EMPTY);
        }
        let spelled = spell_value_attrs(cx.module, cx.options, &cx.types, &sets[set], is_rejected);
        self.put_spelled_attributes(set, &spelled, on, AttrSetId::EMPTY);
    }

    fn take_function_attachments(&mut self, has_body: bool) {
        let module = self.module;
        // It is in the function's location, and `meta` answers for it.
        self.left.keep(MdKind::Dbg);
        if let Some([kind, count, imports @ ..]) =
            self.left.attachment(MdKind::Prof).and_then(|value| module.metadata.tuple(value))
            && module.md_text(*kind) == Some(b"function_entry_count")
            && let Some(count) = module.md_int(*count).filter(|_| has_body)
        {
            self.dict.entry("function_entry_count", |out| {
                append!(out, count as i64, self.cx.i64_suffix())
            });
            self.left.keep(MdKind::Prof);
            if !imports.is_empty() {
                self.lose("!prof imports", None);
            }
        }
        let mut written = Vec::new();
        for attachment in
            self.left.attachments().iter().filter(|_| self.cx.has(Feature::KernelMetadata))
        {
            if let AttachmentKind::Custom(name) = attachment.kind
                && let name = &*module.texts[name]
                && !written.contains(&name)
                && self.take_kernel_attachment(name, attachment.value).is_some()
            {
                written.push(name);
            }
        }
        self.count_leftovers_except(&written);
    }

    /// Takes one of the attachments that OpenCL puts on a kernel.
    fn take_kernel_attachment(&mut self, name: &[u8], value: MdValue) -> Option<()> {
        let module = self.module;
        let operands = module.metadata.tuple(value)?;
        let number = |operand: &MdValue| i32::try_from(module.md_int(*operand)?).ok();
        match (name, operands) {
            (b"intel_reqd_sub_group_size", [size]) => {
                let size = number(size)?;
                self.dict.entry("intel_reqd_sub_group_size", |out| append!(out, size, " : i32"));
            }
            (b"vec_type_hint", [MdValue::Const(sample), signed]) => {
                let ty = module.constants[*sample].ty;
                let hint = self.cx.types.lacking(ty).is_none().then(|| self.cx.types.get(ty))?;
                let rest = if number(signed)? == 0 { ">" } else { ", is_signed = true>" };
                self.dict.entry("vec_type_hint", |out| {
                    append!(out, "#llvm.vec_type_hint<hint = ", hint, rest)
                });
            }
            (_, [_, ..]) => {
                let key = WORK_GROUP_SIZES.into_iter().find(|key| key.as_bytes() == name)?;
                let sizes = operands.iter().map(number).collect::<Option<Vec<i32>>>()?;
                self.dict.entry(key, |out| push_i32_array(out, &sizes));
            }
            _ => return None,
        }
        Some(())
    }
}
