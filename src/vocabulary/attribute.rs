//! The attributes that LLVM defines: spelling, argument, where each may stand, and its weight.

use super::Weight;
use super::release::LlvmVersion;

/// What an attribute takes, and how [`crate::ir::AttrValue::Int`] encodes it (as LLVM does).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrShape {
    Unit,
    Int,
    /// In bytes.
    Align,
    Type,
    Range,
    Ranges,
    /// The bits of [`ALLOC_KINDS`].
    AllocKind,
    /// The size argument in the high half; the count argument, or all ones, in the low.
    AllocSize,
    /// Two bits of [`MOD_REF`] for each of [`MEMORY_LOCATIONS`], lowest first.
    Memory,
    /// The bits of [`FP_CLASSES`].
    FpClass,
    /// Four bits of [`CAPTURES`] for the return value, under four for every other way.
    Captures,
    /// 1 for `sync`, 2 for `async`.
    UwTable,
    /// The minimum in the high half; the maximum, or zero, in the low.
    VScaleRange,
    /// Two bits of [`DENORMAL_MODES`] for results and two for inputs, lowest first, and above them
    /// the same for `float`.
    Denormal,
}

/// Each mode as `denormal_fpenv` spells it, and as `"denormal-fp-math"` did before LLVM 23.
pub const DENORMAL_MODES: [(&str, &str); 4] = [
    ("ieee", "ieee"),
    ("preservesign", "preserve-sign"),
    ("positivezero", "positive-zero"),
    ("dynamic", "dynamic"),
];

pub const MOD_REF: [&str; 4] = ["none", "read", "write", "readwrite"];

/// Each location as LLVM and as the dialect spell it. LLVM has no keyword for `other`.
pub const MEMORY_LOCATIONS: [(&str, &str); 6] = [
    ("argmem", "argMem"),
    ("inaccessiblemem", "inaccessibleMem"),
    ("errnomem", "errnoMem"),
    ("other", "other"),
    ("target_mem0", "targetMem0"),
    ("target_mem1", "targetMem1"),
];

/// The bits of [`MOD_REF`] that the value of `memory` has for `argmem`, and for `other`.
pub fn argument_and_other_effects(memory: u64) -> (u64, u64) {
    (memory & 3, memory >> 6 & 3)
}

pub const ALLOC_KINDS: [(&str, u64); 6] = [
    ("alloc", 1),
    ("realloc", 2),
    ("free", 4),
    ("uninitialized", 8),
    ("zeroed", 16),
    ("aligned", 32),
];

/// Wider classes come first, as LLVM prints them.
pub const FP_CLASSES: [(&str, u64); 16] = [
    ("all", 0x3ff),
    ("nan", 0x3),
    ("snan", 0x1),
    ("qnan", 0x2),
    ("inf", 0x204),
    ("ninf", 0x4),
    ("pinf", 0x200),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("norm", 0x108),
    ("nnorm", 0x8),
    ("pnorm", 0x100),
];

