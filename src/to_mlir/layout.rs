//! The data layout, twice: whole for the exporter, and as `dlti` entries for MLIR's passes.

use indexmap::IndexMap;

use super::context::Context;
use crate::mlir::dialect::{discardable, layout_key, nodes};
use crate::mlir::op::{Attr, Ops, Pool, Type, TypeId};
use crate::vocabulary::FloatKind;
use crate::vocabulary::release::Feature;

/// What LLVM assumes where the string is silent, as far as `dlti` can say it.
const DEFAULTS: &str = "e-p:64:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-f16:16-f64:64-f128:128";

/// What an entry is about.
#[derive(PartialEq, Eq, Hash)]
enum Topic {
    Type(Type<'static>),
    Named(&'static str),
}

/// Gives the module's operation the attributes for its layout.
pub fn annotate<'c>(ops: &mut Ops<'c>, cx: &Context<'c>) {
    let layout = cx.module.data_layout.as_deref().filter(|layout| !layout.is_empty());
    if !cx.options.no_dlti && (layout.is_some() || cx.conventions.default_layout) {
        let text = str::from_utf8(layout.unwrap_or_default()).unwrap_or_default();
        let spec = specification(&mut ops.pool, cx, text);
        ops.annotate(discardable::DL_SPEC, spec);
    }
    if let Some(layout) = layout {
        let layout = ops.pool.string(layout);
        ops.annotate(discardable::DATA_LAYOUT, layout);
    }
}

fn specification<'c>(pool: &mut Pool<'c>, cx: &Context<'c>, text: &'c str) -> Attr {
    // A later specification overrides an earlier one, and types come before named keys.
    let mut entries: IndexMap<Topic, Attr> =
        text.split('-').filter_map(|spec| entry(pool, cx, spec)).collect();
    for (topic, value) in DEFAULTS.split('-').filter_map(|spec| entry(pool, cx, spec)) {
        entries.entry(topic).or_insert(value);
    }
    entries.sort_by_cached_key(|topic, _| matches!(topic, Topic::Named(_)));
    let row = if cx.has(Feature::ShortLayoutEntries) {
        &nodes::SHORT_LAYOUT_ENTRY
    } else {
        &nodes::LAYOUT_ENTRY
    };
    let entries = entries.into_iter().map(|(topic, value)| {
        let key = match topic {
            Topic::Type(ty) => Attr::Type(pool.new_type(&cx.tables, ty)),
            Topic::Named(name) => pool.string(name.as_bytes()),
        };
        pool.node(row, [key, value])
    });
    let entries: Vec<Attr> = entries.collect();
    pool.node(&nodes::LAYOUT, entries)
}

/// The entry for one specification, such as `i64:64`; `None` if `dlti` has none.
fn entry<'c>(pool: &mut Pool<'c>, cx: &Context<'c>, spec: &'c str) -> Option<(Topic, Attr)> {
    let (letters, rest) =
        spec.split_at(spec.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(spec.len()));
    let named = |name, value| Some((Topic::Named(name), value));
    let newer = cx.has(Feature::MoreLayoutEntries);
    if letters == "m" && newer {
        let mode = rest.strip_prefix(':').filter(|mode| mode.chars().all(char::is_alphabetic))?;
        return named(layout_key::MANGLING_MODE, pool.string(mode.as_bytes()));
    }
    let number = |field: &str| if field.is_empty() { Some(0) } else { field.parse().ok() };
    let numbers = rest.split(':').map(number).collect::<Option<Vec<u32>>>()?;
    let (ty, sizes) = match (letters, &numbers[..]) {
        ("e", _) => return named(layout_key::ENDIANNESS, pool.string(&b"little"[..])),
        ("E", _) => return named(layout_key::ENDIANNESS, pool.string(&b"big"[..])),
        ("S", &[bits @ (1..)]) => {
            return named(layout_key::STACK_ALIGNMENT, Attr::Int(bits.into(), TypeId::I64));
        }
        ("A" | "G" | "P", &[space @ (1..)]) => {
            let space = Attr::Int(space.into(), pool.new_type(&cx.tables, Type::Unsigned(64)));
            return match letters {
                "A" => named(layout_key::ALLOCA_MEMORY_SPACE, space),
                "G" => named(layout_key::GLOBAL_MEMORY_SPACE, space),
                _ => named(layout_key::PROGRAM_MEMORY_SPACE, space),
            };
        }
        ("n", widths) if newer => {
            return named(
                layout_key::LEGAL_INT_WIDTHS,
                pool.ints(TypeId::I32, widths.iter().map(|&it| it.into())),
            );
        }
        ("Fi" | "Fn", &[bits]) if newer => {
            let values = [Attr::U64(bits.into()), Attr::Bool(letters == "Fn")];
            return named(
                layout_key::FUNCTION_POINTER_ALIGNMENT,
                pool.node(&nodes::FUNCTION_POINTER_ALIGNMENT, values),
            );
        }
        ("p", &[space, size, abi, ref more @ ..]) => {
            let (preferred, index) = (more.first().unwrap_or(&abi), more.get(1).unwrap_or(&size));
            (Type::Ptr(space), vec![size, abi, *preferred, *index])
        }
        ("i" | "f", &[width, abi, ref more @ ..]) => {
            let float = || FloatKind::from_mlir(format!("f{width}").as_bytes()).map(Type::Float);
            let ty = if letters == "i" { Type::Int(width) } else { float()? };
            (ty, vec![abi, *more.first().unwrap_or(&abi)])
        }
        _ => return None,
    };
    Some((Topic::Type(ty), pool.vector(TypeId::I64, sizes.into_iter().map(u128::from))))
}
