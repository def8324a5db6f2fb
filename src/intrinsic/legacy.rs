//! Intrinsics of older LLVM releases, and what each has become.

use Argument::{False, Mask, Null, Old, Zero};

use super::{Intrinsic, dotted_prefixes};
use crate::ascii::Prefix;
use crate::ir::{Signature, TypeId};
use crate::options::MlirVersion::{self, V19, V20, V21};
use crate::vocabulary::{BinaryOp, CastOp, RmwOp};

/// An argument of the call that replaces an old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Old(usize),
    False,
    /// `i32 0`.
    Zero,
    /// `ptr null` or `token none`.
    Null(TypeId),
    /// The first of these old arguments, an integer, as an `i1` for each lane of the second.
    Mask(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The same call under this name.
    Rename(&'static str),
    /// A call of this intrinsic with these arguments.
    Call(&'static str, &'static [Argument]),
    /// The argument at this position becomes the `align` of the pointers at those.
    Alignment(usize, &'static [usize]),
    /// The pointee in the name becomes the `elementtype` of the pointer at this position.
    Pointee(&'static [usize]),
    /// The size goes, and so does a marker that is not on an `alloca`.
    Lifetime,
    /// The result goes; `coro.is_in_ramp` says its opposite.
    CoroEnd,
    /// The sign of the offset becomes `.left` or `.right`.
    Splice,
    /// The same call, with its values cast to the types that the release wants.
    Adapt,
    /// The operation itself, dividing by one where the mask is off.
    MaskedDivision(BinaryOp),
    /// x86's intrinsic with this stem, where the function may use it.
    Bmi2(&'static str),
    /// A call of this intrinsic, whose predicate has half the lanes.
    HalfPredicate(&'static str),
    Cast(CastOp),
    /// A sequentially consistent `atomicrmw`.
    Atomic(RmwOp),
    Remove,
}

/// How the names begin of the intrinsics that kept their name and meaning, but not their types.
/// An argument that one release lacks comes last, and is zero by default.
const RETYPED: &str = "amdgcn.make.buffer.rsrc amdgcn.swmmac.i32.16x16x128.iu8
    amdgcn.wmma.i32.16x16x64.iu8 loop.dependence. nvvm.cp.async.bulk.global.to.shared.cluster
    nvvm.cp.async.bulk.shared.cta.to.cluster nvvm.cp.async.bulk.tensor.g2s. nvvm.mapa.shared.cluster
    nvvm.tcgen05.ld. nvvm.tcgen05.st. riscv.aes32 riscv.aes64ks1i
    x86.avx.dp.ps.256 x86.avx10.vpdp x86.avx2.mpsadbw x86.avx2.vpdp x86.avx512.mask.cmp.p
    x86.avx512.mask.compress x86.avx512.mask.expand x86.avx512.vpdp x86.avx512bf16. x86.sse41.dpp
    x86.sse41.insertps x86.sse41.mpsadbw x86.sse41.ptest x86.xop.vpermil2";

pub fn is_retyped(intrinsic: Intrinsic) -> bool {
    RETYPED.split_ascii_whitespace().any(|start| intrinsic.name.starts_with(start))
}

/// What stands for an intrinsic of LLVM 23 in the releases before it.
pub fn older_form(intrinsic: Intrinsic) -> Option<Change> {
    Some(match intrinsic.name {
        "coro.dead" => Change::Remove,
        "pdep" | "pext" => Change::Bmi2(intrinsic.name),
        name => {
            Change::MaskedDivision(BinaryOp::from_ll(name.strip_prefix("masked.")?.as_bytes())?)
        }
    })
}

#[derive(Clone, Copy, Debug)]
struct Rule {
    /// Without `llvm.` and type suffixes. One that ends in a dot stands for all that begin so.
    names: &'static [&'static str],
    /// The number of parameters that tells the old intrinsic from a new one of the same name.
    arity: Option<usize>,
    change: Change,
}

const fn always(names: &'static [&'static str], change: Change) -> Rule {
    Rule { names, arity: None, change }
}

const fn with(arity: usize, names: &'static [&'static str], change: Change) -> Rule {
    Rule { names, arity: Some(arity), change }
}

const fn rename(names: &'static [&'static str], new: &'static str) -> Rule {
    always(names, Change::Rename(new))
}

/// Renamings that are undone for an older MLIR: the name now, the name before, and the last
/// release that had it. A name with a suffix stands for that overload alone.
#[rustfmt::skip]
const FORMER_NAMES: &[(&str, &str, MlirVersion)] = &[
    ("stepvector", "experimental.stepvector", V19),
    ("vector.partial.reduce.add", "experimental.vector.partial.reduce.add", V21),
    ("vector.splice.left", "vector.splice", V21),
    ("vector.splice.right", "vector.splice", V21),
    ("nvvm.barrier.cta.sync.aligned.all", "nvvm.bar.sync", V20),
    ("nvvm.barrier.cta.sync.aligned.count", "nvvm.barrier", V20),
    ("nvvm.barrier.cta.sync.all", "nvvm.barrier.sync", V20),
    ("nvvm.barrier.cta.sync.count", "nvvm.barrier.sync.cnt", V20),
    ("nvvm.ex2.approx.f32", "nvvm.ex2.approx.f", V21),
    ("nvvm.ex2.approx.f16", "nvvm.ex2.approx.f16", V21),
    ("nvvm.ex2.approx.v2f16", "nvvm.ex2.approx.f16x2", V21),
    ("nvvm.ex2.approx.f64", "nvvm.ex2.approx.d", V21),
    ("nvvm.ex2.approx.ftz.f32", "nvvm.ex2.approx.ftz.f", V21),
    ("nvvm.fabs.f32", "nvvm.fabs.f", V20),
    ("nvvm.fabs.f64", "nvvm.fabs.d", V20),
    ("nvvm.fabs.ftz.f32", "nvvm.fabs.ftz.f", V20),
    ("spv.group.id.i32", "spv.group.id", V20),
    ("spv.thread.id.i32", "spv.thread.id", V20),
    ("spv.thread.id.in.group.i32", "spv.thread.id.in.group", V20),
];

const ANNOTATION: &[Argument] = &[Old(0), Old(1), Old(2), Old(3), Null(TypeId::PTR)];

#[rustfmt::skip]
const RULES: &[Rule] = &[
    with(2, &["lifetime.end", "lifetime.start"], Change::Lifetime),
    with(4, &["masked.gather", "masked.load"], Change::Alignment(1, &[0])),
    with(4, &["masked.scatter", "masked.store"], Change::Alignment(2, &[1])),
    with(5, &["memcpy", "memmove"], Change::Alignment(3, &[0, 1])),
    with(5, &["memset"], Change::Alignment(3, &[0])),
    with(1, &["ctlz"], Change::Call("ctlz", &[Old(0), False])),
    with(1, &["cttz"], Change::Call("cttz", &[Old(0), False])),
    with(2, &["objectsize"], Change::Call("objectsize", &[Old(0), Old(1), False, False])),
    with(3, &["objectsize"], Change::Call("objectsize", &[Old(0), Old(1), Old(2), False])),
    with(4, &["ptr.annotation"], Change::Call("ptr.annotation", ANNOTATION)),
    with(4, &["var.annotation"], Change::Call("var.annotation", ANNOTATION)),
    always(&["coro.end"], Change::CoroEnd),
    always(&["experimental.vector.splice", "vector.splice"], Change::Splice),
    always(&["stackprotectorcheck"], Change::Remove),
    rename(&["flt.rounds"], "get.rounding"),
    rename(&["invariant.group.barrier"], "launder.invariant.group"),
    rename(&["experimental.stepvector"], "stepvector"),
    rename(&["experimental.vector.deinterleave2"], "vector.deinterleave2"),
    rename(&["experimental.vector.extract"], "vector.extract"),
    rename(&["experimental.vector.insert"], "vector.insert"),
    rename(&["experimental.vector.interleave2"], "vector.interleave2"),
    rename(&["experimental.vector.partial.reduce.add"], "vector.partial.reduce.add"),
    rename(&["experimental.vector.reverse"], "vector.reverse"),
    rename(&["experimental.vector.reduce.add"], "vector.reduce.add"),
    rename(&["experimental.vector.reduce.and"], "vector.reduce.and"),
    rename(&["experimental.vector.reduce.fmax"], "vector.reduce.fmax"),
    rename(&["experimental.vector.reduce.fmin"], "vector.reduce.fmin"),
    rename(&["experimental.vector.reduce.mul"], "vector.reduce.mul"),
    rename(&["experimental.vector.reduce.or"], "vector.reduce.or"),
    rename(&["experimental.vector.reduce.smax"], "vector.reduce.smax"),
    rename(&["experimental.vector.reduce.smin"], "vector.reduce.smin"),
    rename(&["experimental.vector.reduce.umax"], "vector.reduce.umax"),
    rename(&["experimental.vector.reduce.umin"], "vector.reduce.umin"),
    rename(&["experimental.vector.reduce.v2.fadd"], "vector.reduce.fadd"),
    rename(&["experimental.vector.reduce.v2.fmul"], "vector.reduce.fmul"),
    rename(&["experimental.vector.reduce.xor"], "vector.reduce.xor"),

    always(&["aarch64.ldaxr", "aarch64.ldxr", "arm.ldaex", "arm.ldrex"], Change::Pointee(&[0])),
    always(&["aarch64.stlxr", "aarch64.stxr", "arm.stlex", "arm.strex"], Change::Pointee(&[1])),
    rename(&["aarch64.thread.pointer", "arm.thread.pointer"], "thread.pointer"),
    rename(&["aarch64.neon.rbit", "aarch64.rbit", "arm.rbit"], "bitreverse"),
    rename(&["aarch64.neon.frintn", "arm.neon.vrintn"], "roundeven"),
    always(&["aarch64.sve.fcvt.bf16f32"], Change::HalfPredicate("aarch64.sve.fcvt.bf16f32.v2")),
    always(&["aarch64.sve.fcvtnt.bf16f32"], Change::HalfPredicate("aarch64.sve.fcvtnt.bf16f32.v2")),
    rename(&["aarch64.sve.rev"], "vector.reverse"),
    rename(&["arm.neon.vcnt"], "ctpop"),
    rename(&["arm.neon.vqadds"], "sadd.sat"),
    rename(&["arm.neon.vqaddu"], "uadd.sat"),
    rename(&["arm.neon.vqsubs"], "ssub.sat"),
    rename(&["arm.neon.vqsubu"], "usub.sat"),
    rename(&["arm.neon.vrinta"], "round"),
    rename(&["arm.neon.vrintm"], "floor"),
    rename(&["arm.neon.vrintp"], "ceil"),
    rename(&["arm.neon.vrintx"], "rint"),
    rename(&["arm.neon.vrintz"], "trunc"),
    always(&["arm.neon.vclz"], Change::Call("ctlz", &[Old(0), False])),

    rename(&["amdgcn.alignbit"], "fshr"),
    rename(&["amdgcn.ldexp"], "ldexp"),

    always(&["nvvm.barrier0"], Change::Call("nvvm.barrier.cta.sync.aligned.all", &[Zero])),
    rename(&["nvvm.bar.sync", "nvvm.barrier.n"], "nvvm.barrier.cta.sync.aligned.all"),
    rename(&["nvvm.barrier"], "nvvm.barrier.cta.sync.aligned.count"),
    rename(&["nvvm.barrier.sync"], "nvvm.barrier.cta.sync.all"),
    rename(&["nvvm.barrier.sync.cnt"], "nvvm.barrier.cta.sync.count"),
    rename(&["nvvm.brev32", "nvvm.brev64"], "bitreverse"),
    rename(&["nvvm.h2f"], "convert.from.fp16"),
    rename(&["nvvm.popc.i"], "ctpop"),
    always(&["nvvm.clz.i"], Change::Call("ctlz", &[Old(0), False])),
    always(&["nvvm.rotate.b32"], Change::Call("fshl", &[Old(0), Old(0), Old(1)])),
    always(&["nvvm.atomic.load.add"], Change::Atomic(RmwOp::FAdd)),
    always(&["nvvm.atomic.load.dec.32"], Change::Atomic(RmwOp::UDecWrap)),
    always(&["nvvm.atomic.load.inc.32"], Change::Atomic(RmwOp::UIncWrap)),
    always(&["nvvm.bitcast.d2ll", "nvvm.bitcast.f2i", "nvvm.bitcast.i2f", "nvvm.bitcast.ll2d"],
        Change::Cast(CastOp::BitCast)),
    always(&["nvvm.ptr.constant.to.gen", "nvvm.ptr.gen.to.constant", "nvvm.ptr.gen.to.global",
        "nvvm.ptr.gen.to.local", "nvvm.ptr.gen.to.param", "nvvm.ptr.gen.to.shared",
        "nvvm.ptr.global.to.gen", "nvvm.ptr.local.to.gen", "nvvm.ptr.param.to.gen",
        "nvvm.ptr.shared.to.gen"], Change::Cast(CastOp::AddrSpaceCast)),

    rename(&["wasm.dot.i8x16.i7x16.add.signed"], "wasm.relaxed.dot.i8x16.i7x16.add.signed"),
    rename(&["wasm.dot.i8x16.i7x16.signed"], "wasm.relaxed.dot.i8x16.i7x16.signed"),
    rename(&["wasm.fma"], "wasm.relaxed.madd"),
    rename(&["wasm.fms"], "wasm.relaxed.nmadd"),
    rename(&["wasm.laneselect"], "wasm.relaxed.laneselect"),

    with(3, &["x86.avx512.mask.compress.store."],
        Change::Call("masked.compressstore", &[Old(1), Old(0), Mask(2, 1)])),
    with(3, &["x86.avx512.mask.expand.load."],
        Change::Call("masked.expandload", &[Old(0), Mask(2, 1), Old(1)])),
    rename(&["x86.avx.sqrt.pd.256", "x86.avx.sqrt.ps.256", "x86.sse.sqrt.ps", "x86.sse2.sqrt.pd"],
        "sqrt"),
    rename(&["x86.fma.vfmadd.pd", "x86.fma.vfmadd.pd.256", "x86.fma.vfmadd.ps",
        "x86.fma.vfmadd.ps.256"], "fma"),
    rename(&["x86.avx2.padds.b", "x86.avx2.padds.w", "x86.sse2.padds.b", "x86.sse2.padds.w"],
        "sadd.sat"),
    rename(&["x86.avx2.paddus.b", "x86.avx2.paddus.w", "x86.sse2.paddus.b", "x86.sse2.paddus.w"],
        "uadd.sat"),
    rename(&["x86.avx2.psubs.b", "x86.avx2.psubs.w", "x86.sse2.psubs.b", "x86.sse2.psubs.w"],
        "ssub.sat"),
    rename(&["x86.avx2.psubus.b", "x86.avx2.psubus.w", "x86.sse2.psubus.b", "x86.sse2.psubus.w"],
        "usub.sat"),
    rename(&["x86.avx2.pmaxs.b", "x86.avx2.pmaxs.d", "x86.avx2.pmaxs.w", "x86.sse2.pmaxs.w",
        "x86.sse41.pmaxsb", "x86.sse41.pmaxsd"], "smax"),
    rename(&["x86.avx2.pmaxu.b", "x86.avx2.pmaxu.d", "x86.avx2.pmaxu.w", "x86.sse2.pmaxu.b",
        "x86.sse41.pmaxud", "x86.sse41.pmaxuw"], "umax"),
    rename(&["x86.avx2.pmins.b", "x86.avx2.pmins.d", "x86.avx2.pmins.w", "x86.sse2.pmins.w",
        "x86.sse41.pminsb", "x86.sse41.pminsd"], "smin"),
    rename(&["x86.avx2.pminu.b", "x86.avx2.pminu.d", "x86.avx2.pminu.w", "x86.sse2.pminu.b",
        "x86.sse41.pminud", "x86.sse41.pminuw"], "umin"),
    always(&["x86.avx2.pabs.b", "x86.avx2.pabs.d", "x86.avx2.pabs.w", "x86.ssse3.pabs.b.128",
        "x86.ssse3.pabs.d.128", "x86.ssse3.pabs.w.128"], Change::Call("abs", &[Old(0), False])),
];

/// What became of the intrinsic that `symbol` declared at this type, if it is an old one.
pub fn change_for(symbol: &[u8], signature: &Signature) -> Option<Change> {
    let name = symbol.strip_prefix(b"llvm.")?;
    let stems = dotted_prefixes(name).filter(|stem| starts_with_type(&name[stem.len() + 1..]));
    // Behind the name of an intrinsic that it has, LLVM takes anything for a suffix.
    let present = Intrinsic::find(symbol).map(|intrinsic| intrinsic.name.as_bytes());
    let rule = std::iter::once(name).chain(stems).chain(present).find_map(|stem| {
        let is_named = |old: &&str| {
            old.as_bytes().first() == stem.first()
                && stem
                    .behind(old.as_bytes())
                    .is_some_and(|rest| rest.is_empty() || old.ends_with('.'))
        };
        RULES.iter().find(|rule| {
            rule.arity.is_none_or(|arity| arity == signature.params.len())
                && rule.names.iter().any(is_named)
        })
    })?;
    let is_old = match rule.change {
        Change::CoroEnd => signature.result == TypeId::I1,
        Change::HalfPredicate(_) => !symbol.ends_with(b".v2"),
        Change::Pointee(_) => pointee_bits(symbol).is_some(),
        _ => true,
    };
    is_old.then_some(rule.change)
}

/// The 32 of a name that ends in the typed pointer `.p0i32`.
pub fn pointee_bits(symbol: &[u8]) -> Option<u32> {
    let (_, bits) = str::from_utf8(symbol).ok()?.rsplit_once(".p0i")?;
    bits.parse().ok().filter(|bits| (1..=64).contains(bits))
}

/// Tells a suffix such as `v4i32` or `p0i8` from the rest of a longer name.
fn starts_with_type(text: &[u8]) -> bool {
    let word = text.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    matches!(&text[..word], b"bf" | b"f" | b"i" | b"nxv" | b"p" | b"ppcf" | b"v")
        && text.get(word).is_some_and(u8::is_ascii_digit)
}

/// What the LLVM of `version` calls the intrinsic `name`, if that is something else.
pub fn former_name(name: &[u8], version: MlirVersion) -> Option<&'static str> {
    let renamed = FORMER_NAMES.iter().find(|row| version <= row.2 && row.0.as_bytes() == name);
    renamed.map(|&(_, former, _)| former)
}
