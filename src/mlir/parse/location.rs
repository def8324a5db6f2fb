//! Locations. Only the alias that an operation ends in may be defined after its use.

use nom::Parser as _;
use nom::combinator::opt;
use nom::sequence::{delimited, terminated};

use super::Parser;
use super::names::Name;
use super::token::{
    BRACKETS, Input, Parsed, after, at, bare_id, blank, decimal, expected, list, string, token,
};
use crate::arena::{Entity, MAX_NESTING, Offset};
use crate::ascii::Prefix;
use crate::diag::Code;
use crate::mlir::document::{Attr, Loc, LocId, Location};

/// Rule `place`, from behind the file's name. A range counts as its start.
#[inline(always)]
fn place(input: Input<'_>) -> Parsed<'_, (u32, u32)> {
    let (rest, line) = decimal(token(":")(input)?.0)?;
    let (rest, column) =
        match after(rest, ":").filter(|it| it.first().is_some_and(u8::is_ascii_digit)) {
            Some(column) => decimal(column)?,
            None => (rest, 0),
        };
    let rest = match after(rest, "to") {
        Some(end) => (opt(decimal::<u32>), token(":"), decimal::<u32>).parse(end)?.0,
        None => rest,
    };
    Ok((rest, (line, column)))
}

impl<'a> Parser<'a> {
    /// Rule `trailing_location`.
    #[inline(always)]
    pub(super) fn trailing_location(&mut self, input: Input<'a>) -> Parsed<'a, Option<LocId>> {
        if let Some(name) = input.behind(b"loc(")
            && let Ok(([b')', rest @ ..], name)) = Name::read(name, b'#', "")
            && let Some((Attr::Location(id), _)) = self.alias(name)
        {
            return Ok((blank(rest), Some(id)));
        }
        match input.starts(b"loc").then(|| after(input, "loc")).flatten() {
            Some(rest) => self.any_trailing_location(rest),
            None => Ok((input, None)),
        }
    }

    #[inline(never)]
    fn any_trailing_location(&mut self, rest: Input<'a>) -> Parsed<'a, Option<LocId>> {
        let (input, ()) = token("(")(rest)?;
        let (rest, id) = if at(input, b'#') {
            let (rest, name) = Name::read(input, b'#', "a location")?;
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
    #[inline(always)]
    pub(super) fn location(&mut self, input: Input<'a>) -> Parsed<'a, LocId> {
        if at(input, b'#') {
            return self.attribute(input).map(|(rest, attr)| (rest, self.as_location(input, attr)));
        }
        self.bare_location(input).map(|(rest, location)| (rest, self.add_location(location)))
    }

    /// A `location` that has no id yet.
    pub(super) fn bare_location(&mut self, input: Input<'a>) -> Parsed<'a, Location> {
        if let Some(found) = self.scoped_place(input) {
            return Ok(found);
        }
        let (rest, kind) = match input.first() {
            Some(b'#') => self.location(input).map(|(rest, id)| (rest, Loc::Named(Some(id))))?,
            Some(b'"') => self.named_location(string(input)?.0)?,
            _ => match bare_id(input) {
                Ok((rest, b"unknown")) => (rest, Loc::Unknown),
                Ok((rest, b"fused")) => return self.nested(rest, Self::fused_location),
                Ok((rest, b"callsite")) => self.nested(rest, |parser, input| {
                    let (rest, callee) = parser.location(token("(")(input)?.0)?;
                    let (rest, caller) = parser.location(token("at")(rest)?.0)?;
                    Ok((token(")")(rest)?.0, Loc::CallSite { callee, caller }))
                })?,
                _ => return Err(expected(input, "a location")),
            },
        };
        Ok((rest, Location { kind, offset: self.offset(input) }))
    }

    /// `fused<#scope>["file":1:2]`, which is by far the commonest location.
    #[inline(always)]
    fn scoped_place(&self, input: Input<'a>) -> Option<(Input<'a>, Location)> {
        let (rest, name) = Name::read(input.behind(b"fused<")?, b'#', "").ok()?;
        let (Attr::Node(scope), defined) = self.alias(name)? else { return None };
        let file = rest
            .behind(b">[")
            .filter(|_| defined <= self.offset(input) && self.depth < MAX_NESTING)?;
        let (rest, (line, column)) = place(string(file).ok()?.0).ok()?;
        let kind = Loc::Place { line, column, scope: Some(scope) };
        Some((after(rest, "]")?, Location { kind, offset: self.offset(file) }))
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
        // One location in a scope needs no list.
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
