//! The metadata that one thread reads, and how it joins the module's.
//!
//! The file numbers strings, values, expressions and nodes in one sequence of slots. What a part
//! makes has a provisional id, marked as its own, and so has a reference to a slot that is not
//! known yet. [`Reader::join`] replaces both.

use std::mem;

use super::fault::{Result, fail};
use super::reader::Reader;
use crate::diag::Findings;
use crate::ir::{
    Attachment, Body, Entity, ExprId, GlobalId, MdId, MdValue, MetaOperand, Metadata, Module, Node,
    NodeMut, Offset, Run, Text, TextId, Texts, take_exact,
};
use crate::llvm::upgrade::DebugFault;
use crate::parallel;

/// Ids from here on index a part's own tables.
const OWN: usize = 1 << 31;

/// Node ids from here to [`OWN`] index the slots behind the module's.
const OPEN: usize = 1 << 30;

#[derive(Clone, Copy)]
pub enum Slot {
    Metadata(MdValue),
    /// An argument or instruction, by its number.
    Local(u32),
    /// A `!DIArgList`: an index into [`Part::lists`].
    List(u32),
}

#[derive(Default)]
pub struct Part<'a> {
    pub metadata: Metadata<'a>,
    texts: Texts<'a>,
    /// Those of each of its functions in turn.
    pub slots: Vec<Slot>,
    /// Where those of the present function start. `None` in a later stretch of the module's
    /// metadata, which cannot know the numbers of its own slots.
    pub first_slot: Option<usize>,
    /// How many slots its open references take for granted.
    pub slots_needed: usize,
    /// Each is a stretch of `listed`, which are numbers of slots.
    pub lists: Vec<Run>,
    pub listed: Vec<u64>,
    pub bodies: Vec<(GlobalId, Body<'a>)>,
    pub attachments: Vec<(GlobalId, Attachment)>,
    pub findings: Findings,
    pub debug_fault: DebugFault,
}

fn own<I: Entity>(id: I) -> I {
    I::new(OWN + id.index())
}

impl<'a> Part<'a> {
    pub fn new(first_slot: Option<usize>, module: &Module<'a>, findings: &Findings) -> Self {
        Self {
            first_slot,
            texts: module.texts.fork(),
            findings: findings.fork(),
            ..Self::default()
        }
    }

    /// Moves out what has been read, and keeps the room for the thread's next part.
    pub fn take(&mut self) -> Self {
        let (texts, findings) = (self.texts.fork(), self.findings.fork());
        self.lists.clear();
        self.listed.clear();
        Self {
            metadata: self.metadata.take_exact(),
            texts: mem::replace(&mut self.texts, texts),
            slots: take_exact(&mut self.slots),
            slots_needed: mem::take(&mut self.slots_needed),
            bodies: take_exact(&mut self.bodies),
            attachments: mem::take(&mut self.attachments),
            findings: mem::replace(&mut self.findings, findings),
            debug_fault: self.debug_fault.take(),
            first_slot: None,
            lists: Vec::new(),
            listed: Vec::new(),
        }
    }

    #[inline]
    pub fn text(&mut self, text: Text<'a>) -> TextId {
        own(self.texts.push(text))
    }

    #[inline(always)]
    pub fn node(&mut self, node: Node<'_>, distinct: bool, offset: Offset) -> MdId {
        own(self.metadata.add(node, distinct, offset))
    }

    pub fn expression(&mut self, elements: &[u64]) -> ExprId {
        let table = &mut self.metadata.expressions;
        own(table.find(elements).unwrap_or_else(|| table.intern(elements.into())))
    }

