//! The functions that other programs call. `job` has the order of the phases behind them.

pub(crate) mod diff;
pub(crate) mod job;
pub(crate) mod threads;

use std::borrow::Cow;
use std::fmt;

use crate::diag::report::{Report, Severity};
use crate::diag::review::Review;
use crate::diag::{Code, Findings, Problem, Source};
use crate::llvm::bitcode::{self, Member};
use crate::options::Options;
use job::{Job, Task};

/// The text or bitcode of a module, with the name that diagnostics give it.
///
/// Text may start with a UTF-8 or UTF-16 byte-order mark, and its strings and comments may hold any
/// bytes. Bitcode is known by its first bytes, and may lie in an object file.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    name: &'a str,
    bytes: &'a [u8],
}

impl<'a> Input<'a> {
    /// `name` is only a label: no file is opened.
    pub fn new(name: &'a str, text: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { name, bytes: text.as_ref() }
    }

    fn source(self) -> Source<'a> {
        Source::new(self.name.as_bytes(), self.bytes)
    }
}

/// The result of [`translate`] or [`export`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The module, in the other language. Empty if it is in `bytecode`.
    pub text: String,
    /// The module, if it was translated with [`Options::emit_bytecode`]. Otherwise empty.
    pub bytecode: Vec<u8>,
    /// The warnings, and everything that the input has and `text` lacks.
    pub report: Report,
}

/// An input was refused, or failed a check.
///
/// It displays as its first error. [`miette`] draws all of its diagnostics.
#[derive(Clone, Debug)]
pub struct Error {
    report: Box<Report>,
}

impl Error {
    fn new(report: Report) -> Self {
        Self { report: Box::new(report) }
    }

    /// The diagnostics, of which at least one is an error.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { file, diagnostics, .. } = self.report();
        let mut errors = diagnostics.iter().filter(|found| found.severity == Severity::Error);
        if let Some(first) = errors.next() {
            write!(f, "{}: {first}", first.position.in_file(file))?;
            first.place.iter().try_for_each(|place| write!(f, " ({place})"))?;
        }
        match errors.count() {
            0 => Ok(()),
            more => write!(f, " (and {more} more)"),
        }
    }
}

impl std::error::Error for Error {}

impl miette::Diagnostic for Error {
    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn miette::Diagnostic> + '_>> {
        Some(Box::new(self.report.diagnostics.iter().map(|diagnostic| diagnostic as _)))
    }
}

/// Translates LLVM IR to MLIR's LLVM dialect.
///
/// # Errors
///
/// If the input is not valid LLVM IR, or has something that the dialect cannot hold.
///
/// ```
/// use ll2mlir::{Input, Options};
///
/// let llvm = "define i32 @f() {\n  ret i32 %x\n}";
/// let error = ll2mlir::translate(Input::new("f.ll", llvm), &Options::default()).unwrap_err();
/// let first = &error.report().diagnostics[0];
/// assert_eq!((first.code, first.position.line), ("undefined", 2));
/// ```
pub fn translate(input: Input<'_>, options: &Options) -> Result<Output, Error> {
    run(Task::Translate, input, options)
}

/// Translates MLIR's LLVM dialect, in custom or generic syntax, to LLVM IR.
///
/// # Errors
///
/// If the input is not valid, or has an operation of another dialect.
///
/// ```
/// use ll2mlir::Input;
///
/// let output = ll2mlir::export(Input::new("f.mlir", "llvm.func @f(i32)"))?;
/// assert!(output.text.contains("declare void @f(i32)"));
/// # Ok::<(), ll2mlir::Error>(())
/// ```
pub fn export(input: Input<'_>) -> Result<Output, Error> {
    export_with(input, &Options::default())
}

/// As [`export`], under the options that are not about writing MLIR.
///
/// # Errors
///
/// As [`export`], or if a warning is denied.
pub fn export_with(input: Input<'_>, options: &Options) -> Result<Output, Error> {
    run(Task::Export, input, options)
}

