//! What a compile unit lists: its global variables and its imports.
//!
//! MLIR's exporter lists a variable only if its scope is the unit, or a module, common block or
//! subprogram of the unit. Any other would get no DWARF.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Language;
use super::rewriter::{MAX_CHAIN, Rewriter};
use crate::diag::Lost;
use crate::ir::{Attachment, AttachmentKind, ExprId, GlobalId, MdId, MdValue};
use crate::vocabulary::Weight::{Degrades, Hint};
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{DiField, DiKind, MdKind};

const DEBUG: AttachmentKind = AttachmentKind::Known(MdKind::Dbg);

impl Rewriter<'_, '_> {
    /// `units` is not empty.
    pub(super) fn place_globals(&mut self, units: &[MdId]) {
        let mut listed = FxHashMap::default();
        for &unit in units {
            listed.extend(self.list(unit, DiField::Globals).into_iter().map(|it| (it, unit)));
        }
        let variables = self.module.globals.iter().filter(|(_, it)| it.function().is_none());
        let attached = Vec::from_iter(variables.flat_map(|(global, it)| {
            it.attachments.iter().filter(|it| it.kind == DEBUG).map(move |it| (global, it.value))
        }));
        let has_anchors = self.setting.version.has(Feature::ManyGlobalExpressions);
        let mut anchored = FxHashSet::default();
        let mut added: IndexMap<MdId, Vec<MdValue>, FxBuildHasher> = IndexMap::default();
        for (global, expression) in attached {
            let variable = expression.as_node().and_then(|id| self.node(id).node(DiField::Var));
            // Nobody can ask for one without a name, such as a string literal.
            let Some(variable) = variable.filter(|&it| !self.name(it).is_empty()) else { continue };
            let function = self.function_around(variable);
            let unit = function.and_then(|function| self.node(function).node(DiField::Unit));
            if let Some(unit) = unit.filter(|_| !listed.contains_key(&expression)) {
                // LLVM 23 lists a static local in its function.
                added.entry(unit).or_default().push(expression);
            }
            let (unit, function) = match unit {
                Some(unit) => (unit, function),
                None => (listed.get(&expression).copied().unwrap_or(units[0]), None),
            };
            if let Some(scope) = self.place(variable, unit, function)
                && has_anchors
                && Language::of(self.node(unit)) != Language::Other
                && anchored.insert((unit, scope))
            {
                added.entry(unit).or_default().push(self.anchor(global, variable, unit, scope));
            }
        }
        for (unit, more) in added {
            let globals = self.add_list(unit, &[self.list(unit, DiField::Globals), more].concat());
            self.edit(unit, &[(DiField::Globals, globals)]);
        }
    }

    /// The subprogram that a static local is in.
    fn function_around(&self, variable: MdId) -> Option<MdId> {
        use DiKind::{LexicalBlock, LexicalBlockFile};
        let outer = |&id: &MdId| self.node(id).node(DiField::Scope);
        let mut scopes = std::iter::successors(outer(&variable), outer).take(MAX_CHAIN);
        let scope =
            scopes.find(|&id| !matches!(self.node(id).kind, LexicalBlock | LexicalBlockFile));
        scope.filter(|_| self.is(scope, DiKind::Subprogram))
    }

    /// Gives a variable a scope that the exporter knows. Returns the scope that its name now has.
    fn place(&mut self, variable: MdId, unit: MdId, function: Option<MdId>) -> Option<MdId> {
        let node = self.node(variable);
        let own = node.node(DiField::Scope);
        let class =
            node.node(DiField::Declaration).and_then(|it| self.node(it).node(DiField::Scope));
        let around = own.and_then(|own| self.node(own).node(DiField::Scope));
        match own.map(|own| (own, self.node(own).kind)) {
            _ if function.is_some() && own == function => return None,
            _ if function.is_some() || class.is_some() => {}
            // No scope is made up for it, so its unit does not list it.
            None => {
                self.lose(Lost::Field(DiField::Globals), unit, variable, Degrades);
                return None;
            }
            Some((_, DiKind::CompileUnit | DiKind::CommonBlock)) => return None,
            Some((_, DiKind::Module)) if self.is(around, DiKind::CompileUnit) => return None,
            Some((module, DiKind::Module)) if !self.is(around, DiKind::Module) => {
                self.edit(module, &[(DiField::Scope, MdValue::Node(unit))]);
                return None;
            }
            _ => {}
        }
        self.drop_field(variable, DiField::Declaration, Hint);
        let scope = class.or(own);
        let qualifier = self.qualifier(scope, true);
        let is_qualified = !qualifier.text.is_empty();
        // gdb would take the name from there, with the namespaces that source code leaves out.
        if qualifier.is_short {
            self.drop_field(variable, DiField::LinkageName, Hint);
        }
        let name = self.prefixed_name(qualifier.text, variable);
        let placed = MdValue::Node(function.unwrap_or(unit));
        self.edit(variable, &[(DiField::Scope, placed), (DiField::Name, name)]);
        if own.is_some() {
            let weight = if is_qualified { Degrades } else { Hint };
            self.lose(Lost::Field(DiField::Scope), variable, variable, weight);
        }
        scope.filter(|_| is_qualified)
    }

    /// gdb reads `a::b` in C++ only if it knows `a`. A second variable makes it known, by a type.
    fn anchor(&mut self, global: GlobalId, variable: MdId, unit: MdId, scope: MdId) -> MdValue {
        let name = (DiField::Name, self.text(b".anchor".into()));
        let tag = (DiField::Tag, MdValue::Int(tag::structure_type));
        let ty = self.add(
            variable,
            DiKind::CompositeType,
            &[tag, name, (DiField::Scope, MdValue::Node(scope))],
        );
        let fields = [
            (DiField::Name, self.prefixed_name(b".".into(), scope)),
            (DiField::Scope, MdValue::Node(unit)),
            (DiField::File, self.node(unit).get(DiField::File)),
            (DiField::Type, MdValue::Node(ty)),
            (DiField::IsLocal, MdValue::Int(1)),
        ];
        let anchor = MdValue::Node(self.add(variable, DiKind::GlobalVariable, &fields));
        let fields = [(DiField::Var, anchor), (DiField::Expr, MdValue::Expr(ExprId::EMPTY))];
        let value = MdValue::Node(self.add(variable, DiKind::GlobalVariableExpression, &fields));
        self.module.globals[global].attachments.push(Attachment { kind: DEBUG, value });
        value
    }

    /// An import that leads back to its unit is not written, and its file is as good a scope.
    pub(super) fn imports(&mut self, unit: MdId) {
        let file = self.node(unit).get(DiField::File);
        for import in self.list(unit, DiField::Imports).iter().filter_map(|it| it.as_node()) {
            if self.node(import).node(DiField::Scope) == Some(unit) {
                self.edit(import, &[(DiField::Scope, file)]);
            }
        }
    }
}
