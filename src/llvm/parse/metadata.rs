//! Metadata: definitions, tuples, attachments and expressions.

use nom::Parser;
use smallvec::SmallVec;

use super::error::{Parsed, expected};
use super::state::Reader;
use super::token::{
    CURLY, Input, ROUND, after, after_keyword, anything, flag, list, long_word, metadata_name,
    numbered, peek, punct, skip, string, uint32, uint64,
};
use super::unit::References;
use crate::ascii::{Class, Prefix, class};
use crate::diag::Code;
use crate::ir::{Attachment, AttachmentKind, ExprId, MdValue, NamedMetadata, Node, Offset, TypeId};
use crate::vocabulary::{DiKind, MdKind, dwarf};

class!(PlainOperation: |byte| byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b',') | (byte == b' '));

impl<'a> Reader<'a> {
    /// Rules `node_definition` and `named_metadata`.
    #[inline(always)]
    pub fn metadata_definition(&mut self, start: Input<'a>) -> Parsed<'a, ()> {
        let offset = self.offset(start);
        let (i, number) = match numbered(b'!', start) {
            Some(found) => found,
            None if metadata_name(start).is_some() => return self.named_metadata(start),
            None => uint32(punct(b'!')(start)?.0)?,
        };
        let (i, value) = match i.behind(b"= !DILocation").filter(|i| peek(i) == b'(') {
            Some(i) => self.location(i, false, offset)?,
            None => {
                let (i, distinct) = flag("distinct", punct(b'=')(i)?.0);
                self.new_node(i, distinct, offset)?
            }
        };
        self.unit.define_node(number, value, offset);
        Ok((i, ()))
    }

    #[cold]
    fn named_metadata(&mut self, start: Input<'a>) -> Parsed<'a, ()> {
        let Some((i, name)) = metadata_name(start) else { return expected(start, "a name") };
        let (i, _) = (punct(b'='), punct(b'!')).parse(i)?;
        let mut operands = Vec::new();
        let (i, ()) = list(CURLY, i, |i| self.node(i).map(|(i, node)| (i, operands.push(node))))?;
        let offset = self.offset(start);
        self.unit.module.metadata.named.push(NamedMetadata { name, operands, offset });
        Ok((i, ()))
    }

    /// Rule `attachment`.
    #[inline(always)]
    pub fn attachment(&mut self, at: Input<'a>) -> Parsed<'a, Attachment> {
        if let Some(i) = at.behind(b"!tbaa ")
            && let Some((i, number)) = numbered(b'!', i)
        {
            let value = MdValue::Node(self.unit.references.numbered(number));
            return Ok((i, Attachment { kind: AttachmentKind::Known(MdKind::Tbaa), value }));
        }
        self.any_attachment(at)
    }

    fn any_attachment(&mut self, at: Input<'a>) -> Parsed<'a, Attachment> {
        let Some((i, name)) = metadata_name(at) else {
            return expected(at, "an attachment such as `!dbg !1`");
        };
        let known = MdKind::from_ll(&name).map(AttachmentKind::Known);
        let kind = known.unwrap_or_else(|| AttachmentKind::Custom(self.text(name)));
        let (i, value) = self.node(i)?;
        Ok((i, Attachment { kind, value }))
    }

    /// Rule `node`.
    #[inline(always)]
    pub fn node(&mut self, i: Input<'a>) -> Parsed<'a, MdValue> {
        match numbered(b'!', i) {
            Some((i, number)) => Ok((i, MdValue::Node(self.unit.references.numbered(number)))),
            None => self.inline_node(i),
        }
    }

    #[inline(never)]
    fn inline_node(&mut self, i: Input<'a>) -> Parsed<'a, MdValue> {
        if let Some(i) = i.behind(b"!DIExpression(") {
            if let Some(i) = i.behind(b")") {
                return Ok((skip(i), MdValue::Expr(ExprId::EMPTY)));
            }
            let (text, rest) = PlainOperation::span(i);
            // Deeper down, it may be past the limit on nesting.
            if let Some(rest) = rest.behind(b")")
                && let Some(&known) = self.expression_spellings.get(text)
                && self.depth == 0
            {
                return Ok((skip(rest), MdValue::Expr(known)));
            }
        }
        if let Some(i) = after(b'!', i).filter(|i| peek(i).is_ascii_digit()) {
            let (i, number) = uint32(i)?;
            return Ok((i, MdValue::Node(self.unit.references.numbered(number))));
        }
        let offset = self.offset(i);
        self.nested(i, |reader, i| reader.new_node(i, false, offset))
    }

    /// Rule `metadata`.
    #[inline(always)]
    pub fn metadata(&mut self, i: Input<'a>) -> Parsed<'a, MdValue> {
        match i {
            [b'!', b'0'..=b'9' | b'D', ..] => self.node(i),
            _ => self.other_metadata(i),
        }
    }

    #[inline(never)]
    fn other_metadata(&mut self, at: Input<'a>) -> Parsed<'a, MdValue> {
        match after(b'!', at) {
            Some(i) if peek(i) == b'"' => {
                string.map(|text| MdValue::Text(self.text(text))).parse(i)
            }
            Some(_) => self.node(at),
            None => {
                let (i, ty) = self.ty(at)?;
                if ty == TypeId::METADATA {
                    return expected(at, "metadata, which has had no type since LLVM 3.6");
                }
                (|i| self.constant(i, ty)).map(MdValue::Const).parse(i)
            }
        }
    }

    /// Rule `nullable_metadata`.
    #[inline(always)]
    pub fn nullable_metadata(&mut self, i: Input<'a>) -> Parsed<'a, MdValue> {
        match after_keyword("null", i) {
            Some(i) => Ok((i, MdValue::Null)),
            None => self.metadata(i),
        }
    }

    /// Rule `new_node`. One of an unknown kind is read as `null`.
    #[inline(never)]
    fn new_node(&mut self, at: Input<'a>, distinct: bool, offset: Offset) -> Parsed<'a, MdValue> {
        if let Some(i) = at.behind(b"!DILocation").filter(|i| peek(i) == b'(') {
            return self.location(i, distinct, offset);
        }
        if at.starts(b"!{") {
            return self.tuple(&at[1..], distinct, offset);
        }
        let Some((i, name)) = metadata_name(at) else {
            let Some(i) = after(b'!', at) else { return expected(at, "a metadata node") };
            return self.tuple(i, distinct, offset);
        };
        match (&*name, DiKind::from_ll(&name)) {
            (_, Some(kind)) => self.debug_node(i, kind, distinct, offset),
            (b"DILocation", _) => self.location(i, distinct, offset),
            (b"DIExpression", _) => self.dwarf_expression(i),
            _ if !name.starts(b"DI") => expected(at, "a metadata node"),
            _ => {
                if *name == *b"DIArgList" {
                    let message = "a `!DIArgList` can only be the location of a debug record";
                    self.error(Code::InvalidIr, at, message);
                } else {
                    self.unknown(at, &name, "metadata");
                }
                list(ROUND, i, anything).map(|(i, ())| (i, MdValue::Null))
            }
        }
    }

    #[inline(always)]
    pub fn add_node(&mut self, node: Node<'_>, distinct: bool, offset: Offset) -> MdValue {
        MdValue::Node(References::own(self.unit.module.metadata.add(node, distinct, offset)))
    }

    /// Rule `tuple`.
    pub fn tuple(&mut self, i: Input<'a>, distinct: bool, offset: Offset) -> Parsed<'a, MdValue> {
        let base = self.stacks.items.len();
        let (i, ()) = list(CURLY, i, |i| {
            self.nullable_metadata(i).map(|(i, item)| (i, self.stacks.items.push(item)))
        })?;
        let tuple = Node::Tuple(&self.stacks.items[base..]);
        let node = References::own(self.unit.module.metadata.add(tuple, distinct, offset));
        self.stacks.items.truncate(base);
        Ok((i, MdValue::Node(node)))
    }

    /// Rule `dwarf_expression`, behind its name.
    fn dwarf_expression(&mut self, start: Input<'a>) -> Parsed<'a, MdValue> {
        let mut elements = SmallVec::<[u64; 16]>::new();
        let (i, ()) = list(ROUND, start, |at| {
            if peek(at) != b'D' {
                return uint64.map(|number| elements.push(number)).parse(at);
            }
            let (i, name) = long_word(at);
            match dwarf::OPERATIONS.value(name).or_else(|| dwarf::ENCODINGS.value(name)) {
                Some(value) => elements.push(value.into()),
                None if name.starts(b"DW_OP_") || name.starts(b"DW_ATE_") => {
                    self.unknown(at, name, "DIExpression");
                    self.debug_fault(at, "an expression has an unknown operation");
                }
                None => return expected(at, "a DWARF operation or a number"),
            }
            Ok((i, ()))
        })?;
        let expressions = &mut self.unit.module.metadata.expressions;
        let known = expressions.find(&elements[..]);
        let id = known.unwrap_or_else(|| expressions.intern(elements[..].into()));
        // Few spellings make up most of them. One with a finding must be read again.
        if let (text, [b')', ..]) = PlainOperation::span(&start[1..])
            && self.unit.debug_fault.is_none()
        {
            self.expression_spellings.insert(text, id);
        }
        Ok((i, MdValue::Expr(id)))
    }
}
