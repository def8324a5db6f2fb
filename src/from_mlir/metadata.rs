//! Nodes as metadata: the walk that makes each once, and all kinds but those of debug info.
//!
//! Every cycle passes through a debug node with an identity of its own. Such a node gets its id when
//! it is first met and its content later, so that the walk sees no cycles.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::content::{ByContent, Digest};
use super::identity::{Identity, identities};
use super::split::Requests;
use super::{Builder, Built};
use crate::ascii::Prefix;
use crate::diag::{Code, Problem, printable};
use crate::ir::{Entity, MdId, MdValue, Node, TypeId};
use crate::mlir::dialect::nodes::MMRA_TAG;
use crate::mlir::document::{Attr, EXPRESSION, Entry, NodeId};
use crate::vocabulary::DiKind;
use crate::vocabulary::dialect_metadata::rows::{
    Row, access_group, alias_scope, alias_scope_domain, loop_annotation, tbaa_root, tbaa_tag,
    tbaa_type_desc,
};
use crate::vocabulary::dialect_metadata::{
    GUARDED_DOMAIN, LOOP_OPTIONS, LoopGroup, LoopOption, LoopSyntax,
};

#[derive(Clone, Copy)]
enum Task {
    Make(NodeId),
    /// Gives a node that has its id its content.
    Fill(NodeId, MdId),
}

#[derive(Default)]
pub struct Nodes {
    /// Only a fork has these, and then makes no walk.
    pub requests: Option<Requests>,
    /// These two are by the position of each node, and empty until the first walk.
    identities: Vec<Identity>,
    made: Vec<Option<MdValue>>,
    /// Debug nodes that have an id and no content yet.
    unfilled: Vec<Task>,
    spare_tasks: Vec<Task>,
    /// How many more parameters the walk may look at while it still waits for unfilled nodes.
    /// Waiting can make it look at a node again, and this keeps the whole linear.
    patience: usize,
    tuples: ByContent<MdId>,
    /// Lists of scopes and groups, by their first item.
    pub lists: FxHashMap<u32, MdValue>,
    anonymous_root: Option<MdValue>,
}

impl Nodes {
    pub fn of_fork() -> Self {
        Self { requests: Some(Requests::default()), ..Self::default() }
    }
}

fn is_debug_node(name: &[u8]) -> bool {
    name.starts(b"llvm.di_")
}

impl Builder<'_, '_> {
    /// The metadata that the node `attr` stands for.
    #[inline]
    pub fn metadata(&mut self, attr: Attr) -> Built<MdValue> {
        match attr {
            Attr::Node(node) if self.nodes.requests.is_some() => self.request(node),
            Attr::Node(node) => self.made_of(node).map_or_else(|| self.walk(node), Ok),
            _ => Err(self.fault(Code::InvalidIr, "expected an attribute of the LLVM dialect")),
        }
    }

    #[inline]
    fn node_position(&self, node: NodeId) -> usize {
        self.document.nodes.position(node.index())
    }

    #[inline]
    fn made_of(&self, node: NodeId) -> Option<MdValue> {
        *self.nodes.made.get(self.node_position(node))?
    }

    /// Whether `node` has neither parts nor an identity.
    #[inline]
    pub(super) fn is_plain(&self, node: NodeId) -> bool {
        let name = self.document.nodes[node].name;
        name == EXPRESSION.as_bytes() || name == MMRA_TAG.name.as_bytes()
    }

    /// Lets `node` and its copies stand for `id`, or else gives what it stands for already.
    pub(super) fn stand_for(&mut self, node: NodeId, id: MdId) -> Option<MdValue> {
        self.prepare_walks();
        let position = self.node_position(node);
        let earlier = self.nodes.made[position];
        self.nodes.made[position].get_or_insert(MdValue::Node(id));
        if let Identity::SameAs(first) = self.nodes.identities[position] {
            let first = self.node_position(first);
            self.nodes.made[first].get_or_insert(MdValue::Node(id));
        }
        earlier
    }

    #[inline]
    fn prepare_walks(&mut self) {
        if self.nodes.made.is_empty() {
            self.nodes.identities = identities(self.document);
            self.nodes.made = vec![None; self.document.nodes.count()];
            self.nodes.patience = 8 * self.document.entries.count();
        }
    }

