//! Constants that an attribute can hold: numbers, strings, and arrays or vectors of numbers.

use std::io::Write;

use smallvec::SmallVec;

use super::context::Context;
use super::number::{push_scalar, scalar_bits};
use crate::emit::text::{append, push_hex_byte, push_list, push_string};
use crate::ir::{ConstId, ConstKind, Module, Type, TypeId};
use crate::vocabulary::FloatKind;

/// Past this many elements MLIR prints their bytes in hexadecimal.
const MOST_DECIMAL_ELEMENTS: usize = 100;

/// Appends `constant` as an attribute with its type. Appends nothing, and says so, if it is none.
pub fn push_attribute(out: &mut Vec<u8>, cx: &Context<'_>, id: ConstId) -> bool {
    let constant = &cx.module.constants[id];
    let ty = &cx.module.types[constant.ty];
    match &constant.kind {
        ConstKind::Bytes(bytes) => {
            push_string(out, bytes);
            return true;
        }
        ConstKind::Zero | ConstKind::Splat(_) | ConstKind::Numbers(_) | ConstKind::Aggregate(_) => {
            return push_dense(out, cx, id).is_some();
        }
        // Decimal takes quadratic time, here and in MLIR.
        ConstKind::WideInt(bits) if !is_number(ty) => drop(write!(out, "{:#X}", **bits)),
        kind => match scalar_bits(kind).filter(|_| is_number(ty)) {
            Some(bits) => push_scalar(out, ty, bits),
            None => return false,
        },
    }
    if constant.ty != TypeId::I1 {
        append!(out, " : ", cx.types.get(constant.ty));
    }
    true
}

fn is_number(ty: &Type<'_>) -> bool {
    match ty {
        Type::Int(width) => *width <= 128,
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

fn push_dense(out: &mut Vec<u8>, cx: &Context<'_>, id: ConstId) -> Option<()> {
    let module = cx.module;
    let constant = &module.constants[id];
    let shape = Shape::of(module, constant.ty)?;
    let count = shape.dims.iter().try_fold(1u64, |count, &len| count.checked_mul(len))?;
    let mut elements = Vec::new();
    match constant.kind {
        // The exporter builds such an array element by element; `llvm.mlir.zero` costs nothing.
        ConstKind::Zero if !shape.is_vector && !cx.stock => return None,
        ConstKind::Zero => elements.push(0),
        ConstKind::Splat(element) => elements.push(scalar_bits(&module.constants[element].kind)?),
        // Spelling out mostly zero rows would make the output far larger than the input.
        _ if count > 8 * written_elements(module, id)? + 256 => return None,
        _ => flatten(module, id, count as usize, &mut elements)?,
    }

    let element = &module.types[shape.element];
    let width = match element {
        Type::Float(kind) => kind.bits(),
        _ => module.types.int_bits(shape.element)?,
    };
    append!(out, "dense<");
    if elements.iter().all(|&bits| bits == elements[0]) {
        push_scalar(out, element, elements[0]);
    } else if elements.len() > MOST_DECIMAL_ELEMENTS && matches!(width, 8 | 16 | 32 | 64) {
        append!(out, "\"0x");
        let bytes = elements
            .iter()
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(width as usize / 8));
        bytes.for_each(|byte| push_hex_byte(out, byte));
        append!(out, "\"");
    } else {
        push_rows(out, element, &shape.dims, &elements);
    }
    append!(out, if shape.is_vector { "> : vector<" } else { "> : tensor<" });
    for &len in &shape.dims {
        if shape.scalable {
            append!(out, "[", len, "]x");
        } else {
            append!(out, len, "x");
        }
    }
    append!(out, cx.types.get(shape.element), ">");
    Some(())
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

fn push_rows(out: &mut Vec<u8>, element: &Type<'_>, dims: &[u64], elements: &[u128]) {
    match dims {
        [] => push_scalar(out, element, elements[0]),
        [len, inner @ ..] => {
            let rows = elements.chunks(elements.len() / *len as usize);
            push_list(out, rows, |out, row| push_rows(out, element, inner, row));
        }
    }
}
