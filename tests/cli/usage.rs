//! Arguments and exit statuses.

use crate::{CLEAN, Scratch};

#[test]
fn each_command_has_the_documented_exit_statuses() {
    let scratch = Scratch::new();
    scratch.run("clean.ll -o clean.mlir").exits(0);
    for (args, status) in [
        ("lossy.ll", 0),
        ("invalid.ll", 1),
        ("absent.ll", 2),
        ("verify clean.ll lossy.ll", 0),
        ("verify clean.ll invalid.ll", 1),
        ("verify invalid.ll absent.ll", 2),
        ("export clean.mlir", 0),
        ("export clean.ll", 1),
        ("export absent.mlir", 2),
        ("opt --passes sroa,mem2reg clean.ll", 0),
        ("opt --passes sroa invalid.ll", 1),
        ("diff clean.ll clean.ll", 0),
        ("diff clean.ll lossy.ll", 1),
        ("diff clean.ll invalid.ll", 2),
        ("diff absent.ll clean.ll", 2),
        ("roundtrip clean.ll lossy.ll", 0),
        ("roundtrip --strict lossy.ll", 1),
        ("roundtrip invalid.ll", 1),
        ("roundtrip --exporter ./absent clean.ll", 2),
        ("graph clean.ll --function sum", 0),
        ("graph clean.ll --function @sum", 0),
        ("graph clean.ll --function absent", 1),
    ] {
        let run = scratch.run(args);
        assert_eq!(run.status, status, "{args}: {}", run.stderr);
    }
}

#[test]
fn wrong_usage_is_named() {
    let scratch = Scratch::new();
    for (args, words) in [
        ("--frobnicate", "--frobnicate"),
        ("clean.ll lossy.ll", "--out-dir"),
        (".", "--out-dir"),
        ("--out-dir out", "needs the names"),
        ("clean.ll -o a --out-dir b", "cannot be used with"),
        ("clean.ll --passes inline", "mem2reg"),
        ("clean.ll --mlir-version 18", "19, 20, 21, 22"),
        ("clean.ll --deny dropped", "dropped-intrinsic"),
        ("clean.ll --jobs 0", "--jobs"),
        ("clean.ll -o a --report a", "different files"),
        ("clean.ll -o a --report ./a", "different files"),
        ("clean.ll --report -", "different files"),
        ("verify --report lossy.ll clean.ll", "different files"),
        ("roundtrip clean.ll other --report ./other", "different files"),
        ("diff clean.ll other --report other", "different files"),
        ("diff - -", "standard input"),
        ("--mlir-version 19 diff clean.ll clean.ll", "--mlir-version"),
        ("roundtrip clean.ll --exporter \"'open\"", "quotes"),
    ] {
        assert_eq!(scratch.run(args).exits(2).says(words).stdout, "");
    }
}

#[test]
fn options_may_come_before_the_command() {
    let scratch = Scratch::new();
    scratch.run("-o out.ll --passes mem2reg opt clean.ll").exits(0);
    assert_eq!(scratch.read("out.ll"), scratch.run("opt clean.ll").stdout);
    scratch.run("--deny dropped-intrinsic roundtrip --deny lost-bundle lossy.ll").exits(1);
}

#[test]
fn standard_streams_are_the_default() {
    let scratch = Scratch::new();
    let piped = scratch.pipe("", CLEAN).exits(0);
    assert!(piped.stdout.contains("llvm.func @sum"));
    assert_eq!(scratch.pipe("- -o -", CLEAN), piped);
    assert_eq!(scratch.run("clean.ll"), piped);
}

#[test]
fn an_exporter_runs_without_a_shell_and_may_print_before_it_has_read_all() {
    let scratch = Scratch::new();
    let program = env!("CARGO_BIN_EXE_ll2mlir");
    let run = scratch.run(&format!("roundtrip clean.ll --exporter \"'{program}' export\""));
    run.exits(0).says("1 file: 1 passed");
    scratch.run("roundtrip clean.ll --exporter 'cat > made'").exits(1).says("`cat` ended with");
    assert!(!scratch.path("made").exists());
    // Far more than a pipe holds. `cat` gives MLIR back, so the check fails, but it ends.
    scratch.write("large.ll", crate::lossy(3000));
    scratch.run("roundtrip large.ll --exporter cat").exits(1).says("[round-trip]");
}

#[test]
fn it_describes_itself() {
    let scratch = Scratch::new();
    let prints = |args| scratch.run(args).exits(0).stdout;
    assert_eq!(prints("--version"), format!("ll2mlir {}\n", env!("CARGO_PKG_VERSION")));
    assert!(prints("--help").contains("Examples:"));
    assert!(prints("completions bash").contains("--mlir-version"));
    assert!(prints("man").contains(".TH ll2mlir 1"));
    prints("man --out-dir man1");
    assert!(scratch.read("man1/ll2mlir-roundtrip.1").contains("exporter"));
}

#[test]
fn timings_name_each_phase() {
    let run = Scratch::new().run("clean.ll --timings").exits(0);
    let phases: Vec<_> = run.stderr.split(' ').skip(2).step_by(2).collect();
    assert_eq!(phases, ["parse", "verify", "passes", "convert", "finish"]);
}