    /// The table that `id` belongs to, which is its own or the module's, and its id there.
    pub fn home_of<'m, I: Entity>(
        &'m self,
        module: &'m Metadata<'a>,
        id: I,
    ) -> (&'m Metadata<'a>, I) {
        match id.index().checked_sub(OWN) {
            Some(index) => (&self.metadata, I::new(index)),
            None => (module, id),
        }
    }

    /// The slot with this number, if it is known by now. `shared` are the module's.
    #[inline(always)]
    pub fn slot(&self, shared: &[Slot], number: u64) -> Option<Slot> {
        let number = usize::try_from(number).ok()?;
        match shared.get(number) {
            Some(&slot) => Some(slot),
            None => self.slots[self.first_slot?..].get(number - shared.len()).copied(),
        }
    }

    /// What a node, a name or an attachment refers to by this number.
    #[inline(always)]
    pub fn reference(&mut self, shared: &[Slot], number: u64) -> Result<MdValue> {
        match self.slot(shared, number) {
            Some(Slot::Metadata(value)) => Ok(value),
            None if number < (OPEN - self.slots.len().min(OPEN)) as u64 => {
                let index = self.first_slot.unwrap_or(0) + number as usize - shared.len();
                self.slots_needed = self.slots_needed.max(index + 1);
                Ok(MdValue::Node(MdId::new(OPEN + index)))
            }
            None => fail!("there is no metadata {number}"),
            Some(_) => fail!("a node refers to a value of a function"),
        }
    }

    /// As [`Self::reference`], where numbers count from 1 and 0 is `null`.
    #[inline(always)]
    pub fn nullable(&mut self, shared: &[Slot], code: u64) -> Result<MdValue> {
        match code {
            0 => Ok(MdValue::Null),
            _ => self.reference(shared, code - 1),
        }
    }

    /// Notes a fault for which LLVM drops all debug info. Yields a node to refer to until then.
    #[cold]
    pub fn debug_fault(&mut self, offset: Offset, fault: &'static str) -> MdId {
        self.debug_fault.get_or_insert((offset, fault));
        self.node(Node::Tuple(&[]), false, offset)
    }
}

/// Where a part's own nodes, texts and expressions come to lie in the module.
struct Shift {
    first_node: usize,
    first_text: usize,
    expressions: Vec<ExprId>,
}

impl Shift {
    #[inline(always)]
    fn shifted<I: Entity>(id: I, first: usize) -> I {
        id.index().checked_sub(OWN).map_or(id, |index| I::new(first + index))
    }

    #[inline(always)]
    fn node(&self, node: &mut MdId) {
        *node = Self::shifted(*node, self.first_node);
    }

    #[inline(always)]
    fn expression(&self, id: &mut ExprId) {
        *id = id.index().checked_sub(OWN).map_or(*id, |index| self.expressions[index]);
    }

    /// Says whether it is metadata, rather than a value of a function.
    #[inline(always)]
    fn value(&self, value: &mut MdValue, slots: &[Slot]) -> bool {
        match value {
            MdValue::Node(node) if (OPEN..OWN).contains(&node.index()) => {
                let Slot::Metadata(found) = slots[node.index() - OPEN] else { return false };
                *value = found;
            }
            MdValue::Node(node) => self.node(node),
            MdValue::Expr(expression) => self.expression(expression),
            MdValue::Text(text) | MdValue::Number(text) => {
                *text = Self::shifted(*text, self.first_text)
            }
            MdValue::Null | MdValue::Const(_) | MdValue::Int(_) => {}
        }
        true
    }

    fn slots(&self, slots: &mut [Slot]) {
        for slot in slots {
            if let Slot::Metadata(value) = slot {
                self.value(value, &[]);
            }
        }
    }

    /// `slots` are final. Says whether every reference is to a thing of the right kind.
    fn metadata(&self, part: &mut Part<'_>, slots: &[Slot]) -> bool {
        let mut is_sound = true;
        let node = |value: &mut MdValue| {
            self.value(value, slots) && matches!(value, MdValue::Node(_) | MdValue::Expr(_))
        };
        part.metadata.edit_nodes(|content, _| match content {
            NodeMut::Tuple(items) => {
                items.iter_mut().for_each(|item| is_sound &= self.value(item, slots))
            }
            NodeMut::Di(fields) => {
                for field in fields {
                    field.edit(|value| is_sound &= self.value(value, slots));
                }
            }
            NodeMut::Location(location) => {
                for id in [&mut location.scope].into_iter().chain(&mut location.inlined_at) {
                    let mut value = MdValue::Node(*id);
                    is_sound &= self.value(&mut value, slots) && value.as_node().is_some();
                    *id = value.as_node().unwrap_or(*id);
                }
            }
        });
        let mut named = part.metadata.named.iter_mut().flat_map(|named| &mut named.operands);
        is_sound && named.all(node) && part.attachments.iter_mut().all(|(_, a)| node(&mut a.value))
    }

