//! The debug info that is part of a BPF program: libbpf and the kernel read it, as BTF.

use crate::ir::{DiNode, Module};
use crate::vocabulary::DiField;

pub fn is_written(module: &Module<'_>) -> bool {
    module.target().is("bpf")
}

/// The kernel refuses all of BTF if one name is no identifier.
pub fn make_identifier(name: &mut [u8]) {
    name.iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()).for_each(|byte| *byte = b'_');
}

/// The verifier reads tags, and refuses a function whose parameters have no names.
pub fn needs_field(module: &Module<'_>, node: DiNode<'_>, field: DiField) -> bool {
    let lists_parameter = || {
        let items = module.metadata.tuple(node.get(field)).unwrap_or_default().iter();
        let mut items = items.filter_map(|it| module.metadata.di(it.as_node()?));
        node.node(DiField::Unit).is_some() && items.any(|it| it.small(DiField::Arg) > 0)
    };
    is_written(module) && (field == DiField::Annotations || lists_parameter())
}

/// libbpf's `__ulong` keeps a map's setting in an enumerator, and a kernel option may be a tristate.
pub fn needs_enumerator(module: &Module<'_>, enumerator: DiNode<'_>) -> bool {
    let name = module.md_text(enumerator.get(DiField::Name)).unwrap_or_default();
    is_written(module) && (name.starts_with(b"__unique_value") || name == b"TRI_MODULE")
}
