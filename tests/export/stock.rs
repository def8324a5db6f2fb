//! Stock MLIR writes the input, or says what it means.

use std::process::Command;
use std::sync::{Arc, OnceLock};

use ll2mlir::Input;

use crate::support::*;
use crate::{export, read};

/// The fixtures of which `mlir-translate` makes the same module as we do.
const AGREED: [&str; 6] =
    ["operations", "constants", "elements", "metadata", "debug-info", "mlir-22"];

const PIPELINES: [&str; 6] = [
    "--canonicalize",
    "--cse",
    "--mem2reg",
    "--sroa --mem2reg",
    "--inline",
    "--inline --sroa --mem2reg --canonicalize --cse --mlir-print-op-generic",
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for name in AGREED {
        trials.push(trial(format!("meaning/{name}"), &[MLIR_TRANSLATE], move || {
            let mlir = fixture(name)?;
            same_module(&MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], &mlir)?, &export(&mlir)?)
        }));
    }
    trials.push(trial("meaning/gpu", &[MLIR_TRANSLATE, OPT], same_calls));
    for name in AGREED.into_iter().chain([
        "gpu",
        "demands",
        "blocks",
        "symbols",
        "recursive-copies",
        "units",
    ]) {
        trials.push(trial(format!("reprinted/{name}"), &[MLIR_OPT], move || reprinted(name)));
    }
    for release in [19, 20, 21, 22] {
        trials.push(trial(format!("generic-is-custom/{release}"), &[], move || {
            let [custom, generic] =
                ["", "-generic"].map(|form| fixture(&format!("mlir-{release}{form}")));
            same_module(&export(&custom?)?, &export(&generic?)?)
        }));
    }
    trials.push(trial("import-llvm/generic", &[CLANG, MLIR_OPT], printed_generic));
    trials.extend(program_trials());
    trials
}

fn fixture(name: &str) -> Outcome<String> {
    read(&format!("fixtures/export/{name}.mlir"))
}

/// Leaves aside what `mlir-translate` puts in every module.
fn same_module(expected: &str, actual: &str) -> Outcome {
    let [expected, actual] = [expected, actual].map(|llvm| {
        let only_flag =
            |line: &str| line.starts_with("!llvm.module.flags") && !llvm.contains("!DI");
        let is_kept = |line: &&str| !line.starts_with("source_filename") && !only_flag(line);
        Vec::from_iter(llvm.lines().filter(is_kept)).join("\n")
    });
    let diff = ll2mlir::diff(Input::new("expected", &expected), Input::new("actual", &actual))?;
    if diff.is_empty() { Ok(()) } else { Err(diff.to_string().into()) }
}

/// `mlir-translate` gives declarations their attributes, which LLVM adds to ours when it reads them.
fn same_calls() -> Outcome {
    let mlir = fixture("gpu")?;
    let [expected, actual] = [MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], &mlir)?, export(&mlir)?];
    same_module(&OPT.run(&["-S"], expected)?, &OPT.run(&["-S"], actual)?)
}

/// However `mlir-opt` prints a module, it means the same.
fn reprinted(name: &str) -> Outcome {
    let mlir = fixture(name)?;
    for form in [
        "--mlir-print-op-generic",
        "--mlir-print-local-scope",
        "--mlir-print-elementsattrs-with-hex-if-larger=0",
    ] {
        // In local scope, resources are not printed.
        if form.ends_with("local-scope") && mlir.contains("dense_resource") {
            continue;
        }
        let printed = MLIR_OPT.run(&["--mlir-print-debuginfo", form], &mlir)?;
        same_module(&export(&mlir)?, &export(&printed)?)?;
    }
    Ok(())
}

fn compile(file: &str, flags: &str) -> Outcome<String> {
    let path = format!("fixtures/programs/{file}");
    let args = ["-S", "-emit-llvm", "-o", "-", &path].into_iter().chain(flags.split(' '));
    CLANG.run(&args.collect::<Vec<_>>(), "")
}

/// `mlir-opt` reads the same module from our generic syntax as from our custom syntax.
fn printed_generic() -> Outcome {
    for file in ["features.c", "exceptions.cpp"] {
        let llvm = compile(file, "-O2 -g")?;
        let [custom, generic] = [None, Some("--mlir-print-op-generic")].map(|form| {
            let args =
                Vec::from_iter(["--import-llvm", "--mlir-print-debuginfo"].into_iter().chain(form));
            MLIR_OPT.run(&["-"], LL2MLIR.run(&args, &llvm)?)
        });
        same_text("the module", &custom?, &generic?)?;
    }
    Ok(())
}

/// Who turns a program into MLIR.
#[derive(Clone, Copy, Debug)]
enum Importer {
    Ours(u32),
    Stock,
}

/// A program prints the same after MLIR's passes and our export.
fn program_trials() -> Vec<Trial> {
    let latest = PIPELINES
        .into_iter()
        .flat_map(|passes| [Importer::Ours(22), Importer::Stock].map(|by| (by, passes)));
    let older = [19, 20, 21].into_iter().flat_map(|release| {
        [PIPELINES[0], PIPELINES[5]].map(|passes| (Importer::Ours(release), passes))
    });
    let program = Arc::new(OnceLock::new());
    let trials = latest.chain(older).map(|(importer, passes)| {
        let release = if let Importer::Ours(release) = importer { release } else { 22 };
        let opt = Tool::stock("mlir-opt", release);
        let program = Arc::clone(&program);
        trial(format!("passes/{importer:?}/{passes}"), &[CLANG, MLIR_TRANSLATE, opt], move || {
            let original = || -> Outcome<_> {
                let llvm = compile("portable.c", "-O1 -g -Xclang -disable-llvm-passes")?;
                Ok((execute(&llvm)?, llvm))
            };
            let (expected, llvm) = program.get_or_init(original).clone()?;
            let mlir = match importer {
                Importer::Ours(_) => LL2MLIR.run(&[format!("--mlir-version={release}")], llvm)?,
                Importer::Stock => {
                    MLIR_TRANSLATE.run(&["--import-llvm", "--mlir-print-debuginfo"], llvm)?
                }
            };
            let args = Vec::from_iter(passes.split(' ').chain(["--mlir-print-debuginfo"]));
            let exported = export(&opt.run(&args, mlir)?)?;
            assert!(!expected.is_empty() && exported.contains("#dbg_"));
            same_text("what the program prints", &expected, &execute(&exported)?)
        })
    });
    trials.collect()
}

fn execute(llvm: &str) -> Outcome<String> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("program");
    succeed(
        CLANG.command()?.args(["-w", "-x", "ir", "-", "-lm", "-o"]).arg(&program),
        llvm.as_bytes(),
    )?;
    succeed(&mut Command::new(program), b"")
}
