//! Draws a function's blocks, dominator tree and moved or dropped records, as DOT.

use std::io::{self, Write};

use super::{Change, decide};
use crate::analysis::{AddressedBlocks, Cfg, variable_name};
use crate::diag::{Ledger, printable};
use crate::ir::{BlockId, Body, Entity, GlobalId, Module, Op, TypeId};
use crate::options::DebugPlacement;
use crate::stable_sort::Arrange;

/// Draws nothing for a function without a body.
pub fn write(
    module: &Module<'_>,
    function: GlobalId,
    mode: DebugPlacement,
    out: &mut dyn Write,
) -> io::Result<()> {
    let global = &module.globals[function];
    let Some(body) = global.body() else { return Ok(()) };
    let cfg = Cfg::new(body);
    let mut written = cfg.written_blocks(AddressedBlocks::new(module).of(function)).into_owned();
    written.arrange();
    let noted = (written.into_iter())
        .flat_map(|block| body.block_insts(block))
        .filter_map(|(id, inst)| matches!(inst.op, Op::Record(_)).then_some(id));
    let (_, changes) =
        decide(module, function, body, &cfg, &Vec::from_iter(noted), mode, &mut Ledger::default());

    writeln!(out, "digraph {{")?;
    writeln!(out, "  label=\"@{}\"; labelloc=t", escaped(&global.name.to_string()))?;
    writeln!(out, "  node [shape=box]")?;
    write_blocks(body, &cfg, out)?;
    for change in &changes {
        write_change(module, body, change, out)?;
    }
    writeln!(out, "}}")
}

fn write_blocks(body: &Body<'_>, cfg: &Cfg, out: &mut dyn Write) -> io::Result<()> {
    let dominators = cfg.dominators();
    for (block, name) in body.blocks.ids().zip(block_names(body)) {
        let (node, exit) = (block.index(), body.insts[body.terminator(block)].op.ll());
        let style = if cfg.is_reachable(block) { "" } else { ", color=gray, fontcolor=gray" };
        writeln!(out, "  b{node} [label=\"{}:\\n{exit}\"{style}]", escaped(&name))?;
        for next in cfg.successors(block) {
            writeln!(out, "  b{node} -> b{}", next.index())?;
        }
        for child in dominators.children(block) {
            let style = "style=dashed, color=blue, constraint=false";
            writeln!(out, "  b{node} -> b{} [{style}]", child.index())?;
        }
    }
    Ok(())
}

fn write_change(
    module: &Module<'_>,
    body: &Body<'_>,
    change: &Change,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (node, origin) = (change.record.index(), body.block_of(change.record).index());
    let variable = escaped(&variable_name(module, body, &body.insts[change.record]));
    let (fate, colour) = change.target.map_or(("dropped", "red"), |_| ("moved", "darkgreen"));
    let label = format!("{variable}: {fate}\\n{}", escaped(change.reason));
    writeln!(out, "  r{node} [shape=note, color={colour}, label=\"{label}\"]")?;
    writeln!(out, "  b{origin} -> r{node} [style=dotted, color={colour}, arrowhead=none]")?;
    if let Some(target) = change.target {
        let target = body.block_of(target).index();
        writeln!(out, "  r{node} -> b{target} [style=dotted, color={colour}]")?;
    }
    Ok(())
}

/// Each block's name, or the number that LLVM prints for it.
fn block_names<'b>(body: &'b Body<'_>) -> impl Iterator<Item = String> + 'b {
    let mut next = body.args.iter().filter(|arg| arg.name.is_none()).count();
    body.blocks.ids().map(move |id: BlockId| {
        let name = body.blocks[id].name;
        let text = name.map_or_else(|| next.to_string(), |name| printable(&body.names[name]));
        let numbered =
            body.block_insts(id).filter(|(_, inst)| inst.name.is_none() && inst.ty != TypeId::VOID);
        next += usize::from(name.is_none()) + numbered.count();
        text
    })
}

/// Text for a quoted label, in which Graphviz reads backslash escapes and HTML entities.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
