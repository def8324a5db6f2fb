//! Undoes, in the module that came back, the changes that are easier to undo than to foresee.

use rustc_hash::{FxHashMap, FxHashSet};

use super::account::{Account, DEFINITION};
use super::constants::{self, Replacements};
use super::expect::evidence;
use super::{Trip, flow};
use crate::ir::draft::Draft;
use crate::ir::{ConstKind, Global, GlobalId, GlobalKind, Module, Offset, Symbol, Type};
use crate::to_mlir::symbol_names;

/// A global of the input, and what came back of it.
pub type Counterparts = Vec<(GlobalId, GlobalId)>;

/// Takes away the names that the input did not give.
pub fn names(input: &Module<'_>, returned: &mut Module<'_>) -> Counterparts {
    let names = symbol_names(input);
    let by_name: FxHashMap<&[u8], _> = names.iter().map(|(id, name)| (&**name, id)).collect();
    let mut counterparts = Vec::new();
    for id in returned.globals.ids() {
        let name = &mut returned.globals[id].name;
        let Some(&original) = name.text().and_then(|name| by_name.get(name)) else { continue };
        if let Symbol::Numbered(number) = input.globals[original].name {
            *name = Symbol::Numbered(number);
        }
        counterparts.push((original, id));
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

/// The offsets, sorted, of the definitions that came back as declarations, if any may have.
pub fn left_out(
    input: &Module<'_>,
    returned: &Module<'_>,
    counterparts: &Counterparts,
    trip: &Trip<'_>,
) -> Vec<Offset> {
    let is_defined = |global: &Global<'_>| match &global.kind {
        GlobalKind::Variable(variable) => variable.initializer.is_some(),
        GlobalKind::Function(function) => function.body.is_some(),
        GlobalKind::Alias(_) | GlobalKind::IFunc(_) => true,
    };
    let counterparts = if trip.reported.has(DEFINITION) { &counterparts[..] } else { &[] };
    let mut offsets: Vec<_> = (counterparts.iter())
        .filter(|&&(old, new)| {
            is_defined(&input.globals[old]) && !is_defined(&returned.globals[new])
        })
        .map(|&(old, _)| input.globals[old].offset)
        .collect();
    offsets.sort_unstable();
    offsets
}

/// The dialect keeps every function in one address space. Puts each back into its own.
pub fn address_spaces(
    input: &Module<'_>,
    returned: &mut Module<'_>,
    counterparts: &Counterparts,
    account: &mut Account,
) -> Replacements {
    let mut replacements = Replacements::default();
    for &(old, new) in counterparts {
        let (old, global) = (&input.globals[old], &mut returned.globals[new]);
        let spaces = [global.properties.address_space, old.properties.address_space];
        if global.function().is_some() && spaces[0] != spaces[1] {
            // Anything else that is now a function has been left out, and is counted as that.
            if old.function().is_some() {
                account.lose(b"addrspace", "", || evidence(old, old.offset));
            }
            global.properties.address_space = spaces[1];
            let [from, to] = spaces.map(|space| {
                let ty = returned.types.intern(Type::Ptr(space));
                returned.constants.intern(ty, ConstKind::Global(new))
            });
            replacements.constants.insert(from, to);
        }
    }
    replacements
}

/// Takes out the blocks that were added on edges.
pub fn edges(
    expected: &Module<'_>,
    returned: &mut Module<'_>,
    counterparts: &Counterparts,
    trip: &Trip<'_>,
) {
    let mut replacements = Replacements::default();
    for &(old, new) in counterparts {
        let body = returned.globals[new].function_mut().and_then(|it| it.body.as_mut());
        let Some((old, body)) = expected.globals[old].body().zip(body) else { continue };
        let mut draft = Draft::new(body);
        flow::remove_added_blocks(old, &mut draft);
        if draft.order.len() < draft.insts.len() {
            replacements.blocks.insert(new, draft.finish());
        }
    }
    let is_address = |kind: &ConstKind<'_>| matches!(kind, ConstKind::BlockAddress(..));
    if returned.constants.table.iter().any(|(_, constant)| is_address(&constant.kind)) {
        constants::normalize(returned, &replacements, trip);
    }
}
