//! The standard library's stable sort, compiled once: a copy for each caller takes a tenth of the build.

use std::cmp::Ordering;

use smallvec::SmallVec;

/// Sorts, and keeps equal items in their order.
pub trait Arrange<T> {
    fn arrange_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    #[inline]
    fn arrange_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.arrange_by(|a, b| key(a).cmp(&key(b)));
    }

    #[inline]
    fn arrange(&mut self)
    where
        T: Ord,
    {
        self.arrange_by(T::cmp);
    }
}

impl<T> Arrange<T> for [T] {
    fn arrange_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        if let [first, second] = self {
            if compare(first, second).is_gt() {
                std::mem::swap(first, second);
            }
        } else if !self.is_sorted_by(|a, b| compare(a, b).is_le()) {
            let swaps = swaps(self.len(), &mut |a, b| compare(&self[a], &self[b]));
            swaps.iter().enumerate().for_each(|(place, &other)| self.swap(place, other));
        }
    }
}

/// For each place in turn, the one to swap it with.
fn swaps(len: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> SmallVec<[usize; 16]> {
    let mut all = SmallVec::from_iter(0..len);
    let sources = &mut all[..];
    sources.sort_by(|&a, &b| compare(a, b));
    for place in 0..len {
        // An earlier swap has moved the item on.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_stable_sort() {
        for (len, step) in [(0, 1), (2, 12), (9, 1), (16, 5), (17, 12), (500, 7)] {
            let mut ours = Vec::from_iter((0..len).map(|at| ((at + 1) * step % 13, at)));
            let mut expected = ours.clone();
            ours.arrange_by_key(|item| item.0);
            expected.sort_by_key(|item| item.0);
            assert_eq!(ours, expected);
        }
    }
}
