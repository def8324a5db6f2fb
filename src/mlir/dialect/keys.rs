//! The properties of operations, and the kinds of value that they take.

use super::nodes::{self, NodeRow};
use super::raised;
use crate::ascii::is_same;
use crate::mlir::op::{Attr, TypeId};
use crate::vocabulary::dialect::{FUNCTION_ATTRS, FunctionAttr};
use crate::vocabulary::release::MlirVersion;
use crate::vocabulary::{
    CallingConv, ComdatKind, Flags, FloatPredicate, IntPredicate, Linkage, MdKind, Ordering, RmwOp,
    TailKind, UnnamedAddr, Visibility,
};

/// What a property holds. Where a kind names one of LLVM's flags or attachments, both directions
/// of the translation need nothing but the row.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Unit,
    /// A unit that stands for this flag.
    Flag(Flags),
    /// A unit that stands for an attachment whose presence is all that it says.
    Mark(MdKind),
    /// The metadata of this attachment.
    Attachment(MdKind),
    Integer,
    /// `array<i32: ...>`.
    Integers(TypeId),
    Enum(&'static Enum),
    Node(&'static NodeRow),
    /// The attribute of this name, which `mlir::metadata` has the row of.
    Metadata(&'static str),
    String,
    Symbol,
    Type,
    Any,
}

/// An enumeration, or a set of flags.
#[derive(Debug)]
pub struct Enum {
    pub generic: Generic,
    pub cases: Cases,
}

/// How a case is written as an attribute.
#[derive(Clone, Copy, Debug)]
pub enum Generic {
    /// `2 : i64`.
    Number(TypeId),
    /// `#llvm.linkage<weak>`, for this name.
    Wrapped(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Cases {
    /// Each keyword at its number; an empty one is a gap.
    Listed(&'static [&'static str]),
    /// By LLVM's numbers.
    Conventions,
    /// Each keyword with its bits and its meaning, in the order of printing; no bits is `none`.
    Flags { words: &'static [(&'static str, u32, Flags)], separator: &'static str },
}

impl Enum {
    /// The keyword of a case. A set of flags has none.
    #[inline]
    pub fn word(&self, number: u32) -> Option<&'static str> {
        match self.cases {
            Cases::Listed(words) => words.get(number as usize).copied().filter(|it| !it.is_empty()),
            Cases::Conventions => CallingConv(u16::try_from(number).ok()?).mlir(),
            Cases::Flags { .. } => None,
        }
    }

    /// The number of a case, or the bits of one flag.
    pub fn number(&self, word: &[u8]) -> Option<u32> {
        let is_word = |case: &str| is_same(case.as_bytes(), word);
        match self.cases {
            Cases::Listed(words) => words.iter().position(|case| is_word(case)).map(|at| at as u32),
            Cases::Conventions => CallingConv::from_mlir(word).map(|found| found.0.into()),
            Cases::Flags { .. } if word == b"none" => Some(0),
            Cases::Flags { words, .. } => words.iter().find(|it| is_word(it.0)).map(|it| it.1),
        }
    }

    /// The case with this keyword.
    pub fn case(&'static self, word: &str) -> Option<Attr> {
        Some(Attr::Case(self, self.number(word.as_bytes())?))
    }

    /// The bits for those of `flags` that this set has, and which those are.
    #[inline]
    pub fn bits(&self, flags: Flags) -> (u32, Flags) {
        let Cases::Flags { words, .. } = self.cases else { return (0, Flags::empty()) };
        let held = words.iter().filter(|word| flags.contains(word.2));
        held.fold((0, Flags::empty()), |all, word| (all.0 | word.1, all.1 | word.2))
    }

    /// The fewest keywords that make up `bits`, each with its meaning.
    #[inline]
    pub fn flags(&self, mut bits: u32) -> impl Iterator<Item = (&'static str, Flags)> + use<> {
        let words = if let Cases::Flags { words, .. } = self.cases { words } else { &[] };
        words.iter().filter_map(move |&(word, own, flags)| {
            let is_set = bits & own == own;
            bits &= if is_set { !own } else { !0 };
            is_set.then_some((word, flags))
        })
    }
}

/// The keywords of a vocabulary whose cases are in the order of the dialect's numbers.
macro_rules! words_of {
    ($vocabulary:ident) => {
        &const {
            let (mut words, mut at) = ([""; $vocabulary::ALL.len()], 0);
            while at < words.len() {
                words[at] = $vocabulary::ALL[at].mlir();
                at += 1;
            }
            words
        }
    };
}

const fn numbered(words: &'static [&'static str]) -> Enum {
    Enum { generic: Generic::Number(TypeId::I64), cases: Cases::Listed(words) }
}

