//! What a run has to say: diagnostics, the loss ledger, and what became of debug records.
//!
//! Everything here holds byte offsets; lines and columns are found only when something is shown.

pub mod baseline;
mod code;
pub mod json;
mod ledger;
pub mod policy;
mod record;
pub mod report;
pub mod review;
mod snippet;
mod source;
mod weigh;

pub use crate::ir::printable;
pub use code::Code;
pub use ledger::{Ledger, Loss};
pub use record::{LossRecord, Lost, Site, Subject};
pub use report::{Place, Position};
pub use source::{Lines, Source};

use rustc_hash::FxHashMap;

use crate::ir::Offset;

/// One error or warning, as a phase finds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub offset: Offset,
    pub code: Code,
    pub is_error: bool,
    /// Names from the input go through [`printable`].
    pub message: String,
    /// A second place worth showing, with its caption.
    pub related: Option<(Offset, &'static str)>,
    pub help: Option<String>,
}

impl Problem {
    pub fn error(code: Code, offset: Offset, message: impl Into<String>) -> Self {
        Self { code, is_error: true, message: message.into(), offset, related: None, help: None }
    }

    pub fn warning(code: Code, offset: Offset, message: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(code, offset, message) }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn with_related(self, offset: Offset, caption: &'static str) -> Self {
        Self { related: Some((offset, caption)), ..self }
    }
}

/// What became of a debug record that is not in the output as and where it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fate {
    /// It is somewhere else in its function.
    Moved,
    /// It is gone, with a `dropped-intrinsic` warning.
    Dropped,
    /// A pass removed the value that it named.
    Poisoned,
}

impl Fate {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Moved => "moved",
            Self::Dropped => "dropped",
            Self::Poisoned => "poisoned",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordEvent {
    /// Where the record stands in the input.
    pub offset: Offset,
    pub fate: Fate,
    pub reason: &'static str,
    pub function: String,
    pub variable: String,
    /// Its place in the program's own source: file, line and column.
    pub source: Option<(String, u32, u32)>,
}

/// A function or loop that raising leaves as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unraised {
    pub offset: Offset,
    /// `function` or `loop`.
    pub what: &'static str,
    pub function: String,
    pub reason: &'static str,
    /// As in [`RecordEvent`].
    pub source: Option<(String, u32, u32)>,
}

/// Each thread gathers its own; they are merged, and sorted by offset before they are shown.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    pub records: Vec<RecordEvent>,
    pub unraised: Vec<Unraised>,
    pub ledger: Ledger,
    /// `Some` where the input has no lines: what stands at the offsets of its findings.
    pub places: Option<FxHashMap<Offset, Place>>,
}

impl From<Problem> for Findings {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

impl Findings {
    /// Empty findings whose ledger keeps what this one's keeps, for another thread.
    pub fn fork(&self) -> Self {
        Self { ledger: self.ledger.fork(), ..Self::default() }
    }

    pub fn push(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    pub fn is_empty(&self) -> bool {
        self.problems.is_empty()
            && self.records.is_empty()
            && self.unraised.is_empty()
            && self.ledger.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.is_error)
    }

    pub fn merge(&mut self, mut other: Self) {
        self.problems.append(&mut other.problems);
        self.records.append(&mut other.records);
        self.unraised.append(&mut other.unraised);
        self.ledger.merge(other.ledger);
        if let Some(places) = other.places {
            self.places.get_or_insert_default().extend(places);
        }
    }

    /// Makes the findings of a part of the input, which starts at `base`, those of the whole.
    #[cfg(feature = "cli")]
    pub fn shift(&mut self, base: Offset) {
        let problems = self.problems.iter_mut().flat_map(|problem| {
            [&mut problem.offset].into_iter().chain(problem.related.as_mut().map(|(at, _)| at))
        });
        let records = self.records.iter_mut().map(|record| &mut record.offset);
        let unraised = self.unraised.iter_mut().map(|left| &mut left.offset);
        for offset in problems.chain(records).chain(unraised).chain(self.ledger.offsets_mut()) {
            *offset = offset.saturating_add(base);
        }
    }
}
