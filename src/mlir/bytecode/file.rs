//! The file's tables and sections: gives each part its indices, and its tokens their bytes.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Context;
use super::attr::code;
use super::part::{Dialect, HOLE, Leaf, Lists, Part, Ref, Token};
use crate::mlir::metadata::{Alias, Family};
use crate::parallel;

const MAGIC: &[u8] = b"ML\xefR";
const VERSION: usize = 6;
const PRODUCER: &[u8] = b"ll2mlir\0";

pub mod section {
    pub const STRINGS: u8 = 0;
    pub const DIALECTS: u8 = 1;
    pub const ENTRIES: u8 = 2;
    pub const ENTRY_SIZES: u8 = 3;
    pub const CODE: u8 = 4;
    pub const PROPERTIES: u8 = 8;
}

/// Appends a number whose first byte says, by its trailing zeros, how many more there are.
#[inline]
fn push_number(out: &mut Vec<u8>, number: usize) {
    let len = (usize::BITS - (number | 1).leading_zeros()).div_ceil(7) as usize;
    let end = out.len() + len;
    out.extend_from_slice(&((2 * number as u64 + 1) << (len - 1)).to_le_bytes());
    out.truncate(end);
}

/// Attributes or types, each of which the file lists by its size, in groups of one dialect.
#[derive(Default)]
struct Entries {
    data: Vec<u8>,
    sizes: Vec<(Dialect, usize)>,
}

impl Entries {
    fn push_native(&mut self, dialect: Dialect, encode: impl FnOnce(&mut Vec<u8>)) {
        let start = self.data.len();
        encode(&mut self.data);
        self.sizes.push((dialect, 2 * (self.data.len() - start) + 1));
    }

    fn push_text(&mut self, text: &[u8]) {
        self.data.extend_from_slice(text);
        self.data.push(0);
        self.sizes.push((Dialect::Builtin, 2 * (text.len() + 1)));
    }

    /// Its data, and the list of its sizes.
    fn finish(self) -> (Vec<u8>, Vec<u8>) {
        let mut listed = Vec::with_capacity(2 * self.sizes.len());
        for group in self.sizes.chunk_by(|a, b| a.0 == b.0) {
            push_number(&mut listed, group[0].0 as usize);
            push_number(&mut listed, group.len());
            group.iter().for_each(|&(_, size)| push_number(&mut listed, size));
        }
        (self.data, listed)
    }
}

/// Where the tables of a part start, and the index of each of its leaves.
struct Bases {
    attributes: u32,
    strings: u32,
    properties: u32,
    leaves: Vec<u32>,
}

/// The index of each alias and shared attribute so far.
#[derive(Default)]
struct Defined {
    /// For each family, by number.
    aliases: FxHashMap<Family, Vec<u32>>,
    shared: Vec<u32>,
}

impl Defined {
    #[inline]
    fn index(&self, bases: &Bases, target: Ref) -> u32 {
        match target {
            Ref::Known(index) => index,
            Ref::Attribute(index) => bases.attributes + index,
            Ref::String(index) => bases.strings + index,
            Ref::Properties(index) => bases.properties + index,
            Ref::Leaf(index) => bases.leaves[index as usize],
            Ref::Alias(alias) => self.aliases[&alias.family][alias.number as usize],
            Ref::Shared(index) => self.shared[index as usize],
        }
    }

    fn define(&mut self, name: Ref, index: u32) {
        let (table, at) = match name {
            Ref::Alias(alias) => {
                (self.aliases.entry(alias.family).or_default(), alias.number as usize)
            }
            _ => return self.shared.push(index),
        };
        if table.len() <= at {
            table.resize(at + 1, 0);
        }
        table[at] = index;
    }

    fn emit(&self, bases: &Bases, blobs: &Lists<u8>, tokens: &[Token], out: &mut Vec<u8>) {
        /// The length of a region is written last, so it has a fixed size.
        const LENGTH_BYTES: usize = 5;
        let mut opened = 0;
        for &token in tokens {
            match token {
                Token::Byte(byte) => out.push(byte),
                Token::Number(number) => push_number(out, number as usize),
                Token::Index(target) => push_number(out, self.index(bases, target) as usize),
                Token::Flagged(target, flag) => {
                    push_number(out, 2 * self.index(bases, target) as usize + usize::from(flag));
                }
                Token::Blob(index) => push_sized(out, blobs.get(index as usize)),
                Token::Open => {
                    out.extend([0; LENGTH_BYTES]);
                    opened = out.len();
                }
                Token::Close => {
                    let length = (2 * (out.len() - opened) as u64 + 1) << (LENGTH_BYTES - 1);
                    out[opened - LENGTH_BYTES..opened]
                        .copy_from_slice(&length.to_le_bytes()[..LENGTH_BYTES]);
                }
            }
        }
    }

