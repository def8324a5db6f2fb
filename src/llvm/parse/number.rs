//! Integer literals.

use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::{digit1, hex_digit1, one_of};
use nom::combinator::{map_opt, opt};
use nom::error::context;
use nom::sequence::preceded;
use num_bigint::{BigInt, BigUint, Sign};

use super::error::{Parsed, Stop, expected};
use super::token::{Input, digits, skip};
use crate::ir::MAX_INT_BITS;

/// The decimal digits of the widest integer.
const MAX_DIGITS: usize = MAX_INT_BITS as usize * 302 / 1000;

/// Rule `integer`.
pub fn integer(i: Input<'_>) -> Parsed<'_, BigInt> {
    if let Some((rest @ [b',' | b')', ..], value)) = digits(i) {
        return Ok((rest, value.into()));
    }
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
