//! How large a type or constant is once it is spelled out.
//!
//! MLIR can name a part and use it twice, which LLVM IR cannot, so a short text may stand for a
//! tree of any depth and of exponential size.

use crate::ir::MAX_NESTING;

/// The most parts that one type or constant may have.
pub const MAX_PARTS: u32 = 1 << 26;

#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub depth: u32,
    pub parts: u32,
}

impl Extent {
    /// The extent of something that is made of `parts`.
    pub fn around(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self { depth: 0, parts: 1 }, |whole, part| Self {
            depth: whole.depth.max(part.depth + 1),
            parts: whole.parts.saturating_add(part.parts),
        })
    }

    pub fn is_within_limits(self) -> bool {
        self.depth as usize <= MAX_NESTING && self.parts <= MAX_PARTS
    }
}
