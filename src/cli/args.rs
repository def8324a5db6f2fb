//! The arguments, whose doc comments are the text of `--help` and of the manual page.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};

use super::stock::{StockFlags, add_second_dashes};
use super::terminal::Format;
use crate::diag::policy::Rule;
use crate::options::{DebugPlacement, Ignore, MlirVersion, Options, Pass, Unsupported};

const AFTER_HELP: &str = "\
Examples:
  ll2mlir in.ll -o out.mlir                       Translate one file
  clang -S -emit-llvm -g -o - a.c | ll2mlir       Translate from a pipe
  ll2mlir ir/ --out-dir mlir/ --report loss.json  Translate a tree, and list every loss
  ll2mlir in.ll --deny dropped-intrinsic          Fail if a debug record is dropped
  ll2mlir roundtrip ir/                           Check that modules survive the trip
  ll2mlir --import-llvm -split-input-file t.ll    Stand in for mlir-translate

Exit status:
  0  Done
  1  The input was refused, or a check failed
  2  Wrong usage, or an I/O error";

/// Translates LLVM IR, as text or bitcode, to MLIR's LLVM dialect and back, and reports every loss
#[derive(Parser)]
#[command(name = "ll2mlir", version, after_help = AFTER_HELP, args_override_self = true)]
#[command(override_usage = "ll2mlir [OPTIONS] [INPUT] [-o FILE]
       ll2mlir [OPTIONS] INPUT... --out-dir DIR
       ll2mlir COMMAND [OPTIONS] ...")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub files: Files,
    #[command(flatten)]
    pub translation: Translation,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub stock: StockFlags,
}

impl Cli {
    /// Exits after `--help`, `--version` or wrong usage.
    pub fn from_args(mut args: Vec<OsString>) -> Self {
        add_second_dashes(&mut args);
        let mut matches = Self::command().get_matches_from(&args);
        // Options that come before a command's name are the command's own.
        if let Some(name) = matches.subcommand_name()
            && let Some(index @ 1..) = args.iter().skip(1).position(|arg| arg == name)
        {
            args[1..=index + 1].rotate_right(1);
            matches = Self::command().get_matches_from(&args);
        }
        let parsed = Self::from_arg_matches_mut(&mut matches).and_then(Self::checked);
        parsed.unwrap_or_else(|error| error.exit())
    }

    /// Refuses options that cannot go together.
    pub fn checked(self) -> Result<Self, clap::Error> {
        let (translation, is_round_trip) = match &self.command {
            Some(Command::Roundtrip { translation, .. }) => (translation, true),
            _ => (&self.translation, false),
        };
        let options =
            Options { conventions: self.stock.conventions(), ..translation.clone().into() };
        let splits = (options.emit_bytecode && self.stock.splits_input())
            .then_some("--emit-bytecode cannot split its input: a file of bytecode is one module");
        match options.conflict(is_round_trip).or(splits) {
            Some(why) => Err(Self::command().error(ErrorKind::ArgumentConflict, why)),
            None => Ok(self),
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Parse and check LLVM IR, and write nothing
    Verify {
        /// Files, or folders of .ll files; - is standard input
        #[arg(value_name = "INPUT", default_value = "-")]
        inputs: Vec<PathBuf>,
    },
    /// Translate MLIR's LLVM dialect back to LLVM IR
    Export(Files),
    /// Compare two modules, or two folders of them, by structure, not by names or numbering
    #[command(after_help = "Exit status: 0 if they are the same, 1 if they differ, 2 on trouble.")]
    Diff {
        /// LLVM IR or MLIR before a change, or a folder; - is standard input
        old: PathBuf,
        /// The same after it
        new: PathBuf,
        /// What not to compare, separated by commas
        #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = one_of([
            ("debug-info", Ignore::DebugInfo),
            ("hints", Ignore::Hints),
        ]))]
        ignore: Vec<Ignore>,
    },
    /// Check that LLVM IR comes back from MLIR with no difference that was not reported
    Roundtrip {
        /// Files, or folders of .ll files; - is standard input
        #[arg(value_name = "INPUT", default_value = "-")]
        inputs: Vec<PathBuf>,
        /// Fail on a reported difference too
        #[arg(long)]
        strict: bool,
        /// Come back through this command, such as "mlir-translate --mlir-to-llvmir"
        ///
        /// It is split into words as a shell would, and run without one. It gets MLIR on its
        /// standard input and must print LLVM IR.
        #[arg(long, value_name = "COMMAND")]
        exporter: Option<String>,
        #[command(flatten)]
        translation: Translation,
    },
    /// Run passes on LLVM IR, and write LLVM IR 22
    Opt {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        preparation: Preparation,
    },
    /// Draw a function's blocks, dominator tree and moved debug records, as DOT
    Graph {
        /// A file of LLVM IR; - is standard input
        #[arg(default_value = "-")]
        input: PathBuf,
        /// The function to draw, by its linkage name or its name in the source
        #[arg(long, value_name = "NAME")]
        function: String,
        /// Where to write; - is standard output
        #[arg(short, long, value_name = "FILE", default_value = "-")]
        output: PathBuf,
        #[command(flatten)]
        passes: Passes,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell to write for
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man {
        /// Write it here instead, with a page for each command
        #[arg(long, value_name = "DIR")]
        out_dir: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Files {
    /// A file, or with --out-dir any files and folders; - is standard input
    #[arg(value_name = "INPUT", default_value = "-")]
    pub inputs: Vec<PathBuf>,
    /// Where to write; - is standard output
    #[arg(short, long, alias = "o", value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
    /// Write one file here for each input, keeping the tree under each folder
    #[arg(long, value_name = "DIR", conflicts_with = "output")]
    pub out_dir: Option<PathBuf>,
}

#[derive(Args, Clone)]
pub struct Passes {
    /// Passes to run first, in order, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = one_of([
        ("mem2reg", Pass::Mem2Reg),
        ("sroa", Pass::Sroa),
        ("argpromotion", Pass::ArgPromotion),
        ("jump-threading", Pass::JumpThreading),
        ("speculative-execution", Pass::SpeculativeExecution),
    ]))]
    passes: Vec<Pass>,
    /// Keep debug records in place, or put each after its operand as mlir-translate does
    #[arg(long, value_name = "WHERE", default_value = "keep", value_parser = one_of([
        ("keep", DebugPlacement::Keep),
        ("operand", DebugPlacement::Operand),
    ]))]
    debug_placement: DebugPlacement,
}