const fn wrapped(name: &'static str, words: &'static [&'static str]) -> Enum {
    Enum { generic: Generic::Wrapped(name), cases: Cases::Listed(words) }
}

pub static INT_PREDICATES: Enum = numbered(words_of!(IntPredicate));
pub static FLOAT_PREDICATES: Enum = numbered(words_of!(FloatPredicate));
pub static RMW_OPS: Enum = numbered(words_of!(RmwOp));
pub static VISIBILITIES: Enum = numbered(words_of!(Visibility));
pub static COMDAT_KINDS: Enum = numbered(words_of!(ComdatKind));
pub static UNNAMED_ADDRS: Enum =
    numbered(&["", UnnamedAddr::Local.mlir(), UnnamedAddr::Global.mlir()]);
pub static ORDERINGS: Enum = numbered(&[
    "not_atomic",
    Ordering::Unordered.mlir(),
    Ordering::Monotonic.mlir(),
    "",
    Ordering::Acquire.mlir(),
    Ordering::Release.mlir(),
    Ordering::AcqRel.mlir(),
    Ordering::SeqCst.mlir(),
]);
pub static ASM_DIALECTS: Enum = numbered(&["att", "intel"]);
pub static ROUNDING_MODES: Enum = numbered(&[
    "towardzero",
    "tonearest",
    "upward",
    "downward",
    "tonearestaway",
    "",
    "",
    "dynamic",
]);
pub static FP_EXCEPTIONS: Enum = numbered(&["ignore", "maytrap", "strict"]);
pub static MOD_REFS: Enum = numbered(&["none", "read", "write", "readwrite"]);
pub static DENORMAL_KINDS: Enum = numbered(&["ieee", "preservesign", "positivezero", "dynamic"]);
pub static LINKAGES: Enum = wrapped("llvm.linkage", words_of!(Linkage));
pub static TAIL_KINDS: Enum = wrapped(
    "llvm.tailcallkind",
    &["none", TailKind::Tail.mlir(), TailKind::MustTail.mlir(), TailKind::NoTail.mlir()],
);
pub static FRAME_POINTERS: Enum = wrapped(
    "llvm.framePointerKind",
    &["none", "non-leaf", "all", "reserved", "non-leaf-no-reserve"],
);
pub static UNWIND_TABLES: Enum = wrapped("llvm.uwtableKind", &["none", "sync", "async"]);
pub static CONVENTIONS: Enum =
    Enum { generic: Generic::Wrapped("llvm.cconv"), cases: Cases::Conventions };

const OVERFLOW_CASES: Cases =
    Cases::Flags { words: &[("nsw", 1, Flags::NSW), ("nuw", 2, Flags::NUW)], separator: ", " };
pub static OVERFLOW: Enum = Enum { generic: Generic::Number(TypeId::I32), cases: OVERFLOW_CASES };
pub static WRAPPED_OVERFLOW: Enum =
    Enum { generic: Generic::Wrapped("llvm.overflow"), cases: OVERFLOW_CASES };
pub static GEP_WRAP: Enum = Enum {
    generic: Generic::Number(TypeId::I32),
    cases: Cases::Flags {
        words: &[
            ("inbounds", 3, Flags::INBOUNDS),
            ("nusw", 2, Flags::NUSW),
            ("nuw", 4, Flags::NUW),
        ],
        separator: "|",
    },
};
pub static FAST_MATH: Enum = Enum {
    generic: Generic::Wrapped("llvm.fastmath"),
    cases: Cases::Flags {
        words: &[
            ("fast", 127, Flags::FAST),
            ("nnan", 1, Flags::NNAN),
            ("ninf", 2, Flags::NINF),
            ("nsz", 4, Flags::NSZ),
            ("arcp", 8, Flags::ARCP),
            ("contract", 16, Flags::CONTRACT),
            ("afn", 32, Flags::AFN),
            ("reassoc", 64, Flags::REASSOC),
        ],
        separator: ", ",
    },
};

/// In [`Key::Indices`], stands for the next operand.
pub const DYNAMIC_INDEX: i64 = i32::MIN as i64;

/// Rows are `Case = "name", kind`. A name that has several kinds has a row for each.
macro_rules! keys {
    ($($(#[$doc:meta])* $case:ident = $name:literal, $kind:expr;)*) => {
        enum Number { $($case),* }

        #[allow(non_upper_case_globals)]
        impl Key {
            $($(#[$doc])* pub const $case: Self = Self(Number::$case as u8);)*
        }

        const NAMES: &[&str] = &[$($name),*];
        static KINDS: [Kind; NAMES.len()] = { use Kind::*; [$($kind),*] };
    };
}

/// A row of the table below or, past its end, of [`FUNCTION_ATTRS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u8);

const _: () = assert!(NAMES.len() + FUNCTION_ATTRS.len() <= u8::MAX as usize);

keys! {
    /// No property, but the name of an operation that the table does not have.
    OperationName = "", String;

    // Flags.
    IsExact = "isExact", Flag(Flags::EXACT);
    IsDisjoint = "isDisjoint", Flag(Flags::DISJOINT);
    NonNeg = "nonNeg", Flag(Flags::NNEG);
    Inbounds = "inbounds", Flag(Flags::INBOUNDS);
    Volatile = "volatile_", Flag(Flags::VOLATILE);
    Weak = "weak", Flag(Flags::WEAK);
    InAlloca = "inalloca", Flag(Flags::INALLOCA);
    Cleanup = "cleanup", Flag(Flags::CLEANUP);
    Overflow = "overflowFlags", Enum(&OVERFLOW);
    WrappedOverflow = "overflowFlags", Enum(&WRAPPED_OVERFLOW);
    NoWrap = "noWrapFlags", Enum(&GEP_WRAP);
    FastMath = "fastmathFlags", Enum(&FAST_MATH);

    // Attachments.
    AccessGroups = "access_groups", Attachment(MdKind::AccessGroup);
    AliasScopes = "alias_scopes", Attachment(MdKind::AliasScope);
    NoaliasScopes = "noalias_scopes", Attachment(MdKind::Noalias);
    Tbaa = "tbaa", Attachment(MdKind::Tbaa);
    LoopAnnotation = "loop_annotation", Attachment(MdKind::Loop);
    Invariant = "invariant", Mark(MdKind::InvariantLoad);
    InvariantGroup = "invariantGroup", Mark(MdKind::InvariantGroup);
    Nontemporal = "nontemporal", Mark(MdKind::Nontemporal);
    Dereferenceable = "dereferenceable", Node(&nodes::DEREFERENCEABLE);
    BranchWeights = "branch_weights", Integers(TypeId::I32);

    // Instructions and constants.
    Value = "value", Any;
    GlobalName = "global_name", Symbol;
    FunctionName = "function_name", Symbol;
    BlockAddr = "block_addr", Node(&nodes::BLOCK_ADDRESS);
    Tag = "tag", Node(&nodes::BLOCK_TAG);
    IntPredicate = "predicate", Enum(&INT_PREDICATES);
    FloatPredicate = "predicate", Enum(&FLOAT_PREDICATES);
    Alignment = "alignment", Integer;
    ElemType = "elem_type", Type;
    SyncScope = "syncscope", String;
    Ordering = "ordering", Enum(&ORDERINGS);
    SuccessOrdering = "success_ordering", Enum(&ORDERINGS);
    FailureOrdering = "failure_ordering", Enum(&ORDERINGS);
    BinOp = "bin_op", Enum(&RMW_OPS);
    Indices = "rawConstantIndices", Integers(TypeId::I32);
    Mask = "mask", Integers(TypeId::I32);
    Position = "position", Integers(TypeId::I64);
    CaseValues = "case_values", Any;
    CaseSegments = "case_operand_segments", Integers(TypeId::I32);
    TargetSegments = "indbr_operand_segments", Integers(TypeId::I32);
    Segments = "operandSegmentSizes", Integers(TypeId::I32);
    VarInfo = "varInfo", Metadata("llvm.di_local_variable");
    LocationExpr = "locationExpr", Metadata("llvm.di_expression");
    Label = "label", Metadata("llvm.di_label");

    // Calls.
    Callee = "callee", Symbol;
    Intrin = "intrin", String;
    CConv = "CConv", Enum(&CONVENTIONS);
    TailCallKind = "TailCallKind", Enum(&TAIL_KINDS);
    VarCalleeType = "var_callee_type", Type;
    BundleSizes = "op_bundle_sizes", Integers(TypeId::I32);
    BundleTags = "op_bundle_tags", Any;
    ArgAttrs = "arg_attrs", Any;
    ResAttrs = "res_attrs", Any;
    AsmString = "asm_string", String;
    Constraints = "constraints", String;
    HasSideEffects = "has_side_effects", Unit;
    IsAlignStack = "is_align_stack", Unit;
    AsmTailKind = "tail_call_kind", Enum(&TAIL_KINDS);
    AsmDialect = "asm_dialect", Enum(&ASM_DIALECTS);
    OperandAttrs = "operand_attrs", Any;

    // The arguments of intrinsics.
    Alignment32 = "alignment", Integer;
    Bit = "bit", Integer;
    Cache = "cache", Integer;
    Columns = "columns", Integer;
    FailureKind = "failureKind", Any;
    FpExceptions = "fpExceptionBehavior", Enum(&FP_EXCEPTIONS);
    Hint = "hint", Integer;
    IsIntMinPoison = "is_int_min_poison", Integer;
    IsVolatile = "isVolatile", Integer;
    IsZeroPoison = "is_zero_poison", Integer;
    Len = "len", Any;
    LhsColumns = "lhs_columns", Integer;
    LhsRows = "lhs_rows", Integer;
    Pos = "pos", Integer;
    Prob = "prob", Any;
    Range = "range", Node(&nodes::CONSTANT_RANGE);
    RhsColumns = "rhs_columns", Integer;
    RoundingMode = "roundingmode", Enum(&ROUNDING_MODES);
    Rows = "rows", Integer;
    Rw = "rw", Integer;
    Scope = "scope", Metadata("llvm.alias_scope");
    Size = "size", Integer;

    // Of `arith` and `scf`.
    ArithOverflow = "overflowFlags", Enum(&raised::OVERFLOW);
    ArithFastMath = "fastmath", Enum(&raised::FAST_MATH);
    ArithPredicate = "predicate", Enum(&raised::FLOAT_PREDICATES);
    UnsignedCmp = "unsignedCmp", Unit;

    // Symbols.
    SymName = "sym_name", String;
    SymVisibility = "sym_visibility", String;
    Linkage = "linkage", Enum(&LINKAGES);
    Visibility = "visibility_", Enum(&VISIBILITIES);
    UnnamedAddr = "unnamed_addr", Enum(&UNNAMED_ADDRS);
    DsoLocal = "dso_local", Unit;
    ThreadLocal = "thread_local_", Unit;
    Section = "section", String;
    Comdat = "comdat", Symbol;
    ComdatKind = "comdat", Enum(&COMDAT_KINDS);
    FunctionType = "function_type", Type;
    Personality = "personality", Symbol;
    GarbageCollector = "garbageCollector", String;
    Passthrough = "passthrough", Any;
    EntryCount = "function_entry_count", Integer;
    SubGroupSize = "intel_reqd_sub_group_size", Integer;
    VecTypeHint = "vec_type_hint", Node(&nodes::VEC_TYPE_HINT);
    WorkGroupSize = "reqd_work_group_size", Integers(TypeId::I32);
    WorkGroupSizeHint = "work_group_size_hint", Integers(TypeId::I32);
    GlobalType = "global_type", Type;
    Constant = "constant", Unit;
    AddrSpace = "addr_space", Integer;
    ExternallyInitialized = "externally_initialized", Unit;
    TargetAttrs = "target_specific_attrs", Any;
    DbgExpr = "dbg_expr", Any;
    DbgExprs = "dbg_exprs", Any;
    AliasType = "alias_type", Type;
    IFuncType = "i_func_type", Type;
    Resolver = "resolver", Symbol;
    ResolverType = "resolver_type", Type;
    AddressSpace = "address_space", Integer;
    Ctors = "ctors", Any;
    Dtors = "dtors", Any;
    Priorities = "priorities", Any;
    Data = "data", Any;
    LinkerOptions = "options", Any;
    MetadataName = "metadata_name", String;
    Nodes = "nodes", Any;
    ModuleFlags = "flags", Any;
}

impl Key {
    pub const NO_INLINE: Self = Self::function_attr("no_inline");
    pub const STRING_ATTRS: Self = Self::function_attr("default_func_attrs");
    pub const VSCALE_RANGE: Self = Self::function_attr("vscale_range");

    #[inline]
    pub fn name(self) -> &'static str {
        self.as_function_attr().map_or_else(|| NAMES[usize::from(self.0)], |row| row.mlir)
    }

    #[inline]
    pub fn kind(self) -> Kind {
        KINDS.get(usize::from(self.0)).copied().unwrap_or(Kind::Any)
    }

    #[inline]
    pub fn number(self) -> u8 {
        self.0
    }

    /// The rows of [`FUNCTION_ATTRS`], with their keys.
    pub fn function_attrs() -> impl Iterator<Item = (Self, &'static FunctionAttr)> {
        (NAMES.len() as u8..).map(Self).zip(FUNCTION_ATTRS)
    }

    #[inline]
    pub fn as_function_attr(self) -> Option<&'static FunctionAttr> {
        FUNCTION_ATTRS.get(usize::from(self.0).checked_sub(NAMES.len())?)
    }

    /// Whether this is an attribute of functions that a call can have too.
    pub fn is_on_calls(self, release: MlirVersion) -> bool {
        self.as_function_attr().and_then(|row| row.on_calls).is_some_and(|on| on.contains(release))
    }

    /// The case with this keyword, of a property that is an enumeration.
    pub fn case(self, word: &str) -> Option<Attr> {
        if let Kind::Enum(cases) = self.kind() { cases.case(word) } else { None }
    }

    /// The key of the row of [`FUNCTION_ATTRS`] that has this name, which one must.
    pub const fn function_attr(name: &str) -> Self {
        let mut index = 0;
        while !FUNCTION_ATTRS[index].mlir.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            index += 1;
        }
        Self((NAMES.len() + index) as u8)
    }
}

/// The names of discardable attributes that the exporter reads.
pub mod discardable {
    /// Has asked `--convert-to-llvm` for a wrapper, and means nothing after that.
    pub const C_INTERFACE: &str = "llvm.emit_c_interface";
    pub const DATA_LAYOUT: &str = "llvm.data_layout";
    pub const DL_SPEC: &str = "dlti.dl_spec";
    /// Ours. On a call, it says that `no_inline` is only a guard; on assembly, `has_side_effects`;
    /// on `llvm.call_intrinsic`, the whole call. Elsewhere it means nothing.
    pub const GUARD: &str = "ll2mlir.guard";
    pub const MMRA: &str = "llvm.mmra";
    pub const MODULE_ASM: &str = "llvm.module_asm";
    pub const TARGET_TRIPLE: &str = "llvm.target_triple";
    /// In the `operand_attrs` of inline assembly.
    pub const ELEMENT_TYPE: &str = "elementtype";
}

/// The keys of `dlti.dl_spec` that are no types.
pub mod layout_key {
    pub const ALLOCA_MEMORY_SPACE: &str = "dlti.alloca_memory_space";
    pub const DEFAULT_MEMORY_SPACE: &str = "dlti.default_memory_space";
    pub const ENDIANNESS: &str = "dlti.endianness";
    pub const FUNCTION_POINTER_ALIGNMENT: &str = "dlti.function_pointer_alignment";
    pub const GLOBAL_MEMORY_SPACE: &str = "dlti.global_memory_space";
    pub const LEGAL_INT_WIDTHS: &str = "dlti.legal_int_widths";
    pub const MANGLING_MODE: &str = "dlti.mangling_mode";
    pub const PROGRAM_MEMORY_SPACE: &str = "dlti.program_memory_space";
    pub const STACK_ALIGNMENT: &str = "dlti.stack_alignment";
}
