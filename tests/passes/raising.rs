//! A raised module is the same program, when stock tools lower it and when they change it first.

use std::process::Command;
use std::{env, fs};

use ll2mlir::{Input, MlirVersion, Options};
use proptest::prelude::*;

use crate::support::fixture::Fixture;
use crate::support::manual::{blocks, page};
use crate::support::*;
use crate::{LLI, counters, nests, runner};

const LOWERING: [&str; 2] = ["--convert-scf-to-cf", "--convert-to-llvm"];
const CHANGES: [&str; 5] =
    ["--inline", "--lift-cf-to-scf", "--canonicalize", "--cse", "--loop-invariant-code-motion"];

pub fn trials() -> Vec<Trial> {
    let stock = [MLIR_OPT, MLIR_TRANSLATE, LLI];
    let mut trials = vec![
        trial("raise/counters", &stock, counters_count_the_same),
        trial("raise/nests", &stock, nests_do_the_same),
        trial("raise/limits", &[MLIR_OPT, MLIR_TRANSLATE], what_is_past_a_limit_stays_a_graph),
        trial("raise/settings", &[], settings_that_conflict_are_refused),
        trial("raise/manual", &[CLANG, MLIR_OPT, MLIR_TRANSLATE], the_manual_runs),
    ];
    let is_raised = |it: &Fixture| it.name().starts_with("raise/") && !it.must_fail;
    for fixture in Fixture::all().into_iter().filter(is_raised) {
        if !fixture.args.iter().any(|word| word == "--mlir-version") {
            let needs = [MLIR_OPT, MLIR_TRANSLATE, LLVM_AS];
            trials.push(trial(format!("lowers/{}", fixture.name()), &needs, move || {
                lowers(&fixture)
            }));
        }
    }
    trials
}

fn lower(mlir: &str, changes: &[&str]) -> Outcome<String> {
    let lowered =
        MLIR_OPT.run(&[changes, &LOWERING, &["--mlir-print-debuginfo"]].concat(), mlir)?;
    MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], lowered)
}

/// Also, each function comes back with the header and attributes that it has without `--raise`.
fn lowers(fixture: &Fixture) -> Outcome {
    let raised = LL2MLIR.run(&fixture.args, "")?;
    LLVM_AS.run(&["--disable-output"], lower(&raised, &CHANGES)?)?;
    let plain = Vec::from_iter(fixture.args.iter().filter(|word| *word != "--raise"));
    let headers = |mlir: &str| -> Outcome<String> {
        let module = lower(mlir, &[])?;
        let lines = module.lines().filter(|line| {
            ["define", "declare", "attributes"].iter().any(|word| line.starts_with(word))
        });
        // Those of intrinsics, and of a call that is kept from being inlined.
        let others = ["@llvm.", "nocallback", "{ noinline }"];
        let own = lines.filter(|line| !others.iter().any(|other| line.contains(other)));
        let unnumbered = own.map(|line| line.replace(|c: char| c.is_ascii_digit(), "") + "\n");
        Ok(unnumbered.collect())
    };
    same_text("the headers", &headers(&LL2MLIR.run(&plain, "")?)?, &headers(&raised)?)
}

fn counters_count_the_same() -> Outcome {
    let raised = LL2MLIR.run(&["--raise", "-"], counters::program())?;
    let count = raised.matches("scf.for ").count();
    if count < 350 {
        return Err(format!("only {count} loops are raised").into());
    }
    same_text("the wrong runs", "", &LLI.run(&["-O0"], lower(&raised, &[])?)?)
}

fn nests_do_the_same() -> Outcome {
    let check = |source: &str| -> Outcome {
        let raised = LL2MLIR.run(&["--passes", "mem2reg", "--raise", "-"], source)?;
        if !raised.contains("scf.for ") || !raised.contains("scf.if ") {
            return Err("nothing is structured".into());
        }
        let expected = LLI.run(&["-O0"], source)?;
        [&[][..], &CHANGES[1..]].into_iter().try_for_each(|changes| {
            same_text("what it prints", &expected, &LLI.run(&["-O0"], lower(&raised, changes)?)?)
        })
    };
    let outcome = runner(4).run(&nests::program(), |nests| {
        check(&nests::text(&nests)).map_err(|failure| {
            TestCaseError::fail(failure.message().unwrap_or_default().to_owned())
        })
    });
    Ok(outcome?)
}

