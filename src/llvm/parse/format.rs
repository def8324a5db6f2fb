//! Recognises input that is not LLVM IR at all. It is asked only after a syntax error.

use super::token::{skip, word};
use crate::diag::{Code, Problem};

/// How files of other kinds start, what they are, and what to do.
const MAGIC: &[(&[u8], &str, &str)] = &[
    (b"ML\xefR", "MLIR bytecode", "run `mlir-opt FILE | ll2mlir export` to get LLVM IR from it"),
    (b"MZ\x90", "machine code", COMPILE),
    (b"\x1f\x8b", "compressed with gzip", "run `gzip -dc FILE | ll2mlir`"),
    (b"\xfd7zXZ\0", "compressed with xz", "run `xz -dc FILE | ll2mlir`"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", "run `zstd -dc FILE | ll2mlir`"),
];

const COMPILE: &str = "have the compiler write LLVM IR: `clang -S -emit-llvm FILE`";
const EXPORT: &str = "to turn MLIR into LLVM IR, run `ll2mlir export FILE`";

/// An error that says what `source` is, if it is of a kind that people give by mistake.
pub fn mistaken(source: &[u8]) -> Option<Problem> {
    let binary = MAGIC.iter().find(|row| source.starts_with(row.0)).map(|row| (row.1, row.2));
    let (what, help) = binary.or_else(|| language(source))?;
    let message = format!("the input is {what}, not LLVM IR");
    Some(Problem::error(Code::WrongFormat, 0, message).with_help(help))
}

pub fn is_mlir(source: &[u8]) -> bool {
    language(source).is_some_and(|(name, _)| name == "MLIR")
}

/// Judges by the first token that is no comment in any of the languages.
fn language(source: &[u8]) -> Option<(&'static str, &'static str)> {
    let mut i = skip(source);
    while i.starts_with(b"//") {
        i = skip(&i[memchr::memchr(b'\n', i)?..]);
    }
    let is_directive = i.starts_with(b"#");
    let (rest, first) = word(if is_directive { skip(&i[1..]) } else { i });
    match first {
        b"include" | b"define" | b"pragma" | b"if" | b"ifdef" | b"ifndef" if is_directive => {
            Some(("C or C++", COMPILE))
        }
        _ if is_directive => rest.starts_with(b"=").then_some(("MLIR", EXPORT)),
        b"int" | b"void" | b"char" | b"long" | b"short" | b"unsigned" | b"float" | b"double"
        | b"static" | b"extern" | b"const" | b"inline" | b"struct" | b"enum" | b"typedef"
        | b"class" | b"namespace" | b"template" | b"using" => Some(("C or C++", COMPILE)),
        b"fn" | b"pub" | b"use" => Some(("Rust", "run `rustc --emit=llvm-ir FILE`")),
        b"module" if word(rest).1 != b"asm" => Some(("MLIR", EXPORT)),
        b"llvm" | b"func" | b"builtin" if rest.starts_with(b".") => Some(("MLIR", EXPORT)),
        _ if i.starts_with(b"\"builtin.module\"") => Some(("MLIR", EXPORT)),
        _ => {
            let line = &i[..memchr::memchr(b'\n', i).unwrap_or(i.len())];
            let is_type_alias =
                line.starts_with(b"!") && bstr::ByteSlice::contains_str(line, "= !llvm.");
            is_type_alias.then_some(("MLIR", EXPORT))
        }
    }
}
