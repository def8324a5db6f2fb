//! The lists of debug nodes of which only a part is meant to come back.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Trip;
use super::account::Anchor;
use crate::ir::{DiNode, Field, MdId, MdValue, Module, Node, NodeKind};
use crate::to_mlir::metadata::Forms;
use crate::vocabulary::{DiField, DiKind};

/// The way back lists the variables that globals name in an order of its own. So each leaves its
/// unit's `globals`, and names the unit instead, if a debugger could be asked for it.
pub fn move_listed_globals(module: &mut Module<'_>) {
    let attached = module.globals.items.iter().flat_map(|global| &global.attachments);
    let attached = FxHashSet::from_iter(attached.map(|attachment| attachment.value));
    let mut lists = Vec::new();
    for unit in Vec::from_iter(module.metadata.ids_of(NodeKind::Di(DiKind::CompileUnit))) {
        let list = module.metadata.di(unit).map_or(MdValue::Null, |it| it.get(DiField::Globals));
        let all = module.metadata.tuple(list).unwrap_or_default();
        let (moved, rest): (Vec<_>, Vec<_>) =
            all.iter().copied().partition(|it| attached.contains(it));
        for id in moved.iter().filter_map(|it| it.as_node()) {
            if let Some(node) = module.metadata.di(id).filter(|&it| can_be_asked_for(module, it))
                && node.get(DiField::Unit) == MdValue::Null
            {
                let listed = Field::new(DiField::Unit, MdValue::Node(unit));
                let (kind, fields) = (node.kind, [node.fields, &[listed]].concat());
                module.metadata.replace(id, Node::Di(DiNode::new(kind, &fields)));
            }
        }
        lists.extend(list.as_node().map(|list| (list, rest)));
    }
    // Units may share a list.
    lists.into_iter().for_each(|(list, rest)| module.metadata.replace(list, Node::Tuple(&rest)));
}

/// A string literal has no name, and the translation warns of a variable without a scope.
fn can_be_asked_for(module: &Module<'_>, expression: DiNode<'_>) -> bool {
    let variable = expression.node(DiField::Var).and_then(|id| module.metadata.di(id));
    variable.is_some_and(|it| {
        it.node(DiField::Scope).is_some()
            && module.md_text(it.get(DiField::Name)).is_some_and(|name| !name.is_empty())
    })
}

/// One record stands for all the items of a list that have no form, and explains no other.
pub struct Due<'m> {
    module: &'m Module<'m>,
    trip: &'m Trip<'m>,
    forms: OnceCell<Forms<'m>>,
    known: FxHashMap<(MdId, DiField), FxHashSet<MdId>>,
}

impl<'m> Due<'m> {
    pub fn new(module: &'m Module<'m>, trip: &'m Trip<'m>) -> Self {
        Self { module, trip, forms: OnceCell::new(), known: FxHashMap::default() }
    }

    /// The items that must come back, though `field` of `holder` is reported as lost.
    pub fn items(&mut self, holder: MdId, field: DiField) -> Option<&FxHashSet<MdId>> {
        let (module, trip) = (self.module, self.trip);
        let node = module.metadata.di(holder)?;
        let all = module.metadata.tuple(node.get(field))?;
        Some(self.known.entry((holder, field)).or_insert_with(|| {
            let forms = self.forms.get_or_init(|| Forms::new(module, trip.options));
            let held = forms.held_items(node, field);
            // A cut in a cycle has a record of its own, and may take any item.
            let records = trip.reported.count(Anchor::Node(holder), field.ll().as_bytes());
            let is_cut = records > u32::from(held.len() < all.len());
            held.into_iter().flatten().filter(|_| !is_cut).collect()
        }))
    }
}
