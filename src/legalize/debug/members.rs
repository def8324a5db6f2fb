//! The elements of a struct, class or union that a debugger would find in the wrong place.

use std::io::Write;

use rustc_hash::FxHashSet;

use super::Setting;
use super::functions::{has_this, is_virtual};
use super::rewriter::{Rewriter, bits, is_signed};
use crate::diag::Lost;
use crate::ir::{ConstKind, DiNode, MdId, MdValue, Module, sign_extend};
use crate::vocabulary::Weight::{Degrades, Hint};
use crate::vocabulary::dwarf::{flag, tag};
use crate::vocabulary::{DiField, DiKind};

/// Why an element cannot stay as it is.
#[derive(Clone, Copy)]
pub(super) enum Flaw {
    /// Its offset and size in bits.
    BitField(u64, u64),
    Variants,
    /// A call would take the first slot of the vtable.
    Slot(DiField),
    /// The method would be shown as static. Its definition, if there is one, lists it rightly.
    This,
    /// Nothing would say where it lies.
    Place(Lost),
}

pub(super) type Element = (MdValue, Option<Flaw>);

impl Setting {
    pub(super) fn flaw(&self, module: &Module<'_>, element: MdValue) -> Option<Flaw> {
        let node = module.metadata.di(element.as_node()?)?;
        match node.kind {
            DiKind::DerivedType => self.flaw_of_member(module, node),
            DiKind::Subprogram => self.flaw_of_method(module, node),
            DiKind::CompositeType if node.node(DiField::Discriminator).is_some() => {
                let variants =
                    module.metadata.tuple(node.get(DiField::Elements)).unwrap_or_default();
                let has_form = |variant: &MdValue| {
                    let variant = variant.as_node().and_then(|id| module.metadata.di(id));
                    let value = variant.map_or(MdValue::Null, |it| it.get(DiField::ExtraData));
                    value == MdValue::Null || module.md_int(value).is_some()
                };
                let is_held = self.version.holds(node.kind, DiField::Discriminator)
                    && variants.iter().all(has_form);
                (!is_held).then_some(Flaw::Variants)
            }
            _ => None,
        }
    }

    fn flaw_of_method(&self, module: &Module<'_>, node: DiNode<'_>) -> Option<Flaw> {
        if !is_virtual(node) {
            return (self.loses_this && has_this(module, node)).then_some(Flaw::This);
        }
        let is_set = |&key: &DiField| !matches!(node.get(key), MdValue::Null | MdValue::Int(0));
        [DiField::VirtualIndex, DiField::ThisAdjustment].into_iter().find(is_set).map(Flaw::Slot)
    }

    fn flaw_of_member(&self, module: &Module<'_>, node: DiNode<'_>) -> Option<Flaw> {
        let flags = if self.lacks_flags { node.small(DiField::Flags) } else { 0 };
        let lost_field = |field| Some(Flaw::Place(Lost::Field(field)));
        let Some(offset) = bits(module, node, DiField::Offset) else {
            return lost_field(DiField::Offset);
        };
        if flags & flag::BitField != 0 {
            let size = bits(module, node, DiField::Size)
                .filter(|&size| offset.checked_add(size).is_some());
            return size
                .map_or(lost_field(DiField::Size), |size| Some(Flaw::BitField(offset, size)));
        }
        let lost = [flag::StaticMember, flag::Virtual].into_iter().find(|bit| flags & bit != 0);
        lost.map(|bit| Flaw::Place(Lost::DebugFlag(bit)))
    }
}

/// A member that is a bit-field, and the bits that it takes.
struct BitField {
    id: MdId,
    start: u64,
    end: u64,
}

impl Rewriter<'_, '_> {
    /// The elements of `owner`, each with its flaw.
    pub(super) fn elements_of(&self, owner: MdId) -> Vec<Element> {
        let elements = self.list(owner, DiField::Elements).into_iter();
        Vec::from_iter(elements.map(|it| (it, self.setting.flaw(self.module, it))))
    }

    pub(super) fn members(&mut self, owner: MdId, written: Vec<Element>) {
        let (mut elements, mut plain_method) = (Vec::with_capacity(written.len()), None);
        // With a virtual method gone, gdb would call an overload in its place.
        let mut hidden = FxHashSet::default();
        for (element, flaw) in written {
            match (flaw, element.as_node()) {
                (Some(Flaw::Variants), Some(part)) => {
                    let mut added = Vec::new();
                    self.variants(owner, part, &mut added);
                    elements.extend(
                        added.into_iter().map(|it| (it, self.setting.flaw(self.module, it))),
                    );
                }
                (Some(Flaw::Slot(field)), Some(method)) => {
                    self.lose(Lost::Field(field), method, owner, Degrades);
                    hidden.insert(self.name(method).to_vec());
                }
                (Some(Flaw::This), method) => plain_method = plain_method.or(method),
                _ => elements.push((element, flaw)),
            }
        }
        if let Some(first) = plain_method {
            self.lose(Lost::DebugFlag(flag::ObjectPointer), first, owner, Degrades);
        }

        let (mut kept, mut run) = (Vec::with_capacity(elements.len()), Vec::<BitField>::new());
        for (element, flaw) in elements {
            let Some(id) = element.as_node() else { continue };
            let shares_a_byte = |start: u64| {
                run.last().is_some_and(|last| last.end <= start && start / 8 < last.end.div_ceil(8))
            };
            if !matches!(flaw, Some(Flaw::BitField(start, _)) if shares_a_byte(start)) {
                kept.extend(self.bit_fields(owner, &std::mem::take(&mut run)));
            }
            match flaw {
                Some(Flaw::BitField(_, 0)) => self.lose(Lost::Node, id, owner, Hint),
                Some(Flaw::BitField(start, size)) => {
                    run.push(BitField { id, start, end: start + size })
                }
                Some(Flaw::Place(lost)) => self.lose(lost, id, owner, Degrades),
                _ if !hidden.is_empty()
                    && self.is(Some(id), DiKind::Subprogram)
                    && hidden.contains(self.name(id)) =>
                {
                    self.lose(Lost::Node, id, owner, Degrades);
                }
                _ => kept.push(element),
            }
        }
        kept.extend(self.bit_fields(owner, &run));
        let kept = self.add_list(owner, &kept);
        self.edit(owner, &[(DiField::Elements, kept)]);
    }

