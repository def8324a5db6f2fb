//! MLIR's formats. Nothing here knows LLVM's IR.
//!
//! The `dialect` table says what each operation holds and how it is written. `print` and
//! `bytecode` follow it to write the record of `op`, and `parse` follows it to read a `document`.
//! `metadata` has the records of debug attributes and locations, and `targets` the rows of GPUs.

pub mod bytecode;
pub mod dialect;
pub mod document;
pub mod lexical;
pub mod metadata;
pub mod op;
pub mod parse;
mod pen;
pub mod print;
pub mod targets;
