//! Names that hide another, and are lost: a debugger would show the other in their place.
//!
//! Each gets a stand-in of a type that is only declared, for which gdb shows `<incomplete type>`.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Setting;
use super::members::Flaw;
use super::namesakes::{Found, Outer, behind_typedefs};
use super::rewriter::Rewriter;
use crate::ir::{DiNode, GlobalId, GlobalKind, MdId, MdValue, Module, NodeKind, find_attachment};
use crate::parallel;
use crate::vocabulary::dwarf::{flag, tag};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{DiField, DiKind, MdKind};

/// How many elements of a class's bases are looked at, so that cost stays linear.
const MAX_INHERITED: usize = 512;

/// A node whose name will be gone from `scope`.
pub(super) struct Hider {
    scope: MdId,
    node: MdId,
    /// The variable that it hides, if that is in no namespace or class, and in this module.
    global: Option<(GlobalId, MdId)>,
}

struct Search<'m, 'a> {
    module: &'m Module<'a>,
    setting: Setting,
    /// The variables that are in no namespace or function, by name.
    globals: FxHashMap<&'m [u8], Option<(GlobalId, MdId)>>,
    /// The other variables outside classes and functions, and the types there.
    outer: Outer<'m>,
    /// The variables that have storage, and the methods that their class will list.
    kept: FxHashSet<MdId>,
}

/// Comes before any rewrite. `renamed` are the local ones of `types` that will lose their name.
pub(super) fn find(
    module: &Module<'_>,
    setting: Setting,
    types: &[(MdId, Found)],
    renamed: &[(MdId, MdId)],
) -> Vec<Hider> {
    let mut search = Search::new(module, setting);
    for &(id, found) in types {
        if let (Found::In(namespace), Some(name)) = (found, search.name(id)) {
            search.outer.add(namespace, name, id);
        }
    }
    let found = parallel::flat_map(module.metadata.len(), &|ids| {
        use DiKind::{CompositeType, GlobalVariable, Subprogram};
        let may_hide =
            |kind| matches!(kind, NodeKind::Di(CompositeType | GlobalVariable | Subprogram));
        let nodes = module.metadata.ids_where(ids, may_hide);
        nodes.filter_map(|id| search.hiders(id)).filter(|all| !all.is_empty()).collect()
    });
    let local = renamed.iter().filter_map(|&(id, scope)| search.over_global(scope, id));
    found.into_iter().flatten().chain(local).collect()
}

impl<'m, 'a> Search<'m, 'a> {
    fn new(module: &'m Module<'a>, setting: Setting) -> Self {
        let (globals, outer, kept) = Default::default();
        let mut search = Self { module, setting, globals, outer, kept };
        for (id, global) in module.globals.iter() {
            if matches!(&global.kind, GlobalKind::Variable(variable) if variable.initializer.is_none())
            {
                search.globals.extend(global.name.text().map(|name| (name, None)));
            }
            let attached = find_attachment(&global.attachments, MdKind::Dbg);
            let Some(node) = attached.and_then(|it| module.metadata.di(it.as_node()?)) else {
                continue;
            };
            if let Some(variable) = node.node(DiField::Var) {
                let all = global
                    .attachments
                    .iter()
                    .filter_map(|it| module.metadata.di(it.value.as_node()?));
                search.kept.extend(all.filter_map(|it| it.node(DiField::Var)));
                let scope =
                    module.metadata.di(variable).and_then(|it| search.follow(it, DiField::Scope));
                if scope.is_some_and(|it| matches!(it.kind, DiKind::CompileUnit | DiKind::File)) {
                    search
                        .globals
                        .extend(search.name(variable).map(|name| (name, Some((id, variable)))));
                } else if scope.is_some_and(|it| it.kind == DiKind::Namespace)
                    && let Some((node, name)) =
                        module.metadata.di(variable).zip(search.name(variable))
                {
                    search.outer.add(node.node(DiField::Scope), name, variable);
                }
            } else if let Some(declaration) = node.node(DiField::Declaration)
                && let Some(class) = search.follow(node, DiField::Scope)
                && !setting.leaves_class(module, node, class)
            {
                search.kept.insert(declaration);
            }
        }
        search
    }

    fn follow(&self, node: DiNode<'_>, field: DiField) -> Option<DiNode<'m>> {
        self.module.metadata.di(node.node(field)?)
    }

    fn name(&self, id: MdId) -> Option<&'m [u8]> {
        self.module.md_text(self.module.metadata.di(id)?.get(DiField::Name))
    }

