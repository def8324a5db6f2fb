//! The table of metadata nodes.
//!
//! It has every reference between nodes, since attributes lose identities and cut cycles. A node's
//! strings and numbers stay in its attribute, where a pass can read and change them.

use std::io;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;

use super::Carrier;
use super::encode::{Encoder, number};
use crate::ir::{Arena, DiNode, Entity, Field, Location, MdId, MdValue, Module, Node, NodeKind};
use crate::mlir::dialect::carrier::{key, operation, word};
use crate::mlir::op::{Attr, Ops};
use crate::to_mlir::context::Context;
use crate::to_mlir::metadata::Anchor;
use crate::to_mlir::outlet::{Outlet, Take};
use crate::vocabulary::dialect_metadata::Syntax;
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// Nodes in one operation. MLIR walks all that an operation's attributes reach, for each anew.
const PART_SIZE: usize = 8192;

/// The variables and labels that only what the dialect may lack tells from an earlier one.
pub fn twins(module: &Module<'_>, anchors: &Arena<MdId, Option<Anchor>>) -> FxHashSet<MdId> {
    let (metadata, mut seen) = (&module.metadata, FxHashSet::default());
    let is_twin = |&id: &MdId| {
        matches!(metadata.kind(id), NodeKind::Di(DiKind::LocalVariable | DiKind::Label))
            && anchors[id].is_some()
            && metadata.di(id).is_some_and(|node| {
                let (name, line) =
                    (module.md_text(node.get(DiField::Name)), node.small(DiField::Line));
                !seen.insert((node.node(DiField::Scope), name, line, node.small(DiField::Arg)))
            })
    };
    metadata.ids().filter(is_twin).collect()
}

/// Writes the nodes that have been named or have an attribute, and all that those refer to.
pub fn write_table(cx: &Context<'_>, outlet: &mut Outlet<'_, '_>) -> io::Result<()> {
    let Some(carrier) = &cx.carrier else { return Ok(()) };
    let listed = listed_nodes(cx.module, carrier);
    let parts = Vec::from_iter(listed.chunks(PART_SIZE));
    let make = |ops: &mut _, part: &&[MdId], take: Take<'_>| {
        let mut to = Encoder { cx, module: cx.module, carrier, ops };
        to.ops.clear();
        let (mut entries, mut next) = (Vec::with_capacity(part.len()), None);
        for &id in *part {
            entries.extend((next != Some(id.index())).then(|| number(id)));
            entries.push(to.table_entry(id));
            next = Some(id.index() + 1);
        }
        let entries = to.array(entries);
        to.put(key::NODES, entries);
        let op = to.ops.unlisted(operation::NODES);
        let op = to.ops.push(op);
        take(to.ops, op);
    };
    outlet.operations(&parts, Ops::default, make).map(drop)
}

fn listed_nodes(module: &Module<'_>, carrier: &Carrier) -> Vec<MdId> {
    let metadata = &module.metadata;
    let is_root = |id: MdId| {
        carrier.named[id].load(Ordering::Relaxed)
            || matches!(carrier.anchors[id], Some(Anchor::Partial(_)))
    };
    let mut is_listed: Arena<MdId, bool> = metadata.ids().map(is_root).collect();
    let mut pending = Vec::from_iter(metadata.ids().filter(|&id| is_listed[id]));
    while let Some(id) = pending.pop() {
        let mut reach = |part: Option<MdId>| {
            pending.extend(part.filter(|&part| !std::mem::replace(&mut is_listed[part], true)))
        };
        match metadata.node(id) {
            _ if matches!(carrier.anchors[id], Some(Anchor::Whole(_))) => {}
            Node::Tuple(items) => items.iter().for_each(|item| reach(item.as_node())),
            Node::Di(node) => node.fields.iter().for_each(|field| reach(field.value().as_node())),
            Node::Location(it) => [Some(it.scope), it.inlined_at].into_iter().for_each(reach),
        }
    }
    metadata.ids().filter(|&id| is_listed[id]).collect()
}

impl Encoder<'_, '_> {
    fn table_entry(&mut self, id: MdId) -> Attr {
        let metadata = &self.module.metadata;
        let (node, is_distinct) = (metadata.node(id), metadata.is_distinct(id));
        let attribute = match (self.carrier.anchors[id], node) {
            (Some(Anchor::Whole(attribute)), _) => return Attr::Alias(attribute),
            (_, Node::Di(node)) if node.kind.attribute().is_none() => None,
            (Some(Anchor::Partial(attribute)), _) => Some(attribute),
            (None, Node::Tuple(items)) if !is_distinct => {
                return self.list(items.iter().copied(), Self::metadata);
            }
            (None, _) => None,
        };
        self.dict(|to| {
            attribute.into_iter().for_each(|it| to.put(key::OF, Attr::Alias(it)));
            to.put_unit(key::DISTINCT, is_distinct);
            match node {
                Node::Tuple(items) => {
                    let items = to.list(items.iter().copied(), Self::metadata);
                    to.put(key::ITEMS, items);
                }
                Node::Location(location) => to.put_location(location),
                Node::Di(node) => to.put_fields(node, attribute.is_some()),
            }
        })
    }

    fn put_location(&mut self, location: &Location) {
        self.put_word(key::NODE, Some(word::LOCATION));
        self.put(key::SCOPE, number(location.scope));
        location.inlined_at.into_iter().for_each(|call| self.put(key::INLINED_AT, number(call)));
        self.put_unit(key::IS_IMPLICIT_CODE, location.is_implicit_code);
        let numbers = [
            (key::LINE, location.line),
            (key::COLUMN, location.column.into()),
            (key::ATOM_GROUP, location.atom_group),
            (key::ATOM_RANK, location.atom_rank.into()),
        ];
        for (name, value) in numbers.into_iter().filter(|it| it.1 != 0) {
            self.put(name, Attr::I64(value.into()));
        }
    }

    fn put_fields(&mut self, node: DiNode<'_>, has_attribute: bool) {
        if !has_attribute {
            self.put_word(key::NODE, Some(node.kind.ll()));
        }
        for &field in node.fields {
            if field.value() == MdValue::Null || has_attribute && self.is_held(node.kind, field) {
                continue;
            }
            let takes_node =
                matches!(field.key.syntax(node.kind), FieldSyntax::Node | FieldSyntax::Operands);
            let value = match field.value() {
                MdValue::Node(id) if takes_node => number(id),
                MdValue::Node(id) => self.entry(key::NODE, number(id)),
                MdValue::Int(small) if !takes_node => Attr::I64(small.into()),
                other => self.metadata(other),
            };
            self.put(field.key.ll(), value);
        }
    }

    /// Whether the attribute of a node has this string or number.
    #[inline]
    fn is_held(&self, kind: DiKind, field: Field) -> bool {
        let syntax = || {
            let mut parameters = kind.attribute()?.parameters.iter();
            let parameter = parameters.find(|parameter| parameter.field == field.key)?;
            (parameter.since <= self.cx.release).then_some(parameter.syntax)
        };
        match field.value() {
            // MLIR 22's bytecode leaves it out.
            _ if field.key == DiField::SplitDebugFilename => false,
            MdValue::Int(1..) => matches!(syntax(), Some(Syntax::U32 | Syntax::U64)),
            MdValue::Text(text) => {
                !self.module.texts[text].is_empty() && syntax() == Some(Syntax::Text)
            }
            _ => false,
        }
    }
}
