//! The parser's state, and how it reports the faults that it can read past.

use std::mem::take;

use nom::Err;
use rustc_hash::FxHashMap;

use super::attribute::Place;
use super::constant::RecentInts;
use super::error::{Parsed, Reason, Stop};
use super::locals::Locals;
use super::token::Input;
use super::types::{RecentTypes, TypeNames};
use super::unit::Unit;
use crate::diag::{Code, Findings, Problem};
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, AttrSetId, Attribute, Body, ConstId, ExprId, Field, MAX_NESTING, MdValue, Metadata,
    NamedStruct, Offset, StructId, Text, TextId, Texts, TypeId, Types,
};

/// More errors than this help nobody.
pub const MAX_ERRORS: usize = 100;

#[derive(Default)]
pub struct Reader<'a> {
    pub source: &'a [u8],
    pub unit: Unit<'a>,
    pub layout: DataLayout,
    pub type_names: TypeNames<'a>,
    /// The function being read. Its vectors are reused, and copied out at their exact size.
    pub body: Body<'a>,
    pub locals: Locals<'a>,
    pub stacks: Stacks<'a>,
    /// The type of each call, by its result and argument types.
    pub signatures: FxHashMap<Box<[TypeId]>, TypeId>,
    pub recent_ints: RecentInts,
    pub recent_types: RecentTypes,
    /// The set that a text starts with, and how much of it that takes.
    pub attribute_spellings: FxHashMap<(Place, &'a [u8]), (AttrSetId, usize)>,
    /// The expression that each list of operations has been.
    pub expression_spellings: FxHashMap<&'a [u8], ExprId>,
    pub in_variadic: bool,
    /// What the last typed pointer pointed to.
    pub pointee: Option<TypeId>,
    pub depth: usize,
    pub syntax_errors: usize,
}

/// What one reader leaves to the next on its thread: its copy of the structs, and grown buffers.
#[derive(Default)]
pub struct Spare<'a> {
    structs: Arena<StructId, NamedStruct<'a>>,
    body: Body<'a>,
    locals: Locals<'a>,
    metadata: Metadata<'a>,
}

/// The items of the lists being read; an inner list lies on top of the one around it.
#[derive(Default)]
pub struct Stacks<'a> {
    pub types: Vec<TypeId>,
    pub constants: Vec<ConstId>,
    pub attributes: Vec<Attribute<'a>>,
    pub items: Vec<MdValue>,
    pub fields: Vec<Field>,
}

/// Keeps `problem` unless there are too many already.
pub fn report(findings: &mut Findings, problem: Problem) {
    if findings.problems.len() < MAX_ERRORS {
        findings.push(problem);
    }
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        let mut reader = Self { source, ..Self::default() };
        reader.unit.module.texts = Texts::within(source);
        reader
    }

    /// A reader for a later stretch of the source, which knows the types and layout read so far.
    pub fn fork(&self, Spare { structs, body, locals, metadata }: Spare<'a>) -> Self {
        let mut fork = Self { body, locals, ..Self::new(self.source) };
        let structs = if structs.is_empty() { self.types().structs.clone() } else { structs };
        fork.unit.module.types = Types { table: self.types().table.clone(), structs };
        fork.unit.module.metadata = metadata;
        fork.unit.shared_types = self.types().table.len();
        fork.layout = self.layout.clone();
        fork.type_names = self.type_names.clone();
        fork
    }

    /// Gives its buffers for the next fork, once its stretch is read. Its unit keeps no spare room.
    pub fn take_buffers(&mut self) -> Spare<'a> {
        let module = &mut self.unit.module;
        let mut metadata = take(&mut module.metadata);
        module.metadata = metadata.take_exact();
        module.globals.items.shrink_to_fit();
        module.texts.shrink_to_fit();
        let (body, locals) = (take(&mut self.body), take(&mut self.locals));
        Spare { structs: Arena::default(), body, locals, metadata }
    }

    /// Ends a fork that has read its stretch without a fault, and so has changed no struct.
    pub fn finish_fork(mut self, spare: &mut Spare<'a>) -> Unit<'a> {
        spare.structs = take(&mut self.unit.module.types.structs);
        self.unit
    }

    #[inline(always)]
    pub fn offset(&self, i: Input<'a>) -> Offset {
        (self.source.len() - i.len()) as Offset
    }

    #[inline(always)]
    pub fn types(&self) -> &Types<'a> {
        &self.unit.module.types
    }

    #[inline]
    pub fn text(&mut self, text: Text<'a>) -> TextId {
        self.unit.module.texts.push(text)
    }

    #[cold]
    pub fn report(&mut self, problem: Problem) {
        report(&mut self.unit.findings, problem);
    }

    #[cold]
    pub fn error(&mut self, code: Code, at: Input<'a>, message: impl Into<String>) {
        self.report(Problem::error(code, self.offset(at), message));
    }

    /// Reports that a rule of LLVM IR is broken.
    #[cold]
    pub fn invalid(&mut self, at: Input<'a>, message: impl Into<String>) {
        self.error(Code::InvalidIr, at, message);
    }

    /// Reports that `what` does not suit `ty`.
    #[cold]
    pub fn unsuited(&mut self, at: Input<'a>, what: &str, ty: TypeId) {
        let message = format!("{what} cannot have type `{}`", self.types().describe(ty));
        self.error(Code::TypeMismatch, at, message);
    }

    /// Reports `what` unless it has the type that it should.
    #[inline]
    pub fn expect_type(&mut self, at: Input<'a>, what: &str, found: TypeId, wanted: TypeId) {
        if found != wanted {
            let [found, wanted] = [found, wanted].map(|ty| self.types().describe(ty));
            let message = format!("{what} has type `{found}`, but `{wanted}` is expected");
            self.error(Code::TypeMismatch, at, message);
        }
    }

    /// Notes a construct that is skipped because LLVM 22 does not have it.
    #[cold]
    pub fn unknown(&mut self, at: Input<'a>, what: &[u8], on: &'static str) {
        let offset = self.offset(at);
        self.unit.findings.ledger.warn(Code::UnknownConstruct, what, on, offset);
    }

    /// Runs `inner` one level deeper.
    #[inline]
    pub fn nested<T>(
        &mut self,
        i: Input<'a>,
        inner: impl FnOnce(&mut Self, Input<'a>) -> Parsed<'a, T>,
    ) -> Parsed<'a, T> {
        if self.depth >= MAX_NESTING {
            return Err(Err::Failure(Stop::at(i, Reason::TooDeep)));
        }
        self.depth += 1;
        let parsed = inner(self, i);
        self.depth -= 1;
        parsed
    }

    /// Whether the token at `i` is the first of its line.
    pub fn starts_line(&self, i: Input<'a>) -> bool {
        let before = self.source[..self.offset(i) as usize].iter().rev();
        before.copied().find(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(|byte| byte == b'\n')
    }
}
