//! The words of LLVM IR, one table for each kind: how each is spelled in LLVM and in the dialect,
//! which releases have it, and what it costs to lose it.

/// Makes an enum and its spellings from rows of `Case = "llvm"` or `Case = "llvm" / "mlir"`.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($(#[$mark:meta])* $case:ident = $ll:literal $(/ $mlir:literal)?;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$mark])* $case),* }

        // Not every table is read in every direction.
        #[allow(dead_code)]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$case),*];

            #[inline(always)]
            pub const fn ll(self) -> &'static str {
                match self { $(Self::$case => $ll),* }
            }

            #[inline]
            pub const fn mlir(self) -> &'static str {
                match self { $(Self::$case => [$($mlir,)? $ll][0]),* }
            }

            #[inline]
            #[allow(non_upper_case_globals)]
            pub fn from_ll(word: &[u8]) -> Option<Self> {
                $(const $case: &[u8] = $ll.as_bytes();)*
                match word { $($case => Some(Self::$case),)* _ => None }
            }

            #[inline]
            #[allow(non_upper_case_globals)]
            pub fn from_mlir(word: &[u8]) -> Option<Self> {
                $(const $case: &[u8] = [$($mlir,)? $ll][0].as_bytes();)*
                match word { $($case => Some(Self::$case),)* _ => None }
            }
        }
    };
}
pub(crate) use vocabulary;

/// A vocabulary of things that can be lost, from rows of `Case = "llvm", Weight`.
macro_rules! weighed {
    ($(#[$doc:meta])* $name:ident { $($(#[$mark:meta])* $case:ident = $ll:literal, $weight:ident;)* }) => {
        vocabulary!($(#[$doc])* $name { $($(#[$mark])* $case = $ll;)* });

        impl $name {
            pub const fn weight(self) -> $crate::vocabulary::Weight {
                match self { $(Self::$case => $crate::vocabulary::Weight::$weight),* }
            }
        }
    };
}

mod attribute;
mod calling_conv;
mod debug_node;
pub mod dialect;
pub mod dialect_metadata;
pub mod dwarf;
pub mod flag_behavior;
mod flags;
mod keyword;
pub mod release;
mod weight;

pub use attribute::*;
pub use calling_conv::*;
pub use debug_node::*;
pub use flags::*;
pub use keyword::*;
pub use weight::*;
