//! What staging an output asks of the operating system.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

#[cfg(target_os = "linux")]
use rustix::fs::{self, AtFlags, CWD, FallocateFlags, MemfdFlags, Mode, OFlags, RenameFlags};
use tempfile::TempPath;

/// A file with no name, on the file system of `folder`.
pub fn nameless_in(folder: &Path) -> io::Result<File> {
    // Unlike `tempfile`, this promises a file that `link` can name, with the umask's permissions.
    #[cfg(target_os = "linux")]
    if let Ok(file) =
        fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666))
    {
        return Ok(file.into());
    }
    tempfile::tempfile_in(folder)
}

pub fn nameless_anywhere() -> io::Result<File> {
    let file = nameless_in(&std::env::temp_dir());
    // A sandbox may have no folder that can be written.
    #[cfg(target_os = "linux")]
    let file = file.or_else(|_| Ok(fs::memfd_create("ll2mlir", MemfdFlags::CLOEXEC)?.into()));
    file
}

/// Only on ext4: others gain nothing, or would no longer compress the file. A failure costs only time.
#[cfg(target_os = "linux")]
pub fn take_room(file: &File, bytes: Range<u64>) {
    const EXT4: fs::FsWord = 0xef53;
    if fs::fstatfs(file).is_ok_and(|system| system.f_type == EXT4) {
        let _ =
            fs::fallocate(file, FallocateFlags::KEEP_SIZE, bytes.start, bytes.end - bytes.start);
    }
}

#[cfg(not(target_os = "linux"))]
pub fn take_room(_: &File, _: Range<u64>) {}

/// Gives a nameless file a name, without a copy.
#[cfg(target_os = "linux")]
pub fn link(file: &File, name: &Path) -> io::Result<()> {
    let descriptor = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(fs::linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
pub fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn rename(temporary: TempPath, target: &Path) -> io::Result<()> {
    // ext4 answers a rename over an existing file by writing the new one to disk at once, which
    // took 17 to 43 ms for SQLite. An exchange is as atomic, and leaves the old file to be dropped.
    #[cfg(target_os = "linux")]
    if fs::renameat_with(CWD, &*temporary, CWD, target, RenameFlags::EXCHANGE).is_ok() {
        return Ok(());
    }
    Ok(temporary.persist(target)?)
}

pub fn forbids_renaming(error: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
}

/// A signal that asks the process to end waits until `step` is over.
#[cfg(unix)]
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicI32, Ordering};
    use std::sync::{Mutex, PoisonError};

    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    static PENDING: AtomicI32 = AtomicI32::new(0);
    extern "C" fn note(signal: libc::c_int) {
        PENDING.store(signal, Ordering::SeqCst);
    }

    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let signals = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGXFSZ];
    let handler = note as extern "C" fn(libc::c_int) as libc::sighandler_t;
    // SAFETY: the handler only stores to an atomic.
    let before = signals.map(|signal| (signal, unsafe { libc::signal(signal, handler) }));
    let result = step();
    // SAFETY: each signal gets back the action that it had, and then takes its course.
    unsafe {
        for (signal, action) in before {
            libc::signal(signal, action);
        }
        if let signal @ 1.. = PENDING.swap(0, Ordering::SeqCst) {
            libc::raise(signal);
        }
    }
    result
}

#[cfg(not(unix))]
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    step()
}
