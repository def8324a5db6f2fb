//! The program's flags as settings, for a caller that has no command line.

use clap::Parser;

use super::args::{Cli, Command};
use crate::options::Options;

pub struct Settings {
    pub options: Options,
    pub strict: bool,
}

/// `command` is the name of one, or `translate`.
pub fn settings(command: &str, flags: Vec<String>) -> Result<Settings, String> {
    let start = match command {
        "translate" => &["ll2mlir"][..],
        "diff" => &["ll2mlir", "diff", "old", "new"],
        _ => &["ll2mlir", command],
    };
    let words = start.iter().copied().chain(flags.iter().map(String::as_str));
    let Cli { command, translation, common, .. } =
        Cli::try_parse_from(words).and_then(Cli::checked).map_err(|error| {
            let text = error.to_string();
            // The rest is about the command line's usage.
            text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
    let (options, strict) = match command {
        Some(Command::Roundtrip { translation, strict, .. }) => (translation.into(), strict),
        Some(Command::Diff { ignore, .. }) => (Options { ignore, ..Options::default() }, false),
        _ => (translation.into(), false),
    };
    Ok(Settings { options: Options { deny: common.deny, allow: common.allow, ..options }, strict })
}
