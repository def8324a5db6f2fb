//! The verifier's verdicts on the faults in `fixtures/verify` are those of `llvm-as`.

mod support;

use std::process::ExitCode;

use support::fixture::Fixture;
use support::*;

const DEBUG_INFO: &str = include_str!("../fixtures/verify/debug-info.ll");

/// Replacements that each make the debug info malformed.
const DEBUG_FAULTS: &[(&str, &str)] = &[
    ("line: 3, scope: !7", "line: 3, scope: !2"),
    ("line: 1, scope: !4", "line: 1, scope: !4, inlinedAt: !7"),
    ("call void @other(), !dbg !8", "call void @other()"),
    ("call void @other(), !dbg !8", "call void @other(), !dbg !DILocation(scope: !9)"),
    ("@other() !dbg !9", "@other() !dbg !4"),
    ("i32 0, !dbg !15", "i32 0, !dbg !14"),
    ("!llvm.dbg.cu = !{!1}", "!llvm.dbg.cu = !{}"),
    ("i32 %a, !10", "i32 %a, !14"),
    ("arg: 1, scope: !4", "arg: 1, scope: !9"),
    ("name: \"b\", scope", "name: \"b\", arg: 1, scope"),
    ("!10, !DIExpression()", "!10, !DIExpression(DW_OP_stack_value, DW_OP_deref)"),
    ("fragment, 0, 16", "fragment, 56, 16"),
    ("fragment, 0, 16", "fragment, 0, 64"),
    ("baseType: !3", "baseType: !2"),
    ("DW_TAG_array_type", "DW_TAG_member"),
    ("elements: !{!13}", "elements: !{null}"),
    ("count: 2", "count: 2, upperBound: 1"),
    ("DISPFlagDefinition, unit: !1)\n!10", "DISPFlagDefinition)\n!10"),
    ("name: \"other\",", "name: \"other\", retainedNodes: !{!10},"),
];

/// The same, but `llvm-as` does not survive them.
const DEBUG_CYCLES: &[(&str, &str)] = &[
    ("!DILexicalBlock(scope: !4", "distinct !DILexicalBlock(scope: !7"),
    ("!DILocation(line: 3, scope: !7", "distinct !DILocation(line: 3, scope: !7, inlinedAt: !8"),
];

fn main() -> ExitCode {
    let mut trials = Vec::new();
    let fixtures = Fixture::all().into_iter().filter(|it| it.name().starts_with("verify/"));
    for fixture in fixtures {
        trials.push(trial(fixture.name().to_owned(), &[LLVM_AS], move || agree(&fixture)));
    }
    trials.push(trial("debug-info/dropped", &[], || {
        DEBUG_FAULTS
            .iter()
            .chain(DEBUG_CYCLES)
            .try_for_each(|&fault| warns(LL2MLIR, &["verify", "-"], fault, "[invalid-debug-info]"))
    }));
    trials.push(trial("debug-info/dropped-by-llvm", &[LLVM_AS], || {
        DEBUG_FAULTS.iter().try_for_each(|&fault| {
            warns(LLVM_AS, &["--disable-output"], fault, "ignoring invalid debug info")
        })
    }));
    run_trials(trials)
}

/// In a fixture that fails, each paragraph is refused by itself, given the first.
fn agree(fixture: &Fixture) -> Outcome {
    let source = std::fs::read_to_string(root().join(&fixture.path))?;
    let (shared, faults) = source.split_once("\n\n").ok_or("the fixture has one paragraph")?;
    if !fixture.must_fail {
        return expect_verdict(&source, true);
    }
    expect_verdict(shared, true)?;
    faults.split("\n\n").try_for_each(|fault| expect_verdict(&format!("{shared}\n{fault}"), false))
}

fn expect_verdict(module: &str, is_valid: bool) -> Outcome {
    for (tool, args) in [(LL2MLIR, &["verify", "-"][..]), (LLVM_AS, &["--disable-output"])] {
        let status = tool.output(args, module)?.status;
        if status.code() != Some(if is_valid { 0 } else { 1 }) {
            return Err(format!("{} ends with {status} on\n{module}", tool.name()).into());
        }
    }
    Ok(())
}

fn warns(tool: Tool, args: &[&str], (old, new): (&str, &str), warning: &str) -> Outcome {
    let output = tool.output(args, DEBUG_INFO.replacen(old, new, 1))?;
    let stderr = text(&output.stderr);
    let has_warned = output.status.success() && stderr.contains(warning);
    if has_warned { Ok(()) } else { Err(format!("`{new}` gives: {stderr}").into()) }
}
