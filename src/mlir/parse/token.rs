//! Tokens. Each parser starts at a token and skips the space and comments after its last.

use nom::error::{ErrorKind, ParseError};
use nom::{Err, IResult};

use crate::ascii::{Class, NameByte, Prefix, WordByte, class, digits};
use crate::diag::{Code, Problem, printable};

pub type Input<'a> = &'a [u8];
pub type Parsed<'a, T = ()> = IResult<Input<'a>, T, Error>;

/// Worded only when it is shown, so that making one costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    /// How many bytes of the source are left at the token in question.
    left: usize,
    complaint: Complaint,
    text: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Complaint {
    /// The text is the token that should have come.
    Token,
    /// The text describes what should have come.
    Expected,
    /// The text is the message, with `{}` for the token.
    Other(Code),
}

impl ParseError<Input<'_>> for Error {
    fn from_error_kind(input: Input<'_>, _: ErrorKind) -> Self {
        Self { left: input.len(), complaint: Complaint::Expected, text: "something else" }
    }

    fn append(_: Input<'_>, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl Error {
    /// `{}` in `message` stands for the next token.
    pub fn new(input: Input<'_>, code: Code, message: &'static str) -> Self {
        Self { left: input.len(), complaint: Complaint::Other(code), text: message }
    }

    pub fn problem(self, source: &[u8]) -> Problem {
        const LONGEST: usize = 80;
        let offset = source.len() - self.left;
        let rest = &source[offset..];
        let tail = rest.iter().skip(1).take(LONGEST).take_while(|&&byte| NameByte::has(byte));
        let starts_name = |&first| NameByte::has(first) || b"%^#!@\"".contains(&first);
        let found = match rest.first() {
            None => "the end of the file".to_owned(),
            Some(first) if starts_name(first) => format!("`{}`", printable(&rest[..=tail.count()])),
            Some(_) => format!("`{}`", printable(&rest[..1])),
        };
        let (code, message) = match self.complaint {
            Complaint::Token => (Code::Syntax, format!("expected `{}`, found {found}", self.text)),
            Complaint::Expected => (Code::Syntax, format!("expected {}, found {found}", self.text)),
            Complaint::Other(code) => (code, self.text.replace("{}", &found)),
        };
        Problem::error(code, offset as u32, message)
    }
}

/// The error for input that is not `what`.
pub fn expected(input: Input<'_>, what: &'static str) -> Err<Error> {
    Err::Error(Error { left: input.len(), complaint: Complaint::Expected, text: what })
}

/// The error for input that nothing behind can be read without; `{}` stands for the next token.
pub fn refuse(input: Input<'_>, code: Code, message: &'static str) -> Err<Error> {
    Err::Failure(Error::new(input, code, message))
}

const SPACE: u8 = 1;
const LETTER: u8 = 2;
const SLASH: u8 = 4;

