//! Metadata: tuples, debug nodes, locations and expressions.
//!
//! Nodes are not uniqued, may form cycles, and may chain to any depth.

use super::{Arena, ConstId, Entity, Interner, Offset, Run, Text, TextId, entity};
use crate::vocabulary::{DiField, DiKind, MdKind};

entity!(MdId);
entity!(ExprId);

/// An operand of a tuple, or the value of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MdValue {
    Null,
    Node(MdId),
    /// A `!DIExpression`, whether written inline or by number.
    Expr(ExprId),
    Text(TextId),
    Const(ConstId),
    /// A field's integer, boolean, DWARF constant or flags; [`DiField::syntax`] says which.
    Int(u32),
    /// A field's integer that is negative or larger, in decimal without leading zeros.
    Number(TextId),
}

impl MdValue {
    #[inline]
    pub fn as_node(self) -> Option<MdId> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttachmentKind {
    Known(MdKind),
    Custom(TextId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub value: MdValue,
}

/// The value of the first attachment of this kind.
pub fn find_attachment(attachments: &[Attachment], kind: MdKind) -> Option<MdValue> {
    let wanted = AttachmentKind::Known(kind);
    attachments.iter().find(|attachment| attachment.kind == wanted).map(|found| found.value)
}

/// A `!DILocation`: the commonest node by far, so it has a form of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: u32,
    pub scope: MdId,
    pub inlined_at: Option<MdId>,
    /// Saturates.
    pub atom_group: u32,
    pub column: u16,
    pub atom_rank: u8,
    pub is_implicit_code: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub key: DiField,
    pub value: MdValue,
}

/// A debug node. Fields are as written, each at most once: an absent one has LLVM's default.
#[derive(Clone, Copy, Debug)]
pub struct DiNode<'m> {
    pub kind: DiKind,
    pub fields: &'m [Field],
}

