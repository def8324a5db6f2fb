//! What the rewrites share: editing nodes, making plain types, and qualifying names.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::btf;
use super::loss::Subjects;
use super::{Language, Setting};
use crate::diag::{Ledger, Lost};
use crate::ir::{DiNode, Field, MdId, MdValue, Module, Node, NodeKind};
use crate::vocabulary::dwarf::{encoding, tag};
use crate::vocabulary::{DiField, DiKind, Weight};

/// How many scopes or typedefs are followed; a longer chain may be a cycle.
pub(super) const MAX_CHAIN: usize = 64;

/// A qualifier is copied for each name within it, so a longer one is cut to `...`.
pub(super) const MAX_QUALIFIER: usize = 2048;

pub(super) struct Rewriter<'r, 'a> {
    pub module: &'r mut Module<'a>,
    pub setting: Setting,
    ledger: &'r mut Ledger,
    subjects: Subjects,
    /// By their bytes, and whether they are signed.
    integers: FxHashMap<(u64, bool), MdId>,
    /// For a subroutine type, its copy that a debugger does not call.
    pub uncallable: FxHashMap<MdId, MdId>,
    /// The variables of modules that an import gives another name.
    pub renamed: FxHashSet<MdId>,
}

/// The names of the scopes around a node.
pub(super) struct Qualifier {
    /// `a::b::`
    pub text: Vec<u8>,
    /// The innermost scope that is not part of it.
    pub outer: Option<MdId>,
    /// Whether it leaves out a namespace that source code need not name.
    pub is_short: bool,
}

impl<'r, 'a> Rewriter<'r, 'a> {
    pub fn new(module: &'r mut Module<'a>, setting: Setting, ledger: &'r mut Ledger) -> Self {
        let (subjects, (integers, uncallable, renamed)) =
            (Subjects::for_one_caller(), Default::default());
        Self { module, setting, ledger, subjects, integers, uncallable, renamed }
    }

