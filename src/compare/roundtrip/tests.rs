//! The check must be able to fail: each test damages the MLIR before it is read back.

use super::account::Anchor;
use super::*;
use crate::diag::{LossRecord, Lost, Site};
use crate::verify::verify;
use crate::vocabulary::{Property, Weight};

const SAMPLE: &str = include_str!("../../../fixtures/roundtrip/sample.ll");

/// The errors of a trip on which `damage` is done. A foreign one goes on through LLVM IR text.
fn errors(damage: impl Fn(&str) -> String, is_foreign: bool) -> Vec<String> {
    let (options, mut findings) = (Options::default(), Findings::default());
    let mut module = llvm::parse(SAMPLE.as_bytes(), &mut findings).unwrap();
    verify(&mut module, &mut findings);
    legalize::apply(&mut module, &options, &mut findings);
    let (mut mlir, mut findings) = (Vec::new(), recording());
    to_mlir::write(&module, &options, &mut mlir, &mut findings).unwrap();
    let mut text = damage(str::from_utf8(&mlir).unwrap()).into_bytes();
    if is_foreign {
        let mut exported = Vec::new();
        llvm::write(&read_back(&text, false, MlirVersion::V22).unwrap(), &mut exported).unwrap();
        text = exported;
    }
    let trip = Trip::new(&module, &options, &findings, is_foreign);
    judge(&module, &text, &trip, false).into_iter().map(|error| error.message).collect()
}

#[track_caller]
fn assert_caught(damage: impl Fn(&str) -> String, expected: &str) {
    for is_foreign in [false, true] {
        let errors = errors(&damage, is_foreign);
        assert!(errors.iter().any(|error| error.contains(expected)), "{expected}: {errors:#?}");
    }
}

#[track_caller]
fn assert_each_caught(rows: &[(&str, &str, &str)]) {
    for &(from, to, expected) in rows {
        let damage = |mlir: &str| {
            assert!(mlir.contains(from), "no `{from}` in\n{mlir}");
            mlir.replacen(from, to, 1)
        };
        assert_caught(damage, expected);
    }
}

/// Edits the lines of the MLIR, given the index of the first that has `marker`.
fn with_line(marker: &str, edit: fn(&mut Vec<String>, usize)) -> impl Fn(&str) -> String {
    move |mlir| {
        let mut lines: Vec<String> = mlir.lines().map(String::from).collect();
        let index = lines.iter().position(|line| line.contains(marker)).unwrap();
        edit(&mut lines, index);
        lines.join("\n")
    }
}

/// The alias, such as `#l3`, that follows `before` in `line`.
fn alias_after(line: &str, before: &str) -> String {
    let rest = line.split_once(before).unwrap().1;
    rest.chars().take_while(|&c| c == '#' || c.is_ascii_alphanumeric()).collect()
}

#[test]
fn an_undamaged_trip_passes() {
    for is_foreign in [false, true] {
        assert_eq!(errors(str::to_owned, is_foreign), [""; 0]);
    }
}

/// A record of the same kind, made at another site, must not cover for a loss.
#[test]
fn a_surplus_of_records_elsewhere_explains_nothing() {
    let module = llvm::parse(SAMPLE.as_bytes(), &mut Findings::default()).unwrap();
    let (function, global, _) = module.functions().find(|it| it.2.body.is_some()).unwrap();
    let lost = Lost::Property(Property::Prefix);
    let record = LossRecord::new(lost, Site::Global(function), Weight::Meaning);
    let reported = Reported::new(&module, &[record]);
    let unreported = |anchors: &[Anchor]| {
        let mut account = Account::default();
        anchors.iter().for_each(|&at| account.lose(&reported, (at, b"prefix"), Default::default));
        !account.into_errors(false).is_empty()
    };
    let own = Anchor::Header(function);
    assert!(!unreported(&[own]));
    assert!(unreported(&[own, own]));
    assert!(unreported(&[Anchor::Code(function, global.offset)]));
}

#[test]
fn changed_code_is_caught() {
    let changed = "makes a change in `@f`";
    assert_each_caught(&[
        ("llvm.sub %a, %b", "llvm.sub %b, %a", changed),
        ("llvm.mul", "llvm.add", changed),
        ("\"ult\"", "\"slt\"", changed),
        ("1234 : i32", "1235 : i32", changed),
        ("24 : i64", "16 : i64", changed),
        ("^low, ^high", "^high, ^low", changed),
        ("^high, ^exit", "^low, ^exit", changed),
        ("^join(%scaled", "^join(%difference", changed),
        ("llvm.store %b, %q", "llvm.store %b, %p", changed),
        ("x i32 {alignment = 4", "x i32 {alignment = 8", changed),
    ]);
    assert_caught(with_line("llvm.store", |lines, at| drop(lines.remove(at))), changed);
    assert_caught(with_line("llvm.call", |lines, at| lines.swap(at - 1, at)), changed);
}

