//! The few bytes of source that a diagnostic keeps, in the shape that miette draws.
//!
//! miette never sees the whole input: it would rescan it for each label, and it panics on a label
//! past column 65,535.

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::{Position, Source, printable};
use crate::ir::Offset;

/// How many bytes of a line are kept before and after the place that is marked.
const REACH: usize = 48;

/// One clipped line for each label, laid end to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snippet {
    pub name: String,
    text: String,
    windows: Vec<Window>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Window {
    line: SourceSpan,
    mark: SourceSpan,
    caption: Option<&'static str>,
    position: Position,
}

impl Snippet {
    pub fn new(source: &Source<'_>) -> Self {
        Self { name: source.name.clone(), text: String::new(), windows: Vec::new() }
    }

    /// Marks the word at `offset`.
    pub fn add(&mut self, source: &Source<'_>, offset: Offset, caption: Option<&'static str>) {
        let position = source.position(offset);
        let (before, after) = source.text().split_at(source.text().len().min(offset as usize));
        let before = &before[before.len() - (position.column - 1)..];
        let rest = after.iter().take(2 * REACH).take_while(|byte| !b"\r\n".contains(byte)).count();
        let (clipped, before) =
            before.split_at(boundary(before, before.len().saturating_sub(REACH)));
        let (after, beyond) = after[..rest].split_at(boundary(&after[..rest], rest.min(REACH)));
        let word = after.iter().skip(1).take_while(|byte| !b" \t,()[]{}<>".contains(byte)).count();
        let (word, after) = after.split_at(after.len().min(word + 1));

        let dots = |hidden: &[u8]| if hidden.is_empty() { "" } else { "..." };
        let [before, word, after] = [before, word, after].map(visible);
        let start = self.text.len();
        self.text.extend([dots(clipped), &before]);
        let mark = (self.text.len(), word.len()).into();
        self.text.extend([&word, &after, dots(beyond), "\n"]);
        self.windows.push(Window {
            line: (start..self.text.len()).into(),
            mark,
            caption,
            position,
        });
    }

    pub fn labels(&self) -> impl Iterator<Item = LabeledSpan> {
        (self.windows.iter())
            .map(|window| LabeledSpan::new_with_span(window.caption.map(Into::into), window.mark))
    }
}

/// The first place from `index` on that is not inside a UTF-8 sequence.
fn boundary(bytes: &[u8], index: usize) -> usize {
    index + bytes[index..].iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count()
}

fn visible(bytes: &[u8]) -> String {
    bytes.split(|&byte| byte == b'\t').map(printable).collect::<Vec<_>>().join(" ")
}

impl SourceCode for Snippet {
    /// A span over two windows is refused, so that miette draws each one under its own line number.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let Window { line, position, .. } = self
            .windows
            .iter()
            .find(|window| window.mark == *span)
            .ok_or(MietteError::OutOfBounds)?;
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            &self.text.as_bytes()[line.offset()..][..line.len()],
            *line,
            position.line - 1,
            position.column - 1,
            1,
        )))
    }
}
