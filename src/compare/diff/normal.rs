//! The normal form: a style of printing in which local names and all numbering do not show.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::nodes::title;
use super::symbols::{Item, Side};
use crate::ir::{
    Arena, AttrSetId, BlockId, DiNode, Entity, GlobalId, Inst, MdId, MdValue, Module, Node, Op,
    StructId, Value,
};
use crate::llvm::write::{
    Facet, Label, PerLocal, Printer, Style, push_number, push_string, push_symbol,
};
use crate::vocabulary::{DiField, DiKind, Flags};

/// How many levels of a tuple its label shows, and how many operands of each.
const TUPLE_DEPTH: u8 = 2;
const TUPLE_WIDTH: usize = 6;

/// What a local is called; one without a counterpart in the old function is marked `%+`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Local<'m> {
    pub label: Label<'m>,
    pub is_added: bool,
}

/// Prints a node as a short label, and notes where nodes, facets and nameless things stand.
///
/// A label only serves to line text up and to be read. Nodes are compared in full by `nodes`.
pub struct Normal<'m> {
    side: &'m Side<'m>,
    pub locals: PerLocal<Local<'m>>,
    /// Where each block sorts among the inputs of a phi; if empty, by its own position.
    pub block_ranks: Arena<BlockId, u32>,
    /// Variables that go by the label of their counterpart.
    pub borrowed_labels: FxHashMap<MdId, Vec<u8>>,
    pub nodes: Vec<(usize, MdId)>,
    /// Only the outermost, in order.
    pub facets: Vec<(Facet<'m>, Range<usize>)>,
    pub nameless: Vec<Item>,
    tuple_labels: FxHashMap<MdId, Vec<u8>>,
    depth: u8,
}

impl<'m> Normal<'m> {
    pub fn printer(side: &'m Side<'m>) -> Printer<'m, Self> {
        let style = Self {
            side,
            locals: PerLocal::default(),
            block_ranks: Arena::default(),
            borrowed_labels: FxHashMap::default(),
            nodes: Vec::new(),
            facets: Vec::new(),
            nameless: Vec::new(),
            tuple_labels: FxHashMap::default(),
            depth: 0,
        };
        Printer::new(side.module, style)
    }

    fn tuple_label(&self, id: MdId, items: &[MdValue]) -> Vec<u8> {
        let mut printer = Self::printer(self.side);
        printer.style.depth = self.depth + 1;
        let shown = if self.depth < TUPLE_DEPTH { TUPLE_WIDTH.min(items.len()) } else { 0 };
        printer.put("!{").list(&items[..shown], |p, &item| {
            if item == MdValue::Node(id) { p.put("self") } else { p.metadata(item) }
        });
        printer.put(match shown {
            _ if shown == items.len() && self.depth < TUPLE_DEPTH => "}",
            0 => "...}",
            _ => ", ...}",
        });
        printer.out
    }
}

impl<'m> Printer<'m, Normal<'m>> {
    /// Forgets what has been printed.
    pub fn restart(&mut self) -> &mut Self {
        self.out.clear();
        self.style.nodes.clear();
        self.style.facets.clear();
        self.style.nameless.clear();
        self
    }
}

/// A variable or label as `!"name":line`, a unit with its file, and any other node by its kind.
pub fn push_debug_label(out: &mut Vec<u8>, module: &Module<'_>, node: DiNode<'_>) {
    out.push(b'!');
    if let DiKind::LocalVariable | DiKind::Label = node.kind {
        push_string(out, module.md_text(node.get(DiField::Name)).unwrap_or_default());
        out.push(b':');
        push_number(out, node.small(DiField::Line));
        return;
    }
    out.extend_from_slice(node.kind.ll().as_bytes());
    if let (DiKind::CompileUnit, Some(file)) = (node.kind, node.node(DiField::File)) {
        out.push(b' ');
        push_string(out, title(module, file).0);
    }
}

impl<'m> Style<'m> for Normal<'m> {
    fn global(&mut self, id: GlobalId, out: &mut Vec<u8>) {
        let name = &self.side.module.globals[id].name;
        self.nameless.extend(name.text().is_none().then_some(Item::Global(id)));
        push_symbol(out, b'@', name, self.side.global_numbers[id]);
    }

    fn named_struct(&mut self, id: StructId, out: &mut Vec<u8>) {
        let name = &self.side.module.types.structs[id].name;
        self.nameless.extend(name.text().is_none().then_some(Item::Struct(id)));
        push_symbol(out, b'%', name, self.side.struct_numbers[id]);
    }

    #[inline]
    fn local(&mut self, value: Value, out: &mut Vec<u8>) {
        let (local, sigil) = (self.locals.get(value), out.len());
        local.label.push(out);
        if local.is_added {
            out.insert(sigil + 1, b'+');
        }
    }

    fn addressed_block(&mut self, _function: GlobalId, block: BlockId, out: &mut Vec<u8>) {
        out.extend_from_slice(b"block ");
        push_number(out, block.index());
    }

    fn node(&mut self, id: MdId, out: &mut Vec<u8>) {
        self.nodes.push((out.len(), id));
        let module = self.side.module;
        match module.metadata.node(id) {
            Node::Location(location) => {
                push_number(out, location.line);
                out.push(b':');
                push_number(out, location.column);
            }
            Node::Di(node) => match self.borrowed_labels.get(&id) {
                Some(label) => out.extend_from_slice(label),
                None => push_debug_label(out, module, node),
            },
            Node::Tuple(items) => match self.tuple_labels.get(&id) {
                Some(label) => out.extend_from_slice(label),
                None => {
                    let label = self.tuple_label(id, items);
                    out.extend_from_slice(&label);
                    self.tuple_labels.insert(id, label);
                }
            },
        }
    }

    fn attribute_group(&self, _set: AttrSetId) -> Option<u32> {
        None
    }

    fn block_rank(&self, block: BlockId) -> u32 {
        self.block_ranks.items.get(block.index()).copied().unwrap_or(block.index() as u32)
    }

    /// LLVM 22 does not read the flags of a phi that has an attachment.
    fn flags(&self, inst: &Inst) -> Flags {
        let is_attached = inst.location.is_some() || inst.attachments.len > 0;
        if inst.op == Op::Phi && is_attached { Flags::empty() } else { inst.flags }
    }

    #[inline]
    fn facet(&mut self, facet: Facet<'m>, span: Range<usize>) {
        while self.facets.pop_if(|(_, inner)| inner.start >= span.start).is_some() {}
        self.facets.push((facet, span));
    }
}
