//! Reports the hints that a pass cannot keep.
//!
//! They are counted without a site: their instructions are gone, and the others are renumbered.

use super::Context;
use crate::ir::{Attachment, AttachmentKind, Body, Inst, Offset};
use crate::vocabulary::MdKind;

/// What a load says of its value, and so is lost when a pass finds that value elsewhere.
const VALUE_FACTS: [MdKind; 6] = [
    MdKind::Range,
    MdKind::Nonnull,
    MdKind::Noundef,
    MdKind::Align,
    MdKind::Dereferenceable,
    MdKind::DereferenceableOrNull,
];

pub fn is_one_of(attachment: &Attachment, kinds: &[MdKind]) -> bool {
    matches!(attachment.kind, AttachmentKind::Known(kind) if kinds.contains(&kind))
}

impl Context<'_, '_> {
    pub(super) fn lose(&mut self, what: &[u8], on: &'static str, offset: Offset) {
        self.findings.ledger.lose(what, on, offset);
    }

    /// Reports the attachments of `inst` that are not among `kept`, and returns the others.
    pub(super) fn keep_only(
        &mut self,
        body: &Body<'_>,
        inst: &Inst,
        kept: &[MdKind],
    ) -> Vec<Attachment> {
        let (kept, lost): (Vec<_>, _) =
            body.attachments(inst).iter().partition(|attachment| is_one_of(attachment, kept));
        lost.iter().for_each(|attachment| self.lose_attachment(attachment, inst));
        kept
    }

    /// For a load that is replaced by the value that was stored.
    pub(super) fn lose_value_facts(&mut self, body: &Body<'_>, load: &Inst) {
        let facts = body.attachments(load).iter().filter(|it| is_one_of(it, &VALUE_FACTS));
        facts.for_each(|attachment| self.lose_attachment(attachment, load));
    }

    fn lose_attachment(&mut self, attachment: &Attachment, inst: &Inst) {
        let name = match attachment.kind {
            AttachmentKind::Known(kind) => kind.ll().as_bytes(),
            AttachmentKind::Custom(name) => &self.module.texts[name],
        };
        self.lose(&[b"!", name].concat(), "instruction", inst.offset);
    }
}
