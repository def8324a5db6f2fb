//! Attributes and locations as the text has them, whatever dialect they are of.

use std::borrow::Cow;
use std::ops::Index;

use super::pool::Pool;
use super::{Document, Span};
use crate::arena::{Entity, Offset, Run, Text, entity};
use crate::ascii::{Prefix, is_same};
use crate::mlir::dialect::NodeRow;
use crate::mlir::op::TypeId;
use crate::vocabulary::DiKind;
use crate::vocabulary::dialect_metadata::rows;

/// The name of a debug expression, whose operations are a list and no parameters.
pub const EXPRESSION: &str = "llvm.di_expression";

entity!(NodeId);
entity!(DenseId);
entity!(LocId);

/// An attribute's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attr {
    Unit,
    Bool(bool),
    /// A decimal integer that fits, or the bits of a float of a type that LLVM lacks.
    Int(i64, Option<TypeId>),
    /// Any other number, as written.
    Number(Span, Option<TypeId>),
    /// The value of an enumerated property: the number of a case, or the bits of its flags.
    Case(u32),
    /// What stands between the quotes; [`Document::string`] resolves the escapes.
    String(Span),
    /// A bare keyword among the parameters of a node.
    Word(Span),
    /// What follows the `@`, without quotes.
    Symbol(Span),
    /// `@outer::@inner`, as a stretch of [`Document::items`].
    NestedSymbol(Run),
    Type(TypeId),
    /// A stretch of [`Document::items`].
    Array(Run),
    /// `array<i32: 1, 2>`, as a stretch of [`Document::items`].
    DenseArray(Run, TypeId),
    /// A stretch of [`Document::entries`].
    Dict(Run),
    Dense(DenseId),
    Node(NodeId),
    Distinct(i64),
    Location(LocId),
    /// An attribute or type that means nothing in LLVM, such as an affine map.
    Foreign,
}

/// A member of a dictionary, or a parameter of a node; a positional parameter has no key.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub key: &'a [u8],
    pub value: Attr,
}

/// An attribute of a dialect, such as `#llvm.di_file<...>`. It refers only to nodes before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node<'a> {
    /// With its dialect: `llvm.di_file`. An operation of a debug expression is `DW_OP_...`.
    pub name: &'a [u8],
    /// A stretch of [`Document::entries`]. Of a dialect other than `llvm` and `dlti`, only a
    /// keyword that ends the parameters is kept.
    pub params: Run,
    pub offset: Offset,
    /// What its name stands for.
    pub debug_kind: Option<DiKind>,
    /// Whether a parameter is `distinct[...]`.
    pub has_identity: bool,
}

impl<'a> Node<'a> {
    #[inline]
    pub fn new(name: &'a [u8], params: Run, offset: Offset) -> Self {
        Self {
            name,
            params,
            offset,
            debug_kind: name.behind(b"llvm.").and_then(DiKind::from_mnemonic),
            has_identity: false,
        }
    }
}

