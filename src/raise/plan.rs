//! Sorts the blocks of a function into regions.
//!
//! Seen from outside, a raised loop is one unit with one way out. Its body is a row of segments,
//! cut at the blocks that every trip passes once. A segment becomes nested `scf.if`s along its
//! dominator tree; where it has a cycle or is past a limit, it stays a graph in `scf.execute_region`.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::LoopId;
use crate::analysis::counted::Counted;
use crate::analysis::counted::Function;
use crate::ir::{Arena, BlockId, Entity, entity};
use crate::stable_sort::Arrange;

/// How many regions may be around an `scf.if`.
const MAX_DEPTH: u32 = 48;
/// To how many blocks control may be on its way when it leaves an `scf.if`.
const MAX_WAYS: usize = 12;
/// How many cases of a `switch` become comparisons.
const MAX_CASES: usize = 32;

entity!(
    /// A block, or a raised loop as a whole.
    UnitId
);

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Block(BlockId),
    Loop(LoopId),
}

#[derive(Clone, Default)]
pub struct Node {
    /// From how many units of its region it is reached.
    pub entries: u32,
    /// What it immediately dominates in its segment and is reached from several units, in order.
    pub joins: Vec<UnitId>,
    /// The units of a region are numbered in a row, and a loop right after its body.
    pub position: u32,
    /// The nearest unit before it that every trip passes, by its place among those.
    stage: usize,
    depth: u32,
}

pub struct Segment {
    /// Only its branch belongs to the segment.
    pub start: UnitId,
    /// In reverse postorder.
    pub inner: Vec<UnitId>,
    /// The start of the next segment, or the loop's header.
    pub end: UnitId,
    pub is_structured: bool,
}

pub struct Nest {
    pub counted: Counted,
    pub segments: Vec<Segment>,
}

pub struct Plan<'p> {
    function: &'p Function<'p>,
    pub nests: Arena<LoopId, Option<Nest>>,
    /// For each loop, the innermost raised one that is, or is around, it.
    scopes: Arena<LoopId, Option<LoopId>>,
    pub nodes: Arena<UnitId, Node>,
    /// The units outside all raised loops, in reverse postorder.
    pub top: Vec<UnitId>,
}

type Ways = SmallVec<[UnitId; 4]>;

impl<'p> Plan<'p> {
    pub fn new(function: &'p Function<'p>, chosen: Arena<LoopId, Option<Counted>>) -> Self {
        let Function { cfg, loops, .. } = *function;
        let mut scopes: Arena<LoopId, _> = Arena::filled(None, loops.all.len());
        for (id, found) in loops.all.iter().rev() {
            scopes[id] = chosen[id].map(|_| id).or_else(|| scopes[found.parent?]);
        }
        let nest =
            |chosen: &Option<Counted>| chosen.map(|counted| Nest { counted, segments: Vec::new() });
        let mut plan = Self {
            function,
            nests: chosen.items.iter().map(nest).collect(),
            scopes,
            nodes: Arena::filled(Node::default(), cfg.block_count() + loops.all.len()),
            top: Vec::new(),
        };
        let mut members: Arena<LoopId, Vec<UnitId>> = Arena::filled(Vec::new(), loops.all.len());
        for &block in cfg.reverse_postorder() {
            let headed = plan.headed_by(block).map(|id| (plan.around(id), Unit::Loop(id)));
            for (scope, unit) in headed.into_iter().chain([(plan.scope(block), Unit::Block(block))])
            {
                let id = plan.id(unit);
                scope.map_or(&mut plan.top, |scope| &mut members[scope]).push(id);
                plan.successors(id).into_iter().for_each(|to| plan.nodes[to].entries += 1);
            }
        }
        for id in loops.all.ids().rev().filter(|&id| chosen[id].is_some()) {
            let mut segments = plan.cut(id, &members[id]);
            let depth = plan.nodes[plan.id(Unit::Loop(id))].depth + 2;
            segments.iter_mut().for_each(|segment| plan.structure(segment, depth));
            plan.nests[id] = chosen[id].map(|counted| Nest { counted, segments });
        }
        let mut order = Vec::new();
        plan.top.iter().for_each(|&unit| plan.list(unit, &mut order));
        (0..).zip(order).for_each(|(position, unit)| plan.nodes[unit].position = position);
        plan
    }

