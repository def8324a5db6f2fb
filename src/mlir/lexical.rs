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
        Ok(small @ ..100_000_000) => push_up_to_eight_digits(out, small),
        _ => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

/// Nearly every line has several numbers, so their digits are worked out side by side in one word.
#[inline(always)]
fn push_up_to_eight_digits(out: &mut Vec<u8>, number: u32) {
    let quads = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = ((quads * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = hundreds | (quads - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | (pairs - tens * 10) << 8;
    // All that follows waits for the length, so that does not wait for the digits.
    let len = (number | 1).ilog10() + 1;
    let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (64 - 8 * len);
    push_start::<8>(out, &text.to_le_bytes(), len as usize);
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
        }
    }
}
