//! Chains of any length are read, and what aliases blow up is refused.

use ll2mlir::Input;

use crate::support::*;
use crate::{export, read, try_export};

/// Long enough that recursion would overflow a stack, and quadratic work would never end.
const LONG: usize = 100_000;

const SCOPE: &str = r#"
#file = #llvm.di_file<"a.c" in "/">
#unit = #llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = #file, isOptimized = false, emissionKind = Full>
#f = #llvm.di_subprogram<id = distinct[1]<>, compileUnit = #unit, name = "f", file = #file, subprogramFlags = Definition, type = <>>
#l0 = loc(fused<#f>["a.c":1:1])
"#;

pub fn trials() -> Vec<Trial> {
    type Test = fn() -> Outcome;
    let tests: [(&str, Test); 8] = [
        ("insertions", insertions),
        ("call-sites", call_sites),
        ("debug-types", debug_types),
        ("arithmetic", arithmetic),
        ("nesting", nesting),
        ("split", split),
        ("doubled-types-and-constants", doubled_types_and_constants),
        ("doubled-call-sites", doubled_call_sites),
    ];
    tests.into_iter().map(|(name, test)| trial(format!("shape/{name}"), &[], test)).collect()
}

/// The lines that `link` makes of each number from 1 to `len` and the one before it.
fn chain(len: usize, link: impl Fn(usize, usize) -> String) -> String {
    (1..=len).map(|index| link(index, index - 1) + "\n").collect()
}

fn occurs(mlir: &str, part: &str, times: usize) -> Outcome {
    assert_eq!(export(mlir)?.matches(part).count(), times);
    Ok(())
}

fn is_past_a_limit(mlir: &str) -> Outcome {
    assert_eq!(try_export(mlir).map(drop).map_err(|error| error.0), Err("limit"));
    Ok(())
}

fn insertions() -> Outcome {
    let links =
        chain(LONG, |n, last| format!("%{n} = llvm.insertvalue %p, %{last}[1, {last}] : !t"));
    let mlir = format!(
        "!t = !llvm.struct<(i8, array<{LONG} x ptr>)>
         llvm.mlir.global @g() : !t {{
           %p = llvm.mlir.addressof @g : !llvm.ptr
           %0 = llvm.mlir.zero : !t
           {links} llvm.return %{LONG} : !t
         }}"
    );
    occurs(&mlir, "ptr @g", LONG)
}

fn located(links: &str, len: usize) -> String {
    format!("{SCOPE}{links} llvm.func @f() {{ llvm.return loc(#l{len}) }} loc(#l0)")
}

fn call_sites() -> Outcome {
    let links = chain(LONG, |n, last| format!("#l{n} = loc(callsite(#l0 at #l{last}))"));
    occurs(&located(&links, LONG), "inlinedAt:", LONG)
}

fn doubled_call_sites() -> Outcome {
    is_past_a_limit(&located(
        &chain(64, |n, last| format!("#l{n} = loc(callsite(#l{last} at #l{last}))")),
        64,
    ))
}

