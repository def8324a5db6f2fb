//! Reads LLVM IR. Each parser names its rule in `grammar/llvm.ebnf`.
//!
//! 1. The preamble is read: the target and the type definitions.
//! 2. The rest is cut where lines look like entities, and each stretch is read into a
//!    [`Unit`] on a thread of its own. If a stretch does not end where the next begins, or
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
mod debug_field;
mod debug_node;
mod entity;
mod error;
mod expression;
mod float;
mod format;
mod global;
mod instruction;
mod link;
mod locals;
mod location;
mod memory;
mod metadata;
mod number;
mod obsolete;
mod record;
mod state;
#[cfg(test)]
mod tests;
mod token;
mod types;
mod unit;

pub use format::is_mlir;

use super::upgrade;
use crate::diag::{Code, Findings, Source};
use crate::ir::Module;
use crate::parallel;
use state::{Reader, Spare};
use unit::Unit;

/// Less text than this is not worth another thread.
const MIN_STRETCH: usize = 256 << 10;

/// Stretches differ in cost, so each thread gets several.
const STRETCHES_PER_THREAD: usize = 4;

/// Each stretch gets a copy of the types, which costs what this much text does for each name.
const BYTES_PER_TYPE_NAME: usize = 128;

/// `None` after an error, which is then in `findings`.
pub fn parse<'a>(source: &'a [u8], findings: &mut Findings) -> Option<Module<'a>> {
    let stretches = |len: usize, type_names: usize| match len
        / MIN_STRETCH.max(type_names * BYTES_PER_TYPE_NAME)
    {
        0 | 1 => 1,
        _ if parallel::threads() == 1 => 1,
        most => most.min(parallel::threads() * STRETCHES_PER_THREAD),
    };
    parse_in_stretches(source, stretches, findings)
}

/// `stretches` says how many to cut, from the length behind the preamble and its number of types.
fn parse_in_stretches<'a>(
    source: &'a [u8],
    stretches: impl Fn(usize, usize) -> usize,
    findings: &mut Findings,
) -> Option<Module<'a>> {
    if source.len() > Source::MAX_LEN {
        findings.push(Source::too_large());
        return None;
    }
    let preamble = Preamble::read(source);
    let (mut first, later) =
        match stretches(source.len() - preamble.end, preamble.reader.type_names.len()) {
            1 => preamble.finish_serially(),
            count => (preamble.finish_in_parallel(count))
                .unwrap_or_else(|| Preamble::read(source).finish_serially()),
        };

    if first.syntax_errors > 0 {
        let errors = first.unit.findings.problems.iter().filter(|it| it.code == Code::Syntax);
        let too_old = || errors.clone().find_map(|error| obsolete::too_old(source, error));
        match format::mistaken(source).or_else(too_old) {
            Some(problem) => findings.push(problem),
            None => findings.problems.append(&mut first.unit.findings.problems),
        }
        return None;
    }
    first.check_type_names();
    let mut found = Findings::default();
    let units = [first.unit].into_iter().chain(later).collect();
    let (mut module, debug_fault) = link::link(source, units, &mut found);
    let is_whole = !found.has_errors();
    if is_whole {
        upgrade::upgrade(&mut module, debug_fault, &mut found);
    }
    findings.merge(found);
    is_whole.then_some(module)
}

/// The reader of the first stretch, and what the later ones have yielded.
type Read<'a> = (Reader<'a>, Vec<Unit<'a>>);

/// A reader that has come to the end of the preamble.
struct Preamble<'a> {
    reader: Reader<'a>,
    end: usize,
}

impl<'a> Preamble<'a> {
    fn read(source: &'a [u8]) -> Self {
        let mut reader = Reader::new(source);
        Self { end: reader.preamble(), reader }
    }

    fn finish_serially(mut self) -> Read<'a> {
        self.reader.entities(self.end, self.reader.source.len());
        (self.reader, Vec::new())
    }

    /// `None` unless the result is sure to be that of reading serially.
    fn finish_in_parallel(mut self, stretches: usize) -> Option<Read<'a>> {
        let source = self.reader.source;
        let share = |later: usize| (later as f64 / stretches as f64).powi(2);
        let mut cuts = vec![self.end];
        // Stretches get ever shorter, so that no thread waits long for the last.
        for later in (1..stretches).rev() {
            let from = source.len() - ((source.len() - self.end) as f64 * share(later)) as usize;
            if from >= cuts[cuts.len() - 1] {
                cuts.push(entity::next_entity(source, from));
            }
        }
        cuts.push(source.len());

        let read = |reader: &mut Reader<'_>, cut: &[usize]| {
            let type_changes = reader.type_names.changes;
            reader.entities(cut[0], cut[1]) == cut[1]
                && reader.type_names.changes == type_changes
                && !reader.unit.findings.has_errors()
        };
        let pattern = self.reader.fork(Spare::default());
        let given = [&mut self.reader].into_iter().map(Some).chain(std::iter::repeat_with(|| None));
        let read_any = |spare: &mut Spare<'a>, (cut, first)| match first {
            Some(first) => read(first, cut).then_some(None),
            None => {
                let mut reader = pattern.fork(std::mem::take(spare));
                read(&mut reader, cut).then(|| {
                    let unit;
                    (unit, *spare) = reader.finish_fork();
                    Some(unit)
                })
            }
        };
        let stretches = Vec::from_iter(cuts.windows(2).zip(given));
        let units = parallel::map_with(stretches, Spare::default, read_any).0;
        let later = units.into_iter().collect::<Option<Vec<_>>>()?;
        Some((self.reader, later.into_iter().flatten().collect()))
    }
}
