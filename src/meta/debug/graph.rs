//! The debug nodes that reach the output, and the references between them.

use super::components::Components;
use super::form::{Forms, parameter_index, parameters_of};
use crate::ir::{Arena, Entity, MdId, Run, entity};
use crate::options::MlirVersion;
use crate::vocabulary::dwarf::subprogram_flag;
use crate::vocabulary::{DiField, DiKind};

entity!(VertexId);

#[derive(Clone, Copy)]
pub struct Vertex {
    pub node: MdId,
    pub kind: DiKind,
    /// Whether it is a subprogram with an identity, which a copy would not share.
    pub is_definition: bool,
    /// Whether an operation names it, or, for a subprogram, anything that it owns.
    pub is_used: bool,
    /// The subprogram that it is, or that it is a block, variable or label of.
    pub owner: Option<VertexId>,
    pub edges: Run,
}

impl Vertex {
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
        self.kind == DiKind::CompositeType
            || self.kind == DiKind::Subprogram && version.marks_back_edges()
    }

    pub fn field(&self, edge: Edge) -> DiField {
        parameters_of(self.kind)[usize::from(edge.parameter)].field
    }
}

/// A vertex's edges are in the order of its parameters.
#[derive(Clone, Copy)]
pub struct Edge {
    /// `None` for a null type, or if it was cut.
    pub target: Option<VertexId>,
    pub parameter: u8,
}

pub struct Graph {
    /// The roots come first.
    pub vertices: Arena<VertexId, Vertex>,
    pub edges: Vec<Edge>,
    /// The references that had to be given up, by the vertex and field that held them.
    pub cuts: Vec<(VertexId, DiField)>,
    by_node: Vec<Option<VertexId>>,
    root_count: usize,
}

impl Graph {
    pub fn new(forms: &Forms<'_>, roots: &[MdId]) -> Self {
        let metadata = &forms.module.metadata;
        let by_node = vec![None; if roots.is_empty() { 0 } else { metadata.len() }];
        let vertices = Arena::default();
        let mut graph =
            Self { vertices, edges: Vec::new(), cuts: Vec::new(), by_node, root_count: 0 };
        for &root in roots.iter().filter(|&&root| forms.kind_with_form(root).is_some()) {
            let id = graph.vertex_for(root);
            graph.vertices[id].is_used = true;
        }
        graph.root_count = graph.vertices.len();

        let mut next = 0;
        while next < graph.vertices.len() {
            graph.expand(forms, VertexId::new(next));
            next += 1;
        }
        graph.find_owners();
        graph
    }

    fn vertex_for(&mut self, node: MdId) -> VertexId {
        *self.by_node[node.index()].get_or_insert_with(|| {
            self.vertices.push(Vertex {
                node,
                kind: DiKind::Generic,
                is_definition: false,
                is_used: false,
                owner: None,
                edges: Run::default(),
            })
        })
    }

    fn expand(&mut self, forms: &Forms<'_>, id: VertexId) {
        let (metadata, source) = (&forms.module.metadata, self.vertices[id].node);
        let Some(node) = metadata.di(source) else { return };
        let start = self.edges.len();
        let arguments = forms.arguments(node, |_| ());
        for ((index, parameter), value) in (0..).zip(parameters_of(node.kind)).zip(arguments) {
            forms.references(parameter.syntax, value, |target| {
                let target = target.map(|target| self.vertex_for(target));
                self.edges.push(Edge { target, parameter: index });
            });
        }
        let vertex = &mut self.vertices[id];
        (vertex.kind, vertex.edges) = (node.kind, Run::between(start, self.edges.len()));
        if node.kind == DiKind::Subprogram {
            vertex.owner = Some(id);
            vertex.is_definition = metadata.is_distinct(source)
                || node.small(DiField::SpFlags) & subprogram_flag::Definition != 0;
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
            path.drain(..).for_each(|inner| self.vertices[inner].owner = owner);
            if let Some(owner) = owner.filter(|_| self.vertices[id].is_used) {
                self.vertices[owner].is_used = true;
            }
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = VertexId> + use<> {
        (0..self.root_count).map(VertexId::new)
    }

    #[inline]
    pub fn find(&self, node: MdId) -> Option<VertexId> {
        *self.by_node.get(node.index())?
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
        !self.cuts.is_empty()
    }

    fn is_used_definition(&self, id: VertexId) -> bool {
        self.vertices[id].is_definition && self.vertices[id].is_used
    }

    /// The one of `members` that is to be the root of their cycle, if any must be.
    pub fn used_definition(&self, members: &[VertexId]) -> Option<VertexId> {
        members.iter().copied().find(|&id| self.is_used_definition(id))
    }
}
