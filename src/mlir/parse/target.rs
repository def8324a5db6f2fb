//! The custom syntax of the operations in [`targets`].

use super::Parser;
use super::token::{Input, Parsed, after, bare_id, commas, expected, number, prefixed, token};
use crate::mlir::dialect::{Key, RESULT};
use crate::mlir::document::{Attr, Entry};
use crate::mlir::targets::{self, Piece};

impl<'a> Parser<'a> {
    /// Rule `target_op`, from behind its name. Of several forms, the one that reads most holds.
    pub(super) fn target_operation(&mut self, name: &[u8], input: Input<'a>) -> Parsed<'a> {
        let forms = targets::find(name).unwrap_or_default();
        let mut best = forms.first().ok_or_else(|| expected(input, "an operation"))?;
        if forms.iter().any(|form| form.syntax != best.syntax) {
            let reach = |form: &&targets::Form| lookahead(form, input);
            best = forms.iter().rev().max_by_key(reach).unwrap_or(best);
        }
        best.pieces().try_fold((input, ()), |(input, ()), piece| self.piece(piece, input))
    }

    fn piece(&mut self, piece: Piece, input: Input<'a>) -> Parsed<'a> {
        match piece {
            Piece::Text(text) => token(text)(input),
            Piece::Operand(index) => self.operand_at(input, index),
            Piece::Operands => commas(input, |i| self.operand(i)),
            Piece::Type(place) => {
                self.ty(input).map(|(rest, ty)| (rest, self.give_type(input, place, ty)))
            }
            Piece::ResultLikeFirst => Ok((input, self.give_type(input, RESULT, self.type_at(0)))),
            Piece::Signature => self.function_type(input),
            Piece::Attributes => self.attribute_dictionary(input),
            Piece::Range => match after(input, Key::Range.name()) {
                Some(rest) => {
                    self.bare(Key::Range, rest).map(|(rest, it)| (rest, self.set(Key::Range, it)))
                }
                None => Ok((input, ())),
            },
            Piece::Value(key) => {
                let (rest, value) = match (input.first(), bare_id(input)) {
                    (Some(b'#' | b'<'), _) => self.stripped(input, "")?,
                    (_, Ok((rest, word))) if word != b"true" && word != b"false" => {
                        (rest, Attr::Word(self.span(word)))
                    }
                    _ => self.literal(input)?,
                };
                let entry = self.document.entries.append([Entry { key: key.as_bytes(), value }]);
                Ok((rest, self.add_attributes(entry)))
            }
        }
    }
}

/// How many pieces of `form` fit the text, as far as can be seen without reading a type.
fn lookahead(form: &targets::Form, mut input: Input<'_>) -> usize {
    let mut fits = |piece| {
        input = match piece {
            Piece::Text(text) => after(input, text)?,
            Piece::Operand(_) => prefixed(input, b'%', "").ok()?.0,
            Piece::Value(_) => number(input).or_else(|_| bare_id(input)).ok()?.0,
            _ => return None,
        };
        Some(())
    };
    form.pieces().map_while(&mut fits).count()
}
