//! The operation record, which stands between deciding what to write and writing it.
//!
//! Operations, values, blocks and attributes are ids into flat buffers. A thread fills one [`Ops`]
//! with a function or global, hands it to a printer, clears it and uses it again.

mod attr;
mod types;

pub use attr::{Attr, Dense, Entry, Pool, Shared, SharedId, TextId};
pub use types::{Type, TypeId, Types};

use super::dialect::{Key, Row};
use super::metadata::Alias;
use crate::arena::{Arena, Run, entity};

entity!(OpId);
entity!(ValueId);
entity!(BlockId);

/// What all operations of a module refer to, and all threads share.
#[derive(Default)]
pub struct Tables<'a> {
    pub types: Types<'a>,
    pub shared: Arena<SharedId, Shared>,
    /// The parts of the shared attributes.
    pub pool: Pool<'a>,
}

/// The name of a value or block, without its sigil. It is unique within a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// Must pass [`crate::mlir::lexical::is_local_name`].
    Text(TextId),
    Number(u32),
    /// `arg0`.
    Argument(u32),
    /// The only result of an operation, which nothing uses and the text leaves unbound.
    Unused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Location {
    /// Left out, so that MLIR's parser gives the operation its place in the MLIR file.
    #[default]
    None,
    Unknown,
    Alias(Alias),
    /// A line of a file.
    Line(TextId, u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub ty: TypeId,
    pub name: Name,
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub value: ValueId,
    pub location: Location,
}

#[derive(Clone, Copy, Debug)]
pub struct Successor {
    pub block: BlockId,
    /// A stretch of [`Ops::lists`].
    pub operands: Run,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub name: Name,
    /// A stretch of [`Ops::arguments`].
    pub arguments: Run,
    /// A stretch of [`Ops::order`].
    pub ops: Run,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    /// For a name that is not in the table, see [`Ops::unlisted`].
    pub row: &'static Row,
    /// A stretch of [`Ops::lists`], without what goes to successors. Operand bundles come last.
    pub operands: Run,
    /// A stretch of [`Ops::lists`].
    pub results: Run,
    /// A stretch of [`Ops::successors`].
    pub successors: Run,
    /// A stretch of [`Ops::properties`], in any order. One that has its default is left out.
    pub properties: Run,
    /// The discardable ones: a stretch of [`Ops::attributes`], in any order.
    pub attributes: Run,
    /// A stretch of [`Ops::regions`].
    pub regions: Run,
    pub location: Location,
}

impl Op {
    #[inline]
    pub fn new(row: &'static Row) -> Self {
        let none = Run::default();
        Self {
            row,
            operands: none,
            results: none,
            successors: none,
            properties: none,
            attributes: none,
            regions: none,
            location: Location::None,
        }
    }
}

/// One tree of operations. Lists are only ever appended, so to change one, make a new one.
#[derive(Default)]
pub struct Ops<'a> {
    pub ops: Arena<OpId, Op>,
    pub values: Arena<ValueId, Value>,
    pub blocks: Arena<BlockId, Block>,
    pub lists: Vec<ValueId>,
    pub successors: Vec<Successor>,
    pub properties: Vec<(Key, Attr)>,
    pub attributes: Vec<Entry<'a>>,
    pub arguments: Vec<Argument>,
    pub order: Vec<OpId>,
    /// Each is a stretch of `layout`.
    pub regions: Vec<Run>,
    pub layout: Vec<BlockId>,
    pub pool: Pool<'a>,
    /// The first [`Name::Number`] that is not in use.
    pub next_number: u32,
    /// How many properties and attributes belong to an operation already.
    claimed: (usize, usize),
}

impl<'a> Ops<'a> {
    pub fn clear(&mut self) {
        self.ops.items.clear();
        self.values.items.clear();
        self.blocks.items.clear();
        self.lists.clear();
        self.successors.clear();
        self.properties.clear();
        self.attributes.clear();
        self.arguments.clear();
        self.order.clear();
        self.regions.clear();
        self.layout.clear();
        self.pool.clear();
        (self.next_number, self.claimed) = (0, (0, 0));
    }

