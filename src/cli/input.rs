//! Reads an input into memory.
//!
//! It is copied, not mapped, since a build may rewrite or shorten the file during the run.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Deref;
use std::path::Path;

use memmap2::MmapMut;

use super::{Fault, is_standard_stream, name_of};
use crate::diag::Source;
use crate::llvm::bitcode::{self, Member};

/// The size of a huge page, and of the pieces that threads read.
const PIECE: usize = 2 << 20;

pub enum Contents {
    Plain(Vec<u8>),
    /// The first so many bytes of these pages.
    Large(MmapMut, usize),
}

/// An input whose size is known.
pub enum Opened {
    Read(Vec<u8>),
    /// Worth reading on all threads.
    Large(File, usize),
}

impl Opened {
    pub fn at(path: &Path) -> Result<Self, Fault> {
        let failed = |error| Fault::Read(input_name(path), error);
        let mut bytes = Vec::new();
        let most = Source::MAX_LEN as u64;
        if is_standard_stream(path) {
            io::stdin().take(most + 1).read_to_end(&mut bytes).map_err(failed)?;
        } else {
            let file = File::open(path).map_err(failed)?;
            match file.metadata().map_err(failed)?.len() {
                len if len > most => return Err(Fault::TooLarge),
                len if len >= PIECE as u64 && cfg!(unix) => {
                    return Ok(Self::Large(file, len as usize));
                }
                len => bytes.reserve_exact(len as usize + 1),
            }
            file.take(most + 1).read_to_end(&mut bytes).map_err(failed)?;
        }
        if bytes.len() > Source::MAX_LEN { Err(Fault::TooLarge) } else { Ok(Self::Read(bytes)) }
    }

    /// One of the modules at `path`, as a file of its own.
    pub fn member(path: &Path, member: &Member) -> Result<Self, Fault> {
        let read = || {
            let (mut file, mut bytes) = (File::open(path)?, bitcode::MAGIC.to_vec());
            for range in &member.ranges {
                file.seek(SeekFrom::Start(range.start as u64))?;
                file.by_ref().take(range.len() as u64).read_to_end(&mut bytes)?;
            }
            Ok(Self::Read(bytes))
        };
        read().map_err(|error| Fault::Read(name_of(path), error))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Read(bytes) => bytes.len(),
            Self::Large(_, len) => *len,
        }
    }

    /// Runs on the current pool.
    pub fn contents(self, path: &Path) -> Result<Contents, Fault> {
        match self {
            Self::Read(bytes) => Ok(Contents::Plain(bytes)),
            Self::Large(file, len) => {
                read_large(&file, len).map_err(|error| Fault::Read(input_name(path), error))
            }
        }
    }
}

#[cfg(unix)]
fn read_large(file: &File, len: usize) -> io::Result<Contents> {
    use std::os::unix::fs::FileExt;

    use rayon::prelude::*;

    let mut pages = MmapMut::map_anon(len.next_multiple_of(PIECE))?;
    // Without huge pages the copy is only slower.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    let read = (pages[..len].par_chunks_mut(PIECE).enumerate())
        .try_for_each(|(index, piece)| file.read_exact_at(piece, (index * PIECE) as u64));
    if file.metadata()?.len() != len as u64 {
        return Err(io::Error::other("its size changed while it was read"));
    }
    read.map(|()| Contents::Large(pages, len))
}

#[cfg(not(unix))]
fn read_large(_: &File, _: usize) -> io::Result<Contents> {
    Err(io::ErrorKind::Unsupported.into())
}

impl Contents {
    /// Runs on the current pool.
    pub fn of(path: &Path) -> Result<Self, Fault> {
        Opened::at(path)?.contents(path)
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Plain(bytes) => bytes,
            Self::Large(pages, len) => &pages[..*len],
        }
    }
}

pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".into() } else { name_of(path) }
}
