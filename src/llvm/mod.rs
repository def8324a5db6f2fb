//! LLVM IR as text.

pub mod parse;
pub mod upgrade;
pub mod write;

pub use parse::parse;
pub use write::write;