    /// Makes `root`, and before it what it is made of.
    fn walk(&mut self, root: NodeId) -> Built<MdValue> {
        self.prepare_walks();
        let offset = self.offset;
        let mut pending = std::mem::take(&mut self.nodes.spare_tasks);
        pending.push(Task::Make(root));
        while let Some(task) = pending.pop().or_else(|| self.nodes.unfilled.pop()) {
            let (Task::Make(node) | Task::Fill(node, _)) = task;
            let position = self.node_position(node);
            self.look_at(node);
            match (task, self.nodes.identities[position]) {
                (Task::Make(_), _) if self.nodes.made[position].is_some() => {}
                (_, Identity::Unbound) => {
                    return Err(self.fault(Code::Undefined, "no type has this `recId`"));
                }
                (_, Identity::SameAs(first)) => match self.made_of(first) {
                    None => pending.extend([task, Task::Make(first)]),
                    made => self.nodes.made[position] = made,
                },
                (Task::Make(_), Identity::Own) if is_debug_node(self.document.nodes[node].name) => {
                    let id = self.reserve_debug_node(node)?;
                    self.nodes.unfilled.push(Task::Fill(node, id));
                    self.nodes.made[position] = Some(MdValue::Node(id));
                }
                _ if self.put_off(task, node, &mut pending) => {}
                (Task::Fill(_, id), _) => _ = self.debug_node(node, Some(id))?,
                (Task::Make(_), _) => self.nodes.made[position] = Some(self.make(node)?),
            }
        }
        (self.offset, self.nodes.spare_tasks) = (offset, pending);
        Ok(self.made_of(root).unwrap_or(MdValue::Null))
    }

    /// Makes `node` what errors point at.
    fn look_at(&mut self, node: NodeId) {
        let offset = self.document.nodes[node].offset;
        if offset > 0 {
            self.offset = offset;
        }
    }

    /// If `task` must wait, puts it back with what it waits for on top.
    fn put_off(&mut self, task: Task, node: NodeId, pending: &mut Vec<Task>) -> bool {
        let document = self.document;
        let (name, before) = (document.nodes[node].name, pending.len());
        pending.push(task);
        let is_debug = is_debug_node(name);
        let has_lists =
            is_debug && name != EXPRESSION.as_bytes() || document.is(node, tbaa_type_desc::ROW);
        let params = document.params(node);
        for Entry { value, .. } in params {
            let members = document.array(*value).filter(|_| has_lists);
            for part in members.unwrap_or(std::slice::from_ref(value)) {
                // Debug nodes hold only their own kind, so a location in a loop never leads back.
                if let Attr::Node(part) = *part
                    && self.made_of(part).is_none()
                    && is_debug == is_debug_node(document.nodes[part].name)
                {
                    pending.push(Task::Make(part));
                }
            }
        }
        self.nodes.patience = self.nodes.patience.saturating_sub(params.len());
        // A copy of a recursive type may have no `recId`. Its content gives it away, once the
        // original has its own.
        let may_be_copy =
            matches!(self.debug_kind(node), Some(DiKind::CompositeType | DiKind::Subprogram));
        if pending.len() == before + 1
            && may_be_copy
            && matches!(task, Task::Make(_))
            && self.nodes.patience > 0
        {
            pending.append(&mut self.nodes.unfilled);
        }
        let waits = pending.len() > before + 1;
        if !waits {
            pending.pop();
        }
        waits
    }

    /// What a part of the node at hand has become.
    pub(super) fn made(&self, part: Attr) -> Option<MdValue> {
        if let Attr::Node(node) = part { self.made_of(node) } else { None }
    }

    /// What `part` has become, if it is metadata of this `row`.
    fn part(&self, part: Option<Attr>, row: &Row) -> Option<MdValue> {
        self.made_of(self.document.metadata(part?, row)?)
    }

    pub(super) fn make(&mut self, node: NodeId) -> Built<MdValue> {
        let (document, name) = (self.document, self.document.nodes[node].name);
        let is = |row: &Row| document.is(node, row);
        let made = match name {
            _ if is_debug_node(name) => return self.debug_node(node, None),
            // These are parts of other nodes, which read them where they stand.
            [] => Some(MdValue::Null),
            _ if is(loop_annotation::ROW) => return self.loop_annotation(node),
            _ if is(access_group::ROW) => {
                Some(MdValue::Node(self.module.metadata.add(Node::Tuple(&[]), true, self.offset)))
            }
            _ if is(alias_scope_domain::ROW) => self.alias_domain(node),
            _ if is(alias_scope::ROW) => self.alias_scope(node),
            _ if is(tbaa_root::ROW) => self.tbaa_root(node),
            _ if is(tbaa_type_desc::ROW) => self.tbaa_type(node),
            _ if is(tbaa_tag::ROW) => self.tbaa_tag(node),
            _ if name == MMRA_TAG.name.as_bytes() => self.strings(node),
            _ if self.is_part(node) => Some(MdValue::Null),
            _ => return Err(self.unknown_node(node)),
        };
        made.ok_or_else(|| self.malformed([b"#", name].concat()))
    }

