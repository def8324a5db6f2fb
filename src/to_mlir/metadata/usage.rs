//! Finds the metadata that the written functions and the globals name.

use std::sync::atomic::{AtomicU8, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::ir::{
    AttachmentKind, Body, Entity, ExprId, Global, GlobalId, MdId, MdValue, Metadata, Module, Node,
};
use crate::vocabulary::MdKind;

bitflags::bitflags! {
    /// The ways in which a node is named.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Uses: u8 {
        const LOCATION = 1 << 0;
        /// As the variable or label of a record.
        const SUBJECT = 1 << 1;
        const TBAA = 1 << 2;
        const SCOPES = 1 << 3;
        const GROUPS = 1 << 4;
        const LOOP = 1 << 5;
    }
}

impl Uses {
    pub fn of_attachment(kind: MdKind) -> Self {
        match kind {
            MdKind::Tbaa => Self::TBAA,
            MdKind::AliasScope | MdKind::Noalias => Self::SCOPES,
            MdKind::AccessGroup => Self::GROUPS,
            MdKind::Loop => Self::LOOP,
            _ => Self::empty(),
        }
    }
}

pub struct Usage {
    nodes: Vec<AtomicU8>,
    expressions: Vec<AtomicU8>,
}

impl Usage {
    pub fn new(module: &Module<'_>, written: &[GlobalId]) -> Self {
        let unused = |count| (0..count).map(|_| AtomicU8::new(0)).collect();
        let metadata = &module.metadata;
        let usage =
            Self { nodes: unused(metadata.len()), expressions: unused(metadata.expressions.len()) };
        let bodies = written.par_iter().with_min_len(8).filter_map(|&id| module.globals[id].body());
        bodies.for_each(|body| usage.scan(body));
        usage.scan_loops(metadata);
        usage
    }

    /// Marks the locations of loops, and of the loops that follow them.
    fn scan_loops(&self, metadata: &Metadata<'_>) {
        let mut loops = Vec::from_iter(self.nodes(Uses::LOOP));
        let mut followers = FxHashSet::default();
        while let Some(id) = loops.pop() {
            for &item in metadata.tuple(MdValue::Node(id)).unwrap_or_default() {
                match item.as_node().map(|id| (id, metadata.node(id))) {
                    Some((id, Node::Location(_))) => self.add(id, Uses::LOCATION),
                    Some((_, Node::Tuple(&[MdValue::Text(_), next @ MdValue::Node(id)])))
                        if metadata.tuple(next).and_then(<[_]>::first) == Some(&next)
                            && followers.insert(id) =>
                    {
                        loops.push(id)
                    }
                    _ => {}
                }
            }
        }
    }

    fn scan(&self, body: &Body<'_>) {
        for inst in &body.insts.items {
            if let Some(location) = inst.location {
                self.add(location, Uses::LOCATION);
            }
            for attachment in body.attachments(inst) {
                if let (AttachmentKind::Known(kind), MdValue::Node(id)) =
                    (attachment.kind, attachment.value)
                {
                    self.add(id, Uses::of_attachment(kind));
                }
            }
        }
        for record in &body.records.items {
            self.add(record.variable, Uses::SUBJECT);
            let address = record.assignment.map(|assignment| assignment.address_expression);
            for expression in [record.expression].into_iter().chain(address) {
                mark(&self.expressions[expression.index()], 1);
            }
        }
    }

    #[inline]
    fn add(&self, id: MdId, uses: Uses) {
        mark(&self.nodes[id.index()], uses.bits());
    }

    #[inline]
    pub fn of(&self, id: MdId) -> Uses {
        Uses::from_bits_retain(self.nodes[id.index()].load(Ordering::Relaxed))
    }

    /// The nodes that are named in any of these ways.
    pub fn nodes(&self, uses: Uses) -> impl Iterator<Item = MdId> {
        marked(&self.nodes, uses.bits())
    }

    /// The expressions of records, but for the empty one.
    pub fn expressions(&self) -> impl Iterator<Item = ExprId> {
        marked(&self.expressions, 1).filter(|&id| id != ExprId::EMPTY)
    }
}

/// Reads first: most marks are set already, and a locked write costs far more.
#[inline]
fn mark(cell: &AtomicU8, bits: u8) {
    if cell.load(Ordering::Relaxed) & bits != bits {
        cell.fetch_or(bits, Ordering::Relaxed);
    }
}

fn marked<I: Entity>(cells: &[AtomicU8], bits: u8) -> impl Iterator<Item = I> {
    let is_marked = move |cell: &AtomicU8| cell.load(Ordering::Relaxed) & bits != 0;
    cells
        .iter()
        .enumerate()
        .filter(move |(_, cell)| is_marked(cell))
        .map(|(index, _)| I::new(index))
}

/// The nodes of a global's `!dbg` attachments.
pub fn debug_attachments<'g>(global: &'g Global<'_>) -> impl Iterator<Item = MdId> + 'g {
    let debug = AttachmentKind::Known(MdKind::Dbg);
    global.attachments.iter().filter(move |a| a.kind == debug).filter_map(|a| a.value.as_node())
}