impl From<Passes> for Options {
    fn from(Passes { passes, debug_placement }: Passes) -> Self {
        Self { passes, debug_placement, ..Self::default() }
    }
}

#[derive(Args, Clone)]
pub struct Preparation {
    /// Only this function and what it needs, by linkage name or name in the source; can be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    #[command(flatten)]
    passes: Passes,
}

impl From<Preparation> for Options {
    fn from(Preparation { function, passes }: Preparation) -> Self {
        Self { functions: function, ..passes.into() }
    }
}

#[derive(Args, Clone)]
pub struct Translation {
    /// The release of MLIR that will read the output
    #[arg(long, value_name = "N", default_value = "22", value_parser = one_of([
        ("19", MlirVersion::V19),
        ("20", MlirVersion::V20),
        ("21", MlirVersion::V21),
        ("22", MlirVersion::V22),
        ("23", MlirVersion::V23),
    ]))]
    mlir_version: MlirVersion,
    /// Leave out dlti.dl_spec, for a consumer that does not load that dialect
    #[arg(long)]
    no_dlti: bool,
    /// Refuse a module with a function that MLIR cannot hold, or only declare that function
    #[arg(long, value_name = "ACTION", default_value = "error", value_parser = one_of([
        ("error", Unsupported::Error),
        ("declare", Unsupported::Declare),
    ]))]
    unsupported: Unsupported,
    /// Write func, arith, math, cf and scf where they can say the same; --verbose says what stays
    #[arg(long)]
    raise: bool,
    /// Write MLIR's bytecode, which MLIR loads faster than text
    #[arg(long)]
    emit_bytecode: bool,
    /// Carry all that the dialect cannot hold; `export` restores it
    #[arg(long)]
    lossless: bool,
    #[command(flatten)]
    preparation: Preparation,
}

impl From<Translation> for Options {
    fn from(
        Translation {
            mlir_version,
            no_dlti,
            unsupported,
            raise,
            emit_bytecode,
            lossless,
            preparation,
        }: Translation,
    ) -> Self {
        Self {
            mlir_version,
            no_dlti,
            unsupported,
            raise,
            emit_bytecode,
            lossless,
            ..preparation.into()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "For every command")]
pub struct Common {
    /// Write every diagnostic and loss here, as JSON; - is standard output
    #[arg(long, global = true, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Make a warning an error; `warnings` means all of them, and CODE=WHAT one kind of loss
    #[arg(long, global = true, value_name = "CODE", value_delimiter = ',')]
    pub deny: Vec<Rule>,
    /// Silence a warning, or accept a loss of meaning; takes what --deny takes
    #[arg(long, global = true, value_name = "CODE", value_delimiter = ',')]
    pub allow: Vec<Rule>,
    /// Deny only what this earlier --report does not have
    #[arg(long, global = true, value_name = "REPORT")]
    pub baseline: Option<PathBuf>,
    /// Show every diagnostic, not only the first few of each kind
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// How diagnostics are laid out
    #[arg(long, global = true, value_name = "FORMAT", default_value = "auto")]
    pub diagnostics: Format,
    /// When to use colour; auto means on a terminal, unless NO_COLOR is set
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Say how long each phase took, for a run on one file
    #[arg(long, global = true)]
    pub timings: bool,
    /// How many threads to use [default: one for each core, up to 16]
    #[arg(short, long, global = true, value_name = "N")]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    table: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(table.map(|(word, _)| word)).map(move |word| {
        table.iter().find(|row| row.0 == word).expect("clap lets only these words through").1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }
}
