//! The operations that each stand for a call of one intrinsic.
//!
//! Their operands are the call's arguments in order, without those that are properties.

use std::sync::LazyLock;

use super::Step::{Bare, FunctionType, If, Operand, Operands, Since, Type};
use super::llvm::{BUNDLE_SIZES, BUNDLE_TAGS, BUNDLES, FAST, NULLARY, accessing};
use super::{
    ATTRIBUTES, COLON, COMMA, Key as K, Odd, Opcode, RESULT, Row, Rule, Slot, Step, slot, text,
};
use crate::mlir::op::TypeId;
use crate::vocabulary::release::MlirVersion::{V19, V20, V21, V22, V23};

/// How the names start that belong to no target.
pub const PREFIX: &str = "llvm.intr.";

const TO: Step = text(" to");
const INTO: Step = text(" into");
const RESULT_TYPE: Step = Type(&[RESULT]);
const ARG_ATTRS: Slot = slot(K::ArgAttrs).since(V22);
const RES_ATTRS: Slot = slot(K::ResAttrs).since(V22);
const ALIGNED: &[Slot] = &[slot(K::Alignment32)];
const ROUNDED: &[Slot] = &[slot(K::RoundingMode), slot(K::FpExceptions)];
const MATRIX_IN_MEMORY: &[Slot] = &[slot(K::IsVolatile), slot(K::Rows), slot(K::Columns)];

const GENERIC: Row = Row::GENERIC;
const CALL_LIKE: Row =
    Row::custom(&[text("("), Operands, text(")"), ATTRIBUTES, COLON, FunctionType]);
const MATH: Row = CALL_LIKE.with(&[FAST]);
const LISTED: Row = Row::custom(&[Operands, ATTRIBUTES, COLON, FunctionType]);
const CONSUMER: Row = Row::custom(&[Operand(0), ATTRIBUTES, COLON, Type(&[0])]);
const IDENTITY: Row = Row::custom(&[Operand(0), ATTRIBUTES, COLON, Type(&[0, RESULT])]);
const MEMORY: Row = GENERIC.with(accessing![slot(K::IsVolatile), ARG_ATTRS, RES_ATTRS]);
const INLINE_MEMORY: Row =
    GENERIC.with(accessing![slot(K::IsVolatile), slot(K::Len), ARG_ATTRS, RES_ATTRS]);
#[rustfmt::skip]
const ROUNDED_CAST: Row = Row::custom(&[
    Operand(0), Bare(K::RoundingMode), Bare(K::FpExceptions), ATTRIBUTES, COLON, Type(&[0]), TO, RESULT_TYPE,
]).with(ROUNDED);
#[rustfmt::skip]
const RANGED: Row = Row::custom(&[If(K::Range, &[text(" range"), Bare(K::Range)]), ATTRIBUTES, COLON, RESULT_TYPE])
    .with(&[slot(K::Range).since(V20)]);

/// Rows that differ only in name, under the prefix of those names.
type Families = &'static [(&'static str, Row)];