fn debug_types() -> Outcome {
    let links = chain(LONG, |n, last| {
        format!("#t{n} = #llvm.di_derived_type<tag = DW_TAG_pointer_type, baseType = #t{last}>")
    });
    let mlir = format!(
        r#"{SCOPE} #t0 = #llvm.di_null_type {links}
        #g = #llvm.di_global_variable<scope = #unit, name = "g", file = #file, line = 1, type = #t{LONG}>
        llvm.mlir.global @g() {{dbg_exprs = [#llvm.di_global_variable_expression<var = #g>]}} : i8"#
    );
    occurs(&mlir, "!DIDerivedType", LONG)
}

/// Each step doubles the size of the expression, so most must stay instructions.
fn arithmetic() -> Outcome {
    let links = chain(1000, |n, last| format!("%{n} = llvm.add %{last}, %{last} : i64"));
    let llvm = export(&format!(
        "llvm.func @f() -> i64 {{
           %f = llvm.mlir.addressof @f : !llvm.ptr
           %0 = llvm.ptrtoint %f : !llvm.ptr to i64
           {links} llvm.return %1000 : i64
         }}"
    ))?;
    assert!(llvm.matches("= add i64").count() > 980);
    Ok(())
}

fn nesting() -> Outcome {
    let array = |depth| {
        format!("llvm.func @f(!llvm.{}i8{})", "array<1 x ".repeat(depth), ">".repeat(depth))
    };
    occurs(&array(1000), "[1 x ", 1000)?;
    is_past_a_limit(&array(LONG))?;
    for open in ["[", "{a = ", "#llvm.a<", "distinct[0]<", "#llvm.a<b("] {
        is_past_a_limit(&format!("#a = {}", open.repeat(LONG)))?;
    }
    for open in ["fused[", "callsite(", "\"name\"("] {
        is_past_a_limit(&format!("#a = loc({}", open.repeat(LONG)))?;
    }
    is_past_a_limit(&format!("#a = dense<{}", "[".repeat(LONG)))?;
    is_past_a_limit(&format!(
        "!t0 = i8 {}",
        chain(3000, |n, last| format!("!t{n} = !llvm.array<1 x !t{last}>"))
    ))
}

fn doubled_types_and_constants() -> Outcome {
    let pairs = |name: &str| {
        let pair = |n: usize, last| {
            format!(
                "!t{n} = !llvm.struct<{}(!t{last}, !t{last})>",
                name.replace('N', &n.to_string())
            )
        };
        format!("!t0 = i8 {}", chain(64, pair))
    };
    is_past_a_limit(&pairs(""))?;
    let links = chain(64, |n, last| {
        format!(
            "%u{n} = llvm.mlir.undef : !t{n}
             %h{n} = llvm.insertvalue %{last}, %u{n}[0] : !t{n}
             %{n} = llvm.insertvalue %{last}, %h{n}[1] : !t{n}"
        )
    });
    is_past_a_limit(&format!(
        "{} llvm.mlir.global @g() : !t64 {{ %0 = llvm.mlir.constant(1) : i8 {links} llvm.return %64 : !t64 }}",
        pairs("\"sN\", ")
    ))
}

/// A large file is read on all cores, unless its layout hides where its parts end.
fn split() -> Outcome {
    for path in fixture::files_under("fixtures/export", &["mlir"]) {
        let mlir = read(&path)?;
        if let Ok(small) = try_export(&mlir) {
            let large = export(&format!("{mlir}\n//{}", "-".repeat(1 << 20)))?;
            assert!(
                ll2mlir::diff(Input::new(&path, &small), Input::new("padded", &large))?.is_empty()
            );
        }
    }
    let functions = chain(4000, |n, last| {
        format!(
            r#"  llvm.func @f{n}(%p: !llvm.ptr) -> f32 {{
    %0 = llvm.getelementptr %p[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<"s{}", (i{}, f32)>
    %1 = llvm.load %0 atomic syncscope("s{}") acquire {{alignment = 4, nontemporal}} : !llvm.ptr -> f32 loc(#l0)
    %2 = llvm.call @f{}(%p) : (!llvm.ptr {{llvm.dereferenceable = {n}}}) -> f32 loc(#l0)
    %3 = llvm.intr.{}(%1, %2) : (f32, f32) -> f32 loc(#l0)
    llvm.return %3 : f32
  }}"#,
            n % 700,
            n % 700 + 1,
            n / 1000,
            last.max(1),
            ["pow", "minnum", "maxnum", "copysign", "minimum"][n / 1000],
        )
    });
    let mlir = format!("#l0 = loc(unknown)\nmodule {{\n{functions}}}\n");
    let on_one_line = export(&mlir.replace('\n', " "))?;
    for jobs in ["1", "2", "8"] {
        let exported = LL2MLIR.run(&["export", "--jobs", jobs, "-"], &mlir)?;
        same_text("the module", &on_one_line, &exported)?;
    }
    Ok(())
}
