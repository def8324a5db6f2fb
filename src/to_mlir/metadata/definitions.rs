//! Defines a plan's aliases, and completes the ledger on the way.

use std::io::{self, Write};
use std::ops::Range;

use super::debug::Tally;
use super::hints::Role;
use super::location::Locator;
use super::usage::Usage;
use super::{Plan, Sources, alias};
use crate::diag::{Findings, Ledger};
use crate::ir::{GlobalId, MdId};
use crate::mlir::bytecode::Encoder;
use crate::mlir::metadata::{
    Alias, Attribute, Definitions, Family, Lines, Location, Names, Record, StockDefinitions, Value,
};
use crate::parallel::write_in_order;
use crate::vocabulary::DiField;

/// How many definitions a thread takes at a time; fewer of debug attributes, which are long, and
/// of hints, for which the other threads would wait. Locations share places within a part.
const PART_SIZE: usize = 2048;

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
    locations: Locator<'p>,
    record: Record<'p>,
    tally: Tally,
}

fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}

impl Plan<'_> {
    /// Writes the aliases that go after the module.
    pub fn write_trailer(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        let lines = self.options.conventions.locations.then(|| self.names.stock_lines(false));
        out.write_all(&lines.flatten().unwrap_or_default())
    }
}

impl Sources<'_> {
    /// Writes the aliases that go before the module.
    pub fn write_aliases(
        &self,
        plan: &Plan<'_>,
        out: &mut (dyn Write + Send),
        findings: &mut Findings,
    ) -> io::Result<()> {
        let ledger = &mut findings.ledger;
        self.record_early_losses(plan, ledger);
        if let Some(lines) = plan.names.stock_lines(true) {
            return out.write_all(&lines);
        }
        let parts = self.parts(plan);
        let print =
            |worker: &mut _, part: &_, out: &mut _| self.work(plan, worker, part, &mut Lines(out));
        let workers = write_in_order(&parts, out, || self.worker(plan, ledger.fork()), print);
        workers?.into_iter().for_each(|worker| ledger.merge(worker.tally.into_ledger()));
        Ok(())
    }

    /// As [`Self::write_aliases`], for bytecode.
    pub fn encode_aliases(&self, plan: &Plan<'_>, encoder: &mut Encoder<'_>, ledger: &mut Ledger) {
        self.record_early_losses(plan, ledger);
        let new_worker = || self.worker(plan, ledger.fork());
        let workers = encoder.add(&self.parts(plan), new_worker, |worker, part, out| {
            self.work(plan, worker, part, out)
        });
        workers.into_iter().for_each(|worker| ledger.merge(worker.tally.into_ledger()));
    }

    /// Adds to `ledger` the debug info that no alias stands for.
    pub fn unwritten(&self, ledger: Ledger) -> Ledger {
        self.debug.unwritten(ledger)
    }

    fn record_early_losses(&self, plan: &Plan<'_>, ledger: &mut Ledger) {
        plan.module_level.losses.iter().for_each(|&record| ledger.record(plan.module, record));
        ledger.merge(self.early_losses.clone());
    }

    /// Makes all definitions now, so as to name and order them as `mlir-translate` does.
    pub(super) fn follow_stock_printer(&mut self, plan: &Plan<'_>, usage: &Usage) -> Names {
        let mut all = StockDefinitions::default();
        let unknown = plan.location_of(None).inspect(|&it| all.location(it, &Location::Unknown));
        let mut worker = self.worker(plan, Ledger::default());
        self.parts(plan).iter().for_each(|part| self.work(plan, &mut worker, part, &mut all));
        let ledger = worker.tally.into_ledger();
        self.early_losses.merge(ledger);

        let variables =
            plan.attached.iter().filter(|(id, _)| plan.module.globals[*id].function().is_none());
        let subjects = variables.map(|&(_, node)| node).chain(usage.subjects());
        let hints = plan.hints.order.iter().map(|&(role, id)| role.alias(id));
        let early = subjects.filter_map(|node| plan.subject(node)).chain(hints).chain(unknown);
        all.into_names(early)
    }

    fn parts<'p>(&'p self, plan: &'p Plan<'_>) -> Vec<Part<'p>> {
        if plan.module.metadata.len() == 0 {
            return Vec::new();
        }
        let mut parts = vec![Part::Expressions, Part::Void];
        parts
            .extend(ranges(self.debug.attribute_count(), PART_SIZE / 4).map(Part::DebugAttributes));
        parts.extend(plan.attached.chunks(PART_SIZE).map(Part::Functions));
        parts.extend(self.locations.chunks(PART_SIZE).map(Part::Locations));
        parts.extend(plan.hints.order.chunks(PART_SIZE / 8).map(Part::Hints));
        parts
    }

    fn worker<'p>(&'p self, plan: &'p Plan<'_>, ledger: Ledger) -> Worker<'p> {
        let (locations, record) = (Locator::new(plan, self), Record::default());
        Worker { locations, record, tally: Tally::new(ledger) }
    }

    fn work<'p>(
        &'p self,
        plan: &'p Plan<'_>,
        worker: &mut Worker<'p>,
        part: &Part<'_>,
        out: &mut dyn Definitions,
    ) {
        let Worker { locations, record, tally } = worker;
        match part {
            Part::Expressions => self.expressions.iter().for_each(|&id| {
                let expression = Value::Expression(&plan.module.metadata.expressions[id]);
                out.attribute(alias(Family::Expression, id), &Record::of(expression));
            }),
            Part::Void => self.debug.define_void(out),
            Part::DebugAttributes(range) => {
                self.debug.define_all(out, range.clone(), record, tally)
            }
            Part::Functions(run) => {
                run.iter().for_each(|&(id, node)| self.define_function(plan, out, id, node))
            }
            Part::Locations(run) => locations.define_all(out, run, &mut tally.ledger),
            Part::Hints(run) => run.iter().for_each(|&(role, id)| {
                match role {
                    Role::Loop => {
                        plan.describe_loop(&self.debug, record, id, out, &mut tally.ledger)
                    }
                    _ => plan.hints.describe(record, role, id, &mut tally.ledger),
                }
                out.attribute(role.alias(id), record);
            }),
        }
    }

    /// Defines the location of `function`, if `node` is a subprogram.
    fn define_function(
        &self,
        plan: &Plan<'_>,
        out: &mut dyn Definitions,
        function: GlobalId,
        node: MdId,
    ) {
        let Some(scope) = self.debug.scope(node) else { return };
        let line = plan.module.metadata.di(node).map_or(0, |node| node.small(DiField::Line));
        let position = Location::Position { file: scope.file, line, column: 0 };
        let mut define = |family, location: &Location<'_>| -> Alias {
            out.location(alias(family, function), location);
            alias(family, function)
        };
        let parts: &[_] = if plan.options.conventions.function_names_in_locations {
            let name =
                Location::Name(plan.module.globals[function].name.text().unwrap_or_default());
            &[define(Family::FunctionName, &name), define(Family::FunctionPosition, &position)]
                .map(Location::Alias)
        } else {
            &[position]
        };
        let metadata = Attribute::Alias(self.debug.alias(scope.attribute));
        define(Family::Function, &Location::Fused { metadata, parts });
    }
}
