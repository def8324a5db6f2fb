//! Which debug nodes and references the chosen release of the dialect can hold.

use std::ops::Range;

use crate::ir::{DiNode, Entity, Field, MdId, MdValue, Module, NodeKind};
use crate::options::{MlirVersion, Options};
use crate::parallel;
use crate::verify::is_definition;
use crate::vocabulary::dialect_metadata::rows::{Key, Row, di_null_type};
use crate::vocabulary::dialect_metadata::{Class, DiAttribute, Parameter, Syntax};
use crate::vocabulary::dwarf::{self, flag, tag};
use crate::vocabulary::{DiField, DiKind};

/// A node's fields, in the order of its attribute's parameters.
pub struct Arguments {
    pub values: [MdValue; MOST_PARAMETERS],
    /// Those that it has.
    pub given: Parameters,
    /// Those that refer to a node.
    pub nodes: Parameters,
}

const MOST_PARAMETERS: usize = 16;

/// Some of an attribute's parameters, a bit for each. It yields their indices, in order.
#[derive(Clone, Copy, Default)]
pub struct Parameters(pub u32);

impl Iterator for Parameters {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let index = (self.0 != 0).then(|| self.0.trailing_zeros())?;
        self.0 &= self.0 - 1;
        Some(index as usize % MOST_PARAMETERS)
    }
}

/// For each kind and field, the index of its parameter; past the end if it has none.
static PARAMETER_INDEX: [[u8; DiField::ALL.len()]; DiKind::ALL.len()] = {
    let mut table = [[u8::MAX; DiField::ALL.len()]; DiKind::ALL.len()];
    let mut kind = 0;
    while kind < table.len() {
        if let Some(attribute) = attribute_of(DiKind::ALL[kind]) {
            assert!(attribute.parameters.len() <= MOST_PARAMETERS);
            let mut index = 0;
            while index < attribute.parameters.len() {
                table[kind][attribute.parameters[index].field as usize] = index as u8;
                index += 1;
            }
        }
        kind += 1;
    }
    table
};

/// Whether a type is written as an unspecified one of the same name and size, for want of a form.
/// Leaving it out would make its users `void`.
pub const fn is_opaque(kind: DiKind) -> bool {
    matches!(kind, DiKind::FixedPointType | DiKind::SubrangeType)
}

#[inline]
pub const fn attribute_of(kind: DiKind) -> Option<&'static DiAttribute> {
    if is_opaque(kind) { DiKind::BasicType } else { kind }.attribute()
}

#[inline]
pub fn parameters_of(kind: DiKind) -> &'static [Parameter] {
    attribute_of(kind).map_or(&[], |attribute| attribute.parameters)
}

#[inline]
pub fn parameter_index(kind: DiKind, field: DiField) -> u8 {
    PARAMETER_INDEX[kind as usize][field as usize]
}

/// The row of a kind that has an attribute.
pub fn row_of(kind: DiKind) -> &'static Row {
    attribute_of(kind).map_or(di_null_type::ROW, |attribute| &attribute.row)
}

/// The key of a field that has a parameter.
pub fn key_of(kind: DiKind, field: DiField) -> Key {
    DiAttribute::FIRST_PARAMETER + parameter_index(kind, field)
}

pub struct Forms<'m> {
    pub module: &'m Module<'m>,
    pub version: MlirVersion,
    drops_elements: bool,
    is_bytecode: bool,
    /// [`PARAMETER_INDEX`], without what the release lacks.
    indices: Box<[[u8; DiField::ALL.len()]; DiKind::ALL.len()]>,
    /// For each kind, the parameters that may be written though its node lacks them.
    pub implied: [Parameters; DiKind::ALL.len()],
    /// The kind of each debug node that has a form.
    pub kinds: Vec<Option<DiKind>>,
}

