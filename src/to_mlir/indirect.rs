//! Aliases and ifuncs, and what stands for them in a release that has neither.

use super::leftovers::Leftovers;

use super::writer::{Piece, Writer, put};
use crate::diag::Code;
use crate::emit::text::{append, push_symbol};
use crate::ir::{
    AttrListId, ConstId, Entity, Global, GlobalId, GlobalKind, Signature, Type, TypeId, Value,
};
use crate::vocabulary::dialect::IFUNC_SLOT;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CallingConv, Flags, UnnamedAddr};

impl<'c> Writer<'c> {
    /// Writes an alias or an ifunc.
    pub fn indirect_symbol(&mut self, global: &'c Global<'c>, out: &mut Vec<u8>) {
        let (cx, id) = (self.cx, self.global);
        self.left = Leftovers::new("global", global.offset, Flags::empty(), &global.attachments);
        if cx.replaced_alias(id).is_some() {
            return self.lose("alias", None);
        }
        let mut aliasee = None;
        match (cx.resolver(id), &global.kind) {
            _ if cx.left_out[id] => self.put_declaration(global),
            (Some(resolver), _) => self.put_ifunc(global, resolver),
            (None, &GlobalKind::Alias(value)) if cx.has(Feature::Aliases) => {
                put!(self, "  llvm.mlir.alias ");
                self.put_symbol_keywords(global);
                put!(self, id);
                self.take_linking(global);
                self.put_dict();
                put!(self, " : ", global.value_type);
                aliasee = Some(value);
            }
            (None, _) if self.put_forwarder(global).is_some() => {}
            _ if global.properties.linkage.is_local() => self.refuse("an `alias` of a weak symbol"),
            _ => self.refuse("an `alias` that other modules can see"),
        }
        self.finish_global(aliasee, out);
    }

    fn put_ifunc(&mut self, global: &Global<'_>, resolver: ConstId) {
        let symbol = self.module.as_global(Value::Const(resolver));
        let Some(symbol) = symbol.filter(|&symbol| !self.cx.left_out[symbol]) else {
            return self.refuse("an `ifunc` whose resolver is not a defined symbol");
        };
        if self.cx.is_displaced(symbol) {
            self.refuse("an `ifunc` whose resolver is outside the program's address space");
        }
        if matches!(global.kind, GlobalKind::Alias(_)) {
            self.lose("alias", None);
        }
        if global.properties.thread_local.is_some() {
            self.lose("thread_local", Some(Code::LostSymbolProperty));
        }
        if !self.cx.has(Feature::IFuncs) {
            return match self.forwardable(global, symbol) {
                Some(signature) => self.put_stub(global, signature, symbol),
                None => self.refuse("`ifunc`"),
            };
        }
        put!(self, "  llvm.mlir.ifunc ", global.properties.linkage.mlir(), " ");
        self.put_visibility(global);
        self.put_unnamed_addr(global);
        put!(
            self,
            self.global,
            " : ",
            global.value_type,
            ", ",
            self.module.constants[resolver].ty,
            " ",
            symbol
        );
        if global.properties.address_space != 0 {
            self.dict.entry("address_space", |out| {
                append!(out, global.properties.address_space, " : i32")
            });
        }
        self.take_linking(global);
        self.put_dict();
    }

