//! The attributes and locations that stand for LLVM's metadata, as records, and their printers.
//!
//! Nearly each is defined once, under an [`Alias`], by handing it to [`Definitions`]. `text` writes
//! such a definition at once; `stock` gathers them all, to name them as MLIR's own printer would.

mod stock;
mod text;

pub use stock::StockDefinitions;
pub use text::{Lines, Names, push_with_aliases};

use crate::mlir::lexical::push_string;
use crate::mlir::pen::Piece;
use crate::vocabulary::dialect_metadata::rows::{Key, Row};
use crate::vocabulary::dwarf;

/// What an alias names. Each family is numbered on its own, and has its own prefix in text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    File,
    Type,
    Scope,
    Variable,
    /// Any other debug node.
    Debug,
    Expression,
    Location,
    /// A location that inlined copies share.
    Place,
    Position,
    Function,
    FunctionName,
    FunctionPosition,
    TbaaNode,
    TbaaTag,
    Domain,
    AliasScope,
    ScopeList,
    Group,
    GroupList,
    Loop,
    /// What a loop annotation has for this parameter.
    LoopOptions(Key),
    Void,
    Unknown,
}

/// Names an attribute or location that is defined before its first use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alias {
    pub family: Family,
    pub number: u32,
}

impl Alias {
    /// `#llvm.di_null_type`, which stands for `void` in a list of types.
    pub const VOID: Self = Self { family: Family::Void, number: 0 };
    pub const UNKNOWN: Self = Self { family: Family::Unknown, number: 0 };
}

/// An argument of an attribute.
#[derive(Clone, Copy, Debug)]
pub enum Value<'m> {
    Alias(Alias),
    /// An attribute whose arguments are the next so many entries.
    Attribute(&'static Row, u32),
    Text(&'m [u8]),
    /// An index for [`Record::symbol`].
    Symbol(u32),
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    /// An integer attribute, and the width of its type.
    Integer(i64, u32),
    /// An `f64` attribute, by its bits.
    Double(u64),
    /// A case of an enumeration, and its number.
    Case(&'static str, u32),
    /// At least one flag, each with a name in the table.
    Flags(&'static dwarf::Names, u32),
    /// An identity.
    Distinct(u32),
    /// A `#llvm.di_expression`, where the parameter could take something else.
    Expression(&'m [u64]),
    /// A `#llvm.di_expression`, where the parameter takes nothing else.
    Operations(&'m [u64]),
    /// A `#llvm.di_expression` that only gives this number.
    ConstantExpression(i64),
    /// A fused location of one part.
    Fused {
        metadata: Alias,
        part: Alias,
    },
}

/// A list is several entries with one key.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'m> {
    pub key: Key,
    pub value: Value<'m>,
}

/// One value, then the arguments of all the attributes within it, each right behind its attribute.
#[derive(Clone, Debug, Default)]
pub struct Record<'m> {
    entries: Vec<Entry<'m>>,
    symbols: Vec<Vec<u8>>,
}

/// An attribute that is still taking arguments.
#[must_use]
pub struct Opened(usize);

impl<'m> Record<'m> {
    pub fn of(value: Value<'m>) -> Self {
        Self { entries: vec![Entry { key: 0, value }], symbols: Vec::new() }
    }

    /// Makes this an attribute without arguments, and keeps the buffer.
    #[inline]
    pub fn start(&mut self, row: &'static Row) -> &mut Self {
        self.entries.clear();
        self.symbols.clear();
        self.add(0, Value::Attribute(row, 0))
    }

    #[inline]
    pub fn add(&mut self, key: Key, value: Value<'m>) -> &mut Self {
        self.entries.push(Entry { key, value });
        self
    }

    pub fn add_symbol(&mut self, key: Key, name: &[u8]) {
        self.add(key, Value::Symbol(self.symbols.len() as u32));
        self.symbols.push(name.to_vec());
    }

    /// Adds an attribute that takes the arguments until it is closed.
    pub fn open(&mut self, key: Key, row: &'static Row) -> Opened {
        self.add(key, Value::Attribute(row, 0));
        Opened(self.entries.len())
    }

    pub fn close(&mut self, Opened(first): Opened) {
        let count = (self.entries.len() - first) as u32;
        if let Value::Attribute(_, len) = &mut self.entries[first - 1].value {
            *len = count;
        }
    }

    /// Adds an attribute whose arguments hold no others.
    pub fn nest(&mut self, key: Key, row: &'static Row, arguments: &[(Key, Value<'m>)]) {
        self.add(key, Value::Attribute(row, arguments.len() as u32));
        self.entries.extend(arguments.iter().map(|&(key, value)| Entry { key, value }));
    }

    /// The outermost value, and all that is within it.
    #[inline]
    pub fn split(&self) -> (Value<'m>, &[Entry<'m>]) {
        (self.entries[0].value, &self.entries[1..])
    }

    pub fn symbol(&self, index: u32) -> &[u8] {
        &self.symbols[index as usize]
    }
}

/// An attribute where it is used.
#[derive(Clone, Copy, Debug)]
pub enum Attribute<'r> {
    Alias(Alias),
    Inline(&'r Record<'r>),
}

/// The name of a file. Most lines of a module with debug info repeat one, so it is escaped once.
#[derive(Clone, Debug)]
pub struct FileName<'m> {
    pub name: &'m [u8],
    literal: Vec<Piece>,
    cost: usize,
}

impl<'m> FileName<'m> {
    pub fn new(name: &'m [u8]) -> Self {
        let mut literal = Vec::with_capacity(name.len() + 2);
        push_string(&mut literal, name);
        Self { name, literal: Piece::all(&literal).collect(), cost: literal.len() }
    }

    /// The bytes that each mention takes in text.
    pub fn cost(&self) -> usize {
        self.cost
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Location<'r> {
    Unknown,
    Alias(Alias),
    Name(&'r [u8]),
    Position { file: &'r FileName<'r>, line: u32, column: u16 },
    Fused { metadata: Attribute<'r>, parts: &'r [Location<'r>] },
    CallSite { callee: &'r Location<'r>, caller: Alias },
}

/// Takes definitions, each after those that it names.
pub trait Definitions {
    fn attribute(&mut self, alias: Alias, record: &Record<'_>);
    fn location(&mut self, alias: Alias, location: &Location<'_>);
}