impl<'m> Forms<'m> {
    pub fn new(module: &'m Module<'m>, options: &Options) -> Self {
        let drops_elements = options.conventions.drop_composite_elements;
        let (version, mut indices) = (options.mlir_version, Box::new(PARAMETER_INDEX));
        let mut implied = [Parameters::default(); _];
        for &kind in DiKind::ALL {
            for (index, parameter) in parameters_of(kind).iter().enumerate() {
                if parameter.since > version {
                    indices[kind as usize][parameter.field as usize] = u8::MAX;
                }
                let is_implied = parameter.is_required(version)
                    || matches!(
                        (kind, parameter.field),
                        (_, DiField::IsDefinition) | (DiKind::Subprogram, DiField::Type)
                    );
                implied[kind as usize].0 |= u32::from(is_implied) << index;
            }
        }
        let (is_bytecode, kinds) = (options.emit_bytecode, Vec::new());
        let forms = Self { module, version, drops_elements, is_bytecode, indices, implied, kinds };
        let kinds = |ids: Range<usize>| {
            let (mut kinds, first) = (vec![None; ids.len()], ids.start);
            for id in module.metadata.ids_where(ids, |kind| matches!(kind, NodeKind::Di(_))) {
                kinds[id.index() - first] = forms.kind_with_form(id);
            }
            kinds
        };
        Self { kinds: parallel::flat_map(module.metadata.len(), &kinds), ..forms }
    }

