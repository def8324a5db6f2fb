//! The custom syntax of calls, and the attributes that signatures carry.

use nom::Parser as _;
use nom::sequence::terminated;
use smallvec::SmallVec;

use super::Parser;
use super::format::Step::{self, After, Operand, Property, Successor, Token};
use super::token::{
    BRACKETS, Input, PARENS, Parsed, after, at_word, bare_id, expected, list, string, token,
};
use crate::ir::{Run, TypeId};
use crate::mlir::document::Attr;
use crate::mlir::opcode::Opcode;
use crate::vocabulary::{CallingConv, TailKind};

const DESTINATIONS: &[Step] = &[Token("to"), Successor, Token("unwind"), Successor];
const VARARG: &[Step] = &[After("vararg", &[Token("("), Property("var_callee_type"), Token(")")])];

/// Rules `call_op`, `invoke_op` and `call_intrinsic_op`.
pub fn call<'a>(parser: &mut Parser<'a>, mut input: Input<'a>, opcode: Opcode) -> Parsed<'a> {
    if at_word(input) {
        let is_tail = |word: &[u8]| word == b"none" || TailKind::from_mlir(word).is_some();
        input = parser.calling_convention(input);
        input = parser.wrapped_keyword(input, "TailCallKind", "llvm.tailcallkind", is_tail);
    }
    let callee = match input.first() {
        _ if opcode == Opcode::CallIntrinsic => Property("intrin"),
        Some(b'%') => Operand,
        Some(b'@') => Property("callee"),
        _ => return Err(expected(input, "a function")),
    };
    (input, ()) = parser.follow(&[callee], input)?;
    let first = parser.operands().len();
    (input, ()) = list(input, PARENS, |i| parser.operand(i))?;
    let end = parser.operands().len();
    if opcode == Opcode::Invoke {
        (input, ()) = parser.follow(DESTINATIONS, input)?;
    }
    (input, ()) = parser.follow(VARARG, input)?;
    (input, ()) = parser.bundles(input)?;
    (input, ()) = terminated(|i| parser.attribute_dictionary(i), token(":")).parse(input)?;
    if first == 1 {
        (input, _) = terminated(|i| parser.operand_type(i, 0), token(",")).parse(input)?;
    }

    let (mark, mut next) = (parser.open_items.len(), first);
    let (rest, ()) = list(input, PARENS, |input| {
        next += 1;
        let (rest, _) = parser.operand_type(input, next - 1)?;
        parser.parameter_attributes(rest)
    })?;
    let bundled = parser.operands().len() - end;
    parser.all_typed(input, next + bundled);
    parser.close_parameter_attributes("arg_attrs", mark);
    let (rest, result) = parser.attributed_result(token("->")(rest)?.0)?;
    parser.draft.result = result;
    // Before MLIR 21, the dictionary of an intrinsic's call comes last.
    if opcode == Opcode::CallIntrinsic && parser.draft.attributes.len == 0 {
        return parser.attribute_dictionary(rest);
    }
    Ok((rest, ()))
}

impl<'a> Parser<'a> {
    /// If a keyword of a kind comes next, sets the property `key` to `#name<keyword>`.
    pub(super) fn wrapped_keyword(
        &mut self,
        input: Input<'a>,
        key: &'static str,
        name: &'static str,
        is_of_kind: impl Fn(&[u8]) -> bool,
    ) -> Input<'a> {
        let Some((rest, word)) = bare_id(input).ok().filter(|(_, word)| is_of_kind(word)) else {
            return input;
        };
        let node = match self.seen.get(word) {
            Some(&node) => node,
            None => {
                let node = self.implied(name, &[("", Attr::Word(self.span(word)))]);
                *self.seen.entry(word).or_insert(node)
            }
        };
        self.set(key, node);
        rest
    }

    /// An optional `calling_convention`.
    pub(super) fn calling_convention(&mut self, input: Input<'a>) -> Input<'a> {
        let is_convention = |word: &[u8]| word != b"tail" && CallingConv::from_mlir(word).is_some();
        self.wrapped_keyword(input, "CConv", "llvm.cconv", is_convention)
    }

    /// An optional `bundles`.
    pub fn bundles(&mut self, input: Input<'a>) -> Parsed<'a> {
        if !input.starts_with(b"[") {
            return Ok((input, ()));
        }
        let mut sizes = SmallVec::<[usize; 4]>::new();
        let (rest, tags) = self.items(input, BRACKETS, |parser, input| {
            let (mut rest, tag) = terminated(string, token("(")).parse(input)?;
            let before = parser.operands().len();
            if !rest.starts_with(b")") {
                (rest, ()) = parser.typed_values(rest)?;
            }
            sizes.push(parser.operands().len() - before);
            Ok((token(")")(rest)?.0, Attr::String(parser.span(tag))))
        })?;
        if !sizes.is_empty() {
            let sizes = self.sizes(sizes);
            self.set("op_bundle_sizes", sizes);
            self.set("op_bundle_tags", Attr::Array(tags));
        }
        Ok((rest, ()))
    }

    /// The optional `dictionary` of a parameter or result, which joins the open items.
    pub(super) fn parameter_attributes(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, run) =
            if input.starts_with(b"{") { self.dictionary(input)? } else { (input, Run::default()) };
        Ok((rest, self.open_items.push(Attr::Dict(run))))
    }

    /// Makes the dictionaries since `mark` the property `key`, unless all are empty.
    pub(super) fn close_parameter_attributes(&mut self, key: &'static str, mark: usize) {
        if self.open_items[mark..].iter().all(|item| matches!(item, Attr::Dict(Run { len: 0, .. })))
        {
            return self.open_items.truncate(mark);
        }
        let dictionaries = Attr::Array(self.close_items(mark));
        self.set(key, dictionaries);
    }

    /// Rule `attributed_result`.
    pub(super) fn attributed_result(&mut self, input: Input<'a>) -> Parsed<'a, Option<TypeId>> {
        let Some(input) = after(input, "(") else {
            return self.ty(input).map(|(rest, ty)| (rest, Some(ty)));
        };
        if let Some(rest) = after(input, ")") {
            return Ok((rest, None));
        }
        let mark = self.open_items.len();
        let (rest, ty) = self.ty(input)?;
        let (rest, ()) = terminated(|i| self.parameter_attributes(i), token(")")).parse(rest)?;
        self.close_parameter_attributes("res_attrs", mark);
        Ok((rest, Some(ty)))
    }
}
