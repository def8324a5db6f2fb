//! An output that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{Fault, is_standard_stream, name_of};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Dropping it without [`Output::commit`] leaves the destination as it was.
pub struct Output {
    path: PathBuf,
    stage: Stage,
}

enum Stage {
    /// A file beside `target`, which takes its place.
    Sibling { file: BufWriter<File>, temporary: TempPath, target: PathBuf },
    /// For what cannot be replaced: standard output, a pipe, a device.
    Stream(Vec<u8>),
    /// For a file whose folder takes no other.
    Overwrite(Vec<u8>),
}

impl Output {
    pub fn create(path: &Path) -> Result<Self, Fault> {
        let stage = Stage::new(path).map_err(|error| write_fault(path, error))?;
        Ok(Self { path: path.into(), stage })
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match &mut self.stage {
            Stage::Sibling { file, .. } => file,
            Stage::Stream(bytes) | Stage::Overwrite(bytes) => bytes,
        }
    }

    pub fn commit(self) -> Result<(), Fault> {
        let written = match self.stage {
            Stage::Sibling { mut file, temporary, target } => {
                file.flush().and_then(|()| replace(&target, temporary))
            }
            Stage::Stream(bytes) if is_standard_stream(&self.path) => {
                io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())
            }
            // A descriptor may lead to a file that the shell opened with `>>`.
            Stage::Stream(bytes) => File::options()
                .append(true)
                .open(&self.path)
                .and_then(|mut to| to.write_all(&bytes)),
            Stage::Overwrite(bytes) => fs::write(&self.path, bytes),
        };
        match written {
            // The reader has all that it wants, as `head` does.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(|error| write_fault(&self.path, error)),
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

impl Stage {
    fn new(path: &Path) -> io::Result<Self> {
        let Some(target) = replaceable(path)? else { return Ok(Self::Stream(Vec::new())) };
        let existing = fs::metadata(&target).ok();
        // `create_new` lets the umask decide the permissions, as for any new file.
        let made = (tempfile::Builder::new().prefix(".ll2mlir-"))
            .make_in(target.parent().unwrap_or(Path::new("")), |name| File::create_new(name));
        let (file, temporary) = match made {
            // A file may be writable in a folder that is not.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && existing.is_some() => {
                return Ok(Self::Overwrite(Vec::new()));
            }
            made => made?.into_parts(),
        };
        if let Some(existing) = existing {
            // A file system that has no permissions refuses this, and has none to keep.
            let _ = file.set_permissions(existing.permissions());
        }
        Ok(Self::Sibling { file: BufWriter::with_capacity(64 << 10, file), temporary, target })
    }
}

fn replace(target: &Path, temporary: TempPath) -> io::Result<()> {
    // ext4 answers a rename over an existing file by writing the new one to disk at once, which
    // took 17 to 43 ms for SQLite. An exchange is as atomic, and leaves the old file to be dropped.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, &*temporary, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    Ok(temporary.persist(target)?)
}

/// The regular file, existing or not, that `path` leads to through any symbolic links.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    if is_standard_stream(path) {
        return Ok(None);
    }
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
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
        // A link such as /dev/stdout stands for an open descriptor, not for a name.
        if path.starts_with("/dev") || path.starts_with("/proc") {
            break;
        }
        path = path.with_file_name(fs::read_link(&path)?);
    }
    Ok(None)
}
