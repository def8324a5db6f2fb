//! The state of converting one global, and the steps that every operation takes.
//!
//! An operation's operands are mapped before any of its properties is set, since mapping a
//! constant for the first time pushes operations of its own.

use std::sync::LazyLock;

use super::body::Buffers;
use super::carry::Carrying;
use super::context::Context;
use super::edges::Edges;
use super::leftovers::Leftovers;
use super::values::ValueMap;
use crate::analysis::Cfg;
use crate::diag::{Code, Findings, Problem};
use crate::ir::{Body, GlobalId, GlobalKind, MdId, Module, TypeId, Value};
use crate::mlir::dialect::{Key, Row};
use crate::mlir::op::{Attr, Location, Op, OpId, Ops, ValueId};

/// Converts globals one at a time, reusing its buffers.
pub struct Writer<'c> {
    pub cx: &'c Context<'c>,
    pub module: &'c Module<'c>,
    pub findings: Findings,
    /// Empty while an initializer is converted.
    pub body: &'c Body<'c>,
    /// The global being converted.
    pub global: GlobalId,
    pub ops: Ops<'c>,
    /// The operations that make constants, which go before all others.
    pub prelude: Vec<OpId>,
    pub values: ValueMap,
    pub edges: Edges,
    pub buffers: Buffers,
    /// Of the body that has just been converted.
    pub cfg: Option<Cfg>,
    pub left: Leftovers<'c>,
    /// The intrinsics that a guard calls plainly, and that nothing else declares.
    pub undeclared: Vec<GlobalId>,
    /// Whether the function has debug info, so that a missing location must be spelled out.
    pub located: bool,
    pub carrying: Carrying,
}

static NO_BODY: LazyLock<Body<'static>> = LazyLock::new(Body::default);

impl<'c> Writer<'c> {
    pub fn new(cx: &'c Context<'c>, findings: Findings) -> Self {
        Self {
            cx,
            module: cx.module,
            findings,
            body: &NO_BODY,
            global: GlobalId::at(0),
            ops: Ops::default(),
            prelude: Vec::new(),
            values: ValueMap::default(),
            edges: Edges::default(),
            buffers: Buffers::default(),
            cfg: None,
            undeclared: Vec::new(),
            left: Leftovers::default(),
            located: false,
            carrying: Carrying::default(),
        }
    }

    /// Fills [`Self::ops`] afresh with the operation for a global of any kind.
    pub fn global(&mut self, id: GlobalId) -> OpId {
        (self.global, self.body, self.located) = (id, &NO_BODY, false);
        self.ops.clear();
        self.ops.expect(self.module.globals[id].body().map_or(0, |body| body.insts.len()));
        self.values.clear();
        self.prelude.clear();
        match &self.cx.carrier {
            Some(carrier) => self.carried_global(carrier),
            None => self.own_operation(),
        }
    }

    /// The dialect's operation for the global in hand.
    pub fn own_operation(&mut self) -> OpId {
        let global = &self.module.globals[self.global];
        match global.kind {
            GlobalKind::Function(ref function) => self.function(global, function),
            GlobalKind::Variable(ref variable) => self.variable(global, variable),
            GlobalKind::Alias(aliasee) => self.alias(global, aliasee),
            GlobalKind::IFunc(resolver) => self.ifunc(global, resolver),
        }
    }

    /// Reports a construct that has no form, and that `legalize` should have found first.
    #[cold]
    pub fn refuse(&mut self, construct: &str) {
        let (release, name) = (self.cx.release as u32, &self.module.globals[self.global].name);
        let message = format!("{construct} has no form in MLIR {release}, in `@{name}`");
        let offset = self.left.site.offset(self.module);
        self.findings.push(Problem::error(Code::Unsupported, offset, message));
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    /// Starts an operation on `operands`.
    #[inline(always)]
    pub fn start(&mut self, row: &'static Row, operands: &[Value]) -> Op {
        // Making a constant adds lists, so this one takes its place first.
        let list = self.ops.new_list(operands.iter().map(|_| ValueId::at(0)));
        for (index, &operand) in operands.iter().enumerate() {
            self.ops.lists[list.first as usize + index] = self.value(operand);
        }
        Op { operands: list, ..Op::new(row) }
    }

    /// Ends an operation, with all that its row can hold of the construct in hand.
    #[inline(always)]
    pub fn finish(&mut self, mut op: Op, result: Option<ValueId>, location: Location) -> OpId {
        if !self.left.is_empty() {
            self.take_by_row(op.row);
            if self.left.has_custom() {
                self.take_target_marks();
            }
        }
        if let Some(result) = result {
            op.results = self.ops.new_list([result]);
        }
        self.ops.push(Op { location, ..op })
    }

    /// The location for a `!dbg`. Without one, MLIR's parser gives an operation its place in the
    /// MLIR file, and the exporter takes that for a line of the function's source.
    #[inline(always)]
    pub fn location(&self, location: Option<MdId>) -> Location {
        match self.cx.meta.location_of(location) {
            Some(alias) => Location::Alias(alias),
            None if self.located => Location::Unknown,
            None => Location::None,
        }
    }

    /// The location of what has none in LLVM either. Only `mlir-translate` spells it out.
    #[inline]
    pub fn no_location(&self) -> Location {
        self.cx.meta.location_of(None).map_or(Location::None, Location::Alias)
    }

    #[inline]
    pub fn symbol(&mut self, global: GlobalId) -> Attr {
        self.ops.pool.symbol(&*self.cx.symbols[global])
    }

    #[inline]
    pub fn set_symbol(&mut self, key: Key, global: GlobalId) {
        let symbol = self.symbol(global);
        self.ops.set(key, symbol);
    }

    pub fn set_string(&mut self, key: Key, text: &'c [u8]) {
        let string = self.ops.pool.string(text);
        self.ops.set(key, string);
    }

    pub fn set_unit(&mut self, key: Key, is_set: bool) {
        if is_set {
            self.ops.set(key, Attr::Unit);
        }
    }

    /// Sets an enumerated property by its keyword.
    pub fn set_case(&mut self, key: Key, word: &str) {
        key.case(word).into_iter().for_each(|case| self.ops.set(key, case));
    }
}
