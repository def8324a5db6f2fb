//! Which attribute stands for which node, for the table that `--lossless` writes.

use super::hints::Role;
use super::{Plan, Sources};
use crate::ir::{Arena, MdId, MdValue};
use crate::mlir::metadata::Alias;

#[derive(Clone, Copy)]
pub enum Anchor {
    /// The attribute says all that the node does, and keeps its identity.
    Whole(Alias),
    Partial(Alias),
}

impl Plan<'_> {
    pub fn anchors(&self, Sources { debug, .. }: &Sources<'_>) -> Arena<MdId, Option<Anchor>> {
        let mut anchors = Arena::filled(None, self.module.metadata.len());
        for &(role, id) in &self.hints.order {
            anchors[id] = match role {
                // MLIR's bytecode may give a scope a copy of its domain, which the table does not name.
                Role::Scope if !self.domain_of(id).is_some_and(|domain| self.is_whole(domain)) => {
                    Some(Anchor::Partial(role.alias(id)))
                }
                Role::Scope | Role::Domain | Role::Group if self.is_whole(id) => {
                    Some(Anchor::Whole(role.alias(id)))
                }
                Role::TbaaNode | Role::ScopeList | Role::GroupList => continue,
                _ => Some(Anchor::Partial(role.alias(id))),
            };
        }
        for (id, attribute) in debug.named_attributes() {
            anchors[id] = Some(Anchor::Partial(debug.alias(attribute)));
        }
        anchors
    }

    fn domain_of(&self, scope: MdId) -> Option<MdId> {
        self.hints.items(scope)?.get(1)?.as_node()
    }

    /// Whether an alias scope, a domain or an access group comes back from its attribute as it is.
    fn is_whole(&self, id: MdId) -> bool {
        let items = self.hints.items(id).unwrap_or_default();
        let keeps_name =
            self.options.mlir_version.names_alias_scopes() && !self.module.metadata.is_distinct(id);
        (keeps_name || !matches!(items.first(), Some(MdValue::Text(_))))
            && !items.iter().any(|item| matches!(item, MdValue::Const(_)))
    }
}
