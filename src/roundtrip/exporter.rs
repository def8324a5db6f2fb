//! What the way back adds or drops by itself, whatever the MLIR says.

use super::Trip;
use crate::diff::listing::{Line, Listing};

/// Whether a property of the module or a module flag is the exporter's own.
pub fn sets_line(
    trip: &Trip<'_>,
    name: &[u8],
    old: Option<Line<'_, '_>>,
    _new: Option<Line<'_, '_>>,
) -> bool {
    match name {
        b"Debug Info Version" => old.is_none(),
        b"source_filename" => trip.is_foreign,
        _ => false,
    }
}

pub fn drops_facet(
    _trip: &Trip<'_>,
    _listing: &Listing<'_>,
    _line: Line<'_, '_>,
    _name: &[u8],
) -> bool {
    false
}

pub fn adds_facet(
    _trip: &Trip<'_>,
    _listing: &Listing<'_>,
    _line: Line<'_, '_>,
    _name: &[u8],
) -> bool {
    false
}
