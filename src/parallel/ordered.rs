//! Makes text on all cores and writes it in order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{lock, map_with};

/// With so many parts waiting, the output is slower than the threads, and they wait for it.
const MOST_WAITING: usize = 64;

/// A new buffer has room for a part like the last, up to this length.
const USUAL_LEN: usize = 256 << 10;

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

impl Outlet<'_> {
    /// Takes a finished part, and returns an empty buffer. If another thread is writing, the part
    /// is left to it.
    fn exchange(&self, index: usize, text: Vec<u8>) -> io::Result<Vec<u8>> {
        let (mut queue, room) = (lock(&self.queue), text.len().min(USUAL_LEN).next_power_of_two());
        queue.waiting.insert(index, text);
        let must_wait = queue.waiting.len() > MOST_WAITING;
        drop(queue);
        if let Some(mut out) =
            if must_wait { Some(lock(&self.out)) } else { self.out.try_lock().ok() }
        {
            self.write_ready(*out)?;
        }
        Ok(lock(&self.queue).spare.pop().unwrap_or_else(|| Vec::with_capacity(room)))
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
    let has_failed = AtomicBool::new(false);
    let work = |(state, text): &mut (S, Vec<u8>), (index, part)| {
        if !has_failed.load(Ordering::Relaxed) {
            print(state, part, text);
            *text = (outlet.exchange(index, std::mem::take(text)))
                .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    };
    let (written, states) =
        map_with(parts.iter().enumerate(), || (new_state(), Vec::with_capacity(USUAL_LEN)), work);
    written.into_iter().collect::<io::Result<()>>()?;
    // A part may have come just as the last writer left.
    outlet.write_ready(*lock(&outlet.out))?;
    Ok(states.into_iter().map(|(state, _)| state).collect())
}
