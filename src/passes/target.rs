//! What the target and the ABI forbid the passes.

use crate::ir::{Attribute, GlobalId, Module};

/// The attributes that choose the registers in which a function takes its arguments.
const ABI_ATTRIBUTES: [&[u8]; 4] =
    [b"target-cpu", b"target-features", b"target-abi", b"use-soft-float"];

/// Whether threads run in step, so that the blocks where they meet again are part of the program.
pub fn is_divergent(module: &Module<'_>) -> bool {
    module.target().is_divergent()
}

/// How many 64-bit arguments a call can have, on a target that passes none on the stack.
pub fn argument_limit(module: &Module<'_>) -> Option<u64> {
    module.target().is("bpf").then_some(5)
}

/// Whether two functions expect an argument of any type in the same place.
pub fn share_abi(module: &Module<'_>, a: GlobalId, b: GlobalId) -> bool {
    let choices = |id: GlobalId| {
        let function = module.globals[id].function().into_iter();
        let sets = function.map(|function| module.attributes[function.attributes].function);
        let is_choice = |attribute: &&Attribute<'_>| ABI_ATTRIBUTES.contains(&attribute.name());
        sets.flat_map(|set| &module.attributes[set]).filter(is_choice)
    };
    choices(a).eq(choices(b))
}
