//! The longer parts of custom syntax: regions, dictionaries and successors with operands.

use smallvec::SmallVec;

use super::{Lines, Put};
use crate::mlir::op::{Entry, Op, Successor};
use crate::stable_sort::Arrange;

impl Lines<'_> {
    pub fn region_of(&mut self, op: &Op, index: usize) {
        if let Some(blocks @ [_, ..]) = self.ops.regions_of(op).nth(index) {
            self.put(" ");
            self.region(blocks, false);
        }
    }

    #[inline(never)]
    pub fn mixed_dictionary(&mut self, op: &Op, listed: &[usize]) {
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
