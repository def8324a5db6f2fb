//! The operations of `func`, `arith`, `math`, `cf` and `scf` that raising writes. They are not read.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Step::{
    Bare, Flag, FunctionType, If, KeyedAttributes, Name, Operand, Operands, Region, Successor,
    Type, Value,
};
use super::{
    ATTRIBUTES, Absent, COLON, COMMA, Cases, Enum, Generic, Key as K, Odd, Opcode, RESULT, Row,
    Slot, Step, llvm, slot, text,
};
use crate::mlir::op::{Attr, TypeId};
use crate::vocabulary::Flags;
use crate::vocabulary::release::MlirVersion::{V22, V23};
use crate::vocabulary::release::Releases;

/// Syntax that has a printer of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `private`, if the symbol is.
    Visibility,
    /// `%i = %from to %to step %by iter_args(%a = %first)`.
    Counting,
    /// `-> (i32, f64)`, if there are results.
    Results,
    /// `else { ... }`, if that region has a block.
    Else,
    /// `[default: ^a, 1: ^b]`.
    Cases,
}

pub static OVERFLOW: Enum = Enum {
    generic: Generic::Wrapped("arith.overflow"),
    cases: Cases::Flags {
        words: &[("nsw", 1, Flags::NSW), ("nuw", 2, Flags::NUW)],
        separator: ", ",
    },
};
pub static FAST_MATH: Enum = Enum {
    generic: Generic::Wrapped("arith.fastmath"),
    cases: Cases::Flags {
        words: &[
            ("fast", 127, Flags::FAST),
            ("reassoc", 1, Flags::REASSOC),
            ("nnan", 2, Flags::NNAN),
            ("ninf", 4, Flags::NINF),
            ("nsz", 8, Flags::NSZ),
            ("arcp", 16, Flags::ARCP),
            ("contract", 32, Flags::CONTRACT),
            ("afn", 64, Flags::AFN),
        ],
        separator: ",",
    },
};
/// Numbered as the LLVM dialect's are.
pub static FLOAT_PREDICATES: Enum = Enum {
    generic: Generic::Number(TypeId::I64),
    cases: Cases::Listed(&[
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult",
        "ule", "une", "uno", "true",
    ]),
};

const fn odd(syntax: Syntax) -> Step {
    Step::Odd(Odd::Raised(syntax))
}

const WRAPS: Slot = slot(K::ArithOverflow).or(Attr::Case(&OVERFLOW, 0));
const FAST: Slot = slot(K::ArithFastMath).or(Attr::Case(&FAST_MATH, 0));
const SEGMENTS: Slot = slot(K::Segments).derived(Absent::Segments);
const IF_WRAPS: Step =
    If(K::ArithOverflow, &[text(" overflow"), text("<"), Bare(K::ArithOverflow), text(">")]);
const IF_FAST: Step =
    If(K::ArithFastMath, &[text(" fastmath"), text("<"), Bare(K::ArithFastMath), text(">")]);
const RESULT_TYPE: Step = Type(&[RESULT]);

const PLAIN: Row = Row::custom(&[Operands, ATTRIBUTES, COLON, RESULT_TYPE]);
const WRAPPING: Row =
    Row::custom(&[Operands, IF_WRAPS, ATTRIBUTES, COLON, RESULT_TYPE]).with(&[WRAPS]);
const FLOATING: Row =
    Row::custom(&[Operands, IF_FAST, ATTRIBUTES, COLON, RESULT_TYPE]).with(&[FAST]);
const EXACT: Row =
    Row::custom(&[Operands, Flag(K::IsExact, "exact"), ATTRIBUTES, COLON, RESULT_TYPE])
        .with(&[slot(K::IsExact)]);
#[rustfmt::skip]
const CAST: Row = Row::custom(&[
    Operand(0), Flag(K::NonNeg, "nneg"), IF_WRAPS, ATTRIBUTES, COLON, Type(&[0]), text(" to"), RESULT_TYPE,
]);
const NON_NEGATIVE: Row = CAST.with(&[slot(K::NonNeg).since(V23)]);
const TERMINATOR: Row = Row::custom(&[ATTRIBUTES, Step::Odd(Odd::TypedOperands)]);

/// Rows are `STATIC = "name" row`, then after `for` the operation that says the same with the same
/// operands, if there is one.
macro_rules! operations {
    ($($row:ident = $name:literal $value:expr $(, for $lower:literal)?;)*) => {
        $(pub static $row: Row = $value.named($name, Opcode::Other).since(V22);)*
        static COUNTERPARTS: &[(&str, &Row)] = &[$($(($lower, &$row),)?)*];
    };
}

