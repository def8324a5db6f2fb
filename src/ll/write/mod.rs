//! Writes LLVM IR.

use crate::ir::Module;
use std::io::{self, Write};

pub fn write(_module: &Module<'_>, _out: &mut (dyn Write + Send)) -> io::Result<()> {
    todo!()
}
