//! Debug records, and the `llvm.dbg.*` calls that become records.

use std::cell::Cell;

use nom::Parser;

use super::error::Parsed;
use super::instruction::Operation;
use super::state::Reader;
use super::token::{
    Input, ROUND, after, after_keyword, comma, keyword, list, peek, punct, skip, symbol, term,
    uint64,
};
use super::unit::{OpenAttrList, OpenExpression, References};
use crate::ascii::Prefix;
use crate::diag::Code;
use crate::ir::{Assignment, ExprId, Inst, MdId, MdValue, Node, Op, Record, RecordId, Run, TypeId};
use crate::llvm::upgrade::{DebugIntrinsic, with_deref};
use crate::vocabulary::{Flags, RecordKind};

impl DebugIntrinsic {
    /// Takes the name of one, if that is next.
    #[inline]
    pub fn callee(i: Input<'_>) -> Option<(Input<'_>, Self)> {
        if !i.starts(b"@llvm.dbg.") && !i.starts(b"@\"llvm.dbg.") {
            return None;
        }
        let (i, name) = symbol(b'@', i).ok()?;
        Some((i, Self::named(name.text()?)?))
    }
}

fn label_record(label: MdId) -> Record {
    let (kind, expression) = (RecordKind::Label, ExprId::EMPTY);
    Record { kind, variable: label, expression, is_list: false, assignment: None }
}

/// How a record's location was written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Located {
    Value,
    List,
    Nowhere,
}

impl<'a> Reader<'a> {
    /// Notes a fault for which LLVM drops all debug info.
    #[cold]
    pub fn debug_fault(&mut self, at: Input<'a>, fault: &'static str) {
        let offset = self.offset(at);
        self.unit.debug_fault.get_or_insert((offset, fault));
    }

    /// A node for a faulty record to refer to until it is dropped.
    #[cold]
    fn stand_in(&mut self, at: Input<'a>) -> MdId {
        References::own(self.unit.module.metadata.add(Node::Tuple(&[]), false, self.offset(at)))
    }

    /// Rule `debug_record`.
    #[inline(never)]
    pub fn debug_record(&mut self, start: Input<'a>) -> Parsed<'a, ()> {
        let kind = |word: &[u8]| RecordKind::from_ll(word.behind(b"dbg_")?);
        let (i, kind) = match start.behind(b"#dbg_value").filter(|i| peek(i) == b'(') {
            Some(i) => (i, RecordKind::Value),
            None => term("a kind of debug record", kind)(skip(&start[1..]))?,
        };
        let first = self.body.operands.len();
        let (i, ()) = punct(b'(')(i)?;
        let (i, record) = self.record_arguments(i, DebugIntrinsic { kind, deref: false }, comma)?;
        let (i, ()) = comma(i)?;
        let (i, location) = self.record_node(i)?;
        let (i, ()) = punct(b')')(i)?;
        self.body.insts.push(Inst {
            op: Op::Record(record),
            flags: Flags::empty(),
            ty: TypeId::VOID,
            operands: Run::between(first, self.body.operands.len()),
            attachments: Run::default(),
            location: Some(location),
            name: None,
            offset: self.offset(start),
        });
        Ok((i, ()))
    }

    /// Rule `debug_call`, behind the callee.
    pub fn debug_call(
        &mut self,
        at: Input<'a>,
        intrinsic: DebugIntrinsic,
    ) -> Parsed<'a, Operation> {
        let (i, record) = self.debug_call_arguments(at, intrinsic).or_else(|stop| {
            // If they are arguments at all, LLVM reads on and then drops the debug info.
            let (i, ()) = list(ROUND, at, |i| self.plain_argument(i)).map_err(|_| stop)?;
            self.debug_fault(at, "a debug intrinsic has the wrong arguments");
            let variable = self.stand_in(at);
            Ok((i, self.body.records.push(label_record(variable))))
        })?;
        let (i, ()) = self.function_attributes(i, &mut OpenAttrList::default())?;
        // A record has no bundles, and LLVM too forgets them.
        let lengths = (self.body.operands.len(), self.body.bundles.len());
        let (i, bundles) = self.bundles(i)?;
        if bundles.len > 0 {
            let at = self.offset(at);
            self.unit.findings.ledger.lose("operand bundle", "debug record", at);
            self.body.operands.truncate(lengths.0);
            self.body.bundles.truncate(lengths.1);
        }
        Ok((i, Operation::new(Op::Record(record), TypeId::VOID)))
    }

