//! Appends the many short pieces of a line.

use crate::ascii::{marked_word, push_marked};

/// The most bytes that are written in one step.
const STEP: usize = 32;

/// Keeps its place in a register, where a vector's length and capacity would be read for each piece.
/// The vector has the text once the pen is dropped.
pub struct Pen<'o> {
    out: &'o mut Vec<u8>,
    /// All of `out` before this has been written.
    at: *mut u8,
    /// Up to here, there is room for a step.
    last: *mut u8,
}

/// A text that is copied in one step, whatever its length.
#[derive(Clone, Copy, Debug, Default)]
pub struct Piece([u8; STEP]);

impl Piece {
    /// Its last byte holds the length.
    pub const MOST: usize = STEP - 1;

    /// `None` if `text` is too long.
    pub fn new(text: &[u8]) -> Option<Self> {
        let mut bytes = [0; STEP];
        bytes[..Self::MOST].get_mut(..text.len())?.copy_from_slice(text);
        bytes[Self::MOST] = text.len() as u8;
        Some(Self(bytes))
    }

    /// Those that make up `text`.
    pub fn all(text: &[u8]) -> impl Iterator<Item = Self> {
        text.chunks(Self::MOST).filter_map(Self::new)
    }
}

/// [`Pen::at`] and [`Pen::last`] at the end of `out`.
#[inline(always)]
fn places(out: &mut Vec<u8>) -> (*mut u8, *mut u8) {
    out.reserve(STEP);
    let start = out.as_mut_ptr();
    (start.wrapping_add(out.len()), start.wrapping_add(out.capacity() - STEP))
}

/// # Safety
/// `at` must be that of a pen over `out`.
#[inline(always)]
unsafe fn keep(out: &mut Vec<u8>, at: *mut u8) {
    // SAFETY: `at` lies within the vector's room, and all before it has been written.
    unsafe { out.set_len(at.addr() - out.as_ptr().addr()) }
}

impl<'o> Pen<'o> {
    #[inline(always)]
    pub fn new(out: &'o mut Vec<u8>) -> Self {
        let (at, last) = places(out);
        Self { out, at, last }
    }

    /// Appends the first `len` bytes of `text`.
    #[inline(always)]
    pub fn cut<const LEN: usize>(&mut self, text: &[u8; LEN], len: usize) {
        #[cold]
        #[inline(never)]
        unsafe fn grow(out: &mut Vec<u8>, at: *mut u8) -> (*mut u8, *mut u8) {
            // SAFETY: the caller's.
            unsafe { keep(out, at) };
            places(out)
        }
        const { assert!(LEN <= STEP) };
        // SAFETY: up to `last` there is room for a step, and no more is kept than was copied.
        unsafe {
            if self.at > self.last {
                (self.at, self.last) = grow(self.out, self.at);
            }
            self.at.copy_from_nonoverlapping(text.as_ptr(), LEN);
            self.at = self.at.add(len.min(LEN));
        }
    }

    #[inline(always)]
    pub fn put<const LEN: usize>(&mut self, text: &[u8; LEN]) {
        self.cut(text, LEN);
    }

    #[inline(always)]
    pub fn piece(&mut self, piece: &Piece) {
        self.cut(&piece.0, usize::from(piece.0[Piece::MOST]) % STEP);
    }

    /// Appends `mark`, such as `%`, and `number`.
    #[inline(always)]
    pub fn marked<const LEN: usize>(&mut self, mark: &[u8; LEN], number: u32) {
        match marked_word(mark, number) {
            Some((word, len)) => self.cut(&word, len),
            None => self.lend(|out| push_marked(out, mark, number)),
        }
    }

    /// Has `append` write to the vector itself.
    #[inline(always)]
    pub fn lend(&mut self, append: impl FnOnce(&mut Vec<u8>)) {
        // SAFETY: `at` is this pen's.
        unsafe { keep(self.out, self.at) };
        // If `append` moves the text and then panics, dropping the pen must not use its old place.
        self.at = std::ptr::null_mut();
        append(self.out);
        (self.at, self.last) = places(self.out);
    }
}

impl Drop for Pen<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.at.is_null() {
            // SAFETY: `at` is this pen's.
            unsafe { keep(self.out, self.at) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_arrive_in_order_while_the_vector_grows() {
        let text = b"abcdefghijklmnopqrstuvwxyz012345";
        let (mut out, mut expected) = (b"start".to_vec(), b"start".to_vec());
        let mut pen = Pen::new(&mut out);
        for (len, number) in (0..=Piece::MOST).cycle().zip((0..2000).map(|n| n * n)) {
            pen.piece(&Piece::new(&text[..len]).unwrap());
            pen.marked(b"#l", number);
            pen.put(b", ");
            expected.extend([&text[..len], format!("#l{number}, ").as_bytes()].concat());
            if number % 7 == 0 {
                pen.lend(|out| out.extend_from_slice(text));
                expected.extend(text);
            }
        }
        drop(pen);
        assert!(out == expected && Piece::new(text).is_none());
    }
}