    /// A node that is no debug node has no fields.
    pub fn node(&self, id: MdId) -> DiNode<'_> {
        self.module.metadata.di(id).unwrap_or(DiNode::new(DiKind::Generic, &[]))
    }

    pub fn is(&self, id: Option<MdId>, kind: DiKind) -> bool {
        id.is_some_and(|id| self.module.metadata.kind(id) == NodeKind::Di(kind))
    }

    pub fn is_c_like(&self, unit: MdId) -> bool {
        Language::of(self.node(unit)) != Language::Other
    }

    pub fn name(&self, id: MdId) -> &[u8] {
        self.module.md_text(self.node(id).get(DiField::Name)).unwrap_or_default()
    }

    pub fn list(&self, id: MdId, field: DiField) -> Vec<MdValue> {
        self.module.metadata.tuple(self.node(id).get(field)).unwrap_or_default().to_vec()
    }

    /// Records a loss at `site`, which a user knows by the name of `owner`.
    pub fn lose(&mut self, lost: Lost, site: MdId, owner: MdId, weight: Weight) {
        self.ledger
            .record(self.module, self.subjects.record(self.module, lost, site, owner, weight));
    }

    /// Takes a field from a node, if it has it.
    pub fn drop_field(&mut self, id: MdId, field: DiField, weight: Weight) {
        if self.node(id).get(field) != MdValue::Null {
            self.lose(Lost::Field(field), id, id, weight);
            self.edit(id, &[(field, MdValue::Null)]);
        }
    }

    /// A name that a rewrite makes up.
    pub fn text(&mut self, mut bytes: Vec<u8>) -> MdValue {
        if self.setting.is_btf {
            btf::make_identifier(&mut bytes);
        }
        MdValue::Text(self.module.texts.push(bytes.into()))
    }

    pub fn number(&mut self, number: u64) -> MdValue {
        match u32::try_from(number) {
            Ok(small) => MdValue::Int(small),
            Err(_) => {
                MdValue::Number(self.module.texts.push(number.to_string().into_bytes().into()))
            }
        }
    }

    /// Adds a node at the place of `near`.
    pub fn add(&mut self, near: MdId, kind: DiKind, fields: &[(DiField, MdValue)]) -> MdId {
        let (fields, offset) = (with_changes(&[], fields), self.module.metadata.offset(near));
        let is_distinct = kind == DiKind::GlobalVariable;
        self.module.metadata.add(Node::Di(DiNode::new(kind, &fields)), is_distinct, offset)
    }

    pub fn add_list(&mut self, near: MdId, items: &[MdValue]) -> MdValue {
        let offset = self.module.metadata.offset(near);
        MdValue::Node(self.module.metadata.add(Node::Tuple(items), false, offset))
    }

    /// Adds to a node's list those of `more` that it lacks.
    pub fn append(&mut self, id: MdId, field: DiField, more: Vec<MdValue>) {
        let mut all = self.list(id, field);
        let (len, mut known) = (all.len(), FxHashSet::from_iter(all.iter().copied()));
        all.extend(more.into_iter().filter(|&it| known.insert(it)));
        if all.len() > len {
            let all = self.add_list(id, &all);
            self.edit(id, &[(field, all)]);
        }
    }

    /// Adds a node like `id`, with other values for some fields.
    pub fn copy(&mut self, id: MdId, changes: &[(DiField, MdValue)]) -> MdId {
        let (node, offset) = (self.node(id), self.module.metadata.offset(id));
        let (kind, fields) = (node.kind, with_changes(node.fields, changes));
        self.module.metadata.add(Node::Di(DiNode::new(kind, &fields)), false, offset)
    }

    /// Gives some fields other values; `Null` removes one.
    pub fn edit(&mut self, id: MdId, changes: &[(DiField, MdValue)]) {
        let node = self.node(id);
        let (kind, fields) = (node.kind, with_changes(node.fields, changes));
        self.module.metadata.replace(id, Node::Di(DiNode::new(kind, &fields)));
    }

    /// Makes `id` another node altogether, for all that refer to it.
    pub fn replace(&mut self, id: MdId, kind: DiKind, fields: &[(DiField, MdValue)]) {
        let fields = with_changes(&[], fields);
        self.module.metadata.replace(id, Node::Di(DiNode::new(kind, &fields)));
    }

    /// A type of so many bytes: an integer if there is one, and otherwise an array of bytes.
    pub fn integer(&mut self, near: MdId, bytes: u64, is_signed: bool) -> MdId {
        if let Some(&known) = self.integers.get(&(bytes, is_signed)) {
            return known;
        }
        let id = if matches!(bytes, 1 | 2 | 4 | 8) {
            let (word, encoding) = if is_signed {
                ("signed", encoding::signed)
            } else {
                ("unsigned", encoding::unsigned)
            };
            let fields = [
                (DiField::Name, self.text(format!("{word}:{}", 8 * bytes).into())),
                (DiField::Size, self.number(8 * bytes)),
                (DiField::Encoding, MdValue::Int(encoding)),
            ];
            self.add(near, DiKind::BasicType, &fields)
        } else {
            self.byte_array(near, bytes)
        };
        self.integers.insert((bytes, is_signed), id);
        id
    }

    pub fn byte_array(&mut self, near: MdId, bytes: u64) -> MdId {
        let count = self.number(bytes);
        let range = self.add(near, DiKind::Subrange, &[(DiField::Count, count)]);
        let fields = [
            (DiField::Tag, MdValue::Int(tag::array_type)),
            (DiField::BaseType, MdValue::Node(self.integer(near, 1, false))),
            (DiField::Size, self.number(bytes.saturating_mul(8))),
            (DiField::Elements, self.add_list(near, &[MdValue::Node(range)])),
        ];
        self.add(near, DiKind::CompositeType, &fields)
    }

    /// Whether source code must name this scope to reach what is in it.
    pub fn is_spelled(&self, scope: MdId) -> bool {
        !self.name(scope).is_empty() && self.node(scope).small(DiField::ExportSymbols) == 0
    }

    /// Names the types from `scope` outward, and the namespaces too if asked.
    pub fn qualifier(&self, scope: Option<MdId>, with_namespaces: bool) -> Qualifier {
        let mut names: SmallVec<[&[u8]; 8]> = SmallVec::new();
        let (mut outer, mut is_short) = (scope, false);
        for _ in 0..MAX_CHAIN {
            let Some(id) = outer else { break };
            let node = self.node(id);
            match node.kind {
                DiKind::CompositeType | DiKind::DerivedType => {}
                DiKind::Namespace | DiKind::Module if with_namespaces => {}
                _ => break,
            }
            if self.is_spelled(id) {
                names.push(self.name(id));
            } else {
                is_short = true;
            }
            outer = node.node(DiField::Scope);
        }
        let len: usize = names.iter().map(|name| name.len() + 2).sum();
        let names = if len > MAX_QUALIFIER { &[&b"..."[..]] } else { &names[..] };
        let mut text = Vec::with_capacity(len.min(MAX_QUALIFIER) + 32);
        for name in names.iter().rev() {
            text.extend_from_slice(name);
            text.extend_from_slice(b"::");
        }
        Qualifier { text, outer, is_short }
    }

    /// The name of `id` behind `prefix`; none if it has none.
    pub fn prefixed_name(&mut self, prefix: Vec<u8>, id: MdId) -> MdValue {
        self.new_name(self.prefixed(prefix, id), id)
    }

    /// `None` if that leaves the name of `id` as it is.
    pub fn prefixed(&self, mut prefix: Vec<u8>, id: MdId) -> Option<Vec<u8>> {
        let name = self.name(id);
        (!prefix.is_empty() && !name.is_empty()).then(|| {
            prefix.extend_from_slice(name);
            prefix
        })
    }

    /// The value for what [`Self::prefixed`] has given.
    pub fn new_name(&mut self, name: Option<Vec<u8>>, id: MdId) -> MdValue {
        match name {
            Some(name) => self.text(name),
            None => self.node(id).get(DiField::Name),
        }
    }
}

