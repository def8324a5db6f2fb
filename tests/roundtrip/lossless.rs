//! The lossless trip: by our own reader, through stock MLIR's bytecode, and through its passes.

use std::fs;

use ll2mlir::{Input, MlirVersion, Options, export, round_trip, translate};
use proptest::collection::vec;
use proptest::prelude::{TestCaseError, any};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::generated;
use crate::support::fixture::Fixture;
use crate::support::*;

const PASSES: [&str; 7] =
    ["--inline", "--canonicalize", "--cse", "--mem2reg", "--sroa", "--sccp", "--symbol-dce"];

/// The folders whose modules go through stock MLIR 22 too.
const BROAD: [&str; 4] = ["debug/", "legalize/", "metadata/", "translate/"];

pub fn trials() -> Vec<Trial> {
    vec![
        trial("lossless/generated_modules_come_back", &[], generated_modules_come_back),
        trial("lossless/generated_modules_survive_passes", &[MLIR_OPT, LLVM_AS], survive_passes),
        trial("lossless/the_stock_exporter_stops", &[MLIR_TRANSLATE], stock_exporter_stops),
        trial("lossless/inlined_hints_vanish", &[MLIR_OPT], inlined_hints_vanish),
        trial("lossless/passes_leave_true_debug_info", &[MLIR_OPT], true_debug_info),
        trial("lossless/our_bytecode_carries_what_it_cannot_name", &[MLIR_OPT], our_bytecode),
        trial("lossless/an_edit_of_the_dialect_wins", &[], edits_win),
        trial("lossless/damaged_cargo_is_refused_or_valid", &[], damaged_cargo),
    ]
}

pub fn fixture_trials(fixture: &Fixture) -> Vec<Trial> {
    let (name, mut trials) = (fixture.name(), Vec::new());
    let is_own = name.starts_with("lossless/");
    // These have words that we do not know, which are lost as they are read.
    if fixture.args.iter().any(|arg| arg.contains("unknown-construct")) {
        return trials;
    }
    for release in if is_own { 19..=23 } else { 22..=22 } {
        let flags =
            [fixture.path.clone(), "--lossless".into(), format!("--mlir-version={release}")];
        let strict = [&["roundtrip".into(), "--strict".into()], &flags[..]].concat();
        let own = move || LL2MLIR.run(&strict, "").map(drop);
        trials.push(trial(format!("lossless/own/{release}/{name}"), &[], own));
        if release <= 22 && (is_own || BROAD.iter().any(|folder| name.starts_with(folder))) {
            let opt = Tool::stock("mlir-opt", release);
            trials.push(trial(format!("lossless/stock/{release}/{name}"), &[opt], move || {
                let mlir = through(opt, &[], &LL2MLIR.run(&flags, "")?)?;
                same_after_trip(&flags[0], &mlir)
            }));
        }
    }
    if is_own || name.starts_with("guards/") {
        let path = fixture.path.clone();
        trials.push(trial(format!("lossless/passes/{name}"), &[MLIR_OPT, LLVM_AS], move || {
            is_valid(&after_passes(&path)?)
        }));
    }
    trials
}

/// What `opt` prints of the bytecode that it makes of `mlir`, so that only what MLIR holds is left.
fn through(opt: Tool, passes: &[&str], mlir: &str) -> Outcome<String> {
    let bytecode = opt.bytes(&[passes, &["--emit-bytecode"]].concat(), mlir)?;
    opt.run(&["--mlir-print-debuginfo"], bytecode)
}

fn same_module(path: &str, mlir: &str) -> Outcome {
    let output = LL2MLIR.output(&["diff", path, "-"], mlir)?;
    match output.status.success() {
        true => Ok(()),
        false => Err(text(&[output.stdout, output.stderr].concat()).into()),
    }
}

/// The trip names the source file after the input, where that names none.
fn same_after_trip(path: &str, mlir: &str) -> Outcome {
    same_module(path, &mlir.replace(&format!("source_filename = \"{path}\", "), ""))
}

fn our_bytecode() -> Outcome {
    for file in
        ["debugger/fortran", "metadata/fortran", "metadata/follow-up-location", "metadata/hints"]
    {
        let path = format!("fixtures/{file}.ll");
        let output = LL2MLIR.output(&["--lossless", "--emit-bytecode", &path], "")?;
        same_text("the diagnostics", "", &text(&output.stderr))?;
        let mlir = MLIR_OPT.run(&["--mlir-print-debuginfo"], output.stdout)?;
        same_after_trip(&path, &mlir)?;
    }
    Ok(())
}

/// LLVM only warns of debug info that is not valid.
fn is_valid(llvm: &str) -> Outcome {
    let output = LLVM_AS.output(&["--disable-output"], llvm)?;
    same_text("what llvm-as says", "", &text(&output.stderr))
}

fn carried(path: &str) -> Outcome<String> {
    LL2MLIR.run(&["--lossless", path], "")
}

fn exported(mlir: &str) -> Outcome<String> {
    LL2MLIR.run(&["export", "--deny=warnings", "-"], mlir)
}