/// `dense`, `sparse` or `dense_resource` elements.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    /// Every element that is not left out, or one that stands for all.
    pub data: DenseData,
    /// If sparse, the place of each of those: a stretch of [`Document::items`].
    pub positions: Option<Run>,
    /// The type of each number.
    pub element: TypeId,
    /// Whether an element is two numbers.
    pub is_complex: bool,
    /// The product of the dimensions.
    pub len: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum DenseData {
    /// A stretch of [`Document::items`].
    Listed(Run),
    /// The digits after `0x`.
    Hex(Span),
    /// A key of [`Document::resources`].
    Resource(Span),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Loc {
    /// An alias that is used and not yet defined; none is left in a finished document.
    #[default]
    Pending,
    Unknown,
    /// A place in a file, perhaps fused with a node: nearly every location is one of these.
    Place {
        line: u32,
        column: u32,
        scope: Option<NodeId>,
    },
    /// A name, perhaps for another location.
    Named(Option<LocId>),
    CallSite {
        callee: LocId,
        caller: LocId,
    },
    /// One location, fused with a node.
    Scoped {
        scope: NodeId,
        inner: LocId,
    },
    /// A stretch of [`Document::items`]: the metadata or else a unit, then the parts.
    Fused(Run),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Location {
    pub kind: Loc,
    /// Of a place or a name, where its string is; see [`Document::location_text`].
    pub offset: Offset,
}

/// Lets ids index their pools.
macro_rules! indexed {
    ($($id:ty => $item:ty),*) => {$(
        impl<'a> Index<$id> for Pool<$item> {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self[id.index()]
            }
        }
    )*};
}
indexed!(NodeId => Node<'a>, DenseId => Dense, LocId => Location);

impl<'a> Document<'a> {
    #[inline(always)]
    pub fn params(&self, node: NodeId) -> &[Entry<'a>] {
        &self.entries[self.nodes[node].params]
    }

    pub fn param(&self, node: NodeId, key: &str) -> Option<Attr> {
        self.params(node).iter().find(|entry| is_same(entry.key, key.as_bytes())).map(|e| e.value)
    }

    /// Each keyed parameter of `node`, with the positional ones that continue its list.
    pub fn param_lists(&self, node: NodeId) -> impl Iterator<Item = &[Entry<'a>]> {
        self.params(node).chunk_by(|_, next| next.key.is_empty())
    }

    /// `attr`, if it is a node with this name.
    pub fn node(&self, attr: Attr, name: &str) -> Option<NodeId> {
        match attr {
            Attr::Node(node) if self.nodes[node].name == name.as_bytes() => Some(node),
            _ => None,
        }
    }

    /// The name of a node of the LLVM dialect, without the dialect's. It is empty for any other.
    #[inline]
    pub fn mnemonic(&self, node: NodeId) -> &'a [u8] {
        self.nodes[node].name.behind(b"llvm.").unwrap_or_default()
    }

    /// `attr`, if it is metadata of this `row`.
    pub fn metadata(&self, attr: Attr, row: &rows::Row) -> Option<NodeId> {
        match attr {
            Attr::Node(node) if self.is(node, row) => Some(node),
            _ => None,
        }
    }

    #[inline]
    pub fn is(&self, node: NodeId, row: &rows::Row) -> bool {
        is_same(self.mnemonic(node), row.mnemonic.as_bytes())
    }

    /// What `node`, which is metadata of this `row`, has for each of `keys`.
    pub fn fields<const N: usize>(
        &self,
        node: NodeId,
        row: &rows::Row,
        keys: [rows::Key; N],
    ) -> [Option<Attr>; N] {
        keys.map(|key| self.param(node, row.parameters[usize::from(key)]))
    }

    /// What `attr` has for the first parameters of `row`, if it is such a node.
    pub fn arguments<const N: usize>(
        &self,
        attr: Attr,
        row: &NodeRow,
    ) -> Option<[Option<Attr>; N]> {
        let node = self.node(attr, row.name)?;
        Some(std::array::from_fn(|index| self.param(node, row.parameters.get(index)?.name)))
    }

    /// The elements of `[...]` or `array<...>`.
    #[inline]
    pub fn array(&self, attr: Attr) -> Option<&[Attr]> {
        match attr {
            Attr::Array(run) | Attr::DenseArray(run, _) => Some(&self.items[run]),
            _ => None,
        }
    }

    pub fn string(&self, attr: Attr) -> Option<Text<'a>> {
        if let Attr::String(span) = attr { Some(unescape(self.text(span))) } else { None }
    }

    /// An array of strings.
    pub fn strings(&self, attr: Attr) -> Option<Vec<Text<'a>>> {
        self.array(attr)?.iter().map(|&item| self.string(item)).collect()
    }

    /// The file of a place, or the name of a named location.
    pub fn location_text(&self, location: LocId) -> Option<Text<'a>> {
        let at = &self.source[self.locations[location].offset as usize..];
        crate::mlir::parse::token::string(at).ok().map(|(_, text)| unescape(text))
    }

    /// Which of `words` the keyword `attr` is.
    pub fn case(&self, attr: Attr, words: &[&str]) -> Option<usize> {
        let written = self.word(attr)?;
        words.iter().position(|word| word.as_bytes() == written)
    }

    /// The name that a reference ends in.
    pub fn symbol(&self, attr: Attr) -> Option<Text<'a>> {
        match attr {
            Attr::Symbol(span) => Some(unescape(self.text(span))),
            Attr::NestedSymbol(run) => self.symbol(*self.items[run].last()?),
            _ => None,
        }
    }

    /// A keyword, whether bare, quoted, or the one parameter of a node: `#llvm.linkage<weak>`.
    pub fn word(&self, attr: Attr) -> Option<&'a [u8]> {
        let bare = |attr| match attr {
            Attr::Word(span) | Attr::String(span) => Some(self.text(span)),
            _ => None,
        };
        match attr {
            Attr::Node(node) => match self.params(node) {
                [only] => bare(only.value),
                _ => None,
            },
            _ => bare(attr),
        }
    }

    /// A boolean, a case, or an integer of at most 64 bits, signed or not.
    #[inline(always)]
    pub fn integer(&self, attr: Attr) -> Option<i128> {
        match attr {
            Attr::Int(value, _) => Some(value.into()),
            Attr::Bool(value) => Some(value.into()),
            Attr::Case(number) => Some(number.into()),
            Attr::Number(span, _) => {
                let text = str::from_utf8(self.text(span)).ok()?;
                let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
                let (radix, digits) = text.strip_prefix("0x").map_or((10, text), |hex| (16, hex));
                Some(sign * i128::from(u64::from_str_radix(digits, radix).ok()?))
            }
            _ => None,
        }
    }

    /// An integer that `T` can hold.
    #[inline]
    pub fn number<T: TryFrom<i128>>(&self, attr: Attr) -> Option<T> {
        self.integer(attr)?.try_into().ok()
    }
}

fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}

/// The bytes that pairs of hexadecimal digits stand for.
pub fn hex_bytes(digits: &[u8]) -> Option<Vec<u8>> {
    let (pairs, []) = digits.as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some(hex_digit(high)? << 4 | hex_digit(low)?)).collect()
}

/// The bytes that a string stands for. The parser has checked its escapes.
pub fn unescape(mut written: &[u8]) -> Text<'_> {
    if memchr::memchr(b'\\', written).is_none() {
        return Cow::Borrowed(written);
    }
    let mut bytes = Vec::with_capacity(written.len());
    loop {
        let byte;
        (byte, written) = match written {
            [] => return Cow::Owned(bytes),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', plain @ (b'\\' | b'"'), rest @ ..] => (*plain, rest),
            [b'\\', high, low, rest @ ..] => {
                (hex_digit(*high).unwrap_or(0) << 4 | hex_digit(*low).unwrap_or(0), rest)
            }
            [plain, rest @ ..] => (*plain, rest),
        };
        bytes.push(byte);
    }
}
