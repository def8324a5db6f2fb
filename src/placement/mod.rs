//! Decides where each debug record is written.

pub mod graph;

use crate::analysis::Cfg;
use crate::diag::Findings;
use crate::ir::{ExprId, GlobalId, InstId, Module, TypeId, Value};
use crate::options::DebugPlacement;

/// A debug intrinsic to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    /// It is written just before this instruction, which is never a phi or a `landingpad`.
    pub before: InstId,
    /// The record that it comes from, which has its variable and its location.
    pub source: InstId,
    pub kind: PlacedKind,
    pub operand: Operand,
    pub expression: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlacedKind {
    Value,
    Declare,
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Value(Value),
    Poison(TypeId),
    /// A label has none.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Original(ExprId),
    Rewritten(Box<[u64]>),
}

/// Places `noted`, the records of the blocks that are written, in source order.
/// The result is sorted by position.
pub fn place(
    _module: &Module<'_>,
    _function: GlobalId,
    _cfg: &Cfg,
    _noted: &[InstId],
    _mode: DebugPlacement,
    _findings: &mut Findings,
) -> Vec<Placed> {
    Vec::new()
}
