//! The dialect's type for each of LLVM's. Both have the same index.

use rustc_hash::FxHashSet;

use crate::ir::{Arena, Entity, Module, Op, Text, Type, TypeId, Types};
use crate::mlir::op::{self, Type as Dialect};
use crate::options::Options;
use crate::vocabulary::FloatKind;
use crate::vocabulary::release::Feature;

#[inline]
pub fn ty(id: TypeId) -> op::TypeId {
    op::TypeId::new(id.index())
}

pub fn table<'m>(module: &'m Module<'_>, options: &Options) -> op::Types<'m> {
    let types = &module.types;
    let has_nameless = types.structs.items.iter().any(|named| named.name.text().is_none());
    let order = parts_first(module, has_nameless);
    let taken: FxHashSet<&[u8]> =
        types.structs.items.iter().filter_map(|it| it.name.text()).collect();
    // The empty name, then `.1`, `.2` and so on, as in `mlir-translate`.
    let fresh =
        (0u32..).map(|number| if number == 0 { String::new() } else { format!(".{number}") });
    let mut fresh = fresh.map(String::into_bytes).filter(|name| !taken.contains(&name[..]));
    let mut table = Arena::filled(Dialect::Void, types.table.len());
    for &id in &order {
        table[ty(id)] = convert(types, id, options, || fresh.next().unwrap_or_default().into());
    }
    op::Types { table, order: order.into_iter().map(ty).collect() }
}

fn convert<'m>(
    types: &'m Types<'_>,
    id: TypeId,
    options: &Options,
    fresh_name: impl FnOnce() -> Text<'m>,
) -> Dialect<'m> {
    let list = |ids: &[TypeId]| ids.iter().copied().map(ty).collect();
    match types[id] {
        // `legalize` has refused whatever uses such a type, but an unused alias may still name it.
        _ if is_lacking(types, id, options) => Dialect::Int(8),
        Type::Void => Dialect::Void,
        Type::Label => Dialect::Label,
        Type::Metadata => Dialect::Metadata,
        Type::Token => Dialect::Token,
        Type::X86Amx => Dialect::X86Amx,
        Type::Int(bits) | Type::Byte(bits) => Dialect::Int(bits),
        Type::Float(kind) => Dialect::Float(kind),
        Type::Ptr(space) => Dialect::Ptr(space),
        Type::Array { len, element } => Dialect::Array { len, element: ty(element) },
        Type::Vector { len, scalable, element } => {
            Dialect::Vector { len, scalable, element: ty(element) }
        }
        Type::Struct(ref fields) => {
            Dialect::Struct { name: None, fields: Some(list(&fields.types)), packed: fields.packed }
        }
        Type::Named(named) => {
            let (name, fields) = (types.structs[named].name.text(), types.fields(id));
            let as_literal = options.conventions.structs_as_literals && fields.is_some();
            Dialect::Struct {
                name: Some(name.map_or_else(fresh_name, Text::from)).filter(|_| !as_literal),
                fields: fields.map(|fields| list(&fields.types)),
                packed: fields.is_some_and(|fields| fields.packed),
            }
        }
        Type::Function(ref signature) => Dialect::Function {
            result: ty(signature.result),
            params: list(&signature.params),
            variadic: signature.variadic,
        },
        Type::Target(ref target) => Dialect::Target {
            name: Text::from(&*target.name),
            types: list(&target.types),
            integers: target.integers.clone(),
        },
    }
}

pub fn is_lacking(types: &Types<'_>, id: TypeId, options: &Options) -> bool {
    let has = |feature| options.mlir_version.has(feature);
    match types[id] {
        Type::X86Amx => !has(Feature::X86Amx),
        Type::Vector { element, .. } => match types[element] {
            Type::Float(FloatKind::PpcFp128) => has(Feature::BuiltinVectors),
            ref other => matches!(other, Type::Target(_)),
        },
        _ => false,
    }
}

/// Every type, each after its parts. Uses a work list, since named structs chain to any depth.
pub fn parts_first(module: &Module<'_>, by_use: bool) -> Vec<TypeId> {
    let types = &module.types;
    let mut seen: Arena<TypeId, bool> = Arena::filled(false, types.table.len());
    let (mut order, mut pending) = (Vec::with_capacity(seen.len()), Vec::new());
    let mut visit = |root: TypeId| {
        pending.push((root, false));
        while let Some((id, parts_done)) = pending.pop() {
            if parts_done {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id], true) {
                pending.push((id, true));
                pending.extend(parts(types, id).rev().map(|part| (part, false)));
            }
        }
    };
    if by_use {
        in_order_of_use(module, &mut visit);
    }
    (0..types.table.len()).map(TypeId::new).for_each(visit);
    order
}

/// Visits types as `mlir-translate` meets them, so that nameless structs get the same names.
fn in_order_of_use(module: &Module<'_>, mut visit: impl FnMut(TypeId)) {
    let (functions, others): (Vec<_>, Vec<_>) =
        module.globals.items.iter().partition(|global| global.function().is_some());
    for global in others.into_iter().chain(functions) {
        visit(global.value_type);
        for inst in global.body().iter().flat_map(|body| &body.insts.items) {
            if let Op::Alloca { element, .. } | Op::Gep { element } = inst.op {
                visit(element);
            }
            visit(inst.ty);
        }
    }
}

/// The types that `ty` is made of.
fn parts<'t>(types: &'t Types<'_>, ty: TypeId) -> impl DoubleEndedIterator<Item = TypeId> + 't {
    let (first, rest): (Option<TypeId>, &[TypeId]) = match &types[ty] {
        Type::Array { element, .. } | Type::Vector { element, .. } => (Some(*element), &[]),
        Type::Function(signature) => (Some(signature.result), &signature.params),
        Type::Target(target) => (None, &target.types),
        _ => (None, types.fields(ty).map_or(&[], |fields| &fields.types)),
    };
    first.into_iter().chain(rest.iter().copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_tables_have_the_fixed_types_in_the_same_places() {
        use op::TypeId as To;
        let from = [TypeId::VOID, TypeId::TOKEN, TypeId::PTR, TypeId::I1, TypeId::I32, TypeId::I64];
        assert_eq!(from.map(ty), [To::VOID, To::TOKEN, To::PTR, To::I1, To::I32, To::I64]);
    }
}
