//! Prints an operation by its script.

use smallvec::SmallVec;

use super::script::{Action, Cue, Shape};
use super::{Lines, Put};
use crate::mlir::lexical::{push_start, push_symbol};
use crate::mlir::op::{Attr, Entry, Op, Successor};
use crate::stable_sort::Arrange;

impl Lines<'_> {
    /// Appends all between the names of the results and the location.
    #[inline(always)]
    pub fn syntax(&mut self, op: &Op, is_bound: bool) {
        let (text, ops) = (self.to.text, self.ops);
        let (operands, properties) = (ops.list(op.operands), ops.properties_of(op));
        let script = text.scripts.find(Shape::of(op, properties, is_bound), text);
        for cue in &script.cues {
            push_start::<{ Cue::MOST_TEXT }>(&mut self.to.out, &cue.text, cue.len.into());
            let property = |at: u8| &properties[usize::from(at)].1;
            match cue.action {
                Action::Nothing => {}
                Action::Operand(index) => self.value(operands[usize::from(index)]),
                Action::Operands => self.values(operands),
                Action::Successor(index) => {
                    self.successor(ops.successors_of(op)[usize::from(index)])
                }
                Action::Value(at) => self.to.attr(*property(at)),
                Action::Bare(at) => self.to.bare(*property(at)),
                Action::Assigned(at) => self.to.assigned(property(at)),
                Action::Name(at) => {
                    if let &Attr::String(name) = property(at) {
                        push_symbol(&mut self.to.out, &ops.pool.texts[name]);
                    }
                }
                Action::Dictionary => self.mixed_dictionary(op, &script.listed),
                Action::Properties => self.generic_properties(op),
                Action::OperandType(index) => self.type_of(operands[usize::from(index)]),
                Action::ResultType => self.type_of(ops.list(op.results)[0]),
                Action::FunctionType => self.function_type(operands, op),
                Action::Region(index) => {
                    if let Some(blocks @ [_, ..]) = ops.regions_of(op).nth(index.into()) {
                        self.put(" ");
                        self.region(blocks, false);
                    }
                }
                Action::Odd(odd) => self.odd(odd, op),
                Action::Generic => self.generic(op),
            }
        }
    }

    #[inline(never)]
    fn mixed_dictionary(&mut self, op: &Op, listed: &[usize]) {
        let mut entries = SmallVec::<[Entry<'_>; 16]>::new();
        for &at in listed {
            let (key, value) = self.ops.properties_of(op)[at];
            entries.push(Entry { key: key.name().as_bytes(), value });
        }
        entries.extend_from_slice(self.ops.attributes_of(op));
        self.sorted_dict(&mut entries);
    }

    /// Appends a space and a dictionary, unless that is empty.
    #[inline]
    pub fn sorted_dict(&mut self, entries: &mut [Entry<'_>]) {
        if !entries.is_empty() {
            entries.arrange_by_key(|entry| entry.key);
            self.put(" ");
            self.to.dict(entries);
        }
    }

    /// Appends `^to(%a, %b : i32, f64)`.
    pub fn successor(&mut self, to: Successor) {
        self.label(to.block);
        if to.operands.len > 0 {
            self.put("(");
            self.typed_values(self.ops.list(to.operands));
            self.put(")");
        }
    }
}
