//! Optional clean-ups of the IR.

use crate::{diag::Findings, ir::Module, options::Pass};

pub fn run(_module: &mut Module<'_>, _passes: &[Pass], _findings: &mut Findings) {}
