//! The `ll2mlir` program. It is no part of the library's API.

mod allocator;
mod args;
mod batch;
mod clash;
mod compare;
mod digest;
mod expected;
mod exporter;
mod input;
mod mapped;
mod output;
mod session;
#[cfg(feature = "python")]
pub(crate) mod settings;
mod stock;
mod stopwatch;
mod terminal;
mod unit;

use std::ffi::OsString;
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::CommandFactory;

use crate::api::job::{Job, Task};
use crate::api::threads;
use crate::diag::printable;
use crate::options::Options;
pub use allocator::Allocator;
use args::{Cli, Command, Files};
use exporter::Exporter;
use output::{Output, write_fault};
use session::Session;
use terminal::Terminal;
use unit::{LLVM_FILES, MLIR_FILES, Unit, units};

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done,
    /// The input was refused, or a check failed.
    Failed,
    /// Wrong usage, or an I/O error.
    Trouble,
}

/// What goes wrong outside of any module's text.
#[derive(Debug)]
enum Fault {
    Usage(String),
    Read(String, io::Error),
    Write(String, io::Error),
    Threads(io::Error),
    TooLarge,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(message) => f.write_str(message),
            Self::Read(name, error) => write!(f, "cannot read {name}: {error}"),
            Self::Write(name, error) => write!(f, "cannot write {name}: {error}"),
            Self::Threads(error) => write!(f, "cannot start a thread: {error}"),
            Self::TooLarge => f.write_str("the input is too large"),
        }
    }
}

/// Runs the program on these arguments, of which the first is its name, and gives its exit status.
pub fn run_on(args: Vec<OsString>) -> u8 {
    allocator::tune();
    let Cli { command, files, translation, common, stock } = Cli::from_args(args);
    let options = Options { conventions: stock.conventions(), ..translation.into() };
    let task = if stock.mlir_to_llvmir { Task::Export } else { Task::Translate };
    let terminal = Terminal::new(common.diagnostics, common.color);
    let status = Session::new(terminal, common, stock).and_then(|session| match command {
        Some(command) => run(&session, command),
        None => convert(&session, task, options, files),
    });
    let status = status.unwrap_or_else(|fault| {
        terminal.error(fault);
        Status::Trouble
    });
    status as u8
}

/// Where a panic cannot unwind, makes it end the process as an error does. No output is left behind.
pub fn end_at_panics() {
    if cfg!(panic = "abort") {
        std::panic::set_hook(Box::new(|cause| {
            let (cause, help) = (printable(cause.to_string().as_bytes()), threads::PLEASE_REPORT);
            let _ = writeln!(io::stderr(), "ll2mlir: error: {cause}; {help} [internal]");
            std::process::exit(Status::Failed as i32);
        }));
    }
}

fn run(session: &Session, command: Command) -> Result<Status, Fault> {
    match command {
        Command::Verify { inputs } => verify(session, &inputs),
        Command::Export(files) => convert(session, Task::Export, Options::default(), files),
        Command::Opt { files, preparation } => {
            convert(session, Task::Optimize, preparation.into(), files)
        }
        Command::Diff { old, new, ignore } => {
            compare::run(session, &Options { ignore, ..Options::default() }, &old, &new)
        }
        Command::Roundtrip { inputs, strict, exporter, translation } => {
            let exporter = exporter.as_deref().map(Exporter::new).transpose()?;
            let export = exporter.as_ref().map(|exporter| move |mlir: &[u8]| exporter.run(mlir));
            let task = Task::RoundTrip { strict, exporter: export.as_ref().map(|run| run as _) };
            let units = units(&inputs, LLVM_FILES, None)?;
            let options = session.with_policy(translation.into());
            let job = Job { is_last: units.len() == 1, ..Job::new(task, &options) };
            let status = batch::run(session, &job, &units)?;
            exporter.as_ref().map_or(Ok(()), Exporter::check_started)?;
            Ok(status)
        }
        Command::Graph { input, function, output, passes } => {
            let files = Files { inputs: vec![input], output, out_dir: None };
            convert(session, Task::Graph { function: &function }, passes.into(), files)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ll2mlir", &mut script);
            print(&script)
        }
        Command::Man { out_dir } => manual(out_dir.as_deref()),
    }
}

/// Runs a task that writes one output for each input.
fn convert(
    session: &Session,
    task: Task<'_>,
    options: Options,
    Files { inputs, output, out_dir }: Files,
) -> Result<Status, Fault> {
    let options = session.with_policy(options);
    let job = Job::new(task, &options);
    let from = if matches!(task, Task::Export) { MLIR_FILES } else { LLVM_FILES };
    let to = match task {
        Task::Translate if options.emit_bytecode => "mlirbc",
        Task::Translate => "mlir",
        _ => "ll",
    };
    if to == "mlirbc" && out_dir.is_none() && is_terminal(&output) {
        return Err(Fault::Usage(
            "bytecode is not written to a terminal; give -o FILE, or a pipe".into(),
        ));
    }
    match (out_dir, inputs.as_slice()) {
        (Some(folder), _) => batch::run(session, &job, &units(&inputs, from, Some((&folder, to)))?),
        (None, [input]) if !is_folder(input) => {
            session.run_one(&job, &Unit::new(input, Some(output)))
        }
        (None, _) => Err(Fault::Usage("a folder, or more than one input, needs --out-dir".into())),
    }
}

fn verify(session: &Session, inputs: &[PathBuf]) -> Result<Status, Fault> {
    let options = session.with_policy(Options::default());
    let job = Job::new(Task::Verify, &options);
    match units(inputs, LLVM_FILES, None)?.as_slice() {
        [unit] => session.run_one(&job, unit),
        units => batch::run(session, &job, units),
    }
}

fn manual(out_dir: Option<&Path>) -> Result<Status, Fault> {
    let Some(folder) = out_dir else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page).expect("memory can be written");
        return print(&page);
    };
    (std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder)))
    .map_err(|error| write_fault(folder, error))?;
    Ok(Status::Done)
}

fn print(bytes: &[u8]) -> Result<Status, Fault> {
    Output::write(Path::new(STANDARD_STREAM), bytes).map(|()| Status::Done)
}

const STANDARD_STREAM: &str = "-";

fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == STANDARD_STREAM
}

fn is_terminal(output: &Path) -> bool {
    // Opening a pipe would wait for its reader, and then end what it reads.
    #[cfg(unix)]
    let is_device = || {
        output
            .metadata()
            .is_ok_and(|it| std::os::unix::fs::FileTypeExt::is_char_device(&it.file_type()))
    };
    #[cfg(not(unix))]
    let is_device = || false;
    match is_standard_stream(output) {
        true => io::stdout().is_terminal(),
        false => {
            is_device()
                && std::fs::File::options()
                    .append(true)
                    .open(output)
                    .is_ok_and(|it| it.is_terminal())
        }
    }
}

fn is_folder(path: &Path) -> bool {
    !is_standard_stream(path) && path.is_dir()
}

fn name_of(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}
