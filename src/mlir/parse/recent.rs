//! Finds the row of an operation's name with no search for the name's end.

use super::token::Input;
use crate::ascii::{Class, Prefix, WordByte, is_same, next_eight};
use crate::lanes::each;
use crate::mlir::dialect::Row;

const PLACE_BITS: u32 = 8;

/// The row that was last met with each hash of a name's start.
pub struct RecentRows([Option<&'static Row>; 1 << PLACE_BITS]);

impl Default for RecentRows {
    fn default() -> Self {
        Self([None; _])
    }
}

impl RecentRows {
    /// The row whose bare name `input` starts with, that name, and what is right behind it.
    #[inline(always)]
    pub fn find<'a>(&self, input: Input<'a>) -> Option<(&'static Row, &'a [u8], Input<'a>)> {
        let row = self.0[place(input)?]?;
        let (name, rest) = input.split_at_checked(row.name.len())?;
        let is_whole = !WordByte::TABLE[usize::from(*rest.first()?)];
        (is_whole && is_same(name, row.name.as_bytes())).then_some((row, name, rest))
    }

    pub fn note(&mut self, input: Input<'_>, row: &'static Row) {
        if let Some(place) = place(input) {
            self.0[place] = Some(row);
        }
    }
}

/// By the eight bytes after the dialect's name, up to any space among them.
#[inline(always)]
fn place(input: Input<'_>) -> Option<usize> {
    let bytes = next_eight(input.behind(b"llvm.")?)?;
    let spaces = bytes.wrapping_sub(each(b' ' + 1)) & each(0x80);
    let start = bytes & (spaces ^ spaces.wrapping_sub(1));
    Some((start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACE_BITS)) as usize)
}
