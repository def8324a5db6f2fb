//! Rewrites what older releases of LLVM spelled otherwise, as LLVM 22 does when it reads a module.

mod debug_info;

use super::link::DebugFault;
use crate::diag::Findings;
use crate::ir::{AttrValue, Attribute, Module};
use crate::vocabulary::AttrKind;

pub fn upgrade(module: &mut Module<'_>, debug_fault: DebugFault, findings: &mut Findings) {
    debug_info::drop_if_unusable(module, debug_fault, findings);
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