    fn debug_call_arguments(
        &mut self,
        i: Input<'a>,
        intrinsic: DebugIntrinsic,
    ) -> Parsed<'a, RecordId> {
        let first = self.body.operands.len();
        let (i, _) = (punct(b'('), keyword("metadata")).parse(i)?;
        // Before LLVM 6, `llvm.dbg.value` had an offset as its second argument.
        let offset = Cell::new(None);
        let separator = |i| {
            let (mut i, ()) = comma(i)?;
            if let Some(at) = after_keyword("i64", i) {
                let (rest, bytes) = uint64(at)?;
                offset.set(Some((at, bytes)));
                (i, ()) = comma(rest)?;
            }
            keyword("metadata")(i)
        };
        let (i, record) = self.record_arguments(i, intrinsic, separator)?;
        if let Some((at, 1..)) = offset.get() {
            // No expression says the same, so the value is lost.
            let at = self.offset(at);
            self.unit.findings.ledger.warn(Code::LostDebugInfo, "offset", "llvm.dbg.value", at);
            self.body.operands.truncate(first);
            self.body.records[record].is_list = false;
        }
        punct(b')').map(|()| record).parse(i)
    }

    /// Rule `record_arguments`, with `separator` between them.
    #[inline(always)]
    fn record_arguments(
        &mut self,
        i: Input<'a>,
        DebugIntrinsic { kind, deref }: DebugIntrinsic,
        separator: impl Fn(Input<'a>) -> Parsed<'a, ()>,
    ) -> Parsed<'a, RecordId> {
        if kind == RecordKind::Label {
            let (i, variable) = self.record_node(i)?;
            return Ok((i, self.body.records.push(label_record(variable))));
        }
        let (i, located) = self.record_location(i)?;
        let (i, variable) = self.record_node(separator(i)?.0)?;
        let (mut i, expression) = self.record_expression(separator(i)?.0, deref)?;
        let mut assignment = None;
        if kind == RecordKind::Assign {
            let (rest, id) = self.record_node(separator(i)?.0)?;
            let (at, first) = (separator(rest)?.0, self.body.operands.len());
            let (rest, address) = self.record_location(at)?;
            if address == Located::List {
                self.debug_fault(at, "the address of an assignment is a list");
                self.body.operands.truncate(first);
            }
            let address_expression;
            (i, address_expression) = self.record_expression(separator(rest)?.0, false)?;
            let has_address = address == Located::Value;
            assignment = Some(Assignment { id, address_expression, has_address });
        }
        let is_list = located == Located::List;
        Ok((i, self.body.records.push(Record { kind, variable, expression, is_list, assignment })))
    }

    /// Rule `record_location`. Its values become operands.
    #[inline(always)]
    fn record_location(&mut self, at: Input<'a>) -> Parsed<'a, Located> {
        match peek(at) {
            b'!' => self.metadata_location(at),
            _ => self.typed_operand(at).map(|(i, _)| (i, Located::Value)),
        }
    }

    fn metadata_location(&mut self, at: Input<'a>) -> Parsed<'a, Located> {
        if let Some(i) = after_keyword("!DIArgList", at) {
            let (i, ()) = list(ROUND, i, |i| self.typed_operand(i).map(|(i, _)| (i, ())))?;
            return Ok((i, Located::List));
        }
        if let Some(i) = after(b'!', at).and_then(|i| after(b'{', i)).and_then(|i| after(b'}', i)) {
            return Ok((i, Located::Nowhere));
        }
        let (i, value) = self.metadata(at)?;
        match value {
            // Only an empty tuple is right, which is known once the number is.
            MdValue::Node(node) => self.unit.empty_locations.push((node, self.offset(at))),
            _ => self.debug_fault(at, "the location of a debug record is not a value"),
        }
        Ok((i, Located::Nowhere))
    }

    #[inline(always)]
    fn record_node(&mut self, at: Input<'a>) -> Parsed<'a, MdId> {
        let (i, value) = self.metadata(at)?;
        let node = value.as_node().unwrap_or_else(|| {
            self.debug_fault(at, "an argument of a debug record is not a node");
            self.stand_in(at)
        });
        Ok((i, node))
    }

    #[inline(always)]
    fn record_expression(&mut self, at: Input<'a>, deref: bool) -> Parsed<'a, ExprId> {
        match at.behind(b"!DIExpression()") {
            Some(i) if !deref => Ok((skip(i), ExprId::EMPTY)),
            _ => self.any_record_expression(at, deref),
        }
    }

    fn any_record_expression(&mut self, at: Input<'a>, deref: bool) -> Parsed<'a, ExprId> {
        let (i, value) = self.metadata(at)?;
        let expression = match value {
            MdValue::Expr(expression) if deref => {
                let expressions = &mut self.unit.module.metadata.expressions;
                expressions.intern(with_deref(&expressions[expression]))
            }
            MdValue::Expr(expression) => expression,
            MdValue::Node(node) => {
                let offset = self.offset(at);
                self.unit.references.open_expression(OpenExpression { node, deref, offset })
            }
            _ => {
                self.debug_fault(at, "a debug record lacks its `!DIExpression`");
                ExprId::EMPTY
            }
        };
        Ok((i, expression))
    }
}
