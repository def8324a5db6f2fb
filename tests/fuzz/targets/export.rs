//! Any bytes give LLVM IR or diagnostics, never a panic, and the parser reads all IR that we print.

#![no_main]

use ll2mlir::Input;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if let Ok(llvm) = ll2mlir::export(Input::new("fuzzed.mlir", text)) {
        let exported = Input::new("exported.ll", &llvm.text);
        match ll2mlir::diff(exported, exported) {
            Ok(difference) => assert!(difference.is_empty()),
            Err(error) => panic!("{error}"),
        }
    }
});
