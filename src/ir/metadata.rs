//! Metadata: tuples, debug nodes, locations and expressions.
//!
//! Nodes are not uniqued, may form cycles, and may chain to any depth.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use super::debug_node::FirstKeys;
use super::{
    ConstId, DiNode, Entity, Field, Interner, Offset, Run, Text, TextId, entity, reserve_sparingly,
    take_exact,
};
use crate::lanes::positions;
use crate::vocabulary::{DiKind, MdKind};

entity!(MdId);
entity!(ExprId);

/// An operand of a tuple, or the value of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// `Field` relies on this layout, and on each case holding at most four bytes.
#[repr(u32)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// In few words, since the bitcode reader looks up that of nearly every instruction.
impl Hash for Location {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let call = self.inlined_at.map_or(0, |id| id.index() as u64 + 1);
        state.write_u64((self.scope.index() as u64) << 32 | call);
        state.write_u64(u64::from(self.line) << 32 | u64::from(self.atom_group));
        state.write_u32(u32::from(self.column) << 8 | u32::from(self.atom_rank));
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Node<'m> {
    Tuple(&'m [MdValue]),
    Location(&'m Location),
    Di(DiNode<'m>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Tuple,
    Location,
    Di(DiKind),
}

impl Node<'_> {
    #[inline(always)]
    fn kind(self) -> NodeKind {
        match self {
            Self::Tuple(_) => NodeKind::Tuple,
            Self::Location(_) => NodeKind::Location,
            Self::Di(node) => NodeKind::Di(node.kind),
        }
    }
}

/// A node's content, to be changed where it lies. A field must keep its key.
pub enum NodeMut<'m> {
    Tuple(&'m mut [MdValue]),
    Location(&'m mut Location),
    Di(&'m mut [Field]),
}

#[derive(Clone, Copy, Debug)]
enum Stored {
    Tuple(Run),
    Location(Location),
    Di(StoredDi),
}

/// No larger than a location. A node has each field at most once, so a byte can count them.
#[derive(Clone, Copy, Debug)]
struct StoredDi {
    kind: DiKind,
    len: u8,
    first: u32,
    first_keys: FirstKeys,
}

impl StoredDi {
    #[inline(always)]
    fn new(DiNode { kind, fields, first_keys }: DiNode<'_>, first: u32) -> Self {
        Self { kind, len: u8::try_from(fields.len()).unwrap_or(u8::MAX), first, first_keys }
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        Run { first: self.first, len: self.len.into() }.range()
    }

    #[inline(always)]
    fn node(self, pool: &[Field]) -> DiNode<'_> {
        DiNode { kind: self.kind, fields: &pool[self.range()], first_keys: self.first_keys }
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    stored: Stored,
    offset: Offset,
}

const _: () = assert!(size_of::<Entry>() <= 24);

#[derive(Clone, Debug)]
pub struct NamedMetadata<'a> {
    pub name: Text<'a>,
    pub operands: Vec<MdValue>,
    pub offset: Offset,
}

/// Nodes with consecutive ids, and the pools of their operands.
#[derive(Clone, Default)]
struct Segment {
    first: usize,
    entries: Vec<Entry>,
    items: Vec<MdValue>,
    fields: Vec<Field>,
}

/// A segment is closed at this many nodes.
const SEGMENT_LEN: usize = 4096;

/// How many ids share an entry of [`Nodes::directory`].
const PAGE_LEN: usize = 64;

/// Nodes lie in segments, so the table grows, and tables are joined, without being copied.
#[derive(Clone, Default)]
struct Nodes {
    closed: Vec<Segment>,
    /// For each page of ids, the closed segment in which it starts.
    directory: Vec<u32>,
    open: Segment,
}

#[derive(Clone, Debug)]
pub struct Metadata<'a> {
    nodes: Nodes,
    /// A byte for each node, so these two stay in the cache where the nodes do not.
    kinds: Vec<NodeKind>,
    distinct: Vec<bool>,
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
        let (nodes, kinds, distinct, named) = Default::default();
        Self { nodes, kinds, distinct, expressions, named }
    }
}

impl Metadata<'_> {
    /// Every id is below this.
    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = MdId> + use<> {
        (0..self.len()).map(MdId::new)
    }

