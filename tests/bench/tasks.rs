//! The wall time of everything but the plain translation, each beside the stock way to do it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use crate::support::{LL2MLIR, LLVM_AS, MLIR_OPT, MLIR_TRANSLATE, Outcome, Tool, text};
use crate::{PEER_FLAGS, median, name_of, print_heading, print_row, remove};

const HEADINGS: [&str; 7] =
    ["Copy", "Loaded by mlir-opt", "From bitcode", "export", "--lossless", "diff", "roundtrip"];

struct Timer<'a> {
    output: &'a Path,
    runs: usize,
}

impl Timer<'_> {
    /// The median wall time of `step`; not a number if it fails.
    fn time(&self, step: impl Fn() -> Outcome<bool>) -> Outcome<f64> {
        let mut times = Vec::new();
        for _ in 0..self.runs {
            remove(self.output)?;
            let start = Instant::now();
            if !step()? {
                return Ok(f64::NAN);
            }
            times.push(start.elapsed().as_secs_f64());
        }
        Ok(median(times.into_iter()))
    }

    fn run(&self, tool: Tool, flags: &[&str], paths: &[&OsStr]) -> Outcome<f64> {
        self.time(|| {
            Ok(tool.command()?.args(flags).args(paths).stderr(Stdio::null()).status()?.success())
        })
    }

    fn convert(&self, tool: Tool, flags: &[&str], input: &Path) -> Outcome<f64> {
        self.run(tool, flags, &[input.as_ref(), "-o".as_ref(), self.output.as_ref()])
    }

    /// With the time that `mlir-opt` says it takes to read the result.
    fn load(&self, tool: Tool, flags: &[&str], input: &Path) -> Outcome<f64> {
        let written = self.convert(tool, flags, input)?;
        let mut command = MLIR_OPT.command()?;
        command.args(["--mlir-timing", "--emit-bytecode", "-o", "/dev/null"]).arg(self.output);
        let timing = text(&command.output()?.stderr);
        let line = timing.lines().find(|line| line.ends_with(" Parser")).unwrap_or_default();
        // The wall time is the last of the line's figures.
        let read = line.split_whitespace().rev().find_map(|word| word.parse::<f64>().ok());
        Ok(written + read.unwrap_or(f64::NAN))
    }
}

pub fn print(inputs: &[PathBuf], output: &Path, runs: usize) -> Outcome {
    let timer = Timer { output, runs };
    let [bitcode, mlir] = ["bc", "text"].map(|extension| output.with_extension(extension));
    print_heading("Wall, s", &HEADINGS);
    let mut logarithms = [0.0; 3];
    for input in inputs {
        LLVM_AS.command()?.arg(input).arg("-o").arg(&bitcode).output()?;
        LL2MLIR.command()?.arg(input).arg("-o").arg(&mlir).output()?;
        let races = [
            (
                timer.load(LL2MLIR, &["--emit-bytecode"], input)?,
                timer.load(MLIR_TRANSLATE, &PEER_FLAGS, input)?,
            ),
            (
                timer.convert(LL2MLIR, &[], &bitcode)?,
                timer.convert(MLIR_TRANSLATE, &PEER_FLAGS, &bitcode)?,
            ),
            (
                timer.convert(LL2MLIR, &["export"], &mlir)?,
                timer.convert(MLIR_TRANSLATE, &["--mlir-to-llvmir"], &mlir)?,
            ),
        ];
        let alone = [
            timer.convert(LL2MLIR, &["--lossless"], input)?,
            timer.run(LL2MLIR, &["diff"], &[input.as_ref(), input.as_ref()])?,
            timer.run(LL2MLIR, &["roundtrip"], &[input.as_ref()])?,
        ];
        let copy = timer.time(|| Ok(fs::copy(input, output).map(|_| true)?))?;
        logarithms.iter_mut().zip(races).for_each(|(sum, (ours, peer))| *sum += (peer / ours).ln());
        let races = races.map(|(ours, peer)| format!("{ours:.2} / {peer:.2} = {:.1}", peer / ours));
        let alone = alone.map(|time| format!("{time:.2}"));
        print_row(&name_of(input), [format!("{copy:.3}")].into_iter().chain(races).chain(alone));
    }
    let means = logarithms.map(|sum| format!("**{:.1}**", (sum / inputs.len() as f64).exp()));
    print_row(
        "Geometric mean",
        [String::new()].into_iter().chain(means).chain(vec![String::new(); 3]),
    );
    Ok(())
}
