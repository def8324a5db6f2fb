//! The bitstream: nested blocks of records, each a code and some numbers.
//!
//! A block states its length, so it can be skipped and opened later, on any thread. Every count is
//! checked against the bits that its block has left before anything is allocated for it.

use super::codes::block;
use super::fault::{Result, fail, narrow};
use crate::ir::Offset;

/// A literal takes no bits, so without a limit a few bits could stand for any number of them.
const MAX_ABBREVIATED_FIELDS: u64 = 128;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// An [`Offset`] into bitcode counts in this many bits, the fewest that an instruction takes.
pub const BITS_PER_OFFSET: usize = 4;

#[inline]
pub fn offset(bit: usize) -> Offset {
    (bit / BITS_PER_OFFSET) as Offset
}

/// Reads zeros past the end, so that only whole records need a check.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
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
    fn fixed(&mut self, width: u8) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += usize::from(width);
        value
    }

    /// A number in chunks of `width` bits, whose highest says that another follows.
    #[inline(always)]
    fn vbr(&mut self, width: u8) -> u64 {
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
        let chunks = chunks(word, last_chunks) as u32;
        let pairs = chunks & 0x1f01_f01f | (chunks >> 1) & 0x003e_03e0;
        (pairs & 0x3ff | (pairs >> 2) & 0xf_fc00 | (pairs >> 4) & 0x1f0_0000).into()
    }

    /// As [`Self::vbr6`] for each of `numbers`. One look mostly has two, which halves the wait for loads.
    #[inline(always)]
    fn vbr6s(&mut self, mut numbers: &mut [u64]) {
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
    fn align(&mut self) {
        self.at = self.at.next_multiple_of(32);
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: &Scalar) -> u64 {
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

/// The first `len` numbers of `buffer`, whatever they are.
#[inline(always)]
fn room(buffer: &mut Vec<u64>, len: usize) -> &mut [u64] {
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    &mut buffer[..len]
}

#[cold]
fn last_word(bytes: &[u8], first: usize) -> u64 {
    let rest = bytes.get(first..).unwrap_or_default();
    rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Clone, Copy)]
enum Scalar {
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
    fn literal(literal: u64) -> Self {
        Self::Chunks { width: 0, mask: 0, more: 0, literal }
    }

    /// `width` is at most 32.
    fn chunks(width: u8, is_vbr: bool) -> Self {
        let (mask, more) = (u32::MAX >> (32 - width), u32::from(is_vbr) << (width - 1));
        if is_vbr && width == 6 {
            Self::Vbr6
        } else {
            Self::Chunks { width, mask, more, literal: 0 }
        }
    }

    /// The fewest bits that it takes.
    fn width(&self) -> u8 {
        if let &Self::Chunks { width, .. } = self { width } else { 6 }
    }
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
}

/// A layout for records that the stream itself defines.
#[derive(Clone)]
struct Abbreviation {
    code: Scalar,
    fields: Box<[Scalar]>,
    tail: Tail,
}

/// Where a block's content lies, in bits.
#[derive(Clone, Copy)]
pub struct Span {
    pub id: u64,
    width: u8,
    pub start: usize,
    pub end: usize,
}

pub enum Item<'r, 'a> {
    Block(Span),
    Record(Record<'r, 'a>),
}

#[derive(Clone, Copy)]
pub struct Record<'r, 'a> {
    pub code: u64,
    pub fields: Fields<'r>,
    pub blob: &'a [u8],
    /// The bit at which it starts.
    pub at: usize,
}

/// The numbers of a record that are yet to be read.
#[derive(Clone, Copy)]
pub struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline(always)]
    pub fn next(&mut self) -> Result<u64> {
        match self.0.split_off_first() {
            Some(&number) => Ok(number),
            None => fail!("a record is too short"),
        }
    }

    /// A field that may be left out, or that older releases do not write.
    #[inline(always)]
    pub fn or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        match usize::try_from(count).ok().and_then(|count| self.0.split_off(..count)) {
            Some(taken) => Ok(taken),
            None => fail!("a record is too short"),
        }
    }

    #[inline]
    pub fn rest(&mut self) -> &'r [u64] {
        std::mem::take(&mut self.0)
    }

    /// The rest, as a string.
    pub fn text(&mut self) -> Vec<u8> {
        text(self.rest())
    }

    /// A string that ends in a zero.
    pub fn terminated_text(&mut self) -> Result<Vec<u8>> {
        let len = self.0.iter().position(|&byte| byte == 0).unwrap_or(self.0.len());
        Ok(text(&self.take(len as u64 + 1)?[..len]))
    }

    /// LLVM adds fields at the end, and zero says what their absence said.
    #[inline(always)]
    pub fn end(self, of: &str) -> Result {
        match self.0.iter().all(|&number| number == 0) {
            true => Ok(()),
            false => fail!(Unknown: "field of {of}"),
        }
    }
}

#[inline]
pub fn text(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().map(|&byte| byte as u8).collect()
}

