//! Attributes that hold the elements of a tensor or vector, and the resources that some name.

use std::sync::Arc;

use nom::Parser as _;
use nom::sequence::{delimited, terminated};
use smallvec::SmallVec;

use super::Parser;
use super::token::{
    BRACES, BRACKETS, Input, PARENS, Parsed, after, at, bare_id, commas, expected, id_or_string,
    list, string, token,
};
use super::types::dimensions;
use crate::arena::{Entity, Run};
use crate::diag::Code;
use crate::mlir::document::{Attr, Dense, DenseData, DenseId};
use crate::mlir::op::Type;

/// Elements with their type, and their shape.
type Shaped = (Dense, SmallVec<[u64; 2]>);

/// Rule `hex_string`; gives its digits.
fn hex_string(input: Input<'_>) -> Option<(Input<'_>, &[u8])> {
    string(input).ok().and_then(|(rest, text)| Some((rest, text.strip_prefix(b"0x")?)))
}

impl<'a> Parser<'a> {
    /// Rule `dense`, from behind its keyword.
    pub(super) fn dense(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (start, ()) = token("<")(input)?;
        let (input, data) = terminated(|i| self.elements(i), token(">")).parse(start)?;
        let (rest, Some((dense, _))) = self.shaped(input, data)? else {
            return self.foreign_elements(input);
        };
        let numbers = dense.len.saturating_mul(1 + u64::from(dense.is_complex));
        if matches!(data, DenseData::Listed(run) if u64::from(run.len) != numbers)
            && at(start, b'[')
        {
            self.note(input, Code::TypeMismatch, "the elements do not have this shape");
        }
        Ok((rest, self.add_dense(dense)))
    }

    /// Rule `sparse`, from behind its keyword.
    pub(super) fn sparse(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (start, ()) = token("<")(input)?;
        let (input, DenseData::Listed(indices)) = self.elements(start)? else {
            return Err(expected(start, "a list of indices"));
        };
        let values = after(input, ",").unwrap_or(input);
        let (input, data) = terminated(|i| self.elements(i), token(">")).parse(values)?;
        let (rest, Some((dense, shape))) = self.shaped(input, data)? else {
            return self.foreign_elements(input);
        };
        let mut indices = self.document.items[indices].to_vec();
        if let [only] = indices[..] {
            indices.resize(shape.len(), only);
        }
        let positions = indices.chunks(shape.len().max(1)).map(|place| {
            let mut steps = place.iter().zip(&shape).filter(|_| place.len() == shape.len());
            let position = steps.try_fold(None, |position: Option<u64>, (&index, &len)| {
                let index = self.document.number(index).filter(|&index: &u64| index < len)?;
                position.unwrap_or(0).checked_mul(len)?.checked_add(index).map(Some)
            });
            Some(Attr::Int(position.flatten()?.try_into().ok()?, None))
        });
        let positions = positions.collect::<Option<Vec<_>>>().unwrap_or_else(|| {
            self.note(start, Code::TypeMismatch, "an index is not within the shape");
            Vec::new()
        });
        let positions = Some(self.document.items.append(positions));
        Ok((rest, self.add_dense(Dense { positions, ..dense })))
    }

    /// Rule `dense_resource`, from behind its keyword.
    pub(super) fn dense_resource(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        let (input, name) = delimited(token("<"), id_or_string, token(">")).parse(input)?;
        match self.shaped(input, DenseData::Resource(self.span(name)))? {
            (rest, Some((dense, _))) => Ok((rest, self.add_dense(dense))),
            _ => self.foreign_elements(input),
        }
    }

    pub(super) fn add_dense(&mut self, dense: Dense) -> Attr {
        Attr::Dense(DenseId::new(self.document.dense.push(dense)))
    }

