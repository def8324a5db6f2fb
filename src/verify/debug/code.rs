//! How globals, instructions and records refer to debug info.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{DebugInfo, expression};
use crate::ir::{
    AttachmentKind, Body, DiNode, ExprId, Global, GlobalKind, Inst, MdId, MdValue, Offset, Op,
    RecordId, Type, Value, find_attachment,
};
use crate::verify::{Check, Fault, ensure, fault};
use crate::vocabulary::{AttrKind, DiField, DiKind, MdKind, RecordKind, dwarf};

/// The function whose instructions are being checked.
struct Frame<'f> {
    global: &'f Global<'f>,
    body: &'f Body<'f>,
    subprogram: Option<MdId>,
    /// The variable for each parameter's number.
    parameters: FxHashMap<u32, MdId>,
    follows_record: bool,
}

fn subprogram_of(global: &Global<'_>) -> Option<MdId> {
    find_attachment(&global.attachments, MdKind::Dbg)?.as_node()
}

impl DebugInfo<'_, '_> {
    pub(super) fn shared_subprogram(&self) -> Option<(Offset, Fault)> {
        let mut described = FxHashSet::default();
        let mut definitions =
            self.module.globals.items.iter().filter(|global| global.body().is_some());
        let second = definitions
            .find(|global| subprogram_of(global).is_some_and(|id| !described.insert(id)))?;
        Some((second.offset, fault!("two functions have the same subprogram")))
    }

    /// The first fault in how a global and its code use debug info.
    pub fn first_misuse(&self, global: &Global<'_>) -> Option<(Offset, Fault)> {
        if let Err(fault) = self.global(global) {
            return Some((global.offset, fault));
        }
        let (body, subprogram) = (global.body()?, subprogram_of(global));
        let mut frame = Frame {
            global,
            body,
            subprogram,
            parameters: FxHashMap::default(),
            follows_record: false,
        };
        (body.insts.items.iter())
            .find_map(|inst| Some((inst.offset, self.instruction(&mut frame, inst).err()?)))
    }

    fn global(&self, global: &Global<'_>) -> Check {
        let metadata = &self.module.metadata;
        let mut values = (global.attachments.iter())
            .filter(|attachment| attachment.kind == AttachmentKind::Known(MdKind::Dbg))
            .map(|attachment| attachment.value);
        match &global.kind {
            GlobalKind::Variable(_) => {
                ensure!(
                    values.all(|value| self.is(value, DiKind::GlobalVariableExpression)),
                    "the `!dbg` of a variable must be a `!DIGlobalVariableExpression`"
                );
            }
            GlobalKind::Function(function) => {
                let Some(value) = values.next() else { return Ok(()) };
                ensure!(
                    self.is(value, DiKind::Subprogram) && values.next().is_none(),
                    "the `!dbg` of a function must be one `!DISubprogram`"
                );
                ensure!(
                    value
                        .as_node()
                        .is_some_and(|id| metadata.is_distinct(id) == function.body.is_some()),
                    "the subprogram of a function is `distinct` just if the function is defined"
                );
            }
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
        }
        Ok(())
    }

