//! `diff`: its report, `--ignore`, folders and MLIR.

use serde_json::json;

use crate::{CLEAN, Scratch};

#[test]
fn the_report_says_which_symbols_differ_and_how() {
    let scratch = Scratch::new();
    let module = |value, flag, other| {
        format!(
            "@{other} = global i8 0\ndefine i8 @value() {{\n  ret i8 {value}\n}}\n\
             define i8 @flag(i8 %x) {{\n  %y = add {flag} i8 %x, 1\n  ret i8 %y\n}}\n"
        )
    };
    scratch.write("old.ll", module(1, "nsw", "gone"));
    scratch.write("new.ll", module(2, "", "fresh"));
    scratch.run("diff old.ll new.ll --report r.json").exits(1);
    let report = scratch.json("r.json");
    let found = report["files"][1]["differences"].as_array().unwrap();
    let kinds: Vec<_> =
        found.iter().map(|it| json!([it["symbol"], it["change"], it["parts"]])).collect();
    let expected = json!([
        ["@flag", "changed", ["attributes"]],
        ["@fresh", "added", []],
        ["@gone", "removed", []],
        ["@value", "changed", ["code"]],
    ]);
    assert_eq!(json!(kinds), expected);
    assert!(found[3]["lines"].as_array().unwrap().contains(&json!("+  ret i8 2")));
}

#[test]
fn either_side_may_be_mlir_and_what_is_ignored_does_not_count() {
    let scratch = Scratch::new();
    scratch.run("clean.ll -o clean.mlir").exits(0);
    scratch.run("diff clean.mlir clean.ll").exits(0);
    let mlir = scratch.run("lossy.ll").stdout;
    let diff = |flags: &str| scratch.pipe(&format!("diff lossy.ll - {flags}"), &mlir);
    let shown = diff("--ignore debug-info").exits(1).stdout;
    assert!(shown.contains("samesign") && !shown.contains("dbg"), "{shown}");
    let shown = diff("--ignore hints").exits(1).stdout;
    assert!(!shown.contains("samesign") && shown.contains("#dbg_value"), "{shown}");
    diff("--ignore debug-info,hints").exits(0);

    let table =
        |address| format!("@a = global [4 x i64] poison\n@p = global ptr getelementptr {address}");
    scratch.write("typed.ll", table("inbounds inrange(-8, 8) (i64, ptr @a, i64 2)"));
    scratch.pipe("diff typed.ll - --ignore hints", table("(i8, ptr @a, i64 16)")).exits(0);
    scratch.pipe("diff typed.ll - --ignore hints", table("(i8, ptr @a, i64 8)")).exits(1);

    scratch.write("signed.ll", "declare void @f(i8 noundef signext)");
    scratch.pipe("diff signed.ll - --ignore hints", "declare void @f(i8 signext)").exits(0);
    scratch.pipe("diff signed.ll - --ignore hints", "declare void @f(i8 noundef)").exits(1);
}

#[test]
fn an_attribute_is_a_hint_only_where_it_is_idle() {
    let module = |attribute| {
        format!(
            "declare ptr @malloc(i64)\n\
             define ptr @idle() \"no-builtins\" {{\n  %p = call ptr @malloc(i64 1) nobuiltin\n  ret ptr %p\n}}\n\
             define ptr @needed() {{\n  %p = call ptr @malloc(i64 1) {attribute}\n  ret ptr %p\n}}\n"
        )
    };
    let scratch = Scratch::new();
    scratch.write("a.ll", module("nobuiltin"));
    scratch.pipe("diff a.ll - --ignore hints", module("")).exits(1);
}

#[test]
fn a_folder_pairs_with_its_translation_where_two_inputs_share_a_stem() {
    let scratch = Scratch::new();
    scratch.write("ir/a.ll", CLEAN);
    scratch.write("ir/a.bc", "@other = global i8 0");
    scratch.run("ir --out-dir out").exits(0);
    scratch.run("diff ir out").exits(0);
    scratch.run("diff out ir").exits(0);
}

#[test]
fn folders_are_compared_file_by_file() {
    let scratch = Scratch::new();
    scratch.write("ir/a.ll", CLEAN);
    scratch.write("ir/net/b.ll", CLEAN);
    scratch.run("ir --out-dir mlir").exits(0);
    assert_eq!(scratch.run("diff ir mlir").exits(0).stdout, "");

    scratch.write("ir/net/b.ll", CLEAN.replace("add nsw", "sub nsw"));
    scratch.write("ir/c.ll", CLEAN);
    let shown = scratch.run("diff ir mlir").exits(1).stdout;
    assert!(
        shown.starts_with("Only in OLD: ir/c.ll\n--- ir/net/b.ll\n+++ mlir/net/b.mlir\n"),
        "{shown}"
    );
    scratch.write("ir/a.ll", crate::INVALID);
    assert_eq!(scratch.run("diff ir mlir").exits(2).stdout, shown);
    scratch.run("diff ir clean.ll").exits(2).says("two files or two folders");
}
