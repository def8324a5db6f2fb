//! The fields of debug nodes, with defaults taken out.

use smallvec::SmallVec;

use crate::ir::{DiNode, Location, MdId, MdValue, Module, sign_extend};
use crate::legalize::debug::fields::{significant, without_separator};
use crate::vocabulary::dwarf::op;
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// A field of a debug node or of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Di(DiKind, DiField),
    Location(&'static str),
}

impl Key {
    pub fn ll(self) -> &'static str {
        match self {
            Self::Di(_, field) => field.ll(),
            Self::Location(name) => name,
        }
    }
}

/// The fields that either of two nodes has, each with both values.
pub type FieldPairs = SmallVec<[(Key, MdValue, MdValue); 16]>;

/// Looks through the blocks that a translation adds to keep equal scopes apart.
fn scope(module: &Module<'_>, id: MdId) -> MdValue {
    MdValue::Node(without_separator(&module.metadata, id))
}

/// The number that a size or bound is, in any of its spellings.
pub fn number(module: &Module<'_>, key: Key, value: MdValue) -> Option<i128> {
    let Key::Di(kind, field) = key else { return None };
    match value {
        _ if !matches!(field.syntax(kind), FieldSyntax::IntOrNode) => None,
        MdValue::Expr(id) if kind == DiKind::GenericSubrange => {
            match *module.metadata.expressions[id] {
                [operation, bits] if operation == u64::from(op::OP_consts) => {
                    Some((bits as i64).into())
                }
                _ => None,
            }
        }
        MdValue::Const(id) => {
            let constant = &module.constants[id];
            Some(sign_extend(constant.as_int()?, module.types.int_bits(constant.ty)?).into())
        }
        _ => module.md_int(value),
    }
}

/// Both nodes are of one kind.
pub fn of_nodes(modules: [&Module<'_>; 2], [old, new]: [DiNode<'_>; 2]) -> FieldPairs {
    let only_new = new.fields.iter().filter(|it| old.fields.iter().all(|own| own.key != it.key));
    let both = |key| {
        let values = (significant(modules[0], old, key), significant(modules[1], new, key));
        (Key::Di(old.kind, key), values.0, values.1)
    };
    old.fields.iter().chain(only_new).map(|field| both(field.key)).collect()
}

pub fn of_locations(modules: [&Module<'_>; 2], [old, new]: [&Location; 2]) -> FieldPairs {
    let values = |module, location: &Location| {
        let number = |number: u32| if number == 0 { MdValue::Null } else { MdValue::Int(number) };
        [
            ("line", number(location.line)),
            ("column", number(location.column.into())),
            ("scope", scope(module, location.scope)),
            ("inlinedAt", location.inlined_at.map_or(MdValue::Null, MdValue::Node)),
            ("isImplicitCode", number(location.is_implicit_code.into())),
            ("atomGroup", number(location.atom_group)),
            ("atomRank", number(location.atom_rank.into())),
        ]
    };
    let both = values(modules[0], old).into_iter().zip(values(modules[1], new));
    both.map(|((name, old), (_, new))| (Key::Location(name), old, new)).collect()
}
