//! The attributes that LLVM defines: spelling, argument, and where each may stand.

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

/// Rows are `Case = "keyword", shape, places`.
macro_rules! attributes {
    ($($case:ident = $ll:literal, $shape:ident, $($place:ident)|+;)*) => {
        vocabulary!(AttrKind { $($case = $ll;)* });

        impl AttrKind {
            pub const fn shape(self) -> AttrShape {
                match self { $(Self::$case => AttrShape::$shape),* }
            }

            pub fn places(self) -> AttrPlaces {
                match self { $(Self::$case => $(AttrPlaces::$place)|+),* }
            }
        }
    };
}

attributes! {
    Align = "align", Align, PARAM | RESULT;
    AlignStack = "alignstack", Align, FUNCTION | PARAM | RESULT;
    AllocAlign = "allocalign", Unit, PARAM;
    AllocKind = "allockind", AllocKind, FUNCTION;
    AllocatedPointer = "allocptr", Unit, PARAM;
    AllocSize = "allocsize", AllocSize, FUNCTION;
    AlwaysInline = "alwaysinline", Unit, FUNCTION;
    Builtin = "builtin", Unit, FUNCTION;
    ByRef = "byref", Type, PARAM;
    ByVal = "byval", Type, PARAM;
    Captures = "captures", Captures, PARAM;
    Cold = "cold", Unit, FUNCTION;
    Convergent = "convergent", Unit, FUNCTION;
    CoroElideSafe = "coro_elide_safe", Unit, FUNCTION;
    CoroDestroyOnlyWhenComplete = "coro_only_destroy_when_complete", Unit, FUNCTION;
    DeadOnReturn = "dead_on_return", Unit, PARAM;
    DeadOnReturnBytes = "dead_on_return(N)", Int, PARAM;
    DeadOnUnwind = "dead_on_unwind", Unit, PARAM;
    DenormalFpEnv = "denormal_fpenv", Denormal, FUNCTION;
    Dereferenceable = "dereferenceable", Int, PARAM | RESULT;
    DereferenceableOrNull = "dereferenceable_or_null", Int, PARAM | RESULT;
    DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation", Unit, FUNCTION;
    ElementType = "elementtype", Type, PARAM | RESULT;
    Flatten = "flatten", Unit, FUNCTION;
    FnRetThunkExtern = "fn_ret_thunk_extern", Unit, FUNCTION;
    Hot = "hot", Unit, FUNCTION;
    HybridPatchable = "hybrid_patchable", Unit, FUNCTION;
    ImmArg = "immarg", Unit, PARAM;
    InAlloca = "inalloca", Type, PARAM;
    Initializes = "initializes", Ranges, PARAM;
    InlineHint = "inlinehint", Unit, FUNCTION;
    InReg = "inreg", Unit, PARAM | RESULT;
    JumpTable = "jumptable", Unit, FUNCTION;
    Memory = "memory", Memory, FUNCTION;
    MinSize = "minsize", Unit, FUNCTION;
    MustProgress = "mustprogress", Unit, FUNCTION;
    Naked = "naked", Unit, FUNCTION;
    Nest = "nest", Unit, PARAM;
    NoAlias = "noalias", Unit, PARAM | RESULT;
    NoBuiltin = "nobuiltin", Unit, FUNCTION;
    NoCallback = "nocallback", Unit, FUNCTION;
    NoCfCheck = "nocf_check", Unit, FUNCTION;
    NoCreateUndefOrPoison = "nocreateundeforpoison", Unit, FUNCTION;
    NoDivergenceSource = "nodivergencesource", Unit, FUNCTION;
    NoDuplicate = "noduplicate", Unit, FUNCTION;
    NoExt = "noext", Unit, PARAM | RESULT;
    NoFpClass = "nofpclass", FpClass, PARAM | RESULT;
    NoFree = "nofree", Unit, FUNCTION | PARAM;
    NoImplicitFloat = "noimplicitfloat", Unit, FUNCTION;
    NoInline = "noinline", Unit, FUNCTION;
    NoIpa = "noipa", Unit, FUNCTION;
    NoMerge = "nomerge", Unit, FUNCTION;
    NonLazyBind = "nonlazybind", Unit, FUNCTION;
    NonNull = "nonnull", Unit, PARAM | RESULT;
    NoOutline = "nooutline", Unit, FUNCTION;
    NoProfile = "noprofile", Unit, FUNCTION;
    NoRecurse = "norecurse", Unit, FUNCTION;
    NoRedZone = "noredzone", Unit, FUNCTION;
    NoReturn = "noreturn", Unit, FUNCTION;
    NoSanitizeBounds = "nosanitize_bounds", Unit, FUNCTION;
    NoSanitizeCoverage = "nosanitize_coverage", Unit, FUNCTION;
    NoSync = "nosync", Unit, FUNCTION;
    NoUndef = "noundef", Unit, PARAM | RESULT;
    NoUnwind = "nounwind", Unit, FUNCTION;
    NullPointerIsValid = "null_pointer_is_valid", Unit, FUNCTION;
    OptimizeForDebugging = "optdebug", Unit, FUNCTION;
    OptForFuzzing = "optforfuzzing", Unit, FUNCTION;
    OptimizeNone = "optnone", Unit, FUNCTION;
    OptimizeForSize = "optsize", Unit, FUNCTION;
    Preallocated = "preallocated", Type, FUNCTION | PARAM;
    PresplitCoroutine = "presplitcoroutine", Unit, FUNCTION;
    Range = "range", Range, PARAM | RESULT;
    ReadNone = "readnone", Unit, PARAM;
    ReadOnly = "readonly", Unit, PARAM;
    Returned = "returned", Unit, PARAM;
    ReturnsTwice = "returns_twice", Unit, FUNCTION;
    SafeStack = "safestack", Unit, FUNCTION;
    SanitizeAddress = "sanitize_address", Unit, FUNCTION;
    SanitizeAllocToken = "sanitize_alloc_token", Unit, FUNCTION;
    SanitizeHwAddress = "sanitize_hwaddress", Unit, FUNCTION;
    SanitizeMemory = "sanitize_memory", Unit, FUNCTION;
    SanitizeMemTag = "sanitize_memtag", Unit, FUNCTION;
    SanitizeNumericalStability = "sanitize_numerical_stability", Unit, FUNCTION;
    SanitizeRealtime = "sanitize_realtime", Unit, FUNCTION;
    SanitizeRealtimeBlocking = "sanitize_realtime_blocking", Unit, FUNCTION;
    SanitizeThread = "sanitize_thread", Unit, FUNCTION;
    SanitizeType = "sanitize_type", Unit, FUNCTION;
    ShadowCallStack = "shadowcallstack", Unit, FUNCTION;
    SExt = "signext", Unit, PARAM | RESULT;
    SkipProfile = "skipprofile", Unit, FUNCTION;
    Speculatable = "speculatable", Unit, FUNCTION;
    SpeculativeLoadHardening = "speculative_load_hardening", Unit, FUNCTION;
    StructRet = "sret", Type, PARAM;
    StackProtect = "ssp", Unit, FUNCTION;
    StackProtectReq = "sspreq", Unit, FUNCTION;
    StackProtectStrong = "sspstrong", Unit, FUNCTION;
    StrictFP = "strictfp", Unit, FUNCTION;
    SwiftAsync = "swiftasync", Unit, PARAM;
    SwiftError = "swifterror", Unit, PARAM;
    SwiftSelf = "swiftself", Unit, PARAM;
    UwTable = "uwtable", UwTable, FUNCTION;
    VScaleRange = "vscale_range", VScaleRange, FUNCTION;
    WillReturn = "willreturn", Unit, FUNCTION;
    Writable = "writable", Unit, PARAM;
    WriteOnly = "writeonly", Unit, PARAM;
    ZExt = "zeroext", Unit, PARAM | RESULT;
}
