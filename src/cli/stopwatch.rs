//! The wall time of each phase, for `--timings`.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

pub struct Stopwatch {
    start: Instant,
    phases: Mutex<IndexMap<&'static str, Duration>>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { start: Instant::now(), phases: Mutex::default() }
    }

    /// Gives `phase` all the time that no phase has yet.
    pub fn lap(&self, phase: &'static str) {
        let mut phases = self.phases.lock().unwrap_or_else(PoisonError::into_inner);
        let lap = self.start.elapsed().saturating_sub(phases.values().sum());
        *phases.entry(phase).or_default() += lap;
    }

    pub fn reading(self) -> String {
        let phases = self.phases.into_inner().unwrap_or_else(PoisonError::into_inner);
        let laps =
            phases.iter().map(|(phase, time)| format!("{phase} {:.2}", time.as_secs_f64() * 1e3));
        format!("milliseconds: {}", laps.collect::<Vec<_>>().join(", "))
    }
}
