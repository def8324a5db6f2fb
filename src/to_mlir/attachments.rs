//! The flags and attachments of an instruction that become attributes of its operation.

use super::writer::{Writer, put};
use crate::emit::text::{Quoted, append, push_list, push_separated};
use crate::ir::{MdValue, Module};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{Flags, MdKind};

/// In the order that MLIR prints them.
const FAST_MATH: [Flags; 7] = [
    Flags::NNAN,
    Flags::NINF,
    Flags::NSZ,
    Flags::ARCP,
    Flags::CONTRACT,
    Flags::AFN,
    Flags::REASSOC,
];

impl Writer<'_> {
    #[inline]
    pub fn take_fast_math(&mut self) {
        let flags = self.left.take_flags(Flags::FAST);
        if flags.is_empty() {
            return;
        }
        self.dict.entry("fastmathFlags", |out| {
            append!(out, "#llvm.fastmath<");
            if flags == Flags::FAST {
                append!(out, "fast");
            } else {
                let words = FAST_MATH.into_iter().flat_map(|flag| (flags & flag).words());
                push_separated(out, words, |out, word| append!(out, word));
            }
            append!(out, ">");
        });
    }

    /// Takes what every operation that accesses memory can hold.
    #[inline]
    pub fn take_alias_metadata(&mut self) {
        if self.left.has_attachments() {
            self.take_metadata(MdKind::AccessGroup, "access_groups");
            self.take_metadata(MdKind::AliasScope, "alias_scopes");
            self.take_metadata(MdKind::Noalias, "noalias_scopes");
            self.take_metadata(MdKind::Tbaa, "tbaa");
        }
    }

    #[inline]
    pub fn take_metadata(&mut self, kind: MdKind, key: &'static str) {
        if let Some(value) = self.left.attachment(kind)
            && self.dict.try_entry(key, |out| self.cx.meta.attachment(out, kind, value))
        {
            self.left.keep(kind);
        }
    }

    #[inline]
    pub fn take_mmra(&mut self) {
        let module = self.module;
        let Some(value) = self.left.attachment(MdKind::Mmra).filter(|_| self.cx.has(Feature::Mmra))
        else {
            return;
        };
        let push_tag = |out: &mut Vec<u8>, (prefix, suffix)| {
            append!(out, "#llvm.mmra_tag<", Quoted(prefix), ":", Quoted(suffix), ">")
        };
        let list = || {
            module
                .metadata
                .tuple(value)?
                .iter()
                .map(|&tag| mmra_tag(module, tag))
                .collect::<Option<Vec<_>>>()
        };
        if let Some(tag) = mmra_tag(module, value) {
            self.dict.entry("llvm.mmra", |out| push_tag(out, tag));
        } else if let Some(tags) = list().filter(|tags| !tags.is_empty()) {
            self.dict.entry("llvm.mmra", |out| push_list(out, tags, push_tag));
        } else {
            return;
        }
        self.left.keep(MdKind::Mmra);
    }

    /// Writes ` dereferenceable<bytes = 8>`. The dialect holds one of the two kinds.
    pub fn put_dereferenceable(&mut self) {
        if !self.left.has_attachments() || !self.cx.has(Feature::Dereferenceable) {
            return;
        }
        for (kind, rest) in
            [(MdKind::Dereferenceable, ">"), (MdKind::DereferenceableOrNull, ", mayBeNull = true>")]
        {
            if let Some(&[bytes]) =
                self.left.attachment(kind).and_then(|value| self.module.metadata.tuple(value))
                && let Some(bytes) = self.module.md_int(bytes)
            {
                put!(self, " dereferenceable<bytes = ", bytes as u64, rest);
                return self.left.keep(kind);
            }
        }
    }

    /// Takes `!prof`, if it is one weight for each of `successors`.
    #[inline]
    pub fn take_weights(&mut self, successors: usize) -> Option<Vec<i32>> {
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
        let weight = |&weight| Some(u32::try_from(module.md_int(weight)?).ok()? as i32);
        let weights = weights.iter().map(weight).collect::<Option<Vec<i32>>>()?;
        if origin.is_some() {
            self.lose("!prof expected", None);
        }
        self.left.keep(MdKind::Prof);
        Some(weights)
    }

    /// As [`Self::take_weights`], for the operations that have them in their dictionary.
    pub fn take_weights_entry(&mut self, successors: usize) {
        if let Some(weights) = self.take_weights(successors) {
            self.dict.entry("branch_weights", |out| push_i32_array(out, &weights));
        }
    }
}

pub fn push_i32_array(out: &mut Vec<u8>, numbers: &[i32]) {
    append!(out, "array<i32: ");
    push_separated(out, numbers, |out, &number| append!(out, number));
    append!(out, ">");
}

fn mmra_tag<'m>(module: &'m Module<'_>, value: MdValue) -> Option<(&'m [u8], &'m [u8])> {
    let &[prefix, suffix] = module.metadata.tuple(value)? else { return None };
    Some((module.md_text(prefix)?, module.md_text(suffix)?))
}