fn after_passes(path: &str) -> Outcome<String> {
    exported(&through(MLIR_OPT, &PASSES, &carried(path)?)?)
}

fn holds(llvm: &str, present: &[&str], absent: &[&str]) -> Outcome {
    let missing = present.iter().find(|part| !llvm.contains(**part));
    match (missing, absent.iter().find(|part| llvm.contains(**part))) {
        (Some(part), _) => Err(format!("no `{part}` in\n{llvm}").into()),
        (_, Some(part)) => Err(format!("`{part}` in\n{llvm}").into()),
        _ => Ok(()),
    }
}

fn lossless(release: MlirVersion) -> Options {
    let mut options = Options::default();
    (options.lossless, options.mlir_version) = (true, release);
    options
}

fn for_generated(cases: u32, check: impl Fn(&str) -> Outcome) -> Outcome {
    let config = Config {
        cases,
        max_shrink_iters: 200,
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(&vec(any::<u16>(), 600), |choices| {
        let llvm = generated::module(&choices);
        check(&llvm).map_err(|why| {
            TestCaseError::fail(format!("{}\n{llvm}", why.message().unwrap_or_default()))
        })
    });
    result.map_err(|failure| failure.to_string().into())
}

fn generated_modules_come_back() -> Outcome {
    for_generated(200, |llvm| {
        for release in [MlirVersion::V19, MlirVersion::V22, MlirVersion::V23] {
            let report = round_trip(Input::new("generated.ll", llvm), &lossless(release));
            let report = report.map_err(|error| error.report().to_json())?;
            if !report.losses.is_empty() || !report.diagnostics.is_empty() {
                return Err(report.to_json().into());
            }
        }
        Ok(())
    })
}

fn survive_passes() -> Outcome {
    for_generated(24, |llvm| {
        let mlir = translate(Input::new("generated.ll", llvm), &lossless(MlirVersion::V22))?.text;
        is_valid(&exported(&through(MLIR_OPT, &PASSES, &mlir)?)?)
    })
}

fn stock_exporter_stops() -> Outcome {
    let mlir = carried("fixtures/lossless/hints.ll")?;
    let output = MLIR_TRANSLATE.output(&["--mlir-to-llvmir"], mlir)?;
    holds(&text(&output.stderr), &["error:", "llvm.ll2mlir.needs_export"], &[])
}

fn inlined_hints_vanish() -> Outcome {
    let llvm = after_passes("fixtures/lossless/inlined.ll")?;
    holds(&llvm, &["call void @llvm.memset", "!range"], &["@clear", "tail call", "!noalias"])
}

fn true_debug_info() -> Outcome {
    let llvm = after_passes("fixtures/lossless/debug.ll")?;
    // The slot of `pair` is gone, and the records of `sum` are in its caller.
    let kept = ["name: \"pair\"", "DIFlagBitField", "DIEnumerator", "!DIArgList", "atomGroup: 1"];
    holds(&llvm, &kept, &["@sum", "DIAssignID", "#dbg_declare"])
}

fn edits_win() -> Outcome {
    let debug = carried("fixtures/lossless/debug.ll")?.replace("name = \"low\"", "name = \"high\"");
    holds(&exported(&debug)?, &["name: \"high\"", "DIFlagBitField"], &["name: \"low\""])?;
    let hints = carried("fixtures/lossless/hints.ll")?
        .replace("weights([1, 2000])", "weights([5, 6])")
        .replace("\"wchar_size\", 4", "\"wchar_size\", 2")
        .replace("!llvm.ptr {llvm.nocapture}", "!llvm.ptr {llvm.nonnull}");
    let edited = ["\"expected\", i32 5, i32 6", "\"wchar_size\", i32 2", "dead_on_unwind nonnull"];
    holds(&exported(&hints)?, &edited, &["captures(none)"])
}

/// Leaves out or changes one word or number at a time, in each line of the carrier's.
fn damaged_cargo() -> Outcome {
    for name in ["debug", "funclets", "hints", "meaning"] {
        let path = root().join(format!("fixtures/lossless/version-1/{name}.mlir"));
        let mlir = fs::read_to_string(path)?;
        let lines =
            mlir.lines().filter(|line| line.contains("ll2mlir.") && !line.starts_with("//"));
        for word in lines.flat_map(|line| line.split([' ', ',', '[', ']', '{', '}'])) {
            let start = word.as_ptr().addr() - mlir.as_ptr().addr();
            let others: &[&str] = match word {
                "unit" | "\"label\"" => &["unit, unit", "\"label\", \"label\"", "[i32, 0]"],
                _ if word.parse::<i64>().is_ok() => &["0", "3", "99"],
                _ if word.starts_with(['"', '!', 'i']) => &["\"br\"", "!llvm.void"],
                _ => &[],
            };
            for other in others {
                let damaged = [&mlir[..start], other, &mlir[start + word.len()..]].concat();
                if let Err(error) = export(Input::new("damaged.mlir", &damaged))
                    && error.report().diagnostics.iter().any(|found| found.code == "internal")
                {
                    return Err(format!("{error}, with `{other}` for `{word}` in {name}").into());
                }
            }
        }
    }
    Ok(())
}
