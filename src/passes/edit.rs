//! A body that can be changed: each block is a linked list, and a replaced value forwards to its
//! replacement, so that no change needs a list of uses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, records};
use crate::analysis::record_event;
use crate::diag::Fate;
use crate::ir::{
    Arena, Arg, Attachment, Block, BlockId, Body, ConstKind, Entity, GlobalId, Inst, InstId,
    MetaOperand, NameId, Op, Run, TypeId, Value,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::Flags;

#[derive(Clone, Copy, Default)]
struct Link {
    /// `None` once the instruction is removed.
    block: Option<BlockId>,
    previous: Option<InstId>,
    next: Option<InstId>,
    replacement: Option<Value>,
}

#[derive(Clone, Copy, Default)]
struct Ends {
    first: Option<InstId>,
    last: Option<InstId>,
}

pub struct Editor<'a> {
    /// Keeps the ids of the body that it was made from. The stretches of its blocks are stale.
    pub body: Body<'a>,
    links: Arena<InstId, Link>,
    ends: Arena<BlockId, Ends>,
    /// The block of the original body that each is laid out behind; at first, itself.
    anchors: Arena<BlockId, BlockId>,
    /// The arguments that remain, in their new order.
    pub arg_order: Vec<u32>,
    /// Filled when the first name is made.
    taken_names: FxHashSet<Vec<u8>>,
    /// The number to try next for each name that is taken.
    name_counters: FxHashMap<Vec<u8>, u32>,
    /// Records whose values are to become poison, with the reason.
    pub doomed_records: FxHashMap<InstId, &'static str>,
}

impl<'a> Editor<'a> {
    pub fn new(body: &Body<'a>) -> Self {
        let mut editor = Self {
            body: body.clone(),
            links: Arena::filled(Link::default(), body.insts.len()),
            ends: Arena::filled(Ends::default(), body.blocks.len()),
            anchors: body.blocks.ids().collect(),
            arg_order: (0..body.args.len() as u32).collect(),
            taken_names: FxHashSet::default(),
            name_counters: FxHashMap::default(),
            doomed_records: FxHashMap::default(),
        };
        for block in body.blocks.ids() {
            body.block_insts(block).for_each(|(id, _)| editor.append(block, id));
        }
        editor
    }

    pub fn insts(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        std::iter::successors(self.ends[block].first, |&id| self.links[id].next)
    }

    pub fn phis(&self, block: BlockId) -> Vec<InstId> {
        self.insts(block).take_while(|&id| self.body.insts[id].op == Op::Phi).collect()
    }

