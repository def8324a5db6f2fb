//! Calls and invokes.

use super::attributes::ValueAttrs;
use super::writer::{Label, TypeOf, Writer, put};
use crate::diag::{Code, printable};
use crate::emit::text::Quoted;
use crate::ir::{
    AttrList, AttrListId, AttrSetId, BlockId, CallId, ConstKind, GlobalId, Inst, InstId, Op,
    TypeId, Value, find_attachment,
};
use crate::vocabulary::dialect_metadata::NamedMd;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CallingConv, MdKind};

/// A call or invoke, taken apart.
#[derive(Clone, Copy)]
pub struct Site<'c> {
    pub block: BlockId,
    pub id: InstId,
    pub inst: &'c Inst,
    pub call: CallId,
    pub callee: Value,
    pub args: &'c [Value],
    pub attributes: &'c AttrList,
    /// Those of the callee's declaration, which hold even where the call's own are lost.
    pub declared: &'c AttrList,
}

impl<'c> Writer<'c> {
    pub fn call(&mut self, block: BlockId, id: InstId, inst: &'c Inst, call: CallId) {
        let (module, body) = (self.module, self.body);
        let callee = body.operands(inst)[0];
        let function =
            module.as_global(callee).and_then(|global| module.globals[global].function());
        let site = Site {
            block,
            id,
            inst,
            call,
            callee,
            args: body.call_args(inst, call),
            attributes: &module.attributes[body.calls[call].attributes],
            declared: &module.attributes
                [function.map_or(AttrListId::EMPTY, |function| function.attributes)],
        };
        match callee.as_const().map(|callee| &module.constants[callee].kind) {
            Some(ConstKind::Asm(asm)) => self.inline_asm(&site, asm),
            Some(ConstKind::Global(global))
                if module.globals[*global].intrinsic_name().is_some() =>
            {
                self.intrinsic_call(&site)
            }
            _ => self.plain_call(&site),
        }
    }

    /// Writes `llvm.call` or `llvm.invoke`.
    pub fn plain_call(&mut self, site: &Site<'c>) {
        let call = &self.body.calls[site.call];
        let is_invoke = matches!(site.inst.op, Op::Invoke(_));
        self.start_line(self.values.result(site.id));
        put!(self, if is_invoke { "llvm.invoke " } else { "llvm.call " });
        self.put_calling_conv(call.calling_conv, "call");
        if let Some(tail) = call.tail {
            put!(self, tail.mlir(), " ");
        }
        let symbol = self.callee_symbol(site);
        match symbol {
            Some(symbol) => put!(self, symbol, "("),
            None => put!(self, site.callee, "("),
        }
        self.put_values(site.args);
        put!(self, ")");
        if is_invoke {
            self.put_destinations(site);
        }
        if self.module.types.signature(call.signature).is_some_and(|signature| signature.variadic) {
            put!(self, " vararg(", call.signature, ")");
        } else if is_invoke && symbol.is_none() && !self.cx.has(Feature::IndirectInvokeType) {
            self.put_invoke_type(site);
        }
        self.put_bundles(site);
        match self.cx.attributes.on_call(site.attributes.function).filter(|_| !is_invoke) {
            Some(spelled) => {
                self.dict.extend(&spelled.dict);
                self.lose_attributes(
                    site.attributes.function,
                    spelled.lost.iter().copied(),
                    "call",
                    site.declared.function,
                );
                self.take_fast_math();
                self.take_alias_metadata();
                self.take_mmra();
            }
            None => {
                self.lose_attribute_set(site.attributes.function, "call", site.declared.function);
                self.take_weights_entry(2);
            }
        }
        self.put_dict();
        put!(self, " : ");
        if symbol.is_none() {
            put!(self, TypeOf(site.callee), ", ");
        }
        self.put_call_type(site);
        self.end_line(site.inst.location);
    }

