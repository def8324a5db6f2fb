//! The files under `fixtures/`, each of which names its own command on its first line.
//!
//! `; RUN: ARGS` must exit with 0 and `; FAIL: ARGS` with 1 (`//` in MLIR). `%s` is the file and
//! `%S` its folder, both relative to the project's root.

use std::fs;
use std::path::PathBuf;
use std::process::Output;

use walkdir::WalkDir;

use super::{LL2MLIR, Outcome, root};

#[derive(Clone, Debug)]
pub struct Fixture {
    /// Such as `fixtures/translate/phi.ll`.
    pub path: String,
    pub args: Vec<String>,
    pub must_fail: bool,
}

impl Fixture {
    /// Every fixture, in the order of their paths.
    pub fn all() -> Vec<Self> {
        files_under("fixtures", &["ll", "mlir"]).into_iter().filter_map(Self::read).collect()
    }

    fn read(path: String) -> Option<Self> {
        let source = fs::read(root().join(&path)).expect("a fixture can be read");
        let first_line = String::from_utf8_lossy(source.split(|&byte| byte == b'\n').next()?);
        let (verb, line) = first_line.trim_start_matches([';', '/', ' ']).split_once(':')?;
        let must_fail = match verb {
            "RUN" => false,
            "FAIL" => true,
            _ => return None,
        };
        let folder = path.rsplit_once('/')?.0;
        let args = (shlex::split(line.trim()).expect("a fixture's quotes are balanced").iter())
            .map(|word| word.replace("%s", &path).replace("%S", folder))
            .collect();
        Some(Self { path, args, must_fail })
    }

    /// The path without `fixtures/`.
    pub fn name(&self) -> &str {
        self.path.trim_start_matches("fixtures/")
    }

    /// The file beside this one that has `extension`.
    pub fn sibling(&self, extension: &str) -> PathBuf {
        root().join(&self.path).with_extension(extension)
    }

    pub fn run(&self) -> Outcome<Output> {
        LL2MLIR.output(&self.args, "")
    }
}

/// The sorted paths, relative to the project's root, of the files with one of `extensions`.
pub fn files_under(folder: &str, extensions: &[&str]) -> Vec<String> {
    (WalkDir::new(root().join(folder)).sort_by_file_name().into_iter())
        .map(|entry| entry.expect("the folder can be listed").into_path())
        .filter(|path| extensions.iter().any(|&wanted| path.extension() == Some(wanted.as_ref())))
        .filter_map(|path| Some(path.strip_prefix(root()).ok()?.to_str()?.to_owned()))
        .collect()
}
