//! What the generic form of an operation has, and its record leaves to the table.

use smallvec::SmallVec;

use super::{Absent, Key};
use crate::mlir::op::{Attr, Op, Ops, ValueId};
use crate::stable_sort::Arrange;
use crate::vocabulary::release::MlirVersion;

pub enum Property {
    Given(Attr),
    Default(Attr),
    /// An `array<i32>` that says how the operands divide.
    Sizes(SmallVec<[u32; 4]>),
}

impl Ops<'_> {
    pub fn name_of(&self, op: &Op) -> &[u8] {
        match self.property(op, Key::OperationName) {
            Some(Attr::String(name)) => &self.pool.texts[name],
            _ => op.row.name.as_bytes(),
        }
    }

    /// The operation's own operands, and those of its bundles.
    #[inline(always)]
    pub fn split_operands(&self, op: &Op) -> (&[ValueId], &[ValueId]) {
        let bundled: i64 = self.pool.ints_of(self.property(op, Key::BundleSizes)).iter().sum();
        self.list(op.operands).split_at(op.operands.len as usize - bundled as usize)
    }

    /// Its own operands, then what goes to each successor, then the bundles.
    pub fn all_operands(&self, op: &Op) -> SmallVec<[ValueId; 8]> {
        let (own, bundled) = self.split_operands(op);
        let passed = self.successors_of(op).iter().flat_map(|to| self.list(to.operands));
        own.iter().chain(passed).chain(bundled).copied().collect()
    }

    /// The properties as MLIR holds them, sorted by name.
    pub fn all_properties(&self, op: &Op, release: MlirVersion) -> SmallVec<[(Key, Property); 8]> {
        let given = self.properties_of(op).iter().filter(|given| given.0 != Key::OperationName);
        let mut all: SmallVec<_> = given.map(|&(key, it)| (key, Property::Given(it))).collect();
        let passed = || self.successors_of(op).iter().map(|to| to.operands.len);
        for slot in op.row.slots.iter().filter(|slot| slot.releases.contains(release)) {
            let property = match slot.absent {
                Absent::Nothing => continue,
                _ if self.property(op, slot.key).is_some() => continue,
                Absent::Default(value) => Property::Default(value),
                Absent::SuccessorSegments(first) => Property::Sizes(passed().skip(first).collect()),
                Absent::Segments => {
                    let (own, bundled) = self.split_operands(op);
                    let mut sizes = SmallVec::from_slice(&[own.len() as u32]);
                    if op.row.has(Key::CaseSegments, release) {
                        sizes.extend(passed().take(1).chain([passed().skip(1).sum()]));
                    } else {
                        sizes.extend(passed());
                    }
                    sizes.extend(
                        op.row.has(Key::BundleSizes, release).then_some(bundled.len() as u32),
                    );
                    Property::Sizes(sizes)
                }
            };
            all.push((slot.key, property));
        }
        all.arrange_by_key(|(key, _): &(Key, Property)| key.name());
        all
    }
}
