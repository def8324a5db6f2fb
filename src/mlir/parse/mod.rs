//! Parses MLIR text into a [`Document`]. Each parser names its rule in `grammar/mlir.ebnf`.
//!
//! The first byte or word of a construct decides what it is. An error of syntax ends the run. Of
//! other faults the first is noted, since more would follow from it. [`parse`] reads a file on
//! one thread; [`Outline`] reads it on many.

mod attribute;
mod custom;
mod elements;
mod float;
mod location;
mod names;
mod odd;
mod operation;
mod outline;
mod recent;
mod region;
mod target;
pub mod token;
mod types;

use std::sync::Arc;

use nom::Parser as _;
use nom::sequence::terminated;
use rustc_hash::FxHashMap;

use self::names::{Name, Names};
use self::operation::{Draft, Sorted};
pub use self::outline::Outline;
use self::outline::{Defined, Skipper};
use self::recent::RecentRows;
use self::region::Scope;
use self::token::{Error, Input, Parsed, blank, prefixed, refuse, token};
use self::types::TypeNames;
use super::document::{Attr, Document, Entry, Loc, Span};
use crate::arena::{MAX_NESTING, Offset, Run};
use crate::diag::{Code, Problem, Source};

/// What each attribute alias stands for, and where its definition starts.
type Aliases<'a> = Names<'a, (Attr, Offset)>;

pub struct Parser<'a> {
    pub document: Document<'a>,
    type_names: TypeNames<'a>,
    aliases: Aliases<'a>,
    /// The aliases that an outline's stretches define, and those that its own parser does.
    shared_aliases: Arc<Names<'a, Defined>>,
    outer_aliases: Option<Arc<Aliases<'a>>>,
    /// Short dictionaries and expressions by their text: the same few stand on most operations.
    seen: FxHashMap<&'a [u8], Attr>,
    sorted: Sorted<'a>,
    recent_rows: RecentRows,
    /// The members of lists that are still open, innermost last.
    open_items: Vec<Attr>,
    open_entries: Vec<Entry<'a>>,
    draft: Draft,
    scope: Scope<'a>,
    /// Only an outline has one.
    skipper: Option<Skipper>,
    depth: usize,
    fault: Option<Error>,
}

/// An error, with the name of the function or global in which it is.
pub type Refusal<'a> = (Problem, Option<&'a [u8]>);

/// Reads a whole file.
pub fn parse(source: &[u8]) -> Result<Document<'_>, Vec<Refusal<'_>>> {
    if source.len() > Source::MAX_LEN {
        let problem = Source::too_large();
        return Err(vec![(problem, None)]);
    } else if source.starts_with(b"ML\xefR") {
        let problem = Problem::error(Code::WrongFormat, 0, "this is MLIR bytecode, not text")
            .with_help("`mlir-opt --mlir-print-debuginfo` prints it as text");
        return Err(vec![(problem, None)]);
    }
    let mut parser = Parser::new(Document { source, ..Document::default() });
    let stop = nom::Finish::finish(parser.file()).err();
    let refusal = |error: Error| {
        let problem = error.problem(source);
        let symbol = parser.scope.symbol_at(problem.offset);
        (problem, symbol.map(|name| &source[name.range()]))
    };
    let refusals = Vec::from_iter(parser.fault.into_iter().chain(stop).map(refusal));
    if refusals.is_empty() { Ok(parser.document) } else { Err(refusals) }
}

impl<'a> Parser<'a> {
    fn new(document: Document<'a>) -> Self {
        let len = document.source.len();
        Self {
            document,
            type_names: TypeNames::default(),
            aliases: Names::new(len / 16),
            shared_aliases: Arc::new(Names::new(0)),
            outer_aliases: None,
            seen: FxHashMap::default(),
            sorted: Sorted::default(),
            recent_rows: RecentRows::default(),
            open_items: Vec::new(),
            open_entries: Vec::new(),
            draft: Draft::default(),
            scope: Scope::new(len),
            skipper: None,
            depth: 0,
            fault: None,
        }
    }

    /// Rule `file`.
    fn file(&mut self) -> Parsed<'a> {
        let source = self.document.source;
        let mut input = blank(source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source));
        while let Some(first) = input.first() {
            (input, ()) = match first {
                b'#' | b'!' => match self.skip_definitions(input) {
                    Some(rest) => (rest, ()),
                    None => self.alias_definition(input)?,
                },
                b'{' => self.file_metadata(input)?,
                _ => {
                    let (rest, operation) = self.operation(input)?;
                    (rest, self.document.code.outermost.push(operation))
                }
            };
        }
        self.close_scope();
        self.check_locations(0);
        Ok((input, ()))
    }

    /// Notes a location alias that is never defined, among its own from the `first` on.
    fn check_locations(&mut self, first: usize) {
        let locations = &self.document.locations.own[first..];
        if let Some(pending) = locations.iter().find(|location| location.kind == Loc::Pending) {
            self.note(self.at(pending.offset), Code::Undefined, "{} is never defined");
        }
    }

    /// Notes a fault in text that follows the grammar; `{}` stands for the token at `input`.
    #[cold]
    fn note(&mut self, input: Input<'a>, code: Code, message: &'static str) {
        self.fault.get_or_insert(Error::new(input, code, message));
    }

    /// Rule `alias_definition`.
    fn alias_definition(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, name) =
            terminated(|i| prefixed(i, input[0], "an alias"), token("=")).parse(input)?;
        let (rest, is_new) = if input[0] == b'!' {
            let (rest, ty) = self.any_type(rest)?;
            (rest, self.type_names.aliases.insert(name, ty).is_none())
        } else {
            let ((rest, attr), offset) = (self.typed_attribute(rest)?, self.offset(input));
            let name = Name::of(name);
            let is_new = match self.aliases.slot(name).replace((attr, offset)) {
                Some((earlier, _)) => self.settle_location(earlier, attr),
                None => self.shared_aliases.get(name).is_none(),
            };
            (rest, is_new)
        };
        if !is_new {
            self.note(input, Code::Redefined, "{} is defined twice");
        }
        Ok((rest, ()))
    }

    #[inline(always)]
    fn alias(&self, name: Name<'_>) -> Option<(Attr, Offset)> {
        match self.shared_aliases.get(name) {
            Some(defined) => Some(defined.unpack()),
            None => self.own_alias(name),
        }
    }

    #[inline(never)]
    fn own_alias(&self, name: Name<'_>) -> Option<(Attr, Offset)> {
        self.outer_aliases
            .as_ref()
            .and_then(|outer| outer.get(name))
            .or_else(|| self.aliases.get(name))
    }

    /// Where `part`, a slice of the source, starts.
    #[inline]
    fn offset(&self, part: &[u8]) -> Offset {
        (part.as_ptr().addr() - self.document.source.as_ptr().addr()) as Offset
    }

    /// Where `part`, a slice of the source, lies.
    #[inline]
    fn span(&self, part: &[u8]) -> Span {
        Run { first: self.offset(part), len: part.len() as u32 }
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
        self.document.items.take_from(&mut self.open_items, mark)
    }

    fn close_entries(&mut self, mark: usize) -> Run {
        self.document.entries.take_from(&mut self.open_entries, mark)
    }
}
