//! Debug info. As in LLVM, a fault anywhere in it drops all of it, with a warning.
//!
//! What later phases can rely on, for every node of a verified module:
//!
//! - each field refers to a node of a kind that `nodes` allows for it, and expressions are valid;
//! - the scope of a location, local variable, label or lexical block is a local scope, whose chain
//!   ends in a subprogram; `inlinedAt` is a location; neither chain has a cycle;
//! - a record names a variable or label, and has a location in the same subprogram;
//! - a definition's `!dbg` is a subprogram of its own, and the locations of its instructions lead
//!   there; those of its records need not. A function without one may hold locations and records.

mod code;
mod expression;
mod nodes;
mod scopes;
mod used;

pub use expression::variable_bits;
pub use nodes::is_definition;
use used::{Roots, used_nodes};

use super::{Check, Fault, ensure};
use crate::analysis::Interposition;
use crate::diag::{Code, Findings, Problem};
use crate::ir::{Arena, MdId, MdValue, Module, Node, NodeKind, Offset};
use crate::parallel;
use crate::vocabulary::DiKind;

/// What was found, which cannot be acted on while other threads read the module.
pub struct Verdict {
    /// A fault that does not lie in one node.
    general: Option<(Offset, Fault)>,
    /// These count only if the module uses the node.
    nodes: Vec<(MdId, Fault)>,
    /// Nodes outside the listed units. As in LLVM, global variables may lead to such nodes.
    strays: Vec<(MdId, Fault)>,
}

pub struct DebugInfo<'m, 'a> {
    module: &'m Module<'a>,
    scopes: scopes::Scopes,
    lists: nodes::Lists,
    interposition: Interposition,
}

impl Verdict {
    /// Drops malformed debug info. Returns the errors for nodes that other metadata keeps in use.
    /// `misuse` is the first that [`DebugInfo::first_misuse`] has found.
    pub fn apply(
        self,
        misuse: Option<(Offset, Fault)>,
        module: &mut Module<'_>,
        findings: &mut Findings,
    ) -> Vec<Problem> {
        let general = self.general.or(misuse);
        if general.is_none() && self.nodes.is_empty() && self.strays.is_empty() {
            return Vec::new();
        }
        let mut used = used_nodes(module, Roots::All);
        let mut faults = in_use(module, &self.nodes, &used);
        faults.extend(in_use(module, &self.strays, &used_nodes(module, Roots::WithoutVariables)));
        let first = faults.into_iter().min_by_key(|fault| fault.0);
        if let Some((offset, fault)) = first.or(general) {
            let message = format!("all debug info is dropped: {}", fault.0.1);
            findings.push(Problem::warning(Code::InvalidDebugInfo, offset, message));
            module.strip_debug_info();
            used = used_nodes(module, Roots::All);
        }
        // Later phases may visit every node, so the malformed ones must not linger.
        for id in module.metadata.ids().filter(|&id| !used[id]) {
            module.metadata.replace(id, Node::Tuple(&[]));
        }
        in_use(module, &self.nodes, &used)
            .into_iter()
            .map(|(offset, fault)| fault.at(offset))
            .collect()
    }
}

/// The faults of the nodes that are `used`, with their places.
fn in_use(
    module: &Module<'_>,
    faults: &[(MdId, Fault)],
    used: &Arena<MdId, bool>,
) -> Vec<(Offset, Fault)> {
    let faults = faults.iter().filter(|(id, _)| used[*id]);
    faults.map(|(id, fault)| (module.metadata.offset(*id), fault.clone())).collect()
}

impl<'m, 'a> DebugInfo<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        let (scopes, lists) =
            parallel::join(|| scopes::Scopes::new(module), || nodes::Lists::new(module));
        Self { module, scopes, lists, interposition: Interposition::of(module) }
    }

    /// Checks every node.
    pub fn verdict(&self) -> Verdict {
        let metadata = &self.module.metadata;
        let found = parallel::flat_map(metadata.len(), &|ids| {
            let mut found = Vec::new();
            metadata.visit_nodes(ids, |id, node| {
                if let Err(fault) = self.node(id, node) {
                    found.push((id, fault, false));
                } else if let Err(fault) = self.membership(id, node) {
                    found.push((id, fault, true));
                }
            });
            found
        });
        let (mut nodes, mut strays) = (Vec::new(), Vec::new());
        for (id, fault, is_stray) in found {
            if is_stray { &mut strays } else { &mut nodes }.push((id, fault));
        }
        let general = self.unit_list().or_else(|| self.shared_subprogram());
        Verdict { general, nodes, strays }
    }

    fn unit_list(&self) -> Option<(Offset, Fault)> {
        let metadata = &self.module.metadata;
        metadata.named.iter().find_map(|named| {
            let check = || -> Check {
                let Some(rest) = named.name.strip_prefix(b"llvm.dbg.") else { return Ok(()) };
                ensure!(rest == b"cu", "`!llvm.dbg.cu` is the only metadata that can be named so");
                let is_unit = |&unit: &MdValue| self.is(unit, DiKind::CompileUnit);
                ensure!(
                    named.operands.iter().all(is_unit),
                    "`!llvm.dbg.cu` must list compile units"
                );
                Ok(())
            };
            Some((named.offset, check().err()?))
        })
    }

    #[inline]
    fn is(&self, value: MdValue, kind: DiKind) -> bool {
        value.as_node().is_some_and(|id| self.module.metadata.kind(id) == NodeKind::Di(kind))
    }
}
