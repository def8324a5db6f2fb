//! Bitcode, as stock tools write it, must give what its text gives.

use std::fs;
use std::path::Path;
use std::process::Output;

use ll2mlir::{Input, Options, Report};

use crate::support::fixture::files_under;
use crate::support::*;
use crate::{compile, execute};

const LLVM_DIS: Tool = Tool::stock("llvm-dis", 22);
const LLVM_AR: Tool = Tool::stock("llvm-ar", 22);
const LLVM_CAT: Tool = Tool::stock("llvm-cat", 22);
const RUSTC: Tool = Tool::named("rustc");

const PROGRAM: &str = "fixtures/programs/portable.c";

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("bitcode/rustc", &[RUSTC, CLANGXX], rust_program_runs),
        trial("bitcode/archive", &[CLANG, LLVM_AR], an_archive_is_a_folder),
        trial("bitcode/several-modules", &[LLVM_AS, LLVM_CAT], several_modules_are_a_folder),
        trial("bitcode/folder", &[LLVM_AS], a_folder_stands_for_both_forms),
        trial("bitcode/places", &[LLVM_AS], findings_name_their_instruction),
        trial("bitcode/damage", &[LLVM_AS], damage_gives_diagnostics),
        trial("bitcode/large", &[LLVM_AS], a_large_module_is_the_same_on_any_threads),
    ];
    for folder in ["syntax", "translate", "metadata", "debug", "upgrade"] {
        let name = format!("bitcode/fixtures/{folder}");
        trials.push(trial(name, &[LLVM_AS, LLVM_DIS], move || fixtures_agree(folder)));
    }
    for release in [14, 19, 22, 23] {
        let clang = Tool::stock("clang", release);
        trials
            .push(trial(format!("bitcode/clang-{release}"), &[clang], move || clang_agrees(clang)));
    }
    for release in [14, 16] {
        let zig = Tool::stock("zig", release);
        let tools = [zig, LLVM_DIS, CLANGXX];
        trials.push(trial(format!("bitcode/zig-{release}"), &tools, move || zig_program_runs(zig)));
    }
    for flags in ["-flto=thin", "-flto -ffat-lto-objects", "-fembed-bitcode"] {
        let name = format!("bitcode/program/{flags}");
        trials.push(trial(name, &[CLANG, CLANGXX], move || c_program_runs(flags)));
    }
    for target in ["arm64-apple-macos", "x86_64-pc-windows-msvc", "wasm32-unknown-unknown"] {
        let name = format!("bitcode/object/{target}");
        trials.push(trial(name, &[CLANG], move || objects_are_opened(target)));
    }
    trials
}

fn bytes_of(tool: Tool, args: &str, input: impl AsRef<[u8]>) -> Outcome<Vec<u8>> {
    let output = tool.output(&args.split(' ').collect::<Vec<_>>(), input)?;
    if output.status.success() { Ok(output.stdout) } else { Err(text(&output.stderr).into()) }
}

fn assemble(llvm: impl AsRef<[u8]>) -> Outcome<Vec<u8>> {
    bytes_of(LLVM_AS, "-o -", llvm)
}

fn run_in(folder: &Path, tool: Tool, args: &str) -> Outcome<Output> {
    feed(tool.command()?.current_dir(folder).args(args.split(' ')), b"")
}

#[track_caller]
fn assert_says(output: &Output, status: i32, words: &str) {
    let stderr = text(&output.stderr);
    assert!(output.status.code() == Some(status) && stderr.contains(words), "{stderr}");
}

fn report(bytes: &[u8]) -> Report {
    match ll2mlir::translate(Input::new("module", bytes), &Options::default()) {
        Ok(output) => output.report,
        Err(error) => error.report().clone(),
    }
}

/// They must be the same module, and lose the same.
fn agree(llvm: &[u8], bitcode: &[u8]) -> Outcome {
    let difference = ll2mlir::diff(Input::new("text", llvm), Input::new("bitcode", bitcode))?;
    if !difference.is_empty() {
        return Err(difference.into());
    }
    let [wanted, found] = [llvm, bitcode].map(|bytes| {
        let losses = report(bytes).losses.into_iter();
        losses
            .map(|loss| format!("{} on {}: {}\n", loss.what, loss.on, loss.count))
            .collect::<String>()
    });
    same_text("what is lost", &wanted, &found)
}

fn fixtures_agree(folder: &str) -> Outcome {
    let mut tried = 0;
    for path in files_under(&format!("fixtures/{folder}"), &["ll"]) {
        // Some are invalid on purpose, or are of another release.
        let Ok(bitcode) = assemble(fs::read(root().join(&path))?) else { continue };
        let Ok(llvm) = bytes_of(LLVM_DIS, "-o -", &bitcode) else { continue };
        if ll2mlir::diff(Input::new("", &llvm), Input::new("", &llvm)).is_ok() {
            agree(&llvm, &bitcode)
                .map_err(|why| format!("{path}: {}", why.message().unwrap_or_default()))?;
            tried += 1;
        }
    }
    if tried >= 3 { Ok(()) } else { Err("too few fixtures are valid".into()) }
}

