//! Checks that a module survives the trip through MLIR text.

use std::io;

use crate::{diag::Findings, ir::Module, options::Options};

/// Turns MLIR text into LLVM IR text.
pub type Exporter<'e> = &'e (dyn Fn(&[u8]) -> io::Result<Vec<u8>> + Sync);

/// How a round trip ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The module came back the same.
    Same,
    /// Every difference is one that the translation reported.
    Explained,
    /// `round-trip` errors say what went wrong.
    Failed,
    /// The translation itself gave an error.
    Refused,
}

/// Translates a verified module, reads it back and compares. `findings` gets the translation's too.
pub fn check(
    _module: &Module<'_>,
    _options: &Options,
    _strict: bool,
    _exporter: Option<Exporter<'_>>,
    _findings: &mut Findings,
) -> Outcome {
    todo!()
}
