//! What MLIR's own importer and printer show, where our records leave it unsaid.

use crate::mlir::dialect::{Absent, Key, discardable};
use crate::mlir::op::{Attr, Name, Op, OpId, Ops};
use crate::vocabulary::release::MlirVersion;
use crate::vocabulary::{Linkage, Visibility};

/// Restyles an operation that stands directly in the module.
pub fn restyle(ops: &mut Ops<'_>, root: OpId, release: MlirVersion) {
    show_implied(ops, root, release);
    number_in_order(ops, root, &mut [0; 2]);
}

/// A module without a target gets the empty triple.
pub fn show_triple(ops: &mut Ops<'_>, module: OpId) {
    let op = ops.ops[module];
    if ops.attributes_of(&op).iter().all(|it| it.key != discardable::TARGET_TRIPLE.as_bytes()) {
        ops.attributes.extend_from_within(op.attributes.range());
        let empty = ops.pool.string(&b""[..]);
        ops.annotate(discardable::TARGET_TRIPLE, empty);
        (_, ops.ops[module].attributes) = ops.claim();
    }
}

fn show_implied(ops: &mut Ops<'_>, id: OpId, release: MlirVersion) {
    let op = ops.ops[id];
    ops.properties.extend_from_within(op.properties.range());
    for slot in op.row.slots.iter().filter(|slot| slot.releases.contains(release)) {
        match slot.absent {
            _ if ops.property(&op, slot.key).is_some() => {}
            Absent::Default(value) if slot.shows_default => ops.set(slot.key, value),
            _ if slot.key == Key::DsoLocal && is_local(ops, &op) => ops.set(slot.key, Attr::Unit),
            _ => {}
        }
    }
    (ops.ops[id].properties, _) = ops.claim();
}

/// Whether a symbol's linkage or visibility says that no other object can define it.
fn is_local(ops: &Ops<'_>, symbol: &Op) -> bool {
    let word = |key| match ops.property(symbol, key)? {
        Attr::Case(cases, number) => cases.word(number).map(str::as_bytes),
        _ => None,
    };
    let linkage = word(Key::Linkage).and_then(Linkage::from_mlir);
    let visibility = word(Key::Visibility).and_then(Visibility::from_mlir);
    linkage.is_some_and(Linkage::is_local)
        || visibility.is_some_and(|it| it != Visibility::Default)
            && linkage != Some(Linkage::ExternWeak)
}

/// Names all that is within `op` as MLIR's printer does. `next` counts arguments and other values.
fn number_in_order(ops: &mut Ops<'_>, op: OpId, next: &mut [u32; 2]) {
    let take = |count: &mut u32| std::mem::replace(count, *count + 1);
    for region in ops.ops[op].regions.range() {
        for (number, at) in (0..).zip(ops.regions[region].range()) {
            let block = &mut ops.blocks[ops.layout[at]];
            block.name = Name::Number(number);
            let block = *block;
            for argument in &ops.arguments[block.arguments.range()] {
                ops.values[argument.value].name = match number {
                    0 => Name::Argument(take(&mut next[0])),
                    _ => Name::Number(take(&mut next[1])),
                };
            }
            for at in block.ops.range() {
                let inner = ops.order[at];
                for &result in &ops.lists[ops.ops[inner].results.range()] {
                    if ops.values[result].name != Name::Unused {
                        ops.values[result].name = Name::Number(take(&mut next[1]));
                    }
                }
                number_in_order(ops, inner, next);
            }
        }
    }
}
