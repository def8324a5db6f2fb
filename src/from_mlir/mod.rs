//! Builds IR from the generic form.
//!
//! 1. `header` reads the module's own attributes, the data layout among them.
//! 2. `symbol` gives every symbol its id, so that any may be named before its definition.
//! 3. `symbol` fills in each global; `body` makes the code, and `fold` the constants.
//! 4. `debug` adds what LLVM lists for the whole module, such as its compile units.
//!
//! Metadata is made when it is first needed. Each step takes the attributes that it knows from an
//! [`Unread`] list, and what is left is counted as lost.

mod attachment;
mod attribute;
mod body;
mod call;
mod constant;
mod debug;
mod fold;
mod header;
mod identity;
mod instruction;
mod location;
mod metadata;
mod symbol;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::call::{Argument, CallSite};
use crate::diag::{Code, Ledger, Problem, printable};
use crate::ir::fold::Open;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, AttrSetId, BlockId, Body, ComdatId, ConstId, GlobalId, Module, Offset, Text, TextId,
    TypeId, Types,
};
use crate::mlir::document::{Attr, Document, Entry, Operation, ValueId};
use crate::mlir::extent::{Extent, MAX_PARTS};

/// The first error ends the run.
pub type Built<T = ()> = Result<T, Box<Problem>>;

pub struct Builder<'d, 'a> {
    pub document: &'d Document<'a>,
    pub module: Module<'a>,
    pub ledger: &'d mut Ledger,
    /// Where the operation at hand stands.
    pub offset: Offset,
    symbols: FxHashMap<Text<'a>, GlobalId>,
    comdats: FxHashMap<Text<'a>, ComdatId>,
    /// The block that holds each `llvm.blocktag`, by function and tag.
    tagged_blocks: FxHashMap<(GlobalId, u32), BlockId>,
    /// The rows of `llvm.global_ctors` and `llvm.global_dtors`.
    structor_lists: BTreeMap<GlobalId, Vec<ConstId>>,
    texts: FxHashMap<Text<'a>, TextId>,
    /// By the first entry of a parameter's dictionary.
    parameter_sets: FxHashMap<u32, AttrSetId>,
    layout: DataLayout,
    values: Arena<ValueId, fold::Slot>,
    open_aggregates: Vec<Open>,
    /// By constant id, as far as they have been needed.
    extents: Vec<Extent>,
    /// How many more elements and locations may be made that the text does not spell out.
    allowance: u64,
    /// The code of the function at hand.
    pub body: Body<'a>,
    spare_args: Vec<Argument>,
    nodes: metadata::Nodes,
    units: debug::Units,
    locations: location::Locations,
}

/// The attributes of an operation that nothing has taken yet.
pub struct Unread<'d, 'a>(SmallVec<[&'d Entry<'a>; 8]>);

impl Unread<'_, '_> {
    #[inline]
    pub fn take(&mut self, key: &str) -> Option<Attr> {
        let index = self.0.iter().position(|entry| entry.key == key.as_bytes())?;
        Some(self.0.remove(index).value)
    }

    /// Takes a unit attribute.
    #[inline]
    pub fn flag(&mut self, key: &str) -> bool {
        self.take(key).is_some()
    }
}

pub fn module<'a>(
    document: &Document<'a>,
    types: Types<'a>,
    ledger: &mut Ledger,
) -> Built<Module<'a>> {
    let module = Module { types, ..Module::default() };
    let mut builder = Builder {
        document,
        layout: DataLayout::of(&module),
        module,
        ledger,
        offset: 0,
        symbols: FxHashMap::default(),
        comdats: FxHashMap::default(),
        tagged_blocks: FxHashMap::default(),
        structor_lists: BTreeMap::new(),
        texts: FxHashMap::default(),
        parameter_sets: FxHashMap::default(),
        values: Arena::filled(fold::Slot::Unset, document.values.len()),
        open_aggregates: Vec::new(),
        extents: Vec::new(),
        allowance: u64::from(MAX_PARTS) + 4 * document.source.len() as u64,
        body: Body::default(),
        spare_args: Vec::new(),
        nodes: metadata::Nodes::new(document),
        units: debug::Units::default(),
        locations: location::Locations::new(document),
    };
    builder.header()?;
    builder.name_symbols()?;
    for top_level in &document.top_level {
        builder.top_level(top_level)?;
    }
    builder.finish_structors()?;
    builder.finish_units();
    Ok(builder.module)
}

