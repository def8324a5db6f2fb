//! Records with arbitrary operands, on random control-flow graphs with invokes and any loops.

use std::fmt::Write;

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Operand, Placed, place};
use crate::analysis::Cfg;
use crate::diag::{Fate, Findings};
use crate::ir::{Body, Entity, InstId, Op, Value};
use crate::options::DebugPlacement;

/// Numbers that choose a block or a value are taken modulo how many there are.
#[derive(Clone, Debug)]
struct Block {
    has_phi: bool,
    is_pad: bool,
    /// A record of this variable and value, or else an instruction with a result.
    items: Vec<Option<(usize, usize)>>,
    successors: Vec<usize>,
    /// Whether two successors make an `invoke`.
    invokes: bool,
}

fn blocks() -> impl Strategy<Value = Vec<Block>> {
    let items = vec(proptest::option::of((0..3usize, 0..64usize)), 0..5);
    let parts = (any::<[bool; 3]>(), items, vec(0..64usize, 0..3));
    let block = parts.prop_map(|([has_phi, is_pad, invokes], items, successors)| Block {
        has_phi,
        is_pad,
        items,
        successors,
        invokes,
    });
    vec(block, 2..9)
}

/// Placement needs only definitions and edges, so the rest need not verify.
fn source_of(blocks: &[Block]) -> String {
    let mut lines = Vec::new();
    let mut values = 0;
    let mut define = |what: &str| {
        values += 1;
        Ok(format!("%v{values} = {what}"))
    };
    for (index, block) in blocks.iter().enumerate() {
        lines.push(Ok(format!("b{index}:")));
        lines.extend((block.has_phi && index > 0).then(|| define("phi i32 [ 0, %b0 ]")));
        lines.extend((block.is_pad && index > 0).then(|| define("landingpad i32 cleanup")));
        lines.extend(
            block.items.iter().map(|item| item.map_or_else(|| define("add i32 1, 2"), Err)),
        );
        let label = |choice: usize| format!("label %b{}", 1 + choice % (blocks.len() - 1));
        lines.push(match block.successors[..] {
            [a, b] if block.invokes => {
                define(&format!("invoke i32 @f(i32 0) to {} unwind {}", label(a), label(b)))
            }
            [a, b] => Ok(format!("br i1 true, {}, {}", label(a), label(b))),
            [a] => Ok(format!("br {}", label(a))),
            _ => Ok("ret i32 0".into()),
        });
    }
    let mut text = String::from("define i32 @f(i32 %v0) personality ptr @f !dbg !3 {\n");
    for line in lines {
        let line = line.unwrap_or_else(|(variable, value)| {
            format!("#dbg_value(i32 %v{}, !{variable}, !DIExpression(), !4)", value % (values + 1))
        });
        writeln!(text, "{line}").unwrap();
    }
    text + r#"}
        !llvm.module.flags = !{!5}
        !0 = !DILocalVariable(name: "a", scope: !3)
        !1 = !DILocalVariable(name: "b", scope: !3)
        !2 = !DILocalVariable(name: "c", scope: !3)
        !3 = distinct !DISubprogram(name: "f")
        !4 = !DILocation(line: 1, scope: !3)
        !5 = !{i32 2, !"Debug Info Version", i32 3}"#
}

/// By petgraph's dominators, so as not to trust our own.
fn dominates(body: &Body<'_>, definition: InstId, before: InstId) -> bool {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes = Vec::from_iter(body.blocks.ids().map(|_| graph.add_node(())));
    for block in body.blocks.ids() {
        let edges = body.successors(block).map(|next| (nodes[block.index()], nodes[next.index()]));
        graph.extend_with_edges(edges);
    }
    let [home, block] = [definition, before].map(|id| NodeIndex::new(body.block_of(id).index()));
    let tree = simple_fast(&graph, nodes[0]);
    let is_above =
        tree.strict_dominators(block).is_some_and(|mut above| above.any(|it| it == home));
    is_above || home == block && definition < before
}

fn check(blocks: &[Block], mode: DebugPlacement) {
    let (source, mut findings) = (source_of(blocks), Findings::default());
    let module = crate::llvm::parse(source.as_bytes(), &mut findings).unwrap();
    let (function, global, _) = module.functions().next().unwrap();
    let body = global.body().unwrap();
    let cfg = Cfg::new(body);
    let records = || body.insts.ids().filter(|&id| matches!(body.insts[id].op, Op::Record(_)));
    let noted = Vec::from_iter(records().filter(|&id| cfg.is_reachable(body.block_of(id))));
    assert_eq!(records().count(), source.matches("#dbg_value").count());
    let placed = place(&module, function, &cfg, &noted, mode, &mut findings);

    assert!(placed.is_sorted_by_key(|placed| placed.before));
    for &Placed { before, operand, .. } in &placed {
        assert!(cfg.is_reachable(body.block_of(before)));
        assert!(!matches!(body.insts[before].op, Op::Phi | Op::LandingPad));
        if let Operand::Value(Value::Inst(definition)) = operand {
            assert!(dominates(body, definition, before), "{source}");
        }
    }

    for record in records() {
        let inst = &body.insts[record];
        let events = findings.records.iter().filter(|event| event.offset == inst.offset);
        let fates = Vec::from_iter(events.map(|event| event.fate));
        let (marks, written): (Vec<&Placed>, Vec<&Placed>) = (placed.iter())
            .filter(|placed| placed.source == record)
            .partition(|placed| matches!(placed.operand, Operand::Poison(_)));
        match (&fates[..], &written[..]) {
            ([], [written]) => assert_eq!(written.before, record),
            ([Fate::Moved], [written]) => assert_ne!(written.before, record),
            ([Fate::Dropped], []) => {}
            _ => panic!("a record is neither written once nor reported:\n{source}"),
        }
        if mode == DebugPlacement::Keep && noted.contains(&record) {
            let operand = body.operands(inst)[0].as_inst();
            assert_eq!(fates.is_empty(), operand.is_none_or(|it| dominates(body, it, record)));
            assert!(marks.iter().map(|mark| mark.before).eq(fates.iter().map(|_| record)));
        } else {
            assert!(marks.is_empty());
        }
    }

    // Within the block that they come from, a variable's records keep their order.
    let variable =
        |placed: &Placed| super::record_of(body, &body.insts[placed.source]).unwrap().1.variable;
    let at_home = placed.iter().filter(|it| body.block_of(it.before) == body.block_of(it.source));
    let mut groups =
        Vec::from_iter(at_home.map(|it| (body.block_of(it.source), variable(it), it.source)));
    groups.sort_by_key(|&(block, variable, _)| (block, variable));
    assert!(mode == DebugPlacement::Operand || groups.is_sorted(), "{source}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn records_stay_or_are_moved_or_dropped_with_a_mark(blocks in blocks()) {
        check(&blocks, DebugPlacement::Keep);
    }

    #[test]
    fn records_can_follow_their_operands(blocks in blocks()) {
        check(&blocks, DebugPlacement::Operand);
    }
}
