//! Everything specific to LLVM's intrinsics, other than `llvm.dbg.*`.
//!
//! `table` gives the signatures of LLVM 22's own intrinsics and their operations in the dialect,
//! and `targets` the signatures of all others. The upgrade of older IR, the verifier, `to_mlir`
//! and `from_mlir` all work from them.

mod check;
mod legacy;
mod mangle;
mod operation;
mod plan;
mod rewrite;
mod signature;
mod table;
mod targets;
mod upgrade;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use check::Declarations;
pub use mangle::push_type;
pub use operation::{Family, Operation, Traits};
pub use plan::{CallForm, Catalog, Dedicated, lowers_alignment};
pub use signature::{Immediate, Param, Pattern, Scheme};
pub use targets::belongs_to_target;
pub use upgrade::{retarget, upgrade};

use crate::ir::{Signature, Types};
use crate::vocabulary::release::LlvmVersion;

/// The release that `table` describes, and whose names the IR has wherever it can.
const TABLE_RELEASE: LlvmVersion = LlvmVersion(22);

/// What a release of LLVM makes of a function named `llvm.*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// An intrinsic that it has, or a name that no release knows.
    Accepted,
    /// An intrinsic that it no longer has. It upgrades a plain call when it reads one.
    Removed,
    TooNew,
    /// An intrinsic that it has at other types only.
    OtherType,
}

impl Standing {
    /// For the older releases' forms of the intrinsics in `table`, ask their rows.
    pub fn of(
        types: &Types<'_>,
        symbol: &[u8],
        signature: &Signature,
        release: LlvmVersion,
    ) -> Self {
        let name = symbol.strip_prefix(b"llvm.").unwrap_or(symbol);
        let has = |release| targets::find(name, LlvmVersion(release)).is_some();
        let is_gone = (*targets::RELEASES.start()..release.0).any(has);
        match Intrinsic::find_in(symbol, release) {
            Some(_) if is_gone && !has(release.0) => Self::Removed,
            Some(found) if found.scheme().overloads(types, signature).is_none() => Self::OtherType,
            None if (release.0..=*targets::RELEASES.end()).any(has) => Self::TooNew,
            None if is_gone => Self::Removed,
            _ => Self::Accepted,
        }
    }
}

/// One intrinsic.
#[derive(Clone, Copy, Debug)]
pub struct Intrinsic {
    /// Without `llvm.` and without type suffixes.
    pub name: &'static str,
    pub family: &'static Family,
}

type Index = FxHashMap<&'static [u8], Intrinsic>;

static BY_NAME: LazyLock<Index> =
    LazyLock::new(|| Intrinsic::all().map(|row| (row.name.as_bytes(), row)).collect());

/// Builds the tables that nearly every large module needs, for a thread that would otherwise wait.
pub fn prepare() {
    Intrinsic::find_in(b"llvm.", TABLE_RELEASE);
    targets::find(b"", TABLE_RELEASE);
}

impl Intrinsic {
    /// Every intrinsic that has an operation or belongs to no target.
    pub fn all() -> impl Iterator<Item = Self> {
        table::FAMILIES.iter().flat_map(Family::members)
    }

    /// The intrinsic of LLVM 22 that a function named `llvm.*` is, whatever its suffixes say. A
    /// target's intrinsic that never has suffixes is left out: a plain call names it in any release.
    pub fn find(symbol: &[u8]) -> Option<Self> {
        let name = symbol.strip_prefix(b"llvm.")?;
        Self::in_table(name).or_else(|| {
            targets::find(name, TABLE_RELEASE)
                .filter(|it| targets::may_have_suffixes(it.name, TABLE_RELEASE))
        })
    }

    /// The intrinsic that `release` takes `symbol` for.
    fn find_in(symbol: &[u8], release: LlvmVersion) -> Option<Self> {
        let name = symbol.strip_prefix(b"llvm.")?;
        targets::find(name, release)
            .or_else(|| Self::in_table(name).filter(|_| !belongs_to_target(symbol)))
    }

