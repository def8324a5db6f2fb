//! Finds functions by the names that people know them by.

use cpp_demangle::DemangleOptions;
use indexmap::IndexSet;

use crate::compare::diff::align::edits;
use crate::diag::{Code, Problem, printable};
use crate::ir::{DiNode, Global, GlobalId, GlobalKind, Module, find_attachment};
use crate::parallel;
use crate::stable_sort::Arrange;
use crate::vocabulary::{DiField, DiKind, MdKind};

/// How many names a miss suggests, and how alike they must be, from 0 to 1.
const SUGGESTIONS: usize = 5;
const LEAST_LIKENESS: f32 = 0.4;

/// A longer name is not demangled or compared letter by letter, which can take quadratic time.
const LONGEST_STUDIED: usize = 4096;

/// How many enclosing scopes a source name is given.
const MOST_SCOPES: usize = 32;

/// The defined functions that `name` stands for: the one with that linkage name, else those with that
/// full source name, else those whose source name ends in it. Overloads and instances all count.
pub fn find(module: &Module<'_>, name: &str) -> Result<Vec<GlobalId>, Box<Problem>> {
    let name = printable(name.strip_prefix('@').unwrap_or(name).as_bytes());
    let is_defined = |global: &Global<'_>| match &global.kind {
        GlobalKind::Function(function) => function.body.is_some(),
        GlobalKind::Variable(_) => false,
        _ => module.types.signature(global.value_type).is_some(),
    };
    let same = module.globals.iter().find(|(_, global)| global.name.to_string() == name);
    if let Some((id, _)) = same.filter(|(_, global)| is_defined(global)) {
        return Ok(vec![id]);
    }

    let defined: Vec<_> = module.globals.iter().filter(|(_, global)| is_defined(global)).collect();
    let known = parallel::map(&defined, |(_, global)| source_names(module, global));
    let wanted = squeezed(&name);
    let (is_whole, is_end) = (|it: &str| it == wanted, |it: &str| ends_in(it, &wanted));
    for fits in [&is_whole as &dyn Fn(&str) -> bool, &is_end] {
        let has_name = |names: &[String]| {
            names.iter().map(|it| squeezed(it)).any(|it| fits(&it) || fits(&without_generics(&it)))
        };
        let found = defined.iter().zip(&known).filter(|(_, names)| has_name(names));
        let found: Vec<_> = found.map(|((id, _), _)| *id).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }

    let (offset, message) = match same {
        Some((_, global)) if global.function().is_some() => {
            (global.offset, format!("`@{name}` is declared, but has no body"))
        }
        Some((_, global)) => (global.offset, format!("`@{name}` is not a function")),
        None => (0, format!("the module has no function `@{name}`")),
    };
    let problem = Problem::error(Code::Undefined, offset, message);
    let linkage_names = defined.iter().map(|(_, global)| global.name.to_string());
    let all = known.iter().flatten().map(|it| without_generics(it)).chain(linkage_names).collect();
    Err(Box::new(match nearest(&name, &all) {
        Some(names) if same.is_none() => problem.with_help(format!("the nearest are {names}")),
        _ => problem,
    }))
}

fn nearest(name: &str, all: &IndexSet<String>) -> Option<String> {
    // People leave scopes out, so the last part of a name competes too.
    let parts = all.iter().flat_map(|it| [it.as_str(), it.rsplit("::").next().unwrap_or(it)]);
    let parts: IndexSet<_> =
        parts.filter(|it| it.len().max(name.len()) <= LONGEST_STUDIED).collect();
    let mut near =
        parallel::filter_map(parts.len(), |at| Some((likeness(name, parts[at])?, parts[at])));
    near.arrange_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let quoted: Vec<_> =
        near.iter().take(SUGGESTIONS).map(|(_, name)| format!("`{name}`")).collect();
    (!quoted.is_empty()).then(|| quoted.join(", "))
}

