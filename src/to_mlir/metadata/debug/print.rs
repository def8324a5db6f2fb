//! Writes the alias of one debug attribute.

use std::hint::black_box;
use std::ops::Range;

use smallvec::SmallVec;

use super::DebugInfo;
use super::form::{attribute_of, is_opaque};
use super::graph::{Edge, Vertex};
use super::losses::Tally;
use super::unroll::{AttrId, Attribute, Role};
use crate::emit::text::{push_int, push_string};
use crate::ir::{DiNode, Entity, Field, MdValue, Module, sign_extend};
use crate::to_mlir::metadata::expression::{push_expression, push_operations};
use crate::to_mlir::metadata::{push, push_distinct};
use crate::vocabulary::dialect_metadata::{
    Class, EMISSION_KINDS, NAMEABLE_FLAGS, Parameter, Syntax,
};
use crate::vocabulary::dwarf::{self, Names, flag, language, op, tag};
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// The alias of `#llvm.di_null_type`, which stands for `void` in a list of types.
const VOID: &str = "#void";
const NO_FILE: &str = "#llvm.di_file<\"\" in \"\">";
const UNKNOWN_TYPE: &str = "#llvm.di_basic_type<tag = DW_TAG_unspecified_type, name = \"\">";

const BATCH: usize = 64;

impl DebugInfo<'_> {
    /// Appends the line that defines the alias for `void`, if a list may need it.
    pub fn define_void(&self, out: &mut Vec<u8>) {
        if self.graph.edges.iter().any(|edge| edge.target.is_none()) {
            push(out, VOID);
            push(out, " = #llvm.di_null_type\n");
        }
    }

    /// Appends the lines that define these attributes, and counts what they leave out of their nodes.
    pub fn define_all(&self, out: &mut Vec<u8>, all: Range<usize>, tally: &mut Tally) {
        for first in all.clone().step_by(BATCH) {
            let batch = first..all.end.min(first + BATCH);
            self.preload(batch.clone());
            batch.for_each(|index| self.define(out, AttrId::new(index), tally));
        }
    }

    /// A node, its fields, its names and their bytes each miss the cache. Met one level at a time
    /// for a whole batch, those misses overlap.
    fn preload(&self, batch: Range<usize>) {
        let module = self.forms.module;
        let vertices = self.attributes.all.items[batch].iter().map(|attribute| attribute.vertex);
        let ids: SmallVec<[_; BATCH]> = vertices.map(|id| self.graph.vertices[id].node).collect();
        let nodes: SmallVec<[_; BATCH]> =
            ids.iter().filter_map(|&id| module.metadata.di(id)).collect();
        black_box(
            nodes
                .iter()
                .fold(0, |sum, node| sum ^ node.fields.last().map_or(0, |field| field.key as u8)),
        );
        let fields = nodes.iter().flat_map(|node| node.fields.iter().take(2));
        let texts: SmallVec<[_; 2 * BATCH]> =
            fields.filter_map(|field| module.md_text(field.value)).collect();
        black_box(texts.iter().fold(0, |sum, text| sum ^ text.last().unwrap_or(&0)));
    }

    fn define(&self, out: &mut Vec<u8>, id: AttrId, tally: &mut Tally) {
        let attribute = &self.attributes.all[id];
        let vertex = &self.graph.vertices[attribute.vertex];
        let module = self.forms.module;
        let (Some(node), Some(form)) = (module.metadata.di(vertex.node), attribute_of(vertex.kind))
        else {
            return;
        };
        self.push_alias(out, id);
        push(out, " = #llvm.");
        push(out, form.mnemonic);
        out.push(b'<');
        let tally = Some(tally).filter(|_| attribute.role == Role::Original);
        let mut printer =
            Printer { info: self, module, vertex, node, first: out.len(), out, tally };
        match (attribute.role, node.kind) {
            (Role::BackEdge, _) => printer.back_edge(id),
            (_, DiKind::File) => printer.file(),
            _ => {
                printer.identities(id, attribute);
                printer.parameters(attribute, form.parameters);
            }
        }
        push(out, ">\n");
    }
}

struct Printer<'p> {
    info: &'p DebugInfo<'p>,
    module: &'p Module<'p>,
    vertex: &'p Vertex,
    node: DiNode<'p>,
    out: &'p mut Vec<u8>,
    /// Where the first parameter starts.
    first: usize,
    /// `None` for a copy, so that a loss counts once.
    tally: Option<&'p mut Tally>,
}

