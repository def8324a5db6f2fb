//! Finds the metadata that the written functions and the globals name.
//!
//! Debug nodes are listed in the order of the code. Their ids would not do: bitcode numbers the
//! same nodes otherwise than text, and both must give the same output.

use std::sync::atomic::{AtomicU8, Ordering};

use rustc_hash::FxHashSet;

use crate::ir::{
    AttachmentKind, Body, Entity, ExprId, Global, GlobalId, MdId, MdValue, Metadata, Module, Node,
};
use crate::lanes::positions;
use crate::parallel;
use crate::vocabulary::MdKind;

bitflags::bitflags! {
    /// The ways in which a node is named.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Uses: u8 {
        const TBAA = 1 << 0;
        const SCOPES = 1 << 1;
        const GROUPS = 1 << 2;
        const LOOP = 1 << 3;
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

/// The nodes that one body names, in order. A node may come more than once.
#[derive(Default)]
struct Mentions {
    locations: Vec<MdId>,
    /// The variables and labels of records.
    subjects: Vec<MdId>,
    scope_lists: Vec<MdId>,
}

/// Spares most repeated mentions their place in a list, which one thread will have to read.
struct Recent([Option<MdId>; 256]);

impl Recent {
    /// No branch could predict whether `id` is new, so it is added and perhaps taken back.
    #[inline]
    fn note(&mut self, list: &mut Vec<MdId>, id: MdId) {
        let is_known = self.0[id.index() % self.0.len()].replace(id) == Some(id);
        list.push(id);
        list.truncate(list.len() - usize::from(is_known));
    }
}

pub struct Usage {
    /// The bits of [`Uses`].
    nodes: Vec<u8>,
    expressions: Vec<u8>,
    mentions: Vec<Mentions>,
}

/// The marks of a [`Usage`], while all threads set them.
struct Marks {
    nodes: Vec<AtomicU8>,
    expressions: Vec<AtomicU8>,
}

impl Usage {
    pub fn new(module: &Module<'_>, written: &[GlobalId]) -> Self {
        let unused = |count| (0..count).map(|_| AtomicU8::new(0)).collect();
        let metadata = &module.metadata;
        let (nodes, expressions) = (unused(metadata.len()), unused(metadata.expressions.len()));
        let marks = Marks { nodes, expressions };
        let scan_all = |functions: &[GlobalId]| {
            let (mut mentions, mut loops) = (Mentions::default(), Vec::new());
            let mut recent = Recent([None; _]);
            for body in functions.iter().filter_map(|&id| module.globals[id].body()) {
                marks.scan(body, &mut mentions, &mut recent, &mut loops);
            }
            (mentions, loops)
        };
        let (mut mentions, loops): (Vec<_>, Vec<_>) =
            parallel::map(written.chunks(8), scan_all).into_iter().unzip();
        let locations = locations_of_loops(metadata, loops.concat());
        mentions.push(Mentions { locations, ..Mentions::default() });
        let settle = |cells: Vec<AtomicU8>| cells.into_iter().map(AtomicU8::into_inner).collect();
        Self { nodes: settle(marks.nodes), expressions: settle(marks.expressions), mentions }
    }

    /// Those of instructions and loops, some more than once.
    pub fn locations(&self) -> impl Iterator<Item = MdId> {
        self.mentions.iter().flat_map(|it| &it.locations).copied()
    }

    /// The variables and labels of records, some more than once.
    pub fn subjects(&self) -> impl Iterator<Item = MdId> {
        self.mentions.iter().flat_map(|it| &it.subjects).copied()
    }

    /// The lists of alias scopes, some more than once.
    pub fn scope_lists(&self) -> impl Iterator<Item = MdId> {
        self.mentions.iter().flat_map(|it| &it.scope_lists).copied()
    }

    #[inline]
    pub fn of(&self, id: MdId) -> Uses {
        Uses::from_bits_retain(self.nodes[id.index()])
    }

    /// The nodes that are named in any of these ways.
    pub fn nodes(&self, uses: Uses) -> impl Iterator<Item = MdId> {
        positions(&self.nodes, move |bits| bits & uses.bits() != 0).map(MdId::new)
    }

    /// The expressions of records, but for the empty one.
    pub fn expressions(&self) -> Vec<ExprId> {
        positions(&self.expressions, |bit| bit != 0)
            .map(ExprId::new)
            .filter(|&id| id != ExprId::EMPTY)
            .collect()
    }
}

impl Marks {
    fn scan(
        &self,
        body: &Body<'_>,
        mentions: &mut Mentions,
        recent: &mut Recent,
        loops: &mut Vec<MdId>,
    ) {
        for inst in &body.insts.items {
            if let Some(location) = inst.location {
                recent.note(&mut mentions.locations, location);
            }
            for attachment in body.attachments(inst) {
                if let (AttachmentKind::Known(kind), MdValue::Node(id)) =
                    (attachment.kind, attachment.value)
                {
                    mark(&self.nodes[id.index()], Uses::of_attachment(kind).bits());
                    if kind == MdKind::Loop {
                        loops.push(id);
                    }
                    if Uses::of_attachment(kind) == Uses::SCOPES {
                        recent.note(&mut mentions.scope_lists, id);
                    }
                }
            }
        }
        for record in &body.records.items {
            recent.note(&mut mentions.subjects, record.variable);
            let address = record.assignment.map(|assignment| assignment.address_expression);
            for expression in [record.expression].into_iter().chain(address) {
                mark(&self.expressions[expression.index()], 1);
            }
        }
    }
}

/// The locations of `loops`, and of the loops that follow them.
fn locations_of_loops(metadata: &Metadata<'_>, mut loops: Vec<MdId>) -> Vec<MdId> {
    let (mut locations, mut seen) = (Vec::new(), FxHashSet::default());
    loops.reverse();
    while let Some(id) = loops.pop() {
        let items = seen.insert(id).then(|| metadata.tuple(MdValue::Node(id))).flatten();
        for &item in items.unwrap_or_default() {
            match item.as_node().map(|id| (id, metadata.node(id))) {
                Some((id, Node::Location(_))) => locations.push(id),
                Some((_, Node::Tuple(&[MdValue::Text(_), next @ MdValue::Node(id)])))
                    if metadata.tuple(next).and_then(<[_]>::first) == Some(&next) =>
                {
                    loops.push(id)
                }
                _ => {}
            }
        }
    }
    locations
}

/// Reads first: most marks are set already, and a locked write costs far more.
#[inline]
fn mark(cell: &AtomicU8, bits: u8) {
    if cell.load(Ordering::Relaxed) & bits != bits {
        cell.fetch_or(bits, Ordering::Relaxed);
    }
}

/// The nodes of a global's `!dbg` attachments.
pub fn debug_attachments<'g>(global: &'g Global<'_>) -> impl Iterator<Item = MdId> + 'g {
    let debug = AttachmentKind::Known(MdKind::Dbg);
    global.attachments.iter().filter(move |a| a.kind == debug).filter_map(|a| a.value.as_node())
}
