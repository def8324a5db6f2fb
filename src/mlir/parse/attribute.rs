//! Attributes. Those of a dialect share one grammar here; `build` knows what each may hold.

use nom::Parser as _;
use nom::sequence::{delimited, preceded};

use super::Parser;
use super::token::{
    ANGLES, BRACES, BRACKETS, Input, PARENS, Parsed, after, at_word, bare_id, blank, commas,
    decimal, expected, id_or_string, list, number, opaque_body, prefixed, refuse, string,
    suffix_id, symbol, token,
};
use crate::diag::Code;
use crate::ir::{Run, TypeId};
use crate::mlir::document::{Attr, Dense, DenseData, Entry, Loc, Node, Span};

/// The node that a bare `<...>` stands for, by the parameter that it is the value of.
fn implied_node(key: &[u8]) -> &'static str {
    match key {
        b"expr" | b"dataLocation" | b"rank" | b"allocated" | b"associated" | b"stringLengthExp"
        | b"stringLocationExp" => "llvm.di_expression",
        b"file" => "llvm.di_file",
        b"compileUnit" => "llvm.di_compile_unit",
        b"type" => "llvm.di_subroutine_type",
        b"var" | b"decl" => "llvm.di_global_variable",
        b"domain" => "llvm.alias_scope_domain",
        b"base_type" | b"access_type" => "llvm.tbaa_type_desc",
        b"members" => "llvm.tbaa_member",
        b"parallelAccesses" => "llvm.access_group",
        b"detailed_summary" => "llvm.profile_summary_detailed",
        b"tag" => "llvm.blocktag",
        b"features" => "llvm.target_features",
        b"vectorize" => "llvm.loop_vectorize",
        b"interleave" => "llvm.loop_interleave",
        b"unroll" => "llvm.loop_unroll",
        b"unrollAndJam" => "llvm.loop_unroll_and_jam",
        b"licm" => "llvm.loop_licm",
        b"distribute" => "llvm.loop_distribute",
        b"pipeline" => "llvm.loop_pipeline",
        b"peeled" => "llvm.loop_peeled",
        b"unswitch" => "llvm.loop_unswitch",
        _ if key.starts_with(b"followup") => "llvm.loop_annotation",
        _ => "",
    }
}

impl<'a> Parser<'a> {
    /// Rule `attribute`.
    pub fn attribute(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        match input.first() {
            Some(b'#') => self.alias_or_node(input),
            Some(b'"') => string(input).map(|(rest, text)| (rest, Attr::String(self.span(text)))),
            Some(b'-' | b'0'..=b'9') => self.typed_number(input),
            Some(b'[') => self.array(input, BRACKETS, Self::attribute),
            Some(b'{') => self.dictionary(input).map(|(rest, run)| (rest, Attr::Dict(run))),
            Some(b'@') => self.symbol_reference(input),
            Some(b'!') => self.ty(input).map(|(rest, ty)| (rest, Attr::Type(ty))),
            _ => {
                let (rest, word) = bare_id(input).map_err(|_| expected(input, "an attribute"))?;
                self.worded(input, word, rest).unwrap_or_else(|| match rest.first() {
                    Some(b'<') => Err(refuse(input, Code::Unsupported, "{} is not supported")),
                    _ => Err(expected(input, "an attribute")),
                })
            }
        }
    }

