//! Custom syntax, by the steps of an operation's row. The text may be of any release.

use super::Parser;
use super::token::{
    Input, Parsed, after, at, at_brace, at_word, bare_id, blank, commas, id_or_string, refuse,
    symbol, token,
};
use crate::diag::Code;
use crate::mlir::dialect::{Cases, Enum, Key, Kind, Opcode, Place, RESULT, Rule, Step};
use crate::mlir::document::Attr;
use crate::mlir::op::{Type, TypeId};

/// The keyword of a case, or those of a set of flags.
fn case<'a>(cases: &Enum, mut input: Input<'a>) -> Parsed<'a, Attr> {
    let mut number = 0;
    loop {
        let (rest, word) = id_or_string(input)?;
        number |=
            cases.number(word).ok_or_else(|| refuse(input, Code::Syntax, "unknown keyword {}"))?;
        input = match cases.cases {
            Cases::Flags { separator, .. } => after(rest, separator.trim_ascii()).unwrap_or(rest),
            _ => rest,
        };
        if input.len() == rest.len() {
            return Ok((rest, Attr::Case(number)));
        }
    }
}

/// Whether `steps` are there, as far as the first of them tells.
#[inline]
fn starts(steps: &[Step], input: Input<'_>) -> bool {
    let first = input.first().copied().unwrap_or_default();
    let Some(&step) = steps.first() else { return false };
    match step {
        Step::Text(token) => after(input, token.trim_ascii_start()).is_some(),
        Step::Flag(_, word) => after(input, word).is_some(),
        Step::If(_, steps) => starts(steps, input),
        Step::Name => first == b'@',
        Step::Attributes(_) => first == b'{',
        Step::Bare(key) | Step::Value(key) => match key.kind() {
            Kind::Enum(cases) => {
                at_word(input) && bare_id(input).is_ok_and(|it| cases.number(it.1).is_some())
            }
            Kind::Integer => first == b'-' || first.is_ascii_digit(),
            _ => first == b'#' || first == b'<',
        },
        _ => true,
    }
}

impl<'a> Parser<'a> {
    /// Rule `custom_operation`, from behind its name.
    #[inline(always)]
    pub(super) fn custom_operation(&mut self, input: Input<'a>) -> Parsed<'a> {
        let row = self.draft.row;
        let (rest, ()) = self.follow(row.syntax, input)?;
        for &(place, rule) in row.implied {
            let ty = self
                .implied_type(input, rule)
                .unwrap_or_else(|message| self.no_type(input, Code::TypeMismatch, message));
            self.give_type(input, place, ty);
        }
        if row.code == Opcode::Module { self.region(rest) } else { Ok((rest, ())) }
    }

    /// Takes the commonest steps itself. With the others here, each would wait for their registers.
    fn follow(&mut self, steps: &'static [Step], mut input: Input<'a>) -> Parsed<'a> {
        for step in steps {
            (input, ()) = match (step, input) {
                // Punctuation, which no letter can continue.
                (Step::Text(word), _) => match (word.as_bytes(), input) {
                    ([b' ', mark] | [mark], [first @ ..b'A', rest @ ..]) if mark == first => {
                        (blank(rest), ())
                    }
                    (b" ->", [b'-', b'>', rest @ ..]) => (blank(rest), ()),
                    _ => self.rarer_step(step, steps, input)?,
                },
                // No optional part starts so.
                (Step::Flag(..) | Step::If(..), [b'%' | b':' | b'{', ..]) => continue,
                (Step::Attributes(_), _) => self.attribute_dictionary(input)?,
                (&Step::Operand(index), _) => self.operand_at(input, index)?,
                (Step::Type(places), _) => self.type_of_places(places, input)?,
                _ => self.rarer_step(step, steps, input)?,
            };
        }
        Ok((input, ()))
    }

    #[inline(always)]
    fn type_of_places(&mut self, places: &[Place], input: Input<'a>) -> Parsed<'a> {
        let (rest, ty) = self.ty(input)?;
        for &place in places {
            self.give_type(input, place, ty);
        }
        Ok((rest, ()))
    }

    /// `step` is one of `steps`.
    #[inline(never)]
    fn rarer_step(
        &mut self,
        step: &'static Step,
        steps: &'static [Step],
        input: Input<'a>,
    ) -> Parsed<'a> {
        let absent = Ok((input, ()));
        match *step {
            Step::Text(word) => token(word.trim_ascii_start())(input),
            Step::Flag(key, word) => {
                after(input, word).map_or(absent, |rest| Ok((rest, self.set(key, Attr::Unit))))
            }
            Step::If(_, steps) if starts(steps, input) => self.follow(steps, input),
            Step::Since(_, new, _) if starts(new, input) => self.follow(new, input),
            Step::Since(_, _, old) if old.is_empty() || starts(old, input) => {
                self.follow(old, input)
            }
            Step::Since(_, new, _) => self.follow(new, input),
            Step::Operand(_) | Step::Attributes(_) | Step::Type(_) => {
                self.follow(std::slice::from_ref(step), input)
            }
            Step::Operands if at(input, b'%') => commas(input, |i| self.operand(i)),
            Step::Successor(_) => self.successor(input),
            Step::Value(key) if !at(input, b'<') => {
                self.attribute(input).map(|(rest, value)| (rest, self.set(key, value)))
            }
            Step::Value(key) | Step::Bare(key) | Step::Glued(key) | Step::Quoted(key) => {
                self.bare(key, input).map(|(rest, value)| (rest, self.set(key, value)))
            }
            Step::Name => {
                let keywords = steps.split(|step| matches!(step, Step::Name)).next();
                self.symbol_name(keywords.unwrap_or_default(), input)
            }
            Step::Properties => self.properties(input),
            Step::KeyedAttributes => {
                after(input, "attributes").map_or(absent, |rest| self.attribute_dictionary(rest))
            }
            Step::FunctionType => self.function_type(input),
            Step::Region(_) if at_brace(input) => self.region(input),
            Step::Odd(odd) => self.odd(odd, input),
            Step::If(..) | Step::Operands | Step::Region(_) => absent,
        }
    }