    fn list(&self, node: DiNode<'_>, field: DiField) -> impl Iterator<Item = MdId> + use<'m> {
        let all: &'m [MdValue] = self.module.metadata.tuple(node.get(field)).unwrap_or_default();
        all.iter().filter_map(|it| it.as_node())
    }

    fn hiders(&self, id: MdId) -> Option<Vec<Hider>> {
        use DiKind::{GlobalVariable, Subprogram};
        let node = self.module.metadata.di(id)?;
        let over_global = |scope, node| self.over_global(scope, node);
        let parameters =
            self.list(node, DiField::TemplateParams).filter_map(|it| over_global(id, it));
        let (elements, scope) = (|| self.list(node, DiField::Elements), node.node(DiField::Scope));
        Some(match node.kind {
            GlobalVariable
                if self.kept.contains(&id)
                    || node.get(DiField::IsDefinition) == MdValue::Int(0) =>
            {
                return None;
            }
            GlobalVariable => vec![over_global(scope?, id)?],
            Subprogram => node.node(DiField::Unit).map(|_| parameters.collect())?,
            _ if node.small(DiField::Tag) != tag::enumeration_type => {
                // Only in a method does a plain name mean a member.
                let has_methods = || {
                    elements().any(|it| self.module.metadata.kind(it) == NodeKind::Di(Subprogram))
                };
                let is_data =
                    |&it: &MdId| self.module.metadata.kind(it) == NodeKind::Di(DiKind::DerivedType);
                let lost =
                    Vec::from_iter(elements().filter(is_data).filter(|&it| self.is_lost(it)));
                let members = lost.iter().filter_map(|&it| over_global(id, it));
                let mut all = Vec::from_iter(parameters.chain(members));
                all.extend(self.in_lost_bases(id, node, lost));
                if !all.is_empty() && !has_methods() {
                    all.clear();
                }
                all.extend(self.over_bases(id, node));
                all
            }
            _ if node.small(DiField::Flags) & flag::EnumClass != 0 => return None,
            _ => elements().filter_map(|it| over_global(scope?, it)).collect(),
        })
    }

    fn over_global(&self, scope: MdId, node: MdId) -> Option<Hider> {
        let name = self.name(node)?;
        if let Some(&global) = self.globals.get(name) {
            return Some(Hider { scope, node, global });
        }
        let hidden = self.outer.find(self.module, scope, name)?;
        // A parameter is often named for the very type that it is given.
        let meant = |ty| behind_typedefs(self.module, ty);
        let is_given = |it: DiNode<'_>| {
            it.kind == DiKind::TemplateTypeParameter
                && it.node(DiField::Type).map(meant) == Some(meant(hidden))
        };
        // Of linked units, one may have folded a constant that another keeps.
        let is_same = |it: DiNode<'_>| {
            it.kind == DiKind::GlobalVariable && it.node(DiField::Scope) == Some(scope)
        };
        let metadata = &self.module.metadata;
        (!is_given(metadata.di(node)?) && !is_same(metadata.di(hidden)?)).then_some(Hider {
            scope,
            node,
            global: None,
        })
    }

    /// A virtual base, which is among the `lost` elements of `class`, takes its members with it.
    fn in_lost_bases(&self, scope: MdId, class: DiNode<'_>, lost: Vec<MdId>) -> Vec<Hider> {
        let inherited = self.inherited(lost.into_iter()).into_iter();
        let mut all = Vec::from_iter(inherited.filter_map(|it| self.over_global(scope, it)));
        if !all.is_empty() {
            let own =
                FxHashSet::from_iter(self.list(class, DiField::Elements).map(|it| self.name(it)));
            all.retain(|it| !own.contains(&self.name(it.node)));
        }
        all
    }

    fn is_lost(&self, element: MdId) -> bool {
        match self.setting.flaw(self.module, MdValue::Node(element)) {
            Some(Flaw::This) => !self.kept.contains(&element),
            flaw => flaw.is_some(),
        }
    }

    fn bases(&self, elements: impl Iterator<Item = MdId>) -> impl Iterator<Item = DiNode<'m>> {
        // Compilers list them first.
        let elements = elements.filter_map(|it| self.module.metadata.di(it));
        let bases = elements.take_while(|it| it.small(DiField::Tag) == tag::inheritance);
        bases.filter_map(|it| self.follow(it, DiField::BaseType))
    }

    /// The elements of the bases among `elements`, and of theirs.
    fn inherited(&self, elements: impl Iterator<Item = MdId>) -> Vec<MdId> {
        let (mut pending, mut all) = (Vec::from_iter(self.bases(elements)), Vec::new());
        while let Some(base) = pending.pop() {
            let first = all.len();
            all.extend(self.list(base, DiField::Elements).take(MAX_INHERITED - first));
            pending.extend(self.bases(all[first..].iter().copied()));
        }
        all
    }

    fn over_bases(&self, scope: MdId, class: DiNode<'_>) -> Vec<Hider> {
        let is_visible = |&element: &MdId| match self.module.metadata.kind(element) {
            NodeKind::Di(DiKind::Subprogram) => self.kept.contains(&element),
            _ => !self.is_lost(element),
        };
        let inherited = self.inherited(self.list(class, DiField::Elements)).into_iter();
        let names = inherited.filter(is_visible).filter_map(|it| self.name(it));
        let inherited = FxHashSet::from_iter(names.filter(|it| !it.starts_with(b"operator")));
        if inherited.is_empty() {
            return Vec::new();
        }
        let hides = |&it: &MdId| self.name(it).is_some_and(|name| inherited.contains(name));
        let (lost, kept): (Vec<_>, Vec<_>) =
            self.list(class, DiField::Elements).filter(hides).partition(|&it| self.is_lost(it));
        let kept = FxHashSet::from_iter(kept.into_iter().map(|it| self.name(it)));
        let lost = lost.into_iter().filter(|&it| !kept.contains(&self.name(it)));
        lost.map(|node| Hider { scope, node, global: None }).collect()
    }
}

