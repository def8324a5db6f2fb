//! Debug records, and the `llvm.dbg.*` calls that become records.

use super::codes::inst as code;
use super::fault::{Result, fail};
use super::function::BodyReader;
use super::instruction::Operation;
use super::part::Slot;
use super::reader::Typed;
use super::stream::Fields;
use crate::ir::{Assignment, ExprId, Inst, InstId, MdValue, Op, Record, TypeId, Value};
use crate::llvm::upgrade::{DebugIntrinsic, with_deref};
use crate::vocabulary::{Flags, RecordKind};

const NOT_A_NODE: &str = "an argument of a debug record is not a node";

/// Each record that names a list gets a copy of it. LLVM's passes stop at 16 values.
const MAX_LIST_LEN: u32 = 1024;

/// What a record's location is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Located {
    Value,
    List,
    Nowhere,
}

impl BodyReader<'_, '_> {
    /// The file has a record behind the instruction that it stands before.
    pub fn debug_record(&mut self, code: u64, mut fields: Fields<'_>) -> Result {
        let next_number = self.next_number();
        let Some(user) = self.body.insts.items.pop() else {
            return fail!("a debug record stands before no instruction");
        };
        // Its id is about to change, so until then it is a value that is not defined yet.
        let result = if user.ty == TypeId::VOID { None } else { self.values.pop() };
        let first = self.body.operands.len();
        let (location, variable) = (self.node(fields.next()?, NOT_A_NODE)?, fields.next()?);
        let kind = match code {
            code::DEBUG_DECLARE => RecordKind::Declare,
            code::DEBUG_DECLARE_VALUE => RecordKind::DeclareValue,
            code::DEBUG_ASSIGN => RecordKind::Assign,
            code::DEBUG_LABEL => RecordKind::Label,
            _ => RecordKind::Value,
        };
        let mut record = self.label_record(kind, variable)?;
        if kind != RecordKind::Label {
            record.expression = self.record_expression(fields.next()?)?;
            let place = match code {
                code::DEBUG_PLAIN_VALUE => {
                    Slot::Local(next_number.wrapping_sub(fields.next()? as u32))
                }
                _ => self.slot(fields.next()?)?,
            };
            record.is_list = self.record_location(place)? == Located::List;
        }
        if kind == RecordKind::Assign {
            let (id, expression) = (fields.next()?, fields.next()?);
            record.assignment = Some(self.assignment(id, fields.next()?, expression)?);
        }
        let op = Op::Record(self.body.records.push(record));
        let inst = self.inst(op, Flags::empty(), TypeId::VOID, first);
        self.body.insts.push(Inst { location: Some(location), ..inst });

        let id: InstId = self.body.insts.push(Inst { offset: self.offset(), ..user });
        self.counted.pop();
        self.counted.push(id);
        if let Some(result) = result {
            self.values.push(Typed { value: Value::Inst(id), ..result });
        }
        if let Some(block) = self.body.blocks.items.last_mut().filter(|_| user.op.is_terminator()) {
            block.insts.len += 1;
            self.block_start += 1;
        }
        fields.end("a debug record")
    }

    pub fn debug_call(
        &mut self,
        intrinsic: DebugIntrinsic,
        arguments: &[u64],
    ) -> Result<Operation> {
        if !std::mem::take(&mut self.bundles).is_empty() {
            let offset = self.offset();
            self.part.findings.ledger.lose("operand bundle", "debug record", offset);
        }
        let mut slots = [0; 6];
        slots.iter_mut().zip(arguments).for_each(|(slot, &it)| *slot = self.slot_of_argument(it));
        let [place, variable, expression, id, address, address_expression] = slots;
        let mut record = match (intrinsic.kind, arguments.len()) {
            (RecordKind::Label, 1) => self.label_record(RecordKind::Label, place)?,
            (kind @ RecordKind::Assign, 6)
            | (kind @ (RecordKind::Value | RecordKind::Declare | RecordKind::DeclareValue), 3) => {
                self.label_record(kind, variable)?
            }
            _ => return fail!("a debug intrinsic has the wrong arguments"),
        };
        if record.kind != RecordKind::Label {
            record.expression = self.record_expression(expression)?;
            record.is_list = self.record_location(self.slot(place)?)? == Located::List;
        }
        if intrinsic.deref {
            let (home, id) = self.part.home_of(&self.module.metadata, record.expression);
            record.expression = self.part.expression(&with_deref(&home.expressions[id]));
        }
        if record.kind == RecordKind::Assign {
            record.assignment = Some(self.assignment(id, address, address_expression)?);
        }
        Ok((Op::Record(self.body.records.push(record)), Flags::empty(), TypeId::VOID))
    }

