//! Puts findings in order, applies the policy, and words only what is asked for.

use std::fmt::Write;
use std::mem::take;

use rustc_hash::FxHashMap;

use super::baseline::Known;
use super::policy::Policy;
use super::report::{self, Diagnostic, Place, Position, Report, Severity};
use super::snippet::Snippet;
use super::{Code, Fate, Findings, Loss, Problem, RecordEvent, Source, Unraised, printable};
use crate::ir::Offset;
use crate::stable_sort::Arrange;
use crate::vocabulary::Weight;

/// How many of the symbols that a loss touches its message names, unless all are asked for.
const SYMBOLS_NAMED: usize = 3;

/// The findings of one input, in an order that does not depend on threads.
pub struct Review<'a> {
    pub source: &'a Source<'a>,
    pub policy: Policy<'a>,
    /// What the baseline has of this input.
    known: Option<&'a Known>,
    problems: Vec<Problem>,
    pub records: Vec<RecordEvent>,
    pub unraised: Vec<Unraised>,
    pub losses: Vec<Loss>,
    places: Option<FxHashMap<Offset, Place>>,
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

impl<'a> Cause<'a> {
    /// What `CODE=WHAT` calls it: the first name that its message quotes.
    fn what(self) -> &'a str {
        match self {
            Self::Problem(problem) => problem.message.split('`').nth(1).unwrap_or_default(),
            Self::Dropped(record) => &record.variable,
            Self::Lost(loss) => &loss.what,
        }
    }
}

impl<'a> Review<'a> {
    pub fn new(source: &'a Source<'a>, findings: Findings, policy: Policy<'a>) -> Self {
        let Findings { mut problems, mut records, mut unraised, ledger, places } = findings;
        problems.arrange();
        problems.dedup();
        records.arrange();
        unraised.arrange();
        let known = policy.baseline.and_then(|baseline| baseline.of_file(&source.name));
        let losses = ledger.into_losses();
        Self { source, policy, known, problems, records, unraised, losses, places }
    }

    pub fn position(&self, offset: Offset) -> Position {
        match self.places {
            Some(_) => Position { line: 0, column: 0 },
            None => self.source.position(offset),
        }
    }

    fn place(&self, offset: Offset) -> Option<Place> {
        self.places.as_ref()?.get(&offset).filter(|&place| *place != Place::default()).cloned()
    }

