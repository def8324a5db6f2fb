//! Writes a cycle of debug nodes as attributes, in linear size.
//!
//! Unrolling a cycle along every path is exponential. Instead the *whole* is written once, depth
//! first from a root, with back edges to the composite types and subprograms on the path. A node
//! that is met again reuses its attribute, even if that is open. This holds because MLIR's exporter
//! remembers each attribute that it has translated: an open one is safe wherever the exporter is
//! sure to have met it before. Such an attribute is *known* here.
//!
//! Any other *entry* into the cycle is a path of copies that leads to the root, or to an earlier
//! entry. From there on, all of the whole is known.
//!
//! The exporter takes a list in order, but a node's parameters in an order that depends on the
//! compiler that built it. So what one parameter made known is hidden from the next, unless that
//! one goes through the same *door*: the first parameter's own value.
//!
//! That costs copies where nested types point at each other densely, so a cycle has a budget of
//! steps. Past it, nested types give up their scope; past a second one, any edge that needs a copy.

use std::ops::{Index, IndexMut};

use super::components::Components;
use super::graph::{Graph, VertexId};
use super::unroll::{AttrId, Attributes};
use crate::ir::Arena;
use crate::options::MlirVersion;
use crate::vocabulary::{DiField, DiKind};

/// The steps allowed for a cycle, by its edges.
const STEPS_PER_EDGE: usize = 64;
const SPARE_STEPS: usize = 4096;

/// Counts the visits that have begun.
type Time = u32;

#[derive(Clone, Copy, Default)]
struct State {
    in_whole: Option<AttrId>,
    /// Whether its closed attribute leads to the root.
    is_entry: bool,
    known: Option<(AttrId, Time)>,
    /// Its innermost visit, as an index into the path.
    visit: Option<u32>,
    /// An index into the hidden stretches.
    door: Option<u32>,
}

/// Those of the members of one cycle. Most vertices are on none.
struct States {
    places: Arena<VertexId, u32>,
    members: Vec<State>,
}

impl States {
    fn start(&mut self, members: &[VertexId]) {
        (0..).zip(members).for_each(|(place, &id)| self.places[id] = place);
        self.members.clear();
        self.members.resize(members.len(), State::default());
    }
}

impl Index<VertexId> for States {
    type Output = State;

    #[inline]
    fn index(&self, id: VertexId) -> &State {
        &self.members[self.places[id] as usize]
    }
}

impl IndexMut<VertexId> for States {
    #[inline]
    fn index_mut(&mut self, id: VertexId) -> &mut State {
        &mut self.members[self.places[id] as usize]
    }
}

#[derive(Clone, Copy)]
enum Fact {
    Known(VertexId, AttrId),
    WholeIsKnown,
}

/// What one parameter made known.
struct Hidden {
    door: VertexId,
    attribute: AttrId,
    facts: Vec<Fact>,
    outer_door: Option<u32>,
}

struct Visit {
    vertex: VertexId,
    start: Time,
    /// The earliest time that its attribute depends on; it is closed unless that is before `start`.
    depends_on: Time,
    back_edge: Option<AttrId>,
    /// How many visits on the path up to here can take a back edge.
    binders: u32,
    outer_visit: Option<u32>,
    /// The last edge that it has followed within the cycle.
    last_inner_edge: Option<usize>,
    /// The lengths of the other stacks when it began.
    targets: usize,
    facts: usize,
    hidden: usize,
}

pub struct Cycles<'g> {
    graph: &'g Graph,
    components: &'g Components,
    version: MlirVersion,
    states: States,
    path: Vec<Visit>,
    targets: Vec<Option<AttrId>>,
    facts: Vec<Fact>,
    hidden: Vec<Hidden>,
    whole_known_since: Option<Time>,
    now: Time,
    steps_left: usize,
    /// With no more steps left than this, a type's scope is kept only if that takes no visit.
    low_steps: usize,
    writes_whole: bool,
}

impl<'g> Cycles<'g> {
    pub fn new(graph: &'g Graph, components: &'g Components, version: MlirVersion) -> Self {
        Self {
            graph,
            components,
            version,
            states: States { places: Arena::filled(0, graph.vertices.len()), members: Vec::new() },
            path: Vec::new(),
            targets: Vec::new(),
            facts: Vec::new(),
            hidden: Vec::new(),
            whole_known_since: None,
            now: 0,
            steps_left: 0,
            low_steps: 0,
            writes_whole: false,
        }
    }

