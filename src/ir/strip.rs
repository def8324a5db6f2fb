//! Removes debug info from a module.

use rustc_hash::FxHashMap;

use super::{
    Arena, AttachmentKind, Body, Entity, InstId, MdId, MdValue, Metadata, Module, Node, Offset, Op,
    Run, Value,
};
use crate::vocabulary::MdKind;

impl Module<'_> {
    /// Removes what LLVM's `StripDebugInfo` removes; the nodes stay, unreferenced.
    /// Yields the first place that had any.
    pub fn strip_debug_info(&mut self) -> Option<Offset> {
        let mut first = None;
        let mut found = |offset: Offset| first = Some(offset.min(first.unwrap_or(offset)));
        let is_debug = |name: &[u8]| name.starts_with(b"llvm.dbg.") || name == b"llvm.gcov";
        let removed = self.metadata.named.extract_if(.., |named| is_debug(&named.name));
        removed.for_each(|named| found(named.offset));

        let is_kept = |kind| match kind {
            AttachmentKind::Known(kind) => !matches!(kind, MdKind::Dbg | MdKind::AssignId),
            AttachmentKind::Custom(name) => self.texts[name] != *b"heapallocsite",
        };
        let mut loops = FxHashMap::default();
        for global in &mut self.globals.items {
            let offset = global.offset;
            global.attachments.extract_if(.., |a| !is_kept(a.kind)).for_each(|_| found(offset));
            let Some(body) = global.function_mut().and_then(|f| f.body.as_mut()) else { continue };
            for inst in &mut body.insts.items {
                if inst.location.take().is_some() || matches!(inst.op, Op::Record(_)) {
                    found(inst.offset);
                }
                let attachments = &mut body.attachments[inst.attachments.range()];
                inst.attachments.len = 0;
                for index in 0..attachments.len() {
                    let mut attachment = attachments[index];
                    if let (AttachmentKind::Known(MdKind::Loop), MdValue::Node(id)) =
                        (attachment.kind, attachment.value)
                    {
                        let stripped = loops.entry(id);
                        attachment.value =
                            *stripped.or_insert_with(|| strip_loop(&mut self.metadata, id));
                    }
                    if is_kept(attachment.kind) && attachment.value != MdValue::Null {
                        attachments[inst.attachments.len as usize] = attachment;
                        inst.attachments.len += 1;
                    }
                }
            }
            if !body.records.is_empty() {
                remove_records(body);
            }
        }
        first
    }
}

/// The loop node `id` without its locations; `Null` if it says nothing else.
fn strip_loop(metadata: &mut Metadata<'_>, id: MdId) -> MdValue {
    let node = MdValue::Node(id);
    let items = metadata.tuple(node).unwrap_or(&[]);
    let is_location = |item: &MdValue| item.as_node().and_then(|n| metadata.location(n)).is_some();
    if !items.iter().any(is_location) {
        return node;
    }
    let kept: Vec<MdValue> = items.iter().copied().filter(|item| !is_location(item)).collect();
    metadata.replace(id, Node::Tuple(&kept));
    if kept.len() > 1 { node } else { MdValue::Null }
}

fn remove_records(body: &mut Body<'_>) {
    let is_code = |op: Op| !matches!(op, Op::Record(_));
    // For each instruction, and for the end, how many before it stay.
    let mut places = vec![0];
    for inst in &body.insts.items {
        places.push(places[places.len() - 1] + usize::from(is_code(inst.op)));
    }
    for block in &mut body.blocks.items {
        let range = block.insts.range();
        block.insts = Run::between(places[range.start], places[range.end]);
    }
    for value in body.values_mut() {
        if let Value::Inst(inst) = value {
            *inst = InstId::new(places[inst.index()]);
        }
    }
    body.insts.items.retain(|inst| is_code(inst.op));
    body.records = Arena::default();
}
