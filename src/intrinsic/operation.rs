//! What a row of the table can say: a family of intrinsics, and how they become operations.

use std::sync::OnceLock;

use super::{Intrinsic, Scheme, belongs_to_target, legacy};
use crate::mlir::dialect::{self, Row};
use crate::vocabulary::release::{LlvmVersion, MlirVersion, Releases};

/// Intrinsics that differ only in name.
#[derive(Debug)]
pub struct Family {
    /// In the notation of [`super::signature`].
    pub signature: &'static str,
    /// Separated by white space.
    names: &'static str,
    /// The first release that has them, under these names or former ones.
    pub since: LlvmVersion,
    pub operation: Operation,
    scheme: OnceLock<Scheme>,
}

/// What an operation's row in the dialect table does not say of the call that it stands for.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    traits: Traits,
    /// An argument that must not be a vector, in these releases.
    pub scalar_argument: Option<(usize, Releases)>,
    /// The argument whose `align` is the operation's `alignment`.
    pub aligned_argument: Option<usize>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// MLIR's passes rely on the operation, so no hint is worth giving it up.
        const FOR_PASSES = 1 << 0;
        /// It has a result even where LLVM has none.
        const VOID_RESULT = 1 << 1;
        /// The exporter marks its call `strictfp`.
        const STRICT_FP = 1 << 2;
        /// The intrinsic took a size too before LLVM 22.
        const ONCE_SIZED = 1 << 3;
    }
}

impl Operation {
    pub fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether the intrinsic had another signature in `release`, which only the operation hides.
    pub fn had_other_signature(&self, release: LlvmVersion) -> bool {
        release < LlvmVersion(22)
            && (self.aligned_argument.is_some()
                || self.has(Traits::VOID_RESULT | Traits::ONCE_SIZED))
    }
}

/// The builders that the table is written with.
impl Family {
    pub(super) const fn new(signature: &'static str, names: &'static str) -> Self {
        let operation =
            Operation { traits: Traits::empty(), scalar_argument: None, aligned_argument: None };
        Self { signature, names, since: LlvmVersion(0), operation, scheme: OnceLock::new() }
    }

    pub(super) const fn since(mut self, release: u32) -> Self {
        self.since = LlvmVersion(release);
        self
    }

    pub(super) const fn with(mut self, traits: Traits) -> Self {
        self.operation.traits = self.operation.traits.union(traits);
        self
    }

    pub(super) const fn scalar(mut self, argument: usize, releases: Releases) -> Self {
        self.operation.scalar_argument = Some((argument, releases));
        self
    }

    pub(super) const fn aligned(mut self, argument: usize) -> Self {
        self.operation.aligned_argument = Some(argument);
        self
    }
}

impl Family {
    pub(super) fn members(&'static self) -> impl Iterator<Item = Intrinsic> {
        self.names.split_ascii_whitespace().map(move |name| Intrinsic { name, family: self })
    }

    pub(super) fn scheme(&self) -> &Scheme {
        self.scheme.get_or_init(|| Scheme::parse(self.signature))
    }
}

impl Intrinsic {
    /// Its name in the LLVM of `version`.
    pub fn name_in(self, version: MlirVersion) -> &'static str {
        legacy::former_name(self.name.as_bytes(), version).unwrap_or(self.name)
    }

    /// Its operation, if `version` has one. That of a target's intrinsic is in the target's dialect.
    pub fn row(self, version: MlirVersion) -> Option<&'static Row> {
        row_of(self.name_in(version)).filter(|row| row.releases.contains(version))
    }

    /// Its operation in each release that has one.
    pub(super) fn rows(self) -> impl Iterator<Item = &'static Row> {
        let today = row_of(self.name);
        MlirVersion::ALL.iter().filter_map(move |&version| {
            let former = legacy::former_name(self.name.as_bytes(), version);
            former.map_or(today, row_of).filter(|row| row.releases.contains(version))
        })
    }
}

/// The operation for the intrinsic that LLVM calls `llvm.<name>`.
fn row_of(name: &str) -> Option<&'static Row> {
    let name = match belongs_to_target(["llvm.", name].concat().as_bytes()) {
        true => name.replace('_', "."),
        false => [dialect::INTRINSIC_PREFIX, &name.replace('_', "")].concat(),
    };
    dialect::find(name.as_bytes())
}
