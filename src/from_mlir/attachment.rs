//! The attributes of operations that are metadata attachments in LLVM.

use super::{Builder, Built, Unread, as_type};
use crate::ir::{Attachment, AttachmentKind, ConstKind, MdValue, Run, TypeId};
use crate::mlir::document::{Attr, Entry};
use crate::vocabulary::MdKind;
use crate::vocabulary::dialect::WORK_GROUP_SIZES;

impl Builder<'_, '_> {
    /// Takes an instruction's attachments into the body.
    #[inline]
    pub(super) fn attachments(&mut self, unread: &mut Unread<'_, '_>) -> Built<Run> {
        let first = self.body.attachments.len();
        for &Entry { key, value } in unread.0.drain(..) {
            if let Some((kind, value)) = self.attachment(key, value)? {
                self.body.attachments.push(Attachment { kind: AttachmentKind::Known(kind), value });
            }
        }
        Ok(Run::between(first, self.body.attachments.len()))
    }

    /// `None` where the value asks for nothing, or is counted as lost.
    fn attachment(&mut self, key: &[u8], attr: Attr) -> Built<Option<(MdKind, MdValue)>> {
        let document = self.document;
        Ok(Some(match (key, document.array(attr)) {
            (
                b"tbaa" | b"alias_scopes" | b"noalias_scopes" | b"access_groups" | b"llvm.mmra",
                Some([]),
            ) => {
                return Ok(None);
            }
            (b"tbaa", Some(&[tag])) => (MdKind::Tbaa, self.metadata(tag)?),
            (b"tbaa", Some(_)) => {
                // An access has one tag in LLVM, and no one of these would be true of it.
                self.ledger.lose("!tbaa", "instruction", self.offset);
                return Ok(None);
            }
            (b"alias_scopes", _) => (MdKind::AliasScope, self.node_list(key, attr)?),
            (b"noalias_scopes", _) => (MdKind::Noalias, self.node_list(key, attr)?),
            (b"access_groups", Some(&[group])) => (MdKind::AccessGroup, self.metadata(group)?),
            (b"access_groups", _) => (MdKind::AccessGroup, self.node_list(key, attr)?),
            (b"llvm.mmra", Some(_)) => (MdKind::Mmra, self.node_list(key, attr)?),
            (b"llvm.mmra", None) => (MdKind::Mmra, self.metadata(attr)?),
            (b"loop_annotation", _) => (MdKind::Loop, self.metadata(attr)?),
            (b"invariant", _) => (MdKind::InvariantLoad, self.tuple(&[])),
            (b"invariantGroup", _) => (MdKind::InvariantGroup, self.tuple(&[])),
            (b"nontemporal", _) => {
                (MdKind::Nontemporal, self.numbers(key, TypeId::I32, &[Attr::Bool(true)])?)
            }
            (b"branch_weights", Some(weights)) => {
                let weights = weights.iter().map(|&weight| self.md_number(TypeId::I32, weight));
                let weights =
                    weights.collect::<Option<Vec<_>>>().ok_or_else(|| self.malformed(key))?;
                (MdKind::Prof, self.keyed_tuple("branch_weights", &weights))
            }
            (b"dereferenceable", _) => {
                let param = |key| document.param(document.node(attr, "llvm.dereferenceable")?, key);
                let bytes =
                    self.numbers(key, TypeId::I64, &[param("bytes").unwrap_or(Attr::Unit)])?;
                match param("mayBeNull") {
                    Some(Attr::Bool(true)) => (MdKind::DereferenceableOrNull, bytes),
                    _ => (MdKind::Dereferenceable, bytes),
                }
            }
            _ => {
                self.ignore(key, "instruction");
                return Ok(None);
            }
        }))
    }

    /// The tuple of the nodes in `list`. Long lists are shared by many operations.
    pub fn node_list(&mut self, key: &[u8], list: Attr) -> Built<MdValue> {
        let Attr::Array(run @ Run { len: 1.., .. }) = list else { return Err(self.malformed(key)) };
        if let Some(&tuple) = self.nodes.lists.get(&run.first) {
            return Ok(tuple);
        }
        let nodes = self.document.items[run.range()].iter().map(|&node| self.metadata(node));
        let nodes = nodes.collect::<Built<Vec<_>>>()?;
        let tuple = self.tuple(&nodes);
        self.nodes.lists.insert(run.first, tuple);
        Ok(tuple)
    }

    fn numbers(&mut self, key: impl AsRef<[u8]>, ty: TypeId, numbers: &[Attr]) -> Built<MdValue> {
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
        for key in WORK_GROUP_SIZES {
            if let Some(sizes) = self.optional(unread, key, |attr| document.array(attr))? {
                custom.push((key, self.numbers(key, TypeId::I32, sizes)?));
            }
        }
        let key = "intel_reqd_sub_group_size";
        if let Some(size) = unread.take(key) {
            custom.push((key, self.numbers(key, TypeId::I32, &[size])?));
        }
        let key = "vec_type_hint";
        let read = |attr| {
            let hint = document.node(attr, "llvm.vec_type_hint")?;
            let is_signed = document.param(hint, "is_signed") == Some(Attr::Bool(true));
            Some((as_type(document.param(hint, "hint")?)?, is_signed))
        };
        if let Some((ty, is_signed)) = self.optional(unread, key, read)? {
            let sample = MdValue::Const(self.module.constants.intern(ty, ConstKind::Undef));
            let items = [sample, self.md_int(TypeId::I32, is_signed.into())];
            custom.push((key, self.tuple(&items)));
        }
        let named = |(key, value): (&'static str, _)| Attachment {
            kind: AttachmentKind::Custom(self.text(key.as_bytes().into())),
            value,
        };
        let mut attachments: Vec<_> = custom.into_iter().map(named).collect();

        let key = "function_entry_count";
        if let Some(count) = unread.take(key) {
            let count = self.md_number(TypeId::I64, count).ok_or_else(|| self.malformed(key))?;
            let value = self.keyed_tuple(key, &[count]);
            attachments.push(Attachment { kind: AttachmentKind::Known(MdKind::Prof), value });
        }
        Ok(attachments)
    }
}
