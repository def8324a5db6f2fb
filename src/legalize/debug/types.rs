//! Types whose values a debugger would misread: enumerations, ranges, sets, strings and odd arrays;
//! and typedefs that it would confuse.

use super::btf;
use super::rewriter::{Rewriter, basic_type, bits};
use super::{Fix, Setting};
use crate::diag::Lost;
use crate::ir::{DiNode, MdId, MdValue, Module, NodeKind};
use crate::parallel;
use crate::vocabulary::Weight::{Degrades, Hint, Meaning};
use crate::vocabulary::dwarf::{encoding, flag, tag};
use crate::vocabulary::{DiField, DiKind};

/// Whether a subrange type holds its values as its base type does.
pub(super) fn is_plain_range(node: DiNode<'_>) -> bool {
    node.get(DiField::Bias) == MdValue::Null && node.node(DiField::BaseType).is_some()
}

fn kind_of(module: &Module<'_>, value: MdValue) -> Option<DiKind> {
    if let NodeKind::Di(kind) = module.metadata.kind(value.as_node()?) { Some(kind) } else { None }
}

impl Setting {
    pub(super) fn fix_for_derived_type(
        &self,
        module: &Module<'_>,
        node: DiNode<'_>,
    ) -> Option<Fix> {
        let kind = |field| kind_of(module, node.get(field));
        match node.small(DiField::Tag) {
            tag::set_type => (kind(DiField::BaseType)? != DiKind::BasicType).then_some(Fix::Set),
            tag::typedef if self.lacks_scopes => {
                let is_named =
                    matches!(kind(DiField::Scope)?, DiKind::Namespace | DiKind::CompositeType);
                is_named.then_some(Fix::Typedef)
            }
            _ => None,
        }
    }

    pub(super) fn fix_for_composite_type(
        &self,
        module: &Module<'_>,
        node: DiNode<'_>,
    ) -> Option<Fix> {
        let mut elements =
            module.metadata.tuple(node.get(DiField::Elements)).unwrap_or_default().iter();
        match node.small(DiField::Tag) {
            tag::enumeration_type => elements.next().map(|_| Fix::Enumeration),
            tag::array_type if self.lost_from_array(module, node).is_some() => Some(Fix::Array),
            tag::array_type => elements
                .any(|&range| kind_of(module, range) == Some(DiKind::SubrangeType))
                .then_some(Fix::Dimensions),
            _ if elements.all(|&it| self.flaw(module, it).is_none()) => None,
            _ if node.node(DiField::Discriminator).is_some() => Some(Fix::Variants),
            _ => Some(Fix::Members),
        }
    }

    /// The field that says where an array's elements lie, if there is one that has no form.
    fn lost_from_array(&self, module: &Module<'_>, node: DiNode<'_>) -> Option<DiField> {
        use DiField::*;
        let ranges = |list| module.metadata.tuple(list).unwrap_or_default().iter();
        let lacks_form = |&range: &MdValue| {
            let names_variable = || {
                let range = range.as_node().and_then(|id| module.metadata.di(id));
                range.is_some_and(|it| it.fields.iter().any(|it| it.value().as_node().is_some()))
            };
            kind_of(module, range) == Some(DiKind::GenericSubrange)
                && (!self.version.holds(DiKind::GenericSubrange, Count)
                    || self.is_bytecode && names_variable())
        };
        let lost = node.fields.iter().find(|field| match (field.key, field.value()) {
            (_, MdValue::Null) => false,
            (DataLocation | Allocated | Associated | Rank, value) => {
                !matches!(value, MdValue::Expr(_))
            }
            (BitStride, _) => true,
            (Elements, list) => ranges(list).any(lacks_form),
            _ => false,
        });
        lost.map(|field| field.key)
    }

    pub(super) fn is_byte_swapped(&self, basic: DiNode<'_>) -> bool {
        let other = if self.is_big_endian { flag::LittleEndian } else { flag::BigEndian };
        basic.small(DiField::Flags) & other != 0
    }
}

impl Rewriter<'_, '_> {
    fn bytes_of(&self, id: MdId) -> u64 {
        bits(self.module, self.node(id), DiField::Size).unwrap_or(0).div_ceil(8)
    }

    /// Makes `id` another name for `base`. Where a typedef has no scope, its name says that too.
    fn make_typedef(&mut self, id: MdId, keyword: &str, base: MdId) {
        let node = self.node(id);
        let mut place =
            [DiField::Scope, DiField::File, DiField::Line].map(|key| (key, node.get(key)));
        let mut prefix = Vec::from(keyword);
        if self.setting.lacks_scopes {
            prefix.extend(self.qualifier(node.node(DiField::Scope), true).text);
            place[0].1 = MdValue::Null;
        }
        let name = match self.prefixed_name(prefix, id) {
            MdValue::Null => self.text(format!("{keyword}{{...}}").into()),
            name => name,
        };
        let [scope, file, line] = place;
        let (tag, base) = (MdValue::Int(tag::typedef), MdValue::Node(base));
        let fields = [
            (DiField::Tag, tag),
            (DiField::Name, name),
            (DiField::BaseType, base),
            scope,
            file,
            line,
        ];
        self.replace(id, DiKind::DerivedType, &fields);
    }

