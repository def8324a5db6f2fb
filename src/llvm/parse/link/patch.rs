//! Replaces a unit's provisional ids by the module's.

use rustc_hash::FxHashMap;

use super::numbers::NodeNumbers;
use super::tables::Renumbering;
use crate::ir::{
    Arena, Attachment, AttachmentKind, Body, ConstId, Entity, ExprId, Global, GlobalKind, Inst,
    MdId, MdValue, MetaOperand, Module, NodeMut, Offset, Op, Record, RecordId, TextId, TypeId,
    Value,
};
use crate::llvm::parse::unit::{NodeRef, References, Unit};
use crate::llvm::upgrade::{DebugFault, with_deref};

pub struct Patcher<'p> {
    map: &'p Renumbering,
    numbers: &'p NodeNumbers,
    references: &'p References,
    /// Each number that is never defined, with the first entity that uses it.
    undefined: &'p mut FxHashMap<u32, Offset>,
    debug_fault: &'p mut DebugFault,
    /// Of what is being patched.
    offset: Offset,
}

/// Finds the expressions that the debug records of `unit` give by number.
pub fn close_expressions(
    module: &mut Module<'_>,
    unit: &mut Unit<'_>,
    map: &mut Renumbering,
    numbers: &NodeNumbers,
) {
    let Unit { references, undefined_nodes: undefined, debug_fault, .. } = unit;
    let mut patcher = Patcher { map, numbers, references, undefined, debug_fault, offset: 0 };
    let expressions = &mut module.metadata.expressions;
    let closed = references.expressions.iter().map(|open| {
        patcher.offset = open.offset;
        match patcher.resolve(open.node) {
            MdValue::Expr(found) if open.deref => {
                expressions.intern(with_deref(&expressions[found]))
            }
            MdValue::Expr(found) => found,
            _ => {
                patcher.fault("a debug record lacks its `!DIExpression`");
                ExprId::EMPTY
            }
        }
    });
    map.closed_expressions = closed.collect();
}

pub fn patch(unit: &mut Unit<'_>, map: &Renumbering, numbers: &NodeNumbers) {
    // These have served, and are freed here on all threads.
    (unit.global_uses, unit.comdat_uses, unit.module.types, unit.block_numbers) =
        Default::default();
    let Unit { module, references, undefined_nodes: undefined, debug_fault, .. } = unit;
    let mut patcher = Patcher { map, numbers, references, undefined, debug_fault, offset: 0 };
    for global in &mut module.globals.items {
        patcher.global(global);
    }
    module.metadata.edit_nodes(|node, offset| {
        patcher.offset = offset;
        match node {
            NodeMut::Tuple(items) => items.iter_mut().for_each(|item| patcher.metadata(item)),
            NodeMut::Di(fields) => {
                for field in fields {
                    field.shift_text(map.first_text as u32);
                    let value = field.value();
                    if matches!(value, MdValue::Expr(_) | MdValue::Const(_))
                        | !numbers.keeps(value.as_node())
                    {
                        field.edit(|value| patcher.metadata(value));
                    }
                }
            }
            NodeMut::Location(at) if numbers.keeps(at.inlined_at.max(Some(at.scope))) => {}
            NodeMut::Location(location) => {
                patcher.debug_node(&mut location.scope);
                location.inlined_at.iter_mut().for_each(|node| patcher.debug_node(node));
            }
        }
    });
    for named in &mut module.metadata.named {
        patcher.offset = named.offset;
        named.operands.iter_mut().for_each(|operand| patcher.metadata(operand));
        named.operands.retain(|&operand| operand != MdValue::Null);
    }
    for (node, offset) in &mut unit.empty_locations {
        patcher.offset = *offset;
        patcher.debug_node(node);
    }
}