    /// Whether `node` is a part of another that is written with its name.
    fn is_part(&self, node: NodeId) -> bool {
        let mut groups = LOOP_OPTIONS.iter().filter_map(|option| option.group);
        self.document.mnemonic(node) == b"tbaa_member"
            || groups.any(|it| self.document.is(node, it.row))
    }

    #[cold]
    pub(super) fn unknown_node(&self, node: NodeId) -> Box<Problem> {
        let name = printable(self.document.nodes[node].name);
        self.fault(Code::Unsupported, format!("`#{name}` has no meaning as metadata"))
    }

    /// Equal tuples are one node.
    pub fn tuple(&mut self, items: &[MdValue]) -> MdValue {
        if let Some(requests) = &mut self.nodes.requests {
            return requests.tuple(items);
        }
        let (metadata, digest) = (&mut self.module.metadata, Digest::of(items));
        let known =
            self.nodes.tuples.find(digest, |id| metadata.tuple(MdValue::Node(id)) == Some(items));
        MdValue::Node(known.unwrap_or_else(|| {
            self.nodes.tuples.add(digest, metadata.add(Node::Tuple(items), false, self.offset))
        }))
    }

    /// `!{!"key", values...}`
    pub(super) fn keyed_tuple(&mut self, key: &'static str, values: &[MdValue]) -> MdValue {
        let key = MdValue::Text(self.text(key.as_bytes().into()));
        self.tuple(&[&[key], values].concat())
    }

    /// A distinct tuple that has itself before `rest`.
    fn self_referential(&mut self, rest: &[MdValue]) -> MdValue {
        let id = self.module.metadata.add(Node::Tuple(&[]), true, self.offset);
        let mut items = SmallVec::<[MdValue; 8]>::from_slice(rest);
        items.insert(0, MdValue::Node(id));
        self.module.metadata.replace(id, Node::Tuple(&items));
        MdValue::Node(id)
    }

    pub(super) fn md_int(&mut self, ty: TypeId, value: i64) -> MdValue {
        MdValue::Const(self.int(ty, value))
    }

    pub(super) fn md_number(&mut self, ty: TypeId, attr: Attr) -> Option<MdValue> {
        self.scalar(attr, ty).map(MdValue::Const)
    }

    pub(super) fn md_text(&mut self, attr: Attr) -> Option<MdValue> {
        self.document.string(attr).map(|text| MdValue::Text(self.text(text)))
    }

    /// The tuple of a node whose parameters are all strings.
    pub(super) fn strings(&mut self, node: NodeId) -> Option<MdValue> {
        let strings = self.document.params(node).iter().map(|param| self.md_text(param.value));
        let strings = strings.collect::<Option<Vec<_>>>()?;
        Some(self.tuple(&strings))
    }

    fn alias_domain(&mut self, node: NodeId) -> Option<MdValue> {
        use alias_scope_domain::*;
        self.identified(self.document.fields(node, ROW, [id, description]), None)
    }

    fn alias_scope(&mut self, node: NodeId) -> Option<MdValue> {
        use alias_scope::*;
        let [own, text, outer] = self.document.fields(node, ROW, [id, description, domain]);
        self.identified([own, text], Some(self.part(outer, alias_scope_domain::ROW)?))
    }

    /// A scope in `domain`, or else a domain.
    fn identified(
        &mut self,
        [id, text]: [Option<Attr>; 2],
        domain: Option<MdValue>,
    ) -> Option<MdValue> {
        let mut items = SmallVec::<[MdValue; 3]>::from_iter(domain);
        if let Some(text) = text {
            items.push(self.md_text(text)?);
        }
        let is_guard =
            |name: &[u8]| domain.is_none() && name.starts_with(GUARDED_DOMAIN.as_bytes());
        let name = if self.document.string(id?).is_some_and(|name| is_guard(&name)) {
            None
        } else {
            self.md_text(id?)
        };
        Some(match name {
            Some(name) => {
                items.insert(0, name);
                self.tuple(&items)
            }
            None => self.self_referential(&items),
        })
    }