/// The share of their characters that two names have in common, unless it is too small.
fn likeness(a: &str, b: &str) -> Option<f32> {
    let [a, b] = [a, b].map(|name| Vec::from_iter(name.chars().map(u64::from)));
    let most = 2.0 * a.len().min(b.len()) as f32 / (a.len() + b.len()) as f32;
    let ratio = || similar::diff_ratio(&edits(&a, &b), a.len(), b.len());
    (most >= LEAST_LIKENESS).then(ratio).filter(|&ratio| ratio >= LEAST_LIKENESS)
}

/// With and without parameters, as far as the linkage name and the debug info tell.
fn source_names(module: &Module<'_>, global: &Global<'_>) -> Vec<String> {
    let linkage_name = global.name.text().and_then(|name| str::from_utf8(name).ok());
    let linkage_name = linkage_name.filter(|name| name.len() <= LONGEST_STUDIED);
    let mut names = linkage_name.map(demangled).unwrap_or_default();
    names.extend(debug_name(module, global));
    names.iter().map(|name| printable(name.as_bytes())).collect()
}

fn demangled(name: &str) -> Vec<String> {
    let mut names = Vec::new();
    // Rust's older scheme is a part of C++'s, so both are asked.
    names.extend(rustc_demangle::try_demangle(name).ok().map(|rust| format!("{rust:#}")));
    if let Some(symbol) =
        name.starts_with('_').then(|| cpp_demangle::Symbol::new(name).ok()).flatten()
    {
        let full = DemangleOptions::new().no_return_type();
        let styles = [DemangleOptions::new(), full, full.no_params()];
        names.extend(styles.iter().filter_map(|style| symbol.demangle_with_options(style).ok()));
    }
    if name.starts_with('?') {
        names.extend(msvc_demangler::demangle(name, msvc_demangler::DemangleFlags::NAME_ONLY).ok());
    }
    names
}

/// The subprogram's name, behind those of its namespaces and classes.
fn debug_name(module: &Module<'_>, global: &Global<'_>) -> Option<String> {
    let metadata = &module.metadata;
    let subprogram = metadata.di(find_attachment(&global.attachments, MdKind::Dbg)?.as_node()?);
    let outer = |node: &DiNode<'_>| metadata.di(node.node(DiField::Scope)?);
    let scopes = std::iter::successors(subprogram, outer).take(MOST_SCOPES);
    let scopes = scopes.take_while(|node| !matches!(node.kind, DiKind::File | DiKind::CompileUnit));
    let mut parts: Vec<_> = scopes.filter_map(|it| module.md_text(it.get(DiField::Name))).collect();
    parts.reverse();
    (!parts.is_empty()).then(|| String::from_utf8_lossy(&parts.join(&b"::"[..])).into_owned())
}

fn squeezed(name: &str) -> String {
    name.split_whitespace().collect()
}

fn ends_in(name: &str, end: &str) -> bool {
    name.strip_suffix(end).is_some_and(|scopes| scopes.ends_with("::"))
}

/// `vec<int>::at<1>` as `vec::at`. An operator's own angle brackets do not pair up, and stay.
fn without_generics(name: &str) -> String {
    let (mut plain, mut opened) = (String::new(), Vec::new());
    for letter in name.chars() {
        match (letter, opened.last()) {
            ('>', Some(&start)) if !plain.ends_with('-') => {
                plain.truncate(start);
                plain.truncate(plain.strip_suffix("::").map_or(start, str::len));
                opened.pop();
                continue;
            }
            ('<', _) if !plain.is_empty() && !plain.trim_end_matches('<').ends_with("operator") => {
                opened.push(plain.len());
            }
            _ => {}
        }
        plain.push(letter);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generics_go_and_operators_stay() {
        for (name, plain) in [
            ("vec<pair<int,int>>::at<1>", "vec::at"),
            ("core::mem::swap::<u8>", "core::mem::swap"),
            ("box<T>::operator<<(int)", "box::operator<<(int)"),
            ("box<fn()->u8>::operator->", "box::operator->"),
        ] {
            assert_eq!(without_generics(name), plain);
        }
    }
}