    /// Without its scope, one class's `value_type` would be taken for another's.
    pub(super) fn typedefs(&mut self, ids: &[MdId]) {
        let names = parallel::filter_map(ids.len(), |at| {
            let qualifier = self.qualifier(self.node(ids[at]).node(DiField::Scope), true);
            Some(self.prefixed(qualifier.text, ids[at]))
        });
        for (&id, name) in ids.iter().zip(names) {
            self.lose(Lost::Field(DiField::Scope), id, id, Hint);
            let name = self.new_name(name, id);
            self.edit(id, &[(DiField::Name, name), (DiField::Scope, MdValue::Null)]);
        }
    }

    /// Without its enumerators, gdb would show each value as an unknown set of flags.
    pub(super) fn enumeration(&mut self, id: MdId) {
        let enumerators = self.list(id, DiField::Elements);
        let enumerators = || enumerators.iter().filter_map(|it| it.as_node());
        for enumerator in enumerators() {
            let is_read = btf::needs_enumerator(self.module, self.node(enumerator));
            self.lose(Lost::Node, enumerator, id, if is_read { Meaning } else { Degrades });
        }
        let node = self.node(id);
        // A typedef of C's tag would hide a variable of that name. Only C's have no identifier.
        let is_tag = self.setting.has_c && node.get(DiField::Identifier) == MdValue::Null;
        let is_negative = |it| self.module.md_int(self.node(it).get(DiField::Value)) < Some(0);
        let (base, bytes) = (node.node(DiField::BaseType), self.bytes_of(id));
        let basic =
            basic_type(self.module, base).and_then(|it| bits(self.module, it, DiField::Size));
        let base = match base {
            Some(base) if bytes == 0 || basic.is_none_or(|bits| bits.div_ceil(8) == bytes) => base,
            _ => self.integer(id, bytes, enumerators().any(is_negative)),
        };
        self.make_typedef(id, if is_tag { "enum " } else { "" }, base);
    }

    pub(super) fn range(&mut self, id: MdId) {
        let Some(base) = self.node(id).node(DiField::BaseType) else { return };
        // A range may be held in fewer bytes than its base.
        if [0, self.bytes_of(base)].contains(&self.bytes_of(id)) {
            self.lose(Lost::Node, id, id, Degrades);
            self.make_typedef(id, "", base);
        }
    }

    pub(super) fn set(&mut self, id: MdId) {
        self.lose(Lost::Field(DiField::BaseType), id, id, Degrades);
        let bytes = self.integer(id, self.bytes_of(id), false);
        self.make_typedef(id, "", bytes);
    }

    /// A number in the other byte order becomes its bytes.
    pub(super) fn byte_order(&mut self, id: MdId) {
        let order = self.node(id).small(DiField::Flags) & (flag::BigEndian | flag::LittleEndian);
        self.lose(Lost::DebugFlag(order), id, id, Degrades);
        let bytes = self.byte_array(id, self.bytes_of(id));
        self.make_typedef(id, "", bytes);
    }

    /// Without its length a string would show as empty. An array of characters can name it.
    pub(super) fn string(&mut self, id: MdId) {
        use DiField::*;
        self.lose(Lost::Node, id, id, Degrades);
        let [name, length, data] =
            [Name, StringLength, StringLocationExpression].map(|key| self.node(id).get(key));
        let character = [
            (Name, self.text(b"character".into())),
            (Size, MdValue::Int(8)),
            (Encoding, MdValue::Int(encoding::unsigned_char)),
        ];
        let character = self.add(id, DiKind::BasicType, &character);
        let range = self.add(id, DiKind::Subrange, &[(Count, length)]);
        let fields = [
            (Tag, MdValue::Int(tag::array_type)),
            (Name, name),
            (BaseType, MdValue::Node(character)),
            (DataLocation, data),
            (Elements, self.add_list(id, &[MdValue::Node(range)])),
        ];
        self.replace(id, DiKind::CompositeType, &fields);
    }

    /// Gives an array plain bounds for those that are types.
    pub(super) fn dimensions(&mut self, id: MdId) {
        let mut ranges = self.list(id, DiField::Elements);
        for range in &mut ranges {
            let Some(ty) = range.as_node().filter(|&ty| self.is(Some(ty), DiKind::SubrangeType))
            else {
                continue;
            };
            let bounds = [DiField::LowerBound, DiField::UpperBound, DiField::Stride];
            let bounds = bounds.map(|key| (key, self.node(ty).get(key)));
            if bounds.iter().any(|&(_, bound)| self.is(bound.as_node(), DiKind::DerivedType)) {
                return self.make_opaque(id, DiField::Elements);
            }
            self.lose(Lost::Node, ty, id, Degrades);
            *range = MdValue::Node(self.add(ty, DiKind::Subrange, &bounds));
        }
        let ranges = self.add_list(id, &ranges);
        self.edit(id, &[(DiField::Elements, ranges)]);
    }

    pub(super) fn array(&mut self, id: MdId) {
        if let Some(field) = self.setting.lost_from_array(self.module, self.node(id)) {
            self.make_opaque(id, field);
        }
    }

    /// Leaves only the name and size of a type that cannot be read without `lost`.
    fn make_opaque(&mut self, id: MdId, lost: DiField) {
        self.lose(Lost::Field(lost), id, id, Degrades);
        let [name, size] = [DiField::Name, DiField::Size].map(|key| (key, self.node(id).get(key)));
        let tag = (DiField::Tag, MdValue::Int(tag::unspecified_type));
        self.replace(id, DiKind::BasicType, &[tag, name, size]);
    }
}