operations! {
    FUNC = "func.func" Row::custom(&[odd(Syntax::Visibility), Name, Step::Odd(Odd::Signature), KeyedAttributes, Region(0)])
        .with(&[
            slot(K::SymName), slot(K::SymVisibility), slot(K::FunctionType), slot(K::ArgAttrs), slot(K::ResAttrs),
            slot(K::NO_INLINE),
        ]);
    // The builds that follow MLIR 23 take no property in the dictionary; all take the generic syntax.
    CALL = "func.call" Row {
        custom: Some(Releases::ALL.until(V22)),
        ..Row::custom(&[Step::Odd(Odd::Callee), ATTRIBUTES, COLON, FunctionType])
    }.with(&[slot(K::Callee), slot(K::ArgAttrs), slot(K::ResAttrs), slot(K::NO_INLINE)]), for "llvm.call";
    RETURN = "func.return" TERMINATOR, for "llvm.return";

    BR = "cf.br" Row::custom(&[Successor(0), ATTRIBUTES]), for "llvm.br";
    COND_BR = "cf.cond_br" Row::custom(&[
        Operand(0), If(K::BranchWeights, &[text(" weights"), text("("), Bare(K::BranchWeights), text(")")]), COMMA,
        Successor(0), COMMA, Successor(1), ATTRIBUTES,
    ]).with(&[slot(K::BranchWeights), SEGMENTS]), for "llvm.cond_br";
    SWITCH = "cf.switch" Row::custom(&[Operand(0), COLON, Type(&[0]), COMMA, odd(Syntax::Cases), ATTRIBUTES])
        .with(&[slot(K::CaseValues), slot(K::CaseSegments).derived(Absent::SuccessorSegments(1)), SEGMENTS]),
        for "llvm.switch";

    FOR = "scf.for" Row::custom(&[
        Flag(K::UnsignedCmp, "unsigned"), odd(Syntax::Counting), odd(Syntax::Results), COLON, Type(&[0]), Region(0),
        ATTRIBUTES,
    ]).with(&[slot(K::UnsignedCmp)]);
    IF = "scf.if" Row::custom(&[Operand(0), odd(Syntax::Results), Region(0), odd(Syntax::Else), ATTRIBUTES]);
    EXECUTE_REGION = "scf.execute_region" Row::custom(&[odd(Syntax::Results), Region(0), ATTRIBUTES]);
    YIELD = "scf.yield" TERMINATOR;

    CONSTANT = "arith.constant" Row::custom(&[Step::Attributes(&[K::Value]), Value(K::Value)])
        .with(&[slot(K::Value)]), for "llvm.mlir.constant";
    CMPI = "arith.cmpi" Row::custom(&[Bare(K::IntPredicate), COMMA, Operands, ATTRIBUTES, COLON, Type(&[0])])
        .with(&[slot(K::IntPredicate)]), for "llvm.icmp";
    CMPF = "arith.cmpf" Row::custom(&[Bare(K::ArithPredicate), COMMA, Operands, IF_FAST, ATTRIBUTES, COLON, Type(&[0])])
        .with(&[slot(K::ArithPredicate), FAST]), for "llvm.fcmp";
    SELECT = "arith.select" PLAIN, for "llvm.select";
    SELECT_LANES = "arith.select" Row::custom(&[Operands, ATTRIBUTES, COLON, Type(&[0]), COMMA, RESULT_TYPE]);

    ADDI = "arith.addi" WRAPPING, for "llvm.add";
    SUBI = "arith.subi" WRAPPING, for "llvm.sub";
    MULI = "arith.muli" WRAPPING, for "llvm.mul";
    SHLI = "arith.shli" WRAPPING, for "llvm.shl";
    DIVUI = "arith.divui" EXACT, for "llvm.udiv";
    DIVSI = "arith.divsi" EXACT, for "llvm.sdiv";
    SHRUI = "arith.shrui" EXACT, for "llvm.lshr";
    SHRSI = "arith.shrsi" EXACT, for "llvm.ashr";
    REMUI = "arith.remui" PLAIN, for "llvm.urem";
    REMSI = "arith.remsi" PLAIN, for "llvm.srem";
    ANDI = "arith.andi" PLAIN, for "llvm.and";
    ORI = "arith.ori" PLAIN, for "llvm.or";
    XORI = "arith.xori" PLAIN, for "llvm.xor";
    MAXSI = "arith.maxsi" PLAIN, for "llvm.intr.smax";
    MINSI = "arith.minsi" PLAIN, for "llvm.intr.smin";
    MAXUI = "arith.maxui" PLAIN, for "llvm.intr.umax";
    MINUI = "arith.minui" PLAIN, for "llvm.intr.umin";

    ADDF = "arith.addf" FLOATING, for "llvm.fadd";
    SUBF = "arith.subf" FLOATING, for "llvm.fsub";
    MULF = "arith.mulf" FLOATING, for "llvm.fmul";
    DIVF = "arith.divf" FLOATING, for "llvm.fdiv";
    REMF = "arith.remf" FLOATING, for "llvm.frem";
    NEGF = "arith.negf" FLOATING, for "llvm.fneg";
    MAXNUMF = "arith.maxnumf" FLOATING, for "llvm.intr.maxnum";
    MINNUMF = "arith.minnumf" FLOATING, for "llvm.intr.minnum";
    MAXIMUMF = "arith.maximumf" FLOATING, for "llvm.intr.maximum";
    MINIMUMF = "arith.minimumf" FLOATING, for "llvm.intr.minimum";

    TRUNCI = "arith.trunci" CAST.with(&[WRAPS]), for "llvm.trunc";
    EXTUI = "arith.extui" NON_NEGATIVE, for "llvm.zext";
    EXTSI = "arith.extsi" CAST, for "llvm.sext";
    TRUNCF = "arith.truncf" CAST, for "llvm.fptrunc";
    EXTF = "arith.extf" CAST, for "llvm.fpext";
    FPTOUI = "arith.fptoui" CAST, for "llvm.fptoui";
    FPTOSI = "arith.fptosi" CAST, for "llvm.fptosi";
    UITOFP = "arith.uitofp" NON_NEGATIVE, for "llvm.uitofp";
    SITOFP = "arith.sitofp" CAST, for "llvm.sitofp";
    BITCAST = "arith.bitcast" CAST, for "llvm.bitcast";

    ABSI = "math.absi" PLAIN, for "llvm.intr.abs";
    CTLZ = "math.ctlz" PLAIN, for "llvm.intr.ctlz";
    CTTZ = "math.cttz" PLAIN, for "llvm.intr.cttz";
    CTPOP = "math.ctpop" PLAIN, for "llvm.intr.ctpop";
    ABSF = "math.absf" FLOATING, for "llvm.intr.fabs";
    ACOS = "math.acos" FLOATING, for "llvm.intr.acos";
    ASIN = "math.asin" FLOATING, for "llvm.intr.asin";
    ATAN = "math.atan" FLOATING, for "llvm.intr.atan";
    ATAN2 = "math.atan2" FLOATING, for "llvm.intr.atan2";
    CEIL = "math.ceil" FLOATING, for "llvm.intr.ceil";
    COPYSIGN = "math.copysign" FLOATING, for "llvm.intr.copysign";
    COS = "math.cos" FLOATING, for "llvm.intr.cos";
    COSH = "math.cosh" FLOATING, for "llvm.intr.cosh";
    EXP = "math.exp" FLOATING, for "llvm.intr.exp";
    EXP2 = "math.exp2" FLOATING, for "llvm.intr.exp2";
    FLOOR = "math.floor" FLOATING, for "llvm.intr.floor";
    FMA = "math.fma" FLOATING, for "llvm.intr.fma";
    LOG = "math.log" FLOATING, for "llvm.intr.log";
    LOG10 = "math.log10" FLOATING, for "llvm.intr.log10";
    LOG2 = "math.log2" FLOATING, for "llvm.intr.log2";
    POWF = "math.powf" FLOATING, for "llvm.intr.pow";
    ROUND = "math.round" FLOATING, for "llvm.intr.round";
    ROUNDEVEN = "math.roundeven" FLOATING, for "llvm.intr.roundeven";
    SIN = "math.sin" FLOATING, for "llvm.intr.sin";
    SINH = "math.sinh" FLOATING, for "llvm.intr.sinh";
    SQRT = "math.sqrt" FLOATING, for "llvm.intr.sqrt";
    TAN = "math.tan" FLOATING, for "llvm.intr.tan";
    TANH = "math.tanh" FLOATING, for "llvm.intr.tanh";
    TRUNC = "math.trunc" FLOATING, for "llvm.intr.trunc";
    FPOWI = "math.fpowi" Row::custom(&[Operands, IF_FAST, ATTRIBUTES, COLON, Type(&[0]), COMMA, Type(&[1])])
        .with(&[FAST]), for "llvm.intr.powi";
}

/// The higher operation that says what `row` of the LLVM dialect says, for the types that it takes.
pub fn counterpart(row: &Row) -> Option<&'static Row> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Row>> =
        LazyLock::new(|| COUNTERPARTS.iter().copied().collect());
    BY_NAME.get(row.name).copied()
}

/// The name of a property of `llvm.func`, with the dialect's name before it.
pub fn qualified_name(key: K) -> &'static str {
    static NAMES: LazyLock<FxHashMap<K, String>> = LazyLock::new(|| {
        llvm::FUNC.all_slots().map(|slot| (slot.key, format!("llvm.{}", slot.key.name()))).collect()
    });
    NAMES.get(&key).map_or(key.name(), String::as_str)
}
