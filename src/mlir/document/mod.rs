//! What the parser yields: operations as rows of the dialect table, whichever syntax they were in.
//!
//! The record is that of [`super::op`], with what only a reader needs: places in the source, and
//! attributes that no table has. Aliases are resolved, and names have become ids.

mod attribute;
mod pool;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::attribute::*;
pub use self::pool::{PAGE, Pool};
use super::dialect::{Key, Opcode, Row};
use super::op::{Successor, Type, TypeId, ValueId};
use crate::arena::{Arena, Interner, Offset, Run};
use crate::vocabulary::FloatKind;

/// A stretch of the source.
pub type Span = Run;

#[derive(Clone, Copy, Debug)]
pub struct Value {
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
pub struct Block {
    /// Without its `^`; empty for an entry block with no label.
    pub label: Span,
    /// A stretch of [`Code::lists`].
    pub args: Run,
    /// A stretch of [`Code::operations`].
    pub operations: Run,
}

#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// A stretch of [`Code::blocks`]. A successor counts from the first of them.
    pub blocks: Run,
    /// From `{` to `}`.
    pub text: Span,
    /// Whether an outline has left it for later, so that it has no blocks here.
    pub is_skipped: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// `dialect::UNLISTED` for a name that no table has.
    pub row: &'static Row,
    pub name: Span,
    /// A stretch of [`Code::lists`].
    pub results: Run,
    /// A stretch of [`Code::lists`], without what a listed operation passes to its successors.
    /// Operand bundles come last.
    pub operands: Run,
    /// A stretch of [`Code::successors`].
    pub successors: Run,
    /// What the row has a slot for: a stretch of [`Code::properties`].
    pub properties: Run,
    /// All other attributes: a stretch of [`Document::entries`].
    pub attributes: Run,
    /// A stretch of [`Code::regions`].
    pub regions: Run,
    pub location: Option<LocId>,
}

impl Operation {
    #[inline]
    pub fn code(&self) -> Opcode {
        self.row.code
    }

    #[inline]
    pub fn offset(&self) -> Offset {
        self.name.first
    }
}

/// Operations and their parts.
#[derive(Debug, Default)]
pub struct Code {
    /// Those that stand in no region.
    pub outermost: Vec<Operation>,
    pub operations: Vec<Operation>,
    pub regions: Vec<Region>,
    pub blocks: Vec<Block>,
    pub successors: Vec<Successor>,
    pub lists: Vec<ValueId>,
    pub properties: Vec<(Key, Attr)>,
    pub values: Arena<ValueId, Value>,
}

impl Code {
    pub fn clear(&mut self) {
        self.outermost.clear();
        self.operations.clear();
        self.regions.clear();
        self.blocks.clear();
        self.successors.clear();
        self.lists.clear();
        self.properties.clear();
        self.values.items.clear();
    }
}

/// Equal types share an id, and a type's parts have lower ids than it has.
#[derive(Clone, Debug)]
pub struct Types<'a> {
    pub table: Interner<TypeId, Type<'a>>,
    /// Where each is first written.
    pub offsets: Arena<TypeId, Offset>,
}

impl TypeId {
    pub(super) const BYTE: Self = Self::at(6);
    pub(super) const I16: Self = Self::at(7);
}

impl Default for Types<'_> {
    /// Has the types that [`TypeId`] has constants for.
    fn default() -> Self {
        use Type::*;
        let mut types = Self { table: Interner::default(), offsets: Arena::default() };
        let plain = [Void, Label, Metadata, Token, Ptr(0)].into_iter();
        let floats = [FloatKind::Float, FloatKind::Double].map(Float);
        for ty in plain.chain([1, 8, 16, 32, 64].map(Int)).chain(floats) {
            types.intern(ty, 0);
        }
        types
    }
}

impl<'a> Types<'a> {
    pub fn intern(&mut self, ty: Type<'a>, offset: Offset) -> TypeId {
        let id = self.table.intern(ty);
        self.offsets.items.resize(self.table.len(), offset);
        id
    }
}

/// A file, or a part of one, in flat tables that borrow from it.
#[derive(Debug, Default)]
pub struct Document<'a> {
    pub source: &'a [u8],
    pub code: Code,
    pub types: Types<'a>,
    pub entries: Pool<Entry<'a>>,
    pub items: Pool<Attr>,
    pub nodes: Pool<Node<'a>>,
    pub dense: Pool<Dense>,
    pub locations: Pool<Location>,
    /// The hexadecimal digits of each builtin resource, without those of its alignment.
    pub resources: Arc<FxHashMap<&'a [u8], Span>>,
}

impl<'a> Document<'a> {
    /// Gives back the room that its longest tables have grown beyond their need.
    pub fn shrink_to_fit(&mut self) {
        self.entries.own.shrink_to_fit();
        self.items.own.shrink_to_fit();
        self.nodes.own.shrink_to_fit();
        self.locations.own.shrink_to_fit();
        self.code.operations.shrink_to_fit();
        self.code.properties.shrink_to_fit();
    }

    #[inline]
    pub fn text(&self, span: Span) -> &'a [u8] {
        &self.source[span.range()]
    }

    #[inline]
    pub fn ty(&self, id: TypeId) -> &Type<'a> {
        &self.types.table[id]
    }

    #[inline]
    pub fn value(&self, id: ValueId) -> &Value {
        &self.code.values[id]
    }

    #[inline]
    pub fn list(&self, run: Run) -> &[ValueId] {
        &self.code.lists[run.range()]
    }

    pub fn types_of(&self, values: &[ValueId]) -> impl Iterator<Item = TypeId> {
        values.iter().map(|&value| self.value(value).ty)
    }

    /// The first result.
    #[inline]
    pub fn result(&self, operation: &Operation) -> Option<ValueId> {
        self.list(operation.results).first().copied()
    }

    #[inline]
    pub fn successors(&self, operation: &Operation) -> &[Successor] {
        &self.code.successors[operation.successors.range()]
    }

    #[inline]
    pub fn properties(&self, operation: &Operation) -> &[(Key, Attr)] {
        &self.code.properties[operation.properties.range()]
    }

    pub fn property(&self, operation: &Operation, key: Key) -> Option<Attr> {
        self.properties(operation).iter().find(|found| found.0 == key).map(|found| found.1)
    }

    /// The first region.
    pub fn region(&self, operation: &Operation) -> Option<&Region> {
        self.code.regions[operation.regions.range()].first()
    }

    /// The blocks of the first region.
    pub fn blocks(&self, operation: &Operation) -> &[Block] {
        self.region(operation).map_or(&[], |region| &self.code.blocks[region.blocks.range()])
    }

    #[inline]
    pub fn operations(&self, block: &Block) -> &[Operation] {
        &self.code.operations[block.operations.range()]
    }
}
