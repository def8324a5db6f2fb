//! What a run has to say: diagnostics, the loss ledger, and what became of debug records.
//!
//! Everything here holds byte offsets; lines and columns are found only when something is shown.

mod code;
mod ledger;

use std::fmt::Write;

pub use code::Code;
pub use ledger::{Ledger, Loss};

use crate::ir::Offset;

/// One error or warning, as a phase finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: Code,
    pub is_error: bool,
    /// Names from the input go through [`printable`].
    pub message: String,
    pub offset: Offset,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Moved,
    /// Shown as a `dropped-intrinsic` warning.
    Dropped,
    /// A pass removed the value that it named.
    Poisoned,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordEvent {
    pub fate: Fate,
    pub reason: &'static str,
    pub function: String,
    pub variable: String,
    /// Where the record stands in the input.
    pub offset: Offset,
    /// Its place in the program's own source: file, line and column.
    pub source: Option<(String, u32, u32)>,
}

/// Each thread gathers its own; they are merged, and sorted by offset before they are shown.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    pub records: Vec<RecordEvent>,
    pub ledger: Ledger,
}

impl Findings {
    pub fn push(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.is_error)
    }

    pub fn merge(&mut self, mut other: Self) {
        self.problems.append(&mut other.problems);
        self.records.append(&mut other.records);
        self.ledger.merge(other.ledger);
    }
}

/// Bytes from the input as text that is safe on a terminal: the rest become LLVM's `\XX`.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    let escape = |text: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(text, "\\{byte:02X}");
        }
    };
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders {
                escape(&mut text, c.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(c);
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text
}
