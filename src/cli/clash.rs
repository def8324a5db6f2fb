//! Refuses a run that would write over something that it reads, or write one file twice.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::input::input_name;
use super::unit::{Unit, is_binary};
use super::{Fault, is_standard_stream, name_of};

/// One value for each file, however it is named and whether or not it is there yet.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    #[cfg(unix)]
    File {
        device: u64,
        inode: u64,
    },
    Name(PathBuf),
}

impl Place {
    /// `None` for a pipe or a device, which writing does not destroy. `-` stands for `stream`.
    fn of(path: &Path, stream: &str) -> Option<Self> {
        match if is_standard_stream(path) { Path::new(stream) } else { path }.metadata() {
            Ok(metadata) if !metadata.is_file() => None,
            #[cfg(unix)]
            Ok(metadata) => {
                use std::os::unix::fs::MetadataExt;
                Some(Self::File { device: metadata.dev(), inode: metadata.ino() })
            }
            _ if is_standard_stream(path) => None,
            _ => {
                let path = std::path::absolute(path).ok()?;
                let resolved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
                Some(Self::Name(path.canonicalize().ok().or_else(resolved).unwrap_or(path)))
            }
        }
    }

    fn read(path: &Path) -> Option<Self> {
        Self::of(path, "/dev/stdin")
    }

    fn written(path: &Path) -> Option<Self> {
        Self::of(path, "/dev/stdout")
    }
}

/// The files of a run besides its units.
pub struct Extras<'a> {
    pub report: Option<&'a Path>,
    pub baseline: Option<&'a Path>,
    /// Whether a unit's output may take the place of its own input, if that is text.
    pub in_place: bool,
}

pub fn check(
    units: &[Unit],
    Extras { report, baseline, in_place }: Extras<'_>,
) -> Result<(), Fault> {
    let inputs = units.iter().map(|unit| unit.input.as_path()).chain(baseline);
    let inputs: FxHashMap<_, _> =
        inputs.filter_map(|path| Some((Place::read(path)?, path))).collect();
    let spare = |written: &Path| match Place::written(written).and_then(|it| inputs.get(&it)) {
        Some(input) => Err(Fault::Usage(format!(
            "writing to {} would destroy the input {}; they need different files",
            name_of(written),
            input_name(input)
        ))),
        None => Ok(()),
    };
    let outputs = || units.iter().filter_map(|unit| Some((&unit.input, unit.output.as_ref()?)));
    if let Some(report) = report {
        // The extension catches `--report a.ll b.ll`, where the report's name was left out.
        let is_module =
            report.extension().is_some_and(|it| ["ll", "bc", "mlir"].iter().any(|e| it == *e));
        let place = Place::written(report);
        let is_output = |output: &PathBuf| {
            output == report || place.is_some() && Place::written(output) == place
        };
        if is_module || is_binary(report) || outputs().any(|(_, output)| is_output(output)) {
            let name = name_of(report);
            return Err(Fault::Usage(format!(
                "--report {name} names a module; they need different files"
            )));
        }
        spare(report)?;
    }
    let is_own = |input: &Path, output: &Path| {
        Place::read(input) == Place::written(output) && !is_binary(input)
    };
    outputs()
        .filter(|(input, output)| !(in_place && is_own(input, output)))
        .try_for_each(|(_, output)| spare(output))
}
