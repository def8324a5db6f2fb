//! Finds the modules in what builds make: bitcode files, objects and archives.

use std::ops::Range;

use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, MachOFatFile32, MachOFatFile64};
use object::{FileKind, Object, ObjectSection};
use rustc_hash::FxHashSet;

use super::codes::block;
use super::fault::{Producer, Result, fail};
use super::stream::Stream;
use crate::diag::{Code, Problem};
use crate::ir::printable;

pub const MAGIC: &[u8] = b"BC\xc0\xde";

/// Apple's header, which says where the bitcode lies.
const WRAPPER: &[u8] = b"\xde\xc0\x17\x0b";

const WASM: &[u8] = b"\0asm";

/// Those of fat LTO, and of `-fembed-bitcode` for Mach-O and for all other formats.
const SECTIONS: [&[u8]; 3] = [b".llvm.lto", b"__bitcode", b".llvmbc"];

/// Enough of a file's start for [`is_binary`].
#[cfg(feature = "cli")]
pub const HEAD_LEN: usize = 64;

/// Where one module lies in a file.
#[derive(Clone, Debug)]
pub struct Member {
    /// That of its member of an archive, which may be any bytes and need not be unique.
    pub name: Option<Vec<u8>>,
    /// Its own blocks, then the block with its names. Behind [`MAGIC`] they are a file of its own.
    pub ranges: [Range<usize>; 2],
}

/// Whether a file that starts so is bitcode, or of a kind that may hold some.
pub fn is_binary(head: &[u8]) -> bool {
    [MAGIC, WRAPPER, WASM].iter().any(|magic| head.starts_with(magic))
        || FileKind::parse(head).is_ok()
        || head.starts_with(&object::archive::MAGIC)
}

/// Every module of a file that [`is_binary`]; there is at least one.
pub fn members(file: &[u8]) -> std::result::Result<Vec<Member>, Problem> {
    let mut search = Search { file, found: Vec::new() };
    let is_archive = file.starts_with(b"!<");
    let searched = if is_archive { search.archive(file, true) } else { search.object(file, true) };
    searched.map_err(|fault| fault.problem(&Producer::default()))?;
    if !search.found.is_empty() {
        return Ok(search.found);
    }
    let (what, help) = match file.starts_with(MAGIC) || file.starts_with(WRAPPER) {
        true => ("bitcode with no module", None),
        false if is_archive => ("an archive with no bitcode", Some(COMPILE)),
        false => ("machine code with no bitcode", Some(COMPILE)),
    };
    let problem = Problem::error(Code::WrongFormat, 0, format!("the input is {what}"));
    Err(Problem { help: help.map(String::from), ..problem })
}

/// Gives each module a label that is unique and safe as a file's name: that of its member of an
/// archive, or its number. Empty if the file is just one module.
pub fn labelled(members: Vec<Member>) -> Vec<(String, Member)> {
    if let [Member { name: None, .. }] = members[..] {
        return Vec::new();
    }
    let mut taken = FxHashSet::default();
    let label = |(index, member): (usize, Member)| {
        let path = String::from_utf8_lossy(member.name.as_deref().unwrap_or_default());
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default().trim_matches('.');
        let mut label = name.replace(|c: char| !c.is_alphanumeric() && !"._+-".contains(c), "_");
        // An output has another extension, and a file system may not tell capitals apart.
        let stem =
            |label: &str| label.rsplit_once('.').map_or(label, |parts| parts.0).to_lowercase();
        while label.is_empty() || !taken.insert(stem(&label)) {
            label = if label.is_empty() { index.to_string() } else { format!("{index}-{label}") };
        }
        (label, member)
    };
    members.into_iter().enumerate().map(label).collect()
}

const COMPILE: &str = "have the compiler write some: `clang -c` with `-emit-llvm`, `-flto` or \
                       `-flto -ffat-lto-objects`, or `rustc --emit=llvm-bc`";

struct Search<'a> {
    file: &'a [u8],
    found: Vec<Member>,
}

fn readable<T>(result: object::Result<T>) -> Result<T> {
    match result {
        Ok(value) => Ok(value),
        Err(error) => fail!(Container: "{error}"),
    }
}