    /// The signature of an ifunc that a stub can stand for.
    ///
    /// An ifunc does not say how its arguments are passed. On x86-64, a tail call forwards whole
    /// registers of these types and the stack untouched, and the loader passes a resolver nothing.
    fn forwardable(&self, global: &Global<'_>, resolver: GlobalId) -> Option<&'c Signature> {
        let module = self.module;
        let signature = module.types.signature(global.value_type)?;
        let is_plain = |&ty: &TypeId| {
            matches!(module.types[ty], Type::Int(32 | 64) | Type::Ptr(0))
                || ty == TypeId::FLOAT
                || ty == TypeId::DOUBLE
        };
        let asks = module.globals[resolver]
            .function()
            .and(module.types.signature(module.globals[resolver].value_type))?;
        let fits =
            self.cx.is_x86_64() && !signature.variadic && signature.params.iter().all(is_plain);
        (fits && asks.params.is_empty() && !asks.variadic && asks.result == TypeId::PTR)
            .then_some(signature)
    }

    /// Writes a function that asks the resolver on its first call, as a lazily bound ifunc does,
    /// and passes every call on.
    fn put_stub(&mut self, global: &Global<'_>, signature: &Signature, resolver: GlobalId) {
        self.lose("ifunc", Some(Code::LostSymbolProperty));
        let mut slot = Vec::new();
        push_symbol(
            &mut slot,
            &self.cx.taken_names.unused(format!("{IFUNC_SLOT}{}", self.global.index())),
        );
        let slot = &slot[..];
        put!(self, "  llvm.mlir.global private ", slot, "() {alignment = 8} : !llvm.ptr {\n");
        put!(
            self,
            "    %null = llvm.mlir.zero : !llvm.ptr\n    llvm.return %null : !llvm.ptr\n  }\n"
        );

        self.values.name_arguments(signature.params.len());
        self.put_function_start(global, CallingConv::C);
        self.put_signature(global.value_type, &self.module.attributes[AttrListId::EMPTY], true);
        self.take_linking(global);
        self.put_attributes_clause();
        put!(self, " {\n    %slot = llvm.mlir.addressof ", slot, " : !llvm.ptr\n");
        put!(self, "    %null = llvm.mlir.zero : !llvm.ptr\n");
        put!(
            self,
            "    %known = llvm.load %slot atomic monotonic {alignment = 8} : !llvm.ptr -> !llvm.ptr\n"
        );
        put!(self, "    %first = llvm.icmp \"eq\" %known, %null : !llvm.ptr\n");
        put!(self, "    llvm.cond_br %first, ^resolve, ^forward(%known : !llvm.ptr)\n");
        put!(self, "  ^resolve:\n    %chosen = llvm.call ", resolver, "() : () -> !llvm.ptr\n");
        put!(
            self,
            "    llvm.store %chosen, %slot atomic monotonic {alignment = 8} : !llvm.ptr, !llvm.ptr\n"
        );
        put!(self, "    llvm.br ^forward(%chosen : !llvm.ptr)\n  ^forward(%target: !llvm.ptr):\n");
        self.put_forwarding(signature, "musttail %target", "!llvm.ptr, ");
    }

    /// Writes an alias of a function as a function that calls it, if its address does not matter.
    fn put_forwarder(&mut self, global: &Global<'_>) -> Option<()> {
        let module = self.module;
        let GlobalKind::Alias(aliasee) = global.kind else { return None };
        let id = module.as_global(Value::Const(aliasee))?;
        let (target, signature) =
            (module.globals[id].function()?, module.types.signature(global.value_type)?);
        let attributes = &module.attributes[target.attributes];
        let has =
            |set, kinds: &[AttrKind]| kinds.iter().any(|&kind| module.attributes.has(set, kind));
        let needs_own_frame = has(
            attributes.function,
            &[AttrKind::Naked, AttrKind::ReturnsTwice, AttrKind::PresplitCoroutine],
        ) || attributes
            .params
            .iter()
            .any(|&set| has(set, &[AttrKind::InAlloca, AttrKind::Preallocated]));
        let is_same = module.globals[id].value_type == global.value_type
            && !self.cx.left_out[id]
            && !self.cx.is_overridable(aliasee);
        if global.properties.unnamed_addr != Some(UnnamedAddr::Global)
            || !is_same
            || signature.variadic
            || needs_own_frame
        {
            return None;
        }
        self.lose("alias", None);
        // The aliasee's attributes say how arguments are passed. What is lost of them is its loss.
        let findings = std::mem::take(self.findings);
        self.values.name_arguments(signature.params.len());
        self.put_function_start(global, target.calling_conv);
        self.put_signature(global.value_type, attributes, true);
        *self.findings = findings;
        self.dict.extend(&self.cx.attributes.on_function(attributes.function, true)?.dict);
        self.take_linking(global);
        self.put_attributes_clause();
        put!(self, " {\n");
        let convention = target.calling_conv.mlir().unwrap_or("ccc");
        let callee = [convention.as_bytes(), b" ", self.cx.symbol(id)].concat();
        self.put_forwarding(signature, &callee[..], "");
        Some(())
    }

    /// Ends a function by calling `callee` with its own arguments and returning the result.
    fn put_forwarding(&mut self, signature: &Signature, callee: impl Piece, callee_type: &str) {
        let returns = signature.result != TypeId::VOID;
        put!(self, if returns { "    %result = " } else { "    " }, "llvm.call ", callee, "(");
        self.put_each(0..signature.params.len() as u32, |w, index| put!(w, Value::Arg(index)));
        put!(self, ") : ", callee_type, "(");
        self.put_each(&signature.params, |w, &ty| put!(w, ty));
        if returns {
            put!(self, ") -> ", signature.result, "\n    llvm.return %result : ", signature.result);
        } else {
            put!(self, ") -> ()\n    llvm.return");
        }
        put!(self, "\n  }");
    }

    /// Declares an alias or ifunc that is left out, as the function or variable that it stands for.
    fn put_declaration(&mut self, global: &Global<'_>) {
        if self.module.types.signature(global.value_type).is_some() {
            put!(self, "  llvm.func ", self.global);
            self.put_signature(
                global.value_type,
                &self.module.attributes[AttrListId::EMPTY],
                false,
            );
        } else {
            self.put_variable_start(global, false);
            put!(self, ")");
            self.put_dict();
            put!(self, " : ", global.value_type);
        }
    }
}
