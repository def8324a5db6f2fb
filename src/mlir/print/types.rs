//! Types as text. Those that are named or long get aliases.

use rustc_hash::FxHashSet;

use super::{Put, Speller, Text};
use crate::arena::{Entity, Run};
use crate::mlir::lexical::{Quoted, append};
use crate::mlir::op::{Type, TypeId};
use crate::vocabulary::FloatKind;
use crate::vocabulary::release::Feature;

/// A longer type gets an alias, which keeps the output linear however types nest or repeat.
const LONGEST_INLINE: usize = 64;
/// MLIR's printer spells everything out; past this length that is exponential, not useful.
const LONGEST_INLINE_STOCK: usize = 16 << 10;
const LONGEST_ALIAS: usize = 40;

impl Text<'_> {
    pub(super) fn spell_types(&mut self) {
        let tables = self.tables;
        let (mut taken, mut out) = (FxHashSet::default(), Vec::new());
        for &id in &tables.types.order {
            let ty = &tables.types.table[id];
            self.speller(&tables.pool, &mut out).definition(ty);
            let name = if let Type::Struct { name, .. } = ty { name.as_deref() } else { None };
            let wants_alias = match self.style.stock {
                true => out.len() > LONGEST_INLINE_STOCK,
                false => name.is_some() || out.len() > LONGEST_INLINE,
            };
            if wants_alias {
                let alias = fresh_alias(id, name.unwrap_or_default(), &mut taken);
                append!(&mut self.aliases, &alias[..], " = ", &out[..], "\n");
                out = alias;
            }
            self.types[id] = Run::append(&mut self.spellings, out.drain(..));
        }
    }
}

/// An alias cannot hold a dot, so it is the struct's name cut down to a word.
fn fresh_alias(id: TypeId, name: &[u8], taken: &mut FxHashSet<Vec<u8>>) -> Vec<u8> {
    let mut alias = b"!".to_vec();
    let words = name.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    alias.extend(bstr::join("_", words).into_iter().take(LONGEST_ALIAS));
    if !alias.get(1).is_some_and(u8::is_ascii_alphabetic) {
        alias = b"!t".to_vec();
        append!(&mut alias, id.index());
    }
    if !taken.insert(alias.clone()) {
        // No struct's own name gives two underscores in a row and then more.
        append!(&mut alias, "__", id.index());
    }
    alias
}

impl<'s> Speller<'s> {
    pub fn type_at(&self, id: TypeId) -> &'s Type<'s> {
        self.pool.type_at(self.text.tables, id)
    }

    #[inline(always)]
    pub fn ty(&mut self, id: TypeId) {
        match self.text.types.items.get(id.index()) {
            Some(&spelling) => self.spelled(spelling),
            None => self.unlisted(id),
        }
    }

    #[cold]
    fn unlisted(&mut self, id: TypeId) {
        self.definition(self.type_at(id));
    }

    /// Inside another of the dialect's types, the dialect's prefix is left out.
    fn nested(&mut self, id: &TypeId) {
        let Some(spelling) = self.text.types.items.get(id.index()) else { return self.ty(*id) };
        let spelling = &self.text.spellings[spelling.range()];
        append!(&mut self.out, spelling.strip_prefix(b"!llvm.").unwrap_or(spelling));
    }

    fn definition(&mut self, ty: &Type<'_>) {
        match *ty {
            Type::Int(bits) => append!(&mut self.out, "i", bits),
            Type::Unsigned(bits) => append!(&mut self.out, "ui", bits),
            Type::Float(kind) => self.put(kind.mlir()),
            Type::Vector { len, scalable, element } => self.vector(len, scalable, element),
            Type::Mapping { ref inputs, ref results } => {
                self.put("(");
                self.each(inputs, |to, &input| to.ty(input));
                self.put(if results.len() == 1 { ") -> " } else { ") -> (" });
                self.each(results, |to, &result| to.ty(result));
                self.put(if results.len() == 1 { "" } else { ")" });
            }
            Type::Void => self.put("!llvm.void"),
            Type::Label => self.put("!llvm.label"),
            Type::Metadata => self.put("!llvm.metadata"),
            Type::Token => self.put("!llvm.token"),
            Type::X86Amx => self.put("!llvm.x86_amx"),
            Type::Ptr(0) => self.put("!llvm.ptr"),
            Type::Ptr(space) => append!(&mut self.out, "!llvm.ptr<", space, ">"),
            Type::Array { len, element } => {
                append!(&mut self.out, "!llvm.array<", len, " x ");
                self.nested(&element);
                self.put(">");
            }
            Type::Struct { ref name, ref fields, packed } => {
                self.put("!llvm.struct<");
                name.iter().for_each(|name| append!(&mut self.out, Quoted(name), ", "));
                let Some(fields) = fields else { return self.put("opaque>") };
                self.put(if packed { "packed (" } else { "(" });
                self.each(fields, Self::nested);
                self.put(")>");
            }
            Type::Function { result, ref params, variadic } => {
                self.put("!llvm.func<");
                self.nested(&result);
                self.put(" (");
                self.each(params, Self::nested);
                if variadic {
                    self.put(if params.is_empty() { "..." } else { ", ..." });
                }
                self.put(")>");
            }
            Type::Target { ref name, ref types, ref integers } => {
                append!(&mut self.out, "!llvm.target<", Quoted(name));
                for &part in types {
                    self.put(", ");
                    self.ty(part);
                }
                integers.iter().for_each(|&number| append!(&mut self.out, ", ", number));
                self.put(">");
            }
        }
    }

    fn vector(&mut self, len: u32, scalable: bool, element: TypeId) {
        let is_builtin = match *self.type_at(element) {
            Type::Int(_) => true,
            Type::Float(kind) => kind != FloatKind::PpcFp128,
            _ => false,
        };
        if is_builtin || self.text.style.release.has(Feature::BuiltinVectors) {
            let (open, close) = if scalable { ("vector<[", "]x") } else { ("vector<", "x") };
            append!(&mut self.out, open, len, close);
            self.ty(element);
        } else {
            append!(&mut self.out, "!llvm.vec<", if scalable { "? x " } else { "" }, len, " x ");
            self.nested(&element);
        }
        self.put(">");
    }
}