    /// `attributes` has the leaves that `part` is the first to name.
    fn piece(&self, part: Part<'_>, bases: &Bases, mut attributes: Entries) -> Piece {
        let emit = |tokens: &[Token], out: &mut Vec<u8>| self.emit(bases, &part.blobs, tokens, out);
        for tokens in part.attributes.iter() {
            let is_builtin = tokens[0] == Token::Byte(Dialect::Builtin as u8);
            let dialect = if is_builtin { Dialect::Builtin } else { Dialect::Llvm };
            attributes.push_native(dialect, |out| emit(&tokens[1..], out));
        }
        let (mut piece, mut one) = (Piece::default(), Vec::new());
        (piece.attributes, piece.attribute_sizes) = attributes.finish();
        for tokens in part.properties.iter() {
            one.clear();
            emit(tokens, &mut one);
            push_sized(&mut piece.properties, &one);
        }
        emit(&part.code, &mut piece.code);
        piece.set_strings(&part.strings);
        piece
    }
}

fn push_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    push_number(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// What one part adds to each section.
#[derive(Default)]
struct Piece {
    attributes: Vec<u8>,
    attribute_sizes: Vec<u8>,
    properties: Vec<u8>,
    strings: Vec<u8>,
    /// The last string's comes first.
    string_sizes: Vec<u8>,
    code: Vec<u8>,
}

impl Piece {
    fn set_strings(&mut self, strings: &Lists<u8>) {
        for string in strings.iter() {
            self.strings.extend_from_slice(string);
            self.strings.push(0);
        }
        strings
            .iter()
            .rev()
            .for_each(|string| push_number(&mut self.string_sizes, string.len() + 1));
    }
}

#[derive(Default)]
pub struct File {
    pieces: Vec<Piece>,
    attribute_count: u32,
    string_count: u32,
    properties_count: u32,
    operation_count: usize,
    defined: Defined,
    /// The index of each attribute that is text or an identity, by its leaf.
    leaves: FxHashMap<Box<[u8]>, u32>,
    /// How many types the module's table has. Those in `types` follow them.
    first_type: usize,
    types: IndexSet<Box<[u8]>, FxBuildHasher>,
    operations: IndexSet<Box<[u8]>, FxBuildHasher>,
    /// The text of each alias that may fill a hole.
    spellings: FxHashMap<Alias, Vec<u8>>,
}

impl File {
    pub fn new(first_type: usize) -> Self {
        let mut fixed = Entries::default();
        for code in [code::UNIT, code::UNKNOWN] {
            fixed.push_native(Dialect::Builtin, |out| push_number(out, code as usize));
        }
        let (attributes, attribute_sizes) = fixed.finish();
        let pieces = vec![Piece { attributes, attribute_sizes, ..Piece::default() }];
        Self { pieces, attribute_count: 2, first_type, ..Self::default() }
    }

    pub fn append(&mut self, cx: &Context<'_>, parts: Vec<Part<'_>>) {
        let placed: Vec<_> = parts.iter().map(|part| self.place(cx, part)).collect();
        self.pieces
            .append(&mut parallel::map(parts.into_iter().zip(placed), |(part, (bases, new))| {
                self.defined.piece(part, &bases, new)
            }));
    }

    /// Also yields the attributes that are leaves which no earlier part has.
    fn place(&mut self, cx: &Context<'_>, part: &Part<'_>) -> (Bases, Entries) {
        let (mut holes, mut spelled) = (part.holes.iter().copied(), part.spelled.iter().peekable());
        let (mut leaves, mut new) = (Vec::with_capacity(part.kinds.len()), Entries::default());
        for (index, (leaf, &kind)) in (0..).zip(part.leaves.iter().zip(&part.kinds)) {
            let content = &leaf[1..];
            leaves.push(match kind {
                Leaf::Identity => self.attribute(leaf, &mut new),
                Leaf::Attribute => {
                    let text = self.filled(cx, leaf.split_at(1), &mut holes);
                    self.attribute(&text, &mut new)
                }
                Leaf::Type => (self.first_type + self.types.insert_full(content.into()).0) as u32,
                Leaf::Operation => self.operations.insert_full(content.into()).0 as u32,
                Leaf::Spelling => {
                    let text = self.filled(cx, (b"", content), &mut holes);
                    if let Some(&(alias, _)) = spelled.next_if(|spelled| spelled.1 == index) {
                        self.spellings.insert(alias, text);
                    }
                    0
                }
            });
        }
        let take = |count: &mut u32, more: usize| std::mem::replace(count, *count + more as u32);
        let bases = Bases {
            attributes: take(&mut self.attribute_count, part.attributes.len()),
            strings: take(&mut self.string_count, part.strings.len()),
            properties: take(&mut self.properties_count, part.properties.len()),
            leaves,
        };
        for &(name, value) in &part.defined {
            self.defined.define(name, self.defined.index(&bases, value));
        }
        self.operation_count += part.operation_count;
        (bases, new)
    }

    /// `template` with its holes filled, behind `start`.
    fn filled(
        &self,
        cx: &Context<'_>,
        (start, template): (&[u8], &[u8]),
        holes: &mut impl Iterator<Item = Alias>,
    ) -> Vec<u8> {
        let mut pieces = template.split(|&byte| byte == HOLE);
        let mut text = [start, pieces.next().unwrap_or_default()].concat();
        for (piece, alias) in pieces.zip(holes) {
            let inner = &self.spellings[&alias];
            text.extend_from_slice(if cx.affords(inner.len()) { inner } else { b"" });
            text.extend_from_slice(piece);
        }
        text
    }

    fn attribute(&mut self, leaf: &[u8], new: &mut Entries) -> u32 {
        if let Some(&known) = self.leaves.get(leaf) {
            return known;
        }
        match leaf[0] == Leaf::Identity as u8 {
            // It stands for the unit attribute, which is the first.
            true => new.push_native(Dialect::Builtin, |out| {
                push_number(out, code::DISTINCT as usize);
                push_number(out, 0);
            }),
            false => new.push_text(&leaf[1..]),
        }
        self.leaves.insert(leaf.into(), self.attribute_count);
        self.attribute_count += 1;
        self.attribute_count - 1
    }

    /// The section that names dialects and operations. Its strings are the last of the file.
    fn dialects(&mut self) -> (Vec<u8>, Piece) {
        let mut strings = Lists::default();
        let mut string = |text: &[u8]| (self.string_count + strings.push(text)) as usize;
        let mut dialects = IndexMap::<&[u8], usize>::from_iter(
            [&b"builtin"[..], b"llvm"].map(|it| (it, string(it))),
        );
        let mut names = Vec::new();
        for name in &self.operations {
            let (dialect, own) =
                bstr::ByteSlice::split_once_str(&**name, ".").unwrap_or((name, b""));
            let entry = dialects.entry(dialect);
            push_number(&mut names, entry.index());
            entry.or_insert_with(|| string(dialect));
            push_number(&mut names, 1);
            // The low bit says that the writer knew the operation.
            push_number(&mut names, 2 * string(own) + 1);
        }
        let mut section = Vec::new();
        push_number(&mut section, dialects.len());
        // The low bit would say that a version follows.
        dialects.values().for_each(|&name| push_number(&mut section, 2 * name));
        push_number(&mut section, self.operations.len());
        section.append(&mut names);
        let mut piece = Piece::default();
        piece.set_strings(&strings);
        self.string_count += strings.len() as u32;
        (section, piece)
    }

    /// The last piece has the module's own operation. `table` is the text of the module's types.
    pub fn write(mut self, table: Vec<Vec<u8>>, out: &mut dyn Write) -> io::Result<()> {
        let module =
            self.pieces.last_mut().map(|piece| std::mem::take(&mut piece.code)).unwrap_or_default();
        let (dialects, names) = self.dialects();
        self.pieces.push(names);
        let mut types = Entries::default();
        table.into_iter().for_each(|text| types.push_text(&text));
        self.types.iter().for_each(|text| types.push_text(text));
        let type_count = types.sizes.len();
        let (types, type_sizes) = types.finish();

        let all = |field: fn(&Piece) -> &Vec<u8>| {
            Vec::from_iter(self.pieces.iter().map(|piece| &field(piece)[..]))
        };
        let mut string_sizes = all(|piece| &piece.string_sizes);
        string_sizes.reverse();
        // One block with one operation, which has one region that sees no outer value. That has one
        // block, and no values.
        let (region, code) = (numbers(&[1, 0, 2 * self.operation_count]), all(|piece| &piece.code));
        let region = [vec![&region[..]], code].concat();
        let outer =
            [numbers(&[2]), module, numbers(&[3]), section_head(section::CODE, &region)].concat();
        let counts = numbers(&[self.attribute_count as usize, type_count]);
        let [strings, properties] =
            [self.string_count, self.properties_count].map(|it| numbers(&[it as usize]));
        let sections = [
            (section::DIALECTS, vec![&dialects[..]]),
            (
                section::ENTRY_SIZES,
                [vec![&counts[..]], all(|it| &it.attribute_sizes), vec![&type_sizes]].concat(),
            ),
            (section::ENTRIES, [all(|piece| &piece.attributes), vec![&types]].concat()),
            (section::CODE, [vec![&outer[..]], region].concat()),
            (
                section::STRINGS,
                [vec![&strings[..]], string_sizes, all(|piece| &piece.strings)].concat(),
            ),
            (section::PROPERTIES, [vec![&properties[..]], all(|piece| &piece.properties)].concat()),
        ];
        let mut out = io::BufWriter::with_capacity(1 << 18, out);
        out.write_all(&[MAGIC, &numbers(&[VERSION]), PRODUCER].concat())?;
        for (id, content) in sections {
            out.write_all(&section_head(id, &content))?;
            content.into_iter().try_for_each(|bytes| out.write_all(bytes))?;
        }
        out.flush()
    }
}

fn numbers(all: &[usize]) -> Vec<u8> {
    let mut bytes = Vec::new();
    all.iter().for_each(|&number| push_number(&mut bytes, number));
    bytes
}

fn section_head(id: u8, content: &[&[u8]]) -> Vec<u8> {
    [vec![id], numbers(&[content.iter().map(|bytes| bytes.len()).sum()])].concat()
}