/// A number whose sign is its lowest bit.
#[inline]
pub fn signed(number: u64) -> i64 {
    match (number & 1, (number >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
}

/// The bytes of one module, and the abbreviations that all blocks of a kind start with.
pub struct Stream<'a> {
    pub bytes: &'a [u8],
    shared: [Vec<Abbreviation>; block::COUNT],
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: Default::default() }
    }

    /// The block that `bytes` start with, outside any other.
    pub fn first_block(bytes: &[u8]) -> Result<Span> {
        let mut bits = Bits::new(bytes);
        if bits.fixed(2) != 1 {
            return fail!("something other than a block stands between its modules");
        }
        let Ok(span) = read_span(&mut bits, bytes.len() * 8) else {
            return fail!("the file is cut short");
        };
        Ok(span)
    }

    pub fn open(&self, span: Span) -> Block<'_, 'a> {
        let shared = self.shared.get(span.id as usize).map_or(&[][..], Vec::as_slice);
        let bits = Bits { bytes: self.bytes, at: span.start };
        Block { bits, end: span.end, width: span.width, shared, own: Vec::new() }
    }

    /// Shows `visit` each record of a block that has no blocks worth reading in it.
    pub fn records(
        &self,
        span: Span,
        buffer: &mut Vec<u64>,
        visit: &mut dyn FnMut(Record<'_, 'a>) -> Result,
    ) -> Result {
        let mut block = self.open(span);
        while let Some(item) = block.next(buffer)? {
            if let Item::Record(record) = item {
                visit(record).map_err(|fault| fault.at(record.at))?;
            }
        }
        Ok(())
    }

    pub fn read_block_info(&mut self, span: Span) -> Result {
        const SET_BLOCK: u64 = 1;
        let bits = Bits { bytes: self.bytes, at: span.start };
        let mut block = Block { bits, end: span.end, width: span.width, shared: &[], own: vec![] };
        let (mut buffer, mut target) = (Vec::new(), u64::MAX);
        loop {
            let item = block.next(&mut buffer)?;
            match self.shared.get_mut(target as usize) {
                Some(shared) => shared.append(&mut block.own),
                None => block.own.clear(),
            }
            match item {
                Some(Item::Record(Record { code: SET_BLOCK, mut fields, .. })) => {
                    target = fields.next()?;
                }
                Some(_) => {}
                None => return Ok(()),
            }
        }
    }
}

/// Reads the head of a block that must end by the bit `limit`, and skips its content.
fn read_span(bits: &mut Bits<'_>, limit: usize) -> Result<Span> {
    let (id, width) = (bits.vbr(8), bits.vbr(4));
    bits.align();
    let words = bits.fixed(32);
    let start = bits.at;
    if !(2..=32).contains(&width) || start as u64 + words * 32 > limit as u64 {
        return fail!("a block does not fit in the one around it");
    }
    bits.at += words as usize * 32;
    Ok(Span { id, width: width as u8, start, end: bits.at })
}

#[derive(Clone)]
pub struct Block<'s, 'a> {
    pub bits: Bits<'a>,
    pub end: usize,
    width: u8,
    shared: &'s [Abbreviation],
    own: Vec<Abbreviation>,
}

/// A record's code, its numbers and its blob.
type Contents<'r, 'a> = (u64, &'r [u64], &'a [u8]);

