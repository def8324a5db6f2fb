//! Recognises syntax that is too old to read. It is asked only after a syntax error.

use bstr::ByteSlice;

use super::token::{name_bytes, skip};
use crate::diag::{Code, Problem};

/// Words that LLVM no longer has, each with the first release without it.
const WORDS: &[(&str, &str)] = &[
    ("implementation", "3.0"),
    ("free", "3.0"),
    ("getresult", "3.0"),
    ("malloc", "3.0"),
    ("unwind", "3.1"),
    ("linkonce_odr_auto_hide", "3.4"),
    ("linker_private", "3.5"),
    ("linker_private_weak", "3.5"),
    ("singlethread", "5"),
    ("deplibs", "13"),
];

/// What to say in place of `error`, if it stands at a form that only an old release has.
pub fn too_old(source: &[u8], error: &Problem) -> Option<Problem> {
    let (before, rest) = source.split_at_checked(error.offset as usize)?;
    let line = &before[before.rfind_byte(b'\n').map_or(0, |end| end + 1)..];
    let has =
        |word: &str| line.split(u8::is_ascii_whitespace).any(|found| found == word.as_bytes());
    let (word, behind) = name_bytes(rest);
    let follows_pointer = line.trim_ascii_end().ends_with(b"*");
    let (what, release) = match word {
        _ if follows_pointer && has("getelementptr") => {
            ("`getelementptr` without its element type".into(), "3.7")
        }
        _ if follows_pointer && has("load") => {
            ("`load` without the type of its result".into(), "3.7")
        }
        _ if follows_pointer && has("alias") => ("`alias` without its value type".into(), "3.8"),
        b"metadata" if skip(behind).starts_with(b"!") => ("metadata with a type".into(), "3.6"),
        b"personality" if has("landingpad") => ("`personality` on a `landingpad`".into(), "3.7"),
        b"volatile" if !has("load") && !has("store") => {
            ("`volatile` before its opcode".into(), "3.1")
        }
        _ if rest.starts_with(b"!MDLocation") => ("`!MDLocation`".into(), "3.7"),
        b"unwind" if !line.trim_ascii().is_empty() => return None,
        _ => {
            let (word, release) = WORDS.iter().find(|row| row.0.as_bytes() == word)?;
            (format!("`{word}`"), *release)
        }
    };
    let message = format!("this IR is too old to read: {what} is from before LLVM {release}");
    let help = "assemble it with the `llvm-as` of its own release, then run a newer `llvm-dis`";
    Some(Problem::error(Code::Syntax, error.offset, message).with_help(help))
}
