//! The native encodings of properties and of debug attributes, which follow from MLIR's `.td` files.
//!
//! What has no row here, or has more than its row, takes a slower form that needs none: entries
//! in the operation's dictionary, or an attribute's text. Only a property that is no attribute must
//! have a row.

use rustc_hash::FxHashMap;

use crate::mlir::dialect::Row;
use crate::vocabulary::DiKind;
use crate::vocabulary::dialect_metadata::rows::{self, Key, loop_annotation};
use crate::vocabulary::release::MlirVersion::{self, V22, V23};
use crate::vocabulary::release::Releases;

const ALL: Releases = Releases::ALL;
const IN_22: Releases = ALL.until(V22);
const SINCE_23: Releases = ALL.since(V23);

/// Operations, their releases, and all their properties in order. One with `!` is required, and the
/// one with `#` is no attribute.
#[rustfmt::skip]
const OPERATIONS: &[(&str, Releases, &str)] = &[
    ("llvm.add llvm.mul llvm.shl llvm.sub llvm.trunc", ALL, "#overflowFlags"),
    ("llvm.ashr llvm.lshr llvm.sdiv llvm.udiv", ALL, "isExact"),
    ("llvm.fadd llvm.fdiv llvm.fmul llvm.fneg llvm.frem llvm.fsub llvm.select llvm.intr.fmuladd", ALL, "fastmathFlags"),
    ("llvm.or", ALL, "isDisjoint"),
    ("llvm.zext", ALL, "nonNeg"),
    ("llvm.icmp arith.cmpi", ALL, "predicate!"),
    ("llvm.fcmp", ALL, "fastmathFlags predicate!"),
    ("llvm.mlir.constant arith.constant", ALL, "value!"),
    ("llvm.mlir.addressof", ALL, "global_name!"),
    ("llvm.extractvalue llvm.insertvalue", ALL, "position!"),
    ("llvm.shufflevector", ALL, "mask!"),
    ("llvm.alloca", ALL, "alignment elem_type! inalloca"),
    ("llvm.getelementptr", ALL, "elem_type! rawConstantIndices! #noWrapFlags"),
    ("llvm.load", ALL, "access_groups alias_scopes alignment dereferenceable invariant invariantGroup noalias_scopes
        nontemporal ordering syncscope tbaa volatile_"),
    ("llvm.store", ALL, "access_groups alias_scopes alignment invariantGroup noalias_scopes nontemporal ordering
        syncscope tbaa volatile_"),
    ("llvm.intr.memcpy llvm.intr.memmove llvm.intr.memset", ALL,
        "access_groups alias_scopes arg_attrs isVolatile! noalias_scopes res_attrs tbaa"),
    ("llvm.intr.dbg.declare llvm.intr.dbg.value", ALL, "locationExpr varInfo!"),
    ("llvm.intr.assume", ALL, "op_bundle_sizes! op_bundle_tags"),
    ("llvm.intr.experimental.noalias.scope.decl", ALL, "scope!"),
    ("llvm.br", ALL, "loop_annotation"),
    ("llvm.cond_br", ALL, "branch_weights loop_annotation #operandSegmentSizes"),
    ("llvm.switch", ALL, "branch_weights case_operand_segments! case_values #operandSegmentSizes"),
    ("llvm.landingpad", ALL, "cleanup"),
    ("llvm.intr.abs", IN_22, "is_int_min_poison!"),
    ("llvm.intr.ctlz llvm.intr.cttz", IN_22, "is_zero_poison!"),
    ("llvm.atomicrmw", IN_22,
        "access_groups alias_scopes alignment bin_op! noalias_scopes ordering! syncscope tbaa volatile_"),
    ("llvm.inline_asm", IN_22,
        "asm_dialect asm_string! constraints! has_side_effects is_align_stack operand_attrs tail_call_kind"),
    ("llvm.comdat_selector", IN_22, "comdat! sym_name!"),
    ("llvm.call_intrinsic", IN_22,
        "arg_attrs fastmathFlags intrin! op_bundle_sizes! op_bundle_tags res_attrs #operandSegmentSizes"),
    ("llvm.call", IN_22, "CConv TailCallKind access_groups alias_scopes always_inline arg_attrs callee convergent
        fastmathFlags inline_hint memory_effects no_inline no_unwind noalias_scopes op_bundle_sizes! op_bundle_tags
        res_attrs tbaa var_callee_type will_return #operandSegmentSizes"),
    ("llvm.invoke", IN_22, "CConv arg_attrs branch_weights callee op_bundle_sizes! op_bundle_tags res_attrs
        var_callee_type #operandSegmentSizes"),
    ("llvm.mlir.global", IN_22, "addr_space alignment comdat constant dbg_exprs dso_local externally_initialized
        global_type! linkage! section sym_name! target_specific_attrs thread_local_ unnamed_addr value visibility_"),
    ("llvm.func", IN_22, "CConv alignment always_inline arg_attrs arm_in_za arm_inout_za arm_locally_streaming
        arm_new_za arm_out_za arm_preserves_za arm_streaming arm_streaming_compatible comdat convergent denormal_fp_math
        denormal_fp_math_f32 dso_local fp_contract frame_pointer function_entry_count function_type! garbageCollector
        inline_hint instrument_function_entry instrument_function_exit intel_reqd_sub_group_size linkage memory_effects
        no_infs_fp_math no_inline no_nans_fp_math no_signed_zeros_fp_math no_unwind optimize_none passthrough
        personality prefer_vector_width reciprocal_estimates reqd_work_group_size res_attrs section sym_name!
        sym_visibility target_cpu target_features tune_cpu unnamed_addr uwtable_kind vec_type_hint visibility_
        vscale_range will_return work_group_size_hint"),
    ("arith.addi arith.muli arith.shli arith.subi arith.trunci", ALL, "overflowFlags"),
    ("arith.addf arith.divf arith.mulf arith.subf", IN_22, "fastmath"),
    ("cf.cond_br", ALL, "branch_weights #operandSegmentSizes"),
    ("func.call", IN_22, "arg_attrs callee! no_inline res_attrs"),
];

/// The codes of the two attributes that make an expression, which no record has.
pub const OPERATION: u32 = 4;
pub const EXPRESSION: u32 = 5;

/// The LLVM dialect's attributes, each with its code, its releases and its parameters in order. The
/// mark behind each parameter gives its [`Form`].
#[rustfmt::skip]
const ATTRIBUTES: &[(&str, u32, Releases, &str)] = &[
    ("di_basic_type", 0, ALL, "tag# name$ sizeInBits# encoding#"),
    ("di_compile_unit", 1, IN_22, "id! sourceLanguage# file! producer? isOptimized= emissionKind# nameTableKind#"),
    ("di_compile_unit", 1, SINCE_23, "recId? isRecSelf= id? sourceLanguage# file? producer? isOptimized= emissionKind#
        isDebugInfoForProfiling= nameTableKind# splitDebugFilename? importedEntities*"),
    ("di_composite_type", 2, IN_22, "recId? isRecSelf= tag# name? file? line# scope? baseType? flags# sizeInBits#
        alignInBits# dataLocation? rank? allocated? associated? elements*"),
    ("di_composite_type", 2, SINCE_23, "recId? isRecSelf= tag# name? file? line# scope? baseType? flags# sizeInBits#
        alignInBits# dataLocation? rank? allocated? associated? identifier? discriminator? elements*"),
    ("di_derived_type", 3, IN_22, "tag# name? baseType? sizeInBits# alignInBits# offsetInBits# dwarfAddressSpace%
        extraData?"),
    ("di_derived_type", 3, SINCE_23, "tag# name? file? line# scope? baseType? sizeInBits# alignInBits# offsetInBits#
        dwarfAddressSpace% flags# extraData?"),
    ("di_file", 6, ALL, "name$ directory$"),
    ("di_global_variable", 7, ALL, "scope? name? linkageName? file! line# type! isLocalToUnit= isDefined= alignInBits#"),
    ("di_global_variable_expression", 8, ALL, "var! expr?"),
    ("di_imported_entity", 9, ALL, "tag# scope! entity! file? line# name? elements*"),
    ("di_label", 10, ALL, "scope! name? file? line#"),
    ("di_lexical_block", 11, ALL, "scope! file? line# column#"),
    ("di_lexical_block_file", 12, ALL, "scope! file? discriminator#"),
    ("di_local_variable", 13, ALL, "scope! name? file? line# arg# alignInBits# type? flags#"),
    ("di_namespace", 14, ALL, "name? scope? exportSymbols="),
    ("di_subprogram", 15, ALL, "recId? isRecSelf= id? compileUnit? scope? name? linkageName? file? line# scopeLine#
        subprogramFlags# type? retainedNodes* annotations*"),
    ("di_subrange", 16, ALL, "count? lowerBound? upperBound? stride?"),
    ("di_subroutine_type", 17, ALL, "callingConvention# types*"),
    ("loop_annotation", 18, ALL, "disableNonforced? vectorize? interleave? unroll? unrollAndJam? licm? distribute?
        pipeline? peeled? unswitch? mustProgress? isVectorized? startLoc? endLoc? parallelAccesses*"),
];

pub struct OpLayout {
    /// Each with whether it is required.
    pub attributes: Vec<(&'static str, bool)>,
    /// The property that is no attribute: a set of flags, or the sizes of groups of operands.
    pub last: Option<&'static str>,
}

/// How a parameter is encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `#`
    Number,
    /// `%`
    OptionalNumber,
    /// `=`
    Bool,
    /// `$`: a string that is no attribute.
    Text,
    /// `!`
    Attribute,
    /// `?`
    OptionalAttribute,
    /// `*`
    List,
}

pub struct AttrLayout {
    pub code: u32,
    /// The key is `None` for a parameter that no record has.
    pub parameters: Vec<(Option<Key>, Form)>,
    /// A bit for each of those keys.
    pub keys: u64,
}

pub struct Layouts {
    /// By name.
    operations: FxHashMap<&'static str, OpLayout>,
    /// By mnemonic.
    attributes: FxHashMap<&'static str, AttrLayout>,
}

impl OpLayout {
    fn parse(properties: &'static str) -> Self {
        let words = || properties.split_ascii_whitespace();
        let attribute = |word: &'static str| (word.trim_end_matches('!'), word.ends_with('!'));
        let attributes = words().filter(|word| !word.starts_with('#')).map(attribute).collect();
        Self { attributes, last: words().find_map(|word| word.strip_prefix('#')) }
    }
}

impl AttrLayout {
    fn parse(code: u32, parameters: &str, row: &rows::Row) -> Self {
        let parameter = |word: &str| {
            let (name, mark) = word.split_at(word.len() - 1);
            let form = match mark {
                "#" => Form::Number,
                "%" => Form::OptionalNumber,
                "=" => Form::Bool,
                "$" => Form::Text,
                "!" => Form::Attribute,
                "?" => Form::OptionalAttribute,
                _ => Form::List,
            };
            (row.parameters.iter().position(|known| *known == name).map(|key| key as Key), form)
        };
        let parameters: Vec<_> = parameters.split_ascii_whitespace().map(parameter).collect();
        let keys = parameters.iter().filter_map(|it| it.0).fold(0, |keys, key| keys | 1 << key);
        Self { code, parameters, keys }
    }
}

impl Layouts {
    pub fn new(release: MlirVersion) -> Self {
        let mut operations = FxHashMap::default();
        for &(names, _, properties) in OPERATIONS.iter().filter(|row| row.1.contains(release)) {
            operations.extend(names.split(' ').map(|name| (name, OpLayout::parse(properties))));
        }
        let known = ATTRIBUTES.iter().filter(|row| row.2.contains(release));
        let attributes = known.map(|&(mnemonic, code, _, parameters)| {
            let node = DiKind::from_mnemonic(mnemonic.as_bytes()).and_then(DiKind::attribute);
            let row = node.map_or(loop_annotation::ROW, |node| &node.row);
            (mnemonic, AttrLayout::parse(code, parameters, row))
        });
        Self { operations, attributes: attributes.collect() }
    }

    #[inline]
    pub fn of_operation(&self, row: &Row) -> Option<&OpLayout> {
        self.operations.get(row.name)
    }

    #[inline]
    pub fn of_attribute(&self, row: &rows::Row) -> Option<&AttrLayout> {
        self.attributes.get(row.mnemonic)
    }
}
