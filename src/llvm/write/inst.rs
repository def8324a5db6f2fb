//! Instructions and debug records.

use smallvec::SmallVec;

use super::{Facet, Printer, Style};
use crate::ir::{
    Access, BlockId, Body, CallId, Inst, InstId, MetaOperand, Op, RecordId, Type, TypeId, Value,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::{Flags, RecordKind, TailKind};

/// Starts another line of the same instruction.
const CONTINUED: &str = "\n          ";

impl<'m, S: Style<'m>> Printer<'m, S> {
    #[inline]
    pub fn local(&mut self, value: Value) -> &mut Self {
        self.style.local(value, &mut self.out);
        self
    }

    /// `block_label`
    pub fn block_label(&mut self, block: BlockId) -> &mut Self {
        let sigil = self.out.len();
        self.local(Value::Block(block)).out.remove(sigil);
        self.put(":")
    }

    /// `value`
    #[inline]
    fn value(&mut self, body: &Body<'_>, value: Value) -> &mut Self {
        match value {
            Value::Const(constant) => self.constant(constant),
            Value::Meta(operand) => match body.meta_operands[operand] {
                MetaOperand::Node(metadata) => self.metadata(metadata),
                MetaOperand::Local(local) => self.typed(body, local),
            },
            _ => self.local(value),
        }
    }

    #[inline(always)]
    fn typed(&mut self, body: &Body<'_>, value: Value) -> &mut Self {
        self.ty(self.module.type_of(body, value)).put(" ").value(body, value)
    }

    fn typed_list(&mut self, body: &Body<'_>, values: &[Value]) -> &mut Self {
        self.list(values, |p, &value| p.typed(body, value))
    }

    fn bracketed(&mut self, body: &Body<'_>, values: &[Value]) -> &mut Self {
        self.put(" [").typed_list(body, values).put("]")
    }

    /// `instruction` or `debug_record`, with its indentation.
    pub fn inst(&mut self, body: &Body<'_>, id: InstId) -> &mut Self {
        let inst = &body.insts[id];
        if let Op::Record(record) = inst.op {
            return self.put("    ").record(body, inst, record);
        }
        self.put(" ");
        if inst.ty != TypeId::VOID {
            self.put(" ").local(Value::Inst(id)).put(" =");
        }
        let tail = inst.op.call().and_then(|call| body.calls[call].tail);
        self.keyword(tail.map(TailKind::ll)).put(" ").word(inst.op.ll());
        if let Op::Load(access) | Op::Store(access) = inst.op
            && access.ordering.is_some()
        {
            self.put(" atomic");
        }
        let flags = self.style.flags(inst) - Flags::CLEANUP;
        self.flags(flags).predicate(inst.op).operation(body, inst);
        self.attachments(", ", inst.location, body.attachments(inst))
    }

    /// What follows the opcode and its flags.
    fn operation(&mut self, body: &Body<'_>, inst: &Inst) -> &mut Self {
        let operands = body.operands(inst);
        match (inst.op, operands) {
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                self.put(" ").typed(body, left).put(", ").value(body, right)
            }
            (Op::Cast(_), _) => self.put(" ").typed_list(body, operands).put(" to ").ty(inst.ty),
            (Op::VaArg, _) => self.put(" ").typed_list(body, operands).put(", ").ty(inst.ty),
            (Op::Phi, _) => self.phi(body, inst),
            (Op::Alloca { element, align }, &[count]) => {
                self.put(" ").ty(element);
                let module = self.module;
                if module.as_int(count) != Some(1) || module.type_of(body, count) != TypeId::I32 {
                    self.put(", ").typed(body, count);
                }
                self.put(", align ").number(align.bytes());
                match module.types[inst.ty] {
                    Type::Ptr(space @ 1..) => self.put(",").address_space(space),
                    _ => self,
                }
            }
            (Op::Load(access), _) => {
                self.put(" ").ty(inst.ty).put(", ").access(body, operands, access)
            }
            (Op::Store(access) | Op::CmpXchg(access) | Op::AtomicRmw(access), _) => {
                if let Some(operation) = access.rmw {
                    self.put(" ").put(operation.ll());
                }
                self.put(" ").access(body, operands, access)
            }
            (Op::Fence(access), _) => self.orderings(access),
            (Op::Gep { element }, _) => {
                self.put(" ").ty(element).put(", ").typed_list(body, operands)
            }
            (Op::ExtractValue, _) => self.member_access(body, operands.split_at(1)),
            (Op::InsertValue, _) => self.member_access(body, operands.split_at(2)),
            (Op::Call(call), _) => self.call(body, inst, call),
            (Op::Invoke(call), &[.., normal, unwind]) => {
                self.call(body, inst, call).put(CONTINUED).put("to ").typed(body, normal);
                self.put(" unwind ").typed(body, unwind)
            }
            (Op::CallBr(call), _) => {
                let count = operands.iter().rev().take_while(|v| v.as_block().is_some()).count();
                let first = (operands.len() - count).max(1 + body.calls[call].arg_count as usize);
                self.call(body, inst, call).put(CONTINUED).put("to ").typed(body, operands[first]);
                self.bracketed(body, &operands[first + 1..])
            }
            (Op::LandingPad, _) => self.landing_pad(body, inst),
            (Op::CatchPad | Op::CleanupPad, [parent, arguments @ ..]) => {
                self.put(" within ").value(body, *parent).bracketed(body, arguments)
            }
            (Op::CatchSwitch { to_caller }, [parent, rest @ ..]) => {
                let (handlers, unwind) = rest.split_at(rest.len() - usize::from(!to_caller));
                self.put(" within ").value(body, *parent).bracketed(body, handlers);
                self.unwind(body, unwind)
            }
            (Op::CatchRet, &[pad, destination]) => {
                self.put(" from ").value(body, pad).put(" to ").typed(body, destination)
            }
            (Op::CleanupRet, [pad, unwind @ ..]) => {
                self.put(" from ").value(body, *pad).unwind(body, unwind)
            }
            (Op::Switch, _) => {
                self.put(" ").typed_list(body, &operands[..2]).put(" [");
                for case in operands[2..].chunks(2) {
                    self.put("\n    ").typed_list(body, case);
                }
                self.put("\n  ]")
            }
            (Op::IndirectBr, [address, destinations @ ..]) => {
                self.put(" ").typed(body, *address).put(",").bracketed(body, destinations)
            }
            (Op::Ret, []) => self.put(" void"),
            (_, []) => self,
            _ => self.put(" ").typed_list(body, operands),
        }
    }

    fn phi(&mut self, body: &Body<'_>, inst: &Inst) -> &mut Self {
        let mut incoming: SmallVec<[_; 8]> = body.incoming(inst).collect();
        incoming.arrange_by_key(|&(_, block)| self.style.block_rank(block));
        self.put(" ").ty(inst.ty).put(" ").list(incoming, |p, (value, block)| {
            p.put("[ ").value(body, value).put(", ").local(Value::Block(block)).put(" ]")
        })
    }

    fn access(&mut self, body: &Body<'_>, operands: &[Value], access: Access) -> &mut Self {
        self.typed_list(body, operands).orderings(access);
        self.put(", align ").number(access.align.bytes())
    }

    fn orderings(&mut self, access: Access) -> &mut Self {
        if access.ordering.is_none() {
            return self;
        }
        let module = self.module;
        let scope = access.sync_scope.map(|scope| &module.texts[scope]);
        if let Some(scope) = scope.filter(|scope| !scope.is_empty()) {
            self.put(" syncscope(").string(scope).put(")");
        }
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            self.put(" ").put(ordering.ll());
        }
        self
    }

    fn member_access(
        &mut self,
        body: &Body<'_>,
        (values, indices): (&[Value], &[Value]),
    ) -> &mut Self {
        self.put(" ").typed_list(body, values);
        for &index in indices {
            let index = self.module.as_int(index).unwrap_or(0);
            self.put(", ").number(index);
        }
        self
    }

    fn unwind(&mut self, body: &Body<'_>, destination: &[Value]) -> &mut Self {
        match destination {
            [] => self.put(" unwind to caller"),
            _ => self.put(" unwind ").typed_list(body, destination),
        }
    }

    fn landing_pad(&mut self, body: &Body<'_>, inst: &Inst) -> &mut Self {
        let module = self.module;
        self.put(" ").ty(inst.ty);
        if inst.flags.contains(Flags::CLEANUP) {
            self.put(CONTINUED).put("cleanup");
        }
        for &clause in body.operands(inst) {
            let filter = matches!(module.types[module.type_of(body, clause)], Type::Array { .. });
            self.put(CONTINUED).put(if filter { "filter " } else { "catch " }).typed(body, clause);
        }
        self
    }

    /// `call_site`
    fn call(&mut self, body: &Body<'_>, inst: &Inst, id: CallId) -> &mut Self {
        let module = self.module;
        let call = &body.calls[id];
        let attributes = &module.attributes[call.attributes];
        let callee = body.operands(inst)[0];
        let variadic = module.types.signature(call.signature).is_some_and(|ty| ty.variadic);

        self.calling_conv(call.calling_conv).attributes(attributes.result);
        if let Type::Ptr(space) = module.types[module.type_of(body, callee)]
            && !matches!(inst.op, Op::CallBr(_))
        {
            self.code_address_space(space);
        }
        self.put(" ").ty(if variadic { call.signature } else { inst.ty });
        let arguments = body.call_args(inst, id);
        self.put(" ").value(body, callee).put("(");
        self.list(arguments.iter().enumerate(), |p, (index, &argument)| {
            p.ty(module.type_of(body, argument)).attributes(attributes.param(index));
            p.put(" ").value(body, argument)
        });
        self.close_params(arguments.len(), variadic && call.tail == Some(TailKind::MustTail));
        self.grouped_attributes(attributes.function);

        let last = call.bundles.range().len().saturating_sub(1);
        for (index, (tag, operands)) in body.call_bundles(inst, id).enumerate() {
            self.facet(Facet::Bundle(tag), |p| {
                p.put(if index == 0 { " [ " } else { ", " }).string(&module.texts[tag]);
                p.put("(").typed_list(body, operands).put(if index == last { ") ]" } else { ")" })
            });
        }
        self
    }

    /// `debug_record`
    fn record(&mut self, body: &Body<'_>, inst: &Inst, id: RecordId) -> &mut Self {
        let record = &body.records[id];
        let (values, address) = body.record_operands(inst, id);
        self.put("#dbg_").word(record.kind.ll()).put("(");
        if record.kind == RecordKind::Label {
            self.node_name(record.variable);
        } else {
            if record.is_list {
                self.put("!DIArgList(").typed_list(body, values).put(")");
            } else {
                self.record_value(body, values.first().copied());
            }
            self.put(", ").node_name(record.variable).put(", ").di_expression(record.expression);
        }
        if let Some(assignment) = record.assignment {
            self.put(", ").node_name(assignment.id).put(", ").record_value(body, address);
            self.put(", ").di_expression(assignment.address_expression);
        }
        match inst.location {
            Some(location) => self.put(", ").node_name(location).put(")"),
            None => self.put(", !{})"),
        }
    }

    fn record_value(&mut self, body: &Body<'_>, value: Option<Value>) -> &mut Self {
        match value {
            Some(value) => self.typed(body, value),
            None => self.put("!{}"),
        }
    }
}
