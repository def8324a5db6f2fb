//! Old IR, as we upgrade it, must be the module that LLVM 22 makes of it.

mod support;

use std::process::ExitCode;

use ll2mlir::Input;
use support::{LLVM_AS, Outcome, Tool};

const LLVM_DIS: Tool = Tool::stock("llvm-dis", 22);

/// LLVM 22 cannot read the other fixtures of the folder.
const FIXTURES: [&str; 6] =
    ["attributes", "folding", "malformed-debug-call", "metadata", "no-debug-version", "nvvm"];

fn agrees_with_llvm(name: &str) -> Outcome {
    let mut old = b"source_filename = \"old\"\n".to_vec();
    old.extend(std::fs::read(support::root().join(format!("fixtures/upgrade/{name}.ll")))?);
    let bitcode = LLVM_AS.output(&["-o", "-"], &old)?.stdout;
    let new = LLVM_DIS.run(&["-o", "-"], bitcode)?;
    let difference = ll2mlir::diff(Input::new("ours", &old), Input::new("LLVM's", &new))?;
    if difference.is_empty() { Ok(()) } else { Err(difference.into()) }
}

fn main() -> ExitCode {
    let trial = |name| support::trial(name, &[LLVM_AS, LLVM_DIS], move || agrees_with_llvm(name));
    support::run_trials(FIXTURES.map(trial))
}
