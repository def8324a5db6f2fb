//! The numbers of metadata nodes and attribute groups, in the order in which LLVM gives them.
//!
//! That order takes one walk over the module. A thread takes it just as far as the functions that
//! it is about to print, so the others print meanwhile.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::metadata::sorted_attachments;
use crate::ir::{
    Arena, Attachment, AttrSetId, Body, Entity, Field, GlobalId, GlobalKind, MdId, MdValue,
    MetaOperand, Module, Node, Op, Value,
};
use crate::parallel::lock;
use crate::stable_sort::Arrange;
use crate::vocabulary::DiField;

const UNSEEN: u32 = u32::MAX;

pub struct Numbering<'m> {
    module: &'m Module<'m>,
    /// These two are written only under the lock of `order`.
    node_numbers: Arena<MdId, AtomicU32>,
    group_numbers: Arena<AttrSetId, AtomicU32>,
    order: Mutex<Order>,
}

/// What has been numbered so far.
#[derive(Default)]
pub struct Order {
    pub nodes: Vec<MdId>,
    pub groups: Vec<AttrSetId>,
    /// The first global that the walk has not come to.
    next_function: usize,
    pending: Vec<MdValue>,
}

impl<'m> Numbering<'m> {
    /// Numbers all but what only functions name. `globals` are in the order of the text.
    pub fn new(module: &'m Module<'m>, globals: &[GlobalId]) -> Self {
        let unseen = |count| Vec::from_iter((0..count).map(|_| AtomicU32::new(UNSEEN)));
        let numbering = Self {
            module,
            node_numbers: unseen(module.metadata.len()).into(),
            group_numbers: unseen(module.attributes.sets.len()).into(),
            order: Mutex::default(),
        };
        numbering.walk(|walk| walk.module_level(globals));
        numbering
    }

    /// Numbers what `function` names, and the functions before it.
    pub fn advance_to(&self, function: GlobalId) {
        self.walk(|walk| {
            let rest = self.module.globals.items.get(walk.order.next_function..=function.index());
            for global in rest.unwrap_or_default() {
                walk.order.next_function += 1;
                if let Some(function) = global.function() {
                    walk.attachments(&global.attachments);
                    function.body.iter().for_each(|body| walk.body(body));
                }
            }
        });
    }

    /// All that has been numbered.
    pub fn take_order(&self) -> Order {
        std::mem::take(&mut lock(&self.order))
    }

    #[inline]
    pub fn node(&self, id: MdId) -> u32 {
        self.node_numbers[id].load(Relaxed)
    }

    #[inline]
    pub fn group(&self, set: AttrSetId) -> Option<u32> {
        Some(self.group_numbers[set].load(Relaxed)).filter(|&number| number != UNSEEN)
    }

    fn walk(&self, steps: impl FnOnce(&mut Walk<'_>)) {
        steps(&mut Walk { module: self.module, numbering: self, order: &mut lock(&self.order) });
    }
}

struct Walk<'w> {
    module: &'w Module<'w>,
    numbering: &'w Numbering<'w>,
    order: &'w mut Order,
}

impl Walk<'_> {
    fn module_level(&mut self, globals: &[GlobalId]) {
        let module = self.module;
        for global in globals.iter().map(|&id| &module.globals[id]) {
            match &global.kind {
                GlobalKind::Function(function) => {
                    self.group(module.attributes[function.attributes].function);
                    continue;
                }
                GlobalKind::Variable(variable) => self.group(variable.attributes),
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
            }
            self.attachments(&global.attachments);
        }
        for &operand in module.metadata.named.iter().flat_map(|named| &named.operands) {
            self.reach(operand);
        }
    }

    fn body(&mut self, body: &Body<'_>) {
        for inst in &body.insts.items {
            if let Op::Record(record) = inst.op {
                let record = &body.records[record];
                self.reach(MdValue::Node(record.variable));
                if let Some(assignment) = record.assignment {
                    self.reach(MdValue::Node(assignment.id));
                }
            } else if let Some(call) = inst.op.call() {
                self.group(self.module.attributes[body.calls[call].attributes].function);
                for operand in body.operands(inst) {
                    if let Value::Meta(operand) = *operand
                        && let MetaOperand::Node(value) = body.meta_operands[operand]
                    {
                        self.reach(value);
                    }
                }
            }
            if let Some(location) = inst.location {
                self.reach(MdValue::Node(location));
            }
            self.attachments(body.attachments(inst));
        }
    }

    #[inline]
    fn group(&mut self, set: AttrSetId) {
        if set != AttrSetId::EMPTY && self.numbering.group(set).is_none() {
            self.numbering.group_numbers[set].store(self.order.groups.len() as u32, Relaxed);
            self.order.groups.push(set);
        }
    }

    #[inline(always)]
    fn attachments(&mut self, attachments: &[Attachment]) {
        if attachments.iter().any(|it| self.new_node(it.value).is_some()) {
            for attachment in sorted_attachments(self.module, attachments) {
                self.reach(attachment.value);
            }
        }
    }

    #[inline(always)]
    fn new_node(&self, value: MdValue) -> Option<MdId> {
        value.as_node().filter(|&id| self.numbering.node(id) == UNSEEN)
    }

    /// Numbers the nodes under `root`, depth first, in the order that they are printed in.
    #[inline(always)]
    fn reach(&mut self, root: MdValue) {
        if self.new_node(root).is_some() {
            self.descend(root);
        }
    }

    fn descend(&mut self, root: MdValue) {
        let metadata = &self.module.metadata;
        self.order.pending.push(root);
        while let Some(value) = self.order.pending.pop() {
            let Some(id) = self.new_node(value) else { continue };
            self.numbering.node_numbers[id].store(self.order.nodes.len() as u32, Relaxed);
            self.order.nodes.push(id);
            match metadata.node(id) {
                Node::Tuple(items) => self.order.pending.extend(items.iter().rev()),
                Node::Location(location) => {
                    for next in [location.inlined_at, Some(location.scope)] {
                        if let Some(next) = next.filter(|&id| self.numbering.node(id) == UNSEEN) {
                            self.order.pending.push(MdValue::Node(next));
                        }
                    }
                }
                Node::Di(node) => {
                    let mut fields = SmallVec::<[Field; 8]>::new();
                    for &field in node.fields {
                        if (field.key == DiField::Operands
                            || self.new_node(field.value()).is_some())
                            && node.kind.place_of(field.key).is_some()
                        {
                            fields.push(field);
                        }
                    }
                    fields.arrange_by_key(|field| node.kind.place_of(field.key));
                    for field in fields.iter().rev() {
                        let is_inline = field.key == DiField::Operands;
                        match is_inline.then(|| metadata.tuple(field.value())).flatten() {
                            Some(inline) => self.order.pending.extend(inline.iter().rev()),
                            None => self.order.pending.push(field.value()),
                        }
                    }
                }
            }
        }
    }
}