#[rustfmt::skip]
static FAMILIES: &[(&str, Families)] = &[(PREFIX, &[
    // Arithmetic.
    ("ceil copysign cos exp exp2 fabs floor fma fmuladd log log10 log2 maximum maxnum minimum minnum nearbyint pow
      powi rint round roundeven sin sqrt trunc vector.reduce.fmax vector.reduce.fmaximum vector.reduce.fmin
      vector.reduce.fminimum", MATH),
    ("cosh sinh tanh", MATH.since(V20)),
    ("acos asin atan atan2 exp10 frexp ldexp tan", MATH.since(V21)),
    ("sincos", MATH.since(V22)),
    ("bitreverse bswap ctpop fshl fshr llrint llround lrint lround sadd.sat smax smin sshl.sat ssub.sat uadd.sat umax
      umin ushl.sat usub.sat", CALL_LIKE),
    ("scmp ucmp", CALL_LIKE.since(V22)),
    ("sadd.with.overflow smul.with.overflow ssub.with.overflow uadd.with.overflow umul.with.overflow
      usub.with.overflow", GENERIC),
    ("abs", GENERIC.with(&[slot(K::IsIntMinPoison)])),
    ("ctlz cttz", GENERIC.with(&[slot(K::IsZeroPoison)])),
    ("is.fpclass", GENERIC.with(&[slot(K::Bit)])),
    ("experimental.constrained.fptrunc", ROUNDED_CAST),
    ("experimental.constrained.sitofp experimental.constrained.uitofp", ROUNDED_CAST.since(V21)),
    ("experimental.constrained.fpext",
        Row::custom(&[Operand(0), Bare(K::FpExceptions), ATTRIBUTES, COLON, Type(&[0]), TO, RESULT_TYPE])
        .with(&[slot(K::FpExceptions)]).since(V21)),
    ("experimental.constrained.fadd experimental.constrained.fdiv experimental.constrained.fmul
      experimental.constrained.frem experimental.constrained.fsub", Row::custom(&[
        Operand(0), COMMA, Operand(1), Bare(K::RoundingMode), Bare(K::FpExceptions), ATTRIBUTES, COLON,
        Type(&[0, 1, RESULT]),
    ]).with(ROUNDED).since(V23)),
    ("experimental.constrained.fma experimental.constrained.fmuladd", Row::custom(&[
        Operand(0), COMMA, Operand(1), COMMA, Operand(2), Bare(K::RoundingMode), Bare(K::FpExceptions), ATTRIBUTES, COLON,
        Type(&[0, 1, 2, RESULT]),
    ]).with(ROUNDED).since(V23)),

    // Memory and the stack.
    ("memcpy memmove memset", MEMORY),
    ("memcpy.inline", INLINE_MEMORY),
    ("memset.inline", INLINE_MEMORY.since(V20)),
    ("lifetime.end lifetime.start",
        Row::custom(&[Since(V22, &[], &[Bare(K::Size), COMMA]), Operand(0), ATTRIBUTES, COLON, Type(&[0])])
        .with(&[slot(K::Size).until(V21)])),
    ("invariant.start", Row::custom(&[Bare(K::Size), COMMA, Operand(0), ATTRIBUTES, COLON, Type(&[0])])
        .with(&[slot(K::Size)]).implying(&[(RESULT, Rule::Is(TypeId::PTR))])),
    ("invariant.end", Row::custom(&[Operand(0), COMMA, Bare(K::Size), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[1])])
        .with(&[slot(K::Size)]).implying(&[(0, Rule::Is(TypeId::PTR))])),
    ("launder.invariant.group strip.invariant.group", IDENTITY.since(V20)),
    ("experimental.noalias.scope.decl", Row::custom(&[Bare(K::Scope), ATTRIBUTES]).with(&[slot(K::Scope)])),
    ("prefetch", GENERIC.with(&[slot(K::Rw), slot(K::Hint), slot(K::Cache)])),
    ("ptrmask", LISTED.since(V21)),
    ("threadlocal.address", GENERIC),
    ("stacksave", NULLARY),
    ("stackrestore vaend vastart", CONSUMER),
    ("vacopy", Row::custom(&[Operand(1), TO, Operand(0), ATTRIBUTES, COLON, Type(&[0]), COMMA, Type(&[1])])),

    // Hints, annotations and traps.
    ("assume", Row::custom(&[Operand(0), BUNDLES, COLON, Type(&[0]), ATTRIBUTES])
        .custom_since(V20).with(&[BUNDLE_SIZES, BUNDLE_TAGS])),
    ("expect", Row::custom(&[Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[0, 1, RESULT])])),
    ("expect.with.probability",
        Row::custom(&[Operand(0), COMMA, Operand(1), COMMA, Bare(K::Prob), ATTRIBUTES, COLON, Type(&[0, 1, RESULT])])
        .with(&[slot(K::Prob)])),
    ("annotation is.constant ptr.annotation var.annotation", GENERIC),
    ("fake.use", Row::custom(&[Step::Odd(Odd::TypedOperands), ATTRIBUTES]).since(V23)),
    ("ssa.copy", IDENTITY),
    ("debugtrap trap", Row::custom(&[ATTRIBUTES]).custom_since(V22)),
    ("ubsantrap", Row::custom(&[Step::Properties, ATTRIBUTES]).custom_since(V22).with(&[slot(K::FailureKind)])),

    // Vectors.
    ("vscale vector.deinterleave2 vector.interleave2 vector.reduce.add vector.reduce.and vector.reduce.mul
      vector.reduce.or vector.reduce.smax vector.reduce.smin vector.reduce.umax vector.reduce.umin
      vector.reduce.xor", GENERIC),
    ("vector.reduce.fadd vector.reduce.fmul", GENERIC.with(&[FAST])),
    ("stepvector", NULLARY.since(V20)),
    ("experimental.stepvector", NULLARY.until(V19)),
    ("vector.insert", Row::custom(&[
        Operand(1), COMMA, Operand(0), text("["), Bare(K::Pos), text("]"), ATTRIBUTES, COLON, Type(&[1]), INTO,
        Type(&[0, RESULT]),
    ]).with(&[slot(K::Pos)])),
    ("vector.extract", Row::custom(&[
        Operand(0), text("["), Bare(K::Pos), text("]"), ATTRIBUTES, COLON, RESULT_TYPE, text(" from"), Type(&[0]),
    ]).with(&[slot(K::Pos)])),
    ("get.active.lane.mask", Row::custom(&[
        Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[0]), COMMA, Type(&[1]), TO, RESULT_TYPE,
    ])),
    ("masked.load", LISTED.with(&[slot(K::Alignment32), slot(K::Nontemporal).since(V20)])),
    ("masked.gather", LISTED.with(ALIGNED)),
    ("masked.scatter masked.store", Row::custom(&[
        Operand(0), COMMA, Operand(1), COMMA, Operand(2), ATTRIBUTES, COLON, Type(&[0]), COMMA, Type(&[2]), INTO, Type(&[1]),
    ]).with(ALIGNED)),
    ("masked.compressstore masked.expandload", GENERIC.with(&[ARG_ATTRS, RES_ATTRS])),

    // Matrices.
    ("matrix.column.major.load", Row::custom(&[
        Operand(0), COMMA, text(" <"), text("stride"), text(" ="), Operand(1), text(">"), ATTRIBUTES, COLON, RESULT_TYPE,
        text(" from"), Type(&[0]), text(" stride"), Type(&[1]),
    ]).with(MATRIX_IN_MEMORY)),
    ("matrix.column.major.store", Row::custom(&[
        Operand(0), COMMA, Operand(1), COMMA, text(" <"), text("stride"), text(" ="), Operand(2), text(">"), ATTRIBUTES,
        COLON, Type(&[0]), TO, Type(&[1]), text(" stride"), Type(&[2]),
    ]).with(MATRIX_IN_MEMORY)),
    ("matrix.multiply", LISTED.with(&[slot(K::LhsRows), slot(K::LhsColumns), slot(K::RhsColumns)])),
    ("matrix.transpose", Row::custom(&[Operand(0), ATTRIBUTES, COLON, Type(&[0]), INTO, RESULT_TYPE])
        .with(&[slot(K::Rows), slot(K::Columns)])),

    // Vector predication.
    ("vp.add vp.and vp.ashr vp.fadd vp.fdiv vp.fma vp.fmul vp.fmuladd vp.fneg vp.fpext vp.fptosi vp.fptoui vp.fptrunc
      vp.frem vp.fsub vp.inttoptr vp.load vp.lshr vp.merge vp.mul vp.or vp.ptrtoint vp.reduce.add vp.reduce.and
      vp.reduce.fadd vp.reduce.fmax vp.reduce.fmin vp.reduce.fmul vp.reduce.mul vp.reduce.or vp.reduce.smax
      vp.reduce.smin vp.reduce.umax vp.reduce.umin vp.reduce.xor vp.sdiv vp.select vp.sext vp.shl vp.sitofp vp.srem
      vp.store vp.sub vp.trunc vp.udiv vp.uitofp vp.urem vp.xor vp.zext experimental.vp.strided.load
      experimental.vp.strided.store", GENERIC),
    ("vp.smax vp.smin vp.umax vp.umin", GENERIC.since(V20)),

    // Coroutines and exceptions.
    ("coro.begin coro.end coro.free coro.id coro.promise coro.save eh.typeid.for", LISTED),
    ("coro.align coro.size", NULLARY),
    ("coro.suspend", Row::custom(&[Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, RESULT_TYPE])
        .implying(&[(0, Rule::Is(TypeId::TOKEN)), (1, Rule::Is(TypeId::I1))])),
    ("coro.resume", CONSUMER),
]), ("nvvm.", &[
    ("rcp.approx.ftz.f", IDENTITY),
]), ("nvvm.read.ptx.sreg.", &[
    ("tid.x tid.y tid.z ntid.x ntid.y ntid.z ctaid.x ctaid.y ctaid.z nctaid.x nctaid.y nctaid.z clusterid.x
      clusterid.y clusterid.z nclusterid.x nclusterid.y nclusterid.z cluster.ctaid.x cluster.ctaid.y cluster.ctaid.z
      cluster.nctaid.x cluster.nctaid.y cluster.nctaid.z cluster.ctarank cluster.nctarank laneid warpsize", RANGED),
    ("gridid nsmid nwarpid smid warpid", RANGED.since(V20)),
    ("clock clock64", NULLARY),
    ("globaltimer lanemask.eq lanemask.ge lanemask.gt lanemask.le lanemask.lt envreg0 envreg1 envreg2 envreg3 envreg4
      envreg5 envreg6 envreg7 envreg8 envreg9 envreg10 envreg11 envreg12 envreg13 envreg14 envreg15 envreg16 envreg17
      envreg18 envreg19 envreg20 envreg21 envreg22 envreg23 envreg24 envreg25 envreg26 envreg27 envreg28 envreg29
      envreg30 envreg31", NULLARY.since(V20)),
    ("aggr.smem.size dynamic.smem.size globaltimer.lo total.smem.size", NULLARY.since(V22)),
])];

pub(super) static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let mut rows = Vec::new();
    for (prefix, families) in FAMILIES {
        for (names, row) in *families {
            let names = names.split_ascii_whitespace().map(|name| [prefix, name].concat());
            rows.extend(names.map(|name| row.named(name.leak(), Opcode::Intrinsic)));
        }
    }
    rows
});
