//! MLIR's lexical forms, appended to a buffer.

use crate::ascii::{Class, NameByte, Unescaped, WordByte};
pub use crate::ascii::{push_all, push_int, push_marked, push_start, push_word};

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

#[inline]
pub fn push_hex_byte(out: &mut Vec<u8>, byte: u8) {
    out.extend_from_slice(&[
        HEX_DIGITS[usize::from(byte >> 4)],
        HEX_DIGITS[usize::from(byte & 15)],
    ]);
}

/// Appends a string literal, escaped as MLIR's printer escapes it.
pub fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    if Unescaped::has_all(text) {
        push_word(out, text);
    } else {
        for &byte in text {
            match byte {
                b'\\' => out.extend_from_slice(b"\\\\"),
                _ if Unescaped::has(byte) => out.push(byte),
                _ => {
                    out.push(b'\\');
                    push_hex_byte(out, byte);
                }
            }
        }
    }
    out.push(b'"');
}

/// Appends `@name`, in quotes if it needs them.
pub fn push_symbol(out: &mut Vec<u8>, name: &[u8]) {
    out.push(b'@');
    push_identifier(out, name);
}

/// Appends a keyword or key, in quotes if it needs them.
#[inline]
pub fn push_identifier(out: &mut Vec<u8>, name: &[u8]) {
    let starts_well =
        name.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_');
    if starts_well && WordByte::has_all(name) {
        push_all(out, name);
    } else {
        push_string(out, name);
    }
}

/// Whether `name` can follow `%` or `^` without being taken for a number.
pub fn is_local_name(name: &[u8]) -> bool {
    let starts_well = name.first().is_some_and(|first| !first.is_ascii_digit());
    starts_well && NameByte::has_all(name)
}

/// Something that [`append!`] can add to a buffer.
pub trait Append {
    fn append_to(self, out: &mut Vec<u8>);
}

/// Appends each piece in turn: text as it is, numbers in decimal.
macro_rules! append {
    ($out:expr, $($piece:expr),+ $(,)?) => {{
        let out: &mut Vec<u8> = $out;
        $($crate::mlir::lexical::Append::append_to($piece, out);)+
    }};
}
pub(crate) use append;

impl Append for &[u8] {
    #[inline(always)]
    fn append_to(self, out: &mut Vec<u8>) {
        push_all(out, self);
    }
}

impl Append for &str {
    #[inline(always)]
    fn append_to(self, out: &mut Vec<u8>) {
        push_all(out, self.as_bytes());
    }
}

/// A keyword or name that is not known when this is compiled.
#[derive(Clone, Copy)]
pub struct Word<'t>(pub &'t str);

impl Append for Word<'_> {
    #[inline(always)]
    fn append_to(self, out: &mut Vec<u8>) {
        push_word(out, self.0.as_bytes());
    }
}

/// Bytes to be written as a string literal.
#[derive(Clone, Copy)]
pub struct Quoted<'t>(pub &'t [u8]);

impl Append for Quoted<'_> {
    fn append_to(self, out: &mut Vec<u8>) {
        push_string(out, self.0);
    }
}

macro_rules! append_in_decimal {
    ($($integer:ty),*) => {$(
        impl Append for $integer {
            #[inline]
            fn append_to(self, out: &mut Vec<u8>) {
                push_int(out, self);
            }
        }
    )*};
}
append_in_decimal!(u32, i32, u64, i64, usize);
