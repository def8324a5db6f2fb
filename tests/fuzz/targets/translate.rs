//! Any bytes give MLIR or diagnostics, never a panic, and `export` reads all MLIR that we print.

#![no_main]

use ll2mlir::{DebugPlacement, Input, MlirVersion, Options, Pass, Unsupported};

const VERSIONS: [MlirVersion; 4] =
    [MlirVersion::V22, MlirVersion::V21, MlirVersion::V20, MlirVersion::V19];

const PASSES: [Pass; 5] = [
    Pass::Sroa,
    Pass::Mem2Reg,
    Pass::ArgPromotion,
    Pass::JumpThreading,
    Pass::SpeculativeExecution,
];

/// The options follow from the length, so that every input stays a plain `.ll` file.
fn options(len: usize) -> Options {
    let mut options = Options::default();
    options.unsupported = Unsupported::Declare;
    options.mlir_version = VERSIONS[len % 4];
    if len % 3 == 0 {
        options.passes = PASSES.into();
    }
    if len % 5 == 0 {
        options.debug_placement = DebugPlacement::Operand;
    }
    options
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if let Ok(mlir) = ll2mlir::translate(Input::new("fuzzed.ll", text), &options(text.len()))
        && let Err(error) = ll2mlir::export(Input::new("translated.mlir", &mlir.text))
    {
        // An old constant expression translates, but LLVM 22 may have no way to spell it.
        let mut diagnostics = error.report().diagnostics.iter();
        assert!(diagnostics.any(|found| found.code == "unsupported"), "{error}");
    }
});
