//! What it costs to lose a thing, and the rows for things that LLVM names by a string.

/// What happens to a program that loses a thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Weight {
    /// LLVM itself may drop it.
    Hint,
    /// The program is right, but slower, or a debugger or another tool shows less.
    Degrades,
    /// The ABI, linking, a result or a safety check changes.
    Meaning,
}

use Weight::{Degrades, Hint, Meaning};

/// A row's name may end in `*`, which stands for any rest. The first row that fits holds.
fn find<T: Copy>(rows: &[(&str, T)], name: &[u8]) -> Option<T> {
    let fits = |pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix.as_bytes()),
        None => name == pattern.as_bytes(),
    };
    rows.iter().find(|row| row.0.as_bytes().first() == name.first() && fits(row.0)).map(|row| row.1)
}

/// Each with its weight on what it describes, and on a call. LLVM reads most from a function alone.
const STRING_ATTRIBUTES: &[(&str, [Weight; 2])] = &[
    ("alloc-family", [Hint, Hint]),
    ("alloc-variant-zeroed", [Hint, Hint]),
    ("amdgpu-agpr-alloc", [Degrades, Hint]),
    ("amdgpu-flat-work-group-size", [Meaning, Hint]),
    ("amdgpu-no-*", [Hint, Hint]),
    ("amdgpu-waves-per-eu", [Degrades, Hint]),
    ("approx-func-fp-math", [Hint, Hint]),
    ("branch-protection-pauth-lr", [Meaning, Hint]),
    ("branch-target-enforcement", [Meaning, Hint]),
    ("call-inline-cost", [Hint, Hint]),
    ("call-threshold-bonus", [Hint, Hint]),
    ("correctly-rounded-divide-sqrt-fp-math", [Meaning, Hint]),
    ("denormal-fp-math*", [Meaning, Hint]),
    ("disable-tail-calls", [Degrades, Hint]),
    ("dontcall-*", [Degrades, Hint]),
    ("frame-pointer", [Hint, Hint]),
    ("function-inline-*", [Hint, Hint]),
    ("guarded-control-stack", [Meaning, Hint]),
    ("inline-remark", [Hint, Hint]),
    ("less-precise-fpmad", [Hint, Hint]),
    ("llvm.assume", [Hint, Hint]),
    ("memprof", [Hint, Hint]),
    ("min-legal-vector-width", [Meaning, Hint]),
    ("modular-format", [Hint, Hint]),
    // On a call, `nobuiltin` is what counts.
    ("no-builtin*", [Meaning, Hint]),
    ("no-frame-pointer-elim*", [Degrades, Hint]),
    ("no-infs-fp-math", [Hint, Hint]),
    ("no-jump-tables", [Meaning, Hint]),
    ("no-nans-fp-math", [Hint, Hint]),
    ("no-signed-zeros-fp-math", [Hint, Hint]),
    ("no-trapping-math", [Hint, Hint]),
    ("prefer-vector-width", [Degrades, Hint]),
    ("probe-stack", [Meaning, Hint]),
    ("reciprocal-estimates", [Degrades, Hint]),
    ("save-reg-params", [Meaning, Hint]),
    ("sign-return-address*", [Meaning, Hint]),
    ("stack-probe-size", [Meaning, Hint]),
    ("stack-protector-buffer-size", [Meaning, Hint]),
    ("stackrealign", [Meaning, Hint]),
    ("target-cpu", [Meaning, Hint]),
    ("target-features", [Meaning, Hint]),
    ("tune-cpu", [Degrades, Hint]),
    ("uniform-work-group-size", [Hint, Hint]),
    ("unsafe-fp-math", [Hint, Hint]),
    ("use-soft-float", [Meaning, Hint]),
    ("vector-function-abi-variant", [Hint, Hint]),
    ("zero-call-used-regs", [Meaning, Hint]),
];

/// Attachments that LLVM gives no fixed number.
const ATTACHMENTS: &[(&str, Weight)] = &[
    ("amdgpu.ignore.denormal.mode", Degrades),
    ("amdgpu.last.use", Hint),
    ("amdgpu.no.*", Degrades),
    ("amdgpu.noclobber", Hint),
    ("amdgpu.uniform", Hint),
    ("callalign", Meaning),
    ("clang.arc.*", Hint),
    ("clang.imprecise_release", Hint),
    ("heapallocsite", Hint),
    ("intel_reqd_sub_group_size", Meaning),
    ("PGOFuncName", Hint),
    ("PGOName", Hint),
    ("reqd_work_group_size", Meaning),
    ("spirv.Decorations", Meaning),
    ("spirv.ParameterDecorations", Meaning),
    ("srcloc", Hint),
    ("thinlto_src_*", Hint),
    ("vec_type_hint", Hint),
    ("work_group_size_hint", Hint),
];

const NAMED_METADATA: &[(&str, Weight)] = &[
    ("amdgpu.pal.metadata*", Meaning),
    ("cfi.functions", Meaning),
    ("dx.*", Meaning),
    ("hlsl.*", Meaning),
    ("llvm.asan.globals", Meaning),
    ("llvm.commandline", Hint),
    ("llvm.dependent-libraries", Meaning),
    ("llvm.embedded.objects", Meaning),
    ("llvm.errno.tbaa", Hint),
    ("llvm.gcov", Degrades),
    ("llvm.ident", Hint),
    ("llvm.linker.options", Meaning),
    ("llvm.printf.fmts", Meaning),
    ("llvm.pseudo_probe_desc", Degrades),
    ("llvm.tysan.globals", Meaning),
    ("nvvm.annotations", Meaning),
    ("nvvmir.version", Hint),
    ("omp_offload.info", Degrades),
    ("spirv.ExecutionMode", Meaning),
    ("wasm.custom_sections", Meaning),
];

