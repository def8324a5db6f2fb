//! Metadata nodes and attachments.

use smallvec::SmallVec;

use super::{Facet, Printer, Style, push_metadata_name};
use crate::ir::{
    Attachment, AttachmentKind, DiNode, ExprId, Location, MdId, MdValue, Module, NamedMetadata,
    Node,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::dwarf::{self, Names};
use crate::vocabulary::{DiField, DiKind, FieldSyntax, MdKind};

/// The name of a kind of attachment, without its `!`.
pub fn attachment_name<'m>(module: &'m Module<'_>, kind: AttachmentKind) -> &'m [u8] {
    match kind {
        AttachmentKind::Known(kind) => kind.ll().as_bytes(),
        AttachmentKind::Custom(name) => &module.texts[name],
    }
}

/// LLVM's own kinds in its order, then the others by name.
pub fn sorted_attachments(module: &Module<'_>, all: &[Attachment]) -> SmallVec<[Attachment; 8]> {
    let mut sorted = SmallVec::from_slice(all);
    sorted.arrange_by_key(|attachment: &Attachment| match attachment.kind {
        AttachmentKind::Known(kind) => Ok(kind),
        AttachmentKind::Custom(name) => Err(&module.texts[name]),
    });
    sorted
}

/// The names of the flags in `bits`, and the bits that have none.
fn split_flags(names: &Names, mut bits: u32) -> (SmallVec<[&'static str; 8]>, u32) {
    // A name for several bits follows the names of its parts.
    let mut found = SmallVec::new();
    for &(name, mask) in names.rows.iter().rev() {
        if mask != 0 && bits & mask == mask {
            bits &= !mask;
            found.push(name);
        }
    }
    found.reverse();
    (found, bits)
}

impl<'m, S: Style<'m>> Printer<'m, S> {
    pub fn node_name(&mut self, id: MdId) -> &mut Self {
        self.style.node(id, &mut self.out);
        self
    }

    /// `metadata`
    #[inline(always)]
    pub fn metadata(&mut self, value: MdValue) -> &mut Self {
        let module = self.module;
        match value {
            MdValue::Null => self.put("null"),
            MdValue::Node(id) => self.node_name(id),
            MdValue::Expr(id) => self.di_expression(id),
            MdValue::Text(text) => self.put("!").string(&module.texts[text]),
            MdValue::Const(constant) => self.typed_constant(constant),
            MdValue::Int(number) => self.number(number),
            MdValue::Number(digits) => {
                self.out.extend_from_slice(&module.texts[digits]);
                self
            }
        }
    }

    /// `di_expression`
    pub fn di_expression(&mut self, id: ExprId) -> &mut Self {
        let operations = dwarf::operations(&self.module.metadata.expressions[id]);
        self.put("!DIExpression(").list(operations, |p, operation| {
            p.named_number(&dwarf::OPERATIONS, operation[0]);
            for (index, &argument) in operation.iter().enumerate().skip(1) {
                if index == 2 && operation[0] == u64::from(dwarf::op::OP_LLVM_convert) {
                    p.put(", ").named_number(&dwarf::ENCODINGS, argument);
                } else {
                    p.put(", ").number(argument);
                }
            }
            p
        });
        self.put(")")
    }

    fn named_number(&mut self, names: &Names, number: u64) -> &mut Self {
        match u32::try_from(number).ok().and_then(|number| names.name(number)) {
            Some(name) => self.word(name),
            None => self.number(number),
        }
    }

    /// `attachment`, for each of them and for `location`.
    #[inline(always)]
    pub(super) fn attachments(
        &mut self,
        separator: &str,
        location: Option<MdId>,
        attachments: &[Attachment],
    ) -> &mut Self {
        if let Some(location) = location {
            let facet = Facet::Attachment(AttachmentKind::Known(MdKind::Dbg));
            self.facet(facet, |p| p.put(separator).put("!dbg ").node_name(location));
        }
        if attachments.is_empty() { self } else { self.other_attachments(separator, attachments) }
    }

    fn other_attachments(&mut self, separator: &str, attachments: &[Attachment]) -> &mut Self {
        let module = self.module;
        for Attachment { kind, value } in sorted_attachments(module, attachments) {
            self.facet(Facet::Attachment(kind), |p| {
                match kind {
                    AttachmentKind::Known(kind) => _ = p.put(separator).put("!").word(kind.ll()),
                    AttachmentKind::Custom(name) => {
                        push_metadata_name(&mut p.put(separator).out, &module.texts[name])
                    }
                }
                p.put(" ").metadata(value)
            });
        }
        self
    }

    /// `named_metadata`
    pub fn named_metadata(&mut self, named: &NamedMetadata<'_>) -> &mut Self {
        push_metadata_name(&mut self.out, &named.name);
        self.put(" = !").operands(&named.operands)
    }

    fn operands(&mut self, items: &[MdValue]) -> &mut Self {
        self.put("{").list(items.iter().copied(), Self::metadata).put("}")
    }

    /// `node`: what follows the `=` of a definition.
    pub fn node(&mut self, id: MdId) -> &mut Self {
        let metadata = &self.module.metadata;
        if metadata.is_distinct(id) {
            self.put("distinct ");
        }
        match metadata.node(id) {
            Node::Tuple(items) => self.put("!").operands(items),
            Node::Location(location) => self.location(location),
            Node::Di(node) => self.debug_node(node),
        }
    }

    fn location(&mut self, location: &Location) -> &mut Self {
        self.put("!DILocation(line: ").number(location.line);
        self.unless_zero(", column: ", location.column.into());
        self.put(", scope: ").node_name(location.scope);
        if let Some(call) = location.inlined_at {
            self.put(", inlinedAt: ").node_name(call);
        }
        if location.is_implicit_code {
            self.put(", isImplicitCode: true");
        }
        self.unless_zero(", atomGroup: ", location.atom_group);
        self.unless_zero(", atomRank: ", location.atom_rank.into()).put(")")
    }

    #[inline(always)]
    fn unless_zero(&mut self, key: &str, number: u32) -> &mut Self {
        if number == 0 { self } else { self.put(key).number(number) }
    }

    fn debug_node(&mut self, node: DiNode<'_>) -> &mut Self {
        let (kind, mut values, mut places) =
            (node.kind, [MdValue::Null; DiKind::MOST_FIELDS], 0u32);
        for field in node.fields.iter().filter(|field| field.value() != MdValue::Null) {
            if let Some(place) = kind.place_of(field.key) {
                (values[place], places) = (field.value(), places | 1 << place);
            }
        }
        for &key in kind.required_fields() {
            places |= kind.place_of(key).map_or(0, |place| 1 << place);
        }
        let next = || {
            let place = (places != 0).then(|| places.trailing_zeros() as usize)?;
            places &= places - 1;
            Some(place)
        };
        self.put("!").word(kind.ll()).put("(");
        self.list(std::iter::from_fn(next), |p, place| {
            p.field(kind, kind.fields()[place], values[place])
        })
        .put(")")
    }

    /// `field`
    pub fn field(&mut self, kind: DiKind, key: DiField, value: MdValue) -> &mut Self {
        let module = self.module;
        self.word(key.ll()).put(": ");
        match (key.syntax(kind), value) {
            (FieldSyntax::Text, _) => self.string(module.md_text(value).unwrap_or_default()),
            (FieldSyntax::Bool, MdValue::Int(number)) => self.boolean(number != 0),
            (FieldSyntax::Named(names), MdValue::Int(number)) => {
                self.named_number(names, number.into())
            }
            (FieldSyntax::Flags(names), MdValue::Int(bits @ 1..)) => {
                let (known, rest) = split_flags(names, bits);
                let mut separator = "";
                for name in known {
                    self.put(std::mem::replace(&mut separator, " | ")).put(name);
                }
                self.unless_zero(separator, rest)
            }
            (FieldSyntax::Int | FieldSyntax::Named(_), MdValue::Null) => self.put("0"),
            (FieldSyntax::Operands, _) => {
                self.operands(module.metadata.tuple(value).unwrap_or_default())
            }
            _ => self.metadata(value),
        }
    }
}
