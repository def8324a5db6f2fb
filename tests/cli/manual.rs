//! Keeps the manual true.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Scratch;
use crate::support::fixture::files_under;
use crate::support::manual::{blocks, page, row_keys};
use crate::support::{LL2MLIR, root, same_text, text};

/// The pages whose `console` blocks are run here.
const TRANSCRIBED: [&str; 3] = ["README.md", "docs/diagnostics.md", "docs/command-line.md"];

#[test]
fn transcripts_are_what_the_program_prints() {
    let transcripts: Vec<_> =
        TRANSCRIBED.iter().flat_map(|path| blocks(&page(path), "console")).collect();
    assert!(!transcripts.is_empty());
    for transcript in transcripts {
        let (command, expected) = transcript.split_once('\n').unwrap();
        let args = shlex::split(command.strip_prefix("$ ll2mlir ").unwrap()).unwrap();
        let output = LL2MLIR.output(&args, "").unwrap();
        let actual = text(&[output.stderr, output.stdout].concat());
        same_text(command, expected.trim(), actual.trim()).unwrap();
    }
}

#[test]
fn the_table_of_codes_is_whole() {
    let scratch = Scratch::new();
    // The shortest way to make the program list them.
    let complaint = scratch.run("--deny ?").exits(2).stderr;
    let listed = complaint.split_once("codes:").unwrap().1.lines().next().unwrap();
    let codes: BTreeSet<_> = listed.split(',').map(str::trim).collect();
    assert_eq!(
        BTreeSet::from_iter(row_keys(
            page("docs/diagnostics.md").split_once("## Codes").unwrap().1
        )),
        codes
    );
}

#[test]
fn every_flag_is_described() {
    let scratch = Scratch::new();
    let page = page("docs/command-line.md");
    for command in ["", "verify", "export", "diff", "roundtrip", "opt", "graph", "man"] {
        let help = scratch.run(&format!("{command} -h")).exits(0).stdout;
        let words = help.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        for flag in words.filter(|word| word.starts_with("--")) {
            assert!(page.contains(&format!("`{flag}")), "{flag} is not in the manual");
        }
    }
}

#[test]
fn the_report_is_as_documented() {
    let page = page("docs/report.md");
    let report = |file| {
        let output = LL2MLIR.output(&["roundtrip", file, "--report", "-"], "").unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let example: Value = serde_json::from_str(&blocks(&page, "json")[0]).unwrap();
    assert_eq!(report("fixtures/examples/losses.ll"), example);

    let mut fields = BTreeSet::new();
    let diff = ["diff", "fixtures/examples/sum.ll", "fixtures/examples/losses.ll", "--report", "-"];
    let diff = serde_json::from_slice(&LL2MLIR.output(&diff, "").unwrap().stdout).unwrap();
    for document in [example, report("fixtures/cli/snippets.ll"), diff] {
        gather_fields(&document, &mut fields);
    }
    assert_eq!(BTreeSet::from_iter(row_keys(&page).into_iter().map(String::from)), fields);
}

fn gather_fields(value: &Value, fields: &mut BTreeSet<String>) {
    for item in value.as_array().into_iter().flatten() {
        gather_fields(item, fields);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        fields.insert(name.clone());
        gather_fields(field, fields);
    }
}

#[test]
fn the_readme_lists_every_page_and_links_lead_somewhere() {
    let pages = files_under("docs", &["md"]);
    let readme = page("README.md");
    for path in &pages {
        assert!(readme.contains(&format!("]({path})")), "the README does not list {path}");
    }
    for path in pages.iter().map(String::as_str).chain(["README.md"]) {
        let prose: String = page(path).split('`').step_by(2).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let exists = link.is_empty() || root().join(path).with_file_name(link).exists();
            assert!(exists || link.contains("://"), "{path} links to {link}");
        }
    }
}
