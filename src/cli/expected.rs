//! `--verify-diagnostics`: compares diagnostics with comments such as
//! `expected-error @below {{text}}`.

use clap::ValueEnum;
use memchr::memmem;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{alpha1, char, isize as signed, space0};
use nom::combinator::{opt, value};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use crate::diag::report::Severity;
use crate::diag::review::Review;
use crate::diag::{Code, Findings, Problem, printable};
use crate::ir::Offset;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Strictness {
    #[value(alias = "true")]
    All,
    OnlyExpected,
    #[value(name = "false")]
    Off,
}

#[derive(Clone, Copy)]
enum Target {
    /// So many lines after the comment.
    Line(isize),
    /// The nearest line in this direction that has no expectation.
    Next(isize),
    Anywhere,
}

struct Expectation<'a> {
    offset: Offset,
    line: usize,
    severity: &'a [u8],
    is_pattern: bool,
    target: Target,
    text: &'a [u8],
}

/// An error for each expectation that is not met, and for each diagnostic that is not expected.
///
/// Tests written for `mlir-translate` cannot expect the warnings that it does not give, so a
/// warning is unexpected only if `counts_warnings`.
pub fn check(review: &Review<'_>, strictness: Strictness, counts_warnings: bool) -> Findings {
    let entries = review.entries();
    let mut actual: Vec<_> = entries
        .iter()
        .map(|entry| (entry.offset, review.diagnostic(entry, false), false))
        .collect();
    let expectations = expectations(review);
    let has_expectation = |line| expectations.binary_search_by_key(&line, |e| e.line).is_ok();
    let mut findings = Findings::default();
    for expected in &expectations {
        let line = match expected.target {
            Target::Line(distance) => Some(expected.line.wrapping_add_signed(distance)),
            Target::Next(step) => {
                std::iter::successors(Some(expected.line), |line| line.checked_add_signed(step))
                    .find(|&line| !has_expectation(line))
            }
            Target::Anywhere => None,
        };
        let first = actual.partition_point(|(_, found, _)| Some(found.position.line) < line);
        let candidates = (actual[first..].iter_mut())
            .take_while(|(_, found, _)| line.is_none_or(|line| found.position.line == line));
        let mut is_met = false;
        for (_, found, was_expected) in candidates {
            if found.severity.name().as_bytes() == expected.severity
                && memmem::find(found.message.as_bytes(), expected.text).is_some()
            {
                (is_met, *was_expected) = (true, true);
            }
        }
        let [severity, text] = [expected.severity, expected.text].map(printable);
        let message = match (expected.is_pattern, is_met) {
            (true, _) => format!("`expected-{severity}-re` is not supported; give plain text"),
            (false, false) => format!("expected {severity} \"{text}\" was not produced"),
            (false, true) => continue,
        };
        findings.push(Problem::error(Code::Expectation, expected.offset, message));
    }
    for (offset, found, was_expected) in actual {
        let counts = counts_warnings || found.severity == Severity::Error;
        if !was_expected && counts && strictness == Strictness::All {
            let message = format!("unexpected {}: {found}", found.severity);
            findings.push(Problem::error(Code::Expectation, offset, message));
        }
    }
    findings
}

fn expectations<'a>(review: &Review<'a>) -> Vec<Expectation<'a>> {
    let text = review.source.text();
    let found = memmem::find_iter(text, "expected-").filter_map(|start| {
        let offset = Offset::try_from(start).ok()?;
        let comment = text[start..].split(|&byte| byte == b'\n').next()?;
        Some(expectation(comment, offset, review.source.position(offset).line).ok()?.1)
    });
    found.collect()
}

/// `"expected-" severity ["-re"] ["@" target] "{{" text "}}"`
fn expectation(input: &[u8], offset: Offset, line: usize) -> IResult<&[u8], Expectation<'_>> {
    let target = alt((
        value(Target::Next(-1), tag("above")),
        value(Target::Next(1), tag("below")),
        value(Target::Anywhere, tag("unknown")),
        signed.map(Target::Line),
    ));
    (
        preceded(tag("expected-"), alpha1),
        opt(tag("-re")).map(|suffix| suffix.is_some()),
        opt(preceded((space0, char('@')), target)).map(|target| target.unwrap_or(Target::Line(0))),
        delimited((space0, tag("{{")), take_until("}}"), tag("}}")),
    )
        .map(|(severity, is_pattern, target, text)| Expectation {
            offset,
            line,
            severity,
            is_pattern,
            target,
            text,
        })
        .parse(input)
}