    /// Skips the type of elements that are no numbers.
    fn foreign_elements(&mut self, input: Input<'a>) -> Parsed<'a, Attr> {
        Ok((self.any_type(token(":")(input)?.0)?.0, Attr::Foreign))
    }

    /// Optional `dense_elements`, which are kept flat, or a `hex_string`.
    fn elements(&mut self, input: Input<'a>) -> Parsed<'a, DenseData> {
        if let Some((rest, digits)) = hex_string(input) {
            return Ok((rest, DenseData::Hex(self.span(digits))));
        }
        let first = self.document.items.end();
        let rest = if at(input, b'>') { input } else { self.dense_elements(input)?.0 };
        Ok((rest, DenseData::Listed(Run::between(first, self.document.items.end()))))
    }

    /// Rule `dense_elements`.
    fn dense_elements(&mut self, input: Input<'a>) -> Parsed<'a> {
        match input.first() {
            Some(b'[') => self.nested(input, |p, i| list(i, BRACKETS, |i| p.dense_elements(i))),
            Some(b'(') => list(input, PARENS, |i| self.literal_item(i)),
            Some(b'"') => Ok((string(input)?.0, self.document.items.own.push(Attr::Foreign))),
            _ => self.literal_item(input),
        }
    }

    /// Rule `shaped_type`, with the colon before it. `None` if its elements are no numbers.
    fn shaped(&mut self, input: Input<'a>, data: DenseData) -> Parsed<'a, Option<Shaped>> {
        let (start, ()) = token(":")(input)?;
        let untyped =
            |element, len| Dense { data, positions: None, element, is_complex: false, len };
        if at(start, b'!') {
            let (rest, ty) = self.any_type(start)?;
            return Ok(match ty.map(|ty| self.document.ty(ty)) {
                Some(&Type::Vector { len, element, .. }) => {
                    (rest, Some((untyped(element, len.into()), [len.into()][..].into())))
                }
                _ => (rest, None),
            });
        }
        let rest = after(start, "tensor").or_else(|| after(start, "vector"));
        let (rest, ()) = token("<")(rest.ok_or_else(|| expected(start, "a shaped type"))?)?;
        let (rest, (shape, _)) = dimensions(rest)?;
        if at(rest, b'!') {
            return Ok((rest, None));
        }
        let complex = after(rest, "complex");
        let (rest, (element, narrow)) = match complex {
            Some(rest) => delimited(token("<"), |i| self.number_type(i), token(">")).parse(rest)?,
            None => self.number_type(rest)?,
        };
        if let (Some(format), DenseData::Listed(run)) = (narrow, data) {
            for index in run.range() {
                let bits = self.narrowed(start, format, self.document.items[index]);
                self.document.items.own_mut(index).into_iter().for_each(|item| *item = bits);
            }
        }
        let len = shape.iter().fold(1u64, |len, &next| len.saturating_mul(next));
        let dense = Dense { is_complex: complex.is_some(), ..untyped(element, len) };
        Ok((token(">")(rest)?.0, Some((dense, shape))))
    }

    /// Rule `file_metadata`.
    pub(super) fn file_metadata(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (input, ()) = token("{-#")(input)?;
        if let Some(rest) = after(input, "#-}") {
            return Ok((rest, ()));
        }
        let (rest, ()) = commas(input, |input| {
            let (rest, section) = terminated(bare_id, token(":")).parse(input)?;
            list(rest, BRACES, |input| {
                let (rest, owner) = terminated(bare_id, token(":")).parse(input)?;
                let is_builtin = section == b"dialect_resources" && owner == b"builtin";
                list(rest, BRACES, |input| self.resource(input, is_builtin))
            })
        })?;
        token("#-}")(rest)
    }

    /// Rule `resource`.
    fn resource(&mut self, input: Input<'a>, is_builtin: bool) -> Parsed<'a> {
        const ALIGNMENT_DIGITS: usize = 8;
        let (value, name) = terminated(id_or_string, token(":")).parse(input)?;
        let Some((rest, digits)) = hex_string(value).filter(|_| is_builtin) else {
            return Ok((id_or_string(value)?.0, ()));
        };
        let digits = self.span(&digits[ALIGNMENT_DIGITS.min(digits.len())..]);
        Arc::make_mut(&mut self.document.resources).insert(name, digits);
        Ok((rest, ()))
    }
}
