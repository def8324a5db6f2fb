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
