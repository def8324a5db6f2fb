//! Integer and floating-point literals.

use std::io::Write;

use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use crate::mlir::lexical::{append, push_int};
use crate::mlir::op::Type;
use crate::vocabulary::FloatKind;

fn unsigned(words: &[u128]) -> BigUint {
    BigUint::from_bytes_le(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
}

/// Appends an integer of more than 128 bits. Decimal takes quadratic time, here and in MLIR.
pub fn push_wide(out: &mut Vec<u8>, words: &[u128]) {
    let _ = write!(out, "{:#X}", unsigned(words));
}

/// Appends such an integer in signed decimal, for a place that takes nothing else.
pub fn push_signed(out: &mut Vec<u8>, words: &[u128], width: u32) {
    let mut value = BigInt::from(unsigned(words));
    if value.bit(u64::from(width) - 1) {
        value -= BigInt::from(1) << width;
    }
    let _ = write!(out, "{value}");
}

/// Appends the literal of a number of type `ty`, which is at most 128 bits wide.
pub fn push_scalar(out: &mut Vec<u8>, ty: &Type<'_>, bits: u128) {
    match *ty {
        Type::Int(1) => append!(out, if bits == 0 { "false" } else { "true" }),
        Type::Int(width @ ..=64) => push_int(out, (bits as i64) << (64 - width) >> (64 - width)),
        Type::Int(width @ ..=128) => {
            push_int(out, (bits << (128 - width)) as i128 >> (128 - width))
        }
        Type::Float(FloatKind::Half) => push_float::<Half>(out, bits),
        Type::Float(FloatKind::BFloat) => push_float::<BFloat>(out, bits),
        Type::Float(FloatKind::Float) => push_float::<Single>(out, bits),
        Type::Float(FloatKind::Double) => push_float::<Double>(out, bits),
        Type::Float(FloatKind::X86Fp80) => push_float::<X87DoubleExtended>(out, bits),
        Type::Float(FloatKind::Fp128) => push_float::<Quad>(out, bits),
        _ => push_int(out, bits),
    }
}

/// Prints as MLIR does: six decimals, or all the digits, or the bits in hexadecimal.
///
/// MLIR reads a decimal as a `double` and then converts it, so one is used only if that is exact.
fn push_float<F: Float>(out: &mut Vec<u8>, bits: u128)
where
    Double: FloatConvert<F>,
{
    let value = F::from_bits(bits);
    let reads_back = |text: &String| {
        let Ok(double) = text.parse::<f64>() else { return false };
        let read: F = Double::from_bits(double.to_bits().into()).convert(&mut false).value;
        text.contains('.') && read.to_bits() == bits
    };
    let is_nearest = |text: &String| text.parse::<F>().is_ok_and(|read| read.to_bits() == bits);
    let short = || Some(format!("{value:#0$.6}", 0)).filter(is_nearest).filter(reads_back);
    let full = || Some(value.to_string()).filter(reads_back);
    match value.is_finite().then(|| short().or_else(full)).flatten() {
        Some(text) => append!(out, text.as_str()),
        None => drop(write!(out, "{bits:#X}")),
    }
}
