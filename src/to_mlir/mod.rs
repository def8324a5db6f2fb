//! Decides which operations of the LLVM dialect stand for a verified and legalized module.
//!
//! 1. [`Context`] makes, once, what every function shares: types, attribute sets, symbol names.
//! 2. The printer gets those and the metadata, since MLIR wants their definitions first.
//! 3. A [`Writer`] on each core turns one global at a time into operation records, which are
//!    printed and streamed out in order.
//!
//! A writer takes from each construct what the dialect can say, and records the rest as lost.

mod assembly;
mod attachments;
mod attributes;
mod body;
mod call;
mod callees;
pub mod carry;
mod constant;
mod context;
mod dense;
mod edges;
mod function;
mod global;
mod guards;
mod instruction;
mod intrinsic;
mod layout;
mod leftovers;
mod memory;
pub mod metadata;
mod module;
mod naming;
mod outlet;
pub mod placement;
mod targets;
mod terminator;
mod types;
mod values;
mod writer;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Mutex;

pub use guards::slot_bytes;
pub use naming::symbol_names;

use self::context::Context;
use self::metadata::Sources;
use self::outlet::{Outlet, Take};
use self::writer::Writer;
use crate::analysis::Cfg;
use crate::diag::Findings;
use crate::ir::{GlobalId, Module};
use crate::mlir::op::{OpId, Ops, Tables};
use crate::options::Options;
use crate::parallel;

/// Instructions per part: enough to make a write worth its call, few enough to stay in cache.
const PART_SIZE: usize = 1024;

/// What a thread prints at a time.
enum Part<'o> {
    /// The operations that come before the first global. Comdats may be thousands.
    Leading,
    Globals(&'o [GlobalId]),
}

/// What was written is of no use if `findings` has an error afterwards.
pub fn write(
    module: &Module<'_>,
    options: &Options,
    out: &mut (dyn Write + Send),
    findings: &mut Findings,
) -> io::Result<()> {
    write_with(module, options, None, out, findings)
}

/// Changes the operation of a global before it is printed. The graph is that of its body, whose
/// blocks, arguments and instructions are the first blocks and values of the operation.
pub type Rewrite<'r> = &'r (
        dyn for<'a> Fn(GlobalId, Option<&Cfg>, (&mut Ops<'a>, OpId), &Tables<'a>, &mut Findings)
            + Sync
    );

pub fn write_with(
    module: &Module<'_>,
    options: &Options,
    rewrite: Option<Rewrite<'_>>,
    out: &mut (dyn Write + Send),
    findings: &mut Findings,
) -> io::Result<()> {
    let (cx, sources) = Context::new(module, options);
    write_in(&cx, sources, rewrite, out, findings)
}

fn write_in(
    cx: &Context<'_>,
    sources: Sources<'_>,
    rewrite: Option<Rewrite<'_>>,
    out: &mut (dyn Write + Send),
    findings: &mut Findings,
) -> io::Result<()> {
    let mut outer = Writer::new(cx, findings.fork());
    // The carrier's table has all that the metadata lacks.
    let (carried, is_carried) = (&mut Findings::default(), cx.carrier.is_some());
    let ledger = (!is_carried).then(|| findings.ledger.fork());
    let (outlet, (order, (whole, leading), unwritten)) = parallel::join(
        || Outlet::new(cx, &sources, out, if is_carried { carried } else { findings }),
        || {
            let order = module::output_order(cx);
            let module = outer.module(!order.is_empty());
            (order, module, ledger.map(|ledger| sources.unwritten(ledger)))
        },
    );
    drop(sources);
    findings.ledger.merge(unwritten.unwrap_or_default());
    let mut outlet = outlet?;
    outlet.open(&mut outer.ops, whole)?;

    let ops = Mutex::new(&mut outer.ops);
    let make = |writer: &mut Writer<'_>, part: &Part<'_>, take: Take<'_>| {
        let Part::Globals(globals) = *part else {
            return leading.iter().for_each(|&op| take(&mut parallel::lock(&ops), op));
        };
        for &global in globals {
            let op = writer.global(global);
            if let Some(rewrite) = rewrite {
                let (cfg, tables) = (writer.cfg.take(), &writer.cx.tables);
                rewrite(global, cfg.as_ref(), (&mut writer.ops, op), tables, &mut writer.findings);
            }
            for op in [op].into_iter().chain(writer.carrying.companion) {
                take(&mut writer.ops, op);
            }
        }
    };
    let new_writer = || Writer::new(cx, findings.fork());
    let mut writers = outlet.operations(&parts(cx.module, &order), new_writer, make)?;
    let late: BTreeSet<_> = writers.iter().flat_map(|writer| &writer.undeclared).copied().collect();
    if !late.is_empty() {
        writers.extend(outlet.operations(
            &[Part::Globals(&Vec::from_iter(late))],
            new_writer,
            make,
        )?);
    }
    writers.into_iter().for_each(|writer| findings.merge(writer.findings));
    carry::write_table(cx, &mut outlet)?;
    findings.merge(outer.findings);
    outlet.close(&outer.ops, whole, findings)
}

fn parts<'o>(module: &Module<'_>, order: &'o [GlobalId]) -> Vec<Part<'o>> {
    let mut size = 0;

    let ends_part = |&global: &GlobalId| {
        size += 4 + module.globals[global].body().map_or(0, |body| body.insts.len());
        let full = size >= PART_SIZE;
        if full {
            size = 0;
        }
        full
    };
    [Part::Leading].into_iter().chain(order.split_inclusive(ends_part).map(Part::Globals)).collect()
}
