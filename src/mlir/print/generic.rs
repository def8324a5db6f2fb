//! The generic syntax, which needs nothing of a row but its name and its properties.

use smallvec::SmallVec;

use super::{Lines, Put, Style};
use crate::mlir::dialect::{Key, Property};
use crate::mlir::lexical::{append, push_string};
use crate::mlir::op::{Attr, Entry, Op};

impl Lines<'_> {
    pub fn generic(&mut self, op: &Op) {
        self.generic_head(op);
        if op.regions.len > 0 {
            self.put(" (");
            self.each(self.ops.regions_of(op), |lines, blocks| lines.region(blocks, true));
            self.put(")");
        }
        self.generic_tail(op);
    }

    /// Appends all that goes before the regions.
    pub fn generic_head(&mut self, op: &Op) {
        let ops = self.ops;
        push_string(&mut self.to.out, ops.name_of(op));
        self.put("(");
        self.values(&ops.all_operands(op));
        self.put(")");
        if op.successors.len > 0 {
            self.put("[");
            self.each(ops.successors_of(op), |lines, to| lines.label(to.block));
            self.put("]");
        }
        self.generic_properties(op);
    }

    /// Appends all that goes between the regions and the location.
    pub fn generic_tail(&mut self, op: &Op) {
        let mut entries = SmallVec::<[Entry<'_>; 4]>::from_slice(self.ops.attributes_of(op));
        self.sorted_dict(&mut entries);
        self.put(" : ");
        let operands = self.ops.all_operands(op);
        self.writer().function_type(&operands, op);
    }

    /// Appends ` <{a = 1}>`, if there are any.
    pub fn generic_properties(&mut self, op: &Op) {
        let Style { release, stock, generic } = self.to.text.style;
        let mut properties = self.ops.all_properties(op, release);
        if !stock && !generic {
            properties.retain(|(_, property)| !matches!(property, Property::Default(_)));
        }
        if properties.is_empty() {
            return;
        }
        self.put(" <{");
        self.to.each(properties, |to, (key, property): (Key, Property)| match property {
            Property::Given(Attr::Unit) => to.put(key.name()),
            Property::Given(value) | Property::Default(value) => {
                append!(&mut to.out, key.name(), " = ");
                to.attr(value);
            }
            Property::Sizes(sizes) => {
                append!(
                    &mut to.out,
                    key.name(),
                    " = array<i32",
                    if sizes.is_empty() { "" } else { ": " }
                );
                to.each(sizes, |to, size| append!(&mut to.out, size));
                to.put(">");
            }
        });
        self.put("}>");
    }
}
