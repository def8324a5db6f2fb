//! Custom syntax as a list of steps, much as the dialect's own definitions give it.

use super::Parser;
use super::token::{Input, Parsed, after, commas, token};
use crate::mlir::document::Attr;

/// Among the places of a [`Step::Type`], stands for the result.
pub const RESULT: usize = usize::MAX;

#[derive(Clone, Copy)]
pub enum Step {
    /// Punctuation or a keyword.
    Token(&'static str),
    /// An optional keyword, and the unit property that it sets.
    Flag(&'static str, &'static str),
    /// An optional keyword, and the steps that then follow it.
    After(&'static str, &'static [Step]),
    Operand,
    /// Any number of operands, with commas between.
    Operands,
    Successor,
    /// Any attribute, as this property.
    Property(&'static str),
    /// As this property, a node of that name, which the text may leave out.
    Stripped(&'static str, &'static str),
    /// The optional dictionary of attributes.
    Attributes,
    /// One type, which is that of each of these operands and perhaps of the [`RESULT`].
    Type(&'static [usize]),
    /// The types of all operands and of the result.
    FunctionType,
    /// A parser of its own.
    With(for<'a> fn(&mut Parser<'a>, Input<'a>) -> Parsed<'a>),
}

impl<'a> Parser<'a> {
    /// Reads custom syntax into the operation at hand.
    pub fn follow(&mut self, steps: &[Step], mut input: Input<'a>) -> Parsed<'a> {
        for step in steps {
            (input, ()) = match *step {
                Step::Token(text) => token(text)(input)?,
                Step::Flag(word, key) => match after(input, word) {
                    Some(rest) => (rest, self.set(key, Attr::Unit)),
                    None => continue,
                },
                Step::After(word, steps) => match after(input, word) {
                    Some(rest) => self.follow(steps, rest)?,
                    None => continue,
                },
                Step::Operand => self.operand(input)?,
                Step::Operands if !input.starts_with(b"%") => continue,
                Step::Operands => commas(input, |i| self.operand(i))?,
                Step::Successor => self.successor(input)?,
                Step::Property(key) => {
                    let (rest, value) = self.attribute(input)?;
                    (rest, self.set(key, value))
                }
                Step::Stripped(key, name) => {
                    let (rest, value) = self.stripped(input, name)?;
                    (rest, self.set(key, value))
                }
                Step::Attributes => self.attribute_dictionary(input)?,
                Step::Type(places) => {
                    let (rest, ty) = self.ty(input)?;
                    for &place in places {
                        match place {
                            RESULT => self.set_result(ty),
                            _ => self.expect_type(input, place, ty),
                        }
                    }
                    (rest, ())
                }
                Step::FunctionType => self.function_type(input, 0)?,
                Step::With(parser) => parser(self, input)?,
            };
        }
        Ok((input, ()))
    }
}
