//! Tokens. Each parser starts at a token and also takes the blanks and comments behind it.
//!
//! Functions that return an `Option` are the look-ahead of the hot paths: they build no error.

use std::borrow::Cow;

use memchr::{memchr, memmem};
use nom::combinator::{cut, map_opt};
use nom::error::context;
use nom::sequence::delimited;
use nom::{Err, Parser};

use super::error::{Parsed, Reason, Stop, expected};
pub use crate::ascii::digits;
use crate::ascii::{Class, NameByte, Prefix, class, few_digits, next_eight};
use crate::ir::{Symbol, Text};
use crate::lanes::each;

pub type Input<'a> = &'a [u8];

class!(Literal: |byte| (byte != b'"') & (byte != b'\\') & (byte != b'\r') & (byte != 0));

class!(Word: |byte| ((byte | 0x20).wrapping_sub(b'a') < 26) | byte.is_ascii_digit() | (byte == b'_'));

class!(InLine: |byte| (byte != b'\n') & (byte != b'\r'));

const BLANK: u8 = 1;
const COMMENT: u8 = 2;
const WORD: u8 = 4;
const NAME: u8 = 8;

const CLASSES: &[u8; 256] = &{
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\n' | b'\r' | 0 => BLANK,
            b';' | b'/' => COMMENT,
            _ if Word::TABLE[byte] => WORD | NAME,
            _ if NameByte::TABLE[byte] => NAME,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn is(class: u8, byte: u8) -> bool {
    CLASSES[byte as usize] & class != 0
}

#[inline(always)]
pub fn is_name_byte(byte: u8) -> bool {
    is(NAME, byte)
}

/// Splits off the longest prefix of `class`.
#[inline(always)]
fn span(class: u8, i: Input<'_>) -> (&[u8], Input<'_>) {
    i.split_at(i.iter().position(|&byte| !is(class, byte)).unwrap_or(i.len()))
}

/// The first byte, or 0 at the end: a NUL is a blank, so no token starts with one.
#[inline(always)]
pub fn peek(i: Input<'_>) -> u8 {
    i.first().copied().unwrap_or(0)
}

/// Skips blanks and comments.
#[inline(always)]
pub fn skip(i: Input<'_>) -> Input<'_> {
    match i {
        [first, ..] if !is(BLANK | COMMENT, *first) => i,
        [b' ', second, ..] if !is(BLANK | COMMENT, *second) => &i[1..],
        _ => skip_many(i),
    }
}

#[inline(never)]
fn skip_many(i: Input<'_>) -> Input<'_> {
    match i {
        [b'\n', next, ..] if !is(BLANK | COMMENT, *next) => &i[1..],
        [b'\n', b' ', b' ', next, ..] if !is(BLANK | COMMENT, *next) => &i[3..],
        [b'\n', b' ', b' ', b' ', b' ', b'#', ..] => &i[5..],
        _ => skip_any(i),
    }
}

#[inline(never)]
fn skip_any(mut i: Input<'_>) -> Input<'_> {
    loop {
        // A label's comment stands some forty spaces away.
        while let Some(others) = next_eight(i).map(|bytes| bytes ^ each(b' ')) {
            if others != 0 {
                i = &i[others.trailing_zeros() as usize / 8..];
                break;
            }
            i = &i[8..];
        }
        i = span(BLANK, i).1;
        i = match i {
            [b';', rest @ ..] => InLine::span(rest).1,
            [b'/', b'*', rest @ ..] => match memmem::find(rest, b"*/") {
                Some(end) => &rest[end + 2..],
                None => return i,
            },
            _ => return i,
        };
    }
}

/// What follows `byte`, if that is next.
#[inline(always)]
pub fn after(byte: u8, i: Input<'_>) -> Option<Input<'_>> {
    match i {
        [first, rest @ ..] if *first == byte => Some(skip(rest)),
        _ => None,
    }
}

/// As [`after`], where `byte` mostly ends one of many lines of metadata.
#[inline(always)]
pub fn after_last(byte: u8, i: Input<'_>) -> Option<Input<'_>> {
    match i {
        [first, b'\n', b'!', ..] if *first == byte => Some(&i[2..]),
        _ => after(byte, i),
    }
}

/// What follows the keyword `word`, if that is next and is no label.
#[inline(always)]
pub fn after_keyword<'a>(word: &str, i: Input<'a>) -> Option<Input<'a>> {
    let rest = i.behind(word.as_bytes())?;
    (!is(NAME, peek(rest)) && peek(rest) != b':').then(|| skip(rest))
}

/// What follows a comma that goes on with an instruction's operands, not with its attachments.
#[inline(always)]
pub fn after_operand_comma(i: Input<'_>) -> Option<Input<'_>> {
    after(b',', i).filter(|rest| peek(rest) != b'!')
}

#[inline(always)]
fn spelling(byte: u8) -> &'static [u8] {
    const BYTES: &[u8; 256] = &{
        let (mut all, mut byte) = ([0; 256], 0);
        while byte < all.len() {
            all[byte] = byte as u8;
            byte += 1;
        }
        all
    };
    std::slice::from_ref(&BYTES[usize::from(byte)])
}

#[inline(always)]
pub fn punct<'a>(byte: u8) -> impl Fn(Input<'a>) -> Parsed<'a, ()> + Copy {
    #[inline(always)]
    move |i| match after(byte, i) {
        Some(rest) => Ok((rest, ())),
        None => Err(Err::Error(Stop::at(i, Reason::Token(spelling(byte))))),
    }
}

#[inline(always)]
pub fn comma(i: Input<'_>) -> Parsed<'_, ()> {
    punct(b',')(i)
}

#[inline(always)]
pub fn keyword<'a>(word: &'static str) -> impl Fn(Input<'a>) -> Parsed<'a, ()> + Copy {
    #[inline(always)]
    move |i| match after_keyword(word, i) {
        Some(rest) => Ok((rest, ())),
        None => Err(Err::Error(Stop::at(i, Reason::Token(word.as_bytes())))),
    }
}

/// Takes the keyword `word` if it is next, and says whether it was.
#[inline(always)]
pub fn flag<'a>(word: &str, i: Input<'a>) -> (Input<'a>, bool) {
    after_keyword(word, i).map_or((i, false), |rest| (rest, true))
}

/// The letters, digits and underscores that come next; empty if there are none.
#[inline(always)]
pub fn word(i: Input<'_>) -> (Input<'_>, &[u8]) {
    let (word, rest) = span(WORD, i);
    (skip(rest), word)
}

/// As [`word`], where that is seldom short.
#[inline(always)]
pub fn long_word(i: Input<'_>) -> (Input<'_>, &[u8]) {
    let (word, rest) = Word::span(i);
    (skip(rest), word)
}

/// The bytes that an unquoted name may have, and what is right behind them.
#[inline(always)]
pub fn name_bytes(i: Input<'_>) -> (&[u8], Input<'_>) {
    NameByte::span(i)
}

/// Takes a keyword of the vocabulary `table`, if one is next.
#[inline(always)]
pub fn one_of<T>(table: impl Fn(&[u8]) -> Option<T>, i: Input<'_>) -> (Input<'_>, Option<T>) {
    let (rest, word) = word(i);
    table(word).map_or((i, None), |found| (rest, Some(found)))
}

/// A keyword of the vocabulary `table`, which is called `what`.
#[inline(always)]
pub fn term<'a, T>(
    what: &'static str,
    table: impl Fn(&[u8]) -> Option<T>,
) -> impl Fn(Input<'a>) -> Parsed<'a, T> {
    move |i| match one_of(&table, i) {
        (rest, Some(found)) => Ok((rest, found)),
        _ => expected(i, what),
    }
}

/// `word:`, as in a debug node.
pub fn field_label(i: Input<'_>) -> Option<(Input<'_>, &[u8])> {
    match span(WORD, i) {
        (label @ [_, ..], [b':', rest @ ..]) => Some((skip(rest), label)),
        _ => None,
    }
}

/// Rule `unsigned`.
#[inline(always)]
pub fn uint64(i: Input<'_>) -> Parsed<'_, u64> {
    match digits(i) {
        Some((rest, value)) => Ok((skip(rest), value)),
        None => hex_unsigned(i),
    }
}

#[cold]
fn hex_unsigned(i: Input<'_>) -> Parsed<'_, u64> {
    let value =
        |word: &[u8]| u64::from_str_radix(str::from_utf8(word.behind(b"u0x")?).ok()?, 16).ok();
    term("an unsigned integer of at most 64 bits", value)(i)
}

/// Rule `unsigned`, where it must fit 32 bits.
#[inline]
pub fn uint32(i: Input<'_>) -> Parsed<'_, u32> {
    let narrowed = map_opt(uint64, |value| u32::try_from(value).ok());
    context("an unsigned integer of at most 32 bits", narrowed).parse(i)
}

/// The number behind a sigil, with nothing between them.
#[inline(always)]
pub fn numbered(sigil: u8, i: Input<'_>) -> Option<(Input<'_>, u32)> {
    let i = i.behind(&[sigil])?;
    // With room for the two bytes that `skip` looks at, no later index needs a check.
    if i.len() >= 9
        && let Some((len @ 1..8, number)) = next_eight(i).map(few_digits)
    {
        return Some((skip(&i[len..]), number));
    }
    let (len @ 1.., number) = peek(i).is_ascii_digit().then(|| any_number(i))? else { return None };
    Some((&i[len..], number))
}

/// How much it takes, with the blanks behind it, and its value. Two numbers fit in registers.
#[inline(never)]
fn any_number(i: Input<'_>) -> (usize, u32) {
    let found = digits(i).and_then(|(rest, value)| Some((skip(rest), u32::try_from(value).ok()?)));
    found.map_or((0, 0), |(rest, number)| (i.len() - rest.len(), number))
}

/// Rule `string`.
#[inline(always)]
pub fn string(i: Input<'_>) -> Parsed<'_, Text<'_>> {
    match quoted(i) {
        Some((rest, text)) => Ok((skip(rest), text)),
        None => expected(i, "a string"),
    }
}

/// A string's content, and what is right behind it.
#[inline(always)]
fn quoted(i: Input<'_>) -> Option<(Input<'_>, Text<'_>)> {
    let inside = i.behind(b"\"")?;
    let (plain, rest) = Literal::span(inside);
    if let [b'"', rest @ ..] = rest {
        return Some((rest, Cow::Borrowed(plain)));
    }
    let special = plain.len();
    let end = special + memchr(b'"', &inside[special..])?;
    Some((&inside[end + 1..], Cow::Owned(unescape(&inside[..end]))))
}

/// As [`quoted`], but a name cannot hold a NUL.
#[inline(always)]
pub fn quoted_name(i: Input<'_>) -> Option<(Input<'_>, Text<'_>)> {
    // Text that is borrowed has no NUL, since `Literal` stops at one.
    quoted(i).filter(|(_, name)| matches!(name, Cow::Borrowed(_)) || !name.contains(&0))
}

/// Resolves `\\` and `\XX`, and reads CRLF as LF. Any other backslash stands for itself.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let hex = |digit: u8| (digit as char).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, len) = match *text {
            [] => break,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => match (hex(high), hex(low)) {
                (Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
                _ => (b'\\', 1),
            },
            [b'\r', b'\n', ..] => (b'\n', 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
    bytes.shrink_to_fit();
    bytes
}

/// Rules `local` and `global`: a sigil, then a number, a name or a string.
#[inline(always)]
pub fn symbol(sigil: u8, i: Input<'_>) -> Parsed<'_, Symbol<'_>> {
    let found = match i {
        [first, ..] if *first != sigil => None,
        [_, b'0'..=b'9', ..] => numbered(sigil, i).map(|(i, number)| (i, Symbol::Numbered(number))),
        [_, rest @ ..] => name(rest).map(|(i, name)| (i, Symbol::Named(name))),
        [] => None,
    };
    match found {
        Some(found) => Ok(found),
        None if sigil == b'@' => expected(i, "a global name"),
        None => expected(i, "a local name"),
    }
}

#[inline(always)]
fn name(i: Input<'_>) -> Option<(Input<'_>, Text<'_>)> {
    let (rest, name) = match NameByte::span(i) {
        ([], _) => quoted_name(i)?,
        (name, rest) => (rest, Cow::Borrowed(name)),
    };
    Some((skip(rest), name))
}

/// Rule `comdat_name`.
pub fn comdat_name(i: Input<'_>) -> Parsed<'_, Text<'_>> {
    i.behind(b"$").and_then(name).map_or_else(|| expected(i, "a comdat's name"), Ok)
}

/// Rule `metadata_name`.
#[inline(always)]
pub fn metadata_name(i: Input<'_>) -> Option<(Input<'_>, Text<'_>)> {
    let i = i.behind(b"!").filter(|i| !peek(i).is_ascii_digit())?;
    match NameByte::span(i) {
        (_, [b'\\', ..]) => {
            let len = i.iter().take_while(|&&byte| is(NAME, byte) || byte == b'\\').count();
            Some((skip(&i[len..]), unescape(&i[..len]).into()))
        }
        ([], _) => None,
        (name, rest) => Some((skip(rest), name.into())),
    }
}

/// `"(" inner ")"`.
pub fn parens<'a, T>(
    inner: impl Parser<Input<'a>, Output = T, Error = Stop>,
) -> impl Parser<Input<'a>, Output = T, Error = Stop> {
    delimited(punct(b'('), cut(inner), cut(punct(b')')))
}

/// `[word inner]`: once the keyword is read, the rest must follow.
#[inline(always)]
pub fn clause<'a, T>(
    word: &'static str,
    inner: impl Parser<Input<'a>, Output = T, Error = Stop>,
) -> impl FnMut(Input<'a>) -> Parsed<'a, Option<T>> {
    let mut inner = cut(inner);
    #[inline(always)]
    move |i| match after_keyword(word, i) {
        Some(rest) => inner.parse(rest).map(|(i, found)| (i, Some(found))),
        None => Ok((i, None)),
    }
}

/// `open [item {"," item}] close`. `item` keeps what it reads, so a list allocates nothing.
#[inline(always)]
pub fn list<'a>(
    [open, close]: [u8; 2],
    i: Input<'a>,
    mut item: impl FnMut(Input<'a>) -> Parsed<'a, ()>,
) -> Parsed<'a, ()> {
    let (mut i, ()) = punct(open)(i)?;
    if let Some(rest) = after(close, i) {
        return Ok((rest, ()));
    }
    loop {
        (i, ()) = item(i)?;
        match i {
            [b',', rest @ ..] => i = skip(rest),
            [first, rest @ ..] if *first == close => return Ok((skip(rest), ())),
            _ => return cut(punct(close)).parse(i),
        }
    }
}

pub const ROUND: [u8; 2] = *b"()";
pub const SQUARE: [u8; 2] = *b"[]";
pub const CURLY: [u8; 2] = *b"{}";
pub const ANGLE: [u8; 2] = *b"<>";

/// Rule `anything`: skips to the next comma or closing bracket outside all brackets.
pub fn anything(mut i: Input<'_>) -> Parsed<'_, ()> {
    let mut depth = 0usize;
    loop {
        i = match i {
            [] | [b'/', b'*', ..] => return punct(b')')(i),
            [b',' | b')' | b']' | b'}', ..] if depth == 0 => return Ok((i, ())),
            [b'"', ..] => string(i)?.0,
            [first, rest @ ..] => {
                depth += usize::from(matches!(first, b'(' | b'[' | b'{'));
                depth -= usize::from(matches!(first, b')' | b']' | b'}'));
                skip(rest)
            }
        };
    }
}
