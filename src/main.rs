//! The `ll2mlir` program.

fn main() -> std::process::ExitCode {
    ll2mlir::cli::end_at_panics();
    ll2mlir::cli::run_on(std::env::args_os().collect()).into()
}
