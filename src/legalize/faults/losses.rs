//! Foresees the losses of meaning that `to_mlir` would report, so that `--unsupported declare` can
//! leave out the definitions that have one.

use super::code::{first_written, has_plain_personality};
use super::{Fault, Tables};
use crate::diag::{LossRecord, Lost, Site, printable};
use crate::intrinsic::lowers_alignment;
use crate::ir::{
    Attachment, AttachmentKind, Attribute, Body, Global, GlobalId, GlobalKind, Inst, InstId, Op,
    Type,
};
use crate::legalize::assembly::called_asm;
use crate::legalize::context::{Context, is_declaration};
use crate::legalize::{dll, holds};
use crate::vocabulary::dialect::WORK_GROUP_SIZES;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CallingConv, Flags, Property, Weight};

/// Keeps the first loss of meaning that is not allowed.
struct Forecast<'f, 'c, 'a> {
    cx: &'f Context<'c, 'a>,
    global: GlobalId,
    first: Option<Fault>,
}

pub fn first_loss(cx: &Context<'_, '_>, tables: &Tables, id: GlobalId) -> Option<Fault> {
    let (mut forecast, global) = (Forecast { cx, global: id, first: None }, &cx.module.globals[id]);
    forecast.declaration(global);
    forecast.definition(global);
    forecast.first.take().or_else(|| {
        let body = global.body()?;
        first_written(tables, (id, body), |id, inst| {
            forecast.instruction(body, id, inst);
            forecast.first.take()
        })
    })
}

/// The first loss of a declaration.
pub fn declaration_loss(cx: &Context<'_, '_>, id: GlobalId) -> Option<Fault> {
    let mut forecast = Forecast { cx, global: id, first: None };
    forecast.declaration(&cx.module.globals[id]);
    forecast.first
}

impl<'a> Forecast<'_, '_, 'a> {
    fn lose(&mut self, lost: Lost, site: Site) {
        let module = &*self.cx.module;
        if self.first.is_some() || lost.weight(module, site) != Weight::Meaning {
            return;
        }
        let record = LossRecord::new(lost, site, Weight::Meaning);
        let what = printable(&record.what(module));
        if !record.code(module).is_some_and(|code| self.cx.options.policy().accepts(code, &what)) {
            let construct = format!("`{what}` on {}", record.on(module));
            self.first = Some(Fault::new(module, self.global, site, construct));
        }
    }

    fn property(&mut self, is_lost: bool, property: Property) {
        if is_lost {
            self.lose(Lost::Property(property), Site::Global(self.global));
        }
    }

