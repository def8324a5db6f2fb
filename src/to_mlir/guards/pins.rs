//! Chooses the use that keeps a stack slot in memory.

use rustc_hash::FxHashMap;

use super::address::unfolded;
use crate::ir::{Body, InstId, Module, Op};
use crate::vocabulary::release::{LlvmVersion, MlirVersion};

/// One use of each of `slots` that can keep it in memory and add no instruction. The first choice is
/// a call of an intrinsic, which exports as it was; else an access, which becomes volatile.
/// A slot that has neither stands for itself, and is guarded as a whole.
pub fn pins(
    module: &Module<'_>,
    body: &Body<'_>,
    slots: Vec<InstId>,
    release: MlirVersion,
) -> impl Iterator<Item = InstId> {
    let is_pinning = |name: &[u8]| {
        name.starts_with(b"llvm.mem")
            || name.starts_with(b"llvm.lifetime.") && markers_can_pin(release)
    };
    let mut best: FxHashMap<_, _> = slots.into_iter().map(|slot| (slot, (0, slot))).collect();
    for (id, inst) in body.insts.iter() {
        let operands = body.operands(inst);
        let (rank, addresses) = match inst.op {
            Op::Call(_) if module.intrinsic_name(operands[0]).is_some_and(is_pinning) => {
                (3, &operands[1..])
            }
            Op::Store(_) => (2, &operands[1..]),
            Op::Load(_) => (1, operands),
            _ => continue,
        };
        for slot in addresses.iter().filter_map(|&it| unfolded(module, body, it).as_inst()) {
            if let Some(known) = best.get_mut(&slot).filter(|known| known.0 < rank) {
                *known = (rank, id);
            }
        }
    }
    best.into_values().map(|(_, pin)| pin)
}

/// Before LLVM 22 a lifetime marker has a size, which only its own operation adds.
pub fn markers_can_pin(release: MlirVersion) -> bool {
    release.llvm() >= LlvmVersion(22)
}