/// Checks that a module survives the trip to MLIR text and back, and gives what was lost on the way.
///
/// # Errors
///
/// If [`translate`] fails, or if the trip makes a difference that the translation did not report.
///
/// ```
/// use ll2mlir::{Input, Options};
///
/// let llvm = "define i1 @f(i8 %x) {\n  %y = icmp samesign ult i8 %x, 7\n  ret i1 %y\n}";
/// let report = ll2mlir::round_trip(Input::new("f.ll", llvm), &Options::default())?;
/// assert_eq!(report.losses[0].what, "samesign");
/// # Ok::<(), ll2mlir::Error>(())
/// ```
pub fn round_trip(input: Input<'_>, options: &Options) -> Result<Report, Error> {
    Ok(run(Task::RoundTrip { strict: false, exporter: None }, input, options)?.report)
}

/// Each module of an archive, or of any other input, with a name that tells it from the rest.
///
/// # Errors
///
/// If the input is an object or archive that is damaged or has no bitcode.
///
/// ```
/// use ll2mlir::{Input, Options};
///
/// for (name, bytes) in ll2mlir::modules(Input::new("f.ll", "declare void @f()"))? {
///     ll2mlir::translate(Input::new(&name, &bytes), &Options::default())?;
/// }
/// # Ok::<(), ll2mlir::Error>(())
/// ```
pub fn modules(input: Input<'_>) -> Result<impl Iterator<Item = (String, Cow<'_, [u8]>)>, Error> {
    let Input { name, bytes } = input;
    let members = if bitcode::is_binary(bytes) { bitcode::members(bytes) } else { Ok(Vec::new()) };
    let members = members.map_err(|problem| {
        let findings = Findings { places: Some(Default::default()), ..problem.into() };
        Error::new(report(&input.source(), findings, &Options::default()))
    })?;
    let parts = bitcode::labelled(members);
    let whole = parts.is_empty().then(|| (name.to_owned(), Cow::Borrowed(bytes)));
    Ok(whole.into_iter().chain(parts.into_iter().map(move |(label, Member { ranges, .. })| {
        let [own, strings] = ranges.map(|range| &bytes[range]);
        (format!("{name}({label})"), [bitcode::MAGIC, own, strings].concat().into())
    })))
}

/// Neither a want of threads nor a fault of ours takes the caller down.
fn on_pool<T: Send>(
    input: Input<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let no_thread = |why| Problem::error(Code::Limit, 0, format!("cannot start a thread: {why}"));
    let done = threads::shared().map_err(no_thread);
    done.and_then(|pool| pool.install(|| threads::contained(work))).unwrap_or_else(|problem| {
        let source = Source::new(input.name.as_bytes(), b"");
        Err(Error::new(report(&source, problem.into(), &Options::default())))
    })
}

fn run(task: Task<'_>, input: Input<'_>, options: &Options) -> Result<Output, Error> {
    let (bytes, report) = run_to_bytes(task, input, options)?;
    Ok(match options.emit_bytecode && matches!(task, Task::Translate) {
        true => Output { text: String::new(), bytecode: bytes, report },
        false => Output { text: into_text(bytes), bytecode: Vec::new(), report },
    })
}

pub(crate) fn run_to_bytes(
    task: Task<'_>,
    input: Input<'_>,
    options: &Options,
) -> Result<(Vec<u8>, Report), Error> {
    on_pool(input, || {
        let source = input.source();
        let job = Job { name: Some(input.name), ..Job::new(task, options) };
        let (findings, bytes) = capture(|out| job.run(source.text(), out));
        let report = report(&source, findings, options);
        if report.has_errors() { Err(Error::new(report)) } else { Ok((bytes, report)) }
    })
}

fn report(source: &Source<'_>, findings: Findings, options: &Options) -> Report {
    Review::new(source, findings, options.policy()).into_report()
}

fn capture<T>(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<T>) -> (T, Vec<u8>) {
    let mut bytes = Vec::new();
    (write(&mut bytes).expect("writing to memory does not fail"), bytes)
}

/// The writers escape bytes that are not UTF-8, so nothing is replaced.
fn into_text(bytes: Vec<u8>) -> String {
    bstr::ByteVec::into_string_lossy(bytes)
}
