//! An output that appears whole or not at all.
//!
//! It is staged in a file without a name, of which no ending of the process can leave a trace.

mod ahead;
mod blocks;
mod system;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use self::ahead::Ahead;
use self::blocks::Blocks;
use super::{Fault, is_standard_stream, name_of};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Dropping it without [`Output::commit`] leaves the destination as it was.
pub struct Output {
    path: PathBuf,
    /// The regular file that `path` leads to. `None` for standard output, a pipe or a device.
    target: Option<PathBuf>,
    stage: Blocks<Ahead>,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self, Fault> {
        let made = regular_file(path).and_then(|target| {
            let stage = match target.as_deref().map(|target| system::nameless_in(folder_of(target)))
            {
                Some(Err(_)) if path.exists() => system::nameless_anywhere(),
                Some(beside_target) => beside_target,
                None => system::nameless_anywhere(),
            };
            Ok(Self { path: path.into(), target, stage: Blocks::new(Ahead::new(stage?)) })
        });
        made.map_err(|error| write_fault(path, error))
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        &mut self.stage
    }

    pub fn commit(self) -> Result<(), Fault> {
        let Self { path, target, stage } = self;
        let written = stage.finish().and_then(Ahead::finish).and_then(|stage| match target {
            Some(target) => system::uninterrupted(|| replace(&target, &stage)),
            None if is_standard_stream(&path) => copy(&stage, &mut io::stdout().lock()),
            // A descriptor may lead to a file that the shell opened with `>>`.
            None => copy(&stage, &mut File::options().append(true).open(&path)?),
        });
        match written {
            // The reader has all that it wants, as `head` does.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(|error| write_fault(&path, error)),
        }
    }

    /// Gives `bytes` to `path` in one step.
    pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Fault> {
        let mut output = Self::create(path)?;
        output.writer().write_all(bytes).map_err(|error| write_fault(path, error))?;
        output.commit()
    }
}

pub fn write_fault(path: &Path, error: io::Error) -> Fault {
    Fault::Write(if is_standard_stream(path) { "<stdout>".into() } else { name_of(path) }, error)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn copy(mut stage: &File, to: &mut impl Write) -> io::Result<()> {
    stage.rewind()?;
    io::copy(&mut stage, to)?;
    to.flush()
}

/// Gives the stage a name beside `target`, and then the place of `target`.
fn replace(target: &Path, stage: &File) -> io::Result<()> {
    let permissions = fs::metadata(target).ok().map(|existing| existing.permissions());
    let keep_permissions = |file: &File| {
        // A file system that has no permissions refuses this, and has none to keep.
        let _ = permissions.clone().map(|permissions| file.set_permissions(permissions));
    };
    keep_permissions(stage);
    let name_it = |name: &Path| match system::link(stage, name) {
        Ok(()) => Ok(None),
        // `create_new` lets the umask decide the permissions, as for any new file.
        Err(_) => File::create_new(name).map(Some),
    };
    let named = tempfile::Builder::new().prefix(".ll2mlir-").make_in(folder_of(target), name_it);
    let renamed = named.and_then(|named| {
        let (empty, name) = named.into_parts();
        if let Some(mut file) = empty {
            keep_permissions(&file);
            copy(stage, &mut file)?;
        }
        system::rename(name, target)
    });
    match renamed {
        // A file may be writable where its name is not: in a locked folder, or mounted by itself.
        Err(error) if permissions.is_some() && system::forbids_renaming(&error) => {
            overwrite(target, stage)
        }
        renamed => renamed,
    }
}

/// Only the part past the old end takes new room, so it goes first, while it can still be undone.
fn overwrite(target: &Path, mut stage: &File) -> io::Result<()> {
    let mut file = File::options().write(true).open(target)?;
    let old_len = file.seek(SeekFrom::End(0))?;
    stage.seek(SeekFrom::Start(old_len))?;
    if let Err(error) = io::copy(&mut stage, &mut file) {
        return file.set_len(old_len).and(Err(error));
    }
    stage.rewind()?;
    file.rewind()?;
    io::copy(&mut stage.take(old_len), &mut file)?;
    file.set_len(stage.metadata()?.len())
}

/// The regular file, existing or not, that `path` leads to through any symbolic links.
fn regular_file(path: &Path) -> io::Result<Option<PathBuf>> {
    if is_standard_stream(path) {
        return Ok(None);
    }
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        // An entry of these, to which /dev/stdout leads, is an open descriptor and not a name.
        let is_special = |folder: PathBuf| folder.starts_with("/proc") || folder == *"/dev/fd";
        if folder_of(&path).canonicalize().is_ok_and(is_special) {
            break;
        }
        let kind = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(path)),
            metadata => metadata?.file_type(),
        };
        if kind.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        if !kind.is_symlink() {
            return Ok(kind.is_file().then_some(path));
        }
        path = path.with_file_name(fs::read_link(&path)?);
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overwriting_leaves_just_the_new_bytes() {
        let target = tempfile::NamedTempFile::new().unwrap();
        for text in ["longer than before", "short", "", "again"] {
            let mut stage = tempfile::tempfile().unwrap();
            stage.write_all(text.as_bytes()).unwrap();
            overwrite(target.path(), &stage).unwrap();
            assert_eq!(fs::read_to_string(target.path()).unwrap(), text);
        }
    }
}
