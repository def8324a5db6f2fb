//! Translates LLVM IR, as text or bitcode, to MLIR's LLVM dialect, and back, without linking LLVM.
//!
//! ```
//! use ll2mlir::{Input, Options};
//!
//! let llvm = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}";
//! let output = ll2mlir::translate(Input::new("twice.ll", llvm), &Options::default())?;
//! assert!(output.text.contains("%y = llvm.add %x, %x : i32"));
//! assert!(output.report.losses.is_empty());
//! # Ok::<(), ll2mlir::Error>(())
//! ```
//!
//! [`translate`], [`export`], [`diff`](fn@diff) and [`round_trip`] work on text in memory and print
//! nothing. Whatever the input says is either in the output or in its [`Report`].
//!
//! They may be called from any thread. The work runs on a pool of the library's own, which starts
//! at the first call, so the size of the caller's stack does not matter. The result never depends
//! on the number of threads.
//!
//! The default feature `cli` builds the `ll2mlir` program. A library user can turn it off.

#![warn(missing_docs)]

mod analysis;
mod api;
mod arena;
mod ascii;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod compare;
mod diag;
mod from_mlir;
mod function_filter;
mod intrinsic;
mod ir;
mod lanes;
mod legalize;
mod llvm;
mod mlir;
mod options;
mod parallel;
mod passes;
#[cfg(feature = "python")]
mod python;
mod raise;
mod stable_sort;
mod stock_conventions;
mod to_mlir;
mod verify;
mod vocabulary;

pub use api::diff::{Diff, diff, diff_with};
pub use api::{Error, Input, Output, export, export_with, modules, round_trip, translate};
pub use diag::Fate;
pub use diag::baseline::Baseline;
pub use diag::policy::{BadSetting, Rule};
pub use diag::report::{
    Diagnostic, Difference, Loss, NotRaised, Place, Position, Record, Report, Severity,
};
pub use options::{DebugPlacement, Ignore, MlirVersion, Options, Pass, Unsupported};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
