//! The LLVM IR writer, `diff` and `roundtrip`, on every module among the fixtures.

#[path = "roundtrip/generated.rs"]
mod generated;
#[path = "roundtrip/lossless.rs"]
mod lossless;
mod support;

use std::process::ExitCode;
use std::{env, fs, iter};

use ll2mlir::{Input, diff};
use support::fixture::{Fixture, files_under};
use support::manual::{blocks, page};
use support::*;
use tempfile::TempDir;

const SH: Tool = Tool::named("sh");

fn main() -> ExitCode {
    let mut trials = vec![
        trial("ci_recipe", &[SH, MLIR_TRANSLATE], ci_recipe),
        trial("a_long_chain_of_nodes_shows_one_change", &[], long_chain),
        trial("a_long_chain_of_insertions_comes_back", &[], long_insertions),
        trial("a_long_shared_set_is_counted_and_compared", &[], long_shared_set),
        trial("unrelated_functions_are_compared", &[], unrelated_functions),
    ];
    for fixture in Fixture::all().into_iter().filter(is_valid_module) {
        let (name, path) = (fixture.name(), fixture.path.clone());
        trials.push(trial(format!("fixed_point/{name}"), &[], move || fixed_point(&path)));
        trials.extend(lossless::fixture_trials(&fixture));
        if let Some(flags) = translation_flags(&fixture) {
            let (path, own_flags) = (fixture.path.clone(), flags.clone());
            trials.push(trial(format!("own/{name}"), &[], move || round_trip(&path, &own_flags)));
            let release = flags.iter().skip_while(|flag| *flag != "--mlir-version").nth(1);
            let exporter =
                Tool::stock("mlir-translate", release.map_or(22, |it| it.parse().unwrap()));
            let path = fixture.path.clone();
            let through_stock = move || round_trip_through(exporter, &path, flags);
            trials.push(trial(format!("stock/{name}"), &[exporter], through_stock));
        }
    }
    for path in files_under("fixtures/diff", &["ll"]).into_iter().filter(|it| it.contains(".old."))
    {
        trials.push(trial(format!("as_llvm_prints_it/{path}"), &[OPT], move || reprinted(&path)));
    }
    run_trials(trials.into_iter().chain(lossless::trials()))
}

fn is_valid_module(fixture: &Fixture) -> bool {
    let is_split = fixture.args.iter().any(|arg| arg.contains("import-llvm"));
    fixture.path.ends_with(".ll") && !fixture.must_fail && !is_split
}

/// The flags that shape the MLIR, if the fixture is translated.
fn translation_flags(fixture: &Fixture) -> Option<Vec<String>> {
    let shaping = ["--mlir-version", "--unsupported", "--debug-placement", "--passes", "--allow"];
    let flags = fixture.args.windows(2).filter(|pair| shaping.contains(&pair[0].as_str()));
    let other_jobs = ["verify", "opt", "graph", "diff", "--lossless"];
    let flags = flags.flatten().chain(fixture.args.iter().filter(|arg| *arg == "--no-dlti"));
    (!other_jobs.contains(&fixture.args[0].as_str())).then(|| flags.cloned().collect())
}

/// What we write reads back as itself.
fn fixed_point(path: &str) -> Outcome {
    let first = LL2MLIR.run(&["opt", path], "")?;
    same_text("the second printing", &first, &LL2MLIR.run(&["opt", "-"], &first)?)
}

fn round_trip(path: &str, flags: &[String]) -> Outcome {
    let args: Vec<&str> =
        ["roundtrip", path].into_iter().chain(flags.iter().map(String::as_str)).collect();
    LL2MLIR.run(&args, "").map(drop)
}

fn round_trip_through(exporter: Tool, path: &str, mut flags: Vec<String>) -> Outcome {
    let program = exporter.path().ok_or("no exporter")?;
    let command = shlex::try_join([&*program.to_string_lossy(), "--mlir-to-llvmir"])?;
    flags.extend(["--exporter".into(), command]);
    round_trip(path, &flags)
}

fn difference(old: &str, new: &str) -> Outcome<String> {
    Ok(diff(Input::new("old", old), Input::new("new", new))?.to_string())
}

/// Neither LLVM's printing of a module nor ours differs from it.
fn reprinted(path: &str) -> Outcome {
    let source = format!("source_filename = \"a\"\n{}", fs::read_to_string(root().join(path))?);
    let by_llvm = OPT.run(&["-S"], LL2MLIR.run(&["opt", "-"], &source)?)?;
    // LLVM adds the triple's data layout.
    let kept = by_llvm.lines().filter(|line| !line.starts_with("target datalayout"));
    same_text("the diff", "", &difference(&source, &kept.collect::<Vec<_>>().join("\n"))?)
}

