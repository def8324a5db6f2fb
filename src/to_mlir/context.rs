//! What the writers of all globals share.

use rustc_hash::FxHashSet;

use super::attributes::AttributeTable;

use super::naming::{TakenNames, symbol_names};
use super::types::TypeTable;
use crate::emit::text::push_symbol;
use crate::intrinsic::Catalog;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, BlockId, ConstId, ConstKind, GlobalId, GlobalKind, MAX_NESTING, Module, Run, Type,
    TypeId, Value,
};
use crate::options::Options;
use crate::to_mlir::metadata::Plan;
use crate::vocabulary::dialect::COMDAT_TABLE;
use crate::vocabulary::release::Feature;

pub struct Context<'c> {
    pub module: &'c Module<'c>,
    pub options: &'c Options,
    /// Whether to follow `mlir-translate`'s conventions.
    pub stock: bool,
    pub types: TypeTable,
    pub attributes: AttributeTable,
    pub meta: Plan<'c>,
    pub intrinsics: Catalog,
    /// The definitions that `--unsupported declare` turns into declarations.
    pub left_out: Arena<GlobalId, bool>,
    /// The blocks whose address is taken.
    pub tagged_blocks: FxHashSet<(GlobalId, BlockId)>,
    pub comdat_table: Vec<u8>,
    pub taken_names: TakenNames<'c>,
    pub layout: DataLayout,
    /// Each `@name`, as a stretch of `symbol_text`.
    symbols: Arena<GlobalId, Run>,
    symbol_text: Vec<u8>,
}

fn spell_symbols(module: &Module<'_>) -> (Arena<GlobalId, Run>, Vec<u8>) {
    let mut text = Vec::new();
    let spell = |name: &[u8]| {
        let first = text.len();
        push_symbol(&mut text, name);
        Run::between(first, text.len())
    };
    (symbol_names(module).items.iter().map(AsRef::as_ref).map(spell).collect(), text)
}

impl<'c> Context<'c> {
    pub fn new(
        module: &'c Module<'c>,
        options: &'c Options,
        left_out: Arena<GlobalId, bool>,
    ) -> Self {
        let has_body =
            |&global: &GlobalId| module.globals[global].body().is_some() && !left_out[global];
        let written: Vec<GlobalId> = module.globals.ids().filter(has_body).collect();
        let tables = || {
            let types = TypeTable::new(module, options);
            (AttributeTable::new(module, options, &types), types, Catalog::new(module, options))
        };
        let meanwhile = || rayon::join(tables, || (spell_symbols(module), TakenNames::new(module)));
        let (meta, ((attributes, types, intrinsics), ((symbols, symbol_text), taken_names))) =
            Plan::new(module, options, &written, meanwhile);
        let comdat_table = taken_names.unused(COMDAT_TABLE.to_owned());
        let tagged_blocks = (module.constants.table.iter())
            .filter_map(|(_, constant)| match constant.kind {
                ConstKind::BlockAddress(function, block) => Some((function, block)),
                _ => None,
            })
            .collect();
        let stock = options.conventions.stock;
        Self {
            module,
            options,
            stock,
            types,
            attributes,
            meta,
            intrinsics,
            left_out,
            tagged_blocks,
            comdat_table,
            taken_names,
            layout: DataLayout::of(module),
            symbols,
            symbol_text,
        }
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.options.mlir_version.has(feature)
    }

    /// The number of the MLIR release that is written for.
    pub fn release(&self) -> u32 {
        self.options.mlir_version as u32
    }

    #[inline]
    pub fn symbol(&self, global: GlobalId) -> &[u8] {
        &self.symbol_text[self.symbols[global].range()]
    }

    /// The aliasee that stands for `global`, if it is an alias that only this module can see and
    /// the release has no aliases.
    pub fn replaced_alias(&self, global: GlobalId) -> Option<ConstId> {
        let alias = &self.module.globals[global];
        let GlobalKind::Alias(aliasee) = alias.kind else { return None };
        let is_local = alias.properties.linkage.is_local();
        (!self.has(Feature::Aliases) && is_local && !self.is_overridable(aliasee))
            .then_some(aliasee)
    }

    /// Whether the linker may put another definition behind `address`. An alias would keep ours.
    pub fn is_overridable(&self, address: ConstId) -> bool {
        let constant = &self.module.constants[address];
        match constant.kind {
            ConstKind::Global(global) => {
                self.module.globals[global].properties.linkage.is_replaceable()
            }
            _ => constant.parts().iter().any(|&part| self.is_overridable(part)),
        }
    }

    /// The resolver, if `global` is an ifunc or an alias of one. The exporter crashes on such an
    /// alias, so it is written as a second ifunc.
    pub fn resolver(&self, global: GlobalId) -> Option<ConstId> {
        self.alias_chain(global).find_map(|link| match self.module.globals[link].kind {
            GlobalKind::IFunc(resolver) => Some(resolver),
            _ => None,
        })
    }

    /// `global`, then what it is an alias of, and so on. The verifier has ruled out cycles; the
    /// bound keeps long chains from being quadratic.
    pub fn alias_chain(&self, global: GlobalId) -> impl Iterator<Item = GlobalId> {
        let next = |&link: &GlobalId| {
            let GlobalKind::Alias(aliasee) = self.module.globals[link].kind else { return None };
            self.module.as_global(Value::Const(aliasee))
        };
        std::iter::successors(Some(global), next).take(MAX_NESTING)
    }

    /// Whether `global` is a function outside the address space that the exporter puts all in.
    pub fn is_displaced(&self, global: GlobalId) -> bool {
        let global = &self.module.globals[global];
        global.properties.address_space != self.layout.program_address_space
            && global.function().is_some()
    }

    /// The name of `ty`, if it is a target type of which the dialect assumes nothing.
    #[inline]
    pub fn unknown_target(&self, ty: TypeId) -> Option<&'c [u8]> {
        let Type::Target(target) = &self.module.types[ty] else { return None };
        (!target.name.starts_with(b"spirv.")).then_some(&target.name)
    }

    pub fn is_x86_64(&self) -> bool {
        self.module.triple.as_ref().is_some_and(|triple| triple.starts_with(b"x86_64"))
    }

    /// What follows the value of an `i64` attribute; MLIR assumes that type.
    #[inline]
    pub fn i64_suffix(&self) -> &'static str {
        if self.stock { " : i64" } else { "" }
    }
}
