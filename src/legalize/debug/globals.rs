//! What a compile unit lists: its global variables and its imports.
//!
//! MLIR's exporter lists a variable only if its scope is the unit, a module or subprogram of the
//! unit, or a common block of such a subprogram. Any other would get no DWARF.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Setting;
use super::rewriter::{MAX_CHAIN, Rewriter};
use crate::diag::Lost;
use crate::ir::{Attachment, AttachmentKind, DiNode, ExprId, GlobalId, MdId, MdValue, Module};
use crate::vocabulary::Weight::{Degrades, Hint};
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{DiField, DiKind, MdKind};

const DEBUG: AttachmentKind = AttachmentKind::Known(MdKind::Dbg);

impl Setting {
    /// Whether `import` names, within a function, a variable that will leave its namespace or unit.
    pub(super) fn uses_variable(&self, module: &Module<'_>, import: DiNode<'_>) -> bool {
        let follow = |node: DiNode<'_>, field| module.metadata.di(node.node(field)?);
        let scope_kind = |node| follow(node, DiField::Scope).map(|it| it.kind);
        let is_left =
            |kind| kind == DiKind::Namespace || kind == DiKind::Module && self.is_bytecode;
        follow(import, DiField::Entity).is_some_and(|entity| {
            entity.kind == DiKind::GlobalVariable
                && entity.get(DiField::IsDefinition) != MdValue::Int(0)
                && scope_kind(entity).is_some_and(is_left)
                && matches!(
                    scope_kind(import),
                    Some(DiKind::Subprogram | DiKind::LexicalBlock | DiKind::LexicalBlockFile)
                )
                && self.version.holds(DiKind::Subprogram, DiField::RetainedNodes)
        })
    }
}

impl Rewriter<'_, '_> {
    /// Comes before the variables are placed.
    pub(super) fn usings(&mut self, imports: impl Iterator<Item = MdId>) {
        let mut by_function: IndexMap<MdId, Vec<MdValue>, FxBuildHasher> = IndexMap::default();
        for import in imports {
            if let Some(function) = self.function_at(self.node(import).node(DiField::Scope))
                && !self.keeps_definition(import, function)
            {
                self.import_declaration(import);
                by_function.entry(function).or_default().push(MdValue::Node(import));
            }
        }
        // Before LLVM 17 only the unit lists them, and the dialect has no place for that.
        for (function, imports) in by_function {
            self.append(function, DiField::RetainedNodes, imports);
        }
    }

    /// gdb would not follow the import to a qualified name, and take the plain name for a global
    /// one. It does follow a declaration in the namespace. Importing the definition from another
    /// unit would make a second one, with no location.
    pub(super) fn import_declaration(&mut self, import: MdId) {
        let Some(variable) = self.node(import).node(DiField::Entity) else { return };
        let outer = |&id: &MdId| self.node(id).node(DiField::Scope);
        let mut scopes = std::iter::successors(outer(&variable), outer).take(MAX_CHAIN);
        let Some(scope) = scopes.find(|&id| self.is_spelled(id)) else { return };
        let changes =
            [(DiField::Scope, MdValue::Node(scope)), (DiField::IsDefinition, MdValue::Int(0))];
        let declaration = self.copy(variable, &changes);
        self.edit(import, &[(DiField::Entity, MdValue::Node(declaration))]);
    }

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
        let (mut anchored, mut locals) = (FxHashSet::default(), IndexSet::default());
        let mut added: IndexMap<MdId, Vec<MdValue>, FxBuildHasher> = IndexMap::default();
        for (global, expression) in attached {
            let variable = expression.as_node().and_then(|id| self.node(id).node(DiField::Var));
            // Nobody can ask for one without a name, such as a string literal.
            let Some(variable) = variable.filter(|&it| !self.name(it).is_empty()) else { continue };
            self.leave_common_block(variable);
            let function = self.function_at(self.node(variable).node(DiField::Scope));
            let unit = function.and_then(|function| self.node(function).node(DiField::Unit));
            if let Some(unit) = unit.filter(|_| !listed.contains_key(&expression)) {
                // LLVM 23 lists a static local in its function.
                added.entry(unit).or_default().push(expression);
            }
            let (unit, function) = match unit {
                Some(unit) => (unit, function),
                None => (listed.get(&expression).copied().unwrap_or(units[0]), None),
            };
            self.leave_module_of_c(variable, unit);
            locals.extend(function.map(|_| variable));
            if let Some(scope) = self.place(variable, unit, function)
                && has_anchors
                && self.is_c_like(unit)
                && anchored.insert((unit, scope))
            {
                added.entry(unit).or_default().push(self.anchor(global, variable, unit, scope));
            }
        }
        for (unit, more) in added {
            self.append(unit, DiField::Globals, more);
        }
        self.separate_namesakes(locals);
    }

    /// A macro that is used twice on a line declares two static locals that differ only by identity.
    /// As attributes they would be one, so each but the first gets an alignment of its own. DWARF counts
    /// that in whole bytes, and no debugger shows it.
    fn separate_namesakes(&mut self, locals: IndexSet<MdId, FxBuildHasher>) {
        let mut counts = FxHashMap::<_, u32>::default();
        for variable in locals {
            let node = self.node(variable);
            let [line, align] = [DiField::Line, DiField::Align].map(|field| node.small(field));
            let linkage_name = self.module.md_text(node.get(DiField::LinkageName));
            let names = (self.name(variable).to_vec(), linkage_name.map(<[u8]>::to_vec));
            let count = counts.entry((node.get(DiField::Scope), names, line, align));
            let earlier = *count.and_modify(|count| *count += 1).or_default();
            if earlier > 0 {
                self.lose(Lost::Field(DiField::Align), variable, variable, Hint);
                self.edit(
                    variable,
                    &[(DiField::Align, MdValue::Int(align.saturating_add(earlier)))],
                );
            }
        }
    }

    /// The subprogram that a local scope is, or is in.
    pub(super) fn function_at(&self, scope: Option<MdId>) -> Option<MdId> {
        use DiKind::{LexicalBlock, LexicalBlockFile};
        let outer = |&id: &MdId| self.node(id).node(DiField::Scope);
        let mut scopes = std::iter::successors(scope, outer).take(MAX_CHAIN);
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
            _ if self.needs_own_unit(variable) => {}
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
        let name = self.prefixed_name(b".".into(), scope);
        self.second_variable(global, variable, unit, name, MdValue::Node(ty))
    }

    /// Describes `global` once more, near its `variable`, and returns what `unit` must list.
    pub(super) fn second_variable(
        &mut self,
        global: GlobalId,
        variable: MdId,
        unit: MdId,
        name: MdValue,
        ty: MdValue,
    ) -> MdValue {
        let fields = [
            (DiField::Name, name),
            (DiField::Scope, MdValue::Node(unit)),
            (DiField::File, self.node(unit).get(DiField::File)),
            (DiField::Type, ty),
            (DiField::IsLocal, MdValue::Int(1)),
        ];
        let second = MdValue::Node(self.add(variable, DiKind::GlobalVariable, &fields));
        let fields = [(DiField::Var, second), (DiField::Expr, MdValue::Expr(ExprId::EMPTY))];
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
