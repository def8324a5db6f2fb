//! Restores what `--lossless` has carried beside the dialect, as `docs/lossless.md` says.
//!
//! 1. `table` makes the metadata nodes before anything asks for one, so that each attribute that
//!    the table names stands for the whole node.
//! 2. `operation` reads stand-ins and adds cargo to instructions; `body` then mends phis and edges.
//! 3. `global` adds cargo to symbols, once all are defined, and `variables` keeps what passes
//!    have left of debug info.
//!
//! Passes may have cloned or moved any operation, so a hint is restored only where it still holds.

mod body;
mod decode;
mod global;
mod location;
mod operation;
mod table;
mod variables;

use std::mem;

use rustc_hash::FxHashMap;

use self::decode::find;
use super::{Builder, Built};
use crate::diag::Code;
use crate::ir::{
    AsmTarget, Location, MAX_INT_BITS, MdId, MdValue, NamedMetadata, NamedStruct, Run, Symbol,
    Text, Type,
};
use crate::mlir::dialect::Opcode;
use crate::mlir::dialect::carrier::{self, PREFIX, VERSION, key, word};
use crate::mlir::dialect::discardable::GUARD;
use crate::mlir::document::{Attr, Document, Operation};
use crate::vocabulary::dialect_metadata::NamedMd;

#[derive(Default)]
pub struct Carried {
    /// Whether the module has `llvm.ll2mlir.needs_export`.
    pub is_there: bool,
    /// What each number of the table has become.
    nodes: FxHashMap<u32, MdValue>,
    /// For a node whose attribute an earlier one has too, that one.
    twins: FxHashMap<MdId, MdId>,
    /// Each location, with its number if it is distinct.
    locations: FxHashMap<(Location, Option<u32>), MdId>,
    function: body::Function,
}

fn is_named(document: &Document<'_>, operation: &Operation, name: &str) -> bool {
    operation.code() == Opcode::Other && document.text(operation.name) == name.as_bytes()
}

pub fn is_lossless(document: &Document<'_>) -> bool {
    let contents = match &document.code.outermost[..] {
        [module] if module.code() == Opcode::Module => {
            document.blocks(module).first().map_or(&[][..], |block| document.operations(block))
        }
        contents => contents,
    };
    contents.iter().any(|it| is_named(document, it, carrier::operation::NEEDS_EXPORT))
}

impl Carried {
    /// Whether an attribute with this name is read here, and by nothing else.
    #[inline]
    pub fn claims(&self, name: &[u8]) -> bool {
        self.is_there && name.starts_with(PREFIX.as_bytes()) && name != GUARD.as_bytes()
    }
}

impl<'d, 'a> Builder<'d, 'a> {
    /// Needs the symbols' names, and comes before their definitions.
    pub(super) fn begin_restoring(&mut self, contents: &'d [Operation]) -> Built {
        let document = self.document;
        let all = |name| contents.iter().filter(move |it| is_named(document, it, name));
        for (index, header) in all(carrier::operation::NEEDS_EXPORT).enumerate() {
            self.offset = header.offset();
            if index > 0 {
                return Err(self.refusal(header, Code::Unsupported, "stands twice in the module"));
            }
            let version =
                self.needed(self.cargo(header), key::VERSION, Self::read_number::<i64>)?;
            if version != VERSION {
                let complaint = format!("has version {version}, and this ll2mlir reads {VERSION}");
                return Err(self.refusal(header, Code::Unsupported, &complaint));
            }
        }
        contents.iter().try_for_each(|operation| self.restore_shell(operation))?;
        self.restore_table(&Vec::from_iter(all(carrier::operation::NODES)))
    }

    /// Whether `operation`, which stands in the module, is one of the carrier's.
    pub(super) fn is_carriers(&self, operation: &Operation) -> bool {
        use carrier::operation::{NEEDS_EXPORT, NODES, SYMBOL};
        self.carried.is_there
            && [NEEDS_EXPORT, NODES, SYMBOL].iter().any(|it| is_named(self.document, operation, it))
    }

    /// Comes after the definitions of all symbols.
    pub(super) fn finish_restoring(&mut self, contents: &'d [Operation]) -> Built {
        for operation in contents {
            self.offset = operation.offset();
            if is_named(self.document, operation, carrier::operation::NEEDS_EXPORT) {
                self.restore_module(operation)?;
            } else {
                self.restore_global(operation)?;
            }
        }
        self.number_nameless(contents);
        self.retain_orphans();
        Ok(())
    }

