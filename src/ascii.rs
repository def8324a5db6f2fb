//! What both languages need for nearly every word: decimal numbers in both directions, and classes of bytes.

use crate::lanes::{each, passing};

/// Appends the first `len` bytes of `text`. Where all of `text` has a fixed length, copying it and
/// dropping the excess takes neither a call nor a branch on `len`.
///
/// `extend_from_slice` and `truncate` do the same, and add a twentieth to the instructions of a run.
#[inline(always)]
fn push_cut(out: &mut Vec<u8>, text: &[u8], len: usize) {
    #[cold]
    #[inline(never)]
    fn grow(out: &mut Vec<u8>, room: usize) {
        out.reserve(room);
    }
    if out.capacity() - out.len() < text.len() {
        grow(out, text.len());
    }
    let start = out.len();
    // SAFETY: there is room for all of `text`, which cannot overlap `out`, and no more of it is kept.
    unsafe {
        out.as_mut_ptr().add(start).copy_from_nonoverlapping(text.as_ptr(), text.len());
        out.set_len(start + len.min(text.len()));
    }
}

#[inline(always)]
pub fn push_all(out: &mut Vec<u8>, text: &[u8]) {
    push_cut(out, text, text.len());
}

/// As [`push_all`], for a keyword or a name. Most are copied in a fixed number of pieces that may
/// overlap, which takes no call and one branch.
#[inline(always)]
pub fn push_word(out: &mut Vec<u8>, text: &[u8]) {
    let (start, len) = (out.len(), text.len());
    if !(1..=16).contains(&len) || out.capacity() - start < len {
        return push_all(out, text);
    }

    // SAFETY: there is room for `text`, each piece lies within it, and the pieces cover it.
    unsafe {
        let to = out.as_mut_ptr().add(start);
        let (copy, step) = (
            |at, len| to.add(at).copy_from_nonoverlapping(text.as_ptr().add(at), len),
            len / 8 * 4,
        );
        if len < 4 {
            for at in [0, len / 2, len - 1] {
                copy(at, 1);
            }
        } else {
            for at in [0, step, len - 4 - step, len - 4] {
                copy(at, 4);
            }
        }
        out.set_len(start + len);
    }
}

/// Appends the first `len` bytes of `text`, of which there are seldom more than `MOST`.
#[inline(always)]
pub fn push_start<const MOST: usize>(out: &mut Vec<u8>, text: &[u8], len: usize) {
    match text.first_chunk::<MOST>().filter(|_| len <= MOST) {
        Some(chunk) => push_cut(out, chunk, len),
        None => out.extend_from_slice(&text[..len]),
    }
}

#[inline]
pub fn push_int(out: &mut Vec<u8>, number: impl itoa::Integer + TryInto<u32>) {
    match number.try_into() {
        Ok(small) => push_marked(out, b"", small),
        Err(_) => push_long(out, b"", itoa::Buffer::new().format(number)),
    }
}

/// For each number below 1,000, the first digit in the lowest byte: its digits with their count in
/// the highest byte, and then three digits.
static THREE_DIGITS: [[u32; 2]; 1000] = {
    let (mut all, mut n) = ([[0; 2]; 1000], 0);
    while n < 1000 {
        let three =
            u32::from_le_bytes(*b"000\0") + n / 100 + ((n / 10 % 10) << 8) + ((n % 10) << 16);
        let zeros = (n < 100) as u32 + (n < 10) as u32;
        all[n as usize] = [three >> (8 * zeros) | (3 - zeros) << 24, three];
        n += 1;
    }
    all
};

