//! Any bitcode, object or archive gives MLIR or diagnostics, never a panic or a flood of memory.

#![no_main]

use ll2mlir::{Input, Options, Unsupported};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut options = Options::default();
    options.unsupported = Unsupported::Declare;
    let modules = ll2mlir::modules(Input::new("fuzzed", file));
    for (name, bytes) in modules.into_iter().flatten() {
        if let Err(error) = ll2mlir::translate(Input::new(&name, &bytes), &options) {
            let mut diagnostics = error.report().diagnostics.iter();
            assert!(diagnostics.all(|found| found.code != "internal"), "{error}");
        }
    }
});
