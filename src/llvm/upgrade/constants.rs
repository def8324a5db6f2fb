//! Old forms of constants, which a reader upgrades as it makes them.

use crate::ir::layout::DataLayout;
use crate::ir::{ConstId, ConstKind, Module, TypeId, sign_extend};

/// LLVM reads `undef` in the mask of a shuffle as `poison`.
pub fn poison_mask(module: &mut Module<'_>, mask: ConstId) -> ConstId {
    let ty = module.constants[mask].ty;
    match &module.constants[mask].kind {
        ConstKind::Undef => module.constants.intern(ty, ConstKind::Poison),
        ConstKind::Aggregate(lanes) => {
            let mut lanes = lanes.clone();
            lanes.iter_mut().for_each(|lane| *lane = poison_mask(module, *lane));
            module.constants.aggregate(&module.types, ty, &lanes)
        }
        _ => mask,
    }
}

/// Before LLVM 19, `inrange` marked the index that selects the part that may be accessed.
/// This finds the bytes of that part, counted from the result.
pub fn old_in_range(
    module: &Module<'_>,
    layout: &mut DataLayout,
    mut ty: TypeId,
    indices: &[ConstId],
    marked: usize,
) -> Option<(i64, i64)> {
    let types = &module.types;
    let (mut part_size, mut into_part) = (0, 0i64);
    for (position, &index) in indices.iter().enumerate() {
        let index = &module.constants[index];
        let index = sign_extend(index.as_int()?, types.int_bits(index.ty)?);
        let outer = ty;
        if position > 0 {
            ty = types.member(outer, index as u64)?;
        }
        let size = i64::try_from(layout.layout(types, ty)?.size()).ok()?;
        if position == marked {
            part_size = size;
        } else if position > marked {
            into_part = into_part.checked_add(match layout.field_offsets(types, outer) {
                Some(offsets) => i64::try_from(offsets[index as usize]).ok()?,
                None => size.checked_mul(index)?,
            })?;
        }
    }
    Some((into_part.checked_neg()?, part_size.checked_sub(into_part)?)).filter(|_| part_size > 0)
}
