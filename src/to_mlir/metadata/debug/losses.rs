//! Counts the debug nodes and fields that do not reach the output.

use super::DebugInfo;
use super::form::is_opaque;
use crate::diag::{Code, Ledger};
use crate::ir::{Arena, DiNode, Field, MdId, MdValue, Node, Offset};
use crate::legalize::debug::fields::significant;
use crate::vocabulary::dwarf::{self, flag, tag};
use crate::vocabulary::{DiField, DiKind};

/// What a whole node is said to stand on.
const DEBUG_INFO: &str = "debug info";

#[derive(Clone, Copy)]
enum Lost {
    Node,
    Field(DiField),
    /// A `DIFlag`, by its row in the table.
    Flag(usize),
}

/// A ledger in a dense table: most nodes lose something, so a count must not cost a hash.
#[derive(Default)]
pub struct Tally {
    /// The count and first offset, by kind of node, what is lost, and whether a debugger shows it.
    cells: Vec<(u32, Offset)>,
}

impl Tally {
    const FLAGS_START: usize = 1 + DiField::ALL.len();
    const ROW: usize = Self::FLAGS_START + 40;

    fn count(&mut self, kind: DiKind, lost: Lost, is_visible: bool, offset: Offset) {
        if self.cells.is_empty() {
            self.cells.resize(DiKind::ALL.len() * Self::ROW * 2, (0, Offset::MAX));
        }
        let column = match lost {
            Lost::Node => 0,
            Lost::Field(field) => 1 + field as usize,
            Lost::Flag(row) => Self::FLAGS_START + row,
        };
        let cell =
            &mut self.cells[(kind as usize * Self::ROW + column) * 2 + usize::from(is_visible)];
        *cell = (cell.0 + 1, cell.1.min(offset));
    }

    /// Counts a field that is left out, unless it says only what its absence would.
    pub(super) fn field(&mut self, info: &DebugInfo<'_>, id: MdId, node: DiNode<'_>, field: Field) {
        let module = info.forms.module;
        // The exporter lists a unit's globals again, from those that are attached to a variable.
        let is_rebuilt = field.key == DiField::Globals
            && (module.metadata.tuple(field.value).unwrap_or_default().iter())
                .all(|global| global.as_node().is_some_and(|id| info.graph.find(id).is_some()));
        if is_rebuilt || significant(module, node, field.key) == MdValue::Null {
            return;
        }
        let offset = module.metadata.offset(id);
        let (DiField::Flags, MdValue::Int(flags)) = (field.key, field.value) else {
            return self.count(
                node.kind,
                Lost::Field(field.key),
                shows_field(node, field.key),
                offset,
            );
        };
        for (bits, _) in dwarf::FLAGS.flags(flags) {
            let row = dwarf::FLAGS.rows.iter().position(|row| row.1 == bits).unwrap_or(0);
            self.count(node.kind, Lost::Flag(row), shows_flag(node.kind, bits), offset);
        }
    }

    fn node(&mut self, node: DiNode<'_>, offset: Offset, ledger: &mut Ledger) {
        self.count(node.kind, Lost::Node, shows_node(node.kind), offset);
        if node.kind == DiKind::DerivedType && node.small(DiField::Tag) == tag::variable {
            ledger.warn(Code::LostDebugInfo, "DW_TAG_variable", node.kind.ll(), offset);
        }
    }

    pub fn add_to(self, ledger: &mut Ledger) {
        for (index, (count, first)) in self.cells.into_iter().enumerate().filter(|(_, c)| c.0 > 0) {
            let (kind, column) = (DiKind::ALL[index / 2 / Self::ROW].ll(), index / 2 % Self::ROW);
            let (what, on) = match column {
                0 => (kind, DEBUG_INFO),
                1..Self::FLAGS_START => (DiField::ALL[column - 1].ll(), kind),
                _ => (dwarf::FLAGS.rows[column - Self::FLAGS_START].0, kind),
            };
            let code = (index % 2 == 1).then_some(Code::LostDebugInfo);
            ledger.add(what.as_bytes(), on, code, count.into(), first);
        }
    }
}

