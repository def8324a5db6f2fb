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

/// Has each thread's heap grow on huge pages, if `input` is sure to fill one.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn expect_growth(pool: &rayon::ThreadPool, task: Task<'_>, input: &[u8]) {
    use crate::llvm::bitcode::is_binary;

    // Bitcode is about an eighth of its text. The heap grows to about 4/3 of the text; `export`
    // also holds the parsed operations, and `roundtrip` three modules.
    let as_text = input.len().saturating_mul(if is_binary(input) { 8 } else { 1 });
    let thirds = match task {
        Task::Export => 6,
        Task::RoundTrip { .. } => 12,
        _ => 4,
    };
    let len = (as_text / 3).saturating_mul(thirds) / pool.current_num_threads();
    if len >= huge_pages::LEN {
        // Each thread does this before its first task, and none waits for another.
        pool.spawn_broadcast(move |_| huge_pages::ask_for(len));
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn expect_growth(_: &rayon::ThreadPool, _: Task<'_>, _: &[u8]) {}

/// If anything here fails, only time is lost.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod huge_pages {
    use std::hint::black_box;
    use std::mem::{self, MaybeUninit};
    use std::time::{Duration, Instant};

    pub const LEN: usize = 2 << 20;

    /// Under the size from which a block is mapped by itself, and would not be used again.
    const LARGEST_BLOCK: usize = 30 << 20;

    /// In a heap of fewer pages, a last one that stays half empty costs more than it saves.
    const FEW: usize = 4;

    /// What the same memory takes in small pages. A huge one takes a tenth of that, or else several
    /// times as long: when the kernel must compact memory for it, or a virtual machine's host supply it.
    const TOO_SLOW: Duration = Duration::from_millis(1);

    /// The advice outlasts the blocks that it is given for, and this thread gets their place next.
    pub fn ask_for(expected: usize) {
        let len = match expected.div_ceil(LEN) {
            pages @ ..=FEW => (pages + 1) * LEN,
            _ => 2 * LARGEST_BLOCK,
        };
        let lens = [len.min(LARGEST_BLOCK), len.saturating_sub(LARGEST_BLOCK)];
        let [mut first, mut second] = lens.map(block);
        let skipped = first.as_ptr().align_offset(LEN);
        let room = first.spare_capacity_mut().get_mut(skipped..).unwrap_or_default();
        let Some(page) = room.get_mut(..LEN) else { return };
        advise(page);
        let start = Instant::now();
        black_box(page[0].write(0));
        if start.elapsed() < TOO_SLOW {
            advise(room);
            advise(second.spare_capacity_mut());
        }
        // What lies before the first huge page stays taken, and is never touched.
        first.shrink_to(skipped);
        drop(second);
        mem::forget(first);
    }

    fn block(len: usize) -> Vec<u8> {
        let mut block = Vec::new();
        let _ = block.try_reserve_exact(len);
        block
    }

    fn advise(room: &mut [MaybeUninit<u8>]) {
        const SMALL_PAGE: usize = 4 << 10;
        let skipped = room.as_ptr().align_offset(SMALL_PAGE);
        let pages = room.get_mut(skipped..).unwrap_or_default();
        // SAFETY: the range is ours, and this advice changes no content or access.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
    }
}
