//! Runs the program as a user or a build would, in a scratch folder.

mod batch;
mod diagnostics;
mod diff;
mod functions;
mod gates;
mod inputs;
mod manual;
mod outputs;
mod stock;
#[path = "../support/mod.rs"]
mod support;
mod usage;

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const CLEAN: &str = include_str!("../../fixtures/examples/sum.ll");
/// Has a moved record, a dropped one and a lost hint.
const LOSSY: &str = include_str!("../../fixtures/examples/losses.ll");
const INVALID: &str = "define i32 @f() {\n  ret i32 %missing\n}\n";

/// `LOSSY`, with `copies` more of the record that is dropped and of a function that loses a hint.
fn lossy(copies: usize) -> String {
    let record = LOSSY.lines().find(|line| line.contains("DIArgList")).unwrap();
    let mut module = LOSSY.replace(record, &vec![record; copies + 1].join("\n"));
    for index in 0..copies {
        let body = format!("%y = icmp samesign ult i32 %x, {index}\n  ret i1 %y");
        writeln!(module, "define i1 @f{index}(i32 %x) {{\n  {body}\n}}").unwrap();
    }
    module
}

/// Starts with `clean.ll`, `lossy.ll` and `invalid.ll` in it.
struct Scratch(TempDir);

#[derive(Debug, PartialEq)]
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Scratch {
    fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        for (name, text) in [("clean.ll", CLEAN), ("lossy.ll", LOSSY), ("invalid.ll", INVALID)] {
            scratch.write(name, text);
        }
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The files under `folder`, hidden ones too.
    fn files(&self, folder: &str) -> Vec<String> {
        let folder = self.path(folder);
        (walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter())
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| !path.is_dir())
            .map(|path| path.strip_prefix(&folder).unwrap().display().to_string())
            .collect()
    }

    /// `args` is split as a shell would.
    fn command(&self, args: &str) -> Command {
        let mut command = support::LL2MLIR.command().unwrap();
        command.current_dir(self.0.path()).args(shlex::split(args).unwrap());
        command
    }

    fn run(&self, args: &str) -> Run {
        self.pipe(args, "")
    }

    fn pipe(&self, args: &str, input: impl AsRef<[u8]>) -> Run {
        let output = support::feed(&mut self.command(args), input.as_ref()).unwrap();
        Run {
            status: output.status.code().expect("no signal ends the program"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Run {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in:\n{}", self.stderr);
        self
    }
}
