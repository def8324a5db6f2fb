//! Reads LLVM's bitcode into the IR that the same module's text gives.
//!
//! 1. [`container`] finds the module in a file, an object or an archive.
//! 2. [`module`] lists its blocks without reading them, and then reads its types, attributes,
//!    globals and constants, in that order.
//! 3. Its [`metadata`] is read in stretches, and its [`bodies`] in batches, on all threads. Each
//!    yields a [`part`], and those are joined in order.
//! 4. The upgrades that text gets are made.
//!
//! The reader checks what keeps the IR's ids valid, and what text cannot say wrongly; the rest is
//! for `verify`. The first [`fault`] ends it.

mod attributes;
mod bits;
mod bodies;
mod call;
mod codes;
mod constants;
mod container;
mod debug_node;
mod fault;
mod function;
mod globals;
mod instruction;
mod layout;
mod metadata;
mod module;
mod operators;
mod part;
mod place;
mod reader;
mod record;
mod stream;
mod types;

#[cfg(feature = "cli")]
pub use container::HEAD_LEN;
pub use container::{MAGIC, Member, is_binary, labelled, members};
pub use place::locate;

use super::upgrade::upgrade;
use crate::diag::{Code, Findings, Problem};
use crate::ir::Texts;
use crate::ir::{Module, Offset};
use codes::block;
use fault::{Producer, Result, fail};
use reader::Reader;
use stream::{BITS_PER_OFFSET, Stream};

/// Every offset in a module must fit an [`Offset`].
const MAX_LEN: usize = Offset::MAX as usize / 8 * BITS_PER_OFFSET;

/// `file` must be [binary](is_binary). `None` after an error, which is then in `findings`.
pub fn read<'a>(file: &'a [u8], findings: &mut Findings) -> Option<Module<'a>> {
    findings.places.get_or_insert_default();
    let mut producer = Producer::default();
    let read = only_member(file).and_then(|Member { ranges: [own, strings], .. }| {
        let reader = read_module(&file[own], &file[strings], &mut producer, findings.fork());
        reader.map_err(|fault| fault.problem(&producer))
    });
    let Reader { mut module, debug_fault, findings: found, .. } =
        read.map_err(|problem| findings.push(problem)).ok()?;
    findings.merge(found);
    upgrade(&mut module, debug_fault, findings);
    Some(module)
}

fn only_member(file: &[u8]) -> std::result::Result<Member, Problem> {
    let count = match <[_; 1]>::try_from(members(file)?) {
        Ok([only]) => return Ok(only),
        Err(several) => several.len(),
    };
    let help = "`ll2mlir FILE --out-dir FOLDER` takes each by itself, as does `ll2mlir::modules`";
    Err(Problem::error(Code::WrongFormat, 0, format!("the input holds {count} modules"))
        .with_help(help))
}

/// `own` has the module's block, perhaps behind one that names its producer.
fn read_module<'a>(
    mut own: &'a [u8],
    strings: &'a [u8],
    producer: &mut Producer,
    findings: Findings,
) -> Result<Reader<'a>> {
    const NAME: u64 = 1;
    const EPOCH: u64 = 2;
    if own.len() > MAX_LEN {
        return fail!(Limit: "a module of bitcode must be smaller than 2 GiB");
    }
    let mut buffer = Vec::new();
    let mut span = Stream::first_block(own)?;
    while span.id != block::MODULE {
        Stream::new(own).records(span, &mut buffer, &mut |mut record| match record.code {
            NAME => {
                *producer = Producer::named(record.fields.text());
                Ok(())
            }
            EPOCH if record.fields.or_zero() != 0 => fail!(Unknown: "epoch"),
            _ => Ok(()),
        })?;
        own = &own[span.end / 8..];
        span = Stream::first_block(own)?;
    }
    let mut names = &[][..];
    if !strings.is_empty() {
        Stream::new(strings).records(
            Stream::first_block(strings)?,
            &mut buffer,
            &mut |record| {
                names = record.blob;
                Ok(())
            },
        )?;
    }
    let mut reader = Reader::new(own.len() + names.len(), producer.release, findings);
    reader.module.texts = Texts::within(own);
    reader.read_module(Stream::new(own), span, names)?;
    Ok(reader)
}
