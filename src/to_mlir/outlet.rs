//! Hands definitions and operations to the printer of text, or to that of bytecode.

use std::io::{self, Write};

use super::context::Context;
use super::metadata::Sources;
use crate::diag::{Code, Findings, Problem};
use crate::mlir::bytecode::Encoder;
use crate::mlir::op::{OpId, Ops};
use crate::mlir::print::{Style, Text};
use crate::parallel::write_in_order;

/// Takes an operation that stands directly in the module.
pub type Take<'t> = &'t mut dyn FnMut(&mut Ops<'_>, OpId);

enum Form<'c> {
    Text(Box<Text<'c>>),
    Bytecode(Box<Encoder<'c>>),
}

pub struct Outlet<'c, 'o> {
    cx: &'c Context<'c>,
    form: Form<'c>,
    out: &'o mut (dyn Write + Send),
}

impl<'c, 'o> Outlet<'c, 'o> {
    /// Prints the types, shared attributes and metadata, which MLIR wants first.
    pub fn new(
        cx: &'c Context<'c>,
        sources: &Sources<'_>,
        out: &'o mut (dyn Write + Send),
        findings: &mut Findings,
    ) -> io::Result<Self> {
        let form = if cx.options.emit_bytecode {
            let mut encoder = Encoder::new(&cx.tables, &cx.meta.names, cx.release);
            sources.encode_aliases(&cx.meta, &mut encoder, &mut findings.ledger);
            encoder.define_shared();
            Form::Bytecode(Box::new(encoder))
        } else {
            let (stock, generic) = (cx.conventions.stock_style, cx.conventions.generic_ops);
            let style = Style { release: cx.release, stock, generic };
            let printer = Text::new(&cx.tables, &cx.meta.names, style);
            write_text(out, |text| printer.tables(text))?;
            sources.write_aliases(&cx.meta, out, findings)?;
            Form::Text(Box::new(printer))
        };
        Ok(Self { cx, form, out })
    }

    /// Starts `module`.
    pub fn open(&mut self, ops: &mut Ops<'_>, module: OpId) -> io::Result<()> {
        match &self.form {
            Form::Text(printer) => write_text(self.out, |text| printer.open(ops, module, text)),
            Form::Bytecode(_) => Ok(()),
        }
    }

    /// Prints the operations that `make` gives for each of `parts`, in order, on all threads.
    /// Returns each thread's state; which state meets which part varies by run.
    pub fn operations<P: Sync, S: Send>(
        &mut self,
        parts: &[P],
        new_state: impl Fn() -> S + Sync,
        make: impl Fn(&mut S, &P, Take<'_>) + Sync,
    ) -> io::Result<Vec<S>> {
        match &mut self.form {
            Form::Text(printer) => {
                write_in_order(parts, self.out, new_state, |state, part, text| {
                    make(state, part, &mut |ops, op| printer.operation(ops, op, text));
                })
            }
            Form::Bytecode(encoder) => Ok(encoder.add(parts, new_state, |state, part, encoded| {
                make(state, part, &mut |ops, op| encoded.operation(ops, op));
            })),
        }
    }

    pub fn close(self, ops: &Ops<'_>, module: OpId, findings: &mut Findings) -> io::Result<()> {
        match self.form {
            Form::Text(printer) => {
                write_text(self.out, |text| printer.close(ops, module, text))?;
                self.cx.meta.write_trailer(self.out)
            }
            Form::Bytecode(encoder) => {
                if !encoder.finish(ops, module, self.out)? {
                    let message =
                        "bytecode would spell out too much of nested structs and TBAA nodes";
                    let help = "write text, which names each of them once";
                    findings.push(Problem::error(Code::Limit, 0, message).with_help(help));
                }
                Ok(())
            }
        }
    }
}

fn write_text(out: &mut dyn Write, print: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
    let mut text = Vec::new();
    print(&mut text);
    out.write_all(&text)
}
