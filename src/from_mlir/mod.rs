//! Builds IR from MLIR's operations, with the meaning that `mlir-translate` gives them.
//!
//! 1. `header` reads the module's own attributes, the data layout among them.
//! 2. `symbol` gives every symbol its id, so that any may be named before its definition.
//! 3. `symbol` fills in each global; `body` makes the code, and `fold` the constants.
//! 4. `debug` adds what LLVM lists for the whole module, such as its compile units.
//!
//! Metadata is made when it is first needed. Each step takes the attributes that it knows from an
//! [`Unread`] list, and what is left is counted as lost. In a large file, `split` has step 3 done
//! on all cores.

mod attachment;
mod attribute;
mod body;
mod call;
mod constant;
mod content;
mod debug;
mod demand;
mod elements;
mod extent;
mod fold;
mod header;
mod identity;
mod instruction;
mod intrinsic;
mod join;
mod location;
mod memo;
mod metadata;
mod named;
mod restore;
mod split;
mod symbol;
mod target;
mod types;
mod unread;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::call::Argument;
use self::content::{ByContent, Digest};
use self::extent::{Allowance, Extent};
use self::unread::Unread;
use crate::diag::{Code, Findings, Ledger, Problem, printable};
use crate::ir::fold::Open;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, AttrSetId, BlockId, Body, ComdatId, ConstId, GlobalId, Module, Offset, Text, TextId,
    Texts, TypeId,
};
use crate::mlir::document::{Document, Operation};
use crate::mlir::op::{self, ValueId};
use crate::mlir::parse;

/// The first error ends the run.
type Built<T = ()> = Result<T, Box<Problem>>;

struct Builder<'d, 'a> {
    document: &'d Document<'a>,
    /// Where the operation at hand stands.
    offset: Offset,
    module: Module<'a>,
    ledger: Ledger,
    layout: DataLayout,
    allowance: Allowance,
    symbols: Symbols<'a>,
    known: Known,
    /// The code of the function at hand.
    body: Body<'a>,
    locals: Locals,
    nodes: metadata::Nodes,
    units: debug::Units,
    locations: location::Locations,
    carried: restore::Carried,
}

#[derive(Clone, Default)]
struct Symbols<'a> {
    /// Those that the text defines.
    defined: Arc<FxHashMap<Text<'a>, GlobalId>>,
    /// Those that it only implies, such as intrinsics.
    implied: FxHashMap<Text<'a>, GlobalId>,
    comdats: Arc<FxHashMap<Text<'a>, ComdatId>>,
    /// The block that holds each `llvm.blocktag`, by function and tag.
    tagged_blocks: FxHashMap<(GlobalId, u32), BlockId>,
    /// The rows of `llvm.global_ctors` and `llvm.global_dtors`.
    structor_lists: BTreeMap<GlobalId, Vec<ConstId>>,
}

/// What has been made before.
#[derive(Clone, Default)]
struct Known {
    types: Arena<op::TypeId, (TypeId, Extent)>,
    texts: ByContent<TextId>,
    /// The declaration of each of the dialect's intrinsics, by its name and the type of a call.
    intrinsics: FxHashMap<(&'static str, TypeId), GlobalId>,
    /// By the first entry of a parameter's dictionary.
    parameter_sets: FxHashMap<u32, AttrSetId>,
    /// By the first item of `passthrough`, and the attributes before and after that list.
    function_sets: FxHashMap<(Option<u32>, AttrSetId, AttrSetId), AttrSetId>,
    plain_nodes: named::Made,
    /// By constant id, as far as they have been needed.
    extents: Vec<Extent>,
}

/// What is known of the region at hand, and buffers for the next.
#[derive(Default)]
struct Locals {
    values: Arena<ValueId, fold::Slot>,
    open_aggregates: Vec<Open>,
    /// The places in the body's operands where LLVM needs a constant or a stack slot.
    demands: Vec<usize>,
    spare_args: Vec<Argument>,
}

/// `None` after an error, which is then in `findings`. The module is not yet verified.
pub fn read<'a>(source: &'a [u8], findings: &mut Findings) -> Option<Module<'a>> {
    let built =
        split::read(source, &findings.ledger).map_or_else(|| read_whole(source, findings), Ok);
    let (module, ledger) = built.map_err(|problems| findings.problems.extend(problems)).ok()?;
    findings.ledger.merge(ledger);
    Some(module)
}

fn read_whole<'a>(
    source: &'a [u8],
    findings: &Findings,
) -> Result<(Module<'a>, Ledger), Vec<Problem>> {
    let document = parse::parse(source).map_err(|refusals| {
        Vec::from_iter(refusals.into_iter().map(|(problem, symbol)| within(problem, symbol)))
    })?;
    let mut builder = Builder::new(&document, findings.ledger.fork());
    let built = builder.begin().and_then(|contents| builder.define(contents));
    built.and_then(|()| builder.finish()).map_err(|problem| vec![*problem])
}

