//! MLIR's lexical forms, appended to a buffer.

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

/// Appends the first `len` bytes of `text`. Copying a fixed number and dropping the excess takes
/// neither a call nor a branch on the length.
#[inline(always)]
pub fn push_start<const MOST: usize>(out: &mut Vec<u8>, text: &[u8], len: usize) {
    let end = out.len() + len;
    match text.first_chunk::<MOST>().filter(|_| len <= MOST) {
        Some(chunk) => out.extend_from_slice(chunk),
        None => out.extend_from_slice(&text[..len]),
    }
    out.truncate(end);
}

#[inline]
pub fn push_int(out: &mut Vec<u8>, number: impl itoa::Integer + TryInto<u32>) {
    match number.try_into() {
        Ok(small) => push_marked(out, b"", small),
        Err(_) => push_long(out, b"", itoa::Buffer::new().format(number)),
    }
}

/// The digits of each number below 10,000, as bytes from 0 to 9. The first is the lowest.
static FOUR_DIGITS: [[u8; 4]; 10_000] = {
    let (mut all, mut n) = ([[0; 4]; 10_000], 0);
    while n < 10_000 {
        all[n] = [(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8];
        n += 1;
    }
    all
};

/// Appends `mark`, such as `%`, and `number`. Nearly every line has several, so both go as one word.
#[inline(always)]
pub fn push_marked<const LEN: usize>(out: &mut Vec<u8>, mark: &[u8; LEN], number: u32) {
    if number >= const { 10u32.pow(8 - LEN as u32) } {
        return push_long(out, mark, itoa::Buffer::new().format(number));
    }
    let four = |number: u32| u64::from(u32::from_le_bytes(FOUR_DIGITS[number as usize]));
    let digits = four(number / 10_000) | four(number % 10_000) << 32;
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros);
    let word = mark.iter().rev().fold(text, |word, &byte| word << 8 | u64::from(byte));
    let end = out.len() + LEN + 8 - zeros as usize;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

#[cold]
fn push_long(out: &mut Vec<u8>, mark: &[u8], digits: &str) {
    out.extend_from_slice(mark);
    out.extend_from_slice(digits.as_bytes());
}

#[inline]
pub fn push_hex_byte(out: &mut Vec<u8>, byte: u8) {
    out.extend_from_slice(&[
        HEX_DIGITS[usize::from(byte >> 4)],
        HEX_DIGITS[usize::from(byte & 15)],
    ]);
}

/// As `Iterator::all`, but sixteen bytes at a time, with no byte-by-byte tail.
#[inline]
fn all_bytes(text: &[u8], test: impl Fn(u8) -> bool) -> bool {
    // A fold has no early exit, so it compiles to vector code.
    let all = |bytes: &[u8]| bytes.iter().fold(true, |all, &byte| all & test(byte));
    match text.last_chunk::<16>() {
        Some(last) => all(last) && text.as_chunks::<16>().0.iter().all(|chunk| all(chunk)),
        None => all(text),
    }
}

/// Appends a string literal, escaped as MLIR's printer escapes it.
pub fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
    out.push(b'"');
    if all_bytes(text, is_plain) {
        out.extend_from_slice(text);
    } else {
        for &byte in text {
            match byte {
                b'\\' => out.extend_from_slice(b"\\\\"),
                _ if is_plain(byte) => out.push(byte),
                _ => {
                    out.push(b'\\');
                    push_hex_byte(out, byte);
                }
            }
        }
    }
    out.push(b'"');
}

#[inline]
fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'$') | (byte == b'.')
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
    if starts_well && all_bytes(name, is_identifier_byte) {
        out.extend_from_slice(name);
    } else {
        push_string(out, name);
    }
}

/// Whether `name` can follow `%` or `^` without being taken for a number.
pub fn is_local_name(name: &[u8]) -> bool {
    let starts_well = name.first().is_some_and(|first| !first.is_ascii_digit());
    starts_well && all_bytes(name, |byte| is_identifier_byte(byte) | (byte == b'-'))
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
    #[inline]
    fn append_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Append for &str {
    #[inline]
    fn append_to(self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.as_bytes());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_as_the_standard_library_spells_them() {
        let near_powers = (0..19).flat_map(|power| [-1, 0, 1].map(|by| 10i64.pow(power) + by));
        let every_group = (0..10_000).flat_map(|quad| [quad, quad * 10_000, quad * 10_001, -quad]);
        for number in near_powers.chain(every_group) {
            let mut out = b"%".to_vec();
            push_int(&mut out, number);
            assert_eq!(out, format!("%{number}").as_bytes());
            if let Ok(small) = u32::try_from(number) {
                push_marked(&mut out, b"#l", small);
                assert_eq!(out, format!("%{number}#l{number}").as_bytes());
            }
        }
    }
}
