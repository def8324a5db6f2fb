//! The threads that every phase runs on.

use std::io;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::diag::{Code, Problem};

/// Enough to recurse to `ir::MAX_NESTING` in a debug build. Pages that are not touched cost nothing.
const STACK_SIZE: usize = 64 << 20;

/// With more, stacks alone would use up a modest limit on data size, for little gain in speed.
const MAX_DEFAULT_THREADS: usize = 16;

pub fn default_count() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_DEFAULT_THREADS)
}

/// Where the system grants fewer threads, it has fewer.
pub fn pool(threads: usize) -> io::Result<ThreadPool> {
    let threads = threads.min(affordable());
    match ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build() {
        Err(_) if threads > 1 => pool(threads / 2),
        pool => pool.map_err(io::Error::other),
    }
}

/// Under a limit on address space, stacks and each thread's own heap must leave room for the module.
fn affordable() -> usize {
    memory_limit().map_or(usize::MAX, |bytes| (bytes / (8 * STACK_SIZE as u64)).max(1) as usize)
}

/// The lower of this process's limits on address space and on data, in bytes.
#[cfg(unix)]
pub fn memory_limit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current).min()
}

#[cfg(not(unix))]
pub fn memory_limit() -> Option<u64> {
    None
}

/// The library's pool, which starts at the first call.
pub fn shared() -> io::Result<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((_, pool)) = slot.as_ref().filter(|(owner, _)| *owner == process) {
        return Ok(pool.clone());
    }
    let pool = Arc::new(pool(default_count())?);
    // The child of a `fork` inherits the pool without its threads, and must not touch it.
    std::mem::forget(slot.replace((process, pool.clone())));
    Ok(pool)
}

pub const PLEASE_REPORT: &str = "this is a bug in ll2mlir; please report it with the input";

/// Turns a panic, which is a fault of ours, into an error about the input at hand.
pub fn contained<T>(work: impl FnOnce() -> T) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Problem::error(Code::Internal, 0, format!("ll2mlir failed on this input: {cause}"))
            .with_help(PLEASE_REPORT)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_on_another_thread_becomes_an_error() {
        let work = || rayon::join(|| 1, || -> u8 { panic!("index {}", 7) });
        let problem = shared().unwrap().install(|| contained(work)).unwrap_err();
        assert_eq!((problem.code, problem.is_error), (Code::Internal, true));
        assert!(problem.message.ends_with("index 7"));
    }
}
