//! Reads a file on all cores, by trusting the layout that printers give it.
//!
//! 1. The lines that define a location or a node of the LLVM dialect are found, and each gets its
//!    id. Then a use needs nothing of the definition, and stretches of them are parsed side by side.
//! 2. Meanwhile one parser reads the rest, but skips the regions of functions and globals: each
//!    ends at the next `}` that is indented like its operation.
//! 3. Each [`Outline::fork`] parses some of those, one at a time.
//!
//! Every guess is checked. After any fault there is no result, and [`super::parse`] has to say why.

use std::mem::take;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;

use super::names::{Name, Names, Numbered, Stems};
use super::token::{Input, after, blank, prefixed};
use super::types::TypeNames;
use super::{Aliases, Parser};
use crate::arena::{Entity, Offset};
use crate::ascii::Prefix;
use crate::mlir::dialect::llvm::BLOCK_TAG;
use crate::mlir::document::{
    Attr, Code, Document, LocId, NodeId, Operation, PAGE, Pool, Span, Types,
};
use crate::parallel;

/// Ids depend on where the file is cut, so that does not depend on the number of threads.
const STRETCH: usize = 256 << 10;

/// Leaves room for the gaps between the ids of stretches.
const LONGEST: usize = 1 << 31;

/// A line that defines an alias.
struct Definition {
    name: Span,
    numbered: Numbered,
    value: Offset,
    end: Offset,
    is_location: bool,
}

/// What an alias of such a line stands for, and where its line ends, in two words.
#[derive(Clone, Copy)]
pub struct Defined {
    index: u32,
    end_and_kind: NonZeroU32,
}

impl Defined {
    fn new(definition: &Definition, index: usize) -> Self {
        let end_and_kind = definition.end << 1 | u32::from(definition.is_location);
        Self {
            index: index as u32,
            end_and_kind: NonZeroU32::new(end_and_kind).unwrap_or(NonZeroU32::MIN),
        }
    }

    #[inline(always)]
    pub fn unpack(self) -> (Attr, Offset) {
        let attr = match self.end_and_kind.get() & 1 {
            0 => Attr::Node(NodeId::at(self.index)),
            _ => Attr::Location(LocId::at(self.index)),
        };
        (attr, self.end_and_kind.get() >> 1)
    }
}

/// The definitions that start in one stretch of the file.
struct Stretch {
    definitions: Vec<Definition>,
    /// The first index in each of its pools. No text makes more items than it has bytes.
    first: usize,
}

/// What an outline's parser leaves to others.
pub struct Skipper {
    /// Each run of lines with definitions, the next one last.
    runs: Vec<Range<usize>>,
    /// How much of the source no search has passed. None passes it twice, so the cost is linear.
    unsearched: usize,
    /// The end of the last region.
    end: Finder<'static>,
    block_tags: Finder<'static>,
}

/// A document without the bodies of its functions, and what it takes to parse those.
pub struct Outline<'a> {
    pub document: Document<'a>,
    type_names: TypeNames<'a>,
    aliases: Arc<Aliases<'a>>,
    shared_aliases: Arc<Names<'a, Defined>>,
}

fn definition(source: &[u8], line: Range<usize>) -> Option<Definition> {
    let (rest, Name { text: name, numbered }) = Name::read(&source[line.clone()], b'#', "").ok()?;
    let value = after(rest, "=")?;
    let is_location = value.starts(b"loc(");
    (is_location || value.starts(b"#llvm.")).then(|| Definition {
        name: Span { first: line.start as Offset + 1, len: name.len() as u32 },
        numbered,
        value: (line.end - value.len()) as Offset,
        end: line.end as Offset,
        is_location,
    })
}

/// The definitions on the lines that start within `range`, and the stems of their names.
fn definitions(source: &[u8], range: Range<usize>) -> (Vec<Definition>, Stems) {
    let mut stems = Stems::default();
    let (mut found, mut at, next) = (Vec::new(), range.start, Finder::new("\n#"));
    while at < range.end {
        if source[at] != b'#' || (at > 0 && source[at - 1] != b'\n') {
            let Some(distance) = next.find(&source[at..range.end]) else { break };
            at += distance + 1;
        }
        let end = memchr::memchr(b'\n', &source[at..]).map_or(source.len(), |len| at + len);
        if let Some(definition) = definition(source, at..end) {
            stems.count(definition.numbered);
            found.push(definition);
        }
        at = end + 1;
    }
    found.shrink_to_fit();
    (found, stems)
}

