//! The keywords of types, instructions, globals and attachments.

use std::cmp;

vocabulary! {
    FloatKind {
        Half = "half" / "f16";
        BFloat = "bfloat" / "bf16";
        Float = "float" / "f32";
        Double = "double" / "f64";
        X86Fp80 = "x86_fp80" / "f80";
        Fp128 = "fp128" / "f128";
        PpcFp128 = "ppc_fp128" / "!llvm.ppc_fp128";
    }
}

impl FloatKind {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

vocabulary! {
    BinaryOp {
        Add = "add";
        Sub = "sub";
        Mul = "mul";
        UDiv = "udiv";
        SDiv = "sdiv";
        URem = "urem";
        SRem = "srem";
        Shl = "shl";
        LShr = "lshr";
        AShr = "ashr";
        And = "and";
        Or = "or";
        Xor = "xor";
        FAdd = "fadd";
        FSub = "fsub";
        FMul = "fmul";
        FDiv = "fdiv";
        FRem = "frem";
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

vocabulary! {
    CastOp {
        Trunc = "trunc";
        ZExt = "zext";
        SExt = "sext";
        FpTrunc = "fptrunc";
        FpExt = "fpext";
        FpToUi = "fptoui";
        FpToSi = "fptosi";
        UiToFp = "uitofp";
        SiToFp = "sitofp";
        PtrToInt = "ptrtoint";
        PtrToAddr = "ptrtoaddr";
        IntToPtr = "inttoptr";
        BitCast = "bitcast";
        AddrSpaceCast = "addrspacecast";
    }
}

vocabulary! {
    /// In the order of the dialect's numbers for them.
    IntPredicate {
        Eq = "eq";
        Ne = "ne";
        Slt = "slt";
        Sle = "sle";
        Sgt = "sgt";
        Sge = "sge";
        Ult = "ult";
        Ule = "ule";
        Ugt = "ugt";
        Uge = "uge";
    }
}

impl IntPredicate {
    /// The one that holds where this does not.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult][self as usize]
    }

    /// The one that says the same of the operands in the other order.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Sgt, Sge, Slt, Sle, Ugt, Uge, Ult, Ule][self as usize]
    }

    /// Whether it holds for two numbers that compare so as signed and as unsigned ones.
    pub fn holds(self, signed: cmp::Ordering, unsigned: cmp::Ordering) -> bool {
        match self {
            Self::Eq => unsigned.is_eq(),
            Self::Ne => unsigned.is_ne(),
            Self::Slt => signed.is_lt(),
            Self::Sle => signed.is_le(),
            Self::Sgt => signed.is_gt(),
            Self::Sge => signed.is_ge(),
            Self::Ult => unsigned.is_lt(),
            Self::Ule => unsigned.is_le(),
            Self::Ugt => unsigned.is_gt(),
            Self::Uge => unsigned.is_ge(),
        }
    }
}

vocabulary! {
    /// In the order of the dialect's numbers for them.
    FloatPredicate {
        False = "false" / "_false";
        Oeq = "oeq";
        Ogt = "ogt";
        Oge = "oge";
        Olt = "olt";
        Ole = "ole";
        One = "one";
        Ord = "ord";
        Ueq = "ueq";
        Ugt = "ugt";
        Uge = "uge";
        Ult = "ult";
        Ule = "ule";
        Une = "une";
        Uno = "uno";
        True = "true" / "_true";
    }
}

vocabulary! {
    Ordering {
        Unordered = "unordered";
        Monotonic = "monotonic";
        Acquire = "acquire";
        Release = "release";
        AcqRel = "acq_rel";
        SeqCst = "seq_cst";
    }
}

vocabulary! {
    /// In the order of the dialect's numbers for them.
    RmwOp {
        Xchg = "xchg";
        Add = "add";
        Sub = "sub";
        And = "and" / "_and";
        Nand = "nand";
        Or = "or" / "_or";
        Xor = "xor" / "_xor";
        Max = "max";
        Min = "min";
        UMax = "umax";
        UMin = "umin";
        FAdd = "fadd";
        FSub = "fsub";
        FMax = "fmax";
        FMin = "fmin";
        UIncWrap = "uinc_wrap";
        UDecWrap = "udec_wrap";
        USubCond = "usub_cond";
        USubSat = "usub_sat";
        FMaximum = "fmaximum";
        FMinimum = "fminimum";
        FMaximumNum = "fmaximumnum";
        FMinimumNum = "fminimumnum";
    }
}

impl RmwOp {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMax | Self::FMin) || self >= Self::FMaximum
    }
}

weighed! {
    TailKind {
        Tail = "tail", Hint;
        MustTail = "musttail", Meaning;
        NoTail = "notail", Degrades;
    }
}

vocabulary! {
    /// What follows `#dbg_` or `llvm.dbg.`.
    RecordKind {
        Value = "value";
        Declare = "declare";
        DeclareValue = "declare_value";
        Assign = "assign";
        Label = "label";
    }
}