impl Patcher<'_> {
    #[cold]
    fn fault(&mut self, fault: &'static str) {
        let found = (self.offset, fault);
        *self.debug_fault = Some(self.debug_fault.map_or(found, |known| known.min(found)));
    }

    #[cold]
    fn note_undefined(&mut self, number: u32) -> MdValue {
        let first = self.undefined.entry(number).or_insert(self.offset);
        *first = self.offset.min(*first);
        MdValue::Null
    }

    #[inline(always)]
    fn resolve(&mut self, node: MdId) -> MdValue {
        match self.references.node(node) {
            NodeRef::Own(index) => MdValue::Node(MdId::new(self.map.first_node + index)),
            NodeRef::Numbered(number) => {
                self.numbers.get(number).unwrap_or_else(|| self.note_undefined(number))
            }
        }
    }

    /// A reference that can only be to a node. If it is not, all debug info is to be dropped, and
    /// until then any node will do.
    #[inline(always)]
    fn debug_node(&mut self, node: &mut MdId) {
        *node = self.resolve(*node).as_node().unwrap_or_else(|| {
            self.fault("debug info refers to something that is not a known node");
            MdId::new(0)
        });
    }

    #[inline(always)]
    fn metadata(&mut self, value: &mut MdValue) {
        match value {
            MdValue::Null | MdValue::Int(_) => {}
            MdValue::Node(node) => *value = self.resolve(*node),
            MdValue::Expr(expression) => *expression = self.map.expressions[*expression],
            MdValue::Text(text) | MdValue::Number(text) => self.text(text),
            MdValue::Const(constant) => self.constant(constant),
        }
    }

    fn expression(&self, expression: &mut ExprId) {
        *expression = match References::open_index(*expression) {
            Some(index) => self.map.closed_expressions[index],
            None => self.map.expressions[*expression],
        };
    }

    #[inline]
    fn text(&self, text: &mut TextId) {
        *text = TextId::new(self.map.first_text + text.index());
    }

    #[inline]
    fn constant(&self, constant: &mut ConstId) {
        *constant = self.map.constants[*constant];
    }

    #[inline]
    fn ty(&self, ty: &mut TypeId) {
        *ty = self.map.types[*ty];
    }

    /// Yields how many are left, at the front: those whose node is of an unknown kind go.
    #[inline(always)]
    fn attachments(&mut self, attachments: &mut [Attachment]) -> usize {
        let mut kept = 0;
        for index in 0..attachments.len() {
            let mut attachment = attachments[index];
            if let AttachmentKind::Custom(name) = &mut attachment.kind {
                self.text(name);
            }
            self.metadata(&mut attachment.value);
            attachments[kept] = attachment;
            kept += usize::from(attachment.value != MdValue::Null);
        }
        kept
    }

    fn global(&mut self, global: &mut Global<'_>) {
        self.offset = global.offset;
        self.ty(&mut global.value_type);
        let kept = self.attachments(&mut global.attachments);
        global.attachments.truncate(kept);
        let properties = &mut global.properties;
        properties.comdat = properties.comdat.map(|comdat| self.map.comdats[comdat]);
        match &mut global.kind {
            GlobalKind::Variable(variable) => {
                variable.initializer.iter_mut().for_each(|value| self.constant(value));
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => self.constant(target),
            GlobalKind::Function(function) => {
                let (attributes, align) = self.map.attr_lists[function.attributes];
                function.attributes = attributes;
                properties.align = align.or(properties.align);
                let data =
                    [&mut function.prefix, &mut function.prologue, &mut function.personality];
                data.into_iter().flatten().for_each(|value| self.constant(value));
                function.body.iter_mut().for_each(|body| self.body(body));
            }
        }
    }

    fn body(&mut self, body: &mut Body<'_>) {
        body.args.iter_mut().for_each(|arg| self.ty(&mut arg.ty));
        body.bundles.iter_mut().for_each(|bundle| self.text(&mut bundle.tag));
        for operand in &mut body.operands {
            if let Value::Const(constant) = operand {
                self.constant(constant);
            }
        }
        for call in &mut body.calls.items {
            self.ty(&mut call.signature);
            call.attributes = self.map.attr_lists[call.attributes].0;
        }
        for operand in &mut body.meta_operands.items {
            if let MetaOperand::Node(value) = operand {
                self.metadata(value);
            }
        }
        // As LLVM prints them, nodes keep their ids, and so do the types that most code has.
        let is_kept = |it: &Attachment| match (it.kind, it.value) {
            (AttachmentKind::Known(_), MdValue::Node(id)) => self.numbers.keeps(Some(id)),
            _ => false,
        };
        let keeps_record =
            |it: &Record| self.numbers.keeps(it.assignment.map(|it| it.id).max(Some(it.variable)));
        let keeps_others = !self.map.has_sync_scopes
            && body.attachments.iter().all(is_kept)
            && body.records.items.iter().all(keeps_record);
        for record in &mut body.records.items {
            self.expression(&mut record.expression);
            record.assignment.iter_mut().for_each(|it| self.expression(&mut it.address_expression));
        }
        for inst in &mut body.insts.items {
            let element = match inst.op {
                Op::Alloca { element, .. } | Op::Gep { element } => element,
                _ => TypeId::VOID,
            };
            let is_settled = keeps_others
                & self.numbers.keeps(inst.location)
                & (inst.ty.max(element).index() < self.map.shared_types);
            if !is_settled {
                self.instruction(inst, &mut body.attachments, &mut body.records);
            }
        }
    }

    #[inline(never)]
    fn instruction(
        &mut self,
        inst: &mut Inst,
        attachments: &mut [Attachment],
        records: &mut Arena<RecordId, Record>,
    ) {
        self.offset = inst.offset;
        self.ty(&mut inst.ty);
        inst.location.iter_mut().for_each(|node| self.debug_node(node));
        inst.attachments.len = self.attachments(&mut attachments[inst.attachments.range()]) as u32;
        match &mut inst.op {
            Op::Alloca { element, .. } | Op::Gep { element } => self.ty(element),
            Op::Load(access)
            | Op::Store(access)
            | Op::CmpXchg(access)
            | Op::AtomicRmw(access)
            | Op::Fence(access) => access.sync_scope.iter_mut().for_each(|name| self.text(name)),
            Op::Record(record) => {
                let record = &mut records[*record];
                self.debug_node(&mut record.variable);
                record.assignment.iter_mut().for_each(|it| self.debug_node(&mut it.id));
            }
            _ => {}
        }
    }
}
