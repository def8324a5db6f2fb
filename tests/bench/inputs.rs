//! Compiles well-known packages to the LLVM IR that the benchmark reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{CLANG, CLANGXX, Outcome, root, succeed};

#[derive(Clone, Copy)]
enum Code {
    Sqlite,
    /// A small program over Debian's `nlohmann-json3-dev` and `libfmt-dev`.
    JsonAndFmt,
    /// A dependency in `inputs.toml`.
    Crate(&'static str),
}

const RECIPES: [(&str, Code, &str); 7] = [
    ("c-sqlite-O2-g", Code::Sqlite, "-O2 -g"),
    ("c-sqlite-O1", Code::Sqlite, "-O1"),
    ("cxx-json-fmt-O2-g", Code::JsonAndFmt, "-O2 -g"),
    ("cxx-json-fmt-O0", Code::JsonAndFmt, "-O0"),
    ("rust-regex-syntax-O2-g", Code::Crate("regex-syntax"), "-Copt-level=2 -g"),
    ("rust-syn-O0-g", Code::Crate("syn"), "-Copt-level=0 -g"),
    ("rust-syn-O0", Code::Crate("syn"), "-Copt-level=0"),
];

/// The inputs whose names contain `only`. Those already in `folder` are kept.
pub fn build(folder: &Path, only: &str) -> Outcome<Vec<PathBuf>> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("Cargo.toml"), include_str!("inputs.toml"))?;
    fs::write(folder.join("empty.rs"), "")?;
    let mut inputs = Vec::new();
    for (name, code, flags) in RECIPES.into_iter().filter(|recipe| recipe.0.contains(only)) {
        let (input, partial) = (folder.join(format!("{name}.ll")), folder.join("partial.ll"));
        if !input.exists() {
            eprintln!("building {name}");
            succeed(&mut compiler(code, flags, folder, &partial)?, b"")?;
            fs::rename(partial, &input)?;
        }
        inputs.push(input);
    }
    Ok(inputs)
}

fn compiler(code: Code, flags: &str, folder: &Path, output: &Path) -> Outcome<Command> {
    let flags = flags.split(' ');
    let (mut clang, source_folder, args) = match code {
        Code::Sqlite => {
            let package = package_folder(folder, "libsqlite3-sys")?;
            (CLANG.command()?, package, ["-std=gnu17", "sqlite3/sqlite3.c"])
        }
        Code::JsonAndFmt => {
            (CLANGXX.command()?, root().join("tests/bench"), ["-std=c++20", "json_fmt.cpp"])
        }
        Code::Crate(name) => {
            let mut cargo = cargo(folder, &["rustc", "--release", "--package", name, "--"]);
            let emit = format!("--emit=llvm-ir={}", output.display());
            cargo.args(flags).args(["-Ccodegen-units=1", &emit]);
            // Cargo would otherwise think that it has nothing to do.
            succeed(&mut self::cargo(folder, &["clean", "--release", "--package", name]), b"")?;
            return Ok(cargo);
        }
    };
    clang.current_dir(source_folder).args(args).args(flags);
    clang.args(["-ffile-compilation-dir=.", "-S", "-emit-llvm", "-o"]).arg(output);
    Ok(clang)
}

fn cargo(folder: &Path, args: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", folder.join("target")).args(args);
    cargo
}

/// Downloads the dependencies, and finds the source of one.
fn package_folder(folder: &Path, name: &str) -> Outcome<PathBuf> {
    let metadata = succeed(&mut cargo(folder, &["metadata", "--format-version=1"]), b"")?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages.find(|package| package["name"] == name).map(|it| &it["manifest_path"]);
    let manifest = manifest.and_then(Value::as_str).ok_or(format!("{name} was not downloaded"))?;
    Ok(Path::new(manifest).with_file_name(""))
}
