//! Describes a debug record for the report.

use crate::diag::{Fate, RecordEvent, printable};
use crate::ir::{Body, GlobalId, Inst, MdId, Module, Op};
use crate::vocabulary::DiField;

/// What became of `record`, an instruction of `body`, with its names and places spelled out.
pub fn record_event(
    module: &Module<'_>,
    function: GlobalId,
    body: &Body<'_>,
    record: &Inst,
    fate: Fate,
    reason: &'static str,
) -> RecordEvent {
    RecordEvent {
        fate,
        reason,
        function: module.globals[function].name.to_string(),
        variable: variable_name(module, body, record),
        offset: record.offset,
        source: source_of(module, record),
    }
}

/// The place of an instruction in the program's own source: file, line and column.
pub fn source_of(module: &Module<'_>, inst: &Inst) -> Option<(String, u32, u32)> {
    let location = module.metadata.location(inst.location?)?;
    let file = module.metadata.di(location.scope).and_then(|scope| scope.node(DiField::File));
    Some((text_of(module, file, DiField::Filename), location.line, location.column.into()))
}

pub fn variable_name(module: &Module<'_>, body: &Body<'_>, record: &Inst) -> String {
    let Op::Record(record) = record.op else { return String::new() };
    text_of(module, Some(body.records[record].variable), DiField::Name)
}

fn text_of(module: &Module<'_>, node: Option<MdId>, field: DiField) -> String {
    let text = node.and_then(|node| module.md_text(module.metadata.di(node)?.get(field)));
    printable(text.unwrap_or_default())
}
