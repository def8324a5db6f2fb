//! The flags of `mlir-translate`.

use crate::{CLEAN, Scratch};

#[test]
fn flags_take_one_dash_or_two_and_may_repeat() {
    let scratch = Scratch::new();
    let expected = scratch.run("--import-llvm --mlir-print-debuginfo lossy.ll").exits(0);
    for args in [
        "-import-llvm -mlir-print-debuginfo lossy.ll",
        "lossy.ll -mlir-print-debuginfo --import-llvm -import-llvm --mlir-print-debuginfo -o -",
        "-import-llvm -mlir-print-debuginfo=false -mlir-print-debuginfo=true -o=- lossy.ll",
        "-import-llvm -mlir-print-debuginfo=1 -mlir-print-op-generic=0 --o - lossy.ll",
        "-import-llvm -mlir-print-debuginfo -split-input-file -emit-expensive-warnings lossy.ll",
    ] {
        assert_eq!(scratch.run(args), expected, "{args}");
    }
}

#[test]
fn each_flag_has_its_effect() {
    let scratch = Scratch::new();
    let module = "%pair = type { i8, i8 }
        @g = external global %pair, !dbg !0
        define float @f(float %x) {
          %y = call float @llvm.fabs.f32(float %x)
          ret float %y
        }
        declare float @llvm.fabs.f32(float)
        !llvm.dbg.cu = !{!2}
        !llvm.module.flags = !{!6}
        !0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
        !1 = distinct !DIGlobalVariable(name: \"g\", scope: !2, file: !3, type: !4)
        !2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, globals: !{!0})
        !3 = !DIFile(filename: \"g.c\", directory: \".\")
        !4 = !DICompositeType(tag: DW_TAG_structure_type, name: \"pair\", elements: !{!5})
        !5 = !DIDerivedType(tag: DW_TAG_member, name: \"first\", baseType: null)
        !6 = !{i32 2, !\"Debug Info Version\", i32 3}";
    let import = |flag: &str| scratch.pipe(&format!("-import-llvm {flag}"), module).exits(0).stdout;
    let plain = import("");
    assert!(plain.contains("%0 = llvm.intr.fabs(%arg0)"), "{plain}");
    for (flag, words) in [
        ("-mlir-print-debuginfo", "loc("),
        ("-mlir-print-op-generic", "\"llvm.return\""),
        ("-prefer-unregistered-intrinsics", "llvm.call_intrinsic"),
        ("-import-structs-as-literals", "\"pair\", (i8, i8)"),
        ("-drop-di-composite-type-elements", "\"first\""),
    ] {
        assert_ne!(import(flag).contains(words), plain.contains(words), "{flag}");
        assert_eq!(import(&format!("{flag}=false")), plain, "{flag}");
    }
}

#[test]
fn a_flag_that_is_not_taken_is_an_error() {
    let scratch = Scratch::new();
    for flag in ["-mlir-print-local-scope", "-opaque-pointers", "--import-spirv"] {
        scratch.run(&format!("-import-llvm {flag} clean.ll")).exits(2).says(flag);
    }
}

#[test]
fn mlir_to_llvmir_is_export() {
    let scratch = Scratch::new();
    let mlir = scratch.run("clean.ll").stdout;
    assert_eq!(scratch.pipe("-mlir-to-llvmir", &mlir).exits(0), scratch.pipe("export", &mlir));
}

#[test]
fn the_split_marker_can_be_chosen() {
    let scratch = Scratch::new();
    let one = scratch.pipe("--import-llvm", CLEAN).stdout;
    let args = "--import-llvm '--split-input-file=; CUT' --output-split-marker '// NEXT'";
    let both = scratch.pipe(args, format!("{CLEAN}; CUT\n{CLEAN}")).exits(0).stdout;
    assert_eq!(both, format!("{one}// NEXT\n{one}"));
}

#[test]
fn a_warning_is_unexpected_only_if_warnings_were_asked_for() {
    let scratch = Scratch::new();
    let run = |flags| scratch.run(&format!("-import-llvm lossy.ll {flags}"));
    assert_eq!(run("-verify-diagnostics").exits(0).stderr, "");
    run("-verify-diagnostics -emit-expensive-warnings").exits(1).says("unexpected warning");
    run("-verify-diagnostics=only-expected -emit-expensive-warnings").exits(0);
}
