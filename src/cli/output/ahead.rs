//! Takes a growing file's room on the disk ahead of the writes.
//!
//! Otherwise ext4 books each 4 KiB by itself, which is a fifth of the time that writing takes.

use std::fs::File;
use std::io::{self, IoSlice, Write};

use super::system;

/// A shorter file is left alone.
const STEP: u64 = 1 << 20;

pub struct Ahead {
    file: File,
    written: u64,
    /// Where the room ends that has been asked for.
    taken: u64,
}

impl Ahead {
    pub fn new(file: File) -> Self {
        Self { file, written: 0, taken: STEP }
    }

    /// Gives back the room that was not needed.
    pub fn finish(self) -> io::Result<File> {
        if self.taken > STEP {
            self.file.set_len(self.written)?;
        }
        Ok(self.file)
    }
}

impl Write for Ahead {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        let end = self.written + pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
        if end > self.taken {
            self.taken = end + 4 * STEP;
            system::take_room(&self.file, self.written..self.taken);
        }
        self.file.write_vectored(pieces).inspect(|&len| self.written += len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_file_keeps_no_more_room_than_it_fills() {
        let mut ahead = Ahead::new(tempfile::tempfile().unwrap());
        (0..5).for_each(|_| ahead.write_all(&[b'x'; 300_000]).unwrap());
        let found = ahead.finish().unwrap().metadata().unwrap();
        assert_eq!(found.len(), 1_500_000);
        assert!(found.blocks() * 512 < 2 * STEP, "{} blocks", found.blocks());
    }
}
