//! Makes the record of one debug attribute.

use std::hint::black_box;
use std::ops::Range;

use super::DebugInfo;
use super::form::{Parameters, attribute_of, is_opaque, key_of, parameter_index, row_of};
use super::graph::{Edge, Vertex};
use super::losses::Tally;
use super::unroll::{AttrId, Attribute, Role};
use crate::ir::{DiNode, Entity, Field, MdValue, Module, sign_extend};
use crate::mlir::metadata::{Alias, Definitions, Record, Value};
use crate::vocabulary::dialect_metadata::rows::{Key, array, di_annotation, di_null_type};
use crate::vocabulary::dialect_metadata::{
    Class, DiAttribute, EMISSION_KINDS, NAMEABLE_FLAGS, Parameter, Syntax,
};
use crate::vocabulary::dwarf::{self, flag, language, tag};
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

const NULL_TYPE: Value<'_> = Value::Attribute(di_null_type::ROW, 0);
const NO_NAME: Value<'_> = Value::Text(b"");

const BATCH: usize = 64;

impl DebugInfo<'_> {
    /// Defines the alias for `void`, if a list may need it.
    pub fn define_void(&self, out: &mut dyn Definitions) {
        if self.graph.edges.iter().any(|edge| { edge.target }.is_none()) {
            out.attribute(Alias::VOID, &Record::of(NULL_TYPE));
        }
    }

    /// Defines these attributes, and counts what they leave out of their nodes.
    pub fn define_all<'d>(
        &'d self,
        out: &mut dyn Definitions,
        all: Range<usize>,
        record: &mut Record<'d>,
        tally: &mut Tally,
    ) {
        for first in all.clone().step_by(BATCH) {
            let batch = first..all.end.min(first + BATCH);
            self.preload(batch.clone());
            for id in batch.map(AttrId::new) {
                self.describe(record, id, tally);
                out.attribute(self.alias(id), record);
            }
        }
    }

    /// A node, its fields, its names and their bytes each miss the cache. Met one level at a time
    /// for a whole batch, those misses overlap.
    fn preload(&self, batch: Range<usize>) {
        let module = self.forms.module;
        let mut nodes = [&[][..]; BATCH];
        for (place, attribute) in self.attributes.all.items[batch].iter().enumerate() {
            let node = module.metadata.di(self.graph.vertices[attribute.vertex].node);
            nodes[place] = node.map_or(&[], |node| node.fields);
        }
        let mut sum = 0;
        for fields in nodes {
            sum ^= fields.last().map_or(0, |field| field.key as u8);
        }
        for fields in nodes {
            for text in fields.iter().take(2).filter_map(|field| module.md_text(field.value())) {
                sum ^= text.last().unwrap_or(&0);
            }
        }
        black_box(sum);
    }

    fn describe<'d>(&'d self, record: &mut Record<'d>, id: AttrId, tally: &mut Tally) {
        let attribute = &self.attributes.all[id];
        let vertex = &self.graph.vertices[attribute.vertex];
        let module = self.forms.module;
        let (Some(node), Some(form)) = (module.metadata.di(vertex.node), attribute_of(vertex.kind))
        else {
            return;
        };
        let record = record.start(&form.row);
        let tally = Some(tally).filter(|_| attribute.role == Role::Original);
        let mut arguments = Arguments { info: self, module, vertex, node, record, key: 0, tally };
        if attribute.role == Role::BackEdge {
            return arguments.back_edge(id);
        }
        arguments.identities(id, attribute);
        arguments.parameters(attribute, form.parameters);
    }
}

/// Adds the arguments of one attribute to its record.
struct Arguments<'a, 'd> {
    info: &'d DebugInfo<'d>,
    module: &'d Module<'d>,
    vertex: &'d Vertex,
    node: DiNode<'d>,
    record: &'a mut Record<'d>,
    /// That of the parameter at hand.
    key: Key,
    /// `None` for a copy, so that a loss counts once.
    tally: Option<&'a mut Tally>,
}

