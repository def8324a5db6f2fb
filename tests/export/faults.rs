//! Bad input gets a diagnostic that says what is wrong, and never a panic.

use crate::support::*;
use crate::{read, try_export};

/// Text, the code of its first error, and a part of the message.
type Case = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const FILES: &[Case] = &[
    ("func.func @f()", "unsupported", "`func.func` is not an operation of the LLVM dialect"),
    ("\"gpu.module\"() ({}) : () -> ()", "unsupported", "`gpu.module`"),
    ("module { module {} }", "unsupported", "cannot stand here"),
    ("module {} llvm.func @f()", "unsupported", "outside the module"),
    ("module {", "syntax", "found the end of the file"),
    ("llvm.func @f(memref<4xf32>)", "unsupported", "`memref` is not a type"),
    ("llvm.func @f(!fir.ref<i32>)", "unsupported", "`!fir.ref` is not a type"),
    ("llvm.func @f(!t)", "undefined", "`!t`"),
    ("llvm.func @f(vector<2x2xi8>)", "type-mismatch", "no such type"),
    ("llvm.func @f(!llvm.array<1 x void>)", "type-mismatch", "no such type"),
    ("llvm.func @f(!llvm.struct<\"s\", (i8)>, !llvm.struct<\"s\", (i1)>)", "redefined", "another body"),
    ("llvm.func @f() llvm.func @f()", "redefined", "`@f` is defined twice"),
    ("llvm.func @f() attributes {a, a}", "redefined", "`a` is in this dictionary twice"),
    ("llvm.func @f() attributes {alignment = 3}", "invalid-ir", "`alignment`"),
    ("llvm.func @f() attributes {passthrough = [[\"cold\", \"1\"]]}", "invalid-ir", "`cold`"),
    ("llvm.func @f() attributes {personality = @g}", "undefined", "`@g`"),
    ("llvm.func @f() loc(#l)", "undefined", "`#l` is never defined"),
    ("llvm.func @\"a\\q\"()", "syntax", "unknown escape"),
    ("llvm.func @\"a\\00\"()", "invalid-ir", "cannot hold this name"),
    ("#a = 1 #a = 2", "redefined", "`#a`"),
    ("#a = [#a]", "undefined", "`#a`"),
    ("#a = sparse<[[2]], [1]> : tensor<2xi8>", "type-mismatch", "not within the shape"),
    ("llvm.mlir.global @g(300 : i8) : i8", "type-mismatch", "does not fit its type, in `@g`"),
    ("llvm.mlir.global @g(-1 : ui8) : i8", "type-mismatch", "does not fit"),
    ("llvm.mlir.global @g(dense<[1, -129]> : tensor<2xi8>) : !llvm.array<2 x i8>", "type-mismatch", "does not fit"),
    ("llvm.mlir.global @g(dense_resource<b> : tensor<2xi8>) : !llvm.array<2 x i8>", "undefined", "resource `b`"),
    ("llvm.mlir.global @g(\"ab\") : !llvm.array<3 x i8>", "type-mismatch", "does not fit"),
    ("llvm.mlir.global @g(dense<[1, 2]> : tensor<3xi8>) : !llvm.array<3 x i8>", "type-mismatch", "shape"),
    ("llvm.mlir.global @g(dense<\"0x010203\"> : tensor<2xi16>) : !llvm.array<2 x i16>", "type-mismatch", "does not fit"),
    ("llvm.mlir.global @g(dense<1> : tensor<99999999999xi32>) : !llvm.array<99999999999 x i32>", "limit", "too large"),
    ("llvm.mlir.global @g() : i8 { %p = llvm.mlir.zero : !llvm.ptr %v = llvm.load %p : !llvm.ptr -> i8 llvm.return %v : i8 }",
        "unsupported", "`llvm.load`"),
    ("llvm.mlir.global @g() {dbg_exprs = [#llvm.di_composite_type<recId = distinct[0]<>, isRecSelf = true>]} : i8",
        "undefined", "`recId`"),
    ("module attributes {llvm.data_layout = \"i8:3\"} {}", "invalid-ir", ""),
];