/// `mark`, such as `%`, and `number` as one word, and their length. `None` from a million up.
#[inline(always)]
pub fn marked_word<const LEN: usize>(mark: &[u8; LEN], number: u32) -> Option<([u8; 8], usize)> {
    const { assert!(LEN <= 2) };
    let (text, len) = match number as usize {
        small @ ..1000 => (u64::from(THREE_DIGITS[small][0]), THREE_DIGITS[small][0] >> 24 & 3),
        large @ ..1_000_000 => {
            let (high, low) = (THREE_DIGITS[large / 1000][0], THREE_DIGITS[large % 1000][1]);
            let len = high >> 24 & 3;
            (u64::from(high & 0xff_ffff) | u64::from(low) << (8 * len), len + 3)
        }
        _ => return None,
    };
    let word = mark.iter().rev().fold(text, |word, &byte| word << 8 | u64::from(byte));
    Some((word.to_le_bytes(), LEN + len as usize))
}

/// Appends `mark` and `number`. Nearly every line has several.
#[inline(always)]
pub fn push_marked<const LEN: usize>(out: &mut Vec<u8>, mark: &[u8; LEN], number: u32) {
    match marked_word(mark, number) {
        Some((word, len)) => push_cut(out, &word, len),
        None => push_long(out, mark, itoa::Buffer::new().format(number)),
    }
}

#[cold]
fn push_long(out: &mut Vec<u8>, mark: &[u8], digits: &str) {
    out.extend_from_slice(mark);
    out.extend_from_slice(digits.as_bytes());
}

/// `strip_prefix` and `starts_with`, which are calls of `memcmp` in all but one codegen unit.
pub trait Prefix {
    fn behind(&self, start: &[u8]) -> Option<&Self>;

    #[inline(always)]
    fn starts(&self, start: &[u8]) -> bool {
        self.behind(start).is_some()
    }
}

impl Prefix for [u8] {
    #[inline(always)]
    fn behind(&self, start: &[u8]) -> Option<&Self> {
        let (head, rest) = self.split_at_checked(start.len())?;
        (head == start).then_some(rest)
    }
}

/// `a == b`, without a call of `memcmp` where they are as long as keywords are.
#[inline(always)]
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    a.len() == b.len()
        && match a.len() {
            8..=16 => have_same_ends::<8>(a, b),
            4..8 => have_same_ends::<4>(a, b),
            2..4 => have_same_ends::<2>(a, b),
            _ => a == b,
        }
}

/// The next eight bytes as one number, the first in its lowest bits.
#[inline(always)]
pub fn next_eight(i: &[u8]) -> Option<u64> {
    i.first_chunk().copied().map(u64::from_le_bytes)
}

/// Decimal digits that fit 64 bits, and what is right behind them.
#[inline(always)]
pub fn digits(i: &[u8]) -> Option<(&[u8], u64)> {
    let (len, value) = match next_eight(i).map_or((8, 0), few_digits) {
        (0, _) => return None,
        (8, _) => Some(many_digits(i)).filter(|&(len, _)| len > 0)?,
        (len, value) => (len, value.into()),
    };
    Some((&i[len..], value))
}