    /// Prepares empty buffers for a body of so many instructions. Doubling up to a long one would
    /// copy them, and leave twice their size in use.
    pub fn expect(&mut self, instructions: usize) {
        fn make_room<T>(buffer: &mut Vec<T>, len: usize) {
            if buffer.capacity() < len {
                *buffer = Vec::new();
                buffer.reserve_exact(len);
            }
        }
        // Constants take operations too.
        let len = instructions + instructions / 8;
        make_room(&mut self.ops.items, len);
        make_room(&mut self.values.items, len);
        make_room(&mut self.order, len);
        make_room(&mut self.lists, 2 * len);
        make_room(&mut self.properties, len + len / 2);
    }

    /// Gives the operation that is pushed next a property.
    #[inline(always)]
    pub fn set(&mut self, key: Key, value: Attr) {
        self.properties.push((key, value));
    }

    /// Gives the operation that is pushed next a discardable attribute.
    pub fn annotate(&mut self, key: &'a str, value: Attr) {
        self.attributes.push(Entry { key: key.as_bytes(), value });
    }

    /// Starts an operation whose name is not in the table; it must be the next to be pushed.
    pub fn unlisted(&mut self, name: &'a str) -> Op {
        let name = self.pool.string(name.as_bytes());
        self.set(Key::OperationName, name);
        Op::new(&super::dialect::UNLISTED)
    }

    /// The properties and attributes that have been given since the last call.
    #[inline(always)]
    pub fn claim(&mut self) -> (Run, Run) {
        let ends = (self.properties.len(), self.attributes.len());
        let starts = std::mem::replace(&mut self.claimed, ends);
        (Run::between(starts.0, ends.0), Run::between(starts.1, ends.1))
    }

    /// Adds `op`, with what [`Self::set`] and [`Self::annotate`] gave it. It is in no block yet.
    #[inline(always)]
    pub fn push(&mut self, mut op: Op) -> OpId {
        (op.properties, op.attributes) = self.claim();
        self.ops.push(op)
    }

    pub fn fresh_name(&mut self) -> Name {
        self.next_number += 1;
        Name::Number(self.next_number - 1)
    }

    #[inline(always)]
    pub fn fresh_value(&mut self, ty: TypeId) -> ValueId {
        let name = self.fresh_name();
        self.values.push(Value { ty, name })
    }

    pub fn new_block(&mut self, name: Name) -> BlockId {
        self.blocks.push(Block { name, arguments: Run::default(), ops: Run::default() })
    }

    #[inline(always)]
    pub fn new_list(&mut self, values: impl IntoIterator<Item = ValueId>) -> Run {
        Run::append(&mut self.lists, values)
    }

    pub fn fill_block(&mut self, block: BlockId, ops: impl IntoIterator<Item = OpId>) {
        self.blocks[block].ops = Run::append(&mut self.order, ops);
    }

    /// The [`Op::regions`] of an operation that has one. Without blocks, it is a declaration's.
    pub fn one_region(&mut self, blocks: impl IntoIterator<Item = BlockId>) -> Run {
        let region = Run::append(&mut self.layout, blocks);
        Run::append(&mut self.regions, [region])
    }

    #[inline]
    pub fn list(&self, values: Run) -> &[ValueId] {
        &self.lists[values.range()]
    }

    #[inline]
    pub fn successors_of(&self, op: &Op) -> &[Successor] {
        &self.successors[op.successors.range()]
    }

    #[inline]
    pub fn properties_of(&self, op: &Op) -> &[(Key, Attr)] {
        &self.properties[op.properties.range()]
    }

    #[inline]
    pub fn property(&self, op: &Op, key: Key) -> Option<Attr> {
        self.properties_of(op).iter().find(|property| property.0 == key).map(|found| found.1)
    }

    pub fn attributes_of(&self, op: &Op) -> &[Entry<'a>] {
        &self.attributes[op.attributes.range()]
    }

    /// The blocks of each region, the entry first.
    pub fn regions_of(&self, op: &Op) -> impl Iterator<Item = &[BlockId]> + use<'_, 'a> {
        self.regions[op.regions.range()].iter().map(|region| &self.layout[region.range()])
    }

    pub fn arguments_of(&self, block: BlockId) -> &[Argument] {
        &self.arguments[self.blocks[block].arguments.range()]
    }

    pub fn ops_of(&self, block: BlockId) -> &[OpId] {
        &self.order[self.blocks[block].ops.range()]
    }
}
