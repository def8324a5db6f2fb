//! Spells every type once, and gives aliases to those that are named or long.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::emit::text::{Quoted, append, push_separated, push_start};
use crate::ir::{Arena, Entity, Fields, Module, Op, Run, StructId, Symbol, Type, TypeId, Types};
use crate::options::Options;
use crate::vocabulary::FloatKind;
use crate::vocabulary::release::Feature;

/// A longer type gets an alias, which keeps the output linear however types nest or repeat.
const LONGEST_INLINE: usize = 64;
/// `mlir-translate` spells everything out; past this length that is exponential, not useful.
const LONGEST_INLINE_STOCK: usize = 16 << 10;
const LONGEST_ALIAS: usize = 40;
/// Marks a type as begun, so that even a struct that holds itself comes to an end.
const UNFINISHED: &[u8] = b"!llvm.struct<()>";

pub struct TypeTable {
    /// Each is a stretch of `text`.
    spellings: Arena<TypeId, Run>,
    text: Vec<u8>,
    /// For a type that is or holds one that the release lacks, what that is.
    lacking: Arena<TypeId, Option<&'static str>>,
    /// The lines that define the aliases.
    pub aliases: Vec<u8>,
}

impl TypeTable {
    pub fn new(module: &Module<'_>, options: &Options) -> Self {
        let count = module.types.table.len();
        let mut builder = Builder {
            types: &module.types,
            options,
            table: Self {
                spellings: Arena::filled(Run::default(), count),
                text: UNFINISHED.to_vec(),
                lacking: Arena::filled(None, count),
                aliases: Vec::new(),
            },
            alias_names: FxHashSet::default(),
            struct_names: module
                .types
                .structs
                .items
                .iter()
                .filter_map(|named| named.name.text())
                .collect(),
            nameless: FxHashMap::default(),
            next_nameless: 0,
        };
        if module.types.structs.items.iter().any(|named| named.name.text().is_none()) {
            in_order_of_use(module, |ty| builder.spell_with_parts(ty));
        }
        (0..count).for_each(|index| builder.spell_with_parts(TypeId::new(index)));
        builder.table
    }

    #[inline]
    pub fn get(&self, ty: TypeId) -> &[u8] {
        &self.text[self.spellings[ty].range()]
    }

    #[inline]
    pub fn push(&self, out: &mut Vec<u8>, ty: TypeId) {
        let Run { first, len } = self.spellings[ty];
        push_start::<32>(out, &self.text[first as usize..], len as usize);
    }

    #[inline]
    pub fn lacking(&self, ty: TypeId) -> Option<&'static str> {
        self.lacking[ty]
    }

    /// Inside another of the dialect's types, the dialect's prefix is left out.
    fn nested(&self, ty: TypeId) -> &[u8] {
        self.get(ty).strip_prefix(b"!llvm.").unwrap_or(self.get(ty))
    }
}

/// Visits types as `mlir-translate` meets them, so that nameless structs get the same names.
fn in_order_of_use(module: &Module<'_>, mut visit: impl FnMut(TypeId)) {
    let (functions, others): (Vec<_>, Vec<_>) =
        module.globals.items.iter().partition(|global| global.function().is_some());
    for global in others.into_iter().chain(functions) {
        visit(global.value_type);
        for inst in global.body().iter().flat_map(|body| &body.insts.items) {
            if let Op::Alloca { element, .. } | Op::Gep { element } = inst.op {
                visit(element);
            }
            visit(inst.ty);
        }
    }
}

/// The types that `ty` is made of.
pub fn parts<'t>(types: &'t Types<'_>, ty: TypeId) -> impl DoubleEndedIterator<Item = TypeId> + 't {
    let (first, rest): (Option<TypeId>, &[TypeId]) = match &types[ty] {
        Type::Array { element, .. } | Type::Vector { element, .. } => (Some(*element), &[]),
        Type::Function(signature) => (Some(signature.result), &signature.params),
        Type::Target(target) => (None, &target.types),
        _ => (None, types.fields(ty).map_or(&[], |fields| &fields.types)),
    };
    first.into_iter().chain(rest.iter().copied())
}

struct Builder<'b> {
    types: &'b Types<'b>,
    options: &'b Options,
    table: TypeTable,
    alias_names: FxHashSet<Vec<u8>>,
    struct_names: FxHashSet<&'b [u8]>,
    nameless: FxHashMap<StructId, Vec<u8>>,
    next_nameless: u32,
}

