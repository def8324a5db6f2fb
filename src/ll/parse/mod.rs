//! Reads LLVM IR. Each parser names its rule in `grammar/llvm.ebnf`.
//!
//! 1. The preamble is read: the target and the type definitions.
//! 2. The rest is cut where lines look like entities, and each stretch is read into a
//!    [`unit::Unit`] on a thread of its own. If a stretch does not end where the next begins, or
//!    holds an error or a type definition, everything is read again as one stretch.
//! 3. [`link`] joins the units in order and resolves their references, so the module is the
//!    same however the source was cut.
//! 4. [`upgrade`] rewrites what older releases spelled otherwise.
//!
//! The parser checks what only the text shows; the rest is for `verify`.

mod attribute;
mod body;
mod call;
mod constant;
mod control;
mod debug_node;
mod entity;
mod error;
mod expression;
mod fold;
mod format;
mod global;
mod instruction;
mod link;
mod locals;
mod memory;
mod metadata;
mod number;
mod record;
mod state;
#[cfg(test)]
mod tests;
mod token;
mod types;
mod unit;
mod upgrade;

use rayon::prelude::*;

use crate::diag::{Code, Findings, Problem};
use crate::ir::{Module, Offset};
use state::Reader;

/// Less text than this is not worth another thread.
const MIN_STRETCH: usize = 256 << 10;

/// Stretches differ in cost, so each thread gets several.
const STRETCHES_PER_THREAD: usize = 4;

/// `None` after an error, which is then in `findings`.
pub fn parse<'a>(source: &'a [u8], findings: &mut Findings) -> Option<Module<'a>> {
    let stretches = match source.len() / MIN_STRETCH {
        0 | 1 => 1,
        _ if rayon::current_num_threads() == 1 => 1,
        most => most.min(rayon::current_num_threads() * STRETCHES_PER_THREAD),
    };
    parse_in_stretches(source, stretches, findings)
}

fn parse_in_stretches<'a>(
    source: &'a [u8],
    stretches: usize,
    findings: &mut Findings,
) -> Option<Module<'a>> {
    if source.len() >= Offset::MAX as usize {
        findings.push(Problem::error(Code::Limit, 0, "the input must be smaller than 4 GiB"));
        return None;
    }
    let parallel = if stretches > 1 { read_in_parallel(source, stretches) } else { None };
    let mut readers = parallel.unwrap_or_else(|| vec![read_serially(source)]);
    let first = &mut readers[0];
    if first.syntax_errors > 0 {
        match format::mistaken(source) {
            Some(problem) => findings.push(problem),
            None => findings.problems.append(&mut first.unit.findings.problems),
        }
        return None;
    }
    first.check_type_names();
    let mut found = Findings::default();
    let units = readers.into_iter().map(|reader| reader.unit).collect();
    let (mut module, debug_fault) = link::link(source, units, &mut found);
    let is_whole = !found.has_errors();
    if is_whole {
        upgrade::upgrade(&mut module, debug_fault, &mut found);
    }
    findings.merge(found);
    is_whole.then_some(module)
}

fn read_serially(source: &[u8]) -> Reader<'_> {
    let mut reader = Reader::new(source);
    let start = reader.preamble();
    reader.entities(start, source.len());
    reader
}

/// `None` unless the result is sure to be that of reading serially.
fn read_in_parallel(source: &[u8], stretches: usize) -> Option<Vec<Reader<'_>>> {
    let mut first = Reader::new(source);
    let start = first.preamble();
    let step = (source.len() - start) / stretches;
    let mut cuts = vec![start];
    for stretch in 1..stretches {
        let from = cuts[cuts.len() - 1].max(start + stretch * step);
        cuts.push(entity::next_entity(source, from));
    }
    cuts.push(source.len());
    cuts.dedup();

    let read = |reader: &mut Reader<'_>, cut: &[usize]| {
        let type_changes = reader.type_names.changes;
        reader.entities(cut[0], cut[1]) == cut[1]
            && reader.type_names.changes == type_changes
            && !reader.unit.findings.has_errors()
    };
    let mut readers: Vec<_> = (2..cuts.len()).into_par_iter().map(|_| first.fork()).collect();
    readers.insert(0, first);
    let work = readers.par_iter_mut().zip(cuts.par_windows(2)).with_max_len(1);
    work.all(|(reader, cut)| read(reader, cut)).then_some(readers)
}
