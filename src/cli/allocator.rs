//! Tunes the system's allocator for a short process that grows fast.

/// By default glibc grows its heaps a few pages at a time and maps each large block afresh, so
/// the same memory is faulted in again and again. Avoiding that saves about 8% of the wall time.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn tune() {
    const MIB: libc::c_int = 1 << 20;
    let settings = [
        (libc::M_TOP_PAD, 16 * MIB),
        (libc::M_MMAP_THRESHOLD, 32 * MIB),
        (libc::M_TRIM_THRESHOLD, 128 * MIB),
    ];
    for (setting, value) in settings {
        // SAFETY: `mallopt` takes only numbers, and no other thread has been started yet.
        unsafe { libc::mallopt(setting, value) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn tune() {}
