//! Interns a unit's types, constants and attributes in the module, and remembers their new ids.

use std::mem::take;

use rustc_hash::FxHashMap;

use crate::ir::{
    Align, Arena, AttrListId, AttrSetId, AttrValue, Attribute, BlockId, ComdatId, ConstId,
    ConstKind, Entity, ExprId, GlobalId, GlobalKind, Module, Op, TypeId,
};
use crate::llvm::parse::unit::{GroupNumbers, OpenAttrList, Unit};
use crate::llvm::upgrade::upgrade_function_attributes;
use crate::vocabulary::AttrKind;

/// A table from a unit's ids to the module's.
type Map<I> = Arena<I, I>;

#[derive(Default)]
pub struct Renumbering {
    pub first_node: usize,
    pub first_text: usize,
    /// So many first types keep their ids.
    pub shared_types: usize,
    pub has_sync_scopes: bool,
    pub types: Map<TypeId>,
    pub globals: Map<GlobalId>,
    pub comdats: Map<ComdatId>,
    pub blocks: Map<BlockId>,
    pub constants: Map<ConstId>,
    pub expressions: Map<ExprId>,
    /// What each of the unit's open expressions turned out to be.
    pub closed_expressions: Vec<ExprId>,
    attr_sets: Map<AttrSetId>,
    /// With the `align` that stood among the function attributes.
    pub attr_lists: Arena<AttrListId, (AttrListId, Option<Align>)>,
}

/// The attribute groups of all units.
#[derive(Default)]
pub struct Groups {
    by_number: FxHashMap<u32, AttrSetId>,
    /// The result for each set with its groups, so that long groups are merged only once.
    merged: FxHashMap<(AttrSetId, GroupNumbers), (AttrSetId, Option<Align>)>,
}

impl Renumbering {
    /// Interns the types and expressions of `unit`, which depend on nothing else.
    pub fn new<'a>(
        module: &mut Module<'a>,
        unit: &mut Unit<'a>,
        first_node: usize,
        first_text: usize,
    ) -> Self {
        let mut types = Map::from_iter((0..unit.shared_types).map(TypeId::new));
        for id in (unit.shared_types..unit.module.types.table.len()).map(TypeId::new) {
            let mut ty = unit.module.types[id].clone();
            ty.parts_mut().for_each(|part| *part = types[*part]);
            types.push(module.types.intern(ty));
        }
        let expressions = take(&mut unit.module.metadata.expressions).into_items();
        let expressions =
            expressions.map(|item| module.metadata.expressions.intern(item)).collect();
        let Unit { shared_types, has_sync_scopes, .. } = *unit;
        Self {
            first_node,
            first_text,
            shared_types,
            has_sync_scopes,
            types,
            expressions,
            ..Self::default()
        }
    }

    /// Needs the globals and blocks. `addresses` holds the constant for each global that has one.
    pub fn intern_constants<'a>(
        &mut self,
        module: &mut Module<'a>,
        unit: &mut Unit<'a>,
        addresses: &mut Vec<Option<ConstId>>,
    ) {
        self.constants.items.reserve_exact(unit.module.constants.table.len());
        for constant in take(&mut unit.module.constants.table).into_items() {
            let mut kind = constant.kind;
            let renumber = |parts: &mut [ConstId]| {
                parts.iter_mut().for_each(|part| *part = self.constants[*part]);
            };
            match &mut kind {
                ConstKind::Global(global) => {
                    *global = self.globals[*global];
                    let (index, ty) = (global.index(), self.types[constant.ty]);
                    addresses.resize(addresses.len().max(index + 1), None);
                    self.constants.push(
                        *addresses[index].get_or_insert_with(|| module.constants.intern(ty, kind)),
                    );
                    continue;
                }
                ConstKind::DsoLocalEquivalent(global) | ConstKind::NoCfi(global) => {
                    *global = self.globals[*global]
                }
                ConstKind::BlockAddress(function, block) => {
                    (*function, *block) = (self.globals[*function], self.blocks[*block]);
                }
                ConstKind::Aggregate(parts) | ConstKind::PtrAuth(parts) => renumber(parts),
                ConstKind::Splat(element) => *element = self.constants[*element],
                ConstKind::Expr(expression) => {
                    renumber(&mut expression.operands);
                    if let Op::Gep { element } = &mut expression.op {
                        *element = self.types[*element];
                    }
                }
                _ => {}
            }
            self.constants.push(module.constants.intern(self.types[constant.ty], kind));
        }
    }

    /// Needs the constants.
    pub fn intern_attribute_sets<'a>(&mut self, module: &mut Module<'a>, unit: &mut Unit<'a>) {
        for mut set in take(&mut unit.module.attributes.sets).into_items() {
            for attribute in &mut set {
                match attribute {
                    Attribute::Known(_, AttrValue::Type(ty)) => *ty = self.types[*ty],
                    Attribute::Known(_, AttrValue::Range(low, high)) => {
                        (*low, *high) = (self.constants[*low], self.constants[*high]);
                    }
                    _ => {}
                }
            }
            self.attr_sets.push(module.attributes.sets.intern(set));
        }
    }

    pub fn intern_attribute_lists(
        &mut self,
        module: &mut Module<'_>,
        unit: &mut Unit<'_>,
        groups: &mut Groups,
    ) {
        for open in take(&mut unit.attr_lists).into_items() {
            let OpenAttrList { function, groups: numbers, result, mut params } = open;
            let (function, align) = groups.merge(module, self.attr_sets[function], numbers);
            params.iter_mut().for_each(|set| *set = self.attr_sets[*set]);
            let list = module.attributes.list(function, self.attr_sets[result], &params);
            self.attr_lists.push((list, align));
        }
        for &(id, list) in &unit.variable_attrs {
            if let GlobalKind::Variable(variable) = &mut unit.module.globals[id].kind {
                variable.attributes = module.attributes[self.attr_lists[list].0].function;
            }
        }
    }
}

impl Groups {
    /// As in LLVM, of two definitions of one group the later holds.
    pub fn new(units: &[Unit<'_>], maps: &[Renumbering]) -> Self {
        let by_number = units.iter().zip(maps).flat_map(|(unit, map)| {
            unit.attr_groups.iter().map(|&(number, set)| (number, map.attr_sets[set]))
        });
        Self { by_number: by_number.collect(), ..Self::default() }
    }

    /// `own` with the groups `numbers`. As in LLVM, a group that is never defined is empty.
    fn merge(
        &mut self,
        module: &mut Module<'_>,
        own: AttrSetId,
        numbers: GroupNumbers,
    ) -> (AttrSetId, Option<Align>) {
        *self.merged.entry((own, numbers)).or_insert_with_key(|(_, numbers)| {
            let groups = numbers.iter().filter_map(|number| self.by_number.get(number).copied());
            let sets = std::iter::once(own).chain(groups);
            let mut merged: Vec<_> = sets.flat_map(|set| module.attributes[set].to_vec()).collect();
            let mut align = None;
            merged.retain(|attribute| match *attribute {
                Attribute::Known(AttrKind::Align, AttrValue::Int(bytes)) => {
                    align = Align::from_bytes(bytes);
                    false
                }
                _ => true,
            });
            upgrade_function_attributes(&mut merged);
            (module.attributes.set(merged), align)
        })
    }
}
