//! The `ll2mlir` program.

// With the Python module, the library has declared it.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: ll2mlir::cli::Allocator = ll2mlir::cli::Allocator;

fn main() -> std::process::ExitCode {
    ll2mlir::cli::end_at_panics();
    ll2mlir::cli::run_on(std::env::args_os().collect()).into()
}