    #[inline]
    fn instruction(&self, frame: &mut Frame<'_>, inst: &Inst) -> Check {
        let metadata = &self.module.metadata;
        ensure!(
            !frame.follows_record || !matches!(inst.op, Op::Phi),
            "a debug record stands before a `phi`"
        );
        frame.follows_record = matches!(inst.op, Op::Record(_));
        if let Some(location) = inst.location {
            ensure!(
                self.scopes.is_location(location),
                "`!dbg` on an instruction must be a location"
            );
            if !matches!(inst.op, Op::Record(_)) {
                self.is_in_frame(frame, location)?;
            }
        } else if inst.op.call().is_some() && frame.subprogram.is_some() {
            let callee = self.module.as_global(frame.body.operands(inst)[0]);
            let can_inline = |callee: &Global<'_>| {
                callee.body().is_some()
                    && subprogram_of(callee).is_some()
                    && !self.interposition.may_replace(callee)
            };
            ensure!(
                !callee.is_some_and(|callee| can_inline(&self.module.globals[callee])),
                "a call between functions with debug info needs a location"
            );
        }
        for attachment in frame.body.attachments(inst) {
            match attachment.kind {
                AttachmentKind::Known(MdKind::AssignId) => {
                    ensure!(
                        self.is(attachment.value, DiKind::AssignId)
                            && matches!(inst.op, Op::Alloca { .. } | Op::Store(_) | Op::Call(_)),
                        "`!DIAssignID` links a slot or a write to its records, and nothing else"
                    );
                }
                AttachmentKind::Known(MdKind::Loop) => {
                    let items = metadata.tuple(attachment.value).unwrap_or_default();
                    let mut locations = (items.iter().filter_map(|item| item.as_node()))
                        .filter(|&id| self.scopes.is_location(id));
                    locations.try_for_each(|location| self.is_in_frame(frame, location))?;
                }
                _ => {}
            }
        }
        match inst.op {
            Op::Record(record) => self.record(frame, inst, record),
            _ => Ok(()),
        }
    }

    #[inline]
    fn is_in_frame(&self, frame: &Frame<'_>, location: MdId) -> Check {
        ensure!(
            frame.subprogram.is_none() || self.scopes.subprogram(location) == frame.subprogram,
            "a location belongs to the subprogram of another function"
        );
        Ok(())
    }

    fn record(&self, frame: &mut Frame<'_>, inst: &Inst, id: RecordId) -> Check {
        let (module, body) = (self.module, frame.body);
        let (metadata, record) = (&module.metadata, &body.records[id]);
        let name = record.kind.ll();
        let wanted =
            if record.kind == RecordKind::Label { DiKind::Label } else { DiKind::LocalVariable };
        let variable = metadata.di(record.variable).filter(|node| node.kind == wanted);
        let variable =
            variable.ok_or_else(|| fault!("`#dbg_{name}` must name a `!{}`", wanted.ll()))?;
        let location = inst.location.and_then(|location| metadata.location(location));
        let location = location.ok_or_else(|| fault!("`#dbg_{name}` needs a location"))?;
        let owner = variable.node(DiField::Scope).and_then(|scope| self.scopes.subprogram(scope));
        ensure!(
            owner == self.scopes.subprogram(location.scope),
            "`#dbg_{name}` and its location belong to different subprograms"
        );
        if let Some(assignment) = record.assignment {
            ensure!(
                self.is(MdValue::Node(assignment.id), DiKind::AssignId),
                "`#dbg_assign` needs a `!DIAssignID`"
            );
            expression::check(module, assignment.address_expression)?;
        }
        if let (RecordKind::Declare, false, &[address]) =
            (record.kind, record.is_list, body.operands(inst))
        {
            ensure!(
                matches!(module.types[module.type_of(body, address)], Type::Ptr(_) | Type::Int(_)),
                "`#dbg_declare` needs a pointer or an integer"
            );
        }
        if record.expression != ExprId::EMPTY {
            expression::check(module, record.expression)?;
            if variable.small(DiField::Flags) & dwarf::flag::Artificial == 0 {
                expression::check_fragment(module, variable, record.expression)?;
            }
            self.entry_value(frame, inst, &metadata.expressions[record.expression])?;
        }
        if frame.subprogram.is_some() && location.inlined_at.is_none() {
            self.parameter(frame, record.variable, variable)?;
        }
        Ok(())
    }

    fn entry_value(&self, frame: &Frame<'_>, inst: &Inst, expression: &[u64]) -> Check {
        let attributes = &self.module.attributes;
        if expression.first() != Some(&dwarf::op::OP_LLVM_entry_value.into()) {
            return Ok(());
        }
        let is_allowed = match (frame.body.operands(inst).first(), frame.global.function()) {
            (Some(&Value::Arg(index)), Some(function)) => attributes
                .has(attributes[function.attributes].param(index as usize), AttrKind::SwiftAsync),
            (value, _) => !matches!(value, Some(Value::Inst(_))),
        };
        ensure!(is_allowed, "an entry value must be that of a `swiftasync` argument");
        Ok(())
    }

    fn parameter(&self, frame: &mut Frame<'_>, id: MdId, variable: DiNode<'_>) -> Check {
        let (module, number) = (self.module, variable.small(DiField::Arg));
        if number == 0 {
            return Ok(());
        }
        let first = *frame.parameters.entry(number).or_insert(id);
        // LLVM would have merged two nodes that are written alike.
        let identity =
            |node: DiNode<'_>| (module.md_text(node.get(DiField::Name)), node.get(DiField::Scope));
        ensure!(
            first == id || module.metadata.di(first).map(identity) == Some(identity(variable)),
            "two variables describe parameter {number}"
        );
        Ok(())
    }
}
