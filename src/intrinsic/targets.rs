//! The intrinsics of targets, as far as naming them takes a table.
//!
//! `targets.txt` lists those whose names have type suffixes. Each paragraph is the first release
//! of LLVM that has them, the positions of their overloaded types, and the names.
//! `tests/tools/target-intrinsics.py` makes it from LLVM's own definitions.

use std::sync::LazyLock;

use super::{Family, Index};
use crate::options::MlirVersion;

const TARGETS: &str = "aarch64 amdgcn arm bpf dx hexagon loongarch mips nvvm ppc r600 riscv s390 \
                       spv ve wasm x86 xcore";

pub(super) static FAMILIES: LazyLock<Vec<Family>> =
    LazyLock::new(|| include_str!("targets.txt").split("\n\n").filter_map(family).collect());

pub(super) static BY_NAME: LazyLock<Index> = LazyLock::new(|| {
    FAMILIES.iter().flat_map(Family::members).map(|row| (row.name.as_bytes(), row)).collect()
});

fn family(paragraph: &'static str) -> Option<Family> {
    let (heading, names) = paragraph.split_once('\n')?;
    let (release, signature) = heading.split_once(' ')?;
    let since = match release {
        "19" => MlirVersion::V19,
        "20" => MlirVersion::V20,
        "21" => MlirVersion::V21,
        _ => MlirVersion::V22,
    };
    Some(Family::new(signature, names).since(since))
}

/// Whether a function named `llvm.*` is in the namespace of one of LLVM's targets.
pub fn belongs_to_target(symbol: &[u8]) -> bool {
    let namespace = symbol.split(|&byte| byte == b'.').nth(1);
    TARGETS.split(' ').any(|target| Some(target.as_bytes()) == namespace)
}