    /// A record that so far has no more than a label has.
    #[inline(always)]
    fn label_record(&mut self, kind: RecordKind, variable: u64) -> Result<Record> {
        let (variable, expression) = (self.node(variable, NOT_A_NODE)?, ExprId::EMPTY);
        Ok(Record { kind, variable, expression, is_list: false, assignment: None })
    }

    fn assignment(&mut self, id: u64, address: u64, expression: u64) -> Result<Assignment> {
        let address = match self.slot(address)? {
            Slot::List(_) => {
                self.faulty("the address of an assignment is a list", Located::Nowhere)
            }
            address => self.record_location(address)?,
        };
        Ok(Assignment {
            id: self.node(id, NOT_A_NODE)?,
            address_expression: self.record_expression(expression)?,
            has_address: address == Located::Value,
        })
    }

    /// Notes a fault for which LLVM drops all debug info, and yields what will do until then.
    #[cold]
    fn faulty<T>(&mut self, fault: &'static str, stand_in: T) -> T {
        self.part.debug_fault(self.offset(), fault);
        stand_in
    }

    #[inline(always)]
    fn record_expression(&mut self, number: u64) -> Result<ExprId> {
        Ok(match self.slot(number)? {
            Slot::Metadata(MdValue::Expr(expression)) => expression,
            _ => self.faulty("a debug record lacks its `!DIExpression`", ExprId::EMPTY),
        })
    }

    /// The value with this number, whatever its type.
    #[inline(always)]
    pub fn wrapped(&mut self, number: u32) -> Value {
        match self.known(number) {
            Some(found) if found.ty != TypeId::VOID => found.value,
            _ => self.forward(number, None),
        }
    }

    /// Says whether `slot` is a value, which is then an operand.
    #[inline(always)]
    fn push_wrapped(&mut self, slot: Slot) -> bool {
        let value = match slot {
            Slot::Local(number) => self.wrapped(number),
            Slot::Metadata(MdValue::Const(constant)) => Value::Const(constant),
            _ => return false,
        };
        self.push(value);
        true
    }

    /// Its values become operands.
    #[inline(always)]
    fn record_location(&mut self, slot: Slot) -> Result<Located> {
        if self.push_wrapped(slot) { Ok(Located::Value) } else { self.other_location(slot) }
    }

    #[inline(never)]
    fn other_location(&mut self, slot: Slot) -> Result<Located> {
        match slot {
            Slot::List(list) if self.part.lists[list as usize].len > MAX_LIST_LEN => {
                return fail!(Limit: "a `!DIArgList` has more than {MAX_LIST_LEN} values");
            }
            Slot::List(list) => {
                for index in self.part.lists[list as usize].range() {
                    if !self.push_wrapped(self.slot(self.part.listed[index])?) {
                        return fail!("a `!DIArgList` holds what is no value");
                    }
                }
                return Ok(Located::List);
            }
            Slot::Metadata(MdValue::Node(node)) => {
                let (home, node) = self.part.home_of(&self.module.metadata, node);
                if home.tuple(MdValue::Node(node)) == Some(&[]) {
                    return Ok(Located::Nowhere);
                }
            }
            _ => {}
        }
        Ok(self.faulty("the location of a debug record is not a value", Located::Nowhere))
    }
}
