//! Stock LLVM and MLIR judge what we write: the output of every fixture, and whole programs.

#[path = "conformance/bitcode.rs"]
mod bitcode;
#[path = "conformance/bytecode.rs"]
mod bytecode;
#[path = "conformance/debugger.rs"]
mod debugger;
mod support;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};

use support::fixture::Fixture;
use support::*;
use tempfile::TempDir;

const LLC: Tool = Tool::stock("llc", 22);
/// It reads what `llvm-as` 22 cannot.
const CLANG_23: Tool = Tool::stock("clang", 23);
const RELEASES: [u32; 4] = [19, 20, 21, 22];
/// It has no `mlir-opt`, and does not load the DLTI dialect.
const NEWEST: Tool = Tool::stock("mlir-translate", 23);
const MLIR_PASSES: [&str; 7] =
    ["--inline", "--canonicalize", "--cse", "--mem2reg", "--sroa", "--sccp", "--symbol-dce"];
/// The order in which `--sroa` still meets the slots of pointers.
const SROA_FIRST: [&str; 6] =
    ["--inline", "--sroa", "--mem2reg", "--canonicalize", "--sroa", "--mem2reg"];
const ALL_PASSES: &str = "sroa,mem2reg,argpromotion,jump-threading,speculative-execution";

fn main() -> ExitCode {
    let fixtures = Fixture::all().into_iter().filter(|fixture| !fixture.must_fail);
    let trials = |fixture: Fixture| {
        let directed =
            [lowering_trial, export_trial, guard_trial, link_trial].map(|trial| trial(&fixture));
        directed.into_iter().flatten().chain(fixture_trials(fixture))
    };
    let by_release = generic_trials().chain(newest_trials());
    run_trials(
        fixtures
            .flat_map(trials)
            .chain(by_release)
            .chain(program_trials())
            .chain(bitcode::trials())
            .chain(bytecode::trials())
            .chain(debugger::trials()),
    )
}

fn mlir_tools(release: u32) -> [Tool; 2] {
    ["mlir-opt", "mlir-translate"].map(|name| Tool::stock(name, release))
}

fn fixture_trials(fixture: Fixture) -> Vec<Trial> {
    let has = |words: &[&str]| fixture.args.iter().any(|arg| words.contains(&flag_name(arg)));
    // These print no module, several, or one that is not for the stock exporter.
    if has(&["verify", "diff", "roundtrip", "graph", "o", "report", "split-input-file"])
        || has(&["raise", "lossless"])
    {
        return Vec::new();
    }
    if has(&["export", "opt", "mlir-to-llvmir"]) {
        let name = format!("llvm-as/{}", fixture.name());
        if name.contains("llvm-23") {
            return vec![trial(name, &[CLANG_23], move || {
                let flags =
                    ["-w", "-x", "ir", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];
                CLANG_23
                    .run(&[&flags[..], &["-o", "-", "-"]].concat(), fixture.run()?.stdout)
                    .map(drop)
            })];
        }
        return vec![trial(name, &[LLVM_AS], move || {
            LLVM_AS.run(&["--disable-output"], fixture.run()?.stdout).map(drop)
        })];
    }
    let own_release = (fixture.args.iter().position(|arg| flag_name(arg) == "mlir-version"))
        .map(|index| fixture.args[index..].join("="));
    let applies = |release: &u32| {
        own_release
            .as_ref()
            .is_none_or(|flag| flag.starts_with(&format!("--mlir-version={release}")))
    };
    let trials = RELEASES.into_iter().filter(applies).map(|release| {
        let fixture = fixture.clone();
        trial(format!("mlir-{release}/{}", fixture.name()), &mlir_tools(release), move || {
            check_translation(&fixture, release)
        })
    });
    trials.collect()
}

/// `--name=value` and `-name` both give `name`.
fn flag_name(arg: &str) -> &str {
    arg.trim_start_matches('-').split('=').next().unwrap_or_default()
}

