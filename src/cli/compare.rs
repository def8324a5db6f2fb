//! `ll2mlir diff`, on two files or two folders. Its exit status is that of diff(1).

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::input::{Contents, input_name};
use super::output::{Output, write_fault};
use super::session::{Outcome, Session, Verdict};
use super::unit::{LLVM_FILES, MLIR_FILES, Unit, units_under};
use super::{Fault, STANDARD_STREAM, Status, allocator, is_folder, is_standard_stream, name_of};
use crate::api::diff::read_both;
use crate::api::job::Task;
use crate::api::threads::contained;
use crate::compare::diff::compare;
use crate::diag::Source;
use crate::diag::report::Difference;
use crate::options::Options;
use crate::parallel;

/// The old and the new file of one module, of which a folder may lack one.
type Pair = [Option<Unit>; 2];

struct Comparer<'a> {
    session: &'a Session,
    options: &'a Options,
    /// There is only one pair, so its modules need not be freed.
    is_last: bool,
    output: Output,
    outcomes: Vec<Outcome>,
}

pub fn run(session: &Session, options: &Options, old: &Path, new: &Path) -> Result<Status, Fault> {
    let pairs = match (is_folder(old), is_folder(new)) {
        (true, true) => pairs_under([old, new])?,
        (false, false) if !(is_standard_stream(old) && is_standard_stream(new)) => {
            vec![[old, new].map(|path| Some(Unit::new(path, None)))]
        }
        (false, false) => {
            return Err(Fault::Usage("only one of the two modules can be standard input".into()));
        }
        _ => return Err(Fault::Usage("diff takes two files or two folders".into())),
    };
    let stdout = Path::new(STANDARD_STREAM);
    let inputs = pairs.iter().flatten().flatten().map(|unit| Unit::new(&unit.input, None));
    session.check_paths(Task::Verify, &inputs.collect::<Vec<_>>())?;
    let output = Output::create(stdout)?;
    let mut comparer =
        Comparer { session, options, is_last: pairs.len() == 1, output, outcomes: Vec::new() };
    if comparer.is_last {
        allocator::use_slabs();
    }
    let status = session.pool(usize::MAX)?.install(|| {
        pairs.iter().try_fold(Status::Done, |worst, pair| Ok(worst.max(comparer.pair(pair)?)))
    });
    let status = status.map_err(|error| write_fault(stdout, error))?;
    session.write_report(&comparer.outcomes)?;
    // A report on standard output has all of the diff in it.
    if !session.reports_to_stdout() {
        comparer.output.commit()?;
    }
    Ok(status)
}

/// Pairs files by their paths under the folders; where that fails, without their extensions.
fn pairs_under(folders: [&Path; 2]) -> Result<Vec<Pair>, Fault> {
    let mut by_path = BTreeMap::<PathBuf, Pair>::new();
    for (side, folder) in folders.into_iter().enumerate() {
        for unit in units_under(folder, &[LLVM_FILES, MLIR_FILES].concat())? {
            let relative = unit.input.strip_prefix(folder).unwrap_or(&unit.input).to_owned();
            by_path.entry(relative).or_default()[side] = Some(unit);
        }
    }
    let mut pairs = Vec::<Pair>::new();
    let mut single = BTreeMap::<(PathBuf, usize), usize>::new();
    for (path, mut pair) in by_path {
        if let Some(lacking) = pair.iter().position(Option::is_none) {
            let side = 1 - lacking;
            // `--out-dir` writes `a.bc.mlir` for an `a.bc` that has `a.ll` beside it.
            let keeps_extension =
                folders[lacking].join(&path).with_added_extension("mlir").exists();
            let stem = if keeps_extension { path.clone() } else { path.with_extension("") };
            if let Some(index) = single.remove(&(stem.clone(), side)) {
                pairs[index][side] = pair[side].take();
                continue;
            }
            single.insert((stem, lacking), pairs.len());
        }
        pairs.push(pair);
    }
    Ok(pairs)
}

impl Comparer<'_> {
    fn pair(&mut self, pair: &Pair) -> io::Result<Status> {
        let [Some(old), Some(new)] = pair else {
            let is_new = pair[0].is_none();
            return pair.iter().flatten().try_fold(Status::Done, |_, it| self.single(it, is_new));
        };
        let read = |unit: &Unit| unit.check().and_then(|()| Contents::of(&unit.input));
        let contents = parallel::join(|| read(old), || read(new));
        let (Ok(old_bytes), Ok(new_bytes)) = &contents else {
            for (unit, contents) in [(old, &contents.0), (new, &contents.1)] {
                contents.as_ref().err().into_iter().for_each(|fault| self.unread(unit, fault));
            }
            return Ok(Status::Trouble);
        };
        let old = Source::new(input_name(&old.input).as_bytes(), old_bytes);
        let new = Source::new(input_name(&new.input).as_bytes(), new_bytes);
        contained(|| self.compare([&old, &new])).unwrap_or_else(|problem| {
            self.keep(self.session.judge(&new, problem.into()));
            Ok(Status::Trouble)
        })
    }

    fn single(&mut self, unit: &Unit, is_new: bool) -> io::Result<Status> {
        if let Err(fault) = unit.check() {
            self.unread(unit, &fault);
            return Ok(Status::Trouble);
        }
        let name = name_of(&unit.input);
        let (side, change) = if is_new { ("NEW", "added") } else { ("OLD", "removed") };
        writeln!(self.output.writer(), "Only in {side}: {name}")?;
        let mut outcome =
            self.session.judge(&Source::new(name.as_bytes(), b""), Default::default());
        outcome.report.differences.push(Difference::new("module".into(), change));
        self.keep(outcome);
        Ok(Status::Failed)
    }

    fn compare(&mut self, sources: [&Source<'_>; 2]) -> io::Result<Status> {
        let mut modules = Vec::new();
        for (source, (module, findings)) in
            sources.into_iter().zip(read_both(sources, self.options))
        {
            let outcome = self.session.judge(source, findings);
            modules.extend(module.filter(|_| outcome.verdict == Verdict::Passed));
            self.keep(outcome);
        }
        let [old, new] = &modules[..] else { return Ok(Status::Trouble) };
        let comparison = compare(old, new);
        if self.is_last {
            std::mem::forget(modules);
        }
        if let Some(outcome) = self.outcomes.last_mut().filter(|_| self.session.has_report()) {
            outcome.report.differences = comparison.differences();
        }
        let color = self.session.terminal.colors(&io::stdout());
        comparison.write(
            self.output.writer(),
            sources.map(|source| source.name.as_str()),
            color,
        )?;
        Ok(if comparison.is_same() { Status::Done } else { Status::Failed })
    }

    fn unread(&mut self, unit: &Unit, fault: &Fault) {
        self.keep(self.session.unread(&unit.input, fault));
    }

    fn keep(&mut self, outcome: Outcome) {
        self.session.show(&outcome);
        self.outcomes.push(outcome);
    }
}
