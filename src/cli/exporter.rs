//! The program that `roundtrip --exporter` names.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::Fault;
use crate::diag::printable;

/// How many lines of a failed exporter's complaint are passed on.
const LINES_QUOTED: usize = 3;
const COLUMNS_QUOTED: usize = 300;

pub struct Exporter {
    program: String,
    args: Vec<String>,
    /// Why it could not be started, which is no fault of any input.
    unstartable: OnceLock<String>,
}

impl Exporter {
    pub fn new(command: &str) -> Result<Self, Fault> {
        let mut words = shlex::split(command).unwrap_or_default().into_iter();
        let empty = || Fault::Usage("--exporter needs a command, with balanced quotes".into());
        let program = words.next().ok_or_else(empty)?;
        Ok(Self { program, args: words.collect(), unstartable: OnceLock::new() })
    }

    pub fn run(&self, mlir: &[u8]) -> io::Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command
            .args(&self.args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().inspect_err(|error| {
            self.unstartable.get_or_init(|| format!("cannot run `{}`: {error}", self.program));
        })?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // On a thread of its own, since the child may print before it has read everything. If
            // it stops reading, its status and its output tell.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(mlir)));
            child.wait_with_output()
        })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let complaint =
            (output.stderr.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()))
                .take(LINES_QUOTED)
                .map(|line| printable(&line[..line.len().min(COLUMNS_QUOTED)]));
        let ending =
            format!("`{}` ended with {}", printable(self.program.as_bytes()), output.status);
        Err(io::Error::other([ending].into_iter().chain(complaint).collect::<Vec<_>>().join("; ")))
    }

    pub fn check_started(&self) -> Result<(), Fault> {
        self.unstartable.get().map_or(Ok(()), |why| Err(Fault::Usage(why.clone())))
    }
}
