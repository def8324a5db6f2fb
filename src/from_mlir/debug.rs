//! Debug nodes and expressions, by the table of `vocabulary::dialect_metadata`.

use bstr::ByteSlice;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::content::{ByContent, Digest};
use super::{Builder, Built};
use crate::ascii::is_same;
use crate::ir::{
    Attachment, AttachmentKind, DiNode, ExprId, Field, GlobalId, MdId, MdValue, Node, TypeId,
};
use crate::mlir::document::{Attr, EXPRESSION, Entry, NodeId, Operation};
use crate::vocabulary::dialect_metadata::rows::{di_annotation, di_null_type};
use crate::vocabulary::dialect_metadata::{
    DiAttribute, EMISSION_KINDS, NamedMd, Parameter, Syntax,
};
use crate::vocabulary::dwarf::{self, Names, flag, subprogram_flag, tag};
use crate::vocabulary::{DiField, DiKind, FieldSyntax, MdKind};

type Fields = SmallVec<[Field; 16]>;

#[derive(Default)]
pub struct Units {
    /// Each compile unit, with the global variables that it will list.
    globals: IndexMap<MdId, Vec<MdValue>, FxBuildHasher>,
    /// The global variables whose scope leads to no unit, as a namespace does not.
    unplaced: Vec<MdValue>,
    /// Equal attributes are one in MLIR, however often the text spells them.
    by_content: ByContent<MdId>,
}

/// Whether LLVM's parser refuses a node in which this field is missing or `null`.
fn is_essential(kind: DiKind, field: DiField) -> bool {
    use DiKind::*;
    match kind {
        CompileUnit => field == DiField::File,
        LexicalBlock | LexicalBlockFile | LocalVariable | Label => field == DiField::Scope,
        _ => false,
    }
}

/// The value that LLVM would not assume for a field that the dialect leaves out.
fn unwritten(kind: DiKind, field: DiField) -> Option<MdValue> {
    match (kind, field) {
        (DiKind::CompileUnit, DiField::Language)
        | (DiKind::Subprogram, DiField::SpFlags)
        | (DiKind::GlobalVariable, DiField::IsDefinition) => Some(MdValue::Int(0)),
        _ if kind.required_fields().iter().all(|&required| required != field) => None,
        _ if matches!(field.syntax(kind), FieldSyntax::Node) => Some(MdValue::Null),
        _ => Some(MdValue::Int(0)),
    }
}

/// Flags without their prefix, joined by `|`.
fn flags(names: &Names, written: &[u8]) -> Option<u32> {
    written.split(|&byte| byte == b'|').try_fold(0, |flags, word| {
        let flag = match word.trim_ascii() {
            b"Bit0" => flag::Private,
            b"Bit1" => flag::Protected,
            // The dialect gives the three models one bit.
            b"MultipleInheritance" | b"VirtualInheritance" => flag::SingleInheritance,
            word => names.value_of_suffix(word)?,
        };
        Some(flags | flag)
    })
}