    /// What is not silenced, in the order of the input.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let entry = |code, offset, cause| self.entry(code, offset, cause);
        let problems = (self.problems.iter())
            .filter_map(|problem| entry(problem.code, problem.offset, Cause::Problem(problem)));
        let dropped = (self.records.iter().filter(|record| record.fate == Fate::Dropped))
            .filter_map(|record| {
                entry(Code::DroppedIntrinsic, record.offset, Cause::Dropped(record))
            });
        let lost =
            self.losses.iter().filter_map(|loss| entry(loss.code?, loss.first, Cause::Lost(loss)));
        let mut entries: Vec<_> = problems.chain(dropped).chain(lost).collect();
        entries.arrange_by_key(|entry| entry.offset);
        entries
    }

    fn entry<'e>(&self, code: Code, offset: Offset, cause: Cause<'e>) -> Option<Entry<'e>> {
        let entry = Entry { severity: Severity::Error, code, offset, cause };
        match cause {
            Cause::Problem(Problem { is_error: true, .. }) => return Some(entry),
            Cause::Lost(Loss { weight: Weight::Meaning, what, .. }) => {
                return (!self.policy.accepts(code, what)).then_some(entry);
            }
            _ => {}
        }
        let severity = self.policy.severity(code, cause.what())?;
        let Some(known) = self.known.filter(|_| severity == Severity::Error) else {
            return Some(Entry { severity, ..entry });
        };
        let first_new = match cause {
            Cause::Problem(problem) => (!known.has_problem(problem)).then_some(offset),
            Cause::Dropped(record) => (!known.has_dropped(record)).then_some(offset),
            Cause::Lost(loss) if known.loss(loss).is_none() => Some(offset),
            Cause::Lost(loss) => self.new_symbols(loss).next().map(|symbol| symbol.1),
        };
        Some(match first_new {
            Some(offset) => Entry { offset, ..entry },
            None => Entry { severity: Severity::Warning, ..entry },
        })
    }

    fn new_symbols<'l>(&self, loss: &'l Loss) -> impl Iterator<Item = &'l (Box<[u8]>, Offset)> {
        let is_known = self.known.and_then(|known| known.loss(loss));
        loss.symbols
            .iter()
            .filter(move |(name, _)| !is_known.as_ref().is_some_and(|it| it(&printable(name))))
    }

    /// The message and the advice for one kind of loss.
    fn word_loss(&self, entry: &Entry<'_>, loss: &Loss, verbose: bool) -> (String, Option<String>) {
        let Loss { what, on, count, weight, .. } = loss;
        let mut message = format!("`{what}` on {on} is lost");
        let changes_meaning = *weight == Weight::Meaning;
        let is_new =
            self.policy.baseline.is_some() && entry.severity == Severity::Error && !changes_meaning;
        let symbols: Vec<_> =
            if is_new { self.new_symbols(loss).collect() } else { loss.symbols.iter().collect() };
        if *count > 1 && symbols.len() == loss.symbols.len() {
            let _ = write!(message, " {count} times");
        }
        let named = if verbose { symbols.len() } else { symbols.len().min(SYMBOLS_NAMED) };
        for (index, (name, _)) in symbols[..named].iter().enumerate() {
            let before = if index == 0 { " in" } else { "," };
            let _ = write!(message, "{before} `{}`", printable(name));
        }
        if named < symbols.len() {
            let _ = write!(message, " and {} more", symbols.len() - named);
        }
        if is_new {
            message += ", which the baseline does not have";
        }
        if !changes_meaning {
            return (message, None);
        }
        let rule = format!("{}={what}", entry.code.ll());
        let is_one_word =
            rule.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.=".contains(&it));
        let rule = if is_one_word { rule } else { format!("'{}'", rule.replace('\'', r"'\''")) };
        // A word that we do not know is lost as it is read.
        let carry =
            if entry.code == Code::UnknownConstruct { "" } else { "`--lossless` carries it, " };
        let accept = format!("`--allow {rule}` accepts the change");
        let help = match loss.symbols.iter().all(|(name, _)| !name.starts_with(b"@"))
            && !carry.is_empty()
        {
            true => format!("{carry}and {accept}"),
            false => format!(
                "{carry}{accept}, and `--unsupported declare` leaves out the definitions that have it"
            ),
        };
        (message + ", which can change what the program does", Some(help))
    }

    /// With `verbose`, a loss names every symbol that it touches.
    pub fn diagnostic(&self, entry: &Entry<'_>, verbose: bool) -> Diagnostic {
        let (message, help, related) = match entry.cause {
            Cause::Problem(problem) => {
                (problem.message.clone(), problem.help.clone(), problem.related)
            }
            Cause::Dropped(record) => (dropped_message(record), None, None),
            Cause::Lost(loss) => {
                let (message, help) = self.word_loss(entry, loss, verbose);
                (message, help, None)
            }
        };
        let related = related.filter(|_| self.places.is_none());
        let mut snippet = Snippet::new(self.source);
        if self.places.is_none() {
            snippet.add(self.source, entry.offset, None);
        }
        if let Some((offset, caption)) = related {
            snippet.add(self.source, offset, Some(caption));
        }
        Diagnostic {
            severity: entry.severity,
            code: entry.code.ll(),
            message,
            position: self.position(entry.offset),
            place: self.place(entry.offset),
            help,
            related: related.map(|(offset, caption)| (self.source.position(offset), caption)),
            snippet,
        }
    }

    pub fn into_report(mut self) -> Report {
        let diagnostics =
            self.entries().iter().map(|entry| self.diagnostic(entry, false)).collect();
        let (losses, unraised) = (take(&mut self.losses), take(&mut self.unraised));
        let in_source = |(file, line, column): (String, u32, u32)| {
            (file, Position { line: line as usize, column: column as usize })
        };
        let records = take(&mut self.records).into_iter().map(|record| report::Record {
            fate: record.fate,
            reason: record.reason,
            function: record.function,
            variable: record.variable,
            position: self.position(record.offset),
            source: record.source.map(in_source),
        });
        let not_raised = unraised.into_iter().map(|left| report::NotRaised {
            what: left.what,
            function: left.function,
            reason: left.reason,
            position: self.position(left.offset),
            source: left.source.map(in_source),
        });
        let losses = losses.into_iter().map(|loss| report::Loss {
            what: loss.what,
            on: loss.on,
            code: loss.code.map(Code::ll),
            count: loss.count,
            first: self.position(loss.first),
            place: self.place(loss.first),
            weight: match loss.weight {
                Weight::Hint => "hint",
                Weight::Degrades => "degrades",
                Weight::Meaning => "meaning",
            },
            symbols: loss.symbols.iter().map(|(name, _)| printable(name)).collect(),
        });
        let file = self.source.name.clone();
        let (records, losses, not_raised) =
            (records.collect(), losses.collect(), not_raised.collect());
        Report { file, diagnostics, records, losses, not_raised, differences: Vec::new() }
    }
}

fn dropped_message(record: &RecordEvent) -> String {
    let mut message = format!("dropped a debug record of `{}`", record.variable);
    if let Some((file, line, column)) = &record.source {
        let position = Position { line: *line as usize, column: *column as usize };
        let _ = write!(message, " ({})", position.in_file(file));
    }
    let _ = write!(message, " in `@{}`: {}", record.function, record.reason);
    message
}