impl<'d, 'a> Builder<'d, 'a> {
    /// Makes `operation` the one at hand.
    #[inline]
    fn enter(&mut self, operation: &Operation) -> Unread<'d, 'a> {
        self.offset = operation.offset();
        let mut unread = Unread(SmallVec::new());
        self.document.attributes(operation).for_each(|entry| unread.0.push(entry));
        unread
    }

    /// Counts what nothing has taken, as standing `on` such a thing.
    #[inline]
    fn leave(&mut self, unread: &Unread<'_, '_>, on: &'static str) {
        for entry in &unread.0 {
            self.ignore(entry.key, on);
        }
    }

    fn ignore(&mut self, key: &[u8], on: &'static str) {
        // These say how operands are grouped and symbols are seen within MLIR, and nothing of LLVM.
        let is_structural = matches!(
            key,
            b"operandSegmentSizes"
                | b"case_operand_segments"
                | b"indbr_operand_segments"
                | b"sym_visibility"
        );
        if !is_structural {
            self.ledger.warn(Code::UnknownConstruct, key, on, self.offset);
        }
    }

    /// An error at the operation at hand.
    #[cold]
    pub fn fault(&self, code: Code, message: impl Into<String>) -> Box<Problem> {
        Box::new(Problem::error(code, self.offset, message))
    }

    /// The error for an attribute whose value is not what `key` takes.
    #[cold]
    pub fn malformed(&self, key: impl AsRef<[u8]>) -> Box<Problem> {
        let key = printable(key.as_ref());
        self.fault(Code::InvalidIr, format!("`{key}` does not take this value"))
    }

    /// Takes the attribute `key`, if there is one, through `read`.
    #[inline]
    pub fn optional<T>(
        &self,
        unread: &mut Unread<'_, '_>,
        key: &str,
        read: impl FnOnce(Attr) -> Option<T>,
    ) -> Built<Option<T>> {
        unread.take(key).map(|attr| read(attr).ok_or_else(|| self.malformed(key))).transpose()
    }

    /// Takes the attribute `key` through `read`.
    #[inline]
    pub fn required<T>(
        &self,
        unread: &mut Unread<'_, '_>,
        key: &str,
        read: impl FnOnce(Attr) -> Option<T>,
    ) -> Built<T> {
        self.optional(unread, key, read)?
            .ok_or_else(|| self.fault(Code::InvalidIr, format!("this operation needs `{key}`")))
    }

    /// Takes the attribute `key`, which is the number of one of `cases`.
    fn numbered<T: Copy>(&self, unread: &mut Unread<'_, '_>, key: &str, cases: &[T]) -> Built<T> {
        self.required(unread, key, |attr| cases.get(self.document.number::<usize>(attr)?).copied())
    }

    /// Draws on the allowance; `false` if too little is left.
    fn afford(&mut self, count: u64) -> bool {
        self.allowance.checked_sub(count).map(|left| self.allowance = left).is_some()
    }

    /// Equal strings share an id here, so that equal nodes can be told by their fields.
    pub fn text(&mut self, text: Text<'a>) -> TextId {
        *self.texts.entry(text).or_insert_with_key(|text| self.module.texts.push(text.clone()))
    }
}

fn as_type(attr: Attr) -> Option<TypeId> {
    if let Attr::Type(ty) = attr { Some(ty) } else { None }
}
