//! Integer and floating-point literals.

use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::{digit0, digit1, hex_digit1, one_of};
use nom::combinator::{map_opt, opt, recognize};
use nom::error::context;
use nom::sequence::preceded;
use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::error::{Parsed, Stop, expected};
use super::token::{Input, skip};
use crate::ir::MAX_INT_BITS;
use crate::vocabulary::FloatKind;

/// The decimal digits of the widest integer.
const MAX_DIGITS: usize = MAX_INT_BITS as usize * 302 / 1000;

/// Rule `integer`.
pub fn integer(i: Input<'_>) -> Parsed<'_, BigInt> {
    let mut hex = (one_of::<_, _, Stop>("us"), preceded(tag("0x"), hex_digit1));
    if let Ok((rest, (signedness, digits))) = hex.parse(i) {
        let value = BigInt::parse_bytes(digits, 16).unwrap_or_default();
        // LLVM takes the highest bit that is set for the sign.
        let negative = signedness == 's' && value.bits() > 0;
        let bias = if negative { BigInt::from(1) << value.bits() } else { BigInt::ZERO };
        return Ok((skip(rest), value - bias));
    }
    let (rest, (minus, digits)) = context("an integer", (opt(tag("-")), digit1)).parse(i)?;
    if digits.len() > MAX_DIGITS {
        return expected(i, "an integer that fits the widest integer type");
    }
    let sign = if minus.is_some() { Sign::Minus } else { Sign::Plus };
    Ok((skip(rest), BigInt::from_biguint(sign, decimal(digits))))
}

/// Splits long numbers in half, which is far below the quadratic cost of going digit by digit.
fn decimal(digits: &[u8]) -> BigUint {
    if digits.len() <= 2000 {
        return BigUint::parse_bytes(digits, 10).unwrap_or_default();
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    ((decimal(high) * BigUint::from(5u8).pow(low.len() as u32)) << low.len()) + decimal(low)
}

/// Rule `integer`, where it must fit 64 bits with a sign.
pub fn int64(i: Input<'_>) -> Parsed<'_, i64> {
    let narrowed = map_opt(integer, |value| i64::try_from(value).ok());
    context("an integer of at most 64 bits", narrowed).parse(i)
}

/// A floating-point literal, in the format that its spelling implies.
#[derive(Clone, Copy)]
pub struct FloatLiteral {
    kind: FloatKind,
    bits: [u64; 2],
}

/// Rule `float`.
pub fn float(i: Input<'_>) -> Parsed<'_, FloatLiteral> {
    let hex = preceded(tag("0x"), (opt(one_of("KLMHR")), hex_digit1));
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    let decimal = recognize((opt(one_of("+-")), digit1, tag("."), digit0, opt(exponent)));
    let literal = map_opt(hex, |(format, digits)| hex_float(format, digits))
        .or(map_opt(decimal, decimal_float));
    let (rest, literal) = context("a floating-point number", literal).parse(i)?;
    Ok((skip(rest), literal))
}

fn decimal_float(text: &[u8]) -> Option<FloatLiteral> {
    let value: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    Some(FloatLiteral { kind: FloatKind::Double, bits: [value.to_bits(), 0] })
}

fn hex_float(format: Option<char>, digits: &[u8]) -> Option<FloatLiteral> {
    let value = |digits: &[u8]| match digits {
        [] => Some(0),
        _ => u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok(),
    };
    let (kind, [low, high]): (_, [&[u8]; 2]) = match format {
        None => (FloatKind::Double, [digits, &[]]),
        Some('H') => (FloatKind::Half, [digits, &[]]),
        Some('R') => (FloatKind::BFloat, [digits, &[]]),
        Some('K') => {
            let (high, low) = digits.split_at(digits.len().min(4));
            (FloatKind::X86Fp80, [low, high])
        }
        Some(letter) => (
            if letter == 'L' { FloatKind::Fp128 } else { FloatKind::PpcFp128 },
            digits.split_at_checked(16).unwrap_or((&[], digits)).into(),
        ),
    };
    let bits = [value(low)?, value(high)?];
    (kind.bits() > 16 || bits[0] <= 0xffff).then_some(FloatLiteral { kind, bits })
}

impl FloatLiteral {
    /// Its bits as a `kind`. A `double` literal serves a narrower type that holds it exactly.
    pub fn bits_as(self, kind: FloatKind) -> Option<[u64; 2]> {
        let narrow = match (self.kind, kind) {
            _ if self.kind == kind => return Some(self.bits),
            (FloatKind::Double, FloatKind::Half) => narrow::<Half>,
            (FloatKind::Double, FloatKind::BFloat) => narrow::<BFloat>,
            (FloatKind::Double, FloatKind::Float) => narrow::<Single>,
            _ => return None,
        };
        Some([narrow(self.bits[0])?, 0])
    }
}

fn narrow<F: Float>(bits: u64) -> Option<u64>
where
    Double: FloatConvert<F>,
{
    let wide = Double::from_bits(bits.into());
    let mut inexact = false;
    let narrowed: F = wide.convert(&mut inexact).value;
    // Converting quiets a signalling NaN, which a literal must not.
    let quiet_bit = u64::from(wide.is_signaling()) << (F::PRECISION - 2);
    (!inexact).then(|| narrowed.to_bits() as u64 & !quiet_bit)
}