/// How many digits eight bytes start with, and their value if they are from one to seven.
/// No branch depends on their number.
#[inline(always)]
pub fn few_digits(bytes: u64) -> (usize, u32) {
    let values = bytes ^ each(b'0');
    let not_digits = (values.wrapping_add(each(0x76)) | values) & each(0x80);
    let len = not_digits.trailing_zeros() / 8;
    let singles = values.wrapping_shl((8 * len).wrapping_neg());
    let pairs = (singles.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (len as usize, (quads.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
}

/// How many there are, and their value; none if that is too large. Two numbers fit in registers.
#[inline(never)]
fn many_digits(i: &[u8]) -> (usize, u64) {
    let len = i.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let add = |value: u64, digit: &u8| value.checked_mul(10)?.checked_add((digit - b'0').into());
    i[..len].iter().try_fold(0, add).map_or((0, 0), |value| (len, value))
}

/// A test of bytes, with its answer for each of them.
pub trait Class {
    fn has(byte: u8) -> bool;

    const TABLE: &[bool; 256];

    /// Splits off the longest prefix that it has, with a branch for each 16 bytes.
    #[inline(always)]
    fn span(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(Self::prefix_len(text))
    }

    #[inline(never)]
    fn prefix_len(text: &[u8]) -> usize {
        let mut rest = text;
        while let Some((chunk, later)) = rest.split_first_chunk::<16>() {
            match passing(chunk, |byte| !Self::has(byte)) {
                0 => rest = later,
                lacking => return text.len() - rest.len() + lacking.trailing_zeros() as usize,
            }
        }
        text.len() - rest.len() + rest.iter().take_while(|&&byte| Self::has(byte)).count()
    }

    /// Whether it has all of `text`.
    #[inline]
    fn has_all(text: &[u8]) -> bool {
        let Some(last) = text.last_chunk::<16>() else {
            return text.iter().all(|&byte| Self::TABLE[usize::from(byte)]);
        };
        // With no early exit and one lane for each place, this compiles to vector code.
        let (mut lacking, mut next) = ([0; 16], Some((last, text)));
        while let Some((chunk, rest)) = next {
            for lane in 0..16 {
                lacking[lane] |= u8::from(!Self::has(chunk[lane]));
            }
            next = rest.split_first_chunk();
        }
        lacking == [0; 16]
    }
}

/// Makes a [`Class`] from a test that has no branch.
macro_rules! class {
    ($(#[$doc:meta])* $visibility:vis $name:ident: |$byte:ident| $test:expr) => {
        $(#[$doc])*
        $visibility struct $name;

        impl $crate::ascii::Class for $name {
            #[inline(always)]
            fn has($byte: u8) -> bool {
                $test
            }

            const TABLE: &[bool; 256] = &{
                let (mut table, mut index) = ([false; 256], 0);
                while index < 256 {
                    let $byte = index as u8;
                    table[index] = $test;
                    index += 1;
                }
                table
            };
        }
    };
}
pub(crate) use class;

class! {
    /// What stands for itself in a string literal.
    pub Unescaped: |byte| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\')
}

class! {
    /// What MLIR's keywords and symbols are made of.
    pub WordByte: |byte| ((byte | 0x20).wrapping_sub(b'a') < 26) | byte.is_ascii_digit() | (byte == b'_') | (byte == b'$') | (byte == b'.')
}

class! {
    /// What follows a sigil, in both languages. `-` and `.` are neighbours.
    pub NameByte: |byte| ((byte | 0x20).wrapping_sub(b'a') < 26) | byte.is_ascii_digit() | (byte == b'_') | (byte == b'$') | (byte.wrapping_sub(b'-') < 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_of_any_length_is_copied_whole() {
        let (text, mut out) = (b"abcdefghijklmnopqrstuvwxyz", Vec::with_capacity(100));
        (0..text.len()).for_each(|len| push_word(&mut out, &text[..len]));
        assert_eq!(out, Vec::from_iter((0..text.len()).flat_map(|len| text[..len].to_vec())));
    }

    #[test]
    fn one_odd_byte_is_found_at_any_place_of_any_length() {
        for len in 0..50 {
            assert!(Unescaped::has_all(&vec![b'x'; len]));
            assert_eq!(Unescaped::prefix_len(&vec![b'x'; len]), len);
            for place in 0..len {
                let mut text = vec![b'x'; len];
                text[place] = b'"';
                assert!(!Unescaped::has_all(&text), "{place} of {len}");
                assert_eq!(Unescaped::prefix_len(&text), place);
            }
        }
    }

    #[test]
    fn numbers_are_spelled_as_the_standard_library_spells_them() {
        let near_powers = (0..19).flat_map(|power| [-1, 0, 1].map(|by| 10i64.pow(power) + by));
        let every_group =
            (0..10_000).flat_map(|quad| [1, 1000, 1001, 10_000, 10_001, -1].map(|by| quad * by));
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

    #[test]
    fn words_differ_wherever_one_byte_does() {
        for len in 0..20 {
            let word = vec![b'a'; len];
            assert!(is_same(&word, &word) && !is_same(&word, &vec![b'a'; len + 1]));
            for at in 0..len {
                let mut other = word.clone();
                other[at] = b'b';
                assert!(!is_same(&word, &other), "{at} of {len}");
            }
        }
    }
}
