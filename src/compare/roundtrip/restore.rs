//! Undoes, in the module that came back, the changes that are easier to undo than to foresee.

use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{self, Renumbering};
use super::{Trip, flow};
use crate::ir::draft::Draft;
use crate::ir::{Arena, ConstKind, Entity, GlobalId, Module, Symbol};
use crate::parallel;
use crate::to_mlir::symbol_names;

/// For each global that came back, the one of the input.
pub type Counterparts = Arena<GlobalId, Option<GlobalId>>;

/// Takes away the names that the input did not give.
pub fn names(input: &Module<'_>, returned: &mut Module<'_>) -> Counterparts {
    let names = symbol_names(input);
    let by_name: FxHashMap<&[u8], _> = names.iter().map(|(id, name)| (&**name, id)).collect();
    let mut counterparts = Arena::filled(None, returned.globals.len());
    for id in returned.globals.ids() {
        let name = &mut returned.globals[id].name;
        let Some(&original) = name.text().and_then(|name| by_name.get(name)) else { continue };
        if let Symbol::Numbered(number) = input.globals[original].name {
            *name = Symbol::Numbered(number);
        }
        counterparts[id] = Some(original);
    }

    let structs = &input.types.structs.items;
    if structs.iter().any(|it| it.name.text().is_none()) {
        let given: FxHashSet<&[u8]> = structs.iter().filter_map(|it| it.name.text()).collect();
        for (number, named) in (0..).zip(&mut returned.types.structs.items) {
            if named.name.text().is_none_or(|name| !given.contains(name)) {
                named.name = Symbol::Numbered(number);
            }
        }
    }
    counterparts
}

/// Takes out the blocks that were added on edges.
pub fn edges(
    expected: &Module<'_>,
    returned: &mut Module<'_>,
    counterparts: &Counterparts,
    trip: &Trip<'_>,
) {
    let renumbered = parallel::filter_map_mut(&mut returned.globals.items, &|index, global| {
        let old = counterparts.items[index];
        let mut draft = Draft::new(global.function_mut()?.body.as_mut()?);
        flow::remove_added_blocks(expected.globals[old?].body()?, &mut draft);
        (draft.order.len() < draft.insts.len()).then(|| (GlobalId::new(index), draft.finish()))
    });
    let renumbered: Renumbering = renumbered.into_iter().collect();
    let is_stale = |kind: &ConstKind<'_>| matches!(kind, ConstKind::BlockAddress(id, _) if renumbered.contains_key(id));
    if returned.constants.table.iter().any(|(_, constant)| is_stale(&constant.kind)) {
        constants::normalize(returned, &renumbered, None, trip.is_foreign);
    }
}
