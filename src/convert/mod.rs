//! Writes a verified module as MLIR.

use crate::{diag::Findings, ir::Module, options::Options};
use std::io::{self, Write};

/// What was written is of no use if `findings` has an error afterwards.
pub fn write(
    _module: &Module<'_>,
    _options: &Options,
    _out: &mut (dyn Write + Send),
    _findings: &mut Findings,
) -> io::Result<()> {
    todo!()
}
