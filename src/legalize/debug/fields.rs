//! What the fields of debug nodes mean, beyond how they are written.

use crate::ir::{DiNode, MdId, MdValue, Metadata, Module};
use crate::vocabulary::dwarf::{macro_kind, tag};
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// A *separator* is a `DILexicalBlockFile` that only keeps equal scopes apart. Its discriminator
/// has the two high bits set, as no discriminator of LLVM's own has, and the three low bits clear,
/// as no pseudo-probe has.
const MARK: u32 = 0xC000_0000;
const MARK_MASK: u32 = MARK | 7;

pub fn separator_discriminator(number: u32) -> u32 {
    MARK | number << 3
}

/// The scope that `scope` stands for, if it is a separator; else itself.
pub fn without_separator(metadata: &Metadata<'_>, scope: MdId) -> MdId {
    let wrapped = |&id: &MdId| {
        let node = metadata.di(id).filter(|node| node.kind == DiKind::LexicalBlockFile)?;
        node.node(DiField::Scope).filter(|_| node.small(DiField::Discriminator) & MARK_MASK == MARK)
    };
    std::iter::successors(Some(scope), wrapped).last().unwrap_or(scope)
}

/// The number that an absent field stands for. `None` where even zero says something.
fn default_number(kind: DiKind, key: DiField) -> Option<u32> {
    use DiField::*;
    match (kind, key) {
        (DiKind::BasicType | DiKind::FixedPointType, Tag) => Some(tag::base_type),
        (DiKind::StringType, Tag) => Some(tag::string_type),
        (DiKind::TemplateValueParameter, Tag) => Some(tag::template_value_parameter),
        (DiKind::MacroFile, Type) => Some(macro_kind::start_file),
        (DiKind::GlobalVariable, IsDefinition) | (_, SplitDebugInlining) => Some(1),
        (_, Count | LowerBound | UpperBound | Stride | Rank | Bias | BitStride) => None,
        (_, DwarfAddressSpace | EnumKind | CoroSuspendIdx) => None,
        _ => Some(0),
    }
}

/// The value of a field, or `Null` if it only says what its absence would.
#[inline(always)]
pub fn significant(module: &Module<'_>, node: DiNode<'_>, key: DiField) -> MdValue {
    let value = match node.get(key) {
        MdValue::Node(id) if key == DiField::Scope => {
            MdValue::Node(without_separator(&module.metadata, id))
        }
        value => value,
    };
    let is_default = match value {
        MdValue::Int(number) => default_number(node.kind, key) == Some(number),
        MdValue::Text(text) => {
            let is_name = matches!(key.syntax(node.kind), FieldSyntax::Text);
            is_name && key != DiField::Source && module.texts[text].is_empty()
        }
        MdValue::Node(_) => module.metadata.tuple(value).is_some_and(<[_]>::is_empty),
        _ => false,
    };
    if is_default { MdValue::Null } else { value }
}
