//! `--deny` and `--allow` by kind, and `--baseline`.

use crate::{LOSSY, Scratch};

/// Functions that each lose metadata that ll2mlir does not know, which is a warning.
fn marked(functions: &[(&str, &str)]) -> String {
    let define = |(name, kind): &(&str, &str)| {
        format!("define void @{name}() {{\n  ret void, !{kind} !{{}}\n}}\n")
    };
    functions.iter().map(define).collect()
}

#[test]
fn the_narrowest_rule_holds() {
    let scratch = Scratch::new();
    scratch.write("a.ll", marked(&[("f", "one"), ("g", "two")]));
    let run = scratch.run("a.ll --deny warnings --allow lost-metadata=!one").exits(1);
    assert!(!run.says("error: `!two` on instruction is lost in `@g`").stderr.contains("!one"));
    scratch.run("a.ll --deny lost-metadata --allow lost-metadata=!one,lost-metadata=!two").exits(0);
    scratch.run("a.ll --allow lost-metadata --deny lost-metadata=!two").exits(1);
    scratch.run("a.ll --deny lost-metadata=!three").exits(0);
    scratch.run("lossy.ll --deny warnings --allow dropped-intrinsic=end").exits(0);
    scratch.run("a.ll --deny warnings=x").exits(2);
}

#[test]
fn a_warning_names_all_that_it_touches() {
    let scratch = Scratch::new();
    scratch.write("a.ll", marked(&["a", "b", "c", "d", "e"].map(|name| (name, "mark"))));
    scratch.run("a.ll --report r.json").exits(0).says("5 times in `@a`, `@b`, `@c` and 2 more");
    let loss = &scratch.json("r.json")["files"][0]["losses"][0];
    assert_eq!(loss["symbols"], serde_json::json!(["@a", "@b", "@c", "@d", "@e"]));
    scratch.run("a.ll --verbose").says("`@c`, `@d`, `@e` [");
}

#[test]
fn a_baseline_denies_only_what_is_new() {
    let scratch = Scratch::new();
    let old = marked(&[("f", "one")]);
    scratch.write("ir/a.ll", &old);
    scratch.write("ir/b.ll", LOSSY);
    scratch.run("ir --out-dir out --report base.json").exits(0);
    let gate = "./ir --out-dir out --baseline base.json --deny warnings";
    scratch.write("ir/a.ll", format!("\n\n{old}"));
    scratch.write("ir/b.ll", LOSSY.replace('\n', "\n\n"));
    scratch.run(gate).exits(0);
    scratch.run(&format!("{} --baseline base.json", scratch.path("ir/a.ll").display())).exits(0);

    scratch.write("ir/a.ll", marked(&[("f", "one"), ("g", "one")]));
    scratch
        .run(gate)
        .exits(1)
        .says("a.ll:5:3: error: `!one` on instruction is lost in `@g`, which");
    scratch.run("ir/a.ll --baseline base.json").exits(1);
    scratch.write("ir/a.ll", marked(&[("f", "two")]));
    scratch.run(gate).exits(1).says("`!two`");
    scratch.write("ir/a.ll", &old);
    scratch.write("ir/new/a.ll", &old);
    scratch.run(gate).exits(1).says("refused: ./ir/new/a.ll");
}

/// A variable of a class with a bit-field, in a namespace.
fn with_bit_field(namespace: &str, class: &str) -> String {
    format!(
        r#"@v = global i32 0, !dbg !3
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug, globals: !{{!3}})
!1 = !DIFile(filename: "a.cpp", directory: "")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = !DIGlobalVariableExpression(var: !4, expr: !DIExpression())
!4 = distinct !DIGlobalVariable(name: "v", scope: !0, type: !5)
!5 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "{class}", scope: !6, size: 32, elements: !{{!7}})
!6 = !DINamespace(name: "{namespace}", scope: null)
!7 = !DIDerivedType(tag: DW_TAG_member, name: "b", scope: !5, baseType: !8, size: 3, flags: DIFlagBitField, extraData: i64 0)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
"#
    )
}

#[test]
fn a_baseline_knows_a_type_by_its_scopes_and_not_by_its_lines() {
    let scratch = Scratch::new();
    scratch.write("a.ll", with_bit_field("old", "Box<(lambda at a.cpp:3:16)>"));
    scratch.run("a.ll --report base.json").exits(0);
    scratch.write("a.ll", with_bit_field("old", "Box<(lambda at a.cpp:4:18)>"));
    scratch.run("a.ll --baseline base.json").exits(0);
    scratch.write("a.ll", with_bit_field("fresh", "Box<(lambda at a.cpp:3:16)>"));
    scratch.run("a.ll --baseline base.json").exits(1).says("`fresh::Box<");
}

#[test]
fn a_report_that_names_no_symbols_covers_its_kinds() {
    let scratch = Scratch::new();
    scratch.write("a.ll", marked(&[("f", "one")]));
    let loss = r#"{"what":"!one","on":"instruction","code":"lost-metadata","count":1,"line":2,"column":3}"#;
    let file = r#""file":"a.ll","passed":true,"io_error":null,"diagnostics":[],"records":[]"#;
    scratch.write(
        "old.json",
        format!("\u{feff}{{\"version\":1,\"files\":[{{{file},\"losses\":[{loss}]}}]}}"),
    );
    scratch.run("a.ll --baseline old.json").exits(0);
    scratch.run("a.ll --baseline clean.ll").exits(2).says("not a report");
}