    #[inline(always)]
    pub fn node(&self, id: MdId) -> Node<'_> {
        let (segment, entry) = self.nodes.find(id);
        segment.node(entry)
    }

    #[inline]
    pub fn kind(&self, id: MdId) -> NodeKind {
        self.kinds[id.index()]
    }

    /// The nodes of one kind, without a look at any other.
    pub fn ids_of(&self, kind: NodeKind) -> impl Iterator<Item = MdId> {
        self.ids_where(0..self.len(), move |other| other == kind)
    }

    /// Those among `ids` whose kind passes `test`, which should take no branch.
    #[inline(always)]
    pub fn ids_where(
        &self,
        ids: Range<usize>,
        test: impl Fn(NodeKind) -> bool + Copy,
    ) -> impl Iterator<Item = MdId> {
        positions(&self.kinds[ids.clone()], test).map(move |at| MdId::new(ids.start + at))
    }

    /// Shows `visit` each of these nodes, with no search for it.
    #[inline(always)]
    pub fn visit_nodes(&self, mut ids: Range<usize>, mut visit: impl FnMut(MdId, Node<'_>)) {
        while !ids.is_empty() {
            let (segment, _) = self.nodes.find(MdId::new(ids.start));
            for (entry, index) in segment.entries[ids.start - segment.first..].iter().zip(&mut ids)
            {
                visit(MdId::new(index), segment.node(entry));
            }
        }
    }

    #[inline]
    pub fn is_distinct(&self, id: MdId) -> bool {
        self.distinct[id.index()]
    }

    #[inline]
    pub fn offset(&self, id: MdId) -> Offset {
        self.nodes.find(id).1.offset
    }

    #[inline(always)]
    pub fn tuple(&self, value: MdValue) -> Option<&[MdValue]> {
        let (segment, entry) = self.nodes.find(value.as_node()?);
        if let Stored::Tuple(run) = entry.stored { Some(&segment.items[run.range()]) } else { None }
    }

    #[inline(always)]
    pub fn location(&self, id: MdId) -> Option<&Location> {
        if let Stored::Location(location) = &self.nodes.find(id).1.stored {
            Some(location)
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn di(&self, id: MdId) -> Option<DiNode<'_>> {
        let (segment, entry) = self.nodes.find(id);
        if let Stored::Di(di) = entry.stored { Some(di.node(&segment.fields)) } else { None }
    }

    /// The operands of `!name`; none if it is absent.
    pub fn named_operands(&self, name: &str) -> &[MdValue] {
        let found = self.named.iter().find(|named| *named.name == *name.as_bytes());
        found.map_or(&[], |named| &named.operands)
    }

    #[inline(always)]
    pub fn add(&mut self, node: Node<'_>, distinct: bool, offset: Offset) -> MdId {
        if self.nodes.open.entries.len() == SEGMENT_LEN {
            self.nodes.close();
        }
        self.kinds.push(node.kind());
        self.distinct.push(distinct);
        let open = &mut self.nodes.open;
        let stored = open.store(node);
        open.entries.push(Entry { stored, offset });
        MdId::new(open.end() - 1)
    }

    /// Replaces a node's content, which is how a cycle is closed.
    pub fn replace(&mut self, id: MdId, node: Node<'_>) {
        self.kinds[id.index()] = node.kind();
        let segment = match self.nodes.closed_segment(id) {
            Some(index) => &mut self.nodes.closed[index],
            None => &mut self.nodes.open,
        };
        let index = id.index() - segment.first;
        // A closed segment has no room to spare, so adding to it would copy it.
        segment.entries[index].stored = match (segment.entries[index].stored, node) {
            (Stored::Di(old), Node::Di(node)) if node.fields.len() <= old.len.into() => {
                let new = StoredDi::new(node, old.first);
                segment.fields[new.range()].copy_from_slice(node.fields);
                Stored::Di(new)
            }
            _ => {
                match node {
                    Node::Tuple(items) => reserve_sparingly(&mut segment.items, items.len()),
                    Node::Di(node) => reserve_sparingly(&mut segment.fields, node.fields.len()),
                    Node::Location(_) => {}
                }
                segment.store(node)
            }
        };
    }

    /// Shows `edit` every node with its offset, in the order of their ids.
    #[inline]
    pub fn edit_nodes(&mut self, mut edit: impl FnMut(NodeMut<'_>, Offset)) {
        for segment in self.nodes.closed.iter_mut().chain([&mut self.nodes.open]) {
            for entry in &mut segment.entries {
                let node = match &mut entry.stored {
                    Stored::Tuple(run) => NodeMut::Tuple(&mut segment.items[run.range()]),
                    Stored::Location(location) => NodeMut::Location(location),
                    Stored::Di(di) => NodeMut::Di(&mut segment.fields[di.range()]),
                };
                edit(node, entry.offset);
            }
        }
    }

    /// Moves all that it holds into a table of just that size, and keeps the room for more nodes.
    pub fn take_exact(&mut self) -> Self {
        let mut taken = Self::default();
        taken.append_nodes(self);
        std::mem::swap(&mut taken.expressions, &mut self.expressions);
        Self { named: std::mem::take(&mut self.named), ..taken }
    }

    /// Makes room for so many nodes from [`Self::append_nodes`], and a few that later phases add.
    pub fn expect_nodes(&mut self, count: usize) {
        self.kinds.reserve_exact(count + count / 8);
        self.distinct.reserve_exact(count + count / 8);
    }

    /// Moves the nodes of `other` behind its own. What they refer to is not changed.
    pub fn append_nodes(&mut self, other: &mut Self) {
        self.kinds.append(&mut other.kinds);
        self.distinct.append(&mut other.distinct);
        self.nodes.close();
        other.nodes.close();
        other.nodes.closed.drain(..).for_each(|segment| self.nodes.push_closed(segment));
        other.nodes.directory.clear();
        other.nodes.open.first = 0;
    }
}

impl Nodes {
    #[inline]
    fn closed_segment(&self, id: MdId) -> Option<usize> {
        (id.index() < self.open.first).then(|| {
            let mut index = self.directory[id.index() / PAGE_LEN] as usize;
            while id.index() >= self.closed[index].end() {
                index += 1;
            }
            index
        })
    }

    #[inline(always)]
    fn find(&self, id: MdId) -> (&Segment, &Entry) {
        let likely = self
            .directory
            .get(id.index() / PAGE_LEN)
            .and_then(|&index| self.closed.get(index as usize));
        likely
            .and_then(|segment| {
                Some((segment, segment.entries.get(id.index().wrapping_sub(segment.first))?))
            })
            .unwrap_or_else(|| self.search(id))
    }

    #[inline(never)]
    fn search(&self, id: MdId) -> (&Segment, &Entry) {
        let segment = self.closed_segment(id).map_or(&self.open, |index| &self.closed[index]);
        (segment, &segment.entries[id.index() - segment.first])
    }

    /// Moves the open nodes into a segment of just their size.
    #[cold]
    fn close(&mut self) {
        let open = &mut self.open;
        let entries = take_exact(&mut open.entries);
        let (items, fields) = (take_exact(&mut open.items), take_exact(&mut open.fields));
        self.push_closed(Segment { first: 0, entries, items, fields });
    }

    /// There must be no open nodes.
    fn push_closed(&mut self, mut segment: Segment) {
        if !segment.entries.is_empty() {
            segment.first = self.open.first;
            self.open.first = segment.end();
            self.directory.resize(segment.end().div_ceil(PAGE_LEN), self.closed.len() as u32);
            self.closed.push(segment);
        }
    }
}

/// Where the segments end means nothing, so it is not shown.
impl fmt::Debug for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = (0..self.open.end()).map(|index| self.find(MdId::new(index)));
        let shown = nodes.map(|(segment, entry)| (segment.node(entry), entry.offset));
        f.debug_list().entries(shown).finish()
    }
}

impl Segment {
    #[inline]
    fn end(&self) -> usize {
        self.first + self.entries.len()
    }

    #[inline(always)]
    fn node<'m>(&'m self, entry: &'m Entry) -> Node<'m> {
        match &entry.stored {
            Stored::Tuple(run) => Node::Tuple(&self.items[run.range()]),
            Stored::Location(location) => Node::Location(location),
            Stored::Di(di) => Node::Di(di.node(&self.fields)),
        }
    }

    #[inline(always)]
    fn store(&mut self, node: Node<'_>) -> Stored {
        match node {
            Node::Tuple(items) => Stored::Tuple(Run::copy(&mut self.items, items)),
            Node::Location(location) => Stored::Location(*location),
            Node::Di(node) => {
                Stored::Di(StoredDi::new(node, Run::copy(&mut self.fields, node.fields).first))
            }
        }
    }
}
