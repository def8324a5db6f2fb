//! Writes the lines that define a plan's aliases, and completes the ledger on the way.

use std::io::{self, Write};
use std::ops::Range;

use super::debug::Tally;
use super::expression::push_expression;
use super::hints::Role;
use super::location::{LocationPrinter, push_position};
use super::stock::StockAliases;
use super::usage::Uses;
use super::{Plan, push, push_alias};
use crate::diag::{Findings, Ledger};
use crate::emit::ordered::write_in_order;
use crate::emit::text::push_string;
use crate::ir::{GlobalId, MdId};
use crate::vocabulary::DiField;

/// How many definitions a thread takes at a time.
const PART_SIZE: usize = 4096;

/// A piece of work. In this order, each alias is defined before its first use.
enum Part<'p> {
    Expressions,
    Void,
    DebugAttributes(Range<usize>),
    Functions(&'p [(GlobalId, MdId)]),
    Locations(&'p [MdId]),
    Hints(&'p [(Role, MdId)]),
}

struct Worker<'p> {
    locations: LocationPrinter<'p>,
    tally: Tally,
    ledger: Ledger,
}

impl Worker<'_> {
    fn add_to(self, ledger: &mut Ledger) {
        self.tally.add_to(ledger);
        ledger.merge(self.ledger);
    }
}

fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}

impl Plan<'_> {
    /// Writes the aliases that go before the module.
    pub fn write_aliases(
        &self,
        out: &mut (dyn Write + Send),
        findings: &mut Findings,
    ) -> io::Result<()> {
        findings.ledger.merge(self.module_level.ledger.clone());
        if let Some(stock) = &self.stock {
            return out.write_all(&stock.lines(true));
        }
        let parts = self.parts();
        let write = || {
            write_in_order(&parts, out, || self.worker(), |w, part, out| self.work(w, part, out))
        };
        let (unwritten, workers) = rayon::join(|| self.debug.unwritten(), write);
        findings.ledger.merge(unwritten);
        workers?.into_iter().for_each(|worker| worker.add_to(&mut findings.ledger));
        Ok(())
    }

    /// Writes the aliases that go after the module.
    pub fn write_trailer(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        let stock = self.stock.as_ref().filter(|_| self.options.conventions.locations);
        stock.map_or(Ok(()), |stock| out.write_all(&stock.lines(false)))
    }

    /// Writes all definitions now, so as to name and order them as `mlir-translate` does.
    pub(super) fn follow_stock_printer(&mut self) {
        let (mut lines, mut early) = (Vec::new(), Vec::new());
        if self.options.conventions.locations {
            push(&mut lines, "#unknown = loc(unknown)\n");
            push(&mut early, "#unknown");
        }
        let (mut worker, mut ledger) = (self.worker(), self.debug.unwritten());
        self.parts().iter().for_each(|part| self.work(&mut worker, part, &mut lines));
        worker.add_to(&mut ledger);
        self.module_level.ledger.merge(ledger);

        let variables =
            self.attached.iter().filter(|(id, _)| self.module.globals[*id].function().is_none());
        for node in variables.map(|&(_, node)| node).chain(self.usage.nodes(Uses::SUBJECT)) {
            self.debug
                .attribute(node)
                .into_iter()
                .for_each(|id| self.debug.push_alias(&mut early, id));
        }
        self.hints.order.iter().for_each(|&(role, id)| push_alias(&mut early, role.prefix(), id));
        self.stock = Some(StockAliases::new(&lines, &early));
    }

    fn parts(&self) -> Vec<Part<'_>> {
        if self.module.metadata.len() == 0 {
            return Vec::new();
        }
        let mut parts = vec![Part::Expressions, Part::Void];
        parts.extend(ranges(self.debug.attribute_count(), PART_SIZE).map(Part::DebugAttributes));
        parts.extend(self.attached.chunks(PART_SIZE).map(Part::Functions));
        parts.extend(self.locations.order.chunks(PART_SIZE).map(Part::Locations));
        parts.extend(self.hints.order.chunks(PART_SIZE).map(Part::Hints));

        parts
    }

    fn worker(&self) -> Worker<'_> {
        let locations = LocationPrinter::new(self);
        Worker { locations, tally: Tally::default(), ledger: Ledger::default() }
    }

    fn work(&self, worker: &mut Worker<'_>, part: &Part<'_>, out: &mut Vec<u8>) {
        let (metadata, Worker { locations, tally, ledger }) = (&self.module.metadata, worker);
        match part {
            Part::Expressions => self.usage.expressions().for_each(|id| {
                push_alias(out, "#e", id);
                push(out, " = ");
                push_expression(out, &metadata.expressions[id]);
                out.push(b'\n');
            }),
            Part::Void => self.debug.define_void(out),
            Part::DebugAttributes(range) => self.debug.define_all(out, range.clone(), tally),
            Part::Functions(run) => {
                run.iter().for_each(|&(id, node)| self.define_function(out, id, node))
            }
            Part::Locations(run) => locations.define_all(out, run, ledger),
            Part::Hints(run) => run.iter().for_each(|&(role, id)| match role {
                Role::Loop => self.define_loop(out, id, ledger),
                _ => self.hints.define(out, role, id, ledger),
            }),
        }
    }

    /// Defines the location of `function`, if `node` is a subprogram.
    fn define_function(&self, out: &mut Vec<u8>, function: GlobalId, node: MdId) {
        let Some(scope) = self.debug.scope(node) else { return };
        let line = self.module.metadata.di(node).map_or(0, |node| node.small(DiField::Line));
        let mut place = Vec::new();
        if self.options.conventions.stock {
            push_alias(out, "#name", function);
            push(out, " = loc(");
            push_string(out, self.module.globals[function].name.text().unwrap_or_default());
            push_alias(out, ")\n#line", function);
            push(out, " = loc(");
            push_position(out, scope.file, line, 0);
            push(out, ")\n");
            push_alias(&mut place, "#name", function);
            push_alias(&mut place, ", #line", function);
        } else {
            push_position(&mut place, scope.file, line, 0);
        }
        push_alias(out, "#fn", function);
        push(out, " = loc(fused<");
        self.debug.push_alias(out, scope.attribute);
        push(out, ">[");
        out.extend_from_slice(&place);
        push(out, "])\n");
    }
}
