//! Attributes. Those of a dialect share one grammar here; `from_mlir` knows what each may hold.

use nom::Parser as _;
use nom::sequence::{delimited, preceded};
use smallvec::SmallVec;

use super::Parser;
use super::float::NarrowFloat;
use super::names::Name;
use super::token::{
    ANGLES, BRACES, BRACKETS, Input, PARENS, Parsed, after, at, at_word, bare_id, blank, commas,
    decimal, expected, id_or_string, list, number, opaque_body, string, suffix_id, symbol, token,
};
use crate::arena::{Entity, Run};
use crate::ascii::{Prefix, digits};
use crate::diag::Code;
use crate::mlir::document::{Attr, EXPRESSION, Entry, Node, NodeId};
use crate::mlir::op::{Type, TypeId};
use crate::stable_sort::Arrange;

/// Longer texts seldom repeat.
const LONGEST_REMEMBERED: usize = 400;

/// `input` up to and with the next `close`, if that is near.
#[inline]
pub(super) fn short_text(input: Input<'_>, close: u8) -> Option<&[u8]> {
    memchr::memchr(close, &input[..input.len().min(LONGEST_REMEMBERED)]).map(|last| &input[..=last])
}

/// Whether a parser that started at `text` and left `rest` has read just that, and no comment.
pub(super) fn is_all_of(text: &[u8], input: Input<'_>, rest: Input<'_>) -> bool {
    rest.len() == blank(&input[text.len()..]).len() && !text.contains(&b'/')
}

/// The node that a bare `<...>` stands for, by the parameter that it is the value of. One that only
/// that parameter takes has no name.
fn implied_node(key: &[u8]) -> &'static str {
    match key {
        b"expr" | b"dataLocation" | b"rank" | b"allocated" | b"associated" | b"stringLengthExp"
        | b"stringLocationExp" => EXPRESSION,
        b"file" => "llvm.di_file",
        b"compileUnit" => "llvm.di_compile_unit",
        b"type" => "llvm.di_subroutine_type",
        b"var" | b"decl" => "llvm.di_global_variable",
        b"domain" => "llvm.alias_scope_domain",
        b"base_type" | b"access_type" => "llvm.tbaa_type_desc",
        b"parallelAccesses" => "llvm.access_group",
        b"tag" => "llvm.blocktag",
        b"features" => "llvm.target_features",
        _ if key.starts(b"followup") => "llvm.loop_annotation",
        _ => "",
    }
}

impl<'a> Parser<'a> {
    /// Rule `attribute`.
    pub(super) fn attribute(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        match input.first() {
            Some(b'#') => self.alias_or_node(input),
            Some(b'"') => string(input).map(|(rest, text)| (rest, Attr::String(self.span(text)))),
            Some(b'-' | b'0'..=b'9') => self.typed_number(input),
            Some(b'[') => self.array(input, BRACKETS, Self::typed_attribute),
            Some(b'{') => self.dictionary(input).map(|(rest, run)| (rest, Attr::Dict(run))),
            Some(b'@') => self.symbol_reference(input),
            Some(b'!' | b'(') => self.type_attribute(input),
            _ => {
                let (rest, word) = bare_id(input).map_err(|_| expected(input, "an attribute"))?;
                self.worded(input, word, rest).unwrap_or_else(|| self.type_attribute(input))
            }
        }
    }

    /// Rule `typed_attribute`. The type of a string or of a dialect's attribute says nothing.
    pub(super) fn typed_attribute(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (rest, attr) = self.attribute(input)?;
        match (attr, after(rest, ":")) {
            (Attr::String(_) | Attr::Node(_), Some(rest)) => Ok((self.any_type(rest)?.0, attr)),
            _ => Ok((rest, attr)),
        }
    }

    fn type_attribute(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        self.any_type(input).map(|(rest, ty)| (rest, ty.map_or(Attr::Foreign, Attr::Type)))
    }

