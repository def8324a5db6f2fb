//! Files as people save them, and names that try to be more than text.

use crate::{LOSSY, Scratch};

#[test]
fn encodings_and_line_ends_change_nothing() {
    let scratch = Scratch::new();
    let text = LOSSY.replace("in_range(", "\"größe_範囲\"(");
    let expected = scratch.pipe("", &text).exits(0);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [
        text.trim_end().into(),
        text.replace('\n', "\r\n").into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into_bytes(),
    ] {
        assert_eq!(scratch.pipe("", bytes), expected);
    }
}

#[test]
fn bytes_that_are_not_utf8_pass_through() {
    let scratch = Scratch::new();
    let module: &[u8] = b"; caf\xE9\n@\"\xFF\" = constant [2 x i8] c\"\xE9\xFF\"\n";
    for mark in [&b""[..], b"\xEF\xBB\xBF"] {
        let mlir = scratch.pipe("", [mark, module].concat()).exits(0).stdout;
        assert!(mlir.contains(r#"@"\FF"("\E9\FF")"#), "{mlir}");
        assert!(scratch.pipe("export", mlir).exits(0).stdout.contains(r#"c"\E9\FF""#));
    }
}

#[test]
fn an_empty_file_is_an_empty_module() {
    assert!(Scratch::new().pipe("", "").exits(0).stdout.contains("module"));
}

#[test]
fn a_file_in_another_format_is_recognised() {
    let scratch = Scratch::new();
    scratch.pipe("", b"BC\xC0\xDE\x35\x14\0\0").exits(1).says("cut short [invalid-bitcode]");
    let mlir = scratch.run("clean.ll").stdout;
    scratch.pipe("", mlir).exits(1).says("ll2mlir export").says("[wrong-format]");
}

#[test]
fn hostile_names_stay_text() {
    let scratch = Scratch::new();
    let name = "\"a\\22, \\5C \x1B[31m\\0A\\FF\u{202e}\"";
    let shown = r#"a", \ \1B[31m\0A\FF\E2\80\AE"#;
    let module = LOSSY.replace("\"end\"", name).replace("\"range.c\"", name);
    let file = if cfg!(unix) { "in\x1B[2J\n.ll" } else { "in.ll" };
    scratch.write(file, module.replace("@in_range", &format!("@{name}")));
    for format in ["line", "snippet"] {
        let args = format!("'{file}' --diagnostics {format} --report report.json");
        let run = scratch.run(&args).exits(0).says(shown);
        assert!(!(run.stderr + &run.stdout).contains(['\x1B', '\u{202e}']));
    }
    let record = &scratch.json("report.json")["files"][0]["records"][1];
    for field in [&record["function"], &record["variable"], &record["source"]["file"]] {
        assert_eq!(field, shown);
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let scratch = Scratch::new();
    let errors: String = (0..3000)
        .map(|index| format!("define i8 @f{index}(i32 %x) {{\n  ret i32 %x ; {:200}\n}}\n", ""))
        .collect();
    scratch.write("errors.ll", errors);
    scratch.write("large.ll", crate::lossy(6000));
    scratch.run("large.ll -o large.mlir").exits(0);
    for args in ["large.ll", "errors.ll", "export large.mlir", "roundtrip large.ll lossy.ll"] {
        let [one, two, eight] = [1, 2, 8].map(|jobs| {
            let run = scratch.run(&format!("{args} --jobs {jobs} --report report.json"));
            (run, scratch.read("report.json"))
        });
        assert!(one == two && one == eight, "{args}");
    }
}
