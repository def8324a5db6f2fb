//! Locations. Only the alias that an operation ends in may be defined after its use.

use nom::Parser as _;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded, terminated};

use super::Parser;
use super::token::{
    BRACKETS, Input, Parsed, after, bare_id, decimal, expected, prefixed, string, token,
};
use crate::diag::Code;
use crate::ir::Entity;
use crate::mlir::document::{Attr, Loc, LocId, Location};

/// Rule `place`, from behind the file's name. A range counts as its start.
#[inline]
fn place(input: Input<'_>) -> Parsed<'_, (u32, u32)> {
    let (rest, line) = preceded(token(":"), decimal).parse(input)?;
    let (rest, column) = opt(preceded(token(":"), decimal)).parse(rest)?;
    let rest = match after(rest, "to") {
        Some(end) => (opt(decimal::<u32>), token(":"), decimal::<u32>).parse(end)?.0,
        None => rest,
    };
    Ok((rest, (line, column.unwrap_or(0))))
}

impl<'a> Parser<'a> {
    /// Rule `trailing_location`.
    #[inline]
    pub(super) fn trailing_location(&mut self, input: Input<'a>) -> Parsed<'a, Option<LocId>> {
        let Some(rest) = after(input, "loc") else { return Ok((input, None)) };
        let (input, ()) = token("(")(rest)?;
        let (rest, id) = if input.starts_with(b"#") {
            let (rest, name) = prefixed(input, b'#', "a location")?;
            let pending = Location { kind: Loc::Pending, text: self.span(&input[..=name.len()]) };
            let reserve = || Attr::Location(self.document.locations.push(pending));
            match *self.attribute_aliases.slot(name).get_or_insert_with(reserve) {
                Attr::Location(id) => (rest, id),
                _ => (rest, self.no_location(input)),
            }
        } else {
            self.location(input)?
        };
        Ok((token(")")(rest)?.0, Some(id)))
    }

    /// Stands in for an attribute that should have been a location.
    fn no_location(&mut self, input: Input<'a>) -> LocId {
        self.note(input, Code::TypeMismatch, "{} is not a location");
        self.document.locations.push(Location { kind: Loc::Unknown, text: self.span(&input[..0]) })
    }

    /// The optional `trailing_location` of the argument that was read last.
    pub(super) fn argument_location(&mut self, input: Input<'a>) -> Parsed<'a> {
        let (rest, location) = self.trailing_location(input)?;
        if let Some(&argument) = self.document.operands.last() {
            self.document.values[argument].location = location;
        }
        Ok((rest, ()))
    }

    /// Gives an alias that was used ahead of its definition its value; `None` if it has one.
    pub(super) fn settle_location(&mut self, alias: Attr, value: Attr) -> Option<Attr> {
        let (Attr::Location(reserved), Attr::Location(defined)) = (alias, value) else {
            return None;
        };
        let locations = &mut self.document.locations;
        let is_pending = locations[reserved].kind == Loc::Pending;
        is_pending.then(|| locations[reserved] = locations[defined]).map(|()| alias)
    }

    /// Rule `location`.
    pub(super) fn location(&mut self, input: Input<'a>) -> Parsed<'a, LocId> {
        let (rest, kind) = match input.first() {
            Some(b'#') => {
                return match self.attribute(input)? {
                    (rest, Attr::Location(id)) => Ok((rest, id)),
                    (rest, _) => Ok((rest, self.no_location(input))),
                };
            }
            Some(b'"') => self.named_location(string(input)?.0)?,
            _ => match bare_id(input) {
                Ok((rest, b"unknown")) => (rest, Loc::Unknown),
                Ok((rest, b"fused")) => self.nested(rest, Self::fused_location)?,
                Ok((rest, b"callsite")) => self.nested(rest, |parser, input| {
                    let (rest, callee) =
                        delimited(token("("), |i| parser.location(i), token("at")).parse(input)?;
                    let (rest, caller) =
                        terminated(|i| parser.location(i), token(")")).parse(rest)?;
                    Ok((rest, Loc::CallSite { callee, caller }))
                })?,
                _ => return Err(expected(input, "a location")),
            },
        };
        let text = self.span_between(input, rest);
        Ok((rest, self.document.locations.push(Location { kind, text })))
    }

    /// Rule `named_location`, from behind its string.
    fn named_location(&mut self, input: Input<'a>) -> Parsed<'a, Loc> {
        match input.first() {
            Some(b':') => {
                let (rest, (line, column)) = place(input)?;
                Ok((rest, Loc::Place { line, column, scope: None }))
            }
            Some(b'(') => self.nested(input, |parser, input| {
                delimited(token("("), |i| parser.location(i), token(")"))
                    .map(Loc::Same)
                    .parse(input)
            }),
            _ => Ok((input, Loc::Unknown)),
        }
    }

    /// Rule `fused_location`, from behind its keyword.
    fn fused_location(&mut self, input: Input<'a>) -> Parsed<'a, Loc> {
        let (input, metadata) = match after(input, "<") {
            Some(rest) => terminated(|i| self.attribute(i), token(">")).parse(rest)?,
            None => (input, Attr::Unit),
        };
        let scope = if let Attr::Node(node) = metadata { Some(node) } else { None };
        let known = self.document.locations.len();
        let (rest, parts) = self.items(input, BRACKETS, |parser, input| {
            parser.location(input).map(|(rest, id)| (rest, Attr::Location(id)))
        })?;
        // One place in a scope is by far the commonest location, and needs no list.
        if let [Attr::Location(only)] = self.document.items[parts.range()]
            && let Loc::Place { line, column, scope: None } = self.document.locations[only].kind
        {
            self.document.items.pop();
            if only.index() == known {
                self.document.locations.items.pop();
            }
            return Ok((rest, Loc::Place { line, column, scope }));
        }
        Ok((rest, Loc::Fused { scope, parts }))
    }
}