    fn restore_module(&mut self, header: &Operation) -> Built {
        let cargo = self.cargo(header);
        self.module.source_filename = self.carried(cargo, key::SOURCE_FILENAME, Self::read_text)?;
        if find(cargo, key::INFERRED_LAYOUT).is_some() {
            let written = self.module.data_layout.take();
            self.module.settle_layout();
            self.module.data_layout =
                written.filter(|it| Some(it) != self.module.data_layout.as_ref());
        }
        let targets = |this: &mut Self, attr| this.read_list(attr, Self::read_asm_target);
        self.module.asm_targets =
            self.carried(cargo, key::ASM_TARGETS, targets)?.unwrap_or_default();
        self.carried(cargo, key::NAMED, |this, attr| this.read_list(attr, Self::restore_named))?;
        Ok(())
    }

    fn read_asm_target(&mut self, attr: Attr) -> Option<AsmTarget<'a>> {
        let &[first, len, features, cpu] = self.document.array(attr)? else { return None };
        let lines = Run { first: self.read_number(first)?, len: self.read_number(len)? };
        self.module.asm.get(lines.first as usize..)?.get(..lines.len as usize)?;
        Some(AsmTarget { lines, features: self.read_text(features)?, cpu: self.read_text(cpu)? })
    }

    /// The operands take the place of those that the dialect has. Of module flags, each takes that
    /// of the one with its key, and a key alone stands for that one.
    fn restore_named(&mut self, attr: Attr) -> Option<()> {
        let (&name, listed) = self.document.array(attr)?.split_first()?;
        let (name, offset) = (self.read_text(name).filter(|it| !it.is_empty())?, self.offset);
        let named = &mut self.module.metadata.named;
        let held = named.iter().position(|it| it.name == name).map(|at| named.remove(at).operands);
        let are_flags = NamedMd::from_ll(&name) == Some(NamedMd::ModuleFlags);
        let key_of = |this: &Self, flag| this.module.metadata.tuple(flag)?.get(1).copied();
        let mut held = Vec::from_iter(held.into_iter().flatten().filter(|_| are_flags).map(Some));
        let mut places = FxHashMap::<_, Vec<usize>>::default();
        for (at, &flag) in held.iter().enumerate().rev() {
            places.entry(flag.and_then(|flag| key_of(self, flag))).or_default().push(at);
        }
        let mut take = |key| mem::take(&mut held[places.get_mut(&key)?.pop()?]);
        let mut operands = Vec::with_capacity(listed.len());
        for &operand in listed {
            match self.read_metadata(operand)? {
                key @ MdValue::Text(_) if are_flags => operands.extend(take(Some(key))),
                node @ (MdValue::Node(_) | MdValue::Expr(_)) => {
                    take(key_of(self, node));
                    operands.push(node);
                }
                _ => return None,
            }
        }
        operands.extend(held.into_iter().flatten());
        self.module.metadata.named.push(NamedMetadata { name, operands, offset });
        Some(())
    }

    /// The type that the struct `own` stands for, if it is not itself.
    pub(super) fn restored_type(&mut self, own: &NamedStruct<'a>) -> Option<Type<'a>> {
        let name = own.name.text().filter(|_| self.carried.is_there)?;
        let mut parts = name.strip_prefix(PREFIX.as_bytes())?.splitn(2, |&byte| byte == b'.');
        let (kind, rest) = (str::from_utf8(parts.next()?).ok()?, parts.next().unwrap_or_default());
        let number = || str::from_utf8(rest).ok()?.split('.').next()?.parse::<u32>().ok();
        let name = match (kind, own.fields.as_ref().map(|fields| &*fields.types)) {
            (word::NAMED, _) if !rest.is_empty() => Symbol::Named(Text::from(rest.to_vec())),
            (word::NAMELESS, _) => Symbol::Numbered(number()?),
            (word::X86_AMX, _) => return Some(Type::X86Amx),
            (word::BYTE, _) => {
                return number().filter(|bits| (1..=MAX_INT_BITS).contains(bits)).map(Type::Byte);
            }
            (word::VECTOR | word::SCALABLE, Some(&[element])) => {
                let vector =
                    Type::Vector { len: number()?, scalable: kind == word::SCALABLE, element };
                return self.is_valid(&vector).then_some(vector);
            }
            _ => return None,
        };
        let restored = NamedStruct { name, fields: own.fields.clone() };
        Some(Type::Named(self.module.types.structs.push(restored)))
    }
}
