//! Which metadata a module uses.

use crate::ir::{Arena, MdId, MdValue, MetaOperand, Module, Node, Op};

/// Where the search for nodes starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Roots {
    All,
    /// All but the attachments of global variables.
    WithoutVariables,
}

/// The nodes that `roots` refer to, directly or through others. LLVM never sees the rest.
pub fn used_nodes(module: &Module<'_>, roots: Roots) -> Arena<MdId, bool> {
    let metadata = &module.metadata;
    let mut pending: Vec<MdValue> =
        metadata.named.iter().flat_map(|named| &named.operands).copied().collect();
    for global in &module.globals.items {
        if roots == Roots::WithoutVariables && global.function().is_none() {
            continue;
        }
        pending.extend(global.attachments.iter().map(|attachment| attachment.value));
        let Some(body) = global.body() else { continue };
        for inst in &body.insts.items {
            pending.extend(inst.location.map(MdValue::Node));
            pending.extend(body.attachments(inst).iter().map(|attachment| attachment.value));
            if let Op::Record(record) = inst.op {
                let record = &body.records[record];
                pending.push(MdValue::Node(record.variable));
                pending.extend(record.assignment.map(|assignment| MdValue::Node(assignment.id)));
            }
        }
        pending.extend(body.meta_operands.items.iter().filter_map(|operand| match *operand {
            MetaOperand::Node(value) => Some(value),
            MetaOperand::Local(_) => None,
        }));
    }
    let mut used: Arena<MdId, _> = Arena::filled(false, metadata.len());
    while let Some(value) = pending.pop() {
        let Some(id) = value.as_node().filter(|&id| !used[id]) else { continue };
        used[id] = true;
        match metadata.node(id) {
            Node::Tuple(items) => pending.extend(items),
            Node::Di(node) => pending.extend(node.fields.iter().map(|field| field.value())),
            Node::Location(location) => {
                pending.extend(
                    location.inlined_at.into_iter().chain([location.scope]).map(MdValue::Node),
                );
            }
        }
    }
    used
}
