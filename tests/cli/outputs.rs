//! An output appears whole or not at all, wherever it goes.

use crate::Scratch;

#[test]
fn a_failed_run_leaves_no_trace() {
    let scratch = Scratch::new();
    scratch.write("late.ll", crate::lossy(2000) + "define void @g() {\n  callbr void asm \"\", \"\"() to label %a []\na:\n  ret void\n}\n");
    scratch.write("out/old.mlir", "old");
    for failing in ["invalid.ll", "late.ll", "lossy.ll --deny warnings"] {
        assert_eq!(scratch.run(failing).exits(1).stdout, "");
        scratch.run(&format!("{failing} -o out/old.mlir")).exits(1);
        scratch.run(&format!("{failing} -o out/new.mlir")).exits(1);
    }
    scratch.run("clean.ll -o out/old.mlir --report absent/report.json").exits(2);
    assert_eq!(scratch.files("out"), ["old.mlir"]);
    assert_eq!(scratch.read("out/old.mlir"), "old");
}

#[test]
fn an_unwritable_place_is_named() {
    let scratch = Scratch::new();
    scratch.run("clean.ll -o absent/out.mlir").exits(2).says("cannot write absent/out.mlir: ");
    scratch.run("clean.ll -o .").exits(2).says("directory");
}

#[test]
fn an_input_can_be_its_own_output() {
    let scratch = Scratch::new();
    scratch.write("large.ll", crate::lossy(3000));
    let expected = scratch.run("opt large.ll").exits(0).stdout;
    scratch.run("opt large.ll -o large.ll").exits(0);
    assert_eq!(scratch.read("large.ll"), expected);
}

