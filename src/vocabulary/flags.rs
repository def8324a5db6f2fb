//! The one-word modifiers of instructions, and which of them each operator may carry.

use super::{BinaryOp, CastOp, Weight};

/// Rows are `NAME = "keyword", weight`, in an order that LLVM reads.
macro_rules! flags {
    ($($name:ident = $word:literal, $weight:ident;)*) => {
        #[allow(clippy::upper_case_acronyms)]
        enum Bit { $($name),* }

        bitflags::bitflags! {
            /// `inbounds` implies `nusw`, which is then not set.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Flags: u32 { $(const $name = 1 << Bit::$name as u32;)* }
        }

        impl Flags {
            /// Each flag with its keyword.
            pub const WORDS: &[(Self, &str)] = &[$((Self::$name, $word)),*];

            #[inline]
            pub fn from_ll(word: &[u8]) -> Option<Self> {
                $(const $name: &[u8] = $word.as_bytes();)*
                match word { $($name => Some(Self::$name),)* _ => None }
            }

            /// Of the heaviest.
            pub fn weight(self) -> Weight {
                let held = [$((Self::$name, Weight::$weight)),*].into_iter().filter(|it| self.contains(it.0));
                held.fold(Weight::Hint, |most, (_, weight)| most.max(weight))
            }
        }
    };
}

// Without a hint, a result is only poison in fewer cases.
flags! {
    INBOUNDS = "inbounds", Hint;
    NUSW = "nusw", Hint;
    NUW = "nuw", Hint;
    NSW = "nsw", Hint;
    EXACT = "exact", Hint;
    DISJOINT = "disjoint", Hint;
    NNEG = "nneg", Hint;
    SAMESIGN = "samesign", Hint;
    WEAK = "weak", Hint;
    VOLATILE = "volatile", Meaning;
    ELEMENTWISE = "elementwise", Meaning;
    INALLOCA = "inalloca", Meaning;
    SWIFTERROR = "swifterror", Meaning;
    CLEANUP = "cleanup", Meaning;
    REASSOC = "reassoc", Hint;
    NNAN = "nnan", Hint;
    NINF = "ninf", Hint;
    NSZ = "nsz", Hint;
    ARCP = "arcp", Hint;
    CONTRACT = "contract", Hint;
    AFN = "afn", Hint;
}

/// The flags that an operation may carry, by their bits in bitcode, lowest first.
pub type FlagList = &'static [Flags];

/// The fast-math flags, behind those that an operation had before it got them.
macro_rules! fast_math {
    ($($earlier:expr),*) => {
        &[$($earlier,)* Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN, Flags::REASSOC]
    };
}

impl Flags {
    pub const FAST: Self = Self::any_of(fast_math!());

    pub const fn any_of(mut list: &[Self]) -> Self {
        let mut all = Self::empty();
        while let [flag, rest @ ..] = list {
            (all, list) = (all.union(*flag), rest);
        }
        all
    }

    pub fn words(self) -> impl Iterator<Item = &'static str> {
        Self::WORDS.iter().filter(move |(flag, _)| self.contains(*flag)).map(|&(_, word)| word)
    }
}

/// The first stood for all of them before LLVM 6.
pub const FAST_MATH: FlagList = fast_math!(Flags::FAST);
pub const GEP_FLAGS: FlagList = &[Flags::INBOUNDS, Flags::NUSW, Flags::NUW];
pub const ICMP_FLAGS: FlagList = &[Flags::SAMESIGN];

impl BinaryOp {
    #[inline]
    pub fn flags(self) -> FlagList {
        match self {
            Self::Add | Self::Sub | Self::Mul | Self::Shl => &[Flags::NUW, Flags::NSW],
            Self::UDiv | Self::SDiv | Self::LShr | Self::AShr => &[Flags::EXACT],
            Self::Or => &[Flags::DISJOINT],
            Self::URem | Self::SRem | Self::And | Self::Xor => &[],
            Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem => FAST_MATH,
        }
    }
}

impl CastOp {
    #[inline]
    pub fn flags(self) -> FlagList {
        match self {
            Self::Trunc => &[Flags::NUW, Flags::NSW],
            Self::ZExt => &[Flags::NNEG],
            Self::UiToFp => fast_math!(Flags::NNEG, Flags::FAST),
            Self::FpTrunc | Self::FpExt | Self::SiToFp => FAST_MATH,
            _ => &[],
        }
    }
}
