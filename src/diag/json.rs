//! The schema of `--report`, which `docs/report.md` describes.
//!
//! It has types of its own, so that the file format and the Rust API can change apart.

use serde::Serialize;

use super::report::{self, Report};

/// Rises when a field goes away or changes its meaning, not when one is added.
pub const VERSION: u32 = 1;

pub fn document(files: &[File<'_>]) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        version: u32,
        files: &'a [File<'a>],
    }
    let json = serde_json::to_string_pretty(&Document { version: VERSION, files });
    json.expect("strings, numbers and lists always serialize") + "\n"
}

#[derive(Serialize)]
pub struct File<'a> {
    file: &'a str,
    passed: bool,
    io_error: Option<&'a str>,
    diagnostics: Vec<Diagnostic<'a>>,
    records: Vec<Record<'a>>,
    losses: Vec<Loss<'a>>,
    not_raised: Vec<NotRaised<'a>>,
    differences: Vec<Difference<'a>>,
}

impl<'a> File<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self::new(report, None)
    }

    pub fn new(report: &'a Report, io_error: Option<&'a str>) -> Self {
        Self {
            file: &report.file,
            passed: !report.has_errors() && io_error.is_none(),
            io_error,
            diagnostics: report.diagnostics.iter().map(Diagnostic::from).collect(),
            records: report.records.iter().map(Record::from).collect(),
            losses: report.losses.iter().map(Loss::from).collect(),
            not_raised: report.not_raised.iter().map(NotRaised::from).collect(),
            differences: report.differences.iter().map(Difference::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct Position {
    line: usize,
    column: usize,
}

impl From<report::Position> for Position {
    fn from(report::Position { line, column }: report::Position) -> Self {
        Self { line, column }
    }
}

#[derive(Serialize)]
struct Diagnostic<'a> {
    severity: &'static str,
    code: &'static str,
    message: &'a str,
    #[serde(flatten)]
    position: Position,
    place: Option<Place<'a>>,
    help: Option<&'a str>,
    related: Option<Related>,
}

#[derive(Serialize)]
struct Place<'a> {
    symbol: Option<&'a str>,
    instruction: Option<usize>,
    opcode: Option<&'static str>,
    node: Option<&'static str>,
    source: Option<Origin<'a>>,
}

impl<'a> From<&'a report::Place> for Place<'a> {
    fn from(place: &'a report::Place) -> Self {
        let report::Place { ref symbol, instruction, opcode, node, ref source } = *place;
        let source = source.as_ref().map(Origin::from);
        Self { symbol: symbol.as_deref(), instruction, opcode, node, source }
    }
}

#[derive(Serialize)]
struct Related {
    message: &'static str,
    #[serde(flatten)]
    position: Position,
}

impl<'a> From<&'a report::Diagnostic> for Diagnostic<'a> {
    fn from(diagnostic: &'a report::Diagnostic) -> Self {
        Self {
            severity: diagnostic.severity.name(),
            code: diagnostic.code,
            message: &diagnostic.message,
            position: diagnostic.position.into(),
            place: diagnostic.place.as_ref().map(Place::from),
            help: diagnostic.help.as_deref(),
            related: diagnostic
                .related
                .map(|(at, message)| Related { message, position: at.into() }),
        }
    }
}

#[derive(Serialize)]
struct Record<'a> {
    fate: &'static str,
    reason: &'static str,
    function: &'a str,
    variable: &'a str,
    #[serde(flatten)]
    position: Position,
    source: Option<Origin<'a>>,
}

#[derive(Serialize)]
struct Origin<'a> {
    file: &'a str,
    #[serde(flatten)]
    position: Position,
}

impl<'a> From<&'a (String, report::Position)> for Origin<'a> {
    fn from((file, at): &'a (String, report::Position)) -> Self {
        Self { file, position: (*at).into() }
    }
}

impl<'a> From<&'a report::Record> for Record<'a> {
    fn from(record: &'a report::Record) -> Self {
        Self {
            fate: record.fate.name(),
            reason: record.reason,
            function: &record.function,
            variable: &record.variable,
            position: record.position.into(),
            source: record.source.as_ref().map(Origin::from),
        }
    }
}

#[derive(Serialize)]
struct Loss<'a> {
    what: &'a str,
    on: &'static str,
    code: Option<&'static str>,
    count: u64,
    #[serde(flatten)]
    first: Position,
    place: Option<Place<'a>>,
    weight: &'static str,
    symbols: &'a [String],
}

impl<'a> From<&'a report::Loss> for Loss<'a> {
    fn from(loss: &'a report::Loss) -> Self {
        let report::Loss { ref what, on, code, count, first, ref place, weight, ref symbols } =
            *loss;
        Self {
            what,
            on,
            code,
            count,
            first: first.into(),
            place: place.as_ref().map(Place::from),
            weight,
            symbols,
        }
    }
}

#[derive(Serialize)]
struct NotRaised<'a> {
    what: &'static str,
    function: &'a str,
    reason: &'static str,
    #[serde(flatten)]
    position: Position,
    source: Option<Origin<'a>>,
}

impl<'a> From<&'a report::NotRaised> for NotRaised<'a> {
    fn from(left: &'a report::NotRaised) -> Self {
        let report::NotRaised { what, ref function, reason, position, ref source } = *left;
        let source = source.as_ref().map(|(file, at)| Origin { file, position: (*at).into() });
        Self { what, function, reason, position: position.into(), source }
    }
}

#[derive(Serialize)]
struct Difference<'a> {
    symbol: &'a str,
    change: &'static str,
    parts: &'a [&'static str],
    lines: &'a [String],
}

impl<'a> From<&'a report::Difference> for Difference<'a> {
    fn from(report::Difference { symbol, change, parts, lines }: &'a report::Difference) -> Self {
        Self { symbol, change, parts, lines }
    }
}
