//! Asks Linux for a heap's pages just ahead of their use, in the cheapest way that it offers.
//!
//! docs/performance.md has the cost of each way. If anything here fails, only time is lost.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// glibc's heaps have this length, and start at a multiple of it.
pub const HEAP_LEN: usize = 64 << 20;

pub const HUGE_PAGE: usize = 2 << 20;
const SMALL_PAGE: usize = 4 << 10;

/// So much is kept ready behind the last block.
pub const LEAD: usize = 32 << 10;

/// Small pages are asked for in runs of this length.
const RUN: usize = 64 << 10;

/// In a shorter heap, a huge page that stays half empty costs more than it saves.
const SHORT_HEAP: usize = 8 << 20;

/// After a huge page that takes longer to get, a heap goes on with small ones, which then cost less.
const TOO_SLOW: Duration = Duration::from_millis(1);

/// A process that has taken so much has used up the small pages that lay ready. More are no faster
/// to get than huge ones, and its large tables need those.
const MUCH: usize = 128 << 20;

static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// Each field is an address.
struct Heap {
    /// Up to here its pages have been asked for.
    ready: AtomicUsize,
    /// Between these it has small pages, and elsewhere huge ones.
    small_from: AtomicUsize,
    small_to: AtomicUsize,
}

/// By address. Where two heaps share a slot, the lower one gets its pages by faults.
static HEAPS: [Heap; 1024] = [const { Heap::new() }; _];

fn heap_of(address: usize) -> &'static Heap {
    &HEAPS[address / HEAP_LEN % HEAPS.len()]
}

/// Has the pages of a new `block` of a heap ready, and those just behind it. One of [`LEAD`] bytes or
/// more comes with the time when it was `asked` for.
#[inline(always)]
pub fn supply(block: Range<usize>, asked: Option<Instant>) {
    let heap = heap_of(block.end);
    if block.end + LEAD > heap.ready.load(Relaxed) {
        heap.grow(block, asked.unwrap_or_else(Instant::now));
    }
}

/// Gives huge pages to a block that is mapped by itself, as it comes to need them.
#[cold]
pub fn make_huge(block: Range<usize>) {
    advise(block.start / SMALL_PAGE * SMALL_PAGE..block.end, libc::MADV_HUGEPAGE);
}

/// Gives huge pages to the start of a heap, as far as that is sure to be `filled`.
pub fn expect(filled: Range<usize>) {
    let heap = heap_of(filled.start);
    let filled = filled.start..filled.end.min(heap.small_to.load(Relaxed));
    if !filled.is_empty() {
        heap.small_from.store(filled.end, Relaxed);
        advise(filled, libc::MADV_HUGEPAGE);
    }
}

impl Heap {
    const fn new() -> Self {
        let [ready, small_from, small_to] = [const { AtomicUsize::new(0) }; _];
        Self { ready, small_from, small_to }
    }

    #[cold]
    fn grow(&self, block: Range<usize>, asked: Instant) {
        let start = block.end / HEAP_LEN * HEAP_LEN;
        let (end, ready) = (start + HEAP_LEN, self.ready.load(Relaxed));
        let may_be_small = TAKEN.load(Relaxed) < MUCH;
        if ready <= start {
            let short = if may_be_small { SHORT_HEAP } else { HUGE_PAGE };
            let small_to = end.min((block.start.max(start) + short) / HUGE_PAGE * HUGE_PAGE);
            self.small_from.store(start, Relaxed);
            self.small_to.store(small_to, Relaxed);
            advise(small_to..end, libc::MADV_HUGEPAGE);
        }
        // Much of a long block may never be used.
        let first_used = if block.len() > HUGE_PAGE { block.end } else { block.start.max(start) };
        let (from, wanted) = (ready.max(first_used / SMALL_PAGE * SMALL_PAGE), block.end + LEAD);
        let small = self.small_from.load(Relaxed)..self.small_to.load(Relaxed);
        let is_huge = !small.contains(&(wanted.min(end) - 1));
        let to = end.min(wanted.next_multiple_of(if is_huge { HUGE_PAGE } else { RUN }));
        self.ready.store(if to < end { to } else { end + LEAD }, Relaxed);
        advise(from..to, libc::MADV_POPULATE_WRITE);
        let len = (from..to).len();
        TAKEN.fetch_add(len, Relaxed);

        if is_huge && may_be_small && asked.elapsed() > TOO_SLOW * len.div_ceil(HUGE_PAGE) as u32 {
            self.small_from.store(start, Relaxed);
            self.small_to.store(end, Relaxed);
            advise(to..end, libc::MADV_NOHUGEPAGE);
        }
    }
}

fn advise(pages: Range<usize>, advice: c_int) {
    // SAFETY: no advice that is given here changes a page's content or access.
    unsafe { libc::madvise(std::ptr::without_provenance_mut(pages.start), pages.len(), advice) };
}
