//! The `llvm.dbg.*` calls that a reader turns into debug records.

use crate::vocabulary::{RecordKind, dwarf};

/// A function whose calls are debug records.
#[derive(Clone, Copy)]
pub struct DebugIntrinsic {
    pub kind: RecordKind,
    /// `llvm.dbg.addr`, which is a value record of what its operand points to.
    pub deref: bool,
}

impl DebugIntrinsic {
    pub fn named(name: &[u8]) -> Option<Self> {
        match name.strip_prefix(b"llvm.dbg.")? {
            b"addr" => Some(Self { kind: RecordKind::Value, deref: true }),
            suffix => Some(Self { kind: RecordKind::from_ll(suffix)?, deref: false }),
        }
    }
}

/// `expression` with a `DW_OP_deref` at its end, but before any `stack_value` or fragment.
pub fn with_deref(expression: &[u64]) -> Box<[u64]> {
    let closing = [dwarf::op::OP_stack_value, dwarf::op::OP_LLVM_fragment].map(u64::from);
    let open = dwarf::operations(expression).take_while(|op| !closing.contains(&op[0]));
    let (before, after) = expression.split_at(open.map(<[u64]>::len).sum());
    [before, &[dwarf::op::OP_deref.into()], after].concat().into()
}
