//! Writes LLVM IR, close to how `llvm-dis` does.
//!
//! [`Printer`] spells one line at a time and leaves names and numbers to a [`Style`], so that the
//! normal form of `diff` is the same printer in another style. This file lays out a whole module.

mod attribute;
mod global;
mod inst;
mod labels;
mod metadata;
mod numbering;
mod old_expressions;
mod printer;
mod value;

use std::io::{self, Write};

pub use labels::{Label, PerLocal, label_locals, push_symbol};
use labels::{Labels, Plain};
pub use metadata::attachment_name;
pub use printer::*;

use crate::ir::{BlockId, GlobalId, MdId, Module, Value};
use crate::parallel::write_in_order;

/// About how many lines one task prints.
const TASK_LINES: usize = 4096;

type PlainPrinter<'m> = Printer<'m, Plain<'m>>;

/// Writes a verified module as text that LLVM 22 reads, or 23 if it holds what only that has.
///
/// Fails with `InvalidData`, having written nothing, if LLVM 22 has no way to say a constant.
pub fn write(module: &Module<'_>, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let module = &*old_expressions::remove(module)?;
    let labels = Labels::new(module);
    let mut stream = Stream { module, labels: &labels, out, started: false };
    let globals = &labels.globals;
    let (data, functions) =
        globals.split_at(globals.partition_point(|&id| module.globals[id].function().is_none()));

    stream.section(&header_lines(module), |p, &(key, text)| p.put(key).string(text))?;
    stream.section(&Vec::from_iter(0..module.asm.len()), |p, &line| p.module_asm(line))?;
    let structs: Vec<_> = module.types.structs.ids().collect();
    stream.section(&structs, |p, &id| p.struct_definition(id))?;
    stream.section(&module.comdats.items, Printer::comdat)?;
    stream.section(data, |p, &id| p.global(id))?;
    stream.functions(functions)?;
    let order = labels.numbering.take_order();
    let groups = Vec::from_iter(order.groups.into_iter().enumerate());
    stream.section(&groups, |p, &(number, set)| p.attribute_group(number, set))?;
    stream.section(&module.metadata.named, Printer::named_metadata)?;
    stream.section(&order.nodes, |p, &id: &MdId| p.node_name(id).put(" = ").node(id))
}

/// The start of each line that describes the module as a whole, and its string.
pub fn header_lines<'m>(module: &'m Module<'_>) -> Vec<(&'static str, &'m [u8])> {
    let lines = [
        ("source_filename = ", &module.source_filename),
        ("target datalayout = ", &module.data_layout),
        ("target triple = ", &module.triple),
    ];
    let present = lines.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?)));
    present.filter(|(_, text)| !text.is_empty()).collect()
}

struct Stream<'m, 'o> {
    module: &'m Module<'m>,
    labels: &'m Labels<'m>,
    out: &'o mut (dyn Write + Send),
    started: bool,
}

impl<'m> Stream<'m, '_> {
    /// Prints each item and a line end.
    fn section<T: Sync>(
        &mut self,
        items: &[T],
        print: impl for<'p> Fn(&'p mut PlainPrinter<'m>, &T) -> &'p mut PlainPrinter<'m> + Sync,
    ) -> io::Result<()> {
        self.tasks(items.len().div_ceil(TASK_LINES), &|printer, task| {
            for item in items[task * TASK_LINES..].iter().take(TASK_LINES) {
                print(printer, item).put("\n");
            }
        })
    }

    fn functions(&mut self, all: &[GlobalId]) -> io::Result<()> {
        let (module, labels, mut lines) = (self.module, self.labels, 0);
        let tasks = Vec::from_iter(all.split_inclusive(|&id| {
            lines += module.globals[id].body().map_or(1, |body| body.insts.len());
            let is_full = lines >= TASK_LINES;
            if is_full {
                lines = 0;
            }
            is_full
        }));
        self.tasks(tasks.len(), &|printer, task| {
            tasks[task].last().into_iter().for_each(|&last| labels.numbering.advance_to(last));
            for &id in tasks[task] {
                printer.put(if id == all[0] { "" } else { "\n" }).function(id).put("\n");
            }
        })
    }

    /// Prints so many tasks on all cores, with an empty line before the first.
    fn tasks(
        &mut self,
        count: usize,
        print: &(dyn Fn(&mut PlainPrinter<'m>, usize) + Sync),
    ) -> io::Result<()> {
        if count > 0 && std::mem::replace(&mut self.started, true) {
            self.out.write_all(b"\n")?;
        }
        let (module, labels) = (self.module, self.labels);
        let printer = || Printer::new(module, Plain::new(module, labels));
        write_in_order(&Vec::from_iter(0..count), self.out, printer, |printer, &task, text| {
            std::mem::swap(&mut printer.out, text);
            print(printer, task);
            std::mem::swap(&mut printer.out, text);
        })?;
        Ok(())
    }
}

impl PlainPrinter<'_> {
    /// `declaration` or `definition`
    fn function(&mut self, id: GlobalId) -> &mut Self {
        let Some(body) = self.module.globals[id].body() else { return self.global(id) };
        self.style.enter(id, body);
        self.global(id).put(" {\n");
        for block in body.blocks.ids() {
            if block != BlockId::ENTRY {
                self.put("\n").block_label(block).put("\n");
            } else if !self.style.is_numbered(Value::Block(block)) {
                self.block_label(block).put("\n");
            }
            for (inst, _) in body.block_insts(block) {
                self.inst(body, inst).put("\n");
            }
        }
        self.put("}")
    }
}
