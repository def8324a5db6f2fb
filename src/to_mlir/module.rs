//! The module's own operation, what stands in it before the globals, and their order.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use super::layout;
use super::writer::Writer;
use crate::diag::Lost;
use crate::ir::{ConstKind, Entity, GlobalId, GlobalKind, Value};
use crate::mlir::dialect::{Key, discardable, llvm};
use crate::mlir::op::{Attr, Location, Name, Op, OpId};
use crate::stable_sort::Arrange;
use crate::vocabulary::Property;
use crate::vocabulary::dialect_metadata::NamedMd;

impl Writer<'_> {
    /// The module, and the operations that come before its first global.
    pub fn module(&mut self, has_globals: bool) -> (OpId, Vec<OpId>) {
        let (cx, module) = (self.cx, self.module);
        let mut leading = Vec::from_iter(cx.carrier.as_ref().map(|it| self.needs_export(it)));
        leading.extend(self.comdats());
        for options in &cx.meta.module_level.linker_options {
            let options = self.ops.pool.strings(options.iter().copied());
            self.ops.set(Key::LinkerOptions, options);
            leading.push(self.ops.push(Op::new(&llvm::LINKER_OPTIONS)));
        }
        if let flags @ [_, ..] = &cx.meta.module_level.flags[..] {
            let flags: Vec<Attr> =
                flags.iter().map(|it| self.ops.pool.record(it.clone())).collect();
            let flags = self.ops.pool.array(flags);
            self.ops.set(Key::ModuleFlags, flags);
            leading.push(self.ops.push(Op::new(&llvm::MODULE_FLAGS)));
        }

        layout::annotate(&mut self.ops, cx);
        for (kind, strings) in &cx.meta.module_level.attributes {
            let value = match kind {
                NamedMd::DependentLibraries => self.ops.pool.strings(strings.iter().copied()),
                _ => self.ops.pool.string(strings[0]),
            };
            self.ops.annotate(kind.mlir(), value);
        }
        if !module.asm.is_empty() {
            let lines = self.ops.pool.strings(module.asm.iter().map(|line| &**line));
            self.ops.annotate(discardable::MODULE_ASM, lines);
        }
        if let Some(triple) = module.triple.as_deref() {
            let triple = self.ops.pool.string(triple);
            self.ops.annotate(discardable::TARGET_TRIPLE, triple);
        }
        let mut whole = Op::new(&llvm::MODULE);
        // Its location is the only place for the source file's name.
        match module.source_filename.as_deref() {
            Some(name) if cx.conventions.locations => {
                whole.location = Location::Line(self.ops.pool.text(name), 0);
            }
            Some(_) => self.lose(Lost::Property(Property::SourceFilename)),
            None => {}
        }
        let block =
            (has_globals || !leading.is_empty()).then(|| self.ops.new_block(Name::Number(0)));
        whole.regions = self.ops.one_region(block);
        (self.ops.push(whole), leading)
    }

    fn comdats(&mut self) -> Option<OpId> {
        let comdats @ [_, ..] = &self.module.comdats.items[..] else { return None };
        let mut selectors = Vec::with_capacity(comdats.len());
        for comdat in comdats {
            self.set_string(Key::SymName, &comdat.name);
            self.set_case(Key::ComdatKind, comdat.kind.mlir());
            selectors.push(self.ops.push(Op::new(&llvm::COMDAT_SELECTOR)));
        }
        let block = self.ops.new_block(Name::Number(0));
        self.ops.fill_block(block, selectors);
        self.set_string(Key::SymName, &self.cx.comdat_table);
        let regions = self.ops.one_region([block]);
        Some(self.ops.push(Op { regions, ..Op::new(&llvm::COMDAT) }))
    }
}

/// The globals that get an operation: variables, aliases, ifuncs and then functions, as LLVM and
/// `mlir-translate` print them.
pub fn output_order(cx: &Context<'_>) -> Vec<GlobalId> {
    let globals = &cx.module.globals;
    let is_written = |id: &GlobalId| {
        globals[*id].function().is_none()
            || globals[*id].intrinsic_name().is_none()
            || cx.callees.declared.contains(id)
    };
    let may_be_late = cx.carrier.is_none() && !cx.tagged_blocks.all().is_empty();
    let late = if may_be_late { addressed_functions(cx) } else { FxHashMap::default() };
    let mut order: Vec<GlobalId> = globals.ids().filter(is_written).collect();
    order.arrange_by_key(|global| match globals[*global].kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias(_) => 1,
        GlobalKind::IFunc(_) => 2,
        GlobalKind::Function(_) => late.get(global).map_or(3, |rank| 4 + rank),
    });
    order
}

/// Ranks the functions that another takes a block's address of, each after those that do. The
/// exporter numbers blocks, and LLVM reads a numbered block's address only ahead of its function.
fn addressed_functions(cx: &Context<'_>) -> FxHashMap<GlobalId, usize> {
    let module = cx.module;
    let mut uses = Vec::new();
    for (user, global) in module.globals.iter() {
        let operands = global.body().into_iter().flat_map(|body| &body.operands);
        let mut pending: Vec<_> = operands.copied().filter_map(Value::as_const).collect();
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            match module.constants[id].kind {
                ConstKind::BlockAddress(owner, _) if owner != user => {
                    uses.push((user.index() as u32, owner.index() as u32))
                }
                _ => pending
                    .extend(module.constants[id].parts().iter().filter(|&&part| seen.insert(part))),
            }
        }
    }
    let owners: FxHashSet<u32> = uses.iter().map(|&(_, owner)| owner).collect();
    let users_first =
        kosaraju_scc(&DiGraph::<(), ()>::from_edges(uses)).into_iter().rev().flatten();
    let late = users_first.map(|node| node.index() as u32).filter(|it| owners.contains(it));
    late.map(GlobalId::at).zip(0..).collect()
}
