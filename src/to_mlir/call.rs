//! Calls and invokes.

use smallvec::SmallVec;

use super::guards::CallGuard;
use super::types::ty;
use super::writer::Writer;
use crate::diag::{Lost, Site};
use crate::ir::{
    self, AttrList, AttrSetId, BlockId, CallId, ConstKind, GlobalId, GlobalKind, Inst, InstId, Run,
    TypeId, Value, find_attachment,
};
use crate::mlir::dialect::{CONVENTIONS, Key, Row, llvm};
use crate::mlir::op::{self, Attr, Op, Successor};
use crate::vocabulary::{CallingConv, MdKind};

/// A call or invoke, taken apart.
#[derive(Clone, Copy)]
pub struct Call<'c> {
    pub function: GlobalId,
    pub block: BlockId,
    pub id: InstId,
    pub inst: &'c Inst,
    pub call: CallId,
    pub details: &'c ir::Call,
    pub callee: Value,
    pub args: &'c [Value],
    pub attributes: &'c AttrList,
}

impl Call<'_> {
    pub fn argument(&self, index: usize) -> Site {
        Site::Argument(self.function, self.id, index as u32)
    }

    pub fn result(&self) -> Site {
        Site::CallResult(self.function, self.id)
    }
}

impl<'c> Writer<'c> {
    /// `None` if the call is left out.
    pub fn call(&mut self, block: BlockId, id: InstId, inst: &'c Inst, call: CallId) -> Option<Op> {
        let (module, body) = (self.module, self.body);
        let (callee, details) = (body.operands(inst)[0], &body.calls[call]);
        let (args, attributes) =
            (body.call_args(inst, call), &module.attributes[details.attributes]);
        let call = Call {
            function: self.global,
            block,
            id,
            inst,
            call,
            details,
            callee,
            args,
            attributes,
        };
        match callee.as_const().map(|callee| &module.constants[callee].kind) {
            Some(ConstKind::Asm(asm)) => Some(self.inline_asm(&call, asm)),
            Some(&ConstKind::Global(global))
                if module.globals[global].intrinsic_name().is_some() =>
            {
                self.intrinsic_call(&call)
            }
            _ => Some(self.plain_call(&call)),
        }
    }

    /// Starts `llvm.call` or `llvm.invoke`.
    pub fn plain_call(&mut self, call: &Call<'c>) -> Op {
        let is_invoke = call.inst.op.is_terminator();
        let symbol = self.callee_symbol(call);
        let guard = symbol.map_or(CallGuard::None, |callee| self.call_guard(call, callee));
        let symbol = symbol.filter(|_| guard != CallGuard::ByAddress);
        let pointer = symbol.is_none().then_some(call.callee);
        let mut op = Op::new(if is_invoke { &llvm::INVOKE } else { &llvm::CALL });
        op.operands = self.list(pointer.into_iter().chain(call.args.iter().copied()));
        if is_invoke {
            op.successors = self.destinations(call);
        }
        self.take_bundles(call, &mut op);
        symbol.into_iter().for_each(|symbol| self.set_symbol(Key::Callee, symbol));
        if guard == CallGuard::NoInline {
            self.guard_with(Key::NO_INLINE);
        }
        self.take_convention(call.details.calling_conv);
        if let Some(tail) = call.details.tail {
            self.set_case(Key::TailCallKind, tail.mlir());
        }
        let signature = call.details.signature;
        if self.module.types.signature(signature).is_some_and(|signature| signature.variadic) {
            self.ops.set(Key::VarCalleeType, Attr::Type(ty(signature)));
        }
        let set = call.attributes.function;
        match self.cx.attributes.calls[set].as_ref().filter(|_| !is_invoke) {
            Some(made) => {
                self.ops.properties.extend_from_slice(&made.properties);
                self.lose_attributes(set, made.lost.iter().copied(), self.left.site);
                self.take_mmra();
            }
            None => {
                self.lose_attribute_set(set, self.left.site);
                self.take_weights(2);
            }
        }
        self.take_value_attributes(call, op.row);
        op
    }

    #[inline(always)]
    pub fn take_convention(&mut self, convention: CallingConv) {
        match convention {
            CallingConv::C => {}
            _ if convention.mlir().is_none() => self.lose(Lost::Convention(convention)),
            CallingConv(number) => {
                self.ops.set(Key::CConv, Attr::Case(&CONVENTIONS, number.into()))
            }
        }
    }

    /// The symbol that the operation can name; any other callee is called through its address.
    fn callee_symbol(&self, call: &Call<'c>) -> Option<GlobalId> {
        let id = self.module.as_global(call.callee)?;
        let callee = &self.module.globals[id];
        // LLVM asks for no location on a call that it cannot inline; MLIR asks on any direct one.
        let needs_location = self.located
            && call.inst.location.is_none()
            && callee.body().is_some()
            && find_attachment(&callee.attachments, MdKind::Dbg).is_some();
        let can_be_named = match callee.kind {
            GlobalKind::Function(_) => !needs_location,
            GlobalKind::IFunc(_) => !call.inst.op.is_terminator(),
            _ => false,
        };
        (can_be_named && callee.value_type == call.details.signature).then_some(id)
    }

