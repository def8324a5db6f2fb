//! A map for keys that come with a nearly unique number, as ids that are met in order do.

use std::hash::Hash;

use rustc_hash::FxHashMap;

const PLACES: usize = 4096;

/// A key lies at the place for its number, or in a hash table if another has taken that.
pub struct Memo<K, V> {
    /// Each holds only in the round that it names. Empty until the first is added.
    places: Vec<Option<(u32, K, V)>>,
    others: FxHashMap<K, V>,
    round: u32,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { places: Vec::new(), others: FxHashMap::default(), round: 0 }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Memo<K, V> {
    #[inline(always)]
    pub fn get(&self, number: usize, key: K) -> Option<V> {
        match *self.places.get(number % PLACES)? {
            Some((round, known, value)) if round == self.round => {
                if known == key {
                    Some(value)
                } else {
                    self.others.get(&key).copied()
                }
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, number: usize, key: K, value: V) {
        if self.places.is_empty() {
            self.places = vec![None; PLACES];
        }
        match &mut self.places[number % PLACES] {
            Some((round, known, _)) if *round == self.round && *known != key => {
                self.others.insert(key, value);
            }
            place => *place = Some((self.round, key, value)),
        }
    }

    pub fn clear(&mut self) {
        (self.round, self.others) = (self.round + 1, FxHashMap::default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_share_a_place_keep_their_own_values_until_it_is_cleared() {
        let mut memo = Memo::default();
        let keys = [7, 7 + PLACES, 7 + 2 * PLACES];
        keys.iter().for_each(|&key| memo.insert(key, key, key + 1));
        assert_eq!(keys.map(|key| memo.get(key, key)), keys.map(|key| Some(key + 1)));
        assert_eq!(memo.get(7, 8), None);
        memo.clear();
        memo.insert(7, keys[2], 0);
        assert_eq!(keys.map(|key| memo.get(key, key)), [None, None, Some(0)]);
    }
}