#[test]
fn changed_globals_are_caught() {
    assert_each_caught(&[
        ("41 : i32", "42 : i32", "makes a change in `@counter`"),
        ("@counter", "@renamed", "makes a change in `@renamed`"),
        ("14 : i64", "15 : i64", "makes a change in `@pairs`"),
        ("global internal @counter", "global external @counter", "loses `internal`"),
        ("\"pair\", (", "\"pair\", packed (", "makes a change in `%pair`"),
        ("x86_64-unknown", "aarch64-unknown", "loses `target triple`"),
        ("\"wchar_size\", 4", "\"wchar_size\", 2", "wchar_size"),
        ("a compiler", "another", "a compiler"),
    ]);
}

#[test]
fn lost_flags_and_attributes_are_caught() {
    assert_each_caught(&[
        (" overflow<nsw>", "", "loses `nsw`"),
        ("overflow<nsw>", "overflow<nsw, nuw>", "adds `nuw`"),
        ("load volatile", "load", "loses `volatile`"),
        ("call tail", "call", "loses `tail`"),
        (" {llvm.noundef}", "", "loses `noundef`"),
        (" {llvm.noundef}, %b: i32", ", %b: i32 {llvm.noundef}", "adds `noundef`"),
        ("[\"cold\"]", "[\"hot\"]", "loses `cold`"),
        (" weights([90, 10])", "", "loses `!prof`"),
        ("[90, 10]", "[10, 90]", "branch_weights"),
        ("mustProgress = true", "", "loses `llvm.loop.mustprogress`"),
        ("id = \"int\"", "id = \"float\"", "int"),
    ]);
}

#[test]
fn a_loss_of_a_kind_that_is_reported_elsewhere_is_caught() {
    assert_each_caught(&[(
        ": (!llvm.ptr {llvm.nonnull})",
        ": (!llvm.ptr)",
        "loses `nonnull` in `@f`",
    )]);
    let without_tag = with_line("llvm.load", |lines, at| {
        let tag = alias_after(&lines[at], "tbaa = [");
        lines[at] = lines[at].replace(&format!(", tbaa = [{tag}]"), "");
    });
    assert_caught(without_tag, "loses `!tbaa` in `@f`");
}

#[test]
fn another_scope_that_looks_the_same_is_caught() {
    let damage = with_line("llvm.store", |lines, at| {
        let load = lines.iter().find(|line| line.contains("llvm.load")).unwrap();
        let other = alias_after(load, "{alias_scopes = ");
        lines[at] = lines[at].replace(&alias_after(&lines[at], "alias_scopes = "), &other);
    });
    assert_caught(damage, "makes a change in `!{self");
}

#[test]
fn damaged_debug_records_are_caught() {
    let record = "dbg.value";
    assert_caught(with_line(record, |lines, at| drop(lines.remove(at))), "loses a debug record");
    assert_caught(with_line(record, |lines, at| lines.swap(at, at + 1)), "moves a debug record");
    let repeat = with_line(record, |lines, at| lines.insert(at, lines[at].clone()));
    assert_caught(repeat, "adds a debug record");
    assert_each_caught(&[
        ("= %a : i32", "= %b : i32", "changes a debug record"),
        ("plus_uconst(3)", "plus_uconst(4)", "changes a debug record"),
        ("line = 77", "line = 78", "debug record"),
    ]);
}

#[test]
fn damaged_debug_info_is_caught() {
    assert_each_caught(&[
        (":3:9]", ":3:8]", "makes a change in `!DILocation"),
        ("DW_ATE_signed", "DW_ATE_unsigned", "makes a change in `!DIBasicType"),
        (", sizeInBits = 32", "", "loses `size` of `DIBasicType`"),
        (", arg = 1", "", "loses `arg` of `DILocalVariable`"),
    ]);
    let without_location = with_line("llvm.mul", |lines, at| {
        lines[at] = lines[at].replace(&alias_after(&lines[at], "loc("), "unknown");
    });
    assert_caught(without_location, "loses `!dbg`");
}

#[test]
fn text_that_cannot_be_read_back_is_an_error() {
    let errors = errors(|mlir| mlir.replace("llvm.mul", "arith.muli"), false);
    assert!(matches!(&errors[..], [error] if error.contains("of the MLIR cannot be read")));
}
