//! MLIR must read the same module from our bytecode as from our text.

use std::collections::HashMap;

use ll2mlir::{Input, MlirVersion, Options};

use crate::flag_name;
use crate::support::fixture::Fixture;
use crate::support::*;

/// These print no MLIR, or cannot print bytecode.
const OTHER_OUTPUT: &[&str] = &[
    "verify",
    "diff",
    "roundtrip",
    "graph",
    "export",
    "opt",
    "o",
    "report",
    "mlir-to-llvmir",
    "import-llvm",
    "split-input-file",
    "mlir-print-op-generic",
    "verify-diagnostics",
    "mlir-version",
];

/// What bytecode has only as text, so that it may lose more there.
const ONLY_TEXT: [&str; 5] =
    ["di_module", "di_common_block", "di_string_type", "di_generic_subrange", "followup"];

const TRANSLATE_23: Tool = Tool::stock("mlir-translate", 23);

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("bytecode/usage", &[], what_cannot_combine_is_refused),
        trial("bytecode/threads", &[MLIR_OPT], many_parts_are_the_same_on_any_threads),
        trial("bytecode/targets", &[MLIR_TRANSLATE], || {
            agree(&["fixtures/translate/gpu.ll".into()], "", |mlir| {
                MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], mlir)
            })
        }),
        trial("bytecode/identities", &[MLIR_TRANSLATE], no_function_is_copied),
        trial("bytecode/limit", &[], nested_structs_are_not_spelled_without_end),
    ];
    let writes_mlir = |fixture: &Fixture| {
        !fixture.must_fail && !fixture.args.iter().any(|arg| OTHER_OUTPUT.contains(&flag_name(arg)))
    };
    for fixture in Fixture::all().into_iter().filter(writes_mlir) {
        let (name, args) = (fixture.name(), fixture.args.clone());
        trials.push(trial(format!("bytecode/22/{name}"), &[MLIR_OPT], move || {
            agree(&args, "", printed)
        }));
        let args = [&fixture.args[..], &["--mlir-version=23".into(), "--no-dlti".into()]].concat();
        trials.push(trial(format!("bytecode/23/{name}"), &[TRANSLATE_23], move || {
            agree(&args, "", exported)
        }));
    }
    trials
}

/// `read` must make the same of both forms, unless one is refused or reports more losses.
fn agree(args: &[String], input: &str, read: fn(&[u8]) -> Outcome<String>) -> Outcome {
    let args = [args, &["--verbose".into()]].concat();
    let as_text = LL2MLIR.output(&args, input)?;
    let bytecode = LL2MLIR.output(&[&args[..], &["--emit-bytecode".into()]].concat(), input)?;
    if as_text.status != bytecode.status {
        return Err(text(&bytecode.stderr).into());
    }
    // MLIR 23 may lack a form, or the dialect of a target.
    if !as_text.status.success() {
        return same_text("the refusal", "", &text(&bytecode.stdout));
    }
    let Ok(wanted) = read(&as_text.stdout) else {
        return read(&bytecode.stdout).map_or(Ok(()), |_| Err("only the text is refused".into()));
    };
    let found = read(&bytecode.stdout)?;
    let has_only_text = ONLY_TEXT.iter().any(|word| text(&as_text.stdout).contains(word));
    if has_only_text && bytecode.stderr != as_text.stderr {
        return Ok(());
    }
    same_text("the module", &wanted, &found)
}

/// The module as MLIR 22 holds it. An operation without a location has its line in text and none in
/// bytecode, so those are made equal, and the other locations are numbered again.
fn printed(mlir: &[u8]) -> Outcome<String> {
    let all = MLIR_OPT.run(&["--mlir-print-debuginfo", "--mlir-print-op-generic"], mlir)?;
    let all = replace_all(&all, "loc(\"<stdin>\":", |rest| {
        ("loc(unknown".into(), rest.find(')').unwrap_or(0))
    });
    let is_nowhere = |line: &&str| line.starts_with("#loc") && line.ends_with(" = loc(unknown)");
    let kept: String =
        all.lines().filter(|line| !is_nowhere(line)).flat_map(|line| [line, "\n"]).collect();
    let defined = kept.lines().filter_map(|line| line.strip_prefix("#loc")?.split(' ').next());
    let numbers: HashMap<_, _> = defined.zip(0..).collect();
    Ok(replace_all(&kept, "#loc", |rest| {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        (format!("#{:?}", numbers.get(&rest[..digits])), digits)
    }))
}

