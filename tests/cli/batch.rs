//! Many files in one run.

use crate::{CLEAN, INVALID, LOSSY, Scratch};

#[test]
fn a_tree_is_kept_and_a_failure_stops_nothing() {
    let scratch = Scratch::new();
    scratch.write("in/a/bad.ll", INVALID);
    scratch.write("in/a/x.ll", CLEAN);
    scratch.write("in/b/deep/x.opt.ll", LOSSY);
    scratch.write("in/notes.txt", "not IR");
    let run = scratch.run("in clean.ll --out-dir out --report report.json").exits(1);
    run.says("refused: in/a/bad.ll\n").says("4 files: 3 written, 1 refused\n");
    assert_eq!(scratch.files("out"), ["a/x.mlir", "b/deep/x.opt.mlir", "clean.mlir"]);
    assert_eq!(scratch.read("out/b/deep/x.opt.mlir"), scratch.run("lossy.ll").stdout);

    let report = scratch.json("report.json");
    let verdicts: Vec<_> = (report["files"].as_array().unwrap().iter())
        .map(|file| format!("{} {}", file["file"].as_str().unwrap(), file["passed"]))
        .collect();
    let expected =
        ["in/a/bad.ll false", "in/a/x.ll true", "in/b/deep/x.opt.ll true", "clean.ll true"];
    assert_eq!(verdicts, expected);

    scratch.run("export out --out-dir back").exits(0);
    assert_eq!(scratch.files("back"), ["a/x.ll", "b/deep/x.opt.ll", "clean.ll"]);
}

#[test]
fn a_name_clash_is_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    scratch.write("other/clean.ll", CLEAN);
    let run = scratch.run("lossy.ll clean.ll other --out-dir out").exits(2);
    run.says("clean.ll and other/clean.ll would both be written to out/clean.mlir");
    assert!(!scratch.path("out").exists());
}

#[test]
fn an_io_error_stops_nothing_either() {
    let scratch = Scratch::new();
    let run = scratch.run("absent.ll invalid.ll clean.ll --out-dir out").exits(2);
    run.says("cannot read absent.ll").says("1 written, 1 refused, 1 not read or not written");
    assert_eq!(scratch.files("out"), ["clean.mlir"]);
}

#[test]
fn a_folder_without_inputs_does_not_pass() {
    let scratch = Scratch::new();
    scratch.write("empty/notes.txt", "");
    scratch.run("roundtrip empty").exits(2).says("no .ll or .bc file under empty");
}

#[test]
fn hundreds_of_files_speak_in_order() {
    let scratch = Scratch::new();
    for index in 0..300 {
        scratch.write(&format!("in/{index:03}.ll"), [LOSSY, INVALID, CLEAN][index % 3]);
    }
    let run = scratch.run("in --out-dir out --jobs 8").exits(1).says("refused: 80 more");
    assert_eq!(scratch.run("in --out-dir out --jobs 1"), run);
    assert_eq!(scratch.files("out").len(), 200);
    let named = run.stderr.lines().filter(|line| line.starts_with("in/"));
    assert!(named.map(|line| &line[..9]).is_sorted());
}
