//! The debug nodes that have a form, and the references between them.

use std::ops::Range;
use std::sync::Arc;

use super::components::Components;
use super::form::{Forms, parameter_index, parameters_of};
use crate::ir::{Arena, Entity, MdId, Run, entity};
use crate::lanes::positions;
use crate::options::MlirVersion;
use crate::parallel;
use crate::verify::is_definition;
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::{DiField, DiKind};

entity!(VertexId);

const RECORD_TAGS: [u32; 4] =
    [tag::structure_type, tag::class_type, tag::union_type, tag::enumeration_type];

#[derive(Clone, Copy)]
pub struct Vertex {
    pub node: MdId,
    pub kind: DiKind,
    /// Whether it is a subprogram with an identity, which a copy would not share.
    pub is_definition: bool,
    /// Whether MLIR's exporter makes it `distinct`. It cannot resolve a cycle without such a node.
    pub is_exported_distinct: bool,
    /// Whether it is a struct that is written without its members.
    pub is_declaration: bool,
    /// Whether an operation names it, or, for a subprogram, anything that it owns.
    pub is_used: bool,
    /// The subprogram that it is, or that it is a block, variable or label of.
    pub owner: Option<VertexId>,
    pub edges: Run,
}

impl Vertex {
    /// Appends its edges to `edges`, and notes how many there are.
    fn read(&mut self, forms: &Forms<'_>, by_node: &[Option<VertexId>], edges: &mut Vec<Edge>) {
        let metadata = &forms.module.metadata;
        let Some(node) = metadata.di(self.node) else { return };
        let start = edges.len();
        let arguments = forms.arguments(node, |_| ());
        let parameters = parameters_of(node.kind);
        for index in arguments.nodes {
            forms.references(parameters[index].syntax, arguments.values[index], |target| {
                let target = target.and_then(|target| by_node[target.index()]);
                edges.push(Edge { target, parameter: index as u8 });
            });
        }
        self.edges = Run::between(start, edges.len());
        if node.kind == DiKind::CompositeType {
            self.is_exported_distinct = RECORD_TAGS.contains(&node.small(DiField::Tag));
        } else if node.kind == DiKind::Subprogram {
            self.owner = by_node[self.node.index()];
            self.is_exported_distinct = is_definition(node);
            self.is_definition = self.is_exported_distinct || metadata.is_distinct(self.node);
        }
    }

    pub fn is_local_scope(&self) -> bool {
        matches!(self.kind, DiKind::Subprogram | DiKind::LexicalBlock | DiKind::LexicalBlockFile)
    }

    /// Whether it is a block, a variable or a label.
    pub fn is_local(&self) -> bool {
        use DiKind::*;
        matches!(self.kind, LexicalBlock | LexicalBlockFile | LocalVariable | Label)
    }

    /// Whether a back edge can lead to it.
    pub fn can_bind(&self, version: MlirVersion) -> bool {
        self.is_exported_distinct && (self.kind != DiKind::Subprogram || version.marks_back_edges())
    }

    pub fn field(&self, edge: Edge) -> DiField {
        parameters_of(self.kind)[usize::from(edge.parameter)].field
    }
}

/// A vertex's edges are in the order of its parameters. Packed, as each reference has one.
#[derive(Clone, Copy)]
#[repr(Rust, packed)]
pub struct Edge {
    /// `None` for a null type, or if it was cut.
    pub target: Option<VertexId>,
    pub parameter: u8,
}

/// How many vertices a thread takes at a time.
const CHUNK: usize = 1024;

/// Every node with a form is a vertex, so that all can be read at once; the roots reach only some.
#[derive(Clone)]
pub struct Graph {
    pub vertices: Arena<VertexId, Vertex>,
    pub edges: Vec<Edge>,
    pub roots: Vec<VertexId>,
    /// The references that had to be given up, by the vertex and field that held them.
    pub cuts: Vec<(VertexId, DiField)>,
    /// Shared with what outlasts the graph.
    pub by_node: Arc<Vec<Option<VertexId>>>,
}

impl Graph {
    /// It has no roots yet.
    pub fn new(forms: &Forms<'_>) -> Self {
        let mut vertices: Arena<VertexId, Vertex> =
            Vec::with_capacity(forms.kinds.iter().flatten().count()).into();
        let mut by_node = vec![None; forms.kinds.len()];
        for index in positions(&forms.kinds, |kind| kind.is_some()) {
            by_node[index] = forms.kinds[index].map(|kind| {
                vertices.push(Vertex {
                    kind,
                    node: MdId::new(index),
                    is_definition: false,
                    is_exported_distinct: false,
                    is_declaration: false,
                    is_used: false,
                    owner: None,
                    edges: Run::default(),
                })
            });
        }
        let read_all = |chunk: &mut [Vertex]| {
            let mut edges = Vec::with_capacity(4 * chunk.len());
            chunk.iter_mut().for_each(|vertex| vertex.read(forms, &by_node, &mut edges));
            edges
        };
        let edges =
            parallel::concatenate(parallel::map(vertices.items.chunks_mut(CHUNK), read_all));
        let mut first = 0;
        for vertex in &mut vertices.items {
            vertex.edges.first = first;
            first += vertex.edges.len;
        }
        Self { vertices, edges, roots: Vec::new(), cuts: Vec::new(), by_node: by_node.into() }
    }

