//! glibc's `malloc`, with slabs in front of it, and the pages of its heaps asked for in bulk.

mod pages;
mod slabs;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use self::pages::{HEAP_LEN, HUGE_PAGE, LEAD};
use self::slabs::{Class, SLAB};
use crate::api::threads::memory_limit;
use crate::llvm::bitcode::is_binary;

/// The most that glibc allows. A larger block is mapped by itself, unless a heap has room for it.
const MAPPED_FROM: usize = 32 << 20;

/// Python's library calls share their process, and leave its heaps alone.
static IS_TUNED: AtomicBool = AtomicBool::new(false);

/// Never unset, since `free` must not get a part of a slab.
static HAS_SLABS: AtomicBool = AtomicBool::new(false);

/// By default glibc opens its heaps a few pages at a time, which leaves no room for a huge page, and
/// maps each large block afresh, so that the same memory is faulted in again and again.
pub fn tune() {
    // Room that is opened counts against a limit, though it is never used.
    let is_tight = memory_limit().is_some_and(|bytes| bytes < 8 * HEAP_LEN as u64);
    for (setting, len) in [
        (libc::M_TOP_PAD, if is_tight { HEAP_LEN / 4 } else { HEAP_LEN }),
        (libc::M_MMAP_THRESHOLD, MAPPED_FROM),
        (libc::M_TRIM_THRESHOLD, 2 * HEAP_LEN),
    ] {
        // SAFETY: `mallopt` takes only numbers.
        unsafe { libc::mallopt(setting, len as libc::c_int) };
    }
    IS_TUNED.store(true, Relaxed);
}

/// For a process that ends after one job.
pub fn use_slabs() {
    HAS_SLABS.store(true, Relaxed);
}

/// Has each thread's heap start on huge pages, if `input` is sure to fill one.
pub fn expect_growth(pool: &rayon::ThreadPool, input: &[u8]) {
    // Bitcode is about an eighth of its text, and the heaps grow to about 4/3 of the text.
    let as_text = input.len().saturating_mul(if is_binary(input) { 8 } else { 1 });
    let len = as_text / 3 * 4 / pool.current_num_threads();
    if len >= HUGE_PAGE {
        // Each thread does this before its first task, and none waits for another.
        pool.spawn_broadcast(move |_| {
            let start = skip_to_huge_page();
            pages::expect(start..start.saturating_add(len.next_multiple_of(HUGE_PAGE)));
        });
    }
}

/// Takes nearly all that is left before the next huge page, never to touch it. Gives that page.
fn skip_to_huge_page() -> usize {
    // SAFETY: the block is only measured, and made longer.
    unsafe {
        let block = libc::malloc(LEAD);
        let left = block.align_offset(HUGE_PAGE);
        black_box(libc::realloc(block, left.saturating_sub(LEAD).max(LEAD)));
        block.addr() + left
    }
}

pub struct Allocator;

#[inline(always)]
fn with_pages(len: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let is_tuned = IS_TUNED.load(Relaxed);
    // `malloc` writes behind the block. After a long one that may be a new page, which must be timed.
    let asked = (is_tuned && len >= LEAD).then(Instant::now);
    let block = allocate();
    if is_tuned && !block.is_null() {
        if len < MAPPED_FROM {
            pages::supply(block.addr()..block.addr() + len, asked);
        } else {
            // Advice for only a part would split the mapping, and `realloc` could no longer move it.
            // SAFETY: the block is `malloc`'s.
            let whole = unsafe { libc::malloc_usable_size(block.cast()) };
            pages::make_huge(block.addr()..block.addr() + whole);
        }
    }
    block
}

/// # Safety
/// `layout` must not be empty.
#[inline(never)]
unsafe fn from_heap(layout: Layout) -> *mut u8 {
    // SAFETY: the caller's.
    with_pages(layout.size(), || unsafe { System.alloc(layout) })
}

// SAFETY: a block that has a class always gets that class's layout, so one from `System` may join
// those of the slabs. All other calls go to `System` as they came.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Class::of(layout) {
            Some(class) if HAS_SLABS.load(Relaxed) => {
                slabs::take(class, || unsafe { from_heap(SLAB) })
            }
            class => unsafe { from_heap(class.map_or(layout, Class::layout)) },
        }
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if Class::of(layout).is_none() {
            return with_pages(layout.size(), || unsafe { System.alloc_zeroed(layout) });
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, len: usize) -> *mut u8 {
        let new = unsafe { Layout::from_size_align_unchecked(len, old.align()) };
        match (Class::of(old), Class::of(new)) {
            (None, None) => with_pages(len, || unsafe { System.realloc(block, old, len) }),
            (old_class, new_class) if old_class == new_class => block,
            _ => unsafe {
                let moved = self.alloc(new);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, len.min(old.size()));
                    self.dealloc(block, old);
                }
                moved
            },
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match Class::of(layout) {
            Some(class) if HAS_SLABS.load(Relaxed) => unsafe { slabs::give_back(block, class) },
            class => unsafe { System.dealloc(block, class.map_or(layout, Class::layout)) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_content_through_growth_reuse_and_the_start_of_slabs() {
        let layout = |len: usize| Layout::from_size_align(len, 1 << (len % 7)).unwrap();
        let lens = (1..3000).map(|step| 1 + step * step % 2503);
        let mut live = Vec::new();
        for (step, (len, mark)) in lens.zip((1..=u8::MAX).cycle()).enumerate() {
            if step == 500 {
                use_slabs();
            }
            // SAFETY: each block is used within its layout, and freed once.
            unsafe {
                let (old, new_len) = (layout(len), 1 + len * (step % 5) / 2);
                let block = Allocator.alloc_zeroed(old);
                assert!(std::slice::from_raw_parts(block, len).iter().all(|&byte| byte == 0));
                block.write_bytes(mark, len);
                let block = Allocator.realloc(block, old, new_len);
                assert!(block.addr().is_multiple_of(old.align()));
                block.wrapping_add(len).write_bytes(mark, new_len.saturating_sub(len));
                live.push((block, Layout::from_size_align(new_len, old.align()).unwrap(), mark));
                if step % 3 > 0 {
                    let (block, layout, mark) = live.swap_remove(step % live.len());
                    let bytes = std::slice::from_raw_parts(block, layout.size());
                    assert!(bytes.iter().all(|&byte| byte == mark), "at step {step}");
                    Allocator.dealloc(block, layout);
                }
            }
        }
    }
}
