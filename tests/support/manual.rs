//! Reads the manual, so that tests can run its examples and check its tables.

use std::fs;

use super::root;

/// `path` is relative to the project's root.
pub fn page(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The fenced blocks of `page` that are marked as `language`.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let fenced = page.split("```").skip(1).step_by(2);
    let marked = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    marked.map(String::from).collect()
}

/// The code that begins each table row of `page`.
pub fn row_keys(page: &str) -> Vec<&str> {
    page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect()
}
