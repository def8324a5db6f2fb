//! Keeps the grammars true: the readers must take the sentences that they derive.

mod ebnf;
mod llvm;
mod mlir;
