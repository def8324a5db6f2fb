//! Old attributes, which a reader upgrades before it interns their set.

use crate::ir::{AttrValue, Attribute};
use crate::vocabulary::{AttrKind, MEMORY_LOCATIONS};

/// `memory(readwrite)`.
pub const ANY_MEMORY: u64 = (1 << (2 * MEMORY_LOCATIONS.len())) - 1;
pub const READS: u64 = ANY_MEMORY / 3;

/// The memory effects that a function attribute from before LLVM 16 allows.
pub fn old_memory_effects(word: &[u8]) -> Option<u64> {
    Some(match word {
        b"readnone" => 0,
        b"readonly" => READS,
        b"writeonly" => READS << 1,
        b"argmemonly" => 0b11,
        b"inaccessiblememonly" => 0b1100,
        b"inaccessiblemem_or_argmemonly" => 0b1111,
        _ => return None,
    })
}

/// Replaces the string attributes that have since got another form.
pub fn upgrade_function_attributes(attributes: &mut Vec<Attribute<'_>>) {
    let mut take = |name: &str| {
        let is_named = |found: &mut Attribute<'_>| matches!(found, Attribute::Custom(key, _) if **key == *name.as_bytes());
        let last = attributes.extract_if(.., is_named).last()?;
        Some(matches!(last, Attribute::Custom(_, value) if *value == *b"true"))
    };
    let frame_pointer =
        match (take("no-frame-pointer-elim"), take("no-frame-pointer-elim-non-leaf")) {
            (Some(true), _) => Some("all"),
            (_, Some(_)) => Some("non-leaf"),
            (Some(false), None) => Some("none"),
            (None, None) => None,
        };
    if take("null-pointer-is-valid") == Some(true) {
        attributes.push(Attribute::Known(AttrKind::NullPointerIsValid, AttrValue::Unit));
    }
    if let Some(value) = frame_pointer {
        attributes.push(Attribute::Custom(b"frame-pointer".into(), value.as_bytes().into()));
    }
}
