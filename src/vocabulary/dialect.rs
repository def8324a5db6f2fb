//! How the dialect spells the attributes of functions, calls and parameters.

use super::AttrKind;
use super::release::MlirVersion::{self, V19, V20, V21, V22, V23};
use super::release::Releases;

/// The symbol that `mlir-translate` keeps a module's comdats under.
pub const COMDAT_TABLE: &str = "__llvm_global_comdat";

/// With a number, the name of a global that LLVM only numbers.
pub const NAMELESS_GLOBAL: &str = "mlir.llvm.nameless_global_";

/// How the value of a function attribute is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Unit,
    /// The string's value as it is.
    Text,
    /// `"true"` or `"false"` as a boolean.
    Bool,
    /// `true`, for a string attribute without a value.
    True,
    /// `#llvm.framePointerKind<all>`.
    FramePointer,
    /// `#llvm.target_features<["+a", "-b"]>`.
    Features,
    /// `#llvm.memory_effects<other = none, ...>`.
    Memory,
    /// `#llvm.uwtableKind<sync>`.
    UwTable,
    /// `#llvm.vscale_range<minRange = 1 : i32, maxRange = 2 : i32>`.
    VScaleRange,
    /// `array<i32: 0, 1>`, for the positions of the arguments.
    AllocSize,
    /// `#llvm.denormal_fpenv<default_output_mode = ieee, ...>`.
    Denormal,
    /// `["memcpy"]` for `"no-builtin-memcpy"`, and `[]` for `"no-builtins"`. Only read.
    NoBuiltins,
    /// A dictionary of any string attributes. Written only on calls, which have no `passthrough`.
    Strings,
}

/// A function attribute with a name of its own in the dialect. Any other goes in `passthrough`.
#[derive(Debug)]
pub struct FunctionAttr {
    /// `Err` holds the key of a string attribute.
    pub key: Result<AttrKind, &'static str>,
    pub mlir: &'static str,
    pub form: Form,
    /// The releases whose `llvm.func` has it.
    pub releases: Releases,
    /// The releases whose `llvm.call` has it.
    pub on_calls: Option<Releases>,
}

const ALL: Releases = Releases::ALL;

const fn known(
    kind: AttrKind,
    mlir: &'static str,
    form: Form,
    releases: Releases,
    on_calls: Option<Releases>,
) -> FunctionAttr {
    FunctionAttr { key: Ok(kind), mlir, form, releases, on_calls }
}

const fn custom(
    key: &'static str,
    mlir: &'static str,
    form: Form,
    releases: Releases,
) -> FunctionAttr {
    FunctionAttr { key: Err(key), mlir, form, releases, on_calls: None }
}

impl FunctionAttr {
    const fn on_calls_too(self) -> Self {
        Self { on_calls: Some(self.releases), ..self }
    }

    const fn only_on_calls(self) -> Self {
        Self { releases: Releases::NONE, ..self.on_calls_too() }
    }
}

