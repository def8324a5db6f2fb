//! What each release of MLIR has.