    /// The attribute that starts with `word`, if one does.
    fn worded(
        &mut self,
        input: Input<'a>,
        word: &[u8],
        rest: Input<'a>,
    ) -> Option<Parsed<'a, Attr>> {
        Some(match word {
            b"true" | b"false" => Ok((rest, Attr::Bool(word == b"true"))),
            b"unit" => Ok((rest, Attr::Unit)),
            b"loc" => delimited(token("("), |i| self.location(i), token(")"))
                .map(Attr::Location)
                .parse(rest),
            b"dense" => self.dense(input, rest),
            b"array" => delimited(token("<"), |i| self.dense_array(i), token(">")).parse(rest),
            b"distinct" => self.nested(rest, Self::distinct),
            b"vector" => self.ty(input).map(|(rest, ty)| (rest, Attr::Type(ty))),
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
    pub fn literal(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        if at_word(input) {
            return match bare_id(input)? {
                (rest, word @ (b"true" | b"false")) => Ok((rest, Attr::Bool(word == b"true"))),
                _ => Err(expected(input, "a number")),
            };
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
        let is_unsigned = rest.starts_with(b"ui");
        let (rest, ty) = self.ty(rest)?;
        let has_top_bit = |value: i64| self.types.int_bits(ty) == Some(64 - value.leading_zeros());
        Ok(match literal {
            // Types have no sign here, and this number must not be extended as a negative one.
            Attr::Int(value, _) if is_unsigned && has_top_bit(value) => (rest, literal),
            Attr::Int(value, _) => (rest, Attr::Int(value, Some(ty))),
            Attr::Number(text, _) => (rest, Attr::Number(text, Some(ty))),
            _ => (rest, literal),
        })
    }

    /// Rule `symbol_reference`.
    pub(super) fn symbol_reference(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (mut input, name) = symbol(input)?;
        let outer = Attr::Symbol(self.span(name));
        if !input.starts_with(b"::") {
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
    pub fn items(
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
    pub fn sizes(&mut self, sizes: impl IntoIterator<Item = usize>) -> Attr {
        let sizes = sizes.into_iter().map(|size| Attr::Int(size as i64, None));
        Attr::DenseArray(Run::append(&mut self.document.items, sizes), TypeId::I32)
    }

    /// Rule `dense_array`, between its angle brackets.
    fn dense_array(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (mut input, element) = self.ty(input)?;
        let first = self.document.items.len();
        if let Some(rest) = after(input, ":") {
            (input, ()) = commas(rest, |input| {
                self.literal(input).map(|(rest, attr)| (rest, self.document.items.push(attr)))
            })?;
        }
        Ok((input, Attr::DenseArray(Run::between(first, self.document.items.len()), element)))
    }

    /// Rule `dense`, from behind its keyword.
    fn dense(&mut self, start: Input<'a>, input: Input<'a>) -> Parsed<'a, Attr> {
        let (input, ()) = token("<")(input)?;
        let first = self.document.items.len();
        let (rest, data) = if input.starts_with(b"\"") {
            let (rest, text) = string(input)?;
            let digits = text.strip_prefix(b"0x").ok_or_else(|| expected(input, "`\"0x`"))?;
            (rest, DenseData::Hex(self.span(digits)))
        } else {
            let rest = if input.starts_with(b">") { input } else { self.dense_elements(input)?.0 };
            (rest, DenseData::Listed(Run::between(first, self.document.items.len())))
        };
        let (shaped, _) = (token(">"), token(":")).parse(rest)?;
        let rest = after(shaped, "tensor").or_else(|| after(shaped, "vector"));
        let (rest, shape) = self.shape(rest.ok_or_else(|| expected(shaped, "a shaped type"))?)?;
        let len = shape.dimensions.iter().fold(1u64, |len, &next| len.saturating_mul(next));
        if let DenseData::Listed(run) = data
            && u64::from(run.len) != len
            && (run.len != 1 || input.starts_with(b"["))
        {
            self.note(shaped, Code::TypeMismatch, "the elements do not have this shape");
        }
        let text = self.span_between(start, rest);
        let is_unsigned =
            memchr::memmem::find(&shaped[..shaped.len() - rest.len()], b"xui").is_some();
        let id = self.document.dense.push(Dense {
            data,
            element: shape.element,
            is_unsigned,
            len,
            text,
        });
        Ok((rest, Attr::Dense(id)))
    }

    /// Rule `dense_elements`, which are kept flat.
    fn dense_elements(&mut self, input: Input<'a>) -> Parsed<'a> {
        if input.starts_with(b"[") {
            return self.nested(input, |p, input| list(input, BRACKETS, |i| p.dense_elements(i)));
        }
        self.literal(input).map(|(rest, attr)| (rest, self.document.items.push(attr)))
    }

    /// Runs `parser`, unless the text up to the next `close` has been read before.
    #[inline]
    fn remembered(
        &mut self,
        input: Input<'a>,
        close: u8,
        parser: impl FnOnce(&mut Self, Input<'a>) -> Parsed<'a, Attr>,
    ) -> Parsed<'a, Attr> {
        const LONGEST: usize = 400;
        let Some(last) = memchr::memchr(close, &input[..input.len().min(LONGEST)]) else {
            return parser(self, input);
        };
        let (text, behind) = input.split_at(last + 1);
        if let Some(&attr) = self.seen.get(text) {
            return Ok((blank(behind), attr));
        }
        let (rest, attr) = parser(self, input)?;
        if rest.len() == blank(behind).len() && !text.contains(&b'/') {
            self.seen.insert(text, attr);
        }
        Ok((rest, attr))
    }

    /// Rule `dictionary`.
    pub fn dictionary(&mut self, input: Input<'a>) -> Parsed<'a, Run> {
        let (rest, attr) = self.remembered(input, b'}', |parser, input| {
            let mark = parser.open_entries.len();
            let (rest, ()) = parser.nested(input, |p, i| list(i, BRACES, |i| p.entry(i)))?;
            let mut keys: Vec<_> =
                parser.open_entries[mark..].iter().map(|entry| entry.key).collect();
            keys.sort_unstable();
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
            Some(rest) => self.attribute(rest)?,
            None => (rest, Attr::Unit),
        };
        Ok((rest, self.open_entries.push(Entry { key, value })))
    }

    /// Rules `attribute_alias` or `node`.
    fn alias_or_node(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (rest, name) = prefixed(input, b'#', "an attribute")?;
        if rest.starts_with(b"<") {
            return match name {
                b"llvm.di_expression" => self.remembered(input, b'>', |p, _| p.node(name, rest)),
                _ if name.starts_with(b"llvm.") || name.starts_with(b"dlti.") => {
                    self.node(name, rest)
                }
                _ => {
                    let (behind, ()) = opaque_body(rest)?;
                    let body = self.span_between(rest, behind);
                    Ok((behind, self.add_node(name, Run::default(), body)))
                }
            };
        }
        match *self.attribute_aliases.slot(name) {
            Some(Attr::Location(id)) if self.document.locations[id].kind == Loc::Pending => {}
            Some(attr) => return Ok((rest, attr)),
            None if name.contains(&b'.') => {
                let body = self.span(&rest[..0]);
                return Ok((rest, self.add_node(name, Run::default(), body)));
            }
            None => {}
        }
        self.note(input, Code::Undefined, "{} is not defined before this use");
        Ok((rest, Attr::Unit))
    }

    /// A node whose name custom syntax leaves out, though it may still be given in full.
    pub fn stripped(&mut self, input: Input<'a>, name: &'static str) -> Parsed<'a, Attr> {
        if input.starts_with(b"<") {
            self.node(name.as_bytes(), input)
        } else {
            self.attribute(input)
        }
    }

    /// The node that custom syntax writes as these `params`.
    pub(super) fn implied(&mut self, name: &'static str, params: &[(&'static str, Attr)]) -> Attr {
        let entries = params.iter().map(|&(key, value)| Entry { key: key.as_bytes(), value });
        let params = Run::append(&mut self.document.entries, entries);
        self.add_node(name.as_bytes(), params, Span::default())
    }

    fn add_node(&mut self, name: &'a [u8], params: Run, body: Span) -> Attr {
        Attr::Node(self.document.nodes.push(Node { name, params, body }))
    }

    /// Rule `parameters`.
    fn node(&mut self, name: &'a [u8], input: Input<'a>) -> Parsed<'a, Attr> {
        let mark = self.open_entries.len();
        let mut list_key: &[u8] = b"";
        let (rest, ()) =
            self.nested(input, |p, input| list(input, ANGLES, |i| p.parameter(i, &mut list_key)))?;
        let (params, body) = (self.close_entries(mark), self.span_between(input, rest));
        Ok((rest, self.add_node(name, params, body)))
    }

    /// Rule `parameter`. Values joined by `in`, `=`, `:` or `|` become positional parameters.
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
                if !rest.starts_with(b"(") {
                    return Ok((rest, Attr::Word(self.span(word))));
                }
                let mark = self.open_entries.len();
                let (rest, ()) =
                    self.nested(rest, |p, i| list(i, PARENS, |i| p.parameter(i, &mut &b""[..])))?;
                let (params, body) = (self.close_entries(mark), self.span(&input[..0]));
                Ok((rest, self.add_node(word, params, body)))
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