/// A nest of 100 loops, with a chain of 100 tests in the innermost.
fn what_is_past_a_limit_stays_a_graph() -> Outcome {
    let mut source = "define void @f(i32 %n, ptr %p) {\nh0:\nbr label %h1\n".to_owned();
    for (before, at, after) in (1..=100).map(|at| (at - 1, at, at + 1)) {
        source += &format!(
            "h{at}:\n%i{at} = phi i32 [0, %h{before}], [%n{at}, %l{at}]\nbr label %h{after}\n\
             l{at}:\nstore i32 %i{at}, ptr %p\n%n{at} = add nsw i32 %i{at}, 1\n\
             %c{at} = icmp slt i32 %n{at}, %n\nbr i1 %c{at}, label %h{at}, label %l{before}\n\
             t{at}:\n%e{at} = icmp eq i32 %i100, {at}\nbr i1 %e{at}, label %l100, label %t{after}\n"
        );
    }
    source +=
        "h101:\nbr label %t1\nt101:\nbr label %l100\nl0:\nstore i32 %i100, ptr %p\nret void\n}\n";
    let raised = LL2MLIR.run(&["--raise", "-"], source)?;
    let counts = ["scf.for ", "scf.execute_region "].map(|name| raised.matches(name).count());
    same_text("the counts of regions", "[32, 1]", &format!("{counts:?}"))?;
    lower(&raised, &[]).map(drop)
}

fn settings_that_conflict_are_refused() -> Outcome {
    for other in ["--mlir-version=21", "--import-llvm", "roundtrip"] {
        let output = LL2MLIR.output(&[other, "--raise"], "")?;
        if output.status.code() != Some(2) || !text(&output.stderr).contains("--raise") {
            return Err(format!("{other}: {output:?}").into());
        }
    }
    let (input, mut options) =
        (Input::new("f.ll", "declare void @f(...)\ndeclare void @g()"), Options::default());
    options.raise = true;
    let output = ll2mlir::translate(input, &options)?;
    let left = Vec::from_iter(output.report.not_raised.iter().map(|it| (&it.function, it.reason)));
    same_text("what stays", r#"[("f", "it is variadic")]"#, &format!("{left:?}"))?;
    options.mlir_version = MlirVersion::V21;
    let is_right = output.text.contains("func.func private @g")
        && ll2mlir::translate(input, &options).is_err();
    is_right.then_some(()).ok_or("the library does not do as the program does".into())
}

fn the_manual_runs() -> Outcome {
    let (page, folder) = (page("docs/raising.md"), tempfile::tempdir()?);
    fs::write(folder.path().join("scale.c"), &blocks(&page, "c")[0])?;
    let ours = LL2MLIR.path().and_then(|path| Some(path.parent()?.to_owned()));
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(ours.into_iter().chain(env::split_paths(&inherited)))?;
    let mut shell = Command::new("bash");
    shell.args(["-e", "-o", "pipefail"]).env("PATH", path).current_dir(&folder);
    let printed = succeed(&mut shell, blocks(&page, "sh").concat().as_bytes())?;
    same_text("what the program prints", &blocks(&page, "text")[0], &printed)?;

    let read = |name| fs::read_to_string(folder.path().join(name));
    let raised = read("scale.mlir")?;
    let mut lines = raised.lines().map(str::trim);
    for shown in blocks(&page, "mlir")[0].lines().map(str::trim) {
        lines.find(|line| line.starts_with(shown)).ok_or(format!("the output lacks `{shown}`"))?;
    }
    let products = |mlir: &str| mlir.matches("arith.muli").count();
    (products(&read("unrolled.mlir")?) > products(&raised))
        .then_some(())
        .ok_or("nothing is unrolled".into())
}