impl Rewriter<'_, '_> {
    /// Any global that a unit lists: a stand-in in a namespace must be attached to one.
    fn variable_of_unit(&self) -> Option<(GlobalId, MdId)> {
        self.module.globals.iter().find_map(|(id, global)| {
            let attached = find_attachment(&global.attachments, MdKind::Dbg)?.as_node()?;
            let variable = self.node(attached).node(DiField::Var)?;
            self.is(self.node(variable).node(DiField::Scope), DiKind::CompileUnit)
                .then_some((id, variable))
        })
    }

    /// `hiders` were found before the other rewrites, none of which renames them.
    pub(super) fn stand_in_for(&mut self, hiders: Vec<Hider>) {
        let Some(first) = hiders.first() else { return };
        let fields = [
            (DiField::Tag, MdValue::Int(tag::structure_type)),
            (DiField::Name, self.text(b".lost".into())),
            (DiField::Flags, MdValue::Int(flag::FwdDecl)),
        ];
        let ty = MdValue::Node(self.add(first.node, DiKind::CompositeType, &fields));
        let mut lists: IndexMap<(MdId, DiField), Vec<MdValue>, FxBuildHasher> = IndexMap::default();
        let mut names = FxHashSet::default();
        let host = self.variable_of_unit();
        for Hider { scope, node, global } in hiders {
            if !names.insert((scope, self.name(node).to_vec())) {
                continue;
            }
            let name = (DiField::Name, self.node(node).get(DiField::Name));
            let within = (DiField::Scope, MdValue::Node(scope));
            let version = self.setting.version;
            let (list, stand_in) = match (self.node(scope).kind, global.or(host)) {
                (DiKind::CompositeType, _) => {
                    let fields = [
                        (DiField::Tag, MdValue::Int(tag::member)),
                        name,
                        within,
                        (DiField::BaseType, ty),
                    ];
                    (
                        (scope, DiField::Elements),
                        MdValue::Node(self.add(node, DiKind::DerivedType, &fields)),
                    )
                }
                (DiKind::Namespace, Some((global, hidden)))
                    if version.has(Feature::ManyGlobalExpressions) =>
                {
                    let Some(unit) = self
                        .node(hidden)
                        .node(DiField::Scope)
                        .filter(|&it| self.is(Some(it), DiKind::CompileUnit))
                    else {
                        continue;
                    };
                    let name = self.prefixed_name(self.qualifier(Some(scope), true).text, node);
                    ((unit, DiField::Globals), self.second_variable(global, hidden, unit, name, ty))
                }
                _ if version.holds(DiKind::Subprogram, DiField::RetainedNodes) => {
                    let Some(function) = self.function_at(Some(scope)) else { continue };
                    let variable =
                        self.add(node, DiKind::LocalVariable, &[name, within, (DiField::Type, ty)]);
                    ((function, DiField::RetainedNodes), MdValue::Node(variable))
                }
                _ => continue,
            };
            lists.entry(list).or_default().push(stand_in);
        }
        lists.into_iter().for_each(|((owner, field), more)| self.append(owner, field, more));
    }
}