vocabulary! {
    #[derive(Default)]
    Linkage {
        #[default] External = "external";
        AvailableExternally = "available_externally";
        Linkonce = "linkonce";
        LinkonceOdr = "linkonce_odr";
        Weak = "weak";
        WeakOdr = "weak_odr";
        Appending = "appending";
        Internal = "internal";
        Private = "private";
        ExternWeak = "extern_weak";
        Common = "common";
    }
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether the linker may put a definition that does something else in its place.
    pub fn is_replaceable(self) -> bool {
        matches!(self, Self::Weak | Self::Linkonce)
    }
}

vocabulary! {
    #[derive(Default)]
    Visibility {
        #[default] Default = "default";
        Hidden = "hidden";
        Protected = "protected";
    }
}

vocabulary! {
    DllStorage {
        Import = "dllimport";
        Export = "dllexport";
    }
}

weighed! {
    /// `GeneralDynamic` is written as a bare `thread_local`.
    ThreadLocal {
        GeneralDynamic = "generaldynamic", Hint;
        LocalDynamic = "localdynamic", Hint;
        InitialExec = "initialexec", Degrades;
        LocalExec = "localexec", Degrades;
    }
}

vocabulary! {
    UnnamedAddr {
        Local = "local_unnamed_addr";
        Global = "unnamed_addr";
    }
}

vocabulary! {
    ComdatKind {
        Any = "any";
        ExactMatch = "exactmatch";
        Largest = "largest";
        NoDeduplicate = "nodeduplicate";
        SameSize = "samesize";
    }
}

weighed! {
    Sanitizer {
        NoAddress = "no_sanitize_address", Meaning;
        NoHwAddress = "no_sanitize_hwaddress", Meaning;
        Memtag = "sanitize_memtag", Meaning;
        AddressDynInit = "sanitize_address_dyninit", Meaning;
    }
}

weighed! {
    /// The kinds of attachment that LLVM itself defines.
    MdKind {
        Dbg = "dbg", Degrades;
        Tbaa = "tbaa", Hint;
        Prof = "prof", Hint;
        Fpmath = "fpmath", Hint;
        Range = "range", Hint;
        TbaaStruct = "tbaa.struct", Hint;
        InvariantLoad = "invariant.load", Hint;
        AliasScope = "alias.scope", Hint;
        Noalias = "noalias", Hint;
        Nontemporal = "nontemporal", Hint;
        MemParallelLoopAccess = "llvm.mem.parallel_loop_access", Hint;
        Nonnull = "nonnull", Hint;
        Dereferenceable = "dereferenceable", Hint;
        DereferenceableOrNull = "dereferenceable_or_null", Hint;
        MakeImplicit = "make.implicit", Hint;
        Unpredictable = "unpredictable", Hint;
        InvariantGroup = "invariant.group", Hint;
        Align = "align", Hint;
        Loop = "llvm.loop", Hint;
        Type = "type", Meaning;
        SectionPrefix = "section_prefix", Degrades;
        AbsoluteSymbol = "absolute_symbol", Meaning;
        Associated = "associated", Meaning;
        Callees = "callees", Hint;
        IrrLoop = "irr_loop", Hint;
        AccessGroup = "llvm.access.group", Hint;
        Callback = "callback", Hint;
        PreserveAccessIndex = "llvm.preserve.access.index", Meaning;
        VcallVisibility = "vcall_visibility", Hint;
        Noundef = "noundef", Hint;
        Annotation = "annotation", Hint;
        Nosanitize = "nosanitize", Degrades;
        FuncSanitize = "func_sanitize", Meaning;
        Exclude = "exclude", Meaning;
        Memprof = "memprof", Hint;
        Callsite = "callsite", Hint;
        KcfiType = "kcfi_type", Meaning;
        Pcsections = "pcsections", Meaning;
        AssignId = "DIAssignID", Hint;
        CoroOutsideFrame = "coro.outside.frame", Meaning;
        Mmra = "mmra", Hint;
        NoaliasAddrspace = "noalias.addrspace", Hint;
        CalleeType = "callee_type", Degrades;
        Nofree = "nofree", Hint;
        Captures = "captures", Hint;
        AllocToken = "alloc_token", Degrades;
        ImplicitRef = "implicit.ref", Meaning;
        NoFpClass = "nofpclass", Hint;
        CallTarget = "call_target", Hint;
        InlineHistory = "inline_history", Hint;
        ElfSectionProperties = "elf_section_properties", Meaning;
        Guid = "guid", Hint;
        MemCacheHint = "mem.cache_hint", Hint;
        BlockUniformityProfile = "block.uniformity.profile", Hint;
        Callgraph = "callgraph", Degrades;
    }
}

impl MdKind {
    /// Whether it tells of an instruction's place in its function, so that a copy in another
    /// function cannot have it as it is.
    pub fn is_local(self) -> bool {
        use MdKind::*;
        matches!(self, AliasScope | Noalias | AssignId | Memprof | Callsite | InlineHistory)
            || matches!(self, Loop | AccessGroup | MemParallelLoopAccess)
    }
}
