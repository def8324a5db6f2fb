//! Type-based alias information, alias scopes and access groups, and the order in which they and
//! loop annotations are defined.

use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::LoopHints;
use super::usage::{Usage, Uses};
use super::{push, push_alias, push_distinct};
use crate::diag::Ledger;
use crate::emit::text::{push_int, push_string};
use crate::ir::{Entity, MdId, MdValue, Module};
use crate::options::Options;
use crate::vocabulary::MdKind;
use crate::vocabulary::release::Feature;

/// What a tuple is read as. One tuple may have several roles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    TbaaNode,
    TbaaTag,
    Domain,
    Scope,
    ScopeList,
    Group,
    GroupList,
    Loop,
}

impl Role {
    pub fn of_use(uses: Uses) -> Option<Self> {
        match uses {
            Uses::TBAA => Some(Self::TbaaTag),
            Uses::SCOPES => Some(Self::ScopeList),
            Uses::GROUPS => Some(Self::GroupList),
            Uses::LOOP => Some(Self::Loop),
            _ => None,
        }
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Self::TbaaNode => "#tn",
            Self::TbaaTag => "#tt",
            Self::Domain => "#ad",
            Self::Scope => "#a",
            Self::ScopeList => "#al",
            Self::Group => "#g",
            Self::GroupList => "#gl",
            Self::Loop => "#lp",
        }
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

pub struct Hints<'m> {
    pub module: &'m Module<'m>,
    pub options: &'m Options,
    /// Each comes after those that it refers to.
    pub order: Vec<(Role, MdId)>,
    /// For each node, the roles in which it has been met, and those in which it has a form.
    roles: Vec<(u8, u8)>,
    /// The follow-ups that would close a cycle, each with the loop that names it.
    cyclic_followups: FxHashSet<(MdId, MdId)>,
    /// The identity, if it has one, of the root that has each name.
    tbaa_roots: FxHashMap<Option<&'m [u8]>, Option<MdId>>,
}

impl<'m> Hints<'m> {
    pub fn new(module: &'m Module<'m>, options: &'m Options, usage: &Usage) -> Self {
        let roles = vec![(0, 0); module.metadata.len()];
        let mut hints = Self {
            module,
            options,
            order: Vec::new(),
            roles,
            cyclic_followups: FxHashSet::default(),
            tbaa_roots: FxHashMap::default(),
        };
        let mut work = Vec::new();
        // Loops come last, since they ask which access groups are in use.
        for wanted in [Uses::TBAA | Uses::SCOPES | Uses::GROUPS, Uses::LOOP] {
            for id in usage.nodes(wanted) {
                let roles = (usage.of(id) & wanted).iter().filter_map(Role::of_use);
                work.extend(roles.map(|role| (role, id, false)));
                hints.settle(&mut work);
            }
        }
        hints
    }

    /// Decides, parts first, which of the nodes on `work` have a form. One on a cycle has none.
    fn settle(&mut self, work: &mut Vec<(Role, MdId, bool)>) {
        while let Some((role, id, parts_are_settled)) = work.pop() {
            if parts_are_settled {
                let mut missing = Vec::new();
                let has_shape = self.parts(role, id, |role, part| {
                    missing.extend((!self.has(role, part)).then_some((part, id)));
                });
                // A loop's options stand each on its own.
                if role == Role::Loop {
                    self.cyclic_followups.extend(missing.drain(..));
                }
                if has_shape.is_some() && missing.is_empty() && !self.is_rival_root(role, id) {
                    self.roles[id.index()].1 |= role.bit();
                    self.order.push((role, id));
                }
            } else if self.roles[id.index()].0 & role.bit() == 0 {
                self.roles[id.index()].0 |= role.bit();
                work.push((role, id, true));
                let first = work.len();
                self.parts(role, id, |role, part| {
                    if self.roles[part.index()].0 & role.bit() == 0 {
                        work.push((role, part, false));
                    }
                });
                work[first..].reverse();
            }
        }
    }

    #[inline]
    pub fn has(&self, role: Role, id: MdId) -> bool {
        self.roles[id.index()].1 & role.bit() != 0
    }

    /// The one scope of a list, as `llvm.experimental.noalias.scope.decl` has it. `None` if no
    /// instruction names that scope, since its declaration then says nothing.
    pub fn declared_scope(&self, list: MdValue) -> Option<MdId> {
        let &[MdValue::Node(scope)] = self.module.metadata.tuple(list)? else { return None };
        self.has(Role::Scope, scope).then_some(scope)
    }

