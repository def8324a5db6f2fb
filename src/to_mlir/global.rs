//! Global variables, and the properties that all globals share.

use super::attributes::passthrough_list;
use super::dense::push_attribute;
use super::leftovers::Leftovers;
use super::writer::{Writer, put};
use crate::diag::Code;
use crate::emit::text::{Quoted, append, push_symbol};
use crate::ir::{
    AttrSetId, ConstId, ConstKind, Global, GlobalId, Properties, Type, Value, Variable,
};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{Flags, Linkage, MdKind, ThreadLocal, Visibility};

/// An entry of `llvm.global_ctors` or `llvm.global_dtors`: priority, function and data.
type Structor = (i32, GlobalId, Option<GlobalId>);

impl<'c> Writer<'c> {
    pub fn variable(
        &mut self,
        global: &'c Global<'c>,
        variable: &'c Variable<'c>,
        out: &mut Vec<u8>,
    ) {
        self.left = Leftovers::new("global", global.offset, Flags::empty(), &global.attachments);
        let initializer = variable.initializer.filter(|_| !self.cx.left_out[self.global]);
        if let Some((word, entries)) = self.structor_list(global, initializer) {
            self.put_structors(word, &entries);
            self.count_leftovers();
            return append!(out, &self.text[..], "\n");
        }
        if self.cx.unknown_target(global.value_type).is_some() {
            self.refuse("a global of this target type");
        }
        self.put_variable_start(global, variable.constant);
        let is_attribute =
            initializer.is_some_and(|value| push_attribute(&mut self.text, self.cx, value));
        put!(self, ")");
        self.put_comdat(global);
        self.take_variable_properties(global, variable);
        self.put_dict();
        // The type of a string goes without saying.
        if !initializer
            .is_some_and(|value| matches!(self.module.constants[value].kind, ConstKind::Bytes(_)))
        {
            put!(self, " : ", global.value_type);
        }
        self.finish_global(initializer.filter(|_| !is_attribute), out);
    }

    /// Writes the operation up to the bracket that opens its value.
    pub fn put_variable_start(&mut self, global: &Global<'_>, constant: bool) {
        put!(self, "  llvm.mlir.global ");
        self.put_symbol_keywords(global);
        put!(self, if constant { "constant " } else { "" }, self.global, "(");
        if global.properties.address_space != 0 || self.cx.stock {
            self.dict
                .entry("addr_space", |out| append!(out, global.properties.address_space, " : i32"));
        }
    }

    fn take_variable_properties(&mut self, global: &'c Global<'c>, variable: &'c Variable<'c>) {
        let (cx, id) = (self.cx, self.global);
        self.take_placement(global);
        self.take_linking(global);
        if variable.externally_initialized && cx.has(Feature::ExternallyInitialized) {
            self.dict.unit("externally_initialized");
        } else if variable.externally_initialized {
            self.lose("externally_initialized", Some(Code::LostSymbolProperty));
        }
        if variable.code_model.is_some() {
            self.lose("code_model", Some(Code::LostSymbolProperty));
        }
        for sanitizer in &variable.sanitizers {
            self.lose(sanitizer.ll(), Some(Code::LostSymbolProperty));
        }
        if cx.has(Feature::VariableAttributes) {
            let mut lost = Vec::new();
            let set = self.module.attributes[variable.attributes].iter().enumerate();
            if let Some(list) =
                passthrough_list(set, cx.options.mlir_version, |position| lost.push(position))
            {
                self.dict.entry("target_specific_attrs", |out| append!(out, &list[..]));
            }
            self.lose_attributes(variable.attributes, lost, "global", AttrSetId::EMPTY);
        } else {
            self.lose_attribute_set(variable.attributes, "global", AttrSetId::EMPTY);
        }
        let key = if cx.has(Feature::ManyGlobalExpressions) { "dbg_exprs" } else { "dbg_expr" };
        self.dict.try_entry(key, |out| cx.meta.global_expressions(out, id));
        // `meta` answers for those that it does not write.
        self.left.keep(MdKind::Dbg);
    }

    /// Writes out the operation, with a region that computes `value` if there is one.
    pub fn finish_global(&mut self, value: Option<ConstId>, out: &mut Vec<u8>) {
        out.append(&mut self.text);
        if let Some(value) = value {
            put!(
                self,
                "    llvm.return ",
                Value::Const(value),
                " : ",
                self.module.constants[value].ty
            );
            self.end_line(None);
            append!(out, " {\n", &self.prelude[..], &self.text[..], "  }");
        }
        self.cx.meta.global_location(out, self.global);
        out.push(b'\n');
        self.count_leftovers();
    }