    /// `None` for a block that was emptied.
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.ends[block].last
    }

    pub fn is_present(&self, id: InstId) -> bool {
        self.links[id].block.is_some()
    }

    /// As written: a replaced value is still here.
    pub fn operands(&self, id: InstId) -> &[Value] {
        self.body.operands(&self.body.insts[id])
    }

    pub fn operands_mut(&mut self, id: InstId) -> &mut [Value] {
        &mut self.body.operands[self.body.insts[id].operands.range()]
    }

    pub fn set_operands(&mut self, id: InstId, operands: &[Value]) {
        self.body.insts[id].operands =
            Run::append(&mut self.body.operands, operands.iter().copied());
    }

    pub fn set_attachments(&mut self, id: InstId, attachments: &[Attachment]) {
        self.body.insts[id].attachments =
            Run::append(&mut self.body.attachments, attachments.iter().copied());
    }

    /// Makes an instruction like `model`, in no block yet.
    pub fn add(&mut self, model: Inst, operands: &[Value]) -> InstId {
        self.links.push(Link::default());
        let id = self.body.insts.push(model);
        self.set_operands(id, operands);
        id
    }

    /// Makes a bare instruction that has the location of `origin`, in no block yet.
    pub fn create(&mut self, origin: InstId, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let (flags, attachments) = (Flags::empty(), Run::default());
        self.add(
            Inst { op, ty, flags, attachments, name: None, ..self.body.insts[origin] },
            operands,
        )
    }

    /// Makes a bare instruction right before `anchor`, with its location.
    pub fn emit(&mut self, anchor: InstId, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let id = self.create(anchor, op, ty, operands);
        self.insert_before(anchor, id);
        id
    }

    fn link(&mut self, id: InstId, block: BlockId, previous: Option<InstId>, next: Option<InstId>) {
        self.links[id] = Link { block: Some(block), previous, next, replacement: None };
        *self.after(block, previous) = Some(id);
        *self.before(block, next) = Some(id);
    }

    /// The pointer to what follows `id`, or to the start of the block.
    fn after(&mut self, block: BlockId, id: Option<InstId>) -> &mut Option<InstId> {
        id.map_or(&mut self.ends[block].first, |id| &mut self.links[id].next)
    }

    /// The pointer to what precedes `id`, or to the end of the block.
    fn before(&mut self, block: BlockId, id: Option<InstId>) -> &mut Option<InstId> {
        id.map_or(&mut self.ends[block].last, |id| &mut self.links[id].previous)
    }

    pub fn append(&mut self, block: BlockId, id: InstId) {
        self.link(id, block, self.ends[block].last, None);
    }

    pub fn prepend(&mut self, block: BlockId, id: InstId) {
        self.link(id, block, None, self.ends[block].first);
    }

    pub fn insert_before(&mut self, anchor: InstId, id: InstId) {
        if let Link { block: Some(block), previous, .. } = self.links[anchor] {
            self.link(id, block, previous, Some(anchor));
        }
    }

    /// Only records may still name it; they become poison.
    pub fn remove(&mut self, id: InstId) {
        if let Link { block: Some(block), previous, next, .. } = self.links[id] {
            *self.after(block, previous) = next;
            *self.before(block, next) = previous;
            self.links[id].block = None;
        }
    }

    /// Removes `id`, and gives all its users `value` instead.
    pub fn replace(&mut self, id: InstId, value: Value) {
        self.remove(id);
        self.links[id].replacement = Some(value);
    }

    /// What stands for `value` after all replacements.
    pub fn resolve(&mut self, mut value: Value) -> Value {
        let mut end = value;
        while let Some(next) = end.as_inst().and_then(|id| self.links[id].replacement) {
            end = next;
        }
        while let Value::Inst(id) = value
            && value != end
        {
            value = self.links[id].replacement.replace(end).unwrap_or(end);
        }
        end
    }

    /// Replaces each of `phis` that has only one value, apart from itself, by that value.
    pub fn fold_phis(&mut self, phis: &[InstId]) {
        for _ in 0..super::MAX_ROUNDS {
            let mut changed = false;
            for &phi in phis {
                if self.is_present(phi)
                    && let Some(value) = self.sole_value(phi)
                {
                    self.replace(phi, value);
                    changed = true;
                }
            }
            if !changed {
                return;
            }
        }
    }

    fn sole_value(&mut self, phi: InstId) -> Option<Value> {
        let mut sole = None;
        for index in self.body.insts[phi].operands.range().step_by(2) {
            let value = self.resolve(self.body.operands[index]);
            if value != Value::Inst(phi) && *sole.get_or_insert(value) != value {
                return None;
            }
        }
        sole
    }

    /// Makes an empty block, laid out behind `model`.
    pub fn add_block(&mut self, model: BlockId, suffix: &str) -> BlockId {
        let name = self.derive_name(self.body.blocks[model].name, suffix);
        self.ends.push(Ends::default());
        self.anchors.push(model);
        self.body.blocks.push(Block { name, ..self.body.blocks[model] })
    }

    /// Removes a block, by removing all that it holds.
    pub fn clear_block(&mut self, block: BlockId) {
        while let Some(id) = self.ends[block].first {
            self.remove(id);
        }
    }

    /// Adds an argument, which still needs a place in [`Self::arg_order`].
    pub fn add_arg(&mut self, arg: Arg) -> u32 {
        self.body.args.push(arg);
        self.body.args.len() as u32 - 1
    }

    /// A new name made of `base` and `suffix`, and of a number too if that is taken.
    pub fn derive_name(&mut self, base: Option<NameId>, suffix: &str) -> Option<NameId> {
        let stem = [&self.body.names[base?], suffix.as_bytes()].concat();
        if self.taken_names.is_empty() {
            self.taken_names.extend(self.body.names.items.iter().map(|name| name.to_vec()));
        }
        let mut name = stem.clone();
        while !self.taken_names.insert(name.clone()) {
            let counter = self.name_counters.entry(stem.clone()).or_default();
            name = [&stem, format!(".{counter}").as_bytes()].concat();
            *counter += 1;
        }
        Some(self.body.names.push(name.into()))
    }

    /// Compacts the body of `function`, and reports the records that have lost their values.
    pub fn finish(mut self, context: &mut Context<'_, 'a>, function: GlobalId) -> Body<'a> {
        let mut blocks: Vec<_> =
            self.ends.ids().filter(|&id| self.ends[id].first.is_some()).collect();
        blocks.arrange_by_key(|&id| self.anchors[id]);
        let insts: Vec<_> = blocks.iter().flat_map(|&block| self.insts(block)).collect();
        let numbers = Renumbering {
            args: positions(self.arg_order.iter().map(|&arg| arg as usize), self.body.args.len()),
            blocks: positions(blocks.iter().map(|block| block.index()), self.ends.len()),
            insts: positions(insts.iter().map(|inst| inst.index()), self.links.len()),
        };
        let mut new = Body {
            args: self.arg_order.iter().map(|&arg| self.body.args[arg as usize]).collect(),
            attachments: std::mem::take(&mut self.body.attachments),
            calls: std::mem::take(&mut self.body.calls),
            bundles: std::mem::take(&mut self.body.bundles),
            meta_operands: std::mem::take(&mut self.body.meta_operands),
            names: std::mem::take(&mut self.body.names),
            ..Body::default()
        };
        for operand in &mut new.meta_operands.items {
            if let MetaOperand::Local(value) = operand {
                *value =
                    self.renumber(&numbers, *value).unwrap_or_else(|| self.poison(context, *value));
            }
        }
        let mut first = 0;
        for &block in &blocks {
            let end = first + self.insts(block).count();
            new.blocks.push(Block { insts: Run::between(first, end), ..self.body.blocks[block] });
            first = end;
        }
        for id in insts {
            let mut inst = self.body.insts[id];
            let first = new.operands.len();
            let doom = self.doomed_records.get(&id).copied();
            let mut reason = doom;
            for index in inst.operands.range() {
                let old = self.body.operands[index];
                let value = self.renumber(&numbers, old).filter(|_| doom.is_none());
                if value.is_none() && records::is_location(&self.body, &inst, index) {
                    reason = reason.or(Some(records::removal_reason(old)));
                }
                new.operands.push(value.unwrap_or_else(|| self.poison(context, old)));
            }
            inst.operands = Run::between(first, new.operands.len());
            if let Op::Record(record) = inst.op {
                inst.op = Op::Record(new.records.push(self.body.records[record]));
                let event = |reason| {
                    record_event(context.module, function, &new, &inst, Fate::Poisoned, reason)
                };
                let event = reason.map(event);
                context.findings.records.extend(event);
            }
            new.insts.push(inst);
        }
        new
    }

    /// `None` if the value is gone.
    fn renumber(&mut self, numbers: &Renumbering, value: Value) -> Option<Value> {
        Some(match self.resolve(value) {
            Value::Inst(id) => Value::Inst(InstId::at(numbers.insts[id.index()]?)),
            Value::Block(id) => Value::Block(BlockId::at(numbers.blocks[id.index()]?)),
            Value::Arg(index) => Value::Arg(numbers.args[index as usize]?),
            other => other,
        })
    }

    fn poison(&self, context: &mut Context<'_, 'a>, like: Value) -> Value {
        context.constant(context.module.type_of(&self.body, like), ConstKind::Poison)
    }
}

/// The new number for each old one that remains.
struct Renumbering {
    args: Vec<Option<u32>>,
    blocks: Vec<Option<u32>>,
    insts: Vec<Option<u32>>,
}

fn positions(order: impl Iterator<Item = usize>, count: usize) -> Vec<Option<u32>> {
    let mut positions = vec![None; count];
    order.zip(0..).for_each(|(old, new)| positions[old] = Some(new));
    positions
}
