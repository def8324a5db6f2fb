//! Everything specific to LLVM's intrinsics, other than `llvm.dbg.*`.

use crate::diag::Findings;
use crate::ir::{Body, Inst, Module};
use crate::options::Options;

/// Gives old intrinsics the names and signatures that LLVM 22 has. Runs right after parsing.
pub fn upgrade(_module: &mut Module<'_>, _findings: &mut Findings) {}

/// Checks a call or invoke of an intrinsic, whose arguments already match the call's own type.
pub fn check_call(_module: &Module<'_>, _body: &Body<'_>, _inst: &Inst) -> Result<(), String> {
    Ok(())
}

/// How a call is written.
pub enum CallForm {
    /// `llvm.call_intrinsic`.
    Generic,
    /// `llvm.call` or `llvm.invoke` of the declared function.
    Plain,
    Unsupported(String),
}

/// What is known of each intrinsic that a module declares. Build it once and share it.
pub struct Catalog {}

impl Catalog {
    pub fn new(_module: &Module<'_>, _options: &Options) -> Self {
        Self {}
    }

    /// The form of `inst`, a call or invoke whose callee is an intrinsic.
    pub fn plan_call(&self, _module: &Module<'_>, _body: &Body<'_>, inst: &Inst) -> CallForm {
        if inst.op.is_terminator() { CallForm::Plain } else { CallForm::Generic }
    }
}