    fn in_table(name: &[u8]) -> Option<Self> {
        BY_NAME.get(name).copied().or_else(|| {
            let longest = *dotted_prefixes(name).find_map(|prefix| BY_NAME.get(prefix))?;
            longest.scheme().is_overloaded().then_some(longest)
        })
    }

    /// The intrinsic whose operation has this name in some release of MLIR.
    pub fn of_operation(name: &[u8]) -> Option<(Self, &'static Operation)> {
        static BY_OPERATION: LazyLock<Index> = LazyLock::new(|| {
            let named = |it: Intrinsic| it.rows().map(move |row| (row.name.as_bytes(), it));
            Intrinsic::all().flat_map(named).collect()
        });
        let intrinsic = *BY_OPERATION.get(name)?;
        Some((intrinsic, &intrinsic.family.operation))
    }

    pub fn scheme(self) -> &'static Scheme {
        self.family.scheme()
    }

    /// The symbol that declares it at the type `signature`; `None` if it cannot have that type.
    pub fn symbol(self, types: &Types<'_>, signature: &Signature) -> Option<Vec<u8>> {
        let mut symbol = [b"llvm.", self.name.as_bytes()].concat();
        for ty in self.scheme().overloads(types, signature)? {
            symbol.push(b'.');
            mangle::push_type(&mut symbol, types, ty);
        }
        Some(symbol)
    }
}

/// What stands before each dot of `name`, longest first.
fn dotted_prefixes(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    /// No intrinsic's name is longer, though its suffixes may make it so.
    const LONGEST_NAME: usize = 128;
    memchr::memrchr_iter(b'.', &name[..name.len().min(LONGEST_NAME)]).map(|dot| &name[..dot])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mlir::dialect::{self, Opcode, Row};
    use crate::options::MlirVersion;

    fn found(symbol: &str) -> Option<&'static str> {
        Intrinsic::find(symbol.as_bytes()).map(|intrinsic| intrinsic.name)
    }

    #[test]
    fn every_row_parses_and_has_a_name_of_its_own() {
        for row in Intrinsic::all() {
            let listed = Intrinsic::find(format!("llvm.{}", row.name).as_bytes()).unwrap();
            assert!(std::ptr::eq(listed.family, row.family), "{} is listed twice", row.name);
            for (name, _) in row.scheme().params.iter().filter_map(|param| param.attribute) {
                let has_slot = |it: &Row| it.slots.iter().any(|slot| slot.key.name() == name);
                assert!(row.rows().all(has_slot), "the operation of {} lacks {name}", row.name);
            }
        }
    }

    #[test]
    fn every_operation_has_its_intrinsic() {
        for row in dialect::rows().filter(|row| row.code == Opcode::Intrinsic) {
            assert!(Intrinsic::of_operation(row.name.as_bytes()).is_some(), "{}", row.name);
        }
    }

    /// The stock tools check the table through this file.
    #[test]
    fn the_fixture_calls_every_operation() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/intrinsics/every-row.ll");
        let fixture = std::fs::read_to_string(path).unwrap();
        for row in Intrinsic::all().filter(|row| row.row(MlirVersion::default()).is_some()) {
            assert!(fixture.contains(&format!("@llvm.{}(", row.name)), "{} is missing", row.name);
        }
    }

    #[test]
    fn the_longest_name_wins_and_only_overloads_have_suffixes() {
        assert_eq!(found("llvm.memcpy.p0.p0.i64"), Some("memcpy"));
        assert_eq!(found("llvm.memcpy.inline.p0i8.p0i8.i64"), Some("memcpy.inline"));
        assert_eq!(found("llvm.aarch64.neon.uabd.v8i8"), Some("aarch64.neon.uabd"));
        assert_eq!(found("llvm.trap.i32"), None);
        assert_eq!(found("llvm.julia.gc_preserve_begin"), None);
    }
}
