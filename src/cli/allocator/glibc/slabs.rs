//! Short blocks from each thread's own slabs. They take no lock and have no header.
//!
//! A freed block stays with the thread that frees it, and only serves its own class again. That
//! suits a process that ends after one job, and no other.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::null_mut;

/// Every block's length and address are a multiple of this.
const GRAIN: usize = 16;

/// Slabs for longer blocks save no time, and take more memory.
const LONGEST: usize = 1024;

/// So much is taken from the heap at a time.
pub const SLAB: Layout = Class(16 * LONGEST / GRAIN).layout();

/// The blocks of so many grains.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(usize);

impl Class {
    /// `None` if no slab can hold such a block.
    #[inline(always)]
    pub fn of(layout: Layout) -> Option<Self> {
        let fits = layout.size() <= LONGEST && layout.align() <= GRAIN;
        fits.then(|| Self(layout.size().div_ceil(GRAIN)))
    }

    #[inline(always)]
    pub const fn layout(self) -> Layout {
        // SAFETY: the alignment is a power of two, and the length is small.
        unsafe { Layout::from_size_align_unchecked(self.0 * GRAIN, GRAIN) }
    }
}

struct Blocks {
    /// By class, the block that was freed last. Each starts with the address of the one before.
    freed: [Cell<*mut u8>; LONGEST / GRAIN + 1],
    /// What is left of the last slab.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    static BLOCKS: Blocks = const {
        Blocks { freed: [const { Cell::new(null_mut()) }; _], rest: Cell::new((null_mut(), 0)) }
    };
}

/// Null if a slab is needed and `new_slab` gives none.
#[inline(always)]
pub fn take(class: Class, new_slab: impl FnOnce() -> *mut u8) -> *mut u8 {
    BLOCKS.with(|Blocks { freed, rest }| {
        let last = freed[class.0].get();
        if !last.is_null() {
            // SAFETY: `give_back` wrote this, and nobody has had the block since.
            freed[class.0].set(unsafe { last.cast::<*mut u8>().read() });
            return last;
        }
        let len = class.layout().size();
        let (block, left) = match rest.get() {
            (block, left) if left >= len => (block, left),
            _ => (new_slab(), SLAB.size()),
        };
        if !block.is_null() {
            rest.set((block.wrapping_add(len), left - len));
        }
        block
    })
}

/// # Safety
/// `block` must have the class's layout, and no other use from now on.
#[inline(always)]
pub unsafe fn give_back(block: *mut u8, class: Class) {
    let before = BLOCKS.with(|blocks| blocks.freed[class.0].replace(block));
    // SAFETY: each class has the room and the alignment for an address.
    unsafe { block.cast::<*mut u8>().write(before) };
}
