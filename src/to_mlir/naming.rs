//! Names for the globals that LLVM only numbers.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use crate::ir::{Arena, ConstId, ConstKind, GlobalId, GlobalKind, Module, Text};
use crate::vocabulary::dialect::{COMDAT_TABLE, NAMELESS_GLOBAL};

/// Each global's name in MLIR, without `@` or quotes.
pub fn symbol_names<'m>(module: &'m Module<'_>) -> Arena<GlobalId, Text<'m>> {
    let written = module.globals.items.iter().map(|global| global.name.text().unwrap_or_default());
    let mut names: Arena<GlobalId, Text<'m>> = written.clone().map(Cow::Borrowed).collect();
    if written.clone().all(|name| !name.is_empty()) {
        return names;
    }
    let taken: FxHashSet<&[u8]> =
        written.filter(|name| name.starts_with(NAMELESS_GLOBAL.as_bytes())).collect();
    let fresh = (0u32..).map(|number| format!("{NAMELESS_GLOBAL}{number}").into_bytes());
    let mut fresh = fresh.filter(|name| !taken.contains(name.as_slice()));
    for global in variables_by_first_mention(module).into_iter().chain(module.globals.ids()) {
        if names[global].is_empty() {
            names[global] = fresh.next().unwrap_or_default().into();
        }
    }
    names
}

/// The order in which `mlir-translate` meets variables, so that both give them the same numbers.
fn variables_by_first_mention(module: &Module<'_>) -> Vec<GlobalId> {
    let mut order = Vec::new();
    let mut seen: Arena<ConstId, bool> = Arena::filled(false, module.constants.table.len());
    let mut pending = Vec::new();
    for (id, global) in module.globals.iter() {
        let GlobalKind::Variable(variable) = &global.kind else { continue };
        order.push(id);
        pending.extend(variable.initializer);
        while let Some(constant) = pending.pop() {
            if std::mem::replace(&mut seen[constant], true) {
                continue;
            }
            pending.extend_from_slice(module.constants[constant].parts());
            if let ConstKind::Global(named) = module.constants[constant].kind
                && matches!(module.globals[named].kind, GlobalKind::Variable(_))
            {
                order.push(named);
            }
        }
    }
    order
}

/// The symbol that holds the comdats, with underscores added until no global has that name.
pub fn comdat_table(module: &Module<'_>) -> Vec<u8> {
    let mut name = COMDAT_TABLE.as_bytes().to_vec();
    let names = module.globals.items.iter().filter_map(|global| global.name.text());
    let taken: FxHashSet<&[u8]> = names.filter(|other| other.starts_with(&name)).collect();
    while taken.contains(&name[..]) {
        name.push(b'_');
    }
    name
}
