//! Records as lost what a conversion did not take.
//!
//! A construct starts with all its flags and attachments left over. Code that writes one takes it,
//! and the rest go to the ledger, so a flag or kind that nobody handles cannot vanish unseen.

use super::writer::Writer;
use crate::diag::{Lost, Site};
use crate::ir::{Attachment, AttachmentKind, AttrSetId, MdValue, find_attachment};
use crate::vocabulary::{Flags, MdKind};

#[derive(Clone, Copy)]
pub struct Leftovers<'c> {
    pub site: Site,
    pub flags: Flags,
    pub attachments: &'c [Attachment],
    /// A bit for each [`MdKind`] that is there and has not been written, and [`CUSTOM`].
    kinds: u64,
    /// A bit for the position of each of those others that has been written.
    written: u64,
}

/// Stands for all attachments of kinds that LLVM does not define.
const CUSTOM: u64 = 1 << 63;
const _: () = assert!(MdKind::ALL.len() < 64);

impl Default for Leftovers<'_> {
    fn default() -> Self {
        Self::new(Site::Module, Flags::empty(), &[])
    }
}

impl<'c> Leftovers<'c> {
    #[inline(always)]
    pub fn new(site: Site, flags: Flags, attachments: &'c [Attachment]) -> Self {
        let kinds = attachments.iter().fold(0, |kinds, attachment| match attachment.kind {
            AttachmentKind::Known(kind) => kinds | 1 << kind as u32,
            AttachmentKind::Custom(_) => kinds | CUSTOM,
        });
        Self { site, flags, attachments, kinds, written: 0 }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.flags.is_empty() && self.kinds == 0
    }

    /// Takes `flag` if it is set; the caller must then write it.
    #[inline]
    pub fn take_flag(&mut self, flag: Flags) -> bool {
        let is_set = self.flags.contains(flag);
        self.flags -= flag;
        is_set
    }

    #[inline]
    fn has(&self, kind: MdKind) -> bool {
        self.kinds & 1 << kind as u32 != 0
    }

    /// Looks at an attachment without taking it.
    #[inline(always)]
    pub fn attachment(&self, kind: MdKind) -> Option<MdValue> {
        self.has(kind).then(|| find_attachment(self.attachments, kind))?
    }

    /// Says that the attachment of this kind has been written.
    #[inline]
    pub fn keep(&mut self, kind: MdKind) {
        self.kinds &= !(1 << kind as u32);
    }

    #[inline]
    pub fn has_custom(&self) -> bool {
        self.kinds & CUSTOM != 0
    }

    /// Takes the attachment at `position`, of a kind that LLVM does not define, unless it is the
    /// second of its kind.
    pub fn keep_custom(&mut self, position: usize) -> bool {
        let (earlier, kind) = (&self.attachments[..position], self.attachments[position].kind);
        let is_taken = position < 64 && earlier.iter().all(|other| other.kind != kind);
        self.written |= if is_taken { 1 << position } else { 0 };
        is_taken
    }

    /// Takes an attachment whose presence is all that it says.
    #[inline]
    pub fn take_mark(&mut self, kind: MdKind) -> bool {
        let is_there = self.has(kind);
        self.keep(kind);
        is_there
    }
}

impl Writer<'_> {
    /// Loses the flags and attachments that are left over.
    #[inline(always)]
    pub fn lose_leftovers(&mut self) {
        if !self.left.is_empty() {
            self.lose_all_left();
        }
    }

    #[inline(never)]
    fn lose_all_left(&mut self) {
        let left = self.left;
        for &(flag, _) in Flags::WORDS.iter().filter(|(flag, _)| left.flags.contains(*flag)) {
            self.lose(Lost::Flag(flag));
        }
        for (position, attachment) in left.attachments.iter().enumerate() {
            match attachment.kind {
                AttachmentKind::Known(kind) if !left.has(kind) => {}
                AttachmentKind::Custom(_) if position < 64 && left.written & 1 << position != 0 => {
                }
                kind => self.lose(Lost::Attachment(kind)),
            }
        }
    }

    /// Loses a part of the construct in hand.
    pub fn lose(&mut self, lost: Lost) {
        self.findings.ledger.lose_at(self.module, lost, self.left.site);
    }

    /// Loses the attributes at these positions of `set`.
    #[inline]
    pub fn lose_attributes(
        &mut self,
        set: AttrSetId,
        at: impl IntoIterator<Item = usize>,
        site: Site,
    ) {
        for position in at {
            self.findings.ledger.lose_at(self.module, Lost::Attribute(set, position as u32), site);
        }
    }

    pub fn lose_attribute_set(&mut self, set: AttrSetId, site: Site) {
        self.lose_attributes(set, 0..self.module.attributes[set].len(), site);
    }
}
