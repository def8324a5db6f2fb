//! LLVM's formats: text, which is read and written, and bitcode, which is read.

pub mod bitcode;
pub mod parse;
pub mod upgrade;
pub mod write;

pub use parse::parse;
pub use write::write;

use crate::diag::Findings;
use crate::ir::Module;

/// Reads text or bitcode. `None` after an error, which is then in `findings`.
pub fn read<'a>(file: &'a [u8], findings: &mut Findings) -> Option<Module<'a>> {
    if bitcode::is_binary(file) { bitcode::read(file, findings) } else { parse(file, findings) }
}
