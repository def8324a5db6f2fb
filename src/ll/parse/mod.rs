//! Reads LLVM IR.

use crate::{diag::Findings, ir::Module};

/// `None` after an error, which is then in `findings`.
pub fn parse<'a>(_source: &'a [u8], _findings: &mut Findings) -> Option<Module<'a>> {
    todo!()
}
