//! One input from start to end: read it, run the job, judge the findings, and keep the output or not.

use std::path::{Path, PathBuf};
use std::{io, mem};

use rayon::ThreadPool;

use super::allocator;
use super::args::Common;
use super::clash::{self, Extras};
use super::digest::Digest;
use super::input::{Contents, input_name};
use super::output::{Output, write_fault};
use super::stock::StockFlags;
use super::stopwatch::Stopwatch;
use super::terminal::Terminal;
use super::unit::Unit;
use super::{Fault, Status, expected, is_standard_stream, name_of};
use crate::api::job::{Job, Task};
use crate::api::threads;
use crate::diag::baseline::Baseline;
use crate::diag::policy::{Policy, Rule};
use crate::diag::report::{Report, Severity};
use crate::diag::review::Review;
use crate::diag::{Code, Findings, Source, json};
use crate::options::Options;

/// Less input than this does not repay the start of another thread.
const BYTES_PER_THREAD: usize = 64 << 10;

/// The settings that hold for every input of a run.
pub struct Session {
    pub terminal: Terminal,
    stock: StockFlags,
    deny: Vec<Rule>,
    allow: Vec<Rule>,
    baseline: Option<Baseline>,
    baseline_path: Option<PathBuf>,
    verbose: bool,
    timings: bool,
    report: Option<PathBuf>,
    jobs: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Refused,
    /// It translates, and fails its round trip.
    Changed,
    IoError,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::Done,
            Verdict::Refused | Verdict::Changed => Self::Failed,
            Verdict::IoError => Self::Trouble,
        }
    }
}

/// What is left of an input once its text and module are gone.
pub struct Outcome {
    pub verdict: Verdict,
    /// Only the name, unless there is a `--report` to write.
    pub report: Report,
    pub digest: Digest,
    io_error: Option<String>,
}

impl Outcome {
    fn of_fault(input: &Path, fault: &Fault) -> Self {
        let report = Report { file: input_name(input), ..Report::default() };
        let io_error = Some(fault.to_string());
        Self { verdict: Verdict::IoError, report, digest: Digest::default(), io_error }
    }
}

impl Session {
    pub fn new(terminal: Terminal, common: Common, stock: StockFlags) -> Result<Self, Fault> {
        let read_baseline = |path: &PathBuf| {
            let json = std::fs::read(path).map_err(|error| Fault::Read(name_of(path), error))?;
            let unfit = |why| Fault::Usage(format!("--baseline {}: {why}", name_of(path)));
            Baseline::from_json(json).map_err(unfit)
        };
        Ok(Self {
            terminal,
            deny: common.deny,
            allow: common.allow,
            baseline: common.baseline.as_ref().map(read_baseline).transpose()?,
            baseline_path: common.baseline,
            verbose: common.verbose || stock.shows_every_warning(),
            timings: common.timings,
            report: common.report,
            jobs: common.jobs,
            stock,
        })
    }

    pub fn with_policy(&self, options: Options) -> Options {
        let (deny, allow) = (self.deny.clone(), self.allow.clone());
        Options { deny, allow, baseline: self.baseline.clone(), ..options }
    }