    /// The entries, if `global` is a list that the dialect's own operation can hold. The exporter
    /// ignores that operation's data column, so a list with data stays an ordinary variable.
    fn structor_list(
        &self,
        global: &Global<'_>,
        initializer: Option<ConstId>,
    ) -> Option<(&'static str, Vec<Structor>)> {
        let module = self.module;
        let word = match global.name.text()? {
            b"llvm.global_ctors" => "ctors",
            b"llvm.global_dtors" => "dtors",
            _ => return None,
        };
        let entry = |&entry: &ConstId| {
            let &[priority, function, data] = module.constants[entry].parts() else { return None };
            let function = module
                .as_global(Value::Const(function))
                .filter(|&id| module.globals[id].body().is_some() && !self.cx.left_out[id])?;
            let named = module
                .as_global(Value::Const(data))
                .filter(|_| self.cx.stock && self.cx.has(Feature::ConstructorData));
            let priority = module.constants[priority].as_int()? as i32;
            (named.is_some() || module.constants[data].is_zero())
                .then_some((priority, function, named))
        };
        let entries = module.constants[initializer?]
            .parts()
            .iter()
            .map(entry)
            .collect::<Option<Vec<Structor>>>()?;
        let complete = matches!(module.types[global.value_type], Type::Array { len, .. } if len == entries.len() as u64);
        let address_space = self.cx.layout.global_address_space;
        let plain = global.properties
            == Properties { linkage: Linkage::Appending, address_space, ..Properties::default() };
        (complete && plain && (self.cx.stock || !entries.is_empty())).then_some((word, entries))
    }

    fn put_structors(&mut self, word: &str, entries: &[Structor]) {
        let has_data = self.cx.has(Feature::ConstructorData);
        put!(self, "  llvm.mlir.global_", word, if has_data { " " } else { " {" }, word, " = [");
        self.put_each(entries, |w, &(_, function, _)| put!(w, function));
        put!(self, "], priorities = [");
        self.put_each(entries, |w, &(priority, _, _)| put!(w, priority, " : i32"));
        if !has_data {
            return put!(self, "]}");
        }
        put!(self, "], data = [");
        self.put_each(entries, |w, &(_, _, data)| match data {
            Some(data) => put!(w, data),
            None => put!(w, "#llvm.zero"),
        });
        put!(self, "]");
    }

    /// A definition that is left out becomes an external declaration.
    pub fn linkage(&self, global: &Global<'_>) -> Linkage {
        let linkage = global.properties.linkage;
        if self.cx.left_out[self.global] && linkage != Linkage::ExternWeak {
            Linkage::External
        } else {
            linkage
        }
    }

    pub fn put_symbol_keywords(&mut self, global: &Global<'_>) {
        put!(self, self.linkage(global).mlir(), " ");
        self.put_visibility(global);
        if let Some(model) = global.properties.thread_local {
            if self.cx.has(Feature::ThreadLocalFirst) {
                put!(self, "thread_local ");
            } else {
                self.dict.unit("thread_local_");
            }
            if model != ThreadLocal::GeneralDynamic {
                self.lose(model.ll(), None);
            }
        }
        self.put_unnamed_addr(global);
    }

    pub fn put_visibility(&mut self, global: &Global<'_>) {
        if global.properties.visibility != Visibility::Default {
            put!(self, global.properties.visibility.mlir(), " ");
        }
    }

    pub fn put_unnamed_addr(&mut self, global: &Global<'_>) {
        if let Some(unnamed) = global.properties.unnamed_addr {
            put!(self, unnamed.mlir(), " ");
        }
    }

    pub fn put_comdat(&mut self, global: &Global<'_>) {
        if let Some(comdat) = global.properties.comdat.filter(|_| !self.cx.left_out[self.global]) {
            put!(self, " comdat(");
            push_symbol(&mut self.text, &self.cx.comdat_table);
            put!(self, "::");
            push_symbol(&mut self.text, &self.module.comdats[comdat].name);
            put!(self, ")");
        }
    }

    /// Takes the alignment and the section.
    pub fn take_placement(&mut self, global: &Global<'_>) {
        if let Some(align) = global.properties.align {
            self.take_alignment(align);
        }
        if let Some(section) = &global.properties.section {
            self.dict.entry("section", |out| append!(out, Quoted(section)));
        }
    }

    /// Takes `dso_local`, and counts the properties of linking that no operation has.
    pub fn take_linking(&mut self, global: &Global<'_>) {
        let properties = &global.properties;
        let is_hidden = properties.visibility != Visibility::Default
            && properties.linkage != Linkage::ExternWeak;
        let implied = self.cx.stock && (properties.linkage.is_local() || is_hidden);
        if properties.dso_local || implied {
            self.dict.unit("dso_local");
        }
        if let Some(storage) = properties.dll_storage {
            self.lose(storage.ll(), Some(Code::LostSymbolProperty));
        }
        if properties.partition.is_some() {
            self.lose("partition", Some(Code::LostSymbolProperty));
        }
    }
}
