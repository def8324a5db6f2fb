//! The top level of a module.

use nom::multi::many1;
use nom::sequence::preceded;
use nom::{Err, Parser};

use super::error::{Parsed, Stop, expected};
use super::state::Reader;
use super::token::{
    Input, ROUND, anything, comdat_name, comma, field_label, keyword, list, numbered, peek, punct,
    skip, string, symbol, term, uint64, word,
};
use crate::ir::layout::DataLayout;
use crate::ir::{AsmTarget, Body, Comdat, Run, TypeId};
use crate::vocabulary::ComdatKind;

/// After this many syntax errors, the input is taken for hopeless.
const MAX_SYNTAX_ERRORS: usize = 10;

/// The first line at or after `from` that looks like the start of an entity, or else the end.
pub fn next_entity(source: &[u8], from: usize) -> usize {
    let mut lines = memchr::memchr_iter(b'\n', &source[from..]).map(|newline| from + newline + 1);
    let found = lines.find(|&line| match &source[line..] {
        [b'!', b'0'..=b'9', ..] | [b'@', ..] => true,
        rest => [&b"define "[..], b"declare ", b"attributes #"].iter().any(|w| rest.starts_with(w)),
    });
    found.unwrap_or(source.len())
}

impl<'a> Reader<'a> {
    /// Rule `module`, as far as later entities need it: the target, and the types that come first.
    /// Yields where that ends, which is at any syntax error.
    pub fn preamble(&mut self) -> usize {
        let mut i = skip(self.source);
        while let Ok((rest, ())) = self.target_definition(i) {
            i = rest;
        }
        while peek(i) == b'%' || i.starts_with(b"module") {
            match self.entity(i) {
                Ok((rest, ())) => i = rest,
                Err(error) => return self.recover(i, error),
            }
        }
        self.offset(i) as usize
    }

    /// Reads the entities that start from `start` up to `end`. Yields where the last one ends.
    pub fn entities(&mut self, start: usize, end: usize) -> usize {
        let mut i = &self.source[start..];
        while (self.offset(i) as usize) < end {
            // Most lines with `-g` are these.
            let parsed = if peek(i) == b'!' { self.metadata_definition(i) } else { self.entity(i) };
            i = match parsed {
                Ok((rest, ())) => rest,
                Err(error) => &self.source[self.recover(i, error)..],
            };
        }
        self.offset(i) as usize
    }

    /// Reports a syntax error in the entity at `start`, and yields where to go on.
    #[cold]
    fn recover(&mut self, start: Input<'a>, error: Err<Stop>) -> usize {
        let (Err::Error(stop) | Err::Failure(stop)) = error else { return self.source.len() };
        self.unit.findings.push(stop.problem(self.source));
        self.syntax_errors += 1;
        self.body = Body::default();
        if self.syntax_errors >= MAX_SYNTAX_ERRORS {
            return self.source.len();
        }
        // The fault may be that an entity is cut short by the next.
        let from = stop.offset(self.source).saturating_sub(1).max(self.offset(start) as usize);
        next_entity(self.source, from)
    }

    /// Rule `target_definition`.
    fn target_definition(&mut self, at: Input<'a>) -> Parsed<'a, ()> {
        let mut value = preceded(punct(b'='), string);
        let module = &mut self.unit.module;
        let (i, second) = match word(at) {
            (i, b"source_filename") => {
                return value.map(|name| module.source_filename = Some(name)).parse(i);
            }
            (i, b"target") => (i, word(i)),
            _ => return expected(at, "a definition or declaration"),
        };
        match second {
            (i, b"triple") => value.map(|triple| module.triple = Some(triple)).parse(i),
            (i, b"datalayout") => {
                let (rest, text) = value.parse(i)?;
                match DataLayout::parse(&text) {
                    Ok(layout) => self.layout = layout,
                    Err(fault) => self.invalid(at, format!("in the data layout, {fault}")),
                }
                self.unit.module.data_layout = Some(text);
                Ok((rest, ()))
            }
            _ => expected(i, "`triple` or `datalayout`"),
        }
    }

    /// Rule `entity`, other than metadata.
    #[inline(never)]
    fn entity(&mut self, at: Input<'a>) -> Parsed<'a, ()> {
        match peek(at) {
            b'@' => self.global_definition(at),
            b'%' => self.type_definition(at),
            b'$' => self.comdat_definition(at),
            b'^' => self.summary_entry(at),
            _ => self.keyword_entity(at),
        }
    }

    fn keyword_entity(&mut self, at: Input<'a>) -> Parsed<'a, ()> {
        match word(at) {
            (i, b"define") => self.definition(at, i),
            (i, b"declare") => self.declaration(at, i),
            (i, b"attributes") => self.attribute_group(i),
            (i, b"module") => preceded(keyword("asm"), |i| self.module_asm(i)).parse(i),
            (i, b"uselistorder") => {
                let (i, _) = self.typed_constant(i)?;
                self.use_indices(at, i)
            }
            (i, b"uselistorder_bb") => {
                let (i, function) = self.base_global(i, TypeId::VOID)?;
                let (i, block) = preceded(comma, |i| symbol(b'%', i)).parse(i)?;
                self.unit.use_block(function, block, self.offset(at));
                self.use_indices(at, i)
            }
            _ => {
                let parsed = self.target_definition(at)?;
                self.invalid(at, "the target and the source's name must come before all else");
                Ok(parsed)
            }
        }
    }

    /// Rule `module_asm`, behind its keywords.
    fn module_asm(&mut self, mut i: Input<'a>) -> Parsed<'a, ()> {
        let mut target = AsmTarget::default();
        if peek(i) == b'(' {
            (i, ()) = list(ROUND, i, |at| match field_label(at) {
                Some((i, b"target_features")) => string.map(|it| target.features = it).parse(i),
                Some((i, b"target_cpu")) => string.map(|it| target.cpu = it).parse(i),
                _ => expected(at, "`target_features:` or `target_cpu:`"),
            })?;
        }
        let (i, lines) = many1(string).parse(i)?;
        let module = &mut self.unit.module;
        let lines = Run::append(&mut module.asm, lines);
        if target != AsmTarget::default() {
            module.asm_targets.push(AsmTarget { lines, ..target });
        }
        Ok((i, ()))
    }

    /// Rule `comdat_definition`.
    fn comdat_definition(&mut self, at: Input<'a>) -> Parsed<'a, ()> {
        let kind = term("a kind of comdat", |word| match word {
            b"noduplicates" => Some(ComdatKind::NoDeduplicate),
            _ => ComdatKind::from_ll(word),
        });
        let (i, (name, (), (), kind)) =
            (comdat_name, punct(b'='), keyword("comdat"), kind).parse(at)?;
        let offset = self.offset(at);
        self.unit.module.comdats.push(Comdat { name, kind, offset });
        Ok((i, ()))
    }

    /// Rule `summary_entry`. A ThinLTO summary is derived from the module, so it is skipped.
    fn summary_entry(&mut self, at: Input<'a>) -> Parsed<'a, ()> {
        let Some((i, number)) = numbered(b'^', at) else {
            return expected(at, "a summary's number");
        };
        let (i, ()) = punct(b'=')(i)?;
        let (i, ()) = punct(b':')(word(i).0)?;
        if number == 0 {
            let offset = self.offset(at);
            self.unit.findings.ledger.lose("ThinLTO summary", "module", offset);
        }
        if peek(i) == b'(' { list(ROUND, i, anything) } else { uint64.map(drop).parse(i) }
    }
}
