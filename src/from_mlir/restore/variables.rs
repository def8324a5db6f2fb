//! Keeps the source variables whose last record a pass has deleted.
//!
//! Without its node, a debugger would not know of such a variable, and would show an outer one of
//! the same name in its place. Retained, it is shown as optimized out, and its type stays.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::from_mlir::Builder;
use crate::ir::{
    Arena, DiNode, Field, MdId, MdValue, MetaOperand, Metadata, Module, Node, NodeKind,
};
use crate::verify::is_definition;
use crate::vocabulary::{DiField, DiKind};

impl Builder<'_, '_> {
    /// The table lists only what something named, so a variable that nothing names now is one.
    pub(super) fn retain_orphans(&mut self) {
        let metadata = &self.module.metadata;
        let is_named = named_nodes(&self.module);
        let mut owners = Arena::filled(None, metadata.len());
        let mut orphans = IndexMap::<MdId, Vec<MdValue>, FxBuildHasher>::default();
        for id in metadata.ids_of(NodeKind::Di(DiKind::LocalVariable)).filter(|&id| !is_named[id]) {
            if let Some(subprogram) = subprogram_around(metadata, id, &mut owners) {
                orphans.entry(subprogram).or_default().push(MdValue::Node(id));
            }
        }
        for (subprogram, variables) in orphans {
            let metadata = &self.module.metadata;
            let Some(node) = metadata.di(subprogram).filter(|&it| is_definition(it)) else {
                continue;
            };
            let retained = metadata.tuple(node.get(DiField::RetainedNodes)).unwrap_or_default();
            let (mut fields, all) = (node.fields.to_vec(), [retained, &variables].concat());
            fields.retain(|field| field.key != DiField::RetainedNodes);
            fields.push(Field::new(DiField::RetainedNodes, self.tuple(&all)));
            let node = DiNode::new(DiKind::Subprogram, &fields);
            self.module.metadata.replace(subprogram, Node::Di(node));
        }
    }
}

fn named_nodes(module: &Module<'_>) -> Arena<MdId, bool> {
    let metadata = &module.metadata;
    let mut is_named = Arena::filled(false, metadata.len());
    let mut name = |value: MdValue| value.as_node().into_iter().for_each(|id| is_named[id] = true);
    for id in metadata.ids() {
        match metadata.node(id) {
            Node::Tuple(items) => items.iter().copied().for_each(&mut name),
            Node::Di(node) => node.fields.iter().for_each(|field| name(field.value())),
            Node::Location(_) => {}
        }
    }
    metadata.named.iter().flat_map(|named| &named.operands).copied().for_each(&mut name);
    for global in &module.globals.items {
        let Some(body) = global.body() else { continue };
        body.records.items.iter().for_each(|record| name(MdValue::Node(record.variable)));
        body.attachments.iter().chain(&global.attachments).for_each(|it| name(it.value));
        for operand in &body.meta_operands.items {
            if let MetaOperand::Node(value) = *operand {
                name(value);
            }
        }
    }
    is_named
}

/// `known` has the answer for each scope that has been met, so that a cycle ends too.
fn subprogram_around(
    metadata: &Metadata<'_>,
    variable: MdId,
    known: &mut Arena<MdId, Option<Option<MdId>>>,
) -> Option<MdId> {
    let (mut path, mut next) = (Vec::new(), Some(variable));
    let found = loop {
        match next.map(|id| (id, known[id], metadata.di(id))) {
            Some((_, Some(found), _)) => break found,
            Some((id, _, Some(node))) if node.kind == DiKind::Subprogram => break Some(id),
            Some((id, _, Some(node))) => {
                known[id] = Some(None);
                path.push(id);
                next = node.node(DiField::Scope);
            }
            _ => break None,
        }
    };
    path.into_iter().for_each(|id| known[id] = Some(found));
    found
}