/// Bodies of a function with the arguments `%a: i32` and `%p: !llvm.ptr`.
#[rustfmt::skip]
const BODIES: &[Case] = &[
    ("%0:2 = arith.addui_extended %a, %a : i32, i1", "unsupported", "`arith.addui_extended`"),
    ("%0 = llvm.add %a, %b : i32 llvm.return", "undefined", "`%b`"),
    ("%a = llvm.add %a, %a : i32 llvm.return", "redefined", "`%a`"),
    ("%0 = llvm.add %a, %a : i64 llvm.return", "type-mismatch", "does not have this type"),
    ("%0 = llvm.add %1, %1 : i8 %1 = llvm.freeze %a : i32 llvm.return", "type-mismatch", "`%1`"),
    ("%0 = llvm.add %1, %a : i32 %1 = llvm.freeze %a : i32 llvm.return", "dominance", ""),
    ("%0 = llvm.icmp \"olt\" %a, %a : i32", "syntax", "unknown keyword"),
    ("%0 = llvm.store %a, %p : i32, !llvm.ptr llvm.return", "invalid-ir", "no result for `%0`"),
    ("%0 = \"llvm.add\"(%a) : (i32) -> i32 llvm.return", "invalid-ir", "does not have these operands"),
    ("%0 = \"llvm.icmp\"(%a, %a) : (i32, i32) -> i1 llvm.return", "invalid-ir", "needs `predicate`"),
    ("\"llvm.cond_br\"(%a)[^b, ^b] <{operandSegmentSizes = array<i32: 1, 5, 0>}> : (i32) -> () ^b: llvm.return",
        "invalid-ir", "segment sizes"),
    ("llvm.br ^b", "undefined", "`^b` is never defined, in `@f`"),
    ("llvm.return %a : i32", "type-mismatch", "in `@f`"),
    ("llvm.add ~", "syntax", "in `@f`"),
    ("%0:2 = \"scf.if\"(%a) ({ %x = llvm.freeze %a : i32 }, { %x = llvm.freeze %a : i32 }) : (i32) -> (i1, i8) llvm.return %0#1 : i8",
        "unsupported", "`scf.if` is not an operation of the LLVM dialect, in `@f`"),
    ("%0 = nvvm.shfl.sync left %a, %a, %a, %a : i32 -> i32 llvm.return", "unsupported", "with these types and attributes"),
    ("%0 = rocdl.workitem.id.x : i64 llvm.return", "unsupported", "with these types and attributes"),
    ("llvm.br ^b(%a : i32) ^b: llvm.return", "type-mismatch", "the block's arguments"),
    ("%0 = llvm.freeze %a : i32", "invalid-ir", "does not end in a terminator"),
    ("llvm.return llvm.return", "invalid-ir", "must end its block"),
    ("llvm.call @g() : () -> () llvm.return", "undefined", "`@g`"),
    ("%0 = llvm.blockaddress <function = @f, tag = <id = 1>> : !llvm.ptr llvm.return", "undefined", "tag"),
    ("%0 = llvm.freeze %a : i32 llvm.indirectbr %p : !llvm.ptr, [^b(%a : i32), ^b(%0 : i32)] ^b(%x: i32): llvm.return",
        "unsupported", "different values"),
];

pub fn trials() -> Vec<Trial> {
    let fixtures = fixture::files_under("fixtures/export", &["mlir"]).into_iter();
    let mut trials = Vec::from_iter(
        fixtures.map(|path| trial(format!("damaged/{path}"), &[], move || damaged(&read(&path)?))),
    );
    trials.push(trial("refused/files", &[], || refused(FILES, "", "")));
    trials.push(trial("refused/bodies", &[], || {
        refused(BODIES, "llvm.func @f(%a: i32, %p: !llvm.ptr) {", "}")
    }));
    trials
}

fn refused(cases: &[Case], before: &str, after: &str) -> Outcome {
    let wrong = cases.iter().filter_map(|&(text, code, part)| {
        match try_export([before, text, after].concat()) {
            Err(error) if error.0 == code && error.1.contains(part) => None,
            other => Some(format!("{text}\n  gives {other:?}\n")),
        }
    });
    same_text("the cases that go wrong", "", &String::from_iter(wrong))
}

/// Drops, and swaps with another, every few words of `mlir`. What still exports must be valid.
fn damaged(mlir: &str) -> Outcome {
    let words: Vec<&str> = mlir.split_inclusive([' ', '<', '(', '[', ',', '\n']).collect();
    for at in (0..words.len()).filter(|&at| !words[at].trim().is_empty()).step_by(3) {
        for replacement in ["", words[at * 7919 % words.len()]] {
            let text = [&words[..at], &[replacement], &words[at + 1..]].concat().concat();
            match try_export(&text) {
                Ok(llvm) => {
                    let again = ll2mlir::Input::new("exported.ll", &llvm);
                    ll2mlir::diff(again, again)
                        .map_err(|error| format!("{error}\nfrom\n{text}"))?;
                }
                Err((code, message)) => assert!(!code.is_empty(), "{message}\nfrom\n{text}"),
            }
        }
    }
    Ok(())
}
