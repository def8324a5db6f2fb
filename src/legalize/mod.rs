//! IR to IR: what a release of the dialect cannot say becomes what it can.
//!
//! A lowering gives a module that does the same. What has none is left for `to_mlir` to report.

pub mod debug;

use crate::diag::Findings;
use crate::ir::Module;
use crate::options::Options;

/// Rewrites a verified module for `options.mlir_version`. What a rewrite drops goes to `findings`.
pub fn apply(module: &mut Module<'_>, options: &Options, findings: &mut Findings) {
    crate::intrinsic::retarget(module, options.mlir_version, findings);
}