fn check_translation(fixture: &Fixture, release: u32) -> Outcome {
    let args = [&fixture.args[..], &[format!("--mlir-version={release}")]].concat();
    let output = LL2MLIR.output(&args, "")?;
    let stderr = text(&output.stderr);
    if !output.status.success() {
        // An older dialect may lack a form, and then the refusal must say so.
        let mut errors = stderr.lines().filter(|line| line.contains(": error: ")).peekable();
        let is_clean = errors.peek().is_some()
            && errors.all(|line| line.ends_with("[unsupported]") || line.contains(" [lost-"));
        let may_refuse = release < 22 && output.status.code() == Some(1);
        return if may_refuse && is_clean { Ok(()) } else { Err(stderr.into()) };
    }
    let [opt, translate] = mlir_tools(release);
    opt.run(&["-"], &output.stdout)?;
    translate.run(&["--mlir-to-llvmir"], &output.stdout).map(drop)
}

/// What a fixture says in comments such as `; RETURNS: 42`.
fn directives(fixture: &Fixture, name: &str) -> Vec<String> {
    let source = text(&fs::read(root().join(&fixture.path)).unwrap_or_default());
    let prefix = format!("; {name}: ");
    source.lines().filter_map(|line| line.strip_prefix(&prefix)).map(String::from).collect()
}

fn own_exporter(fixture: &Fixture) -> Option<Tool> {
    let release = fixture.args.iter().skip_while(|arg| *arg != "--mlir-version").nth(1);
    Some(Tool::stock("mlir-translate", release.map_or(Some(22), |it| it.parse().ok())?))
}

/// What the release's own tool makes of a fixture's output must have each `EXPORTS`.
fn export_trial(fixture: &Fixture) -> Option<Trial> {
    let wanted = Some(directives(fixture, "EXPORTS")).filter(|wanted| !wanted.is_empty())?;
    let (exporter, fixture) = (own_exporter(fixture)?, fixture.clone());
    Some(trial(format!("exported/{}", fixture.name()), &[exporter], move || {
        has_each(&exporter.run(&["--mlir-to-llvmir"], fixture.run()?.stdout)?, &wanted)
    }))
}

/// A fixture of the guards must be valid after MLIR's passes, and then have each `AFTER-PASSES`.
fn guard_trial(fixture: &Fixture) -> Option<Trial> {
    let name = format!("guarded/{}", fixture.name().strip_prefix("guards/")?);
    let (wanted, fixture) = (directives(fixture, "AFTER-PASSES"), fixture.clone());
    Some(trial(name, &[MLIR_OPT, MLIR_TRANSLATE, LLVM_AS], move || {
        let has = |flag| fixture.args.iter().any(|arg| arg == flag);
        let mut flags = [&MLIR_PASSES[..], &["--mlir-print-debuginfo"]].concat();
        flags.extend(has("--raise").then_some("--convert-to-llvm"));
        let optimized = MLIR_OPT.run(&flags, fixture.run()?.stdout)?;
        let llvm = match has("--lossless") {
            true => LL2MLIR.run(&["export"], optimized)?,
            false => MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], optimized)?,
        };
        LLVM_AS.run(&["--disable-output"], &llvm)?;
        has_each(&llvm, &wanted)
    }))
}

fn has_each(llvm: &str, wanted: &[String]) -> Outcome {
    let missing = wanted.iter().find(|part| !llvm.contains(part.as_str()));
    missing.map_or(Ok(()), |part| Err(format!("no `{part}` in\n{llvm}").into()))
}

/// Fixtures that between them have every operation.
const BROAD: [&str; 9] = [
    "intrinsics/every-row",
    "metadata/static-member",
    "translate/arithmetic",
    "translate/calls",
    "translate/constants",
    "translate/control-flow",
    "translate/exceptions",
    "translate/globals",
    "translate/memory",
];

fn translate_broad(name: &str, flags: &str) -> Outcome<String> {
    let line = format!("fixtures/{name}.ll --unsupported=declare {flags}");
    LL2MLIR.run(&line.split(' ').collect::<Vec<_>>(), "")
}

fn newest_trials() -> impl Iterator<Item = Trial> {
    BROAD.into_iter().map(|name| {
        trial(format!("mlir-23/{name}"), &[NEWEST], move || {
            NEWEST
                .run(&["--mlir-to-llvmir"], translate_broad(name, "--mlir-version=23 --no-dlti")?)
                .map(drop)
        })
    })
}

