//! Shares the source among threads. One that has nothing left takes the later half of another's rest.
//!
//! Code costs about three times what metadata does, so no cuts made beforehand are even. And each
//! cut costs a copy of the types and more linking, so there should be few.

use std::ops::Range;
use std::sync::Mutex;

use super::entity::next_entity;
use crate::parallel::lock;

/// A reader asks for so many bytes at a time.
const STEP: usize = 16 << 10;

pub struct Stretches<'s> {
    source: &'s [u8],
    /// No cut is sought this near to where a rest starts.
    least: usize,
    state: Mutex<State>,
}

struct State {
    /// Of each stretch, what its reader has not yet asked for.
    rests: Vec<Range<usize>>,
    /// So many first ones have a reader.
    taken: usize,
}

#[derive(Clone, Copy)]
pub struct Stretch {
    number: usize,
    pub start: usize,
}

impl<'s> Stretches<'s> {
    /// Cuts all from `start` on into about `count` of one length, and takes the first.
    pub fn new(source: &'s [u8], start: usize, count: usize, least: usize) -> (Self, Stretch) {
        let mut cuts = vec![start];
        for earlier in 1..count {
            let from = start + (source.len() - start) / count * earlier;
            if from >= cuts[cuts.len() - 1] {
                cuts.push(next_entity(source, from));
            }
        }
        cuts.push(source.len());
        let rests = cuts.windows(2).map(|cut| cut[0]..cut[1]).collect();
        let state = Mutex::new(State { rests, taken: 1 });
        (Self { source, least, state }, Stretch { number: 0, start })
    }

    /// One that has no reader, or else a part of the longest. `None` once nothing is worth sharing.
    pub fn take(&self) -> Option<Stretch> {
        let State { rests, taken } = &mut *lock(&self.state);
        while *taken == rests.len() {
            let longest = rests.iter_mut().max_by_key(|rest| rest.len())?;
            if longest.len() < 2 * self.least {
                return None;
            }
            match self.cut_in(longest) {
                Some(cut) => {
                    let later = cut..std::mem::replace(&mut longest.end, cut);
                    rests.push(later);
                }
                None => longest.start = longest.end,
            }
        }
        *taken += 1;
        Some(Stretch { number: *taken - 1, start: rests[*taken - 1].start })
    }

    /// From the middle on, or before one long entity that fills the later half.
    fn cut_in(&self, rest: &Range<usize>) -> Option<usize> {
        let (mut end, mut skipped) = (rest.end, rest.len() / 2);
        while skipped >= self.least {
            match next_entity(&self.source[..end], rest.start + skipped) {
                cut if cut < end => return Some(cut),
                _ => (end, skipped) = (rest.start + skipped, skipped / 2),
            }
        }
        None
    }

    /// Has `entities` read on, step by step, as `Reader::entities` does. Says whether the last
    /// entity ended just where the next stretch begins.
    pub fn read(&self, stretch: Stretch, mut entities: impl FnMut(usize, usize) -> usize) -> bool {
        let mut at = stretch.start;
        loop {
            let granted = {
                let rest = &mut lock(&self.state).rests[stretch.number];
                rest.start = rest.end.min(rest.start.max(at + STEP));
                rest.start
            };
            if at >= granted {
                return at == granted;
            }
            at = entities(at, granted);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = "@g = global i64 1000000000000000\n";

    #[test]
    fn what_is_taken_during_a_step_is_read_just_once() {
        let source = LINE.repeat(20_000);
        let (stretches, first) = Stretches::new(source.as_bytes(), 0, 2, STEP);
        let (mut waiting, mut steps) = (vec![first], Vec::new());
        while let Some(stretch) = waiting.pop() {
            assert!(stretches.read(stretch, |from, to| {
                waiting.extend(stretches.take());
                steps.push(from..to.next_multiple_of(LINE.len()));
                to.next_multiple_of(LINE.len())
            }));
        }
        assert!(lock(&stretches.state).taken > 8);
        steps.sort_by_key(|step| step.start);
        let end = steps.iter().try_fold(0, |end, step| (step.start == end).then_some(step.end));
        assert_eq!(end, Some(source.len()));
    }

    #[test]
    fn a_long_last_entity_is_given_away_whole() {
        let source =
            LINE.repeat(4000) + "define void @f() {\n" + &"  call void @f()\n".repeat(20_000);
        let (stretches, _) = Stretches::new(source.as_bytes(), 0, 1, STEP);
        let starts = Vec::from_iter(std::iter::from_fn(|| stretches.take()).map(|it| it.start));
        assert!(!starts.is_empty() && starts.iter().all(|&start| start <= 4000 * LINE.len()));
    }

    #[test]
    fn an_entity_that_runs_over_a_cut_is_noticed() {
        let source = LINE.repeat(10);
        let (stretches, first) = Stretches::new(source.as_bytes(), 0, 2, STEP);
        assert!(!stretches.read(first, |_, to| to + 1));
    }
}
