//! Bounds the size of debug attributes as trees, for the releases that write them so.
//!
//! Before MLIR 22, bytecode holds each attribute that an operation or location names as text with
//! no aliases. A type that reaches most others is then exponential, and `mlir-opt` never finishes.
//! Over a budget, distant structs become declarations, which a debugger resolves by name.

use super::form::Forms;
use super::graph::{Edge, Graph, Vertex, VertexId};
use super::unroll::{AttrId, Attributes, Role};
use crate::ir::{Arena, MdId, Run};
use crate::vocabulary::dwarf::tag;
use crate::vocabulary::{DiField, DiKind};

/// The bytes of text allowed: MLIR prints about this much in a few seconds.
const BUDGET: u64 = 256 << 20;
/// About the length of an attribute without its strings.
const ATTRIBUTE_BYTES: u64 = 100;

const POINTERS: [u32; 4] =
    [tag::pointer_type, tag::reference_type, tag::rvalue_reference_type, tag::ptr_to_member_type];

/// How much is written of a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    /// The structs that it holds or points to are whole, but not those that they point to.
    Pointees,
    /// The structs that it holds are whole.
    Values,
    /// Every struct is a declaration.
    Names,
}

#[derive(Clone, Copy)]
pub struct Level {
    variables: Depth,
    keeps_methods: bool,
    keeps_retained_nodes: bool,
}

/// Each loses more than the one before.
pub const LEVELS: [Level; 5] = [
    Level { variables: Depth::Pointees, keeps_methods: true, keeps_retained_nodes: true },
    Level { variables: Depth::Pointees, keeps_methods: false, keeps_retained_nodes: true },
    Level { variables: Depth::Pointees, keeps_methods: false, keeps_retained_nodes: false },
    Level { variables: Depth::Values, keeps_methods: false, keeps_retained_nodes: false },
    Level { variables: Depth::Names, keeps_methods: false, keeps_retained_nodes: false },
];

/// Whether the named attributes fit the budget, with one more copy of each scope in `repeated`.
pub fn fits(forms: &Forms<'_>, graph: &Graph, attributes: &Attributes, repeated: &[MdId]) -> bool {
    let module = forms.module;
    let mut sizes: Arena<AttrId, u64> = Vec::with_capacity(attributes.all.len()).into();
    for attribute in &attributes.all.items {
        let vertex = &graph.vertices[attribute.vertex];
        let mut size = ATTRIBUTE_BYTES;
        if attribute.role != Role::BackEdge {
            let fields = module.metadata.di(vertex.node).map_or(&[][..], |node| node.fields);
            let strings = fields.iter().filter_map(|field| module.md_text(field.value()));
            size += strings.map(|text| text.len() as u64).sum::<u64>();
            let targets = Run { first: attribute.first_target, len: vertex.edges.len };
            let targets = attributes.targets[targets.range()].iter().flatten();
            size = targets.fold(size, |size, &target| size.saturating_add(sizes[target]));
        }
        sizes.push(size);
    }
    let owners = |id: VertexId| graph.vertices[id].owner;
    let used = graph.vertices.iter().filter(|(_, vertex)| vertex.is_used).map(|(id, _)| id);
    let repeated = repeated.iter().filter_map(|&scope| graph.find(scope));
    let named = used.chain(repeated.flat_map(|id| [Some(id), owners(id)]).flatten());
    let total = named.filter_map(|id| attributes.named[id]).map(|id| sizes[id]);
    total.fold(0, u64::saturating_add) <= BUDGET
}

/// The graph in which each reference leads to a type of the depth that `level` allows there.
pub fn shorten(forms: &Forms<'_>, whole: &Graph, level: Level) -> Graph {
    let twins = Arena::filled([None; 3], whole.vertices.len());
    let mut shortener =
        Shortener { forms, whole, level, short: whole.clone(), twins, work: Vec::new() };
    for &root in &whole.roots {
        shortener.vertex_at(root, Depth::Pointees);
    }
    while let Some((original, depth, twin)) = shortener.work.pop() {
        shortener.connect(original, depth, twin);
    }
    shortener.short
}

