//! One input from start to end: read it, run the job, judge the findings, and keep the output or not.

use std::path::{Path, PathBuf};
use std::{io, mem};

use rayon::ThreadPool;

use super::args::Common;
use super::digest::Digest;
use super::input::{Contents, Unit, input_name};
use super::output::{Output, write_fault};
use super::stock::StockFlags;
use super::stopwatch::Stopwatch;
use super::terminal::Terminal;
use super::{Fault, Status, allocator, expected, is_standard_stream, name_of};
use crate::api::job::{Job, default_threads, thread_pool};
use crate::diag::report::{Report, Severity};
use crate::diag::review::{Policy, Review};
use crate::diag::{Code, Findings, Source, json};

/// Less input than this does not repay the start of another thread.
const BYTES_PER_THREAD: usize = 64 << 10;

/// The settings that hold for every input of a run.
pub struct Session {
    pub terminal: Terminal,
    stock: StockFlags,
    policy: Policy,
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
    pub fn of_fault(input: &Path, fault: &Fault) -> Self {
        let report = Report { file: input_name(input), ..Report::default() };
        let io_error = Some(fault.to_string());
        Self { verdict: Verdict::IoError, report, digest: Digest::default(), io_error }
    }
}

impl Session {
    pub fn new(common: Common, stock: StockFlags) -> Self {
        Self {
            terminal: Terminal::new(common.diagnostics, common.color),
            policy: Policy { deny: common.deny, allow: common.allow },
            verbose: common.verbose || stock.shows_every_warning(),
            timings: common.timings,
            report: common.report,
            jobs: common.jobs,
            stock,
        }
    }

    /// The threads for so many bytes of input.
    pub fn pool(&self, bytes: usize) -> Result<ThreadPool, Fault> {
        let threads = match (self.jobs, bytes / BYTES_PER_THREAD) {
            (Some(jobs), _) => jobs.into(),
            (None, 0 | 1) => 1,
            (None, useful) => useful.min(default_threads()),
        };
        let pool = thread_pool(threads).map_err(Fault::Threads)?;
        // A module takes about as much memory as its text.
        pool.spawn_broadcast(move |thread| allocator::expect_growth(bytes / thread.num_threads()));
        Ok(pool)
    }

    /// Refuses a `--report` that would take the place of a module.
    pub fn check_report_path(&self, units: &[Unit]) -> Result<(), Fault> {
        let Some(report) = &self.report else { return Ok(()) };
        let inputs = units.iter().map(|unit| &unit.input).filter(|path| !is_standard_stream(path));
        let mut modules = inputs.chain(units.iter().filter_map(|unit| unit.output.as_ref()));
        // The extension catches `--report a.ll b.ll`, where the report's name was left out.
        let is_module = report.extension().is_some_and(|it| it == "ll" || it == "mlir");
        let place = resolved(report);
        if is_module || modules.any(|module| resolved(module) == place) {
            let clash =
                format!("--report {} names a module; they need different files", name_of(report));
            return Err(Fault::Usage(clash));
        }
        Ok(())
    }

    pub fn run_one(&self, job: &Job<'_>, unit: &Unit) -> Result<Status, Fault> {
        self.check_report_path(std::slice::from_ref(unit))?;
        let stopwatch = Stopwatch::start();
        let job = Job { is_last: true, lap: &|phase| stopwatch.lap(phase), ..*job };
        let attempt = Contents::of(&unit.input).and_then(|contents| {
            self.pool(contents.len())?.install(|| self.process(&job, unit, &contents))
        });
        let (outcome, output) =
            attempt.unwrap_or_else(|fault| (Outcome::of_fault(&unit.input, &fault), None));
        self.show(&outcome);
        let status = outcome.verdict.into();
        // The output comes last, so that it stays as it was if anything else fails.
        self.write_report(&[outcome])?;
        if let Err(fault) = output.map_or(Ok(()), Output::commit) {
            // Standard output cannot take a report back.
            if self.report.as_deref().is_some_and(|path| !is_standard_stream(path)) {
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

    /// Gives the output too, not yet in its place, if the input passed.
    pub fn process(
        &self,
        job: &Job<'_>,
        unit: &Unit,
        bytes: &[u8],
    ) -> Result<(Outcome, Option<Output>), Fault> {
        let source = Source::new(input_name(&unit.input).as_bytes(), bytes);
        let mut output = unit.output.as_deref().map(Output::create).transpose()?;
        let findings = match &mut output {
            Some(output) => self.stock.run(job, source.text(), output.writer()),
            None => self.stock.run(job, source.text(), &mut io::sink()),
        };
        let path = unit.output.as_deref().unwrap_or(&unit.input);
        let outcome = self.judge(&source, findings.map_err(|error| write_fault(path, error))?);
        let output = output.filter(|_| outcome.verdict == Verdict::Passed);
        Ok((outcome, output))
    }

    pub fn judge(&self, source: &Source<'_>, findings: Findings) -> Outcome {
        let mut review = Review::new(source, findings, &self.policy);
        let mut expected_losses = None;
        if let Some(strictness) = self.stock.verify_diagnostics() {
            let mismatches = expected::check(&review, strictness, self.stock.shows_every_warning());
            expected_losses =
                Some(mem::replace(&mut review, Review::new(source, mismatches, &self.policy)));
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

    pub fn write_report(&self, outcomes: &[Outcome]) -> Result<(), Fault> {
        let Some(path) = &self.report else { return Ok(()) };
        let files: Vec<_> = (outcomes.iter())
            .map(|outcome| json::File::new(&outcome.report, outcome.io_error.as_deref()))
            .collect();
        Output::write(path, json::document(&files).as_bytes())
    }
}

/// One spelling for each place, whether or not a file is there yet.
fn resolved(path: &Path) -> PathBuf {
    (path.canonicalize().or_else(|_| std::path::absolute(path))).unwrap_or_else(|_| path.into())
}
