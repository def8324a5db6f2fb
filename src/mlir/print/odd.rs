//! The syntax that no list of steps can say. `mlir::parse` reads each of these.

use super::{Lines, Put};
use crate::mlir::dialect::{Key, Odd};
use crate::mlir::lexical::{append, push_int};
use crate::mlir::op::{Attr, Op, Type, TypeId};
use crate::vocabulary::release::Feature;

impl Lines<'_> {
    pub fn odd(&mut self, odd: Odd, op: &Op) {
        let ops = self.ops;
        match odd {
            Odd::Callee => self.callee(op),
            Odd::Bundles => self.bundles(op),
            Odd::CallType => self.call_type(op),
            Odd::Signature => self.signature(op),
            Odd::VScaleRange => {
                if let Some(Attr::Shared(range)) = ops.property(op, Key::VSCALE_RANGE) {
                    let tables = self.to.text.tables;
                    let Attr::Node(_, bounds) = tables.shared[range].value else { return };
                    self.put(" vscale_range(");
                    self.to.each(&tables.pool.items[bounds.range()], |to, &bound| to.bare(bound));
                    self.put(")");
                }
            }
            Odd::InitialValue => {
                self.put("(");
                ops.property(op, Key::Value).into_iter().for_each(|value| self.to.attr(value));
                self.put(")");
            }
            Odd::GlobalType => {
                if let Some(ty) = ops.property(op, Key::GlobalType)
                    && !matches!(ops.property(op, Key::Value), Some(Attr::String(_)))
                {
                    self.put(" : ");
                    self.to.attr(ty);
                }
            }
            Odd::Indices => self.writer().indices(op),
            Odd::Clauses => {
                for &clause in ops.list(op.operands) {
                    let ty = self.to.type_at(ops.values[clause].ty);
                    self.put(if matches!(ty, Type::Array { .. }) {
                        " (filter "
                    } else {
                        " (catch "
                    });
                    self.typed_values(&[clause]);
                    self.put(")");
                }
            }
            Odd::TypedOperands if ops.list(op.operands).is_empty() => {}
            Odd::TypedOperands => {
                self.put(" ");
                self.typed_values(ops.list(op.operands));
            }
            Odd::Cases => {
                self.put(" [");
                self.cases(op, "\n");
            }
            Odd::Raised(syntax) => self.raised(syntax, op),
            Odd::Targets => {
                self.put(" [");
                for (index, &to) in ops.successors_of(op).iter().enumerate() {
                    self.put(if index == 0 { "\n" } else { ",\n" });
                    self.indent(self.depth);
                    self.successor(to);
                }
                self.close_list();
            }
        }
    }

    fn close_list(&mut self) {
        self.put("\n");
        self.indent(self.depth);
        self.put("]");
    }

    fn callee(&mut self, op: &Op) {
        let ops = self.ops;
        let mut arguments = ops.split_operands(op).0;
        self.put(" ");
        match ops.property(op, Key::Callee).or_else(|| ops.property(op, Key::Intrin)) {
            Some(name) => self.to.attr(name),
            None => {
                self.value(arguments[0]);
                arguments = &arguments[1..];
            }
        }
        self.put("(");
        self.values(arguments);
        self.put(")");
    }

    fn bundles(&mut self, op: &Op) {
        let ops = self.ops;
        let pool = &ops.pool;
        let sizes @ [_, ..] = pool.ints_of(ops.property(op, Key::BundleSizes)) else { return };
        let mut rest = ops.split_operands(op).1;
        self.put(" [");
        self.each(
            pool.items_of(ops.property(op, Key::BundleTags)).iter().zip(sizes),
            |lines, (&tag, &size)| {
                let operands;
                (operands, rest) = rest.split_at(size as usize);
                lines.to.attr(tag);
                lines.put("(");
                if !operands.is_empty() {
                    lines.typed_values(operands);
                }
                lines.put(")");
            },
        );
        self.put("]");
    }

    fn call_type(&mut self, op: &Op) {
        let ops = self.ops;
        let mut arguments = ops.split_operands(op).0;
        self.put(" ");
        if ops.property(op, Key::Callee).or_else(|| ops.property(op, Key::Intrin)).is_none() {
            self.type_of(arguments[0]);
            self.put(", ");
            arguments = &arguments[1..];
        }
        let attributes = ops.pool.items_of(ops.property(op, Key::ArgAttrs));
        self.put("(");
        self.each(arguments.iter().enumerate(), |lines, (index, &argument)| {
            lines.type_of(argument);
            lines.value_attributes(attributes.get(index));
        });
        self.put(") -> ");
        match ops.list(op.results) {
            &[result] => self.result(ops.values[result].ty, op),
            _ => self.put("()"),
        }
    }

    fn signature(&mut self, op: &Op) {
        let ops = self.ops;
        let Some(Attr::Type(ty)) = ops.property(op, Key::FunctionType) else { return };
        let (params, result, variadic) = match self.to.type_at(ty) {
            Type::Function { result, params, variadic } => (params, Some(*result), *variadic),
            Type::Mapping { inputs, results } => (inputs, results.first().copied(), false),
            _ => return,
        };
        let entry = ops.regions_of(op).next().and_then(<[_]>::first);
        let arguments = entry.map_or(&[][..], |&entry| ops.arguments_of(entry));
        let attributes = ops.pool.items_of(ops.property(op, Key::ArgAttrs));
        self.put("(");
        self.each(params.iter().enumerate(), |lines, (index, &param)| {
            match arguments.get(index) {
                Some(argument) => lines.declare(argument.value),
                None => lines.to.ty(param),
            }
            lines.value_attributes(attributes.get(index));
            arguments.get(index).into_iter().for_each(|it| lines.location(it.location));
        });
        if variadic {
            self.put(if params.is_empty() { "..." } else { ", ..." });
        }
        self.put(")");
        if let Some(result) = result.filter(|&result| result != TypeId::VOID) {
            self.put(" -> ");
            self.result(result, op);
        }
    }

    /// Appends `i8` or `(i8 {llvm.signext})`.
    fn result(&mut self, ty: TypeId, op: &Op) {
        let ops = self.ops;
        let attributes @ Some(_) = ops.pool.items_of(ops.property(op, Key::ResAttrs)).first()
        else {
            return self.to.ty(ty);
        };
        self.put("(");
        self.to.ty(ty);
        self.value_attributes(attributes);
        self.put(")");
    }

    #[inline(always)]
    fn value_attributes(&mut self, dict: Option<&Attr>) {
        if let Some(&dict) = dict.filter(|dict| !dict.is_empty_dict()) {
            self.put(" ");
            self.to.attr(dict);
        }
    }

    /// Appends the cases of a switch, with `first` before the first, and closes their list.
    pub fn cases(&mut self, op: &Op, first: &str) {
        let ops = self.ops;
        if let Some(Attr::Dense(cases)) = ops.property(op, Key::CaseValues) {
            let cases = ops.pool.dense[cases];
            let unused = match self.to.type_at(cases.element) {
                Type::Int(width) if self.to.text.style.release.has(Feature::SignedCases) => {
                    128u32.saturating_sub(*width)
                }
                _ => 0,
            };
            let targets = &ops.successors_of(op)[1..];
            for (index, (&bits, &to)) in
                ops.pool.bits[cases.elements.range()].iter().zip(targets).enumerate()
            {
                self.put(if index == 0 { first } else { ",\n" });
                self.indent(self.depth + 1);
                push_int(&mut self.to.out, (bits << unused) as i128 >> unused);
                append!(&mut self.to.out, ": ");
                self.successor(to);
            }
        }
        self.close_list();
    }
}
