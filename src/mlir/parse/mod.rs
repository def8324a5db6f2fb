//! Parses MLIR text into a [`Document`]. Each parser names its rule in `grammar/mlir.ebnf`.
//!
//! The first byte or word of a construct decides what it is, so nothing is parsed twice. An
//! error of syntax ends the run. Of other faults the first is noted, since more would follow from it.

mod attribute;
mod call;
pub mod format;
mod instruction;
mod location;
mod names;
mod operation;
mod symbol;
pub mod token;
mod types;

use nom::Parser as _;
use nom::sequence::terminated;
use rustc_hash::FxHashMap;

use self::names::Names;
use self::operation::{PartialOperation, Scope};
use self::token::{Error, Input, Parsed, blank, prefixed, refuse, token};
use self::types::TypeTables;
use super::document::{Alias, Aliased, Attr, Document, Entry, Loc, Span};
use crate::diag::{Code, Problem};
use crate::ir::{MAX_NESTING, Offset, Run, Types};

pub struct Parser<'a> {
    pub document: Document<'a>,
    pub types: Types<'a>,
    type_tables: TypeTables<'a>,
    attribute_aliases: Names<'a, Attr>,
    /// Short dictionaries and expressions by their text: the same few stand on most operations.
    seen: FxHashMap<&'a [u8], Attr>,
    /// The members of lists that are still open, innermost last.
    open_items: Vec<Attr>,
    open_entries: Vec<Entry<'a>>,
    draft: PartialOperation,
    scope: Scope<'a>,
    depth: usize,
    fault: Option<Error>,
}

/// Reads a whole file. Only a printer has use for the definitions of its aliases.
pub fn parse(source: &[u8], keep_aliases: bool) -> Result<(Document<'_>, Types<'_>), Vec<Problem>> {
    if Offset::try_from(source.len()).is_err() {
        return Err(vec![Problem::error(Code::Limit, 0, "the input is larger than 4 GiB")]);
    }
    let mut parser = Parser {
        document: Document { source, aliases: keep_aliases.then(Vec::new), ..Document::default() },
        types: Types::default(),
        type_tables: TypeTables::default(),
        attribute_aliases: Names::new(source.len() / 8),
        seen: FxHashMap::default(),
        open_items: Vec::new(),
        open_entries: Vec::new(),
        draft: PartialOperation::default(),
        scope: Scope::new(source.len()),
        depth: 0,
        fault: None,
    };
    let stop = nom::Finish::finish(parser.file(source)).err();
    let problems =
        Vec::from_iter(parser.fault.into_iter().chain(stop).map(|error| error.problem(source)));
    if problems.is_empty() { Ok((parser.document, parser.types)) } else { Err(problems) }
}

impl<'a> Parser<'a> {
    /// Rule `file`.
    fn file(&mut self, source: Input<'a>) -> Parsed<'a> {
        let mut input = blank(source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source));
        while let Some(first) = input.first() {
            (input, ()) = match first {
                b'#' | b'!' => self.alias_definition(input)?,
                b'{' if input.starts_with(b"{-#") => {
                    return Err(refuse(input, Code::Unsupported, "resources are not supported"));
                }
                _ => self.top_level(input, true)?,
            };
        }
        let locations = &self.document.locations.items;
        if let Some(pending) = locations.iter().find(|location| location.kind == Loc::Pending) {
            self.note(self.at(pending.text.first), Code::Undefined, "{} is never defined");
        }
        Ok((input, ()))
    }

    /// Notes a fault in text that follows the grammar; `{}` stands for the token at `input`.
    #[cold]
    pub fn note(&mut self, input: Input<'a>, code: Code, message: &'static str) {
        self.fault.get_or_insert(Error::new(input, code, message));
    }

    /// Rule `alias_definition`.
    fn alias_definition(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, name) =
            terminated(|i| prefixed(i, input[0], "an alias"), token("=")).parse(input)?;
        let (rest, value, is_new) = if input[0] == b'!' {
            let (rest, ty) = self.ty(rest)?;
            (rest, Aliased::Type(ty), self.type_tables.aliases.insert(name, ty).is_none())
        } else {
            let (rest, attr) = self.attribute(rest)?;
            let defined = match self.attribute_aliases.slot(name) {
                &mut Some(earlier) => self.settle_location(earlier, attr),
                slot => Some(*slot.insert(attr)),
            };
            (rest, Aliased::Attr(defined.unwrap_or(attr)), defined.is_some())
        };
        if !is_new {
            self.note(input, Code::Redefined, "{} is defined twice");
        }
        let (name, end) = (self.span(&input[..=name.len()]), self.offset(rest));
        if let Some(aliases) = &mut self.document.aliases {
            aliases.push(Alias { name, value, end });
        }
        Ok((rest, ()))
    }

    /// Where `part`, a slice of the source, starts.
    #[inline]
    fn offset(&self, part: &[u8]) -> Offset {
        (part.as_ptr().addr() - self.document.source.as_ptr().addr()) as Offset
    }

    /// Where `part`, a slice of the source, lies.
    #[inline]
    pub fn span(&self, part: &[u8]) -> Span {
        Run { first: self.offset(part), len: part.len() as u32 }
    }

    /// What was read between two positions, without the space at its end.
    #[inline]
    fn span_between(&self, input: Input<'a>, rest: Input<'a>) -> Span {
        let read = &input[..input.len() - rest.len()];
        let trimmed = read.trim_ascii_end();
        // A comment must keep the end of its line, in case the text is copied.
        let may_hold_comment = trimmed.len() + 1 < read.len() || read.ends_with(b"\n");
        let keeps_end = may_hold_comment && self.document.aliases.is_some() && read.contains(&b'/');
        self.span(if keeps_end { read } else { trimmed })
    }

    fn at(&self, offset: Offset) -> Input<'a> {
        &self.document.source[offset as usize..]
    }

    /// Runs `parser` one level deeper.
    #[inline]
    fn nested<T>(
        &mut self,
        input: Input<'a>,
        parser: impl FnOnce(&mut Self, Input<'a>) -> Parsed<'a, T>,
    ) -> Parsed<'a, T> {
        if self.depth >= MAX_NESTING {
            return Err(refuse(input, Code::Limit, "this is nested too deeply"));
        }
        self.depth += 1;
        let result = parser(self, input);
        self.depth -= 1;
        result
    }

    /// Moves the items gathered since there were `mark` of them into the document.
    fn close_items(&mut self, mark: usize) -> Run {
        Run::append(&mut self.document.items, self.open_items.drain(mark..))
    }

    fn close_entries(&mut self, mark: usize) -> Run {
        Run::append(&mut self.document.entries, self.open_entries.drain(mark..))
    }
}
