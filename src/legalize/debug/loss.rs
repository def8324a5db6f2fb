//! What a lost part of debug info weighs, and which source type or variable it touches.

use std::ops::Range;
use std::sync::OnceLock;

use super::btf;
use crate::diag::{LossRecord, Lost, Site, Subject};
use crate::ir::{Arena, DiNode, Entity, MdId, MdValue, Module, NodeKind};
use crate::parallel;
use crate::verify::is_definition;
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::{DiField, DiKind, Weight};

/// The weight of the field's row, unless a debugger would show the same of this node without it.
#[inline]
pub fn field_weight(module: &Module<'_>, node: DiNode<'_>, field: DiField) -> Weight {
    let metadata = &module.metadata;
    let is = |value: MdValue, kind| {
        value.as_node().is_some_and(|id| metadata.kind(id) == NodeKind::Di(kind))
    };
    let shows = match (field, node.kind) {
        (DiField::Annotations | DiField::RetainedNodes, _)
            if btf::needs_field(module, node, field) =>
        {
            return Weight::Meaning;
        }
        // A member's scope is the type that lists it, but a typedef loses its qualified name.
        (DiField::Scope, DiKind::DerivedType | DiKind::BasicType) => {
            let scope = node.get(field);
            node.small(DiField::Tag) == tag::typedef
                && !is(scope, DiKind::File)
                && !is(scope, DiKind::CompileUnit)
        }
        // In bytecode it lies in a copy of its unit.
        (DiField::Scope, DiKind::Module) => !is(node.get(field), DiKind::CompileUnit),
        (DiField::ExtraData, _) => matches!(node.small(DiField::Tag), tag::member | tag::variable),
        // A function's name spells its type arguments, but a value can be asked for by its own.
        (DiField::TemplateParams, DiKind::Subprogram) => {
            let mut parameters = metadata.tuple(node.get(field)).unwrap_or_default().iter();
            is_definition(node) && parameters.any(|&it| is(it, DiKind::TemplateValueParameter))
        }
        _ => true,
    };
    if shows { field.weight() } else { Weight::Hint }
}

/// The weight of its kind's row, unless nobody could ask for this node.
pub fn node_weight(node: DiNode<'_>) -> Weight {
    let is_hidden = match node.kind {
        DiKind::GlobalVariable => node.get(DiField::Name) == MdValue::Null,
        DiKind::CompositeType => node.small(DiField::Tag) == tag::array_type,
        _ => false,
    };
    if is_hidden { Weight::Hint } else { node.kind.weight() }
}

/// Finds the node by whose name a user knows another.
#[derive(Default)]
pub struct Subjects {
    /// For each type, the first node that has it, or is a typedef of it.
    users: OnceLock<Arena<MdId, Option<MdId>>>,
    /// Whether all cores find `users`. That needs a single caller: a thread that waits for their
    /// help might take up another caller's task, and then wait for itself.
    uses_all_cores: bool,
}

impl Subjects {
    /// How many steps are taken toward a name.
    const STEPS: usize = 16;

    /// For work that no other thread shares.
    pub fn for_one_caller() -> Self {
        Self { uses_all_cores: true, ..Self::default() }
    }

    /// The record of a loss at `site`, which is a part of `owner` or that node itself.
    pub fn record(
        &self,
        module: &Module<'_>,
        lost: Lost,
        site: MdId,
        owner: MdId,
        weight: Weight,
    ) -> LossRecord {
        let record = LossRecord::new(lost, Site::Node(site), weight);
        let subject = (weight != Weight::Hint).then(|| self.find(module, owner)).flatten();
        subject.map_or(record, |subject| record.touching(Subject::Source(subject)))
    }

    fn find(&self, module: &Module<'_>, mut id: MdId) -> Option<MdId> {
        for _ in 0..Self::STEPS {
            let node = module.metadata.di(id)?;
            let (has_name, scope) = (has_name(node), node.node(DiField::Scope));
            let user = || {
                self.users
                    .get_or_init(|| find_users(module, self.uses_all_cores))
                    .items
                    .get(id.index())
                    .copied()
                    .flatten()
            };
            id = match (node.kind, node.small(DiField::Tag)) {
                (_, tag::member | tag::variable | tag::inheritance | tag::variant_part)
                    if scope.is_some() =>
                {
                    scope?
                }
                _ if has_name => return Some(id),
                (DiKind::ImportedEntity, _) => node.node(DiField::Entity)?,
                (DiKind::GlobalVariableExpression, _) => node.node(DiField::Var)?,
                (DiKind::Namespace | DiKind::LexicalBlock | DiKind::LexicalBlockFile, _) => scope?,
                _ => user().or(scope)?,
            };
        }
        None
    }
}

fn has_name(node: DiNode<'_>) -> bool {
    node.get(DiField::Name) != MdValue::Null
}

fn find_users(module: &Module<'_>, uses_all_cores: bool) -> Arena<MdId, Option<MdId>> {
    use DiKind::*;
    let metadata = &module.metadata;
    let uses_among = |ids: Range<usize>| {
        let is = |found: NodeKind, kind| found == NodeKind::Di(kind);
        let has_base = move |it| is(it, DerivedType) | is(it, CompositeType);
        let has_type = move |it| has_base(it) | is(it, GlobalVariable) | is(it, LocalVariable);
        metadata.ids_where(ids, has_type).filter_map(move |id| {
            let field = if has_base(metadata.kind(id)) { DiField::BaseType } else { DiField::Type };
            Some((metadata.di(id)?.node(field)?, id))
        })
    };
    let mut users = Arena::filled(None, metadata.len());
    let note = |(ty, user): (MdId, MdId)| _ = users[ty].get_or_insert(user);
    if uses_all_cores {
        let uses = parallel::flat_map(metadata.len(), &|ids| uses_among(ids).collect());
        uses.into_iter().for_each(note);
    } else {
        uses_among(0..metadata.len()).for_each(note);
    }
    users
}
