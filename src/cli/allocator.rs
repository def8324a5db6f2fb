//! Tunes the system's allocator for a short process that grows fast.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::{expect_growth, tune};

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::hint::black_box;

    const MIB: usize = 1 << 20;
    /// A larger block gets a mapping of its own. glibc takes no higher setting.
    const LARGEST_IN_HEAP: usize = 32 * MIB;
    const HUGE_PAGE: usize = 2 * MIB;
    /// The size and the alignment of a thread's heap.
    const HEAP: usize = 2 * LARGEST_IN_HEAP;

    /// By default glibc grows its heaps a few pages at a time and maps each large block afresh, so
    /// the same memory is faulted in again and again. Avoiding that saves about 8% of the wall time.
    pub fn tune() {
        let settings = [
            (libc::M_TOP_PAD, 16 * MIB),
            (libc::M_MMAP_THRESHOLD, LARGEST_IN_HEAP),
            (libc::M_TRIM_THRESHOLD, 128 * MIB),
        ];
        for (setting, value) in settings {
            // SAFETY: `mallopt` takes only numbers, and no other thread has been started yet.
            unsafe { libc::mallopt(setting, value as libc::c_int) };
        }
    }

    /// Asks for huge pages for this thread's heap, if it is to hold `bytes`. Fewer page faults and
    /// TLB misses save about a tenth of the wall time. Every step may fail, and only that is lost.
    pub fn expect_growth(bytes: usize) {
        if bytes < MIB {
            return;
        }
        let reserve = |size| {
            let mut block = Vec::<u8>::new();
            let _ = block.try_reserve_exact(size);
            black_box(block)
        };
        let probe = reserve(1 << 12);
        let start = probe.as_ptr().addr();
        let heap = std::ptr::without_provenance_mut(start - start % HEAP);
        // SAFETY: this advice changes neither the content of any page nor the access to it.
        unsafe { libc::madvise(heap, HEAP, libc::MADV_HUGEPAGE) };
        // The heap's first pages are small ones already, so step past them.
        reserve(HUGE_PAGE - start % HUGE_PAGE).leak();
        // A page is only huge if the heap has grown past its end. Freeing does not shrink it.
        let size = bytes.saturating_mul(2).min(LARGEST_IN_HEAP - HUGE_PAGE);
        drop([reserve(size), reserve(size)]);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn tune() {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn expect_growth(_bytes: usize) {}
