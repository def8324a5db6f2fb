//! The subprogram at the end of each chain of scopes, or of `inlinedAt` locations.

use crate::ir::{Arena, MdId, Module, Node};
use crate::vocabulary::{DiField, DiKind};

/// For a local scope, its subprogram; for a location, that of the function whose code it is in.
/// `None` for other nodes, and where a chain is broken or has a cycle.
pub struct Scopes(Arena<MdId, Option<MdId>>);

impl Scopes {
    pub fn new(module: &Module<'_>) -> Self {
        let metadata = &module.metadata;
        let mut subprograms: Arena<MdId, _> = Arena::filled(None, metadata.len());
        let mut seen: Arena<MdId, _> = Arena::filled(false, metadata.len());
        let mut chain = Vec::new();
        for mut id in metadata.ids() {
            let subprogram = loop {
                // A node of the present chain still holds `None`, which is right for a cycle.
                if std::mem::replace(&mut seen[id], true) {
                    break subprograms[id];
                }
                chain.push(id);
                id = match metadata.node(id) {
                    Node::Location(location) => location.inlined_at.unwrap_or(location.scope),
                    Node::Di(node) => match (node.kind, node.node(DiField::Scope)) {
                        (DiKind::Subprogram, _) => break Some(id),
                        (DiKind::LexicalBlock | DiKind::LexicalBlockFile, Some(outer)) => outer,
                        _ => break None,
                    },
                    Node::Tuple(_) => break None,
                };
            };
            chain.drain(..).for_each(|link| subprograms[link] = subprogram);
        }
        Self(subprograms)
    }

    #[inline]
    pub fn subprogram(&self, node: MdId) -> Option<MdId> {
        self.0[node]
    }
}