#[rustfmt::skip]
pub const FUNCTION_ATTRS: &[FunctionAttr] = &[
    known(AttrKind::AlwaysInline, "always_inline", Form::Unit, ALL, Some(ALL.since(V21))),
    known(AttrKind::Convergent, "convergent", Form::Unit, ALL, Some(ALL.since(V20))),
    known(AttrKind::InlineHint, "inline_hint", Form::Unit, ALL.since(V22), Some(ALL.since(V21))),
    known(AttrKind::Memory, "memory_effects", Form::Memory, ALL.since(V20), Some(ALL.since(V20))),
    known(AttrKind::Memory, "memory", Form::Memory, ALL.until(V19), None),
    known(AttrKind::NoInline, "no_inline", Form::Unit, ALL, Some(ALL.since(V21))),
    known(AttrKind::NoUnwind, "no_unwind", Form::Unit, ALL, Some(ALL.since(V20))),
    known(AttrKind::OptimizeNone, "optimize_none", Form::Unit, ALL, None),
    known(AttrKind::UwTable, "uwtable_kind", Form::UwTable, ALL.since(V21), None),
    known(AttrKind::VScaleRange, "vscale_range", Form::VScaleRange, ALL, None),
    known(AttrKind::WillReturn, "will_return", Form::Unit, ALL, Some(ALL.since(V20))),
    custom("aarch64_in_za", "arm_in_za", Form::Unit, ALL),
    custom("aarch64_inout_za", "arm_inout_za", Form::Unit, ALL),
    custom("aarch64_new_za", "arm_new_za", Form::Unit, ALL),
    custom("aarch64_out_za", "arm_out_za", Form::Unit, ALL),
    custom("aarch64_preserves_za", "arm_preserves_za", Form::Unit, ALL),
    custom("aarch64_pstate_sm_body", "arm_locally_streaming", Form::Unit, ALL),
    custom("aarch64_pstate_sm_compatible", "arm_streaming_compatible", Form::Unit, ALL),
    custom("aarch64_pstate_sm_enabled", "arm_streaming", Form::Unit, ALL),
    custom("approx-func-fp-math", "approx_func_fp_math", Form::Bool, ALL.until(V21)),
    custom("denormal-fp-math", "denormal_fp_math", Form::Text, ALL.until(V22)),
    custom("denormal-fp-math-f32", "denormal_fp_math_f32", Form::Text, ALL.until(V22)),
    custom("fp-contract", "fp_contract", Form::Text, ALL),
    custom("frame-pointer", "frame_pointer", Form::FramePointer, ALL),
    custom("instrument-function-entry", "instrument_function_entry", Form::Text, ALL.since(V21)),
    custom("instrument-function-exit", "instrument_function_exit", Form::Text, ALL.since(V21)),
    custom("no-infs-fp-math", "no_infs_fp_math", Form::Bool, ALL.until(V22)),
    custom("no-nans-fp-math", "no_nans_fp_math", Form::Bool, ALL.until(V22)),
    custom("no-signed-zeros-fp-math", "no_signed_zeros_fp_math", Form::Bool, ALL),
    custom("prefer-vector-width", "prefer_vector_width", Form::Text, ALL.since(V21)),
    custom("reciprocal-estimates", "reciprocal_estimates", Form::Text, ALL.since(V21)),
    custom("target-cpu", "target_cpu", Form::Text, ALL),
    custom("target-features", "target_features", Form::Features, ALL),
    custom("tune-cpu", "tune_cpu", Form::Text, ALL),
    custom("unsafe-fp-math", "unsafe_fp_math", Form::Bool, ALL.until(V21)),

    known(AttrKind::AllocSize, "allocsize", Form::AllocSize, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::Builtin, "builtin", Form::Unit, ALL.since(V23), None).only_on_calls(),
    known(AttrKind::Cold, "cold", Form::Unit, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::DenormalFpEnv, "denormal_fpenv", Form::Denormal, ALL.since(V23), None),
    known(AttrKind::Hot, "hot", Form::Unit, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::MinSize, "minsize", Form::Unit, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::NoBuiltin, "nobuiltin", Form::Unit, ALL.since(V23), None).only_on_calls(),
    known(AttrKind::NoCallback, "nocallback", Form::Unit, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::NoDuplicate, "noduplicate", Form::Unit, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::NoReturn, "noreturn", Form::Unit, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::OptimizeForSize, "optsize", Form::Unit, ALL.since(V23), None).on_calls_too(),
    known(AttrKind::ReturnsTwice, "returns_twice", Form::Unit, ALL.since(V23), None).on_calls_too(),
    custom("", "default_func_attrs", Form::Strings, ALL.since(V23)).on_calls_too(),
    custom("modular-format", "modular_format", Form::Text, ALL.since(V23)).on_calls_too(),
    custom("no-builtins", "nobuiltins", Form::NoBuiltins, ALL.since(V23)).on_calls_too(),
    custom("no_caller_saved_registers", "no_caller_saved_registers", Form::Unit, ALL.since(V23)).on_calls_too(),
    custom("save-reg-params", "save_reg_params", Form::Unit, ALL.since(V23)).on_calls_too(),
    custom("use-sample-profile", "use_sample_profile", Form::True, ALL.since(V23)),
    custom("trap-func-name", "trap_func_name", Form::Text, ALL.since(V23)).only_on_calls(),
    custom("zero-call-used-regs", "zero_call_used_regs", Form::Text, ALL.since(V23)).on_calls_too(),
];

/// The attributes of parameters and results that the dialect has, each with its first release.
///
/// A type, an `i64` or a `#llvm.constant_range` is the value. `llvm.nocapture` is `captures(none)`,
/// and `llvm.dead_on_return` has -1 where LLVM has no size.
pub const PARAM_ATTRS: &[(AttrKind, &str, MlirVersion)] = &[
    (AttrKind::Align, "llvm.align", V19),
    (AttrKind::AlignStack, "llvm.alignstack", V19),
    (AttrKind::AllocAlign, "llvm.allocalign", V19),
    (AttrKind::AllocatedPointer, "llvm.allocptr", V19),
    (AttrKind::ByRef, "llvm.byref", V19),
    (AttrKind::ByVal, "llvm.byval", V19),
    (AttrKind::Captures, "llvm.nocapture", V19),
    (AttrKind::DeadOnReturn, "llvm.dead_on_return", V23),
    (AttrKind::DeadOnReturnBytes, "llvm.dead_on_return", V23),
    (AttrKind::DeadOnUnwind, "llvm.dead_on_unwind", V23),
    (AttrKind::Dereferenceable, "llvm.dereferenceable", V19),
    (AttrKind::DereferenceableOrNull, "llvm.dereferenceable_or_null", V19),
    (AttrKind::ElementType, "llvm.elementtype", V21),
    (AttrKind::InAlloca, "llvm.inalloca", V19),
    (AttrKind::InReg, "llvm.inreg", V19),
    (AttrKind::Nest, "llvm.nest", V19),
    (AttrKind::NoAlias, "llvm.noalias", V19),
    (AttrKind::NoFpClass, "llvm.nofpclass", V23),
    (AttrKind::NoFree, "llvm.nofree", V19),
    (AttrKind::NonNull, "llvm.nonnull", V19),
    (AttrKind::NoUndef, "llvm.noundef", V19),
    (AttrKind::Preallocated, "llvm.preallocated", V19),
    (AttrKind::Range, "llvm.range", V20),
    (AttrKind::ReadNone, "llvm.readnone", V19),
    (AttrKind::ReadOnly, "llvm.readonly", V19),
    (AttrKind::Returned, "llvm.returned", V19),
    (AttrKind::SExt, "llvm.signext", V19),
    (AttrKind::StructRet, "llvm.sret", V19),
    (AttrKind::Writable, "llvm.writable", V23),
    (AttrKind::WriteOnly, "llvm.writeonly", V19),
    (AttrKind::ZExt, "llvm.zeroext", V19),
];

/// OpenCL's attachments that hold three sizes; the dialect's attributes have the same names.
pub const WORK_GROUP_SIZES: [&str; 2] = ["reqd_work_group_size", "work_group_size_hint"];