const MODULE_FLAGS: &[(&str, Weight)] = &[
    ("aarch64-elf-pauthabi-*", Meaning),
    ("amdgpu_code_object_version", Meaning),
    ("amdhsa_code_object_version", Meaning),
    ("branch-protection-pauth-lr", Meaning),
    ("branch-target-enforcement", Meaning),
    ("cf-protection-*", Meaning),
    ("cfguard", Meaning),
    ("CFI Canonical Jump Tables", Meaning),
    ("CG Profile", Hint),
    ("Code Model", Meaning),
    ("Cross-DSO CFI", Meaning),
    ("darwin.target_variant.triple", Meaning),
    ("Debug Info Version", Hint),
    ("debug-info-assignment-tracking", Hint),
    ("eh-asynch", Meaning),
    ("ehcontguard", Meaning),
    ("EnableSplitLTOUnit", Hint),
    ("exception-model", Meaning),
    ("float-abi", Meaning),
    ("function_return_thunk_extern", Meaning),
    ("guarded-control-stack", Meaning),
    ("indirect_branch_cs_prefix", Meaning),
    ("kcfi*", Meaning),
    ("ms-kernel", Meaning),
    ("NumRegisterParameters", Meaning),
    ("nvvm-reflect-*", Meaning),
    // An `i8`, which LLVM makes again of the exporter's `i32`.
    ("Objective-C Garbage Collection", Hint),
    ("Objective-C *", Meaning),
    ("override-stack-alignment", Meaning),
    ("ProfileSummary", Hint),
    ("ptrauth*", Meaning),
    ("SemanticInterposition", Meaning),
    ("sign-return-address*", Meaning),
    ("stack-protector-guard*", Meaning),
    ("Swift ABI Version", Meaning),
    ("target-abi", Meaning),
    ("ThinLTO", Hint),
    ("UnifiedLTO", Hint),
];

const BUNDLES: &[(&str, Weight)] = &[
    // What `llvm.assume` may say.
    ("align", Hint),
    ("cold", Hint),
    ("dereferenceable*", Hint),
    ("ignore", Hint),
    ("nonnull", Hint),
    ("noundef", Hint),
    ("separate_storage", Hint),
];

/// Metadata that is not known may be dropped by LLVM's rules, but some tool put it there. An
/// attribute or bundle that is not known may change anything.
impl Weight {
    pub fn of_string_attribute(key: &[u8], on_call: bool) -> Self {
        // Some producers quote a keyword such as `hot`. LLVM ignores that string.
        let unlisted = if super::AttrKind::from_ll(key).is_some() { Hint } else { Meaning };
        find(STRING_ATTRIBUTES, key).map_or(unlisted, |weights| weights[usize::from(on_call)])
    }

    pub fn of_attachment(name: &[u8]) -> Self {
        find(ATTACHMENTS, name).unwrap_or(Degrades)
    }

    pub fn of_named_metadata(name: &[u8]) -> Self {
        find(NAMED_METADATA, name).unwrap_or(Degrades)
    }

    pub fn of_module_flag(key: &[u8]) -> Self {
        find(MODULE_FLAGS, key).unwrap_or(Degrades)
    }

    pub fn of_bundle(tag: &[u8]) -> Self {
        find(BUNDLES, tag).unwrap_or(Meaning)
    }
}

weighed! {
    /// A part of a module, global or instruction that no other vocabulary has a word for.
    Property {
        /// Of a function.
        AddressSpace = "addrspace", Meaning;
        /// The symbol is there, as something else that does the same.
        Alias = "alias", Hint;
        /// Of a pointer that an intrinsic is given.
        Alignment = "alignment", Meaning;
        /// The assembly is in a function of its own, which costs a call.
        AsmInlining = "asm inlining", Degrades;
        /// The assembler takes the target's own, as it did before LLVM 23.
        AsmTarget = "module asm properties", Hint;
        /// Of inline assembly.
        AsmUnwinds = "unwind", Meaning;
        /// It is a number that only `indirectbr` reads.
        BlockAddress = "blockaddress", Hint;
        /// It is the integer of its width.
        ByteType = "byte type", Hint;
        CodeModel = "code_model", Meaning;
        DllExport = "dllexport", Meaning;
        DllImport = "dllimport", Meaning;
        /// That the weights of a branch come from `llvm.expect`.
        ExpectedWeights = "!prof expected", Hint;
        ExternallyInitialized = "externally_initialized", Meaning;
        /// Of a call; it passes its arguments in the same way.
        FunctionType = "function type", Hint;
        /// It is a stub that asks the resolver on its first call.
        IFunc = "ifunc", Degrades;
        /// The GUIDs after an entry count.
        ImportedFunctions = "!prof imports", Hint;
        InRange = "inrange", Hint;
        /// It is in a function that nothing calls.
        ModuleAsm = "module asm", Degrades;
        Partition = "partition", Meaning;
        Personality = "personality", Meaning;
        /// It is the function's alignment.
        PreferredAlignment = "prefalign", Hint;
        Prefix = "prefix", Meaning;
        Prologue = "prologue", Meaning;
        /// Of an alias scope.
        ScopeName = "name", Hint;
        /// Of a function that is only declared.
        Section = "section", Meaning;
        SourceFilename = "source_filename", Hint;
        /// Of an ifunc.
        ThreadLocal = "thread_local", Meaning;
        /// It has its older spelling.
        Triple = "triple", Hint;
        UnreachableBlock = "unreachable block", Hint;
        VectorAlignment = "ve", Meaning;
    }
}