    pub fn id(&self, unit: Unit) -> UnitId {
        UnitId::new(match unit {
            Unit::Block(block) => block.index(),
            Unit::Loop(id) => self.function.cfg.block_count() + id.index(),
        })
    }

    pub fn unit(&self, id: UnitId) -> Unit {
        match id.index().checked_sub(self.function.cfg.block_count()) {
            Some(index) => Unit::Loop(LoopId::new(index)),
            None => Unit::Block(BlockId::new(id.index())),
        }
    }

    pub fn first_block(&self, id: UnitId) -> BlockId {
        match self.unit(id) {
            Unit::Block(block) => block,
            Unit::Loop(id) => self.function.loops.all[id].header,
        }
    }

    /// The innermost raised loop that holds `block`.
    pub fn scope(&self, block: BlockId) -> Option<LoopId> {
        self.scopes[self.function.loops.innermost(block)?]
    }

    fn around(&self, id: LoopId) -> Option<LoopId> {
        self.scopes[self.function.loops.all[id].parent?]
    }

    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.scope(block).filter(|&id| self.function.loops.all[id].header == block)
    }

    /// The raised loop that the branch of `block` leaves, and the block that it leaves to.
    pub fn exit_of(&self, block: BlockId) -> Option<(LoopId, BlockId)> {
        let id = self.scope(block)?;
        let shape = self.nests[id].as_ref()?.counted.shape;
        (shape.exiting == block).then_some((id, shape.exit))
    }

    /// What an edge leads to. Within a loop, its header stands for the end of a trip.
    pub fn target(&self, from: BlockId, to: BlockId) -> UnitId {
        let entered = self.headed_by(to).filter(|&id| !self.function.loops.contains(id, from));
        self.id(entered.map_or(Unit::Block(to), Unit::Loop))
    }

    /// Each once.
    fn successors(&self, id: UnitId) -> Ways {
        let mut ways = match self.unit(id) {
            Unit::Loop(id) => {
                let shapes = self.nests[id].iter().map(|nest| nest.counted.shape);
                shapes.map(|shape| self.target(shape.exiting, shape.exit)).collect()
            }
            Unit::Block(block) => {
                let exit = self.exit_of(block).map(|(_, exit)| exit);
                let within =
                    self.function.cfg.successors(block).iter().filter(|&&to| Some(to) != exit);
                within.map(|&to| self.target(block, to)).collect::<Ways>()
            }
        };
        ways.arrange();
        ways.dedup();
        ways
    }

    /// The unit of the loop `within` that holds `block`, which is its own or leaves a loop in it.
    fn holder(&self, within: LoopId, block: BlockId) -> UnitId {
        self.id(self.scope(block).filter(|&id| id != within).map_or(Unit::Block(block), Unit::Loop))
    }

    /// The immediate dominator of a unit of `within`, other than its header.
    fn dominator(&self, within: LoopId, id: UnitId) -> UnitId {
        let block = self.first_block(id);
        self.holder(within, self.function.cfg.dominators().idom(block).unwrap_or(block))
    }

    /// `members` are the units of the loop, in reverse postorder.
    fn cut(&mut self, id: LoopId, members: &[UnitId]) -> Vec<Segment> {
        let (Some(nest), &[header, ref others @ ..]) = (&self.nests[id], members) else {
            return Vec::new();
        };
        let latch = self.holder(id, nest.counted.shape.latch);
        let before = |&unit: &UnitId| (unit != header).then(|| self.dominator(id, unit));
        let mut spine = Vec::from_iter(std::iter::successors(Some(latch), before));
        spine.reverse();
        let mut passed = 0;
        for &unit in others {
            passed += usize::from(spine.get(passed + 1) == Some(&unit));
            let stage = self.nodes[self.dominator(id, unit)].stage;
            self.nodes[unit].stage = if spine[passed] == unit { passed } else { stage };
        }

        // Each cycle adds one at the first unit of the spine that it holds, and takes it off behind
        // the last.
        let mut covers = vec![0; spine.len() + 1];
        let mut has_cycle = vec![false; spine.len()];
        for &from in members {
            for to in self.successors(from).into_iter().filter(|&to| to != header) {
                let (last, first) = (self.nodes[from].stage, self.nodes[to].stage);
                let blocks = [from, to].map(|unit| self.first_block(unit));
                if first < last || self.function.loops.leads_back(blocks[0], blocks[1]) {
                    has_cycle[last] = true;
                    covers[first + usize::from(spine[first] != to)] += 1;
                    covers[last + 1] -= 1;
                }
            }
        }
        let (mut segments, mut segment_of) = (Vec::<Segment>::new(), Vec::new());
        let mut cycles = 0;
        for (stage, &start) in spine.iter().enumerate() {
            cycles += covers[stage];
            if cycles == 0 {
                segments.last_mut().into_iter().for_each(|last| last.end = start);
                segments.push(Segment {
                    start,
                    inner: Vec::new(),
                    end: header,
                    is_structured: true,
                });
            }
            segment_of.push(segments.len() - 1);
            segments[segment_of[stage]].is_structured &= !has_cycle[stage];
        }
        for &unit in others {
            let segment = &mut segments[segment_of[self.nodes[unit].stage]];
            if unit != segment.start {
                segment.inner.push(unit);
                if self.nodes[unit].entries > 1 {
                    let dominator = self.dominator(id, unit);
                    self.nodes[dominator].joins.push(unit);
                }
            }
        }
        segments
    }

    /// Settles whether a segment becomes `scf.if`s, and how deep its units lie.
    fn structure(&mut self, segment: &mut Segment, depth: u32) {
        self.nodes[segment.start].depth = depth;
        segment.is_structured = segment.is_structured && self.nest(segment).is_some();
        if !segment.is_structured {
            segment.inner.iter().for_each(|&unit| self.nodes[unit].depth = depth + 1);
        }
    }

    /// A trial run of what `branches` does. `None` if that would pass a limit.
    fn nest(&mut self, segment: &Segment) -> Option<()> {
        let units = || [&segment.start].into_iter().chain(&segment.inner).copied();
        let is_arm =
            |nodes: &Arena<_, Node>, to: UnitId| to != segment.end && nodes[to].entries == 1;
        // For each unit, the ways out of all that it dominates.
        let mut leaving = FxHashMap::<UnitId, Ways>::default();
        for unit in units().rev() {
            if let Unit::Block(block) = self.unit(unit) {
                (self.function.cfg.successors(block).len() <= MAX_CASES + 1).then_some(())?;
            }
            let mut ways = Ways::new();
            let add = |ways: &mut Ways, more: Ways| {
                ways.extend(more);
                ways.arrange();
                ways.dedup();
                (ways.len() <= MAX_WAYS).then_some(())
            };
            let successors = self.successors(unit);
            for &to in &successors {
                let more = if is_arm(&self.nodes, to) {
                    self.nodes[to].depth = successors.len() as u32 - 1;
                    leaving.remove(&to)?
                } else {
                    Ways::from_slice(&[to])
                };
                add(&mut ways, more)?;
            }
            for join in self.nodes[unit].joins.clone() {
                ways.retain(|&mut to| to != join);
                self.nodes[join].depth = (!ways.is_empty()).into();
                add(&mut ways, leaving.remove(&join)?)?;
            }
            leaving.insert(unit, ways);
        }
        // So far each depth is counted from the unit's dominator.
        for unit in units() {
            let Node { depth, ref joins, .. } = self.nodes[unit];
            (depth <= MAX_DEPTH || segment.inner.is_empty()).then_some(())?;
            let arms = self.successors(unit).into_iter().filter(|&to| is_arm(&self.nodes, to));
            let below: Ways = arms.chain(joins.iter().copied()).collect();
            below.into_iter().for_each(|child| self.nodes[child].depth += depth);
        }
        Some(())
    }

    fn list(&self, id: UnitId, order: &mut Vec<UnitId>) {
        if let Unit::Loop(nest) = self.unit(id) {
            for segment in self.nests[nest].iter().flat_map(|nest| &nest.segments) {
                self.list(segment.start, order);
                segment.inner.iter().for_each(|&unit| self.list(unit, order));
            }
        }
        order.push(id);
    }
}