impl<'a> Block<'_, 'a> {
    /// How many abbreviations it has defined so far.
    pub fn abbreviations(&self) -> usize {
        self.own.len()
    }

    /// `None` at its end. A record's numbers lie in `buffer`.
    #[inline(never)]
    pub fn next<'r>(&mut self, buffer: &'r mut Vec<u64>) -> Result<Option<Item<'r, 'a>>> {
        self.next_inlined(buffer)
    }

    /// As [`Self::next`], for the loops that read nearly all records.
    #[inline(always)]
    pub fn next_inlined<'r>(&mut self, buffer: &'r mut Vec<u64>) -> Result<Option<Item<'r, 'a>>> {
        // A copy stays in registers.
        let (mut bits, at) = (self.bits, self.bits.at);
        let read = match bits.fixed(self.width) {
            id @ ..3 => return self.next_structure(id, buffer),
            3 => self.unabbreviated(&mut bits, buffer),
            id => self.abbreviated(id as usize - 4, &mut bits, buffer),
        };
        let (code, fields, blob) = read.map_err(|fault| fault.at(at))?;
        if bits.at > self.end {
            return fail!("a record runs past the end of its block").map_err(|fault| fault.at(at));
        }
        self.bits.at = bits.at;
        Ok(Some(Item::Record(Record { code, fields: Fields(fields), blob, at })))
    }

    /// As [`Self::next`], where the block ends, holds another or defines abbreviations.
    #[inline(never)]
    fn next_structure<'r>(
        &mut self,
        id: u64,
        buffer: &'r mut Vec<u64>,
    ) -> Result<Option<Item<'r, 'a>>> {
        let (mut bits, at) = (self.bits, self.bits.at);
        bits.at += usize::from(self.width);
        match id {
            0 if bits.at.next_multiple_of(32) == self.end => Ok(None),
            0 => fail!("a block does not end where its length says").map_err(|fault| fault.at(at)),
            1 => {
                let span = read_span(&mut bits, self.end).map_err(|fault| fault.at(at))?;
                self.bits = bits;
                Ok(Some(Item::Block(span)))
            }
            _ => loop {
                let at = self.bits.at;
                self.own.push(self.definition(&mut bits).map_err(|fault| fault.at(at))?);
                self.bits = bits;
                if bits.fixed(self.width) != 2 {
                    break self.next(buffer);
                }
            },
        }
    }

    /// Reads how many things follow, each of which takes at least `width` bits.
    #[inline(always)]
    fn count(&self, bits: &mut Bits<'a>, width: u8) -> Result<usize> {
        let count = bits.vbr6();
        if count >> 48 != 0 || count * u64::from(width) > self.end.saturating_sub(bits.at) as u64 {
            return fail!("a record runs past the end of its block");
        }
        Ok(count as usize)
    }

    #[inline(always)]
    fn unabbreviated<'r>(
        &self,
        bits: &mut Bits<'a>,
        buffer: &'r mut Vec<u64>,
    ) -> Result<Contents<'r, 'a>> {
        let (code, numbers) = (bits.vbr6(), room(buffer, self.count(bits, 6)?));
        bits.vbr6s(numbers);
        Ok((code, numbers, &[]))
    }

    #[inline(always)]
    fn abbreviated<'r>(
        &self,
        index: usize,
        bits: &mut Bits<'a>,
        buffer: &'r mut Vec<u64>,
    ) -> Result<Contents<'r, 'a>> {
        let found = self.shared.get(index).or_else(|| self.own.get(index - self.shared.len()));
        let Some(Abbreviation { code, fields, tail }) = found else {
            return fail!("a record has an abbreviation that is never defined");
        };
        let code = match *code {
            Scalar::Chunks { width: 0, literal, .. } => literal,
            _ => bits.scalar(code),
        };
        let (mut len, mut blob) = (fields.len(), &[][..]);
        let numbers = room(buffer, len);
        for index in 0..len {
            numbers[index] = bits.scalar(&fields[index]);
        }
        match tail {
            Tail::None => {}
            Tail::Array(element) => {
                len += self.count(bits, element.width())?;
                match (element, &mut room(buffer, len)[fields.len()..]) {
                    (Scalar::Vbr6, numbers) => bits.vbr6s(numbers),
                    (_, numbers) => {
                        numbers.iter_mut().for_each(|number| *number = bits.scalar(element))
                    }
                }
            }
            Tail::Blob => {
                let size = self.count(bits, 8)?;
                bits.align();
                blob = bits.bytes.get(bits.at / 8..bits.at / 8 + size).unwrap_or_default();
                bits.at += size * 8;
                bits.align();
            }
        }
        Ok((code, &buffer[..len], blob))
    }

    #[inline(never)]
    fn definition(&self, bits: &mut Bits<'a>) -> Result<Abbreviation> {
        let count = bits.vbr(5);
        if count > MAX_ABBREVIATED_FIELDS {
            return fail!(Limit: "an abbreviation has more than {MAX_ABBREVIATED_FIELDS} fields");
        }
        let (mut scalars, mut tail) = (Vec::with_capacity(count as usize), Tail::None);
        let mut is_array = false;
        for left in (0..count).rev() {
            let encoding = if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) };
            match (encoding, left) {
                (None, _) => scalars.push(Scalar::literal(bits.vbr(8))),
                (Some(kind @ (1 | 2)), _) => scalars.push(match (kind, narrow(bits.vbr(5))?) {
                    (_, 0) => Scalar::literal(0),
                    (1, width @ ..=32) | (2, width @ 2..=32) => Scalar::chunks(width, kind == 2),
                    (_, width) => return fail!("a field cannot be {width} bits wide"),
                }),
                (Some(3), 1) => is_array = true,
                (Some(4), _) => scalars.push(Scalar::Char6),
                (Some(5), 0) if !is_array => tail = Tail::Blob,
                _ => return fail!("an abbreviation is malformed"),
            }
        }
        if is_array {
            tail = match scalars.pop() {
                Some(Scalar::Chunks { width: 0, .. }) | None => {
                    return fail!("an array's items take no bits");
                }
                Some(element) => Tail::Array(element),
            };
        }
        match &scalars[..] {
            [code, fields @ ..] if bits.at <= self.end => {
                Ok(Abbreviation { code: *code, fields: fields.into(), tail })
            }
            _ => fail!("an abbreviation is malformed"),
        }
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

    #[test]
    fn a_count_that_the_block_cannot_hold_allocates_nothing() {
        // An unabbreviated record with the code 1, and 2^25 - 1 fields.
        let bytes = (3u64 | 1 << 2 | 0x1fff_ffff << 8).to_le_bytes();
        let (stream, mut buffer) = (Stream::new(&bytes), Vec::new());
        let mut block = stream.open(Span { id: 8, width: 2, start: 0, end: 64 });
        assert!(block.next(&mut buffer).is_err());
        assert_eq!(buffer.capacity(), 0);
    }
}
