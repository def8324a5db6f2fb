//! The attributes that LLVM defines: spelling, argument, where each may stand, and its weight.

use super::Weight;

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

/// Rows are `Case = "keyword", shape, places, weight`. One that LLVM reads from a function alone
/// has `/ weight` for a call too.
macro_rules! attributes {
    ($($case:ident = $ll:literal, $shape:ident, $($place:ident)|+, $weight:ident $(/ $on_call:ident)?;)*) => {
        vocabulary!(AttrKind { $($case = $ll;)* });

        impl AttrKind {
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
    Align = "align", Align, PARAM | RESULT, Hint;
    AlignStack = "alignstack", Align, FUNCTION | PARAM | RESULT, Meaning;
    AllocAlign = "allocalign", Unit, PARAM, Hint;
    AllocKind = "allockind", AllocKind, FUNCTION, Hint;
    AllocatedPointer = "allocptr", Unit, PARAM, Hint;
    AllocSize = "allocsize", AllocSize, FUNCTION, Hint;
    AlwaysInline = "alwaysinline", Unit, FUNCTION, Degrades;
    Builtin = "builtin", Unit, FUNCTION, Hint;
    ByRef = "byref", Type, PARAM, Meaning;
    ByVal = "byval", Type, PARAM, Meaning;
    Captures = "captures", Captures, PARAM, Hint;
    Cold = "cold", Unit, FUNCTION, Hint;
    Convergent = "convergent", Unit, FUNCTION, Meaning;
    CoroElideSafe = "coro_elide_safe", Unit, FUNCTION, Degrades;
    CoroDestroyOnlyWhenComplete = "coro_only_destroy_when_complete", Unit, FUNCTION, Hint;
    DeadOnReturn = "dead_on_return", Unit, PARAM, Hint;
    DeadOnReturnBytes = "dead_on_return(N)", Int, PARAM, Hint;
    DeadOnUnwind = "dead_on_unwind", Unit, PARAM, Hint;
    DenormalFpEnv = "denormal_fpenv", Denormal, FUNCTION, Meaning / Hint;
    Dereferenceable = "dereferenceable", Int, PARAM | RESULT, Hint;
    DereferenceableOrNull = "dereferenceable_or_null", Int, PARAM | RESULT, Hint;
    DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation", Unit, FUNCTION, Meaning / Hint;
    ElementType = "elementtype", Type, PARAM | RESULT, Meaning;
    Flatten = "flatten", Unit, FUNCTION, Degrades / Hint;
    FnRetThunkExtern = "fn_ret_thunk_extern", Unit, FUNCTION, Meaning / Hint;
    Hot = "hot", Unit, FUNCTION, Hint;
    HybridPatchable = "hybrid_patchable", Unit, FUNCTION, Meaning / Hint;
    ImmArg = "immarg", Unit, PARAM, Hint;
    InAlloca = "inalloca", Type, PARAM, Meaning;
    Initializes = "initializes", Ranges, PARAM, Hint;
    InlineHint = "inlinehint", Unit, FUNCTION, Hint;
    InReg = "inreg", Unit, PARAM | RESULT, Meaning;
    JumpTable = "jumptable", Unit, FUNCTION, Hint;
    Memory = "memory", Memory, FUNCTION, Hint;
    MinSize = "minsize", Unit, FUNCTION, Degrades / Hint;
    MustProgress = "mustprogress", Unit, FUNCTION, Hint;
    Naked = "naked", Unit, FUNCTION, Meaning / Hint;
    Nest = "nest", Unit, PARAM, Meaning;
    NoAlias = "noalias", Unit, PARAM | RESULT, Hint;
    NoBuiltin = "nobuiltin", Unit, FUNCTION, Meaning;
    NoCallback = "nocallback", Unit, FUNCTION, Hint;
    NoCfCheck = "nocf_check", Unit, FUNCTION, Meaning;
    NoCreateUndefOrPoison = "nocreateundeforpoison", Unit, FUNCTION, Hint;
    NoDivergenceSource = "nodivergencesource", Unit, FUNCTION, Hint;
    NoDuplicate = "noduplicate", Unit, FUNCTION, Meaning;
    NoExt = "noext", Unit, PARAM | RESULT, Meaning;
    NoFpClass = "nofpclass", FpClass, PARAM | RESULT, Hint;
    NoFree = "nofree", Unit, FUNCTION | PARAM, Hint;
    NoImplicitFloat = "noimplicitfloat", Unit, FUNCTION, Meaning / Hint;
    NoInline = "noinline", Unit, FUNCTION, Degrades / Hint;
    NoIpa = "noipa", Unit, FUNCTION, Degrades / Hint;
    NoMerge = "nomerge", Unit, FUNCTION, Degrades;
    NonLazyBind = "nonlazybind", Unit, FUNCTION, Degrades / Hint;
    NonNull = "nonnull", Unit, PARAM | RESULT, Hint;
    NoOutline = "nooutline", Unit, FUNCTION, Degrades / Hint;
    NoProfile = "noprofile", Unit, FUNCTION, Meaning / Hint;
    NoRecurse = "norecurse", Unit, FUNCTION, Hint;
    NoRedZone = "noredzone", Unit, FUNCTION, Meaning / Hint;
    NoReturn = "noreturn", Unit, FUNCTION, Hint;
    NoSanitizeBounds = "nosanitize_bounds", Unit, FUNCTION, Meaning / Hint;
    NoSanitizeCoverage = "nosanitize_coverage", Unit, FUNCTION, Meaning / Hint;
    NoSync = "nosync", Unit, FUNCTION, Hint;
    NoUndef = "noundef", Unit, PARAM | RESULT, Hint;
    NoUnwind = "nounwind", Unit, FUNCTION, Hint;
    NullPointerIsValid = "null_pointer_is_valid", Unit, FUNCTION, Meaning / Hint;
    OptimizeForDebugging = "optdebug", Unit, FUNCTION, Degrades / Hint;
    OptForFuzzing = "optforfuzzing", Unit, FUNCTION, Degrades / Hint;
    OptimizeNone = "optnone", Unit, FUNCTION, Degrades / Hint;
    OptimizeForSize = "optsize", Unit, FUNCTION, Degrades / Hint;
    Preallocated = "preallocated", Type, FUNCTION | PARAM, Meaning;
    PresplitCoroutine = "presplitcoroutine", Unit, FUNCTION, Meaning / Hint;
    Range = "range", Range, PARAM | RESULT, Hint;
    ReadNone = "readnone", Unit, PARAM, Hint;
    ReadOnly = "readonly", Unit, PARAM, Hint;
    Returned = "returned", Unit, PARAM, Hint;
    ReturnsTwice = "returns_twice", Unit, FUNCTION, Meaning;
    SafeStack = "safestack", Unit, FUNCTION, Meaning / Hint;
    SanitizeAddress = "sanitize_address", Unit, FUNCTION, Meaning / Hint;
    SanitizeAllocToken = "sanitize_alloc_token", Unit, FUNCTION, Meaning / Hint;
    SanitizeHwAddress = "sanitize_hwaddress", Unit, FUNCTION, Meaning / Hint;
    SanitizeMemory = "sanitize_memory", Unit, FUNCTION, Meaning / Hint;
    SanitizeMemTag = "sanitize_memtag", Unit, FUNCTION, Meaning / Hint;
    SanitizeNumericalStability = "sanitize_numerical_stability", Unit, FUNCTION, Meaning / Hint;
    SanitizeRealtime = "sanitize_realtime", Unit, FUNCTION, Meaning / Hint;
    SanitizeRealtimeBlocking = "sanitize_realtime_blocking", Unit, FUNCTION, Meaning / Hint;
    SanitizeThread = "sanitize_thread", Unit, FUNCTION, Meaning / Hint;
    SanitizeType = "sanitize_type", Unit, FUNCTION, Meaning / Hint;
    ShadowCallStack = "shadowcallstack", Unit, FUNCTION, Meaning / Hint;
    SExt = "signext", Unit, PARAM | RESULT, Meaning;
    SkipProfile = "skipprofile", Unit, FUNCTION, Degrades / Hint;
    Speculatable = "speculatable", Unit, FUNCTION, Hint;
    SpeculativeLoadHardening = "speculative_load_hardening", Unit, FUNCTION, Meaning / Hint;
    StructRet = "sret", Type, PARAM, Meaning;
    StackProtect = "ssp", Unit, FUNCTION, Meaning / Hint;
    StackProtectReq = "sspreq", Unit, FUNCTION, Meaning / Hint;
    StackProtectStrong = "sspstrong", Unit, FUNCTION, Meaning / Hint;
    StrictFP = "strictfp", Unit, FUNCTION, Meaning;
    SwiftAsync = "swiftasync", Unit, PARAM, Meaning;
    SwiftError = "swifterror", Unit, PARAM, Meaning;
    SwiftSelf = "swiftself", Unit, PARAM, Meaning;
    UwTable = "uwtable", UwTable, FUNCTION, Meaning / Hint;
    VScaleRange = "vscale_range", VScaleRange, FUNCTION, Hint;
    WillReturn = "willreturn", Unit, FUNCTION, Hint;
    Writable = "writable", Unit, PARAM, Hint;
    WriteOnly = "writeonly", Unit, PARAM, Hint;
    ZExt = "zeroext", Unit, PARAM | RESULT, Meaning;
}
