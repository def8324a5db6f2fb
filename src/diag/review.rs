//! Puts findings in order, applies `--deny` and `--allow`, and words only what is asked for.

use std::fmt::Write;

use super::report::{self, Diagnostic, Position, Report, Severity};
use super::snippet::Snippet;
use super::{Code, Fate, Findings, Loss, Problem, RecordEvent, Source};
use crate::ir::Offset;

/// Which warnings are errors, and which are silent. `None` stands for all of them.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub deny: Vec<Option<Code>>,
    pub allow: Vec<Option<Code>>,
}

impl Policy {
    /// A rule for `code` beats one for all warnings; between equals, denying wins.
    pub fn severity(&self, code: Option<Code>) -> Option<Severity> {
        for selector in [code, None] {
            if self.deny.contains(&selector) {
                return Some(Severity::Error);
            }
            if self.allow.contains(&selector) {
                return None;
            }
        }
        Some(Severity::Warning)
    }
}

/// The findings of one input, in an order that does not depend on threads.
pub struct Review<'a> {
    pub source: &'a Source<'a>,
    pub policy: &'a Policy,
    problems: Vec<Problem>,
    pub records: Vec<RecordEvent>,
    pub losses: Vec<Loss>,
}

/// A diagnostic that is not worded yet.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub severity: Severity,
    pub code: Code,
    pub offset: Offset,
    pub cause: Cause<'a>,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Problem(&'a Problem),
    Dropped(&'a RecordEvent),
    Lost(&'a Loss),
}

impl<'a> Review<'a> {
    pub fn new(source: &'a Source<'a>, findings: Findings, policy: &'a Policy) -> Self {
        let Findings { mut problems, mut records, ledger } = findings;
        problems.sort_unstable();
        problems.dedup();
        records.sort_unstable();
        Self { source, policy, problems, records, losses: ledger.losses() }
    }

    /// What is not silenced, in the order of the input.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let entry = |code, offset, cause| {
            let is_error = matches!(cause, Cause::Problem(Problem { is_error: true, .. }));
            let severity =
                if is_error { Severity::Error } else { self.policy.severity(Some(code))? };
            Some(Entry { severity, code, offset, cause })
        };
        let problems = (self.problems.iter())
            .filter_map(|problem| entry(problem.code, problem.offset, Cause::Problem(problem)));
        let dropped = (self.records.iter().filter(|record| record.fate == Fate::Dropped))
            .filter_map(|record| {
                entry(Code::DroppedIntrinsic, record.offset, Cause::Dropped(record))
            });
        let lost =
            self.losses.iter().filter_map(|loss| entry(loss.code?, loss.first, Cause::Lost(loss)));
        let mut entries: Vec<_> = problems.chain(dropped).chain(lost).collect();
        entries.sort_by_key(|entry| entry.offset);
        entries
    }

    pub fn diagnostic(&self, entry: &Entry<'_>) -> Diagnostic {
        let (message, help, related) = match entry.cause {
            Cause::Problem(problem) => {
                (problem.message.clone(), problem.help.clone(), problem.related)
            }
            Cause::Dropped(record) => (dropped_message(record), None, None),
            Cause::Lost(loss) => (lost_message(loss), None, None),
        };
        let mut snippet = Snippet::new(self.source, entry.offset);
        if let Some((offset, caption)) = related {
            snippet.add(self.source, offset, Some(caption));
        }
        Diagnostic {
            severity: entry.severity,
            code: entry.code.ll(),
            message,
            position: self.source.position(entry.offset),
            help,
            related: related.map(|(offset, caption)| (self.source.position(offset), caption)),
            snippet,
        }
    }

    pub fn into_report(self) -> Report {
        let diagnostics = self.entries().iter().map(|entry| self.diagnostic(entry)).collect();
        let records = self.records.into_iter().map(|record| report::Record {
            fate: record.fate,
            reason: record.reason,
            function: record.function,
            variable: record.variable,
            position: self.source.position(record.offset),
            source: record.source.map(|(file, line, column)| {
                (file, Position { line: line as usize, column: column as usize })
            }),
        });
        let losses = self.losses.into_iter().map(|loss| report::Loss {
            what: loss.what,
            on: loss.on,
            code: loss.code.map(Code::ll),
            count: loss.count,
            first: self.source.position(loss.first),
        });
        let file = self.source.name.clone();
        Report { file, diagnostics, records: records.collect(), losses: losses.collect() }
    }
}

fn dropped_message(record: &RecordEvent) -> String {
    let mut message = format!("dropped a debug record of `{}`", record.variable);
    if let Some((file, line, column)) = &record.source {
        // In debug info, 0 stands for a line or column that is not known.
        let _ = match (line, column) {
            (0, _) => write!(message, " ({file})"),
            (_, 0) => write!(message, " ({file}:{line})"),
            _ => write!(message, " ({file}:{line}:{column})"),
        };
    }
    let _ = write!(message, " in `@{}`: {}", record.function, record.reason);
    message
}

fn lost_message(Loss { what, on, count, .. }: &Loss) -> String {
    match count {
        1 => format!("`{what}` on {on} is lost"),
        _ => format!("`{what}` on {on} is lost, {count} times"),
    }
}
