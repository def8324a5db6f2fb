//! The `ll2mlir` program.

fn main() -> std::process::ExitCode {
    ll2mlir::cli::main()
}