    /// Writes the keyword and a space, or nothing for the default.
    #[inline]
    pub fn put_calling_conv(&mut self, convention: CallingConv, on: &'static str) {
        match convention.mlir() {
            _ if convention == CallingConv::C => {}
            Some(keyword) => put!(self, keyword, " "),
            None => self.lose_calling_conv(convention, on),
        }
    }

    fn lose_calling_conv(&mut self, convention: CallingConv, on: &'static str) {
        self.findings.ledger.warn(
            Code::LostAttribute,
            convention.ll().unwrap_or("cc"),
            on,
            self.left.offset,
        );
    }

    /// The symbol that the operation can name; any other callee is called through its address.
    fn callee_symbol(&mut self, site: &Site<'c>) -> Option<GlobalId> {
        let id = self.module.as_global(site.callee)?;
        let callee = &self.module.globals[id];
        // LLVM asks for no location on a call that it cannot inline; MLIR asks on any direct one.
        let needs_location = self.located
            && site.inst.location.is_none()
            && callee.body().is_some()
            && find_attachment(&callee.attachments, MdKind::Dbg).is_some();
        if needs_location
            && !callee.properties.linkage.is_replaceable()
            && self.cx.options.mlir_version < NamedMd::ModuleFlags.since()
        {
            self.refuse("a call that needs no location only because of `SemanticInterposition`");
        }
        let is_ifunc = || matches!(site.inst.op, Op::Call(_)) && self.cx.resolver(id).is_some();
        let fits = callee.value_type == self.body.calls[site.call].signature;
        (fits && (callee.function().is_some() || is_ifunc()) && !needs_location).then_some(id)
    }

    fn put_destinations(&mut self, site: &Site<'c>) {
        let [.., Value::Block(normal), Value::Block(unwind)] = *self.body.operands(site.inst)
        else {
            return;
        };
        put!(self, " to ");
        match self.values.detour(site.block) {
            Some(detour) => put!(self, Label(detour)),
            None => self.put_successor(site.block, normal),
        }
        put!(self, " unwind ");
        self.put_successor(site.block, unwind);
    }

    /// Spells out the type of an indirect invoke that passes block arguments, which the exporter
    /// would take for the callee's. It must be variadic, which on x86-64 passes the same way.
    fn put_invoke_type(&mut self, site: &Site<'c>) {
        let passes = |to| self.edges.arguments(site.block, to).len > 0;
        if !self.body.successors(site.block).any(passes) {
            return;
        }
        if !self.cx.is_x86_64() {
            self.refuse("an indirect `invoke` of which a destination has a phi");
        }
        self.findings.ledger.lose("function type", "call", site.inst.offset);
        put!(self, " vararg(!llvm.func<", site.inst.ty, " (");
        site.args.iter().for_each(|&arg| put!(self, TypeOf(arg), ", "));
        put!(self, "...)>)");
    }

    /// Writes ` ["deopt"(%a : i32)]`.
    #[inline]
    pub fn put_bundles(&mut self, site: &Site<'c>) {
        if self.body.calls[site.call].bundles.len == 0 {
            return;
        }
        if !self.cx.has(Feature::OperandBundles) {
            return self.lose_bundles(site);
        }
        put!(self, " [");
        self.put_each(self.body.call_bundles(site.inst, site.call), |w, (tag, operands)| {
            put!(w, Quoted(&w.module.texts[tag]), "(");
            if !operands.is_empty() {
                w.put_typed_values(operands);
            }
            put!(w, ")");
        });
        put!(self, "]");
    }

    /// Counts the bundles of a call that cannot hold them, or refuses it if it would then be wrong.
    pub fn lose_bundles(&mut self, site: &Site<'c>) {
        for (tag, _) in self.body.call_bundles(site.inst, site.call) {
            let tag = &*self.module.texts[tag];
            if matches!(tag, b"clang.arc.attachedcall" | b"ptrauth" | b"preallocated" | b"funclet")
            {
                self.refuse(format!("the operand bundle `\"{}\"` on this call", printable(tag)));
            }
            self.findings.ledger.warn(Code::LostBundle, tag, "operand bundle", site.inst.offset);
        }
    }

