//! Operations, with their properties and regions.

use smallvec::SmallVec;

use super::layouts::OpLayout;
use super::part::{Leaf, Part, Ref, Token};
use crate::arena::Entity;
use crate::mlir::dialect::{Key, Property};
use crate::mlir::op::{Attr, BlockId, Entry, Op, OpId, Ops, Pool, TypeId};
use crate::stable_sort::Arrange;

/// The bits that say which parts an operation has.
const HAS_ATTRIBUTES: u8 = 1;
const HAS_RESULTS: u8 = 2;
const HAS_OPERANDS: u8 = 4;
const HAS_SUCCESSORS: u8 = 8;
const HAS_REGIONS: u8 = 16;
const HAS_PROPERTIES: u8 = 64;

/// The number of each value and block of the operation in hand.
#[derive(Default)]
pub struct Numbering {
    values: Vec<u32>,
    blocks: Vec<u32>,
}

impl Part<'_> {
    /// Adds an operation that stands directly in the module.
    pub fn operation(&mut self, ops: &Ops<'_>, root: OpId) {
        self.numbering.values.resize(ops.values.len(), 0);
        self.numbering.blocks.resize(ops.blocks.len(), 0);
        let op = &ops.ops[root];
        self.head(ops, op, None);
        if op.regions.len > 0 {
            // Its regions see no outer value, so a reader may skip them until it needs them.
            self.count(2 * op.regions.len as usize + 1);
            self.byte(super::file::section::CODE);
            self.stack.push(Token::Open);
            ops.regions_of(op).for_each(|blocks| self.region(ops, blocks, 0));
            self.stack.push(Token::Close);
        }
        self.code.append(&mut self.stack);
        self.operation_count += 1;
    }

    /// Adds all that goes before the module's region.
    pub(super) fn module(&mut self, ops: &Ops<'_>, module: OpId) {
        let loader = self.dialect_loader();
        self.head(ops, &ops.ops[module], loader);
        self.code.append(&mut self.stack);
    }

    /// Its values are numbered from `first` on, and those of inner regions behind them.
    fn region(&mut self, ops: &Ops<'_>, blocks: &[BlockId], first: u32) {
        self.count(blocks.len());
        if blocks.is_empty() {
            return;
        }
        let mut next = first;
        for (number, &block) in (0..).zip(blocks) {
            self.numbering.blocks[block.index()] = number;
            let arguments = ops.arguments_of(block).iter().map(|argument| &argument.value);
            let results = ops.ops_of(block).iter().flat_map(|&op| ops.list(ops.ops[op].results));
            arguments.chain(results).for_each(|value| {
                self.numbering.values[value.index()] = next;
                next += 1;
            });
        }
        self.number((next - first).into());
        for &block in blocks {
            self.block_head(ops, block);
            for op in ops.ops_of(block).iter().map(|&op| &ops.ops[op]) {
                self.head(ops, op, None);
                if op.regions.len > 0 {
                    self.count(2 * op.regions.len as usize);
                    ops.regions_of(op).for_each(|blocks| self.region(ops, blocks, next));
                }
            }
        }
    }

    fn block_head(&mut self, ops: &Ops<'_>, block: BlockId) {
        let arguments = ops.arguments_of(block);
        self.count(2 * ops.ops_of(block).len() + usize::from(!arguments.is_empty()));
        if arguments.is_empty() {
            return;
        }
        self.count(arguments.len());
        for argument in arguments {
            let ty = self.ty(&ops.pool, ops.values[argument.value].ty);
            let location = self.location(&ops.pool, argument.location);
            self.stack.push(Token::Flagged(ty, location.is_some()));
            self.stack.extend(location.map(Token::Index));
        }
        // No order of uses follows.
        self.byte(0);
    }

    /// Appends all of an operation that goes before its regions, with one `more` attribute.
    fn head(&mut self, ops: &Ops<'_>, op: &Op, more: Option<(&[u8], Ref)>) {
        let (pool, cx) = (&ops.pool, self.cx);
        let all = ops.all_properties(op, cx.release);
        let native =
            cx.layouts.of_operation(op.row).and_then(|layout| self.native(pool, layout, &all));
        let name = |part: &mut Self| {
            Ref::Leaf(part.leaf(Leaf::Operation, |text, _| text.extend(ops.name_of(op))))
        };
        let name = if op.row.name.is_empty() { name(self) } else { self.once(op.row, 0, name) };
        let location = self.location(pool, op.location).unwrap_or(Ref::UNKNOWN_LOCATION);
        let others = if native.is_some() { &[] } else { &all[..] };
        let (properties, attributes) =
            (native.flatten(), self.attributes(pool, ops.attributes_of(op), others, more));
        let operands = ops.all_operands(op);
        let has = [
            (attributes.is_some(), HAS_ATTRIBUTES),
            (properties.is_some(), HAS_PROPERTIES),
            (op.results.len > 0, HAS_RESULTS),
            (!operands.is_empty(), HAS_OPERANDS),
            (op.successors.len > 0, HAS_SUCCESSORS),
            (op.regions.len > 0, HAS_REGIONS),
        ];
        self.index(name);
        self.byte(
            has.into_iter().fold(0, |mask, (is_there, bit)| mask | if is_there { bit } else { 0 }),
        );
        self.index(location);
        attributes.into_iter().chain(properties).for_each(|index| self.index(index));
        if op.results.len > 0 {
            self.list(ops.list(op.results).iter(), |part, &result| {
                part.ty(pool, ops.values[result].ty)
            });
        }
        if !operands.is_empty() {
            self.list(operands.iter(), |part, value| {
                Ref::Known(part.numbering.values[value.index()])
            });
        }
        if op.successors.len > 0 {
            let successors = ops.successors_of(op).iter();
            self.list(successors, |part, to| Ref::Known(part.numbering.blocks[to.block.index()]));
        }
    }

    fn property(&mut self, pool: &Pool<'_>, property: &Property) -> Ref {
        match *property {
            Property::Given(value) | Property::Default(value) => self.attr(pool, value),
            Property::Sizes(ref sizes) => {
                self.integers(pool, TypeId::I32, sizes.iter().map(|&it| it.into()))
            }
        }
    }

    fn end_properties(&mut self, start: usize) -> Ref {
        let index = self.properties.intern(&self.stack[start..]);
        self.stack.truncate(start);
        Ref::Properties(index)
    }

    /// `None` unless `layout` can hold `all`, which are sorted by name. The inner `None` is for an
    /// operation that need not say any.
    fn native(
        &mut self,
        pool: &Pool<'_>,
        layout: &OpLayout,
        all: &[(Key, Property)],
    ) -> Option<Option<Ref>> {
        let is_zero = |it: &Property| matches!(it, Property::Default(Attr::Case(_, 0)));
        if all.is_empty() || layout.attributes.is_empty() && all.iter().all(|it| is_zero(&it.1)) {
            return Some(None);
        }
        let start = self.stack.len();
        let is_last = |key: Key| Some(key.name()) == layout.last;
        let mut given = all.iter().filter(|it| !is_last(it.0)).peekable();
        let mut fits = true;
        for &(name, is_required) in &layout.attributes {
            let value =
                given.next_if(|it| it.0.name() == name).map(|it| self.property(pool, &it.1));
            match (value, is_required) {
                (Some(value), true) => self.index(value),
                (None, true) => fits = false,
                (value, false) => self.optional(value),
            }
        }
        match all.iter().find(|it| is_last(it.0)).map(|it| &it.1) {
            None => fits &= layout.last.is_none(),
            Some(
                &Property::Given(Attr::Case(_, bits)) | &Property::Default(Attr::Case(_, bits)),
            ) => {
                self.number(bits.into());
            }
            Some(Property::Sizes(sizes)) => {
                // The low bit would say that only those above zero follow.
                self.count(2 * sizes.len());
                sizes.iter().for_each(|&size| self.number(size.into()));
            }
            Some(_) => fits = false,
        }
        if fits && given.next().is_none() {
            return Some(Some(self.end_properties(start)));
        }
        self.stack.truncate(start);
        None
    }

    /// The dictionary of an operation, if it needs one. MLIR moves `properties` out of it by their
    /// names, which is slower than their native encoding but holds for any build.
    fn attributes(
        &mut self,
        pool: &Pool<'_>,
        discardable: &[Entry<'_>],
        properties: &[(Key, Property)],
        more: Option<(&[u8], Ref)>,
    ) -> Option<Ref> {
        let count = Some(discardable.len() + properties.len() + more.iter().len())
            .filter(|&count| count > 0)?;
        let mut entries = SmallVec::<[(&[u8], Ref); 16]>::with_capacity(count);
        entries.extend(discardable.iter().map(|entry| (entry.key, self.attr(pool, entry.value))));
        entries.extend(
            properties.iter().map(|(key, it)| (key.name().as_bytes(), self.property(pool, it))),
        );
        entries.extend(more);
        entries.arrange_by_key(|entry| entry.0);
        Some(self.dictionary(entries.into_iter()))
    }
}