/// Wider components come first, as LLVM prints them; `none` is zero.
pub const CAPTURES: [(&str, u64); 4] =
    [("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4)];

bitflags::bitflags! {
    /// Where an attribute may stand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AttrPlaces: u8 {
        const FUNCTION = 1;
        const PARAM = 2;
        const RESULT = 4;
    }
}

/// Rows are `Case = "keyword" #number in bitcode, shape, places, weight`. One that LLVM reads from a
/// function alone has `/ weight` for a call too, and one that LLVM 19 lacks there has `, since release`.
macro_rules! attributes {
    ($(
        $case:ident = $ll:literal $(#$number:literal)?, $shape:ident, $($place:ident)|+,
        $weight:ident $(/ $on_call:ident)? $(, since $release:literal)?;
    )*) => {
        vocabulary!(AttrKind { $($case = $ll;)* });

        impl AttrKind {
            pub fn from_bitcode(number: u64) -> Option<Self> {
                match number { $($($number => Some(Self::$case),)?)* _ => None }
            }

            /// The first LLVM that takes it by name on a function.
            pub fn since(self) -> LlvmVersion {
                LlvmVersion(match self { $(Self::$case => [$($release,)? 0][0]),* })
            }

            pub const fn shape(self) -> AttrShape {
                match self { $(Self::$case => AttrShape::$shape),* }
            }

            pub fn places(self) -> AttrPlaces {
                match self { $(Self::$case => $(AttrPlaces::$place)|+),* }
            }

            pub const fn weight(self, on_call: bool) -> Weight {
                match self {
                    $(Self::$case if on_call => [$(Weight::$on_call,)? Weight::$weight][0],)*
                    $(Self::$case => Weight::$weight,)*
                }
            }
        }
    };
}

attributes! {
    Align = "align" #1, Align, PARAM | RESULT, Hint;
    AlignStack = "alignstack" #25, Align, FUNCTION | PARAM | RESULT, Meaning;
    AllocAlign = "allocalign" #80, Unit, PARAM, Hint;
    AllocKind = "allockind" #82, AllocKind, FUNCTION, Hint;
    AllocatedPointer = "allocptr" #81, Unit, PARAM, Hint;
    AllocSize = "allocsize" #51, AllocSize, FUNCTION, Hint;
    AlwaysInline = "alwaysinline" #2, Unit, FUNCTION, Degrades;
    Builtin = "builtin" #35, Unit, FUNCTION, Hint;
    ByRef = "byref" #69, Type, PARAM, Meaning;
    ByVal = "byval" #3, Type, PARAM, Meaning;
    Captures = "captures" #102, Captures, PARAM, Hint;
    Cold = "cold" #36, Unit, FUNCTION, Hint;
    Convergent = "convergent" #43, Unit, FUNCTION, Meaning;
    CoroElideSafe = "coro_elide_safe" #98, Unit, FUNCTION, Degrades, since 20;
    CoroDestroyOnlyWhenComplete = "coro_only_destroy_when_complete" #90, Unit, FUNCTION, Hint;
    DeadOnReturn = "dead_on_return" #103, Unit, PARAM, Hint;
    DeadOnReturnBytes = "dead_on_return(N)", Int, PARAM, Hint;
    DeadOnUnwind = "dead_on_unwind" #91, Unit, PARAM, Hint;
    DenormalFpEnv = "denormal_fpenv" #106, Denormal, FUNCTION, Meaning / Hint, since 23;
    Dereferenceable = "dereferenceable" #41, Int, PARAM | RESULT, Hint;
    DereferenceableOrNull = "dereferenceable_or_null" #42, Int, PARAM | RESULT, Hint;
    DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation" #78, Unit, FUNCTION, Meaning / Hint;
    ElementType = "elementtype" #77, Type, PARAM | RESULT, Meaning;
    Flatten = "flatten" #108, Unit, FUNCTION, Degrades / Hint, since 23;
    FnRetThunkExtern = "fn_ret_thunk_extern" #84, Unit, FUNCTION, Meaning / Hint;
    Hot = "hot" #72, Unit, FUNCTION, Hint;
    HybridPatchable = "hybrid_patchable" #95, Unit, FUNCTION, Meaning / Hint;
    ImmArg = "immarg" #60, Unit, PARAM, Hint;
    InAlloca = "inalloca" #38, Type, PARAM, Meaning;
    Initializes = "initializes" #94, Ranges, PARAM, Hint;
    InlineHint = "inlinehint" #4, Unit, FUNCTION, Hint;
    InReg = "inreg" #5, Unit, PARAM | RESULT, Meaning;
    JumpTable = "jumptable" #40, Unit, FUNCTION, Hint;
    Memory = "memory" #86, Memory, FUNCTION, Hint;
    MinSize = "minsize" #6, Unit, FUNCTION, Degrades / Hint;
    MustProgress = "mustprogress" #70, Unit, FUNCTION, Hint;
    Naked = "naked" #7, Unit, FUNCTION, Meaning / Hint;
    Nest = "nest" #8, Unit, PARAM, Meaning;
    NoAlias = "noalias" #9, Unit, PARAM | RESULT, Hint;
    NoBuiltin = "nobuiltin" #10, Unit, FUNCTION, Meaning;
    NoCallback = "nocallback" #71, Unit, FUNCTION, Hint;
    NoCfCheck = "nocf_check" #56, Unit, FUNCTION, Meaning;
    NoCreateUndefOrPoison = "nocreateundeforpoison" #105, Unit, FUNCTION, Hint, since 22;
    NoDivergenceSource = "nodivergencesource" #100, Unit, FUNCTION, Hint, since 20;
    NoDuplicate = "noduplicate" #12, Unit, FUNCTION, Meaning;
    NoExt = "noext" #99, Unit, PARAM | RESULT, Meaning;
    NoFpClass = "nofpclass" #87, FpClass, PARAM | RESULT, Hint;
    NoFree = "nofree" #62, Unit, FUNCTION | PARAM, Hint;
    NoImplicitFloat = "noimplicitfloat" #13, Unit, FUNCTION, Meaning / Hint;
    NoInline = "noinline" #14, Unit, FUNCTION, Degrades / Hint;
    // LLVM 23 has it, but the builds of MLIR 23 that compilers ship are older.
    NoIpa = "noipa" #109, Unit, FUNCTION, Degrades / Hint, since 24;
    NoMerge = "nomerge" #66, Unit, FUNCTION, Degrades;
    NonLazyBind = "nonlazybind" #15, Unit, FUNCTION, Degrades / Hint;
    NonNull = "nonnull" #39, Unit, PARAM | RESULT, Hint;
    NoOutline = "nooutline" #107, Unit, FUNCTION, Degrades / Hint, since 23;
    NoProfile = "noprofile" #73, Unit, FUNCTION, Meaning / Hint;
    NoRecurse = "norecurse" #48, Unit, FUNCTION, Hint;
    NoRedZone = "noredzone" #16, Unit, FUNCTION, Meaning / Hint;
    NoReturn = "noreturn" #17, Unit, FUNCTION, Hint;
    NoSanitizeBounds = "nosanitize_bounds" #79, Unit, FUNCTION, Meaning / Hint;
    NoSanitizeCoverage = "nosanitize_coverage" #76, Unit, FUNCTION, Meaning / Hint;
    NoSync = "nosync" #63, Unit, FUNCTION, Hint;
    NoUndef = "noundef" #68, Unit, PARAM | RESULT, Hint;
    NoUnwind = "nounwind" #18, Unit, FUNCTION, Hint;
    NullPointerIsValid = "null_pointer_is_valid" #67, Unit, FUNCTION, Meaning / Hint;
    OptimizeForDebugging = "optdebug" #88, Unit, FUNCTION, Degrades / Hint;
    OptForFuzzing = "optforfuzzing" #57, Unit, FUNCTION, Degrades / Hint;
    OptimizeNone = "optnone" #37, Unit, FUNCTION, Degrades / Hint;
    OptimizeForSize = "optsize" #19, Unit, FUNCTION, Degrades / Hint;
    Preallocated = "preallocated" #65, Type, FUNCTION | PARAM, Meaning;
    PresplitCoroutine = "presplitcoroutine" #83, Unit, FUNCTION, Meaning / Hint;
    Range = "range" #92, Range, PARAM | RESULT, Hint;
    ReadNone = "readnone" #20, Unit, PARAM, Hint;
    ReadOnly = "readonly" #21, Unit, PARAM, Hint;
    Returned = "returned" #22, Unit, PARAM, Hint;
    ReturnsTwice = "returns_twice" #23, Unit, FUNCTION, Meaning;
    SafeStack = "safestack" #44, Unit, FUNCTION, Meaning / Hint;
    SanitizeAddress = "sanitize_address" #30, Unit, FUNCTION, Meaning / Hint;
    SanitizeAllocToken = "sanitize_alloc_token" #104, Unit, FUNCTION, Meaning / Hint, since 22;
    SanitizeHwAddress = "sanitize_hwaddress" #55, Unit, FUNCTION, Meaning / Hint;
    SanitizeMemory = "sanitize_memory" #32, Unit, FUNCTION, Meaning / Hint;
    SanitizeMemTag = "sanitize_memtag" #64, Unit, FUNCTION, Meaning / Hint;
    SanitizeNumericalStability = "sanitize_numerical_stability" #93, Unit, FUNCTION, Meaning / Hint;
    SanitizeRealtime = "sanitize_realtime" #96, Unit, FUNCTION, Meaning / Hint, since 20;
    SanitizeRealtimeBlocking = "sanitize_realtime_blocking" #97, Unit, FUNCTION, Meaning / Hint, since 20;
    SanitizeThread = "sanitize_thread" #31, Unit, FUNCTION, Meaning / Hint;
    SanitizeType = "sanitize_type" #101, Unit, FUNCTION, Meaning / Hint, since 20;
    ShadowCallStack = "shadowcallstack" #58, Unit, FUNCTION, Meaning / Hint;
    SExt = "signext" #24, Unit, PARAM | RESULT, Meaning;
    SkipProfile = "skipprofile" #85, Unit, FUNCTION, Degrades / Hint;
    Speculatable = "speculatable" #53, Unit, FUNCTION, Hint;
    SpeculativeLoadHardening = "speculative_load_hardening" #59, Unit, FUNCTION, Meaning / Hint;
    StructRet = "sret" #29, Type, PARAM, Meaning;
    StackProtect = "ssp" #26, Unit, FUNCTION, Meaning / Hint;
    StackProtectReq = "sspreq" #27, Unit, FUNCTION, Meaning / Hint;
    StackProtectStrong = "sspstrong" #28, Unit, FUNCTION, Meaning / Hint;
    StrictFP = "strictfp" #54, Unit, FUNCTION, Meaning;
    SwiftAsync = "swiftasync" #75, Unit, PARAM, Meaning;
    SwiftError = "swifterror" #47, Unit, PARAM, Meaning;
    SwiftSelf = "swiftself" #46, Unit, PARAM, Meaning;
    UwTable = "uwtable" #33, UwTable, FUNCTION, Meaning / Hint;
    VScaleRange = "vscale_range" #74, VScaleRange, FUNCTION, Hint;
    WillReturn = "willreturn" #61, Unit, FUNCTION, Hint;
    Writable = "writable" #89, Unit, PARAM, Hint;
    WriteOnly = "writeonly" #52, Unit, PARAM, Hint;
    ZExt = "zeroext" #34, Unit, PARAM | RESULT, Meaning;
}
