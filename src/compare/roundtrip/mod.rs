//! Checks that a module survives the trip through MLIR text.
//!
//! 1. The module is translated, and the text alone is read back.
//! 2. `expect` applies to the input the changes of shape that the translation documents,
//!    `restore` undoes others in what came back, and `constants` and `hints` give both one form.
//! 3. `symbols` and `metadata` compare the two in the normal form of `diff`.
//! 4. `account` holds what is missing against the ledger, by kind and count.

mod account;
mod constants;
mod expect;
mod exporter;
mod flow;
mod hints;
mod metadata;
mod records;
mod restore;
mod symbols;

use std::io;

use crate::compare::diff;
use crate::compare::diff::nodes::Walk;
use crate::compare::diff::symbols::Side;
use crate::diag::{Code, Findings, Problem, RecordEvent};
use crate::ir::{Global, Module, Offset};
use crate::options::{MlirVersion, Options};
use crate::{from_mlir, intrinsic, legalize, llvm, to_mlir};
use account::{Account, Reported};

/// Turns MLIR text into LLVM IR text.
pub type Exporter<'e> = &'e (dyn Fn(&[u8]) -> io::Result<Vec<u8>> + Sync);

/// What the comparison knows of the trip, apart from the two modules.
struct Trip<'t> {
    options: &'t Options,
    reported: Reported,
    events: &'t [RecordEvent],
    /// Whether another tool took the way back.
    is_foreign: bool,
    /// The offsets of the definitions that came back as declarations, if any were reported.
    left_out: Vec<Offset>,
}

impl<'t> Trip<'t> {
    fn new(options: &'t Options, translation: &'t Findings, is_foreign: bool) -> Self {
        let (reported, events) = (Reported::new(translation), &translation.records);
        Self { options, reported, events, is_foreign, left_out: Vec::new() }
    }

    fn is_left_out(&self, global: &Global<'_>) -> bool {
        self.left_out.binary_search(&global.offset).is_ok()
    }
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
    let (mut text, mut reported) = (Vec::new(), Findings::default());
    legalize::apply(module, options, &mut reported);
    if reported.has_errors() {
        return findings.merge(reported);
    }
    let written = to_mlir::write(module, options, &mut text, &mut reported);
    if !reported.has_errors() {
        let trip = Trip::new(options, &reported, exporter.is_some());
        let back = written.and_then(|()| exporter.map(|export| export(&text)).transpose());
        let mut errors = match back {
            Ok(back) => judge(module, &back.unwrap_or(text), trip, strict),
            Err(error) => vec![failure(format!("the exporter failed: {error}"))],
        };
        // What is lost inside a constant is gone from both sides before they are compared.
        if strict && errors.is_empty() {
            errors.extend(reported.ledger.losses().into_iter().map(|loss| {
                let message = format!("the round trip loses `{}`", loss.what);
                Problem::error(Code::RoundTrip, loss.first, message)
            }));
        }
        reported.problems.extend(errors);
    }
    findings.merge(reported);
}

fn failure(message: String) -> Problem {
    Problem::error(Code::RoundTrip, 0, message)
}

/// `text` is what came back: LLVM IR from an exporter, and otherwise the MLIR.
fn judge(input: &Module<'_>, text: &[u8], trip: Trip<'_>, strict: bool) -> Vec<Problem> {
    match read_back(text, trip.is_foreign, trip.options.mlir_version) {
        Ok(returned) => compare(input, returned, trip, strict),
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

fn compare(
    input: &Module<'_>,
    mut returned: Module<'_>,
    mut trip: Trip<'_>,
    strict: bool,
) -> Vec<Problem> {
    let mut account = Account::default();
    let counterparts = restore::names(input, &mut returned);
    trip.left_out = restore::left_out(input, &returned, &counterparts, &trip);
    let moved = restore::address_spaces(input, &mut returned, &counterparts, &mut account);
    let (expected, ()) = rayon::join(
        || {
            let (mut expected, replacements) = expect::expected(input, &trip, &mut account);
            constants::normalize(&mut expected, &replacements, &trip);
            hints::normalize(&mut expected);
            expected
        },
        || {
            constants::normalize(&mut returned, &moved, &trip);
            hints::normalize(&mut returned);
        },
    );
    restore::edges(&expected, &mut returned, &counterparts, &trip);

    let sides = Side::both(&expected, &returned);
    let pairs = diff::symbols::pairs(&sides);
    let outcomes =
        diff::map_pairs(&sides, &pairs, |listings, pair| symbols::compare(listings, pair, &trip));
    let mut walk = Walk::new(&sides);
    for (index, outcome) in outcomes.into_iter().enumerate() {
        walk.compare(index, &outcome.nodes);
        account.merge(outcome.account);
    }
    metadata::account_for(walk.finish(), (&sides, &pairs), &trip, &mut account);
    account.into_errors(&trip.reported, strict)
}

#[cfg(test)]
mod tests;
