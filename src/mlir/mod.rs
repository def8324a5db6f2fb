//! Reads the LLVM dialect of MLIR 19 to 22, with the meaning that `mlir-translate` gives it.
//!
//! `syntax` parses custom and generic operations alike into one generic form, the `document`.
//! From that, `build` makes IR and `generic` prints MLIR. The whole file is parsed first, because
//! what a function needs may come behind it: locations, symbols and the module's data layout.

pub mod dialect;
pub mod document;
pub mod extent;
mod generic;
pub mod intrinsic;
pub mod metadata;
pub mod op;
pub mod opcode;
pub mod parse;
pub mod print;

use crate::diag::Findings;
use crate::ir::Module;

/// `None` after an error, which is then in `findings`. The module is not yet verified.
pub fn parse<'a>(source: &'a [u8], findings: &mut Findings) -> Option<Module<'a>> {
    let (document, types) =
        parse::parse(source, false).map_err(|found| findings.problems.extend(found)).ok()?;
    crate::from_mlir::module(&document, types, &mut findings.ledger)
        .map_err(|e| findings.push(*e))
        .ok()
}

/// Writes the same module in the generic syntax of operations.
pub fn to_generic(source: &[u8], findings: &mut Findings) -> Option<Vec<u8>> {
    let (document, types) =
        parse::parse(source, true).map_err(|found| findings.problems.extend(found)).ok()?;
    Some(generic::print(&document, &types))
}
