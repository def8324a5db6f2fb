//! Compares metadata by structure.
//!
//! Two nodes in the same place are assumed to be counterparts, and their operands are then
//! paired in turn. A union-find of the assumptions ends cycles and keeps the cost near-linear
//! (Hopcroft and Karp), and a change is found in the node that has it and in no other.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxBuildHasher;

use super::align::{Matching, in_order};
use super::fields::{self, FieldPairs, Key};
use super::normal::Normal;
use super::symbols::Side;
use crate::ir::{Arena, Entity, MdId, MdValue, Module, Node, NodeKind};
use crate::llvm::write::Printer;
use crate::vocabulary::{DiField, DiKind};

/// Two nodes in the same place.
#[derive(Clone, Copy, Debug)]
pub struct NodePair {
    pub old: MdId,
    pub new: MdId,
    /// The index of the symbol that they were first reached from.
    pub symbol: u32,
    /// The old debug node and field that hold them, directly or through tuples.
    pub holder: Option<(MdId, Key)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Difference {
    /// They are not even of one kind.
    Kind,
    /// The old and new value of a field; `Null` if it is absent.
    Field(Key, MdValue, MdValue),
    /// An operand of the old tuple, with its index, that the new one lacks.
    Removed(usize, MdValue),
    Added(MdValue),
    /// The operands of a tuple are in another order.
    Order,
    /// Only one of them is `distinct`.
    Distinctness,
    /// The old node is distinct and has another counterpart too.
    Split,
    /// The new node is distinct and has another counterpart too.
    Merged,
}

pub struct Walk<'m> {
    modules: [&'m Module<'m>; 2],
    printers: [Printer<'m, Normal<'m>>; 2],
    /// Old nodes, then new nodes.
    assumed: UnionFind<u32>,
    first_partners: [Arena<MdId, Option<MdId>>; 2],
    pending: VecDeque<NodePair>,
    differences: Vec<(NodePair, Difference)>,
}

