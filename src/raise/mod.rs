//! Raises the operations of a function to `func`, `arith`, `math`, `cf` and `scf`.
//!
//! `symbols` chooses, once for the module, the functions that become `func.func`. For each body,
//! `counting` chooses the loops and `plan` the branches that become regions; both look at the IR.
//! `body` then writes every operation anew, with `graph`, `loops`, `branches` and `operations`.

mod body;
mod branches;
mod constants;
mod counting;
mod folds;
mod graph;
mod header;
mod inlining;
mod loops;
mod operations;
mod plan;
mod remainder;
mod switch;
mod symbols;

use symbols::Symbols;

use crate::analysis::counted::Function;
use crate::analysis::{Cfg, Loops};
use crate::diag::Findings;
use crate::ir::layout::DataLayout;
use crate::ir::{GlobalId, Module};
use crate::mlir::op::{OpId, Ops, Tables};
use crate::vocabulary::release::MlirVersion;

pub struct Raiser<'m> {
    module: &'m Module<'m>,
    release: MlirVersion,
    layout: DataLayout,
    symbols: Symbols<'m>,
}

impl<'m> Raiser<'m> {
    pub fn new(module: &'m Module<'m>, release: MlirVersion, findings: &mut Findings) -> Self {
        let layout = DataLayout::of(module);
        Self { module, release, symbols: Symbols::new(module, release, &layout, findings), layout }
    }

    /// Changes `root`, the operation that `id` has become. `cfg` is there if it has a body.
    ///
    /// Its first blocks and values must be those of the IR, in order: arguments, then instructions.
    pub fn global<'a>(
        &self,
        id: GlobalId,
        cfg: Option<&Cfg>,
        (ops, root): (&mut Ops<'a>, OpId),
        tables: &Tables<'a>,
        findings: &mut Findings,
    ) {
        let module = self.module;
        if let (Some(body), Some(cfg)) = (module.globals[id].body(), cfg) {
            let loops = Loops::new(cfg);
            let function = Function { module, body, cfg, loops: &loops };
            let counted = counting::choose(self, id, &function, findings);
            let plan = plan::Plan::new(&function, counted);
            body::rewrite(self, id, &function, &plan, (ops, root), tables, findings);
        }
        if self.symbols.is_raised(id) {
            header::rewrite(self, id, ops, root, tables);
        }
    }
}