    /// Writes `(i32 {llvm.noundef}) -> (i8 {llvm.signext})`.
    pub fn put_call_type(&mut self, site: &Site<'c>) {
        let holds_attributes = self.cx.has(Feature::CallSiteAttributes);
        if !holds_attributes {
            self.check_passing(site);
            self.lose_value_attributes(site);
        }
        put!(self, "(");
        self.put_each(site.args.iter().enumerate(), |w, (index, &arg)| {
            put!(w, TypeOf(arg));
            if holds_attributes {
                w.put_value_attributes(
                    site.attributes.param(index),
                    "argument",
                    site.declared.param(index),
                );
            }
        });
        put!(self, ") -> ");
        let result = &self.cx.attributes.on_value(site.attributes.result).text;
        let bracketed = site.inst.ty == TypeId::VOID || (holds_attributes && !result.is_empty());
        put!(self, if bracketed { "(" } else { "" });
        if site.inst.ty != TypeId::VOID {
            put!(self, site.inst.ty);
            if holds_attributes {
                self.put_value_attributes(
                    site.attributes.result,
                    "call result",
                    site.declared.result,
                );
            }
        } else if holds_attributes {
            self.lose_attribute_set(site.attributes.result, "call result", site.declared.result);
        }
        put!(self, if bracketed { ")" } else { "" });
    }

    /// Writes the attributes of an argument or result, and counts those that have no form.
    #[inline]
    pub fn put_value_attributes(&mut self, set: AttrSetId, on: &'static str, declared: AttrSetId) {
        if set != AttrSetId::EMPTY {
            let spelled = self.cx.attributes.on_value(set);
            self.put_spelled_attributes(set, spelled, on, declared);
        }
    }

    #[inline]
    pub fn put_spelled_attributes(
        &mut self,
        set: AttrSetId,
        spelled: &ValueAttrs,
        on: &'static str,
        declared: AttrSetId,
    ) {
        if let Some(lacking) = spelled.lacking {
            self.refuse(lacking);
        }
        put!(self, &spelled.text[..]);
        self.lose_attributes(set, spelled.lost.iter().copied(), on, declared);
    }

    /// Counts all the attributes of a call's arguments and result.
    pub fn lose_value_attributes(&mut self, site: &Site<'c>) {
        for (index, &set) in site.attributes.params.iter().enumerate() {
            self.lose_attribute_set(set, "argument", site.declared.param(index));
        }
        self.lose_attribute_set(site.attributes.result, "call result", site.declared.result);
    }

    /// Refuses a call whose arguments would go to the wrong place without its own attributes.
    fn check_passing(&mut self, site: &Site<'c>) {
        use AttrKind::{ByVal, InAlloca, InReg, Nest, Preallocated, StructRet};
        let sets = &self.module.attributes;
        // There, a result's address is passed as any other first argument.
        let plain_sret = self.cx.is_x86_64();
        for (index, &set) in site.attributes.params.iter().enumerate() {
            for kind in [ByVal, InAlloca, InReg, Nest, Preallocated, StructRet] {
                let exempt = kind == StructRet && plain_sret;
                if sets.has(set, kind) && !sets.has(site.declared.param(index), kind) && !exempt {
                    self.refuse(format!(
                        "`{}` on an argument that the callee does not declare",
                        kind.ll()
                    ));
                }
            }
        }
    }

    /// Counts what only `llvm.call` can hold of a call: its marker, convention and attributes.
    pub fn lose_call_properties(&mut self, site: &Site<'c>) {
        let call = &self.body.calls[site.call];
        if let Some(tail) = call.tail {
            self.findings.ledger.lose(tail.ll(), "call", site.inst.offset);
        }
        self.lose_convention_and_attributes(site);
    }

    pub fn lose_convention_and_attributes(&mut self, site: &Site<'c>) {
        let convention = self.body.calls[site.call].calling_conv;
        if convention != CallingConv::C {
            self.lose_calling_conv(convention, "call");
        }
        self.lose_attribute_set(site.attributes.function, "call", site.declared.function);
    }
}
