//! The reader's state: the module so far, and what each of the file's numbers stands for.

use rustc_hash::FxHashMap;

use super::fault::{Result, fail, pick};
use super::part::Slot;
use crate::diag::Findings;
use crate::ir::layout::DataLayout;
use crate::ir::{
    AttachmentKind, AttrListId, ConstId, ConstKind, Entity, GlobalId, MAX_NESTING, Module, TextId,
    TypeId, Value,
};
use crate::llvm::upgrade::{DebugFault, DebugIntrinsic};

/// How many bytes the things that a file only counts or repeats may take: for any file, and for
/// each byte of it.
const ALLOWANCE: (usize, usize) = (16 << 20, 64);

/// However small its file, a constant may have this many parts when it is written out.
const CONSTANT_PARTS_ALLOWED: usize = 1 << 24;

pub struct Reader<'a> {
    pub module: Module<'a>,
    pub tables: Tables,
    pub layout: DataLayout,
    pub findings: Findings,
    pub debug_fault: DebugFault,
    pub constant_extents: Extents,
    allowance: usize,
}

/// What does not change while the bodies are read.
#[derive(Default)]
pub struct Tables {
    /// Of the LLVM that wrote the file.
    pub release: Option<u32>,
    pub types: Vec<TypeId>,
    /// The globals, then the module's constants. A body numbers its own values behind them.
    pub values: Vec<Typed>,
    pub debug_intrinsics: Vec<DebugIntrinsic>,
    /// From number 1 on.
    pub attribute_lists: Vec<AttrListId>,
    /// The module's metadata. A body numbers its own behind it.
    pub slots: Vec<Slot>,
    pub attachment_kinds: FxHashMap<u64, AttachmentKind>,
    pub bundle_tags: Vec<TextId>,
    pub sync_scopes: Vec<Option<TextId>>,
    pub alloca_address_space: u32,
}

#[derive(Clone, Copy)]
pub struct Typed {
    pub value: Value,
    pub ty: TypeId,
}

impl Typed {
    /// A function that is in no module, since its calls are debug records. Its type keeps it from
    /// being an operand.
    pub fn debug_intrinsic(index: usize) -> Self {
        Self { value: Value::Arg(index as u32), ty: TypeId::VOID }
    }
}

impl Tables {
    #[inline(always)]
    pub fn ty(&self, number: u64) -> Result<TypeId> {
        pick(&self.types, number, "type")
    }

    #[inline]
    pub fn attribute_list(&self, number: u64) -> Result<AttrListId> {
        match number.checked_sub(1) {
            Some(index) => pick(&self.attribute_lists, index, "attribute list"),
            None => Ok(AttrListId::EMPTY),
        }
    }

    #[inline]
    pub fn attachment_kind(&self, number: u64) -> Result<AttachmentKind> {
        match self.attachment_kinds.get(&number) {
            Some(&kind) => Ok(kind),
            None => fail!("there is no kind of attachment {number}"),
        }
    }

    /// The constant that one of the module's values is.
    pub fn constant(&self, number: u64) -> Result<ConstId> {
        pick(&self.values, number, "constant")?.constant()
    }
}

impl Typed {
    #[inline]
    pub fn constant(self) -> Result<ConstId> {
        self.value.as_const().map_or_else(|| fail!("a value stands for a constant"), Ok)
    }
}

/// The global that `constant` is the address of.
pub fn global_of(module: &Module<'_>, constant: ConstId) -> Result<GlobalId> {
    match module.constants[constant].kind {
        ConstKind::Global(global) => Ok(global),
        _ => fail!("another constant stands for a global"),
    }
}

impl Reader<'_> {
    /// For a file of `len` bytes.
    pub fn new(len: usize, release: Option<u32>, findings: Findings) -> Self {
        Self {
            module: Module::default(),
            tables: Tables { release, ..Tables::default() },
            layout: DataLayout::default(),
            findings,
            debug_fault: None,
            constant_extents: Extents::new("a constant", CONSTANT_PARTS_ALLOWED + len * 8),
            allowance: len.saturating_mul(ALLOWANCE.1).saturating_add(ALLOWANCE.0),
        }
    }

    /// Comes before each allocation that the file's own bits do not pay for.
    pub fn spend(&mut self, bytes: usize) -> Result {
        match self.allowance.checked_sub(bytes) {
            Some(left) => self.allowance = left,
            None => return fail!(Limit: "the bitcode stands for far more than its size justifies"),
        }
        Ok(())
    }
}

/// How deep each type or constant nests and how many parts it has, when written out. A few records
/// that each name the last one twice would otherwise stand for more text than any disk holds.
pub struct Extents {
    what: &'static str,
    most_parts: usize,
    /// By id.
    known: Vec<(usize, usize)>,
}

impl Extents {
    pub fn new(what: &'static str, most_parts: usize) -> Self {
        Self { what, most_parts, known: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.known.len()
    }

    /// Measures the next id, which by itself counts as `own` parts.
    pub fn push(&mut self, parts: impl Iterator<Item = impl Entity>, own: usize) -> Result {
        let (depth, count) = parts.fold((0, own), |(depth, count), part| {
            let inner = self.known[part.index()];
            (depth.max(inner.0 + 1), count.saturating_add(inner.1))
        });
        self.known.push((depth, count));
        let (what, most) = (self.what, self.most_parts);
        match (depth > MAX_NESTING, count > most) {
            (true, _) => fail!(Limit: "{what} nests more than {MAX_NESTING} levels deep"),
            (_, true) => fail!(Limit: "{what} has more than {most} parts when it is written out"),
            _ => Ok(()),
        }
    }
}