impl<'d> Arguments<'_, 'd> {
    #[inline]
    fn add(&mut self, value: Value<'d>) {
        self.record.add(self.key, value);
    }

    fn lose(&mut self, key: DiField, value: MdValue) {
        if let Some(tally) = &mut self.tally {
            tally.field(self.info, self.vertex.node, self.node, Field::new(key, value));
        }
    }

    /// Adds an identity that no node of the input has.
    fn fresh_identity(&mut self, key: Key, id: AttrId) {
        self.record.add(key, Value::Distinct((self.module.metadata.len() + id.index()) as u32));
    }

    fn back_edge(&mut self, id: AttrId) {
        self.fresh_identity(DiAttribute::RECURSION_ID, id);
        if self.info.forms.version.marks_back_edges() {
            self.record.add(DiAttribute::IS_BACK_EDGE, Value::Bool(true));
        } else {
            self.record.add(key_of(self.node.kind, DiField::Tag), tag_case(tag::null));
        }
    }

    fn identities(&mut self, id: AttrId, attribute: &Attribute) {
        if let Some(back_edge) = attribute.bound {
            self.fresh_identity(DiAttribute::RECURSION_ID, back_edge);
        }
        if self.vertex.is_definition || self.node.kind == DiKind::CompileUnit {
            self.fresh_identity(DiAttribute::ID, id);
        }
    }

    fn parameters(&mut self, attribute: &Attribute, parameters: &[Parameter]) {
        let info = self.info;
        let mut arguments =
            info.forms.arguments(self.node, |field| self.lose(field.key, field.value()));
        let mut edges = info.graph.edges(attribute.vertex);
        let mut targets = &info.attributes.targets[attribute.first_target as usize..];
        let mut has_list = false;
        let mut wanted = arguments.given.0 | info.forms.implied[self.node.kind as usize].0;
        if self.vertex.is_declaration {
            let index = usize::from(parameter_index(self.node.kind, DiField::Flags));
            arguments.values[index] = MdValue::Int(self.node.small(DiField::Flags) | flag::FwdDecl);
            wanted |= 1 << index;
        }
        for index in Parameters(wanted) {
            let (parameter, value, index) =
                (&parameters[index], arguments.values[index], index as u8);
            let is_required = parameter.is_required(info.forms.version);
            // Only `--lossless` leaves a subprogram without the type that the release needs.
            if value == MdValue::Null
                && (self.node.kind, parameter.field) == (DiKind::Subprogram, DiField::Type)
                && info.forms.version.needs_subprogram_types()
            {
                let key = DiAttribute::FIRST_PARAMETER + index;
                self.record.nest(key, row_of(DiKind::SubroutineType), &[]);
                continue;
            }
            if value == MdValue::Null && !is_required && parameter.field != DiField::IsDefinition {
                continue;
            }
            self.key = DiAttribute::FIRST_PARAMETER + index;
            let count = edges.iter().take_while(|edge| edge.parameter == index).count();
            let (own_edges, own_targets);
            (own_edges, edges) = edges.split_at(count);
            (own_targets, targets) = targets.split_at(count);
            match parameter.syntax {
                Syntax::Node(_) if matches!(value, MdValue::Const(_)) => {
                    self.integer(parameter, value)
                }
                Syntax::Node(class) => self.reference(parameter, class, value, own_targets),
                Syntax::Bound if count > 0 => {
                    self.reference(parameter, Class::Variable, value, own_targets)
                }
                Syntax::List(class)
                    if count > 0 && info.forms.version.brackets(parameter.field) =>
                {
                    let list = self.record.open(self.key, array::ROW);
                    self.key = array::items;
                    self.list(parameter, class, value, own_edges, own_targets);
                    self.record.close(list);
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

    #[inline(always)]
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
            if self.node.kind == DiKind::LexicalBlock
                && class == Class::Scope
                && let Some(number) = self.info.separators.of(self.vertex.node)
            {
                return self.info.add_separated(self.record, self.key, target, number);
            }
            return self.add(Value::Alias(self.info.alias(target)));
        }
        let was_cut = !targets.is_empty();
        if !was_cut {
            self.lose(parameter.field, value);
        }
        match class {
            Class::Type if was_cut => self.unknown_type(),
            _ if !parameter.is_required(self.info.forms.version) => {}
            Class::Type => self.add(NULL_TYPE),
            Class::Variable => self.add(Value::Expression(&[])),
            _ => self.stand_in(
                DiKind::File,
                [(DiField::Filename, NO_NAME), (DiField::Directory, NO_NAME)],
            ),
        }
    }

    /// The value of a static member or a variant, or the storage offset of a bit-field.
    fn integer(&mut self, parameter: &Parameter, value: MdValue) {
        let is_taken = parameter.field == DiField::ExtraData
            && self.info.forms.version.has_integer_extra_data();
        match self.sized_integer(value).filter(|_| is_taken) {
            // MLIR spells an `i1` as a word.
            Some((number, 1)) => self.add(Value::Bool(number != 0)),
            Some((number, width)) => self.add(Value::Integer(number, width)),
            None => self.lose(parameter.field, value),
        }
    }

    /// A constant's signed value and its width.
    fn sized_integer(&self, value: MdValue) -> Option<(i64, u32)> {
        let MdValue::Const(id) = value else { return None };
        let constant = &self.module.constants[id];
        let width = self.module.types.int_bits(constant.ty)?;
        Some((sign_extend(constant.as_int()?, width), width))
    }

    fn unknown_type(&mut self) {
        let fields = [(DiField::Tag, tag_case(tag::unspecified_type)), (DiField::Name, NO_NAME)];
        self.stand_in(DiKind::BasicType, fields);
    }

    fn stand_in(&mut self, kind: DiKind, fields: [(DiField, Value<'d>); 2]) {
        let arguments = fields.map(|(field, value)| (key_of(kind, field), value));
        self.record.nest(self.key, row_of(kind), &arguments);
    }

    /// Returns whether it added any item.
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
        let mut has_any = false;
        for (edge, &target) in edges.iter().zip(targets) {
            match (target, edge.target) {
                (Some(target), _) => self.add(Value::Alias(self.info.alias(target))),
                _ if class != Class::Type => continue,
                (None, Some(_)) => self.unknown_type(),
                (None, None) => self.add(Value::Alias(Alias::VOID)),
            }
            has_any = true;
        }
        has_any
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
            let arguments = [
                (di_annotation::name, Value::Text(name)),
                (di_annotation::value, Value::Text(text)),
            ];
            self.record.nest(self.key, di_annotation::ROW, &arguments);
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
                    self.add(Value::Text(text));
                }
            }
            (Syntax::Bool, _) => {
                let by_default = value == MdValue::Null && parameter.field == DiField::IsDefinition;
                if small != 0 || by_default || is_required {
                    self.add(Value::Bool(small != 0 || by_default));
                }
            }
            (Syntax::U32 | Syntax::U64 | Syntax::OptionalU32, MdValue::Int(_) | MdValue::Null) => {
                if small != 0 || is_required || parameter.syntax == Syntax::OptionalU32 {
                    self.add(Value::Unsigned(small.into()));
                }
            }
            (Syntax::U64, _) => match self.module.md_int(value).map(u64::try_from) {
                Some(Ok(number)) => self.add(Value::Unsigned(number)),
                _ => self.lose(parameter.field, value),
            },
            (Syntax::Named, _) => self.named(parameter, small, is_required),
            (Syntax::EmissionKind, _) => {
                let kind = if (small as usize) < EMISSION_KINDS.len() { small } else { 0 };
                self.add(Value::Case(EMISSION_KINDS[kind as usize], kind));
            }
            (Syntax::Flags, _) => self.flags(parameter, small),
            (Syntax::Expression, MdValue::Expr(expression)) => {
                self.add(Value::Operations(&self.module.metadata.expressions[expression]));
            }
            (Syntax::Bound, _) => self.bound(parameter, value, is_required),
            _ => {
                self.lose(parameter.field, value);
                match parameter.syntax {
                    _ if !is_required => {}
                    Syntax::Expression => self.add(Value::Operations(&[])),
                    _ => self.add(Value::Unsigned(0)),
                }
            }
        }
    }

    fn bound(&mut self, parameter: &Parameter, value: MdValue, is_required: bool) {
        let module = self.module;
        let number = match value {
            MdValue::Const(_) => self.sized_integer(value).map(|(number, _)| number),
            _ => module.md_int(value).and_then(|number| i64::try_from(number).ok()),
        };
        if number.is_none() && !matches!(value, MdValue::Expr(_)) {
            self.lose(parameter.field, value);
            if !is_required {
                return;
            }
        }
        self.add(match (value, number.unwrap_or(0)) {
            (MdValue::Expr(id), _) => Value::Expression(&module.metadata.expressions[id]),
            // LLVM takes no plain number here; its own parser makes this of one.
            (_, number) if self.node.kind == DiKind::GenericSubrange => {
                Value::ConstantExpression(number)
            }
            (_, number) => Value::Integer(number, 64),
        });
    }

    fn named(&mut self, parameter: &Parameter, written: u32, is_required: bool) {
        let (field, kind) = (parameter.field, self.node.kind);
        let FieldSyntax::Named(table) = field.syntax(kind) else { return };
        let version = self.info.forms.version;
        let case_of = |value| Some(Value::Case(version.dwarf_name(table, value)?, value));
        if let Some(case) = case_of(written).filter(|_| written != 0 && !is_opaque(kind)) {
            return self.add(case);
        }
        self.lose(field, MdValue::Int(written));
        let fallback = match (field, kind) {
            (DiField::Language, _) => {
                language_by_name(self.node.small(DiField::SourceLanguageName))
            }
            (_, DiKind::BasicType) => tag::base_type,
            (_, DiKind::StringType) => tag::string_type,
            _ => tag::unspecified_type,
        };
        if let Some(case) = case_of(fallback).filter(|_| is_required) {
            self.add(case);
        }
    }

    fn flags(&mut self, parameter: &Parameter, written: u32) {
        let FieldSyntax::Flags(table) = parameter.field.syntax(self.node.kind) else { return };
        let is_general = parameter.field == DiField::Flags;
        let mut kept = if is_general { written & NAMEABLE_FLAGS } else { written };
        if is_general && written & flag::MultipleInheritance != 0 {
            kept &= !flag::VirtualInheritance;
        }
        let named = table.flags(kept).fold(0, |named, (bits, _)| named | bits);
        if named != 0 {
            self.add(Value::Flags(table, named));
        }
        if named != written {
            self.lose(parameter.field, MdValue::Int(written & !named));
        }
    }
}

fn tag_case(tag: u32) -> Value<'static> {
    Value::Case(dwarf::TAGS.name(tag).unwrap_or_default(), tag)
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
