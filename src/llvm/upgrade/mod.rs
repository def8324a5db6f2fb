//! Rewrites what older releases of LLVM spelled otherwise, as LLVM 22 does when it reads a module.
//!
//! Each reader calls [`upgrade`] on its finished module, and the rest while it reads, since the IR
//! cannot hold those old forms. Old intrinsics are dealt with in `intrinsic`.

mod attributes;
mod constants;
mod debug_call;
mod debug_info;
mod globals;
mod module_flags;
mod nvvm;
mod tbaa;

pub use attributes::{ANY_MEMORY, READS, old_memory_effects, upgrade_function_attributes};
pub use constants::{old_in_range, poison_mask};
pub use debug_call::{DebugIntrinsic, with_deref};
pub use debug_info::DebugFault;

use crate::diag::Findings;
use crate::ir::Module;

pub fn upgrade(module: &mut Module<'_>, debug_fault: DebugFault, findings: &mut Findings) {
    debug_info::drop_if_unusable(module, debug_fault, findings);
    tbaa::upgrade(module);
    module_flags::upgrade(module);
    nvvm::upgrade(module);
    globals::upgrade(module);
}