    /// Whether `id` is a root of TBAA types that only its identity tells from an earlier one. As
    /// one attribute, they would claim that their types do not alias.
    fn is_rival_root(&mut self, role: Role, id: MdId) -> bool {
        if role != Role::TbaaNode || !self.is_tbaa_root(id) {
            return false;
        }
        let module = self.module;
        let first = self.items(id).and_then(|items| items.first().copied());
        let identity =
            (module.metadata.is_distinct(id) || first == Some(MdValue::Node(id))).then_some(id);
        *self.tbaa_roots.entry(first.and_then(|name| module.md_text(name))).or_insert(identity)
            != identity
    }

    /// Whether the loop `next` is defined in time for `id` to name it.
    pub fn follows(&self, next: MdId, id: MdId) -> bool {
        self.has(Role::Loop, next) && !self.cyclic_followups.contains(&(next, id))
    }

    #[inline]
    pub fn items(&self, id: MdId) -> Option<&'m [MdValue]> {
        self.module.metadata.tuple(MdValue::Node(id))
    }

    /// Calls `visit` with the nodes that `id` refers to; `None` if it has the wrong shape.
    fn parts(&self, role: Role, id: MdId, mut visit: impl FnMut(Role, MdId)) -> Option<()> {
        let items = self.items(id)?;
        let mut visit_all = |role, items: &[MdValue]| {
            items.iter().try_for_each(|item| item.as_node().map(|part| visit(role, part)))
        };
        match role {
            Role::TbaaNode if self.is_tbaa_root(id) => {
                let is_named = matches!(items, [MdValue::Text(_)]);
                (is_named || self.options.mlir_version.has(Feature::NamelessTbaaRoot)).then_some(())
            }
            Role::TbaaNode => {
                self.module.md_text(*items.first()?)?;
                items[1..].chunks(2).try_for_each(|member| {
                    self.tbaa_offset(member.get(1))?;
                    visit_all(Role::TbaaNode, &member[..1])
                })
            }
            Role::TbaaTag => {
                let tag = self.tbaa_tag(id)?;
                visit_all(Role::TbaaNode, &[tag.base, tag.access].map(MdValue::Node))
            }
            Role::Domain => self.is_identified(id, items, 1).then_some(()),
            Role::Scope if self.is_identified(id, items, 2) => {
                visit_all(Role::Domain, &items[1..2])
            }
            Role::Scope => None,
            Role::ScopeList => visit_all(Role::Scope, items),
            Role::Group => items.is_empty().then_some(()),
            Role::GroupList if items.is_empty() => {
                self.module.metadata.is_distinct(id).then(|| visit(Role::Group, id))
            }
            Role::GroupList => visit_all(Role::Group, items),
            Role::Loop => LoopHints::read(self, id).map(|hints| hints.parts(self, visit)),
        }
    }

    /// Whether a scope or domain starts with itself or a name, and may end with a description.
    fn is_identified(&self, id: MdId, items: &[MdValue], len: usize) -> bool {
        matches!(items.get(len..), Some([] | [MdValue::Text(_)]))
            && (items[0] == MdValue::Node(id) || matches!(items[0], MdValue::Text(_)))
    }

    fn is_tbaa_root(&self, id: MdId) -> bool {
        match self.items(id) {
            Some([] | [MdValue::Text(_)]) => true,
            Some(&[first]) => first == MdValue::Node(id),
            _ => false,
        }
    }

    fn tbaa_offset(&self, item: Option<&MdValue>) -> Option<i64> {
        item.map_or(Some(0), |&item| i64::try_from(self.module.md_int(item)?).ok())
    }

    fn tbaa_tag(&self, id: MdId) -> Option<TbaaTag> {
        let items = self.items(id).filter(|items| matches!(items.len(), 3 | 4))?;
        let (base, access) = (items[0].as_node()?, items[1].as_node()?);
        let offset = self.tbaa_offset(items.get(2))?;
        let is_constant = self.tbaa_offset(items.get(3))? != 0;
        let are_types = !self.is_tbaa_root(base) && !self.is_tbaa_root(access);
        are_types.then_some(TbaaTag { base, access, offset, is_constant })
    }

    /// Appends the value of an attachment, if it has a form.
    #[inline]
    pub fn push_attachment(&self, out: &mut Vec<u8>, kind: MdKind, id: MdId) -> bool {
        match Role::of_use(Uses::of_attachment(kind)).filter(|&role| self.has(role, id)) {
            Some(Role::TbaaTag) => {
                out.push(b'[');
                push_alias(out, Role::TbaaTag.prefix(), id);
                out.push(b']');
            }
            Some(role) => push_alias(out, role.prefix(), id),
            None => return false,
        }
        true
    }

    /// Appends the line that defines the alias of a node in any role but that of a loop.
    pub fn define(&self, out: &mut Vec<u8>, role: Role, id: MdId, ledger: &mut Ledger) {
        let items = self.items(id).unwrap_or_default();
        push_alias(out, role.prefix(), id);
        match role {
            Role::TbaaNode => self.push_tbaa_node(out, id, items),
            Role::TbaaTag => self.tbaa_tag(id).into_iter().for_each(|tag| tag.push(out)),
            Role::Domain | Role::Scope => self.push_scope(out, role, id, items, ledger),
            Role::Group => {
                push(out, " = #llvm.access_group<id = ");
                push_distinct(out, id.index());
                out.push(b'>');
            }
            Role::ScopeList | Role::GroupList | Role::Loop => {
                push(out, " = [");
                let mut separator = "";
                self.parts(role, id, |role, part| {
                    push(out, std::mem::replace(&mut separator, ", "));
                    push_alias(out, role.prefix(), part);
                });
                out.push(b']');
            }
        }
        out.push(b'\n');
    }

    fn push_tbaa_node(&self, out: &mut Vec<u8>, id: MdId, items: &[MdValue]) {
        let is_root = self.is_tbaa_root(id);
        push(out, if is_root { " = #llvm.tbaa_root" } else { " = #llvm.tbaa_type_desc" });
        let Some(name) = items.first().and_then(|&name| self.module.md_text(name)) else { return };
        push(out, "<id = ");
        push_string(out, name);
        let mut separator = ", members = {<";
        for member in items[1..].chunks(2) {
            push(out, std::mem::replace(&mut separator, ">, <"));
            member[0]
                .as_node()
                .into_iter()
                .for_each(|ty| push_alias(out, Role::TbaaNode.prefix(), ty));
            push(out, ", ");
            push_int(out, self.tbaa_offset(member.get(1)).unwrap_or(0));
        }
        push(out, if is_root { ">" } else { ">}>" });
    }

    fn push_scope(
        &self,
        out: &mut Vec<u8>,
        role: Role,
        id: MdId,
        items: &[MdValue],
        ledger: &mut Ledger,
    ) {
        let is_scope = role == Role::Scope;
        push(
            out,
            if is_scope {
                " = #llvm.alias_scope<id = "
            } else {
                " = #llvm.alias_scope_domain<id = "
            },
        );
        let is_known_by_name =
            self.options.mlir_version.names_alias_scopes() && !self.module.metadata.is_distinct(id);
        match self.module.md_text(items[0]) {
            Some(name) if is_known_by_name => push_string(out, name),
            name => {
                if name.is_some() {
                    ledger.lose("name", "alias scope", self.module.metadata.offset(id));
                }
                push_distinct(out, id.index());
            }
        }
        for &item in &items[1..] {
            match item {
                MdValue::Node(domain) => {
                    push(out, ", domain = ");
                    push_alias(out, Role::Domain.prefix(), domain);
                }
                _ => {
                    push(out, ", description = ");
                    push_string(out, self.module.md_text(item).unwrap_or_default());
                }
            }
        }
        out.push(b'>');
    }
}

struct TbaaTag {
    base: MdId,
    access: MdId,
    offset: i64,
    is_constant: bool,
}

impl TbaaTag {
    fn push(&self, out: &mut Vec<u8>) {
        push(out, " = #llvm.tbaa_tag<base_type = ");
        push_alias(out, Role::TbaaNode.prefix(), self.base);
        push(out, ", access_type = ");
        push_alias(out, Role::TbaaNode.prefix(), self.access);
        push(out, ", offset = ");
        push_int(out, self.offset);
        push(out, if self.is_constant { ", constant = true>" } else { ">" });
    }
}
