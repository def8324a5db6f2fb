//! Compares two inputs, of which either may be LLVM IR or MLIR.

use std::fmt;

use super::job::{Job, Task};
use super::{Error, Input, capture, into_text, on_pool, report};
use crate::compare::diff::{compare, ignore};
use crate::diag::report::Report;
use crate::diag::{Findings, Source};
use crate::ir::Module;
use crate::llvm;
use crate::options::Options;
use crate::parallel;

/// How two modules differ. It displays as `ll2mlir diff` prints it.
#[derive(Clone, Debug)]
pub struct Diff {
    symbols: Vec<String>,
    text: String,
    report: Report,
}

impl Diff {
    /// Whether the modules are the same but for names, numbering and order.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The symbols that differ, as LLVM spells them.
    pub fn symbols(&self) -> &[String] {
        &self.symbols
    }

    /// The report of the new module, whose [`Report::differences`] say how each symbol differs.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Compares two modules by their structure. One that is MLIR is exported first.
///
/// # Errors
///
/// If either is not valid.
///
/// ```
/// use ll2mlir::Input;
///
/// let old = Input::new("old.ll", "define i8 @f(i8 %x) {\n  ret i8 %x\n}");
/// let renamed = Input::new("renamed.ll", "define i8 @f(i8 %0) {\n  ret i8 %0\n}");
/// let changed = Input::new("changed.ll", "define i8 @f(i8 %x) {\n  ret i8 0\n}");
/// assert!(ll2mlir::diff(old, renamed)?.is_empty());
/// assert_eq!(ll2mlir::diff(old, changed)?.symbols(), ["@f"]);
/// # Ok::<(), ll2mlir::Error>(())
/// ```
pub fn diff(old: Input<'_>, new: Input<'_>) -> Result<Diff, Error> {
    diff_with(old, new, &Options::default())
}

/// As [`diff`](fn@diff), without what [`Options::ignore`] lists.
///
/// # Errors
///
/// If either is not valid, or has a warning that is denied.
pub fn diff_with(old: Input<'_>, new: Input<'_>, options: &Options) -> Result<Diff, Error> {
    on_pool(old, || {
        let sources = [old.source(), new.source()];
        let judge = |source, (module, findings): (Option<_>, _)| {
            let report = report(source, findings, options);
            match module.filter(|_| !report.has_errors()) {
                Some(module) => Ok((module, report)),
                None => Err(Error::new(report)),
            }
        };
        let [old, new] = read_both(sources.each_ref(), options);
        let ((old, _), (new, mut report)) = (judge(&sources[0], old)?, judge(&sources[1], new)?);
        let comparison = compare(&old, &new);
        let names = sources.each_ref().map(|source| source.name.as_str());
        let ((), text) = capture(|out| comparison.write(out, names, false));
        report.differences = comparison.differences();
        let symbols = report.differences.iter().map(|found| found.symbol.clone()).collect();
        Ok(Diff { symbols, text: into_text(text), report })
    })
}

/// Reads both sides at once, each as what it is, and ready to be compared.
pub(crate) fn read_both<'t>(
    [old, new]: [&'t Source<'_>; 2],
    options: &Options,
) -> [(Option<Module<'t>>, Findings); 2] {
    let read = |source: &'t Source<'_>| {
        let task = if llvm::parse::is_mlir(source.text()) { Task::Export } else { Task::Verify };
        let mut findings = Findings::default();
        let mut module = Job::new(task, options).read(source.text(), &mut findings);
        module.iter_mut().for_each(|module| ignore::strip(module, &options.ignore));
        (module, findings)
    };
    parallel::join(|| read(old), || read(new)).into()
}
