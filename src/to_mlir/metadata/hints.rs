//! Type-based alias information, alias scopes and access groups, and the order in which they and
//! loop annotations are defined.

use rustc_hash::{FxHashMap, FxHashSet};

use super::alias;
use super::loops::LoopHints;
use super::usage::{Usage, Uses};
use crate::diag::{Ledger, LossRecord, Lost, Site};
use crate::ir::{Entity, MdId, MdValue, Module};
use crate::mlir::metadata::{Alias, Family, Record, Value};
use crate::options::Options;
use crate::vocabulary::dialect_metadata::GUARDED_DOMAIN;
use crate::vocabulary::dialect_metadata::rows::{
    access_group, alias_scope, alias_scope_domain, array, tbaa_member, tbaa_members, tbaa_root,
    tbaa_tag, tbaa_type_desc,
};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{Property, Weight};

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

    #[inline]
    pub fn alias(self, id: MdId) -> Alias {
        let family = match self {
            Self::TbaaNode => Family::TbaaNode,
            Self::TbaaTag => Family::TbaaTag,
            Self::Domain => Family::Domain,
            Self::Scope => Family::AliasScope,
            Self::ScopeList => Family::ScopeList,
            Self::Group => Family::Group,
            Self::GroupList => Family::GroupList,
            Self::Loop => Family::Loop,
        };
        alias(family, id)
    }

    pub fn value(self, id: MdId) -> Value<'static> {
        Value::Alias(self.alias(id))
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
    /// The loops whose annotation lies within the text of another, as a follow-up does in
    /// bytecode. A location's scope or an access group would be a copy there.
    pub spelled_loops: FxHashSet<MdId>,
    /// The identity, if it has one, of the root that has each name.
    tbaa_roots: FxHashMap<Option<&'m [u8]>, Option<MdId>>,
    /// The names that guard the domains of several scopes.
    domain_names: FxHashMap<MdId, String>,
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
            spelled_loops: FxHashSet::default(),
            tbaa_roots: FxHashMap::default(),
            domain_names: FxHashMap::default(),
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
        if options.mlir_version.names_alias_scopes()
            && options.conventions.name_alias_domains
            && usage.scope_lists().next().is_some()
        {
            hints.name_domains(usage);
        }
        if options.emit_bytecode {
            hints.spelled_loops = hints.followups();
        }
        hints
    }

    fn followups(&self) -> FxHashSet<MdId> {
        let mut all = FxHashSet::default();
        for &(role, id) in self.order.iter().filter(|it| it.0 == Role::Loop) {
            self.parts(role, id, |role, part| all.extend((role == Role::Loop).then_some(part)));
        }
        all
    }

    /// MLIR's bytecode gives each scope its own copy of a domain that has no name, and accesses in
    /// such copies promise more than they did. The numbers follow the code, not the nodes' ids.
    fn name_domains(&mut self, usage: &Usage) {
        let [mut seen, mut used] = [(); 2].map(|()| vec![false; self.roles.len()]);
        let is_new =
            |marks: &mut [bool], id: MdId| !std::mem::replace(&mut marks[id.index()], true);
        let mut names = FxHashMap::default();
        for list in usage
            .scope_lists()
            .filter(|&list| self.has(Role::ScopeList, list) && is_new(&mut seen, list))
        {
            self.parts(Role::ScopeList, list, |_, scope| {
                self.parts(Role::Scope, scope, |_, domain| {
                    let number = names.len();
                    if is_new(&mut used, scope) && !is_new(&mut used, domain) {
                        names.entry(domain).or_insert_with(|| format!("{GUARDED_DOMAIN}{number}"));
                    }
                });
            });
        }
        self.domain_names = names;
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
            Role::Domain => {
                let has_flag = matches!(items.get(1), Some(MdValue::Const(_)));
                self.is_identified(id, items, 1 + usize::from(has_flag)).then_some(())
            }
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

    /// Makes `record` the attribute of a node in any role but that of a loop.
    pub fn describe(&'m self, record: &mut Record<'m>, role: Role, id: MdId, ledger: &mut Ledger) {
        let items = self.items(id).unwrap_or_default();
        match role {
            Role::TbaaNode => self.describe_tbaa_node(record, id, items),
            Role::TbaaTag => self.tbaa_tag(id).into_iter().for_each(|tag| tag.describe(record)),
            Role::Domain | Role::Scope => self.describe_scope(record, role, id, items, ledger),
            Role::Group => _ = record.start(access_group::ROW).add(access_group::id, identity(id)),
            Role::ScopeList | Role::GroupList | Role::Loop => {
                record.start(array::ROW);
                self.parts(role, id, |role, part| _ = record.add(array::items, role.value(part)));
            }
        }
    }

    fn describe_tbaa_node(&self, record: &mut Record<'m>, id: MdId, items: &[MdValue]) {
        let name = items.first().and_then(|&name| self.module.md_text(name));
        if self.is_tbaa_root(id) {
            record.start(tbaa_root::ROW);
            return name
                .into_iter()
                .for_each(|name| _ = record.add(tbaa_root::id, Value::Text(name)));
        }
        record.start(tbaa_type_desc::ROW);
        record.add(tbaa_type_desc::id, Value::Text(name.unwrap_or_default()));
        let members = record.open(tbaa_type_desc::members, tbaa_members::ROW);
        for member in items[1..].chunks(2) {
            let Some(ty) = member[0].as_node() else { continue };
            let offset = Value::Signed(self.tbaa_offset(member.get(1)).unwrap_or(0));
            let arguments =
                [(tbaa_member::typeDesc, Role::TbaaNode.value(ty)), (tbaa_member::offset, offset)];
            record.nest(tbaa_members::items, tbaa_member::ROW, &arguments);
        }
        record.close(members);
    }

    fn describe_scope(
        &'m self,
        record: &mut Record<'m>,
        role: Role,
        id: MdId,
        items: &[MdValue],
        ledger: &mut Ledger,
    ) {
        let (row, id_key, description) = match role {
            Role::Scope => (alias_scope::ROW, alias_scope::id, alias_scope::description),
            _ => (alias_scope_domain::ROW, alias_scope_domain::id, alias_scope_domain::description),
        };
        let is_known_by_name =
            self.options.mlir_version.names_alias_scopes() && !self.module.metadata.is_distinct(id);
        let known_by = match self.module.md_text(items[0]) {
            Some(name) if is_known_by_name => Value::Text(name),
            name => {
                if name.is_some() {
                    ledger.lose_at(
                        self.module,
                        Lost::Property(Property::ScopeName),
                        Site::Node(id),
                    );
                }
                self.domain_names.get(&id).map_or(identity(id), |name| Value::Text(name.as_bytes()))
            }
        };
        record.start(row).add(id_key, known_by);
        for &item in &items[1..] {
            match (item, self.module.md_text(item)) {
                (MdValue::Node(domain), _) => {
                    record.add(alias_scope::domain, Role::Domain.value(domain));
                }
                (_, Some(text)) => _ = record.add(description, Value::Text(text)),
                // Without the flag that its scopes are disjoint, a domain only promises less.
                _ => {
                    let lost = Lost::DebugInfo(&("disjoint scopes", "alias scope"));
                    ledger.record(self.module, LossRecord::new(lost, Site::Node(id), Weight::Hint));
                }
            }
        }
    }
}

fn identity(id: MdId) -> Value<'static> {
    Value::Distinct(id.index() as u32)
}

struct TbaaTag {
    base: MdId,
    access: MdId,
    offset: i64,
    is_constant: bool,
}

impl TbaaTag {
    fn describe(&self, record: &mut Record<'_>) {
        (record.start(tbaa_tag::ROW))
            .add(tbaa_tag::base_type, Role::TbaaNode.value(self.base))
            .add(tbaa_tag::access_type, Role::TbaaNode.value(self.access))
            .add(tbaa_tag::offset, Value::Signed(self.offset));
        if self.is_constant {
            record.add(tbaa_tag::constant, Value::Bool(true));
        }
    }
}