struct Shortener<'s> {
    forms: &'s Forms<'s>,
    whole: &'s Graph,
    level: Level,
    short: Graph,
    /// For each vertex of `whole`, its vertex in `short` at each depth.
    twins: Arena<VertexId, [Option<VertexId>; 3]>,
    work: Vec<(VertexId, Depth, VertexId)>,
}

impl Shortener<'_> {
    fn tag(&self, vertex: &Vertex) -> u32 {
        self.forms.module.metadata.di(vertex.node).map_or(0, |node| node.small(DiField::Tag))
    }

    fn is_struct(&self, vertex: &Vertex) -> bool {
        vertex.kind == DiKind::CompositeType
            && matches!(self.tag(vertex), tag::structure_type | tag::class_type | tag::union_type)
    }

    fn vertex_at(&mut self, id: VertexId, wanted: Depth) -> VertexId {
        let vertex = self.whole.vertices[id];
        let is_struct = self.is_struct(&vertex);
        let depth = match vertex.kind {
            _ if is_struct && wanted == Depth::Values => Depth::Pointees,
            DiKind::CompositeType | DiKind::DerivedType | DiKind::SubroutineType => wanted,
            _ => Depth::Pointees,
        };
        if let Some(twin) = self.twins[id][depth as usize] {
            return twin;
        }
        let is_declaration = is_struct && depth == Depth::Names;
        if is_declaration {
            self.short.cuts.push((id, DiField::Flags));
        }
        let twin = match depth {
            Depth::Pointees => id,
            _ => self.short.vertices.push(Vertex { is_declaration, is_used: false, ..vertex }),
        };
        self.twins[id][depth as usize] = Some(twin);
        self.work.push((id, depth, twin));
        twin
    }

    fn connect(&mut self, id: VertexId, depth: Depth, twin: VertexId) {
        let whole = self.whole;
        let (vertex, start) = (&whole.vertices[id], self.short.edges.len());
        for &edge in whole.edges(id) {
            let field = vertex.field(edge);
            let Some(mut target) = edge.target else {
                self.short.edges.push(edge);
                continue;
            };
            // A local type would hold its subprogram, with all of that one's variables.
            if vertex.kind == DiKind::CompositeType
                && whole.vertices[target].is_local_scope()
                && field == DiField::Scope
            {
                self.short.cuts.push((id, field));
                let Some(file) = whole.target(target, DiField::File) else { continue };
                target = file;
            }
            match self.depth_beyond(vertex, depth, field, &whole.vertices[target]) {
                Some(depth) => {
                    let target = Some(self.vertex_at(target, depth));
                    self.short.edges.push(Edge { target, ..edge });
                }
                None => self.short.cuts.push((id, field)),
            }
        }
        self.short.vertices[twin].edges = Run::between(start, self.short.edges.len());
    }

    /// The depth of what a field of `from` refers to; `None` if that is left out.
    fn depth_beyond(
        &self,
        from: &Vertex,
        depth: Depth,
        field: DiField,
        to: &Vertex,
    ) -> Option<Depth> {
        match (from.kind, field) {
            (_, DiField::Scope | DiField::File) => Some(Depth::Names),
            (_, DiField::RetainedNodes) => self.level.keeps_retained_nodes.then_some(depth),
            (DiKind::LocalVariable | DiKind::GlobalVariable, _) => Some(self.level.variables),
            (DiKind::CompositeType, _) if self.is_struct(from) => {
                let is_kept = self.level.keeps_methods || to.kind != DiKind::Subprogram;
                (depth != Depth::Names && is_kept).then_some(Depth::Values)
            }
            (DiKind::DerivedType, _)
                if depth == Depth::Values && POINTERS.contains(&self.tag(from)) =>
            {
                Some(Depth::Names)
            }
            (DiKind::CompositeType | DiKind::DerivedType, _) => Some(depth),
            _ => Some(Depth::Names),
        }
    }
}
