//! Reads the numbers of a bitstream, which have a fixed width or come in chunks.

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// Reads zeros past the end, so that only whole records need a check.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// At least the next 57 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let word = match self.bytes.get(self.at / 8..self.at / 8 + 8) {
            Some(&[a, b, c, d, e, f, g, h]) => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            _ => last_word(self.bytes, self.at / 8),
        };
        word >> (self.at % 8)
    }

    /// `width` is at most 32.
    #[inline(always)]
    pub fn fixed(&mut self, width: u8) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += usize::from(width);
        value
    }

    /// A number in chunks of `width` bits, whose highest says that another follows.
    #[inline(always)]
    pub fn vbr(&mut self, width: u8) -> u64 {
        let value;
        (value, self.at) = long_vbr(self.bytes, self.at, width);
        value
    }

    /// Most numbers have this form, and no branch could predict their length.
    #[inline(always)]
    pub fn vbr6(&mut self) -> u64 {
        let word = self.peek();
        let last_chunks = !word & 0x2082_0820;
        if last_chunks == 0 {
            return self.vbr(6);
        }
        self.at += last_chunks.trailing_zeros() as usize + 1;
        joined_chunks(chunks(word, last_chunks))
    }

    /// As [`Self::vbr6`] for each of `numbers`. One look mostly has two, which halves the wait for loads.
    #[inline(always)]
    pub fn vbr6s(&mut self, mut numbers: &mut [u64]) {
        while let [first, second, ..] = numbers {
            let word = self.peek();
            let ends = !word & 0x82_0820;
            let len = (ends | 1 << 23).trailing_zeros() + 1;
            let (later, later_ends) = (word >> len, !(word >> len) & 0x2082_0820);
            if ends == 0 || later_ends == 0 {
                (*first, *second) = (self.vbr(6), self.vbr(6));
            } else {
                self.at += (len + later_ends.trailing_zeros()) as usize + 1;
                let both = joined_chunks(chunks(word, ends) | chunks(later, later_ends) << 32);
                (*first, *second) = (both & 0xffff_ffff, both >> 32);
            }
            numbers = &mut numbers[2..];
        }
        if let [last] = numbers {
            *last = self.vbr6();
        }
    }

    #[inline(always)]
    pub fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    #[inline(always)]
    pub fn scalar(&mut self, scalar: &Scalar) -> u64 {
        match *scalar {
            Scalar::Vbr6 => self.vbr6(),
            Scalar::Chunks { width, mask, more, literal } => match self.peek() as u32 {
                word if word & more == 0 => {
                    self.at += usize::from(width);
                    u64::from(word & mask) | literal
                }
                word => match (width <= 16).then(|| word >> width) {
                    Some(second) if second & more == 0 => {
                        self.at += 2 * usize::from(width);
                        (word & (more - 1) | (second & mask) << (width - 1)).into()
                    }
                    _ => self.vbr(width),
                },
            },
            Scalar::Char6 => CHAR6[self.fixed(6) as usize % 64].into(),
        }
    }
}

/// The number and its end. It takes no [`Bits`], which would then have to lie in memory.
#[inline(never)]
fn long_vbr(bytes: &[u8], at: usize, width: u8) -> (u64, usize) {
    let (mut bits, more) = (Bits { bytes, at }, 1 << (width - 1));
    let (mut value, mut shift) = (0, 0);
    loop {
        let chunk = bits.fixed(width);
        value |= (chunk & (more - 1)) << shift;
        shift += width - 1;
        if chunk & more == 0 || shift >= 64 {
            return (value, bits.at);
        }
    }
}

/// `word`, up to the lowest bit of `ends`.
#[inline(always)]
fn chunks(word: u64, ends: u64) -> u64 {
    word & (ends ^ (ends - 1))
}

/// For each half of `chunks`, the number that its five chunks of six bits stand for.
#[inline(always)]
fn joined_chunks(chunks: u64) -> u64 {
    let twice = |mask: u64| mask << 32 | mask;
    // Closes the gaps within each pair of chunks, then those between the pairs.
    let pairs = chunks & twice(0x1f01_f01f) | (chunks & twice(0x007c_07c0)) >> 1;
    pairs & twice(0x3ff) | (pairs >> 2) & twice(0xf_fc00) | (pairs >> 4) & twice(0x1f0_0000)
}

#[cold]
fn last_word(bytes: &[u8], first: usize) -> u64 {
    let rest = bytes.get(first..).unwrap_or_default();
    rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How one field of an abbreviation is written.
#[derive(Clone, Copy)]
pub enum Scalar {
    Vbr6,
    /// A literal, a fixed field or any other VBR, which are read alike and so with no jump.
    Chunks {
        width: u8,
        mask: u32,
        /// The bit that says that another chunk follows, if there is one.
        more: u32,
        literal: u64,
    },
    Char6,
}

impl Scalar {
    pub fn literal(literal: u64) -> Self {
        Self::Chunks { width: 0, mask: 0, more: 0, literal }
    }

    /// `width` is at most 32.
    pub fn chunks(width: u8, is_vbr: bool) -> Self {
        let (mask, more) = (u32::MAX >> (32 - width), u32::from(is_vbr) << (width - 1));
        if is_vbr && width == 6 {
            Self::Vbr6
        } else {
            Self::Chunks { width, mask, more, literal: 0 }
        }
    }

    /// The fewest bits that it takes.
    pub fn width(&self) -> u8 {
        if let &Self::Chunks { width, .. } = self { width } else { 6 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise() -> Vec<u8> {
        (0..4096u32).map(|n| ((n * n).wrapping_mul(2_654_435_761) >> 9) as u8).collect()
    }

    #[test]
    fn the_quick_way_to_read_a_number_agrees_with_the_plain_one() {
        let bytes = noise();
        for at in 0..bytes.len() * 8 + 16 {
            let (mut quick, mut plain) = (Bits { bytes: &bytes, at }, Bits { bytes: &bytes, at });
            assert_eq!((quick.vbr6(), quick.at), (plain.vbr(6), plain.at));
        }
    }

    #[test]
    fn a_field_of_any_width_is_read_as_chunk_by_chunk() {
        let bytes = noise();
        for (at, width) in (0..2000).flat_map(|at| (2..=32).map(move |width| (at, width))) {
            let (mut quick, mut plain) = (Bits { bytes: &bytes, at }, Bits { bytes: &bytes, at });
            assert_eq!(quick.scalar(&Scalar::chunks(width, true)), plain.vbr(width));
            assert_eq!(quick.scalar(&Scalar::chunks(width, false)), plain.fixed(width));
            assert_eq!((quick.scalar(&Scalar::literal(1 << 40)), quick.at), (1 << 40, plain.at));
        }
    }

    #[test]
    fn numbers_read_in_pairs_are_those_read_one_by_one() {
        let bytes = noise();
        for at in 0..bytes.len() * 8 + 16 {
            let (mut paired, mut plain) = (Bits { bytes: &bytes, at }, Bits { bytes: &bytes, at });
            let mut numbers = [0; 5];
            paired.vbr6s(&mut numbers);
            assert_eq!((numbers, paired.at), ([(); 5].map(|()| plain.vbr(6)), plain.at));
        }
    }
}
