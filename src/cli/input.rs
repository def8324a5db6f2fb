//! Finds the input files and reads them.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use memmap2::{Mmap, MmapOptions};
use walkdir::WalkDir;

use super::{Fault, is_folder, is_standard_stream, name_of};

/// Mapping a large file saves about a fifth of the wall time. Smaller ones are read as fast.
const MAP_FROM: u64 = 256 << 10;

pub enum Contents {
    Read(Vec<u8>),
    Mapped(Mmap),
}

impl Contents {
    pub fn of(path: &Path) -> Result<Self, Fault> {
        Self::read(path).map_err(|error| Fault::Read(input_name(path), error))
    }

    fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if is_standard_stream(path) {
            io::stdin().read_to_end(&mut bytes)?;
            return Ok(Self::Read(bytes));
        }
        let mut file = File::open(path)?;
        if file.metadata()?.len() >= MAP_FROM {
            // SAFETY: the map is only read, and we never write to a file while it is mapped. Like
            // a compiler, we rely on other processes not to change an input during the run.
            if let Ok(map) = unsafe { MmapOptions::new().map(&file) } {
                return Ok(Self::Mapped(map));
            }
        }
        file.read_to_end(&mut bytes)?;
        Ok(Self::Read(bytes))
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".into() } else { name_of(path) }
}

/// One file to read, and where its output goes, if it has any.
pub struct Unit {
    pub input: PathBuf,
    pub output: Option<PathBuf>,
}

/// A folder to write to, and the extension of the files in it.
pub type OutDir<'a> = (&'a Path, &'a str);

/// The named files, and the files with `extension` under the named folders, sorted by name.
pub fn units(
    paths: &[PathBuf],
    extension: &str,
    out_dir: Option<OutDir<'_>>,
) -> Result<Vec<Unit>, Fault> {
    let mut units = Vec::new();
    let mut writers = IndexMap::new();
    for path in paths {
        if out_dir.is_some() && is_standard_stream(path) {
            return Err(Fault::Usage("--out-dir needs the names of files or folders".into()));
        }
        let (files, root) = match is_folder(path) {
            true => (files_under(path, extension)?, Some(path.as_path())),
            false => (vec![path.clone()], path.parent()),
        };
        for input in files {
            let relative = root.and_then(|root| input.strip_prefix(root).ok()).unwrap_or(&input);
            let output = out_dir.map(|(folder, to)| folder.join(relative.with_extension(to)));
            if let Some(output) = &output
                && let Some(other) = writers.insert(output.clone(), input.clone())
            {
                let [first, second, output] = [&other, &input, output].map(|path| name_of(path));
                let clash = format!("{first} and {second} would both be written to {output}");
                return Err(Fault::Usage(clash));
            }
            units.push(Unit { input, output });
        }
    }
    Ok(units)
}

fn files_under(folder: &Path, extension: &str) -> Result<Vec<PathBuf>, Fault> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry.map_err(|error| Fault::Read(name_of(folder), error.into()))?.into_path();
        if path.extension() == Some(extension.as_ref()) && !path.is_dir() {
            files.push(path);
        }
    }
    if files.is_empty() {
        return Err(Fault::Usage(format!(
            "there is no .{extension} file under {}",
            name_of(folder)
        )));
    }
    Ok(files)
}
