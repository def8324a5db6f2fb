//! Compares modules: any two, or one with what comes back of it from MLIR.

pub mod diff;
pub mod roundtrip;
