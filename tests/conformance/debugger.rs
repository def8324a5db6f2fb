//! gdb judges what the debug info of `fixtures/debugger` says after a trip through stock MLIR.

use std::fs;

use crate::support::*;

const GDB: Tool = Tool::named("gdb");
const RUSTC: Tool = Tool::named("rustc");

/// Each source file, the macro of each unit that is made of it, and whether it goes as bytecode.
const PROGRAMS: [(&str, &[&str], bool); 9] = [
    ("types.c", &["WHOLE"], false),
    ("classes.cpp", &["WHOLE"], false),
    ("classes.cpp", &["FIRST", "SECOND"], false),
    ("namesakes.cpp", &["WHOLE"], false),
    ("enums.rs", &["WHOLE"], false),
    ("fortran.ll", &["WHOLE"], false),
    ("fortran.ll", &["WHOLE"], true),
    ("modules.ll", &["WHOLE"], false),
    ("modules.ll", &["WHOLE"], true),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let is_native = cfg!(all(target_arch = "x86_64", target_os = "linux"));
    PROGRAMS.into_iter().map(move |(file, units, is_bytecode)| {
        let needs = [GDB, RUSTC, CLANG, CLANGXX, LLVM_LINK, MLIR_TRANSLATE];
        let form = if is_bytecode { "/bytecode" } else { "" };
        let name = format!("debugger/{file}/{}{form}", units.join("+"));
        let trial = trial(name, &needs, move || check(file, units, is_bytecode));
        let is_ignored = trial.has_ignored_flag() || !is_native;
        trial.with_ignored_flag(is_ignored)
    })
}

fn compile(path: &str, unit: &str) -> Outcome<String> {
    if path.ends_with(".ll") {
        Ok(fs::read_to_string(root().join(path))?)
    } else if path.ends_with(".rs") {
        RUSTC.run(&["-g", "--crate-type=lib", "-Cpanic=abort", "--emit=llvm-ir=-", path], "")
    } else {
        CLANG.run(&["-g", "-S", "-emit-llvm", "-o", "-", "-D", unit, path], "")
    }
}

fn check(file: &str, units: &[&str], is_bytecode: bool) -> Outcome {
    let (path, folder) = (format!("fixtures/debugger/{file}"), tempfile::tempdir()?);
    let mut modules = vec!["-S".into()];
    for unit in units {
        let module = folder.path().join(unit);
        fs::write(&module, compile(&path, unit)?)?;
        modules.push(module);
    }
    let flags: &[_] = if is_bytecode { &["--emit-bytecode"] } else { &[] };
    let mlir = LL2MLIR.bytes(flags, LLVM_LINK.run(&modules, "")?)?;
    let llvm = MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], mlir)?;
    let program = folder.path().join("program");
    succeed(CLANGXX.command()?.args(["-w", "-x", "ir", "-", "-o"]).arg(&program), llvm.as_bytes())?;

    let source = fs::read_to_string(root().join(&path))?;
    let questions = Vec::from_iter(source.lines().filter_map(|line| {
        let (when, rest) =
            line.trim_start_matches(['/', ';']).strip_prefix(" gdb")?.split_once(": ")?;
        let is_asked = match when {
            ", in one unit" => units.len() == 1,
            ", from text" => !is_bytecode,
            _ => true,
        };
        rest.split_once(" => ").filter(|_| is_asked)
    }));
    let mut script = String::from("set width 0\nbreak stop\nrun\nup-silently\n");
    questions.iter().for_each(|(question, _)| script += &format!("echo ==\\n\n{question}\n"));
    // Errors are answers too, so both streams go to one file.
    let log = folder.path().join("log");
    let sink = fs::File::create(&log)?;
    let mut gdb = GDB.command()?;
    gdb.args(["-nx", "-batch"]).args(script.lines().flat_map(|line| ["-ex", line])).arg(&program);
    gdb.current_dir(folder.path()).stdout(sink.try_clone()?).stderr(sink).status()?;

    let log = fs::read_to_string(log)?;
    let answers = Vec::from_iter(log.split("==\n").skip(1));
    if questions.is_empty() || answers.len() != questions.len() {
        return Err(format!("gdb did not answer each question:\n{log}").into());
    }
    for ((question, wanted), answer) in questions.into_iter().zip(answers) {
        let answer = Vec::from_iter(answer.split_whitespace()).join(" ");
        if !format!("{answer} ").contains(&format!("{wanted} ")) {
            return Err(format!("`{question}` gives `{answer}`, not `{wanted}`").into());
        }
    }
    Ok(())
}
