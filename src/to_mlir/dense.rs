//! Constants that an attribute can hold: numbers, strings, and arrays or vectors of numbers.

use smallvec::SmallVec;

use super::context::Context;
use super::guards::are_rounded;
use super::types::ty;
use crate::ir::{ConstId, ConstKind, Module, Run, Type, TypeId, sign_extend};
use crate::mlir::op::{Attr, Dense, Pool};
use crate::vocabulary::FloatKind;

const MOST_GUARDED_LANES: u64 = 1024;

#[inline(always)]
pub fn attribute<'c>(pool: &mut Pool<'c>, cx: &Context<'c>, id: ConstId) -> Option<Attr> {
    let constant = &cx.module.constants[id];
    match &constant.kind {
        ConstKind::Bytes(bytes) => Some(pool.string(&**bytes)),
        ConstKind::Zero | ConstKind::Splat(_) | ConstKind::Numbers(_) | ConstKind::Aggregate(_) => {
            dense(pool, cx, id)
        }
        kind @ ConstKind::Float(_) if is_guarded(cx, constant.ty, scalar_bits(kind).as_slice()) => {
            None
        }
        _ => number(pool, cx.module, id),
    }
}

fn is_guarded(cx: &Context<'_>, element: TypeId, numbers: &[u128]) -> bool {
    cx.guards.is_some() && are_rounded(cx.module, element, numbers)
}

/// The attribute of an integer, or of a float other than `ppc_fp128`.
#[inline(always)]
pub fn number(pool: &mut Pool<'_>, module: &Module<'_>, id: ConstId) -> Option<Attr> {
    let constant = &module.constants[id];
    let own = ty(constant.ty);
    match (&constant.kind, &module.types[constant.ty]) {
        (&ConstKind::Int(bits), &(Type::Int(width @ ..=64) | Type::Byte(width @ ..=64))) => {
            Some(Attr::Int(sign_extend(bits, width), own))
        }
        (ConstKind::WideInt(bits), _) => {
            let digits = bits.to_u64_digits();
            let word =
                |pair: &[u64]| pair.iter().rfold(0, |high, &low| high << 64 | u128::from(low));
            Some(pool.bits(own, digits.chunks(2).map(word).chain(digits.is_empty().then_some(0))))
        }
        (_, Type::Float(FloatKind::PpcFp128)) => None,
        (kind, _) => Some(pool.bits(own, [scalar_bits(kind)?])),
    }
}

/// The bits of an integer or floating-point constant, if it is one and they fit.
pub fn scalar_bits(kind: &ConstKind<'_>) -> Option<u128> {
    match kind {
        ConstKind::Int(bits) => Some((*bits).into()),
        ConstKind::WideInt(bits) => u128::try_from(&**bits).ok(),
        ConstKind::Float([low, high]) => Some(u128::from(*high) << 64 | u128::from(*low)),
        _ => None,
    }
}

fn is_number(ty: &Type<'_>) -> bool {
    match ty {
        Type::Int(width) | Type::Byte(width) => *width <= 128,
        Type::Float(kind) => *kind != FloatKind::PpcFp128,
        _ => false,
    }
}

/// Nested arrays of numbers, the innermost of which may be a vector.
struct Shape {
    dims: SmallVec<[u64; 4]>,
    element: TypeId,
    is_vector: bool,
    scalable: bool,
}

impl Shape {
    fn of(module: &Module<'_>, ty: TypeId) -> Option<Self> {
        let mut shape =
            Self { dims: SmallVec::new(), element: ty, is_vector: false, scalable: false };
        loop {
            let (len, element) = match module.types[shape.element] {
                Type::Array { len, element } => (len, element),
                Type::Vector { len, scalable, element } => {
                    (shape.is_vector, shape.scalable) = (true, scalable);
                    (len.into(), element)
                }
                ref scalar => {
                    // MLIR has no vector without elements, and exports only flat scalable ones.
                    let is_odd = (shape.is_vector && shape.dims.contains(&0))
                        || (shape.scalable && shape.dims.len() > 1);
                    return (is_number(scalar) && !shape.dims.is_empty() && !is_odd)
                        .then_some(shape);
                }
            };
            shape.dims.push(len);
            shape.element = element;
        }
    }
}

fn dense(pool: &mut Pool<'_>, cx: &Context<'_>, id: ConstId) -> Option<Attr> {
    let module = cx.module;
    let constant = &module.constants[id];
    let Shape { dims, element, is_vector, scalable } = Shape::of(module, constant.ty)?;
    let count = dims.iter().try_fold(1u64, |count, &len| count.checked_mul(len))?;
    let first = pool.bits.len();
    match constant.kind {
        // The exporter builds such an array element by element; `llvm.mlir.zero` costs nothing.
        ConstKind::Zero if !is_vector && cx.conventions.implicit_zeros => return None,
        ConstKind::Zero => pool.bits.push(0),
        ConstKind::Splat(element) => pool.bits.push(scalar_bits(&module.constants[element].kind)?),
        // Spelling out mostly zero rows would make the output far larger than the input.
        _ if count > 8 * written_elements(module, id)? + 256 => return None,
        _ => flatten(module, id, count as usize, &mut pool.bits)?,
    }
    // A splat would be spelled lane by lane, however short its text is.
    let is_too_long = matches!(constant.kind, ConstKind::Splat(_)) && count > MOST_GUARDED_LANES;
    if !is_too_long && is_guarded(cx, element, &pool.bits[first..]) {
        return None;
    }
    let elements = Run::between(first, pool.bits.len());
    let dims = Run::append(&mut pool.ints, dims.iter().map(|&len| len as i64));
    let dense = Dense { elements, element: ty(element), dims, is_vector, scalable };
    Some(Attr::Dense(pool.dense.push(dense)))
}

/// How many numbers the input spells out for `id`; `None` if it holds anything else.
fn written_elements(module: &Module<'_>, id: ConstId) -> Option<u64> {
    match &module.constants[id].kind {
        ConstKind::Bytes(bytes) => Some(bytes.len() as u64),
        ConstKind::Numbers(numbers) => Some(numbers.len() as u64),
        ConstKind::Aggregate(parts) => {
            parts.iter().map(|&part| written_elements(module, part)).sum()
        }
        ConstKind::Splat(element) => written_elements(module, *element),
        ConstKind::Zero => Some(1),
        kind => scalar_bits(kind).map(|_| 1),
    }
}

/// Appends the bits of the `count` numbers in `id`.
fn flatten(module: &Module<'_>, id: ConstId, count: usize, out: &mut Vec<u128>) -> Option<()> {
    match &module.constants[id].kind {
        ConstKind::Bytes(bytes) => out.extend(bytes.iter().map(|&byte| u128::from(byte))),
        ConstKind::Numbers(numbers) => out.extend(numbers.iter().map(|&bits| u128::from(bits))),
        ConstKind::Aggregate(parts) => {
            parts.iter().try_for_each(|&part| flatten(module, part, count / parts.len(), out))?
        }
        ConstKind::Splat(element) => flatten(module, *element, count, out)?,
        ConstKind::Zero => out.resize(out.len() + count, 0),
        kind => out.resize(out.len() + count, scalar_bits(kind)?),
    }
    Some(())
}
