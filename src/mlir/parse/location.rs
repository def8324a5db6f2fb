//! Locations. Only the alias that an operation ends in may be defined after its use.

use nom::Parser as _;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded, terminated};

use super::Parser;
use super::token::{
    BRACKETS, Input, Parsed, after, at, bare_id, decimal, expected, list, prefixed, string, token,
};
use crate::arena::{Entity, Offset};
use crate::diag::Code;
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
        let (rest, id) = if at(input, b'#') {
            let (rest, name) = prefixed(input, b'#', "a location")?;
            let known = self.alias(name).map(|(attr, _)| attr).unwrap_or_else(|| {
                let pending = Location { kind: Loc::Pending, offset: self.offset(input) };
                let reserved = Attr::Location(self.add_location(pending));
                self.aliases.slot(name).insert((reserved, Offset::MAX)).0
            });
            (rest, self.as_location(input, known))
        } else {
            self.location(input)?
        };
        Ok((token(")")(rest)?.0, Some(id)))
    }

    fn add_location(&mut self, location: Location) -> LocId {
        LocId::new(self.document.locations.push(location))
    }

    #[inline]
    fn as_location(&mut self, input: Input<'a>, attr: Attr) -> LocId {
        if let Attr::Location(id) = attr {
            return id;
        }
        self.note(input, Code::TypeMismatch, "{} is not a location");
        self.add_location(Location { kind: Loc::Unknown, offset: 0 })
    }

    /// Gives an alias that was used ahead of its definition its value; `false` if it has one.
    pub(super) fn settle_location(&mut self, alias: Attr, value: Attr) -> bool {
        let (Attr::Location(reserved), Attr::Location(defined)) = (alias, value) else {
            return false;
        };
        let locations = &mut self.document.locations;
        let same = Location { kind: Loc::Named(Some(defined)), offset: 0 };
        let defined = locations.own_mut(defined.index()).map_or(same, |own| *own);
        let pending = locations.own_mut(reserved.index()).filter(|it| it.kind == Loc::Pending);
        pending.map(|pending| *pending = defined).is_some()
    }

    /// Rule `location`.
    #[inline]
    pub(super) fn location(&mut self, input: Input<'a>) -> Parsed<'a, LocId> {
        if at(input, b'#') {
            return self.attribute(input).map(|(rest, attr)| (rest, self.as_location(input, attr)));
        }
        self.bare_location(input).map(|(rest, location)| (rest, self.add_location(location)))
    }

    /// A `location` that has no id yet.
    pub(super) fn bare_location(&mut self, input: Input<'a>) -> Parsed<'a, Location> {
        let (rest, kind) = match input.first() {
            Some(b'#') => self.location(input).map(|(rest, id)| (rest, Loc::Named(Some(id))))?,
            Some(b'"') => self.named_location(string(input)?.0)?,
            _ => match bare_id(input) {
                Ok((rest, b"unknown")) => (rest, Loc::Unknown),
                Ok((rest, b"fused")) => return self.nested(rest, Self::fused_location),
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
        Ok((rest, Location { kind, offset: self.offset(input) }))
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
                    .map(|inner| Loc::Named(Some(inner)))
                    .parse(input)
            }),
            _ => Ok((input, Loc::Named(None))),
        }
    }

    /// Rule `fused_location`, from behind its keyword.
    fn fused_location(&mut self, start: Input<'a>) -> Parsed<'a, Location> {
        let (input, metadata) = match after(start, "<") {
            Some(rest) => terminated(|i| self.attribute(i), token(">")).parse(rest)?,
            None => (start, Attr::Unit),
        };
        let (mark, known) = (self.open_items.len(), self.document.locations.end());
        self.open_items.push(metadata);
        let (rest, ()) = list(input, BRACKETS, |input| {
            self.location(input).map(|(rest, id)| (rest, self.open_items.push(Attr::Location(id))))
        })?;
        let offset = self.offset(start);
        // One place in a scope is by far the commonest location, and needs no list.
        let [Attr::Node(scope), Attr::Location(inner)] = self.open_items[mark..] else {
            return Ok((rest, Location { kind: Loc::Fused(self.close_items(mark)), offset }));
        };
        self.open_items.truncate(mark);
        let locations = &mut self.document.locations;
        if inner.index() == known
            && let Location { kind: Loc::Place { line, column, scope: None }, offset } =
                locations[inner]
        {
            locations.own.pop();
            let kind = Loc::Place { line, column, scope: Some(scope) };
            return Ok((rest, Location { kind, offset }));
        }
        Ok((rest, Location { kind: Loc::Scoped { scope, inner }, offset }))
    }
}
