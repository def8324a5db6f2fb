//! Rebuilds a module's tables from the entries that are needed, in their old order.

use std::mem::take;

use super::ids::{self, Id};
use super::needs::{Marks, Needed};
use crate::ir::{
    Arena, AttrListId, AttrSetId, ComdatId, ConstId, DiNode, Entity, GlobalId, MdId, MdValue,
    Metadata, Module, Node, StructId, TypeId,
};
use crate::parallel;

/// The new id for each old one. That of an entry that is gone means nothing.
type Map<I> = Arena<I, I>;

#[derive(Default)]
struct Renumbering {
    types: Map<TypeId>,
    structs: Map<StructId>,
    constants: Map<ConstId>,
    globals: Map<GlobalId>,
    comdats: Map<ComdatId>,
    sets: Map<AttrSetId>,
    lists: Map<AttrListId>,
    nodes: Map<MdId>,
}

impl Renumbering {
    #[inline]
    fn apply(&self, id: Id<'_>) {
        match id {
            Id::Type(id) => *id = self.types[*id],
            Id::Struct(id) => *id = self.structs[*id],
            Id::Constant(id) => *id = self.constants[*id],
            Id::Global(id) => *id = self.globals[*id],
            Id::Comdat(id) => *id = self.comdats[*id],
            Id::AttrSet(id) => *id = self.sets[*id],
            Id::AttrList(id) => *id = self.lists[*id],
            Id::Node(id) => *id = self.nodes[*id],
        }
    }
}

/// For a table whose needed entries simply close up.
fn closed_up<I: Entity>(len: usize, needed: &Marks<I>) -> Map<I> {
    let mut next = 0;
    let renumber = |old| {
        let new = I::new(next);
        next += usize::from(needed.has(I::new(old)));
        new
    };
    (0..len).map(renumber).collect()
}

fn retain<I: Entity, T>(table: &mut Arena<I, T>, needed: &Marks<I>) -> Map<I> {
    let (map, mut ids) = (closed_up(table.len(), needed), table.ids());
    table.items.retain(|_| ids.next().is_some_and(|id| needed.has(id)));
    map
}

/// For an interned table, whose entries refer only to earlier ones of it.
fn needed_items<I: Entity, T>(
    items: impl Iterator<Item = T>,
    needed: &Marks<I>,
) -> impl Iterator<Item = Option<T>> {
    items.enumerate().map(|(index, item)| needed.has(I::new(index)).then_some(item))
}

pub fn keep_only(module: &mut Module<'_>, needed: &Needed) {
    let mut structs = take(&mut module.types.structs);
    let mut map = Renumbering {
        structs: retain(&mut structs, &needed.structs),
        globals: retain(&mut module.globals, &needed.globals),
        comdats: retain(&mut module.comdats, &needed.comdats),
        nodes: closed_up(module.metadata.len(), &needed.nodes),
        ..Renumbering::default()
    };
    for ty in needed_items(take(&mut module.types).table.into_items(), &needed.types) {
        map.types.push(ty.map_or(TypeId::VOID, |mut ty| {
            ids::in_type(&mut ty, &mut |id| map.apply(id));
            module.types.intern(ty)
        }));
    }
    let fields =
        structs.items.iter_mut().flat_map(|it| &mut it.fields).flat_map(|it| &mut it.types);
    fields.for_each(|field| map.apply(Id::Type(field)));
    module.types.structs = structs;

    let constants = take(&mut module.constants).table.into_items();
    for constant in needed_items(constants, &needed.constants) {
        map.constants.push(constant.map_or(ConstId::at(0), |mut constant| {
            ids::in_constant(&mut constant, &mut |id| map.apply(id));
            module.constants.table.intern(constant)
        }));
    }

    let attributes = take(&mut module.attributes);
    for set in needed_items(attributes.sets.into_items(), &needed.sets) {
        map.sets.push(set.map_or(AttrSetId::EMPTY, |mut set| {
            set.iter_mut().for_each(|it| ids::in_attribute(it, &mut |id| map.apply(id)));
            module.attributes.sets.intern(set)
        }));
    }
    for list in needed_items(attributes.lists.into_items(), &needed.lists) {
        map.lists.push(list.map_or(AttrListId::EMPTY, |mut list| {
            let sets = [&mut list.function, &mut list.result].into_iter().chain(&mut list.params);
            sets.for_each(|set| *set = map.sets[*set]);
            module.attributes.lists.intern(list)
        }));
    }

    let Module { globals, metadata, .. } = module;
    let renumber = |_, global: &mut _| {
        ids::in_global(global, &mut |id| map.apply(id));
        None::<()>
    };
    parallel::join(
        || parallel::filter_map_mut(&mut globals.items, &renumber),
        || keep_nodes(metadata, needed, &map),
    );
}

fn keep_nodes(metadata: &mut Metadata<'_>, needed: &Needed, map: &Renumbering) {
    let mut old = take(metadata);
    let renumber = |value: &mut MdValue| match *value {
        // As in LLVM, where the mention of a global that is deleted becomes null.
        MdValue::Const(constant) if !needed.constants.has(constant) => *value = MdValue::Null,
        _ => ids::in_metadata(value, &mut |id| map.apply(id)),
    };
    let (mut items, mut fields) = (Vec::new(), Vec::new());
    for id in old.ids().filter(|&id| needed.nodes.has(id)) {
        let mut location;
        let node = match old.node(id) {
            Node::Tuple(old_items) => {
                old_items.clone_into(&mut items);
                items.iter_mut().for_each(renumber);
                Node::Tuple(&items)
            }
            Node::Location(old_location) => {
                location = *old_location;
                location.scope = map.nodes[location.scope];
                location.inlined_at = location.inlined_at.map(|node| map.nodes[node]);
                Node::Location(&location)
            }
            Node::Di(node) => {
                node.fields.clone_into(&mut fields);
                fields.iter_mut().for_each(|field| field.edit(renumber));
                Node::Di(DiNode::new(node.kind, &fields))
            }
        };
        metadata.add(node, old.is_distinct(id), old.offset(id));
    }
    old.named.iter_mut().flat_map(|named| &mut named.operands).for_each(renumber);
    (metadata.named, metadata.expressions) = (old.named, old.expressions);
}
