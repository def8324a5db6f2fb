//! Two ways to find counterparts in two lists: in order, and regardless of it.

use std::collections::VecDeque;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, DiffTag};

/// `similar`'s Myers bounds its own work by the size of its input, so it needs no deadline.
///
/// It is named, and given only numbers, because each type and algorithm adds seconds to the build.
pub fn edits(old: &[u64], new: &[u64]) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut hook, old, 0..old.len(), new, 0..new.len());
    hook.into_inner().into_inner().into_ops()
}

/// Pairs indices in order by their first key, then those in each gap by their second, and so on.
pub fn in_order<const KEYS: usize>(
    old: &[[u64; KEYS]],
    new: &[[u64; KEYS]],
) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    refine([old, new], [0..old.len(), 0..new.len()], 0, &mut pairs);
    pairs
}

fn refine<const KEYS: usize>(
    lists: [&[[u64; KEYS]]; 2],
    ranges: [Range<usize>; 2],
    level: usize,
    pairs: &mut Vec<(usize, usize)>,
) {
    let keys = |side: usize| -> Vec<u64> {
        lists[side][ranges[side].clone()].iter().map(|keys| keys[level]).collect()
    };
    let shift = |side: usize, part: Range<usize>| {
        ranges[side].start + part.start..ranges[side].start + part.end
    };
    for edit in edits(&keys(0), &keys(1)) {
        let (tag, old, new) = edit.as_tag_tuple();
        match tag {
            DiffTag::Equal => pairs.extend(shift(0, old).zip(shift(1, new))),
            DiffTag::Replace if level + 1 < KEYS => {
                refine(lists, [shift(0, old), shift(1, new)], level + 1, pairs);
            }
            _ => {}
        }
    }
}

/// Pairs the indices of two lists, in rounds of ever weaker keys.
pub struct Matching {
    /// The new index for each old one.
    pub partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl Matching {
    pub fn new(old_len: usize, new_len: usize) -> Self {
        Self { partners: vec![None; old_len], taken: vec![false; new_len] }
    }

    pub fn join(&mut self, old: usize, new: usize) {
        self.partners[old] = Some(new);
        self.taken[new] = true;
    }

    /// Pairs those still single that have equal keys, first with first. Returns the new pairs.
    pub fn by<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(usize) -> K,
        new_key: impl Fn(usize) -> K,
    ) -> Vec<(usize, usize)> {
        let mut waiting = FxHashMap::<K, VecDeque<usize>>::default();
        for new in self.single_new() {
            waiting.entry(new_key(new)).or_default().push_back(new);
        }
        let found = |old| Some((old, waiting.get_mut(&old_key(old))?.pop_front()?));
        let pairs: Vec<_> = self.single_old().filter_map(found).collect();
        pairs.iter().for_each(|&(old, new)| self.join(old, new));
        pairs
    }

    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.partners.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?)))
    }

    pub fn single_old(&self) -> impl Iterator<Item = usize> {
        (0..self.partners.len()).filter(|&old| self.partners[old].is_none())
    }

    pub fn single_new(&self) -> impl Iterator<Item = usize> {
        (0..self.taken.len()).filter(|&new| !self.taken[new])
    }
}
