//! Finds the comdats that names refer to.

use std::collections::hash_map::Entry;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::symbols::redefined;
use crate::diag::{Code, Findings, Problem};
use crate::ir::{Arena, Comdat, ComdatId};
use crate::llvm::parse::error::excerpt;
use crate::llvm::parse::state::report;
use crate::llvm::parse::unit::Unit;

/// For each of `units`, the one of `comdats` behind each of its uses.
pub fn resolve(
    comdats: &Arena<ComdatId, Comdat<'_>>,
    units: &[Unit<'_>],
    findings: &mut Findings,
) -> Vec<Arena<ComdatId, ComdatId>> {
    let mut by_name = FxHashMap::with_capacity_and_hasher(comdats.len(), FxBuildHasher);
    for (id, comdat) in comdats.iter() {
        match by_name.entry(&*comdat.name) {
            Entry::Vacant(free) => _ = free.insert(id),
            Entry::Occupied(taken) => {
                let (name, first) = (excerpt(&comdat.name), comdats[*taken.get()].offset);
                report(findings, redefined(format!("${name}"), comdat.offset, first));
            }
        }
    }
    // Several stretches may have met the same name.
    let mut undefined = FxHashSet::default();
    let mut find = |name, offset| {
        by_name.get(name).copied().unwrap_or_else(|| {
            if undefined.insert(name) {
                let message = format!("the comdat `${}` is never defined", excerpt(name));
                report(findings, Problem::error(Code::Undefined, offset, message));
            }
            ComdatId::at(0)
        })
    };
    let uses = units.iter().map(|unit| &unit.comdat_uses);
    uses.map(|uses| uses.iter().map(|(name, &offset)| find(&**name, offset)).collect()).collect()
}
