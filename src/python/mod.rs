//! The compiled half of the Python package, whose own half is in `ll2mlir/`.
//!
//! Options arrive as the program's flags, so both take the same ones and check them alike.

use std::ffi::OsString;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::cli;
use crate::cli::settings::{Settings, settings};
use crate::{Baseline, Error, Input, Report, api};

#[global_allocator]
static ALLOCATOR: cli::Allocator = cli::Allocator;

/// The output, unless the input was refused; the report as JSON; and why it was refused.
type Answer<'py> = (Option<Bound<'py, PyBytes>>, String, String);

/// Runs `command` on one input, or on two for `diff`, without the interpreter's lock.
#[pyfunction]
fn run<'py>(
    py: Python<'py>,
    command: &str,
    inputs: Vec<(String, Bound<'py, PyBytes>)>,
    flags: Vec<String>,
    baseline: Option<&[u8]>,
) -> PyResult<Answer<'py>> {
    let Settings { mut options, strict } =
        settings(command, flags).map_err(PyValueError::new_err)?;
    let baseline = baseline.map(Baseline::from_json).transpose();
    options.baseline = baseline.map_err(|why| PyValueError::new_err(format!("baseline: {why}")))?;
    let inputs: Vec<_> =
        inputs.iter().map(|(name, bytes)| Input::new(name, bytes.as_bytes())).collect();
    let work = || -> Option<Result<(Vec<u8>, Report), Error>> {
        let task = match (command, &inputs[..]) {
            ("diff", &[old, new]) => {
                let diff = crate::diff_with(old, new, &options);
                return Some(diff.map(|diff| (diff.to_string().into(), diff.report().clone())));
            }
            ("translate", [_]) => api::job::Task::Translate,
            ("export", [_]) => api::job::Task::Export,
            ("roundtrip", [_]) => api::job::Task::RoundTrip { strict, exporter: None },
            _ => return None,
        };
        Some(api::run_to_bytes(task, inputs[0], &options))
    };
    let done = py.detach(|| {
        work().map(|done| match done {
            Ok((bytes, report)) => (Some(bytes), report.to_json(), String::new()),
            Err(error) => (None, error.report().to_json(), error.to_string()),
        })
    });
    let (bytes, report, refusal) = done.ok_or_else(|| PyValueError::new_err("no such command"))?;
    Ok((bytes.map(|bytes| PyBytes::new(py, &bytes)), report, refusal))
}

/// The `ll2mlir` program; gives its exit status.
#[pyfunction]
fn main(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| cli::run_on(args))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