impl Printer<'_> {
    #[inline]
    fn key(&mut self, name: &str) {
        if self.out.len() > self.first {
            push(self.out, ", ");
        }
        push(self.out, name);
        push(self.out, " = ");
    }

    fn lose(&mut self, key: DiField, value: MdValue) {
        if let Some(tally) = &mut self.tally {
            tally.field(self.info, self.vertex.node, self.node, Field { key, value });
        }
    }

    /// Writes an identity that no node of the input has.
    fn fresh_identity(&mut self, name: &str, id: AttrId) {
        self.key(name);
        push_distinct(self.out, self.module.metadata.len() + id.index());
    }

    fn back_edge(&mut self, id: AttrId) {
        self.fresh_identity("recId", id);
        let is_marked = self.info.forms.version.marks_back_edges();
        push(self.out, if is_marked { ", isRecSelf = true" } else { ", tag = DW_TAG_null" });
    }

    fn file(&mut self) {
        let [name, directory, ..] =
            self.info.forms.arguments(self.node, |f| self.lose(f.key, f.value));
        push_string(self.out, self.module.md_text(name).unwrap_or_default());
        push(self.out, " in ");
        push_string(self.out, self.module.md_text(directory).unwrap_or_default());
    }

    fn identities(&mut self, id: AttrId, attribute: &Attribute) {
        if let Some(back_edge) = attribute.bound {
            self.fresh_identity("recId", back_edge);
        }
        if self.vertex.is_definition || self.node.kind == DiKind::CompileUnit {
            self.fresh_identity("id", id);
        }
    }

    fn parameters(&mut self, attribute: &Attribute, parameters: &[Parameter]) {
        let info = self.info;
        let arguments = info.forms.arguments(self.node, |field| self.lose(field.key, field.value));
        let mut edges = info.graph.edges(attribute.vertex);
        let mut targets = &info.attributes.targets[attribute.first_target as usize..];
        let mut has_list = false;
        for ((index, parameter), value) in (0..).zip(parameters).zip(arguments) {
            let value = match parameter.field {
                DiField::Flags if self.vertex.is_declaration => {
                    MdValue::Int(self.node.small(DiField::Flags) | flag::FwdDecl)
                }
                _ => value,
            };
            let is_required = parameter.is_required(info.forms.version);
            if value == MdValue::Null && !is_required && parameter.field != DiField::IsDefinition {
                continue;
            }
            let count = edges.iter().take_while(|edge| edge.parameter == index).count();
            let (own_edges, own_targets);
            (own_edges, edges) = edges.split_at(count);
            (own_targets, targets) = targets.split_at(count);
            match parameter.syntax {
                Syntax::Node(class) => self.reference(parameter, class, value, own_targets),
                Syntax::Bound if count > 0 => {
                    self.reference(parameter, Class::Variable, value, own_targets)
                }
                Syntax::List(class) => {
                    has_list = self.list(parameter, class, value, own_edges, own_targets)
                }
                Syntax::Annotations if has_list => self.lose(parameter.field, value),
                Syntax::Annotations => self.annotations(parameter, value),
                _ => self.scalar(parameter, value, is_required),
            }
        }
    }

    fn reference(
        &mut self,
        parameter: &Parameter,
        class: Class,
        value: MdValue,
        targets: &[Option<AttrId>],
    ) {
        if let [Some(target)] = *targets {
            // The scope around it has taken its place.
            if class == Class::Scope && self.info.forms.of_class(class, value.as_node()).is_none() {
                self.lose(parameter.field, value);
            }
            self.key(parameter.name);
            if self.node.kind == DiKind::LexicalBlock && class == Class::Scope {
                let separator = self.info.separators.of(self.vertex.node);
                return self.info.push_scope(self.out, target, separator);
            }
            return self.info.push_alias(self.out, target);
        }
        let was_cut = !targets.is_empty();
        if !was_cut {
            self.lose(parameter.field, value);
        }
        let stand_in = match class {
            Class::Type if was_cut => UNKNOWN_TYPE,
            _ if !parameter.is_required(self.info.forms.version) => return,
            Class::Type => "#llvm.di_null_type",
            Class::Variable => "#llvm.di_expression<>",
            _ => NO_FILE,
        };
        self.key(parameter.name);
        push(self.out, stand_in);
    }

    /// Returns whether it wrote any item.
    fn list(
        &mut self,
        parameter: &Parameter,
        class: Class,
        value: MdValue,
        edges: &[Edge],
        targets: &[Option<AttrId>],
    ) -> bool {
        let items = self.module.metadata.tuple(value).unwrap_or_default();
        if edges.len() < items.len() {
            self.lose(parameter.field, value);
        }
        let mut is_empty = true;
        for (edge, &target) in edges.iter().zip(targets) {
            if target.is_none() && class != Class::Type {
                continue;
            }
            if std::mem::take(&mut is_empty) {
                self.key(parameter.name)
            } else {
                push(self.out, ", ")
            }
            match (target, edge.target) {
                (Some(target), _) => self.info.push_alias(self.out, target),
                (None, Some(_)) => push(self.out, UNKNOWN_TYPE),
                (None, None) => push(self.out, VOID),
            }
        }
        !is_empty
    }

    fn annotations(&mut self, parameter: &Parameter, value: MdValue) {
        let module = self.module;
        let items = module.metadata.tuple(value).unwrap_or_default();
        let pairs = items.iter().filter_map(|&item| match *module.metadata.tuple(item)? {
            [name, text] => module.md_text(name).zip(module.md_text(text)),
            _ => None,
        });
        let mut count = 0;
        for (name, text) in pairs {
            if count == 0 {
                self.key(parameter.name)
            } else {
                push(self.out, ", ")
            }
            push(self.out, "#llvm.di_annotation<name = ");
            push_string(self.out, name);
            push(self.out, ", value = ");
            push_string(self.out, text);
            self.out.push(b'>');
            count += 1;
        }
        if count < items.len() {
            self.lose(parameter.field, value);
        }
    }

    fn scalar(&mut self, parameter: &Parameter, value: MdValue, is_required: bool) {
        let small = if let MdValue::Int(small) = value { small } else { 0 };
        match (parameter.syntax, value) {
            (Syntax::Text, _) => {
                let text = self.module.md_text(value).unwrap_or_default();
                if is_required || !text.is_empty() {
                    self.key(parameter.name);
                    push_string(self.out, text);
                }
            }
            (Syntax::Bool, _) => {
                let by_default = value == MdValue::Null && parameter.field == DiField::IsDefinition;
                if small != 0 || by_default || is_required {
                    self.key(parameter.name);
                    push(self.out, if small != 0 || by_default { "true" } else { "false" });
                }
            }
            (Syntax::U32 | Syntax::U64 | Syntax::OptionalU32, MdValue::Int(_) | MdValue::Null) => {
                if small != 0 || is_required || parameter.syntax == Syntax::OptionalU32 {
                    self.key(parameter.name);
                    push_int(self.out, small);
                }
            }
            (Syntax::U64, _) => match self.module.md_int(value).map(u64::try_from) {
                Some(Ok(number)) => {
                    self.key(parameter.name);
                    push_int(self.out, number);
                }
                _ => self.lose(parameter.field, value),
            },
            (Syntax::Named, _) => self.named(parameter, small, is_required),
            (Syntax::EmissionKind, _) => {
                self.key(parameter.name);
                push(self.out, EMISSION_KINDS.get(small as usize).unwrap_or(&EMISSION_KINDS[0]));
            }
            (Syntax::Flags, _) => self.flags(parameter, small),
            (Syntax::Expression, MdValue::Expr(expression)) => {
                self.key(parameter.name);
                push_operations(self.out, &self.module.metadata.expressions[expression]);
            }
            (Syntax::Bound, _) => self.bound(parameter, value, is_required),
            _ => {
                self.lose(parameter.field, value);
                if is_required {
                    self.key(parameter.name);
                    push(self.out, if parameter.syntax == Syntax::Expression { "<>" } else { "0" });
                }
            }
        }
    }

    fn bound(&mut self, parameter: &Parameter, value: MdValue, is_required: bool) {
        let module = self.module;
        let number = match value {
            MdValue::Const(id) => (module.constants[id].as_int())
                .zip(module.types.int_bits(module.constants[id].ty))
                .map(|(bits, width)| sign_extend(bits, width)),
            _ => module.md_int(value).and_then(|number| i64::try_from(number).ok()),
        };
        if number.is_none() && !matches!(value, MdValue::Expr(_)) {
            self.lose(parameter.field, value);
            if !is_required {
                return;
            }
        }
        self.key(parameter.name);
        match (value, number.unwrap_or(0)) {
            (MdValue::Expr(id), _) => push_expression(self.out, &module.metadata.expressions[id]),
            // LLVM takes no plain number here; its own parser makes this of one.
            (_, number) if self.node.kind == DiKind::GenericSubrange => {
                push_expression(self.out, &[op::OP_consts.into(), number as u64]);
            }
            (_, number) => {
                push_int(self.out, number);
                push(self.out, " : i64");
            }
        }
    }

    fn named(&mut self, parameter: &Parameter, written: u32, is_required: bool) {
        let (field, kind) = (parameter.field, self.node.kind);
        let FieldSyntax::Named(table) = field.syntax(kind) else { return };
        let fallback = match (field, kind) {
            (DiField::Language, _) => {
                language_by_name(self.node.small(DiField::SourceLanguageName))
            }
            (_, DiKind::BasicType) => tag::base_type,
            (_, DiKind::StringType) => tag::string_type,
            _ => tag::unspecified_type,
        };
        let name_of = |value| self.info.forms.version.dwarf_name(table, value);
        let name = if written == 0 || is_opaque(kind) { None } else { name_of(written) };
        if name.is_none() {
            self.lose(field, MdValue::Int(written));
        }
        if let Some(name) = name.or_else(|| name_of(fallback).filter(|_| is_required)) {
            self.key(parameter.name);
            push(self.out, name);
        }
    }

    fn flags(&mut self, parameter: &Parameter, written: u32) {
        let FieldSyntax::Flags(table) = parameter.field.syntax(self.node.kind) else { return };
        let is_general = parameter.field == DiField::Flags;
        let mut kept = if is_general { written & NAMEABLE_FLAGS } else { written };
        if is_general && written & flag::MultipleInheritance != 0 {
            kept &= !flag::VirtualInheritance;
        }
        let mut names = flag_names(table, kept).peekable();
        let mut spelled = 0;
        if let Some((bits, name)) = names.next() {
            self.key(parameter.name);
            let quote = if names.peek().is_some() { "\"" } else { "" };
            push(self.out, quote);
            push(self.out, &name[table.prefix.len()..]);
            spelled = bits;
            for (bits, name) in names {
                self.out.push(b'|');
                push(self.out, &name[table.prefix.len()..]);
                spelled |= bits;
            }
            push(self.out, quote);
        }
        if spelled != written {
            self.lose(parameter.field, MdValue::Int(written & !spelled));
        }
    }
}

