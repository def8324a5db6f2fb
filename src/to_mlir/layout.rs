//! The data layout, twice: whole for the exporter, and as `dlti` entries for MLIR's passes.

use indexmap::IndexMap;

use super::context::Context;
use crate::emit::text::{Quoted, append};
use crate::vocabulary::release::Feature;

/// What LLVM assumes where the string is silent, as far as `dlti` can say it.
const DEFAULTS: &str = "e-p:64:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-f16:16-f64:64-f128:128";

/// Appends the module's attributes for its layout, each with a leading comma.
pub fn push_attributes(out: &mut Vec<u8>, cx: &Context<'_>) {
    let layout = cx.module.data_layout.as_deref().filter(|layout| !layout.is_empty());
    if layout.is_none() && !cx.stock {
        return;
    }
    let text = str::from_utf8(layout.unwrap_or_default()).unwrap_or_default();
    // A later specification overrides an earlier one, and types come before named keys.
    let mut entries: IndexMap<String, String> =
        text.split('-').filter_map(|spec| entry(cx, spec)).collect();
    for (key, value) in DEFAULTS.split('-').filter_map(|spec| entry(cx, spec)) {
        entries.entry(key).or_insert(value);
    }
    entries.sort_by_cached_key(|key, _| key.starts_with('"'));
    let spell = |(key, value): (&String, &String)| match cx.has(Feature::ShortLayoutEntries) {
        true => format!("{key} = {value}"),
        false => format!("#dlti.dl_entry<{key}, {value}>"),
    };
    let entries: Vec<String> = entries.iter().map(spell).collect();
    append!(out, ", dlti.dl_spec = #dlti.dl_spec<", entries.join(", ").as_str(), ">");
    if let Some(layout) = layout {
        append!(out, ", llvm.data_layout = ", Quoted(layout));
    }
}

/// The key and value for one specification, such as `i64:64`; `None` if `dlti` has none.
fn entry(cx: &Context<'_>, spec: &str) -> Option<(String, String)> {
    let (letters, rest) =
        spec.split_at(spec.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(spec.len()));
    let named = |name: &str, value: String| Some((format!("\"dlti.{name}\""), value));
    let newer = cx.has(Feature::MoreLayoutEntries);
    if letters == "m" && newer {
        let mode = rest.strip_prefix(':').filter(|mode| mode.chars().all(char::is_alphabetic))?;
        return named("mangling_mode", format!("\"{mode}\""));
    }
    let number = |field: &str| if field.is_empty() { Some(0) } else { field.parse().ok() };
    let numbers = rest.split(':').map(number).collect::<Option<Vec<u32>>>()?;
    match (letters, &numbers[..]) {
        ("e", _) => named("endianness", "\"little\"".into()),
        ("E", _) => named("endianness", "\"big\"".into()),
        ("p", &[space, size, abi, ref more @ ..]) => {
            let key = if space == 0 { "!llvm.ptr".into() } else { format!("!llvm.ptr<{space}>") };
            let (preferred, index) = (more.first().unwrap_or(&abi), more.get(1).unwrap_or(&size));
            Some((key, dense(&[size, abi, *preferred, *index])))
        }
        ("i", &[width, abi, ref more @ ..])
        | ("f", &[width @ (16 | 32 | 64 | 80 | 128), abi, ref more @ ..]) => {
            Some((format!("{letters}{width}"), dense(&[abi, *more.first().unwrap_or(&abi)])))
        }
        ("S", &[bits @ (1..)]) => named("stack_alignment", format!("{bits} : i64")),
        ("A", &[space @ (1..)]) => named("alloca_memory_space", format!("{space} : ui64")),
        ("G", &[space @ (1..)]) => named("global_memory_space", format!("{space} : ui64")),
        ("P", &[space @ (1..)]) => named("program_memory_space", format!("{space} : ui64")),
        ("n", widths) if newer => {
            named("legal_int_widths", format!("array<i32: {}>", joined(widths)))
        }
        ("Fi" | "Fn", &[bits]) if newer => {
            let dependent = letters == "Fn";
            named(
                "function_pointer_alignment",
                format!(
                    "#dlti.function_pointer_alignment<{bits}, function_dependent = {dependent}>"
                ),
            )
        }
        _ => None,
    }
}

fn joined(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<String>>().join(", ")
}

fn dense(numbers: &[u32]) -> String {
    let uniform = numbers.iter().all(|&number| number == numbers[0]);
    let elements = if uniform { numbers[0].to_string() } else { format!("[{}]", joined(numbers)) };
    format!("dense<{elements}> : vector<{}xi64>", numbers.len())
}
