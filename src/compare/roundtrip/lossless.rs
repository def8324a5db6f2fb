//! The lossless trip, after which no difference is explained.

use std::mem::discriminant;

use super::{Exporter, failure, read_back};
use crate::compare::diff;
use crate::diag::{Findings, Problem};
use crate::ir::{BlockId, GlobalKind, Module, Op};
use crate::options::Options;
use crate::{to_mlir, verify};

/// How many lines of the diff an error shows.
const LINES_SHOWN: usize = 12;

/// An error for each symbol that does not come back as it is, unless the translation has one.
pub fn differences(
    module: &mut Module<'_>,
    options: &Options,
    exporter: Option<Exporter<'_>>,
    findings: &mut Findings,
) -> Vec<Problem> {
    let mut text = Vec::new();
    let written = to_mlir::carry::write(module, options, &mut text, findings);
    if findings.has_errors() {
        return Vec::new();
    }
    let back = match written.and_then(|()| exporter.map(|export| export(&text)).transpose()) {
        Ok(back) => back.unwrap_or(text),
        Err(error) => return vec![failure(format!("the exporter failed: {error}"))],
    };
    let mut returned = match read_back(&back, exporter.is_some(), options.mlir_version) {
        Ok(returned) => returned,
        Err(message) => return vec![failure(message)],
    };
    let mut checked = Findings::default();
    verify::verify(&mut returned, &mut checked);
    if let Some(problem) = checked.problems.iter().find(|problem| problem.is_error) {
        return vec![failure(format!("what comes back is not valid: {}", problem.message))];
    }
    let changes = diff::compare(module, &returned).differences().into_iter().map(|change| {
        let shown = &change.lines[..change.lines.len().min(LINES_SHOWN)];
        failure(format!("`{}` is {} by the lossless trip", change.symbol, change.change))
            .with_help(shown.join("\n"))
    });
    let mut errors = Vec::from_iter(changes);
    if errors.is_empty() && !is_in_order(module, &returned) {
        errors.push(failure("the lossless trip reorders globals, or the inputs of a phi".into()));
    }
    errors
}

/// Compares the orders that `diff` takes for equal, of two modules in which it finds no difference.
fn is_in_order(old: &Module<'_>, new: &Module<'_>) -> bool {
    fn outline<'m>(
        module: &'m Module<'_>,
        kind: &GlobalKind<'_>,
    ) -> impl Iterator<Item = (Option<&'m [u8]>, Vec<BlockId>)> {
        let all = module.globals.items.iter();
        all.filter(move |it| discriminant(&it.kind) == discriminant(kind)).map(|global| {
            let sources = global.body().into_iter().flat_map(|body| {
                let phis = body.insts.items.iter().filter(|inst| inst.op == Op::Phi);
                phis.flat_map(|phi| body.incoming(phi)).map(|(_, from)| from)
            });
            (global.name.text(), sources.collect())
        })
    }
    let mut kinds = Vec::<&GlobalKind<'_>>::new();
    for global in &old.globals.items {
        if kinds.iter().all(|&kind| discriminant(kind) != discriminant(&global.kind)) {
            kinds.push(&global.kind);
        }
    }
    kinds.into_iter().all(|kind| outline(old, kind).eq(outline(new, kind)))
}