/// An empty document whose indices start at `first`.
fn part(source: &[u8], first: usize) -> Document<'_> {
    Document {
        source,
        entries: Pool::starting_at(first),
        items: Pool::starting_at(first),
        nodes: Pool::starting_at(first),
        dense: Pool::starting_at(first),
        locations: Pool::starting_at(first),
        ..Document::default()
    }
}

impl Stretch {
    /// Each definition with its id.
    fn ids(&self) -> impl Iterator<Item = (&Definition, Defined)> {
        let mut next = [self.first; 2];
        self.definitions.iter().map(move |definition| {
            let next = &mut next[usize::from(definition.is_location)];
            let index = std::mem::replace(next, *next + 1);
            (definition, Defined::new(definition, index))
        })
    }

    fn parse<'a>(
        &self,
        source: &'a [u8],
        aliases: &Arc<Names<'a, Defined>>,
    ) -> Option<Document<'a>> {
        let mut parser = Parser::new(part(source, self.first));
        parser.shared_aliases = Arc::clone(aliases);
        let locations = self.definitions.iter().filter(|found| found.is_location).count();
        let document = &mut parser.document;
        // A call site has another location within it.
        document.locations.own.reserve_exact(2 * locations);
        document.locations.own.resize(locations, Default::default());
        document.nodes.own.resize(self.definitions.len() - locations, Default::default());
        // Growing would copy them. A parameter or an item of a list takes more text than this, on average.
        const PARAMETER_LEN: u32 = 8;
        let nodes = self.definitions.iter().filter(|found| !found.is_location);
        let len: u32 = nodes.map(|found| (found.end - found.value).min(32 * PARAMETER_LEN)).sum();
        document.entries.own.reserve((len / PARAMETER_LEN) as usize);
        let known_types = document.types.table.len();
        for (definition, id) in self.ids() {
            let input = parser.at(definition.value);
            let rest = match id.unpack().0 {
                Attr::Location(id) => {
                    let (rest, location) = parser.bare_location(after(&input[3..], "(")?).ok()?;
                    *parser.document.locations.own_mut(id.index())? = location;
                    after(rest, ")")?
                }
                Attr::Node(id) => {
                    let (rest, name) = prefixed(input, b'#', "").ok()?;
                    let (rest, node) = parser.bare_node(name, rest).ok()?;
                    *parser.document.nodes.own_mut(id.index())? = node;
                    rest
                }
                _ => return None,
            };
            if rest.len() != blank(parser.at(definition.end)).len() {
                return None;
            }
        }
        parser.document.shrink_to_fit();
        let is_sound = parser.fault.is_none() && parser.document.types.table.len() == known_types;
        is_sound.then_some(parser.document)
    }
}

impl<'a> Outline<'a> {
    pub fn read(source: &'a [u8]) -> Option<Self> {
        if source.len() >= LONGEST {
            return None;
        }
        let found = parallel::map((0..source.len()).step_by(STRETCH), |at| {
            definitions(source, at..source.len().min(at + STRETCH))
        });
        let (mut stretches, mut first) = (Vec::new(), 0);
        let mut aliases = Names::of(found.iter().map(|(_, stems)| stems));
        let mut runs = Vec::<Range<usize>>::new();
        for (definitions, _) in found.into_iter().filter(|found| !found.0.is_empty()) {
            let stretch = Stretch { definitions, first };
            for (definition, id) in stretch.ids() {
                let line = definition.name.first as usize - 1..definition.end as usize;
                first += line.len();
                let name =
                    Name { text: &source[definition.name.range()], numbered: definition.numbered };
                if aliases.slot(name).replace(id).is_some() {
                    return None;
                }
                match runs.last_mut() {
                    Some(run) if run.end + 1 == line.start => run.end = line.end,
                    _ => runs.push(line),
                }
            }
            first = first.next_multiple_of(PAGE);
            stretches.push(stretch);
        }
        runs.reverse();

        let shared_aliases = Arc::new(aliases);
        let mut parser = Parser::new(part(source, first));
        // What is left to it are lists, whose numbers lie far apart.
        (parser.aliases, parser.shared_aliases) = (Names::new(0), Arc::clone(&shared_aliases));
        let block_tags = Finder::new(BLOCK_TAG.name);
        parser.skipper =
            Some(Skipper { runs, unsearched: source.len(), end: Finder::new(""), block_tags });
        let parse = |stretch: &Stretch| stretch.parse(source, &shared_aliases);
        let (is_read, parts) = parallel::join(
            || parser.file().is_ok(),
            || parallel::map(&stretches, parse).into_iter().collect::<Option<Vec<_>>>(),
        );
        if !is_read || parser.fault.is_some() || !parser.skipper?.runs.is_empty() {
            return None;
        }
        let Parser { mut document, type_names, aliases, .. } = parser;
        document.shrink_to_fit();
        let mut parts = parts?;
        macro_rules! join {
            ($($pool:ident)*) => {$(
                let all = parts.iter_mut().chain([&mut document]).map(|part| take(&mut part.$pool));
                document.$pool = Pool::join(all);
            )*};
        }
        join!(entries items nodes dense locations);
        Some(Self { document, type_names, aliases: Arc::new(aliases), shared_aliases })
    }

