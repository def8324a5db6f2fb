//! The floating-point types that MLIR has and LLVM lacks. LLVM holds their bits in an integer.

/// What a format does with its largest codes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Top {
    /// They are infinity and NaN, as in IEEE 754.
    Infinity,
    /// The very largest is NaN.
    NaN,
    /// They are numbers. NaN has the code of minus zero.
    NegativeZeroIsNaN,
    /// They are numbers, and there is no NaN.
    Finite,
}

pub struct NarrowFloat {
    name: &'static str,
    pub bits: u32,
    /// How many bits the fraction has. A format with none has no sign and no zero either.
    fraction: u32,
    bias: i32,
    top: Top,
}

const fn format(name: &'static str, bits: u32, fraction: u32, bias: i32, top: Top) -> NarrowFloat {
    NarrowFloat { name, bits, fraction, bias, top }
}

static FORMATS: [NarrowFloat; 12] = [
    format("f4E2M1FN", 4, 1, 1, Top::Finite),
    format("f6E2M3FN", 6, 3, 1, Top::Finite),
    format("f6E3M2FN", 6, 2, 3, Top::Finite),
    format("f8E3M4", 8, 4, 3, Top::Infinity),
    format("f8E4M3", 8, 3, 7, Top::Infinity),
    format("f8E4M3FN", 8, 3, 7, Top::NaN),
    format("f8E4M3FNUZ", 8, 3, 8, Top::NegativeZeroIsNaN),
    format("f8E4M3B11FNUZ", 8, 3, 11, Top::NegativeZeroIsNaN),
    format("f8E5M2", 8, 2, 15, Top::Infinity),
    format("f8E5M2FNUZ", 8, 2, 16, Top::NegativeZeroIsNaN),
    format("f8E8M0FNU", 8, 0, 127, Top::NaN),
    format("tf32", 19, 10, 127, Top::Infinity),
];

impl NarrowFloat {
    pub fn named(word: &[u8]) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name.as_bytes() == word)
    }

    /// The bits of the number that is nearest to `value`.
    pub fn encode(&self, value: f64) -> u32 {
        let is_signed = self.fraction > 0;
        let least = i32::from(is_signed) - self.bias;
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(least, 256);
        let steps = value.abs() * 2f64.powi(self.fraction as i32 - exponent);
        // Codes count the numbers in order, so a fraction that rounds up carries into the exponent.
        let code = (((exponent - least) as u32) << self.fraction)
            .saturating_add(steps.round_ties_even() as u32)
            .saturating_sub(u32::from(!is_signed));
        let sign_bit = 1 << (self.bits - u32::from(is_signed));
        let sign = if is_signed && value.is_sign_negative() { sign_bit } else { 0 };
        match self.top {
            Top::Infinity => sign | code.min(sign_bit - (1 << self.fraction)),
            Top::NaN | Top::Finite => sign | code.min(sign_bit - 1),
            Top::NegativeZeroIsNaN if code >= sign_bit => sign_bit,
            Top::NegativeZeroIsNaN if code == 0 => 0,
            Top::NegativeZeroIsNaN => sign | code,
        }
    }
}