impl DebugInfo<'_> {
    /// What is lost outside the attributes that are written.
    pub fn unwritten(&self) -> Ledger {
        let (mut tally, mut ledger) = (Tally::default(), Ledger::default());
        self.count_lost_nodes(&mut tally, &mut ledger);
        self.count_cuts(&mut ledger);
        tally.add_to(&mut ledger);
        ledger
    }

    /// Counts the nodes that have no attribute, or only a stand-in. As in LLVM, a node that
    /// nothing leads to is no part of the module.
    fn count_lost_nodes(&self, tally: &mut Tally, ledger: &mut Ledger) {
        let module = self.forms.module;
        let metadata = &module.metadata;
        let mut seen: Arena<MdId, bool> = Arena::filled(false, metadata.len());
        let mut work = Vec::new();
        let mut meet = |work: &mut Vec<MdId>, value: MdValue| {
            let unwritten = value.as_node().filter(|&id| self.graph.find(id).is_none());
            work.extend(unwritten.filter(|&id| !std::mem::replace(&mut seen[id], true)));
        };
        let attached = module.globals.items.iter().flat_map(|global| &global.attachments);
        let named = metadata.named.iter().flat_map(|named| named.operands.iter().copied());
        named.chain(attached.map(|it| it.value)).for_each(|value| meet(&mut work, value));

        let mut written = self.graph.reached().map(|vertex| vertex.node);
        while let Some(id) = work.pop().or_else(|| written.next()) {
            match metadata.node(id) {
                Node::Location(_) => {}
                Node::Tuple(items) => items.iter().for_each(|&item| meet(&mut work, item)),
                Node::Di(node) => {
                    node.fields.iter().for_each(|field| meet(&mut work, field.value));
                    if self.graph.find(id).is_none() || is_opaque(node.kind) {
                        tally.node(node, metadata.offset(id), ledger);
                    }
                }
            }
        }
    }

    fn count_cuts(&self, ledger: &mut Ledger) {
        let metadata = &self.forms.module.metadata;
        let mut cuts = [&self.graph.cuts[..], &self.attributes.cuts].concat();
        cuts.sort_unstable();
        cuts.dedup();
        for (id, field) in cuts {
            let vertex = &self.graph.vertices[id];
            ledger.warn(
                Code::LostDebugInfo,
                field.ll(),
                vertex.kind.ll(),
                metadata.offset(vertex.node),
            );
        }
    }
}

/// Whether a debugger reads the wrong bits, or cannot find a value, without this flag.
fn shows_flag(kind: DiKind, bits: u32) -> bool {
    match bits {
        flag::BitField | flag::StaticMember | flag::Virtual => kind == DiKind::DerivedType,
        flag::BigEndian | flag::LittleEndian | flag::AllCallsDescribed => true,
        _ => false,
    }
}

/// Whether a debugger misses a node of this kind. The rest only describe other nodes.
fn shows_node(kind: DiKind) -> bool {
    use DiKind::*;
    is_opaque(kind)
        || matches!(kind, Enumerator | CompositeType | GlobalVariable | LocalVariable | Label)
        || matches!(kind, ImportedEntity | Macro | CommonBlock | GenericSubrange | ObjCProperty)
        || matches!(kind, TemplateTypeParameter | TemplateValueParameter)
}

/// Whether a debugger shows something else without this field. A lost list shows in its nodes.
fn shows_field(node: DiNode<'_>, field: DiField) -> bool {
    use DiField::*;
    match field {
        // A member's scope is the type that lists it, but a typedef loses its qualified name.
        Scope => node.small(Tag) == tag::typedef,
        Discriminator | DataLocation | Allocated | Associated | Rank | BitStride => true,
        Size | Offset | Count | LowerBound | UpperBound | Stride | StringLength => true,
        Language | Encoding | Cc | Source | VtableHolder | VirtualIndex => true,
        ExtraData => node.small(Tag) == tag::member,
        _ => false,
    }
}
