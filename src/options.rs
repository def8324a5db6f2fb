//! What a caller can choose about a translation.

pub use crate::vocabulary::release::MlirVersion;

use crate::diag::baseline::Baseline;
use crate::diag::policy::{Policy, Rule};
use crate::stock_conventions::Conventions;

/// Where debug records go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugPlacement {
    /// Each record stays where it is, unless its operand does not dominate it.
    #[default]
    Keep,
    /// Each record goes right after its operand's definition, as `mlir-translate` does.
    Operand,
}

/// What happens to a function that uses something the dialect has no form for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unsupported {
    /// The module is refused.
    #[default]
    Error,
    /// The function becomes a declaration, with a warning.
    Declare,
}

/// An optional clean-up of the IR, named as in LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    /// Promotes stack slots to SSA values.
    Mem2Reg,
    /// Splits aggregate stack slots, then promotes the pieces.
    Sroa,
    /// Passes by value the pointer arguments that an internal function only loads.
    ArgPromotion,
    /// Sends an edge past a block whose branch is known for that edge.
    JumpThreading,
    /// Hoists cheap, safe instructions out of a triangle or diamond.
    SpeculativeExecution,
}

/// Something that a comparison does not look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ignore {
    /// Locations, debug records, and all that describes the source.
    DebugInfo,
    /// Flags, attributes and metadata that LLVM itself may drop.
    Hints,
}

/// The settings of one translation. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where debug records go.
    pub debug_placement: DebugPlacement,
    /// What happens to a function that the dialect cannot hold.
    pub unsupported: Unsupported,
    /// The release of MLIR to write for.
    pub mlir_version: MlirVersion,
    /// Leaves out `dlti.dl_spec`, for a consumer that does not load that dialect.
    pub no_dlti: bool,
    /// Passes to run, in order, before converting.
    pub passes: Vec<Pass>,
    /// Unless it is empty, only these functions and what they need, by linkage or source name.
    pub functions: Vec<String>,
    /// What [`diff_with`](crate::diff_with) does not look at.
    pub ignore: Vec<Ignore>,
    /// Writes `func`, `arith`, `math`, `cf` and `scf` where they can say the same. Only for a
    /// translation to MLIR 22 or later.
    pub raise: bool,
    /// Writes MLIR's bytecode, to [`Output::bytecode`](crate::Output::bytecode). Only for a
    /// translation to MLIR 22 or later.
    pub emit_bytecode: bool,
    /// Carries all that the dialect cannot hold, for [`export`](crate::export) to restore. No other
    /// exporter takes the result.
    pub lossless: bool,
    /// Warnings that are errors.
    pub deny: Vec<Rule>,
    /// Warnings that are silent, and losses of meaning that are accepted.
    pub allow: Vec<Rule>,
    /// Only what this report lacks is denied. With nothing in `deny`, that is every new warning.
    pub baseline: Option<Baseline>,
    pub(crate) conventions: Conventions,
}

impl Options {
    /// Why these settings cannot go together, if so.
    pub(crate) fn conflict(&self, is_round_trip: bool) -> Option<&'static str> {
        Some(match () {
            _ if self.lossless && self.raise => {
                "--lossless and --raise do not combine: lowering the higher dialects drops what is carried"
            }
            _ if self.lossless && self.conventions.stock_style => {
                "--lossless and --import-llvm do not combine: mlir-translate carries nothing"
            }
            _ if self.lossless && self.debug_placement != DebugPlacement::Keep => {
                "--lossless keeps each debug record where it is, so it takes no other --debug-placement"
            }
            _ if self.emit_bytecode && self.mlir_version < MlirVersion::V22 => {
                "--emit-bytecode needs MLIR 22 or later: older releases cannot encode debug info"
            }
            _ if self.emit_bytecode
                && (self.conventions.stock_style || self.conventions.generic_ops) =>
            {
                "--emit-bytecode does not combine with a flag that says how mlir-translate prints text"
            }
            _ if self.emit_bytecode && is_round_trip => {
                "a round trip cannot --emit-bytecode: `export` reads only text"
            }
            _ if !self.raise => return None,
            _ if self.mlir_version < MlirVersion::V22 => {
                "--raise needs MLIR 22 or later: older releases lower `func` and `scf` with losses"
            }
            _ if self.conventions.stock_style => {
                "--raise and --import-llvm do not combine: mlir-translate writes only the LLVM dialect"
            }
            _ if is_round_trip => {
                "a round trip cannot --raise: `export` reads only the LLVM dialect"
            }
            _ => return None,
        })
    }

    pub(crate) fn policy(&self) -> Policy<'_> {
        Policy { deny: &self.deny, allow: &self.allow, baseline: self.baseline.as_ref() }
    }
}
