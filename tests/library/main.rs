//! The public API, as another crate sees it.

mod layers;

use ll2mlir::{DebugPlacement, Fate, Input, Options, Severity};
use miette::NarratableReportHandler;

const LOSSY: &str = include_str!("../../fixtures/examples/losses.ll");

#[test]
fn a_translation_comes_with_its_report() {
    let report = ll2mlir::translate(Input::new("a.ll", LOSSY), &Options::default()).unwrap().report;
    let fates: Vec<_> =
        report.records.iter().map(|record| (record.fate, &*record.variable)).collect();
    assert_eq!(fates, [(Fate::Moved, "limit"), (Fate::Dropped, "end")]);
    let [warning] = &report.diagnostics[..] else { panic!("{report:?}") };
    assert_eq!((warning.severity, warning.code), (Severity::Warning, "dropped-intrinsic"));
    assert_eq!((warning.position.line, warning.position.column), (6, 5));
    assert!(report.to_json().contains(r#""what": "samesign""#));
}

#[test]
fn options_reach_the_translation() {
    let mut options = Options::default();
    let translate =
        |options: &_| ll2mlir::translate(Input::new("a.ll", LOSSY), options).unwrap().text;
    assert!(translate(&options).contains("poison"));
    options.debug_placement = DebugPlacement::Operand;
    assert!(!translate(&options).contains("poison"));
}

#[test]
fn the_two_directions_meet() {
    let input = Input::new("sum.ll", include_str!("../../fixtures/examples/sum.ll"));
    let mlir = ll2mlir::translate(input, &Options::default()).unwrap().text;
    let llvm = ll2mlir::export(Input::new("sum.mlir", &mlir)).unwrap().text;
    assert_eq!(ll2mlir::diff(input, Input::new("back.ll", &llvm)).unwrap().to_string(), "");
    assert!(!ll2mlir::diff(input, Input::new("a.ll", LOSSY)).unwrap().is_empty());
}

#[test]
fn an_error_outlives_its_input_and_miette_draws_it() {
    let text = String::from("define i32 @f() {\n  ret i32 %missing\n}\n");
    let error = ll2mlir::translate(Input::new("f.ll", &text), &Options::default()).unwrap_err();
    drop(text);
    assert!(error.to_string().starts_with("f.ll:2:"), "{error}");
    let mut drawn = String::new();
    NarratableReportHandler::new().render_report(&mut drawn, &error).unwrap();
    assert!(drawn.contains("ret i32 %missing"), "{drawn}");
    let _: Box<dyn std::error::Error + Send + Sync> = error.into();
}

#[test]
fn deep_input_needs_no_stack_of_the_caller() {
    let text = format!("@g = external global {}i8{}", "[1 x ".repeat(1500), "]".repeat(1500));
    let caller = std::thread::Builder::new().stack_size(128 << 10);
    let caller =
        caller.spawn(move || ll2mlir::round_trip(Input::new("g.ll", &text), &Options::default()));
    assert_eq!(caller.unwrap().join().unwrap().unwrap().losses, []);
}
