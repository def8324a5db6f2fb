//! `--unsupported declare`: finds by trial runs which definitions must become declarations.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::context::Context;
use super::writer::{Refusal, Writer};
use crate::diag::Findings;
use crate::ir::{ConstKind, GlobalId, GlobalKind, Module};

/// One definition can take others with it: its aliases, and whatever holds the address of one of
/// its blocks.
pub fn leave_out_unsupported<'c>(mut cx: Context<'c>, findings: &mut Findings) -> Context<'c> {
    let module = cx.module;
    let aliases = aliases_by_base(module);
    let mut candidates: Vec<GlobalId> = module.globals.ids().collect();
    loop {
        let mut refused: Vec<_> = candidates.par_iter().filter_map(|&id| trial(&cx, id)).collect();
        if refused.is_empty() {
            return cx;
        }
        refused.iter().for_each(|&(global, _)| cx.left_out[global] = true);
        // A chain of aliases is followed here, or it would take a round for each link.
        while let Some((global, refusal)) = refused.pop() {
            findings.push(refusal.into_warning(&module.globals[global]));
            for &alias in aliases.get(&global).into_iter().flatten() {
                if !cx.left_out[alias]
                    && let Some(next) = trial(&cx, alias)
                {
                    cx.left_out[alias] = true;
                    refused.push(next);
                }
            }
        }
        let may_follow =
            |global| module.globals[global].function().is_none() || !cx.tagged_blocks.is_empty();
        candidates.retain(|&global| !cx.left_out[global] && may_follow(global));
        cx = Context::new(module, cx.options, cx.left_out);
    }
}

fn trial(cx: &Context<'_>, global: GlobalId) -> Option<(GlobalId, Refusal)> {
    let outcome = Writer::new(cx, &mut Findings::default()).global(global, &mut Vec::new());
    Some((global, outcome.err()?))
}

fn aliases_by_base(module: &Module<'_>) -> FxHashMap<GlobalId, Vec<GlobalId>> {
    let mut aliases = FxHashMap::<_, Vec<_>>::default();
    for (alias, global) in module.globals.iter() {
        let GlobalKind::Alias(mut address) = global.kind else { continue };
        while let Some(&inner) = module.constants[address].parts().first() {
            address = inner;
        }
        if let ConstKind::Global(base) = module.constants[address].kind {
            aliases.entry(base).or_default().push(alias);
        }
    }
    aliases
}
