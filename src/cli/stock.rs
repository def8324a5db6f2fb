//! What it takes to stand in for `mlir-translate`: its flags, and its split input files.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args};
use memchr::memmem;

use super::expected::Strictness;
use crate::api::job::Job;
use crate::diag::Findings;
use crate::ir::Offset;
use crate::stock_conventions::Conventions;

/// LLVM's flags that are on or off take `=true` and `=false`.
trait Switch {
    fn switch(self) -> Self;
}

impl Switch for Arg {
    fn switch(self) -> Self {
        (self.action(ArgAction::Set).value_parser(BoolishValueParser::new()).value_name("BOOL"))
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .hide_possible_values(true)
    }
}

#[derive(Args, Clone, Debug, Default)]
#[command(
    next_help_heading = "In place of mlir-translate (with either of the first two, one dash is enough)"
)]
pub struct StockFlags {
    /// Translate, and print by mlir-translate's conventions
    #[arg(long)]
    import_llvm: bool,
    /// Export
    #[arg(long, conflicts_with = "import_llvm")]
    pub mlir_to_llvmir: bool,
    /// Take each part of the input between markers as a module
    #[arg(long, value_name = "MARKER", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "// -----")]
    split_input_file: Option<String>,
    /// Print this line between the outputs of two parts
    #[arg(long, value_name = "MARKER", allow_hyphen_values = true)]
    output_split_marker: Option<String>,
    /// Print locations, which hold the debug info [default: true, but false with --import-llvm]
    #[arg(long, switch())]
    mlir_print_debuginfo: Option<bool>,
    /// Print operations in the generic syntax
    #[arg(long, switch())]
    mlir_print_op_generic: Option<bool>,
    /// Show every warning, as --verbose does
    #[arg(long, switch())]
    emit_expensive_warnings: Option<bool>,
    /// Write every intrinsic as llvm.call_intrinsic
    #[arg(long, switch())]
    prefer_unregistered_intrinsics: Option<bool>,
    /// Write named structs as literal ones
    #[arg(long, switch())]
    import_structs_as_literals: Option<bool>,
    /// Leave out the members of composite debug types
    #[arg(long, switch())]
    drop_di_composite_type_elements: Option<bool>,
    /// Compare the diagnostics with the input's expected-error and expected-warning comments
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", hide_possible_values = true)]
    verify_diagnostics: Option<Strictness>,
}

impl StockFlags {
    pub fn conventions(&self) -> Conventions {
        let usual = Conventions::new(self.import_llvm);
        Conventions {
            locations: self.mlir_print_debuginfo.unwrap_or(usual.locations),
            generic_ops: self.mlir_print_op_generic == Some(true),
            prefer_unregistered_intrinsics: self.prefer_unregistered_intrinsics == Some(true),
            structs_as_literals: self.import_structs_as_literals == Some(true),
            drop_composite_elements: self.drop_di_composite_type_elements == Some(true),
            ..usual
        }
    }

    pub fn splits_input(&self) -> bool {
        self.split_input_file.is_some()
    }

    pub fn shows_every_warning(&self) -> bool {
        self.emit_expensive_warnings == Some(true)
    }

    pub fn verify_diagnostics(&self) -> Option<Strictness> {
        self.verify_diagnostics.filter(|&strictness| strictness != Strictness::Off)
    }

    /// Runs `job` on `text`, or on each of its parts. A refused part adds nothing to `out`.
    pub fn run(
        &self,
        job: &Job<'_>,
        text: &[u8],
        out: &mut (dyn Write + Send),
    ) -> io::Result<Findings> {
        let marker = self.split_input_file.as_deref().filter(|marker| !marker.is_empty());
        if marker.is_none() && self.verify_diagnostics().is_none() {
            return job.run(text, out);
        }
        let job = Job { is_last: false, ..*job };
        let markers = marker.into_iter().flat_map(|marker| memmem::find_iter(text, marker));
        let (mut all, mut start) = (Findings::default(), 0);
        for end in markers.chain([text.len()]) {
            if start > 0 {
                writeln!(out, "{}", self.output_split_marker.as_deref().unwrap_or_default())?;
            }
            let mut part = Vec::new();
            let mut findings = job.run(&text[start..end], &mut part)?;
            if !findings.has_errors() {
                out.write_all(&part)?;
            }
            findings.shift(start.try_into().unwrap_or(Offset::MAX));
            all.merge(findings);
            start = end + marker.map_or(0, str::len);
        }
        Ok(all)
    }
}

/// LLVM's tools take a long flag with one dash too. Gives each its second dash, if the arguments
/// ask for one of `mlir-translate`'s translations.
pub fn add_second_dashes(args: &mut [OsString]) {
    let selects = |arg: &OsString| {
        let name = arg.to_str().and_then(|arg| arg.strip_prefix('-')).unwrap_or_default();
        matches!(name.trim_start_matches('-'), "import-llvm" | "mlir-to-llvmir")
    };
    if !args.iter().any(selects) {
        return;
    }
    for arg in args.iter_mut().take_while(|arg| *arg != "--") {
        if matches!(arg.as_encoded_bytes(), [b'-', b'a'..=b'z', b'a'..=b'z' | b'-', ..]) {
            *arg = [OsString::from("-"), std::mem::take(arg)].into_iter().collect();
        }
    }
}