impl<'a> Search<'a> {
    /// `is_outermost` keeps containers from nesting without end.
    fn object(&mut self, bytes: &'a [u8], is_outermost: bool) -> Result {
        if bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER) {
            return self.bitcode(bytes);
        }
        if bytes.starts_with(WASM) {
            return wasm_section(bytes)?.map_or(Ok(()), |section| self.section(section));
        }
        match FileKind::parse(bytes) {
            Ok(FileKind::MachOFat32) if is_outermost => {
                self.universal(bytes, readable(MachOFatFile32::parse(bytes))?.arches())
            }
            Ok(FileKind::MachOFat64) if is_outermost => {
                self.universal(bytes, readable(MachOFatFile64::parse(bytes))?.arches())
            }
            // An archive may hold any file.
            Ok(
                FileKind::Archive
                | FileKind::MachOFat32
                | FileKind::MachOFat64
                | FileKind::CoffImport,
            )
            | Err(_) => Ok(()),
            Ok(_) => {
                let object = readable(object::File::parse(bytes))?;
                match SECTIONS.iter().find_map(|name| object.section_by_name_bytes(name)) {
                    Some(section) => self.section(readable(section.data())?),
                    None => Ok(()),
                }
            }
        }
    }

    fn section(&mut self, bytes: &'a [u8]) -> Result {
        // `-fembed-bitcode=marker` leaves one byte, or none.
        if bytes.len() <= 1 { Ok(()) } else { self.bitcode(bytes) }
    }

    fn universal(&mut self, bytes: &'a [u8], slices: &[impl FatArch]) -> Result {
        let mut total = 0;
        for slice in slices {
            let (first, data) = (self.found.len(), readable(slice.data(bytes))?);
            total += data.len();
            match data.starts_with(b"!<") {
                _ if total > bytes.len() => return fail!(Container: "its slices overlap"),
                true => self.archive(data, false)?,
                false => self.object(data, false)?,
            }
            let target = format!("{:?}", slice.architecture()).to_lowercase().into_bytes();
            for member in &mut self.found[first..] {
                let parts = [Some(&target), member.name.as_ref()];
                member.name = Some(bstr::join("-", parts.into_iter().flatten()));
            }
        }
        Ok(())
    }

    fn archive(&mut self, bytes: &'a [u8], is_outermost: bool) -> Result {
        let archive = readable(ArchiveFile::parse(bytes))?;
        if archive.is_thin() && is_outermost {
            return fail!(Container: "a thin archive only names its members, so give those instead");
        }
        for member in archive.members() {
            let (first, member) = (self.found.len(), readable(member)?);
            let name = &member.name()[..member.name().len().min(MAX_NAME_LEN)];
            self.object(readable(member.data(bytes))?, false)
                .map_err(|fault| fault.within(printable(name)))?;
            self.found[first..].iter_mut().for_each(|found| found.name = Some(name.into()));
        }
        Ok(())
    }

    /// A linker lays the bitcode files of its inputs end to end, with zeros between them.
    fn bitcode(&mut self, mut rest: &'a [u8]) -> Result {
        let before = self.found.len();
        let (mut start, mut unnamed) = (None, before);
        loop {
            rest = &rest[rest.iter().take_while(|&&byte| byte == 0).count()..];
            if let Some(header) = rest.get(..20).filter(|header| header.starts_with(WRAPPER)) {
                rest = &rest[header.len()..];
                let gap = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
                rest = rest.get((gap as usize).saturating_sub(header.len())..).unwrap_or(b"\x01");
                continue;
            }
            match rest.strip_prefix(MAGIC) {
                Some(blocks) => rest = blocks,
                // Too short for a block, so it is an archiver's padding.
                None if rest.len() < 8
                    && start.is_none()
                    && unnamed == self.found.len()
                    && unnamed > before =>
                {
                    return Ok(());
                }
                None => {
                    let span = Stream::first_block(rest)?;
                    let at = rest.as_ptr().addr() - self.file.as_ptr().addr();
                    let end = at + span.end / 8;
                    match span.id {
                        block::IDENTIFICATION => start = Some(at),
                        block::MODULE => {
                            let ranges = [start.take().unwrap_or(at)..end, end..end];
                            self.found.push(Member { name: None, ranges });
                        }
                        block::STRINGS => {
                            self.found[unnamed..].iter_mut().for_each(|it| it.ranges[1] = at..end);
                            unnamed = self.found.len();
                        }
                        _ => {}
                    }
                    rest = &rest[span.end / 8..];
                }
            }
            // Before LLVM 5 there was no table of names, which the module's reader says better.
            if rest.is_empty() && start.is_none() {
                return Ok(());
            }
        }
    }
}

/// No file system takes a longer name.
const MAX_NAME_LEN: usize = 200;

/// The custom section that holds bitcode. `object` would need a whole parser of WebAssembly for it.
fn wasm_section(file: &[u8]) -> Result<Option<&[u8]>> {
    /// Takes a length in LEB128, and that many bytes.
    fn counted<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
        let digits = bytes.split_off(..=bytes.iter().take(5).position(|&byte| byte < 0x80)?)?;
        let len = digits.iter().rev().fold(0, |len, &byte| len << 7 | u64::from(byte & 0x7f));
        bytes.split_off(..usize::try_from(len).ok()?)
    }
    let mut rest = file.get(8..).unwrap_or_default();
    while let Some(&id) = rest.split_off_first() {
        let Some(mut section) = counted(&mut rest) else {
            return fail!(Container: "a section is cut short");
        };
        if id == 0 && counted(&mut section).is_some_and(|name| SECTIONS.contains(&name)) {
            return Ok(Some(section));
        }
    }
    Ok(None)
}
