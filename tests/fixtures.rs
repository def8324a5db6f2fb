//! Runs each fixture and compares what it prints with the files beside it.
//!
//! `BLESS=1` rewrites those files instead.

mod support;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use support::fixture::Fixture;
use support::{Outcome, run_trials, same_text, text, trial};

fn main() -> ExitCode {
    run_trials(
        (Fixture::all().into_iter())
            .map(|fixture| trial(fixture.name().to_owned(), &[], move || check(&fixture))),
    )
}

fn check(fixture: &Fixture) -> Outcome {
    let output = fixture.run()?;
    let expected = i32::from(fixture.must_fail);
    if output.status.code() != Some(expected) {
        let stderr = text(&output.stderr);
        return Err(
            format!("expected exit status {expected}, got {}\n{stderr}", output.status).into()
        );
    }
    compare_or_bless(&fixture.sibling("stderr"), &output.stderr)?;
    compare_or_bless(&fixture.sibling("stdout"), &output.stdout)
}

/// An absent file stands for no output.
fn compare_or_bless(path: &Path, actual: &[u8]) -> Outcome {
    let expected = if path.exists() { fs::read(path)? } else { Vec::new() };
    if expected == actual {
        return Ok(());
    }
    if env::var_os("BLESS").is_some() {
        return Ok(if actual.is_empty() {
            fs::remove_file(path)
        } else {
            fs::write(path, actual)
        }?);
    }
    let [expected, actual] = [&expected, actual].map(|bytes| {
        let lines = bytes.split(|&byte| byte == b'\n');
        lines.map(|line| format!("{}\n", Escaped(line))).collect::<String>()
    });
    same_text(&format!("{} (BLESS=1 refreshes it)", path.display()), &expected, &actual)
}

/// Shows bytes that are not UTF-8 as escapes, so that no difference is hidden.
struct Escaped<'a>(&'a [u8]);

impl std::fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (self.0.utf8_chunks())
            .try_for_each(|chunk| write!(f, "{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
    }
}
