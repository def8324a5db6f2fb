//! The names that `--function` takes. What it keeps is in `fixtures/select`.

use crate::Scratch;

const NAMES: [&str; 7] = [
    "plain",
    "_ZN3geo4areaEi",
    "_ZN3geo4areaEd",
    "_ZN3geo3BoxIiE4sizeEv",
    "_ZN4demo5parse17h0123456789abcdefE",
    "?run@Job@@QEAAXXZ",
    "_QPsolve",
];

fn scratch() -> Scratch {
    let mut module =
        NAMES.map(|name| format!("define void @\"{name}\"() {{\n  ret void\n}}\n")).concat();
    module = module.replace("_QPsolve\"()", "_QPsolve\"() !dbg !3");
    module += r#"declare void @elsewhere()
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_Fortran95, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.f90", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "solve", scope: !1, file: !1, spFlags: DISPFlagDefinition, unit: !0)
"#;
    let scratch = Scratch::new();
    scratch.write("a.ll", module);
    scratch
}

#[test]
fn a_function_goes_by_its_linkage_or_source_name() {
    let scratch = scratch();
    for (flags, expected) in [
        ("@plain --function _ZN3geo4areaEd", &[0, 2][..]),
        ("geo::area", &[1, 2]),
        ("'geo::area(double)'", &[2]),
        ("size", &[3]),
        ("'Box<int>::size'", &[3]),
        ("geo::Box::size", &[3]),
        ("demo::parse", &[4]),
        ("Job::run", &[5]),
        ("solve", &[6]),
    ] {
        let kept = scratch.run(&format!("opt a.ll --function {flags}")).exits(0).stdout;
        let kept: Vec<_> = (0..NAMES.len()).filter(|&it| kept.contains(NAMES[it])).collect();
        assert_eq!(kept, expected, "{flags}");
    }
    scratch.run("roundtrip a.ll --function solve").exits(0);
    assert!(scratch.run("graph a.ll --function parse").exits(0).stdout.contains("digraph"));
}

#[test]
fn a_kept_function_has_its_own_debug_info() {
    let scratch = Scratch::new();
    scratch.write(
        "a.ll",
        r#"define void @first() !dbg !3 {
  ret void
}
define void @second() !dbg !5 {
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!3 = distinct !DISubprogram(name: "first", file: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIFile(filename: "first.h", directory: "")
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!5 = distinct !DISubprogram(name: "second", file: !6, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DIFile(filename: "second.h", directory: "")
"#,
    );
    let kept = scratch.run("a.ll --function second").exits(0).stdout;
    assert!(kept.contains("second.h") && kept.contains("a.c") && !kept.contains("first"), "{kept}");
}

#[test]
fn a_miss_says_what_is_near() {
    let scratch = scratch();
    scratch.run("a.ll --function plane").exits(1).says("the nearest are `plain`");
    scratch.run("graph a.ll --function aera").exits(1).says("`area`");
    scratch.run("a.ll --function elsewhere").exits(1).says("has no body");
    scratch.run("graph a.ll --function area").exits(1).says("`@_ZN3geo4areaEi`, `@_ZN3geo4areaEd`");
}

#[test]
fn what_assembly_names_is_kept_whatever_its_prefix() {
    let scratch = Scratch::new();
    for (assembly, name) in [("call _helper", "@helper"), ("movl $$table, %eax", "@table")] {
        let module = format!(
            "@table = internal global i32 7\ndefine internal void @helper() {{\n  ret void\n}}\n\
             define void @f() {{\n  call void asm \"{assembly}\", \"\"()\n  ret void\n}}\n"
        );
        let kept = scratch.pipe("opt --function f", module).exits(0).stdout;
        assert_eq!(
            Vec::from_iter(["@helper", "@table"].into_iter().filter(|it| kept.contains(it))),
            [name]
        );
    }
}
