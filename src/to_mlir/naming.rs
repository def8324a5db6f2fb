//! Names for the globals that LLVM only numbers.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use crate::ir::{Arena, ConstId, ConstKind, GlobalId, GlobalKind, Module, Text};
use crate::vocabulary::dialect::{COMDAT_TABLE, IFUNC_SLOT, MODULE_ASM_HOLDER, NAMELESS_GLOBAL};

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

/// The names of the input that could clash with those of the symbols that the output adds.
pub struct TakenNames<'m>(FxHashSet<&'m [u8]>);

impl<'m> TakenNames<'m> {
    pub fn new(module: &'m Module<'_>) -> Self {
        let stems = [COMDAT_TABLE, IFUNC_SLOT, MODULE_ASM_HOLDER];
        let names = module.globals.items.iter().filter_map(|global| global.name.text());
        Self(
            names
                .filter(|name| stems.iter().any(|stem| name.starts_with(stem.as_bytes())))
                .collect(),
        )
    }

    /// `wanted`, with underscores added until no global of the input has that name.
    pub fn unused(&self, wanted: String) -> Vec<u8> {
        let mut name = wanted.into_bytes();
        while self.0.contains(&name[..]) {
            name.push(b'_');
        }
        name
    }
}
