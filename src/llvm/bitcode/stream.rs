//! The bitstream: nested blocks of records, each a code and some numbers.
//!
//! A block states its length, so it can be skipped and opened later, on any thread. Every count is
//! checked against the bits that its block has left before anything is allocated for it.

use super::bits::{Bits, Scalar};
use super::codes::block;
use super::fault::{Result, fail, narrow};
use crate::ir::Offset;

/// A literal takes no bits, so without a limit a few bits could stand for any number of them.
const MAX_ABBREVIATED_FIELDS: u64 = 128;

/// An [`Offset`] into bitcode counts in this many bits, the fewest that an instruction takes.
pub const BITS_PER_OFFSET: usize = 4;

#[inline]
pub fn offset(bit: usize) -> Offset {
    (bit / BITS_PER_OFFSET) as Offset
}

/// The first `len` numbers of `buffer`, whatever they are.
#[inline(always)]
fn room(buffer: &mut Vec<u64>, len: usize) -> &mut [u64] {
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    &mut buffer[..len]
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Scalar),
    Blob,
    /// LLVM refuses such a layout only when a record has it, and Zig defines some that it never uses.
    Malformed,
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
    /// Each set with the bit from which on it holds, in order.
    shared: Vec<(usize, [Vec<Abbreviation>; block::COUNT])>,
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
        let earlier = &self.shared[..self.shared.partition_point(|set| set.0 < span.start)];
        let shared = earlier
            .last()
            .and_then(|set| set.1.get(span.id as usize))
            .map_or(&[][..], Vec::as_slice);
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

    /// It holds for the blocks behind it, in place of any before. Zig puts one behind the metadata.
    pub fn read_block_info(&mut self, span: Span) -> Result {
        const SET_BLOCK: u64 = 1;
        let bits = Bits { bytes: self.bytes, at: span.start };
        let mut block = Block { bits, end: span.end, width: span.width, shared: &[], own: vec![] };
        let (mut buffer, mut target) = (Vec::new(), u64::MAX);
        let mut all: [Vec<_>; block::COUNT] = Default::default();
        loop {
            let item = block.next(&mut buffer)?;
            match all.get_mut(target as usize) {
                Some(shared) => shared.append(&mut block.own),
                None => block.own.clear(),
            }
            match item {
                Some(Item::Record(Record { code: SET_BLOCK, mut fields, .. })) => {
                    target = fields.next()?;
                }
                Some(_) => {}
                None => break,
            }
        }
        self.shared.push((span.start, all));
        Ok(())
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
            Tail::Malformed => return fail!("a record has a malformed abbreviation"),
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
        let (mut is_array, mut is_malformed) = (false, false);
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
                (Some(3 | 5), _) => is_malformed = true,
                _ => return fail!("an abbreviation is malformed"),
            }
        }
        if count == 0 || bits.at > self.end {
            return fail!("an abbreviation is malformed");
        }
        if is_array {
            tail = match scalars.pop() {
                Some(Scalar::Chunks { width: 0, .. }) | None => Tail::Malformed,
                Some(element) => Tail::Array(element),
            };
        }
        Ok(match &scalars[..] {
            [code, fields @ ..] if !is_malformed => {
                Abbreviation { code: *code, fields: fields.into(), tail }
            }
            _ => Abbreviation {
                code: Scalar::literal(0),
                fields: Box::default(),
                tail: Tail::Malformed,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