    pub fn write_whole(&mut self, attributes: &mut Attributes, members: &[VertexId]) {
        let graph = self.graph;
        let edges: usize = members.iter().map(|&id| graph.edges(id).len()).sum();
        let budget = SPARE_STEPS + STEPS_PER_EDGE * edges;
        let binders = || members.iter().copied().filter(|&id| self.can_bind(id));
        let root = (graph.used_definition(members))
            .or_else(|| binders().find(|&id| graph.vertices[id].is_definition))
            .or_else(|| binders().next())
            .unwrap_or(members[0]);

        self.states.start(members);
        self.writes_whole = true;
        let checkpoint = attributes.checkpoint();
        (self.steps_left, self.low_steps) = (budget, 0);
        attributes.closed[root] = self.search(attributes, root);
        if self.steps_left == 0 {
            self.forget(0);
            attributes.roll_back(checkpoint, members);
            attributes.closed[root] = None;
            (self.steps_left, self.low_steps) = (budget, budget);
            attributes.closed[root] = self.search(attributes, root);
        } else {
            self.low_steps = budget / 2;
        }
        (self.steps_left, self.writes_whole) = (budget, false);
        self.states[root].is_entry = true;
        for &fact in &self.facts {
            if let Fact::Known(id, attribute) = fact {
                self.states[id].in_whole = Some(attribute);
            }
        }
        self.forget(0);
        // Edges that were cut may have been the only way to some members.
        for &id in members {
            if self.states[id].in_whole.is_none() && graph.vertices[id].is_local() {
                self.write_entry(attributes, id);
                self.states[id].in_whole = attributes.closed[id];
            }
        }
    }

    /// Gives a member of the last cycle a closed attribute.
    pub fn write_entry(&mut self, attributes: &mut Attributes, id: VertexId) {
        if attributes.closed[id].is_none() {
            attributes.closed[id] = self.search(attributes, id);
            self.forget(0);
        }
    }

    /// The attribute, perhaps open, that a member has within the whole.
    pub fn inside_whole(&self, id: VertexId) -> Option<AttrId> {
        self.states[id].in_whole
    }

    fn can_bind(&self, id: VertexId) -> bool {
        self.graph.vertices[id].can_bind(self.version)
    }

    fn search(&mut self, attributes: &mut Attributes, start: VertexId) -> Option<AttrId> {
        self.begin(start);
        while let Some(visit) = self.path.last() {
            let (from, index) = (visit.vertex, self.targets.len() - visit.targets);
            match self.graph.edges(from).get(index).map(|edge| edge.target) {
                None => self.finish(attributes),
                Some(Some(to)) if self.components.are_joined(from, to) => {
                    self.follow(attributes, index, to);
                }
                Some(outside) => self.targets.push(outside.and_then(|to| attributes.closed[to])),
            }
        }
        self.targets.pop().flatten()
    }

    fn begin(&mut self, vertex: VertexId) {
        self.now += 1;
        self.steps_left = self.steps_left.saturating_sub(self.graph.edges(vertex).len());
        let outer_binders = self.path.last().map_or(0, |outer| outer.binders);
        self.path.push(Visit {
            vertex,
            start: self.now,
            depends_on: self.now,
            back_edge: None,
            binders: outer_binders + u32::from(self.can_bind(vertex)),
            outer_visit: self.states[vertex].visit.replace(self.path.len() as u32),
            last_inner_edge: None,
            targets: self.targets.len(),
            facts: self.facts.len(),
            hidden: self.hidden.len(),
        });
    }

    /// Takes edge number `index` of the innermost visit, which stays within the cycle.
    fn follow(&mut self, attributes: &mut Attributes, index: usize, to: VertexId) {
        let top = self.path.len() - 1;
        let Visit { vertex, binders, start, .. } = self.path[top];
        let state = self.states[to];
        let outer = state.visit.map(|outer| outer as usize);
        let is_in_known_whole =
            state.in_whole.is_some() && self.whole_known_since.is_some_and(|since| since < start);
        if let Some(outer) = outer.filter(|_| self.can_bind(to) && !is_in_known_whole) {
            let binder = &mut self.path[outer];
            let edge =
                *binder.back_edge.get_or_insert_with(|| attributes.add_back_edge(self.graph, to));
            let since = binder.start;
            return self.take(edge, since);
        }

        let field = self.graph.vertices[vertex].field(self.graph.edges(vertex)[index]);
        let needs_nothing = state.known.is_some_and(|(_, since)| since < start);
        if needs_nothing || self.hide_earlier_parameter(index) {
            if !needs_nothing {
                self.path[top].last_inner_edge = Some(index);
            }
            if let Some((attribute, since)) = self.reuse(attributes, to) {
                return self.take(attribute, since);
            }
            // A node that cannot take a back edge is written again, up to one that can.
            let can_close = outer.is_none_or(|outer| self.path[outer].binders < binders);
            // These are linear in all: the first visit to each node, and the scopes of locals.
            let is_free = self.writes_whole && outer.is_none()
                || self.graph.vertices[vertex].is_local() && field == DiField::Scope;
            let can_pay = match self.graph.vertices[vertex].kind {
                DiKind::CompositeType | DiKind::DerivedType if field == DiField::Scope => {
                    self.steps_left > self.low_steps
                }
                _ => self.steps_left > 0 || is_free,
            };
            if can_close && can_pay {
                return self.begin(to);
            }
        }
        attributes.cuts.push((vertex, field));
        self.targets.push(None);
    }