fn clang_agrees(clang: Tool) -> Outcome {
    for (file, level) in [("features.c", "-O2"), ("exceptions.cpp", "-O0")] {
        let args = format!("-w -g {level} -emit-llvm -o - fixtures/programs/{file}");
        let standard = if file.ends_with(".c") { "-std=gnu17" } else { "-std=c++17" };
        let [llvm, bitcode] =
            ["-S", "-c"].map(|form| bytes_of(clang, &format!("{form} {standard} {args}"), ""));
        agree(&llvm?, &bitcode?)?;
    }
    Ok(())
}

fn trip(object: &[u8]) -> Outcome<String> {
    LL2MLIR.run(&["export"], LL2MLIR.run(&["-"], object)?)
}

fn c_program_runs(flags: &str) -> Outcome {
    let object = bytes_of(CLANG, &format!("-O2 -g {flags} -c {PROGRAM} -o -"), "")?;
    same_text(
        "what the program prints",
        &compile("portable.c", "-O0")?.1,
        &execute(&trip(&object)?)?,
    )
}

/// It needs nothing of Rust's own libraries, so clang can link it.
fn rust_program_runs() -> Outcome {
    let source = r#"#![no_std]
        unsafe extern "C" { fn putchar(byte: i32) -> i32; }
        #[unsafe(no_mangle)]
        extern "C" fn main(count: i32) -> i32 {
            for (index, byte) in b"hdjikj".iter().enumerate() {
                unsafe { putchar(i32::from(*byte) + index as i32 * count) };
            }
            0
        }"#;
    let args = "- --edition=2024 --crate-type=lib -O -g -Cpanic=abort --emit=llvm-bc=-";
    let bitcode = bytes_of(RUSTC, args, source)?;
    same_text("what the program prints", "helloo", &execute(&trip(&bitcode)?)?)
}

/// Zig has a writer of its own, which uses forms that LLVM only reads.
fn zig_program_runs(zig: Tool) -> Outcome {
    let source = r#"pub const panic = @import("std").debug.no_panic;
        extern fn putchar(byte: c_int) c_int;
        var count: u32 = 0;
        fn next(step: *const u32) callconv(.c) u32 { return @atomicRmw(u32, &count, .Add, step.*, .seq_cst); }
        comptime { @export(&next, .{ .name = "next", .linkage = .weak }); }
        fn show(letters: []const u8, step: *const u32) void {
            for (letters) |letter| _ = putchar(@intCast(letter + next(step)));
        }
        export fn main() c_int {
            var letters = [_]u8{ 'h', 'd', 'j', 'i', 'k' };
            var step: u32 = 1;
            show(&letters, &step);
            return 0;
        }"#;
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("hello.zig"), source)?;
    let args = "build-obj hello.zig -fllvm -fPIC -fno-stack-check -fno-emit-bin -femit-llvm-bc \
                --global-cache-dir cache";
    assert_says(&run_in(folder.path(), zig, args)?, 0, "");
    let bitcode = fs::read(folder.path().join("hello.bc"))?;
    agree(&bytes_of(LLVM_DIS, "-o -", &bitcode)?, &bitcode)?;
    same_text("what the program prints", "hello", &execute(&trip(&bitcode)?)?)
}

fn objects_are_opened(target: &str) -> Outcome {
    let compile = |flags| {
        bytes_of(
            CLANG,
            &format!("--target={target} {flags} -O1 -x c -c - -o -"),
            "int answer(void) { return 42; }",
        )
    };
    // For Apple's targets, the second has the wrapper header.
    for flags in ["-Xclang -fembed-bitcode=all", "-emit-llvm"] {
        let mlir = LL2MLIR.run(&["-"], compile(flags)?)?;
        assert!(mlir.contains("@answer()") && mlir.contains("42 : i32"), "{mlir}");
    }
    assert_says(&LL2MLIR.output(&["-"], compile("-w")?)?, 1, "-ffat-lto-objects");
    Ok(())
}

fn an_archive_is_a_folder() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let members =
        [("a/unit.o", "-flto=thin"), ("b/unit.o", "-fembed-bitcode"), ("c/native.o", "-w")];
    for (index, (path, flags)) in members.into_iter().enumerate() {
        let object =
            bytes_of(CLANG, &format!("{flags} -x c -c - -o -"), format!("int g{index} = 1;"))?;
        fs::create_dir(folder.join(&path[..1]))?;
        fs::write(folder.join(path), object)?;
    }
    run_in(folder, LLVM_AR, "qc lib.a a/unit.o b/unit.o c/native.o")?;
    assert_says(&run_in(folder, LL2MLIR, "lib.a")?, 1, "--out-dir");
    assert_says(&run_in(folder, LL2MLIR, "verify lib.a")?, 0, "2 passed");
    assert_says(&run_in(folder, LL2MLIR, "lib.a --out-dir out")?, 0, "2 written");
    for (output, global) in [("unit", "@g0"), ("1-unit", "@g1")] {
        assert!(
            fs::read_to_string(folder.join(format!("out/lib/{output}.mlir")))?.contains(global)
        );
    }
    let archive = fs::read(folder.join("lib.a"))?;
    let modules: Vec<_> = ll2mlir::modules(Input::new("lib.a", &archive))?.collect();
    assert_eq!([&modules[0].0, &modules[1].0], ["lib.a(unit.o)", "lib.a(1-unit.o)"]);
    assert!(
        ll2mlir::translate(Input::new("", &modules[1].1), &Options::default())?
            .text
            .contains("@g1")
    );
    assert_says(
        &run_in(folder, LL2MLIR, "opt b/unit.o -o b/unit.o --passes sroa")?,
        2,
        "would destroy",
    );
    Ok(())
}

