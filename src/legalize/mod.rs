//! IR to IR: what a release of the dialect cannot say becomes what it can.
//!
//! 1. Symbols are lowered: each step gives a module that does the same, or removes a mark that
//!    changes nothing in this one.
//! 2. `survey` finds the few functions whose code is unusual, and those are lowered too.
//! 3. `faults` finds what still has no form. It is an error, or `declare` leaves it out.
//! 4. `debug` rewrites the debug info that a debugger would otherwise misread.
//!
//! What is left of attributes, marks and metadata is for `to_mlir` to write or to report.

mod aliases;
mod assembly;
mod atomics;
mod builder;
mod calling_conv;
mod calls;
mod context;
mod coroutines;
pub mod debug;
mod declare;
mod dll;
mod faults;
mod flow;
mod holds;
mod linking;
mod long_sets;
mod marks;
mod newer;
mod passing;
mod pointers;
mod survey;

pub use faults::Formless;

use crate::diag::Findings;
use crate::ir::{GlobalId, Module};
use crate::options::{Options, Unsupported};
use context::Context;
use faults::Tables;

/// Rewrites a verified module for `options.mlir_version`. What a rewrite drops goes to `findings`.
/// If that has no error afterwards, every instruction, type and constant has a form.
pub fn apply(module: &mut Module<'_>, options: &Options, findings: &mut Findings) {
    module.settle_layout();
    let mut cx = Context::new(module, options, findings);
    newer::lower(&mut cx);
    lower_symbols(&mut cx);

    let mut tables = Tables::new(&cx);
    let mut functions = survey::unusual_functions(&cx, &tables);
    let known = (cx.module.globals.len(), cx.module.constants.table.len());
    lower_code(&mut cx, &mut functions);
    if known != (cx.module.globals.len(), cx.module.constants.table.len()) {
        tables = Tables::new(&cx);
    }

    let found = faults::find(&cx, &tables, &functions);
    match options.unsupported {
        Unsupported::Declare => declare::leave_out(&mut cx, &tables, found),
        Unsupported::Error if found.is_empty() => {}
        Unsupported::Error => {
            let errors = found.iter().map(|fault| fault.error(cx.module, cx.release));
            return cx.findings.problems.extend(errors);
        }
    }
    // These would hide from the steps above what a definition depends on.
    flow::number_blocks(&mut cx);
    pointers::move_functions(&mut cx);
    debug::apply(module, options, &mut findings.ledger);
}

fn lower_symbols(cx: &mut Context<'_, '_>) {
    marks::lower(cx);
    linking::lower(cx);
    coroutines::lower(cx);
    calling_conv::lower(cx);
    passing::lower_signatures(cx);
    dll::lower(cx);
    aliases::lower(cx);
    assembly::lower_module_level(cx);
    pointers::lower_constants(cx);
}

/// The functions that this adds join `functions`.
fn lower_code(cx: &mut Context<'_, '_>, functions: &mut Vec<GlobalId>) {
    let known = cx.module.globals.len();
    long_sets::shorten(cx, functions);
    assembly::wrap(cx, functions);
    calls::lower(cx, functions);
    passing::lower_calls(cx, functions);
    atomics::lower(cx, functions);
    pointers::lower(cx, functions);
    flow::lower_switches(cx, functions);
    flow::lower_invokes(cx, functions);
    functions.extend(cx.module.globals.ids().skip(known));
}
