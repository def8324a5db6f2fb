//! Writes a verified module as MLIR.

use crate::{diag::Findings, ir::Module, options::Options};
mod naming;
pub mod ordered;
pub mod text;

pub use naming::symbol_names;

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
