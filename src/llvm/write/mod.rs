//! Writes LLVM IR, close to how `llvm-dis` does.
//!
//! [`Printer`] spells one line at a time and leaves names and numbers to a [`Style`], so that the
//! normal form of `diff` is the same printer in another style. This file lays out a whole module.

mod attribute;
mod global;
mod inst;
mod labels;
mod metadata;
mod old_expressions;
mod printer;
mod value;

use std::io::{self, Write};

pub use labels::{Label, PerLocal, label_locals, push_symbol};
use labels::{Numbering, Plain};
pub use metadata::attachment_name;
pub use printer::*;

use crate::ir::{BlockId, Entity, GlobalId, MdId, Module, Value};
use crate::parallel::write_in_order;

/// About how many lines one task prints.
const TASK_LINES: usize = 4096;

type PlainPrinter<'m> = Printer<'m, Plain<'m>>;

/// Writes a verified module as text that LLVM 22 reads, or 23 if it holds what only that has.
///
/// Fails with `InvalidData`, having written nothing, if LLVM 22 has no way to say a constant.
pub fn write(module: &Module<'_>, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let module = &*old_expressions::remove(module)?;
    let numbering = Numbering::new(module);
    let mut stream = Stream { module, numbering: &numbering, out, started: false };

    let globals = &numbering.globals;
    let (data, functions) =
        globals.split_at(globals.partition_point(|&id| module.globals[id].function().is_none()));
    let lines = |&id: &GlobalId| module.globals[id].body().map_or(1, |body| body.insts.len());
    let groups: Vec<_> = numbering.groups.iter().collect();

    stream.section(&header_lines(module), one, |p, &(key, text)| p.put(key).string(text))?;
    stream.section(&Vec::from_iter(0..module.asm.len()), one, |p, &line| p.module_asm(line))?;
    let structs: Vec<_> = module.types.structs.ids().collect();
    stream.section(&structs, one, |p, &id| p.struct_definition(id))?;
    stream.section(&module.comdats.items, one, Printer::comdat)?;
    stream.section(data, one, |p, &id| p.global(id))?;
    stream.section(functions, lines, |p, &id| {
        p.put(if id == functions[0] { "" } else { "\n" }).function(id)
    })?;
    stream.section(&groups, one, |p, &(id, &set)| p.attribute_group(id.index(), set))?;
    stream.section(&module.metadata.named, one, Printer::named_metadata)?;
    stream.section(&numbering.nodes, one, |p, &id: &MdId| p.node_name(id).put(" = ").node(id))
}

fn one<T>(_: &T) -> usize {
    1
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
    numbering: &'m Numbering,
    out: &'o mut (dyn Write + Send),
    started: bool,
}

impl<'m> Stream<'m, '_> {
    /// Prints each item and a line end, with an empty line before the first.
    fn section<T: Sync>(
        &mut self,
        mut items: &[T],
        lines: impl Fn(&T) -> usize,
        print: impl for<'p> Fn(&'p mut PlainPrinter<'m>, &T) -> &'p mut PlainPrinter<'m> + Sync,
    ) -> io::Result<()> {
        if !items.is_empty() && std::mem::replace(&mut self.started, true) {
            self.out.write_all(b"\n")?;
        }
        let mut tasks = Vec::new();
        while !items.is_empty() {
            let mut total = 0;
            let last = items.iter().position(|item| {
                total += lines(item);
                total >= TASK_LINES
            });
            tasks.extend(items.split_off(..last.map_or(items.len(), |last| last + 1)));
        }
        let (module, numbering) = (self.module, self.numbering);
        let printer = || Printer::new(module, Plain::new(module, numbering));
        write_in_order(&tasks, self.out, printer, |printer, task, text| {
            std::mem::swap(&mut printer.out, text);
            for item in *task {
                print(printer, item).put("\n");
            }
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
