//! The command line.

use std::io::{Read, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::diag::{Fate, Findings};
use crate::options::*;

#[derive(Parser)]
#[command(args_override_self = true)]
struct Args {
    words: Vec<String>,
    #[arg(short)]
    o: Option<String>,
    #[arg(long, value_delimiter = ',')]
    passes: Vec<String>,
    #[arg(long, default_value = "keep")]
    debug_placement: String,
    #[arg(long, default_value = "error")]
    unsupported: String,
    #[arg(long, default_value_t = 22)]
    mlir_version: u32,
    #[arg(long, default_value_t = 0)]
    jobs: usize,
    #[arg(long)]
    import_llvm: bool,
    #[arg(long)]
    mlir_print_debuginfo: bool,
}

pub fn main() -> ExitCode {
    let args = Args::parse();
    let pool = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).num_threads(args.jobs);
    pool.build().expect("threads start").install(|| run(args)).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run(mut args: Args) -> std::io::Result<ExitCode> {
    let named =
        args.words.first().is_some_and(|word| ["verify", "export", "opt"].contains(&&**word));
    let verb = if named { args.words.remove(0) } else { String::new() };
    let name = args.words.first().map_or("-", |name| name);
    let mut source = Vec::new();
    match name {
        "-" => drop(std::io::stdin().read_to_end(&mut source)?),
        _ => source = std::fs::read(name)?,
    }
    let mut options = Options::default();
    options.passes = (args.passes.iter())
        .map(|pass| match &**pass {
            "mem2reg" => Pass::Mem2Reg,
            "sroa" => Pass::Sroa,
            "argpromotion" => Pass::ArgPromotion,
            "jump-threading" => Pass::JumpThreading,
            _ => Pass::SpeculativeExecution,
        })
        .collect();
    if args.debug_placement == "operand" {
        options.debug_placement = DebugPlacement::Operand;
    }
    if args.unsupported == "declare" {
        options.unsupported = Unsupported::Declare;
    }
    options.mlir_version = match args.mlir_version {
        19 => MlirVersion::V19,
        20 => MlirVersion::V20,
        21 => MlirVersion::V21,
        _ => MlirVersion::V22,
    };
    options.conventions.stock = args.import_llvm;
    options.conventions.locations = !args.import_llvm || args.mlir_print_debuginfo;
    let (mut findings, mut out) = (Findings::default(), Vec::new());
    let parse = if verb == "export" { crate::mlir::parse } else { crate::ll::parse };
    if let Some(mut module) = parse(&source, &mut findings) {
        crate::verify::verify(&mut module, &mut findings);
        if !findings.has_errors() {
            crate::passes::run(&mut module, &options.passes, &mut findings);
            match &*verb {
                "verify" => {}
                "" => crate::convert::write(&module, &options, &mut out, &mut findings)?,
                _ => crate::ll::write(&module, &mut out)?,
            }
        }
    }
    findings.problems.sort_by_key(|problem| problem.offset);
    for problem in findings.problems.iter().take(20) {
        let before = &source[..source.len().min(problem.offset as usize)];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |at| at + 1) + 1;
        let severity = if problem.is_error { "error" } else { "warning" };
        eprintln!(
            "{name}:{line}:{column}: {severity}: {} [{}]",
            problem.message,
            problem.code.ll()
        );
    }
    if findings.has_errors() {
        return Ok(ExitCode::FAILURE);
    }
    for record in findings.records.iter().filter(|record| record.fate == Fate::Dropped).take(5) {
        eprintln!("dropped {} in @{}: {}", record.variable, record.function, record.reason);
    }
    for loss in findings.ledger.losses() {
        eprintln!("lost {} on {} ({})", loss.what, loss.on, loss.count);
    }
    match args.o.as_deref() {
        None | Some("-") => std::io::stdout().write_all(&out)?,
        Some(path) => std::fs::write(path, out)?,
    }
    Ok(ExitCode::SUCCESS)
}