impl<'a> Builder<'_, 'a> {
    #[inline]
    pub(super) fn debug_kind(&self, node: NodeId) -> Option<DiKind> {
        self.document.nodes[node].debug_kind
    }

    /// Whether `node` is of a kind that the code of a function names.
    pub(super) fn is_local(&self, node: NodeId) -> bool {
        use DiKind::*;
        matches!(
            self.debug_kind(node),
            Some(Subprogram | LexicalBlock | LexicalBlockFile | LocalVariable)
        )
    }

    fn debug_attribute(&self, node: NodeId) -> Built<&'static DiAttribute> {
        self.debug_kind(node).and_then(DiKind::attribute).ok_or_else(|| self.unknown_node(node))
    }

    /// What the debug node `node` has for `field`.
    pub(super) fn written_field(&self, node: NodeId, field: DiField) -> Option<Attr> {
        let parameters = self.debug_kind(node)?.attribute()?.parameters;
        self.document.param(node, parameters.iter().find(|it| it.field == field)?.name)
    }

    /// Whether `mlir-translate` makes this node distinct.
    fn is_distinct(&self, node: NodeId, kind: DiKind) -> bool {
        let word = |field| self.document.word(self.written_field(node, field)?);
        match kind {
            DiKind::CompileUnit | DiKind::GlobalVariable => true,
            DiKind::LexicalBlock | DiKind::LexicalBlockFile => true,
            DiKind::Subprogram => (word(DiField::SpFlags)
                .and_then(|word| flags(&dwarf::SUBPROGRAM_FLAGS, word)))
            .is_some_and(|flags| flags & subprogram_flag::Definition != 0),
            DiKind::CompositeType => matches!(
                word(DiField::Tag).and_then(|word| dwarf::TAGS.value(word)),
                Some(
                    tag::class_type | tag::enumeration_type | tag::structure_type | tag::union_type
                )
            ),
            _ => false,
        }
    }

    /// The id of a node whose fields come later.
    pub(super) fn reserve_debug_node(&mut self, node: NodeId) -> Built<MdId> {
        let kind = self.debug_attribute(node)?.kind;
        let may_recur =
            matches!(kind, DiKind::CompileUnit | DiKind::Subprogram | DiKind::CompositeType);
        if !may_recur {
            return Err(self.malformed(self.document.nodes[node].name));
        }
        Ok(self.add_debug_node(node, kind, &[]))
    }

    fn add_debug_node(&mut self, node: NodeId, kind: DiKind, fields: &[Field]) -> MdId {
        let distinct = self.is_distinct(node, kind);
        let id =
            self.module.metadata.add(Node::Di(DiNode::new(kind, fields)), distinct, self.offset);
        if kind == DiKind::CompileUnit {
            self.units.globals.insert(id, Vec::new());
        }
        id
    }

    /// Makes `node`, whose parts are made, or gives its `reserved` id its fields.
    pub(super) fn debug_node(&mut self, node: NodeId, reserved: Option<MdId>) -> Built<MdValue> {
        let name = self.document.nodes[node].name;
        if self.debug_kind(node).is_some() {
            return self.debug_node_of_fields(node, reserved);
        }
        if self.document.is(node, di_null_type::ROW) {
            return Ok(MdValue::Null);
        } else if name == EXPRESSION.as_bytes() {
            return self.debug_expression(node).ok_or_else(|| self.malformed(name));
        } else if self.document.is(node, di_annotation::ROW) {
            return self.strings(node).ok_or_else(|| self.malformed(name));
        }
        Err(self.unknown_node(node))
    }

    fn debug_node_of_fields(&mut self, node: NodeId, reserved: Option<MdId>) -> Built<MdValue> {
        let attribute = self.debug_attribute(node)?;
        let (kind, fields) = (attribute.kind, self.fields(node, attribute)?);
        let content = DiNode::new(kind, &fields);
        let (metadata, digest) = (&self.module.metadata, Digest::of((kind, content.fields)));
        let is_same =
            |id| metadata.di(id).is_some_and(|it| (it.kind, it.fields) == (kind, content.fields));
        let id = match (reserved, self.units.by_content.find(digest, is_same)) {
            (Some(id), same) => {
                self.module.metadata.replace(id, Node::Di(content));
                if same.is_none()
                    && self.document.fields(node, &attribute.row, [DiAttribute::ID]) == [None]
                {
                    self.units.by_content.add(digest, id);
                }
                id
            }
            (None, Some(same)) => same,
            (None, None) => {
                let id = self.add_debug_node(node, kind, &fields);
                self.units.by_content.add(digest, id)
            }
        };
        Ok(MdValue::Node(id))
    }

    /// The fields of `node`, in the order of the table.
    fn fields(&mut self, node: NodeId, attribute: &DiAttribute) -> Built<Fields> {
        let document = self.document;
        let DiAttribute { kind, parameters, .. } = *attribute;
        let identities = &attribute.row.parameters[..DiAttribute::FIRST_PARAMETER.into()];
        let mut written: [&[Entry<'a>]; 16] = [&[]; _];
        if kind == DiKind::File {
            let [_, _] = document.params(node) else {
                return Err(self.malformed(attribute.mnemonic));
            };
            (written[0], written[1]) = document.params(node).split_at(1);
        } else {
            let mut next = 0;
            for list in document.param_lists(node) {
                // Printers keep the order of the table.
                let is_named =
                    |&index: &usize| is_same(parameters[index].name.as_bytes(), list[0].key);
                match (next..parameters.len()).find(is_named).or_else(|| (0..next).find(is_named)) {
                    Some(index) => (written[index], next) = (list, index + 1),
                    None if identities.iter().any(|name| name.as_bytes() == list[0].key) => {}
                    None if list[0].key.is_empty() => {
                        return Err(self.malformed(attribute.mnemonic));
                    }
                    None => self.ignore(list[0].key, kind.ll()),
                }
            }
        }
        let mut fields = Fields::new();
        for (index, parameter) in parameters.iter().enumerate() {
            let list = written[index];
            let value = match list {
                [] => MdValue::Null,
                _ => self
                    .field(kind, parameter, list)
                    .ok_or_else(|| self.malformed(parameter.name))?,
            };
            let key = parameter.field;
            if value == MdValue::Null && is_essential(kind, key) {
                return Err(self.malformed(parameter.name));
            }
            let value = match (value, parameter.syntax) {
                (MdValue::Null, _) if key == DiField::Types => Some(self.tuple(&[])),
                (MdValue::Null, _) if key == DiField::Expr => Some(MdValue::Expr(ExprId::EMPTY)),
                (MdValue::Null, Syntax::Text) if kind.required_fields().contains(&key) => {
                    Some(MdValue::Text(self.text(Default::default())))
                }
                (MdValue::Null, _) => unwritten(kind, key),
                _ => Some(value),
            };
            if let Some(value) = value {
                fields.push(Field::new(key, value));
            }
        }
        // LLVM takes such a member only with a flag that the dialect has no place for.
        let variable = Field::new(DiField::Tag, MdValue::Int(tag::variable));
        if kind == DiKind::DerivedType
            && fields.contains(&variable)
            && !fields.iter().any(|field| field.key == DiField::Flags)
        {
            fields.push(Field::new(DiField::Flags, MdValue::Int(flag::StaticMember)));
        }
        Ok(fields)
    }

    /// The value of one field: `Null` if that is what leaving it out would say, `None` if malformed.
    fn field(
        &mut self,
        kind: DiKind,
        parameter: &Parameter,
        list: &[Entry<'a>],
    ) -> Option<MdValue> {
        let document = self.document;
        let attr = list[0].value;
        let number: i128 = match (parameter.syntax, parameter.field.syntax(kind)) {
            // MLIR 23 has some lists in brackets.
            (Syntax::List(_), _) if document.array(attr).is_some() => {
                let items = document.array(attr)?.iter().map(|&item| self.made(item));
                let items = items.collect::<Option<SmallVec<[_; 16]>>>()?;
                return Some(self.tuple(&items));
            }
            (Syntax::List(_) | Syntax::Annotations, _) => {
                let items = list.iter().map(|item| self.made(item.value));
                let items = items.collect::<Option<SmallVec<[_; 16]>>>()?;
                return Some(self.tuple(&items));
            }
            (Syntax::Flags, FieldSyntax::Flags(names)) => {
                let each = list.iter().map(|item| flags(names, document.word(item.value)?));
                each.reduce(|a, b| Some(a? | b?))??.into()
            }
            _ if list.len() > 1 => return None,
            (Syntax::Text, _) if matches!(attr, Attr::String(text) if text.len == 0) => {
                return Some(MdValue::Null);
            }
            (Syntax::Text, _) => return self.md_text(attr),
            (Syntax::Node(_), _) if kind != DiKind::CompileUnit && self.is_no_file(attr) => {
                return Some(MdValue::Null);
            }
            _ if parameter.field == DiField::ExtraData && !matches!(attr, Attr::Node(_)) => {
                return self.typed_number(attr);
            }
            (Syntax::Node(_) | Syntax::Expression, _) => return self.made(attr),
            (Syntax::Bound, _) => {
                return self
                    .made(attr)
                    .or_else(|| Some(self.integer_field(document.integer(attr)?)));
            }
            (Syntax::OptionalU32, _) => return document.number(attr).map(MdValue::Int),
            (Syntax::Bool, _) => (document.integer(attr)? != 0).into(),
            (Syntax::U32, _) => document.number::<u32>(attr)?.into(),
            (Syntax::U64, _) => document.number::<u64>(attr)?.into(),
            (Syntax::EmissionKind, _) => document.case(attr, &EMISSION_KINDS)? as i128,
            (Syntax::Named, FieldSyntax::Named(names)) => names.value(document.word(attr)?)?.into(),
            _ => return None,
        };
        Some(if number == 0 { MdValue::Null } else { self.integer_field(number) })
    }

    pub(super) fn integer_field(&mut self, number: i128) -> MdValue {
        match u32::try_from(number) {
            Ok(small) => MdValue::Int(small),
            Err(_) => MdValue::Number(self.text(number.to_string().into_bytes().into())),
        }
    }

    /// Where the dialect needs a file and LLVM has none, one without a name stands in.
    fn is_no_file(&self, attr: Attr) -> bool {
        let is_empty =
            |param: &Entry<'_>| matches!(param.value, Attr::String(text) if text.len == 0);
        matches!(attr, Attr::Node(file)
            if self.debug_kind(file) == Some(DiKind::File) && self.document.params(file).iter().all(is_empty))
    }

    fn debug_expression(&mut self, node: NodeId) -> Option<MdValue> {
        let document = self.document;
        let operations = match document.params(node) {
            [] => &[],
            [list] => document.array(list.value)?,
            _ => return None,
        };
        let mut words = Vec::new();
        for &operation in operations {
            let (name, arguments) = match operation {
                Attr::Node(node) => (document.nodes[node].name, document.params(node)),
                _ => (document.word(operation)?, &[][..]),
            };
            words.push(dwarf::OPERATIONS.value(name)?.into());
            for &Entry { value, .. } in arguments {
                let encoding = || dwarf::ENCODINGS.value(document.word(value)?).map(i128::from);
                words.push(document.integer(value).or_else(encoding)? as u64);
            }
        }
        Some(MdValue::Expr(self.module.metadata.expressions.intern(words.into())))
    }

    fn attach(&mut self, global: GlobalId, value: MdValue) {
        let attachment = Attachment { kind: AttachmentKind::Known(MdKind::Dbg), value };
        self.module.globals[global].attachments.push(attachment);
    }

    /// Gives a function the subprogram in its location.
    pub(super) fn describe_function(&mut self, id: GlobalId, function: &Operation) -> Built {
        match self.subprogram_of(function) {
            // A declaration cannot have the subprogram of a definition.
            Some(node)
                if !self.has_region(function) && self.is_distinct(node, DiKind::Subprogram) =>
            {
                self.ledger.lose("DISubprogram", "function", self.offset);
            }
            Some(node) => {
                let subprogram = self.metadata(Attr::Node(node))?;
                self.attach(id, subprogram);
            }
            None => {}
        }
        Ok(())
    }

    /// Attaches `expression` to a variable, and notes it for the unit that its scope leads to.
    pub(super) fn describe_variable(&mut self, id: GlobalId, expression: Attr) -> Built {
        let expression = self.metadata(expression)?;
        self.attach(id, expression);
        let metadata = &self.module.metadata;
        let mut node = expression.as_node();
        // A variable, a common block and a subprogram are the most that can lie in between.
        for _ in 0..4 {
            node = node.and_then(|id| metadata.di(id)).map_or(node, |inner| match inner.kind {
                DiKind::GlobalVariableExpression => inner.node(DiField::Var),
                DiKind::GlobalVariable | DiKind::Module | DiKind::CommonBlock => {
                    inner.node(DiField::Scope)
                }
                DiKind::Subprogram => inner.node(DiField::Unit),
                _ => node,
            });
        }
        let globals = node.and_then(|unit| self.units.globals.get_mut(&unit));
        globals.unwrap_or(&mut self.units.unplaced).push(expression);
        Ok(())
    }

    /// Lists the compile units and their variables, and adds the flags that debug info needs.
    pub(super) fn finish_units(&mut self) {
        // A debugger sees only the variables that some unit lists.
        if let Some((_, globals)) = self.units.globals.first_mut() {
            globals.append(&mut self.units.unplaced);
        }
        for (unit, globals) in std::mem::take(&mut self.units.globals) {
            self.add_named("llvm.dbg.cu", MdValue::Node(unit));
            if !globals.is_empty() {
                let listed = Field::new(DiField::Globals, self.tuple(&globals));
                let fields = self.module.metadata.di(unit).map_or(&[][..], |unit| unit.fields);
                let fields = [fields, &[listed]].concat();
                let node = DiNode::new(DiKind::CompileUnit, &fields);
                self.module.metadata.replace(unit, Node::Di(node));
            }
        }
        // A module that has the version has its own flags, and among them any wish for CodeView.
        if !self.units.by_content.is_empty() && self.default_flag("Debug Info Version", 3) {
            let triple = self.module.triple.as_deref().unwrap_or_default();
            if triple.contains_str("windows-msvc") {
                self.default_flag("CodeView", 1);
            }
        }
    }

    /// Adds a module flag; `false` if the module has one with this key.
    fn default_flag(&mut self, key: &'static str, value: i64) -> bool {
        const WARNING: i64 = 2;
        let text = MdValue::Text(self.text(key.as_bytes().into()));
        let metadata = &self.module.metadata;
        let has_key = |&flag| metadata.tuple(flag).is_some_and(|flag| flag.get(1) == Some(&text));
        let is_missing = !metadata.named_operands(NamedMd::ModuleFlags.ll()).iter().any(has_key);
        if is_missing {
            let value = self.md_int(TypeId::I32, value);
            self.add_flag(WARNING, key.as_bytes().into(), value);
        }
        is_missing
    }
}