    fn tbaa_root(&mut self, node: NodeId) -> Option<MdValue> {
        if !self.document.params(node).is_empty() {
            return self.strings(node);
        }
        self.nodes.anonymous_root =
            self.nodes.anonymous_root.or_else(|| Some(self.self_referential(&[])));
        self.nodes.anonymous_root
    }

    fn tbaa_type(&mut self, node: NodeId) -> Option<MdValue> {
        let document = self.document;
        let keys = [tbaa_type_desc::id, tbaa_type_desc::members];
        let [id, members] = document.fields(node, tbaa_type_desc::ROW, keys);
        let mut items = vec![self.md_text(id?)?];
        for &member in document.array(members?)? {
            let Attr::Node(member) = member else { return None };
            let [ty, offset] = document.params(member) else {
                return None;
            };
            items.extend([self.made(ty.value)?, self.md_number(TypeId::I64, offset.value)?]);
        }
        Some(self.tuple(&items))
    }

    fn tbaa_tag(&mut self, node: NodeId) -> Option<MdValue> {
        use tbaa_tag::*;
        let [base, access, at, is_constant] =
            self.document.fields(node, ROW, [base_type, access_type, offset, constant]);
        let mut items = vec![
            self.part(base, tbaa_type_desc::ROW)?,
            self.part(access, tbaa_type_desc::ROW)?,
            self.md_number(TypeId::I64, at?)?,
        ];
        if is_constant == Some(Attr::Bool(true)) {
            items.push(self.md_int(TypeId::I64, 1));
        }
        Some(self.tuple(&items))
    }

    fn loop_annotation(&mut self, node: NodeId) -> Built<MdValue> {
        let document = self.document;
        // The order is that of `mlir-translate`.
        let (mut places, mut general, mut options) = ([None, None], Vec::new(), Vec::new());
        for list in document.param_lists(node) {
            let Entry { key, value } = list[0];
            let mut groups = LOOP_OPTIONS.iter().filter_map(|option| option.group);
            let own =
                loop_annotation::ROW.parameters.iter().position(|name| name.as_bytes() == key);
            let own = own.map(|own| own as u8);
            match (groups.find(|group| Some(group.key) == own), own, value) {
                (Some(group), _, Attr::Node(inner)) => {
                    for list in document.param_lists(inner) {
                        options.extend(self.loop_option(Some(group), list)?);
                    }
                }
                (
                    _,
                    Some(own @ (loop_annotation::startLoc | loop_annotation::endLoc)),
                    Attr::Location(location),
                ) => {
                    places[usize::from(own == loop_annotation::endLoc)] =
                        self.location(location, None)?;
                }
                (_, Some(loop_annotation::parallelAccesses), _) => {
                    options.extend(self.loop_option(None, list)?)
                }
                _ => general.extend(self.loop_option(None, list)?),
            }
        }
        let items: Vec<_> =
            places.into_iter().flatten().map(MdValue::Node).chain(general).chain(options).collect();
        Ok(self.self_referential(&items))
    }

    /// The option that a parameter and its `list` of values stand for, if they ask for any.
    fn loop_option(
        &mut self,
        group: Option<LoopGroup>,
        list: &[Entry<'_>],
    ) -> Built<Option<MdValue>> {
        let Entry { key, value } = list[0];
        let is_named = |row: &&LoopOption| row.group == group && row.parameter.as_bytes() == key;
        let mut rows = LOOP_OPTIONS.iter().filter(is_named).peekable();
        if rows.peek().is_none() {
            self.ignore(key, "loop");
        }
        let Some(row) = rows
            .find(|row| !matches!(row.syntax, LoopSyntax::Unit(is) if value == Attr::Bool(!is)))
        else {
            return Ok(None);
        };
        let values = match (row.syntax, value) {
            (LoopSyntax::Unit(_), Attr::Bool(_)) => Some(Vec::new()),
            (LoopSyntax::Bool, Attr::Bool(is)) => Some(vec![self.md_int(TypeId::I1, is.into())]),
            (LoopSyntax::NegatedBool, Attr::Bool(is)) => {
                Some(vec![self.md_int(TypeId::I1, (!is).into())])
            }
            (LoopSyntax::IntAsBool | LoopSyntax::Int, _) => {
                self.md_number(TypeId::I32, value).map(|n| vec![n])
            }
            (LoopSyntax::Followup | LoopSyntax::AccessGroups, _) => {
                list.iter().map(|entry| self.made(entry.value)).collect()
            }
            _ => None,
        };
        let values = values.ok_or_else(|| self.malformed(key))?;
        Ok(Some(self.keyed_tuple(row.ll, &values)))
    }
}
