//! Properties of the passes and of raising on random programs, and how we take IR that stock passes have made.

mod counters;
mod nests;
mod programs;
mod raising;
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use support::fixture::files_under;
use support::*;

const PASSES: [&str; 5] =
    ["mem2reg", "sroa", "argpromotion", "jump-threading", "speculative-execution"];
const LLI: Tool = Tool::stock("lli", 22);
/// How many random programs each property is tried on.
const CASES: u32 = 16;

fn main() -> ExitCode {
    let mut trials = vec![
        trial("random/stay-valid", &[], || for_random_programs(stays_valid)),
        trial("random/ignore-debug-info", &[], || for_random_programs(ignores_debug_info)),
        trial("random/keep-behaviour", &[LLI], || for_random_programs(keeps_behaviour)),
        trial("random/give-each-pass-work", &[], each_pass_has_work),
    ];
    for path in files_under("fixtures/passes", &["ll"]) {
        let source = std::fs::read_to_string(root().join(&path)).expect("a fixture is text");
        let mut add = |name: &str, needs: &[Tool], check: fn(&str) -> Outcome| {
            let source = source.clone();
            trials.push(trial(format!("{name}/{path}"), needs, move || check(&source)));
        };
        add("valid", &[], |source| PASSES.iter().try_for_each(|pass| stays_valid(source, &[pass])));
        add("stock-mlir", &[MLIR_OPT, MLIR_TRANSLATE], is_promoted_as_the_stock_import_is);
        if source.contains("#dbg_") {
            add("twin", &[], |source| ignores_debug_info(source, &PASSES));
            add("stock-llvm", &[OPT, MLIR_OPT], imports_whole_after_stock_passes);
        }
    }
    run_trials(trials.into_iter().chain(raising::trials()))
}

fn runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(9);
    TestRunner::new(Config {
        cases,
        max_shrink_iters: 200,
        rng_seed,
        failure_persistence: None,
        ..Config::default()
    })
}

/// The passes after the first find work only once slots are promoted.
fn for_random_programs(property: fn(&str, &[&str]) -> Outcome) -> Outcome {
    let first = proptest::sample::select(&PASSES[..2]);
    let rest = Just(PASSES).prop_shuffle();
    let outcome =
        runner(CASES).run(&(programs::program(), first, rest), |(program, first, rest)| {
            property(&program.text(), &[&[first], &rest[..]].concat()).map_err(|failure| {
                TestCaseError::fail(failure.message().unwrap_or_default().to_owned())
            })
        });
    Ok(outcome?)
}

fn optimize(source: &str, passes: &[&str]) -> Outcome<String> {
    LL2MLIR.run(&["opt", "--deny", "warnings", "--passes", &passes.join(",")], source)
}

/// Each run verifies what the last one wrote, and fails on malformed debug info too.
fn stays_valid(source: &str, passes: &[&str]) -> Outcome {
    let last = passes.iter().try_fold(source.to_owned(), |text, pass| optimize(&text, &[pass]))?;
    LL2MLIR.run(&["verify", "--deny", "warnings", "-"], last).map(drop)
}

/// The module without records, without attachments, and so without metadata.
fn strip(module: &str) -> String {
    let code = module
        .lines()
        .filter(|line| !line.starts_with('!') && !line.trim_start().starts_with("#dbg_"));
    let bare =
        code.map(|line| match line.split_once(" !dbg").or(line.split_once(" !DIAssignID")) {
            Some((header, _)) if line.starts_with("define") => format!("{header} {{\n"),
            Some((instruction, _)) => format!("{}\n", instruction.trim_end_matches(',')),
            None => format!("{line}\n"),
        });
    bare.collect::<String>().trim_end().to_owned()
}

fn ignores_debug_info(source: &str, passes: &[&str]) -> Outcome {
    let (with, without) = (optimize(source, passes)?, optimize(&strip(source), passes)?);
    same_text("the code", &strip(&without), &strip(&with))
}

fn keeps_behaviour(source: &str, passes: &[&str]) -> Outcome {
    let execute = |module: &str| LLI.run(&["-O0"], strip(module));
    same_text("what the program prints", &execute(source)?, &execute(&optimize(source, passes)?)?)
}

/// The properties above would hold of passes that do nothing.
fn each_pass_has_work() -> Outcome {
    let program = programs::program().prop_filter("too small", |it| it.text().len() > 50_000);
    let source =
        program.new_tree(&mut runner(1)).map_err(|reason| reason.to_string())?.current().text();
    let mut before = optimize(&source, &["speculative-execution"])?;
    for pass in PASSES {
        let after = optimize(&before, &[pass])?;
        if after == before {
            return Err(format!("{pass} changes nothing").into());
        }
        before = after;
    }
    Ok(())
}

/// A round trip fails if a record is missing or has moved, unless the translation reported that.
fn imports_whole_after_stock_passes(source: &str) -> Outcome {
    for pass in PASSES {
        let made = OPT.run(&["-S", &format!("-passes={pass}")], source)?;
        if !made.contains("#dbg_") {
            return Err(format!("{pass} leaves no record to follow").into());
        }
        MLIR_OPT.run(&["-"], LL2MLIR.run(&["-"], &made)?)?;
        LL2MLIR.run(&["roundtrip", "-"], &made)?;
    }
    Ok(())
}

fn is_promoted_as_the_stock_import_is(source: &str) -> Outcome {
    let (ours, theirs) =
        (LL2MLIR.run(&["-"], source)?, MLIR_TRANSLATE.run(&["--import-llvm"], source)?);
    // A guard keeps in memory the slots that a copy of padding names.
    let copies = ours.lines().filter(|line| line.contains("llvm.call_intrinsic \"llvm.memcpy"));
    let copied: Vec<_> = copies.flat_map(|line| line.split(['(', ',', ' '])).collect();
    let slots = ours.lines().filter_map(|line| line.trim().split_once(" = llvm.alloca"));
    let guarded = slots.filter(|(name, _)| copied.contains(name)).count();
    for passes in [&["--mem2reg"][..], &["--sroa", "--mem2reg"]] {
        let slots =
            |mlir: &str| MLIR_OPT.run(passes, mlir).map(|text| text.matches("llvm.alloca").count());
        // MLIR's own mem2reg puts a record before a `landingpad`, whoever made its input.
        let Ok(theirs) = slots(&theirs) else { continue };
        let ours = slots(&ours)?;
        if ours > theirs + guarded {
            return Err(format!(
                "{passes:?} leaves {ours} slots in our MLIR, and {theirs} in the stock import"
            )
            .into());
        }
    }
    Ok(())
}
