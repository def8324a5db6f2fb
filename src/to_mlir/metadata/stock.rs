//! Renames and reorders aliases as MLIR's own printer would, for `--import-llvm`.
//!
//! That printer merges equal attributes, spells some kinds out in place, names the rest after their
//! kind, sorts them by depth, and puts those that only locations need after the module.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::emit::text::push_int;

/// The attributes that have no alias, beside arrays.
const SPELLED_OUT: [&str; 3] = ["di_expression", "di_subrange", "di_generic_subrange"];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Piece {
    Text(Box<[u8]>),
    /// An index into the distinct definitions.
    Alias(usize),
    /// Our own number in a `distinct[N]`.
    Identity(Box<[u8]>),
}

#[derive(Default)]
struct Alias {
    kind: String,
    depth: u32,
    name: String,
    /// Whether an operation's attribute, not only a location, leads to it.
    is_early: bool,
}

#[derive(Default)]
pub struct StockAliases {
    /// What each of our own aliases stands for.
    meanings: FxHashMap<Box<[u8]>, Vec<Piece>>,
    definitions: IndexMap<Vec<Piece>, Alias, FxBuildHasher>,
    order: Vec<usize>,
    /// Our own numbers for identities, in the order that they are printed.
    identities: IndexSet<Box<[u8]>, FxBuildHasher>,
}

impl StockAliases {
    /// `lines` define our own aliases, and `early` mentions those that attributes use.
    pub fn new(lines: &[u8], early: &[u8]) -> Self {
        let mut aliases = Self::default();
        for line in lines.split(|&byte| byte == b'\n') {
            if let Some(space) = memchr::memchr(b' ', line) {
                aliases.define(&line[..space], &line[space + " = ".len()..]);
            }
        }
        let mut work = aliases.pieces(early);
        while let Some(piece) = work.pop() {
            if let Piece::Alias(index) = piece
                && let Some((pieces, alias)) = aliases.definitions.get_index_mut(index)
                && !std::mem::replace(&mut alias.is_early, true)
            {
                work.extend(pieces.iter().cloned());
            }
        }

        let definitions = &mut aliases.definitions;
        aliases.order = (0..definitions.len()).collect();
        aliases.order.sort_by_key(|&index| (definitions[index].depth, &definitions[index].kind));
        let mut counts: FxHashMap<String, u32> = FxHashMap::default();
        for &index in &aliases.order {
            let alias = &mut definitions[index];
            let count = counts.entry(alias.kind.clone()).or_default();
            let number = if *count == 0 { String::new() } else { count.to_string() };
            alias.name = format!("#{}{number}", alias.kind);
            *count += 1;
        }
        aliases.order.sort_by_key(|&index| !definitions[index].is_early);
        let printed = aliases.order.iter().filter_map(|&index| definitions.get_index(index));
        for piece in printed.flat_map(|(pieces, _)| pieces) {
            if let Piece::Identity(number) = piece {
                aliases.identities.insert(number.clone());
            }
        }
        aliases
    }

    fn define(&mut self, name: &[u8], value: &[u8]) {
        let word = value.strip_prefix(b"#llvm.").unwrap_or(value);
        let kind = word.iter().take_while(|&&byte| is_word(byte)).map(|&byte| char::from(byte));
        let kind = String::from_iter(kind);
        let mut pieces = self.pieces(value);
        if !kind.is_empty() && !SPELLED_OUT.contains(&kind.as_str()) {
            let depth_of = |piece: &Piece| match piece {
                Piece::Alias(index) => self.definitions[*index].depth + 1,
                _ => 0,
            };
            let depth = pieces.iter().map(depth_of).max().unwrap_or(0);
            let entry = self.definitions.entry(pieces);
            pieces = vec![Piece::Alias(entry.index())];
            entry.or_insert(Alias { kind, depth, ..Alias::default() });
        }
        self.meanings.insert(name.into(), pieces);
    }

    /// Splits `text` at our own aliases. A string has no quote in it, since `\22` stands for one.
    fn pieces(&self, text: &[u8]) -> Vec<Piece> {
        let (mut pieces, mut copied, mut is_quoted) = (Vec::new(), 0, false);
        for at in memchr::memchr3_iter(b'"', b'#', b'[', text) {
            is_quoted ^= text[at] == b'"';
            if is_quoted {
                continue;
            }
            let end = at + 1 + text[at + 1..].iter().take_while(|&&byte| is_word(byte)).count();
            if let Some(meaning) = self.meanings.get(&text[at..end]) {
                pieces.push(Piece::Text(text[copied..at].into()));
                pieces.extend(meaning.iter().cloned());
                copied = end;
            } else if text[..=at].ends_with(b"distinct[") {
                pieces.push(Piece::Text(text[copied..=at].into()));
                pieces.push(Piece::Identity(text[at + 1..end].into()));
                copied = end;
            }
        }
        pieces.push(Piece::Text(text[copied..].into()));
        pieces
    }

    fn push_pieces(&self, out: &mut Vec<u8>, pieces: &[Piece]) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => out.extend_from_slice(text),
                Piece::Alias(index) => out.extend(self.definitions[*index].name.bytes()),
                Piece::Identity(ours) => {
                    push_int(out, self.identities.get_index_of(ours).unwrap_or_default());
                }
            }
        }
    }

    /// Replaces our own aliases in what has been appended to `out` from `start` on.
    pub fn rename(&self, out: &mut Vec<u8>, start: usize) {
        let pieces = self.pieces(&out[start..]);
        out.truncate(start);
        self.push_pieces(out, &pieces);
    }

    /// The lines that go before the module, or else those that go after it.
    pub fn lines(&self, early: bool) -> Vec<u8> {
        let mut out = Vec::new();
        let definitions = self.order.iter().filter_map(|&index| self.definitions.get_index(index));
        for (pieces, alias) in definitions.filter(|(_, alias)| alias.is_early == early) {
            out.extend_from_slice(alias.name.as_bytes());
            out.extend_from_slice(b" = ");
            self.push_pieces(&mut out, pieces);
            out.push(b'\n');
        }
        out
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
