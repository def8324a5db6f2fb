//! The system's allocator, tuned for a short process that grows fast.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::*;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use untuned::*;

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod untuned {
    pub use std::alloc::System as Allocator;

    pub fn tune() {}
    pub fn use_slabs() {}
    pub fn expect_growth(_: &rayon::ThreadPool, _: &[u8]) {}
}
