//! Tunes the system's allocator for a short process that grows fast.

use crate::api::job::Task;

/// By default glibc grows its heaps a few pages at a time and maps each large block afresh, so the
/// same memory is faulted in again and again. Avoiding that saves about 8% of the wall time.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, mebibytes) in
        [(libc::M_TOP_PAD, 16), (libc::M_MMAP_THRESHOLD, 32), (libc::M_TRIM_THRESHOLD, 128)]
    {
        // SAFETY: `mallopt` takes only numbers.
        unsafe { libc::mallopt(setting, mebibytes << 20) };
    }
}

/// Asks for huge pages for each thread's heap, if `input` is sure to fill one. Such a page takes as
/// long to get as 40 small ones. If anything fails, only time is lost.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn expect_growth(pool: &rayon::ThreadPool, task: Task<'_>, input: &[u8]) {
    use crate::llvm::bitcode::is_binary;

    const HUGE_PAGE: usize = 2 << 20;
    /// Under the size from which a block is mapped by itself, and would not be used again.
    const LARGEST: usize = 30 << 20;
    fn advised_block(len: usize) -> Vec<u8> {
        const PAGE: usize = 4 << 10;
        let mut block = Vec::<u8>::new();
        let _ = block.try_reserve_exact(len);
        let skipped = block.as_ptr().align_offset(PAGE).min(block.capacity());
        let start = block.as_mut_ptr().wrapping_add(skipped).cast();
        // SAFETY: the range lies in the block, and this advice changes no content or access.
        unsafe { libc::madvise(start, block.capacity() - skipped, libc::MADV_HUGEPAGE) };
        block
    }
    // Bitcode is about an eighth of its text. The heap grows to at least 4/3 of the text; `export`
    // also holds the parsed operations, and `roundtrip` three modules.
    let as_text = input.len().saturating_mul(if is_binary(input) { 8 } else { 1 });
    let thirds = match task {
        Task::Export => 6,
        Task::RoundTrip { .. } => 12,
        _ => 4,
    };
    let len = (as_text / 3).saturating_mul(thirds) / pool.current_num_threads();
    if len >= HUGE_PAGE {
        // The advice outlasts the blocks, and the allocator hands out their place next.
        // Each thread does this before its first task, and none waits for another.
        pool.spawn_broadcast(move |_| {
            // One page for the start that is skipped. A last page that stays half empty is a large
            // share of a small heap, so only a large one gets room to spare.
            let spare = len.saturating_sub(4 * HUGE_PAGE).min(LARGEST) * 4;
            let len =
                (len.next_multiple_of(HUGE_PAGE) + spare + HUGE_PAGE + (64 << 10)).min(2 * LARGEST);
            let (mut first, second) =
                (advised_block(len.min(LARGEST)), advised_block(len.saturating_sub(LARGEST)));
            // What lies before the first huge page stays taken, and is never touched.
            first.shrink_to(first.as_ptr().align_offset(HUGE_PAGE));
            drop(second);
            std::mem::forget(first);
        });
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn expect_growth(_: &rayon::ThreadPool, _: Task<'_>, _: &[u8]) {}