fn long_chain() -> Outcome {
    const LEN: usize = 100_000;
    let links: String = (0..LEN).map(|at| format!("!{at} = !{{!{}}}\n", at + 1)).collect();
    let module = |end: u8| format!("!chain = !{{!0}}\n{links}!{LEN} = !{{!0, i8 {end}}}\n");
    let text = difference(&module(1), &module(2))?;
    let changes: Vec<_> = text.lines().skip(3).collect();
    same_text("the changes", "-  i8 1\n+  i8 2", &changes.join("\n"))
}

/// Long, repetitive and unlike each other: the worst case of a line diff.
fn unrelated_functions() -> Outcome {
    let module = |step: u64| {
        let values = iter::successors(Some(1u64), |x| Some(x * step % 65_521)).take(10_000);
        let stores: String = values.map(|x| format!("store i8 {}, ptr %p\n", x % 7)).collect();
        format!("define void @f(ptr %p) {{\n{stores}ret void\n}}")
    };
    let text = difference(&module(17), &module(19))?;
    let count = |sign| text.lines().skip(2).filter(|line| line.starts_with(sign)).count();
    assert!(count('-') > 1000 && count('-') == count('+'), "{} and {}", count('-'), count('+'));
    Ok(())
}

/// The manual's script passes on good modules, and fails once one of them cannot make the trip.
fn ci_recipe() -> Outcome {
    let folder = TempDir::new()?;
    let (modules, tools) = (folder.path().join("ir"), folder.path().join("bin"));
    fs::create_dir(&modules)?;
    fs::create_dir(&tools)?;
    for (tool, name) in [(LL2MLIR, "ll2mlir"), (MLIR_TRANSLATE, "mlir-translate-22")] {
        std::os::unix::fs::symlink(tool.path().ok_or("no tool")?, tools.join(name))?;
    }
    for name in ["sample.ll", "equal-forms.ll"] {
        fs::copy(root().join("fixtures/roundtrip").join(name), modules.join(name))?;
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let mut shell = SH.command()?;
    shell.env("PATH", env::join_paths(iter::once(tools).chain(env::split_paths(&path)))?);
    shell.current_dir(&folder).args(["-c", &blocks(&page("docs/round-trips.md"), "sh")[0]]);

    succeed(&mut shell, b"")?;
    let report = fs::read_to_string(folder.path().join("round-trip.json"))?;
    assert!(report.contains("samesign"), "{report}");
    fs::copy(root().join("fixtures/roundtrip/declared-only.ll"), modules.join("callbr.ll"))?;
    assert_eq!(feed(&mut shell, b"")?.status.code(), Some(1));
    Ok(())
}

/// The way back folds the whole chain, however long it is, so the check must too.
fn long_insertions() -> Outcome {
    const LEN: usize = 5000;
    let ty = format!("{{ i8, [{LEN} x i32] }}");
    let mut text = format!("define {ty} @f() {{\n%v0 = insertvalue {ty} poison, i8 1, 0\n");
    for at in 0..LEN {
        text += &format!("%v{} = insertvalue {ty} %v{at}, i32 {at}, 1, {at}\n", at + 1);
    }
    text += &format!("ret {ty} %v{LEN}\n}}\n");
    LL2MLIR.run(&["roundtrip", "-"], &text).map(drop)
}

/// The calls' hints are counted in bulk, and one string that goes from the functions still shows.
fn long_shared_set() -> Outcome {
    let keys: String = (0..100).map(|at| format!(" \"key{at}\"")).collect();
    let define = |at| format!("define void @f{at}() #0 {{\ncall void @f0() #0\nret void\n}}\n");
    let text = format!("{}attributes #0 = {{{keys} }}\n", (0..3).map(define).collect::<String>());
    let report = ll2mlir::round_trip(Input::new("long", &text), &Default::default())?;
    assert_eq!(Vec::from_iter(report.losses.iter().map(|loss| loss.count)), [3; 100]);

    let folder = TempDir::new()?;
    let damaged = folder.path().join("damaged.ll");
    fs::write(&damaged, text.replace("@f0() #0\n", "@f0()\n").replace(" \"key7\"", ""))?;
    let exporter = shlex::try_join(["cat", &*damaged.to_string_lossy()])?;
    let output = LL2MLIR.output(&["roundtrip", "-", "--exporter", &exporter], &text)?;
    let stderr = support::text(&output.stderr);
    assert!(stderr.contains("loses `other strings` 3 times"), "{stderr}");
    Ok(())
}
