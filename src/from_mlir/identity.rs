//! Which nodes of the text are one node in LLVM.
//!
//! MLIR has no cycles. A recursive type is a node with a `recId`, and wherever it refers to itself
//! there is a back edge with the same `recId`. A printer may write such a type, or any node with a
//! distinct `id`, more than once; all those copies and back edges stand for the first copy.

use rustc_hash::FxHashMap;

use crate::ir::Entity;
use crate::mlir::document::{Attr, Document, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Nothing but its content tells it from others.
    Content,
    /// It has an id of its own, and others may stand for it.
    Own,
    SameAs(NodeId),
    /// A back edge to a node that the text does not have.
    Unbound,
}

fn distinct(document: &Document<'_>, node: NodeId, key: &str) -> Option<i64> {
    if let Attr::Distinct(id) = document.param(node, key)? { Some(id) } else { None }
}

/// MLIR 19 marks a back edge by its tag.
fn is_back_edge(document: &Document<'_>, node: NodeId) -> bool {
    document.param(node, "isRecSelf") == Some(Attr::Bool(true))
        || document.param(node, "tag").and_then(|tag| document.word(tag)) == Some(b"DW_TAG_null")
}

/// By the position of each node.
pub fn identities(document: &Document<'_>) -> Vec<Identity> {
    let mut identities = vec![Identity::Content; document.nodes.count()];
    let mut first_copies: FxHashMap<(&[u8], bool, i64), NodeId> = FxHashMap::default();
    let mut back_edges = Vec::new();
    for (position, (index, content)) in document.nodes.iter().enumerate() {
        let node = NodeId::new(index);
        if !content.has_identity {
            continue;
        }
        let id = distinct(document, node, "id").map(|id| (content.name, false, id));
        let recursion = distinct(document, node, "recId").map(|id| (content.name, true, id));
        match (recursion, id.or(recursion)) {
            (Some(key), _) if is_back_edge(document, node) => back_edges.push((position, key)),
            (_, Some(key)) => {
                let first = *first_copies.entry(key).or_insert(node);
                if let Some(key) = recursion {
                    first_copies.entry(key).or_insert(first);
                }
                identities[position] =
                    if first == node { Identity::Own } else { Identity::SameAs(first) };
            }
            _ => {}
        }
    }
    for (position, key) in back_edges {
        identities[position] =
            first_copies.get(&key).map_or(Identity::Unbound, |&first| Identity::SameAs(first));
    }
    identities
}
