//! Strongly connected components, by Tarjan's algorithm on an explicit stack: petgraph's recurses.

use super::graph::{Graph, VertexId};
use crate::ir::{Arena, Run};

const UNSEEN: u32 = 0;
/// Set in a vertex's mark once its component is known.
const DONE: u32 = 1 << 31;

pub struct Components {
    members: Vec<VertexId>,
    runs: Vec<Run>,
    /// During the search, a vertex's height on the stack of candidates; then its component.
    marks: Arena<VertexId, u32>,
}

struct Visit {
    vertex: VertexId,
    next_edge: usize,
    /// The least mark that it is known to reach.
    low: u32,
}

impl Components {
    pub fn new(graph: &Graph) -> Self {
        let count = graph.vertices.len();
        let mut marks = Arena::filled(UNSEEN, count);
        let (mut members, mut runs) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let (mut candidates, mut visits) = (Vec::new(), Vec::new());
        for &start in &graph.roots {
            let mut found = Some(start).filter(|&start| marks[start] == UNSEEN);
            loop {
                if let Some(vertex) = found.take() {
                    candidates.push(vertex);
                    marks[vertex] = candidates.len() as u32;
                    visits.push(Visit { vertex, next_edge: 0, low: marks[vertex] });
                }
                let Some(visit) = visits.last_mut() else { break };
                for edge in &graph.edges(visit.vertex)[visit.next_edge..] {
                    visit.next_edge += 1;
                    match edge.target.map_or(DONE, |target| marks[target]) {
                        UNSEEN => {
                            found = edge.target;
                            break;
                        }
                        mark => visit.low = visit.low.min(mark),
                    }
                }
                if found.is_some() {
                    continue;
                }
                let (low, own) = (visit.low, marks[visit.vertex]);
                visits.pop();
                if low == own {
                    let run = Run::copy(&mut members, &candidates[own as usize - 1..]);
                    candidates.truncate(own as usize - 1);
                    members[run.range()]
                        .iter()
                        .for_each(|&id| marks[id] = DONE | runs.len() as u32);
                    runs.push(run);
                } else if let Some(parent) = visits.last_mut() {
                    parent.low = parent.low.min(low);
                }
            }
        }
        Self { members, runs, marks }
    }

    /// Each comes after those that it refers to, and has its members in the order they were met.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[VertexId]> {
        self.runs.iter().map(|run| &self.members[run.range()])
    }

    /// Those of all components, in turn.
    pub fn members(&self) -> &[VertexId] {
        &self.members
    }

    /// Whether the roots reach `id`.
    pub fn contain(&self, id: VertexId) -> bool {
        self.marks[id] != UNSEEN
    }

    #[inline]
    pub fn are_joined(&self, a: VertexId, b: VertexId) -> bool {
        self.marks[a] == self.marks[b]
    }
}