    pub fn with_roots(mut self, roots: &[MdId]) -> Self {
        self.roots = roots.iter().filter_map(|&root| self.find(root)).collect();
        self.roots.iter().for_each(|&root| self.vertices[root].is_used = true);
        self.find_owners();
        self
    }

    /// Makes [`Self::find`] give a node's first vertex that the roots reach, or none.
    pub fn forget_unreached(&mut self, components: &Components) {
        let by_node = Arc::make_mut(&mut self.by_node);
        for (id, vertex) in self.vertices.iter() {
            let found = &mut by_node[vertex.node.index()];
            match components.contain(id) {
                true => _ = found.get_or_insert(id),
                false => _ = found.take_if(|&mut first| first == id),
            }
        }
    }

    fn find_owners(&mut self) {
        let mut seen: Arena<VertexId, bool> = Arena::filled(false, self.vertices.len());
        let mut path = Vec::new();
        for id in self.vertices.ids() {
            let mut top = Some(id);
            while let Some(inner) = top.filter(|&top| self.vertices[top].is_local() && !seen[top]) {
                seen[inner] = true;
                path.push(inner);
                top = self.target(inner, DiField::Scope);
            }
            let owner = top.and_then(|top| self.vertices[top].owner);
            while let Some(inner) = path.pop() {
                self.vertices[inner].owner = owner;
            }
            if let Some(owner) = owner.filter(|_| self.vertices[id].is_used) {
                self.vertices[owner].is_used = true;
            }
        }
    }

    /// The nodes among these vertices that the roots reach.
    pub fn reached(&self, vertices: Range<usize>) -> impl Iterator<Item = MdId> {
        let numbered = vertices.clone().map(VertexId::new).zip(&self.vertices.items[vertices]);
        numbered.filter(|&(id, it)| self.find(it.node) == Some(id)).map(|(_, it)| it.node)
    }

    #[inline]
    pub fn find(&self, node: MdId) -> Option<VertexId> {
        self.by_node[node.index()]
    }

    #[inline]
    pub fn edges(&self, id: VertexId) -> &[Edge] {
        &self.edges[self.vertices[id].edges.range()]
    }

    /// What a field that holds one node refers to.
    #[inline]
    pub fn target(&self, id: VertexId, field: DiField) -> Option<VertexId> {
        let wanted = parameter_index(self.vertices[id].kind, field);
        self.edges(id).iter().find(|edge| edge.parameter == wanted)?.target
    }

    /// Leaves at most one used definition on each cycle, and says whether that changed anything.
    ///
    /// A cycle is written from one root, and any other way into it needs copies. A definition
    /// cannot be copied, so the others' local types move out to file scope.
    pub fn separate_subprograms(&mut self, components: &Components, version: MlirVersion) -> bool {
        let earlier_cuts = self.cuts.len();
        for members in components.iter().filter(|members| members.len() > 1) {
            let root = self.used_definition(members).filter(|_| version.marks_back_edges());
            for &id in members {
                let vertex = self.vertices[id];
                for index in vertex.edges.range() {
                    let edge = self.edges[index];
                    let inside = edge.target.filter(|&target| components.are_joined(id, target));
                    let Some(owner) = inside.and_then(|target| self.vertices[target].owner) else {
                        continue;
                    };
                    let is_own = vertex.owner == Some(owner)
                        || vertex.kind == DiKind::ImportedEntity
                            && vertex.field(edge) == DiField::Scope;
                    if self.is_used_definition(owner) && Some(owner) != root && !is_own {
                        let field = vertex.field(edge);
                        let file = self.target(owner, DiField::File);
                        self.edges[index].target = file.filter(|_| field == DiField::Scope);
                        self.cuts.push((id, field));
                    }
                }
            }
        }
        self.cuts.len() > earlier_cuts
    }

    fn is_used_definition(&self, id: VertexId) -> bool {
        self.vertices[id].is_definition && self.vertices[id].is_used
    }

    /// The one of `members` that is to be the root of their cycle, if any must be.
    pub fn used_definition(&self, members: &[VertexId]) -> Option<VertexId> {
        members.iter().copied().find(|&id| self.is_used_definition(id))
    }
}