/// Our generic syntax has the operations and properties that MLIR prints for our custom syntax.
fn generic_trials() -> impl Iterator<Item = Trial> {
    fn outline(mlir: &str) -> String {
        let line = |line: &str| {
            let name = line.split('"').nth(1).filter(|_| line.contains("\"("))?;
            let properties = line.split_once(" <{").and_then(|(_, rest)| rest.rsplit_once("}>"));
            Some(format!("{name} {}\n", properties.unwrap_or_default().0))
        };
        mlir.lines().filter_map(line).collect()
    }
    RELEASES.into_iter().flat_map(|release| BROAD.map(|name| (release, name))).map(
        |(release, name)| {
            let opt = Tool::stock("mlir-opt", release);
            trial(format!("generic/mlir-{release}/{name}"), &[opt], move || {
                let flags = format!("--import-llvm --mlir-version={release}");
                let ours = translate_broad(name, &format!("{flags} --mlir-print-op-generic"))?;
                let stock =
                    opt.run(&["--mlir-print-op-generic"], translate_broad(name, &flags)?)?;
                same_text(
                    "what MLIR reads",
                    &stock,
                    &opt.run(&["--mlir-print-op-generic"], &ours)?,
                )?;
                // MLIR prints some wide numbers in a form that it does not read back exactly.
                let is_exact = name != "translate/constants";
                if is_exact {
                    same_text("the properties", &outline(&stock), &outline(&ours))
                } else {
                    Ok(())
                }
            })
        },
    )
}

/// Exports a fixture's output with its release's own tool and optimizes it. Then the program must
/// exit with `RETURNS`, or its assembly have each `COMPILES-TO`, no `NOT-TO`, and `ONCE` once.
fn lowering_trial(fixture: &Fixture) -> Option<Trial> {
    let (status, wanted) =
        (directives(fixture, "RETURNS").pop(), directives(fixture, "COMPILES-TO"));
    if status.is_none() && wanted.is_empty() {
        return None;
    }
    let exporter = own_exporter(fixture)?;
    let cannot_run = status.is_some() && !cfg!(all(target_arch = "x86_64", target_os = "linux"));
    let (name, fixture) = (format!("lowered/{}", fixture.name()), fixture.clone());
    let trial = trial(name, &[exporter, CLANGXX, OPT, LLC], move || {
        let llvm = exporter.run(&["--mlir-to-llvmir"], fixture.run()?.stdout)?;
        if let Some(status) = status {
            let (_folder, program) = link(&llvm, "-O2 fixtures/legalize/support.cpp")?;
            let actual = feed(&mut Command::new(program), b"")?.status;
            return same_text(
                "how it ends",
                &format!("exit status: {status}"),
                &actual.to_string(),
            );
        }
        let assembly = LLC.run(&directives(&fixture, "LLC"), OPT.run(&["-O2", "-S"], llvm)?)?;
        let assembly = assembly.replace('\t', " ");
        let count = |part: &String| assembly.matches(part.as_str()).count();
        let wrong = (wanted.into_iter().find(|part| count(part) == 0))
            .or(directives(&fixture, "NOT-TO").into_iter().find(|part| count(part) != 0))
            .or(directives(&fixture, "ONCE").into_iter().find(|part| count(part) != 1));
        wrong.map_or(Ok(()), |part| Err(format!("wrong count of `{part}` in\n{assembly}").into()))
    });
    let is_ignored = trial.has_ignored_flag() || cannot_run;
    Some(trial.with_ignored_flag(is_ignored))
}

/// What the stock exporter makes of a fixture must link with the module that `LINKS-WITH` names.
fn link_trial(fixture: &Fixture) -> Option<Trial> {
    let (other, exporter) = (directives(fixture, "LINKS-WITH").pop()?, own_exporter(fixture)?);
    let (name, fixture) = (format!("linked/{}", fixture.name()), fixture.clone());
    Some(trial(name, &[exporter, LLVM_LINK], move || {
        let llvm = exporter.run(&["--mlir-to-llvmir"], fixture.run()?.stdout)?;
        for modules in [["-", &other], [&other, "-"]] {
            LLVM_LINK.run(&modules, &llvm)?;
        }
        Ok(())
    }))
}

/// A way from LLVM IR, through MLIR, to LLVM IR.
#[derive(Clone, Copy, Debug)]
enum Trip {
    Stock(u32),
    Export,
    Passes,
    /// Through the passes of MLIR that we guard against.
    Guarded,
    /// The same in another order, and through the stock exporter.
    SroaFirst,
    /// Through those passes, with all that the dialect cannot hold.
    Lossless,
}

