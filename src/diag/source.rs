//! The text that offsets point into, and the way from an offset to a line and column.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Mutex;

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr_iter, memrchr};

use super::{Code, Position, Problem};
use crate::ir::Offset;
use crate::parallel;

/// The index has one entry for this many bytes, so a look-up scans no more than that.
const STRIDE: usize = 4096;

/// Fewer are not worth another thread.
const FEW_STRIDES: usize = 64;

/// The line on which a stride begins.
#[derive(Clone, Copy, Default)]
struct Line {
    index: usize,
    start: usize,
}

pub struct Source<'a> {
    /// Safe to print.
    pub name: String,
    text: Cow<'a, [u8]>,
    /// Counted only as far as has been asked for.
    lines: Mutex<Lines>,
}

impl<'a> Source<'a> {
    /// Every offset, that of the end too, must fit an [`Offset`].
    pub const MAX_LEN: usize = Offset::MAX as usize - 1;

    pub fn too_large() -> Problem {
        Problem::error(Code::Limit, 0, "the input must be smaller than 4 GiB")
    }

    /// Follows a byte-order mark. Without one, the bytes are taken as they are.
    pub fn new(name: &[u8], bytes: &'a [u8]) -> Self {
        let text = match Encoding::for_bom(bytes) {
            None => Cow::Borrowed(bytes),
            // LLVM's strings may hold any bytes, which decoding as UTF-8 would replace.
            Some((encoding, mark)) if encoding == UTF_8 => Cow::Borrowed(&bytes[mark..]),
            Some((encoding, _)) => Cow::Owned(encoding.decode(bytes).0.into_owned().into_bytes()),
        };
        Self { name: super::printable(name), text, lines: Mutex::default() }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// An offset past the end means the end.
    pub fn position(&self, offset: Offset) -> Position {
        let known = parallel::lock(&self.lines).0.len() - 1;
        let wanted = self.text.len().min(offset as usize) / STRIDE;
        // Without the lock, since a thread that waits for the others may take up a task that needs it.
        let counted = (known < wanted).then(|| Newlines::on_all_cores(&self.text, known..wanted));
        let mut lines = parallel::lock(&self.lines);
        let meanwhile = lines.0.len() - 1 - known;
        lines.extend(counted.into_iter().flatten().skip(meanwhile));
        lines.position(&self.text, offset)
    }
}

/// For each stride of a text so far, the line on which it begins.
pub struct Lines(Vec<Line>);

impl Default for Lines {
    fn default() -> Self {
        Self(vec![Line::default()])
    }
}

impl Lines {
    pub fn of(text: &[u8]) -> Self {
        let mut lines = Self::default();
        lines.extend(text.chunks(STRIDE).map(Newlines::of));
        lines
    }

    fn extend(&mut self, strides: impl Iterator<Item = Newlines>) {
        for newlines in strides {
            let stride = self.0.len() - 1;
            self.0.push(self.0[stride].after(newlines, stride));
        }
    }

    /// `text` must have been counted up to the stride of `offset`.
    pub fn position(&self, text: &[u8], offset: Offset) -> Position {
        let offset = text.len().min(offset as usize);
        let stride = offset / STRIDE;
        let line = self.0[stride].after(Newlines::of(&text[stride * STRIDE..offset]), stride);
        Position { line: line.index + 1, column: offset - line.start + 1 }
    }
}

#[derive(Clone, Copy)]
struct Newlines {
    count: usize,
    last: Option<usize>,
}

impl Newlines {
    fn of(bytes: &[u8]) -> Self {
        Self { count: memchr_iter(b'\n', bytes).count(), last: memrchr(b'\n', bytes) }
    }

    fn on_all_cores(text: &[u8], strides: Range<usize>) -> Vec<Self> {
        let of = |step| Self::of(&text[(strides.start + step) * STRIDE..][..STRIDE]);
        match strides.len() {
            // A few must not start rayon's own pool: this may be the report that threads are refused.
            few @ ..FEW_STRIDES => (0..few).map(of).collect(),
            many => parallel::filter_map(many, |step| Some(of(step))),
        }
    }
}

impl Line {
    fn after(self, newlines: Newlines, stride: usize) -> Self {
        let start = newlines.last.map_or(self.start, |last| stride * STRIDE + last + 1);
        Self { index: self.index + newlines.count, start }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_agree_with_counting_from_the_start() {
        let lengths = [0, 1, STRIDE - 4, 0, 3 * STRIDE, 17, STRIDE - 21];
        let text = lengths.map(|length| "x".repeat(length) + "\n").concat();
        assert_eq!(text.len() % STRIDE, 0);
        let source = Source::new(b"", text.as_bytes());
        let mut expected = Position { line: 1, column: 1 };
        for (offset, byte) in (0..).zip(text.bytes()) {
            assert_eq!(source.position(offset), expected);
            expected = match byte {
                b'\n' => Position { line: expected.line + 1, column: 1 },
                _ => Position { column: expected.column + 1, ..expected },
            };
        }
        assert_eq!(source.position(Offset::MAX), expected);
    }

    #[test]
    fn a_far_position_may_be_asked_for_before_a_near_one() {
        let text = "four\n".repeat(FEW_STRIDES * STRIDE);
        let source = Source::new(b"", text.as_bytes());
        for line in [900, FEW_STRIDES * STRIDE, 2, 70_000] {
            assert_eq!(source.position(5 * line as Offset - 2), Position { line, column: 4 });
        }
    }

    #[test]
    fn only_a_byte_order_mark_changes_the_bytes() {
        let text = |bytes| Source::new(b"", bytes).text().to_vec();
        assert_eq!(text(b"a\xE9\r\n"), b"a\xE9\r\n");
        assert_eq!(text(b"\xEF\xBB\xBFa\xE9"), b"a\xE9");
        assert_eq!(text(b"\xFF\xFEa\0\xE9\0"), "aé".as_bytes());
        assert_eq!(text(b"\xFE\xFF\0a\0\xE9"), "aé".as_bytes());
    }
}
