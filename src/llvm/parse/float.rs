//! Floating-point literals.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{digit0, digit1, hex_digit0, hex_digit1, one_of};
use nom::combinator::{map_opt, opt, recognize};
use nom::error::context;
use nom::sequence::{delimited, preceded};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::error::Parsed;
use super::token::{Input, skip};
use crate::vocabulary::FloatKind;

/// Enough digits for any `fp128` to be exact. Rounding more would take quadratic time.
const LONGEST_NUMBER: usize = 17_000;

#[derive(Clone, Copy)]
pub enum FloatLiteral<'a> {
    /// Bits, in the format that their spelling implies.
    Typed(FloatKind, [u64; 2]),
    /// In decimal, or in hexadecimal with a binary exponent.
    Digits(&'a str),
    /// This and the next are written only since LLVM 23.
    Bits(u128),
    Special {
        is_negative: bool,
        value: Special,
    },
}

#[derive(Clone, Copy)]
pub enum Special {
    Infinity,
    QuietNan(u128),
    SignallingNan(u128),
}

/// Rule `float`.
pub fn float(i: Input<'_>) -> Parsed<'_, FloatLiteral<'_>> {
    let hex = preceded(tag("0x"), (opt(one_of("KLMHR")), hex_digit1));
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    let decimal = recognize((opt(one_of("+-")), digit1, tag("."), digit0, opt(exponent)));
    let binary_exponent = (one_of("pP"), opt(one_of("+-")), digit1);
    let fraction =
        (opt(one_of("+-")), tag("0x"), hex_digit1, tag("."), hex_digit0, binary_exponent);
    let literal = alt((
        map_opt(alt((decimal, recognize(fraction))), |text| {
            str::from_utf8(text).ok().map(FloatLiteral::Digits)
        }),
        map_opt(hex, |(format, digits)| hex_float(format, digits)),
        preceded(tag("f"), hex_number).map(FloatLiteral::Bits),
        (one_of("+-"), special)
            .map(|(sign, value)| FloatLiteral::Special { is_negative: sign == '-', value }),
    ));
    let (rest, literal) = context("a floating-point number", literal).parse(i)?;
    Ok((skip(rest), literal))
}

fn special(i: Input<'_>) -> Parsed<'_, Special> {
    alt((
        tag("inf").map(|_| Special::Infinity),
        tag("qnan").map(|_| Special::QuietNan(0)),
        delimited(tag("nan("), hex_number, tag(")")).map(Special::QuietNan),
        delimited(tag("snan("), hex_number, tag(")")).map(Special::SignallingNan),
    ))
    .parse(i)
}

fn hex_number(i: Input<'_>) -> Parsed<'_, u128> {
    let value = |digits| u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    map_opt(preceded(tag("0x"), hex_digit1), value).parse(i)
}

fn hex_float(format: Option<char>, digits: &[u8]) -> Option<FloatLiteral<'static>> {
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
    (kind.bits() > 16 || bits[0] <= 0xffff).then_some(FloatLiteral::Typed(kind, bits))
}

impl FloatLiteral<'_> {
    /// Its bits as a `kind`, if it spells one.
    pub fn bits_as(self, kind: FloatKind) -> Option<[u64; 2]> {
        let bits_in_format = match kind {
            FloatKind::Half => Self::bits_in::<Half>,
            FloatKind::BFloat => Self::bits_in::<BFloat>,
            FloatKind::Float => Self::bits_in::<Single>,
            FloatKind::Double => Self::bits_in::<Double>,
            FloatKind::X86Fp80 => Self::bits_in::<X87DoubleExtended>,
            FloatKind::Fp128 => Self::bits_in::<Quad>,
            FloatKind::PpcFp128 => Self::bits_in::<DoubleDouble>,
        };
        self.exactly(kind)
            .or_else(|| bits_in_format(self).map(|bits| [bits as u64, (bits >> 64) as u64]))
    }

    /// The common cases. A `double` literal serves a narrower type that holds it exactly.
    fn exactly(self, kind: FloatKind) -> Option<[u64; 2]> {
        let double = match self {
            Self::Typed(own, bits) if own == kind => return Some(bits),
            Self::Typed(FloatKind::Double, [bits, _]) => bits,
            Self::Digits(text) if kind == FloatKind::Float => {
                let number = text.parse::<f32>().ok().filter(|number| number.is_normal());
                return number.map(|number| [number.to_bits().into(), 0]);
            }
            Self::Digits(text) => text.parse::<f64>().ok()?.to_bits(),
            _ => return None,
        };
        let narrow = match kind {
            FloatKind::Double => Some,
            FloatKind::Half => narrow::<Half>,
            FloatKind::BFloat => narrow::<BFloat>,
            FloatKind::Float => narrow::<Single>,
            _ => return None,
        };
        Some([narrow(double)?, 0])
    }

    /// Digits are rounded to the type, unless that gives infinity, or zero for a number that is not.
    fn bits_in<F: Float>(self) -> Option<u128> {
        let value = match self {
            Self::Bits(bits) => {
                return (bits.leading_zeros() as usize >= 128 - F::BITS).then_some(bits);
            }
            Self::Digits(text) if text.len() <= LONGEST_NUMBER => {
                let rounded = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
                let vanished = rounded.value.is_zero() && rounded.status.contains(Status::INEXACT);
                (rounded.value.is_finite() && !vanished).then_some(rounded.value)?
            }
            Self::Special { is_negative, value } => {
                let fitting =
                    |payload: u128| (payload >> (F::PRECISION - 2) == 0).then_some(payload);
                let magnitude = match value {
                    Special::Infinity => F::INFINITY,
                    Special::QuietNan(payload) => F::qnan(Some(fitting(payload)?)),
                    Special::SignallingNan(payload) => F::snan(Some(fitting(payload)?)),
                };
                if is_negative { -magnitude } else { magnitude }
            }
            _ => return None,
        };
        Some(value.to_bits())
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
