//! The program among other programs: under the build rules of the manual, and on a terminal.

mod support;

use std::process::{Command, ExitCode};
use std::{env, fs, iter};

use support::manual::{blocks, page};
use support::*;
use tempfile::TempDir;

const MAKE: Tool = Tool::named("make");
const CMAKE: Tool = Tool::named("cmake");
const NINJA: Tool = Tool::named("ninja");
/// util-linux's `script`, which gives a command a terminal.
const SCRIPT: Tool = Tool::named("script");

fn main() -> ExitCode {
    let on_terminal = |name, test: fn() -> Outcome| {
        let trial = trial(name, &[SCRIPT], test);
        let is_ignored = trial.has_ignored_flag() || !cfg!(target_os = "linux");
        trial.with_ignored_flag(is_ignored)
    };
    run_trials([
        trial("make_rule", &[MAKE], make_rule),
        trial("cmake_rule", &[CMAKE, NINJA], cmake_rule),
        trial("wrapper_under_make", &[MAKE, CLANG, MLIR_OPT], wrapper_under_make),
        trial("wrapper_under_cmake", &[CMAKE, NINJA, CLANG, MLIR_OPT], wrapper_under_cmake),
        on_terminal("a_terminal_gets_snippets_in_colour", snippets_in_colour),
        on_terminal("a_terminal_gets_progress", progress),
    ])
}

/// A project with two modules, and the build file that the manual gives in `language`.
fn project(build_file: &str, language: &str) -> Outcome<TempDir> {
    let folder = TempDir::new()?;
    fs::write(folder.path().join(build_file), &blocks(&page("docs/builds.md"), language)[0])?;
    fs::create_dir(folder.path().join("ir"))?;
    for name in ["ir/a.ll", "ir/b.ll"] {
        fs::copy(root().join("fixtures/examples/sum.ll"), folder.path().join(name))?;
    }
    Ok(folder)
}

/// `tool` as a user would run it, with `ll2mlir` on `PATH`.
fn as_user(tool: Tool, args: &[&str]) -> Outcome<Command> {
    let ours = LL2MLIR.path().ok_or("no binary")?.with_file_name("");
    let path = env::var_os("PATH").unwrap_or_default();
    let mut command = tool.command()?;
    command.env("PATH", env::join_paths(iter::once(ours).chain(env::split_paths(&path)))?);
    command.args(args).env("TERM", "xterm").env_remove("NO_COLOR").env_remove("MAKEFLAGS");
    Ok(command)
}

fn make_rule() -> Outcome {
    check_build(&project("Makefile", "make")?, as_user(MAKE, &["-j2"])?)
}

fn cmake_rule() -> Outcome {
    let folder = project("CMakeLists.txt", "cmake")?;
    succeed(as_user(CMAKE, &["-G", "Ninja", "-B", "build"])?.current_dir(&folder), b"")?;
    check_build(&folder, as_user(NINJA, &["-C", "build"])?)
}

/// A build translates everything, then nothing; a denied loss fails it until it is mended.
fn check_build(folder: &TempDir, mut build: Command) -> Outcome {
    build.current_dir(folder);
    let output = |name: &str| folder.path().join("build").join(name);
    let expected = LL2MLIR.run(&["fixtures/examples/sum.ll"], "")?;
    succeed(&mut build, b"")?;
    same_text("a.mlir", &expected, &fs::read_to_string(output("a.mlir"))?)?;
    let log = succeed(&mut build, b"")?;
    assert!(!log.contains("a.mlir"), "{log}");

    let edit = |example: &str| -> Outcome {
        let input = folder.path().join("ir/b.ll");
        fs::copy(root().join("fixtures/examples").join(example), &input)?;
        // File times are coarse, so the edit is dated after the output.
        let later = fs::metadata(output("b.mlir"))?.modified()? + std::time::Duration::from_secs(1);
        Ok(fs::File::options().write(true).open(input)?.set_modified(later)?)
    };
    edit("losses.ll")?;
    for _ in 0..2 {
        assert!(!feed(&mut build, b"")?.status.success());
        same_text("b.mlir", &expected, &fs::read_to_string(output("b.mlir"))?)?;
    }
    assert!(fs::read_to_string(output("b.json"))?.contains("dropped-intrinsic"));
    edit("sum.ll")?;
    succeed(&mut build, b"").map(drop)
}