impl DiNode<'_> {
    /// `Null` if absent.
    #[inline]
    pub fn get(self, key: DiField) -> MdValue {
        self.fields.iter().find(|field| field.key == key).map_or(MdValue::Null, |field| field.value)
    }

    #[inline]
    pub fn node(self, key: DiField) -> Option<MdId> {
        self.get(key).as_node()
    }

    /// Zero if absent or not a small integer.
    #[inline]
    pub fn small(self, key: DiField) -> u32 {
        if let MdValue::Int(value) = self.get(key) { value } else { 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Node<'m> {
    Tuple(&'m [MdValue]),
    Location(&'m Location),
    Di(DiNode<'m>),
}

/// A node's content, to be changed where it lies.
pub enum NodeMut<'m> {
    Tuple(&'m mut [MdValue]),
    Location(&'m mut Location),
    Di(&'m mut [Field]),
}

#[derive(Clone, Copy, Debug)]
enum Stored {
    Tuple(Run),
    Location(Location),
    Di(DiKind, Run),
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    stored: Stored,
    distinct: bool,
    offset: Offset,
}

#[derive(Clone, Debug)]
pub struct NamedMetadata<'a> {
    pub name: Text<'a>,
    pub operands: Vec<MdValue>,
    pub offset: Offset,
}

#[derive(Clone, Debug)]
pub struct Metadata<'a> {
    entries: Arena<MdId, Entry>,
    items: Vec<MdValue>,
    fields: Vec<Field>,
    /// Each expression is DWARF opcodes, each followed by its arguments.
    pub expressions: Interner<ExprId, Box<[u64]>>,
    /// A name occurs once.
    pub named: Vec<NamedMetadata<'a>>,
}

impl ExprId {
    pub const EMPTY: Self = Self::at(0);
}

impl Default for Metadata<'_> {
    fn default() -> Self {
        let mut expressions = Interner::default();
        expressions.intern(Box::default());
        let entries = Arena::default();
        Self { entries, items: Vec::new(), fields: Vec::new(), expressions, named: Vec::new() }
    }
}

impl Metadata<'_> {
    /// Every id is below this.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = MdId> + use<> {
        (0..self.len()).map(MdId::new)
    }

    #[inline]
    pub fn node(&self, id: MdId) -> Node<'_> {
        match &self.entries[id].stored {
            Stored::Tuple(run) => Node::Tuple(&self.items[run.range()]),
            Stored::Location(location) => Node::Location(location),
            Stored::Di(kind, run) => {
                Node::Di(DiNode { kind: *kind, fields: &self.fields[run.range()] })
            }
        }
    }

    pub fn is_distinct(&self, id: MdId) -> bool {
        self.entries[id].distinct
    }

    pub fn offset(&self, id: MdId) -> Offset {
        self.entries[id].offset
    }

    pub fn tuple(&self, value: MdValue) -> Option<&[MdValue]> {
        if let Node::Tuple(items) = self.node(value.as_node()?) { Some(items) } else { None }
    }

    #[inline]
    pub fn location(&self, id: MdId) -> Option<&Location> {
        if let Node::Location(location) = self.node(id) { Some(location) } else { None }
    }

    #[inline]
    pub fn di(&self, id: MdId) -> Option<DiNode<'_>> {
        if let Node::Di(node) = self.node(id) { Some(node) } else { None }
    }

    /// The operands of `!name`; none if it is absent.
    pub fn named_operands(&self, name: &str) -> &[MdValue] {
        let found = self.named.iter().find(|named| *named.name == *name.as_bytes());
        found.map_or(&[], |named| &named.operands)
    }

    #[inline]
    pub fn add(&mut self, node: Node<'_>, distinct: bool, offset: Offset) -> MdId {
        let stored = self.store(node);
        self.entries.push(Entry { stored, distinct, offset })
    }

    /// Replaces a node's content, which is how a cycle is closed.
    pub fn replace(&mut self, id: MdId, node: Node<'_>) {
        self.entries[id].stored = self.store(node);
    }

    /// Shows `edit` every node with its offset, in the order of their ids.
    #[inline]
    pub fn edit_nodes(&mut self, mut edit: impl FnMut(NodeMut<'_>, Offset)) {
        for entry in &mut self.entries.items {
            let node = match &mut entry.stored {
                Stored::Tuple(run) => NodeMut::Tuple(&mut self.items[run.range()]),
                Stored::Location(location) => NodeMut::Location(location),
                Stored::Di(_, run) => NodeMut::Di(&mut self.fields[run.range()]),
            };
            edit(node, entry.offset);
        }
    }

    /// Moves the nodes of `others` behind its own. What they refer to is not changed.
    pub fn append_nodes(&mut self, others: Vec<&mut Self>) {
        for other in others {
            let (items, fields) = (self.items.len() as u32, self.fields.len() as u32);
            let entries = std::mem::take(&mut other.entries.items);
            if self.entries.is_empty() {
                self.entries.items = entries;
                self.items = std::mem::take(&mut other.items);
                self.fields = std::mem::take(&mut other.fields);
                continue;
            }
            self.entries.items.extend(entries.into_iter().map(|mut entry| {
                match &mut entry.stored {
                    Stored::Tuple(run) => run.first += items,
                    Stored::Di(_, run) => run.first += fields,
                    Stored::Location(_) => {}
                }
                entry
            }));
            self.items.extend(std::mem::take(&mut other.items));
            self.fields.extend(std::mem::take(&mut other.fields));
        }
    }

    #[inline]
    fn store(&mut self, node: Node<'_>) -> Stored {
        match node {
            Node::Tuple(items) => {
                Stored::Tuple(Run::append(&mut self.items, items.iter().copied()))
            }
            Node::Location(location) => Stored::Location(*location),
            Node::Di(DiNode { kind, fields }) => {
                Stored::Di(kind, Run::append(&mut self.fields, fields.iter().copied()))
            }
        }
    }
}
