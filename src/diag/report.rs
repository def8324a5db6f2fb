//! What a run had to say about one input, with lines and columns, as callers see it.

use std::fmt;

use super::Fate;
use super::snippet::Snippet;

/// Every diagnostic and loss of one run on one input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The name of the input.
    pub file: String,
    /// Errors and warnings, in the order of the input.
    pub diagnostics: Vec<Diagnostic>,
    /// The debug records that are not in the output as and where they were, in the same order.
    pub records: Vec<Record>,
    /// Everything else that did not reach the output, counted by kind, the commonest first.
    pub losses: Vec<Loss>,
    /// After raising, the functions and loops that stay as they are, in the order of the input.
    pub not_raised: Vec<NotRaised>,
    /// After a diff, how this module differs from the old one.
    pub differences: Vec<Difference>,
}

impl Report {
    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The JSON that `ll2mlir --report` writes.
    pub fn to_json(&self) -> String {
        super::json::document(&[super::json::File::of(self)])
    }
}

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Position {
    /// The first line is 1. Bitcode has no lines, so there it is 0, as is the column.
    pub line: usize,
    /// In bytes; the first column is 1.
    pub column: usize,
}

impl Position {
    /// `file:line:column`, as far as they are known.
    pub(crate) fn in_file(self, file: &str) -> String {
        match self {
            Self { line: 0, .. } => file.into(),
            Self { line, column: 0 } => format!("{file}:{line}"),
            _ => format!("{file}:{self}"),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// A place in bitcode. It displays as a phrase such as ``in `@f`, instruction 7 (`call`), from a.c:3:5``.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The function or other global, with its `@`.
    pub symbol: Option<String>,
    /// Counts the function's instructions and debug records from 1, as `llvm-dis` lists them.
    pub instruction: Option<usize>,
    /// That of the instruction, such as `call`.
    pub opcode: Option<&'static str>,
    /// The kind of debug node, such as `DISubprogram`.
    pub node: Option<&'static str>,
    /// Its file and place in the program's own source, if the debug info says.
    pub source: Option<(String, Position)>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let opcode = self.opcode.map(|opcode| format!(" (`{opcode}`)")).unwrap_or_default();
        let parts = [
            self.symbol.as_ref().map(|symbol| format!("in `{symbol}`")),
            self.instruction.map(|number| format!("instruction {number}{opcode}")),
            self.node.map(|kind| format!("in a `!{kind}`")),
            self.source.as_ref().map(|(file, at)| format!("from {}", at.in_file(file))),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Whether a diagnostic fails the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// There is output, but something in it is not as the input had it.
    Warning,
    /// There is no output.
    Error,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An error or a warning. It displays as its message, and [`miette`] can draw it with its source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it fails the run.
    pub severity: Severity,
    /// The stable name of its kind, such as `dropped-intrinsic`.
    pub code: &'static str,
    /// One line for a person to read. The wording may change between releases.
    pub message: String,
    /// Where it is in the input.
    pub position: Position,
    /// Where it is in bitcode, unless it is about the whole module.
    pub place: Option<Place>,
    /// What to do about it, or further detail.
    pub help: Option<String>,
    pub(crate) related: Option<(Position, &'static str)>,
    pub(super) snippet: Snippet,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

impl miette::Diagnostic for Diagnostic {
    fn code(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.code))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.severity {
            Severity::Warning => miette::Severity::Warning,
            Severity::Error => miette::Severity::Error,
        })
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        if self.position.line > 0 {
            return Some(Box::new(self.help.as_ref()?));
        }
        // With no line to draw, only this can say where it is.
        let place = self.place.as_ref().map(|place| format!(": {place}")).unwrap_or_default();
        let help = self.help.as_ref().map(|help| format!("\n{help}")).unwrap_or_default();
        Some(Box::new(format!("{}{place}{help}", self.snippet.name)))
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(&self.snippet)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = miette::LabeledSpan> + '_>> {
        Some(Box::new(self.snippet.labels()))
    }
}

/// A debug record, or call of `llvm.dbg.*`, that was moved, dropped or made poison.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// What became of it.
    pub fate: Fate,
    /// Why, for a person to read.
    pub reason: &'static str,
    /// The function that held it, without the `@`.
    pub function: String,
    /// The source variable or label that it describes.
    pub variable: String,
    /// Where it is in the input.
    pub position: Position,
    /// Its file and place in the program's own source, if the debug info says.
    pub source: Option<(String, Position)>,
}

/// One kind of thing that the input has and the output lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// LLVM's own spelling of it: `samesign`, `!nonnull`, `DIEnumerator`, `checksum`.
    pub what: String,
    /// What it stood on: `instruction`, `call`, `function`, `DIFile`.
    pub on: &'static str,
    /// Its warning, if it can change behaviour or a debugger's view; `None` for a hint.
    pub code: Option<&'static str>,
    /// How many there were.
    pub count: u64,
    /// Where the first is in the input.
    pub first: Position,
    /// Where the first is in bitcode.
    pub place: Option<Place>,
    /// `hint`; `degrades`, if the program is slower or a debugger shows less; or `meaning`.
    pub weight: &'static str,
    /// Each `@symbol`, source type or source variable that it touches. Empty for a hint.
    pub symbols: Vec<String>,
}

/// A function that is not a `func.func`, or a loop that is not an `scf.for`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NotRaised {
    /// `function` or `loop`.
    pub what: &'static str,
    /// The function, or the one that holds the loop, without the `@`.
    pub function: String,
    /// Why, for a person to read.
    pub reason: &'static str,
    /// Where it is in the input.
    pub position: Position,
    /// A loop's file and place in the program's own source, if the debug info says.
    pub source: Option<(String, Position)>,
}

/// A symbol in which two modules differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// As LLVM spells it: `@f`, `%struct.point`, `!llvm.ident`; or `module`.
    pub symbol: String,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    /// What of it changed: `code`, `attributes`, `debug-records`, `metadata`.
    pub parts: Vec<&'static str>,
    /// Its lines of the unified diff.
    pub lines: Vec<String>,
}

impl Difference {
    pub(crate) fn new(symbol: String, change: &'static str) -> Self {
        Self { symbol, change, parts: Vec::new(), lines: Vec::new() }
    }
}
