//! Reads LLVM IR. Each parser names its rule in `grammar/llvm.ebnf`.
//!
//! 1. The preamble is read: the target and the type definitions.
//! 2. The rest is cut into [`Stretches`] where lines look like entities, and each is read into a
//!    [`Unit`]. If a stretch does not end where the next begins, or holds an error or a type
//!    definition, everything is read again as one stretch.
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
mod stretches;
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
use crate::stable_sort::Arrange;
use state::{Reader, Spare};
use stretches::{Stretch, Stretches};
use unit::Unit;

/// Less text than this is not worth another thread. An idle one takes as little as a quarter.
const MIN_STRETCH: usize = 256 << 10;

/// The tables of a much longer one would outgrow the cache.
const LONG_STRETCH: usize = 8 << 20;

/// Each stretch gets a copy of the types, which costs what this much text does for each name.
const BYTES_PER_TYPE_NAME: usize = 128;

/// `None` after an error, which is then in `findings`.
pub fn parse<'a>(source: &'a [u8], findings: &mut Findings) -> Option<Module<'a>> {
    let stretches = |len: usize, least: usize| match parallel::threads() {
        1 => 1,
        threads => (len / least).clamp(1, threads.max(len / LONG_STRETCH)),
    };
    parse_in_stretches(source, stretches, findings)
}

/// `stretches` says how many to start with, from the length behind the preamble and the least
/// that is worth a thread.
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
    let (mut first, later) = match stretches(source.len() - preamble.end, preamble.least_stretch())
    {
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

    fn least_stretch(&self) -> usize {
        MIN_STRETCH.max(self.reader.type_names.len() * BYTES_PER_TYPE_NAME)
    }

    fn finish_serially(mut self) -> Read<'a> {
        self.reader.entities(self.end, self.reader.source.len());
        (self.reader, Vec::new())
    }

    /// `None` unless the result is sure to be that of reading serially.
    fn finish_in_parallel(mut self, count: usize) -> Option<Read<'a>> {
        let (stretches, first) =
            Stretches::new(self.reader.source, self.end, count, self.least_stretch() / 4);
        let read = |reader: &mut Reader<'_>, stretch: Stretch| {
            let type_changes = reader.type_names.changes;
            stretches.read(stretch, |from, to| reader.entities(from, to))
                && reader.type_names.changes == type_changes
                && !reader.unit.findings.has_errors()
        };
        let pattern = self.reader.fork(Spare::default());
        let read_some = |own: Option<&mut Reader<'a>>| {
            let (mut units, mut spare) = (Vec::new(), Spare::default());
            if let Some(reader) = own {
                read(reader, first).then_some(())?;
                spare = reader.take_buffers();
            }
            while let Some(stretch) = stretches.take() {
                let mut reader = pattern.fork(spare);
                read(&mut reader, stretch).then_some(())?;
                spare = reader.take_buffers();
                units.push((stretch.start, reader.finish_fork(&mut spare)));
            }
            Some(units)
        };
        let mut readers = vec![Some(&mut self.reader)];
        readers.resize_with(count.min(parallel::threads()), || None);
        let units = parallel::map(readers, read_some).into_iter().collect::<Option<_>>()?;
        let mut later = parallel::concatenate(units);
        later.arrange_by_key(|&(start, _)| start);
        Some((self.reader, later.into_iter().map(|(_, unit)| unit).collect()))
    }
}
