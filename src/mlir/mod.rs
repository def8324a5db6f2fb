//! Reads the LLVM dialect.

use crate::{diag::Findings, ir::Module};

/// `None` after an error, which is then in `findings`.
pub fn parse<'a>(_source: &'a [u8], _findings: &mut Findings) -> Option<Module<'a>> {
    todo!()
}

/// Writes the same module in the generic syntax of operations.
pub fn to_generic(_source: &[u8], _findings: &mut Findings) -> Option<Vec<u8>> {
    todo!()
}
