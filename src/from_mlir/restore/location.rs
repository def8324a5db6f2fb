//! What the string that a place is fused with says of its `!DILocation`.

use crate::from_mlir::Builder;
use crate::ir::{Location, MdId, Node};
use crate::mlir::dialect::carrier::{LOCATION_MARK, word};
use crate::mlir::document::{Attr, Loc, LocId};

impl Builder<'_, '_> {
    /// The node for `id`, if that is a place, perhaps with the carrier's string. Equal
    /// locations are one node, so that those of the table are the ones that the code has.
    pub(in crate::from_mlir) fn restored_location(
        &mut self,
        id: LocId,
        scope: MdId,
        inlined_at: Option<MdId>,
    ) -> Option<MdId> {
        let document = self.document;
        let (place, name) = match document.locations[id].kind {
            Loc::Fused(run) => match document.items[run] {
                [mark, Attr::Location(inner)] => match document.locations[inner].kind {
                    place @ Loc::Place { scope: None, .. } => (place, Some(document.string(mark)?)),
                    _ => return None,
                },
                _ => return None,
            },
            kind => (kind, None),
        };
        let Loc::Place { line, column, .. } = place else { return None };
        let mut location = Location {
            line,
            column: column.try_into().unwrap_or(0),
            scope,
            inlined_at,
            atom_group: 0,
            atom_rank: 0,
            is_implicit_code: false,
        };
        let mut identity = None;
        if let Some(name) = name {
            let mut words = str::from_utf8(&name).ok()?.split(' ');
            words.next().filter(|&first| first == LOCATION_MARK)?;
            while let Some(mark) = words.next() {
                match mark {
                    word::DISTINCT => identity = Some(words.next()?.parse().ok()?),
                    word::IMPLICIT => location.is_implicit_code = true,
                    word::ATOM => {
                        location.atom_group = words.next()?.parse().ok()?;
                        location.atom_rank = words.next()?.parse().ok()?;
                    }
                    _ => return None,
                }
            }
        }
        let (metadata, offset) = (&mut self.module.metadata, self.offset);
        let add = || metadata.add(Node::Location(&location), identity.is_some(), offset);
        Some(*self.carried.locations.entry((location, identity)).or_insert_with(add))
    }
}
