//! Holds what a trip has lost against what the translation said that it would lose.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::diag::{Code, Findings, Problem, printable};
use crate::ir::Offset;

/// How many characters of a line are shown.
const MAX_SHOWN: usize = 240;

/// The name under which a left-out definition is counted; each has a `declared-only` warning.
pub const DEFINITION: &str = "definition";

/// A kind of loss as the ledger spells it, and the kind of node if it is a field.
type Kind = (Vec<u8>, &'static str);

/// How many losses of each kind the translation reported.
pub struct Reported {
    counts: FxHashMap<Kind, u64>,
}

impl Reported {
    pub fn new(findings: &Findings) -> Self {
        let mut counts = FxHashMap::default();
        for loss in findings.ledger.losses() {
            *counts.entry((loss.what.clone().into_bytes(), loss.on)).or_default() += loss.count;
            *counts.entry((loss.what.into_bytes(), "")).or_default() += loss.count;
        }
        let declared = findings.problems.iter().filter(|it| it.code == Code::DeclaredOnly).count();
        counts.insert((DEFINITION.into(), ""), declared as u64);
        Self { counts }
    }

    /// An empty `on` stands for any place.
    pub fn count(&self, what: &[u8], on: &'static str) -> u64 {
        self.counts.get(&(printable(what).into_bytes(), on)).copied().unwrap_or(0)
    }

    pub fn has(&self, what: impl AsRef<[u8]>) -> bool {
        self.count(what.as_ref(), "") > 0
    }
}

/// Where a difference is, and a few lines of diff that show it.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub offset: Offset,
    pub place: String,
    pub lines: Vec<String>,
}

impl Evidence {
    fn into_error(self, message: String) -> Problem {
        let problem = Problem::error(Code::RoundTrip, self.offset, message);
        let clip = |line: &str| match line.char_indices().nth(MAX_SHOWN) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line.to_owned(),
        };
        let lines: Vec<_> = self.lines.iter().map(|line| clip(line)).collect();
        if lines.is_empty() { problem } else { problem.with_help(lines.join("\n")) }
    }
}

/// The differences that a trip made.
#[derive(Default)]
pub struct Account {
    /// Each kind of loss, with its count and its first case.
    losses: IndexMap<Kind, (u64, Evidence)>,
    /// What no report could explain.
    faults: Vec<Problem>,
    /// Differences that are explained one by one.
    excused: Vec<Problem>,
}

impl Account {
    /// Counts a loss that the ledger must have. An empty `on` stands for any place.
    pub fn lose(&mut self, what: &[u8], on: &'static str, evidence: impl FnOnce() -> Evidence) {
        self.losses.entry((what.to_vec(), on)).or_insert_with(|| (0, evidence())).0 += 1;
    }

    /// Notes a difference that fails the check. `what` continues "the round trip".
    pub fn fault(&mut self, what: &str, evidence: Evidence) {
        self.faults.push(Self::error(what, evidence));
    }

    /// Notes a difference that only fails a strict check.
    pub fn excuse(&mut self, what: &str, evidence: impl FnOnce() -> Evidence) {
        if self.excused.is_empty() {
            self.excused.push(Self::error(what, evidence()));
        }
    }

    fn error(what: &str, evidence: Evidence) -> Problem {
        let message = format!("the round trip {what} in {}", evidence.place);
        evidence.into_error(message)
    }

    pub fn merge(&mut self, mut other: Self) {
        for (kind, (count, evidence)) in other.losses {
            self.losses.entry(kind).or_insert((0, evidence)).0 += count;
        }
        self.faults.append(&mut other.faults);
        self.excused.append(&mut other.excused);
    }

    /// An error for each difference that `reported` does not explain, or for all if `strict`.
    pub fn into_errors(self, reported: &Reported, strict: bool) -> Vec<Problem> {
        let mut errors = self.faults;
        for ((what, on), (count, evidence)) in self.losses {
            let allowed = reported.count(&what, on);
            let of = if on.is_empty() { String::new() } else { format!(" of `{on}`") };
            let what = format!("`{}`{of}", printable(&what));
            let place = &evidence.place;
            let message = match (count, allowed) {
                _ if count <= allowed && !strict => continue,
                (1, 0) => format!("loses {what} in {place}, which the translation did not report"),
                (_, 0) => format!("loses {what} {count} times, first in {place}; none is reported"),
                (1, _) => format!("loses {what} in {place}"),
                _ => format!("loses {what} {count} times, first in {place}; {allowed} reported"),
            };
            errors.push(evidence.into_error(format!("the round trip {message}")));
        }
        if strict {
            errors.extend(self.excused);
        }
        errors
    }
}