/// `replace` sees what follows each `start`, and says how much of that its text stands for too.
fn replace_all(all: &str, start: &str, replace: impl Fn(&str) -> (String, usize)) -> String {
    let mut pieces = all.split(start);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (new, len) = replace(piece);
        result.extend([&new, &piece[len..]]);
    }
    result
}

/// The only MLIR 23 at hand does no more than export.
fn exported(mlir: &[u8]) -> Outcome<String> {
    TRANSLATE_23.run(&["--mlir-to-llvmir"], mlir)
}

fn what_cannot_combine_is_refused() -> Outcome {
    for (args, why) in [
        ("--mlir-version 21", "MLIR 22 or later"),
        ("--import-llvm", "prints text"),
        ("--mlir-print-op-generic", "prints text"),
        ("--split-input-file", "one module"),
        ("roundtrip", "reads only text"),
    ] {
        let args: Vec<_> = args.split(' ').chain(["--emit-bytecode"]).collect();
        let output = LL2MLIR.output(&args, "")?;
        let stderr = text(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(why), "{stderr}");
    }
    let (input, mut options) = (Input::new("f.ll", "declare void @f()"), Options::default());
    options.emit_bytecode = true;
    let output = ll2mlir::translate(input, &options)?;
    assert!(output.bytecode.starts_with(b"ML\xefR") && output.text.is_empty());
    options.mlir_version = MlirVersion::V21;
    assert!(ll2mlir::translate(input, &options).is_err());
    Ok(())
}

fn many_parts_are_the_same_on_any_threads() -> Outcome {
    let mut llvm = String::from("@last = global i8 0\n");
    for index in 0..9000 {
        llvm += &format!(
            "define i{} @f{index}() {{\n  store i8 {}, ptr @last\n  ret i{0} 1\n}}\n",
            1 + index % 99,
            index % 7
        );
    }
    let [one, many] =
        ["--jobs=1", "--jobs=3"].map(|jobs| LL2MLIR.output(&["--emit-bytecode", jobs], &llvm));
    assert!(one?.stdout == many?.stdout);
    agree(&[], &llvm, printed)
}

/// What bytecode has only as text must leave out functions and their variables, and say so.
fn no_function_is_copied() -> Outcome {
    let is_each_once =
        |llvm: &str| llvm.matches("!DISubprogram(").count() == llvm.matches("define ").count();
    for (file, lost, kept) in [
        ("debugger/fortran.ll", "`scope` on DIGlobalVariable", "name: \"outer::secret\""),
        ("debugger/fortran.ll", "`DIStringType` on debug info", "!DISubrange(count: !"),
        ("metadata/fortran.ll", "`elements` on DICompositeType", "DW_TAG_unspecified_type"),
        ("metadata/follow-up-location.ll", "`operand` on !llvm.loop", "llvm.loop.unroll.disable"),
    ] {
        let output = LL2MLIR.output(&["--emit-bytecode", "-v", &format!("fixtures/{file}")], "")?;
        let llvm = MLIR_TRANSLATE.run(&["--mlir-to-llvmir"], &output.stdout)?;
        assert!(text(&output.stderr).contains(lost), "{}", text(&output.stderr));
        assert!(llvm.contains(kept) && is_each_once(&llvm), "{llvm}");
    }
    Ok(())
}

fn nested_structs_are_not_spelled_without_end() -> Outcome {
    let mut llvm = String::from("%t0 = type { i8 }\n@g = external global %t40\n");
    (0..40)
        .for_each(|depth| llvm += &format!("%t{} = type {{ %t{depth}, %t{depth} }}\n", depth + 1));
    let output = LL2MLIR.output(&["--emit-bytecode"], &llvm)?;
    assert!(output.stdout.is_empty() && text(&output.stderr).contains("[limit]"));
    Ok(())
}