    /// Sorts the fields of `node` by parameter, and hands those that have none to `left_over`.
    #[inline]
    pub fn arguments(&self, node: DiNode<'_>, mut left_over: impl FnMut(Field)) -> Arguments {
        let indices = &self.indices[node.kind as usize];
        let (mut arguments, mut given, mut nodes) = ([MdValue::Null; _], 0, 0);
        for &field in node.fields {
            match usize::from(indices[field.key as usize]) {
                index @ ..MOST_PARAMETERS => {
                    arguments[index] = field.value();
                    given |= 1 << index;
                    nodes |= u32::from(matches!(field.value(), MdValue::Node(_))) << index;
                }
                _ => left_over(field),
            }
        }
        let unwanted = match node.kind {
            // A vector type is invalid without its subrange.
            DiKind::CompositeType if self.drops_elements => {
                (node.small(DiField::Flags) & flag::Vector == 0).then_some(DiField::Elements)
            }
            // These lead back to the subprogram, and only a definition can close a cycle.
            DiKind::Subprogram if !is_definition(node) => Some(DiField::RetainedNodes),
            // No back edge can lead to a variant part, and a member's place in it says the same.
            DiKind::DerivedType => {
                let scope = arguments[usize::from(parameter_index(node.kind, DiField::Scope))];
                let scope = scope.as_node().and_then(|id| self.module.metadata.di(id));
                let is_variant = |it: DiNode<'_>| {
                    matches!(it.small(DiField::Tag), tag::variant_part | tag::variant)
                };
                scope.is_some_and(is_variant).then_some(DiField::Scope)
            }
            DiKind::Module | DiKind::CommonBlock | DiKind::StringType | DiKind::GenericSubrange
                if self.is_bytecode =>
            {
                self.leave_identities(node.kind, &mut arguments, Parameters(nodes), &mut left_over);
                None
            }
            _ => None,
        };
        if let Some(key) = unwanted {
            let argument = &mut arguments[usize::from(parameter_index(node.kind, key))];
            if *argument != MdValue::Null {
                left_over(Field::new(key, std::mem::replace(argument, MdValue::Null)));
            }
        }
        Arguments { values: arguments, given: Parameters(given), nodes: Parameters(nodes) }
    }

    /// Bytecode has attributes of this `kind` only as text, in which a `distinct` one is a copy.
    #[cold]
    fn leave_identities(
        &self,
        kind: DiKind,
        arguments: &mut [MdValue],
        nodes: Parameters,
        left_over: &mut dyn FnMut(Field),
    ) {
        for index in nodes {
            let field = Field::new(parameters_of(kind)[index].field, arguments[index]);
            match arguments[index].as_node().and_then(|id| self.kind_with_form(id)) {
                Some(DiKind::File | DiKind::Module) => continue,
                // The copy lists the module's variables, as if it were compiled by itself.
                Some(DiKind::CompileUnit) if kind == DiKind::Module => {}
                _ => arguments[index] = MdValue::Null,
            }
            left_over(field);
        }
    }

    #[inline]
    fn kind_with_form(&self, id: MdId) -> Option<DiKind> {
        let kind = self.held_kind(id)?;
        let entity = || self.held_kind(self.module.metadata.di(id)?.node(DiField::Entity)?);
        (kind != DiKind::ImportedEntity || entity().is_some()).then_some(kind)
    }

    /// The kind of a debug node, if the release has an attribute for such a node.
    #[inline(always)]
    fn held_kind(&self, id: MdId) -> Option<DiKind> {
        let metadata = &self.module.metadata;
        let NodeKind::Di(kind) = metadata.kind(id) else { return None };
        let has_tag = |node: DiNode<'_>| match node.small(DiField::Tag) {
            // A static member is invalid without its flag.
            tag::variable => self.version.holds(kind, DiField::Flags),
            ..=tag::immutable_type => true,
            rare => dwarf::TAGS.name(rare).is_some(),
        };
        let is_held = attribute_of(kind).is_some_and(|attribute| attribute.since <= self.version)
            && (kind != DiKind::DerivedType || metadata.di(id).is_some_and(has_tag));
        is_held.then_some(kind)
    }

    /// `id`, if it has a form that a parameter of this class takes.
    #[inline]
    pub fn of_class(&self, class: Class, id: Option<MdId>) -> Option<MdId> {
        id.filter(|&id| self.kinds[id.index()].is_some_and(|kind| class.has(kind)))
    }

    /// Whether an import, its scope and what it names are only namespaces and files.
    fn imports_namespace(&self, import: MdId) -> bool {
        const MAX_DEPTH: usize = 64;
        let metadata = &self.module.metadata;
        let Some(import) = metadata.di(import) else { return false };
        let is_free = |mut scope: Option<MdId>| {
            for _ in 0..MAX_DEPTH {
                match scope.and_then(|id| metadata.di(id)) {
                    Some(node) if node.kind == DiKind::Namespace => {
                        scope = node.node(DiField::Scope)
                    }
                    end => return end.is_none_or(|node| node.kind == DiKind::File),
                }
            }
            false
        };
        import.node(DiField::Elements).is_none()
            && is_free(import.node(DiField::Scope))
            && is_free(import.node(DiField::Entity))
    }

    /// The items that the attribute of `node` has of its list `field`; `None` is a null type.
    pub fn held_items(&self, node: DiNode<'_>, field: DiField) -> Vec<Option<MdId>> {
        let (index, mut items) = (usize::from(parameter_index(node.kind, field)), Vec::new());
        if let Some(parameter) = parameters_of(node.kind).get(index) {
            let value = self.arguments(node, drop).values[index];
            self.references(parameter.syntax, value, |item| items.push(item));
        }
        items
    }

    /// Calls `visit` with each node that `value` gives to a parameter; `None` is a null type.
    #[inline(always)]
    pub fn references(&self, syntax: Syntax, value: MdValue, mut visit: impl FnMut(Option<MdId>)) {
        let MdValue::Node(id) = value else { return };
        let metadata = &self.module.metadata;
        let taken = |class, id| self.of_class(class, id);
        let single = match syntax {
            Syntax::List(class @ Class::NamespaceImport) => {
                let items = metadata.tuple(value).unwrap_or_default().iter();
                return (items.map(|item| taken(class, item.as_node())))
                    .filter(|item| item.is_some_and(|import| self.imports_namespace(import)))
                    .for_each(visit);
            }
            Syntax::List(class) => {
                let items = metadata.tuple(value).unwrap_or_default().iter();
                return (items.map(|item| taken(class, item.as_node())))
                    .filter(|item| item.is_some() || class == Class::Type)
                    .for_each(visit);
            }
            // A scope without a form gives way to the one around it.
            Syntax::Node(Class::Scope) => taken(Class::Scope, Some(id))
                .or_else(|| taken(Class::Scope, metadata.di(id)?.node(DiField::Scope))),
            Syntax::Node(class) => taken(class, Some(id)),
            Syntax::Bound => taken(Class::Variable, Some(id)),
            _ => None,
        };
        if single.is_some() {
            visit(single);
        }
    }
}
