//! An earlier report, read to tell the warnings that it has from new ones.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::policy::BadSetting;
use super::{Code, Loss, Problem, RecordEvent, json};

/// An earlier report. The warnings that it has are not denied.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// By the last part of their paths.
    files: Arc<FxHashMap<PathBuf, Vec<(PathBuf, Known)>>>,
}

/// What the report says of one file. Lines are left out, since they move.
#[derive(Debug, Default)]
pub struct Known {
    /// By `what` and `on`. `None` where the report names no symbols, and so covers them all.
    losses: FxHashMap<(String, String), Option<FxHashSet<String>>>,
    /// Function and variable.
    dropped_records: FxHashSet<(String, String)>,
    /// Code and message.
    problems: FxHashSet<(String, String)>,
}

#[derive(Deserialize)]
struct Document {
    version: u32,
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    file: String,
    diagnostics: Vec<Diagnostic>,
    records: Vec<Record>,
    losses: Vec<Kind>,
}

#[derive(Deserialize)]
struct Diagnostic {
    code: String,
    message: String,
}

#[derive(Deserialize)]
struct Record {
    fate: String,
    function: String,
    variable: String,
}

#[derive(Deserialize)]
struct Kind {
    what: String,
    on: String,
    code: Option<String>,
    symbols: Option<FxHashSet<String>>,
}

impl Baseline {
    /// Reads what `--report` or [`Report::to_json`](crate::Report::to_json) wrote.
    ///
    /// # Errors
    ///
    /// If `json` is no such report.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, BadSetting> {
        let text = encoding_rs::UTF_8.decode(json.as_ref()).0;
        let Document { version, files } = serde_json::from_str(&text)
            .map_err(|error| BadSetting(format!("it is not a report of ll2mlir: {error}")))?;
        if version > json::VERSION {
            return Err(BadSetting(format!("version {version} of the report is not known yet")));
        }
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for file in files {
            let path = plain(&file.file);
            by_name.entry(last_part(&path).into()).or_default().push((path, file.into()));
        }
        Ok(Self { files: Arc::new(by_name) })
    }

    /// The entry with this path, or else the one whose path ends with it or is its end.
    pub(super) fn of_file(&self, name: &str) -> Option<&Known> {
        let path = plain(name);
        let entries = self.files.get(last_part(&path))?;
        let is_same_file = |other: &Path| match (path.is_absolute(), other.is_absolute()) {
            (true, false) => path.ends_with(other),
            (false, true) => other.ends_with(&path),
            _ => false,
        };
        let exact = entries.iter().find(|(other, _)| *other == path);
        let nearest = || {
            let entries = entries.iter().filter(|(other, _)| is_same_file(other));
            entries.min_by_key(|(other, _)| other.iter().count().abs_diff(path.iter().count()))
        };
        exact.or_else(nearest).map(|(_, known)| known)
    }
}

fn plain(path: &str) -> PathBuf {
    Path::new(path).components().filter(|part| *part != Component::CurDir).collect()
}

fn last_part(path: &Path) -> &Path {
    path.file_name().map_or(path, Path::new)
}

/// Clang names a lambda or a nameless type by its place, which moves: `(lambda at a.cpp:3:16)`.
fn without_positions(name: &str) -> String {
    fn before_number(text: &str) -> Option<&str> {
        let (rest, number) = text.rsplit_once(':')?;
        number.parse::<u32>().is_ok().then_some(rest)
    }
    let parts = name.split(')').map(|it| before_number(it).and_then(before_number).unwrap_or(it));
    Vec::from_iter(parts).join(")")
}

impl From<File> for Known {
    fn from(File { diagnostics, records, losses, .. }: File) -> Self {
        let mut known = Self::default();
        for Kind { what, on, symbols, .. } in losses.into_iter().filter(|it| it.code.is_some()) {
            let all = known.losses.entry((what, on)).or_insert(Some(FxHashSet::default()));
            *all = all.take().zip(symbols).map(|(all, more)| {
                all.into_iter().chain(more.iter().map(|it| without_positions(it))).collect()
            });
        }
        let dropped = records.into_iter().filter(|record| record.fate == "dropped");
        known.dropped_records = dropped.map(|it| (it.function, it.variable)).collect();
        let problems = diagnostics.into_iter().filter(|it| it.code != Code::DroppedIntrinsic.ll());
        known.problems = problems.map(|it| (it.code, it.message)).collect();
        known
    }
}

impl Known {
    /// Tells whether a symbol had this kind of loss. `None` if the kind itself is new.
    pub fn loss(&self, loss: &Loss) -> Option<impl Fn(&str) -> bool> {
        let symbols = self.losses.get(&(loss.what.clone(), loss.on.into()))?;
        Some(move |name: &str| {
            symbols.as_ref().is_none_or(|symbols| symbols.contains(&without_positions(name)))
        })
    }

    pub fn has_dropped(&self, record: &RecordEvent) -> bool {
        self.dropped_records.contains(&(record.function.clone(), record.variable.clone()))
    }

    pub fn has_problem(&self, problem: &Problem) -> bool {
        self.problems.contains(&(problem.code.ll().into(), problem.message.clone()))
    }
}