    /// A body is read behind its metadata, so it has no open references.
    fn body(&self, body: &mut Body<'_>) {
        body.insts
            .items
            .iter_mut()
            .filter_map(|inst| inst.location.as_mut())
            .for_each(|id| self.node(id));
        body.attachments
            .iter_mut()
            .for_each(|attachment| _ = self.value(&mut attachment.value, &[]));
        for operand in &mut body.meta_operands.items {
            if let MetaOperand::Node(value) = operand {
                self.value(value, &[]);
            }
        }
        for record in &mut body.records.items {
            self.node(&mut record.variable);
            self.expression(&mut record.expression);
            if let Some(assignment) = &mut record.assignment {
                self.node(&mut assignment.id);
                self.expression(&mut assignment.address_expression);
            }
        }
    }
}

/// Whose slots some parts hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Module,
    Functions,
}

impl<'a> Reader<'a> {
    /// Moves what `parts` hold into the module, in order.
    pub fn join(&mut self, mut parts: Vec<Part<'a>>, owner: Owner) -> Result {
        let module = &mut self.module;
        let (mut first_node, mut first_text) = (module.metadata.len(), module.texts.len());
        let mut shifts = Vec::with_capacity(parts.len());
        for part in &mut parts {
            let expressions = mem::take(&mut part.metadata.expressions).into_items();
            let expressions = expressions.map(|item| module.metadata.expressions.intern(item));
            shifts.push(Shift { first_node, first_text, expressions: expressions.collect() });
            first_node += part.metadata.len();
            first_text += part.texts.len();
        }
        if first_node.max(first_text) >= OPEN {
            return fail!(Limit: "the module has more than {OPEN} metadata nodes or strings");
        }
        let first_slot = self.tables.slots.len();
        if owner == Owner::Module {
            self.tables.slots.reserve_exact(parts.iter().map(|part| part.slots.len()).sum());
            for (part, shift) in parts.iter_mut().zip(&shifts) {
                shift.slots(&mut part.slots);
                self.tables.slots.append(&mut part.slots);
            }
        }
        let patch = |(part, shift): (&mut Part<'a>, &Shift)| {
            let mut own = mem::take(&mut part.slots);
            shift.slots(&mut own);
            let slots =
                if owner == Owner::Module { &self.tables.slots[first_slot..] } else { &own };
            part.bodies.iter_mut().for_each(|(_, body)| shift.body(body));
            part.slots_needed <= slots.len() && shift.metadata(part, slots)
        };
        if parallel::map(parts.iter_mut().zip(&shifts), patch).contains(&false) {
            return fail!("metadata refers to what is never defined, or is of the wrong kind");
        }

        module.texts.append(parts.iter_mut().map(|part| mem::take(&mut part.texts)).collect());
        for mut part in parts {
            module.metadata.append_nodes(&mut part.metadata);
            module.metadata.named.append(&mut part.metadata.named);

            for (id, attachment) in part.attachments {
                let attachments = &mut module.globals[id].attachments;
                attachments.reserve_exact(usize::from(attachments.is_empty()));
                attachments.push(attachment);
            }
            for (id, body) in part.bodies {
                if let Some(function) = module.globals[id].function_mut() {
                    function.body = Some(body);
                }
            }
            self.findings.merge(part.findings);
            self.debug_fault = self.debug_fault.or(part.debug_fault);
        }
        Ok(())
    }
}
