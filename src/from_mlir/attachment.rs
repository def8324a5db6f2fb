//! The attributes of operations that are metadata attachments in LLVM.

use super::{Builder, Built, Unread};
use crate::ir::{Attachment, AttachmentKind, ConstKind, MdValue, Run, TypeId};
use crate::mlir::dialect::{Key, Kind, discardable, nodes};
use crate::mlir::document::Attr;
use crate::mlir::targets::ON_INSTRUCTIONS;
use crate::vocabulary::MdKind;

impl<'a> Builder<'_, 'a> {
    /// Takes an instruction's attachments into the body.
    #[inline]
    pub(super) fn attachments(&mut self, unread: &mut Unread<'_, 'a>) -> Built<Run> {
        let first = self.body.attachments.len();
        while let Some((key, value)) = unread.properties.pop() {
            let attachment = self.attachment(key, value)?;
            self.attach_to_instruction(attachment);
        }
        if !unread.attributes.is_empty() {
            if let Some(tags) = unread.take(discardable::MMRA) {
                let attachment =
                    self.attached_nodes(discardable::MMRA.as_bytes(), MdKind::Mmra, tags)?;
                self.attach_to_instruction(attachment);
            }
            let meant = self.take_meanings(unread, ON_INSTRUCTIONS)?;
            self.body.attachments.extend(meant.attachments);
        }
        Ok(Run::between(first, self.body.attachments.len()))
    }

    fn attach_to_instruction(&mut self, attachment: Option<(MdKind, MdValue)>) {
        let known = |(kind, value)| Attachment { kind: AttachmentKind::Known(kind), value };
        self.body.attachments.extend(attachment.map(known));
    }

    /// `None` where the value asks for nothing, or is counted as lost.
    fn attachment(&mut self, key: Key, attr: Attr) -> Built<Option<(MdKind, MdValue)>> {
        let document = self.document;
        Ok(Some(match (key, key.kind()) {
            (_, Kind::Attachment(kind)) => return self.attached_nodes(key.as_ref(), kind, attr),
            (_, Kind::Mark(kind @ MdKind::Nontemporal)) => {
                (kind, self.numbers(key, TypeId::I32, &[Attr::Bool(true)])?)
            }
            (_, Kind::Mark(kind)) => (kind, self.tuple(&[])),
            (Key::BranchWeights, _) => {
                let weights = document.array(attr).ok_or_else(|| self.malformed(key))?.iter();
                let weights = weights.map(|&weight| self.md_number(TypeId::I32, weight));
                let weights =
                    weights.collect::<Option<Vec<_>>>().ok_or_else(|| self.malformed(key))?;
                (MdKind::Prof, self.keyed_tuple("branch_weights", &weights))
            }
            (Key::Dereferenceable, _) => {
                let Some([Some(bytes), may_be_null]) =
                    document.arguments(attr, &nodes::DEREFERENCEABLE)
                else {
                    return Err(self.malformed(key));
                };
                let bytes = self.numbers(key, TypeId::I64, &[bytes])?;
                match may_be_null {
                    Some(Attr::Bool(true)) => (MdKind::DereferenceableOrNull, bytes),
                    _ => (MdKind::Dereferenceable, bytes),
                }
            }
            _ => {
                self.ignore(key.as_ref(), "instruction");
                return Ok(None);
            }
        }))
    }

    /// The attachment `kind`, for one node or a list of them.
    fn attached_nodes(
        &mut self,
        key: &[u8],
        kind: MdKind,
        attr: Attr,
    ) -> Built<Option<(MdKind, MdValue)>> {
        let value = match (kind, self.document.array(attr)) {
            (_, Some([])) => return Ok(None),
            (MdKind::Tbaa | MdKind::AccessGroup, Some(&[only])) => self.metadata(only)?,
            (MdKind::Tbaa, Some(_)) => {
                // An access has one tag in LLVM, and no one of these would be true of it.
                self.ledger.lose("!tbaa", "instruction", self.offset);
                return Ok(None);
            }
            (MdKind::Loop | MdKind::Mmra, None) => self.metadata(attr)?,
            _ => self.node_list(key, attr)?,
        };
        Ok(Some((kind, value)))
    }

    /// The tuple of the nodes in `list`. Long lists are shared by many operations.
    fn node_list(&mut self, key: &[u8], list: Attr) -> Built<MdValue> {
        let Attr::Array(run @ Run { len: 1.., .. }) = list else { return Err(self.malformed(key)) };
        if let Some(&tuple) = self.nodes.lists.get(&run.first) {
            return Ok(tuple);
        }
        let nodes = self.document.items[run].iter().map(|&node| self.metadata(node));
        let nodes = nodes.collect::<Built<Vec<_>>>()?;
        let tuple = self.tuple(&nodes);
        self.nodes.lists.insert(run.first, tuple);
        Ok(tuple)
    }

    pub(super) fn numbers(
        &mut self,
        key: impl AsRef<[u8]>,
        ty: TypeId,
        numbers: &[Attr],
    ) -> Built<MdValue> {
        let numbers = numbers.iter().map(|&number| self.md_number(ty, number));
        let numbers = numbers.collect::<Option<Vec<_>>>().ok_or_else(|| self.malformed(key))?;
        Ok(self.tuple(&numbers))
    }

    /// Takes a function's entry count, and what OpenCL says of a kernel.
    pub(super) fn function_attachments(
        &mut self,
        unread: &mut Unread<'_, '_>,
    ) -> Built<Vec<Attachment>> {
        let document = self.document;
        let mut custom = Vec::new();
        for key in [Key::WorkGroupSize, Key::WorkGroupSizeHint] {
            if let Some(sizes) = self.optional(unread, key, |attr| document.array(attr))? {
                custom.push((key, self.numbers(key, TypeId::I32, sizes)?));
            }
        }
        let key = Key::SubGroupSize;
        if let Some(size) = unread.take(key) {
            custom.push((key, self.numbers(key, TypeId::I32, &[size])?));
        }
        let key = Key::VecTypeHint;
        let read = |attr| {
            let [hint, is_signed] = document.arguments(attr, &nodes::VEC_TYPE_HINT)?;
            Some((self.as_type(hint?)?, is_signed == Some(Attr::Bool(true))))
        };
        if let Some((ty, is_signed)) = self.optional(unread, key, read)? {
            let sample = MdValue::Const(self.module.constants.intern(ty, ConstKind::Undef));
            let items = [sample, self.md_int(TypeId::I32, is_signed.into())];
            custom.push((key, self.tuple(&items)));
        }
        let named =
            |(key, value): (Key, _)| Attachment { kind: self.attachment_kind(key.name()), value };
        let mut attachments: Vec<_> = custom.into_iter().map(named).collect();

        let key = Key::EntryCount;
        if let Some(count) = unread.take(key) {
            let count = self.md_number(TypeId::I64, count).ok_or_else(|| self.malformed(key))?;
            let value = self.keyed_tuple("function_entry_count", &[count]);
            attachments.push(Attachment { kind: AttachmentKind::Known(MdKind::Prof), value });
        }
        Ok(attachments)
    }
}