    fn attributes(&mut self, site: Site, is_held: impl Fn(&Attribute<'a>) -> bool) {
        let module = &*self.cx.module;
        let set = site.attributes(module);
        for (position, _) in (0..).zip(&module.attributes[set]).filter(|it| !is_held(it.1)) {
            self.lose(Lost::Attribute(set, position), site);
        }
    }

    /// Of those that have weight, the dialect holds only what OpenCL says of a kernel.
    fn attachments(&mut self, site: Site, attachments: &[Attachment]) {
        for &Attachment { kind, .. } in attachments {
            let is_held = matches!(kind, AttachmentKind::Custom(name) if self.cx.has(Feature::KernelMetadata)
                && WORK_GROUP_SIZES.iter().chain(&["intel_reqd_sub_group_size"]).any(|it| *it.as_bytes() == self.cx.module.texts[name]));
            if !is_held {
                self.lose(Lost::Attachment(kind), site);
            }
        }
    }

    /// What a global says that a declaration of it would say too.
    fn declaration(&mut self, global: &Global<'a>) {
        let (cx, id, release) = (self.cx, self.global, self.cx.release);
        if global.intrinsic_name().is_some() {
            return;
        }
        self.attachments(Site::Global(id), &global.attachments);
        self.property(global.properties.partition.is_some(), Property::Partition);
        if let Some(storage) = global.properties.dll_storage {
            self.property(true, dll::property(storage));
        }
        match &global.kind {
            GlobalKind::Function(function) => {
                self.convention(function.calling_conv, Site::Global(id));
                self.property(cx.is_displaced(id), Property::AddressSpace);
                self.property(
                    is_declaration(global) && global.properties.section.is_some(),
                    Property::Section,
                );
                self.attributes(Site::Global(id), |it| holds::on_global(release, it));
                let is_aligned =
                    |it: &Attribute<'_>| matches!(it, Attribute::Known(AttrKind::AlignStack, _));
                self.attributes(Site::Result(id), |it| {
                    holds::on_value(release, it) && !is_aligned(it)
                });
                let params = cx
                    .module
                    .types
                    .signature(global.value_type)
                    .into_iter()
                    .flat_map(|it| &it.params);
                for (index, &ty) in (0..).zip(params) {
                    let may_align = cx.has(Feature::StackAlignedValues)
                        || matches!(cx.module.types[ty], Type::Ptr(_));
                    self.attributes(Site::Parameter(id, index), |it| {
                        holds::on_value(release, it) && (may_align || !is_aligned(it))
                    });
                }
            }
            GlobalKind::Variable(variable) => {
                self.property(variable.code_model.is_some(), Property::CodeModel);
                variable
                    .sanitizers
                    .iter()
                    .for_each(|&it| self.lose(Lost::Sanitizer(it), Site::Global(id)));
                let has_any = cx.has(Feature::VariableAttributes);
                self.attributes(Site::Global(id), |it| has_any && holds::on_global(release, it));
            }
            GlobalKind::IFunc(_) => {
                self.property(global.properties.thread_local.is_some(), Property::ThreadLocal)
            }
            GlobalKind::Alias(_) => {}
        }
    }

    fn definition(&mut self, global: &Global<'a>) {
        let Some(function) = global.function() else { return };
        let is_odd = function.personality.is_some() && !has_plain_personality(self.cx, self.global);
        self.property(is_odd, Property::Personality);
        self.property(function.prefix.is_some(), Property::Prefix);
        self.property(function.prologue.is_some(), Property::Prologue);
    }

    fn convention(&mut self, convention: CallingConv, site: Site) {
        if convention.mlir().is_none() {
            self.lose(Lost::Convention(convention), site);
        }
    }

    fn instruction(&mut self, body: &Body<'a>, id: InstId, inst: &Inst) {
        let (cx, module, site) = (self.cx, &*self.cx.module, Site::Inst(self.global, id));
        self.attachments(site, body.attachments(inst));
        if inst.flags.contains(Flags::SWIFTERROR) {
            self.lose(Lost::Flag(Flags::SWIFTERROR), site);
        }
        let (Op::Call(call) | Op::Invoke(call)) = inst.op else { return };
        let asm = called_asm(module, body, inst);
        self.convention(body.calls[call].calling_conv, site);
        self.attributes(site, |it| holds::on_call(module, cx.release, body, inst, it));
        let is_held = |it: &Attribute<'_>| match asm {
            Some(_) => matches!(it, Attribute::Known(AttrKind::ElementType, _)),
            None => cx.has(Feature::CallSiteAttributes) && holds::on_value(cx.release, it),
        };
        self.attributes(Site::CallResult(self.global, id), is_held);
        for index in 0..body.calls[call].arg_count {
            self.attributes(Site::Argument(self.global, id, index), is_held);
        }
        if asm.is_some() || !cx.has(Feature::OperandBundles) {
            body.call_bundles(inst, call).for_each(|(tag, _)| self.lose(Lost::Bundle(tag), site));
        }
        if !cx.has(Feature::CallSiteAttributes) && lowers_alignment(module, body, inst) {
            self.lose(Lost::Property(Property::Alignment), site);
        }
        if asm.is_some_and(|asm| asm.unwinds) {
            self.lose(Lost::Property(Property::AsmUnwinds), site);
        }
    }
}
