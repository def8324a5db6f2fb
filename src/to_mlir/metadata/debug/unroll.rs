//! Chooses the attributes that stand for the graph, in an order in which they can be defined.
//!
//! An attribute is *closed* if it can be exported on its own, and *open* if it has a back edge to
//! something outside itself. References from outside a cycle go to closed attributes.
//!
//! The exception is a subprogram's own blocks, variables and labels. Retained, they are open. A
//! closed twin would be exported as a second block, splitting the scope in a debugger. So
//! operations name the open attribute, and their locations name the subprogram first.

use super::components::Components;
use super::cycle::Cycles;
use super::graph::{Graph, VertexId};
use crate::ir::{Arena, entity};
use crate::mlir::metadata::Family;
use crate::options::Options;
use crate::vocabulary::{DiField, DiKind};

entity!(AttrId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The first attribute for its node.
    Original,
    Copy,
    BackEdge,
}

#[derive(Clone, Copy)]
pub struct Attribute {
    pub vertex: VertexId,
    pub role: Role,
    /// The back edge that leads to it.
    pub bound: Option<AttrId>,
    /// Where in [`Attributes::targets`] those of its vertex's edges start.
    pub first_target: u32,
}

pub struct Attributes {
    /// Each comes after those that it refers to.
    pub all: Arena<AttrId, Attribute>,
    /// Apart from the rest, since every reference asks for one.
    pub families: Arena<AttrId, Family>,
    pub targets: Vec<Option<AttrId>>,
    pub closed: Arena<VertexId, Option<AttrId>>,
    /// What operations name.
    pub named: Arena<VertexId, Option<AttrId>>,
    pub cuts: Vec<(VertexId, DiField)>,
    has_original: Arena<VertexId, bool>,
}

impl Attributes {
    pub fn new(graph: &Graph, components: &Components, options: &Options) -> Self {
        let count = graph.vertices.len();
        let mut attributes = Self {
            all: Vec::with_capacity(count + count / 4).into(),
            families: Arena::default(),
            targets: Vec::with_capacity(graph.edges.len() + graph.edges.len() / 4),
            closed: Arena::filled(None, count),
            named: Arena::filled(None, count),
            cuts: Vec::new(),
            has_original: Arena::filled(false, count),
        };
        let needs = find_needs(graph, components, options);
        let mut cycles = Cycles::new(graph, components, options.mlir_version);
        for members in components.iter() {
            if let Some(single) = acyclic(graph, members) {
                attributes.add_acyclic(graph, single, needs[single]);
                continue;
            }
            cycles.write_whole(&mut attributes, members);
            for &id in members {
                if needs[id].closed {
                    cycles.write_entry(&mut attributes, id);
                }
                attributes.named[id] =
                    if needs[id].open { cycles.inside_whole(id) } else { attributes.closed[id] };
            }
        }
        attributes
    }

    fn add_acyclic(&mut self, graph: &Graph, id: VertexId, needs: Needs) {
        let scope = graph.target(id, DiField::Scope).filter(|_| needs.open);
        let open_scope = scope.filter(|&scope| self.named[scope] != self.closed[scope]);
        if needs.closed || open_scope.is_none() {
            self.closed[id] = Some(self.add_plain(graph, id, None));
        }
        self.named[id] = match open_scope {
            Some(_) => Some(self.add_plain(graph, id, open_scope)),
            None => self.closed[id],
        };
    }

    fn add_plain(&mut self, graph: &Graph, id: VertexId, open_scope: Option<VertexId>) -> AttrId {
        let first_target = self.targets.len();
        self.targets.extend(graph.edges(id).iter().map(|edge| {
            let table = if { edge.target } == open_scope { &self.named } else { &self.closed };
            table[edge.target?]
        }));
        self.add(graph, id, first_target, None)
    }

    /// Adds an attribute whose targets have been pushed, from `first_target` on.
    #[inline(always)]
    pub fn add(
        &mut self,
        graph: &Graph,
        vertex: VertexId,
        first_target: usize,
        bound: Option<AttrId>,
    ) -> AttrId {
        let is_copy = std::mem::replace(&mut self.has_original[vertex], true);
        let is_copy = is_copy || graph.find(graph.vertices[vertex].node) != Some(vertex);
        let role = if is_copy { Role::Copy } else { Role::Original };
        self.push(graph, Attribute { vertex, role, bound, first_target: first_target as u32 })
    }

    pub fn checkpoint(&self) -> [usize; 3] {
        [self.all.len(), self.targets.len(), self.cuts.len()]
    }

    /// Removes what has been added for `vertices` since a checkpoint.
    pub fn roll_back(&mut self, [all, targets, cuts]: [usize; 3], vertices: &[VertexId]) {
        self.all.items.truncate(all);
        self.families.items.truncate(all);
        self.targets.truncate(targets);
        self.cuts.truncate(cuts);
        vertices.iter().for_each(|&id| self.has_original[id] = false);
    }

    pub fn add_back_edge(&mut self, graph: &Graph, vertex: VertexId) -> AttrId {
        self.push(graph, Attribute { vertex, role: Role::BackEdge, bound: None, first_target: 0 })
    }

    #[inline]
    fn push(&mut self, graph: &Graph, attribute: Attribute) -> AttrId {
        self.families.push(family_of(graph.vertices[attribute.vertex].kind));
        self.all.push(attribute)
    }
}

#[inline]
pub fn family_of(kind: DiKind) -> Family {
    use DiKind::*;
    match kind {
        File => Family::File,
        Subprogram | LexicalBlock | LexicalBlockFile | Namespace | Module | CommonBlock => {
            Family::Scope
        }
        LocalVariable | GlobalVariable | GlobalVariableExpression => Family::Variable,
        CompileUnit | ImportedEntity | Label => Family::Debug,
        _ => Family::Type,
    }
}

/// The one member of a component that is not a cycle.
fn acyclic(graph: &Graph, members: &[VertexId]) -> Option<VertexId> {
    match *members {
        [id] if graph.edges(id).iter().all(|edge| { edge.target } != Some(id)) => Some(id),
        _ => None,
    }
}

/// How a vertex is referred to from outside its component.
#[derive(Clone, Copy, Default)]
struct Needs {
    closed: bool,
    /// Only after its subprogram, so an open attribute will do.
    open: bool,
}

fn find_needs(graph: &Graph, components: &Components, options: &Options) -> Arena<VertexId, Needs> {
    let mut needs: Arena<VertexId, _> = Arena::filled(Needs::default(), graph.vertices.len());
    for members in components.iter().rev() {
        let is_cycle = acyclic(graph, members).is_none();
        for &id in members {
            let vertex = &graph.vertices[id];
            let may_be_open = vertex.is_local()
                && options.conventions.open_local_types
                && vertex.owner.is_some_and(|owner| {
                    graph.vertices[owner].is_definition
                        && (!is_cycle || components.are_joined(id, owner))
                });
            if vertex.is_used || needs[id].open {
                needs[id].open = may_be_open;
                needs[id].closed |= !may_be_open;
            }
            let Needs { closed, open } = needs[id];
            for &edge in graph.edges(id) {
                let Some(target) = edge.target.filter(|&to| !components.are_joined(id, to)) else {
                    continue;
                };
                let passes_on = open && !is_cycle && vertex.field(edge) == DiField::Scope;
                needs[target].open |= passes_on;
                needs[target].closed |= closed || !passes_on;
            }
        }
    }
    needs
}
