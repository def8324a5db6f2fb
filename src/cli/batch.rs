//! Many inputs: in parallel, in bounded memory, and with what they say in the order of their names.

use std::fs;

use indicatif::ProgressBar;

use super::digest::Digest;
use super::output::{Output, write_fault};
use super::session::{Outcome, Session, Verdict};
use super::unit::Unit;
use super::{Fault, Status, allocator};
use crate::api::job::{Job, Task};
use crate::parallel;

/// Inputs are taken in waves of at most this many bytes and files. A larger file is a wave of its
/// own, and keeps the threads busy by itself.
const WAVE_BYTES: u64 = 32 << 20;
const WAVE_FILES: usize = 128;

/// How many of the inputs that did not pass the summary names.
const FILES_NAMED: usize = 20;

pub fn run(session: &Session, job: &Job<'_>, units: &[Unit]) -> Result<Status, Fault> {
    session.check_paths(job.task, units)?;
    if job.is_last {
        allocator::use_slabs();
    }
    let pool = session.pool(usize::MAX)?;
    // indicatif draws only on a terminal.
    let progress = ProgressBar::new(units.len() as u64);
    let mut outcomes = Vec::with_capacity(units.len());
    while outcomes.len() < units.len() {
        let outcome_of = |unit: &Unit| {
            let outcome = process(session, job, unit);
            progress.inc(1);
            outcome.unwrap_or_else(|fault| session.unread(&unit.input, &fault))
        };
        let wave = pool.install(|| parallel::map(next_wave(&units[outcomes.len()..]), outcome_of));
        progress.suspend(|| wave.iter().for_each(|outcome| session.show(outcome)));
        outcomes.extend(wave.into_iter().map(|mut outcome| {
            outcome.digest = Digest::default();
            outcome
        }));
    }
    progress.finish_and_clear();
    summarize(session, job.task, &outcomes);
    session.write_report(&outcomes)?;
    Ok(outcomes.iter().map(|outcome| outcome.verdict.into()).max().unwrap_or(Status::Done))
}

fn next_wave(units: &[Unit]) -> &[Unit] {
    let mut bytes = 0;
    let fitting = units.iter().take(WAVE_FILES).take_while(|unit| {
        bytes += fs::metadata(&unit.input).map_or(0, |metadata| metadata.len());
        bytes <= WAVE_BYTES
    });
    &units[..fitting.count().max(1)]
}

fn process(session: &Session, job: &Job<'_>, unit: &Unit) -> Result<Outcome, Fault> {
    let contents = unit.open()?;
    if let Some(folder) = unit.output.as_ref().and_then(|output| output.parent()) {
        fs::create_dir_all(folder).map_err(|error| write_fault(folder, error))?;
    }
    let (outcome, output) = session.process(job, unit, &contents)?;
    output.map_or(Ok(()), Output::commit)?;
    Ok(outcome)
}

fn summarize(session: &Session, task: Task<'_>, outcomes: &[Outcome]) {
    let passed = match task {
        Task::Translate | Task::Export | Task::Optimize | Task::Graph { .. } => "written",
        Task::Verify | Task::RoundTrip { .. } => "passed",
    };
    let having = |verdict| outcomes.iter().filter(move |outcome| outcome.verdict == verdict);
    let mut counts = format!("{} {passed}", having(Verdict::Passed).count());
    for (verdict, word) in [
        (Verdict::Changed, "failed"),
        (Verdict::Refused, "refused"),
        (Verdict::IoError, "not read or not written"),
    ] {
        for outcome in having(verdict).take(FILES_NAMED) {
            session.terminal.say(format_args!("{word}: {}", outcome.report.file));
        }
        let count = having(verdict).count();
        if count > FILES_NAMED {
            session.terminal.say(format_args!("{word}: {} more", count - FILES_NAMED));
        }
        if count > 0 {
            counts += &format!(", {count} {word}");
        }
    }
    let plural = if outcomes.len() == 1 { "" } else { "s" };
    session.terminal.say(format_args!("{} file{plural}: {counts}", outcomes.len()));
}
