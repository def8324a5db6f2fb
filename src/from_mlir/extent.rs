//! How large a type or constant is once it is spelled out.
//!
//! MLIR can name a part and use it twice, which LLVM IR cannot, so a short text may stand for a
//! tree of any depth and of exponential size.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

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

/// How many more elements and locations may be made that the text does not spell out.
pub struct Allowance {
    /// All threads draw on this, some at a time.
    common: Arc<AtomicU64>,
    drawn: u64,
}

impl Allowance {
    pub fn new(source_len: usize) -> Self {
        let total = u64::from(MAX_PARTS) + 4 * source_len as u64;
        Self { common: Arc::new(total.into()), drawn: 0 }
    }

    pub fn fork(&self) -> Self {
        Self { common: Arc::clone(&self.common), drawn: 0 }
    }

    /// `false` if too little is left.
    #[inline]
    pub fn afford(&mut self, count: u64) -> bool {
        if count > self.drawn {
            let more = count.max(1 << 14);
            if self.common.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(more)).is_err() {
                return false;
            }
            self.drawn += more;
        }
        self.drawn -= count;
        true
    }
}
