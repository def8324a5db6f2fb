//! Random graphs of types, unrolled and then taken back by a model of MLIR's exporter.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustc_hash::FxHashSet;

use super::unroll::Role;
use super::{AttrId, DebugInfo, Survey};
use crate::diag::Findings;
use crate::ir::MdId;
use crate::options::Options;
use crate::vocabulary::{DiField, DiKind};

/// A struct: the one that it is nested in, and those that its members point to.
type Struct = (Option<usize>, Vec<usize>);

fn source_of(structs: &[Struct]) -> String {
    let mut text = String::new();
    for (index, (outer, members)) in structs.iter().enumerate() {
        let scope = outer.map_or("null".into(), |outer| format!("!{}", 2 * outer));
        let members = members.iter().map(|member| {
            format!("!DIDerivedType(tag: DW_TAG_member, baseType: !{})", 2 * member + 1)
        });
        let (own, pointer, members) =
            (2 * index, 2 * index + 1, Vec::from_iter(members).join(", "));
        writeln!(
            text,
            "!{own} = distinct !DICompositeType(tag: DW_TAG_structure_type, scope: {scope}, \
             elements: !{{{members}}})\n\
             !{pointer} = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !{own})"
        )
        .unwrap();
    }
    text
}

/// Unrolls the structs, with each struct and each pointer as a way in.
fn with_unrolled(structs: &[Struct], check: impl FnOnce(&DebugInfo<'_>, &[MdId])) {
    let source = source_of(structs);
    let module = crate::llvm::parse(source.as_bytes(), &mut Findings::default()).unwrap();
    let is_root = |id: &MdId| {
        module.metadata.di(*id).is_some_and(|node| {
            node.kind == DiKind::CompositeType
                || node.small(DiField::Tag) == crate::vocabulary::dwarf::tag::pointer_type
        })
    };
    let roots = Vec::from_iter(module.metadata.ids().filter(is_root));
    let options = Options::default();
    check(&DebugInfo::new(Survey::new(&module, &options), &options, &roots, &[]), &roots);
}

/// Like MLIR's exporter, remembers what it has translated and needs a back edge's target under way.
struct Exporter<'e> {
    info: &'e DebugInfo<'e>,
    right_to_left: bool,
    translated: FxHashSet<AttrId>,
    bound: Vec<Option<AttrId>>,
}

impl Exporter<'_> {
    fn translate(&mut self, id: AttrId) {
        let attributes = &self.info.attributes;
        let attribute = attributes.all[id];
        if attribute.role == Role::BackEdge {
            return assert!(self.bound.contains(&Some(id)), "a back edge leads nowhere");
        }
        if self.translated.contains(&id) {
            return;
        }
        let targets = &attributes.targets[attribute.first_target as usize..];
        let mut edges = Vec::from_iter(self.info.graph.edges(attribute.vertex).iter().zip(targets));
        if self.right_to_left {
            edges.sort_by_key(|(edge, _)| std::cmp::Reverse(edge.parameter));
        }
        self.bound.push(attribute.bound);
        for (edge, target) in edges {
            let Some(target) = *target else { continue };
            assert_eq!(Some(attributes.all[target].vertex), { edge.target });
            self.translate(target);
        }
        self.bound.pop();
        self.translated.insert(id);
    }
}

fn assert_exports_from_any_entry(info: &DebugInfo<'_>, roots: &[MdId]) {
    for (&root, right_to_left) in roots.iter().flat_map(|root| [(root, false), (root, true)]) {
        let mut exporter =
            Exporter { info, right_to_left, translated: FxHashSet::default(), bound: Vec::new() };
        exporter.translate(info.attributes.named[info.graph.find(root).unwrap()].unwrap());
    }
}

fn structs() -> impl Strategy<Value = Vec<Struct>> {
    (1..14usize).prop_flat_map(|count| {
        vec((proptest::option::weighted(0.4, 0..count), vec(0..count, 0..4)), count)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn cycles_export_whole_from_any_entry(structs in structs()) {
        with_unrolled(&structs, |info, roots| {
            assert!(info.attributes.cuts.is_empty());
            assert_exports_from_any_entry(info, roots);
        });
    }
}

#[test]
fn rings_and_cliques_stay_linear_when_entered_everywhere() {
    let ring = (0..100).map(|index| (None, vec![(index + 1) % 100, (index + 99) % 100]));
    let clique = (0..30).map(|_| (None, Vec::from_iter(0..30)));
    for structs in [Vec::from_iter(ring), Vec::from_iter(clique)] {
        with_unrolled(&structs, |info, roots| {
            assert!(info.attribute_count() < 3 * info.graph.vertices.len());
            assert!(info.attributes.cuts.is_empty());
            assert_exports_from_any_entry(info, roots);
        });
    }
}

/// Each struct has two ways to the rest, which the exporter may take in either order.
#[test]
fn a_ladder_of_nested_types_stays_bounded_and_keeps_its_members() {
    let ladder = (0..60).map(|index| (Some((index + 1) % 60), vec![(index + 2) % 60, index / 2]));
    with_unrolled(&Vec::from_iter(ladder), |info, roots| {
        assert!(info.attribute_count() < 100 * info.graph.vertices.len());
        assert!(info.attributes.cuts.iter().all(|&(_, field)| field == DiField::Scope));
        assert_exports_from_any_entry(info, roots);
    });
}
