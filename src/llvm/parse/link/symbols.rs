//! Finds the globals and blocks that names refer to.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tables::Renumbering;
use crate::diag::{Code, Findings, Problem};
use crate::ir::{
    BlockId, Entity, Function, Global, GlobalId, GlobalKind, Module, Offset, Properties, Symbol,
    Type, TypeId, Types,
};
use crate::llvm::parse::state::report;
use crate::llvm::parse::unit::{GlobalUse, Unit};
use crate::llvm::upgrade::DebugIntrinsic;

/// Where a global lies before the units are joined.
#[derive(Clone, Copy)]
struct Definition {
    id: GlobalId,
    unit: usize,
    index: GlobalId,
    address_space: u32,
    /// Where its blocks start in the unit's `block_numbers`.
    first_block: usize,
}

#[derive(Default)]
pub struct Symbols<'a> {
    globals: FxHashMap<Symbol<'a>, Definition>,
    /// The blocks of each function that has one's address taken.
    labels: FxHashMap<GlobalId, FxHashMap<Symbol<'a>, BlockId>>,
    /// The declarations of `llvm.dbg.*` that nothing needs now, by their place among all globals.
    dropped: FxHashSet<GlobalId>,
    kept: usize,
    /// The intrinsics that are called but not declared, once for each type that they are called as.
    implied: FxHashMap<(Symbol<'a>, TypeId), GlobalId>,
    implied_names: FxHashSet<Symbol<'a>>,
    declarations: Vec<Global<'a>>,
}

pub fn redefined(name: String, offset: Offset, first: Offset) -> Problem {
    Problem::error(Code::Redefined, offset, format!("`{name}` is defined twice"))
        .with_related(first, "first defined here")
}

impl<'a> Symbols<'a> {
    /// Gives every global its final id. `units` have numbered their globals.
    pub fn define(units: &[Unit<'a>], findings: &mut Findings) -> Self {
        let mut symbols = Self::default();
        symbols.globals.reserve(units.iter().map(|unit| unit.module.globals.len()).sum());
        let used: FxHashSet<&Symbol<'a>> = (units.iter().flat_map(|unit| unit.global_uses.keys()))
            .map(|usage| &usage.name)
            .filter(|name| is_debug_intrinsic(name))
            .collect();
        for (unit_index, unit) in units.iter().enumerate() {
            let mut first_block = 0;
            for (index, global) in unit.module.globals.iter() {
                let is_declaration = global.function().is_some_and(|f| f.body.is_none());
                if is_declaration
                    && is_debug_intrinsic(&global.name)
                    && !used.contains(&global.name)
                {
                    symbols.dropped.insert(GlobalId::new(symbols.kept + symbols.dropped.len()));
                    continue;
                }
                let id = GlobalId::new(symbols.kept);
                symbols.kept += 1;
                match symbols.globals.entry(global.name.clone()) {
                    Entry::Vacant(free) => {
                        let address_space = global.properties.address_space;
                        free.insert(Definition {
                            id,
                            unit: unit_index,
                            index,
                            address_space,
                            first_block,
                        });
                    }
                    Entry::Occupied(taken) => {
                        let first =
                            units[taken.get().unit].module.globals[taken.get().index].offset;
                        report(
                            findings,
                            redefined(format!("@{}", global.name), global.offset, first),
                        );
                    }
                }
                first_block += global.body().map_or(0, |body| body.blocks.len());
            }
        }
        symbols
    }

    /// The global behind each use in `unit`, where there is one in the right address space.
    pub fn look_up(
        &self,
        types: &Types<'a>,
        unit: &Unit<'a>,
        map: &Renumbering,
    ) -> Vec<Option<GlobalId>> {
        let find = |usage: &GlobalUse<'a>| {
            let (definition, ty) = (self.globals.get(&usage.name)?, map.types[usage.ty]);
            let fits = ty == TypeId::VOID || types[ty] == Type::Ptr(definition.address_space);
            fits.then_some(definition.id)
        };
        unit.global_uses.keys().map(find).collect()
    }