const CLASSES: &[u8; 256] = &{
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\n' | b'\r' => SPACE,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => LETTER,
            b'/' => SLASH,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn is_in(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// Whether `byte` comes next.
#[inline(always)]
pub fn at(input: Input<'_>, byte: u8) -> bool {
    matches!(input, [first, ..] if *first == byte)
}

/// Whether a bare identifier starts here.
#[inline(always)]
pub fn at_word(input: Input<'_>) -> bool {
    input.first().is_some_and(|&byte| is_in(byte, LETTER))
}

/// Whether a dictionary or a region may start here, and not the metadata that ends a file.
#[inline]
pub fn at_brace(input: Input<'_>) -> bool {
    matches!(input, [b'{', rest @ ..] if !at(rest, b'-'))
}

/// Skips space and comments.
#[inline(always)]
pub fn blank(input: Input<'_>) -> Input<'_> {
    match input {
        [first, ..] if !is_in(*first, SPACE | SLASH) => input,
        [b' ', second, ..] if !is_in(*second, SPACE | SLASH) => &input[1..],
        _ => long_blank(input),
    }
}

#[inline(never)]
fn long_blank(mut input: Input<'_>) -> Input<'_> {
    match input {
        [b'\n', b' ', b' ', b' ', b' ', b'%' | b'l', ..] => return &input[5..],
        [b'\n', b'#', ..] => return &input[1..],
        _ => {}
    }
    loop {
        input = match input {
            [byte, rest @ ..] if is_in(*byte, SPACE) => rest,
            [b'/', b'/', rest @ ..] => after_line(rest),
            _ => return input,
        };
    }
}

#[cold]
fn after_line(input: Input<'_>) -> Input<'_> {
    &input[memchr::memchr2(b'\n', b'\r', input).unwrap_or(input.len())..]
}

/// What follows the punctuation or keyword `text`, if that comes next.
#[inline(always)]
pub fn after<'a>(input: Input<'a>, text: &str) -> Option<Input<'a>> {
    if let &[only] = text.as_bytes()
        && !is_in(only, LETTER)
    {
        return if at(input, only) { Some(blank(&input[1..])) } else { None };
    }
    let (head, rest) = input.split_at_checked(text.len())?;
    // Tokens are a few bytes long, which a loop compares sooner than a call of `memcmp`.
    let same = (0..head.len()).all(|at| head[at] == text.as_bytes()[at]);
    let goes_on = || at_word(head) && rest.first().is_some_and(|&byte| WordByte::has(byte));
    (same && !goes_on()).then(|| blank(rest))
}

/// The punctuation or keyword `text`.
#[inline(always)]
pub fn token<'a>(text: &'static str) -> impl Fn(Input<'a>) -> Parsed<'a> {
    #[inline(always)]
    move |input| match after(input, text) {
        Some(rest) => Ok((rest, ())),
        None => Err(Err::Error(Error { left: input.len(), complaint: Complaint::Token, text })),
    }
}

class!(Literal: |byte| (byte != b'"') & (byte != b'\\') & (byte != b'\n'));

/// Rule `bare_id`.
#[inline(always)]
pub fn bare_id(input: Input<'_>) -> Parsed<'_, &[u8]> {
    if !at_word(input) {
        return Err(expected(input, "a keyword"));
    }
    let (word, rest) = WordByte::span(input);
    Ok((blank(rest), word))
}

/// Rule `suffix_id`.
#[inline]
pub fn suffix_id(input: Input<'_>) -> Parsed<'_, &[u8]> {
    match NameByte::span(input) {
        ([], _) => Err(expected(input, "a name")),
        (name, rest) => Ok((blank(rest), name)),
    }
}

/// A `suffix_id` behind `sigil`, which is left out of the result.
#[inline]
pub fn prefixed<'a>(input: Input<'a>, sigil: u8, what: &'static str) -> Parsed<'a, &'a [u8]> {
    match input {
        [first, rest @ ..] if *first == sigil => suffix_id(rest),
        _ => Err(expected(input, what)),
    }
}

/// Rule `string`; gives what stands between the quotes.
#[inline(always)]
pub fn string(input: Input<'_>) -> Parsed<'_, &[u8]> {
    let [b'"', body @ ..] = input else { return Err(expected(input, "a string")) };
    let mut rest = body;
    loop {
        rest = Literal::span(rest).1;
        rest = match rest {
            [b'"', after @ ..] => return Ok((blank(after), &body[..body.len() - rest.len()])),
            [b'\\', b'"' | b'\\' | b'n' | b't', after @ ..] => after,
            [b'\\', a, b, after @ ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => after,
            [b'\\', ..] => return Err(refuse(rest, Code::Syntax, "unknown escape in a string")),
            _ => return Err(refuse(input, Code::Syntax, "this string has no closing quote")),
        };
    }
}

/// A `bare_id` or a `string`.
#[inline(always)]
pub fn id_or_string(input: Input<'_>) -> Parsed<'_, &[u8]> {
    if input.starts(b"\"") { string(input) } else { bare_id(input) }
}

/// Rule `symbol`; gives the name without its `@` and quotes.
pub fn symbol(input: Input<'_>) -> Parsed<'_, &[u8]> {
    match input {
        [b'@', rest @ ..] => id_or_string(rest),
        _ => Err(expected(input, "a symbol")),
    }
}

/// Rule `decimal`, if `T` can hold it.
#[inline(always)]
pub fn decimal<T: TryFrom<u64>>(input: Input<'_>) -> Parsed<'_, T> {
    let (rest, value) = digits(input).ok_or_else(|| expected(input, "a number"))?;
    let value = value.try_into().map_err(|_| refuse(input, Code::Limit, "{} is too large"))?;
    Ok((blank(rest), value))
}

/// Rule `number`: an integer in decimal or hexadecimal, or a floating-point literal.
#[inline]
pub fn number(input: Input<'_>) -> Parsed<'_, &[u8]> {
    fn past(input: Input<'_>, wanted: fn(&u8) -> bool) -> Input<'_> {
        &input[input.iter().take_while(|byte| wanted(byte)).count()..]
    }
    let rest = match input.behind(b"-").unwrap_or(input) {
        [b'0', b'x', digit, rest @ ..] if digit.is_ascii_hexdigit() => {
            past(rest, u8::is_ascii_hexdigit)
        }
        [b'0'..=b'9', rest @ ..] => match past(rest, u8::is_ascii_digit) {
            [b'.', fraction @ ..] => match past(fraction, u8::is_ascii_digit) {
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', rest @ ..]
                | [b'e' | b'E', b'0'..=b'9', rest @ ..] => past(rest, u8::is_ascii_digit),
                rest => rest,
            },
            rest => rest,
        },
        _ => return Err(expected(input, "a number")),
    };
    Ok((blank(rest), &input[..input.len() - rest.len()]))
}

/// One or more of `item`, with commas between. Nothing is gathered, so nothing is allocated.
#[inline]
pub fn commas<'a>(
    mut input: Input<'a>,
    mut item: impl FnMut(Input<'a>) -> Parsed<'a>,
) -> Parsed<'a> {
    loop {
        (input, ()) = item(input)?;
        match after(input, ",") {
            Some(rest) => input = rest,
            None => return Ok((input, ())),
        }
    }
}

/// Any number of `item`, with commas between, from `open` to `close`.
#[inline]
pub fn list<'a>(
    input: Input<'a>,
    (open, close): (&'static str, &'static str),
    item: impl FnMut(Input<'a>) -> Parsed<'a>,
) -> Parsed<'a> {
    let (input, ()) = token(open)(input)?;
    match after(input, close) {
        Some(rest) => Ok((rest, ())),
        None => token(close)(commas(input, item)?.0),
    }
}

pub const PARENS: (&str, &str) = ("(", ")");
pub const BRACKETS: (&str, &str) = ("[", "]");
pub const BRACES: (&str, &str) = ("{", "}");
pub const ANGLES: (&str, &str) = ("<", ">");

/// Rule `opaque_body`: anything from a `<` to the `>` that matches it.
pub fn opaque_body(input: Input<'_>) -> Parsed<'_> {
    let (mut rest, ()) = token("<")(input)?;
    let mut open = 1usize;
    while open > 0 {
        open = open + usize::from(rest.starts(b"<")) - usize::from(rest.starts(b">"));
        rest = match rest {
            [b'"', ..] => string(rest)?.0,
            [b'/', b'/', ..] => blank(rest),
            // An arrow, or a comparison in an affine set.
            [b'-', b'>', rest @ ..] | [b' ', b'<' | b'>', b'=', rest @ ..] | [_, rest @ ..] => rest,
            [] => return Err(refuse(input, Code::Syntax, "this `<` is never closed")),
        };
    }
    Ok((blank(rest), ()))
}
