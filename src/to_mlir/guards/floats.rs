//! The constants of `x86_fp80` and `fp128` that MLIR's own text would round.
//!
//! MLIR prints such a number in decimal, and reads every decimal number as a `double`. So in a
//! pipe of two tools, `1.1L` loses its last bits. An integer and a `bitcast` keep them.

use crate::ir::fold::is_finer_than_double;
use crate::ir::{Module, Type, TypeId};
use crate::mlir::print::MOST_DECIMAL_ELEMENTS;
use crate::vocabulary::FloatKind;

/// Whether the attribute for `numbers` of the type `ty` would come back as another.
pub fn are_rounded(module: &Module<'_>, ty: TypeId, numbers: &[u128]) -> bool {
    let Type::Float(kind @ (FloatKind::X86Fp80 | FloatKind::Fp128)) = module.types[ty] else {
        return false;
    };
    (numbers.len() <= MOST_DECIMAL_ELEMENTS || numbers.iter().all(|&bits| bits == numbers[0]))
        && numbers.iter().any(|&bits| is_finer_than_double(kind, bits))
}