    /// An attribute for `to` that is safe here, and the time from which it is.
    fn reuse(&mut self, attributes: &Attributes, to: VertexId) -> Option<(AttrId, Time)> {
        let state = self.states[to];
        if let Some(known) = state.in_whole.zip(self.whole_known_since).or(state.known) {
            return Some(known);
        }
        if let Some(closed) = attributes.closed[to] {
            if state.is_entry {
                self.learn(Fact::WholeIsKnown);
            }
            return Some((closed, self.now));
        }
        let door = state.door.filter(|_| self.steps_left > 0)? as usize;
        for index in 0..self.hidden[door].facts.len() {
            self.learn(self.hidden[door].facts[index]);
        }
        Some((self.hidden[door].attribute, 0))
    }

    fn take(&mut self, attribute: AttrId, depends_on: Time) {
        self.targets.push(Some(attribute));
        if let Some(visit) = self.path.last_mut() {
            visit.depends_on = visit.depends_on.min(depends_on);
        }
    }

    /// Prepares for edge number `index`; `false` if there are no steps left to do so.
    fn hide_earlier_parameter(&mut self, index: usize) -> bool {
        let visit = &self.path[self.path.len() - 1];
        let edges = self.graph.edges(visit.vertex);
        let earlier = (visit.last_inner_edge)
            .filter(|&last| edges[last].parameter != edges[index].parameter)
            .filter(|_| self.facts.len() > visit.facts)
            .and_then(|last| edges[last].target.zip(self.targets[visit.targets + last]));
        let Some((door, attribute)) = earlier else { return true };
        if self.steps_left == 0 {
            return false;
        }
        let (facts, first) = (self.facts[visit.facts..].to_vec(), visit.facts);
        self.forget(first);
        let outer_door = self.states[door].door.replace(self.hidden.len() as u32);
        self.hidden.push(Hidden { door, attribute, facts, outer_door });
        true
    }

    fn finish(&mut self, attributes: &mut Attributes) {
        let Some(visit) = self.path.pop() else { return };
        while self.hidden.len() > visit.hidden
            && let Some(hidden) = self.hidden.pop()
        {
            self.states[hidden.door].door = hidden.outer_door;
            hidden.facts.into_iter().for_each(|fact| self.learn(fact));
        }
        let (id, first_target) = (visit.vertex, attributes.targets.len());
        attributes.targets.extend(self.targets.drain(visit.targets..));
        let attribute = attributes.add(self.graph, id, first_target, visit.back_edge);
        self.states[id].visit = visit.outer_visit;
        self.learn(Fact::Known(id, attribute));
        self.take(attribute, visit.depends_on);

        let reaches_root = self.whole_known_since.is_some_and(|since| since >= visit.start);
        if !self.writes_whole && visit.depends_on >= visit.start {
            attributes.closed[id] = Some(attribute);
            self.states[id].is_entry = reaches_root;
        }
    }

    /// Records `fact`, unless as much is known already.
    fn learn(&mut self, fact: Fact) {
        self.steps_left = self.steps_left.saturating_sub(1);
        match fact {
            Fact::Known(id, attribute) if self.states[id].known.is_none() => {
                self.states[id].known = Some((attribute, self.now));
            }
            Fact::WholeIsKnown if self.whole_known_since.is_none() => {
                self.whole_known_since = Some(self.now);
            }
            _ => return,
        }
        self.facts.push(fact);
    }

    /// Takes back the facts from number `first` on.
    fn forget(&mut self, first: usize) {
        for fact in self.facts.drain(first..) {
            match fact {
                Fact::Known(id, _) => self.states[id].known = None,
                Fact::WholeIsKnown => self.whole_known_since = None,
            }
        }
    }
}
