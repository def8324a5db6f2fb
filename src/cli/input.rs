//! Reads an input into memory, or maps a large one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Deref;
use std::path::Path;

use super::mapped::Mapped;
use super::{Fault, is_standard_stream, name_of};
use crate::diag::Source;
use crate::llvm::bitcode::{self, Member};

/// A smaller file is read as fast as it is mapped.
const MAP_FROM: u64 = 1 << 20;

pub enum Contents {
    Read(Vec<u8>),
    Mapped(Mapped),
}

impl Contents {
    /// A copy, which nothing can change.
    pub fn of(path: &Path) -> Result<Self, Fault> {
        Self::read(path, u64::MAX)
    }

    /// Faster, but what is made of it must be [confirmed](Self::confirm).
    pub fn view(path: &Path) -> Result<Self, Fault> {
        Self::read(path, MAP_FROM)
    }

    fn read(path: &Path, map_from: u64) -> Result<Self, Fault> {
        let failed = |error| Fault::Read(input_name(path), error);
        let mut bytes = Vec::new();
        let most = Source::MAX_LEN as u64;
        if is_standard_stream(path) {
            io::stdin().take(most + 1).read_to_end(&mut bytes).map_err(failed)?;
        } else {
            let file = File::open(path).map_err(failed)?;
            match file.metadata().map_err(failed)?.len() {
                len if len > most => return Err(Fault::TooLarge),
                len => match (len >= map_from).then(|| Mapped::new(&file)).flatten() {
                    Some(map) => return Ok(Self::Mapped(map)),
                    None => bytes.reserve_exact(len as usize + 1),
                },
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

    /// Fails if the file at `path` has changed under the mapping.
    pub fn confirm(&self, path: &Path) -> Result<(), Fault> {
        match self {
            Self::Mapped(map) if map.has_changed() => {
                Err(Fault::Read(input_name(path), io::Error::other("it changed while it was read")))
            }
            _ => Ok(()),
        }
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map.bytes(),
        }
    }
}

pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".into() } else { name_of(path) }
}
