//! Accounts for the debug nodes and fields that do not reach the output.

use super::DebugInfo;
use super::form::is_opaque;
use crate::diag::{Ledger, Lost};
use crate::ir::{Arena, DiNode, Entity, Field, MdId, MdValue, Node, Offset};
use crate::legalize::debug::fields::significant;
use crate::legalize::debug::loss::{field_weight, node_weight};
use crate::parallel;
use crate::stable_sort::Arrange;
use crate::vocabulary::dwarf::{self, flag, tag};
use crate::vocabulary::{DiField, DiKind, Weight, debug_flag};

/// A longer list is read once, however many nodes share it.
const SHORT_LIST: usize = 32;

/// A ledger with a dense table in front: most nodes lose a hint, so that must not cost a hash.
pub struct Tally {
    pub ledger: Ledger,
    /// The count and first offset of hints, by kind of node and what is lost.
    cells: Vec<(u32, Offset)>,
}

impl Tally {
    const FLAGS_START: usize = 1 + DiField::ALL.len();
    const ROW: usize = Self::FLAGS_START + dwarf::FLAGS.rows.len();

    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, cells: Vec::new() }
    }

    /// `column` is zero for a whole node, then a field, then a flag.
    #[inline(always)]
    fn lose(
        &mut self,
        info: &DebugInfo<'_>,
        (id, kind): (MdId, DiKind),
        lost: Lost,
        column: usize,
        weight: Weight,
    ) {
        if self.ledger.keeps(weight) {
            return info.record(&mut self.ledger, lost, id, weight);
        }
        if self.cells.is_empty() {
            self.cells.resize(DiKind::ALL.len() * Self::ROW, (0, Offset::MAX));
        }
        let cell = &mut self.cells[kind as usize * Self::ROW + column];
        *cell = (cell.0 + 1, cell.1.min(info.forms.module.metadata.offset(id)));
    }

    /// Enters a field that is left out, unless it says only what its absence would.
    pub(super) fn field(&mut self, info: &DebugInfo<'_>, id: MdId, node: DiNode<'_>, field: Field) {
        let (module, site) = (info.forms.module, (id, node.kind));
        // The exporter lists a unit's globals again, from those that are attached to a variable.
        let is_rebuilt = field.key == DiField::Globals
            && (module.metadata.tuple(field.value()).unwrap_or_default().iter())
                .all(|global| global.as_node().is_some_and(|id| info.graph.find(id).is_some()));
        if is_rebuilt || significant(module, node, field.key) == MdValue::Null {
            return;
        }
        let (DiField::Flags, MdValue::Int(flags)) = (field.key, field.value()) else {
            let weight = field_weight(module, node, field.key);
            return self.lose(info, site, Lost::Field(field.key), 1 + field.key as usize, weight);
        };
        for (bits, _) in dwarf::FLAGS.flags(flags) {
            let Some((row, weight)) = debug_flag(bits) else { continue };
            self.lose(info, site, Lost::DebugFlag(bits), Self::FLAGS_START + row, weight);
        }
    }

    fn node(&mut self, info: &DebugInfo<'_>, id: MdId, node: DiNode<'_>) {
        self.lose(info, (id, node.kind), Lost::Node, 0, node_weight(node));
        if node.kind == DiKind::DerivedType && node.small(DiField::Tag) == tag::variable {
            let lost = Lost::DebugFlag(flag::StaticMember);
            info.record(&mut self.ledger, lost, id, Weight::Degrades);
        }
    }

    pub fn into_ledger(mut self) -> Ledger {
        for (index, &(count, first)) in self.cells.iter().enumerate().filter(|(_, c)| c.0 > 0) {
            let (kind, column) = (DiKind::ALL[index / Self::ROW].ll(), index % Self::ROW);
            let (what, on) = match column {
                0 => (kind, "debug info"),
                1..Self::FLAGS_START => (DiField::ALL[column - 1].ll(), kind),
                _ => (dwarf::FLAGS.rows[column - Self::FLAGS_START].0, kind),
            };
            self.ledger.add(what.as_bytes(), on, None, count.into(), first);
        }
        self.ledger
    }
}

impl DebugInfo<'_> {
    fn record(&self, ledger: &mut Ledger, lost: Lost, site: MdId, weight: Weight) {
        let module = self.forms.module;
        ledger.record(module, self.subjects.record(module, lost, site, site, weight));
    }

    /// Adds what is lost outside the attributes that are written.
    pub fn unwritten(&self, ledger: Ledger) -> Ledger {
        let mut tally = Tally::new(ledger);
        self.count_lost_nodes(&mut tally);
        self.count_cuts(&mut tally.ledger);
        tally.into_ledger()
    }

    /// Counts the nodes that have no attribute, or only a stand-in. As in LLVM, a node that
    /// nothing leads to is no part of the module.
    fn count_lost_nodes(&self, tally: &mut Tally) {
        let module = self.forms.module;
        let metadata = &module.metadata;
        let is_lost = |id: MdId| {
            self.graph.find(id).is_none() || self.forms.kinds[id.index()].is_some_and(is_opaque)
        };
        let lost = |value: &MdValue| value.as_node().filter(|&id| is_lost(id));
        // Nearly all that is to be read are written nodes and their lists, so all cores do that.
        let mut work = parallel::flat_map(self.graph.vertices.len(), &|vertices| {
            let (nodes, mut found) = (self.graph.reached(vertices), Vec::new());
            for (id, node) in nodes.filter_map(|id| Some((id, metadata.di(id)?))) {
                if is_opaque(node.kind) {
                    found.push(id);
                }
                for target in node.fields.iter().filter_map(|field| lost(&field.value())) {
                    match metadata.tuple(MdValue::Node(target)) {
                        Some(items) if items.len() <= SHORT_LIST => {
                            items.iter().filter_map(lost).for_each(|id| found.push(id))
                        }
                        _ => found.push(target),
                    }
                }
            }
            found
        });

        let attached = module.globals.items.iter().flat_map(|global| &global.attachments);
        work.extend(attached.filter_map(|it| lost(&it.value)));
        work.extend(metadata.named.iter().flat_map(|named| &named.operands).filter_map(lost));

        let mut seen: Arena<MdId, bool> = Arena::filled(false, metadata.len());
        while let Some(id) = work.pop() {
            if std::mem::replace(&mut seen[id], true) {
                continue;
            }
            match metadata.node(id) {
                Node::Location(_) => {}
                Node::Tuple(items) => work.extend(items.iter().filter_map(lost)),
                Node::Di(node) => {
                    work.extend(node.fields.iter().filter_map(|field| lost(&field.value())));
                    tally.node(self, id, node);
                }
            }
        }
    }

    fn count_cuts(&self, ledger: &mut Ledger) {
        let mut cuts = [&self.graph.cuts[..], &self.attributes.cuts].concat();
        cuts.arrange();
        cuts.dedup();
        for (id, field) in cuts {
            let node = self.graph.vertices[id].node;
            self.record(ledger, Lost::Field(field), node, Weight::Degrades);
        }
    }
}
