//! What the integration tests share: running programs, and tests that need a stock tool.

#![allow(dead_code, reason = "each test binary uses a different part")]

pub mod fixture;
pub mod manual;

use std::env;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};

use libtest_mimic::Arguments;
pub use libtest_mimic::{Failed, Trial};

pub type Outcome<T = ()> = Result<T, Failed>;

pub const LL2MLIR: Tool = Tool::named(env!("CARGO_BIN_EXE_ll2mlir"));
pub const MLIR_OPT: Tool = Tool::stock("mlir-opt", 22);
pub const MLIR_TRANSLATE: Tool = Tool::stock("mlir-translate", 22);
pub const LLVM_AS: Tool = Tool::stock("llvm-as", 22);
pub const OPT: Tool = Tool::stock("opt", 22);
pub const LLVM_LINK: Tool = Tool::stock("llvm-link", 22);
pub const CLANG: Tool = Tool::stock("clang", 22);
pub const CLANGXX: Tool = Tool::stock("clang++", 22);

/// A program that may or may not be installed.
#[derive(Clone, Copy, Debug)]
pub struct Tool {
    name: &'static str,
    release: Option<u32>,
}

impl Tool {
    /// A program on `PATH`.
    pub const fn named(name: &'static str) -> Self {
        Self { name, release: None }
    }

    /// A program of one LLVM release, where Debian or `.ci/run` puts it.
    pub const fn stock(name: &'static str, release: u32) -> Self {
        Self { name, release: Some(release) }
    }

    pub fn name(self) -> &'static str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn path(self) -> Option<PathBuf> {
        let name = self.name;
        let on_path = |file: &str| {
            let folders = env::var_os("PATH")?;
            env::split_paths(&folders).map(|folder| folder.join(file)).find(|path| path.is_file())
        };
        let Some(release) = self.release else { return on_path(name) };
        ["/usr/lib/llvm", "/opt/mlir", "/opt/clang"]
            .into_iter()
            .map(|stem| PathBuf::from(format!("{stem}-{release}/bin/{name}")))
            .find(|path| path.is_file())
            .or_else(|| on_path(&format!("{name}-{release}")))
    }

    /// A command that starts in the project's root.
    pub fn command(self) -> Outcome<Command> {
        let path = self.path().ok_or_else(|| format!("{self:?} is not installed"))?;
        let mut command = Command::new(path);
        command.current_dir(root());
        Ok(command)
    }

    /// Runs the tool on `input`, whatever its exit status.
    pub fn output(self, args: &[impl AsRef<OsStr>], input: impl AsRef<[u8]>) -> Outcome<Output> {
        feed(self.command()?.args(args), input.as_ref())
    }

    /// Runs the tool on `input` and gives its standard output; it must succeed.
    pub fn run(self, args: &[impl AsRef<OsStr>], input: impl AsRef<[u8]>) -> Outcome<String> {
        succeed(self.command()?.args(args), input.as_ref())
    }

    /// As [`Self::run`], for output that may be no text.
    pub fn bytes(self, args: &[impl AsRef<OsStr>], input: impl AsRef<[u8]>) -> Outcome<Vec<u8>> {
        stdout_of(self.command()?.args(args), input.as_ref())
    }
}

/// Runs `command` with `input` on its standard input.
pub fn feed(command: &mut Command, input: &[u8]) -> Outcome<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("{command:?}: {error}"))?;
    let mut stdin = child.stdin.take().ok_or("no standard input")?;
    std::thread::scope(|scope| {
        // A child that exits without reading all of its input is judged by its status.
        scope.spawn(move || stdin.write_all(input));
        Ok(child.wait_with_output()?)
    })
}

/// Like [`feed`], but `command` must succeed. Gives its standard output.
pub fn succeed(command: &mut Command, input: &[u8]) -> Outcome<String> {
    Ok(text(&stdout_of(command, input)?))
}

fn stdout_of(command: &mut Command, input: &[u8]) -> Outcome<Vec<u8>> {
    let output = feed(command, input)?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}\n{}", output.status, text(&output.stderr)).into());
    }
    Ok(output.stdout)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Fails with a unified diff unless the two texts are equal.
pub fn same_text(what: &str, expected: &str, actual: &str) -> Outcome {
    if expected == actual {
        return Ok(());
    }
    let diff = similar::TextDiff::from_lines(expected, actual);
    Err(format!("{what} differs\n{}", diff.unified_diff().header("expected", "actual")).into())
}

/// A test that shows as ignored when one of `needs` is missing, or fails if `REQUIRE_TOOLS` is set.
pub fn trial(
    name: impl Into<String>,
    needs: &[Tool],
    test: impl FnOnce() -> Outcome + Send + 'static,
) -> Trial {
    match needs.iter().copied().find(|tool| tool.path().is_none()) {
        None => Trial::test(name, test),
        Some(tool) => Trial::test(name, move || Err(format!("{tool:?} is not installed").into()))
            .with_ignored_flag(env::var_os("REQUIRE_TOOLS").is_none()),
    }
}

/// The body of a test binary's `main`.
pub fn run_trials(trials: impl IntoIterator<Item = Trial>) -> ExitCode {
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().collect()).exit_code()
}
