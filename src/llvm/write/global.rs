//! Global variables, aliases, ifuncs, comdats and the headers of functions.

use super::{Facet, Printer, Style, push_name};
use crate::ir::{
    Align, Comdat, ConstId, ConstKind, Function, Global, GlobalId, GlobalKind, Op, StructId, Text,
    Value, Variable,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::{CallingConv, CastOp, Linkage, ThreadLocal, Visibility};

impl<'m, S: Style<'m>> Printer<'m, S> {
    /// `type_definition`
    pub fn struct_definition(&mut self, id: StructId) -> &mut Self {
        self.style.named_struct(id, &mut self.out);
        match &self.module.types.structs[id].fields {
            Some(fields) => self.put(" = type ").fields(fields),
            None => self.put(" = type opaque"),
        }
    }

    /// `module_asm`, for one line of [`Module::asm`](crate::ir::Module::asm).
    pub fn module_asm(&mut self, line: usize) -> &mut Self {
        let module = self.module;
        let place = module.asm_targets.partition_point(|it| it.lines.range().end <= line);
        self.put("module asm");
        if let Some(target) =
            module.asm_targets.get(place).filter(|it| it.lines.range().contains(&line))
        {
            let properties =
                [("target_features: ", &target.features), ("target_cpu: ", &target.cpu)];
            let given = properties.into_iter().filter(|(_, value)| !value.is_empty());
            self.facet(Facet::Keyword("module asm properties"), |p| {
                p.put("(").list(given, |p, (key, value)| p.put(key).string(value)).put(")")
            });
        }
        self.put(" ").string(&module.asm[line])
    }

    /// `comdat`
    pub fn comdat(&mut self, comdat: &Comdat<'_>) -> &mut Self {
        push_name(&mut self.out, b'$', &comdat.name);
        self.put(" = comdat ").put(comdat.kind.ll())
    }

    /// A global of any kind, without the body of a function.
    pub fn global(&mut self, id: GlobalId) -> &mut Self {
        let global = &self.module.globals[id];
        match &global.kind {
            GlobalKind::Function(function) => self.function_header(id, global, function),
            GlobalKind::Variable(variable) => self.global_name(id).variable(global, variable),
            GlobalKind::Alias(target) => self.global_name(id).indirect(global, "alias", *target),
            GlobalKind::IFunc(target) => self.global_name(id).indirect(global, "ifunc", *target),
        }
    }

    /// `variable`, after its name.
    fn variable(&mut self, global: &Global<'_>, variable: &Variable<'_>) -> &mut Self {
        let properties = &global.properties;
        self.put(" =");
        if variable.initializer.is_none() && properties.linkage == Linkage::External {
            self.put(" external");
        }
        self.linkage(global).unnamed_addr(global);
        if properties.address_space != 0 {
            self.address_space(properties.address_space);
        }
        self.keyword(variable.externally_initialized.then_some("externally_initialized"));
        self.put(if variable.constant { " constant " } else { " global " }).ty(global.value_type);
        if let Some(initializer) = variable.initializer {
            self.put(" ").constant(initializer);
        }
        self.quoted(", ", "section", &properties.section);
        self.quoted(", ", "partition", &properties.partition);
        self.quoted(", ", "code_model", &variable.code_model);
        let mut sanitizers = variable.sanitizers.clone();
        sanitizers.arrange();
        for sanitizer in sanitizers {
            self.facet(Facet::Keyword(sanitizer.ll()), |p| p.put(", ").put(sanitizer.ll()));
        }
        self.comdat_use(", ", global).align(", ", properties.align);
        self.attachments(", ", None, &global.attachments).grouped_attributes(variable.attributes)
    }

    /// `alias` or `ifunc`, after its name.
    fn indirect(&mut self, global: &Global<'_>, keyword: &str, target: ConstId) -> &mut Self {
        self.put(" =").linkage(global).unnamed_addr(global);
        self.put(" ").put(keyword).put(" ").ty(global.value_type).put(", ");
        // LLVM reads these four expressions without a type before them.
        match &self.module.constants[target].kind {
            ConstKind::Expr(expr)
                if matches!(
                    expr.op,
                    Op::Gep { .. }
                        | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast | CastOp::IntToPtr)
                ) =>
            {
                self.constant(target)
            }
            _ => self.typed_constant(target),
        };
        self.quoted(", ", "partition", &global.properties.partition);
        self.attachments(", ", None, &global.attachments)
    }

    /// `declaration`, or `definition` up to its body.
    fn function_header(
        &mut self,
        id: GlobalId,
        global: &Global<'_>,
        function: &Function<'_>,
    ) -> &mut Self {
        let module = self.module;
        let Some(signature) = module.types.signature(global.value_type) else { return self };
        let attributes = &module.attributes[function.attributes];
        let properties = &global.properties;
        let defined = function.body.is_some();
        let (early, late) =
            global.attachments.split_at(if defined { 0 } else { global.attachments.len() });

        self.put(if defined { "define" } else { "declare" }).attachments(" ", None, early);
        self.linkage(global).calling_conv(function.calling_conv).attributes(attributes.result);
        self.put(" ").ty(signature.result).put(" ").global_name(id).put("(");
        self.list(signature.params.iter().enumerate(), |p, (index, &ty)| {
            p.ty(ty).attributes(attributes.param(index));
            if defined { p.put(" ").local(Value::Arg(index as u32)) } else { p }
        });
        self.close_params(signature.params.len(), signature.variadic).unnamed_addr(global);
        self.code_address_space(properties.address_space).grouped_attributes(attributes.function);
        self.quoted(" ", "section", &properties.section);
        self.quoted(" ", "partition", &properties.partition);
        self.comdat_use(" ", global).align(" ", properties.align);
        if let Some(align) = properties.preferred_align {
            self.facet(Facet::Keyword("prefalign"), |p| {
                p.put(" prefalign(").number(align.bytes()).put(")")
            });
        }
        self.quoted(" ", "gc", &function.gc);
        for (word, constant) in [
            ("prefix", function.prefix),
            ("prologue", function.prologue),
            ("personality", function.personality),
        ] {
            if let Some(constant) = constant {
                self.facet(Facet::Keyword(word), |p| {
                    p.put(" ").put(word).put(" ").typed_constant(constant)
                });
            }
        }
        self.attachments(" ", None, late)
    }

    pub(super) fn code_address_space(&mut self, space: u32) -> &mut Self {
        if space == 0 && self.program_space == 0 { self } else { self.address_space(space) }
    }

    pub(super) fn calling_conv(&mut self, convention: CallingConv) -> &mut Self {
        match convention.ll() {
            _ if convention == CallingConv::C => self,
            None => self.facet(Facet::Keyword("cc"), |p| p.put(" cc ").number(convention.0)),
            word => self.keyword(word),
        }
    }

    /// The keywords from the linkage to `thread_local`.
    fn linkage(&mut self, global: &Global<'_>) -> &mut Self {
        let properties = &global.properties;
        let linkage = properties.linkage;
        let visible = properties.visibility == Visibility::Default;
        let implied_local = linkage.is_local() || (!visible && linkage != Linkage::ExternWeak);
        self.keyword((linkage != Linkage::External).then(|| linkage.ll()));
        self.keyword((properties.dso_local && !implied_local).then_some("dso_local"));
        self.keyword((!visible).then(|| properties.visibility.ll()));
        self.keyword(properties.dll_storage.map(|storage| storage.ll()));
        self.keyword(properties.thread_local.map(|_| "thread_local"));
        match properties.thread_local {
            None | Some(ThreadLocal::GeneralDynamic) => self,
            Some(model) => {
                self.facet(Facet::Keyword(model.ll()), |p| p.put("(").put(model.ll()).put(")"))
            }
        }
    }

    fn unnamed_addr(&mut self, global: &Global<'_>) -> &mut Self {
        self.keyword(global.properties.unnamed_addr.map(|unnamed| unnamed.ll()))
    }

    fn quoted(&mut self, before: &str, word: &'static str, text: &Option<Text<'_>>) -> &mut Self {
        let Some(text) = text.as_ref().filter(|text| !text.is_empty()) else { return self };
        self.facet(Facet::Keyword(word), |p| p.put(before).put(word).put(" ").string(text))
    }

    fn comdat_use(&mut self, before: &str, global: &Global<'_>) -> &mut Self {
        let Some(comdat) = global.properties.comdat else { return self };
        let name = &*self.module.comdats[comdat].name;
        self.facet(Facet::Keyword("comdat"), |p| {
            p.put(before).put("comdat");
            if global.name.text() == Some(name) {
                return p;
            }
            push_name(&mut p.put("(").out, b'$', name);
            p.put(")")
        })
    }

    fn align(&mut self, before: &str, align: Option<Align>) -> &mut Self {
        let Some(align) = align else { return self };
        self.facet(Facet::Keyword("align"), |p| p.put(before).put("align ").number(align.bytes()))
    }
}
