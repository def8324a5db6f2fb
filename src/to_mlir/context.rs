//! What the writers of all globals share.

use super::attributes::AttributeTable;
use super::callees::Callees;
use super::carry::Carrier;
use super::guards::Guards;
use super::metadata::{Plan, Sources};
use super::naming::{comdat_table, symbol_names};
use super::types;
use crate::analysis::AddressedBlocks;
use crate::intrinsic::Catalog;
use crate::ir::layout::DataLayout;
use crate::ir::{Arena, GlobalId, Module, Text};
use crate::mlir::op::Tables;
use crate::options::{MlirVersion, Options};
use crate::parallel;
use crate::stock_conventions::Conventions;
use crate::vocabulary::release::Feature;

pub struct Context<'c> {
    pub module: &'c Module<'c>,
    pub options: &'c Options,
    pub release: MlirVersion,
    pub conventions: Conventions,
    pub tables: Tables<'c>,
    pub attributes: AttributeTable<'c>,
    pub guards: Option<Guards>,
    /// Only with `--lossless`.
    pub carrier: Option<Carrier>,
    pub meta: Plan<'c>,
    pub intrinsics: Catalog,
    pub callees: Callees,
    pub tagged_blocks: AddressedBlocks,
    pub symbols: Arena<GlobalId, Text<'c>>,
    pub comdat_table: Vec<u8>,
    pub layout: DataLayout,
}

impl<'c> Context<'c> {
    pub fn new(module: &'c Module<'c>, options: &'c Options) -> (Self, Sources<'c>) {
        let has_body = |&global: &GlobalId| module.globals[global].body().is_some();
        let written: Vec<GlobalId> = module.globals.ids().filter(has_body).collect();
        let layout = DataLayout::of(module);
        let tables = || {
            let mut tables = Tables { types: types::table(module, options), ..Tables::default() };
            let guards = options
                .conventions
                .guards
                .then(|| Guards::new(module, &layout, options.mlir_version));
            (AttributeTable::new(module, options, &mut tables), tables, guards)
        };
        let names = || {
            let intrinsics = Catalog::new(module, options);
            (
                Callees::new(module, &intrinsics),
                intrinsics,
                symbol_names(module),
                comdat_table(module),
            )
        };
        let (meta, sources, others) =
            Plan::new(module, options, &written, || parallel::join(tables, names));
        let ((attributes, tables, guards), (callees, intrinsics, symbols, comdat_table)) = others;
        let cx = Self {
            module,
            options,
            release: options.mlir_version,
            conventions: options.conventions,
            tables,
            attributes,
            guards,
            carrier: None,
            meta,
            intrinsics,
            callees,
            tagged_blocks: AddressedBlocks::new(module),
            symbols,
            comdat_table,
            layout,
        };
        (cx, sources)
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.release.has(feature)
    }
}
