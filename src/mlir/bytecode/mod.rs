//! Prints operation records as MLIR's bytecode, version 6.
//!
//! Everything in that format is named by its index in a table of the whole file. So it is made in
//! waves of three steps:
//!
//! 1. On all threads, each piece of work fills a [`Part`], with tables of its own.
//! 2. In order, each part learns where its tables will lie. Only what is text, or has an identity,
//!    is shared between parts; MLIR makes one attribute of equal ones anyway.
//! 3. On all threads, the parts become bytes.

mod attr;
mod file;
mod layouts;
mod metadata;
mod op;
mod part;
mod types;

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub use part::Part;

use super::metadata::Names;
use super::op::{OpId, Ops, Tables};
use super::print::Text;
use super::targets;
use crate::parallel;
use crate::vocabulary::release::MlirVersion;
use file::File;
use layouts::Layouts;
use types::TypeTable;

/// Text in bytecode has no aliases, so nested structs and TBAA nodes are written out each time.
const MAX_TEXT: usize = 1 << 29;

/// Enough that few threads wait at the end of a wave.
const PARTS_PER_THREAD: usize = 16;

/// What all parts share.
struct Context<'t> {
    tables: &'t Tables<'t>,
    release: MlirVersion,
    /// For what has no encoding but its text.
    text: Text<'t>,
    layouts: Layouts,
    types: TypeTable,
    text_len: AtomicUsize,
    /// For each attribute of a target's dialect that is ever written, whether this file has it.
    has_target_attribute: [AtomicBool; targets::WRITTEN.len()],
}

impl Context<'_> {
    /// Says whether so much more text is within the limit.
    fn affords(&self, len: usize) -> bool {
        self.text_len.fetch_add(len.min(MAX_TEXT + 1), Ordering::Relaxed) + len.min(MAX_TEXT + 1)
            <= MAX_TEXT
    }
}

/// Takes the definitions of metadata, then [`Self::define_shared`], then the operations.
pub struct Encoder<'t> {
    cx: Context<'t>,
    file: File,
}

impl<'t> Encoder<'t> {
    pub fn new(tables: &'t Tables<'t>, names: &'t Names, release: MlirVersion) -> Self {
        let (text, layouts) =
            (Text::without_aliases(tables, names, release), Layouts::new(release));
        let (types, text_len) = (TypeTable::new(&tables.types), AtomicUsize::new(0));
        let file = File::new(tables.types.table.len());
        let has_target_attribute = Default::default();
        Self {
            cx: Context { tables, release, text, layouts, types, text_len, has_target_attribute },
            file,
        }
    }

    /// Encodes what `fill` gives a part for each of `work`, and returns each thread's state.
    ///
    /// Which state meets which part varies by run, so states must merge in any order.
    pub fn add<W: Sync, S: Send>(
        &mut self,
        work: &[W],
        new_state: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, &W, &mut Part<'_>) + Sync,
    ) -> Vec<S> {
        let states = Mutex::new(Vec::new());
        let idle = || parallel::lock(&states);
        for wave in work.chunks(PARTS_PER_THREAD * parallel::threads()) {
            let parts = parallel::map(wave, |piece| {
                let state = idle().pop();
                let (mut state, mut part) = (state.unwrap_or_else(&new_state), Part::new(&self.cx));
                fill(&mut state, piece, &mut part);
                idle().push(state);
                part
            });
            self.file.append(&self.cx, parts);
        }
        std::mem::take(&mut *idle())
    }

    /// Encodes one part on this thread.
    fn add_one(&mut self, fill: impl FnOnce(&mut Part<'_>)) {
        let mut part = Part::new(&self.cx);
        fill(&mut part);
        self.file.append(&self.cx, vec![part]);
    }

    pub fn define_shared(&mut self) {
        self.add_one(|part| part.define_shared());
    }

    /// Writes the file, in which `module` holds all operations so far, and says whether it did: it
    /// writes nothing if there would be more text than the limit.
    pub fn finish(mut self, ops: &Ops<'_>, module: OpId, out: &mut dyn Write) -> io::Result<bool> {
        self.add_one(|part| part.module(ops, module));
        let types = self.cx.types.spell_used(&self.cx);
        if !self.cx.affords(0) {
            return Ok(false);
        }
        self.file.write(types, out).map(|()| true)
    }
}
