//! Debug info that LLVM would not keep.

use crate::diag::{Code, Findings, Problem};
use crate::ir::{MdValue, Module, NodeKind, Offset};

/// A reason to drop all debug info, and where it lies.
pub type DebugFault = Option<(Offset, &'static str)>;

/// The only format of debug info since LLVM 3.7.
const VERSION: i128 = 3;

pub fn drop_if_unusable(module: &mut Module<'_>, fault: DebugFault, findings: &mut Findings) {
    let version = (module.flag("Debug Info Version").filter(|it| matches!(it, MdValue::Const(_))))
        .and_then(|value| module.md_int(value));
    let fault_offset = fault.map(|(offset, _)| offset);
    let (fault, help) = match (fault, version) {
        (None, Some(VERSION)) => return,
        // Whatever else stands where a debug node should is for the verifier to find.
        (None, _)
            if module.metadata.ids().all(|id| module.metadata.kind(id) == NodeKind::Tuple) =>
        {
            return;
        }
        (Some((_, fault)), _) => (fault, None),
        (None, _) => (
            "the module does not say that its version is 3",
            Some("add `!{i32 2, !\"Debug Info Version\", i32 3}` to `!llvm.module.flags`"),
        ),
    };
    let first_dropped = module.strip_debug_info();
    if let Some(offset) = fault_offset.or(first_dropped) {
        let message = format!("all debug info is dropped: {fault}");
        findings.push(Problem {
            help: help.map(String::from),
            ..Problem::warning(Code::InvalidDebugInfo, offset, message)
        });
    }
}
