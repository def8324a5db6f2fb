//! Counts what a conversion did not take.
//!
//! A construct starts with all its flags and attachments left over. Code that writes one takes it,
//! and the rest go to the ledger, so a flag or kind that nobody handles cannot vanish unseen.

use super::writer::Writer;
use crate::diag::Code;
use crate::ir::{
    Attachment, AttachmentKind, AttrSetId, Attribute, MdValue, Offset, find_attachment,
};
use crate::vocabulary::{AttrKind, Flags, MdKind};

#[derive(Clone, Copy, Default)]
pub struct Leftovers<'c> {
    /// Where the construct stands in the input.
    pub offset: Offset,
    /// What the ledger calls it.
    on: &'static str,
    flags: Flags,
    attachments: &'c [Attachment],
    /// A bit for each [`MdKind`] that has been written.
    kept: u64,
}

const _: () = assert!(MdKind::ALL.len() <= 64);

impl<'c> Leftovers<'c> {
    #[inline]
    pub fn new(
        on: &'static str,
        offset: Offset,
        flags: Flags,
        attachments: &'c [Attachment],
    ) -> Self {
        Self { offset, on, flags, attachments, kept: 0 }
    }

    /// Takes those of `wanted` that are set; the caller must write them.
    #[inline]
    pub fn take_flags(&mut self, wanted: Flags) -> Flags {
        let taken = self.flags & wanted;
        self.flags -= wanted;
        taken
    }

    #[inline]
    pub fn has_attachments(&self) -> bool {
        !self.attachments.is_empty()
    }

    pub fn attachments(&self) -> &'c [Attachment] {
        self.attachments
    }

    /// Looks at an attachment without taking it.
    #[inline]
    pub fn attachment(&self, kind: MdKind) -> Option<MdValue> {
        find_attachment(self.attachments, kind)
    }

    /// Says that the attachment of this kind has been written.
    #[inline]
    pub fn keep(&mut self, kind: MdKind) {
        self.kept |= 1 << kind as u32;
    }

    /// Takes an attachment whose presence is all that it says.
    #[inline]
    pub fn take_mark(&mut self, kind: MdKind) -> bool {
        self.keep(kind);
        self.attachment(kind).is_some()
    }
}

impl Writer<'_> {
    /// Counts the flags and attachments that are left over.
    #[inline]
    pub fn count_leftovers(&mut self) {
        if !self.left.flags.is_empty() || self.left.has_attachments() {
            self.count_leftovers_except(&[]);
        }
    }

    /// `written` names the attachments, of kinds that LLVM does not define, that were written.
    pub fn count_leftovers_except(&mut self, written: &[&[u8]]) {
        let Leftovers { flags, attachments, kept, .. } = self.left;
        for word in flags.words() {
            self.lose(word, (word == "swifterror").then_some(Code::LostAttribute));
        }
        for attachment in attachments {
            let (name, code) = match attachment.kind {
                AttachmentKind::Known(kind) if kept & 1 << kind as u32 != 0 => continue,
                AttachmentKind::Known(kind) => (kind.ll().as_bytes(), attachment_code(kind)),
                AttachmentKind::Custom(name) if written.contains(&&*self.module.texts[name]) => {
                    continue;
                }
                AttachmentKind::Custom(name) => (&*self.module.texts[name], None),
            };
            let mut spelling = smallvec::SmallVec::<[u8; 32]>::from_slice(b"!");
            spelling.extend_from_slice(name);
            self.lose(spelling, code);
        }
    }

    /// Counts a loss on the construct in hand: a warning if it has a code, or else a hint.
    pub fn lose(&mut self, what: impl AsRef<[u8]>, code: Option<Code>) {
        self.findings.ledger.add(what.as_ref(), self.left.on, code, 1, self.left.offset);
    }

    /// Counts the attributes at these positions of `set`. One that `callee` has too still holds.
    #[inline]
    pub fn lose_attributes(
        &mut self,
        set: AttrSetId,
        positions: impl IntoIterator<Item = usize>,
        on: &'static str,
        callee: AttrSetId,
    ) {
        let sets = &self.module.attributes;
        for position in positions {
            let attribute = &sets[set][position];
            let matters = changes_behaviour(attribute) && !sets[callee].contains(attribute);
            self.findings.ledger.add(
                attribute.name(),
                on,
                matters.then_some(Code::LostAttribute),
                1,
                self.left.offset,
            );
        }
    }

    /// Counts a whole set.
    pub fn lose_attribute_set(&mut self, set: AttrSetId, on: &'static str, callee: AttrSetId) {
        self.lose_attributes(set, 0..self.module.attributes[set].len(), on, callee);
    }
}

/// Code generation or linking acts on these, where the others only guide optimization.
fn attachment_code(kind: MdKind) -> Option<Code> {
    use MdKind::*;
    match kind {
        Dbg => Some(Code::LostDebugInfo),
        Type | KcfiType | FuncSanitize | AbsoluteSymbol | Associated | Exclude | ImplicitRef
        | Pcsections | PreserveAccessIndex | CoroOutsideFrame => Some(Code::LostMetadata),
        _ => None,
    }
}

fn changes_behaviour(attribute: &Attribute<'_>) -> bool {
    use AttrKind::*;
    match attribute {
        Attribute::Known(kind, _) => matches!(
            kind,
            ByRef
                | ByVal
                | InAlloca
                | InReg
                | Nest
                | NoExt
                | Preallocated
                | SExt
                | StructRet
                | ZExt
                | AlignStack
                | SwiftAsync
                | SwiftError
                | SwiftSelf
                | Convergent
                | NoBuiltin
                | NoCfCheck
                | NoDuplicate
                | ReturnsTwice
                | StrictFP
                | SanitizeAllocToken
                | SanitizeRealtime
                | SanitizeRealtimeBlocking
                | SanitizeType
        ),
        Attribute::Custom(key, _) => {
            const PREFIXES: &str = "aarch64_ cmse_ gc-leaf-function guard_nocf no-builtin \
                                    no_callee_saved no_caller_saved statepoint- trap-func-name";
            PREFIXES.split(' ').any(|prefix| key.starts_with(prefix.as_bytes()))
                || key.ends_with(b"-section")
        }
    }
}
