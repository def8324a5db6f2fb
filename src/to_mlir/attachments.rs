//! The flags and attachments of an instruction that become properties of its operation.

use super::writer::Writer;
use crate::diag::Lost;
use crate::ir::{MdValue, Module};
use crate::mlir::dialect::{Key, Kind, Row, discardable, nodes};
use crate::mlir::op::{Attr, TypeId};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{MdKind, Property};

impl Writer<'_> {
    /// Takes each flag and attachment that `row` has a property for.
    #[inline(always)]
    pub fn take_by_row(&mut self, row: &Row) {
        // The commonest attachments have the last slots.
        for slot in row.slots.iter().rev().filter(|slot| slot.releases.contains(self.cx.release)) {
            let value = match slot.key.kind() {
                Kind::Flag(flag) if self.left.take_flag(flag) => Attr::Unit,
                Kind::Enum(cases) if !self.left.flags.is_empty() => {
                    let (bits @ 1.., taken) = cases.bits(self.left.flags) else { continue };
                    self.left.flags -= taken;
                    Attr::Case(cases, bits)
                }
                Kind::Mark(kind) if self.left.take_mark(kind) => Attr::Unit,
                Kind::Attachment(kind) => {
                    let Some(value) = self.take_metadata(kind) else { continue };
                    value
                }
                _ => continue,
            };
            self.ops.set(slot.key, value);
            if self.left.is_empty() {
                return;
            }
        }
    }

    #[inline(always)]
    fn take_metadata(&mut self, kind: MdKind) -> Option<Attr> {
        let value = Attr::Alias(self.cx.meta.attribute_of(kind, self.left.attachment(kind)?)?);
        self.left.keep(kind);
        Some(if kind == MdKind::Tbaa { self.ops.pool.array([value]) } else { value })
    }

    #[inline(always)]
    pub fn take_mmra(&mut self) {
        if let Some(value) = self.left.attachment(MdKind::Mmra)
            && self.cx.has(Feature::Mmra)
            && let Some(tags) = self.mmra_tags(value)
        {
            self.ops.annotate(discardable::MMRA, tags);
            self.left.keep(MdKind::Mmra);
        }
    }

    /// One tag, or a list of some.
    #[cold]
    fn mmra_tags(&mut self, value: MdValue) -> Option<Attr> {
        let (module, pool) = (self.module, &mut self.ops.pool);
        let mut tag = |value| {
            let parts = mmra_tag(module, value)?.map(|text| pool.string(text));
            Some(pool.node(&nodes::MMRA_TAG, parts))
        };
        if let Some(only) = tag(value) {
            return Some(only);
        }
        let tags: Option<Vec<_>> = module.metadata.tuple(value)?.iter().copied().map(tag).collect();
        tags.filter(|tags| !tags.is_empty()).map(|tags| pool.array(tags))
    }

    /// The dialect holds one of the two kinds.
    #[inline(always)]
    pub fn take_dereferenceable(&mut self, row: &Row) {
        for kind in [MdKind::Dereferenceable, MdKind::DereferenceableOrNull] {
            if let Some(value) = self.left.attachment(kind)
                && let Some(&[bytes]) = self.module.metadata.tuple(value)
                && let Some(bytes) = self.module.md_int(bytes)
                && row.has(Key::Dereferenceable, self.cx.release)
            {
                let pool = &mut self.ops.pool;
                let bytes = Attr::U64(bytes as u64);
                let may_be_null = (kind != MdKind::Dereferenceable).then_some(Attr::Bool(true));
                let node =
                    pool.node(&nodes::DEREFERENCEABLE, [bytes].into_iter().chain(may_be_null));
                self.ops.set(Key::Dereferenceable, node);
                return self.left.keep(kind);
            }
        }
    }

    /// Takes `!prof`, if it is one weight for each of `successors`.
    #[inline(always)]
    pub fn take_weights(&mut self, successors: usize) -> Option<()> {
        let module = self.module;
        let (&kind, mut weights) =
            module.metadata.tuple(self.left.attachment(MdKind::Prof)?)?.split_first()?;
        let origin = module.md_text(*weights.first()?);
        if origin.is_some() {
            weights = &weights[1..];
        }
        if module.md_text(kind)? != b"branch_weights" || weights.len() != successors {
            return None;
        }
        let weight = |&weight| Some(i64::from(u32::try_from(module.md_int(weight)?).ok()? as i32));
        // MLIR rejects weights that are all zero.
        if !weights.iter().all(|it| weight(it).is_some())
            || weights.iter().all(|it| weight(it) == Some(0))
        {
            return None;
        }
        if origin.is_some() {
            self.lose(Lost::Property(Property::ExpectedWeights));
        }
        self.left.keep(MdKind::Prof);
        let weights = self.ops.pool.ints(TypeId::I32, weights.iter().filter_map(weight));
        self.ops.set(Key::BranchWeights, weights);
        Some(())
    }
}

fn mmra_tag<'m>(module: &'m Module<'_>, value: MdValue) -> Option<[&'m [u8]; 2]> {
    let &[prefix, suffix] = module.metadata.tuple(value)? else { return None };
    Some([module.md_text(prefix)?, module.md_text(suffix)?])
}
