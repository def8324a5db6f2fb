//! The custom syntax that no step of the table describes: one parser for each [`Odd`].

use nom::Parser as _;
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use smallvec::SmallVec;

use super::Parser;
use super::operation::bindings;
use super::token::{
    BRACKETS, Input, PARENS, Parsed, after, at, decimal, expected, list, string, token,
};
use super::types::TypeList;
use crate::arena::Run;
use crate::mlir::dialect::{DYNAMIC_INDEX, Key, Odd, Opcode, nodes};
use crate::mlir::document::{Attr, Dense, DenseData};
use crate::mlir::op::{Type, TypeId};

impl<'a> Parser<'a> {
    pub(super) fn odd(&mut self, odd: Odd, input: Input<'a>) -> Parsed<'a> {
        match odd {
            Odd::Callee => self.callee(input),
            Odd::Bundles => self.bundles(input),
            Odd::CallType => self.call_type(input),
            Odd::Signature => self.signature(input),
            Odd::VScaleRange => self.vscale_range(input),
            Odd::InitialValue => match after(input, "(").and_then(|rest| after(rest, ")")) {
                Some(rest) => Ok((rest, ())),
                None => {
                    self.parenthesized(input).map(|(rest, it)| (rest, self.set(Key::Value, it)))
                }
            },
            Odd::GlobalType => self.global_type(input),
            Odd::Indices => self.indices(input),
            Odd::Clauses => self.clauses(input),
            // What reads as results is the start of the next operation.
            Odd::TypedOperands if !at(input, b'%') || bindings(input).is_ok() => Ok((input, ())),
            Odd::TypedOperands => self.typed_values(input),
            Odd::Cases => self.cases(input),
            Odd::Targets => list(input, BRACKETS, |i| self.successor(i)),
            Odd::Raised(_) => Err(expected(input, "an operation of the LLVM dialect")),
        }
    }

    /// Rule `callee`.
    fn callee(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (key, first) = match self.draft.row.code {
            Opcode::CallIntrinsic => (Key::Intrin, b'"'),
            _ => (Key::Callee, b'@'),
        };
        let (rest, ()) = match input.first() {
            Some(b'%') if key == Key::Callee => self.operand(input)?,
            Some(&byte) if byte == first => {
                self.attribute(input).map(|(rest, name)| (rest, self.set(key, name)))?
            }
            _ => return Err(expected(input, "a function")),
        };
        list(rest, PARENS, |i| self.operand(i))
    }

    /// An optional `bundles`.
    fn bundles(&mut self, input: Input<'a>) -> Parsed<'a> {
        if !at(input, b'[') {
            return Ok((input, ()));
        }
        let mut sizes = SmallVec::<[usize; 4]>::new();
        let (rest, tags) = self.items(input, BRACKETS, |parser, input| {
            let (mut rest, tag) = terminated(string, token("(")).parse(input)?;
            let before = parser.draft.operands.len();
            if !at(rest, b')') {
                (rest, ()) = parser.typed_values(rest)?;
            }
            sizes.push(parser.draft.operands.len() - before);
            Ok((token(")")(rest)?.0, Attr::String(parser.span(tag))))
        })?;
        if !sizes.is_empty() {
            let sizes = self.sizes(sizes);
            self.set(Key::BundleSizes, sizes);
            self.set(Key::BundleTags, Attr::Array(tags));
        }
        Ok((rest, ()))
    }

    /// Rule `call_type`.
    fn call_type(&mut self, mut input: Input<'a>) -> Parsed<'a> {
        let mut next = 0;
        if !at(input, b'(') {
            (input, ()) = terminated(|i| self.operand_type(i, 0), token(",")).parse(input)?;
            next = 1;
        }
        let mark = self.open_items.len();
        let (rest, ()) = list(input, PARENS, |input| {
            next += 1;
            let (rest, ()) = self.operand_type(input, next - 1)?;
            self.parameter_attributes(rest)
        })?;
        let sizes = self.draft.property(Key::BundleSizes).and_then(|it| self.document.array(it));
        let sizes = sizes.unwrap_or_default().iter().filter_map(|&it| self.document.number(it));
        self.all_typed(input, sizes.fold(next, usize::saturating_add));
        self.close_parameter_attributes(Key::ArgAttrs, mark);
        let (rest, result) = self.attributed_result(token("->")(rest)?.0)?;
        Ok((rest, self.draft.results.extend(result)))
    }

    /// The optional `dictionary` of a parameter or result, which joins the open items.
    fn parameter_attributes(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, run) =
            if at(input, b'{') { self.dictionary(input)? } else { (input, Run::default()) };
        Ok((rest, self.open_items.push(Attr::Dict(run))))
    }

    /// Makes the dictionaries since `mark` the property `key`, unless all are empty.
    fn close_parameter_attributes(&mut self, key: Key, mark: usize) {
        let is_empty = |item: &Attr| matches!(item, Attr::Dict(Run { len: 0, .. }));
        if self.open_items[mark..].iter().all(is_empty) {
            return self.open_items.truncate(mark);
        }
        let dictionaries = Attr::Array(self.close_items(mark));
        self.set(key, dictionaries);
    }

    /// Rule `attributed_result`.
    fn attributed_result(&mut self, input: Input<'a>) -> Parsed<'a, Option<TypeId>> {
        let Some(input) = after(input, "(") else {
            return self.ty(input).map(|(rest, ty)| (rest, Some(ty)));
        };
        if let Some(rest) = after(input, ")") {
            return Ok((rest, None));
        }
        let mark = self.open_items.len();
        let (rest, ty) = self.ty(input)?;
        let (rest, ()) = terminated(|i| self.parameter_attributes(i), token(")")).parse(rest)?;
        self.close_parameter_attributes(Key::ResAttrs, mark);
        Ok((rest, Some(ty)))
    }

    /// Rule `signature`.
    fn signature(&mut self, start: Input<'a>) -> Parsed<'a> {
        let (mark, first_argument) = (self.open_items.len(), self.document.code.lists.len());
        let (mut params, mut variadic) = (TypeList::new(), false);
        let (input, ()) =
            list(start, PARENS, |input| match (input.first(), after(input, "...")) {
                _ if variadic => Err(expected(input, "`)` after `...`")),
                (_, Some(rest)) => Ok((rest, variadic = true)),
                (Some(b'%'), _) => {
                    let (rest, argument) = self.argument(input)?;
                    params.push(self.document.value(argument).ty);
                    let (rest, ()) = self.parameter_attributes(rest)?;
                    self.argument_location(rest, argument)
                }
                _ => {
                    let (rest, ty) = self.ty(input)?;
                    let (rest, ()) = self.parameter_attributes(rest)?;
                    Ok((self.trailing_location(rest)?.0, params.push(ty)))
                }
            })?;
        self.draft.arguments = Run::between(first_argument, self.document.code.lists.len());
        self.close_parameter_attributes(Key::ArgAttrs, mark);
        let (rest, result) = match after(input, "->") {
            Some(rest) => self.attributed_result(rest)?,
            None => (input, None),
        };
        let (result, params) = (result.unwrap_or(TypeId::VOID), params[..].into());
        let ty = self.intern(start, Type::Function { result, params, variadic });
        Ok((rest, self.set(Key::FunctionType, Attr::Type(ty))))
    }

    /// An optional `vscale_range`.
    fn vscale_range(&mut self, input: Input<'a>) -> Parsed<'a> {
        const KEY: Key = Key::VSCALE_RANGE;
        let Some(input) = after(input, KEY.name()) else { return Ok((input, ())) };
        let bounds = separated_pair(decimal, token(","), decimal);
        let (rest, (min, max)) = delimited(token("("), bounds, token(")")).parse(input)?;
        let row = &nodes::VSCALE_RANGE;
        let bound = |index: usize, value| (row.parameters[index].name, Attr::Int(value, None));
        let range = self.implied(row.name, &[bound(0, min), bound(1, max)]);
        Ok((rest, self.set(KEY, range)))
    }

    /// The type of a global, which a string may imply.
    fn global_type(&mut self, input: Input<'a>) -> Parsed<'a> {
        let value = self.draft.property(Key::Value).filter(|_| !at(input, b':'));
        let (rest, ty) = match value.and_then(|value| self.document.string(value)) {
            Some(text) => {
                let bytes = Type::Array { len: text.len() as u64, element: TypeId::BYTE };
                (input, self.intern(input, bytes))
            }
            None => self.ty(token(":")(input)?.0)?,
        };
        Ok((rest, self.set(Key::GlobalType, Attr::Type(ty))))
    }

    /// Rule `gep_indices`.
    fn indices(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, indices) = self.items(input, BRACKETS, |parser, input| match input.first() {
            Some(b'%') => Ok((parser.operand(input)?.0, Attr::Int(DYNAMIC_INDEX, None))),
            _ => parser.literal(input),
        })?;
        Ok((rest, self.set(Key::Indices, Attr::DenseArray(indices, TypeId::I32))))
    }

    /// Any number of `clause`. The type says which kind each is.
    fn clauses(&mut self, mut input: Input<'a>) -> Parsed<'a> {
        while let Some(rest) = after(input, "(") {
            let value = after(rest, "catch").or_else(|| after(rest, "filter"));
            let value = value.ok_or_else(|| expected(rest, "`catch` or `filter`"))?;
            (input, ()) = terminated(|i| self.typed_values(i), token(")")).parse(value)?;
        }
        Ok((input, ()))
    }

    /// Rule `cases`.
    fn cases(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, values) = self.items(input, BRACKETS, |parser, input| {
            let (rest, value) = parser.literal(input)?;
            Ok((preceded(token(":"), |i| parser.successor(i)).parse(rest)?.0, value))
        })?;
        if values.len > 0 {
            let (data, element, len) =
                (DenseData::Listed(values), self.type_at(0), values.len.into());
            let values =
                self.add_dense(Dense { data, positions: None, element, is_complex: false, len });
            self.set(Key::CaseValues, values);
        }
        Ok((rest, ()))
    }
}
