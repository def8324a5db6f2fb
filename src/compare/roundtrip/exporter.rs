//! What the way back adds or drops by itself, whatever the MLIR says.

use bstr::ByteSlice;

use crate::compare::diff::listing::Line;
use crate::ir::{Global, GlobalKind};
use crate::options::MlirVersion;
use crate::vocabulary::Flags;
use crate::vocabulary::release::Feature;

/// Whether a property of the module, or a module flag, is the way back's own doing.
pub fn sets_line(is_foreign: bool, name: &[u8], old: Option<Line<'_, '_>>) -> bool {
    match name {
        b"Debug Info Version" => old.is_none(),
        b"source_filename" => is_foreign || old.is_none(),
        _ => false,
    }
}

/// Whether the stock exporter leaves out this facet of a global's header though the MLIR has it.
pub fn drops_from_header(global: &Global<'_>, name: &[u8]) -> bool {
    matches!((&global.kind, name), (GlobalKind::Alias(_), b"dso_local"))
}

/// Whether the stock exporter of an older release leaves out or respells this facet of a line.
pub fn is_older_form(version: MlirVersion, line: Line<'_, '_>, name: &[u8]) -> bool {
    match name {
        b"!dbg" => !version.has(Feature::PhiLocations) && line.text.contains_str(" = phi "),
        // In its text, the locations that it does not know read as other memory.
        b"memory" => !version.has(Feature::AllMemoryLocations),
        _ => {
            let is_fast_math =
                name == b"fast" || Flags::FAST.words().any(|word| word.as_bytes() == name);
            is_fast_math && !version.has(Feature::StructFastMath) && line.text.contains_str(" { ")
        }
    }
}

/// Whether this facet of an intrinsic's call only spells out what was implied.
pub fn adds_to_call(is_foreign: bool, line: Line<'_, '_>, facet: &[u8]) -> bool {
    let calls = |name: &str| line.text.contains_str(name);
    (facet == b"align 1" && calls(" @llvm.masked."))
        || (facet == b"strictfp" && calls(" @llvm.experimental.constrained."))
        || (is_foreign && facet.starts_with(b"align ") && calls(" @llvm.matrix.column.major."))
}
