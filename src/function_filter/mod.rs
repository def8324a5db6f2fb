//! `--function`: cuts a module down to some functions and what they need.
//!
//! It runs before the verifier, so that the rest of the module costs only its parsing.

mod compact;
mod ids;
mod names;
mod needs;

pub use names::find;

use crate::diag::Findings;
use crate::ir::Module;

/// A name that no function has is an error in `findings`.
pub fn apply(module: &mut Module<'_>, names: &[String], findings: &mut Findings) {
    if names.is_empty() {
        return;
    }
    let mut roots = Vec::new();
    for name in names {
        match find(module, name) {
            Ok(functions) => roots.extend(functions),
            Err(problem) => findings.push(*problem),
        }
    }
    if !findings.has_errors() {
        let needed = needs::of(module, &roots);
        compact::keep_only(module, &needed);
    }
}