    fn policy(&self) -> Policy<'_> {
        Policy { deny: &self.deny, allow: &self.allow, baseline: self.baseline.as_ref() }
    }

    /// The threads for so many bytes of input.
    pub fn pool(&self, bytes: usize) -> Result<ThreadPool, Fault> {
        let threads = match (self.jobs, bytes / BYTES_PER_THREAD) {
            (Some(jobs), _) => jobs.into(),
            (None, 0 | 1) => 1,
            (None, useful) => useful.min(threads::default_count()),
        };
        threads::pool(threads).map_err(Fault::Threads)
    }

    /// Refuses an output or a report that would take the place of an input, or of each other.
    pub fn check_paths(&self, task: Task<'_>, units: &[Unit]) -> Result<(), Fault> {
        let (report, baseline) = (self.report.as_deref(), self.baseline_path.as_deref());
        clash::check(units, Extras { report, baseline, in_place: matches!(task, Task::Optimize) })
    }

    pub fn run_one(&self, job: &Job<'_>, unit: &Unit) -> Result<Status, Fault> {
        self.check_paths(job.task, std::slice::from_ref(unit))?;
        let stopwatch = Stopwatch::start();
        let job = Job { is_last: true, lap: &|phase| stopwatch.lap(phase), ..*job };
        if !self.stock.splits_input() {
            allocator::use_slabs();
        }
        let attempt = unit.open().and_then(|contents| {
            let pool = self.pool(contents.len())?;
            allocator::expect_growth(&pool, &contents);
            let done = pool.install(|| self.process(&job, unit, &contents));
            // The process is about to end. Its threads may stay, and one can unmap the input meanwhile.
            pool.spawn(move || drop(contents));
            mem::forget(pool);
            done
        });
        let (outcome, output) =
            attempt.unwrap_or_else(|fault| (self.unread(&unit.input, &fault), None));
        self.show(&outcome);
        let status = outcome.verdict.into();
        // The output comes last, so that it stays as it was if anything else fails.
        self.write_report(&[outcome])?;
        if let Err(fault) = output.map_or(Ok(()), Output::commit) {
            // Standard output cannot take a report back.
            if !self.reports_to_stdout() {
                self.write_report(&[Outcome::of_fault(&unit.input, &fault)])?;
            }
            return Err(fault);
        }
        if self.timings {
            stopwatch.lap("finish");
            self.terminal.say(stopwatch.reading());
        }
        Ok(status)
    }

    /// The outcome of an input that could not be read, or its output written.
    pub fn unread(&self, input: &Path, fault: &Fault) -> Outcome {
        let Fault::TooLarge = fault else { return Outcome::of_fault(input, fault) };
        self.judge(&Source::new(input_name(input).as_bytes(), b""), Source::too_large().into())
    }

    /// Gives the output too, not yet in its place, if the input passed.
    pub fn process(
        &self,
        job: &Job<'_>,
        unit: &Unit,
        contents: &Contents,
    ) -> Result<(Outcome, Option<Output>), Fault> {
        let source = Source::new(unit.name().as_bytes(), contents);
        let mut output = unit.output.as_deref().map(Output::create).transpose()?;
        let findings = match &mut output {
            Some(output) => self.stock.run(
                &Job { name: Some(&source.name), ..*job },
                source.text(),
                output.writer(),
            ),
            None => self.stock.run(job, source.text(), &mut io::sink()),
        };
        let path = unit.output.as_deref().unwrap_or(&unit.input);
        let outcome = self.judge(&source, findings.map_err(|error| write_fault(path, error))?);
        contents.confirm(&unit.input)?;
        let output = output.filter(|_| outcome.verdict == Verdict::Passed);
        Ok((outcome, output))
    }

    pub fn judge(&self, source: &Source<'_>, findings: Findings) -> Outcome {
        let mut review = Review::new(source, findings, self.policy());
        let mut expected_losses = None;
        if let Some(strictness) = self.stock.verify_diagnostics() {
            let mismatches = expected::check(&review, strictness, self.stock.shows_every_warning());
            expected_losses =
                Some(mem::replace(&mut review, Review::new(source, mismatches, self.policy())));
        }
        let entries = review.entries();
        let errors = || entries.iter().filter(|entry| entry.severity == Severity::Error);
        let verdict = if errors().any(|entry| entry.code == Code::RoundTrip) {
            Verdict::Changed
        } else if errors().next().is_some() {
            Verdict::Refused
        } else {
            Verdict::Passed
        };
        let digest = Digest::new(&review, &entries, self.verbose);
        let report = match self.report {
            Some(_) => match (review.into_report(), expected_losses) {
                (Report { diagnostics, .. }, Some(all)) => {
                    Report { diagnostics, ..all.into_report() }
                }
                (report, None) => report,
            },
            None => Report { file: source.name.clone(), ..Report::default() },
        };
        Outcome { verdict, report, digest, io_error: None }
    }

    pub fn show(&self, outcome: &Outcome) {
        self.terminal.show(&outcome.report.file, &outcome.digest);
        if let Some(error) = &outcome.io_error {
            self.terminal.error(error);
        }
    }

    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    pub fn reports_to_stdout(&self) -> bool {
        self.report.as_deref().is_some_and(is_standard_stream)
    }

    pub fn write_report(&self, outcomes: &[Outcome]) -> Result<(), Fault> {
        let Some(path) = &self.report else { return Ok(()) };
        let files: Vec<_> = (outcomes.iter())
            .map(|outcome| json::File::new(&outcome.report, outcome.io_error.as_deref()))
            .collect();
        Output::write(path, json::document(&files).as_bytes())
    }
}
