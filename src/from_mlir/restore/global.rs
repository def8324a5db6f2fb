//! The cargo of variables, functions, aliases and ifuncs.

use std::mem;

use super::decode::{Cargo, find};
use super::is_named;
use crate::from_mlir::{Builder, Built};
use crate::ir::{Attachment, GlobalId, GlobalKind, MdId, MdValue, Symbol};
use crate::mlir::dialect::carrier::{self, cargo, key};
use crate::mlir::dialect::{Key, Opcode};
use crate::mlir::document::{Attr, Operation};
use crate::vocabulary::{CallingConv, DllStorage, Linkage, Sanitizer, ThreadLocal};

impl<'a> Builder<'_, 'a> {
    /// The global that `operation` defines or describes.
    fn subject_of(&self, operation: &Operation) -> Built<Option<GlobalId>> {
        let document = self.document;
        Ok(match operation.code() {
            Opcode::Ctors => self.find_symbol(b"llvm.global_ctors"),
            Opcode::Dtors => self.find_symbol(b"llvm.global_dtors"),
            Opcode::Func | Opcode::Global | Opcode::Alias | Opcode::IFunc => {
                document.property(operation, Key::SymName).and_then(|name| self.defined_as(name))
            }
            _ if is_named(document, operation, carrier::operation::SYMBOL) => {
                let name =
                    find(self.cargo(operation), key::SYMBOL).and_then(|it| document.symbol(it));
                let id = name.and_then(|name| self.find_symbol(&name));
                Some(id.ok_or_else(|| self.malformed(key::SYMBOL))?)
            }
            _ => None,
        })
    }

    /// Restores what the users of a symbol need to know of it.
    pub(super) fn restore_shell(&mut self, operation: &Operation) -> Built {
        self.offset = operation.offset();
        let Some(id) = self.subject_of(operation)? else { return Ok(()) };
        let read =
            |this: &mut Self, attr| this.read_number(attr).filter(|&space: &u32| space < 1 << 24);
        if let Some(space) = self.carried(self.cargo(operation), cargo::ADDRESS_SPACE, read)? {
            self.module.globals[id].properties.address_space = space;
        }
        self.find_carried_tags(id, operation)
    }

    pub(super) fn restore_global(&mut self, operation: &Operation) -> Built {
        let cargo = self.cargo(operation);
        let Some(id) = self.subject_of(operation)?.filter(|_| !cargo.is_empty()) else {
            return Ok(());
        };
        self.restore_properties(id, cargo)?;
        let added = self.carried(cargo, cargo::METADATA, Self::read_attachments)?;
        let exact =
            self.carried(cargo, cargo::EXACT, |this, it| this.read_list(it, Self::read_node))?;
        let mut all = mem::take(&mut self.module.globals[id].attachments);
        self.restore_attachments(&mut all, added.unwrap_or_default(), &exact.unwrap_or_default());
        self.module.globals[id].attachments = all;

        let placeholder = GlobalKind::Alias(self.address(id));
        let mut kind = mem::replace(&mut self.module.globals[id].kind, placeholder);
        let restored = self.restore_kind(id, cargo, &mut kind);
        self.module.globals[id].kind = kind;
        restored
    }

    /// `added` take the place of all of their kinds, and each of `exact` that of its twin.
    pub(super) fn restore_attachments(
        &self,
        all: &mut Vec<Attachment>,
        added: Vec<Attachment>,
        exact: &[MdId],
    ) {
        let mut rest = &mut all[..];
        for &node in exact {
            let twin = MdValue::Node(self.carried.twins.get(&node).copied().unwrap_or(node));
            if let Some(at) = rest.iter().position(|attachment| attachment.value == twin) {
                rest[at].value = MdValue::Node(node);
                rest = &mut rest[at + 1..];
            }
        }
        all.retain(|held| added.iter().all(|it| it.kind != held.kind));
        all.extend(added);
    }

    fn restore_properties(&mut self, id: GlobalId, cargo: Cargo<'_, '_>) -> Built {
        let mut own = self.module.globals[id].properties.clone();
        own.thread_local = self
            .carried_word(cargo, cargo::THREAD_LOCAL, ThreadLocal::from_ll)?
            .or(own.thread_local);
        own.dll_storage =
            self.carried_word(cargo, cargo::DLL_STORAGE, DllStorage::from_ll)?.or(own.dll_storage);
        own.linkage =
            self.carried_word(cargo, cargo::LINKAGE, Linkage::from_ll)?.unwrap_or(own.linkage);
        own.partition = self.carried(cargo, cargo::PARTITION, Self::read_text)?.or(own.partition);
        own.section = self.carried(cargo, cargo::SECTION, Self::read_text)?.or(own.section);
        own.preferred_align =
            self.carried(cargo, cargo::PREFERRED_ALIGN, Self::read_align)?.or(own.preferred_align);
        self.module.globals[id].properties = own;
        Ok(())
    }

    fn restore_kind(
        &mut self,
        id: GlobalId,
        cargo: Cargo<'_, '_>,
        kind: &mut GlobalKind<'a>,
    ) -> Built {
        let constant = |this: &mut Self, name| this.carried(cargo, name, Self::read_constant);
        match kind {
            GlobalKind::Function(function) => {
                let signature = self.module.types.signature(self.module.globals[id].value_type);
                let arity = signature.map_or(0, |signature| signature.params.len());
                function.attributes = self.restored_list(cargo, function.attributes, arity)?;
                let convention = self.carried(cargo, cargo::CONVENTION, Self::read_number)?;
                function.calling_conv = convention.map_or(function.calling_conv, CallingConv);
                function.prefix = constant(self, cargo::PREFIX)?.or(function.prefix);
                function.prologue = constant(self, cargo::PROLOGUE)?.or(function.prologue);
                function.personality = match find(cargo, cargo::PERSONALITY) {
                    Some(Attr::Unit) => None,
                    _ => constant(self, cargo::PERSONALITY)?.or(function.personality),
                };
            }
            GlobalKind::Variable(variable) => {
                if let Some(ty) = self.carried(cargo, cargo::TYPE, Self::read_type)? {
                    self.module.globals[id].value_type = ty;
                }
                let own = variable.attributes;
                let attributes =
                    self.carried(cargo, cargo::ATTRIBUTES, |this, it| this.read_set(own, it))?;
                variable.attributes = attributes.unwrap_or(own);
                variable.constant |= find(cargo, cargo::CONSTANT).is_some();
                variable.externally_initialized |=
                    find(cargo, cargo::EXTERNALLY_INITIALIZED).is_some();
                variable.initializer = constant(self, cargo::INITIALIZER)?.or(variable.initializer);
                if let Some(model) = self.carried(cargo, cargo::CODE_MODEL, Self::read_text)? {
                    variable.code_model = Some(model);
                }
                let sanitizer = |this: &mut Self, it| Sanitizer::from_ll(&this.read_text(it)?);
                let sanitizers = self
                    .carried(cargo, cargo::SANITIZERS, |this, it| this.read_list(it, sanitizer))?;
                variable.sanitizers.extend(sanitizers.into_iter().flatten());
                if let Some(aliasee) = constant(self, cargo::ALIASEE)? {
                    *kind = GlobalKind::Alias(aliasee);
                } else if let Some(resolver) = constant(self, cargo::RESOLVER)? {
                    *kind = GlobalKind::IFunc(resolver);
                }
            }
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
        }
        Ok(())
    }

    /// Takes their names from the globals that had none.
    pub(super) fn number_nameless(&mut self, contents: &[Operation]) {
        let is_nameless = |it: &&Operation| find(self.cargo(it), cargo::NAMELESS).is_some();
        let ids = contents.iter().filter(is_nameless).filter_map(|it| self.subject_of(it).ok()?);
        for (number, id) in (0..).zip(Vec::from_iter(ids)) {
            self.module.globals[id].name = Symbol::Numbered(number);
        }
    }
}
