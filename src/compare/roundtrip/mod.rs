//! Checks that a module survives the trip through MLIR text.
//!
//! 1. The module is legalized and converted, and the text alone is read back.
//! 2. `expect` takes out of the legalized module the code that is reported as left out, `restore`
//!    takes added blocks out of what came back, and `constants`, `hints` and `lists` give both one form.
//! 3. `symbols` and `metadata` compare the two in the normal form of `diff`.
//! 4. `account` holds each thing that is missing against the loss record at its site.

mod account;
mod constants;
mod expect;
mod exporter;
mod flow;
mod hints;
mod lists;
mod lossless;
mod metadata;
mod records;
mod restore;
mod symbols;

use std::io;

use crate::compare::diff;
use crate::compare::diff::nodes::Walk;
use crate::compare::diff::symbols::Side;
use crate::diag::{Code, Findings, Ledger, Problem, RecordEvent};
use crate::ir::Module;
use crate::options::{MlirVersion, Options};
use crate::parallel;
use crate::{from_mlir, intrinsic, legalize, llvm, to_mlir};
use account::{Account, Reported};
use constants::Renumbering;

/// Turns MLIR text into LLVM IR text.
pub type Exporter<'e> = &'e (dyn Fn(&[u8]) -> io::Result<Vec<u8>> + Sync);

/// What the comparison knows of the trip, apart from the two modules.
struct Trip<'t> {
    options: &'t Options,
    reported: Reported,
    events: &'t [RecordEvent],
    /// Whether another tool took the way back.
    is_foreign: bool,
}

impl<'t> Trip<'t> {
    fn new(
        module: &Module<'_>,
        options: &'t Options,
        converted: &'t Findings,
        is_foreign: bool,
    ) -> Self {
        let reported = Reported::new(module, converted.ledger.records());
        Self { options, reported, events: &converted.records, is_foreign }
    }
}

/// Findings that keep a record of every loss.
fn recording() -> Findings {
    Findings { ledger: Ledger::with_hints(), ..Findings::default() }
}

/// Translates a verified module, reads the text back, and compares.
///
/// `findings` gets those of the translation, and a `round-trip` error for each difference that
/// they do not explain; if `strict`, for those that they do explain as well.
pub fn check(
    module: &mut Module<'_>,
    options: &Options,
    strict: bool,
    exporter: Option<Exporter<'_>>,
    findings: &mut Findings,
) {
    if options.lossless {
        let errors = lossless::differences(module, options, exporter, findings);
        return findings.problems.extend(errors);
    }
    let (mut text, mut reported, mut converted) = (Vec::new(), Findings::default(), recording());
    legalize::apply(module, options, &mut reported);
    if reported.has_errors() {
        return findings.merge(reported);
    }
    let written = to_mlir::write(module, options, &mut text, &mut converted);
    if converted.has_errors() {
        return findings.merge(converted);
    }
    let back = written.and_then(|()| exporter.map(|export| export(&text)).transpose());
    let errors = match back {
        Ok(back) => {
            let trip = Trip::new(module, options, &converted, exporter.is_some());
            judge(module, &back.unwrap_or(text), &trip, strict)
        }
        Err(error) => vec![failure(format!("the exporter failed: {error}"))],
    };
    reported.merge(converted);
    reported.problems.extend(errors);
    if strict {
        reported.problems.extend(reported.ledger.kinds().into_iter().map(|loss| {
            let times =
                if loss.count > 1 { format!(" {} times", loss.count) } else { String::new() };
            let message = format!("the round trip loses `{}` on {}{times}", loss.what, loss.on);
            Problem::error(Code::RoundTrip, loss.first, message)
        }));
    }
    findings.merge(reported);
}

fn failure(message: String) -> Problem {
    Problem::error(Code::RoundTrip, 0, message)
}

/// `text` is what came back: LLVM IR from an exporter, and otherwise the MLIR.
fn judge(input: &Module<'_>, text: &[u8], trip: &Trip<'_>, strict: bool) -> Vec<Problem> {
    let mut account = Account::default();
    let normalize = |module: &mut Module<'_>, blocks: &Renumbering, reported| {
        if trip.is_foreign {
            exporter::remove_guarding_uses(module);
        }
        constants::normalize(module, blocks, reported, trip.is_foreign);
        hints::normalize(module);
        lists::move_listed_globals(module);
    };
    let (mut expected, returned) = parallel::join(
        || {
            let (mut expected, blocks) = expect::expected(input, trip, &mut account);
            normalize(&mut expected, &blocks, Some(&trip.reported));
            expected
        },
        || {
            let mut returned = read_back(text, trip.is_foreign, trip.options.mlir_version)?;
            let counterparts = restore::names(input, &mut returned);
            normalize(&mut returned, &Renumbering::default(), None);
            Ok((returned, counterparts))
        },
    );
    match returned {
        Ok((mut returned, counterparts)) => {
            restore::edges(&expected, &mut returned, &counterparts, trip);
            if trip.is_foreign {
                exporter::expect_guarded_slots(&mut expected, &returned, &counterparts);
            }
            compare(&expected, &returned, trip, &mut account);
            account.into_errors(strict)
        }
        Err(message) => vec![failure(message)],
    }
}

fn read_back(text: &[u8], is_llvm: bool, release: MlirVersion) -> Result<Module<'_>, String> {
    // These findings point into text that the user never sees.
    let mut findings = Findings::default();
    let mut module = if is_llvm {
        llvm::parse(text, &mut findings)
    } else {
        from_mlir::read(text, &mut findings)
    };
    if let Some(module) = &mut module {
        intrinsic::upgrade(module, release, &mut findings);
    }
    let problem = findings.problems.iter().find(|problem| problem.is_error);
    module.filter(|_| problem.is_none()).ok_or_else(|| {
        let what = if is_llvm { "the exporter's output" } else { "the MLIR" };
        let (offset, message) = problem.map_or((0, ""), |it| (it.offset as usize, &it.message));
        let line = 1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count();
        format!("line {line} of {what} cannot be read: {message}")
    })
}

fn compare(expected: &Module<'_>, returned: &Module<'_>, trip: &Trip<'_>, account: &mut Account) {
    let sides = Side::both(expected, returned);
    let pairs = diff::symbols::pairs(&sides);
    let outcomes =
        diff::map_pairs(&sides, &pairs, |listings, pair| symbols::compare(listings, pair, trip));
    let mut walk = Walk::new(&sides);
    for (index, outcome) in outcomes.into_iter().enumerate() {
        walk.compare(index, &outcome.nodes);
        account.merge(outcome.account);
    }
    metadata::account_for(walk.finish(), (&sides, &pairs), trip, account);
}

#[cfg(test)]
mod tests;
