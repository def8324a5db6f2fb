//! gdb judges what the debug info of `fixtures/debugger` says after a trip through stock MLIR.

use std::fs;

use crate::support::*;

const GDB: Tool = Tool::named("gdb");
const RUSTC: Tool = Tool::named("rustc");

/// Each source file, and the macro of each unit that is made of it.
const PROGRAMS: [(&str, &[&str]); 5] = [
    ("types.c", &["WHOLE"]),
    ("classes.cpp", &["WHOLE"]),
    ("classes.cpp", &["FIRST", "SECOND"]),
    ("namesakes.cpp", &["WHOLE"]),
    ("enums.rs", &["WHOLE"]),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let is_native = cfg!(all(target_arch = "x86_64", target_os = "linux"));
    PROGRAMS.into_iter().map(move |(file, units)| {
        let needs = [GDB, RUSTC, CLANG, CLANGXX, LLVM_LINK, MLIR_TRANSLATE];
        let name = format!("debugger/{file}/{}", units.join("+"));
        let trial = trial(name, &needs, move || check(file, units));
        let is_ignored = trial.has_ignored_flag() || !is_native;
        trial.with_ignored_flag(is_ignored)
    })
}

fn compile(path: &str, unit: &str) -> Outcome<String> {
    if path.ends_with(".rs") {
        RUSTC.run(&["-g", "--crate-type=lib", "-Cpanic=abort", "--emit=llvm-ir=-", path], "")
    } else {
        CLANG.run(&["-g", "-S", "-emit-llvm", "-o", "-", "-D", unit, path], "")
    }
}

fn check(file: &str, units: &[&str]) -> Outcome {
    let (path, folder) = (format!("fixtures/debugger/{file}"), tempfile::tempdir()?);
    let mut modules = vec!["-S".into()];
    for unit in units {
        let module = folder.path().join(unit);
        fs::write(&module, compile(&path, unit)?)?;
        modules.push(module);
    }
    let mlir = LL2MLIR.run(&["-"], LLVM_LINK.run(&modules, "")?)?;
    let llvm = MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], mlir)?;
    let program = folder.path().join("program");
    succeed(CLANGXX.command()?.args(["-w", "-x", "ir", "-", "-o"]).arg(&program), llvm.as_bytes())?;

    let source = fs::read_to_string(root().join(&path))?;
    let questions = Vec::from_iter(source.lines().filter_map(|line| {
        let in_one_unit = line.strip_prefix("// gdb, in one unit: ").filter(|_| units.len() == 1);
        line.strip_prefix("// gdb: ").or(in_one_unit)?.split_once(" => ")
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
