//! Finds the inputs of a run, and the place of each one's output.

use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use walkdir::WalkDir;

use super::{Fault, is_folder, is_standard_stream, name_of};

/// The extensions that a folder stands for.
pub const LLVM_FILES: &[&str] = &["ll"];
pub const MLIR_FILES: &[&str] = &["mlir"];

/// One file to read, and where its output goes, if it has any.
pub struct Unit {
    pub input: PathBuf,
    pub output: Option<PathBuf>,
    /// Why this entry of a folder is not to be opened.
    pub obstacle: Option<String>,
}

impl Unit {
    pub fn new(input: &Path, output: Option<PathBuf>) -> Self {
        Self { input: input.into(), output, obstacle: None }
    }

    pub fn check(&self) -> Result<(), Fault> {
        let fault = |why: &String| Fault::Read(name_of(&self.input), io::Error::other(why.clone()));
        self.obstacle.as_ref().map(fault).map_or(Ok(()), Err)
    }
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
        for Unit { input, obstacle, .. } in found {
            let relative = root.and_then(|root| input.strip_prefix(root).ok()).unwrap_or(&input);
            let output = (out_dir.filter(|_| obstacle.is_none()))
                .map(|(folder, to)| folder.join(relative.with_extension(to)));
            if let Some(output) = &output
                && let Some(other) = writers.insert(output.clone(), input.clone())
            {
                let [first, second, output] = [&other, &input, output].map(|path| name_of(path));
                let clash = format!("{first} and {second} would both be written to {output}");
                return Err(Fault::Usage(clash));
            }
            units.push(Unit { input, output, obstacle });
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
        units.push(Unit { input, output: None, obstacle });
    }
    if units.is_empty() {
        let kinds = extensions.join(" or .");
        return Err(Fault::Usage(format!("there is no .{kinds} file under {}", name_of(folder))));
    }
    Ok(units)
}