    /// Fills `map` with what the names that one unit uses refer to, given those that were `found`.
    pub fn resolve(
        &mut self,
        module: &Module<'a>,
        units: &[Unit<'a>],
        index: usize,
        found: &[Option<GlobalId>],
        map: &mut Renumbering,
        findings: &mut Findings,
    ) {
        let unit = &units[index];
        let mut or_report = |found: Result<usize, Problem>| {
            found.unwrap_or_else(|problem| {
                // Another stretch may have met the same name.
                if !findings.problems.iter().any(|known| known.message == problem.message) {
                    report(findings, problem);
                }
                0
            })
        };
        for ((usage, first), found) in unit.global_uses.iter().zip(found) {
            let found =
                found.map_or_else(|| self.unresolved(module, units, usage, map, first.offset), Ok);
            map.globals.push(GlobalId::new(or_report(found.map(GlobalId::index))));
        }
        for ((function, label), &offset) in &unit.block_uses {
            let function = unit.global_uses.keys()[function.index()].name.clone();
            let found = self.block(units, &function, label).map(BlockId::index).ok_or_else(|| {
                let message = format!("`@{function}` has no block `%{label}`");
                Problem::error(Code::Undefined, offset, message)
            });
            map.blocks.push(BlockId::new(or_report(found)));
        }
    }

    /// A use that [`Self::look_up`] left: an error, unless it declares an intrinsic.
    fn unresolved(
        &mut self,
        module: &Module<'a>,
        units: &[Unit<'a>],
        usage: &GlobalUse<'a>,
        map: &Renumbering,
        offset: Offset,
    ) -> Result<GlobalId, Problem> {
        let (name, ty) = (&usage.name, map.types[usage.ty]);
        let Some(&definition) = self.globals.get(name) else {
            return match (usage.called_as, &module.types[ty]) {
                (Some(signature), &Type::Ptr(space)) => {
                    Ok(self.imply(name, map.types[signature], space, offset))
                }
                _ => Err(Problem::error(
                    Code::Undefined,
                    offset,
                    format!("`@{name}` is never defined"),
                )),
            };
        };
        let global = &units[definition.unit].module.globals[definition.index];
        let (space, used) = (definition.address_space, module.types.describe(ty));
        let message = format!("`@{name}` is in address space {space}, but is used as `{used}`");
        let problem = Problem::error(Code::TypeMismatch, offset, message);
        Err(problem.with_related(global.offset, "defined here"))
    }

    /// Declares an intrinsic from a call of it. A second type for one name gets a suffix, which
    /// goes when the name is mangled.
    fn imply(
        &mut self,
        name: &Symbol<'a>,
        value_type: TypeId,
        address_space: u32,
        offset: Offset,
    ) -> GlobalId {
        if let Some(&known) = self.implied.get(&(name.clone(), value_type)) {
            return known;
        }
        let id = GlobalId::new(self.kept + self.declarations.len());
        self.implied.insert((name.clone(), value_type), id);
        let mut name = name.clone();
        while self.globals.contains_key(&name) || !self.implied_names.insert(name.clone()) {
            let suffix = format!(".{}", self.declarations.len());
            name = Symbol::Named([name.text().unwrap_or(b""), suffix.as_bytes()].concat().into());
        }
        let kind = GlobalKind::Function(Box::new(Function::declared()));
        let properties = Properties { address_space, ..Properties::default() };
        let attachments = Vec::new();
        self.declarations.push(Global { name, offset, value_type, properties, attachments, kind });
        id
    }

    fn block(
        &mut self,
        units: &[Unit<'a>],
        function: &Symbol<'a>,
        label: &Symbol<'a>,
    ) -> Option<BlockId> {
        let definition = self.globals.get(function)?;
        let unit = &units[definition.unit];
        let body = unit.module.globals[definition.index].body()?;
        let labels = self.labels.entry(definition.id).or_insert_with(|| {
            let numbers = &unit.block_numbers[definition.first_block..];
            let labels =
                body.blocks.iter().zip(numbers).map(|((id, block), &number)| match block.name {
                    Some(name) => (Symbol::Named(body.names[name].clone()), id),
                    None => (Symbol::Numbered(number), id),
                });
            labels.collect()
        });
        labels.get(label).copied()
    }

    /// Takes from the globals of all units those that nothing needs, and adds those that are implied.
    pub fn settle(self, globals: &mut Vec<Global<'a>>) {
        if !self.dropped.is_empty() {
            let mut places = (0..).map(GlobalId::new);
            globals.retain(|_| places.next().is_some_and(|place| !self.dropped.contains(&place)));
        }
        globals.extend(self.declarations);
    }
}

fn is_debug_intrinsic(name: &Symbol<'_>) -> bool {
    name.text().and_then(DebugIntrinsic::named).is_some()
}

/// Checks that the numbers of globals rise, and gives `@""` the next one.
pub fn number_globals(units: &mut [Unit<'_>], findings: &mut Findings) {
    let mut next = 0;
    for global in units.iter_mut().flat_map(|unit| &mut unit.module.globals.items) {
        if global.name.text() == Some(b"") {
            global.name = Symbol::Numbered(next);
        }
        if let Symbol::Numbered(number) = global.name {
            if number.saturating_add(1) < next {
                let message =
                    format!("`@{number}` is out of order: the next free number is {next}");
                report(findings, Problem::error(Code::Redefined, global.offset, message));
            }
            next = next.max(number.saturating_add(1));
        }
    }
}