impl<'m> Walk<'m> {
    pub fn new(sides: &'m [Side<'m>; 2]) -> Self {
        let modules = sides.each_ref().map(|side| side.module);
        Self {
            modules,
            printers: sides.each_ref().map(Normal::printer),
            assumed: UnionFind::new(modules[0].metadata.len() + modules[1].metadata.len()),
            first_partners: modules.map(|module| Arena::filled(None, module.metadata.len())),
            pending: VecDeque::new(),
            differences: Vec::new(),
        }
    }

    /// Compares nodes that the symbol of this index names, and all that they reach.
    pub fn compare(&mut self, symbol: usize, roots: &[(MdId, MdId)]) {
        for &(old, new) in roots {
            self.assume(NodePair { old, new, symbol: symbol as u32, holder: None });
            while let Some(pair) = self.pending.pop_front() {
                self.visit(pair);
            }
        }
    }

    pub fn finish(self) -> Vec<(NodePair, Difference)> {
        self.differences
    }

    fn assume(&mut self, pair: NodePair) {
        let NodePair { old, new, .. } = pair;
        let known = [self.first_partners[0][old], self.first_partners[1][new]];
        if known == [Some(new), Some(old)] {
            return;
        }
        self.first_partners[0][old].get_or_insert(new);
        self.first_partners[1][new].get_or_insert(old);
        let new_index = self.modules[0].metadata.len() + new.index();
        if !self.assumed.union(old.index() as u32, new_index as u32) {
            return;
        }
        self.pending.push_back(pair);
        match (has_identity(self.modules[0], old), has_identity(self.modules[1], new)) {
            (true, true) => {
                self.differences.extend(known[0].map(|_| (pair, Difference::Split)));
                self.differences.extend(known[1].map(|_| (pair, Difference::Merged)));
            }
            (false, false) => {}
            _ => self.differences.push((pair, Difference::Distinctness)),
        }
    }

    fn visit(&mut self, pair: NodePair) {
        let [old, new] = self.modules;
        match (old.metadata.node(pair.old), new.metadata.node(pair.new)) {
            (Node::Location(old), Node::Location(new)) => {
                self.fields(pair, fields::of_locations(self.modules, [old, new]));
            }
            (Node::Di(old), Node::Di(new)) if old.kind == new.kind => {
                self.fields(pair, fields::of_nodes(self.modules, [old, new]));
            }
            (Node::Tuple(old), Node::Tuple(new)) => self.tuples(pair, old, new),
            _ => self.differences.push((pair, Difference::Kind)),
        }
    }

    #[inline]
    fn fields(&mut self, pair: NodePair, fields: FieldPairs) {
        for (key, old, new) in fields {
            if self.agree(NodePair { holder: Some((pair.old, key)), ..pair }, old, new) {
                continue;
            }
            let number = fields::number(self.modules[0], key, old);
            if number.is_none() || number != fields::number(self.modules[1], key, new) {
                self.differences.push((pair, Difference::Field(key, old, new)));
            }
        }
    }

    /// Whether two operands are equal, or are nodes that can be assumed to be.
    #[inline]
    fn agree(&mut self, parent: NodePair, old: MdValue, new: MdValue) -> bool {
        let modules = self.modules;
        match (old, new) {
            (MdValue::Null, MdValue::Null) => true,
            (MdValue::Int(old), MdValue::Int(new)) => old == new,
            (MdValue::Node(old), MdValue::Node(new)) => {
                let alike = self.first_partners[0][old] == Some(new) || self.can_pair(old, new);
                if alike {
                    self.assume(NodePair { old, new, ..parent });
                }
                alike
            }
            (MdValue::Text(old), MdValue::Text(new))
            | (MdValue::Number(old), MdValue::Number(new)) => {
                modules[0].texts[old] == modules[1].texts[new]
            }
            (MdValue::Expr(old), MdValue::Expr(new)) => {
                modules[0].metadata.expressions[old] == modules[1].metadata.expressions[new]
            }
            (MdValue::Const(_), MdValue::Const(_)) => {
                let [left, right] = &mut self.printers;
                left.restart().metadata(old).out == right.restart().metadata(new).out
            }
            _ => false,
        }
    }

    /// A node that already has a counterpart pairs only with one that looks like it. Anything
    /// else is a change in the node that points to it.
    fn can_pair(&mut self, old: MdId, new: MdId) -> bool {
        let kinds = (shape(self.modules[0], old), shape(self.modules[1], new));
        let fresh = self.first_partners[0][old].is_none() && self.first_partners[1][new].is_none();
        let (old, new) = (MdValue::Node(old), MdValue::Node(new));
        kinds.0 == kinds.1 && (fresh || self.keys(0, old)[1] == self.keys(1, new)[1])
    }

    fn tuples(&mut self, pair: NodePair, old: &[MdValue], new: &[MdValue]) {
        // A node that names itself does so in the same place as its counterpart, or not at all.
        let mut keys = |side, own, items: &[MdValue]| -> Vec<_> {
            let key =
                |&item| if item == MdValue::Node(own) { [1; 3] } else { self.keys(side, item) };
            items.iter().map(key).collect()
        };
        let (old_keys, new_keys) = (keys(0, pair.old, old), keys(1, pair.new, new));
        let mut matching = Matching::new(old.len(), new.len());
        if old_keys == new_keys {
            (0..old.len()).for_each(|at| matching.join(at, at));
        } else {
            let strongest =
                |keys: &[[u64; 3]]| keys.iter().map(|keys| [keys[0]]).collect::<Vec<_>>();
            for (from, to) in in_order(&strongest(&old_keys), &strongest(&new_keys)) {
                matching.join(from, to);
            }
            matching.by(|at| old_keys[at][0], |at| new_keys[at][0]);
            matching.by(|at| old_keys[at][1], |at| new_keys[at][1]);
            matching.by(|at| old_keys[at][2], |at| new_keys[at][2]);
            if !matching.pairs().is_sorted_by_key(|(_, to)| to) {
                self.differences.push((pair, Difference::Order));
            }
        }
        for (at, &item) in old.iter().enumerate() {
            let partner = matching.partners[at].map(|at| new[at]);
            if !partner.is_some_and(|partner| self.agree(pair, item, partner)) {
                self.differences.push((pair, Difference::Removed(at, item)));
                self.differences.extend(partner.map(|partner| (pair, Difference::Added(partner))));
            }
        }
        let added = matching.single_new().map(|at| (pair, Difference::Added(new[at])));
        self.differences.extend(added);
    }

    /// Three ever weaker hashes by which the operands of two tuples are lined up.
    fn keys(&mut self, side: usize, value: MdValue) -> [u64; 3] {
        let module = self.modules[side];
        let (kind, name, line) = match value {
            MdValue::Node(id) => {
                let (name, line) = title(module, id);
                // Imports have no name, and those of different headers may share a line.
                let imported = module.metadata.di(id).and_then(|it| it.node(DiField::Entity));
                let name = imported.map_or(name, |entity| title(module, entity).0);
                // MLIR has no line for these, so it would set a node apart from its own copy.
                let is_derived = module.metadata.kind(id) == NodeKind::Di(DiKind::DerivedType);
                let line = if is_derived { 0 } else { line };
                (FxBuildHasher.hash_one(shape(module, id)), name, line)
            }
            _ => (0, &self.printers[side].restart().metadata(value).out[..], 0),
        };
        [FxBuildHasher.hash_one((kind, name, line)), FxBuildHasher.hash_one((kind, name)), kind]
    }
}

/// Whether it matters which node this is, beyond what it holds.
pub fn has_identity(module: &Module<'_>, id: MdId) -> bool {
    match module.metadata.node(id) {
        Node::Tuple(items) if items.first() == Some(&MdValue::Node(id)) => true,
        // LLVM makes these distinct, and merges them, as it reads them.
        Node::Di(node) if node.kind == DiKind::CompositeType => false,
        _ => module.metadata.is_distinct(id),
    }
}

/// The kind of a node, as LLVM spells it; empty for a tuple.
pub fn shape(module: &Module<'_>, id: MdId) -> &'static str {
    match module.metadata.node(id) {
        Node::Tuple(_) => "",
        Node::Location(_) => "DILocation",
        Node::Di(node) => node.kind.ll(),
    }
}

/// The name and line by which a reader would know a node; either may be missing.
pub fn title<'m>(module: &'m Module<'_>, id: MdId) -> (&'m [u8], u32) {
    let (name, line) = match module.metadata.node(id) {
        Node::Tuple(items) => (items.iter().take(3).find_map(|&item| module.md_text(item)), 0),
        Node::Location(location) => (None, location.line),
        Node::Di(node) => {
            let variable = node.node(DiField::Var).and_then(|id| module.metadata.di(id));
            let node = variable.unwrap_or(node);
            let key = if node.kind == DiKind::File { DiField::Filename } else { DiField::Name };
            (module.md_text(node.get(key)), node.small(DiField::Line))
        }
    };
    (name.unwrap_or_default(), line)
}
