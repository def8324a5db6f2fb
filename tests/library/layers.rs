//! The folders of `src` import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

/// The first word of each path that `code` takes from the crate's root.
fn imports(code: &str) -> Vec<String> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_word = |text: &str| {
        text.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect()
    };
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(first_word).collect()
}

fn imports_by_folder() -> BTreeMap<String, BTreeSet<String>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut folders = BTreeMap::<_, BTreeSet<_>>::new();
    for path in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs") {
            let top = Path::new(path.strip_prefix(&root).unwrap().iter().next().unwrap());
            let name = top.file_stem().unwrap().to_str().unwrap().to_owned();
            folders.entry(name).or_default().extend(imports(&fs::read_to_string(&path).unwrap()));
        }
    }
    let names: BTreeSet<_> = folders.keys().cloned().collect();
    folders.iter_mut().for_each(|(own, used)| used.retain(|it| it != own && names.contains(it)));
    folders
}

#[test]
fn no_folders_import_each_other_in_a_circle() {
    let folders = imports_by_folder();
    assert!(folders["api"].contains("to_mlir"));
    let mut graph = DiGraph::<_, ()>::new();
    let nodes: BTreeMap<_, _> = folders.keys().map(|name| (name, graph.add_node(name))).collect();
    for (name, used) in &folders {
        used.iter().for_each(|other| _ = graph.add_edge(nodes[name], nodes[other], ()));
    }
    for circle in tarjan_scc(&graph) {
        assert_eq!(circle.len(), 1, "{:?}", Vec::from_iter(circle.iter().map(|&it| graph[it])));
    }
}

#[test]
fn the_two_languages_know_nothing_of_each_other() {
    let folders = imports_by_folder();
    assert!(folders["vocabulary"].is_empty());
    assert!(
        !folders["ir"]
            .iter()
            .any(|it| !["arena", "lanes", "stable_sort", "vocabulary"].contains(&it.as_str()))
    );
    assert!(!folders["mlir"].iter().any(|it| ["ir", "llvm", "intrinsic"].contains(&it.as_str())));
    assert!(!folders["llvm"].contains("mlir"));
}
