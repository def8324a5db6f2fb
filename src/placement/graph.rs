//! Draws a function's blocks, dominator tree and moved records, as DOT.

use std::io::{self, Write};

use crate::ir::{GlobalId, Module};
use crate::options::DebugPlacement;

/// `function` must have a body.
pub fn write(
    _module: &Module<'_>,
    _function: GlobalId,
    _mode: DebugPlacement,
    _out: &mut dyn Write,
) -> io::Result<()> {
    Ok(())
}
