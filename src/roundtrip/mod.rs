//! Checks that a module survives the trip through MLIR text.
//!
//! 1. The module is translated, and the text alone is read back.
//! 2. `expect` applies to the input the changes of shape that the translation documents, and
//!    `flow` and `constants` bring equal forms together.
//! 3. `symbols` and `metadata` compare the two in the normal form of `diff`.
//! 4. `account` holds what is missing against the ledger, by kind and count.

mod account;
mod address;
mod constants;
mod expect;
mod exporter;
mod flow;
mod metadata;
mod records;
mod symbols;

use std::io;

use rustc_hash::FxHashMap;

use crate::diag::{Code, Findings, Problem, RecordEvent};
use crate::diff::nodes::Walk;
use crate::diff::symbols::Side;
use crate::ir::{Global, GlobalId, GlobalKind, Module, Symbol};
use crate::ll::write::Draft;
use crate::options::Options;
use crate::{convert, diff, intrinsic, ll, mlir};
use account::{Account, DEFINITION, Reported};
use constants::Replacements;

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
    left_out: Vec<u32>,
}

impl Trip<'_> {
    fn is_left_out(&self, global: &Global<'_>) -> bool {
        self.left_out.binary_search(&global.offset).is_ok()
    }
}

/// Translates a verified module, reads the text back, and compares.
///
/// `findings` gets those of the translation, and a `round-trip` error for each difference that
/// they do not explain; if `strict`, for those that they do explain as well.
pub fn check(
    module: &Module<'_>,
    options: &Options,
    strict: bool,
    exporter: Option<Exporter<'_>>,
    findings: &mut Findings,
) {
    let (mut text, mut reported) = (Vec::new(), Findings::default());
    let written = convert::write(module, options, &mut text, &mut reported);
    if !reported.has_errors() {
        let back = written.and_then(|()| exporter.map(|export| export(&text)).transpose());
        let errors =
            back.map_err(|error| format!("the exporter failed: {error}")).and_then(|back| {
                let returned = read_back(back.as_deref().unwrap_or(&text), back.is_some())?;
                let (reported, events) = (Reported::new(&reported), &reported.records);
                let trip = Trip {
                    options,
                    reported,
                    events,
                    is_foreign: back.is_some(),
                    left_out: Vec::new(),
                };
                Ok(compare(module, returned, trip, strict))
            });
        let failure = |message| vec![Problem::error(Code::RoundTrip, 0, message)];
        reported.problems.extend(errors.unwrap_or_else(failure));
    }
    findings.merge(reported);
}

fn read_back(text: &[u8], is_llvm: bool) -> Result<Module<'_>, String> {
    // These findings point into text that the user never sees.
    let mut findings = Findings::default();
    let mut module =
        if is_llvm { ll::parse(text, &mut findings) } else { mlir::parse(text, &mut findings) };
    if let Some(module) = module.as_mut().filter(|_| is_llvm) {
        intrinsic::upgrade(module, &mut findings);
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
    let counterparts = restore_names(input, &mut returned);
    if trip.reported.has(DEFINITION) {
        let is_defined = |global: &Global<'_>| match &global.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_some(),
            GlobalKind::Function(function) => function.body.is_some(),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => true,
        };
        let pairs =
            counterparts.iter().map(|&(old, new)| (&input.globals[old], &returned.globals[new]));
        let left_out = pairs.filter(|(old, new)| is_defined(old) && !is_defined(new));
        trip.left_out = left_out.map(|(old, _)| old.offset).collect();
        trip.left_out.sort_unstable();
    }

    let mut account = Account::default();
    let (mut expected, replacements) = expect::expected(input, &trip, &mut account);
    constants::normalize(&mut expected, &replacements, &trip);
    constants::normalize(&mut returned, &Replacements::default(), &trip);
    remove_added_blocks(&expected, &mut returned, &counterparts, &trip);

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

/// Takes from `returned` the names that the input did not give. Returns the globals that both have.
fn restore_names(input: &Module<'_>, returned: &mut Module<'_>) -> Vec<(GlobalId, GlobalId)> {
    let names = convert::symbol_names(input);
    let by_name: FxHashMap<&[u8], GlobalId> =
        names.iter().map(|(id, name)| (&**name, id)).collect();
    let mut counterparts = Vec::new();
    for id in returned.globals.ids() {
        let name = &mut returned.globals[id].name;
        let Some(&original) = name.text().and_then(|name| by_name.get(name)) else { continue };
        if let Symbol::Numbered(number) = input.globals[original].name {
            *name = Symbol::Numbered(number);
        }
        counterparts.push((original, id));
    }

    let structs = &input.types.structs.items;
    if structs.iter().any(|it| it.name.text().is_none()) {
        let given: rustc_hash::FxHashSet<&[u8]> =
            structs.iter().filter_map(|it| it.name.text()).collect();
        for (number, named) in (0..).zip(&mut returned.types.structs.items) {
            if named.name.text().is_none_or(|name| !given.contains(name)) {
                named.name = Symbol::Numbered(number);
            }
        }
    }
    counterparts
}

fn remove_added_blocks(
    expected: &Module<'_>,
    returned: &mut Module<'_>,
    counterparts: &[(GlobalId, GlobalId)],
    trip: &Trip<'_>,
) {
    let mut replacements = Replacements::default();
    for &(old, new) in counterparts {
        let body = returned.globals[new].function_mut().and_then(|it| it.body.as_mut());
        let Some((old, body)) = expected.globals[old].body().zip(body) else { continue };
        let mut draft = Draft::new(body);
        flow::remove_added_blocks(old, &mut draft);
        if draft.order.len() < draft.insts.len() {
            replacements.blocks.insert(new, draft.finish());
        }
    }
    if !replacements.blocks.is_empty() {
        constants::normalize(returned, &replacements, trip);
    }
}
