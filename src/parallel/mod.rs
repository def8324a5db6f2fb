//! Shares work among the threads of the current pool. No result depends on their number.
//!
//! Rayon gets each piece of work as a trait object. Its parallel iterators and `join` would be
//! compiled anew for each caller, which takes a tenth of the build.

mod ordered;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use ordered::write_in_order;
pub use rayon::current_num_threads as threads;

/// Light items go out in so many batches for each thread, so that all threads end at about one time.
const BATCHES_PER_THREAD: usize = 48;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(never)]
fn both(first: &mut (dyn FnMut() + Send), second: &mut (dyn FnMut() + Send)) {
    rayon::join(first, second);
}

/// Runs `work` so many times, side by side where threads are free.
fn side_by_side(times: usize, work: &(dyn Fn() + Sync)) {
    match times {
        0 | 1 => work(),
        _ => both(&mut || side_by_side(times / 2, work), &mut || {
            side_by_side(times - times / 2, work);
        }),
    }
}

pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut first, mut second, mut a, mut b) = (Some(first), Some(second), None, None);
    both(&mut || a = first.take().map(|it| it()), &mut || b = second.take().map(|it| it()));
    a.zip(b).expect("both have run")
}

/// The result for each item, in order. Threads take one item at a time, from the first on.
pub fn map<I, T: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    map_with(items, || (), |(), item| work(item)).0
}

/// As [`map`], with a state for each thread that takes part. Which meets which item varies by run.
pub fn map_with<I, S: Send, T: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, I) -> T + Sync,
) -> (Vec<T>, Vec<S>) {
    let items = items.into_iter();
    let count = items.len();
    let (waiting, done) = (Mutex::new(items.enumerate()), Mutex::new((Vec::new(), Vec::new())));
    lock(&done).0.resize_with(count, || None);
    side_by_side(count.min(threads()), &|| {
        let (mut state, next) = (None, || lock(&waiting).next());
        while let Some((index, item)) = next() {
            let result = work(state.get_or_insert_with(&new_state), item);
            lock(&done).0[index] = Some(result);
        }
        if let Some(state) = state {
            lock(&done).1.push(state);
        }
    });
    let (results, states) = std::mem::take(&mut *lock(&done));
    (results.into_iter().map(|it| it.expect("each item has been taken")).collect(), states)
}

fn batch_len(count: usize) -> usize {
    count.div_ceil(threads() * BATCHES_PER_THREAD).max(1)
}

/// What `work` finds for each index below `count`, in order. For work that is too light for [`map`].
pub fn filter_map<T: Send>(count: usize, work: impl Fn(usize) -> Option<T> + Sync) -> Vec<T> {
    flat_map(count, &|batch| {
        let mut found = Vec::new();
        for index in batch {
            if let Some(item) = work(index) {
                found.push(item);
            }
        }
        found
    })
}

/// What `work` finds for each of some ranges that make up `0..count`, in order.
pub fn flat_map<T: Send>(count: usize, work: &(dyn Fn(Range<usize>) -> Vec<T> + Sync)) -> Vec<T> {
    let len = batch_len(count);
    concatenate(map((0..count).step_by(len), |first| work(first..count.min(first + len))))
}

/// As [`filter_map`], for work that changes the item at its index.
pub fn filter_map_mut<I: Send, T: Send>(
    items: &mut [I],
    work: &(dyn Fn(usize, &mut I) -> Option<T> + Sync),
) -> Vec<T> {
    let len = batch_len(items.len());
    concatenate(map(items.chunks_mut(len).enumerate(), |(number, batch)| {
        (number * len..).zip(batch).filter_map(|(index, item)| work(index, item)).collect()
    }))
}

/// Frees each part as it goes. A single one is not copied.
pub fn concatenate<T>(mut parts: Vec<Vec<T>>) -> Vec<T> {
    if let [only] = &mut parts[..] {
        return std::mem::take(only);
    }
    let mut all = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|mut part| all.append(&mut part));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_on_any_number_of_threads() {
        for (threads, count) in [(1, 700), (3, 0), (3, 1), (3, 700), (8, 5)] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let odd = |index: usize| (index % 2 == 1).then_some(index);
            let expected = Vec::from_iter((0..count).filter_map(odd));
            pool.install(|| {
                assert_eq!(filter_map(count, odd), expected);
                let mut items = vec![0; count];
                let set = |index, item: &mut usize| {
                    *item = index;
                    odd(index)
                };
                assert_eq!(filter_map_mut(&mut items, &set), expected);
                let count_and_keep = |seen: &mut usize, item| {
                    *seen += 1;
                    item
                };
                let (results, states) = map_with(items, || 0, count_and_keep);
                assert_eq!(results, Vec::from_iter(0..count));
                assert!(states.len() <= threads && states.iter().sum::<usize>() == count);
            });
        }
    }
}
