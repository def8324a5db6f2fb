//! What standard error gets of one input's findings: the first few, then a summary.

use indexmap::IndexMap;

use crate::diag::report::{Diagnostic, Position, Severity};
use crate::diag::review::{Cause, Entry, Review};
use crate::diag::{Code, Fate, Loss, Unraised};
use crate::ir::Offset;
use crate::stable_sort::Arrange;

/// How many diagnostics of one code are shown: of the input's own faults, and of losses.
const FAULTS_SHOWN: usize = 10;
const LOSSES_SHOWN: usize = 3;
/// How many kinds of loss one line of the summary names.
const KINDS_NAMED: usize = 8;

#[derive(Default)]
pub struct Digest {
    pub diagnostics: Vec<Diagnostic>,
    /// Each stands at the first of the things that it counts.
    pub notes: Vec<(Position, String)>,
    pub is_abridged: bool,
}

impl Digest {
    /// Only what will be shown is worded and located, so many findings cost little.
    pub fn new(review: &Review<'_>, entries: &[Entry<'_>], verbose: bool) -> Self {
        let mut summary = Summary { review, verbose, digest: Self::default() };
        let mut by_code = IndexMap::<_, (usize, Vec<&Entry<'_>>)>::new();
        for entry in entries {
            let (shown, hidden) = by_code.entry((entry.code, entry.severity)).or_default();
            let is_fault = matches!(entry.cause, Cause::Problem(_));
            if verbose || *shown < if is_fault { FAULTS_SHOWN } else { LOSSES_SHOWN } {
                *shown += 1;
                summary.digest.diagnostics.push(review.diagnostic(entry, verbose));
            } else {
                hidden.push(entry);
            }
        }
        for (&(code, severity), (_, hidden)) in &by_code {
            summary.hidden(code, severity, hidden);
        }
        if !review.policy.silences_all() {
            summary.records();
            summary.hints();
        }
        if verbose {
            summary.unraised();
        }
        summary.digest
    }
}

struct Summary<'a> {
    review: &'a Review<'a>,
    verbose: bool,
    digest: Digest,
}

impl Summary<'_> {
    fn note(&mut self, offset: Offset, message: String) {
        self.digest.notes.push((self.review.position(offset), message));
    }

    fn hidden(&mut self, code: Code, severity: Severity, hidden: &[&Entry<'_>]) {
        let Some(first) = hidden.first() else { return };
        self.digest.is_abridged = true;
        let plural = if hidden.len() == 1 { "" } else { "s" };
        let mut message = format!("{} more {} {severity}{plural}", hidden.len(), code.ll());
        let losses = hidden.iter().filter_map(|entry| match entry.cause {
            Cause::Lost(loss) => Some(loss),
            _ => None,
        });
        if let Some(kinds) = self.kinds(losses.collect()) {
            message = format!("{message}: {kinds}");
        }
        self.note(first.offset, message);
    }

    fn records(&mut self) {
        let records = &self.review.records;
        let Some(first) = records.first() else { return };
        let counts = [Fate::Moved, Fate::Dropped, Fate::Poisoned].into_iter().filter_map(|fate| {
            let count = records.iter().filter(|record| record.fate == fate).count();
            (count > 0).then(|| format!("{count} {}", fate.name()))
        });
        self.note(
            first.offset,
            format!("debug records: {}", counts.collect::<Vec<_>>().join(", ")),
        );
    }

    fn unraised(&mut self) {
        for Unraised { offset, what, function, reason, source } in &self.review.unraised {
            let subject = match (*what, source) {
                ("function", _) => String::new(),
                (_, Some((file, line, column))) => {
                    format!("the {what} at {file}:{line}:{column} in ")
                }
                (_, None) => format!("a {what} in "),
            };
            self.note(*offset, format!("{subject}`@{function}` is not raised: {reason}"));
        }
    }

    fn hints(&mut self) {
        let hints: Vec<_> = self.review.losses.iter().filter(|loss| loss.code.is_none()).collect();
        let first = hints.iter().map(|loss| loss.first).min();
        if let Some((first, kinds)) = first.zip(self.kinds(hints)) {
            self.note(first, format!("lost hints: {kinds}"));
        }
    }

    /// The commonest of `losses`, on one line.
    fn kinds(&mut self, mut losses: Vec<&Loss>) -> Option<String> {
        losses.arrange_by_key(|loss| std::cmp::Reverse(loss.count));
        let named = if self.verbose { losses.len() } else { losses.len().min(KINDS_NAMED) };
        let mut words: Vec<_> = (losses[..named].iter())
            .map(|Loss { what, on, count, .. }| format!("`{what}` on {on} ({count})"))
            .collect();
        if named < losses.len() {
            self.digest.is_abridged = true;
            words.push(format!("and {} more", losses.len() - named));
        }
        (!words.is_empty()).then(|| words.join(", "))
    }
}
