//! The subprogram at the end of each chain of scopes, or of `inlinedAt` locations.

use super::nodes::is_definition;
use crate::ir::{Arena, Location, MdId, Module, NodeKind};
use crate::vocabulary::{DiField, DiKind};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unseen,
    Location,
    /// A lexical block, or the definition of a subprogram.
    CodeScope,
    Other,
}

/// Answers what is asked for each location and instruction from tables that stay in the cache.
pub struct Scopes {
    roles: Arena<MdId, Role>,
    subprograms: Arena<MdId, Option<MdId>>,
}

impl Scopes {
    pub fn new(module: &Module<'_>) -> Self {
        let metadata = &module.metadata;
        let mut subprograms: Arena<MdId, _> = Arena::filled(None, metadata.len());
        let mut roles: Arena<MdId, _> = Arena::filled(Role::Unseen, metadata.len());
        let mut chain = Vec::new();
        for first in metadata.ids() {
            // Most nodes start no chain, or one that is known from its second link on.
            match metadata.kind(first) {
                NodeKind::Location => {
                    let outer =
                        metadata.location(first).map(|at| at.inlined_at.unwrap_or(at.scope));
                    if let Some(outer) = outer.filter(|&outer| roles[outer] != Role::Unseen) {
                        (roles[first], subprograms[first]) = (Role::Location, subprograms[outer]);
                        continue;
                    }
                }
                NodeKind::Di(
                    DiKind::Subprogram | DiKind::LexicalBlock | DiKind::LexicalBlockFile,
                ) => {}
                _ => continue,
            }
            let mut next = Some(first);
            while let Some(id) = next.filter(|&id| roles[id] == Role::Unseen) {
                chain.push(id);
                (roles[id], next) = match metadata.kind(id) {
                    NodeKind::Location => {
                        let outer = |at: &Location| at.inlined_at.unwrap_or(at.scope);
                        (Role::Location, metadata.location(id).map(outer))
                    }
                    NodeKind::Di(DiKind::Subprogram) => {
                        subprograms[id] = Some(id);
                        let holds_code = metadata.di(id).is_some_and(is_definition);
                        (if holds_code { Role::CodeScope } else { Role::Other }, Some(id))
                    }
                    NodeKind::Di(DiKind::LexicalBlock | DiKind::LexicalBlockFile) => {
                        (Role::CodeScope, metadata.di(id).and_then(|it| it.node(DiField::Scope)))
                    }
                    _ => (Role::Other, None),
                };
            }
            // A node of the present chain still holds `None`, which is right for a cycle.
            let subprogram = next.and_then(|end| subprograms[end]);
            while let Some(link) = chain.pop() {
                subprograms[link] = subprogram;
            }
        }
        Self { roles, subprograms }
    }

    /// For a local scope, its subprogram; for a location, that of the function whose code it is
    /// in. `None` for other nodes, and where a chain is broken or has a cycle.
    #[inline]
    pub fn subprogram(&self, node: MdId) -> Option<MdId> {
        self.subprograms[node]
    }

    #[inline]
    pub fn is_location(&self, node: MdId) -> bool {
        self.roles[node] == Role::Location
    }

    /// Whether it can be the scope of a location or lexical block.
    #[inline]
    pub fn holds_code(&self, node: MdId) -> bool {
        self.roles[node] == Role::CodeScope && self.subprograms[node].is_some()
    }
}
