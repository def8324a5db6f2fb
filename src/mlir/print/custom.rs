//! Follows the steps of a row's custom syntax.

use smallvec::SmallVec;

use super::{Lines, Put};
use crate::arrange::Arrange;
use crate::mlir::dialect::{Key, RESULT, Step};
use crate::mlir::lexical::{append, push_start, push_symbol};
use crate::mlir::op::{Attr, Entry, Op, Successor, ValueId};

/// An operation that is being printed.
pub struct Cursor<'o> {
    pub op: &'o Op,
    pub operands: &'o [ValueId],
    properties: &'o [(Key, Attr)],
    /// The [`Key::bit`] of each of them.
    keys: u64,
    /// A bit for each of `properties` that has been printed.
    printed: u128,
}

impl Cursor<'_> {
    /// The property, which the dictionary then leaves out.
    #[inline]
    pub fn take(&mut self, key: Key) -> Option<Attr> {
        let at = self.find(key)?;
        self.printed |= 1 << at;
        Some(self.properties[at].1)
    }

    #[inline(always)]
    fn find(&self, key: Key) -> Option<usize> {
        if self.keys & key.bit() == 0 {
            return None;
        }
        self.properties.iter().position(|property| property.0 == key)
    }

    #[inline]
    fn is_done(&self) -> bool {
        self.printed == (1 << self.properties.len()) - 1
    }
}

impl Lines<'_> {
    #[inline(always)]
    pub fn custom(&mut self, op: &Op) {
        let (operands, properties) = (self.ops.list(op.operands), self.ops.properties_of(op));
        let keys = properties.iter().fold(0, |keys, property| keys | property.0.bit());
        self.follow(op.row.syntax, &mut Cursor { op, operands, properties, keys, printed: 0 });
    }

    fn follow(&mut self, steps: &[Step], at: &mut Cursor<'_>) {
        let ops = self.ops;
        for step in steps {
            match *step {
                Step::Text(ref token) if token.text.len() <= token.padded.len() => {
                    push_start::<8>(&mut self.to.out, &token.padded, token.text.len());
                }
                Step::Text(ref token) => self.put(token.text),
                Step::Flag(key, word) => {
                    if at.take(key).is_some() {
                        self.put(" ");
                        self.put(word);
                    }
                }
                Step::If(key, steps) if at.find(key).is_some() => self.follow(steps, at),
                Step::If(..) => {}
                Step::Since(first, newer, older) => {
                    self.follow(
                        if self.to.text.style.release >= first { newer } else { older },
                        at,
                    );
                }
                Step::Operand(index) => {
                    self.space();
                    self.value(at.operands[index]);
                }
                Step::Operands if at.operands.is_empty() => {}
                Step::Operands => {
                    self.space();
                    self.values(at.operands);
                }
                Step::Successor(index) => {
                    self.put(" ");
                    self.successor(ops.successors_of(at.op)[index]);
                }
                Step::Value(key) | Step::Bare(key) | Step::Glued(key) | Step::Quoted(key) => {
                    if let Some(value) = at.take(key) {
                        self.property(step, value);
                    }
                }
                Step::Name => {
                    if let Some(Attr::String(name)) = at.take(Key::SymName) {
                        self.put(" ");
                        push_symbol(&mut self.to.out, &ops.pool.texts[name]);
                    }
                }
                Step::Attributes(_) | Step::KeyedAttributes
                    if at.is_done() && at.op.attributes.len == 0 => {}
                Step::Attributes(later) => self.leftover_attributes(at, later),
                Step::KeyedAttributes => {
                    self.put(" attributes");
                    self.leftover_attributes(at, &[]);
                }
                Step::Properties => {
                    self.generic_properties(at.op);
                    at.printed = (1 << at.properties.len()) - 1;
                }
                Step::Type(places) => {
                    self.put(" ");
                    self.type_of(match places[0] {
                        RESULT => ops.list(at.op.results)[0],
                        operand => at.operands[operand],
                    });
                }
                Step::FunctionType => {
                    self.put(" ");
                    self.function_type(at.operands, at.op);
                }
                Step::Region(index) => {
                    if let Some(blocks @ [_, ..]) = ops.regions_of(at.op).nth(index) {
                        self.put(" ");
                        self.region(blocks, false);
                    }
                }
                Step::Odd(odd) => self.odd(odd, at),
            }
        }
    }

    fn property(&mut self, step: &Step, value: Attr) {
        match step {
            Step::Glued(_) => self.to.bare(value),
            Step::Quoted(_) => {
                self.put(" \"");
                self.to.bare(value);
                self.put("\"");
            }
            Step::Bare(_) => {
                self.space();
                self.to.bare(value);
            }
            _ => {
                self.space();
                self.to.attr(value);
            }
        }
    }

    fn leftover_attributes(&mut self, at: &Cursor<'_>, later: &[Key]) {
        let mut entries = SmallVec::<[Entry<'_>; 16]>::new();
        for (index, &(key, value)) in at.properties.iter().enumerate() {
            if at.printed & 1 << index == 0 && later.iter().all(|&other| other != key) {
                entries.push(Entry { key: key.name().as_bytes(), value });
            }
        }
        if at.op.attributes.len > 0 {
            entries.extend_from_slice(self.ops.attributes_of(at.op));
            return self.sorted_dict(&mut entries);
        }
        let entries @ [_, ..] = &mut entries[..] else { return };
        if !entries.is_sorted_by(|a, b| a.key[0] < b.key[0]) {
            entries.arrange_by_key(|entry| entry.key);
        }
        // No property's name needs quotes.
        self.put(" {");
        self.to.each(entries, |to, entry| {
            append!(&mut to.out, entry.key);
            to.assigned(entry.value);
        });
        self.put("}");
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
