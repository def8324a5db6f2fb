//! Compares two modules by structure.

use std::io::{self, Write};

use crate::ir::Module;

/// How two modules differ. It borrows from neither.
#[derive(Clone, Debug, Default)]
pub struct Comparison {}

/// Compares two verified modules.
pub fn compare(_old: &Module<'_>, _new: &Module<'_>) -> Comparison {
    todo!()
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        todo!()
    }

    /// The symbols that differ, as LLVM spells them.
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// A unified diff for each symbol, then a summary of debug records. Nothing if they are the same.
    pub fn write(&self, _out: &mut dyn Write, _names: [&str; 2], _colour: bool) -> io::Result<()> {
        todo!()
    }
}