    /// A parser that sees the outline's attributes and types, and puts its operations in `code`.
    pub fn fork(&self, code: Code) -> Parser<'a> {
        let Document { source, types, entries, items, nodes, dense, locations, resources, .. } =
            &self.document;
        let document = Document {
            source,
            code,
            types: Types::clone(types),
            entries: entries.fork(),
            items: items.fork(),
            nodes: nodes.fork(),
            dense: dense.fork(),
            locations: locations.fork(),
            resources: Arc::clone(resources),
        };
        Parser {
            type_names: self.type_names.clone(),
            outer_aliases: Some(Arc::clone(&self.aliases)),
            shared_aliases: Arc::clone(&self.shared_aliases),
            ..Parser::new(document)
        }
    }
}

impl<'a> Parser<'a> {
    /// Parses in full an operation whose region `outline` has skipped, in place of the last.
    pub fn reread(&mut self, outline: &Outline<'a>, skipped: &Operation) -> Option<Operation> {
        self.document.code.clear();
        self.scope.restart();
        let known_locations = self.document.locations.own.len();
        let is_generic = self.document.source[skipped.offset() as usize - 1] == b'"';
        let (_, operation) =
            self.operation(self.at(skipped.offset() - u32::from(is_generic))).ok()?;
        self.check_locations(known_locations);
        let is_guessed_right =
            self.document.region(&operation)?.text == outline.document.region(skipped)?.text;
        (is_guessed_right && self.fault.is_none()).then_some(operation)
    }

    /// What follows the definitions at `input`, if others parse them.
    pub(super) fn skip_definitions(&mut self, input: Input<'a>) -> Option<Input<'a>> {
        let offset = self.offset(input) as usize;
        let run = self.skipper.as_mut()?.runs.pop_if(|run| run.start == offset)?;
        Some(blank(&self.document.source[run.end..]))
    }

    /// How long the region at `input` is, if it can be left for later. `name` is its operation's.
    pub(super) fn region_to_skip(&mut self, name: Span, input: Input<'a>) -> Option<usize> {
        let skipper = self.skipper.as_mut().filter(|skipper| input.len() <= skipper.unsearched)?;
        let before = &self.document.source[..name.first as usize];
        let before = before.strip_suffix(b"\"").unwrap_or(before);
        let indent = before.iter().rev().take_while(|&&byte| byte == b' ' || byte == b'\t').count();
        let margin = &before[before.len().checked_sub(indent + 1)?..];
        let is_laid_out = margin[0] == b'\n' && matches!(input, [b'{', b'\n' | b'\r', ..]);
        if !is_laid_out || blank(&input[1..]).starts(b"}") {
            return None;
        }
        if skipper.end.needle().split_last().is_none_or(|(_, known)| known != margin) {
            skipper.end = Finder::new(&[margin, b"}"].concat()).into_owned();
        }
        let len = skipper.end.find(input).map(|at| at + margin.len() + 1);
        skipper.unsearched = input.len() - len.unwrap_or(input.len());
        // Others may take the address of a block that has a tag, so it must be known.
        len.filter(|&len| skipper.block_tags.find(&input[..len]).is_none())
    }
}
