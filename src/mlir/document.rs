//! The generic form: every operation as a name, operands, successors, attributes and a region,
//! whichever syntax it was written in. Aliases are resolved, and names have become ids.

use std::borrow::Cow;

use super::opcode::Opcode;
use crate::ir::{Arena, Offset, Run, Text, TypeId, entity};

entity!(ValueId);
entity!(NodeId);
entity!(DenseId);
entity!(LocId);

/// A stretch of the source.
pub type Span = Run;

/// An attribute's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attr {
    Unit,
    Bool(bool),
    /// A decimal integer that fits.
    Int(i64, Option<TypeId>),
    /// Any other number, as written.
    Number(Span, Option<TypeId>),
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
}

/// A member of a dictionary, or a parameter of a node; a positional parameter has no key.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub key: &'a [u8],
    pub value: Attr,
}

/// An attribute of a dialect, such as `#llvm.di_file<...>`. It refers only to earlier nodes.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    /// With its dialect: `llvm.di_file`. An operation of a debug expression is `DW_OP_...`.
    pub name: &'a [u8],
    /// A stretch of [`Document::entries`]; empty for dialects other than `llvm` and `dlti`.
    pub params: Run,
    /// From `<` to `>`, both included; empty where there is no such text.
    pub body: Span,
}

/// `dense<...> : tensor<...>`.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    pub data: DenseData,
    pub element: TypeId,
    pub is_unsigned: bool,
    /// The product of the dimensions.
    pub len: u64,
    /// Empty where custom syntax implies the attribute.
    pub text: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum DenseData {
    /// A stretch of [`Document::items`]: every element, or one that stands for all.
    Listed(Run),
    /// The digits after `0x`.
    Hex(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loc {
    /// An alias that is used and not yet defined; none is left in a finished document.
    Pending,
    Unknown,
    /// A place in a file, perhaps fused with a node: nearly every location is one of these.
    Place {
        line: u32,
        column: u32,
        scope: Option<NodeId>,
    },
    /// A name or a second alias for another location.
    Same(LocId),
    CallSite {
        callee: LocId,
        caller: LocId,
    },
    /// The parts are a stretch of [`Document::items`].
    Fused {
        scope: Option<NodeId>,
        parts: Run,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub kind: Loc,
    pub text: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueInfo {
    /// Without its `%`; empty for a result that is not bound.
    pub name: Span,
    /// `void` until something says what it is.
    pub ty: TypeId,
    pub uses: u32,
    /// Only the argument of a block has one of its own.
    pub location: Option<LocId>,
    pub is_defined: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Successor {
    /// An index among the blocks of the region.
    pub block: u32,
    /// A stretch of [`Document::operands`].
    pub operands: Run,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Without its `^`; empty for an entry block with no label.
    pub label: Span,

    /// A stretch of [`Document::operands`].
    pub args: Run,
    /// A stretch of [`Document::operations`].
    pub operations: Run,
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub opcode: Opcode,
    pub name: Span,
    pub result: Option<ValueId>,
    /// Without those that go to successors; operand bundles come last.
    pub operands: Run,
    pub successors: Run,
    /// Entries from `<{...}>`, or from keywords of the custom syntax.
    pub properties: Run,
    /// Entries from `{...}`. Custom syntax puts properties here too.
    pub attributes: Run,
    pub location: Option<LocId>,
}

impl Operation {
    pub fn offset(&self) -> Offset {
        self.name.first
    }
}

/// An operation that stands directly in the module; no other has a region.
#[derive(Clone, Copy, Debug)]
pub struct TopLevel {
    pub operation: Operation,
    /// A stretch of [`Document::blocks`].
    pub blocks: Run,
}

#[derive(Clone, Copy, Debug)]
pub enum Aliased {
    Attr(Attr),
    Type(TypeId),
}

#[derive(Clone, Copy, Debug)]
pub struct Alias {
    /// With its `#` or `!`.
    pub name: Span,
    pub value: Aliased,
    /// Where the definition ends.
    pub end: Offset,
}

/// A whole file, in flat tables that borrow from it.
#[derive(Debug, Default)]
pub struct Document<'a> {
    pub source: &'a [u8],
    /// `None` where the operations are not wrapped in one.
    pub module: Option<Operation>,
    pub top_level: Vec<TopLevel>,
    pub blocks: Vec<Block>,
    pub operations: Vec<Operation>,
    pub successors: Vec<Successor>,
    pub operands: Vec<ValueId>,
    pub values: Arena<ValueId, ValueInfo>,
    pub entries: Vec<Entry<'a>>,
    pub items: Vec<Attr>,
    pub nodes: Arena<NodeId, Node<'a>>,
    pub dense: Arena<DenseId, Dense>,
    pub locations: Arena<LocId, Location>,
    /// Only kept on request.
    pub aliases: Option<Vec<Alias>>,
}

impl<'a> Document<'a> {
    #[inline]
    pub fn text(&self, span: Span) -> &'a [u8] {
        &self.source[span.range()]
    }

    #[inline]
    pub fn operands(&self, run: Run) -> &[ValueId] {
        &self.operands[run.range()]
    }

    pub fn types_of(&self, values: &[ValueId]) -> impl Iterator<Item = TypeId> {
        values.iter().map(|&value| self.values[value].ty)
    }

    #[inline]
    pub fn successors(&self, operation: &Operation) -> &[Successor] {
        &self.successors[operation.successors.range()]
    }

    #[inline]
    pub fn operations(&self, block: &Block) -> &[Operation] {
        &self.operations[block.operations.range()]
    }

    /// Properties and attributes alike.
    #[inline]
    pub fn attributes(&self, operation: &Operation) -> impl Iterator<Item = &Entry<'a>> {
        self.entries[operation.properties.range()]
            .iter()
            .chain(&self.entries[operation.attributes.range()])
    }

    #[inline]
    pub fn attribute(&self, operation: &Operation, key: &str) -> Option<Attr> {
        self.attributes(operation).find(|entry| entry.key == key.as_bytes()).map(|e| e.value)
    }

    pub fn params(&self, node: NodeId) -> &[Entry<'a>] {
        &self.entries[self.nodes[node].params.range()]
    }

    pub fn param(&self, node: NodeId, key: &str) -> Option<Attr> {
        self.params(node).iter().find(|entry| entry.key == key.as_bytes()).map(|e| e.value)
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

    /// The elements of `[...]` or `array<...>`.
    pub fn array(&self, attr: Attr) -> Option<&[Attr]> {
        match attr {
            Attr::Array(run) | Attr::DenseArray(run, _) => Some(&self.items[run.range()]),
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

    /// Which of `words` the keyword `attr` is.
    pub fn case(&self, attr: Attr, words: &[&str]) -> Option<usize> {
        let written = self.word(attr)?;
        words.iter().position(|word| word.as_bytes() == written)
    }

    /// The name that a reference ends in.
    pub fn symbol(&self, attr: Attr) -> Option<Text<'a>> {
        match attr {
            Attr::Symbol(span) => Some(unescape(self.text(span))),
            Attr::NestedSymbol(run) => self.symbol(*self.items[run.range()].last()?),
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

    /// A boolean, or an integer of at most 64 bits, signed or not.
    #[inline]
    pub fn integer(&self, attr: Attr) -> Option<i128> {
        match attr {
            Attr::Int(value, _) => Some(value.into()),
            Attr::Bool(value) => Some(value.into()),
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

pub fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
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
