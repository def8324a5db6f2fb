//! Functions that a debugger would not find, or would call wrongly.

use super::rewriter::{Rewriter, basic_type, bits};
use super::{Fix, Language, Setting};
use crate::diag::Lost;
use crate::ir::{DiNode, MdId, MdValue, Module, NodeKind};
use crate::vocabulary::Weight::{Degrades, Hint};
use crate::vocabulary::dwarf::{calling_convention, encoding, flag, subprogram_flag, tag};
use crate::vocabulary::{DiField, DiKind};

/// In a class with more elements, every method is taken to have a rival, so that cost stays linear.
const MAX_SEARCHED: usize = 512;

pub(super) fn is_virtual(subprogram: DiNode<'_>) -> bool {
    subprogram.small(DiField::SpFlags) & (subprogram_flag::Virtual | subprogram_flag::PureVirtual)
        != 0
}

/// Whether the first parameter of a method is artificial.
pub(super) fn has_this(module: &Module<'_>, method: DiNode<'_>) -> bool {
    let first =
        types_of(module, method).and_then(|types| module.metadata.di(types.get(1)?.as_node()?));
    first.is_some_and(|ty| ty.small(DiField::Flags) & flag::Artificial != 0)
}

/// The result of a subprogram, then its parameters.
fn types_of<'m>(module: &'m Module<'_>, subprogram: DiNode<'_>) -> Option<&'m [MdValue]> {
    let signature = module.metadata.di(subprogram.node(DiField::Type)?)?;
    module.metadata.tuple(signature.get(DiField::Types))
}

/// Whether gdb could run `method` for a call that means another overload, which it no longer sees.
fn has_rival(module: &Module<'_>, method: DiNode<'_>, class: DiNode<'_>) -> bool {
    let metadata = &module.metadata;
    let name = |node: DiNode<'_>| module.md_text(node.get(DiField::Name));
    // Those after the result and `this`.
    let parameters = |node: DiNode<'_>| types_of(module, node)?.get(2..);
    let (own_name, own) = (name(method), parameters(method).unwrap_or_default());
    let elements = metadata.tuple(class.get(DiField::Elements)).unwrap_or_default();
    let others = elements.iter().filter_map(|it| metadata.di(it.as_node()?));
    let mut overloads = others.filter(|&it| it.kind == DiKind::Subprogram && name(it) == own_name);
    !own.is_empty()
        && (elements.len() > MAX_SEARCHED
            || overloads
                .any(|it| parameters(it).is_some_and(|it| it.len() == own.len() && it != own)))
}

fn class_of<'m>(module: &'m Module<'_>, subprogram: DiNode<'_>) -> Option<DiNode<'m>> {
    let is_class = |&id: &MdId| module.metadata.kind(id) == NodeKind::Di(DiKind::CompositeType);
    module.metadata.di(subprogram.node(DiField::Scope).filter(is_class)?)
}

impl Setting {
    pub(super) fn fix_for_subprogram(&self, module: &Module<'_>, node: DiNode<'_>) -> Option<Fix> {
        if self.version.needs_subprogram_types() && node.node(DiField::Type).is_none() {
            return Some(Fix::Signature);
        }
        node.node(DiField::Unit)?;
        let needs_fix = match class_of(module, node) {
            Some(class) => self.leaves_class(module, node, class) || self.clashes(class),
            None => self.takes_promoted_float(module, node),
        };
        needs_fix.then_some(Fix::Definition)
    }

    /// Without its `declaration`, LLVM describes a definition within its class. That may lie in
    /// another unit than the code, and there the method would not be virtual, nor have all its overloads.
    pub(super) fn leaves_class(
        &self,
        module: &Module<'_>,
        method: DiNode<'_>,
        class: DiNode<'_>,
    ) -> bool {
        let declaration = || module.metadata.di(method.node(DiField::Declaration)?);
        self.has_many_units
            || class.small(DiField::Tag) == tag::enumeration_type
            || is_virtual(method)
            || declaration().is_some_and(is_virtual)
            || has_rival(module, method, class)
    }

    /// LLVM's tools merge types by their identifier, and then reject a definition within one.
    fn clashes(&self, class: DiNode<'_>) -> bool {
        self.version.holds(class.kind, DiField::Identifier)
            && class.get(DiField::Identifier) != MdValue::Null
    }

    /// Whether gdb, taking a C function for one without a prototype, would pass it a `double`.
    fn takes_promoted_float(&self, module: &Module<'_>, node: DiNode<'_>) -> bool {
        let unit = || module.metadata.di(node.node(DiField::Unit)?);
        let is_narrow_float = |ty: &MdValue| {
            basic_type(module, ty.as_node()).is_some_and(|basic| {
                basic.small(DiField::Encoding) == encoding::float
                    && bits(module, basic, DiField::Size) < Some(64)
            })
        };
        self.has_c
            && !self.is_code_view
            && node.small(DiField::Flags) & flag::Prototyped != 0
            && types_of(module, node).is_some_and(|types| types.iter().skip(1).any(is_narrow_float))
            && matches!(unit().map(Language::of), Some(Language::C | Language::ObjectiveC))
    }
}

impl Rewriter<'_, '_> {
    /// Gives a subprogram a type that says nothing.
    pub(super) fn signature(&mut self, id: MdId) {
        let types = self.add_list(id, &[]);
        let signature = self.add(id, DiKind::SubroutineType, &[(DiField::Types, types)]);
        self.edit(id, &[(DiField::Type, MdValue::Node(signature))]);
        if self.setting.fix_for_subprogram(self.module, self.node(id)).is_some() {
            self.definition(id);
        }
    }

    pub(super) fn definition(&mut self, id: MdId) {
        let node = self.node(id);
        match class_of(self.module, node).zip(node.node(DiField::Scope)) {
            Some((class, _)) if self.setting.leaves_class(self.module, node, class) => {
                self.move_out_of_class(id);
            }
            Some((_, class)) => self.drop_field(class, DiField::Identifier, Hint),
            None => self.forbid_calls(id),
        }
    }

    /// Puts a method beside its class, with the class in its name.
    fn move_out_of_class(&mut self, id: MdId) {
        self.lose(Lost::Field(DiField::Scope), id, id, Hint);
        let node = self.node(id);
        let qualifier = self.qualifier(node.node(DiField::Scope), false);
        let is_namespace =
            |&it: &MdId| matches!(self.node(it).kind, DiKind::Namespace | DiKind::Module);
        let outer = qualifier.outer.filter(is_namespace).or(node.node(DiField::File));
        let scope = outer.map_or(node.get(DiField::Unit), MdValue::Node);
        let name = self.prefixed_name(qualifier.text, id);
        self.edit(id, &[(DiField::Scope, scope), (DiField::Name, name)]);
    }

    fn forbid_calls(&mut self, id: MdId) {
        let node = self.node(id);
        let (Some(signature), flags) = (node.node(DiField::Type), node.small(DiField::Flags))
        else {
            return;
        };
        self.lose(Lost::DebugFlag(flag::Prototyped), id, id, Degrades);
        let uncallable = self.uncallable.get(&signature).copied().unwrap_or_else(|| {
            self.copy(signature, &[(DiField::Cc, MdValue::Int(calling_convention::nocall))])
        });
        self.uncallable.insert(signature, uncallable);
        let flags = MdValue::Int(flags & !flag::Prototyped);
        self.edit(id, &[(DiField::Type, MdValue::Node(uncallable)), (DiField::Flags, flags)]);
    }
}