impl Trip {
    fn take(self, llvm: &str) -> Outcome<String> {
        let (flag, release) = match self {
            Self::Export => return LL2MLIR.run(&["export"], LL2MLIR.run(&["-"], llvm)?),
            Self::Guarded => {
                let optimized = MLIR_OPT.run(&MLIR_PASSES, LL2MLIR.run(&["-"], llvm)?)?;
                return CLANG.run(
                    &["-O2", "-S", "-emit-llvm", "-x", "ir", "-", "-o", "-"],
                    LL2MLIR.run(&["export"], optimized)?,
                );
            }
            Self::SroaFirst => {
                let optimized = MLIR_OPT.run(&SROA_FIRST, LL2MLIR.run(&["-"], llvm)?)?;
                return MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], optimized);
            }
            Self::Lossless => {
                let flags = [&MLIR_PASSES[..], &["--mlir-print-debuginfo"]].concat();
                let optimized = MLIR_OPT.run(&flags, LL2MLIR.run(&["--lossless", "-"], llvm)?)?;
                return LL2MLIR.run(&["export", "--deny=warnings"], optimized);
            }
            Self::Stock(release) => (format!("--mlir-version={release}"), release),
            Self::Passes => (format!("--passes={ALL_PASSES}"), 22),
        };
        Tool::stock("mlir-translate", release)
            .run(&["--mlir-to-llvmir"], LL2MLIR.run(&[flag], llvm)?)
    }
}

fn program_trials() -> Vec<Trial> {
    let levels = [
        ("O0", "-O0 -g", Trip::Stock(22)),
        ("O2", "-O2 -g", Trip::Stock(22)),
        ("frontend", "-O1 -g -Xclang -disable-llvm-passes", Trip::Passes),
    ];
    let mut trials = Vec::new();
    for file in ["portable.c", "features.c", "exceptions.cpp", "coroutines.cpp", "guarded.c"] {
        for (level, flags, trip) in levels {
            let mut trips = vec![trip, Trip::Export, Trip::Lossless];
            if file == "portable.c" {
                trips.extend([19, 20, 21].map(Trip::Stock));
            }
            if file.ends_with(".c") {
                trips.extend([Trip::Guarded, Trip::SroaFirst]);
            }
            let program = Arc::new(OnceLock::new());
            for trip in trips {
                let release = if let Trip::Stock(release) = trip { release } else { 22 };
                let needs = [CLANG, CLANGXX, MLIR_OPT, Tool::stock("mlir-translate", release)];
                let program = Arc::clone(&program);
                let check = move || {
                    let (llvm, expected) = program.get_or_init(|| compile(file, flags)).clone()?;
                    same_text("what the program prints", &expected, &execute(&trip.take(&llvm)?)?)
                };
                let trial = trial(format!("program/{file}/{level}/{trip:?}"), &needs, check);
                let is_native = cfg!(all(target_arch = "x86_64", target_os = "linux"));
                let is_ignored = trial.has_ignored_flag() || (file == "features.c" && !is_native);
                trials.push(trial.with_ignored_flag(is_ignored));
            }
        }
    }
    trials
}

/// A program's IR, and what it prints.
fn compile(file: &str, flags: &str) -> Outcome<(String, String)> {
    let (compiler, standard) =
        if file.ends_with(".c") { (CLANG, "-std=gnu17") } else { (CLANGXX, "-std=c++20") };
    let path = format!("fixtures/programs/{file}");
    let args = [standard, "-S", "-emit-llvm", "-o", "-", &path].into_iter().chain(flags.split(' '));
    let llvm = compiler.run(&args.collect::<Vec<_>>(), "")?;
    let printed = execute(&llvm)?;
    if printed.is_empty() { Err("the program prints nothing".into()) } else { Ok((llvm, printed)) }
}

/// The program, in a folder that goes with it.
fn link(llvm: &str, more: &str) -> Outcome<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir()?;
    let (program, mut linker) = (folder.path().join("program"), CLANGXX.command()?);
    linker.args(more.split_whitespace()).args(["-w", "-x", "ir", "-", "-lm", "-o"]).arg(&program);
    succeed(&mut linker, llvm.as_bytes())?;
    Ok((folder, program))
}

fn execute(llvm: &str) -> Outcome<String> {
    let (_folder, program) = link(llvm, "")?;
    succeed(&mut Command::new(program), b"")
}