    fn destinations(&mut self, call: &Call<'c>) -> Run {
        let [.., Value::Block(normal), Value::Block(unwind)] = *self.body.operands(call.inst)
        else {
            return Run::default();
        };
        let Some(&block) = self.values.detours.get(&call.block) else {
            return self.successors(call.block, [normal, unwind]);
        };
        let first = self.ops.successors.len();
        self.ops.successors.push(Successor { block, operands: Run::default() });
        self.successors(call.block, [unwind]);
        Run::between(first, self.ops.successors.len())
    }

    /// Adds the operands of the bundles to those of `op`, which has no properties yet.
    #[inline(always)]
    pub fn take_bundles(&mut self, call: &Call<'c>, op: &mut Op) {
        if call.details.bundles.len > 0 {
            self.take_some_bundles(call, op);
        }
    }

    #[cold]
    fn take_some_bundles(&mut self, call: &Call<'c>, op: &mut Op) {
        let (module, body) = (self.module, self.body);
        let bundles = || body.call_bundles(call.inst, call.call);
        if !op.row.has(Key::BundleTags, self.cx.release) {
            return bundles().for_each(|(tag, _)| self.lose(Lost::Bundle(tag)));
        }
        let bundled = self.list(bundles().flat_map(|bundle| bundle.1).copied());
        let all = [self.ops.list(op.operands), self.ops.list(bundled)].concat();
        op.operands = self.ops.new_list(all);
        let sizes = self.ops.pool.ints(op::TypeId::I32, bundles().map(|it| it.1.len() as i64));
        let tags = self.ops.pool.strings(bundles().map(|(tag, _)| &module.texts[tag]));
        self.ops.set(Key::BundleSizes, sizes);
        self.ops.set(Key::BundleTags, tags);
    }

    /// Takes the attributes of the arguments and the result, for an operation that has them all.
    #[inline(always)]
    pub fn take_value_attributes(&mut self, call: &Call<'c>, row: &Row) {
        let AttrList { params, result, .. } = call.attributes;
        if params.is_empty() && *result == AttrSetId::EMPTY {
            return;
        }
        if !row.has(Key::ArgAttrs, self.cx.release) {
            for (index, &set) in params.iter().enumerate() {
                self.lose_attribute_set(set, call.argument(index));
            }
            return self.lose_attribute_set(*result, call.result());
        }
        self.take_argument_attributes(call, 0..call.args.len());
        self.take_result_attributes(call);
    }

    /// Takes those of the arguments at `positions`, which are the operation's operands.
    #[inline]
    pub fn take_argument_attributes(
        &mut self,
        call: &Call<'c>,
        positions: impl Iterator<Item = usize>,
    ) {
        let mut dicts = SmallVec::<[Attr; 8]>::new();
        for index in positions {
            dicts.push(self.take_dict(call.attributes.param(index), call.argument(index)));
        }
        self.set_dicts(Key::ArgAttrs, &dicts);
    }

    #[inline(always)]
    pub fn take_result_attributes(&mut self, call: &Call<'c>) {
        if call.inst.ty == TypeId::VOID {
            return self.lose_attribute_set(call.attributes.result, call.result());
        }
        let dict = self.take_dict(call.attributes.result, call.result());
        self.set_dicts(Key::ResAttrs, &[dict]);
    }

    /// The attributes of an argument or result. Loses those that have no form.
    #[inline(always)]
    pub fn take_dict(&mut self, set: AttrSetId, site: Site) -> Attr {
        let made = &self.cx.attributes.values[set];
        self.lose_attributes(set, made.lost.iter().copied(), site);
        made.dict
    }

    /// Sets a list of dictionaries, unless all are empty.
    #[inline(always)]
    pub fn set_dicts(&mut self, key: Key, dicts: &[Attr]) {
        if !dicts.iter().all(Attr::is_empty_dict) {
            let list = self.ops.pool.array(dicts.iter().copied());
            self.ops.set(key, list);
        }
    }

    /// Loses what only `llvm.call` can hold of a call: its marker, convention and attributes.
    pub fn lose_call_properties(&mut self, call: &Call<'c>) {
        call.details.tail.into_iter().for_each(|tail| self.lose(Lost::Tail(tail)));
        self.lose_convention_and_attributes(call);
    }

    pub fn lose_convention_and_attributes(&mut self, call: &Call<'c>) {
        if call.details.calling_conv != CallingConv::C {
            self.lose(Lost::Convention(call.details.calling_conv));
        }
        self.lose_attribute_set(call.attributes.function, self.left.site);
    }
}
