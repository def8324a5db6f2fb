//! Optional clean-ups of the IR, which keep debug records true.
//!
//! A pass works in steps. Each step studies a [`Body`], makes its changes in an [`Editor`], and
//! hands that back to be compacted into a new body; a step that is in doubt hands back nothing.
//! Records are looked at only after all decisions are made, so they never change the code.

mod arg_promotion;
mod edit;
mod jump_threading;
mod losses;
mod mem2reg;
mod pointers;
mod records;
mod sizes;
mod speculation;
mod sroa;
mod ssa;
mod target;
mod watches;

use std::cell::RefCell;

use edit::Editor;

use crate::diag::Findings;
use crate::ir::layout::DataLayout;
use crate::ir::{Body, ConstKind, GlobalId, Module, TypeId, Value};
use crate::options::{DebugPlacement, Options, Pass};
use crate::vocabulary::AttrKind;

/// How often a pass returns to a function in which its last step has uncovered more to do.
const MAX_ROUNDS: usize = 12;

/// Runs the passes of `options`, in order, on a verified module.
pub fn apply(module: &mut Module<'_>, options: &Options, findings: &mut Findings) {
    if options.passes.is_empty() {
        return;
    }
    let hoist_records = options.debug_placement == DebugPlacement::Operand;
    let layout = RefCell::new(DataLayout::of(module));
    let mut context = Context { module, layout, findings };
    let functions: Vec<_> =
        context.module.globals.ids().filter(|&id| context.is_open(id)).collect();
    for pass in &options.passes {
        match pass {
            Pass::Mem2Reg => context.repeat(&functions, &[&mem2reg::promote]),
            Pass::Sroa => context.repeat(&functions, &[&sroa::split, &mem2reg::promote]),
            Pass::ArgPromotion => arg_promotion::run(&mut context, &functions),
            Pass::JumpThreading => jump_threading::run(&mut context, &functions),
            Pass::SpeculativeExecution => {
                for &function in &functions {
                    context.step(function, |context, body| {
                        speculation::hoist(context, function, body, hoist_records)
                    });
                }
            }
        }
    }
}

struct Context<'m, 'a> {
    module: &'m mut Module<'a>,
    layout: RefCell<DataLayout>,
    findings: &'m mut Findings,
}

type Step<'s, 'a> = &'s dyn Fn(&mut Context<'_, 'a>, &Body<'a>) -> Option<Editor<'a>>;

impl<'a> Context<'_, 'a> {
    /// Whether it is a definition that passes may change.
    fn is_open(&self, id: GlobalId) -> bool {
        let closed = [AttrKind::OptimizeNone, AttrKind::Naked];
        self.module.globals[id].body().is_some() && !closed.iter().any(|&kind| self.has(id, kind))
    }

    fn has(&self, function: GlobalId, kind: AttrKind) -> bool {
        let attributes = &self.module.attributes;
        (self.module.globals[function].function())
            .is_some_and(|function| attributes.has(attributes[function.attributes].function, kind))
    }

    /// Takes each function through `steps` until none of them changes it.
    fn repeat(&mut self, functions: &[GlobalId], steps: &[Step<'_, 'a>]) {
        for &function in functions {
            for _ in 0..MAX_ROUNDS {
                if steps.iter().filter(|step| self.step(function, step)).count() == 0 {
                    break;
                }
            }
        }
    }

    /// Returns whether the function changed. Its body is out of the module meanwhile.
    fn step(
        &mut self,
        id: GlobalId,
        step: impl FnOnce(&mut Self, &Body<'a>) -> Option<Editor<'a>>,
    ) -> bool {
        let Some(body) = self.swap_body(id, None) else { return false };
        let edited = step(self, &body).map(|editor| editor.finish(self, id));
        let changed = edited.is_some();
        self.swap_body(id, Some(edited.unwrap_or(body)));
        changed
    }

    fn swap_body(&mut self, id: GlobalId, body: Option<Body<'a>>) -> Option<Body<'a>> {
        std::mem::replace(&mut self.module.globals[id].function_mut()?.body, body)
    }

    fn constant(&mut self, ty: TypeId, kind: ConstKind<'a>) -> Value {
        Value::Const(self.module.constants.intern(ty, kind))
    }

    fn int(&mut self, ty: TypeId, value: i64) -> Value {
        Value::Const(self.module.constants.int(&self.module.types, ty, value))
    }
}
