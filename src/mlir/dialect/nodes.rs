//! The attributes of dialects that are not metadata; those are in `mlir::metadata`.

/// `#name<first = a, second = b>`.
#[derive(Debug)]
pub struct NodeRow {
    /// Empty for a part of another attribute, which has no brackets either.
    pub name: &'static str,
    /// The last stands for any further ones too.
    pub parameters: &'static [Parameter],
    pub separator: &'static str,
}

#[derive(Debug)]
pub struct Parameter {
    /// Empty for a positional one.
    pub name: &'static str,
    /// As in [`super::Step::Bare`].
    pub is_bare: bool,
}

const fn node(name: &'static str, parameters: &'static [Parameter]) -> NodeRow {
    NodeRow { name, parameters, separator: ", " }
}

const fn whole(name: &'static str) -> Parameter {
    Parameter { name, is_bare: false }
}

const fn bare(name: &'static str) -> Parameter {
    Parameter { name, is_bare: true }
}

pub static ZERO: NodeRow = node("llvm.zero", &[]);
pub static UNDEF: NodeRow = node("llvm.undef", &[]);
pub static POISON: NodeRow = node("llvm.poison", &[]);
pub static BLOCK_TAG: NodeRow = node("llvm.blocktag", &[bare("id")]);
pub static BLOCK_ADDRESS: NodeRow = node("llvm.blockaddress", &[whole("function"), bare("tag")]);
pub static CONSTANT_RANGE: NodeRow = node("llvm.constant_range", &[whole(""), bare("")]);
pub static DEREFERENCEABLE: NodeRow =
    node("llvm.dereferenceable", &[bare("bytes"), whole("mayBeNull")]);
pub static MMRA_TAG: NodeRow = NodeRow { separator: ":", ..node("llvm.mmra_tag", &[whole("")]) };
pub static TARGET_FEATURES: NodeRow = node("llvm.target_features", &[whole("")]);
pub static VEC_TYPE_HINT: NodeRow =
    node("llvm.vec_type_hint", &[whole("hint"), whole("is_signed")]);
pub static VSCALE_RANGE: NodeRow =
    node("llvm.vscale_range", &[whole("minRange"), whole("maxRange")]);
/// The last three are there from MLIR 22 on.
pub static MEMORY_EFFECTS: NodeRow = node(
    "llvm.memory_effects",
    &[
        bare("other"),
        bare("argMem"),
        bare("inaccessibleMem"),
        bare("errnoMem"),
        bare("targetMem0"),
        bare("targetMem1"),
    ],
);
pub static DENORMAL_FPENV: NodeRow = node(
    "llvm.denormal_fpenv",
    &[
        bare("default_output_mode"),
        bare("default_input_mode"),
        bare("float_output_mode"),
        bare("float_input_mode"),
    ],
);

/// The operands of `llvm.named_metadata`.
pub static MD_NODE: NodeRow = node("llvm.md_node", &[whole("")]);
pub static MD_STRING: NodeRow = node("llvm.md_string", &[whole("")]);
pub static MD_CONSTANT: NodeRow = node("llvm.md_const", &[whole("")]);
pub static MD_FUNCTION: NodeRow = node("llvm.md_func", &[whole("")]);

pub static LAYOUT: NodeRow = node("dlti.dl_spec", &[whole("")]);
pub static LAYOUT_ENTRY: NodeRow = node("dlti.dl_entry", &[whole("")]);
pub static SHORT_LAYOUT_ENTRY: NodeRow = NodeRow { separator: " = ", ..node("", &[whole("")]) };
pub static FUNCTION_POINTER_ALIGNMENT: NodeRow =
    node("dlti.function_pointer_alignment", &[bare(""), whole("function_dependent")]);
