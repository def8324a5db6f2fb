//! Says where findings are. Bitcode has no lines, so they get a symbol, an instruction and a place
//! in the program's own source.
//!
//! An offset is that of a record. A function's is that of its block, and its instructions count on
//! from the first.

use crate::diag::{Findings, Place, Position};
use crate::ir::{Body, Entity, Global, MdId, Module, Node, Offset, find_attachment, printable};
use crate::stable_sort::Arrange;
use crate::vocabulary::{DiField, MdKind};

/// Gives a place to each finding that lacks one. Does nothing unless the input is bitcode.
pub fn locate(module: &Module<'_>, findings: &mut Findings) {
    let Findings { places: Some(places), problems, ledger, .. } = findings else { return };
    let mut offsets: Vec<_> =
        problems.iter().map(|problem| problem.offset).chain(ledger.firsts()).collect();
    offsets.retain(|offset| *offset != 0 && !places.contains_key(offset));
    if offsets.is_empty() {
        return;
    }
    offsets.arrange();
    offsets.dedup();
    // Where a phase has added a global, it has the offset of the one that it stands for.
    let mut globals = Vec::from_iter(module.globals.iter().map(|(id, global)| (global.offset, id)));
    globals.arrange();
    globals.dedup_by_key(|&mut (offset, _)| offset);
    let mut of_nodes = Vec::new();
    for offset in offsets {
        let before = globals[..globals.partition_point(|global| global.0 <= offset)]
            .last()
            .map(|it| &module.globals[it.1]);
        let owner = before.filter(|global| global.offset == offset || global.body().is_some());
        let mut place =
            Place { symbol: owner.map(|it| format!("@{}", it.name)), ..Place::default() };
        match owner {
            Some(global) if global.offset == offset => place.source = global_source(module, global),
            Some(global)
                if let Some(body) = global.body()
                    && in_code(module, body, offset, &mut place) => {}
            _ => of_nodes.push(offset),
        }
        places.insert(offset, place);
    }
    let metadata = &module.metadata;
    for offset in of_nodes {
        let first_from =
            partition_point(metadata.len(), |index| metadata.offset(MdId::new(index)) < offset);
        if first_from < metadata.len()
            && let id = MdId::new(first_from)
            && metadata.offset(id) == offset
            && let Some(place) = places.get_mut(&offset)
        {
            place.node = metadata.di(id).map(|node| node.kind.ll());
            place.source = source(module, id);
        }
    }
}

/// Says whether `offset` is that of an instruction, which a phase may since have removed.
fn in_code(module: &Module<'_>, body: &Body<'_>, offset: Offset, place: &mut Place) -> bool {
    let Some(index) = offset.checked_sub(body.blocks.items[0].offset) else { return false };
    let unmoved = body.insts.items.get(index as usize).filter(|inst| inst.offset == offset);
    let inst = unmoved.or_else(|| body.insts.items.iter().find(|inst| inst.offset == offset));
    place.instruction = Some(index as usize + 1);
    place.opcode = inst.map(|inst| inst.op.ll());
    place.source = inst.and_then(|inst| source(module, inst.location?));
    true
}

/// The nodes that were read lie in the order of their offsets, before any that a phase has added.
fn partition_point(len: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let mut range = 0..len;
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range = if is_before(middle) { middle + 1..range.end } else { range.start..middle };
    }
    range.start
}

fn global_source(module: &Module<'_>, global: &Global<'_>) -> Option<(String, Position)> {
    let attached = find_attachment(&global.attachments, MdKind::Dbg)?.as_node()?;
    source(module, module.metadata.di(attached)?.node(DiField::Var).unwrap_or(attached))
}

/// The file, line and column that a location or a debug node names.
fn source(module: &Module<'_>, id: MdId) -> Option<(String, Position)> {
    let metadata = &module.metadata;
    let (scope, line, column) = match metadata.node(id) {
        Node::Location(location) => (location.scope, location.line, location.column.into()),
        Node::Di(node) => (id, node.small(DiField::Line), node.small(DiField::Column)),
        Node::Tuple(_) => return None,
    };
    let file = metadata.di(metadata.di(scope)?.node(DiField::File)?)?;
    let name = file.get(DiField::Filename);
    Some((
        printable(module.md_text(name)?),
        Position { line: line as usize, column: column as usize },
    ))
}
