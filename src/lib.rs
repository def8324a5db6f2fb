//! Translates textual LLVM IR to MLIR's LLVM dialect, and back, without linking LLVM.
#![allow(dead_code, unused_imports)]

mod analysis;
mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod convert;
mod diag;
mod diff;
mod intrinsic;
mod ir;
mod ll;
mod meta;
mod mlir;
mod options;
mod passes;
mod placement;
mod roundtrip;
mod verify;
mod vocabulary;
