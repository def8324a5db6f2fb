//! `ll2mlir diff`, whose exit status is that of diff(1).

use std::io;
use std::path::Path;

use super::input::{Contents, input_name};
use super::output::{Output, write_fault};
use super::session::{Session, Verdict};
use super::unit::Unit;
use super::{Fault, STANDARD_STREAM, Status, is_standard_stream};
use crate::api::job::{Job, Task};
use crate::diag::{Findings, Source};
use crate::options::Options;

pub fn run(session: &Session, old: &Path, new: &Path) -> Result<Status, Fault> {
    if is_standard_stream(old) && is_standard_stream(new) {
        return Err(Fault::Usage("only one of the two modules can be standard input".into()));
    }
    session.check_paths(Task::Verify, &[old, new].map(|path| Unit::new(path, None)))?;
    let read = |path| {
        Contents::of(path).or_else(|fault| {
            session.write_report(&[session.unread(path, &fault)])?;
            Err(fault)
        })
    };
    session.pool(usize::MAX)?.install(|| {
        let (old_bytes, new_bytes) = (read(old)?, read(new)?);
        let old = Source::new(input_name(old).as_bytes(), &old_bytes);
        let new = Source::new(input_name(new).as_bytes(), &new_bytes);
        compare(session, &old, &new)
    })
}

fn compare(session: &Session, old: &Source<'_>, new: &Source<'_>) -> Result<Status, Fault> {
    let [(old_module, old_outcome), (new_module, new_outcome)] = [old, new].map(|source| {
        let mut findings = Findings::default();
        let module = Job::new(Task::Verify, &Options::default()).read(source.text(), &mut findings);
        let outcome = session.judge(source, findings);
        session.show(&outcome);
        (module.filter(|_| outcome.verdict == Verdict::Passed), outcome)
    });
    session.write_report(&[old_outcome, new_outcome])?;
    let Some(modules) = old_module.zip(new_module) else { return Ok(Status::Trouble) };
    let comparison = crate::compare::diff::compare(&modules.0, &modules.1);
    // The process is about to end.
    std::mem::forget(modules);

    let stdout = Path::new(STANDARD_STREAM);
    let mut output = Output::create(stdout)?;
    let color = session.terminal.colors(&io::stdout());
    (comparison.write(output.writer(), [&old.name, &new.name], color))
        .map_err(|error| write_fault(stdout, error))?;
    output.commit()?;
    Ok(if comparison.is_same() { Status::Done } else { Status::Failed })
}
