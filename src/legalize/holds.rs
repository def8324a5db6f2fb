//! Which attributes a release of the dialect holds, as far as those of weight go.

use super::assembly::called_asm;
use crate::ir::{AttrValue, Attribute, Body, Inst, Module, Op};
use crate::mlir::dialect::Key;
use crate::mlir::targets::{ON_PARAMETERS, written_for};
use crate::options::MlirVersion;
use crate::vocabulary::AttrKind;
use crate::vocabulary::dialect::{FUNCTION_ATTRS, PARAM_ATTRS};

/// Whether the operation for the call `inst` has one of the call's function attributes.
pub fn on_call(
    module: &Module<'_>,
    release: MlirVersion,
    body: &Body<'_>,
    inst: &Inst,
    attribute: &Attribute<'_>,
) -> bool {
    let is_held = match attribute {
        Attribute::Known(kind, _) => (FUNCTION_ATTRS.iter().filter(|row| row.key == Ok(*kind)))
            .any(|row| row.on_calls.is_some_and(|releases| releases.contains(release))),
        Attribute::Custom(..) => {
            Key::STRING_ATTRS.is_on_calls(release)
                && module.intrinsic_name(body.operands(inst)[0]).is_none()
        }
    };
    is_held && matches!(inst.op, Op::Call(_)) && called_asm(module, body, inst).is_none()
}

/// Whether a function or variable has `attribute`, by a name of its own or passed through.
pub fn on_global(release: MlirVersion, attribute: &Attribute<'_>) -> bool {
    match attribute {
        Attribute::Known(kind, value) => {
            release.knows(*kind) && !matches!(value, AttrValue::Type(_))
        }
        Attribute::Custom(key, _) => AttrKind::from_ll(key).is_none(),
    }
}

/// Whether a parameter, argument or result has it, where those have attributes at all.
pub fn on_value(release: MlirVersion, attribute: &Attribute<'_>) -> bool {
    match attribute {
        Attribute::Known(kind, _) => {
            PARAM_ATTRS.iter().any(|row| row.0 == *kind && row.2 <= release)
        }
        Attribute::Custom(key, _) => written_for(ON_PARAMETERS, release, key).is_some(),
    }
}
