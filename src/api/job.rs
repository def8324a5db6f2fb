//! The order of the phases, for each thing that can be done to one input.

use std::io::{self, ErrorKind, Write};

use super::threads::contained;
use crate::compare::roundtrip;
use crate::compare::roundtrip::Exporter;
use crate::diag::{Code, Findings, Problem};
use crate::ir::Module;
use crate::options::{MlirVersion, Options};
use crate::raise::Raiser;
use crate::to_mlir::placement;
use crate::{
    from_mlir, function_filter, intrinsic, legalize, llvm, parallel, passes, to_mlir, verify,
};

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub enum Task<'a> {
    Translate,
    Export,
    Verify,
    Optimize,
    Graph { function: &'a str },
    RoundTrip { strict: bool, exporter: Option<Exporter<'a>> },
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub task: Task<'a>,
    pub options: &'a Options,
    /// The input's name, which LLVM takes for the source file's where a module names none.
    pub name: Option<&'a str>,
    /// The process ends after this job, so the module need not be freed.
    pub is_last: bool,
    /// Is told the name of each phase as it ends.
    pub lap: &'a (dyn Fn(&'static str) + Sync),
}

impl<'a> Job<'a> {
    pub fn new(task: Task<'a>, options: &'a Options) -> Self {
        Self { task, options, name: None, is_last: false, lap: &|_| {} }
    }

    /// Parses, upgrades and verifies. `None` after an error, which is then in `findings`.
    pub fn read<'t>(&self, text: &'t [u8], findings: &mut Findings) -> Option<Module<'t>> {
        let read = || match self.task {
            Task::Export => from_mlir::read(text, findings),
            _ => llvm::read(text, findings),
        };
        let mut module =
            parallel::join(read, || (parallel::threads() > 1).then(intrinsic::prepare)).0?;
        (self.lap)("parse");
        function_filter::apply(&mut module, &self.options.functions, findings);
        if findings.has_errors() {
            return None;
        }
        let release = match self.task {
            Task::Translate | Task::RoundTrip { .. } => self.options.mlir_version,
            _ => MlirVersion::V22,
        };
        intrinsic::upgrade(&mut module, release, findings);
        verify::verify(&mut module, findings);
        if matches!(self.task, Task::Export) {
            from_mlir::name_functions(&module, &mut findings.problems);
        }
        (self.lap)("verify");
        llvm::bitcode::locate(&module, findings);
        (!findings.has_errors()).then_some(module)
    }

    /// What was written is of no use if there is an error among the findings.
    pub fn run(&self, text: &[u8], out: &mut (dyn Write + Send)) -> io::Result<Findings> {
        contained(|| self.run_phases(text, out)).unwrap_or_else(|problem| Ok(problem.into()))
    }

    fn run_phases(&self, text: &[u8], out: &mut (dyn Write + Send)) -> io::Result<Findings> {
        if let Some(why) = self.options.conflict(matches!(self.task, Task::RoundTrip { .. })) {
            return Ok(Problem::error(Code::Unsupported, 0, why).into());
        }
        let mut findings = Findings::default();
        if let Some(mut module) = self.read(text, &mut findings) {
            if !self.options.passes.is_empty() {
                module.settle_layout();
            }
            passes::apply(&mut module, self.options, &mut findings);
            (self.lap)("passes");
            if matches!(self.task, Task::Translate) && !self.options.lossless {
                legalize::apply(&mut module, self.options, &mut findings);
            }
            if !findings.has_errors() {
                self.finish(&mut module, out, &mut findings)?;
            }
            (self.lap)("convert");
            llvm::bitcode::locate(&module, &mut findings);
            if self.is_last {
                std::mem::forget(module);
            }
        }
        // A refused input has no output for anything to be missing from.
        if findings.problems.iter().any(|found| found.is_error && found.code != Code::RoundTrip) {
            findings = Findings {
                problems: findings.problems,
                places: findings.places,
                ..Findings::default()
            };
        }
        Ok(findings)
    }

    fn finish(
        &self,
        module: &mut Module<'_>,
        out: &mut (dyn Write + Send),
        findings: &mut Findings,
    ) -> io::Result<()> {
        let options = self.options;
        match self.task {
            Task::Translate if options.lossless => {
                if module.source_filename.is_none() {
                    module.source_filename = self.name.map(|name| name.as_bytes().to_vec().into());
                }
                to_mlir::carry::write(module, options, out, findings)
            }
            Task::Translate if options.raise => write_raised(module, options, out, findings),
            Task::Translate => to_mlir::write(module, options, out, findings),
            Task::Export | Task::Optimize => write_llvm(module, out, findings),
            Task::Verify => Ok(()),
            Task::Graph { function } => write_graph(module, function, options, out, findings),
            Task::RoundTrip { strict, exporter } => {
                // Another exporter would keep the guards, as if the input had them.
                let mut options = options.clone();
                options.conventions.guards &= exporter.is_none() || options.lossless;
                roundtrip::check(module, &options, strict, exporter, findings);
                Ok(())
            }
        }
    }
}

fn write_raised(
    module: &Module<'_>,
    options: &Options,
    out: &mut (dyn Write + Send),
    findings: &mut Findings,
) -> io::Result<()> {
    let raiser = Raiser::new(module, options.mlir_version, findings);
    let rewrite: to_mlir::Rewrite<'_> =
        &|id, cfg, op, tables, findings| raiser.global(id, cfg, op, tables, findings);
    to_mlir::write_with(module, options, Some(rewrite), out, findings)
}

fn write_llvm(
    module: &Module<'_>,
    out: &mut (dyn Write + Send),
    findings: &mut Findings,
) -> io::Result<()> {
    match llvm::write(module, out) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            findings.push(Problem::error(Code::Unsupported, 0, error.to_string()));
            Ok(())
        }
        written => written,
    }
}

fn write_graph(
    module: &Module<'_>,
    name: &str,
    options: &Options,
    out: &mut dyn Write,
    findings: &mut Findings,
) -> io::Result<()> {
    let problem = match function_filter::find(module, name).as_deref() {
        Ok(&[id]) if module.globals[id].body().is_some() => {
            return placement::graph::write(module, id, options.debug_placement, out);
        }
        Ok(found) => {
            let names: Vec<_> =
                found.iter().map(|&id| format!("`@{}`", module.globals[id].name)).collect();
            Problem::error(Code::Undefined, 0, "a graph needs one function with a body")
                .with_help(format!("the name stands for {}", names.join(", ")))
        }
        Err(problem) => Problem::clone(problem),
    };
    findings.push(problem);
    Ok(())
}