fn with_changes(fields: &[Field], changes: &[(DiField, MdValue)]) -> SmallVec<[Field; 16]> {
    let mut all = SmallVec::from_slice(fields);
    for &(key, value) in changes {
        if let Some(place) = all.iter().position(|field: &Field| field.key == key) {
            all.remove(place);
        }
        if value != MdValue::Null {
            all.push(Field::new(key, value));
        }
    }
    all
}

/// A size or offset that is a constant. An absent one is zero.
pub(super) fn bits(module: &Module<'_>, node: DiNode<'_>, field: DiField) -> Option<u64> {
    match node.get(field) {
        MdValue::Null => Some(0),
        value => module.md_int(value)?.try_into().ok(),
    }
}

/// The basic type that `ty` is, below any typedefs, qualifiers and enumerations.
pub(super) fn basic_type<'m>(module: &'m Module<'_>, ty: Option<MdId>) -> Option<DiNode<'m>> {
    let below = |node: &DiNode<'_>| match node.small(DiField::Tag) {
        tag::typedef
        | tag::const_type
        | tag::volatile_type
        | tag::atomic_type
        | tag::enumeration_type => module.metadata.di(node.node(DiField::BaseType)?),
        _ => None,
    };
    let chain = std::iter::successors(module.metadata.di(ty?), below);
    chain.take(MAX_CHAIN).find(|node| node.kind == DiKind::BasicType)
}

pub(super) fn is_signed(module: &Module<'_>, ty: Option<MdId>) -> bool {
    basic_type(module, ty).is_some_and(|basic| {
        matches!(basic.small(DiField::Encoding), encoding::signed | encoding::signed_char)
    })
}
