//! Makes text on all cores and writes it in order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

struct Queue<'w> {
    out: &'w mut (dyn Write + Send),
    /// The first part that is not yet written.
    next: usize,
    waiting: BTreeMap<usize, Vec<u8>>,
    /// Written buffers, whose pages are already mapped.
    spare: Vec<Vec<u8>>,
}

impl Queue<'_> {
    /// Takes a finished part, writes all that is ready, and returns an empty buffer.
    fn exchange(&mut self, index: usize, text: Vec<u8>) -> io::Result<Vec<u8>> {
        self.waiting.insert(index, text);
        while let Some(mut text) = self.waiting.remove(&self.next) {
            self.out.write_all(&text)?;
            self.next += 1;
            text.clear();
            self.spare.push(text);
        }
        Ok(self.spare.pop().unwrap_or_default())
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
    let queue = Mutex::new(Queue { out, next: 0, waiting: BTreeMap::new(), spare: Vec::new() });
    let taken = AtomicUsize::new(0);
    let work = |_| {
        let (mut state, mut text) = (new_state(), Vec::new());
        loop {
            let index = taken.fetch_add(1, Ordering::Relaxed);
            let Some(part) = parts.get(index) else { return Ok(state) };
            print(&mut state, part, &mut text);
            let mut queue = queue.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
            text = queue
                .exchange(index, text)
                .inspect_err(|_| taken.store(parts.len(), Ordering::Relaxed))?;
        }
    };
    (0..rayon::current_num_threads().min(parts.len())).into_par_iter().map(work).collect()
}