fn several_modules_are_a_folder() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    for name in ["first", "second"] {
        fs::write(folder.join(name), assemble(format!("@{name} = global i8 1"))?)?;
    }
    run_in(folder, LLVM_CAT, "first second -o shared.bc")?;
    run_in(folder, LLVM_CAT, "-b first second -o joined.bc")?;
    assert_says(&run_in(folder, LL2MLIR, "shared.bc")?, 1, "holds 2 modules");
    assert_says(&run_in(folder, LL2MLIR, ". --out-dir out")?, 0, "4 written");
    for file in ["shared", "joined"] {
        assert!(fs::read_to_string(folder.join(format!("out/{file}/1.mlir")))?.contains("@second"));
    }
    Ok(())
}

fn a_folder_stands_for_both_forms() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    fs::write(folder.join("both.ll"), "@text = global i8 1")?;
    for name in ["both.bc", "alone.bc"] {
        fs::write(folder.join(name), assemble("@bitcode = global i8 1")?)?;
    }
    assert_says(&run_in(folder, LL2MLIR, ". --out-dir out")?, 0, "3 written");
    for (output, global) in [("both", "@text"), ("both.bc", "@bitcode"), ("alone", "@bitcode")] {
        assert!(fs::read_to_string(folder.join(format!("out/{output}.mlir")))?.contains(global));
    }
    Ok(())
}

fn findings_name_their_instruction() -> Outcome {
    let llvm = fs::read_to_string(root().join("fixtures/examples/losses.ll"))?;
    let found = report(&assemble(&llvm)?);
    let loss = found.losses.iter().find(|loss| loss.what == "samesign").ok_or("nothing is lost")?;
    let place = loss.place.as_ref().ok_or("the loss has no place")?;
    assert_eq!(place.to_string(), "in `@in_range`, instruction 4 (`icmp`), from range.c:3:7");
    let json: serde_json::Value = serde_json::from_str(&found.to_json())?;
    assert_eq!(json["files"][0]["diagnostics"][0]["line"], 0);

    let invalid = llvm.replace("add i32 %base, 8", "add i32 %limit, 8");
    let output = LL2MLIR.output(&["-"], bytes_of(LLVM_AS, "--disable-verify -o -", invalid)?)?;
    assert_says(
        &output,
        1,
        "<stdin>: note: in `@in_range`, instruction 2 (`add`), from range.c:2:7",
    );
    Ok(())
}

fn damage_gives_diagnostics() -> Outcome {
    let whole = assemble(fs::read(root().join("fixtures/examples/losses.ll"))?)?;
    let codes = |bytes: &[u8]| {
        report(bytes).diagnostics.into_iter().map(|found| found.code).collect::<Vec<_>>()
    };
    for len in 8..whole.len() {
        assert_eq!(codes(&whole[..len]), ["invalid-bitcode"], "cut at {len}");
    }
    for bit in (32..whole.len() * 8).step_by(7) {
        let mut damaged = whole.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(!codes(&damaged).contains(&"internal"), "bit {bit}");
    }
    Ok(())
}

/// Large enough for several stretches of metadata and batches of functions. Its high index is a
/// constant that the file does not list.
fn a_large_module_is_the_same_on_any_threads() -> Outcome {
    let mut llvm = String::from("source_filename = \"large\"\n!all = !{!0}\n!18000 = !{}\n");
    for index in 0..18000 {
        llvm += &format!("!{index} = distinct !{{!\"n{index}\", !{}}}\n", index + 1);
    }
    for index in 0..3000 {
        llvm += &format!(
            "define i8 @f{index}([4000 x i8] %all) {{\n  %one = extractvalue [4000 x i8] %all, {index}, \
             !note !{{i32 {index}}}\n  ret i8 %one\n}}\n"
        );
    }
    let bitcode = assemble(&llvm)?;
    let [one, many] =
        ["--jobs=1", "--jobs=4"].map(|jobs| LL2MLIR.run(&["opt", "--passes=sroa", jobs], &bitcode));
    let wanted = LL2MLIR.run(&["opt", "--passes=sroa"], &llvm)?;
    same_text("the module on one thread", &wanted, &one?)?;
    same_text("the module on four", &wanted, &many?)
}