/// Splits `flags` into those that have a name, from the lowest.
pub fn flag_names(
    table: &'static Names,
    mut flags: u32,
) -> impl Iterator<Item = (u32, &'static str)> {
    // Each of these pairs of bits holds one of three values.
    let pairs = if table.prefix == dwarf::FLAGS.prefix {
        [flag::Public, flag::VirtualInheritance]
    } else {
        [0, 0]
    };
    let parts = std::iter::from_fn(move || {
        let lowest = Some(flags & flags.wrapping_neg()).filter(|&bit| bit != 0)?;
        let part = flags & pairs.into_iter().find(|pair| pair & lowest != 0).unwrap_or(lowest);
        flags ^= part;
        Some(part)
    });
    parts.filter_map(|part| Some((part, table.name(part)?)))
}

/// The nearest DWARF 5 language to one of DWARF 6, which names languages without a version.
fn language_by_name(code: u32) -> u32 {
    let name = dwarf::LANGUAGE_NAMES.name(code).unwrap_or_default();
    match name.trim_start_matches(dwarf::LANGUAGE_NAMES.prefix) {
        "Ada" => language::Ada95,
        "Cobol" => language::Cobol85,
        "Fortran" => language::Fortran90,
        "Pascal" => language::Pascal83,
        "OpenCL_C" => language::OpenCL,
        "Metal" => language::C_plus_plus,
        same => dwarf::LANGUAGES.value(format!("DW_LANG_{same}").as_bytes()).unwrap_or(language::C),
    }
}
