//! The operations that we read, and the numbers behind their enumerated properties.

use crate::vocabulary::{BinaryOp, CastOp, Flags, Ordering, UnnamedAddr};

/// Rows are `Case = "what follows llvm."`.
macro_rules! opcodes {
    ($($case:ident = $name:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode {
            Module,
            Binary(BinaryOp),
            Cast(CastOp),
            /// `llvm.intr.*` other than debug records, and `nvvm.*`.
            Intrinsic,
            $($case),*
        }

        impl Opcode {
            #[inline]
            fn in_llvm_dialect(name: &[u8]) -> Option<Self> {
                match name {
                    $($name => Some(Self::$case),)*
                    _ if name.starts_with(b"intr.") => Some(Self::Intrinsic),
                    _ => (BinaryOp::from_mlir(name).map(Self::Binary))
                        .or_else(|| CastOp::from_mlir(name).map(Self::Cast)),
                }
            }
        }
    };
}

opcodes! {
    Func = b"func";
    Global = b"mlir.global";
    Alias = b"mlir.alias";
    IFunc = b"mlir.ifunc";
    Ctors = b"mlir.global_ctors";
    Dtors = b"mlir.global_dtors";
    Comdat = b"comdat";
    ComdatSelector = b"comdat_selector";
    LinkerOptions = b"linker_options";
    ModuleFlags = b"module_flags";

    Constant = b"mlir.constant";
    Zero = b"mlir.zero";
    Undef = b"mlir.undef";
    Poison = b"mlir.poison";
    NoneToken = b"mlir.none";
    AddressOf = b"mlir.addressof";
    DsoLocalEquivalent = b"dso_local_equivalent";
    BlockAddress = b"blockaddress";
    BlockTag = b"blocktag";

    ICmp = b"icmp";
    FCmp = b"fcmp";
    FNeg = b"fneg";
    Freeze = b"freeze";
    Select = b"select";
    Alloca = b"alloca";
    Load = b"load";
    Store = b"store";
    CmpXchg = b"cmpxchg";
    AtomicRmw = b"atomicrmw";
    Fence = b"fence";
    Gep = b"getelementptr";
    ExtractElement = b"extractelement";
    InsertElement = b"insertelement";
    ShuffleVector = b"shufflevector";
    ExtractValue = b"extractvalue";
    InsertValue = b"insertvalue";
    VaArg = b"va_arg";
    Call = b"call";
    CallIntrinsic = b"call_intrinsic";
    InlineAsm = b"inline_asm";
    LandingPad = b"landingpad";
    DbgValue = b"intr.dbg.value";
    DbgDeclare = b"intr.dbg.declare";
    DbgLabel = b"intr.dbg.label";

    Return = b"return";
    Br = b"br";
    CondBr = b"cond_br";
    Switch = b"switch";
    IndirectBr = b"indirectbr";
    Invoke = b"invoke";
    Resume = b"resume";
    Unreachable = b"unreachable";
}

impl Opcode {
    #[inline]
    pub fn from_name(name: &[u8]) -> Option<Self> {
        match name.strip_prefix(b"llvm.") {
            Some(rest) => Self::in_llvm_dialect(rest),
            None if matches!(name, b"module" | b"builtin.module") => Some(Self::Module),
            None => name.starts_with(b"nvvm.").then_some(Self::Intrinsic),
        }
    }

    pub fn has_region(self) -> bool {
        matches!(self, Self::Func | Self::Global | Self::Alias | Self::Comdat)
    }

    pub fn is_top_level(self) -> bool {
        use Opcode::*;
        self.has_region() || matches!(self, IFunc | Ctors | Dtors | LinkerOptions | ModuleFlags)
    }
}

/// In `rawConstantIndices`, stands for the next operand.
pub const DYNAMIC_INDEX: i64 = i32::MIN as i64;

/// Each ordering at its number; zero is `not_atomic`.
pub const ORDERINGS: [Option<Ordering>; 8] = [
    None,
    Some(Ordering::Unordered),
    Some(Ordering::Monotonic),
    None,
    Some(Ordering::Acquire),
    Some(Ordering::Release),
    Some(Ordering::AcqRel),
    Some(Ordering::SeqCst),
];

pub const UNNAMED_ADDRS: [Option<UnnamedAddr>; 3] =
    [None, Some(UnnamedAddr::Local), Some(UnnamedAddr::Global)];

/// Each keyword of a set of flags, with its bits in the dialect and its meaning.
pub type FlagWords = [(&'static str, i64, Flags)];

pub const OVERFLOW_FLAGS: &FlagWords =
    &[("none", 0, Flags::empty()), ("nsw", 1, Flags::NSW), ("nuw", 2, Flags::NUW)];

pub const GEP_FLAGS: &FlagWords = &[
    ("none", 0, Flags::empty()),
    ("inbounds", 3, Flags::INBOUNDS),
    ("nusw", 2, Flags::NUSW),
    ("nuw", 4, Flags::NUW),
];
