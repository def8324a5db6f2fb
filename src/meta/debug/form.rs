//! Which debug nodes and references the chosen release of the dialect can hold.

use rayon::prelude::*;

use crate::ir::{DiNode, Entity, Field, MdId, MdValue, Module};
use crate::options::{MlirVersion, Options};
use crate::vocabulary::dialect_metadata::{Class, DiAttribute, Parameter, Syntax};
use crate::vocabulary::dwarf::{self, flag, tag};
use crate::vocabulary::{DiField, DiKind};

/// A node's fields, in the order of its attribute's parameters.
pub type Arguments = [MdValue; 14];

/// For each kind and field, the index of its parameter; past the end if it has none.
static PARAMETER_INDEX: [[u8; DiField::ALL.len()]; DiKind::ALL.len()] = {
    let mut table = [[u8::MAX; DiField::ALL.len()]; DiKind::ALL.len()];
    let mut kind = 0;
    while kind < table.len() {
        if let Some(attribute) = attribute_of(DiKind::ALL[kind]) {
            assert!(attribute.parameters.len() <= size_of::<Arguments>() / size_of::<MdValue>());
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

pub struct Forms<'m> {
    pub module: &'m Module<'m>,
    pub version: MlirVersion,
    drops_elements: bool,
    /// The kind of each debug node that has a form.
    pub kinds: Vec<Option<DiKind>>,
}

impl<'m> Forms<'m> {
    pub fn new(module: &'m Module<'m>, options: &Options) -> Self {
        let drops_elements = options.conventions.drop_composite_elements;
        let forms =
            Self { module, version: options.mlir_version, drops_elements, kinds: Vec::new() };
        let ids = (0..module.metadata.len()).into_par_iter().with_min_len(1 << 14).map(MdId::new);
        Self { kinds: ids.map(|id| forms.kind_with_form(id)).collect(), ..forms }
    }

    /// Sorts the fields of `node` by parameter, and hands those that have none to `left_over`.
    #[inline]
    pub fn arguments(&self, node: DiNode<'_>, mut left_over: impl FnMut(Field)) -> Arguments {
        let parameters = parameters_of(node.kind);
        let mut arguments = [MdValue::Null; _];
        for &field in node.fields {
            let index = usize::from(parameter_index(node.kind, field.key));
            match parameters.get(index) {
                Some(parameter) if parameter.since <= self.version => {
                    arguments[index] = field.value
                }
                _ => left_over(field),
            }
        }
        // A vector type is invalid without its subrange.
        if self.drops_elements
            && node.kind == DiKind::CompositeType
            && node.small(DiField::Flags) & flag::Vector == 0
        {
            let elements =
                &mut arguments[usize::from(parameter_index(node.kind, DiField::Elements))];
            let value = std::mem::replace(elements, MdValue::Null);
            left_over(Field { key: DiField::Elements, value });
        }
        arguments
    }

    #[inline]
    fn kind_with_form(&self, id: MdId) -> Option<DiKind> {
        let node = self.module.metadata.di(id).filter(|&node| self.has_form(node))?;
        let has_entity = || {
            let entity = node.node(DiField::Entity).and_then(|id| self.module.metadata.di(id));
            entity.is_some_and(|entity| self.has_form(entity))
        };
        (node.kind != DiKind::ImportedEntity || has_entity()).then_some(node.kind)
    }

    #[inline]
    fn has_form(&self, node: DiNode<'_>) -> bool {
        let has_tag = || match node.small(DiField::Tag) {
            // A static member is invalid without its flag, and a derived type has no flags.
            tag::variable => false,
            ..=tag::immutable_type => true,
            rare => dwarf::TAGS.name(rare).is_some(),
        };
        attribute_of(node.kind).is_some_and(|attribute| attribute.since <= self.version)
            && (node.kind != DiKind::DerivedType || has_tag())
    }

    /// Calls `visit` with each node that `value` gives to a parameter; `None` is a null type.
    #[inline]
    pub fn references(&self, syntax: Syntax, value: MdValue, mut visit: impl FnMut(Option<MdId>)) {
        let MdValue::Node(id) = value else { return };
        let metadata = &self.module.metadata;
        let taken = |class: Class, id: Option<MdId>| {
            id.filter(|&id| self.kinds[id.index()].is_some_and(|kind| class.has(kind)))
        };
        let single = match syntax {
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
