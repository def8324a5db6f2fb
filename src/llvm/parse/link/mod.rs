//! Joins units into one module, in source order, and resolves every reference.
//!
//! 1. Definitions get their final ids: globals, comdats and numbered nodes.
//! 2. Each unit's types, constants, attributes and expressions are interned again, which gives
//!    the ids that one pass over the whole source would have given.
//! 3. Each unit's code and metadata are patched where they lie, in parallel, and then moved.

mod comdats;
mod numbers;
mod patch;
mod symbols;
mod tables;

use std::mem::take;

use super::state::report;
use super::unit::{OrderedMap, Unit};
use crate::diag::Findings;
use crate::ir::{MdValue, Module, NamedMetadata, Node, Texts};
use crate::llvm::upgrade::DebugFault;
use crate::parallel::{self, concatenate};
use numbers::{NodeNumbers, report_undefined};
use patch::close_expressions;
use symbols::{Symbols, number_globals};
use tables::{Groups, Renumbering};

/// The module means something only if `findings` has no error afterwards.
pub fn link<'a>(
    source: &'a [u8],
    mut units: Vec<Unit<'a>>,
    findings: &mut Findings,
) -> (Module<'a>, DebugFault) {
    let mut module = Module { texts: Texts::within(source), ..Module::default() };
    let header = &mut units[0].module;
    module.source_filename = header.source_filename.take();
    module.data_layout = header.data_layout.take();
    module.triple = header.triple.take();
    module.types = take(&mut header.types);
    units[0].shared_types = module.types.table.len();
    for unit in &mut units {
        findings.merge(take(&mut unit.findings));
        for mut target in unit.module.asm_targets.drain(..) {
            target.lines.first += module.asm.len() as u32;
            module.asm_targets.push(target);
        }
        module.asm.append(&mut unit.module.asm);
    }

    let mut maps: Vec<Renumbering> = Vec::with_capacity(units.len());
    let (mut first_node, mut first_text) = (0, 0);
    for unit in &mut units {
        maps.push(Renumbering::new(&mut module, unit, first_node, first_text));
        first_node += unit.module.metadata.len();
        first_text += unit.module.texts.len();
    }
    number_globals(&mut units, findings);
    let comdats = units.iter_mut().map(|unit| take(&mut unit.module.comdats.items));
    module.comdats = concatenate(comdats.collect()).into();
    let texts = Vec::from_iter(units.iter_mut().map(|unit| take(&mut unit.module.texts)));
    let mut other_findings = Findings::default();
    let find_globals = || {
        let symbols = Symbols::define(&units, findings);
        let look_up = |(unit, map)| symbols.look_up(&module.types, unit, map);
        let found = parallel::map(units.iter().zip(&maps), look_up);
        (symbols, found)
    };
    let find_others = || {
        module.texts.append(texts);
        let comdats = comdats::resolve(&module.comdats, &units, &mut other_findings);
        (comdats, NodeNumbers::new(&units, &maps, &mut other_findings))
    };
    let ((mut symbols, found), (comdats, numbers)) = parallel::join(find_globals, find_others);
    other_findings.problems.into_iter().for_each(|problem| report(findings, problem));
    for (index, (map, comdats)) in maps.iter_mut().zip(comdats).enumerate() {
        symbols.resolve(&module, &units, index, &found[index], map, findings);
        map.comdats = comdats;
    }
    // Growing would hash them again. Most of a unit's constants are also another's.
    module
        .constants
        .table
        .reserve(units.iter().map(|unit| unit.module.constants.table.len() / 2).sum());
    let mut addresses = Vec::new();
    for (unit, map) in units.iter_mut().zip(&mut maps) {
        map.intern_constants(&mut module, unit, &mut addresses);
        map.intern_attribute_sets(&mut module, unit);
    }
    let mut groups = Groups::new(&units, &maps);
    for (unit, map) in units.iter_mut().zip(&mut maps) {
        map.intern_attribute_lists(&mut module, unit, &mut groups);
    }
    for (unit, map) in units.iter_mut().zip(&mut maps) {
        close_expressions(&mut module, unit, map, &numbers);
    }

    parallel::map(units.iter_mut().zip(&maps), |(unit, map)| patch::patch(unit, map, &numbers));
    report_undefined(source, &units, findings);
    let debug_fault = gather(&mut module, units, symbols);
    (module, debug_fault)
}

/// Moves what the patched units hold into `module`.
fn gather<'a>(
    module: &mut Module<'a>,
    mut units: Vec<Unit<'a>>,
    symbols: Symbols<'a>,
) -> DebugFault {
    let mut named = OrderedMap::<_, NamedMetadata<'a>>::default();
    let mut faults = Vec::new();
    module.metadata.expect_nodes(units.iter().map(|unit| unit.module.metadata.len()).sum());
    units.iter_mut().for_each(|unit| module.metadata.append_nodes(&mut unit.module.metadata));
    let globals = units.iter_mut().map(|unit| take(&mut unit.module.globals.items));
    module.globals = concatenate(globals.collect()).into();
    // A faulty reference to a node is left pointing at the first, so there must be one.
    if module.metadata.len() == 0 && units.iter().any(|unit| unit.debug_fault.is_some()) {
        module.metadata.add(Node::Tuple(&[]), false, 0);
    }
    for unit in &mut units {
        faults.extend(unit.debug_fault);
        let not_empty = |&&(node, _): &&_| module.metadata.tuple(MdValue::Node(node)) != Some(&[]);
        if let Some(&(_, offset)) = unit.empty_locations.iter().find(not_empty) {
            faults.push((offset, "the location of a debug record is not a value"));
        }
        for mut list in unit.module.metadata.named.drain(..) {
            match named.get_mut(&list.name) {
                Some(first) => first.operands.append(&mut list.operands),
                None => _ = named.insert(list.name.clone(), list),
            }
        }
    }
    module.metadata.named = named.into_values().collect();
    symbols.settle(&mut module.globals.items);
    faults.into_iter().min()
}
