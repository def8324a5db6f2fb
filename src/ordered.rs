//! Makes text on all cores and writes it in order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// With so many parts waiting, the output is slower than the threads, and they wait for it.
const MOST_WAITING: usize = 64;

#[derive(Default)]
struct Queue {
    /// The first part that no writer has taken.
    next: usize,
    waiting: BTreeMap<usize, Vec<u8>>,
    /// Written buffers, whose pages are already mapped.
    spare: Vec<Vec<u8>>,
}

struct Outlet<'w> {
    out: Mutex<&'w mut (dyn Write + Send)>,
    queue: Mutex<Queue>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Outlet<'_> {
    /// Takes a finished part, and returns an empty buffer. If another thread is writing, the part
    /// is left to it.
    fn exchange(&self, index: usize, text: Vec<u8>) -> io::Result<Vec<u8>> {
        let mut queue = lock(&self.queue);
        queue.waiting.insert(index, text);
        let must_wait = queue.waiting.len() > MOST_WAITING;
        drop(queue);
        if let Some(mut out) =
            if must_wait { Some(lock(&self.out)) } else { self.out.try_lock().ok() }
        {
            self.write_ready(*out)?;
        }
        Ok(lock(&self.queue).spare.pop().unwrap_or_default())
    }

    fn write_ready(&self, out: &mut dyn Write) -> io::Result<()> {
        let take_next = || {
            let queue = &mut *lock(&self.queue);
            queue.waiting.remove(&queue.next).inspect(|_| queue.next += 1)
        };
        while let Some(mut text) = take_next() {
            out.write_all(&text)?;
            text.clear();
            lock(&self.queue).spare.push(text);
        }
        Ok(())
    }
}

/// Writes what `print` appends for each of `parts`, and returns each thread's state.
///
/// Which state meets which part varies by run, so states must merge in any order.
pub fn write_in_order<P: Sync, S: Send>(
    parts: &[P],
    out: &mut (dyn Write + Send),
    new_state: impl Fn() -> S + Sync,
    print: impl Fn(&mut S, &P, &mut Vec<u8>) + Sync,
) -> io::Result<Vec<S>> {
    let outlet = Outlet { out: Mutex::new(out), queue: Mutex::default() };
    let taken = AtomicUsize::new(0);
    let work = |_| {
        let (mut state, mut text) = (new_state(), Vec::new());
        loop {
            let index = taken.fetch_add(1, Ordering::Relaxed);
            let Some(part) = parts.get(index) else { return Ok(state) };
            print(&mut state, part, &mut text);
            text = outlet
                .exchange(index, text)
                .inspect_err(|_| taken.store(parts.len(), Ordering::Relaxed))?;
        }
    };
    let workers = (0..rayon::current_num_threads().min(parts.len())).into_par_iter();
    let states = workers.map(work).collect::<io::Result<_>>()?;
    // A part may have come just as the last writer left.
    outlet.write_ready(*lock(&outlet.out))?;
    Ok(states)
}
