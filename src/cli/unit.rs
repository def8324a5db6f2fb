//! Finds the inputs of a run, and the place of each one's output.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use walkdir::WalkDir;

use super::input::{Contents, input_name};
use super::{Fault, is_folder, is_standard_stream, name_of};
use crate::llvm::bitcode::{self, Member};

/// The extensions that a folder stands for.
pub const LLVM_FILES: &[&str] = &["ll", "bc"];
pub const MLIR_FILES: &[&str] = &["mlir"];

/// One module to read, and where its output goes, if it has any.
pub struct Unit {
    pub input: PathBuf,
    pub output: Option<PathBuf>,
    /// Why this entry of a folder is not to be opened.
    pub obstacle: Option<String>,
    /// Where `input` has several modules, the label of this one and where it lies.
    member: Option<(String, Member)>,
}

impl Unit {
    pub fn new(input: &Path, output: Option<PathBuf>) -> Self {
        Self { input: input.into(), output, obstacle: None, member: None }
    }

    pub fn name(&self) -> String {
        match &self.member {
            Some((label, _)) => format!("{}({label})", name_of(&self.input)),
            None => input_name(&self.input),
        }
    }

    pub fn open(&self) -> Result<Contents, Fault> {
        self.check()?;
        match &self.member {
            Some((_, member)) => Contents::member(&self.input, member),
            None => Contents::view(&self.input),
        }
    }

    /// A unit for each module of an archive. What is wrong with a file is said when it is read.
    fn modules(self) -> Vec<Self> {
        let file =
            (self.obstacle.is_none() && is_binary(&self.input)).then(|| std::fs::read(&self.input));
        let members = file.and_then(|file| bitcode::members(&file.ok()?).ok());
        match bitcode::labelled(members.unwrap_or_default()) {
            parts if parts.is_empty() => vec![self],
            parts => (parts.into_iter())
                .map(|part| Self { member: Some(part), ..Self::new(&self.input, None) })
                .collect(),
        }
    }

    /// The place of its output in an output folder, where `relative` is that of its input.
    fn output_path(&self, relative: &Path, extension: &str, is_listed: bool) -> PathBuf {
        // A compiler may have written the same module in both forms.
        let has_twin = || {
            is_listed
                && relative.extension().is_some_and(|it| it == "bc")
                && self.input.with_extension("ll").exists()
        };
        match &self.member {
            Some((label, _)) => relative.with_extension("").join(label).with_extension(extension),
            None if has_twin() => relative.with_extension(format!("bc.{extension}")),
            None => relative.with_extension(extension),
        }
    }

    pub fn check(&self) -> Result<(), Fault> {
        let fault = |why: &String| Fault::Read(name_of(&self.input), io::Error::other(why.clone()));
        self.obstacle.as_ref().map(fault).map_or(Ok(()), Err)
    }
}

/// Whether `path` is a regular file of bitcode, an object or an archive.
pub fn is_binary(path: &Path) -> bool {
    let mut head = Vec::new();
    !is_standard_stream(path)
        && path.is_file()
        && File::open(path)
            .and_then(|file| file.take(bitcode::HEAD_LEN as u64).read_to_end(&mut head))
            .is_ok()
        && bitcode::is_binary(&head)
}

/// A folder to write to, and the extension of the files in it.
pub type OutDir<'a> = (&'a Path, &'a str);

/// The named files, and the files with `extensions` under the named folders, sorted by name.
pub fn units(
    paths: &[PathBuf],
    extensions: &[&str],
    out_dir: Option<OutDir<'_>>,
) -> Result<Vec<Unit>, Fault> {
    let mut units = Vec::new();
    let mut writers = IndexMap::new();
    for path in paths {
        if out_dir.is_some() && is_standard_stream(path) {
            return Err(Fault::Usage("--out-dir needs the names of files or folders".into()));
        }
        let (found, root) = match is_folder(path) {
            true => (units_under(path, extensions)?, Some(path.as_path())),
            false => (vec![Unit::new(path, None)], path.parent()),
        };
        let is_listed = root == Some(path);
        let split = |unit: Unit| if extensions == LLVM_FILES { unit.modules() } else { vec![unit] };
        for mut unit in found.into_iter().flat_map(split) {
            let input = &unit.input;
            let relative = root.and_then(|root| input.strip_prefix(root).ok()).unwrap_or(input);
            unit.output = (out_dir.filter(|_| unit.obstacle.is_none()))
                .map(|(folder, to)| folder.join(unit.output_path(relative, to, is_listed)));
            if let Some(output) = &unit.output
                && let Some(first) = writers.insert(output.clone(), unit.name())
            {
                let (second, output) = (unit.name(), name_of(output));
                let clash = format!("{first} and {second} would both be written to {output}");
                return Err(Fault::Usage(clash));
            }
            units.push(unit);
        }
    }
    Ok(units)
}

/// An entry that cannot be listed is a unit too, so that it is named and stops nothing.
pub fn units_under(folder: &Path, extensions: &[&str]) -> Result<Vec<Unit>, Fault> {
    let mut units = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let (input, obstacle) = match entry {
            Err(error) => {
                let why = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                (error.path().unwrap_or(folder).into(), Some(why))
            }
            Ok(entry) => {
                let path = entry.into_path();
                let is_wanted =
                    path.extension().is_some_and(|it| extensions.iter().any(|e| it == *e));
                if !is_wanted || path.is_dir() {
                    continue;
                }
                // Opening a pipe would wait for a writer that may never come.
                let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file());
                (path, is_special.then(|| "it is not a regular file".into()))
            }
        };
        units.push(Unit { input, output: None, obstacle, member: None });
    }
    if units.is_empty() {
        let kinds = extensions.join(" or .");
        return Err(Fault::Usage(format!("there is no .{kinds} file under {}", name_of(folder))));
    }
    Ok(units)
}