    /// A `use`, as operand `index`. Those before it may come later in the text.
    #[inline(always)]
    pub(super) fn operand_at(&mut self, input: Input<'a>, index: usize) -> Parsed<'a> {
        let (rest, value) = self.used_value(input)?;
        let operands = &mut self.draft.operands;
        match operands.get_mut(index) {
            Some(placeholder) => *placeholder = value,
            None => (operands.len()..=index).for_each(|_| operands.push(value)),
        }
        Ok((rest, ()))
    }

    /// A `symbol`. Releases differ in the order of the `keywords` before it, so any will do.
    fn symbol_name(&mut self, keywords: &'static [Step], mut input: Input<'a>) -> Parsed<'a> {
        for _ in keywords {
            if at_word(input) {
                (input, ()) = self.follow(keywords, input)?;
            }
        }
        let (rest, name) = symbol(input)?;
        Ok((rest, self.set(Key::SymName, Attr::String(self.span(name)))))
    }

    /// The value of a property, without what its kind implies.
    pub(super) fn bare(&mut self, key: Key, input: Input<'a>) -> Parsed<'a, Attr> {
        match key.kind() {
            Kind::Enum(cases) => case(cases, input),
            Kind::Integers(element) => self.integers(input, element),
            Kind::Node(row) => self.stripped(input, row.name),
            Kind::Metadata(name) => self.stripped(input, name),
            _ => self.literal(input),
        }
    }

    #[inline(always)]
    pub(super) fn give_type(&mut self, input: Input<'a>, place: Place, ty: TypeId) {
        match place {
            RESULT => self.draft.results.push(ty),
            _ => self.expect_type(input, place, ty),
        }
    }

    pub(super) fn type_at(&self, place: Place) -> TypeId {
        let operand = self.draft.operands.get(place).map(|&value| self.document.value(value).ty);
        operand.or(self.draft.results.first().copied()).unwrap_or(TypeId::VOID)
    }

    fn implied_type(&mut self, input: Input<'a>, rule: Rule) -> Result<TypeId, &'static str> {
        let document = &self.document;
        let vector = |place| match *document.ty(self.type_at(place)) {
            Type::Vector { len, scalable, element } => Ok((len, scalable, element)),
            _ => Err("this operation takes a vector"),
        };
        let list =
            |key| self.draft.property(key).and_then(|it| document.array(it)).unwrap_or_default();
        let ty = match rule {
            Rule::Is(ty) => return Ok(ty),
            Rule::ElementOf(place) => return Ok(vector(place)?.2),
            Rule::MemberOf(place) => {
                let member = |ty, &index| match document.ty(ty) {
                    Type::Array { element, .. } | Type::Vector { element, .. } => Some(*element),
                    Type::Struct { fields, .. } => {
                        fields.as_ref()?.get(document.number::<usize>(index)?).copied()
                    }
                    _ => None,
                };
                let member = list(Key::Position).iter().try_fold(self.type_at(place), member);
                return member.ok_or("the type has no member at this position");
            }
            Rule::BoolLike(place) => match vector(place) {
                Ok((len, scalable, _)) => Type::Vector { len, scalable, element: TypeId::I1 },
                Err(_) => return Ok(TypeId::I1),
            },
            Rule::Shuffled(place) => {
                let (_, scalable, element) = vector(place)?;
                Type::Vector { len: list(Key::Mask).len() as u32, scalable, element }
            }
            Rule::WithBool(place) => {
                let fields = Some([self.type_at(place), TypeId::I1].into());
                Type::Struct { name: None, fields, packed: false }
            }
        };
        Ok(self.intern(input, ty))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_optional_part_starts_as_a_value_a_type_or_a_dictionary_does() {
        fn check(name: &str, steps: &[Step]) {
            for step in steps {
                match *step {
                    Step::Since(_, new, old) => {
                        [new, old].into_iter().for_each(|it| check(name, it))
                    }
                    Step::If(_, inner) => check(name, inner),
                    Step::Flag(..) => {}
                    _ => continue,
                }
                let is_optional = !matches!(step, Step::Since(..));
                for next in ["%0", ": i32", "{}"] {
                    assert!(!(is_optional && starts(&[*step], next.as_bytes())), "{name}: {next}");
                }
            }
        }
        crate::mlir::dialect::rows().for_each(|row| check(row.name, row.syntax));
    }
}
