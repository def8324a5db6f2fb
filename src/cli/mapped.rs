//! A large input, mapped into memory: copying it would add a tenth to the run.
//!
//! A build may rewrite or shorten the file meanwhile. What is gone then reads as zeros, in place of
//! ending the process, and [`Mapped::has_changed`] says that the result is void.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::SystemTime;

use memmap2::Mmap;

/// Where one mapping lies, for the signal handler. `end` is 0 unless `start` is set.
struct Watch {
    start: AtomicUsize,
    end: AtomicUsize,
    is_cut: AtomicBool,
}

/// More inputs than this at a time are copied.
static WATCHES: [Watch; 64] = [const {
    Watch { start: AtomicUsize::new(0), end: AtomicUsize::new(0), is_cut: AtomicBool::new(false) }
}; 64];

pub struct Mapped {
    map: Mmap,
    watch: &'static Watch,
    file: File,
    stamp: (u64, SystemTime),
}

fn stamp(file: &File) -> Option<(u64, SystemTime)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl Mapped {
    /// `None` where the file cannot be mapped safely.
    pub fn new(file: &File) -> Option<Self> {
        let (stamp, file) = (stamp(file)?, file.try_clone().ok()?);
        // SAFETY: the bytes are only read, and whatever is made of bytes that changed is dropped.
        let map = system::catch_cuts().then(|| unsafe { Mmap::map(&file) })?.ok()?;
        let pages = map.as_ptr_range();
        let claim = |watch: &&Watch| {
            watch.start.compare_exchange(0, pages.start.addr(), SeqCst, SeqCst).is_ok()
        };
        let watch = WATCHES.iter().find(claim)?;
        watch.is_cut.store(false, SeqCst);
        watch.end.store(pages.end.addr(), SeqCst);
        Some(Self { map, watch, file, stamp })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn has_changed(&self) -> bool {
        self.watch.is_cut.load(SeqCst) || stamp(&self.file) != Some(self.stamp)
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        self.watch.end.store(0, SeqCst);
        self.watch.start.store(0, SeqCst);
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use super::*;

    /// Puts zeros in the place of the mapping that faulted. The access is then made again.
    extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `info`, the calls are plain system calls, and only a
        // mapping of ours is replaced, by one as long and as readable.
        unsafe {
            let address = (*info).si_addr().addr();
            for watch in &WATCHES {
                let (end, start) = (watch.end.load(SeqCst), watch.start.load(SeqCst));
                // Another thread may have given the watch to another mapping between the loads.
                if start != 0 && (start..end).contains(&address) && watch.end.load(SeqCst) == end {
                    watch.is_cut.store(true, SeqCst);
                    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
                    let at = ptr::without_provenance_mut(start);
                    if libc::mmap(at, end - start, libc::PROT_READ, flags, -1, 0) == at {
                        return;
                    }
                }
            }
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    pub fn catch_cuts() -> bool {
        static IS_SET: OnceLock<bool> = OnceLock::new();
        // SAFETY: all zeros is a valid action, and the handler has the form that its flag calls for.
        *IS_SET.get_or_init(|| unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_bus_error as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGBUS, &action, ptr::null_mut()) == 0
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn catch_cuts() -> bool {
        false
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;

    use super::*;

    fn mapped() -> (File, Mapped) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&[b'x'; 1 << 16]).unwrap();
        let map = Mapped::new(&file).unwrap();
        assert!(map.bytes().iter().all(|&byte| byte == b'x') && !map.has_changed());
        (file, map)
    }

    #[test]
    fn a_file_that_is_cut_reads_as_zeros_and_spoils_no_other() {
        let [(file, cut), (_, other)] = [mapped(), mapped()];
        file.set_len(0).unwrap();
        assert_eq!(std::hint::black_box(cut.bytes())[40_000], 0);
        assert!(cut.has_changed());
        assert!(other.bytes()[40_000] == b'x' && !other.has_changed());
    }

    #[test]
    fn a_file_that_is_rewritten_has_changed() {
        let (file, map) = mapped();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(map.has_changed());
    }
}