impl Builder<'_> {
    /// Uses a work list, since named structs chain to any depth.
    fn spell_with_parts(&mut self, root: TypeId) {
        if self.table.spellings[root].len > 0 {
            return;
        }
        let mut pending = vec![(root, false)];
        while let Some((ty, parts_done)) = pending.pop() {
            if parts_done {
                self.spell(ty);
            } else if self.table.spellings[ty].len == 0 {
                self.table.spellings[ty] = Run::between(0, UNFINISHED.len());
                pending.push((ty, true));
                pending.extend(parts(self.types, ty).rev().map(|part| (part, false)));
            }
        }
    }

    fn spell(&mut self, ty: TypeId) {
        let conventions = self.options.conventions;
        if let Type::Named(id) = self.types[ty]
            && self.types.structs[id].name.text().is_none()
        {
            let name = self.fresh_struct_name();
            self.nameless.insert(id, name);
        }
        let mut text = Vec::new();
        let lacking = self.lacking(ty);
        match lacking {
            // Only an unused alias can show this: whatever uses the type is refused.
            Some(_) => append!(&mut text, "i8"),
            None => self.push_definition(&mut text, ty),
        }
        let wants_alias = match self.types[ty] {
            _ if conventions.stock => text.len() > LONGEST_INLINE_STOCK,
            Type::Named(_) => true,
            _ => text.len() > LONGEST_INLINE,
        };
        if wants_alias {
            let alias = self.fresh_alias(ty);
            append!(&mut self.table.aliases, &alias[..], " = ", &text[..], "\n");
            text = alias;
        }
        self.table.spellings[ty] = Run::append(&mut self.table.text, text);
        self.table.lacking[ty] =
            lacking.or_else(|| parts(self.types, ty).find_map(|part| self.table.lacking[part]));
    }

    fn lacking(&self, ty: TypeId) -> Option<&'static str> {
        let has = |feature| self.options.mlir_version.has(feature);
        match self.types[ty] {
            Type::X86Amx if !has(Feature::X86Amx) => Some("the type `x86_amx`"),
            Type::Vector { element, .. } => match self.types[element] {
                Type::Target(_) => Some("a vector of a target type"),
                Type::Float(FloatKind::PpcFp128) if has(Feature::BuiltinVectors) => {
                    Some("a vector of `ppc_fp128`")
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The empty name, then `.1`, `.2` and so on, as in `mlir-translate`.
    fn fresh_struct_name(&mut self) -> Vec<u8> {
        loop {
            let name = match self.next_nameless {
                0 => Vec::new(),
                number => format!(".{number}").into_bytes(),
            };
            self.next_nameless += 1;
            if !self.struct_names.contains(&name[..]) {
                return name;
            }
        }
    }

    /// An alias cannot hold a dot, so it is the struct's name cut down to a word.
    fn fresh_alias(&mut self, ty: TypeId) -> Vec<u8> {
        let mut alias = b"!".to_vec();
        if let Type::Named(id) = self.types[ty]
            && let Symbol::Named(name) = &self.types.structs[id].name
        {
            let words =
                name.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            alias.extend(bstr::join("_", words).into_iter().take(LONGEST_ALIAS));
        }
        if !alias.get(1).is_some_and(u8::is_ascii_alphabetic) {
            alias = b"!t".to_vec();
            append!(&mut alias, ty.index());
        }
        if !self.alias_names.insert(alias.clone()) {
            // No struct's own name gives two underscores in a row and then more.
            append!(&mut alias, "__", ty.index());
        }
        alias
    }

    fn push_definition(&self, out: &mut Vec<u8>, ty: TypeId) {
        let table = &self.table;
        match &self.types[ty] {
            Type::Void => append!(out, "!llvm.void"),
            Type::Label => append!(out, "!llvm.label"),
            Type::Metadata => append!(out, "!llvm.metadata"),
            Type::Token => append!(out, "!llvm.token"),
            Type::X86Amx => append!(out, "!llvm.x86_amx"),
            Type::Int(bits) | Type::Byte(bits) => append!(out, "i", *bits),
            Type::Float(kind) => append!(out, kind.mlir()),
            Type::Ptr(0) => append!(out, "!llvm.ptr"),
            Type::Ptr(space) => append!(out, "!llvm.ptr<", *space, ">"),
            Type::Array { len, element } => {
                append!(out, "!llvm.array<", *len, " x ", table.nested(*element), ">")
            }
            &Type::Vector { len, scalable, element } => {
                self.push_vector(out, len, scalable, element)
            }
            Type::Struct(fields) => self.push_struct(out, None, Some(fields)),
            Type::Named(id) => {
                let named = &self.types.structs[*id];
                let name = named.name.text().unwrap_or_else(|| &self.nameless[id]);
                let as_literal =
                    self.options.conventions.structs_as_literals && named.fields.is_some();
                self.push_struct(out, (!as_literal).then_some(name), named.fields.as_ref());
            }
            Type::Function(signature) => {
                append!(out, "!llvm.func<", table.nested(signature.result), " (");
                let params = signature.params.iter().map(|&param| table.nested(param));
                let dots = signature.variadic.then_some(&b"..."[..]);
                push_separated(out, params.chain(dots), Vec::extend_from_slice);
                append!(out, ")>");
            }
            Type::Target(target) => {
                append!(out, "!llvm.target<", Quoted(&target.name));
                target.types.iter().for_each(|&part| append!(out, ", ", table.get(part)));
                target.integers.iter().for_each(|&number| append!(out, ", ", number));
                append!(out, ">");
            }
        }
    }

    fn push_vector(&self, out: &mut Vec<u8>, len: u32, scalable: bool, element: TypeId) {
        let builtin = match self.types[element] {
            Type::Int(_) => true,
            Type::Float(kind) => kind != FloatKind::PpcFp128,
            _ => false,
        };
        if !builtin && !self.options.mlir_version.has(Feature::BuiltinVectors) {
            let vscale = if scalable { "? x " } else { "" };
            append!(out, "!llvm.vec<", vscale, len, " x ", self.table.nested(element), ">");
        } else if scalable {
            append!(out, "vector<[", len, "]x", self.table.get(element), ">");
        } else {
            append!(out, "vector<", len, "x", self.table.get(element), ">");
        }
    }

    fn push_struct(&self, out: &mut Vec<u8>, name: Option<&[u8]>, fields: Option<&Fields>) {
        append!(out, "!llvm.struct<");
        if let Some(name) = name {
            append!(out, Quoted(name), ", ");
        }
        let Some(fields) = fields else { return append!(out, "opaque>") };
        append!(out, if fields.packed { "packed (" } else { "(" });
        push_separated(out, &fields.types, |out, &field| append!(out, self.table.nested(field)));
        append!(out, ")>");
    }
}
