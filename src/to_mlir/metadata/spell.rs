//! Appends a plan's answers to the text of an operation.

use super::Plan;
use crate::emit::text::{append, push_list, push_string};
use crate::ir::{Body, GlobalId, MdId, MdValue, Op};
use crate::mlir::metadata::{Alias, FileName, Location, Record, Value};
use crate::to_mlir::placement::{Expression, Placed, PlacedKind};
use crate::vocabulary::MdKind;
use crate::vocabulary::dialect_metadata::NamedMd;
use crate::vocabulary::release::Feature;

impl Plan<'_> {
    #[inline]
    fn push_location(&self, out: &mut Vec<u8>, alias: Option<Alias>) {
        if let Some(alias) = alias {
            append!(out, " loc(");
            self.names.push(out, alias);
            out.push(b')');
        }
    }

    #[inline]
    pub fn location(&self, out: &mut Vec<u8>, location: Option<MdId>) {
        self.push_location(out, self.location_of(location));
    }

    pub fn function_location(&self, out: &mut Vec<u8>, function: GlobalId) {
        self.push_location(out, self.location_of_function(function));
    }

    pub fn global_location(&self, out: &mut Vec<u8>, global: GlobalId) {
        let Some((file, line)) = self.declaration_of(global) else {
            return self.location(out, None);
        };
        append!(out, " loc(");
        let file = &FileName::new(file);
        self.names.push_location(out, &Location::Position { file, line, column: 0 });
        out.push(b')');
    }

    pub fn global_expressions(&self, out: &mut Vec<u8>, global: GlobalId) -> bool {
        let mut all = self.expressions_of(global).peekable();
        let Some(&first) = all.peek() else { return false };
        if self.options.mlir_version.has(Feature::ManyGlobalExpressions) {
            push_list(out, all, |out, alias| self.names.push(out, alias));
        } else {
            self.names.push(out, first);
        }
        true
    }

    #[inline]
    pub fn attachment(&self, out: &mut Vec<u8>, kind: MdKind, value: MdValue) -> bool {
        let Some(alias) = self.attribute_of(kind, value) else { return false };
        match kind {
            MdKind::Tbaa => push_list(out, [alias], |out, alias| self.names.push(out, alias)),
            _ => self.names.push(out, alias),
        }
        true
    }

    pub fn alias_scope(&self, out: &mut Vec<u8>, list: MdValue) -> bool {
        self.declared_scope(list).inspect(|&scope| self.names.push(out, scope)).is_some()
    }

    #[inline]
    pub fn record(&self, out: &mut Vec<u8>, body: &Body<'_>, placed: &Placed) {
        let Op::Record(record) = body.insts[placed.source].op else { return };
        let name = match placed.kind {
            PlacedKind::Value => "llvm.intr.dbg.value ",
            PlacedKind::Declare => "llvm.intr.dbg.declare ",
            PlacedKind::Label => "llvm.intr.dbg.label ",
        };
        append!(out, name);
        if let Some(subject) = self.subject(body.records[record].variable) {
            self.names.push(out, subject);
        }
        match &placed.expression {
            Expression::Original(id) => {
                if let Some(alias) = self.expression(*id) {
                    out.push(b' ');
                    self.names.push(out, alias);
                }
            }
            Expression::Rewritten(operations) if operations.is_empty() => {}
            Expression::Rewritten(operations) => {
                out.push(b' ');
                self.names.push_record(out, &Record::of(Value::Expression(operations)));
            }
        }
        if placed.kind != PlacedKind::Label {
            append!(out, " = ");
        }
    }

    pub fn module_attributes(&self, out: &mut Vec<u8>) {
        for (kind, strings) in &self.module_level.attributes {
            append!(out, ", ", kind.mlir(), " = ");
            match kind {
                NamedMd::DependentLibraries => push_list(out, strings.iter().copied(), push_string),
                _ => push_string(out, strings[0]),
            }
        }
    }

    pub fn module_ops(&self, out: &mut Vec<u8>) {
        for options in &self.module_level.linker_options {
            append!(out, "  llvm.linker_options ");
            push_list(out, options.iter().copied(), push_string);
            out.push(b'\n');
        }
        if !self.module_level.flags.is_empty() {
            append!(out, "  llvm.module_flags ");
            push_list(out, &self.module_level.flags, |out, it| self.names.push_record(out, it));
            out.push(b'\n');
        }
    }
}