#[test]
fn no_other_command_writes_over_an_input() {
    let scratch = Scratch::new();
    scratch.write("a.mlir", "llvm.func @f()");
    scratch.run("clean.ll -o /dev/null --report r.json").exits(0);
    std::fs::hard_link(scratch.path("clean.ll"), scratch.path("twin")).unwrap();
    for args in [
        "clean.ll -o clean.ll",
        "clean.ll -o ./twin",
        "graph clean.ll --function sum -o clean.ll",
        "export a.mlir -o a.mlir",
        "a.mlir --out-dir .",
        "clean.ll --baseline r.json --report r.json",
    ] {
        scratch.run(args).exits(2).says("would destroy the input");
    }
    let file = std::fs::File::open(scratch.path("clean.ll")).unwrap();
    let piped = scratch.command("-o clean.ll").stdin(file).output().unwrap();
    assert_eq!(piped.status.code(), Some(2));
    assert_eq!(scratch.read("clean.ll"), crate::CLEAN);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let scratch = Scratch::new();
    let output = scratch.command("clean.ll").stdout(writer.try_clone().unwrap()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    let status = scratch.command("invalid.ll").stderr(writer).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::{self, File, Permissions};
    use std::io::Read;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use crate::Scratch;

    #[test]
    fn a_full_disk_is_an_io_error() {
        let scratch = Scratch::new();
        scratch.run("clean.ll -o /dev/full").exits(2).says("No space left");
        scratch.run("clean.ll -o /dev/full --report r.json").exits(2);
        assert!(fs::read_to_string(scratch.path("r.json")).unwrap().contains("No space left"));
        scratch.run("clean.ll --report /dev/full").exits(2).says("No space left");
        let full = File::create("/dev/full").unwrap();
        let output = scratch.command("clean.ll").stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
    }

    #[test]
    fn devices_and_descriptors_are_written_not_replaced() {
        let scratch = Scratch::new();
        scratch.run("clean.ll -o /dev/null").exits(0);
        assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
        let expected = scratch.run("clean.ll");
        assert_eq!(scratch.run("clean.ll -o /dev/stdout"), expected);

        scratch.write("held", "earlier\n");
        let file = File::options().append(true).open(scratch.path("held")).unwrap();
        let mut held = File::open(scratch.path("held")).unwrap();
        assert!(
            scratch.command("clean.ll -o /dev/stdout").stdout(file).status().unwrap().success()
        );
        let mut written = String::new();
        held.read_to_string(&mut written).unwrap();
        assert_eq!(written, format!("earlier\n{}", expected.stdout));
    }

    #[test]
    fn a_link_stays_a_link() {
        let scratch = Scratch::new();
        scratch.write("real/old.mlir", "old");
        for name in ["old.mlir", "new.mlir"] {
            symlink(format!("real/{name}"), scratch.path(name)).unwrap();
            scratch.run(&format!("clean.ll -o {name}")).exits(0);
            assert!(scratch.path(name).is_symlink());
            assert!(scratch.read(&format!("real/{name}")).contains("@sum"));
        }
        symlink("loop", scratch.path("loop")).unwrap();
        scratch.run("clean.ll -o loop").exits(2);
    }

    /// Runs a line of `sh` in which `$0` is the program.
    fn shell(scratch: &Scratch, line: &str) -> std::process::Output {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", line, env!("CARGO_BIN_EXE_ll2mlir")]).current_dir(scratch.path("."));
        shell.output().unwrap()
    }

    #[test]
    fn a_run_that_is_killed_while_it_writes_leaves_nothing() {
        let scratch = Scratch::new();
        scratch.write("large.ll", crate::lossy(3000));
        scratch.write("out/old.mlir", "old");
        // Passing this limit sends a signal that ends the process.
        assert!(!shell(&scratch, "ulimit -f 8; exec $0 large.ll -o out/old.mlir").status.success());
        assert_eq!(scratch.files("out"), ["old.mlir"]);
        assert_eq!(scratch.read("out/old.mlir"), "old");
    }

    #[test]
    fn a_tight_sandbox_still_gets_its_output() {
        let scratch = Scratch::new();
        for limit in ["-v 1000000", "-d 130000"] {
            let line = format!("ulimit {limit}; TMPDIR=/absent $0 --jobs 16 clean.ll");
            let output = String::from_utf8(shell(&scratch, &line).stdout).unwrap();
            assert_eq!(output, scratch.run("clean.ll").stdout, "under {limit}");
        }
    }

    #[test]
    fn a_pipe_or_a_broken_link_does_not_stop_a_folder() {
        let scratch = Scratch::new();
        scratch.write("ir/c.ll", crate::CLEAN);
        assert!(shell(&scratch, "mkfifo ir/a.ll && ln -s absent ir/b.ll").status.success());
        let run = scratch.run("ir --out-dir out").exits(2);
        run.says("a.ll: it is not a regular file").says("cannot read ir/b.ll").says("1 written");
        assert_eq!(scratch.files("out"), ["c.mlir"]);
    }

    #[test]
    fn a_file_past_the_limit_is_refused_by_its_size() {
        let scratch = Scratch::new();
        File::create(scratch.path("huge.ll")).unwrap().set_len(5 << 30).unwrap();
        let output = shell(&scratch, "ulimit -v 2000000; $0 huge.ll");
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().contains("[limit]"));
    }

    #[test]
    fn permissions_are_kept_or_come_from_the_umask() {
        let scratch = Scratch::new();
        let mode = |name| fs::metadata(scratch.path(name)).unwrap().permissions().mode() & 0o777;
        scratch.run("clean.ll -o out.mlir").exits(0);
        assert_eq!(mode("out.mlir"), mode("clean.ll"));
        fs::set_permissions(scratch.path("out.mlir"), Permissions::from_mode(0o640)).unwrap();
        scratch.run("lossy.ll -o out.mlir").exits(0);
        assert_eq!(mode("out.mlir"), 0o640);
    }
}

#[test]
fn a_report_does_not_replace_an_object() {
    let scratch = Scratch::new();
    scratch.write("a.a", "!<arch>\n");
    scratch.run("verify --report a.a clean.ll").exits(2).says("names a module");
    assert_eq!(scratch.read("a.a"), "!<arch>\n");
}
