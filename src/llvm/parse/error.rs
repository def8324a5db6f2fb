//! The error that parsers return, and its wording.

use nom::error::{ContextError, ErrorKind, ParseError};
use nom::{Err, IResult};

use super::token::{Input, is_name_byte};
use crate::diag::{Code, Problem, printable};
use crate::ir::{MAX_NESTING, Offset};

pub type Parsed<'a, T> = IResult<Input<'a>, T, Stop>;

/// Why the parser cannot go on with an entity. Faults that it can read past are not of this kind.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// How much of the source is left.
    remaining: usize,
    reason: Reason,
}

/// Each part is a whole word. A narrower one would make every result that it overlaps be copied in pieces.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    Token(&'static [u8]),
    /// What was expected, in words.
    Expected(&'static str),
    TooDeep,
}

impl Stop {
    #[inline]
    pub fn at(i: Input<'_>, reason: Reason) -> Self {
        Self { remaining: i.len(), reason }
    }

    pub fn offset(self, source: &[u8]) -> usize {
        source.len() - self.remaining
    }

    pub fn problem(self, source: &[u8]) -> Problem {
        let offset = self.offset(source);
        let expected = match self.reason {
            Reason::Token(text) => format!("`{}`", printable(text)),
            Reason::Expected(what) => what.to_owned(),
            Reason::TooDeep => {
                let message = format!("this nests more than {MAX_NESTING} deep");
                return Problem::error(Code::Limit, offset as Offset, message);
            }
        };
        let message = format!("expected {expected}, found {}", found(&source[offset..]));
        Problem::error(Code::Syntax, offset as Offset, message)
    }
}

impl ParseError<Input<'_>> for Stop {
    fn from_error_kind(i: Input<'_>, _: ErrorKind) -> Self {
        Self::at(i, Reason::Expected("something else"))
    }

    fn append(_: Input<'_>, _: ErrorKind, inner: Self) -> Self {
        inner
    }
}

impl ContextError<Input<'_>> for Stop {
    /// Names what is missing, unless the fault lies inside it.
    fn add_context(i: Input<'_>, what: &'static str, inner: Self) -> Self {
        if inner.remaining == i.len() { Self::at(i, Reason::Expected(what)) } else { inner }
    }
}

/// Fails at `i`, where `what` should have been.
#[cold]
pub fn expected<'a, T>(i: Input<'a>, what: &'static str) -> Parsed<'a, T> {
    Err(Err::Error(Stop::at(i, Reason::Expected(what))))
}

/// Bytes of the input for a message, cut short if there are many.
pub fn excerpt(bytes: &[u8]) -> String {
    const LONGEST: usize = 200;
    match bytes.get(..LONGEST) {
        Some(start) if bytes.len() > LONGEST => printable(start) + "...",
        _ => printable(bytes),
    }
}

/// Describes the token that `rest` starts with.
fn found(rest: &[u8]) -> String {
    let len = match rest {
        [] => return "the end of the input".to_owned(),
        [b'/', b'*', ..] => return "a comment that is never closed".to_owned(),
        [b'"', tail @ ..] | [b'%' | b'@' | b'$' | b'!', b'"', tail @ ..] => {
            match memchr::memchr(b'"', tail) {
                Some(end) => rest.len() - tail.len() + end + 1,
                None => return "a string that is never closed".to_owned(),
            }
        }
        [first, tail @ ..] if is_name_byte(*first) || b"%@!#^".contains(first) => {
            1 + tail.iter().take_while(|&&byte| is_name_byte(byte)).count()
        }
        [0x80..=0xff, ..] => rest.iter().take_while(|byte| !byte.is_ascii()).count(),
        _ => 1,
    };
    format!("`{}`", excerpt(&rest[..len]))
}
