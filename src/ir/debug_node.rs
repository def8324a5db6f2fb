//! A debug node, and the search for one of its fields.

use super::{Field, MdId, MdValue};
use crate::lanes::each;
use crate::vocabulary::{DiField, DiKind};

/// Fields are as written, each at most once: an absent one has LLVM's default.
#[derive(Clone, Copy, Debug)]
pub struct DiNode<'m> {
    pub kind: DiKind,
    pub fields: &'m [Field],
    pub(super) first_keys: FirstKeys,
}

/// The keys of a node's first fields. They are searched all at once, with no look at the fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct FirstKeys([u8; FirstKeys::LEN]);

impl FirstKeys {
    const LEN: usize = 8;
    const NONE: u8 = u8::MAX;

    #[inline(always)]
    fn of(fields: &[Field]) -> Self {
        let first = fields.iter().take(Self::LEN).rev();
        Self(first.fold(each(Self::NONE), |keys, it| keys << 8 | it.key as u64).to_le_bytes())
    }

    /// [`Self::LEN`] if it is not there.
    #[inline(always)]
    fn position(self, key: DiField) -> usize {
        let others = u64::from_le_bytes(self.0) ^ each(key as u8);
        (others.wrapping_sub(each(1)) & !others & each(0x80)).trailing_zeros() as usize / 8
    }
}

const _: () = assert!(DiField::ALL.len() <= FirstKeys::NONE as usize);

impl<'m> DiNode<'m> {
    #[inline(always)]
    pub fn new(kind: DiKind, fields: &'m [Field]) -> Self {
        Self { kind, fields, first_keys: FirstKeys::of(fields) }
    }

    /// `Null` if absent.
    #[inline(always)]
    pub fn get(self, key: DiField) -> MdValue {
        let mut rest = self.fields.get(self.first_keys.position(key)..).unwrap_or_default().iter();
        rest.find(|field| field.key == key).map_or(MdValue::Null, Field::value)
    }

    #[inline(always)]
    pub fn node(self, key: DiField) -> Option<MdId> {
        self.get(key).as_node()
    }

    /// Zero if absent or not a small integer.
    #[inline(always)]
    pub fn small(self, key: DiField) -> u32 {
        if let MdValue::Int(value) = self.get(key) { value } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_at_any_place_of_any_length() {
        for keys in (1..20).flat_map(|len| DiField::ALL.windows(len)) {
            let field = |&key: &DiField| Field::new(key, MdValue::Int(key as u32));
            let fields = Vec::from_iter(keys.iter().rev().map(field));
            let node = DiNode::new(DiKind::Generic, &fields);
            for key in DiField::ALL {
                let wanted = if keys.contains(key) { field(key).value() } else { MdValue::Null };
                assert_eq!(node.get(*key), wanted);
            }
        }
    }
}
