//! Variables of modules and common blocks, which a debugger would not find where they are.
//!
//! In bytecode, a module lies in a copy of its unit, and a common block in no function.

use super::rewriter::Rewriter;
use crate::diag::Lost;
use crate::ir::{MdId, MdValue};
use crate::vocabulary::Weight::{Degrades, Hint};
use crate::vocabulary::{DiField, DiKind};

impl Rewriter<'_, '_> {
    /// Where the exporter would find no unit through a common block, a member moves out of it.
    pub(super) fn leave_common_block(&mut self, variable: MdId) {
        let scope = self.node(variable).node(DiField::Scope);
        let Some(block) = scope.filter(|_| self.is(scope, DiKind::CommonBlock)) else { return };
        let around = self.node(block).get(DiField::Scope);
        if self.setting.is_bytecode || !self.is(around.as_node(), DiKind::Subprogram) {
            self.lose(Lost::Field(DiField::Scope), variable, variable, Degrades);
            self.edit(variable, &[(DiField::Scope, around)]);
        }
    }

    /// No name in C or C++ has a module in it, so gdb would not search one in another unit.
    pub(super) fn leave_module_of_c(&mut self, variable: MdId, unit: MdId) {
        if self.is_in_copy(variable) && self.is_c_like(unit) {
            self.lose(Lost::Field(DiField::Scope), variable, variable, Hint);
            self.edit(variable, &[(DiField::Scope, MdValue::Node(unit))]);
        }
    }

    /// Whether a variable of a module can be found only in the unit that uses it.
    pub(super) fn needs_own_unit(&self, variable: MdId) -> bool {
        self.is_in_copy(variable)
            && (self.node(variable).small(DiField::IsLocal) != 0
                || self.renamed.contains(&variable))
    }

    /// Whether an import in `function` can go on naming the definition of a module's variable. One
    /// that renames it must, since gdb would look for a symbol of the new name; that variable is
    /// noted as `renamed`.
    pub(super) fn keeps_definition(&mut self, import: MdId, function: MdId) -> bool {
        let variable = self.node(import).node(DiField::Entity);
        let Some(variable) = variable.filter(|&it| self.is_in_copy(it)) else { return false };
        let renames = !self.name(import).is_empty();
        self.renamed.extend(renames.then_some(variable));
        renames || self.node(function).node(DiField::Unit).is_some_and(|it| self.is_c_like(it))
    }

    /// The import of a module hides each name that it renames. gdb takes that name from the
    /// variable, whose own will be qualified, so a second rename has a declaration with the plain one.
    pub(super) fn hide_renamed(&mut self, import: MdId) {
        let mut more = Vec::new();
        for rename in self.list(import, DiField::Elements).iter().filter_map(|it| it.as_node()) {
            let variable = self.node(rename).node(DiField::Entity);
            if variable.is_some_and(|it| self.is_in_copy(it)) && !self.name(rename).is_empty() {
                let name = self.prefixed_name(b".".into(), rename);
                let second = self.copy(rename, &[(DiField::Name, name)]);
                self.import_declaration(second);
                more.push(MdValue::Node(second));
            }
        }
        self.append(import, DiField::Elements, more);
    }

    fn is_in_copy(&self, variable: MdId) -> bool {
        self.setting.is_bytecode
            && self.is(Some(variable), DiKind::GlobalVariable)
            && self.is(self.node(variable).node(DiField::Scope), DiKind::Module)
    }
}