    /// The attribute that starts with `word`, if one does.
    fn worded(
        &mut self,
        input: Input<'a>,
        word: &'a [u8],
        rest: Input<'a>,
    ) -> Option<Parsed<'a, Attr>> {
        Some(match word {
            b"true" | b"false" => Ok((rest, Attr::Bool(word == b"true"))),
            b"unit" => Ok((rest, Attr::Unit)),
            b"loc" => delimited(token("("), |i| self.location(i), token(")"))
                .map(Attr::Location)
                .parse(rest),
            b"dense" => self.dense(rest),
            b"sparse" => self.sparse(rest),
            b"dense_resource" => self.dense_resource(rest),
            b"array" => delimited(token("<"), |i| self.dense_array(i), token(">")).parse(rest),
            b"distinct" => self.nested(rest, Self::distinct),
            _ if at(rest, b'<') => self.type_attribute(input),
            _ => Ok((rest, Attr::Type(self.scalar_type(word)?))),
        })
    }

    /// Rule `distinct`, from behind its keyword.
    fn distinct(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (rest, id) = delimited(token("["), decimal, token("]")).parse(input)?;
        let (rest, ()) = list(rest, ANGLES, |i| Ok((self.attribute(i)?.0, ())))?;
        Ok((rest, Attr::Distinct(id)))
    }

    /// Rule `literal`.
    #[inline]
    pub(super) fn literal(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        if at_word(input) {
            return match bare_id(input)? {
                (rest, word @ (b"true" | b"false")) => Ok((rest, Attr::Bool(word == b"true"))),
                _ => Err(expected(input, "a number")),
            };
        }
        if let Some((rest @ [b' ' | b',' | b'>' | b')' | b']' | b'}', ..], value)) = digits(input)
            && let Ok(value) = i64::try_from(value)
        {
            return Ok((blank(rest), Attr::Int(value, None)));
        }
        let (rest, text) = number(input)?;
        Ok(match nom::character::complete::i64::<_, ()>(text) {
            Ok(([], value)) => (rest, Attr::Int(value, None)),
            _ => (rest, Attr::Number(self.span(text), None)),
        })
    }

    /// Rule `typed_number`.
    fn typed_number(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (rest, literal) = self.literal(input)?;
        let Some(rest) = after(rest, ":") else { return Ok((rest, literal)) };
        let (rest, (ty, narrow)) = self.number_type(rest)?;
        let literal = narrow.map_or(literal, |format| self.narrowed(input, format, literal));
        Ok(match literal {
            Attr::Int(value, _) => (rest, Attr::Int(value, Some(ty))),
            Attr::Number(text, _) => (rest, Attr::Number(text, Some(ty))),
            _ => (rest, literal),
        })
    }

    /// Rule `number_type`. A float that LLVM lacks stands for its bits.
    pub(super) fn number_type(
        &mut self,
        input: Input<'a>,
    ) -> Parsed<'a, (TypeId, Option<&'static NarrowFloat>)> {
        if let [b'f' | b't', ..] = input
            && let (rest, word) = bare_id(input)?
            && let Some(format) = NarrowFloat::named(word)
        {
            return Ok((rest, (self.intern(input, Type::Unsigned(format.bits)), Some(format))));
        }
        self.ty(input).map(|(rest, ty)| (rest, (ty, None)))
    }

    /// The bits of `literal`, which is in or behind `input`, in `format`.
    pub(super) fn narrowed(
        &mut self,
        input: Input<'a>,
        format: &NarrowFloat,
        literal: Attr,
    ) -> Attr {
        let text = match literal {
            Attr::Number(text, _) => str::from_utf8(self.document.text(text)).unwrap_or_default(),
            _ => "",
        };
        match text.parse() {
            Ok(value) if text.contains('.') => Attr::Int(format.encode(value).into(), None),
            _ if text.starts_with("0x") => literal,
            _ => {
                self.note(input, Code::TypeMismatch, "this is not a floating-point number");
                literal
            }
        }
    }

    /// Rule `symbol_reference`.
    pub(super) fn symbol_reference(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (mut input, name) = symbol(input)?;
        let outer = Attr::Symbol(self.span(name));
        if !input.starts(b"::") {
            return Ok((input, outer));
        }
        let mark = self.open_items.len();
        self.open_items.push(outer);
        while let Some(rest) = after(input, "::") {
            let (rest, name) = symbol(rest)?;
            self.open_items.push(Attr::Symbol(self.span(name)));
            input = rest;
        }
        Ok((input, Attr::NestedSymbol(self.close_items(mark))))
    }

    /// A list of `item` between `brackets`, as a stretch of the document's items.
    pub(super) fn items(
        &mut self,
        input: Input<'a>,
        brackets: (&'static str, &'static str),
        mut item: impl FnMut(&mut Self, Input<'a>) -> Parsed<'a, Attr>,
    ) -> Parsed<'a, Run> {
        let mark = self.open_items.len();
        let (rest, ()) = self.nested(input, |parser, input| {
            list(input, brackets, |input| {
                item(parser, input).map(|(rest, attr)| (rest, parser.open_items.push(attr)))
            })
        })?;
        Ok((rest, self.close_items(mark)))
    }

    /// Rule `array`.
    fn array(
        &mut self,
        input: Input<'a>,
        brackets: (&'static str, &'static str),
        item: impl FnMut(&mut Self, Input<'a>) -> Parsed<'a, Attr>,
    ) -> Parsed<'a, Attr> {
        self.items(input, brackets, item).map(|(rest, run)| (rest, Attr::Array(run)))
    }

    /// Rule `integers`: a dense array as custom syntax writes it.
    pub(super) fn integers(&mut self, input: Input<'a>, element: TypeId) -> Parsed<'a, Attr> {
        let (rest, run) = self.items(input, BRACKETS, Self::literal)?;
        Ok((rest, Attr::DenseArray(run, element)))
    }

    /// The dense array of `i32` that custom syntax implies.
    pub(super) fn sizes(&mut self, sizes: impl IntoIterator<Item = usize>) -> Attr {
        let sizes = sizes.into_iter().map(|size| Attr::Int(size as i64, None));
        Attr::DenseArray(self.document.items.append(sizes), TypeId::I32)
    }

    /// Rule `dense_array`, between its angle brackets.
    fn dense_array(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (mut input, element) = self.ty(input)?;
        let first = self.document.items.end();
        if let Some(rest) = after(input, ":") {
            (input, ()) = commas(rest, |input| self.literal_item(input))?;
        }
        Ok((input, Attr::DenseArray(Run::between(first, self.document.items.end()), element)))
    }

    /// A `literal`, as the document's next item.
    #[inline]
    pub(super) fn literal_item(&mut self, input: Input<'a>) -> Parsed<'a> {
        self.literal(input).map(|(rest, attr)| (rest, self.document.items.own.push(attr)))
    }

    /// Runs `parser`, unless the text up to the next `close` has been read before.
    #[inline]
    fn remembered(
        &mut self,
        input: Input<'a>,
        close: u8,
        parser: impl FnOnce(&mut Self, Input<'a>) -> Parsed<'a, Attr>,
    ) -> Parsed<'a, Attr> {
        let Some(text) = short_text(input, close) else { return parser(self, input) };
        if let Some(&attr) = self.seen.get(text) {
            return Ok((blank(&input[text.len()..]), attr));
        }
        let (rest, attr) = parser(self, input)?;
        if is_all_of(text, input, rest) {
            self.seen.insert(text, attr);
        }
        Ok((rest, attr))
    }

    /// Rule `dictionary`.
    pub(super) fn dictionary(&mut self, input: Input<'a>) -> Parsed<'a, Run> {
        let (rest, attr) = self.remembered(input, b'}', |parser, input| {
            let mark = parser.open_entries.len();
            let (rest, ()) = parser.nested(input, |p, i| list(i, BRACES, |i| p.entry(i)))?;
            let mut keys: SmallVec<[_; 16]> =
                parser.open_entries[mark..].iter().map(|entry| entry.key).collect();
            keys.arrange();
            if let Some(pair) = keys.windows(2).find(|pair| pair[0] == pair[1]) {
                let second = parser.offset(pair[0]).max(parser.offset(pair[1]));
                parser.note(parser.at(second), Code::Redefined, "{} is in this dictionary twice");
            }
            Ok((rest, Attr::Dict(parser.close_entries(mark))))
        })?;
        if let Attr::Dict(run) = attr { Ok((rest, run)) } else { Err(expected(input, "`{`")) }
    }

    /// Rule `entry`.
    fn entry(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, key) =
            id_or_string(input).map_err(|_| expected(input, "an attribute's name"))?;
        let (rest, value) = match after(rest, "=") {
            Some(rest) => self.typed_attribute(rest)?,
            None => (rest, Attr::Unit),
        };
        Ok((rest, self.open_entries.push(Entry { key, value })))
    }

    /// Rules `attribute_alias` or `node`.
    #[inline]
    fn alias_or_node(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (rest, alias) = Name::read(input, b'#', "an attribute")?;
        let name = alias.text;
        if at(rest, b'<') {
            return match name {
                _ if name == EXPRESSION.as_bytes() => {
                    self.remembered(input, b'>', |p, _| p.node(name, rest))
                }
                _ if name.starts(b"llvm.") || name.starts(b"dlti.") => self.node(name, rest),
                _ => self.foreign_node(name, rest),
            };
        }
        match self.alias(alias) {
            Some((attr, defined)) if defined <= self.offset(input) => Ok((rest, attr)),
            None if name.contains(&b'.') => self.node(name, rest),
            _ => {
                self.note(input, Code::Undefined, "{} is not defined before this use");
                Ok((rest, Attr::Unit))
            }
        }
    }

    /// An attribute of another dialect. An enumeration has its case last: `#nvvm<shfl_kind up>`.
    fn foreign_node(&mut self, name: &'a [u8], input: Input<'a>) -> Parsed<'a, Attr> {
        let (rest, ()) = opaque_body(input)?;
        let case = bare_id(blank(&input[1..])).ok().and_then(|first| {
            let (rest, word) = bare_id(first.0).unwrap_or(first);
            at(rest, b'>').then(|| Entry { key: b"", value: Attr::Word(self.span(word)) })
        });
        let params = self.document.entries.append(case);
        Ok((rest, self.add_node(Node::new(name, params, self.offset(input)))))
    }

    /// A node whose name custom syntax leaves out, though it may still be given in full.
    pub(super) fn stripped(&mut self, input: Input<'a>, name: &'static str) -> Parsed<'a, Attr> {
        if at(input, b'<') { self.node(name.as_bytes(), input) } else { self.attribute(input) }
    }

    /// The node that custom syntax writes as these `params`.
    pub(super) fn implied(&mut self, name: &'static str, params: &[(&'static str, Attr)]) -> Attr {
        let entries = params.iter().map(|&(key, value)| Entry { key: key.as_bytes(), value });
        let params = self.document.entries.append(entries);
        self.add_node(Node::new(name.as_bytes(), params, 0))
    }

    fn add_node(&mut self, node: Node<'a>) -> Attr {
        Attr::Node(NodeId::new(self.document.nodes.push(node)))
    }

    fn node(&mut self, name: &'a [u8], input: Input<'a>) -> Parsed<'a, Attr> {
        self.bare_node(name, input).map(|(rest, node)| (rest, self.add_node(node)))
    }

    /// Optional `parameters`.
    pub(super) fn bare_node(&mut self, name: &'a [u8], input: Input<'a>) -> Parsed<'a, Node<'a>> {
        let (mark, mut list_key) = (self.open_entries.len(), &b""[..]);
        let (rest, ()) = match input.first() {
            Some(b'<') => {
                self.nested(input, |p, i| list(i, ANGLES, |i| p.parameter(i, &mut list_key)))?
            }
            _ => (input, ()),
        };
        let has_identity =
            self.open_entries[mark..].iter().any(|it| matches!(it.value, Attr::Distinct(_)));
        let node = Node::new(name, self.close_entries(mark), self.offset(input));
        Ok((rest, Node { has_identity, ..node }))
    }

    /// Rule `parameter`. Values joined by `in`, `=`, `:` or `|` become positional parameters.
    #[inline(always)]
    fn parameter(&mut self, mut input: Input<'a>, list_key: &mut &'a [u8]) -> Parsed<'a> {
        let mut key: &[u8] = b"";
        if at_word(input)
            && let (rest, word) = bare_id(input)?
            && let Some(rest) = after(rest, "=")
            && self.scalar_type(word).is_none()
        {
            (input, key, *list_key) = (rest, word, word);
        }
        loop {
            let (rest, value) = self.parameter_value(input, list_key)?;
            self.open_entries.push(Entry { key: std::mem::take(&mut key), value });
            input = match rest {
                [b'=' | b':' | b'|', rest @ ..] => blank(rest),
                [b'i', ..] => token("in")(rest)?.0,
                _ => return Ok((rest, ())),
            };
        }
    }

    /// Rule `parameter_value`.
    fn parameter_value(&mut self, input: Input<'a>, key: &[u8]) -> Parsed<'a, Attr> {
        match input.first() {
            Some(b'<') => self.node(implied_node(key).as_bytes(), input),
            Some(b'[') => self.array(input, BRACKETS, |p, i| p.parameter_value(i, key)),
            Some(b'{') if key == b"members" => {
                self.array(input, BRACES, |p, i| p.parameter_value(i, key))
            }
            _ if at_word(input) => {
                let (rest, word) = suffix_id(input)?;
                if let Some(attribute) = self.worded(input, word, rest) {
                    return attribute;
                }
                if !at(rest, b'(') {
                    return Ok((rest, Attr::Word(self.span(word))));
                }
                let mark = self.open_entries.len();
                let (rest, ()) =
                    self.nested(rest, |p, i| list(i, PARENS, |i| p.parameter(i, &mut &b""[..])))?;
                let (params, offset) = (self.close_entries(mark), self.offset(input));
                Ok((rest, self.add_node(Node::new(word, params, offset))))
            }
            _ => self.attribute(input),
        }
    }

    /// `( attribute )`, as custom syntax writes a value.
    pub(super) fn parenthesized(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (rest, attr) = preceded(token("("), |i| self.attribute(i)).parse(input)?;
        Ok((token(")")(rest)?.0, attr))
    }
}