/// A C project of two files, with the manual's wrapper and an `mlir-opt` that keeps what it sees.
fn wrapped_project(build_file: &str, rules: &str) -> Outcome<TempDir> {
    let folder = TempDir::new()?;
    let spy = format!(
        "#!/bin/sh\ntee -a \"$0.seen\" | {} \"$@\"\n",
        MLIR_OPT.path().ok_or("no tool")?.display()
    );
    for (name, text) in [
        ("mlir-cc", blocks(&page("docs/builds.md"), "bash")[0].as_str()),
        ("spy", &spy),
        (build_file, rules),
        ("bits.h", "struct bits { unsigned low : 3, high : 5; };\nint high(struct bits);\n"),
        ("bits.c", "#include \"bits.h\"\nint high(struct bits b) { return b.high; }\n"),
        (
            "main.c",
            "#include <stdio.h>\n#include \"bits.h\"\nint main(void) { printf(\"%d\", high((struct bits){1, 21})); }\n",
        ),
    ] {
        fs::write(folder.path().join(name), text)?;
    }
    succeed(Command::new("chmod").args(["+x", "mlir-cc", "spy"]).current_dir(&folder), b"")?;
    Ok(folder)
}

fn check_wrapped(folder: &TempDir, steps: Vec<Command>, program: &str) -> Outcome {
    for mut step in steps {
        step.env("MLIR_OPT", folder.path().join("spy"))
            .env("MLIR_CC", CLANG.path().ok_or("no tool")?);
        succeed(step.env("CC", folder.path().join("mlir-cc")).current_dir(folder), b"")?;
    }
    assert_eq!(succeed(&mut Command::new(folder.path().join(program)), b"")?, "21");
    let seen = fs::read_to_string(folder.path().join("spy.seen"))?;
    assert!(seen.contains("llvm.call @high") && seen.contains("llvm.lshr"), "{seen}");
    Ok(())
}

fn wrapper_under_make() -> Outcome {
    let rules = "app: main.c bits.o\n\t$(CC) -O2 main.c bits.o -oapp\nbits.o: bits.c\n\t$(CC) -O2 -g -MMD -c bits.c\n";
    let folder = wrapped_project("Makefile", rules)?;
    check_wrapped(&folder, vec![as_user(MAKE, &[])?], "app")?;
    assert_eq!(fs::read_to_string(folder.path().join("bits.d"))?, "bits.o: bits.c bits.h\n");
    Ok(())
}

fn wrapper_under_cmake() -> Outcome {
    let rules =
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app main.c bits.c)\n";
    let steps =
        [as_user(CMAKE, &["-G", "Ninja", "-B", "build"])?, as_user(NINJA, &["-C", "build"])?];
    check_wrapped(&wrapped_project("CMakeLists.txt", rules)?, steps.into(), "build/app")
}

fn screen(command: &str) -> Outcome<String> {
    succeed(&mut as_user(SCRIPT, &["--quiet", "--return", "--command", command, "/dev/null"])?, b"")
}

fn snippets_in_colour() -> Outcome {
    let command = "ll2mlir fixtures/examples/losses.ll -o /dev/null";
    for (command, is_coloured) in [
        (command.to_owned(), true),
        (format!("NO_COLOR=1 {command}"), false),
        (format!("{command} --color never"), false),
        (format!("NO_COLOR=1 {command} --color always"), true),
    ] {
        let screen = screen(&command)?;
        assert!(screen.contains("#dbg_value(!DIArgList("), "{screen}");
        assert_eq!(screen.contains('\x1B'), is_coloured, "{command}");
    }
    Ok(())
}

fn progress() -> Outcome {
    let screen = screen("ll2mlir verify fixtures/examples")?;
    // Both files may end before the bar is first drawn.
    assert!(screen.contains("/2") && screen.contains("2 files: 2 passed"), "{screen}");
    Ok(())
}
