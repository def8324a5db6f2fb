//! MLIR's formats. Nothing here knows LLVM's IR.
//!
//! The `dialect` table says what each operation holds and how it is written. `print` and
//! `bytecode` follow it to write the record of `op`, and `parse` follows it to read a `document`.

pub mod bytecode;
pub mod dialect;
pub mod document;
pub mod metadata;
pub mod op;
pub mod parse;
pub mod print;
pub mod targets;
