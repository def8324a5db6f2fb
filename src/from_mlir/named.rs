//! `llvm.named_metadata`, whose nodes say no more than LLVM's tuples do.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Builder, Built, Unread};
use crate::ir::{MdValue, NamedMetadata, Text, TypeId};
use crate::mlir::dialect::{Key, nodes};
use crate::mlir::document::{Attr, NodeId};

/// What each of those nodes has become.
pub type Made = FxHashMap<NodeId, MdValue>;

impl Builder<'_, '_> {
    pub(super) fn named_metadata(&mut self, unread: &mut Unread<'_, '_>) -> Built {
        let (document, offset) = (self.document, self.offset);
        let name = |attr| document.string(attr).filter(|name: &Text<'_>| !name.is_empty());
        let name = self.required(unread, Key::MetadataName, name)?;
        let listed = self.required(unread, Key::Nodes, |attr| document.array(attr))?.iter();
        let operands = listed.map(|&it| self.plain_tuple(document.node(it, nodes::MD_NODE.name)?));
        let operands = operands.collect::<Option<_>>().ok_or_else(|| self.malformed(Key::Nodes))?;
        self.module.metadata.named.push(NamedMetadata { name, operands, offset });
        Ok(())
    }

    /// Makes `root`, and before it what it holds. Aliases may chain tuples to any depth.
    fn plain_tuple(&mut self, root: NodeId) -> Option<MdValue> {
        let (document, mut pending) = (self.document, vec![(root, false)]);
        while let Some((node, has_parts)) = pending.pop() {
            let is = |row: &nodes::NodeRow| document.nodes[node].name == row.name.as_bytes();
            let params = document.params(node);
            let parts = params.iter().map(|param| match param.value {
                Attr::Node(part) => Some(part),
                _ => None,
            });
            let made = match params {
                _ if self.known.plain_nodes.contains_key(&node) => continue,
                _ if is(&nodes::MD_NODE) && !has_parts => {
                    pending.push((node, true));
                    pending.extend(parts.flatten().map(|part| (part, false)));
                    continue;
                }
                _ if is(&nodes::MD_NODE) => {
                    let items = parts.map(|part| self.known.plain_nodes.get(&part?).copied());
                    self.tuple(&items.collect::<Option<Vec<_>>>()?)
                }
                [text] if is(&nodes::MD_STRING) => self.md_text(text.value)?,
                [number] if is(&nodes::MD_CONSTANT) => self.typed_number(number.value)?,
                [symbol] if is(&nodes::MD_FUNCTION) => {
                    MdValue::Const(self.address_of(symbol.value).ok()?)
                }
                _ => return None,
            };
            self.known.plain_nodes.insert(node, made);
        }
        self.known.plain_nodes.get(&root).copied()
    }

    /// A number at the type that it is written with.
    pub(super) fn typed_number(&mut self, attr: Attr) -> Option<MdValue> {
        let ty = match attr {
            Attr::Int(_, Some(ty)) | Attr::Number(_, Some(ty)) => self.ty(ty),
            Attr::Bool(_) => TypeId::I1,
            _ => TypeId::I64,
        };
        self.md_number(ty, attr)
    }

    /// LLVM has one list for each name.
    pub(super) fn merge_named(&mut self) {
        let mut lists = IndexMap::<_, NamedMetadata<'_>, FxBuildHasher>::default();
        for mut list in self.module.metadata.named.drain(..) {
            match lists.get_mut(&list.name) {
                Some(first) => first.operands.append(&mut list.operands),
                None => _ = lists.insert(list.name.clone(), list),
            }
        }
        self.module.metadata.named = lists.into_values().collect();
    }
}
