//! The syntax of `func`, `cf` and `scf` that no list of steps can say.

use super::{Lines, Put};
use crate::mlir::dialect::Key;
use crate::mlir::dialect::raised::Syntax;
use crate::mlir::lexical::append;
use crate::mlir::op::{Attr, Op};

impl Lines<'_> {
    pub fn raised(&mut self, syntax: Syntax, op: &Op) {
        let ops = self.ops;
        match syntax {
            Syntax::Visibility => {
                if let Some(Attr::String(word)) = ops.property(op, Key::SymVisibility) {
                    append!(&mut self.to.out, " ", &ops.pool.texts[word][..]);
                }
            }
            Syntax::Counting => self.counting(op),
            Syntax::Results if op.results.len == 0 => {}
            Syntax::Results => {
                self.put(" -> (");
                self.types_of(ops.list(op.results));
                self.put(")");
            }
            Syntax::Else => {
                if let Some(blocks @ [_, ..]) = ops.regions_of(op).nth(1) {
                    self.put(" else ");
                    self.region(blocks, false);
                }
            }
            Syntax::Cases => {
                self.put(" [\n");
                self.indent(self.depth + 1);
                self.put("default: ");
                self.successor(ops.successors_of(op)[0]);
                self.cases(op, ",\n");
            }
        }
    }

    fn counting(&mut self, op: &Op) {
        let ops = self.ops;
        let Some(&[body]) = ops.regions_of(op).next() else { return };
        let ([counter, carried @ ..], [from, to, step, firsts @ ..]) =
            (ops.arguments_of(body), ops.list(op.operands))
        else {
            return;
        };
        for (word, value) in
            [(" ", counter.value), (" = ", *from), (" to ", *to), (" step ", *step)]
        {
            self.put(word);
            self.value(value);
        }
        if !carried.is_empty() {
            self.put(" iter_args(");
            self.each(carried.iter().zip(firsts), |lines, (argument, &first)| {
                lines.value(argument.value);
                lines.put(" = ");
                lines.value(first);
            });
            self.put(")");
        }
    }
}
