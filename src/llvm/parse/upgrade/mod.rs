//! Rewrites what older releases of LLVM spelled otherwise, as LLVM 22 does when it reads a module.
//!
//! Old syntax is dealt with where it is parsed, and old intrinsics in `intrinsic`.

mod debug_info;
mod globals;
mod module_flags;
mod nvvm;
mod tbaa;

pub use globals::upgrade_function_attributes;

use super::link::DebugFault;
use crate::diag::Findings;
use crate::ir::Module;

pub fn upgrade(module: &mut Module<'_>, debug_fault: DebugFault, findings: &mut Findings) {
    debug_info::drop_if_unusable(module, debug_fault, findings);
    tbaa::upgrade(module);
    module_flags::upgrade(module);
    nvvm::upgrade(module);
    globals::upgrade(module);
}
