//! MLIR's lexical forms, appended to a buffer.

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

#[inline]
pub fn push_int(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[inline]
pub fn push_hex_byte(out: &mut Vec<u8>, byte: u8) {
    out.extend_from_slice(&[
        HEX_DIGITS[usize::from(byte >> 4)],
        HEX_DIGITS[usize::from(byte & 15)],
    ]);
}

/// Appends a string literal, escaped as MLIR's printer escapes it.
pub fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
    out.push(b'"');
    // A fold has no early exit, so it compiles to vector code; most strings need no escape.
    if text.iter().fold(true, |plain, &byte| plain & is_plain(byte)) {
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
    let starts_well =
        name.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_');
    if name.iter().fold(starts_well, |bare, &byte| bare & is_identifier_byte(byte)) {
        out.extend_from_slice(name);
    } else {
        push_string(out, name);
    }
}

/// Whether `name` can follow `%` or `^` without being taken for a number.
pub fn is_local_name(name: &[u8]) -> bool {
    let starts_well = name.first().is_some_and(|first| !first.is_ascii_digit());
    name.iter().fold(starts_well, |bare, &byte| bare & (is_identifier_byte(byte) | (byte == b'-')))
}
