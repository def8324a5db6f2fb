//! What standard error and the report say.

use serde_json::json;

use crate::{INVALID, Scratch, lossy};

#[test]
fn a_clean_run_is_silent() {
    assert_eq!(Scratch::new().run("clean.ll").exits(0).stderr, "");
}

#[test]
fn a_rule_for_one_code_beats_one_for_all() {
    let scratch = Scratch::new();
    for (flags, severity) in [
        ("", Some("warning")),
        ("--deny lost-bundle", Some("warning")),
        ("--deny lost-bundle,dropped-intrinsic", Some("error")),
        ("--deny warnings", Some("error")),
        ("--allow dropped-intrinsic", None),
        ("--deny warnings --allow dropped-intrinsic", None),
        ("--deny dropped-intrinsic --allow warnings", Some("error")),
        ("--deny dropped-intrinsic --allow dropped-intrinsic", Some("error")),
    ] {
        let run =
            scratch.run(&format!("lossy.ll {flags}")).exits((severity == Some("error")).into());
        let line = run.stderr.lines().find(|line| line.ends_with("[dropped-intrinsic]"));
        assert_eq!(line.and_then(|line| line.split(": ").nth(1)), severity, "{flags}");
    }
}

#[test]
fn allowing_silences_warnings_but_hides_no_loss_and_no_error() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run("lossy.ll --allow warnings --report report.json").exits(0).stderr, "");
    let file = &scratch.json("report.json")["files"][0];
    assert_eq!(file["diagnostics"], json!([]));
    assert_eq!(file["records"][1]["fate"], "dropped");
    assert_eq!(file["losses"][0]["what"], "samesign");
    scratch.run("invalid.ll --allow undefined --allow warnings").exits(1).says("[undefined]");
}

#[test]
fn many_findings_make_a_few_lines_and_a_whole_report() {
    let scratch = Scratch::new();
    scratch.write("many.ll", lossy(999));
    let run = scratch.run("many.ll --report report.json").exits(0);
    let run = run.says("997 more dropped-intrinsic warnings").says("1 moved, 1000 dropped");
    assert_eq!(run.stderr.lines().count(), 7, "{}", run.stderr);
    assert_eq!(scratch.run("many.ll"), run);

    let file = &scratch.json("report.json")["files"][0];
    assert_eq!(file["diagnostics"].as_array().unwrap().len(), 1000);
    assert_eq!(file["records"].as_array().unwrap().len(), 1001);
    assert_eq!(file["losses"][0]["count"], 1000);
    assert_eq!(scratch.run("many.ll -v").stderr.matches("[dropped-intrinsic]").count(), 1000);
}

#[test]
fn a_failed_run_has_a_report_too() {
    let scratch = Scratch::new();
    scratch.run("invalid.ll --report report.json").exits(1);
    let file = &scratch.json("report.json")["files"][0];
    assert_eq!((&file["passed"], &file["diagnostics"][0]["line"]), (&json!(false), &json!(2)));
    for (args, report) in [("absent.ll", "one.json"), ("diff clean.ll absent.ll", "diff.json")] {
        scratch.run(&format!("{args} --report {report}")).exits(2);
        let file = &scratch.json(report)["files"][0];
        assert_eq!((&file["passed"], file["io_error"].is_string()), (&json!(false), true));
    }
}

#[test]
fn a_snippet_of_a_long_line_is_clipped() {
    let padding = " ".repeat(100_000);
    let module = format!("define i32 @f() {{{padding}ret i32 %missing{padding}}}");
    let run = Scratch::new().pipe("--diagnostics snippet", module).exits(1);
    let run = run.says("<stdin>:1:1000").says("ret i32 %missing");
    assert!(run.stderr.len() < 1000, "{}", run.stderr);
}

#[test]
fn a_snippet_can_be_drawn_wherever_the_text_ends() {
    let scratch = Scratch::new();
    let module = b"@\"\xE7\xAF\x84\xFF\t\" =\r\n\tglobal i8 1";
    for end in 1..module.len() {
        let run = scratch.pipe("--diagnostics snippet", &module[..end]).exits(1).says("<stdin>:");
        assert!(!run.stderr.contains(['\r', '\t']), "{}", run.stderr);
    }
}

#[test]
fn colour_is_only_on_request_off_a_terminal() {
    let scratch = Scratch::new();
    for (flags, is_coloured) in [
        ("", false),
        ("--diagnostics snippet", false),
        ("--color always", true),
        ("--color always --diagnostics snippet", true),
    ] {
        assert_eq!(scratch.pipe(flags, INVALID).stderr.contains('\x1B'), is_coloured, "{flags}");
    }
    assert!(!scratch.run("diff clean.ll lossy.ll").stdout.contains('\x1B'));
    assert!(scratch.run("diff clean.ll lossy.ll --color always").stdout.contains('\x1B'));
}
