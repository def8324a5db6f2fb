//! Global variables, aliases, ifuncs and functions.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::terminated;

use super::attribute::Place;
use super::error::{Parsed, expected};
use super::expression::expression_op;
use super::state::Reader;
use super::token::{
    Input, ROUND, after, clause, comdat_name, comma, flag, list, metadata_name, one_of, parens,
    punct, string, symbol, term, word,
};
use super::types::ellipsis;
use super::unit::OpenAttrList;
use crate::ir::{
    Arg, Attachment, AttrSetId, ComdatId, ConstId, Entity, Function, Global, GlobalId, GlobalKind,
    Properties, Signature, Symbol, Text, Type, TypeId, Value, Variable,
};
use crate::vocabulary::{DllStorage, Linkage, Sanitizer, ThreadLocal, UnnamedAddr, Visibility};

const CODE_MODELS: [&[u8]; 5] = [b"tiny", b"small", b"kernel", b"medium", b"large"];

/// Rule `thread_local`, if it is next.
fn thread_local(i: Input<'_>) -> Parsed<'_, Option<ThreadLocal>> {
    let model = opt(parens(term("a thread-local model", ThreadLocal::from_ll)));
    clause("thread_local", model.map(|model| model.unwrap_or(ThreadLocal::GeneralDynamic))).parse(i)
}

/// LLVM takes an empty section, partition or collector for none.
fn named(text: Option<Text<'_>>) -> Option<Text<'_>> {
    text.filter(|text| !text.is_empty())
}

impl<'a> Reader<'a> {
    /// Rule `linking`. Also says whether a linkage was written.
    fn linking(&mut self, at: Input<'a>) -> (Input<'a>, Properties<'a>, bool) {
        let (i, linkage) = one_of(Linkage::from_ll, at);
        let (i, dso_local) = flag("dso_local", i);
        let i = if dso_local { i } else { flag("dso_preemptable", i).0 };
        let (i, visibility) = one_of(Visibility::from_ll, i);
        let (i, dll_storage) = one_of(DllStorage::from_ll, i);
        let properties = Properties {
            linkage: linkage.unwrap_or_default(),
            dso_local,
            visibility: visibility.unwrap_or_default(),
            dll_storage,
            ..Properties::default()
        };
        (i, properties, linkage.is_some())
    }

    /// Rules `variable` and `indirect_symbol`.
    pub fn global_definition(&mut self, start: Input<'a>) -> Parsed<'a, ()> {
        let (i, name) = terminated(|i| symbol(b'@', i), punct(b'=')).parse(start)?;
        let (i, mut properties, has_linkage) = self.linking(i);
        let (mut i, model) = thread_local(i)?;
        properties.thread_local = model;
        (i, properties.unnamed_addr) = one_of(UnnamedAddr::from_ll, i);
        let is_external =
            has_linkage && matches!(properties.linkage, Linkage::External | Linkage::ExternWeak);
        let (i, (value_type, kind)) = match word(i) {
            (i, b"alias") => self.indirect_symbol(i, &mut properties, GlobalKind::Alias)?,
            (i, b"ifunc") => self.indirect_symbol(i, &mut properties, GlobalKind::IFunc)?,
            _ => self.variable(i, &mut properties, is_external)?,
        };
        let offset = self.offset(start);
        let mut global =
            Global { name, offset, value_type, properties, attachments: Vec::new(), kind };
        let mut i = i;
        while let Some(rest) = after(b',', i) {
            (i, ()) = self.global_property(rest, &mut global)?;
        }
        if let GlobalKind::Variable(_) = global.kind {
            let mut attributes = OpenAttrList::default();
            (i, ()) = self.function_attributes(i, &mut attributes)?;
            if attributes != OpenAttrList::default() {
                let id = GlobalId::new(self.unit.module.globals.len());
                let attributes = self.unit.attr_lists.intern(attributes);
                self.unit.variable_attrs.push((id, attributes));
            }
        }
        self.unit.module.globals.push(global);
        Ok((i, ()))
    }

    fn variable(
        &mut self,
        i: Input<'a>,
        properties: &mut Properties<'a>,
        is_external: bool,
    ) -> Parsed<'a, (TypeId, GlobalKind<'a>)> {
        let (i, address_space) = self.address_space(i)?;
        properties.address_space = address_space.unwrap_or(0);
        let (i, externally_initialized) = flag("externally_initialized", i);
        let (at, constant) = match word(i) {
            (i, b"global") => (i, false),
            (i, b"constant") => (i, true),
            _ => return expected(i, "`global`, `constant`, `alias` or `ifunc`"),
        };
        let (i, ty) = self.ty(at)?;
        if matches!(
            self.types()[ty],
            Type::Function(_) | Type::Label | Type::Metadata | Type::Token | Type::X86Amx
        ) {
            self.unsuited(at, "a global variable", ty);
        }
        let (i, initializer) =
            if is_external { (i, None) } else { (|i| self.constant(i, ty)).map(Some).parse(i)? };
        let variable = Variable {
            constant,
            externally_initialized,
            initializer,
            code_model: None,
            sanitizers: Vec::new(),
            attributes: AttrSetId::EMPTY,
        };
        Ok((i, (ty, GlobalKind::Variable(variable))))
    }

    fn indirect_symbol(
        &mut self,
        i: Input<'a>,
        properties: &mut Properties<'a>,
        kind: fn(ConstId) -> GlobalKind<'a>,
    ) -> Parsed<'a, (TypeId, GlobalKind<'a>)> {
        let (at, ty) = terminated(|i| self.ty(i), comma).parse(i)?;
        let (i, target) = match expression_op(word(at).1) {
            Some(_) => self.expression(at)?,
            None => self.typed_constant(at)?,
        };
        match self.types()[self.type_of(target)] {
            Type::Ptr(space) => properties.address_space = space,
            _ => self.unsuited(at, "the target of an alias or ifunc", self.type_of(target)),
        }
        Ok((i, (ty, kind(target))))
    }

    /// Rules `variable_property` and `symbol_property`.
    fn global_property(&mut self, at: Input<'a>, global: &mut Global<'a>) -> Parsed<'a, ()> {
        let (i, word) = word(at);
        let properties = &mut global.properties;
        match (word, &mut global.kind) {
            (b"partition", _) => {
                string.map(|text| properties.partition = named(Some(text))).parse(i)
            }
            (b"", GlobalKind::Variable(_) | GlobalKind::IFunc(_)) => {
                self.attachment(at).map(|(i, found)| (i, global.attachments.push(found)))
            }
            (b"section", GlobalKind::Variable(_)) => {
                string.map(|text| properties.section = named(Some(text))).parse(i)
            }
            (b"align", GlobalKind::Variable(_)) => {
                self.alignment(i).map(|(i, align)| (i, properties.align = Some(align)))
            }
            (b"comdat", GlobalKind::Variable(_)) => {
                self.comdat_use(at, &global.name).map(|(i, comdat)| (i, properties.comdat = comdat))
            }
            (b"code_model", GlobalKind::Variable(variable)) => {
                let (rest, model) = string(i)?;
                if !CODE_MODELS.contains(&&*model) {
                    self.invalid(i, "a code model is tiny, small, kernel, medium or large");
                }
                variable.code_model = Some(model);
                Ok((rest, ()))
            }
            (_, GlobalKind::Variable(variable)) => {
                let (i, sanitizer) = term("a property of a variable", Sanitizer::from_ll)(at)?;
                if let Err(place) = variable.sanitizers.binary_search(&sanitizer) {
                    variable.sanitizers.insert(place, sanitizer);
                }
                Ok((i, ()))
            }
            _ => expected(at, "`partition`"),
        }
    }

    /// Rule `comdat_use`, if it is next. Without a name it means that of its `owner`.
    fn comdat_use(&mut self, at: Input<'a>, owner: &Symbol<'a>) -> Parsed<'a, Option<ComdatId>> {
        let (i, name) = match (clause("comdat", opt(parens(comdat_name)))(at)?, owner) {
            ((i, None), _) => return Ok((i, None)),
            ((i, Some(Some(name))), _) => (i, name),
            ((i, Some(None)), Symbol::Named(name)) => (i, name.clone()),
            ((i, Some(None)), Symbol::Numbered(_)) => {
                self.invalid(at, "a global without a name must name its comdat");
                return Ok((i, None));
            }
        };
        let offset = self.offset(at);
        let entry = self.unit.comdat_uses.entry(name);
        let id = ComdatId::new(entry.index());
        entry.or_insert(offset);
        Ok((i, Some(id)))
    }

    fn attachments(&mut self, mut i: Input<'a>) -> Parsed<'a, Vec<Attachment>> {
        let mut attachments = Vec::new();
        while metadata_name(i).is_some() {
            let attachment;
            (i, attachment) = self.attachment(i)?;
            attachments.reserve_exact(usize::from(attachments.is_empty()));
            attachments.push(attachment);
        }
        Ok((i, attachments))
    }

    /// Rule `declaration`, behind its keyword at `start`.
    pub fn declaration(&mut self, start: Input<'a>, i: Input<'a>) -> Parsed<'a, ()> {
        let (i, attachments) = self.attachments(i)?;
        let (i, header) = self.function_header(start, i)?;
        self.unit.module.globals.push(Global { attachments, ..header });
        Ok((i, ()))
    }

    /// Rule `definition`, behind its keyword at `start`.
    pub fn definition(&mut self, start: Input<'a>, i: Input<'a>) -> Parsed<'a, ()> {
        let (i, mut global) = self.function_header(start, i)?;
        let (i, attachments) = self.attachments(i)?;
        let (i, body) = self.function_body(i)?;
        if let Some(function) = global.function_mut() {
            function.body = Some(body);
        }
        self.unit.module.globals.push(Global { attachments, ..global });
        Ok((i, ()))
    }

    /// Rule `function_header`. It leaves the arguments in `self.body`.
    fn function_header(&mut self, start: Input<'a>, i: Input<'a>) -> Parsed<'a, Global<'a>> {
        let (i, mut properties, _) = self.linking(i);
        let (i, calling_conv) = self.calling_convention(i)?;
        let (at, result_attributes) = self.value_attributes(i, Place::Result)?;
        let (i, result) = self.result_type(at)?;
        let result = self.checked_result(at, result);
        let (i, name) = symbol(b'@', i)?;
        let mut attributes = OpenAttrList { result: result_attributes, ..Default::default() };
        let (mut i, value_type) = self.parameters(i, result, &mut attributes)?;
        (i, properties.unnamed_addr) = one_of(UnnamedAddr::from_ll, i);
        let (i, address_space) = self.address_space(i)?;
        properties.address_space = address_space.unwrap_or(self.layout.program_address_space);
        let (i, ()) = self.function_attributes(i, &mut attributes)?;
        let (i, section) = clause("section", string)(i)?;
        let (mut i, partition) = clause("partition", string)(i)?;
        (properties.section, properties.partition) = (named(section), named(partition));
        (i, properties.comdat) = self.comdat_use(i, &name)?;
        (i, properties.align) = clause("align", |i| self.alignment(i))(i)?;
        (i, properties.preferred_align) = clause("prefalign", |i| self.alignment(i))(i)?;
        let (i, gc) = clause("gc", string)(i)?;
        let gc = named(gc);
        let (i, prefix) = clause("prefix", |i| self.typed_constant(i))(i)?;
        let (i, prologue) = clause("prologue", |i| self.typed_constant(i))(i)?;
        let (i, personality) = clause("personality", |i| self.typed_constant(i))(i)?;
        let attributes = self.unit.attr_lists.intern(attributes);
        let function =
            Function { calling_conv, attributes, gc, prefix, prologue, personality, body: None };
        let (offset, kind) = (self.offset(start), GlobalKind::Function(Box::new(function)));
        Ok((i, Global { name, offset, value_type, properties, attachments: Vec::new(), kind }))
    }

    /// Rule `parameters`. Yields the type of the function.
    fn parameters(
        &mut self,
        i: Input<'a>,
        result: TypeId,
        attributes: &mut OpenAttrList,
    ) -> Parsed<'a, TypeId> {
        self.locals.clear();
        self.body.args.clear();
        self.body.names.items.clear();
        self.in_variadic = false;
        let (i, ()) = list(ROUND, i, |at| {
            if let Some(parsed) = ellipsis(at) {
                self.in_variadic = true;
                return parsed;
            }
            let (i, ty) = self.parameter_type(at)?;
            let (i, set) = self.value_attributes(i, Place::Parameter)?;
            attributes.params.push(set);
            let (i, name) = opt(|i| symbol(b'%', i)).parse(i)?;
            let value = Value::Arg(self.body.args.len() as u32);
            let name = self.define(name, value, ty, self.offset(at));
            self.body.args.push(Arg { ty, name });
            Ok((i, ()))
        })?;
        let params = self.body.args.iter().map(|arg| arg.ty).collect();
        let signature = Signature { result, params, variadic: self.in_variadic };
        Ok((i, self.intern(Type::Function(signature))))
    }
}