/// Names the function in each of `problems` that the checks of `module` found in its code.
pub fn name_functions(module: &Module<'_>, problems: &mut [Problem]) {
    if !problems.iter().any(|problem| problem.is_error) {
        return;
    }
    let extents = module.functions().filter_map(|(_, global, function)| {
        let last = function.body.as_ref()?.insts.items.iter().map(|inst| inst.offset).max()?;
        Some((global.offset, last, global.name.text()))
    });
    let extents = Vec::from_iter(extents);
    for problem in problems.iter_mut().filter(|problem| problem.is_error) {
        let before = &extents[..extents.partition_point(|extent| extent.0 < problem.offset)];
        let symbol = before.last().filter(|extent| problem.offset <= extent.1).and_then(|it| it.2);
        *problem = within(problem.clone(), symbol);
    }
}

/// Names the function or global in which `problem` is.
fn within(mut problem: Problem, symbol: Option<&[u8]>) -> Problem {
    if let Some(symbol) = symbol {
        problem.message = format!("{}, in `@{}`", problem.message, printable(symbol));
    }
    problem
}

impl<'d, 'a> Builder<'d, 'a> {
    fn new(document: &'d Document<'a>, ledger: Ledger) -> Self {
        let module = Module { texts: Texts::within(document.source), ..Module::default() };
        Self {
            document,
            offset: 0,
            layout: DataLayout::of(&module),
            module,
            ledger,
            allowance: Allowance::new(document.source.len()),
            symbols: Symbols::default(),
            known: Known::default(),
            body: Body::default(),
            locals: Locals::default(),
            nodes: metadata::Nodes::default(),
            units: debug::Units::default(),
            locations: location::Locations::default(),
            carried: restore::Carried::default(),
        }
    }

    /// Does steps 1 and 2, and gives what stands in the module.
    fn begin(&mut self) -> Built<&'d [Operation]> {
        self.carried.is_there = restore::is_lossless(self.document);
        self.prepare()?;
        let contents = self.header()?;
        self.name_symbols(contents)?;
        if self.carried.is_there {
            self.begin_restoring(contents)?;
        }
        Ok(contents)
    }

    /// Makes ready for the document's code.
    fn prepare(&mut self) -> Built {
        self.locals.values.items.clear();
        self.locals.values.items.resize(self.document.code.values.len(), fold::Slot::Unset);
        self.convert_types()
    }

    fn define(&mut self, contents: &'d [Operation]) -> Built {
        contents.iter().try_for_each(|operation| self.top_level(operation))?;
        self.finish_structors()?;
        if self.carried.is_there { self.finish_restoring(contents) } else { Ok(()) }
    }

    fn finish(mut self) -> Built<(Module<'a>, Ledger)> {
        self.merge_named();
        self.finish_units();
        Ok((self.module, self.ledger))
    }

    /// An error at the operation at hand.
    #[cold]
    fn fault(&self, code: Code, message: impl Into<String>) -> Box<Problem> {
        Box::new(Problem::error(code, self.offset, message))
    }

    /// The error for an attribute whose value is not what `key` takes.
    #[cold]
    fn malformed(&self, key: impl AsRef<[u8]>) -> Box<Problem> {
        let key = printable(key.as_ref());
        self.fault(Code::InvalidIr, format!("`{key}` does not take this value"))
    }

    /// The error that `operation` has this `complaint`.
    #[cold]
    fn refusal(&self, operation: &Operation, code: Code, complaint: &str) -> Box<Problem> {
        let name = printable(self.document.text(operation.name));
        Box::new(Problem::error(code, operation.offset(), format!("`{name}` {complaint}")))
    }

    #[cold]
    fn misshapen(&self, operation: &Operation) -> Box<Problem> {
        let complaint = "does not have these operands, successors, results or regions";
        self.refusal(operation, Code::InvalidIr, complaint)
    }

    #[cold]
    fn misplaced(&self, operation: &Operation) -> Box<Problem> {
        let complaint = match operation.code() {
            crate::mlir::dialect::Opcode::Other => "is not an operation of the LLVM dialect",
            _ => "cannot stand here",
        };
        self.refusal(operation, Code::Unsupported, complaint)
    }

    /// Equal strings share an id here, so that equal nodes can be told by their fields.
    fn text(&mut self, text: Text<'a>) -> TextId {
        let (texts, digest) = (&mut self.module.texts, Digest::of(&*text));
        let known = self.known.texts.find(digest, |id| texts[id] == *text);
        known.unwrap_or_else(|| self.known.texts.add(digest, texts.push(text)))
    }
}