    /// One member for bit-fields that share bytes, named for their layout: `low:3,:1,high:4`.
    /// One that is a whole integer keeps its own name.
    fn bit_fields(&mut self, owner: MdId, run: &[BitField]) -> Option<MdValue> {
        let (first, last) = (run.first()?, run.last()?);
        let (start, bytes) = (first.start / 8 * 8, last.end.div_ceil(8) - first.start / 8);
        let size = bytes.saturating_mul(8);
        let is_whole = first.end - first.start == size && matches!(bytes, 1 | 2 | 4 | 8);
        let (mut name, mut at) = (Vec::new(), start);
        let mut append = |field: &[u8], width: u64| {
            if width > 0 {
                name.extend(name.first().map(|_| b','));
                name.extend_from_slice(field);
                _ = write!(name, ":{width}");
            }
        };
        for field in run {
            append(b"", field.start - std::mem::replace(&mut at, field.end));
            append(self.name(field.id), field.end - field.start);
        }
        append(b"", size.saturating_sub(at - start));

        let weight = if is_whole { Hint } else { Degrades };
        run.iter().for_each(|it| self.lose(Lost::DebugFlag(flag::BitField), it.id, owner, weight));
        let node = self.node(first.id);
        let (own_name, flags) = (node.get(DiField::Name), node.small(DiField::Flags));
        let is_signed = is_whole && is_signed(self.module, node.node(DiField::BaseType));
        let changes = [
            (DiField::Name, if is_whole { own_name } else { self.text(name) }),
            (DiField::BaseType, MdValue::Node(self.integer(first.id, bytes, is_signed))),
            (DiField::Size, self.number(size)),
            (DiField::Offset, self.number(start)),
            (DiField::Flags, MdValue::Int(flags & !flag::BitField)),
            (DiField::ExtraData, MdValue::Null),
        ];
        Some(MdValue::Node(self.copy(first.id, &changes)))
    }

    /// Appends the tag of a variant part, and each variant named for its value: `Some@1`.
    fn variants(&mut self, owner: MdId, part: MdId, elements: &mut Vec<MdValue>) {
        let Some(discriminator) = self.node(part).node(DiField::Discriminator) else { return };
        self.lose(Lost::Field(DiField::Discriminator), part, owner, Degrades);
        let scope = (DiField::Scope, MdValue::Node(owner));
        // Where it has a name, it is a member already.
        if self.name(discriminator).is_empty() {
            let name = (DiField::Name, self.text(b"tag".into()));
            elements.push(MdValue::Node(self.copy(discriminator, &[name, scope])));
        }
        let is_signed = is_signed(self.module, self.node(discriminator).node(DiField::BaseType));
        for variant in self.list(part, DiField::Elements).iter().filter_map(|it| it.as_node()) {
            let node = self.node(variant);
            let base = node.node(DiField::BaseType).map(|base| self.node(base).small(DiField::Tag));
            if node.kind != DiKind::DerivedType || base == Some(tag::variant) {
                self.lose(Lost::Node, variant, owner, Degrades);
                continue;
            }
            let value = self.variant_value(node.get(DiField::ExtraData), is_signed);
            let name = self.text([self.name(variant), b"@", value.as_bytes()].concat());
            let changes = [(DiField::Name, name), scope, (DiField::ExtraData, MdValue::Null)];
            elements.push(MdValue::Node(self.copy(variant, &changes)));
        }
    }

    fn variant_value(&self, value: MdValue, is_signed: bool) -> String {
        let constant = match value {
            MdValue::Null => return "other".into(),
            MdValue::Const(id) => &self.module.constants[id],
            _ => return "?".into(),
        };
        match (&constant.kind, self.module.types.int_bits(constant.ty)) {
            (&ConstKind::Int(bits), Some(width)) if is_signed => {
                sign_extend(bits, width).to_string()
            }
            (ConstKind::Int(bits), _) => bits.to_string(),
            (ConstKind::WideInt(bits), _) => bits.to_string(),
            _ => "?".into(),
        }
    }
}
