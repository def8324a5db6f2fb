//! `make bench`: runs ll2mlir and `mlir-translate` in turn, and prints Markdown tables.

mod chart;
mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod tasks;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Instant;

use clap::Parser;
use support::{LL2MLIR, MLIR_TRANSLATE, Outcome, Tool, root, text};
use wait4::Wait4;

const PEER_FLAGS: [&str; 2] = ["--import-llvm", "--mlir-print-debuginfo"];
const TINY_MODULE: &str = "define i32 @same(i32 %x) {\n  ret i32 %x\n}\n";
const TINY_RUNS: usize = 101;

/// Times ll2mlir and mlir-translate 22 on the same inputs
#[derive(Parser)]
struct Args {
    /// .ll files, or folders of them [default: inputs built from SQLite, nlohmann/json and Rust crates]
    paths: Vec<PathBuf>,
    /// Take only the inputs whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Take the median of so many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Where to write the chart [default: in the target folder]
    #[arg(long, value_name = "SVG")]
    chart: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    cpu: f64,
    mebibytes: f64,
    output_megabytes: f64,
}

/// A heading, a figure, and its decimals.
type Column = (&'static str, fn(&Cost) -> f64, usize);

const COLUMNS: [Column; 4] = [
    ("Wall, s", |cost| cost.wall, 3),
    ("CPU, s", |cost| cost.cpu, 3),
    ("Peak memory, MiB", |cost| cost.mebibytes, 0),
    ("Output, MB", |cost| cost.output_megabytes, 1),
];

struct Race {
    name: String,
    input_megabytes: f64,
    ours: Cost,
    peer: Cost,
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {}", failure.message().unwrap_or_default());
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Outcome {
    MLIR_TRANSLATE.path().ok_or("the benchmark needs Debian's mlir-22-tools")?;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
    fs::create_dir_all(&folder)?;
    let inputs = match args.paths.as_slice() {
        [] => inputs::build(&folder, &args.only)?,
        paths => find_inputs(paths, &args.only)?,
    };
    let (output, runs) = (folder.join("output.mlir"), args.runs.into());

    println!("Each cell has ll2mlir's figure, mlir-translate's, and their ratio.");
    for is_parallel in [true, false] {
        let mut races = Vec::new();
        for input in &inputs {
            races.extend(race(input, &output, is_parallel, runs)?);
        }
        if races.is_empty() {
            return Err("no input was translated by both".into());
        }
        print_races(if is_parallel { "All threads" } else { "One thread" }, &races);
        if is_parallel {
            let path = args.chart.clone().unwrap_or_else(|| folder.join("speed.svg"));
            fs::write(&path, chart::draw(&races))?;
            eprintln!("wrote {}", path.display());
        }
    }
    tasks::print(&inputs, &output, runs)?;
    print_phases(&inputs, &output, runs)?;

    let tiny = folder.join("tiny.ll");
    fs::write(&tiny, TINY_MODULE)?;
    let tiny = race(&tiny, &output, true, TINY_RUNS)?.ok_or("the tiny module was refused")?;
    let [ours, peer] = [tiny.ours.wall * 1e3, tiny.peer.wall * 1e3];
    println!("\nA three-line module, in ms: {ours:.2} / {peer:.1} = **{:.1}**", peer / ours);
    Ok(())
}

fn find_inputs(paths: &[PathBuf], only: &str) -> Outcome<Vec<PathBuf>> {
    let mut inputs = Vec::new();
    for path in paths {
        for entry in walkdir::WalkDir::new(root().join(path)).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension() == Some("ll".as_ref()) && name_of(&path).contains(only) {
                inputs.push(path);
            }
        }
    }
    Ok(inputs)
}

fn name_of(input: &Path) -> String {
    input.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// `None` if either refuses the input.
fn race(input: &Path, output: &Path, is_parallel: bool, runs: usize) -> Outcome<Option<Race>> {
    let mut sides = [(LL2MLIR, vec![], vec![]), (MLIR_TRANSLATE, PEER_FLAGS.into(), vec![])];
    if !is_parallel {
        sides[0].1.push("--jobs=1");
        sides[1].1.push("--mlir-disable-threading");
    }
    for _ in 0..runs {
        for (tool, flags, costs) in &mut sides {
            let Some(cost) = measure(*tool, flags, input, output)? else {
                println!("\nLeft out: {}, which {} refuses.", name_of(input), tool.name());
                return Ok(None);
            };
            costs.push(cost);
        }
    }
    let [ours, peer] = sides.map(|(_, _, costs)| {
        let [wall, cpu, mebibytes, output_megabytes] =
            COLUMNS.map(|(_, figure, _)| median(costs.iter().map(figure)));
        Cost { wall, cpu, mebibytes, output_megabytes }
    });
    Ok(Some(Race { name: name_of(input), input_megabytes: megabytes(input)?, ours, peer }))
}

fn measure(tool: Tool, flags: &[&str], input: &Path, output: &Path) -> Outcome<Option<Cost>> {
    remove(output)?;
    let mut command = tool.command()?;
    command.args(flags).arg(input).arg("-o").arg(output).stderr(Stdio::null());
    let start = Instant::now();
    let ended = command.spawn()?.wait4()?;
    let wall = start.elapsed().as_secs_f64();
    if !ended.status.success() {
        return Ok(None);
    }
    let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    let mebibytes = ended.rusage.maxrss as f64 / f64::from(1 << 20);
    Ok(Some(Cost { wall, cpu, mebibytes, output_megabytes: megabytes(output)? }))
}

/// Freeing the last run's output is no part of the next one.
fn remove(output: &Path) -> Outcome {
    Ok(if output.exists() { fs::remove_file(output) } else { Ok(()) }?)
}

fn megabytes(path: &Path) -> Outcome<f64> {
    Ok(fs::metadata(path)?.len() as f64 / 1e6)
}

fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<_> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn print_row(first: &str, rest: impl IntoIterator<Item = String>) {
    println!("| {first} | {} |", Vec::from_iter(rest).join(" | "));
}

fn print_heading(first: &str, rest: &[&str]) {
    println!();
    print_row(first, rest.iter().map(|&heading| heading.into()));
    print_row("---", rest.iter().map(|_| "---:".into()));
}

fn print_races(title: &str, races: &[Race]) {
    print_heading(title, &COLUMNS.map(|column| column.0));
    for Race { name, input_megabytes, ours, peer } in races {
        let cells = COLUMNS.map(|(_, figure, decimals)| {
            let (ours, peer) = (figure(ours), figure(peer));
            format!("{ours:.decimals$} / {peer:.decimals$} = {:.1}", peer / ours)
        });
        print_row(&format!("{name}, {input_megabytes:.1} MB"), cells);
    }
    let means = COLUMNS.map(|(_, figure, _)| {
        let logarithms = races.iter().map(|race| (figure(&race.peer) / figure(&race.ours)).ln());
        format!("**{:.1}**", (logarithms.sum::<f64>() / races.len() as f64).exp())
    });
    print_row("Geometric mean", means);
}

fn print_phases(inputs: &[PathBuf], output: &Path, runs: usize) -> Outcome {
    const PHASES: [&str; 4] = ["parse", "verify", "convert", "finish"];
    print_heading("Wall time by phase, ms", &PHASES);
    for input in inputs {
        let mut readings = Vec::new();
        for _ in 0..runs {
            remove(output)?;
            let run =
                LL2MLIR.command()?.arg("--timings").arg(input).arg("-o").arg(output).output()?;
            if run.status.success() {
                readings.push(text(&run.stderr).lines().last().unwrap_or_default().to_owned());
            }
        }
        if !readings.is_empty() {
            let times = |phase| readings.iter().filter_map(move |line| time_of(line, phase));
            print_row(&name_of(input), PHASES.map(|phase| format!("{:.1}", median(times(phase)))));
        }
    }
    Ok(())
}

fn time_of(reading: &str, phase: &str) -> Option<f64> {
    reading.split_once(phase)?.1.split(',').next()?.trim().parse().ok()
}
