//! The reader of MLIR: against the stock tools, on bad input, and on input of any size.

mod faults;
mod shapes;
mod stock;
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;

use ll2mlir::Input;
use support::Outcome;

fn main() -> ExitCode {
    support::run_trials(stock::trials().into_iter().chain(faults::trials()).chain(shapes::trials()))
}

/// The LLVM IR for `mlir`, or the code and message of the first error.
fn try_export(mlir: impl AsRef<[u8]>) -> Result<String, (&'static str, String)> {
    ll2mlir::export(Input::new("test.mlir", mlir.as_ref())).map(|output| output.text).map_err(
        |error| {
            let mut found = error.report().diagnostics.iter();
            let first = found.find(|found| found.severity == ll2mlir::Severity::Error);
            first.map_or(("", error.to_string()), |first| (first.code, first.message.clone()))
        },
    )
}

fn export(mlir: &str) -> Outcome<String> {
    try_export(mlir).map_err(|(code, message)| format!("{message} [{code}]").into())
}

fn read(path: &str) -> Outcome<String> {
    Ok(std::fs::read_to_string(support::root().join(path))?)
}
