//! Holds the table of intrinsics to the stock tools of every release, in both directions.

mod support;

use std::fs;
use std::process::ExitCode;

use support::{LL2MLIR, MLIR_TRANSLATE, OPT, Outcome, Tool, same_text, trial};

const EVERY_ROW: &str = "fixtures/intrinsics/every-row.ll";
const OLD_FILES: [&str; 4] = [
    "fixtures/intrinsics/upgrade.ll",
    "fixtures/intrinsics/upgrade-lanes.ll",
    "fixtures/intrinsics/upgrade-retyped.ll",
    "fixtures/intrinsics/upgrade-targets.ll",
];

fn main() -> ExitCode {
    let mut trials = vec![
        trial("mangles_as_llvm_does", &[OPT], || upgrades_as_llvm_does(EVERY_ROW)),
        trial("prints_the_operations_of_mlir_translate", &[MLIR_TRANSLATE], same_operations),
    ];
    for file in OLD_FILES {
        let name = format!("upgrades_as_llvm_does::{file}");
        trials.push(trial(name, &[OPT], || upgrades_as_llvm_does(file)));
    }
    for release in 19..=22 {
        let needs = [OPT, Tool::stock("mlir-opt", release), Tool::stock("mlir-translate", release)];
        let name = format!("every_row_makes_the_trip::mlir_{release}");
        trials.push(trial(name, &needs, move || every_row_makes_the_trip(release)));
    }
    support::run_trials(trials)
}

/// The instructions of `llvm` as it stands, without names, attributes and attachments.
fn instructions(llvm: &str) -> String {
    let is_kept =
        |word: &&str| !word.starts_with(['%', '#', '!']) && !["=", "strictfp"].contains(word);
    let indented = llvm.lines().filter(|line| line.starts_with("  "));
    let words = |line: &str| {
        let code = line.split(", align").next().unwrap_or(line);
        let words =
            code.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).filter(is_kept);
        words.collect::<Vec<_>>().join(" ").replace(" align 4", "").replace(" align 1", "")
    };
    indented.map(|line| words(line) + "\n").collect()
}

/// The same, once LLVM 22 has read, upgraded and verified it.
fn instructions_for_llvm(llvm: &str) -> Outcome<String> {
    Ok(instructions(&OPT.run(&["-S"], llvm)?))
}

fn upgrades_as_llvm_does(file: &str) -> Outcome {
    let expected = instructions_for_llvm(&fs::read_to_string(support::root().join(file))?)?;
    let upgraded = LL2MLIR.run(&["opt", file], "")?;
    same_text("the upgraded code", &expected, &instructions(&upgraded))
}

fn same_operations() -> Outcome {
    let operations = |mlir: String| -> String {
        let calls = mlir.lines().filter(|line| line.contains("intr") || line.contains("= nvvm."));
        // An operation without a result in LLVM need not bind one, which shifts all the numbers.
        let words = |line: &str| {
            let operation = line.trim().strip_prefix('%').and_then(|line| line.split_once(" = "));
            let operation = operation.map_or(line.trim(), |(_, operation)| operation);
            let mut parts = operation.split('%');
            let first = parts.next().unwrap_or_default().to_owned();
            parts.fold(first, |text, part| text + "%" + part.trim_start_matches(char::is_numeric))
        };
        calls.map(|line| words(line).replace("  ", " ") + "\n").collect()
    };
    let expected = operations(MLIR_TRANSLATE.run(&["--import-llvm", EVERY_ROW], "")?);
    same_text(
        "the operations",
        &expected,
        &operations(LL2MLIR.run(&["--import-llvm", EVERY_ROW], "")?),
    )
}

/// The fixture without the functions that need a later release.
fn every_row_for(release: u32) -> Outcome<String> {
    let whole = fs::read_to_string(support::root().join(EVERY_ROW))?;
    let is_later =
        |part: &&str| (release + 1..=22).any(|later| part.contains(&format!("@since_{later}(")));
    Ok(whole.split_inclusive("\n\n").filter(|part| !is_later(part)).collect())
}

fn every_row_makes_the_trip(release: u32) -> Outcome {
    let source = every_row_for(release)?;
    let expected = instructions_for_llvm(&source)?;
    let ours = LL2MLIR.run(&["--mlir-version", &release.to_string()], &source)?;

    let exported = Tool::stock("mlir-translate", release).run(&["--mlir-to-llvmir"], &ours)?;
    // Only our guards give `llvm.fake.use` an operand, and the stock exporter keeps those.
    let is_guard =
        |line: &str| line.starts_with("  call void (...) @llvm.fake.use(") && line.contains('%');
    let exported: String = exported.split_inclusive('\n').filter(|line| !is_guard(line)).collect();
    // LLVM 22 reads the older `coro.end` only if it looks like its own.
    let is_end = |line: &str| line.contains("i1 @llvm.coro.end(");
    let renew = |line: &str| match line.split_once(" = ") {
        Some((name, call)) if is_end(line) => {
            format!("  {}\n;{name}\n", call.replacen("i1", "void", 1))
        }
        _ if is_end(line) => line.replacen("i1", "void", 1) + "\n",
        _ => format!("{line}\n"),
    };
    let exported: String = exported.lines().map(renew).collect();
    same_text("the stock export", &expected, &instructions_for_llvm(&exported)?)?;

    let mlir_opt = Tool::stock("mlir-opt", release);
    let custom = mlir_opt.run(&["-"], &ours)?;
    let generic = mlir_opt.run(&["--mlir-print-op-generic"], &ours)?;
    for (what, mlir) in [("our text", ours), ("custom syntax", custom), ("generic syntax", generic)]
    {
        let exported = LL2MLIR.run(&["export", "-"], mlir)?;
        same_text(&format!("our export of {what}"), &expected, &instructions(&exported))?;
    }
    Ok(())
}
