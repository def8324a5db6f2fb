//! The options of `!llvm.loop`, and their parameters in `#llvm.loop_annotation`.

use super::rows::{self, Key, Row, loop_annotation};

/// How an option of `!llvm.loop` maps to its parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopSyntax {
    /// `!{!"name"}` sets the parameter to this.
    Unit(bool),
    /// `!{!"name", i1 B}` is `B`.
    Bool,
    /// `!{!"name", i1 B}` is the opposite of `B`.
    NegatedBool,
    /// `!{!"name", i32 1}` is `true`.
    IntAsBool,
    /// `!{!"name", i32 N}` is `N : i32`.
    Int,
    /// `!{!"name", !loop}` is another `#llvm.loop_annotation`.
    Followup,
    /// `!{!"name", !group, ...}` is a list of `#llvm.access_group`, without brackets.
    AccessGroups,
}

/// A parameter of `#llvm.loop_annotation` that holds the options of one transformation.
#[derive(Clone, Copy, Debug)]
pub struct LoopGroup {
    pub key: Key,
    pub row: &'static Row,
}

impl PartialEq for LoopGroup {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LoopOption {
    pub ll: &'static str,
    /// `None` for a parameter of `#llvm.loop_annotation` itself.
    pub group: Option<LoopGroup>,
    pub parameter: &'static str,
    /// The parameter's place in the row of the group or annotation.
    pub key: Key,
    pub syntax: LoopSyntax,
}

impl LoopOption {
    const fn new(
        ll: &'static str,
        group: Option<LoopGroup>,
        parameter: &'static str,
        syntax: LoopSyntax,
    ) -> Self {
        let row = if let Some(group) = group { group.row } else { loop_annotation::ROW };
        Self { ll, group, parameter, key: row.key(parameter), syntax }
    }
}

macro_rules! loop_options {
    ($($group:expr => { $($ll:literal = $parameter:literal, $syntax:expr;)* })*) => {
        /// In the order of MLIR's printer. `startLoc` and `endLoc`, the loop's two `DILocation`s
        /// as fused locations, come just before the last.
        pub const LOOP_OPTIONS: &[LoopOption] = {
            use LoopSyntax::*;
            &[$($(LoopOption::new($ll, $group, $parameter, $syntax),)*)*]
        };
    };
}

const fn group(parameter: &'static str, row: &'static Row) -> Option<LoopGroup> {
    Some(LoopGroup { key: loop_annotation::ROW.key(parameter), row })
}

loop_options! {
    None => {
        "llvm.loop.disable_nonforced" = "disableNonforced", Unit(true);
    }
    group("vectorize", rows::loop_vectorize::ROW) => {
        "llvm.loop.vectorize.enable" = "disable", NegatedBool;
        "llvm.loop.vectorize.predicate.enable" = "predicateEnable", Bool;
        "llvm.loop.vectorize.scalable.enable" = "scalableEnable", Bool;
        "llvm.loop.vectorize.width" = "width", Int;
        "llvm.loop.vectorize.followup_vectorized" = "followupVectorized", Followup;
        "llvm.loop.vectorize.followup_epilogue" = "followupEpilogue", Followup;
        "llvm.loop.vectorize.followup_all" = "followupAll", Followup;
    }
    group("interleave", rows::loop_interleave::ROW) => {
        "llvm.loop.interleave.count" = "count", Int;
    }
    group("unroll", rows::loop_unroll::ROW) => {
        "llvm.loop.unroll.disable" = "disable", Unit(true);
        "llvm.loop.unroll.enable" = "disable", Unit(false);
        "llvm.loop.unroll.count" = "count", Int;
        "llvm.loop.unroll.runtime.disable" = "runtimeDisable", Unit(true);
        "llvm.loop.unroll.full" = "full", Unit(true);
        "llvm.loop.unroll.followup_unrolled" = "followupUnrolled", Followup;
        "llvm.loop.unroll.followup_remainder" = "followupRemainder", Followup;
        "llvm.loop.unroll.followup_all" = "followupAll", Followup;
    }
    group("unrollAndJam", rows::loop_unroll_and_jam::ROW) => {
        "llvm.loop.unroll_and_jam.disable" = "disable", Unit(true);
        "llvm.loop.unroll_and_jam.enable" = "disable", Unit(false);
        "llvm.loop.unroll_and_jam.count" = "count", Int;
        "llvm.loop.unroll_and_jam.followup_outer" = "followupOuter", Followup;
        "llvm.loop.unroll_and_jam.followup_inner" = "followupInner", Followup;
        "llvm.loop.unroll_and_jam.followup_remainder_outer" = "followupRemainderOuter", Followup;
        "llvm.loop.unroll_and_jam.followup_remainder_inner" = "followupRemainderInner", Followup;
        "llvm.loop.unroll_and_jam.followup_all" = "followupAll", Followup;
    }
    group("licm", rows::loop_licm::ROW) => {
        "llvm.licm.disable" = "disable", Unit(true);
        "llvm.loop.licm_versioning.disable" = "versioningDisable", Unit(true);
    }
    group("distribute", rows::loop_distribute::ROW) => {
        "llvm.loop.distribute.enable" = "disable", NegatedBool;
        "llvm.loop.distribute.followup_coincident" = "followupCoincident", Followup;
        "llvm.loop.distribute.followup_sequential" = "followupSequential", Followup;
        "llvm.loop.distribute.followup_fallback" = "followupFallback", Followup;
        "llvm.loop.distribute.followup_all" = "followupAll", Followup;
    }
    group("pipeline", rows::loop_pipeline::ROW) => {
        "llvm.loop.pipeline.disable" = "disable", Bool;
        "llvm.loop.pipeline.initiationinterval" = "initiationinterval", Int;
    }
    group("peeled", rows::loop_peeled::ROW) => {
        "llvm.loop.peeled.count" = "count", Int;
    }
    group("unswitch", rows::loop_unswitch::ROW) => {
        "llvm.loop.unswitch.partial.disable" = "partialDisable", Unit(true);
    }
    None => {
        "llvm.loop.mustprogress" = "mustProgress", Unit(true);
        "llvm.loop.isvectorized" = "isVectorized", IntAsBool;
        "llvm.loop.parallel_accesses" = "parallelAccesses", AccessGroups;
    }
}
