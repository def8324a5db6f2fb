//! The types that a debugger finds by a plain name, and so may find in place of another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Setting;
use super::rewriter::{MAX_CHAIN, MAX_QUALIFIER, Rewriter};
use crate::ir::{MdId, MdValue, Module, NodeKind};
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::{DiField, DiKind};

#[derive(Clone, Copy)]
pub(super) enum Found {
    /// In this namespace, or in none.
    In(Option<MdId>),
    /// It will be a typedef that has lost this scope in a function, and is found everywhere.
    Local(MdId),
}

impl Setting {
    /// Where the node `id` is found, if it is such a type.
    #[inline]
    pub(super) fn where_found(&self, module: &Module<'_>, id: MdId) -> Option<Found> {
        use DiKind::*;
        let metadata = &module.metadata;
        let NodeKind::Di(kind @ (DerivedType | CompositeType)) = metadata.kind(id) else {
            return None;
        };
        let node = metadata.di(id)?;
        let own_tag = node.small(DiField::Tag);
        // C's tags are names of another kind. Only they have no identifier.
        let is_plain = match kind {
            DerivedType => own_tag == tag::typedef,
            _ => !self.has_c || node.get(DiField::Identifier) != MdValue::Null,
        };
        if !is_plain || module.md_text(node.get(DiField::Name))?.ends_with(b">") {
            return None;
        }
        let Some(scope) = node.node(DiField::Scope) else { return Some(Found::In(None)) };
        match metadata.kind(scope) {
            NodeKind::Di(File | CompileUnit) => Some(Found::In(None)),
            NodeKind::Di(Namespace) => Some(Found::In(Some(scope))),
            NodeKind::Di(Subprogram | LexicalBlock | LexicalBlockFile)
                if self.lacks_scopes && matches!(own_tag, tag::typedef | tag::enumeration_type) =>
            {
                Some(Found::Local(scope))
            }
            _ => None,
        }
    }
}

/// The types and variables that an inner name may hide, by namespace and name.
#[derive(Default)]
pub(super) struct Outer<'m> {
    names: FxHashSet<&'m [u8]>,
    nodes: FxHashMap<(Option<MdId>, &'m [u8]), MdId>,
}

impl<'m> Outer<'m> {
    pub fn add(&mut self, namespace: Option<MdId>, name: &'m [u8], id: MdId) {
        self.names.insert(name);
        self.nodes.insert((namespace, name), id);
    }

    /// What `name` means in `scope`, but for the classes and functions around that.
    pub fn find(&self, module: &Module<'_>, scope: MdId, name: &'m [u8]) -> Option<MdId> {
        self.names.get(name)?;
        let outer = |&id: &MdId| module.metadata.di(id)?.node(DiField::Scope);
        let scopes = std::iter::successors(Some(scope), outer).take(MAX_CHAIN);
        scopes.map(Some).chain([None]).find_map(|scope| self.nodes.get(&(scope, name)).copied())
    }
}

pub(super) fn behind_typedefs(module: &Module<'_>, ty: MdId) -> MdId {
    let below = |&id: &MdId| {
        let node = module.metadata.di(id).filter(|it| it.small(DiField::Tag) == tag::typedef)?;
        node.node(DiField::BaseType)
    };
    std::iter::successors(Some(ty), below).take(MAX_CHAIN).last().unwrap_or(ty)
}

/// The local types, each with its scope, whose name also means another type.
pub(super) fn ambiguous(module: &Module<'_>, types: &[(MdId, Found)]) -> Vec<(MdId, MdId)> {
    let local = |&(id, found): &(MdId, Found)| match found {
        Found::Local(scope) => Some((id, scope)),
        Found::In(_) => None,
    };
    let describe = |id| {
        let name = module.md_text(module.metadata.di(id)?.get(DiField::Name))?;
        Some((name, behind_typedefs(module, id)))
    };
    // For each local name, the one type that it means.
    let mut meanings = FxHashMap::from_iter(
        types
            .iter()
            .filter_map(local)
            .filter_map(|(id, _)| describe(id))
            .map(|(name, it)| (name, Some(it))),
    );
    if meanings.is_empty() {
        return Vec::new();
    }
    for (name, meant) in types.iter().filter_map(|&(id, _)| describe(id)) {
        if let Some(known) = meanings.get_mut(name) {
            *known = known.filter(|&it| it == meant);
        }
    }
    let is_ambiguous = |id| describe(id).is_some_and(|(name, _)| meanings[name].is_none());
    types.iter().filter_map(local).filter(|&(id, _)| is_ambiguous(id)).collect()
}

impl Rewriter<'_, '_> {
    /// Names each of these local types for its function, as `main()::Word`.
    pub(super) fn qualify_local_types(&mut self, types: Vec<(MdId, MdId)>) {
        for (id, scope) in types {
            let function = self.function_at(Some(scope)).map_or(&b""[..], |it| self.name(it));
            let stem = function.iter().take(MAX_QUALIFIER).take_while(|&&byte| byte != b'<');
            let name = self.prefixed_name(stem.chain(b"()::").copied().collect(), id);
            self.edit(id, &[(DiField::Name, name)]);
        }
    }
}
