//! What each release of MLIR has, as far as operations, types and globals go.
//!
//! Attributes, metadata and intrinsics have a release column in their own tables.

use MlirVersion::{V19, V20, V21, V22, V23};

use super::{AttrKind, RmwOp};

/// The release of MLIR that will read the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum MlirVersion {
    /// MLIR 19.
    V19 = 19,
    /// MLIR 20.
    V20,
    /// MLIR 21.
    V21,
    /// MLIR 22.
    #[default]
    V22,
    /// MLIR 23.
    V23,
}

/// A release of LLVM, by its number. What it knows is another matter than what the dialect holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LlvmVersion(pub u32);

/// The releases of MLIR in which a row holds. Without an end, it holds in those to come too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releases {
    first: u8,
    last: u8,
}

impl Releases {
    pub const ALL: Self = Self { first: 0, last: u8::MAX };

    pub const NONE: Self = Self { first: u8::MAX, last: 0 };

    pub const fn since(self, first: MlirVersion) -> Self {
        Self { first: first as u8, ..self }
    }

    pub const fn until(self, last: MlirVersion) -> Self {
        Self { last: last as u8, ..self }
    }

    #[inline]
    pub const fn contains(self, release: MlirVersion) -> bool {
        self.first <= release as u8 && release as u8 <= self.last
    }
}

/// Rows are `Feature = the first release that has it`.
macro_rules! features {
    ($($(#[$doc:meta])* $case:ident = $since:ident;)*) => {
        /// Something that not every supported release of the dialect has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($(#[$doc])* $case),* }

        impl Feature {
            pub const fn since(self) -> MlirVersion {
                match self { $(Self::$case => $since),* }
            }
        }
    };
}

features! {
    OperandBundles = V20;
    ExternallyInitialized = V20;
    VaArg = V20;
    X86Amx = V20;
    /// OpenCL's kernel attachments, such as `!reqd_work_group_size`.
    KernelMetadata = V20;
    /// `dbg_exprs`, in place of a single `dbg_expr`.
    ManyGlobalExpressions = V20;
    /// `key = value` in `dlti.dl_spec`, in place of `#dlti.dl_entry<key, value>`.
    ShortLayoutEntries = V20;
    /// Negative cases of a `switch`, whatever their size; earlier, cases are unsigned.
    SignedCases = V20;
    /// The exporter gives a phi the location of its block argument.
    PhiLocations = V20;
    /// The exporter keeps the fast-math flags of an operation that gives a struct.
    StructFastMath = V20;
    /// The exporter finds the right type for an indirect invoke that passes block arguments.
    IndirectInvokeType = V20;
    Aliases = V21;
    /// `llvm.blockaddress`, `llvm.blocktag` and `llvm.indirectbr`.
    BlockAddresses = V21;
    DsoLocalEquivalent = V21;
    /// Attributes on the arguments and results of calls.
    CallSiteAttributes = V21;
    /// `alignstack` on a parameter that is not a pointer.
    StackAlignedValues = V21;
    /// The exporter writes `frame_pointer` on a declaration too.
    DeclaredFramePointer = V21;
    /// Empty entries in the `operand_attrs` of inline assembly.
    SparseAsmAttributes = V21;
    /// `vector<2x!llvm.ptr>`, in place of `!llvm.vec<2 x ptr>`.
    BuiltinVectors = V21;
    /// The mangling mode, function-pointer alignment and native widths in `dlti.dl_spec`.
    MoreLayoutEntries = V21;
    /// LLVM tells `errno` from other memory. The dialect does so only with `AllMemoryLocations`.
    ErrnoMemory = V21;
    AllMemoryLocations = V22;
    IFuncs = V22;
    /// `llvm.coro.end` gives nothing; earlier, an `i1`.
    VoidCoroEnd = V22;
    ModuleAsm = V22;
    /// `target_specific_attrs` on a global variable.
    VariableAttributes = V22;
    Mmra = V22;
    /// The exporter does not crash on a TBAA root without a name.
    NamelessTbaaRoot = V22;
    /// The `"frame-pointer"` value `non-leaf-no-reserve`.
    UnreservedFramePointer = V22;
}

impl MlirVersion {
    pub(crate) const ALL: &[Self] = &[V19, V20, V21, V22, V23];

    /// The LLVM that this release exports to.
    pub(crate) fn llvm(self) -> LlvmVersion {
        LlvmVersion(self as u32)
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        self >= feature.since()
    }

    pub(crate) fn has_rmw(self, op: RmwOp) -> bool {
        self >= match op {
            RmwOp::USubCond | RmwOp::USubSat => V20,
            RmwOp::FMaximum | RmwOp::FMinimum => V21,
            RmwOp::FMaximumNum | RmwOp::FMinimumNum => return false,
            _ => V19,
        }
    }

    /// Whether the LLVM of this release knows a function attribute that is passed through by name.
    pub(crate) fn knows(self, kind: AttrKind) -> bool {
        self.llvm() >= kind.since()
    }
}
