//! Standard error: snippets for a person, or one line for each thing for a log or an editor.

use std::env;
use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write as _};

use clap::builder::styling::{AnsiColor, Style};
use clap::{ColorChoice, ValueEnum};
use miette::{GraphicalReportHandler, GraphicalTheme, ThemeCharacters, ThemeStyles};

use super::digest::Digest;
use crate::diag::printable;
use crate::diag::report::{Diagnostic, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// `snippet` on a terminal, `line` elsewhere
    Auto,
    /// file:line:column: severity: message [code]
    Line,
    /// The message with its source
    Snippet,
}

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const NOTE: Style = AnsiColor::Cyan.on_default().bold();

#[derive(Clone, Copy)]
pub struct Terminal {
    format: Format,
    color: ColorChoice,
}

impl Terminal {
    pub fn new(format: Format, color: ColorChoice) -> Self {
        Self { format, color }
    }

    /// Whether what goes to `stream` is coloured.
    pub fn colors(self, stream: &impl IsTerminal) -> bool {
        let no_color = || env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let is_dumb = || env::var_os("TERM").is_some_and(|term| term == "dumb");
        match self.color {
            ColorChoice::Auto => stream.is_terminal() && !no_color() && !is_dumb(),
            choice => choice == ColorChoice::Always,
        }
    }

    pub fn show(self, file: &str, digest: &Digest) {
        let mut text = String::new();
        for diagnostic in &digest.diagnostics {
            match self.format {
                Format::Auto if io::stderr().is_terminal() => self.snippet(&mut text, diagnostic),
                Format::Snippet => self.snippet(&mut text, diagnostic),
                Format::Auto | Format::Line => self.lines(&mut text, file, diagnostic),
            }
        }
        let pointer = (digest.notes.last().filter(|_| digest.is_abridged))
            .map(|&(position, _)| (position, "--verbose or --report FILE lists everything".into()));
        for (position, message) in digest.notes.iter().chain(&pointer) {
            self.line(&mut text, position.in_file(file), NOTE, "note", message);
        }
        emit(&text);
    }

    /// Reports what has no place in an input.
    pub fn error(self, message: impl Display) {
        let mut text = String::new();
        self.line(&mut text, "ll2mlir", ERROR, "error", &message.to_string());
        emit(&text);
    }

    pub fn say(self, message: impl Display) {
        emit(&format!("ll2mlir: {message}\n"));
    }

    fn snippet(self, text: &mut String, diagnostic: &Diagnostic) {
        let styles =
            if self.colors(&io::stderr()) { ThemeStyles::ansi() } else { ThemeStyles::none() };
        let theme = GraphicalTheme { characters: ThemeCharacters::unicode(), styles };
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        let _ = handler.with_links(false).render_report(text, diagnostic);
        text.push('\n');
    }

    fn lines(self, text: &mut String, file: &str, diagnostic: &Diagnostic) {
        let Diagnostic { severity, code, message, position, help, related, .. } = diagnostic;
        let style = if *severity == Severity::Error { ERROR } else { WARNING };
        let place = position.in_file(file);
        self.line(text, &place, style, severity.name(), &format!("{message} [{code}]"));
        if let Some(inside) = &diagnostic.place {
            self.line(text, &place, NOTE, "note", &inside.to_string());
        }
        if let Some((position, caption)) = related {
            self.line(text, position.in_file(file), NOTE, "note", caption);
        }
        for line in help.iter().flat_map(|help| help.lines()) {
            self.line(text, &place, NOTE, "note", line);
        }
    }

    fn line(self, text: &mut String, place: impl Display, style: Style, kind: &str, message: &str) {
        let style = if self.colors(&io::stderr()) { style } else { Style::new() };
        let _ =
            writeln!(text, "{place}: {style}{kind}:{style:#} {}", printable(message.as_bytes()));
    }
}

/// One write, so that parallel runs in a build do not mix their lines. If standard error is
/// closed there is nobody left to tell.
fn emit(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
