//! Makes a `func.func` of an `llvm.func`.
//!
//! What `func.func` has no property for becomes a discardable attribute, under the name from which
//! the release's own lowering makes that property again.

use super::Raiser;
use crate::ir::GlobalId;
use crate::mlir::dialect::{Key, raised};
use crate::mlir::op::{Attr, Op, OpId, Ops, Pool, Tables, Type, TypeId};
use crate::vocabulary::AttrKind;
use crate::vocabulary::release::MlirVersion;

const OPTIMIZE_NONE: Key = Key::function_attr("optimize_none");

pub fn rewrite<'a>(
    raiser: &Raiser<'_>,
    id: GlobalId,
    ops: &mut Ops<'a>,
    root: OpId,
    tables: &Tables<'a>,
) {
    let old = ops.ops[root];
    let qualifies = raiser.release >= MlirVersion::V23;
    let mut passthrough = ops.property(&old, Key::Passthrough);
    let mut passed = Vec::new();
    for at in old.properties.range() {
        match ops.properties[at] {
            (Key::FunctionType, Attr::Type(ty)) => {
                let ty = mapping(&mut ops.pool, tables, ty);
                ops.set(Key::FunctionType, Attr::Type(ty));
            }
            (Key::Passthrough, _) => {}
            // MLIR 22 does not lower `no_inline`, without which `optimize_none` is invalid.
            (Key::NO_INLINE, _) if !qualifies => passed.push(AttrKind::NoInline),
            (OPTIMIZE_NONE, _) if !qualifies => passed.push(AttrKind::OptimizeNone),
            (key, value) if key != Key::NO_INLINE && raised::FUNC.has(key, raiser.release) => {
                ops.set(key, value)
            }
            (key, value) if qualifies || key == Key::Linkage => {
                ops.annotate(raised::qualified_name(key), value)
            }
            (key, value) => ops.annotate(key.name(), value),
        }
    }
    if !passed.is_empty() {
        let others = passthrough.map(|it| own_copy(&mut ops.pool, tables, it, false));
        let mut items = ops.pool.items_of(others).to_vec();
        items.extend(passed.iter().map(|kind| ops.pool.string(kind.ll().as_bytes())));
        passthrough = Some(ops.pool.array(items));
    }
    let name =
        if qualifies { raised::qualified_name(Key::Passthrough) } else { Key::Passthrough.name() };
    passthrough.into_iter().for_each(|value| ops.annotate(name, value));

    let is_declaration = ops.regions_of(&old).all(<[_]>::is_empty);
    if is_declaration && ops.property(&old, Key::SymVisibility).is_none() {
        let private = ops.pool.string(&b"private"[..]);
        ops.set(Key::SymVisibility, private);
    }
    if ops.property(&old, Key::NO_INLINE).is_some() || raiser.symbols.needs_care(id) {
        ops.set(Key::NO_INLINE, Attr::Unit);
    }
    ops.attributes.extend_from_within(old.attributes.range());
    let (properties, attributes) = ops.claim();
    ops.ops[root] = Op { row: &raised::FUNC, properties, attributes, ..old };
}

/// The builtin type for a function type of the LLVM dialect.
fn mapping<'a>(pool: &mut Pool<'a>, tables: &Tables<'a>, ty: TypeId) -> TypeId {
    let Type::Function { result, ref params, .. } = *pool.type_at(tables, ty) else { return ty };
    let results = Some(result).filter(|&result| result != TypeId::VOID).into_iter().collect();
    pool.new_type(tables, Type::Mapping { inputs: params.clone(), results })
}

/// Strings, and arrays of them, as `pool`'s own. `is_shared` says that `attr` is of the tables.
fn own_copy<'a>(pool: &mut Pool<'a>, tables: &Tables<'a>, attr: Attr, is_shared: bool) -> Attr {
    match attr {
        Attr::Shared(id) => own_copy(pool, tables, tables.shared[id].value, true),
        Attr::String(text) if is_shared => pool.string(tables.pool.texts[text].clone()),
        Attr::Array(items) if is_shared => {
            let items = tables.pool.items[items.range()].iter();
            let items = Vec::from_iter(items.map(|&item| own_copy(pool, tables, item, true)));
            pool.array(items)
        }
        _ => attr,
    }
}
