//! Types. The dialect's have no encoding but their text, and the few others are written so too.
//!
//! A type of the module's table keeps its index. MLIR reads one only where it is used, so the
//! others are left empty.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Context;
use super::part::{Leaf, Part, Ref};
use crate::arena::{Arena, Entity, MAX_NESTING};
use crate::mlir::op::{Pool, Type, TypeId, Types};
use crate::parallel;

/// About what a type's text takes beside its name and its parts.
const OWN_LEN: usize = 12;

/// How long a type's text is, about, and how deep it nests.
#[derive(Clone, Copy, Default)]
struct Extent {
    len: usize,
    depth: usize,
}

pub struct TypeTable {
    extents: Arena<TypeId, Extent>,
    used: Arena<TypeId, AtomicBool>,
}

impl TypeTable {
    pub fn new(types: &Types<'_>) -> Self {
        let used = types.table.ids().map(|_| AtomicBool::new(false)).collect();
        let mut table = Self { extents: Arena::filled(Extent::default(), types.table.len()), used };
        for &id in &types.order {
            table.extents[id] = table.extent(&types.table[id]);
        }
        table
    }

    fn extent(&self, ty: &Type<'_>) -> Extent {
        let one = std::slice::from_ref;
        let (name, parts): (&[u8], [&[TypeId]; 2]) = match ty {
            Type::Vector { element, .. } | Type::Array { element, .. } => {
                (b"", [one(element), &[]])
            }
            Type::Mapping { inputs, results } => (b"", [inputs, results]),
            Type::Struct { name, fields, .. } => {
                (name.as_deref().unwrap_or_default(), [fields.as_deref().unwrap_or_default(), &[]])
            }
            Type::Function { result, params, .. } => (b"", [one(result), params]),
            Type::Target { name, types, .. } => (name, [types, &[]]),
            _ => (b"", [&[], &[]]),
        };
        let known =
            parts.into_iter().flatten().filter_map(|part| self.extents.items.get(part.index()));
        let whole =
            known.fold(Extent { len: OWN_LEN + name.len(), depth: 0 }, |whole, part| Extent {
                len: whole.len.saturating_add(part.len),
                depth: whole.depth.max(part.depth + 1),
            });
        // Both this printer and MLIR's parser recurse.
        if whole.depth > 2 * MAX_NESTING { Extent { len: usize::MAX, ..whole } } else { whole }
    }

    /// The text of each type, which is empty for one that is not used or is past the limit.
    pub fn spell_used(&self, cx: &Context<'_>) -> Vec<Vec<u8>> {
        let spell = |index| {
            let (id, mut text) = (TypeId::new(index), Vec::new());
            if self.used[id].load(Ordering::Relaxed) && cx.affords(self.extents[id].len) {
                cx.text.push_type(&cx.tables.pool, id, &mut text);
            }
            Some(text)
        };
        parallel::filter_map(self.used.len(), spell)
    }
}

impl Part<'_> {
    #[inline]
    pub(super) fn ty(&mut self, pool: &Pool<'_>, id: TypeId) -> Ref {
        let cx = self.cx;
        if let Some(used) = cx.types.used.items.get(id.index()) {
            // Most are marked already, and a write would take the cache line from other threads.
            if !used.load(Ordering::Relaxed) {
                used.store(true, Ordering::Relaxed);
            }
            return Ref::Known(id.index() as u32);
        }
        self.spelled_type(|text| {
            if cx.affords(cx.types.extent(pool.type_at(cx.tables, id)).len) {
                cx.text.push_type(pool, id, text);
            }
        })
    }

    pub(super) fn spelled_type(&mut self, spell: impl FnOnce(&mut Vec<u8>)) -> Ref {
        Ref::Leaf(self.leaf(Leaf::Type, |text, _| spell(text)))
    }
}
